//! What became of one run.

/// A run's results as cells, by column.
pub type Results = Vec<(String, String)>;

/// What kept a run from giving a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// It crashed, or gave none.
    Error,
    /// It ran out of time.
    Timeout,
    /// Something else ended it, such as a scheduler. It is run again, and stored only if that keeps happening.
    Preempted,
}

impl Cause {
    /// The cause that a word in place of a time stands for.
    pub fn of_word(word: &str) -> Self {
        match &*crate::text::squash(word) {
            "timeout" | "timedout" => Self::Timeout,
            "preempted" => Self::Preempted,
            _ => Self::Error,
        }
    }
}

/// Why a run gave no time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// In a few words.
    pub why: String,
    /// What was run and what it printed, for the log.
    pub details: String,
    /// Its kind.
    pub cause: Cause,
}

impl Failure {
    /// An error, with nothing more to tell.
    pub fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), details: String::new(), cause: Cause::Error }
    }

    /// The same with another cause.
    pub fn with_cause(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    /// What is stored in the `columns` that a time is made of.
    pub(super) fn cells(&self, columns: &[String]) -> Results {
        let word = if self.cause == Cause::Timeout { "timeout" } else { "failed" };
        columns.iter().map(|column| (column.clone(), word.to_owned())).collect()
    }
}
