//! Fits a cost model that is the user's own code.
