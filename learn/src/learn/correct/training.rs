//! The runs that a correction learns from, as features and targets.

use std::ops::Range;

use foldhash::HashMap;

use super::capacity::{Capacity, FOLDS};
use crate::correction::factor::Factor;
use crate::correction::feature::{self, Feature};
use crate::engine::tape::Tape;
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::label;
use crate::model::lower::Lowered;
use crate::runs::chips::{describes_chip, sample_of_every_chip};
use crate::runs::run_set::RunSet;
use crate::runs::selection::Selection;
use crate::validation::cross_validation::Subset;
use crate::validation::units::Units;
use crate::{limits, stats};

/// A larger data set is learned from a sample of this many runs.
const MOST_RUNS: usize = 50_000;
/// A label is of use only if this share of the runs have a value that another problem has too.
const RECURRING_SHARE: f64 = 0.9;

/// A fitted formula, and the columns that its correction may read.
#[derive(Clone, Copy)]
pub struct Subject<'s> {
    /// It has a column for each of the runs'. Those that the formula reads, and no others, are `priced`.
    pub model: &'s Model,
    pub coefficients: &'s [f64],

    pub runs: &'s RunSet,
    /// The columns beside those that are known before a run.
    pub further: &'s [usize],
}

impl Subject<'_> {
    /// Each feature's value in some runs.
    pub(super) fn evaluate(&self, features: &[Feature], runs: &[usize]) -> Vec<Vec<f64>> {
        let mut lowered = Lowered::new(self.model, &self.runs.frame.levels);
        let nodes = feature::lower(features, self.model, &mut lowered);
        Tape::compile(&lowered.graph, &nodes)
            .evaluate(self.coefficients, &self.runs.frame.values, runs.len(), |at| runs[at])
    }

    /// The formula's time for some runs, times any factor that is `known` already.
    pub(super) fn times(&self, known: Option<&Factor>, runs: &[usize]) -> Vec<f64> {
        let mut times = self.evaluate(&[Feature::Formula], runs).swap_remove(0);
        let applied =
            known.iter().flat_map(|known| known.of_rows(self.model, self.coefficients, &self.runs.frame, runs));
        times.iter_mut().zip(applied).for_each(|(time, applied)| *time *= applied.factor);
        times
    }

    /// The further columns that a table would need for the correction alone.
    pub(super) fn optional_columns(&self) -> Vec<usize> {
        let is_optional = |column: &usize| !self.model.columns[*column].priced && !self.model.group.contains(column);
        self.further.iter().copied().filter(is_optional).collect()
    }
}

/// A feature that may be used, with its value in each run.
pub(super) struct FeatureValues {
    pub feature: Feature,
    pub values: Vec<f64>,
}

pub(super) struct Examples {
    pub features: Vec<FeatureValues>,
    /// `ln(measured / formula)`, with any factor that is known already in the formula.
    pub targets: Vec<f64>,
    pub times: Vec<f64>,
    /// The runs of each group of alternatives.
    pub groups: Vec<Range<usize>>,
    /// The runs from this one on are problems that may be held out to choose the number of trees.
    pub held_from: usize,
    /// The code of each run's chip; empty where no column names them.
    pub chips: Vec<f64>,
}

