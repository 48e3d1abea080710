use std::path::PathBuf;

use calibrate::export::{Language, export, notes};
use calibrate::{Card, Result};
use serde_json::json;

use super::outcome::Outcome;
use super::output::{self, Detail};

/// Print the fitted constants and cost function as source code with no dependencies
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate export fits/wormhole-plans.json --to rust > cost.rs")]
pub struct Export {
    /// A card that `fit` wrote
    card: PathBuf,
    /// The language to write
    #[arg(long, value_name = "LANGUAGE", ignore_case = true)]
    to: Language,
    /// Export only this kind of runs of a joint card
    #[arg(long, value_name = "NAME")]
    kind: Option<String>,
    /// Take the model's own columns as they are, without the manifest's mappings, `where` and `valid`
    #[arg(long)]
    model_columns: bool,
    /// Print the source and the card's digest as JSON
    #[arg(long)]
    json: bool,
}

impl Export {
    pub fn run(self) -> Result<Outcome> {
        let card = Card::load(&self.card)?;
        let card = self.kind.map(|kind| card.of_kind(&kind)).transpose()?.unwrap_or(card);
        let card = if self.model_columns { card.for_model_columns() } else { card };
        let source = export(&card, self.to)?;
        match self.json {
            true => output::json(
                &json!({ "name": card.name, "digest": card.digest(), "edited": card.is_edited(), "source": source }),
            )?,
            false => output::print(&source)?,
        }
        notes(&card).iter().for_each(|note| output::labelled("note", note));
        card.edit_warning().iter().for_each(|finding| output::warning(&card.name, finding, Detail::Whole));
        Ok(Outcome::Success)
    }
}
