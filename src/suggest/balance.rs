//! Keeps the runs typical of the candidates.
//!
//! Extreme rows settle a right model fastest. They are also where a rough model is most wrong, and
//! a fit to them misprices all the others. So rows are ranked by how far the runs fall short of
//! the candidates around them, which is kernel herding, and the design chooses among the first.

use nalgebra::DMatrix;

use super::posterior::CoefficientPosterior;
use crate::stats;

/// The candidates that stand for all of them, and likewise the runs.
const REFERENCE_ROWS: usize = 256;

/// Indexed by place in the batch's rows.
pub(super) struct Balance {
    /// A column for each row, scaled so that a typical pair of rows is 1 apart.
    positions: DMatrix<f64>,
    /// Each candidate's mean likeness to the candidates.
    wanted: Vec<f64>,
    /// Each candidate's summed likeness to the runs and chosen rows, and their number.
    met: Vec<f64>,
    measured: f64,
}

/// Each value's rank among the first `reference` of them, so that no scale or outlier matters.
fn ranks(values: Vec<f64>, reference: usize) -> Vec<f64> {
    let mut sorted = values[..reference].to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank =
        |value: &f64| sorted.partition_point(|other| other < value) + sorted.partition_point(|other| other <= value);
    values.iter().map(|value| rank(value) as f64).collect()
}

impl Balance {
    /// The first `offered` of `rows` are candidates, which start with a fair sample. The rest are runs.
    pub fn new(posterior: &CoefficientPosterior, rows: &[usize], offered: usize) -> Self {
        let (pool, reference) = (posterior.pool, offered.min(REFERENCE_ROWS));
        let priced = pool.model.columns.iter().zip(&pool.frame.values).filter(|(column, _)| column.priced);
        let mut traits: Vec<Vec<f64>> =
            priced.map(|(_, values)| rows.iter().map(|&row| values[row]).collect()).collect();
        traits.push(posterior.at(&posterior.fitted, rows).logs);
        traits.extend(posterior.exposure(rows).row_iter().map(|slopes| slopes.iter().copied().collect()));
        let traits: Vec<_> = traits.into_iter().map(|values| ranks(values, reference)).collect();
        let mut positions = DMatrix::from_fn(traits.len(), rows.len(), |index, place| traits[index][place]);
        let gaps = (1..reference).map(|place| positions.column(place).metric_distance(&positions.column(place - 1)));
        positions /= stats::mean(gaps).unwrap_or(0.0).max(1.0);

        let mut balance = Self { positions, wanted: Vec::new(), met: vec![0.0; offered], measured: 0.0 };
        (0..reference).for_each(|place| balance.add(place, 1.0 / reference as f64));
        (balance.wanted, balance.measured) = (std::mem::replace(&mut balance.met, vec![0.0; offered]), 0.0);
        let runs = (offered..rows.len()).step_by((rows.len() - offered).div_ceil(REFERENCE_ROWS).max(1));
        let weight = pool.runs().count() as f64 / runs.len() as f64;
        runs.for_each(|place| balance.add(place, weight));
        balance
    }

    /// Counts a row as measured, `weight` times.
    pub fn add(&mut self, place: usize, weight: f64) {
        let (all, width) = (self.positions.as_slice(), self.positions.nrows());
        let added = &all[place * width..][..width];
        for (met, other) in self.met.iter_mut().zip(all.chunks_exact(width)) {
            let squared: f64 = added.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum();
            *met += weight / (1.0 + squared);
        }
        self.measured += weight;
    }

    /// How much more like the candidates the runs would be with this row.
    pub fn shortfall(&self, place: usize) -> f64 {
        self.wanted[place] - self.met[place] / (self.measured + 1.0)
    }
}
