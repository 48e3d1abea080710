//! Puts keyword arguments to a card as a question.

use calibrate::{Card, Predictions, Progress, Question, Result};

use crate::reading::Reading;
use crate::table::Rows;

/// Coefficients' names, with their expressions.
pub type Set = Vec<(String, String)>;

pub fn ask(
    card: &Card,
    rows: &Rows,
    reading: &Reading,
    (set, weight): (Set, Option<String>),
    progress: &dyn Progress,
) -> Result<Predictions> {
    let (mut flags, mut question) = (reading.flags.clone(), Question::default());
    (question.filter, question.set, question.weight) = (flags.filter.take(), set, weight);
    card.ask(&rows.table()?, &flags, &question, progress)
}
