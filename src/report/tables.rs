//! The page's tables.

use maud::{Markup, html};

use super::hover::Hovers;
use super::html::{badge, interval, keyed, number, prose, share, table};
use super::picks::Pick;
use super::replaced::Replaced;
use super::study::Study;
use crate::card::fields::Card;
use crate::card::remark::Weight;
use crate::judge::estimate::Status;
use crate::judge::hardware::Figure;
use crate::judge::metrics::Validated;
use crate::judge::stability::GroupStability;
use crate::quantities::hardware::{Fact, Provenance};
use crate::runs::names::MOST_TIED;
use crate::text::{self, figure, percent};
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
        (row("This card", "all runs, as fitted", &metrics.fit, None))
        @match &study.replaced {
            Replaced::Scored(scores) => (row("Replaced card", "all of today's runs, not held out", scores, None)),
            Replaced::Unscored => (unscored("It cannot price today's runs.")),
            Replaced::Nothing => (unscored("No different card was replaced.")),
        }
    };
    let headings: Vec<_> = ["Fit", "Scored on"].into_iter().chain(columns.iter().map(|&index| SCORES[index])).collect();
    table(&headings, &rows)
}

/// What the card gives for the figure at `path`, which need not be the fitted value.
fn claim(card: &Card, path: &str) -> Option<(f64, Provenance)> {
    let fact = |fact: &Fact| (fact.value, fact.provenance);
    match path.split_once('.')? {
        ("matrix_rates", level) => {
            card.matrix_rates.get(level).map(|rate| (rate.per_cycle.value, rate.per_cycle.provenance))
        }
        (_, "read") => Some(fact(&card.streams.as_ref()?.read)),
        (_, "rewrite") => Some(fact(&card.streams.as_ref()?.rewrite)),
        _ => Some(fact(&card.streams.as_ref()?.append)),
    }
}

/// Whether some matrix rate counts operations that are not useful arithmetic.
pub(super) fn counts_passes(card: &Card) -> bool {
    card.matrix_rates.values().any(|rate| rate.arithmetic_per_issue != rate.ops_per_issue)
}

pub(super) fn hardware(card: &Card) -> Markup {
    let counts_passes = counts_passes(card);
    let rows = html! { @for (path, found) in card.hardware.iter().take(MOST_CONSTANTS) {
        @let Figure { fitted, low, high, peak, doubts, .. } = found;
        @let of_peak = peak.map(|peak| fitted / peak);
        @let claim = claim(card, path);
        tr {
            td.key { code { (path) } }
            (number(Some(*fitted))) (interval(*low, *high)) (number(*peak))
            (keyed(of_peak, html! { @if let Some(of_peak) = of_peak {
                @if of_peak > 2.0 { (format!("{of_peak:.0}×")) } @else { (percent(of_peak)) }
                span.meter.open[!found.is_determined()] {
                    span style={ "width:" (percent(of_peak.clamp(0.0, 1.0))) } {}
                }
            } }))
            (keyed(claim.map(|claim| claim.0), html! {
                @if let Some((value, provenance)) = claim { (figure(value)) small { (format!("{provenance:?}")) } }
            }))
            @if counts_passes {
                @let useful = path.strip_prefix("matrix_rates.").and_then(|level| card.matrix_rates.get(level));
                (number(useful.map(|rate| rate.per_cycle.value * rate.arithmetic_per_issue / rate.ops_per_issue)))
            }
            td {
                @if found.is_determined() { (badge(Weight::Accept, "determined")) } @else {
                    (badge(Weight::Check, "undetermined")) small { (prose(&doubts.join("; "))) }
                }
            }
        }
    } };
    let mut headings = vec!["Figure", ">Fitted", ">95% interval", ">Peak", ">Share of peak", ">The card gives"];
    headings.extend(counts_passes.then_some(">Useful rate").into_iter().chain(["Status"]));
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
            Status::Fitted if estimate.model_misses => Weight::Check,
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
                @if estimate.model_misses { small { "in a model that misses" } }
                @if !estimate.partners.is_empty() { small { "with " (text::list(&estimate.partners, 6)) } }
                @if !estimate.follows.is_empty() { small { "follows " (text::list(estimate.follows.keys(), 6)) } }
            }
            td.quiet.wide { (text::excerpt(meaning.as_bytes())) }
        }
    } };
    table(&["Coefficient", ">Value", ">95% interval or limit", ">Prior", "Unit", "Status", "Meaning"], &rows)
}

pub(super) fn wrong_picks(study: &Study, picks: &[Pick]) -> Markup {
    let mut hovers = Hovers::new(study);
    let mut listed = |run: usize| {
        html! {
            a href={ "#run-" (run) } { (Some(hovers.name(run)).filter(|name| !name.is_empty()).unwrap_or_else(|| study.data.runs().place(run))) }
            small { "took " (study.time(study.data.times()[run])) ", predicted " (figure(study.predicted[run])) }
        }
    };
    let mut namer = study.data.input.namer();
    let rows = html! { @for pick in picks {
        @let tied = pick.picked.len();
        tr {
            td { (namer.group_of(pick.fastest())) }
            (keyed(Some(pick.regret), html! { (percent(pick.regret)) @if tied > 1 { small { "mean of " (tied) " tied" } } }))
            (share(study.held_out_regret(pick)))
            td {
                @for (place, &run) in pick.picked.iter().take(MOST_TIED).enumerate() { @if place > 0 { "or " } (listed(run)) }
                @if tied > MOST_TIED { "or " (tied - MOST_TIED) " more" }
            }
            td { (listed(pick.fastest())) }
            td {
                @if let Some((term, excess)) = study.misled_by(pick) {
                    code { (term) } small { "charges the fastest " (study.time(excess)) " more" }
                } @else { "no term" small { "the model gives both one time" } }
            }
        }
    } };
    table(&["Group", ">Regret", ">Held out", "Picked", "Fastest", "Misled by"], &rows)
}

pub(super) fn stability(groups: &[GroupStability]) -> Markup {
    let rows =
        html! { @for group in groups { tr { td { (group.group) } td { (group.winner) } (share(Some(group.share))) } } };
    table(&["Group", "The card's pick", ">Resampled fits that agree"], &rows)
}
