use calibrate::Result;

use super::Outcome;

#[derive(clap::Args)]
pub struct Export {}

impl Export {
    pub fn run(self) -> Result<Outcome> {
        todo!()
    }
}
