use std::path::PathBuf;
use std::sync::Arc;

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
    /// Add a column for every term
    #[arg(long)]
    terms: bool,
    /// Price by the formula alone, without the card's correction
    #[arg(long)]
    no_correction: bool,
    /// Print JSON instead of CSV
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    mapping: Mapping,
}

impl Predict {
    pub fn run(self) -> Result<Outcome> {
        let card = Card::load(&self.card)?;
        let card = if self.no_correction { card.without_correction() } else { card };
        let predictions = card.predict_with(&Arc::new(Table::read(&self.table)?), &self.mapping.flags())?;
        output::write(|output| match self.json {
            true => predictions.write_json(output, self.best, self.terms),
            false => predictions.write_csv(output, self.best, self.terms),
        })?;
        predictions.warnings.iter().for_each(|finding| output::warning(&card.name, finding, Detail::Whole));
        Ok(Outcome::Success)
    }
}
