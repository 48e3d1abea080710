use std::path::Path;

use calibrate::{Card, Model, Result};
use serde_json::json;

use super::outcome::Outcome;
use super::output;

/// List the built-in models, or print a model's file as a start for your own
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  calibrate models plan > my-plan.toml\n  calibrate models fits/runs.json > model.toml"
)]
pub struct Models {
    /// A built-in model, or a card whose model to print
    #[arg(value_name = "NAME|CARD")]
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
        let all: Vec<_> =
            calibrate::internal::models::names().map(calibrate::internal::models::built_in).collect::<Result<_>>()?;
        let find = |name: &str| match calibrate::internal::models::built_in(name) {
            Err(_) if Path::new(name).exists() || name.contains(['.', '/', '\\']) => {
                Card::load(name).map(|card| card.model)
            }
            found => found,
        };
        match (self.name.as_deref().map(find).transpose()?, self.json) {
            (Some(model), false) => output::print(model.text()),
            (Some(model), true) => output::json(&describe(&model)),
            (None, false) => {
                let rows = all.iter().map(|model| [model.name(), model.description()].map(str::to_owned));
                output::print(&(crate::tabulate::table(rows, 2) + "\n"))
            }
            (None, true) => output::json(&all.iter().map(describe).collect::<Vec<_>>()),
        }?;
        Ok(Outcome::Success)
    }
}
