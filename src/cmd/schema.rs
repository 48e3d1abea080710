use calibrate::Result;
use calibrate::schema::Document;

use super::outcome::Outcome;
use super::output;

/// Print the JSON Schema of cards, model files or manifests
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate schema card > card.schema.json")]
pub struct Schema {
    /// The kind of file
    document: Document,
}

impl Schema {
    pub fn run(self) -> Result<Outcome> {
        output::print(&self.document.schema())?;
        Ok(Outcome::Success)
    }
}
