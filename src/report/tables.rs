//! The page's tables of scores and coefficients.

use maud::{Markup, html};

use super::html::{badge, interval, keyed, number, table};
use super::replaced::Replaced;
use super::study::Study;
use crate::card::fields::Card;
use crate::card::remark::Weight;
use crate::judge::estimate::Status;
use crate::judge::metrics::Validated;
use crate::text::{self, percent};
use crate::validation::score::Scores;

/// The coefficients or hardware figures that a table lists.
pub(super) const MOST_CONSTANTS: usize = 1000;

/// In the order of [`Scores::named`].
const SCORES: [&str; 7] =
    [">Regret", ">Top-5 regret", ">Worst regret", ">Pair accuracy", ">Kendall's τ", ">Mean error", ">Median error"];

pub(super) fn metrics(study: &Study) -> Markup {
    let metrics = &study.card.metrics;
    let ranks = metrics.fit.regret.is_some();
    let named = metrics.fit.named();
    let columns: Vec<_> = (0..SCORES.len()).filter(|&index| named[index].1.is_some()).collect();
    let shown = |index: usize, value: f64| match named[index].0 {
        "kendall_tau" => format!("{value:.2}"),
        _ => percent(value),
    };
    let row = |name: &str, scored_on: &str, scores: &Scores, own: Option<&Validated>| {
        html! { tr.lead[own.is_some()] {
            td { (name) }
            td.quiet {
                (scored_on)
                @if let Some(own) = own { small { (scores.basis().unwrap_or_else(|| text::counted(own.runs, "run"))) } }
            }
            @for &index in &columns {
                @let value = scores.named()[index].1;
                (keyed(value, html! {
                    (value.map_or("–".to_owned(), |value| shown(index, value)))
                    @if let Some([low, high]) = own.and_then(|own| own.intervals.get(named[index].0)) {
                        small { (shown(index, *low).trim_end_matches('%')) " to " (shown(index, *high)) }
                    }
                }))
            }
        } }
    };
    let unscored = |why: &str| html! { tr { td { "Replaced card" } td.quiet colspan=(columns.len() + 1) { (why) } } };
    let rows = html! {
        @for (scored_on, validated) in [("held out", &metrics.held_out), ("larger problems", &metrics.extrapolated), ("a new chip", &metrics.new_chip)] {
            @if let Some(validated) = validated {
                (row("This card", scored_on, &validated.scores, Some(validated)))
                @if let Some(scores) = &validated.without_outliers { (row("Without outliers", scored_on, scores, None)) }
                @if let Some(scores) = &validated.totals { (row("Totals alone", scored_on, scores, None)) }
                @if let Some(scores) = &validated.baselines.formula { (row("Formula alone", scored_on, scores, None)) }
                @if !study.card.drafted { (row("Unfitted priors", scored_on, &validated.baselines.priors, None)) }
                @if ranks { (row("Error-only fit", scored_on, &validated.baselines.error_only, None)) }
                @if let Some(scores) = &validated.baselines.best_single { (row("Best single", scored_on, scores, None)) }
                @if let Some(scores) = &validated.baselines.default { (row("Default", scored_on, scores, None)) }
            }
        }
        (row("This card", "training runs", &metrics.fit, None))
        @match &study.replaced {
            Replaced::Scored(scores) => (row("Replaced card", "all of today's runs, not held out", scores, None)),
            Replaced::Unscored => (unscored("It cannot price today's runs.")),
            Replaced::Nothing => (unscored("No different card was replaced.")),
        }
    };
    let headings: Vec<_> = ["Fit", "Scored on"].into_iter().chain(columns.iter().map(|&index| SCORES[index])).collect();
    table(&headings, &rows)
}

/// The kinds of runs that read a joint card's coefficient, or one that follows it.
fn readers<'c>(card: &'c Card, name: &str) -> Vec<&'c String> {
    let depends =
        |own: &String| own == name || card.coefficients.get(own).is_some_and(|own| own.follows.contains_key(name));
    card.kinds.iter().filter(|(_, kind)| kind.coefficients.values().any(depends)).map(|(kind, _)| kind).collect()
}

/// Those that several kinds of runs share come first.
pub(super) fn coefficients(card: &Card) -> Markup {
    let mut listed =
        Vec::from_iter(card.coefficients.iter().take(MOST_CONSTANTS).map(|own| (own, readers(card, own.0))));
    listed.sort_by_key(|(_, kinds)| kinds.len() < 2);
    let rows = html! { @for ((name, estimate), kinds) in listed {
        @let in_kind = card.kinds.values().find_map(|kind| {
            Some((&kind.model, kind.coefficients.iter().find(|(_, in_card)| *in_card == name)?.0))
        });
        @let (model, own) = in_kind.unwrap_or((&card.model, name));
        @let declared = model.coefficient_name(own).and_then(|name| model.file.coefficients.get(&name.family));
        @let meaning = declared.and_then(|declared| declared.description.as_deref()).unwrap_or_default();
        @let weight = match estimate.status {
            Status::Fitted if estimate.model_misses || card.drafted => Weight::Check,
            Status::Fitted => Weight::Accept,
            Status::OneSided | Status::Confounded => Weight::Check,
            Status::Fixed | Status::Unexercised => Weight::Note,
        };
        tr {
            td.key {
                code { (name) }
                @if !kinds.is_empty() { small { (text::list(kinds, 3)) } }
            }
            (number(Some(estimate.value)))
            (interval(estimate.low, estimate.high))
            (number(Some(estimate.prior)))
            td.quiet.key { (estimate.unit.as_deref().unwrap_or_default()) }
            td {
                (badge(weight, estimate.status.to_string()))
                @if card.drafted { small { "in a drafted formula" } }
                @else if estimate.model_misses { small { "in a model that misses" } }
                @if !estimate.partners.is_empty() { small { "with " (text::list(&estimate.partners, 6)) } }
                @if !estimate.follows.is_empty() { small { "follows " (text::list(estimate.follows.keys(), 6)) } }
            }
            td.quiet.wide { (text::excerpt(meaning.as_bytes())) }
        }
    } };
    table(&["Coefficient", ">Value", ">95% interval or limit", ">Prior", "Unit", "Status", "Meaning"], &rows)
}
