//! Coefficients with no interval may still have moved for certain: confounded ones can trade off
//! against each other, and cannot all push the times one way. A card holds no runs, so this tries
//! them on rows drawn from its measured ranges.

use rand::Rng;

use crate::card::fields::{Card, Measured};
use crate::error::Result;
use crate::model::column::Column;
use crate::model::definition::Model;
use crate::model::frame::{Frame, Level};
use crate::predict::predictor::Predictor;
use crate::stats;

const ROWS: usize = 256;

pub(super) struct Probe<'c> {
    other: &'c Card,
    frame: Frame,
    predictor: Predictor,
    times: Vec<f64>,
    /// The mean log shift that the runs would not notice: the tolerance, or the fits' typical error.
    unnoticed: f64,
}

impl<'c> Probe<'c> {
    /// Prepares to try the values of `other` in `card`.
    pub fn new(card: &Card, other: &'c Card, tolerance: f64) -> Result<Self> {
        let mut rng = stats::rng(0, "probe", 0);
        let draw = |column: &Column| {
            let measured = card.ranges.get(&column.name);
            let mut levels = column.declared_levels();
            if let Some(Measured::Levels(seen)) = measured.filter(|_| levels.is_empty() && column.has_levels()) {
                levels = seen.iter().map(|level| Level::from(level.as_str())).collect();
            }
            let value = |_| match measured {
                Some(&Measured::Range([least, most])) => {
                    let share: f64 = rng.random();
                    let value = if least > 0.0 {
                        least * libm::pow(most / least, share)
                    } else {
                        least + (most - least) * share
                    };
                    if least.fract() == 0.0 && most.fract() == 0.0 { value.round() } else { value }
                }
                _ => rng.random_range(0..levels.len().max(1)) as f64,
            };
            ((0..ROWS).map(value).collect::<Vec<_>>(), levels)
        };
        let (values, levels) = card.model.columns.iter().map(draw).unzip();
        let frame = Frame { values, levels, rows: ROWS };
        let predictor = Predictor::of_formula(card, &card.model, &frame.levels)?;
        let errors = [card, other].into_iter().filter_map(|card| card.metrics.fit.median_error);
        let times = predictor.times(&frame);
        Ok(Self { other, frame, predictor, times, unnoticed: errors.fold(tolerance, f64::max) })
    }

    /// The log ratio of the other card's prediction to this one's for each row; none unless both price the same columns.
    pub fn shifts_by_other_card(&self) -> Result<Vec<f64>> {
        let (ours, theirs) = (&self.predictor.model, &self.other.model);
        let priced = |model: &Model| model.columns.iter().filter(|column| column.priced).count();
        let shared = |column: &Column| {
            ours.column(&column.name)
                .filter(|&index| ours.columns[index].priced && ours.columns[index].kind == column.kind)
        };
        if priced(ours) != priced(theirs)
            || theirs.columns.iter().any(|column| column.priced && shared(column).is_none())
        {
            return Ok(Vec::new());
        }
        let cells = |column: &Column| match shared(column) {
            Some(index) => (self.frame.values[index].clone(), self.frame.levels[index].clone()),
            None => (vec![0.0; ROWS], column.declared_levels()),
        };
        let (values, levels) = theirs.columns.iter().map(cells).unzip();
        let frame = Frame { values, levels, rows: ROWS };
        let times = Predictor::of_formula(self.other, theirs, &frame.levels)?.times(&frame);
        Ok(times.iter().zip(&self.times).map(|(theirs, ours)| libm::log(theirs / ours)).collect())
    }

    /// Whether the other card's values for a coefficient and its partners all move the times one
    /// way, and together by more than would go unnoticed.
    pub fn shifts_times(&self, name: &str, partners: &[String]) -> bool {
        let names = partners.iter().map(String::as_str).chain([name]);
        let Some(shifts) = names.map(|name| self.shift(name)).collect::<Option<Vec<_>>>() else { return false };
        let total: f64 = shifts.iter().sum();
        total.abs() > self.unnoticed && shifts.iter().all(|shift| shift * total >= 0.0)
    }

    /// The mean log ratio by which the other card's value for one coefficient moves the times.
    fn shift(&self, name: &str) -> Option<f64> {
        let mut values = self.predictor.values.clone();
        let index = self.predictor.coefficients.iter().position(|coefficient| coefficient.name.to_string() == name)?;
        values[index] = self.other.coefficients.get(name)?.value;
        let moved = self.predictor.times_at(&values, &self.frame);
        let shifts = moved.iter().zip(&self.times).map(|(moved, time)| libm::log(moved / time));
        stats::mean(shifts.filter(|shift| shift.is_finite()))
    }
}
