//! What is held out and resampled whole. Runs of one problem are not independent, so the unit is
//! the problem wherever there are enough of them.

use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::fit::selection::{Member, Selection};
use crate::runs::run_set::RunSet;

/// With fewer problems, a fit to the rest says too little about the one held out.
pub(crate) const LEAST_PROBLEMS: usize = 4;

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
}

/// Selected runs, each assigned to its unit.
#[derive(Clone)]
pub(crate) struct Units {
    pub unit: Unit,
    pub runs: Selection,
    /// The positions in `runs` of each unit's members.
    members: Vec<Vec<u32>>,
}

impl Units {
    /// `runs` must be a subset of `all`, not a resample.
    pub fn new(all: &RunSet, runs: Selection) -> Self {
        let mut by_problem = std::collections::BTreeMap::<u32, Vec<u32>>::new();
        for (position, member) in runs.0.iter().enumerate() {
            by_problem.entry(all.problems[member.group as usize]).or_default().push(position as u32);
        }
        if by_problem.len() >= LEAST_PROBLEMS || by_problem.len() == runs.len() {
            Self { unit: Unit::Problems, members: by_problem.into_values().collect(), runs }
        } else {
            Self { unit: Unit::Runs, members: (0..runs.len() as u32).map(|position| vec![position]).collect(), runs }
        }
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

    /// A random split into `count` folds, as the runs to fit and the runs held out.
    pub fn folds(&self, count: usize, rng: &mut impl Rng) -> Vec<(Selection, Selection)> {
        let mut order: Vec<_> = (0..self.count()).collect();
        order.shuffle(rng);
        let side = |fold: usize, held: bool| {
            self.select(order.iter().enumerate().filter(|(at, _)| (at % count == fold) == held).map(|(_, &unit)| unit))
        };
        (0..count).map(|fold| (side(fold, false), side(fold, true))).collect()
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
pub(super) fn batches_of_problems(all: &RunSet, runs: &Selection, most: usize) -> Vec<Selection> {
    let mut batches = vec![Selection::default(); most];
    runs.0.iter().for_each(|&member| batches[all.problems[member.group as usize] as usize % most].0.push(member));
    batches.retain(|batch| batch.len() > 0);
    if batches.len() >= LEAST_PROBLEMS { batches } else { Vec::new() }
}
