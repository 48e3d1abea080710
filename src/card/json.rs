//! A card as JSON, and back.

use std::path::Path;

use serde_json::Value;

use super::fields::Card;
use crate::error::{Error, Result, json_reason};
use crate::{digest, files, limits};

pub(crate) const FORMAT: u32 = 1;

const REFIT: &str = "Name a card that `calibrate fit` wrote. Restore a damaged one from version control, or fit again.";

impl Card {
    /// Reads a card's file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_json(&files::read_text(path, limits::CARD_BYTES)?).map_err(|error| error.in_file(path.display()))
    }

    /// Reads a card's text.
    pub fn from_json(json: &str) -> Result<Self> {
        // The format comes first, since a newer card's fields would be reported as damage.
        let format = serde_json::from_str::<Value>(json).map_err(damaged)?.get("format").and_then(Value::as_u64);
        if let Some(format) = format.filter(|&format| format != u64::from(FORMAT)) {
            return Err(Error::card(format!(
                "the card has format {format}, and this release reads none newer than format {FORMAT}"
            ))
            .with_remedy("Upgrade calibrate, or fit the runs again with this release."));
        }
        let card: Self = serde_json::from_str(json).map_err(damaged)?;
        let model = card.keyed_model()?;
        let levels: Vec<_> = model.columns.iter().map(|column| column.declared_levels()).collect();
        match model
            .coefficients(&levels)?
            .iter()
            .find(|coefficient| !card.coefficients.contains_key(&coefficient.name.to_string()))
        {
            Some(lost) => Err(Error::card(format!("the card is damaged: it lacks the coefficient `{}`", lost.name))
                .with_remedy(REFIT)),
            None => Ok(card),
        }
    }

    /// The text of the card's file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a card has only text keys") + "\n"
    }

    /// Writes the card's file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::replace_all(&[(path.as_ref().to_owned(), self.to_json().into_bytes())])
    }
}

fn damaged(cause: serde_json::Error) -> Error {
    let reason = json_reason(&cause);
    Error::card(format!("the card is damaged, or is no card: {reason}"))
        .at_line(cause.line() as u64)
        .at_column(cause.column().max(1), None)
        .with_remedy(REFIT)
}

/// The digest of a card's text without that digest. It goes by the text, not the struct, so that
/// the fields of a later release do not change it.
pub(crate) fn own_digest(json: &str) -> String {
    let mut card: Value = serde_json::from_str(json).unwrap_or_default();
    card.get_mut("digests").and_then(Value::as_object_mut).map(|digests| digests.remove("card"));
    digest::of(&card)
}
