//! Opens the cards of every release. Nothing else knows how an older one differs.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Error, Result, json_reason};

pub const FORMAT: u32 = 1;
/// Only a card with a correction has this, which a release that would price by the formula alone then refuses.
pub const CORRECTED_FORMAT: u32 = 2;
/// Only a card that format 2 cannot hold has this: one of several kinds of runs or chips, one fitted to totals, or one
/// with deeper trees or alignments.
pub const NEWEST_FORMAT: u32 = 3;
pub const REFIT: &str =
    "Name a card that `calibrate fit` wrote. Restore a damaged one from version control, or fit again.";

/// A card in today's layout, and its content as the file has it.
pub fn read_upgraded<T: DeserializeOwned>(json: &str) -> Result<(T, Value)> {
    // The format comes first, since a newer card's fields would be reported as damage.
    let content: Value = serde_json::from_str(json).map_err(damaged)?;
    let known = u64::from(FORMAT)..=u64::from(NEWEST_FORMAT);
    if let Some(format) = content["format"].as_u64().filter(|format| !known.contains(format)) {
        return Err(Error::card(format!(
            "the card has format {format}, and this release reads none newer than format {NEWEST_FORMAT}"
        ))
        .with_remedy("Upgrade calibrate, or fit the runs again with this release."));
    }
    // Only the text can say on which line a fault is.
    let card = match upgraded(&content) {
        Some(card) => serde_json::from_str(&card.to_string()).or_else(|_| serde_json::from_str(json)),
        None => serde_json::from_str(json),
    };
    Ok((card.map_err(damaged)?, content))
}

/// An older card with the fields that it lacks; `None` if it needs none. Those that may be absent stay so.
fn upgraded(old: &Value) -> Option<Value> {
    let has_headlines = old["findings"].as_array()?.iter().all(|finding| finding["headline"].is_string());
    // A draft was known by its name, which an edited copy of one has too.
    let lines = old["model"]["file"].as_array()?.iter().filter_map(Value::as_str);
    let is_sum = |line: &str| line.starts_with("predict = ") && !line.contains(['(', '*', '/', '-']);
    let method = old["search"]["method"].as_u64();
    let was_drafted = method < Some(5)
        && old["model"]["name"] == "draft"
        && old["manifest"]["measured"].is_string()
        && lines.into_iter().any(is_sum);
    if has_headlines && method > Some(1) && !was_drafted {
        return None;
    }
    let mut card = old.clone();
    card["drafted"] = was_drafted.into();
    for finding in card["findings"].as_array_mut()? {
        let message = finding["message"].clone();
        finding.as_object_mut()?.entry("headline").or_insert(message);
    }
    let search = card.get_mut("search")?.as_object_mut()?;
    if *search.entry("method").or_insert(json!(1)) == 1 {
        // The first method ranked whenever it could, and at one scale.
        let may_rank = old["settings"]["rank_weight"].as_f64() != Some(0.0) && old["settings"]["loss"] != "squared";
        let has_ranked = may_rank && old["metrics"]["fit"]["pair_accuracy"].is_number();
        search.insert("pair_scale".to_owned(), json!(has_ranked.then_some(0.03)));
    }
    Some(card)
}

fn damaged(cause: serde_json::Error) -> Error {
    let reason = json_reason(&cause);
    Error::card(format!("the card is damaged, or is no card: {reason}"))
        .at_line(cause.line() as u64)
        .at_column(cause.column().max(1), None)
        .with_remedy(REFIT)
}
