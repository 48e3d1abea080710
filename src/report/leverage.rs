//! Finds the measured run whose time depends most on an undetermined coefficient, and any setting that no run had and would show it.
//!
//! A run's leverage on a coefficient is the share of its time that the coefficient moves: `|c ∂T/∂c| / T`, with `c`
//! at its upper limit if it has one. For a confounded one it is the part of that which no one partner moves in step.

use crate::card::fields::Card;
use crate::engine::tape::Tape;
use crate::judge::estimate::{Estimate, Status};
use crate::model::column::ColumnKind;
use crate::model::frame::Frame;
use crate::predict::predictor::Predictor;

/// The runs' own leverage is judged on about this many, and this many are changed.
const JUDGED_RUNS: usize = 20_000;
const CHANGED_RUNS: usize = 48;
/// A run depends on a coefficient if it has this leverage on it.
const TELLING: f64 = 0.25;
/// A setting is worth measuring if it multiplies the best leverage among the runs by this.
const WORTHWHILE: f64 = 2.0;
/// Any noise would hide a leverage below this.
pub(super) const LEAST_LEVERAGE: f64 = 0.01;
/// Nothing shows the size of a quantity that is always zero, so these are tried.
const SIZES: [f64; 5] = [1.0, 1e3, 1e6, 1e9, 1e12];
/// The values of a text column that are tried.
const MOST_LEVELS: usize = 64;

/// What the runs give for one coefficient, and what another run would.
pub(super) struct Leverage {
    /// The run with the most, and how much that is.
    pub best: (usize, f64),
    /// How many of the runs that were judged have a [`TELLING`] one.
    pub telling_runs: usize,
    /// The setting that would add most, if one would add enough.
    pub setting: Option<Setting>,
}

/// A value that no run had: a level of a text or flag column, or a quantity where every run has zero.
///
/// It is tried on measured runs, but is no plan: in a real one, other columns would change with it.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub column: usize,
    pub value: f64,
}

pub(super) struct Prober<'p> {
    card: &'p Card,
    predictor: &'p Predictor,
    frame: &'p Frame,
    /// The runs that are judged, and their frame.
    judged: Vec<usize>,
    measured: Frame,
    trials: Vec<Setting>,
}

/// About `most` evenly spaced rows.
fn spaced(frame: &Frame, most: usize) -> impl Iterator<Item = usize> + use<> {
    (0..frame.rows).step_by(frame.rows.div_ceil(most) | 1)
}

impl<'p> Prober<'p> {
    /// `frame` holds the runs.
    pub fn new(card: &'p Card, predictor: &'p Predictor, frame: &'p Frame) -> Self {
        let columns = (0..predictor.model.columns.len()).filter(|&at| predictor.model.columns[at].priced);
        let judged: Vec<_> = spaced(frame, JUDGED_RUNS).collect();
        let mut prober = Self { card, predictor, frame, measured: frame.of_rows(&judged), judged, trials: Vec::new() };
        prober.trials = columns.flat_map(|column| prober.trials_of(column)).collect();
        prober
    }

    /// The values that a text or flag column may take; none for a quantity.
    fn levels(&self, column: usize) -> Vec<f64> {
        let codes = 0..self.frame.levels[column].len();
        let codes: Vec<_> = match self.predictor.model.columns[column].kind {
            ColumnKind::Flag => vec![0, 1],
            ColumnKind::AnyOf(_) => codes.filter(|code| code.count_ones() <= 1).collect(),
            _ => codes.collect(),
        };
        codes.into_iter().map(|code| code as f64).collect()
    }

    fn trials_of(&self, column: usize) -> Vec<Setting> {
        let (measured, mut values) = (&self.frame.values[column], self.levels(column));
        if values.is_empty() && measured.iter().all(|&value| value == 0.0) {
            values.extend(SIZES.map(|size| size.min(self.predictor.model.columns[column].max)));
        }
        values.truncate(MOST_LEVELS);
        values.into_iter().filter(|value| !measured.contains(value)).map(|value| Setting { column, value }).collect()
    }

