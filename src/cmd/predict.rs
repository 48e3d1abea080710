use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use calibrate::text::counted;
use calibrate::{Card, Result, Table};

use super::input::Mapping;
use super::outcome::Outcome;
use super::output::{self, Detail};

/// Print every row of a table with its predicted time, rank and bottleneck
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate predict fits/ttsim-wormhole.json candidates.csv --best")]
pub struct Predict {
    /// A card that `fit` wrote
    card: PathBuf,
    /// The rows to price; - is standard input
    table: PathBuf,
    /// Keep only each group's winner
    #[arg(long)]
    best: bool,
    /// Keep only each group's K fastest rows
    #[arg(long, value_name = "K", conflicts_with = "best")]
    top: Option<NonZeroUsize>,
    /// Price and rank only the rows for which this holds
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Add a column for every term
    #[arg(long)]
    terms: bool,
    /// Price by the formula alone, without the card's correction
    #[arg(long)]
    no_correction: bool,
    /// Print JSON instead of CSV
    #[arg(long)]
    json: bool,
    /// Give the table's own values their types, in place of text
    #[arg(long, requires = "json")]
    typed: bool,
    #[command(flatten)]
    mapping: Mapping,
}

impl Predict {
    pub fn run(self) -> Result<Outcome> {
        let card = Card::load(&self.card)?;
        let card = if self.no_correction { card.without_correction() } else { card };
        let table = Arc::new(Table::read(&self.table)?);
        let mut predictions = card.predict_where(&table, &self.mapping.flags(), self.filter.as_deref(), &())?;
        self.top.inspect(|&count| predictions.keep_top(count));
        output::write(|output| match self.json {
            true if self.typed => predictions.write_typed_json(output, self.best, self.terms),
            true => predictions.write_json(output, self.best, self.terms),
            false => predictions.write_csv(output, self.best, self.terms),
        })?;
        predictions.warnings.iter().for_each(|finding| output::warning(&card.name, finding, Detail::Whole));
        if predictions.filtered() > 0 {
            output::note(&format!("note: `--where` left out {}.", counted(predictions.filtered(), "row")));
        }
        Ok(Outcome::Success)
    }
}
