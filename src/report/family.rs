//! The chips of a family: their data sheets, and how well the card prices each.

use maud::{Markup, html};

use super::html::{keyed, share, table};
use crate::card::fields::Card;
use crate::judge::metrics::Validated;
use crate::text::figure;

/// `None` unless a column names the chips.
pub(super) fn section(card: &Card) -> Option<Markup> {
    let sheet: Vec<_> = card.chips.values().next()?.data_sheet.keys().map(|name| format!(">{name}")).collect();
    let trials = [("Held-out", &card.metrics.held_out), ("New-chip", &card.metrics.new_chip)];
    let trials: Vec<(_, &Validated)> =
        trials.into_iter().filter_map(|(name, trial)| Some((name, trial.as_ref()?))).collect();
    let ranks = card.metrics.fit.regret.is_some();
    let scores = trials
        .iter()
        .flat_map(|(name, _)| ranks.then(|| format!(">{name} regret")).into_iter().chain([format!(">{name} error")]));
    let headings: Vec<_> = ["Chip", ">Runs"].map(str::to_owned).into_iter().chain(scores).chain(sheet).collect();
    let rows = html! { @for (name, chip) in &card.chips { tr {
        td { (name) }
        (keyed(Some(chip.runs as f64), chip.runs))
        @for (_, trial) in &trials {
            @let scores = trial.chips.get(name).copied().unwrap_or_default();
            @if ranks { (share(scores.regret)) }
            (share(scores.mape))
        }
        @for &value in chip.data_sheet.values() { (keyed(Some(value), figure(value))) }
    } } };
    Some(html! {
        (table(&Vec::from_iter(headings.iter().map(String::as_str)), &rows))
        p.aside {
            @if card.metrics.held_out.is_some() { b { "Held out" } ", the fit had the chip's other problems. " }
            @if card.metrics.new_chip.is_some() { b { "As a new chip" } ", it had none of its runs. " }
            "A coefficient that ends in " code { "_by_chip" } " is a chip's factor on the family's constant."
        }
    })
}
