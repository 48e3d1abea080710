//! Finds the constants that moved between builds.