    /// For the coefficient at `index`.
    pub fn leverage(&self, index: usize, estimate: &Estimate) -> Leverage {
        let gauge = Gauge::new(self, index, estimate);
        let own = gauge.read(&self.measured);
        let at_best = (0..own.len()).rev().max_by(|&a, &b| own[a].total_cmp(&own[b])).unwrap_or(0);
        let (best, telling_runs) =
            ((self.judged[at_best], own[at_best]), own.iter().filter(|&&own| own >= TELLING).count());

        let bases: Vec<_> = std::iter::once(best.0).chain(spaced(self.frame, CHANGED_RUNS)).collect();
        let (mut tried, mut changed) = (Vec::new(), self.frame.of_rows(&bases));
        for trial in &self.trials {
            let measured = std::mem::replace(&mut changed.values[trial.column], vec![trial.value; bases.len()]);
            let can_run = self.predictor.model.valid_rows(&changed);
            let found = gauge.read(&changed).into_iter().zip(can_run).filter(|&(_, can_run)| can_run);
            tried.extend(found.map(|(leverage, _)| (*trial, leverage)));
            changed.values[trial.column] = measured;
        }
        tried.retain(|&(_, leverage)| leverage > LEAST_LEVERAGE.max(WORTHWHILE * best.1));
        let setting = tried.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(setting, _)| setting);
        Leverage { best, telling_runs, setting }
    }
}

/// Measures rows' leverage on one coefficient.
struct Gauge<'p> {
    values: &'p [f64],
    /// Gives the time, and then its slope in the coefficient and in each partner.
    tape: Tape,
    /// What each slope is multiplied by.
    sizes: Vec<f64>,
    /// For each partner, the multiple of its share that the coefficient's own is, in the measured runs.
    in_step: Vec<f64>,
}

impl<'p> Gauge<'p> {
    fn new(prober: &Prober<'p>, index: usize, estimate: &Estimate) -> Self {
        let (all, predictor) = (&prober.card.coefficients, prober.predictor);
        let partners = estimate.partners.iter().filter(|_| estimate.status == Status::Confounded);
        let indices: Vec<_> =
            std::iter::once(index).chain(partners.filter_map(|name| all.get_index_of(name))).collect();
        // One that may be zero is taken at the most that it may be.
        let size = |&index: &usize| match all[index].value.abs().max(all[index].high.unwrap_or(0.0)) {
            0.0 if all[index].prior == 0.0 => 1.0,
            0.0 => all[index].prior.abs(),
            size => size,
        };
        let mut lowered = predictor.lowered();
        let tape = lowered.with_slopes(lowered.prediction, &indices);
        let sizes = indices.iter().map(size).collect();
        let mut gauge = Self { values: &predictor.values, tape, sizes, in_step: Vec::new() };
        let shares = gauge.shares(&prober.measured);
        let dot = |a: usize, b: usize| shares.iter().map(|row| row[a] * row[b]).sum::<f64>();
        gauge.in_step = (1..indices.len()).map(|at| dot(0, at) / dot(at, at).max(f64::MIN_POSITIVE)).collect();
        gauge
    }

    /// The share of each row's time that the coefficient moves, and then that each partner does; none where it has no time.
    fn shares(&self, frame: &Frame) -> Vec<Vec<f64>> {
        let outputs = self.tape.evaluate(self.values, &frame.values, frame.rows, |row| row);
        let of_row = |row: usize| {
            let share = |(slopes, size): (&Vec<f64>, &f64)| (slopes[row] * size / outputs[0][row]).abs();
            let shares: Vec<_> = outputs[1..].iter().zip(&self.sizes).map(share).collect();
            let has_time = outputs[0][row] > 0.0 && shares.iter().all(|share| share.is_finite());
            if has_time { shares } else { vec![0.0; shares.len()] }
        };
        (0..frame.rows).map(of_row).collect()
    }

    fn read(&self, frame: &Frame) -> Vec<f64> {
        let of_row = |shares: Vec<f64>| {
            let apart = shares[1..].iter().zip(&self.in_step).map(|(partner, step)| (shares[0] - step * partner).abs());
            apart.reduce(f64::min).unwrap_or(shares[0])
        };
        self.shares(frame).into_iter().map(of_row).collect()
    }
}
