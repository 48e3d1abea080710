//! The page's section on time by term: one plan's timeline beside its rival's, and every run's split by term.

use indexmap::IndexSet;
use maud::{Markup, html};

use super::hover::Hovers;
use super::html::picture;
use super::plot::shortened;
use super::prediction::Prediction;
use super::schedule::{Bar, Row, Schedule};
use super::study::Study;
use super::terms::MOST_BARS;
use crate::judge::estimate::Status;
use crate::text::{excerpt, figure, interval_or_limit};
use crate::validation::score::picked;

/// The coefficients that a row names.
const MOST_NAMED: usize = 4;

/// `None` where the parts of a formula stand for no stages of a run.
pub(super) fn schedule<'s>(study: &'s Study) -> Option<Schedule<'s>> {
    let has_stages = study.card.model.has_formula() && !study.card.drafted && study.card.runs.totals.is_none();
    has_stages.then(|| Schedule::new(&study.predictor.model)).flatten()
}

/// The card's pick in a run's group, and its runner-up.
pub(super) fn leaders(study: &Study, run: usize) -> Option<[usize; 2]> {
    let (runs, predicted) = (study.data.runs(), study.predicted(Prediction::Card));
    let group = runs.group(runs.group_of(run));
    let first = *picked(group.clone(), predicted).first()?;
    Some([first, *picked(group.filter(|&other| other != first), predicted).first()?])
}

/// The runs whose timelines the page opens with: the leaders of the group that it ranks worst, or else the first run.
pub(super) fn opening(study: &Study) -> Vec<usize> {
    let worst = study.picks(study.main).first().and_then(|pick| leaders(study, pick.fastest()));
    worst.map_or(vec![0], Vec::from)
}

pub(super) fn section(study: &Study, schedule: Option<&Schedule>, terms: &str) -> Option<Markup> {
    let has_other = study.split.iter().any(|(name, _)| study.data.model().term(name).is_none());
    study.card.model.has_formula().then(|| html! {
        @if let Some(schedule) = schedule { (timeline(study, schedule)) }
        h3 { "Every run" }
        (picture(terms, &html! {
            @if study.data.runs().len() > MOST_BARS { "A bar is the mean of runs with like times." } @else { "A bar is a run." }
            " A term that loses a " code { "max" } " gives no time."
            @if study.split.len() > 1 && has_other { " Grey is the time outside the named terms, such as a bare launch cost." }
        }))
    })
}

/// The coefficients of a row that are ratios, such as an overlap's share, and so show in the lengths of its bars.
fn ratios<'s>(study: &'s Study, row: &Row) -> Vec<&'s str> {
    let declared =
        row.coefficients.iter().filter_map(|&index| study.predictor.model.file.coefficients.get_index(index));
    let ratios = declared.filter(|(name, own)| own.unit.is_none() && study.card.coefficients.contains_key(*name));
    let exercised = ratios.filter(|(name, _)| study.card.coefficients[*name].status != Status::Unexercised);
    exercised.map(|(name, _)| name.as_str()).take(MOST_NAMED).collect()
}

fn timeline(study: &Study, schedule: &Schedule) -> Markup {
    let (runs, mut hovers) = (opening(study), Hovers::new(study));
    let bars = schedule.bars(&study.predictor.values, &study.data.runs().frame.of_rows(&runs));
    let longest = runs.iter().map(|&run| study.predicted(study.formula())[run]).fold(f64::MIN_POSITIVE, f64::max);
    let roles = if runs.len() > 1 { &["The card's pick", "The runner-up"][..] } else { &["A run"] };
    let named: IndexSet<_> = schedule.rows.iter().flat_map(|row| ratios(study, row)).collect();
    html! {
        h3 { "One plan" @if runs.len() > 1 { ", beside its rival" } }
        form.controls.scripted #plans {
            label.grows hidden[runs.len() < 2] { "Group" select name="group" {} }
            label.grows { "Plan" select name="run" {} }
        }
        p #no-timeline .aside hidden { "The page has no timeline for that run, so this one stays." }
        div #timeline style={ "--plans:" (runs.len()) } {
            div.head {
                div {}
                @for (&run, role) in runs.iter().zip(roles) { div {
                    b { (role) } " " span { (hovers.title(run)) } small { (hovers.times(run, study.formula())) }
                } }
            }
            @for (index, row) in schedule.rows.iter().enumerate() {
                div.stage.phase[row.path.len() == 1] style={ "--depth:" (row.path.len() - 1) } {
                    div {
                        code { (shortened(&row.path[row.path.len() - 1], 60)) }
                        @for name in ratios(study, row) {
                            @let estimate = &study.card.coefficients[name];
                            @let is_doubtful = !estimate.status.is_determined() || estimate.model_misses;
                            " " small { (name) " = " (figure(estimate.value)) @if is_doubtful { "?" } }
                        }
                    }
                    @for plan in 0..runs.len() { (lane(&bars, index, plan, longest)) }
                }
            }
        }
        p.aside {
            "Time runs to the right, by the formula, and on one scale"
            @if !study.unit.is_empty() { "; the figures are " (study.unit) } ". "
            "An indented row is a part of the one above, summed over all its steps. "
            "Parts that lie over one another run at once, and a gap is time that no named part takes. "
            "A question mark follows a value that is not to be quoted."
        }
        ul.aside { @for name in named { (meaning(study, name)) } }
    }
}

fn lane(bars: &[Bar], row: usize, plan: usize, longest: f64) -> Markup {
    let own = || bars.iter().enumerate().filter(|(_, bar)| bar.row == row);
    let share = |time: f64| format!("{:.2}%", (100.0 * time / longest).clamp(0.0, 100.0));
    html! { div.lane data-plan=(plan) {
        div { @for (index, bar) in own() {
            i data-bar=(index) style={ "left:" (share(bar.starts[plan])) ";width:" (share(bar.lengths[plan])) } {}
        } }
        span { (figure(own().map(|(_, bar)| bar.lengths[plan]).sum())) }
    } }
}

fn meaning(study: &Study, name: &str) -> Markup {
    let estimate = &study.card.coefficients[name];
    let description = study.card.model.file.coefficients.get(name).and_then(|own| own.description.as_ref());
    html! { li {
        code { (name) } " = " (figure(estimate.value)) " ("
        @match estimate.status {
            Status::Fitted if estimate.model_misses => "in a model that misses",
            Status::Fitted => (interval_or_limit(estimate.low, estimate.high)),
            Status::Fixed => "fixed",
            _ => "not determined",
        }
        ")" @if let Some(description) = description { ": " (excerpt(description.as_bytes())) }
    } }
}
