use calibrate::Result;

use super::outcome::Outcome;

/// Write a card's values into marked lines of your own files
#[derive(clap::Args)]
pub struct Apply {}

impl Apply {
    pub fn run(self) -> Result<Outcome> {
        Ok(Outcome::BadInput)
    }
}
