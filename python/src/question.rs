//! Puts keyword arguments to a card as a question.

use calibrate::{Card, Manifest, Predictions, Progress, Question, Result};

use crate::reading::Reading;
use crate::table::Rows;

/// Coefficients' names, with their expressions.
pub type Set = Vec<(String, String)>;

/// The flags to read the rows by, and the `question` with what is `set` and with their `where`.
pub fn posed(reading: &Reading, (set, mut question): (Set, Question)) -> (Manifest, Question) {
    let mut flags = reading.flags.clone();
    (question.filter, question.set) = (flags.filter.take(), set);
    (flags, question)
}

pub fn ask(
    card: &Card,
    rows: &Rows,
    reading: &Reading,
    asked: (Set, Question),
    progress: &dyn Progress,
) -> Result<Predictions> {
    let (flags, question) = posed(reading, asked);
    card.ask(&rows.table()?, &flags, &question, progress)
}
