//! Where times moved: a regression tree over the settings, which splits only where two parts surely moved differently.

use super::outcome::Region;
use super::pairs::Pairs;
use super::regression::{Observation, Regression, Regressor, huber};
use super::suspects::factor;
use crate::bands::{bands, by_value};
use crate::model::column::ColumnKind;
use crate::model::parse::quote_name;
use crate::{parallel, stats};

/// A column of numbers is cut between at most this many bands.
const BANDS: usize = 16;
/// A region has at most this many conditions, besides those that leave out a level.
const MOST_CONDITIONS: usize = 3;
/// The splits that are tested. The best often cut off too few problems to be sure of.
const TESTED: usize = 16;
/// Among very many runs, any two parts differ surely. A split must also explain this share of how all the changes vary, or
/// its parts must differ by this many widths of the loss.
const WORTHWHILE: f64 = 0.05;
const FAR_APART: f64 = 1.0;

#[derive(Clone, Copy, PartialEq)]
enum Test {
    Is,
    IsNot,
    AtMost,
    Above,
}

#[derive(Clone, Copy)]
struct Condition {
    column: usize,
    test: Test,
    value: f64,
}

/// The regions of one kind of runs that moved.
#[derive(Default)]
pub(super) struct Regions {
    pub moved: Vec<Region>,
    /// How much of the loss they explain.
    pub gain: f64,
    /// Whether any two parts differ by more than the tolerance.
    pub is_split: bool,
    /// The runs in those that moved.
    pub runs: Vec<usize>,
    /// Whether the times rose, if they moved one way in every part.
    direction: Option<bool>,
}

pub(super) struct Search<'s> {
    pub pairs: &'s Pairs<'s>,
    /// The chance of naming any region where nothing moved.
    pub level: f64,
    /// As a log ratio.
    pub tolerance: f64,
}

