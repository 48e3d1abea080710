//! The page's section on the chip's rates and shares: each against its peak, with the runs that settle it.

use maud::{Markup, html};

use super::address;
use super::html::{badge, interval, keyed, number, prose, table};
use super::plot::shortened;
use super::tables::MOST_CONSTANTS;
use crate::card::fields::Card;
use crate::card::remark::Weight;
use crate::judge::hardware::{Figure, LimitedRuns};
use crate::quantities::hardware::{Fact, Provenance};
use crate::text::{counted, figure, percent};

/// The runs of one kind, and where they are shown.
pub(super) struct KindOfRuns<'k> {
    /// Both are empty on its own page.
    pub name: &'k str,
    pub page: String,
    pub limited: &'k LimitedRuns,
}

pub(super) fn section(card: &Card, kinds: &[KindOfRuns]) -> Option<Markup> {
    (!card.hardware.is_empty()).then(|| html! {
        @if let Some(rate) = card.matrix_rates.values().next() {
            p {
                "A matrix rate is in " b {
                    "operations a cycle " (if rate.chip_wide { "for the whole chip" } else { "for each core" })
                    @if counts_passes(card) { ", each pass counted" }
                } "."
                @if counts_passes(card) {
                    " A mode of more passes may have a higher rate and still be slower. To compare modes, use the useful rate, "
                    "which is the card's rate divided by the passes."
                }
            }
        }
        (figures(card, kinds))
        p.aside {
            @if let Some(peak) = card.peak_bytes_per_s {
                "A stream is a share of the peak, " (figure(peak)) " bytes a second. "
            }
            "Where the runs do not determine a figure, the card gives the published value or the prior, "
            "or the fitted value if the runs rule those out. "
            "Predictions always use the fitted one. A run shows a figure if that figure's term takes over half of its time, or of a busy counter."
        }
    })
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
fn counts_passes(card: &Card) -> bool {
    card.matrix_rates.values().any(|rate| rate.arithmetic_per_issue != rate.ops_per_issue)
}

fn figures(card: &Card, kinds: &[KindOfRuns]) -> Markup {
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
            td { (limited_runs(path, found, kinds)) }
        }
    } };
    let mut headings = vec!["Figure", ">Fitted", ">95% interval", ">Peak", ">Share of peak", ">The card gives"];
    headings.extend(counts_passes.then_some(">Useful rate").into_iter().chain(["Status", "Runs that show it"]));
    table(&headings, &rows)
}

/// Links that select the runs which a figure's term limits. A saved card knows only how many they are.
fn limited_runs(path: &str, found: &Figure, kinds: &[KindOfRuns]) -> Markup {
    let counts = kinds.iter().filter_map(|kind| Some((kind, kind.limited.get(path)?.len())));
    let counts: Vec<_> = counts.filter(|&(_, count)| count > 0).collect();
    html! {
        @for &(KindOfRuns { name, page, .. }, count) in &counts { div {
            a href={ (page) (address::of_search(path)) } { @if name.is_empty() { (counted(count, "run")) } @else { (count) "\u{a0}in\u{a0}" (shortened(name, 16)) } }
        } }
        @if found.dominant_runs == 0 { "none" } @else if counts.is_empty() { (counted(found.dominant_runs, "run")) small { "not on this page" } }
    }
}
