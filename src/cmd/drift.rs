use calibrate::Result;

use super::outcome::Outcome;

/// Say which constants moved between builds
#[derive(clap::Args)]
pub struct Drift {}

impl Drift {
    pub fn run(self) -> Result<Outcome> {
        Ok(Outcome::BadInput)
    }
}
