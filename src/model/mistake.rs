//! A mistake in an expression, and how an error shows its place.

use crate::error::{Error, ErrorKind};
use crate::text;

/// A mistake at a byte offset of an expression.
#[derive(Clone, Debug)]
pub(crate) struct Mistake {
    pub at: usize,
    message: String,
    remedy: String,
}

impl Mistake {
    pub fn new(at: usize, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { at, message: message.into(), remedy: remedy.into() }
    }

    /// An error that shows the expression, known to the user as `what`, with a caret at the place.
    pub fn shown_in(&self, source: &str, what: &str, kind: ErrorKind) -> Error {
        const CONTEXT: usize = 40;
        let (before, after) = source.split_at(source.floor_char_boundary(self.at));
        let indent = before.chars().count().min(CONTEXT);
        let shown: String = before.chars().skip(before.chars().count() - indent).chain(after.chars()).collect();
        let shown = text::excerpt(shown.as_bytes());
        Error::new(kind, format!("in {what}: {}\n    {shown}\n    {:indent$}^", self.message, ""))
            .with_remedy(&self.remedy)
    }
}
