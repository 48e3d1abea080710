//! One data set's page, in the order in which a reviewer needs it.

use maud::{Markup, html};

use super::hardware::KindOfRuns;
use super::html::{self, badge, cut, picture, prose};
use super::names::{PAGE, PLOTS, RESIDUALS};
use super::notes::Notes;
use super::project::Project;
use super::replaced::Replaced;
use super::study::Study;
use super::{
    address, coefficients, correction, default, embedded, explorer, family, formula, hardware, next, ranking, runs,
    tables, timeline, verdict,
};
use crate::card::fields::Card;
use crate::card::remark::{Weight, unit};
use crate::text::{self, counted, percent};

/// The rows that a finding lists.
const MOST_PLACES: usize = 200;
/// The runs for the script fill a page up to this size, which leaves it under 3 MB with its shell.
const BYTES: usize = 2_850_000;

/// `plots` are in the order of [`PLOTS`]. In a `project`, the page over all reports is in the folder above.
/// A `kind` of runs in a joint card leads back to the chip's page.
pub(super) fn page(study: &Study, plots: &[String], kind: Option<&str>, project: Option<&Project>) -> String {
    let (card, notes, schedule) = (study.card, Notes::new(study), timeline::schedule(study));
    let [predicted, residuals, order, terms, coefficients]: [&str; PLOTS.len()] =
        std::array::from_fn(|index| plots[index].as_str());
    let (advice, advised) = next::section(study, kind, project).unzip();
    let linked = ranking::linked(study).into_iter().chain(advised.unwrap_or_default()).chain(timeline::opening(study));
    let (table, listed) = runs::section(study, &notes, &linked.collect());
    let own = KindOfRuns { name: "", page: String::new(), limited: &study.calibration.limited_runs };
    let sections = [
        ("residuals", "Residuals", Some(explorer::section(study, predicted, residuals))),
        ("runs", "Runs", Some(table)),
        ("ranking", "Ranking", ranking::section(study, order)),
        ("time", "Time by term", timeline::section(study, schedule.as_ref(), terms)),
        ("metrics", "Metrics", Some(metrics(study))),
        ("chips", "Chips", family::section(card)),
        ("default", "Default", default::section(card)),
        ("hardware", "Hardware", hardware::section(card, &[own])),
        ("formula", "Formula", Some(formula::section(study))),
        ("coefficients", "Coefficients", (!card.coefficients.is_empty()).then(|| constants(card, coefficients))),
        ("next", "What to measure next", advice),
        ("correction", "Correction", correction::section(card)),
        ("findings", "Findings", Some(findings(card))),
    ];
    let sections: Vec<_> = sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect();
    let title = kind.map_or(card.name.clone(), |kind| format!("{}: {kind}", card.name));
    let top = html! {
        @if kind.is_some() { a.back href=(PAGE) { "The whole card" } } @else { (back_to_index(project.is_some())) }
        (heading(card, &title))
        (verdict::section(card, study.replaced, kind.is_some()))
    };
    let body = html! { (body(card, &top, &sections, Some(study.names.file(RESIDUALS)))) (explorer::selection_bar()) };
    let room = BYTES.saturating_sub(body.0.len());
    html::document(&title, &body, Some(embedded::element(study, &notes, schedule.as_ref(), &listed, room)))
}

pub(super) fn back_to_index(has_index: bool) -> Markup {
    html! { @if has_index { a.back href={ "../" (PAGE) } { "All reports" } } }
}

/// A card's page, of `sections` with their ids and titles. `residuals` is the file of its runs, if it is on one kind.
pub(super) fn body(card: &Card, top: &Markup, sections: &[(&str, &str, Markup)], residuals: Option<String>) -> Markup {
    html! {
        (top)
        nav {
            @for (id, title, _) in sections { a href={ "#" (id) } { (title) } }
            @if let Some(file) = residuals { a.apart href=(file) { (RESIDUALS) } }
        }
        @for (id, title, body) in sections { section id=(id) { h2 { (title) } (body) } }
        footer {
            "The search " (card.search.stop.to_string()) ". Ranking weight " (card.settings.rank_weight)
            ", ties within " (percent(card.settings.tie)) ", seed " (card.settings.seed)
            ". Card digest " code { (card.digests.card) } "."
        }
    }
}

fn heading(card: &Card, title: &str) -> Markup {
    let runs = &card.runs;
    let dropped = text::list(runs.dropped.iter().map(|(reason, count)| format!("{count} {reason}")), usize::MAX);
    let summed = runs.totals.map_or(0, |totals| totals.rows);
    let merged = runs.read.saturating_sub(runs.used + summed + runs.dropped.values().sum::<usize>());
    let fewer = [
        runs.totals.map(|totals| format!("{} summed in {}", totals.rows, counted(totals.runs, "total"))),
        (merged > 0).then(|| format!("{} merged", counted(merged, "repeat"))),
        (!dropped.is_empty()).then(|| format!("dropped: {dropped}")),
    ];
    let fewer: Vec<_> = fewer.into_iter().flatten().collect();
    html! { header {
        p.eyebrow { "Calibration report" }
        h1 { (title) }
        p {
            "Model " code { (card.model.name()) } " · " (counted(runs.used, "run"))
            @if runs.read != runs.used { ", from " (counted(runs.read, "row")) " (" (fewer.join("; ")) ")" }
            @if runs.groups > 0 { " · " (counted(runs.groups, "group")) }
            " · " (counted(runs.problems, "problem"))
            @if !card.chips.is_empty() { " · " (counted(card.chips.len(), "chip")) }
            @if runs.outliers > 0 { " · " (counted(runs.outliers, "run")) " scored, and left out of the fit" }
            @if let Some(limit) = &runs.time_limit { " · " (limit.runs) " stopped at a time limit, and left out" }
            @if let Some(from) = &card.from { " · " (from.description()) }
        }
        @if let Some(source) = &card.manifest.source { p { (source) } }
    } }
}

