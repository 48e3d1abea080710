use calibrate::Result;

use super::Outcome;

#[derive(clap::Args)]
pub struct Suggest {}

impl Suggest {
    pub fn run(self) -> Result<Outcome> {
        todo!()
    }
}
