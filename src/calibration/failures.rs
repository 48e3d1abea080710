//! Learns from the runs of a data set that failed.

use foldhash::HashSet;

use crate::failures::risk::Risk;
use crate::failures::rules::{FailureRule, Failures, row_hash};
use crate::learn::surrogate::space::Quantity;
use crate::limits;
use crate::model::definition::Model;
use crate::read::dataset::DataSet;
use crate::read::time::Attempt;

/// Once this many rows have failed again, and none has both failed and run, one failure is enough to rule a row out.
pub(crate) const EXACT_FAILURES: usize = 2;

/// `model` is the card's, with any columns of its correction. `None` if no run failed whose quantities can be read.
pub(crate) fn learn(data: &DataSet, model: &Model) -> Option<Failures> {
    if !data.may_have_failures() {
        return None;
    }
    let is_needed = |&column: &usize| model.columns[column].priced || model.group.contains(&column);
    let names = |columns: Vec<usize>| columns.into_iter().map(|column| model.columns[column].name.clone()).collect();
    let needed: Vec<String> = names((0..model.columns.len()).filter(is_needed).collect());
    let (runs, by_formula) = rule(data, model, FailureRule { columns: needed.clone(), ..empty() })?;

    let mut further = data.roles().map(|roles| roles.settings.clone()).unwrap_or_default();
    further.retain(|(name, _)| !needed.contains(name));
    further.truncate(limits::FEATURES);
    let is_further = |column: usize| further.iter().any(|(name, _)| *name == model.columns[column].name);
    let is_in_tables = |column: usize| data.bound.0.iter().all(|binding| binding.has_column(column));
    let is_flag = |column: usize| data.manifest().default_column.as_ref() == Some(&model.columns[column].name);
    let ids =
        model.id.iter().copied().filter(|&id| !is_needed(&id) && !is_further(id) && is_in_tables(id) && !is_flag(id));
    let columns = [needed.clone(), names(ids.collect())].concat();
    let by_all = (columns != needed || !further.is_empty())
        .then(|| rule(data, model, FailureRule { columns, further, ..empty() }));
    // A column that failed runs leave empty is a result of the run.
    let by_all = by_all.flatten().filter(|&(read, _)| read == runs).map(|(_, rule)| rule);
    Some(Failures { runs, rules: by_all.into_iter().chain([by_formula]).collect() })
}

fn empty() -> FailureRule {
    FailureRule {
        columns: Vec::new(),
        further: Vec::new(),
        known: Vec::new(),
        suspected: Vec::new(),
        risk: Risk::default(),
    }
}

/// Fills in a rule that has only its columns. Also counts the rows that failed.
///
/// A row that never ran surely fails if it failed again, if its time states a reason, or if the other runs explain it.
fn rule(data: &DataSet, model: &Model, rule: FailureRule) -> Option<(usize, FailureRule)> {
    let model = rule.reading(model);
    let (rows, inputs) = (data.attempts(&model).ok()?, rule.inputs(&model)?);
    let columns: Vec<_> = inputs.iter().map(|&column| rows.frame.portable(column)).collect();
    let hashed = |keeps: fn(Attempt) -> bool| {
        let kept = (0..rows.frame.rows).filter(|&row| keeps(rows.attempts[row]));
        let mut kept: Vec<_> = kept.map(|row| (row_hash(columns.iter().map(|values| values[row])), row)).collect();
        kept.sort_unstable();
        kept.into_iter().unzip::<_, _, Vec<_>, Vec<_>>()
    };
    let (hashes, failed) = hashed(|attempt| attempt == Attempt::Failed);
    let (finished, ran) = hashed(|attempt| attempt.time().is_some());
    if failed.is_empty() {
        return None;
    }
    let quantities = inputs
        .iter()
        .zip(&columns)
        .map(|(&column, values)| Quantity { values, is_label: rows.frame.is_label(&model, column) });
    let risk = crate::learn::failures::learn(&quantities.collect::<Vec<_>>(), &failed, &ran).ok()?;

    let (finished, lasting): (HashSet<_>, _) = (finished.into_iter().collect(), rows.lasting_failures());
    let failures: Vec<_> = hashes.into_iter().zip(failed).collect();
    let (flaky, never_ran): (Vec<_>, Vec<_>) =
        failures.chunk_by(|a, b| a.0 == b.0).partition(|repeats| finished.contains(&repeats[0].0));
    let are_exact = flaky.is_empty() && never_ran.iter().filter(|repeats| repeats.len() > 1).count() >= EXACT_FAILURES;
    let is_sure = |repeats: &&[(u64, usize)]| {
        let row = repeats[0].1;
        are_exact || repeats.len() > 1 || lasting[row] || risk.chance(|column| columns[column][row]) > 0.5
    };
    let (known, suspected): (Vec<_>, Vec<_>) = never_ran.into_iter().partition(is_sure);
    let hashes = |rows: Vec<&[(u64, usize)]>, most: usize| rows.iter().take(most).map(|repeats| repeats[0].0).collect();
    let suspected = hashes(suspected, limits::KNOWN_FAILURES.saturating_sub(known.len()));
    Some((failures.len(), FailureRule { known: hashes(known, limits::KNOWN_FAILURES), suspected, risk, ..rule }))
}
