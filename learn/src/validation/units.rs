//! What is held out and resampled whole. Runs of one problem are not independent, so the unit is
//! the problem wherever there are enough of them.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::cross_validation::Fold;
use super::twins;
use crate::model::definition::Model;
use crate::runs::run_set::RunSet;
use crate::runs::selection::{Member, Selection};

/// With fewer problems, a fit to the rest says too little about the one held out.
pub const LEAST_PROBLEMS: usize = 4;

/// What validation holds out whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Whole problems.
    Problems,
    /// Single runs, where there are too few problems.
    Runs,
    /// Whole chips.
    Chips,
}

/// Selected runs, each assigned to its unit.
#[derive(Clone)]
pub struct Units {
    pub unit: Unit,
    pub runs: Selection,
    /// The positions in `runs` of each unit's members.
    members: Vec<Vec<u32>>,
}

impl Units {
    /// By the model's own problems. `runs` must be a subset of `all`, not a resample.
    pub fn new(all: &RunSet, runs: Selection) -> Self {
        let mut by_problem = BTreeMap::<u32, Vec<u32>>::new();
        for (position, member) in runs.0.iter().enumerate() {
            by_problem.entry(all.problems[member.group as usize]).or_default().push(position as u32);
        }
        if by_problem.len() >= LEAST_PROBLEMS || by_problem.len() == runs.len() {
            return Self { unit: Unit::Problems, members: by_problem.into_values().collect(), runs };
        }
        // Runs are in order of time, which must not decide their folds.
        let mut members: Vec<_> = (0..runs.len() as u32).map(|position| vec![position]).collect();
        members.sort_by_cached_key(|unit| all.frame.identity(runs.0[unit[0] as usize].run as usize));
        Self { unit: Unit::Runs, members, runs }
    }

    /// By the chip that the runs were made on. `codes` has that of every run.
    pub fn of_chips(codes: &[f64], runs: Selection) -> Self {
        let mut by_chip = BTreeMap::<usize, Vec<u32>>::new();
        for (position, run) in (0..).zip(runs.runs()) {
            by_chip.entry(codes[run] as usize).or_default().push(position);
        }
        Self { unit: Unit::Chips, members: by_chip.into_values().collect(), runs }
    }

    /// By problem with near twins as one unit, since each would predict the other as no new problem is predicted.
    pub fn to_hold_out(model: &Model, all: &RunSet, runs: Selection) -> Self {
        let mut units = Self::new(all, runs);
        if units.unit == Unit::Runs {
            return units;
        }
        // A total has no key to be a twin by.
        let singles = units.members.partition_point(|unit| !all.is_total(units.runs.0[unit[0] as usize].run as usize));
        let totals = units.members.split_off(singles);
        let mut units = if singles > 0 { units.with_twins_merged(model, all) } else { units };
        units.members.extend(totals);
        units
    }

    fn with_twins_merged(self, model: &Model, all: &RunSet) -> Self {
        let values = |column: usize| self.runs.runs().map(move |run| all.frame.values[column][run]).collect::<Vec<_>>();
        let of_units = |&column: &usize| {
            let values = values(column);
            let of_unit = |unit: &Vec<u32>| {
                let first = values[unit[0] as usize];
                unit.iter().all(|&position| values[position as usize] == first).then_some(first)
            };
            let is_size = model.columns[column].is_quantity() && !model.columns[column].has_levels();
            Some((self.members.iter().map(of_unit).collect::<Option<_>>()?, is_size))
        };
        let every_column: Vec<_> = (0..model.columns.len()).collect();
        let mut keys = [&model.problem, &model.group, &every_column].into_iter().filter(|key| !key.is_empty());
        let Some(key) = keys.find_map(|key| key.iter().map(of_units).collect::<Option<Vec<_>>>()) else { return self };
        let mut merged = IndexMap::<u64, Vec<u32>>::new();
        twins::families(&key)
            .into_iter()
            .zip(self.members)
            .for_each(|(family, unit)| merged.entry(family).or_default().extend(unit));
        Self { members: merged.into_values().collect(), ..self }
    }

    /// The unit of each of its runs.
    pub fn by_position(&self) -> Vec<usize> {
        let mut units = vec![0; self.runs.len()];
        for (unit, members) in self.members.iter().enumerate() {
            members.iter().for_each(|&position| units[position as usize] = unit);
        }
        units
    }

    pub fn count(&self) -> usize {
        self.members.len()
    }

    /// The runs of one unit.
    pub fn runs_of(&self, unit: usize) -> impl Iterator<Item = usize> {
        self.members[unit].iter().map(|&position| self.runs.0[position as usize].run as usize)
    }

    /// The runs of the given units.
    pub fn select(&self, units: impl IntoIterator<Item = usize>) -> Selection {
        let mut positions: Vec<_> = units.into_iter().flat_map(|unit| &self.members[unit]).collect();
        positions.sort_unstable();
        Selection(positions.into_iter().map(|&position| self.runs.0[position as usize]).collect())
    }

    /// A random split into `count` folds, or into one for each unit if those are fewer.
    pub fn folds(&self, count: usize, rng: &mut impl Rng) -> Vec<Fold> {
        let (mut order, count) = (Vec::from_iter(0..self.count()), count.min(self.count()));
        order.shuffle(rng);
        (0..count).map(|fold| self.holding_out(order.iter().copied().skip(fold).step_by(count))).collect()
    }

    /// The fold that holds out the given units.
    pub fn holding_out(&self, units: impl IntoIterator<Item = usize>) -> Fold {
        let held: Vec<_> = self.select(units).runs().collect();
        Fold { training: self.runs.without(&held).runs().collect(), held }
    }

    /// `count` units, drawn with replacement.
    pub fn resample(&self, count: usize, rng: &mut impl Rng) -> Selection {
        let drawn = (0..count).map(|_| rng.random_range(0..self.count()));
        if self.unit == Unit::Runs {
            return self.select(drawn);
        }
        let mut members = Vec::new();
        for unit in drawn {
            for group in
                self.members[unit].chunk_by(|&a, &b| self.runs.0[a as usize].group == self.runs.0[b as usize].group)
            {
                let copy = members.len() as u32;
                members.extend(group.iter().map(|&position| Member { group: copy, ..self.runs.0[position as usize] }));
            }
        }
        Selection(members)
    }
}

/// `runs` in up to `most` batches of whole problems; none where there are too few problems.
pub fn batches_of_problems(all: &RunSet, runs: &Selection, most: usize) -> Vec<Selection> {
    let mut batches = vec![Selection::default(); most];
    runs.0.iter().for_each(|&member| batches[all.problems[member.group as usize] as usize % most].0.push(member));
    batches.retain(|batch| batch.len() > 0);
    if batches.len() >= LEAST_PROBLEMS { batches } else { Vec::new() }
}
