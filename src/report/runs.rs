//! The page's table of runs, which `runs.js` searches and links to the plots.

use std::collections::BTreeSet;

use maud::{Markup, html};
use rayon::prelude::*;

use super::hover::{Hovers, signed};
use super::html::table;
use super::names::RESIDUALS;
use super::scatter;
use super::study::Study;
use crate::runs::origin::Repeat;
use crate::text::{counted, excerpt, figure};

/// A longer table is slow to sort and search.
const MOST_ROWS: usize = 5000;
/// The repeats of a run whose lines a search finds.
const MOST_REPEATS: usize = 24;
/// The errors that the table can be filtered by, in percent.
const ERROR_FILTERS: [u32; 5] = [2, 5, 10, 20, 50];

/// It lists every run that is `linked` from elsewhere on the page, and the worst of the rest while `bytes` last.
pub(super) fn section(study: &Study, linked: &BTreeSet<usize>, bytes: usize) -> Markup {
    let (count, judged) = (study.data.runs().len(), study.for_residuals());
    let worst_first = |runs: &mut Vec<usize>| {
        runs.par_sort_by(|&a, &b| study.miss(b, judged[b]).total_cmp(&study.miss(a, judged[a])).then(a.cmp(&b)));
    };
    let mut others: Vec<_> = (0..count).filter(|run| !linked.contains(run)).collect();
    worst_first(&mut others);

    let mut row = row_writer(study);
    let mut rows: foldhash::HashMap<_, _> = linked.iter().map(|&run| (run, row(run))).collect();
    let mut used: usize = rows.values().map(|row| row.0.len()).sum();
    for run in others {
        if used > bytes || rows.len() >= MOST_ROWS {
            break;
        }
        used += rows.entry(run).or_insert(row(run)).0.len();
    }
    let mut listed: Vec<_> = rows.keys().copied().collect();
    worst_first(&mut listed);

    let bottlenecks: BTreeSet<_> = listed.iter().map(|&run| study.bottlenecks[run]).collect();
    let judged_by = if study.has_held_out_residuals() { "Held-out error" } else { "Error" };
    let headings = [
        "Run",
        "Problem",
        "File and line",
        ">Measured",
        ">Predicted",
        ">Error",
        ">Held-out error",
        "Bottleneck",
        "Note",
    ];
    html! {
        p {
            "Worst first, by " (judged_by.to_lowercase()) ". Times are in " (excerpt(study.data.model().unit().as_bytes())) ". "
            @if listed.len() < count {
                "Of " (counted(count, "run")) " it lists " (listed.len()) ": every one that is a point in a plot, and the worst of the rest. "
                a href=(study.names.file(RESIDUALS)) { (RESIDUALS) } " has them all. "
            }
            span.controls { "Click a row, or move with the arrow keys, to mark its run in the plots; Enter goes to them." }
        }
        form #filters .controls role="search" data-judged-by=(headings.iter().position(|heading| heading.trim_start_matches('>') == judged_by).unwrap_or(0)) {
            label { "Search" input #search type="search" placeholder="a name, m=64, line 51"; }
            label { (judged_by) select #least-error {
                option value="" { "any" }
                @for error in ERROR_FILTERS { option value=(error) { "over " (error) "%" } }
            } }
            label hidden[bottlenecks.len() < 2] { "Bottleneck" select #bottleneck {
                option value="" { "any" }
                @for name in bottlenecks { option { (excerpt(name.as_bytes())) } }
            } }
            button type="reset" { "Clear" }
        }
        p #shown .aside role="status" {}
        (table(&headings, &html! { @for run in &listed { (rows[run]) } }))
        p #unprinted .aside {}
    }
}

fn row_writer<'s>(study: &'s Study) -> impl FnMut(usize) -> Markup + 's {
    let (mut hovers, panel, runs) = (Hovers::new(study), scatter::predicted_panel(study, 0), study.data.runs());
    let picks: foldhash::HashMap<_, _> = study.picks.iter().map(|pick| (pick.fastest(), pick)).collect();
    let mut findings = foldhash::HashMap::<&str, BTreeSet<_>>::default();
    for finding in &study.card.findings {
        finding.rows.iter().for_each(|place| _ = findings.entry(place).or_default().insert(finding.kind));
    }
    move |run| {
        let repeats = &runs.repeats(run)[..runs.repeats(run).len().min(MOST_REPEATS)];
        let places: Vec<_> = repeats.iter().map(|repeat| runs.names.place(repeat.origin)).collect();
        let cited: BTreeSet<_> = places.iter().filter_map(|place| findings.get(place.as_str())).flatten().collect();
        let other_line =
            |repeat: &Repeat| study.data.bound.of(repeat.origin).table.line_at(repeat.origin.position).to_string();
        let other_lines =
            (repeats.len() > 1).then(|| repeats[1..].iter().map(other_line).collect::<Vec<_>>().join(" "));
        let (measured, predicted, held_out) = (runs.times[run], study.predicted[run], study.held_out[run]);
        let pick = picks.get(&runs.group(runs.group_of(run)).start);
        let is_picked = pick.is_some_and(|pick| pick.picked.binary_search(&run).is_ok());
        let notes = [
            pick.filter(|_| is_picked).map(|pick| match (pick.picked.len(), study.is_wrong(pick)) {
                (1, true) => "wrong pick".to_owned(),
                (1, false) => "pick".to_owned(),
                _ => "tied pick".to_owned(),
            }),
            pick.filter(|pick| runs.times[pick.fastest()] == measured).map(|_| "fastest".to_owned()),
            Some(runs.repeats(run).len()).filter(|&rows| rows > 1).map(|rows| format!("{rows} repeats")),
        ];
        let (x, y) = panel.pixel((measured, predicted));
        html! { tr id={ "run-" (run) } data-at={ (x) " " (y) } data-repeats=[other_lines] {
            td { (hovers.name(run)) } td { (hovers.group(run)) } td { (runs.place(run)) }
            td { (figure(measured)) } td { (figure(predicted)) }
            td { (signed(predicted / measured)) }
            td { @if held_out.is_finite() { (signed(held_out / measured)) } }
            td { (excerpt(study.bottlenecks[run].as_bytes())) }
            td { (notes.into_iter().flatten().chain(cited.iter().map(ToString::to_string)).collect::<Vec<_>>().join(", ")) }
        } }
    }
}
