//! What `measure` takes from a command's output.
