//! A mistake in an expression, and how an error shows its place.

use crate::error::{Error, ErrorKind};

/// A mistake at a byte offset of an expression.
#[derive(Clone, Debug)]
pub struct Mistake {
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
        let shown = with_caret(source, self.at);
        Error::new(kind, format!("in {what}: {}\n{shown}", self.message)).with_remedy(&self.remedy)
    }
}

#[cfg(feature = "carets")]
fn with_caret(source: &str, at: usize) -> String {
    use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
    /// A longer line is cut to this many columns around the caret.
    const WIDTH: usize = 100;

    // The renderer lets some control characters through to the terminal.
    let printable = |text: &str| text.replace(|letter: char| letter.is_control() && letter != '\n', " ");
    let (before, after) = source.split_at(source.floor_char_boundary(at));
    let (source, at) = (printable(before) + &printable(after), printable(before).len());
    let snippet = Snippet::source(source).line_numbering(false).annotation(AnnotationKind::Primary.span(at..at));
    Renderer::plain().term_width(WIDTH).render(&[Group::with_level(Level::ERROR).element(snippet)])
}

#[cfg(not(feature = "carets"))]
fn with_caret(source: &str, at: usize) -> String {
    format!("at `{}`", crate::text::excerpt(&source.as_bytes()[at.min(source.len())..]))
}

#[cfg(test)]
#[cfg(feature = "carets")]
mod tests {
    use rand::Rng;
    use rand::seq::IndexedRandom;

    use super::*;

    fn shown(source: &str, at: usize) -> String {
        Mistake::new(at, "wrong", "Mend it.").shown_in(source, "`term`", ErrorKind::Model).to_string()
    }

    #[test]
    fn the_caret_is_under_the_mistake_after_wide_letters() {
        assert!(shown("行列 + ?", 9).contains(" | 行列 + ?\n |        ^"));
    }

    #[test]
    fn any_text_is_shown_briefly_with_a_caret_and_no_control_characters() {
        let letters =
            ['x', ' ', ' ', '\t', '\n', '\r', '行', 'é', '\u{301}', '😀', '\u{200d}', '\u{1b}', '\0', '\u{9b}'];
        let mut rng = <rand_chacha::ChaCha8Rng as rand::SeedableRng>::seed_from_u64(0);
        for _ in 0..20_000 {
            let used: Vec<_> = letters.choose_multiple(&mut rng, 3).copied().collect();
            let source: String = (0..rng.random_range(0..300)).map(|_| used.choose(&mut rng).unwrap()).collect();
            let shown = shown(&source, rng.random_range(0..source.len() + 2));
            let is_plain = shown.chars().all(|letter| letter == '\n' || !letter.is_control());
            assert!(is_plain && shown.contains('^') && shown.lines().count() < 8, "{source:?} as {shown:?}");
        }
    }
}
