//! The arguments of every command that puts a table to a card.

use std::path::PathBuf;
use std::sync::Arc;

use calibrate::internal::text::counted;
use calibrate::{Card, Predictions, Question, Result, Table};

use super::input::{Mapping, assignment};
use super::output::{self, Detail};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Asking {
    /// A card that `fit` wrote
    card: PathBuf,
    /// The rows to price; - is standard input
    table: PathBuf,
    /// The kind of runs that the rows are, where the table fits several of a joint card's
    #[arg(long, value_name = "NAME")]
    kind: Option<String>,
    /// Price and rank only the rows for which this holds
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Change a coefficient and no other, as in --set 'bandwidth=2*bandwidth' (repeats)
    #[arg(long, value_name = "NAME=EXPR", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Price by the formula alone, without the card's correction
    #[arg(long)]
    no_correction: bool,
}

impl Asking {
    pub fn ask(self, mapping: Mapping, weight: Option<String>) -> Result<(Card, Predictions)> {
        let card = Card::load(&self.card)?;
        let card = if self.no_correction { card.without_correction() } else { card };
        let mut question = Question::default();
        (question.filter, question.set, question.weight) = (self.filter, self.set, weight);
        question.kind = self.kind;
        let predictions = card.ask(&Arc::new(Table::read(&self.table)?), &mapping.flags(), &question, &())?;
        Ok((card, predictions))
    }
}

pub fn warn(card: &Card, predictions: &Predictions) {
    predictions.warnings.iter().for_each(|finding| output::warning(&card.name, finding, Detail::Whole));
    if predictions.filtered() > 0 {
        output::note(&format!("note: `--where` left out {}.", counted(predictions.filtered(), "row")));
    }
}
