//! How long work tells its caller where it has got to. The library never prints.

/// Receives the progress of a fit or a search, from any thread. `&()` ignores it.
pub trait Progress: Sync {
    /// A stage of `steps` steps begins.
    fn stage(&self, _name: &str, _steps: usize) {}

    /// One step of the current stage is done.
    fn step(&self) {}
}

impl Progress for () {}
