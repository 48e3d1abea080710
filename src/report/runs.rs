//! The page's table of runs. `script/table.js` replaces its rows with those that the reader selects.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::hover::{Hovers, signed};
use super::html::table;
use super::names::RESIDUALS;
use super::notes::Notes;
use super::scatter::{MOST_POINTS, WORST};
use super::study::Study;
use crate::text::{counted, excerpt, figure};

/// The bytes that the rows may take for a reader without scripts, beside those that are linked to.
const MOST_BYTES: usize = 200_000;

/// It lists the runs that are `linked` from elsewhere on the page and those that the plots draw as points, and returns which those are.
pub(super) fn section(study: &Study, notes: &Notes, linked: &BTreeSet<usize>) -> (Markup, BTreeSet<usize>) {
    let count = study.data.runs().len();
    let worse =
        |&a: &usize, &b: &usize| study.miss(b, study.main).total_cmp(&study.miss(a, study.main)).then(a.cmp(&b));
    let mut worst: Vec<_> = (0..count).collect();
    if count > MOST_POINTS {
        worst.select_nth_unstable_by(WORST, worse);
        worst.truncate(WORST);
    }
    worst.sort_by(worse);

    let (mut hovers, mut bytes) = (Hovers::new(study), 0);
    let mut rows: foldhash::HashMap<_, _> =
        linked.iter().map(|&run| (run, row(study, &mut hovers, notes, run))).collect();
    for run in worst {
        if bytes < MOST_BYTES {
            bytes += rows.entry(run).or_insert_with(|| row(study, &mut hovers, notes, run)).0.len();
        }
    }
    let mut listed: Vec<_> = rows.keys().copied().collect();
    listed.sort_by(worse);

    let predictions = study.predictions.iter().copied().map(|by| format!(">Predicted {}", by.whose()));
    let headings: Vec<_> = ["Run", "Problem", "File and line", ">Measured"]
        .map(str::to_owned)
        .into_iter()
        .chain(predictions)
        .chain([format!(">Error {}", study.main.whose()), "Bottleneck".to_owned(), "Note".to_owned()])
        .collect();
    let body = html! {
        p {
            span #listed {
                @if listed.len() < count { (listed.len()) " of " } (counted(count, "run")) ", worst first."
            }
            @if !study.unit.is_empty() { " Times are in " (study.unit) "." }
            " " a href=(study.names.file(RESIDUALS)) { (RESIDUALS) } " has every run. "
            span.scripted {
                "Click a row, or move with the arrow keys, to mark its run in the plots; Enter goes to them. "
                button #worst-first type="button" { "Worst first" }
            }
        }
        (table(&Vec::from_iter(headings.iter().map(String::as_str)), &html! { @for run in &listed { (rows[run]) } }))
        p.scripted { button #more-runs type="button" { "Show more" } }
    };
    (body, listed.into_iter().collect())
}

fn row(study: &Study, hovers: &mut Hovers, notes: &Notes, run: usize) -> Markup {
    let time = |time: f64| html! { td.number { @if !time.is_nan() { (figure(time)) } } };
    html! { tr id={ "run-" (run) } {
        td { (hovers.name(run)) } td { (hovers.group(run)) } td { (study.data.runs().place(run)) }
        (time(study.data.times()[run]))
        @for &by in &study.predictions { (time(study.predicted(by)[run])) }
        td.number { (signed(study.error(run, study.main))) }
        td { (excerpt(study.bottlenecks[run].as_bytes())) }
        td { (notes.of_run(run)) }
    } }
}
