use calibrate::Result;

use super::Outcome;

#[derive(clap::Args)]
pub struct Serve {}

impl Serve {
    pub fn run(self) -> Result<Outcome> {
        todo!()
    }
}
