//! Exit statuses.

/// How a command ended, as its exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Success = 0,
    GateFailed = 1,
    BadInput = 2,
    /// As a shell reports Ctrl-C.
    Interrupted = 130,
}
