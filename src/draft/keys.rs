//! Chooses the keys of a drafted model that its user did not give.

use foldhash::{HashMap, HashSet};

use crate::model::definition::Model;
use crate::model::frame::hash_of;
use crate::runs::run_set::RunSet;
use crate::stats;

/// Keys are chosen on the first of the runs, which are in no meaningful order.
const MOST_RUNS: usize = 20_000;
/// A column changes nothing if runs that differ in it alone typically differ by less than this log ratio.
const NEGLIGIBLE: f64 = 0.05;

fn hashes<'a>(runs: &'a RunSet, columns: &'a [usize]) -> impl Iterator<Item = u64> + 'a {
    (0..runs.len().min(MOST_RUNS)).map(move |run| hash_of(columns, |column| runs.frame.values[column][run]))
}

fn distinct(runs: &RunSet, columns: &[usize]) -> usize {
    hashes(runs, columns).collect::<HashSet<_>>().len()
}

fn names(model: &Model, columns: &[usize]) -> Vec<String> {
    columns.iter().map(|&column| model.columns[column].name.clone()).collect()
}

/// Few columns that tell a group's alternatives apart: text first, and then settings of few values.
pub(crate) fn id(model: &Model, runs: &RunSet) -> Vec<String> {
    let mut others: Vec<_> = (0..model.columns.len()).filter(|column| !model.group.contains(column)).collect();
    others.sort_by_cached_key(|&column| (!model.columns[column].has_levels(), distinct(runs, &[column])));
    let mut key = model.group.clone();
    for column in others {
        if distinct(runs, &[&key[..], &[column]].concat()) > distinct(runs, &key) {
            key.push(column);
        }
    }
    names(model, &key[model.group.len()..])
}

/// For runs without groups, what to hold out whole. Runs that differ only in a column which hardly changes the time,
/// such as the number of a repeat, would otherwise predict each other. Empty where no column is like that.
pub(crate) fn problem(model: &Model, runs: &RunSet) -> Vec<String> {
    let mut key: Vec<_> = (0..model.columns.len()).collect();
    for column in 0..model.columns.len() {
        let rest: Vec<_> = key.iter().copied().filter(|&other| other != column).collect();
        let (mut first, mut gaps) = (HashMap::default(), Vec::new());
        for (run, hash) in hashes(runs, &rest).enumerate() {
            let other = *first.entry(hash).or_insert(run);
            let values = &runs.frame.values[column];
            gaps.extend((values[other] != values[run]).then(|| libm::log(runs.times[run] / runs.times[other]).abs()));
        }
        let keeps_problems = first.len() >= 12;
        if keeps_problems && stats::median(gaps).is_some_and(|gap| gap < NEGLIGIBLE) {
            key = rest;
        }
    }
    if key.len() < model.columns.len() { names(model, &key) } else { Vec::new() }
}
