use calibrate::{Question, Result};

use super::asking::{self, Asking};
use super::input::Mapping;
use super::outcome::Outcome;
use super::output;

/// Compare each group's winner with its runner-up, term by term, and give the odds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate explain fits/wormhole-plans.json candidates.csv --where 'mt == 32'")]
pub struct Explain {
    #[command(flatten)]
    asking: Asking,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    mapping: Mapping,
}

impl Explain {
    pub fn run(self) -> Result<Outcome> {
        let (card, predictions) = self.asking.ask(self.mapping, Question::default())?;
        let explanation = predictions.explain(&())?;
        match self.json {
            true => output::json(&explanation)?,
            false => output::print(&explanation.to_string())?,
        }
        asking::warn(&card, &predictions.warnings, predictions.filtered());
        Ok(Outcome::Success)
    }
}
