//! The arguments of every command that puts a table to a card.

use std::path::PathBuf;
use std::sync::Arc;

use calibrate::internal::text::counted;
use calibrate::{Card, Finding, Predictions, Question, Result, Table};

use super::input::{Mapping, assignment};
use super::output::{self, Detail};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Asking {
    /// A card that `fit` wrote
    card: PathBuf,
    /// The rows to price; `-` is standard input
    table: PathBuf,
    /// Which of a joint card's kinds of runs the rows are, if several fit
    #[arg(long, value_name = "NAME")]
    kind: Option<String>,
    /// Keep only the rows for which this holds
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Change a coefficient, as in `--set 'bandwidth=2*bandwidth'` (repeatable)
    #[arg(long, value_name = "NAME=EXPR", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Price by the formula alone, without the card's correction
    #[arg(long)]
    no_correction: bool,
}

impl Asking {
    /// The card, the table, and the `question` with these arguments added.
    pub fn open(self, mut question: Question) -> Result<(Card, Arc<Table>, Question)> {
        let card = Card::load(&self.card)?;
        let card = if self.no_correction { card.without_correction() } else { card };
        (question.kind, question.filter, question.set) = (self.kind, self.filter, self.set);
        Ok((card, Arc::new(Table::read(&self.table)?), question))
    }

    pub fn ask(self, mapping: Mapping, question: Question) -> Result<(Card, Predictions)> {
        let (card, table, question) = self.open(question)?;
        let predictions = card.ask(&table, &mapping.flags(), &question, &())?;
        Ok((card, predictions))
    }
}

/// Prints an answer's warnings, and how many rows were `filtered` out.
pub fn warn(card: &Card, warnings: &[Finding], filtered: usize) {
    warnings.iter().for_each(|finding| output::warning(&card.name, finding, Detail::Whole));
    if filtered > 0 {
        output::note(&format!("note: `--where` left out {}.", counted(filtered, "row")));
    }
}
