//! How long work tells its caller where it has got to, and learns that it should stop. The library
//! never prints.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, ErrorKind, Result};

/// Follows a fit, a search or a campaign, from any thread. `&()` ignores it, and never cancels.
pub trait Progress: Sync {
    /// A stage of `steps` steps begins.
    fn stage(&self, _name: &str, _steps: usize) {}

    /// One step of the current stage is done.
    fn step(&self) {}

    /// A campaign has stored a run.
    fn finished(&self, _run: &Finished) {}

    /// A campaign has something that the user should know.
    fn note(&self, _note: &str) {}

    /// Whether to stop. It is asked at every iteration of the solver, so it should be cheap. Once it
    /// has returned true, the call ends with [`ErrorKind::Cancelled`].
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Progress for () {}

/// A caller's [`Progress`] for one call. It remembers a cancellation that is reported only once, so
/// that work which was cut short is never returned as a result.
pub struct Monitor<'p> {
    progress: &'p dyn Progress,
    cancelled: AtomicBool,
}

/// For work that nobody follows.
pub static UNMONITORED: Monitor = Monitor::new(&());

impl<'p> Monitor<'p> {
    pub const fn new(progress: &'p dyn Progress) -> Self {
        Self { progress, cancelled: AtomicBool::new(false) }
    }

    pub fn stage(&self, name: &str, steps: usize) {
        self.progress.stage(name, steps);
    }

    pub fn step(&self) {
        self.progress.step();
    }

    pub fn is_cancelled(&self) -> bool {
        if !self.cancelled.load(Ordering::Relaxed) && self.progress.is_cancelled() {
            self.cancelled.store(true, Ordering::Relaxed);
        }
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Fails once the call is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::new(ErrorKind::Cancelled, "the call was cancelled")) } else { Ok(()) }
    }
}

/// A run that has just been stored.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Finished {
    /// How many runs the file holds with it.
    pub number: usize,
    /// The cells that set the candidate apart, as `name=value`.
    pub candidate: String,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// Its time, after any mapping.
    pub time: Option<f64>,
    /// The least time in its group so far.
    pub best: Option<f64>,
}
