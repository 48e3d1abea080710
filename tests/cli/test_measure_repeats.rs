//! When `measure` runs a plan again.
