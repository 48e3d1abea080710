//! Which labels are one value.