impl Examples {
    pub fn new(subject: &Subject, runs: &Selection, known: Option<&Factor>, seed: u64) -> Self {
        let model = subject.model;
        let sample = sample_of_every_chip(model, subject.runs, runs, MOST_RUNS, |runs, most| runs.sample(most, seed));
        let mut formula = vec![f64::NAN; subject.runs.len()];
        sample
            .runs()
            .zip(subject.times(known, &Vec::from_iter(sample.runs())))
            .for_each(|(run, time)| formula[run] = time);
        let target = |run: usize| libm::log(subject.runs.times[run] / formula[run]);
        let [first, held] =
            with_held_out(subject, sample.filter(|member| target(member.run as usize).is_finite()), seed);
        let after = |group: Range<usize>| group.start + first.len()..group.end + first.len();
        let groups = first.group_ranges().chain(held.group_ranges().map(after)).collect();
        let (held_from, runs) = (first.len(), Selection([first.0, held.0].concat()));
        let (targets, times): (Vec<_>, _) = runs.runs().map(|run| (target(run), subject.runs.times[run])).unzip();
        let problems = Units::new(subject.runs, runs.clone()).by_position();
        let columns = (0..model.columns.len()).filter(|at| model.columns[*at].priced || subject.further.contains(at));
        let columns = columns.filter_map(|column| column_feature(subject, column, &runs, &targets, &problems));
        let features: Vec<_> = std::iter::once(Feature::Formula).chain(columns).chain(term_features(model)).collect();
        let values = subject.evaluate(&features, &Vec::from_iter(runs.runs()));
        let features = features.into_iter().zip(values).map(|(feature, values)| FeatureValues { feature, values });
        let chip = |column: usize| runs.runs().map(move |run| subject.runs.frame.values[column][run]);
        let chips: Vec<_> = model.chip.into_iter().flat_map(chip).collect();
        let is_usable =
            |own: &FeatureValues| own.values.iter().all(|value| value.is_finite()) && !own.is_data_sheet(&chips);
        Self { features: features.filter(is_usable).collect(), targets, times, groups, held_from, chips }
    }
}

impl FeatureValues {
    /// Whether it is a figure of the chip. A few chips give it a few values, and a cut between them says nothing of the next chip.
    pub fn is_data_sheet(&self, chips: &[f64]) -> bool {
        !matches!(self.feature, Feature::Label { .. }) && describes_chip(&self.values, chips)
    }
}

/// The runs in two parts, of which the second is empty unless they are enough to choose the number of trees on.
fn with_held_out(subject: &Subject, runs: Selection, seed: u64) -> [Selection; 2] {
    if Capacity::new(runs.len()).is_settled() {
        return [runs, Selection::default()];
    }
    let units = Units::to_hold_out(subject.model, subject.runs, runs);
    let held = units.folds(FOLDS, &mut stats::rng(seed, "capacity", 0)).swap_remove(0).held;
    [units.runs.without(&held), units.runs.only(&held)]
}

/// The terms that the formula reads. One that a coefficient affects is mostly a part of the time, so its share says more.
fn term_features(model: &Model) -> impl Iterator<Item = Feature> {
    let reached = model.reached_by(&model.predict.expr);
    let terms = model.terms.iter().filter(move |term| reached.contains(&model.meaning(&term.name)));
    terms.map(|term| if term.fitted { Feature::Share(term.name.clone()) } else { Feature::Term(term.name.clone()) })
}

/// A column as a number or, for text, as the mean target of each of its values; `None` if it is neither.
fn column_feature(
    subject: &Subject,
    index: usize,
    runs: &Selection,
    targets: &[f64],
    problems: &[usize],
) -> Option<Feature> {
    let (column, levels) = (&subject.model.columns[index], &subject.runs.frame.levels[index]);
    match column.kind {
        ColumnKind::Key | ColumnKind::AnyOf(_) => return None,
        _ if subject.model.chip == Some(index) => {}
        _ if label::are_numbers(levels) && (column.priced || !column.has_levels()) => {
            return Some(Feature::Column(column.name.clone()));
        }
        _ => {}
    }
    let mut by_level = HashMap::<usize, Vec<usize>>::default();
    for (position, run) in runs.runs().enumerate() {
        by_level.entry(subject.runs.frame.values[index][run] as usize).or_default().push(position);
    }
    let recurs = |positions: &&Vec<usize>| positions.iter().any(|&at| problems[at] != problems[positions[0]]);
    let recurring: usize = by_level.values().filter(recurs).map(Vec::len).sum();
    if by_level.len() > limits::LEVELS || (recurring as f64) < RECURRING_SHARE * runs.len() as f64 {
        return None;
    }
    let value = |(code, level): (usize, &Vec<u8>)| {
        let mean = stats::mean(by_level.get(&code)?.iter().map(|&at| targets[at]))?;
        Some(String::from_utf8(level.clone()).ok().map(|level| (level, stats::rounded(mean))))
    };
    let values = levels.iter().enumerate().filter_map(value).collect::<Option<_>>()?;
    Some(Feature::Label { column: column.name.clone(), values })
}
