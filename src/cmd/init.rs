use calibrate::Result;

use super::Outcome;

#[derive(clap::Args)]
pub struct Init {}

impl Init {
    pub fn run(self) -> Result<Outcome> {
        todo!()
    }
}
