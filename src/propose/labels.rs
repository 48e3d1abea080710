//! Columns that name a kind of run, such as its kernel. Each name may get a factor of its own.

use std::collections::BTreeSet;

use crate::limits;
use crate::model::column::{ColumnKind, level_value};
use crate::model::frame::Level;
use crate::runs::fit_input::FitInput;
use crate::runs::run_set::RunSet;
use crate::runs::selection::Selection;
use crate::validation::units::Units;

#[derive(Clone)]
pub(super) struct Label {
    pub column: String,
    /// Each run's value, numbered from 0.
    pub codes: Vec<f64>,
    /// The value of each code.
    pub levels: Vec<String>,
}

impl Label {
    /// `None` unless the column holds text, a flag or the numbers of an `id`, and can be learned.
    pub fn of(input: &FitInput, name: &str) -> Option<Self> {
        let (model, column) = (&input.model, input.model.column(name)?);
        let declared = &model.columns[column];
        if !declared.has_levels() && declared.kind != ColumnKind::Flag && !model.id.contains(&column) {
            return None;
        }
        let (codes, numerals) = as_levels(&input.runs.frame.values[column]);
        // A column of text holds the positions of its words.
        let spelled = |numeral: &Level| {
            if declared.kind == ColumnKind::Flag {
                return (numeral != b"0").to_string();
            }
            let word = input.runs.frame.levels[column].get(level_value(numeral) as usize);
            String::from_utf8_lossy(word.unwrap_or(numeral)).into_owned()
        };
        let levels: Vec<_> = numerals.iter().map(spelled).collect();
        can_be_learned(&input.runs, &codes, levels.len()).then(|| Self { column: name.to_owned(), codes, levels })
    }
}

/// Whether a `per` can split by these codes, and most runs share theirs with another problem. The factor of a
/// name that only one run or problem has would copy its time, and say nothing of any other.
pub(super) fn can_be_learned(runs: &RunSet, codes: &[f64], levels: usize) -> bool {
    if !(2..=limits::LEVELS).contains(&levels) {
        return false;
    }
    let (units, mut units_with) = (Units::new(runs, Selection::all(runs)), vec![0; levels]);
    for unit in 0..units.count() {
        let present: BTreeSet<_> = units.runs_of(unit).map(|run| codes[run] as usize).collect();
        present.into_iter().for_each(|level| units_with[level] += 1);
    }
    2 * codes.iter().filter(|&&code| units_with[code as usize] > 1).count() > codes.len()
}

/// A column of numbers as a `per` reads it: each row's code, and the distinct numbers as levels.
pub(super) fn as_levels(values: &[f64]) -> (Vec<f64>, Vec<Level>) {
    let mut distinct = values.to_vec();
    distinct.sort_by(f64::total_cmp);
    distinct.dedup();
    let codes = values.iter().map(|value| distinct.partition_point(|other| other < value) as f64).collect();
    (codes, distinct.iter().map(|value| (value + 0.0).to_string().into_bytes()).collect())
}
