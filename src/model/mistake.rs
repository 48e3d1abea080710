//! A mistake in an expression, and how an error shows its place.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::error::{Error, ErrorKind};

/// A longer line is cut to this many columns around the caret.
const WIDTH: usize = 100;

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
        let at = source.floor_char_boundary(self.at);
        let snippet = Snippet::source(source).line_numbering(false).annotation(AnnotationKind::Primary.span(at..at));
        let shown = Renderer::plain().term_width(WIDTH).render(&[Group::with_level(Level::ERROR).element(snippet)]);
        Error::new(kind, format!("in {what}: {}\n{shown}", self.message)).with_remedy(&self.remedy)
    }
}
