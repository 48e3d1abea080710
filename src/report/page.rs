//! One data set's page, in the order in which a reviewer needs it.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::html::{self, badge, picture, prose};
use super::names::{PAGE, PLOTS, RESIDUALS};
use super::picks::Pick;
use super::plot::Picture;
use super::replaced::Replaced;
use super::study::Study;
use super::{
    coefficients, conclusion, correction, default, family, formula, next, order, runs, scatter, tables, terms, verdict,
};
use crate::card::fields::Card;
use crate::card::remark::{Weight, unit};
use crate::runs::names::MOST_TIED;
use crate::stats;
use crate::text::{self, counted, figure, first_few, percent};

/// The wrong picks that the page lists.
const MOST_WRONG: usize = 100;
/// The groups whose stability is shown before the reader asks for more.
const LEAST_STABLE: usize = 5;
/// The rows that a finding lists.
const MOST_PLACES: usize = 200;
/// The table of runs fills a page up to this size, which leaves it under 2 MB with its shell.
const BYTES: usize = 1_850_000;

/// `plots` are in the order of [`PLOTS`]. With `has_index`, the page over all reports is in the folder above.
/// A `kind` of runs in a joint card leads back to the chip's page.
pub(super) fn page(study: &Study, plots: &[Picture], kind: Option<&str>, has_index: bool) -> String {
    let (card, of_correction) = (study.card, correction::plot(study));
    let [predicted, residuals, order, terms, coefficients]: [&str; PLOTS.len()] =
        std::array::from_fn(|index| plots[index].svg.as_str());
    let sections = [
        ("metrics", "Metrics", Some(metrics(study))),
        ("chips", "Chips", family::section(card)),
        ("default", "Default", default::section(card)),
        ("hardware", "Hardware", (!card.hardware.is_empty()).then(|| hardware(card))),
        ("formula", "Formula", Some(formula::section(study))),
        ("coefficients", "Coefficients", (!card.coefficients.is_empty()).then(|| constants(card, coefficients))),
        ("next", "What to measure next", next::section(study)),
        ("correction", "Correction", correction::section(study, of_correction.as_ref())),
        ("residuals", "Residuals", Some(errors(study, [predicted, residuals, terms]))),
        ("ranking", "Ranking", (!study.picks.is_empty()).then(|| ranking(study, order))),
        ("findings", "Findings", Some(findings(card))),
    ];
    let mut sections: Vec<_> = sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect();
    let mut linked: BTreeSet<_> = plots.iter().chain(&of_correction).flat_map(|plot| &plot.runs).copied().collect();
    for pick in wrong_picks(study).iter().take(MOST_WRONG) {
        linked.extend(pick.picked.iter().take(MOST_TIED).copied().chain([pick.fastest()]));
    }
    let room = BYTES.saturating_sub(sections.iter().map(|(.., body)| body.0.len()).sum());
    sections.push(("runs", "Runs", runs::section(study, &linked, room)));
    let title = kind.map_or(card.name.clone(), |kind| format!("{}: {kind}", card.name));
    let top = html! {
        @if kind.is_some() { a.back href=(PAGE) { "The whole card" } } @else { (back_to_index(has_index)) }
        (heading(card, &title))
        (verdict::section(card, study.replaced, kind.is_some()))
    };
    whole(card, &title, &top, &sections, Some(study.names.file(RESIDUALS)))
}

pub(super) fn back_to_index(has_index: bool) -> Markup {
    html! { @if has_index { a.back href={ "../" (PAGE) } { "All reports" } } }
}

/// A card's page, of `sections` with their ids and titles. `residuals` is the file of its runs, if it is on one kind.
pub(super) fn whole(
    card: &Card,
    title: &str,
    top: &Markup,
    sections: &[(&str, &str, Markup)],
    residuals: Option<String>,
) -> String {
    let body = html! {
        (top)
        nav {
            @for (id, title, _) in sections { a href={ "#" (id) } { (title) } }
            @if let Some(file) = residuals { a.apart href=(file) { (RESIDUALS) } }
        }
        @for (id, title, body) in sections { section id=(id) { h2 { (title) } (body) } }
        div #selection hidden {
            span {}
            button #to-plot type="button" { "Show in the plots" }
            button #to-row type="button" { "Show in the table" }
            button #unselect type="button" { "Close" }
        }
        footer {
            "The search " (card.search.stop.to_string()) ". Ranking weight " (card.settings.rank_weight)
            ", ties within " (percent(card.settings.tie)) ", seed " (card.settings.seed)
            ". Card digest " code { (card.digests.card) } "."
        }
    };
    html::document(title, &body)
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
            @if runs.outliers > 0 { " · " (counted(runs.outliers, "outlier")) " scored and not fitted" }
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
            p { "Also fitted, with their mean errors on the fit: " (prose(&text::list(errors, tables::MOST_CONSTANTS))) "." }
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
                "Compare the replaced card with the row for all runs: it may have been fitted to them too."
            }
        }
    }
}

