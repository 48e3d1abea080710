use std::path::PathBuf;

use calibrate::apply::{Options, apply};
use calibrate::{Card, Result};

use super::outcome::Outcome;
use super::output;

/// Write a card's values into marked lines of your own files
///
/// A line whose comment holds `calibrate: EXPR` gets that value in place of the last number before the comment.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  calibrate apply fits/tilesim.json chip.yaml src/costs.rs\n\nA marked line:\n  hifi4_rate: 4096  # calibrate: matrix_rates.HiFi4"
)]
pub struct Apply {
    /// A card that `fit` wrote
    card: PathBuf,
    /// Files in any language. Either all are updated, or none
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Print every marked number as JSON
    #[arg(long)]
    json: bool,
}

impl Apply {
    pub fn run(self) -> Result<Outcome> {
        let card = Card::load(&self.card)?;
        let applied = apply(&card, &self.files, &self.options).map_err(|error| error.in_file(self.card.display()))?;
        if self.json { output::json(&applied) } else { output::print(&applied.to_string()) }?;
        applied.warnings.iter().for_each(|warning| output::labelled("warning", warning));
        Ok(if applied.up_to_date || applied.written { Outcome::Success } else { Outcome::GateFailed })
    }
}