fn metrics(study: &Study) -> Markup {
    let card = study.card;
    html! {
        (tables::metrics(study))
        @if !card.observed.is_empty() {
            @let errors = card.observed.iter().map(|(column, own)| format!("`{column}` {}", percent(own.error)));
            p { "Also fitted, with their mean errors on the training runs: " (prose(&text::list(errors, tables::MOST_CONSTANTS))) "." }
        }
        @if let Some(choice) = card.ranking_choice() {
            p { @if card.search.pair_scale.is_none() { b { "Ranking did not help. " } } "The ranking term was " (choice) "." }
        }
        @if let Some(held) = card.metrics.held_out.as_ref().filter(|_| card.search.pair_scale.is_some()) {
            @if let Some(helped) = held.ranking_helped() {
                @let (ours, other) = (held.formula_scores(), &held.baselines.error_only);
                p {
                    b { "Ranking " (if helped { "helped" } else { "did not help" }) " on held-out groups." }
                    (if card.correction.is_some() { " The formula's regret is " } else { " Regret is " }) (percent(ours.regret)) " with it and " (percent(other.regret))
                    " without; pair accuracy is "
                    (percent(ours.pair_accuracy)) " and " (percent(other.pair_accuracy)) "."
                }
            }
        }
        p.aside {
            @if card.metrics.fit.regret.is_some() {
                b { "Regret" } " is how much slower a group's pick is than its fastest run. "
                b { "Top-5 regret" } " is the same for the best of five picks. "
                b { "Pair accuracy" } " is the share of untied pairs in the right order. "
            } @else { "Nothing is ranked, so an error-only fit is this card. " }
            @if let Some(held) = &card.metrics.held_out {
                b { "Held out" } " is the median over " (counted(held.splits, "split")) " of "
                (counted(held.runs, "run")) " into "
                (held.folds) " folds of whole " (unit(held)) ". Small figures are 95% intervals. "
            }
            @if card.metrics.held_out.as_ref().is_some_and(|held| held.baselines.best_single.is_some()) {
                b { "Best single" } " always picks the alternative that was best on the training problems. "
            }
            @if card.metrics.extrapolated.is_some() {
                b { "Larger problems" } " are the larger half, priced by a fit to the smaller half. "
            }
            @if card.metrics.new_chip.is_some() { b { "A new chip" } " is each chip in turn, priced by a fit to the others. " }
            @if let Replaced::Scored(_) = study.replaced {
                "Compare the replaced card with the row for the training runs: it may have been fitted to them too."
            }
        }
    }
}

pub(super) fn constants(card: &Card, plot: &str) -> Markup {
    let count = card.coefficients.len();
    html! {
        @if card.model_misses() && !card.is_joint() {
            p {
                b { "These intervals are those of a model that misses the runs." }
                " They say where its best compromise lies, and need not hold the hardware's constants."
            }
        }
        @if let Some(formula) = card.drafted_formula() { p { "The drafted formula is " code { (formula) } "." } }
        (tables::coefficients(card))
        p.aside {
            b { "fitted" } ": the runs determine it. " b { "one_sided" } ": they give it only an upper or a lower limit, or neither. "
            b { "confounded" } ": only a combination with its partners is determined. "
            b { "unexercised" } ": no run depends on it." (cut(count, tables::MOST_CONSTANTS, "first"))
        }
        (picture(plot, &html! {
            "A bar is a 95% interval" @if card.model_misses() && !card.is_joint() { ", in a model that misses" } ". "
            "A pale bar is no interval: it ends at a limit where the runs give one, or else at the model's bound."
            (cut(count, coefficients::MOST_ROWS, "first"))
        }))
    }
}

pub(super) fn findings(card: &Card) -> Markup {
    html! {
        @if card.findings.is_empty() { p { "The audit found nothing." } }
        @for finding in &card.findings {
            div.finding {
                div { (badge(card.weigh(finding.kind).unwrap_or(Weight::Note), finding.kind.to_string())) }
                div {
                    @if let Some((lead, rest)) = finding.message.split_once(": ").filter(|_| finding.kind.fails_check()) {
                        p { b { (prose(lead)) ":" } " " (prose(rest)) }
                    } @else {
                        p { (prose(&finding.message)) }
                    }
                    @if !finding.rows.is_empty() {
                        @if !card.is_joint() && !finding.kind.message_places_rows() {
                            a.scripted href=(address::of_search(&finding.kind.to_string())) { "Select these runs" }
                        }
                        details { summary { "Files and lines" } p.aside { (text::list(&finding.rows, MOST_PLACES)) } }
                    }
                }
            }
        }
    }
}