pub(super) fn hardware(card: &Card) -> Markup {
    html! {
        @if let Some(rate) = card.matrix_rates.values().next() {
            p {
                "A matrix rate is in " b {
                    "operations a cycle " (if rate.chip_wide { "for the whole chip" } else { "for each core" })
                    @if tables::counts_passes(card) { ", each pass counted" }
                } "."
                @if tables::counts_passes(card) {
                    " A mode of more passes may have a higher rate and still be slower. To compare modes, use the useful rate, "
                    "which is the card's rate divided by the passes."
                }
            }
        }
        (tables::hardware(card))
        p.aside {
            @if let Some(peak) = card.peak_bytes_per_s {
                "A stream is a share of the peak, " (figure(peak)) " bytes a second. "
            }
            "Where the runs do not determine a figure, the card gives the published value or the prior, "
            "or the fitted value if the runs rule those out. "
            "Predictions always use the fitted one."
        }
    }
}

/// Says so where only the first `most` of `count` are shown.
fn cut(count: usize, most: usize, which: &str) -> Markup {
    html! { @if count > most { " Only the " (which) " " (most) " of " (count) " are shown." } }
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
            b { "fitted" } ": the runs determine it. " b { "one_sided" } ": they limit it from one side at most. "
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

fn errors(study: &Study, [predicted, residuals, terms]: [&str; 3]) -> Markup {
    let runs = study.data.runs().len();
    let timeless = study.predicted.iter().chain(&study.held_out).filter(|&&time| time <= 0.0).count();
    html! {
        h3 { "Predicted against measured" }
        (picture(predicted, &html! {
            "The pale lines are 10% off. "
            span.controls { "Hover over a point to name its run; click it to find it, and any that it covers, among the " a href="#runs" { "runs" } "." }
            @if runs > scatter::MOST_POINTS {
                " The runs are binned in grey, darker where there are more; the " (scatter::WORST) " worst are points."
            }
            @if timeless > 0 { " Drawn at the lower edge: " (counted(timeless, "prediction")) " of zero or less." }
        }))
        h3 #follows { "What the errors follow" }
        (conclusion::of_errors(study))
        (picture(residuals, &html! {
            "Errors against the prediction"
            @if !study.follows.is_empty() { ", and against the columns, terms or product that explain most of their variance" }
            ". "
            "The dark line is the median; where it leaves zero, the model may lack a term."
        }))
        @if study.card.model.has_formula() {
            h3 { "Where the time goes" }
            (picture(terms, &html! {
                @if runs > terms::MOST_BARS { "A bar is the mean of runs with like times." } @else { "A bar is a run." }
                @if study.correction.is_some() { " It is the formula's time, before its correction." }
                " A term that loses a " code { "max" } " gives no time."
                @if study.split.len() > 1 && study.split.iter().any(|(name, _)| study.data.model().term(name).is_none()) {
                    " Grey is the time outside the named terms, such as a bare launch cost."
                }
            }))
        }
    }
}

fn wrong_picks<'s>(study: &'s Study) -> &'s [Pick] {
    &study.picks[..study.picks.partition_point(|pick| study.is_wrong(pick))]
}

fn ranking(study: &Study, plot: &str) -> Markup {
    let wrong = wrong_picks(study);
    let (groups, tie) = (counted(study.picks.len(), "group"), percent(study.card.settings.tie));
    html! {
        h3 { "Groups ranked wrongly" }
        @if wrong.is_empty() {
            p { "None: in every group, the card picks a run within " (tie) " of the fastest." }
        } @else {
            p {
                "In " (wrong.len()) " of " (groups) " with a choice, the card picks a run over " (tie)
                " slower than the fastest. Where it ties several, their mean counts." (cut(wrong.len(), MOST_WRONG, "worst"))
            }
            (tables::wrong_picks(study, &wrong[..wrong.len().min(MOST_WRONG)]))
        }
        (wrong_held_out(study, &study.picks[wrong.len()..]))
        h3 { "Measured and predicted order" }
        (picture(plot, &html! {
            "A panel is a group, worst first. Runs on the diagonal are in the right order."
            (cut(study.picks.len(), order::MOST_GROUPS, "worst"))
        }))
        @if let Some(stability) = &study.card.stability {
            @let (least, rest) = stability.groups.split_at(stability.groups.len().min(LEAST_STABLE));
            h3 { "Decision stability" }
            p {
                "Fits to resampled runs pick the card's winner " (percent(stability.mean))
                " of the time. The least stable groups come first."
            }
            (tables::stability(least))
            @if !rest.is_empty() {
                details { summary { (counted(rest.len(), "more group")) } (tables::stability(rest)) }
            }
        }
    }
}

/// Of the groups that the card gets `right`, those that it got wrong before it had seen them.
fn wrong_held_out(study: &Study, right: &[Pick]) -> Markup {
    let regrets = right.iter().filter_map(|pick| Some((study.held_out_regret(pick)?, pick.fastest())));
    let wrong =
        stats::sorted_by(regrets.filter(|&(regret, _)| regret > study.card.settings.tie), |(regret, _)| -regret);
    let mut namer = study.data.input.namer();
    let named = first_few(&wrong, |&(regret, run)| format!("{} ({})", namer.group_of(run), percent(regret)));
    html! { @if !wrong.is_empty() {
        p { "Picked rightly by the card, and wrongly when held out (with that regret): " (named) "." }
    } }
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
                        details { summary { "Files and lines" } p.aside { (text::list(&finding.rows, MOST_PLACES)) } }
                    }
                }
            }
        }
    }
}
