//! What JSON costs to read, and the rules that find its rows.
