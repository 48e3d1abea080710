//! Workbooks as people leave them.
