use calibrate::Result;

use super::Outcome;

#[derive(clap::Args)]
pub struct Propose {}

impl Propose {
    pub fn run(self) -> Result<Outcome> {
        todo!()
    }
}