impl Search<'_> {
    pub fn run(&self, observations: &[Observation]) -> Regions {
        let whole = indicator(observations, |_| true);
        let variation = Regression::new(observations, vec![&whole]).map_or(0.0, |fit| fit.loss);
        self.within(observations, &[], variation)
    }

    fn within(&self, observations: &[Observation], conditions: &[Condition], variation: f64) -> Regions {
        let whole = indicator(observations, |_| true);
        let Some(fit) = Regression::new(observations, vec![&whole]) else { return Regions::default() };
        let is_deep = conditions.iter().filter(|own| own.test != Test::IsNot).count() >= MOST_CONDITIONS;
        let splits = if is_deep { Vec::new() } else { self.splits(observations) };
        let (level, slope) = (self.level / (1 + splits.len()).max(BANDS) as f64, fit.last_slope());
        // Within a split, the search has been allowed for.
        let has_moved = slope.chance() < if conditions.is_empty() { level } else { self.level }
            && slope.value.abs() > self.tolerance;

        let mut found = Regions::default();
        if let Some((sides, gap)) = self.best_split(observations, &fit, splits, level, variation) {
            let [first, second] = sides.map(|side| {
                let part = Vec::from_iter(observations.iter().copied().filter(|own| self.holds(side, own)));
                self.within(&part, &narrowed(conditions, side), variation)
            });
            found = Regions {
                moved: [first.moved, second.moved].concat(),
                gain: first.gain + second.gain,
                is_split: gap > self.tolerance || first.is_split || second.is_split,
                runs: [first.runs, second.runs].concat(),
                direction: first.direction.filter(|_| first.direction == second.direction),
            };
        }
        if has_moved && !found.is_split {
            found = Regions {
                gain: observations.iter().map(|own| huber(own.residual(0.0))).sum::<f64>() - fit.loss,
                runs: observations.iter().map(|own| own.run).collect(),
                direction: Some(slope.value > 0.0),
                ..Regions::default()
            };
        }
        if found.direction.is_some() {
            found.moved.iter_mut().for_each(|inner| inner.depth += 1);
            let written = Vec::from_iter(conditions.iter().map(|&condition| self.written(condition))).join(" and ");
            let (data_set, condition) = (self.pairs.name.clone(), Some(written).filter(|text| !text.is_empty()));
            let change = factor(slope, 1.0, 0.0);
            found.moved.insert(0, Region { data_set, condition, depth: 0, runs: observations.len(), change });
        }
        found
    }

    fn value(&self, column: usize, observation: &Observation) -> f64 {
        self.pairs.input.runs.frame.values[column][observation.run]
    }

    fn holds(&self, Condition { column, test, value }: Condition, observation: &Observation) -> bool {
        let own = self.value(column, observation);
        match test {
            Test::Is => own == value,
            Test::IsNot => own != value,
            Test::AtMost => own <= value,
            Test::Above => own > value,
        }
    }

    /// Each way to cut the runs in two: a level against the rest, or a number against a limit.
    fn splits(&self, observations: &[Observation]) -> Vec<[Condition; 2]> {
        let of_column = |column: usize| {
            let values = Vec::from_iter(observations.iter().map(|own| self.value(column, own)));
            let is_label = self.pairs.input.model.columns[column].has_levels();
            let bands = if is_label { by_value(&values) } else { bands(&values, BANDS, 1) };
            let tops = Vec::from_iter(bands.iter().map(|band| values[band[band.len() - 1]]));
            let sides = |sides: [(Test, f64); 2]| sides.map(|(test, value)| Condition { column, test, value });
            match tops[..] {
                [] | [_] => Vec::new(),
                [first, second] if values.iter().all(|value| tops.contains(value)) => {
                    vec![sides([(Test::Is, first), (Test::Is, second)])]
                }
                _ if is_label => tops.iter().map(|&level| sides([(Test::Is, level), (Test::IsNot, level)])).collect(),
                [ref limits @ .., _] => {
                    limits.iter().map(|&top| sides([(Test::AtMost, top), (Test::Above, top)])).collect()
                }
            }
        };
        parallel::map(self.pairs.settings(), of_column).concat()
    }

    /// The best of them that is sure and matters, with the log ratio between its parts' factors.
    fn best_split(
        &self,
        observations: &[Observation],
        unsplit: &Regression,
        splits: Vec<[Condition; 2]>,
        level: f64,
        variation: f64,
    ) -> Option<([Condition; 2], f64)> {
        let parts = |sides: [Condition; 2]| sides.map(|side| indicator(observations, |own| self.holds(side, own)));
        // What one step of the regression would gain.
        let score = |part: Regressor| {
            let scaled = part.iter().zip(observations).map(|(value, own)| value / own.sample.width);
            let sums = scaled
                .zip(&unsplit.residuals)
                .map(|(value, residual)| (value * residual.clamp(-1.0, 1.0), value * value));
            let (product, square) = sums.fold((0.0, 0.0), |sums, own| (sums.0 + own.0, sums.1 + own.1));
            if square > 0.0 { product * product / square } else { f64::NEG_INFINITY }
        };
        let scores = parallel::map(&splits, |&sides| -parts(sides).map(score).iter().sum::<f64>());
        let width = observations.iter().fold(f64::MAX, |least, own| least.min(own.sample.width));
        let tested = |sides: [Condition; 2]| {
            let [first, second] = parts(sides);
            let both = first.iter().zip(&second).map(|(first, second)| first + second).collect();
            let fit = Regression::new(observations, vec![&both, &second])?;
            let gap = fit.slopes[1].abs();
            let matters = unsplit.loss - fit.loss > WORTHWHILE * variation || gap > FAR_APART * width;
            (matters && fit.last_slope().chance() < level).then_some((sides, gap))
        };
        stats::ascending(&scores).into_iter().take(TESTED).find_map(|at| tested(splits[at]))
    }

    fn written(&self, Condition { column, test, value }: Condition) -> String {
        let (declared, levels) = (&self.pairs.input.model.columns[column], &self.pairs.input.runs.frame.levels[column]);
        let name = quote_name(&declared.name);
        let value = match levels.get(value as usize).map(|level| String::from_utf8_lossy(level)) {
            Some(level) if level.contains('\'') => format!("\"{level}\""),
            Some(level) => format!("'{level}'"),
            None if declared.kind == ColumnKind::Flag => {
                return if value == 0.0 { format!("not {name}") } else { name };
            }
            None => value.to_string(),
        };
        format!("{name} {} {value}", ["==", "!=", "<=", ">"][test as usize])
    }
}

/// The conditions with one more, and without those that it implies.
fn narrowed(conditions: &[Condition], by: Condition) -> Vec<Condition> {
    let is_implied = |own: &Condition| {
        own.column == by.column && (by.test == Test::Is || own.test == by.test && by.test != Test::IsNot)
    };
    conditions.iter().copied().filter(|own| !is_implied(own)).chain([by]).collect()
}

/// The regressor of one factor on the times of some runs. Unpaired ones are centred, since the formula may miss all of a
/// region by the same amount in both builds.
fn indicator(observations: &[Observation], is_within: impl Fn(&Observation) -> bool) -> Regressor {
    let sides = observations.iter().filter(|own| own.side != 0.0 && is_within(own)).map(|own| own.side);
    let centre = stats::mean(sides).unwrap_or(0.0);
    let value = |own: &Observation| if own.side == 0.0 { 1.0 } else { own.side - centre };
    observations.iter().map(|own| if is_within(own) { value(own) } else { 0.0 }).collect()
}
