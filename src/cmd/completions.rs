use calibrate::Result;

use super::Outcome;

#[derive(clap::Args)]
pub struct Completions {}

impl Completions {
    pub fn run(self) -> Result<Outcome> {
        todo!()
    }
}
