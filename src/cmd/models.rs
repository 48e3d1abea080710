use calibrate::{Model, Result, text};
use serde_json::json;

use super::outcome::Outcome;
use super::output;

/// List the built-in models, or print one's file as a start for your own
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate models plan > my-plan.toml")]
pub struct Models {
    /// The model to print
    name: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Models {
    pub fn run(self) -> Result<Outcome> {
        let describe = |model: &Model| {
            let columns: Vec<_> = model.required_columns().collect();
            json!({ "name": model.name(), "description": model.description(), "measured": model.measured(), "columns": columns, "file": model.text() })
        };
        let all: Vec<_> = Model::built_in_names().map(Model::built_in).collect::<Result<_>>()?;
        match (self.name.as_deref().map(Model::built_in).transpose()?, self.json) {
            (Some(model), false) => output::print(model.text()),
            (Some(model), true) => output::json(&describe(&model)),
            (None, false) => {
                let rows = all.iter().map(|model| [model.name(), model.description()].map(str::to_owned));
                output::print(&(text::table(rows, 2) + "\n"))
            }
            (None, true) => output::json(&all.iter().map(describe).collect::<Vec<_>>()),
        }?;
        Ok(Outcome::Success)
    }
}
