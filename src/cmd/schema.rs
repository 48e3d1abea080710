use calibrate::Result;

use super::Outcome;

#[derive(clap::Args)]
pub struct Schema {}

impl Schema {
    pub fn run(self) -> Result<Outcome> {
        todo!()
    }
}
