use calibrate::Result;

use super::Outcome;

#[derive(clap::Args)]
pub struct Diff {}

impl Diff {
    pub fn run(self) -> Result<Outcome> {
        todo!()
    }
}
