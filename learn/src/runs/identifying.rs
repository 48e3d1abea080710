//! Chooses the `id` of a drafted model.

use foldhash::HashSet;

use crate::model::definition::Model;
use crate::model::frame::hash_of;
use crate::runs::run_set::RunSet;

/// Keys are chosen on the first of the runs, which are in no meaningful order.
const MOST_RUNS: usize = 20_000;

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
pub fn id(model: &Model, runs: &RunSet) -> Vec<String> {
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
