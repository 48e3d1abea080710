//! Chooses the `id` of a drafted model.

use super::distinguishing::count_combinations;
use crate::model::definition::Model;
use crate::runs::run_set::RunSet;

/// Keys are chosen on the first of the runs, which are in no meaningful order.
const MOST_RUNS: usize = 20_000;

/// Few columns that tell a group's alternatives apart: text first, and then settings of few values.
pub fn id(model: &Model, runs: &RunSet) -> Vec<String> {
    let distinct = |columns: &[usize]| count_combinations(&runs.frame.values, columns, 0..runs.len().min(MOST_RUNS));
    let mut others: Vec<_> = (0..model.columns.len()).filter(|column| !model.group.contains(column)).collect();
    others.sort_by_cached_key(|&column| (!model.columns[column].has_levels(), distinct(&[column])));
    let mut key = model.group.clone();
    for column in others {
        if distinct(&[&key[..], &[column]].concat()) > distinct(&key) {
            key.push(column);
        }
    }
    key[model.group.len()..].iter().map(|&column| model.columns[column].name.clone()).collect()
}
