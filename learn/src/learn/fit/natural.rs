//! Each coefficient's natural size, which the runs and the formula give without its prior.
//!
//! A term that is a thousand times smaller than its neighbour has almost no slope, and a descent never
//! finds it. At the natural sizes, whatever the formula adds or compares is about equally large, and
//! the prediction is about the measured time. They are found by least squares on the mean logarithms of
//! those ratios. All the levels of a `per` coefficient share one size.

use multiversion::multiversion;
use nalgebra::{DMatrix, DVector};

use super::curvature::Curvature;
use super::logarithm::ln;
use super::solver::{self, Effort, Quadratic};
use super::summation::dot;
use crate::engine::operation::Binary;
use crate::engine::tape::Tape;
use crate::engine::vector::{Block, LANES, Machine};
use crate::model::coefficient::Coefficient;
use crate::model::lower::Lowered;
use crate::progress::UNMONITORED;
use crate::runs::fit_input::FitInput;
use crate::stats;

/// The log ratio of one unit of a coordinate, so that the solver may cross many decades in one step.
const UNIT: f64 = 10.0;
/// The weight of the prediction's log ratio to the time, where that of two operands is 1.
const TIME_WEIGHT: f64 = 4.0;
/// The log ratio of a finite difference.
const NUDGE: f64 = 1e-3;
/// No size is beyond this log ratio from 1, so products of a few stay finite.
const LARGEST_LOG: f64 = 150.0;
/// Sizes are needed only to within a few tenths of a log ratio.
const EFFORT: Effort = Effort { tolerance: 0.1, iterations: 30, confirms: false };

/// The free levels of one declared coefficient.
struct Family {
    members: Vec<usize>,
    sign: f64,
    start: f64,
    bounds: (f64, f64),
}

impl Family {
    fn new(coefficients: &[Coefficient], members: Vec<usize>) -> Self {
        let middle = stats::median(members.iter().map(|&member| coefficients[member].prior)).unwrap_or(0.0);
        let Coefficient { min, max, .. } = coefficients[members[0]];
        let (sign, least, most) = if middle < 0.0 || max <= 0.0 { (-1.0, -max, -min) } else { (1.0, min, max) };
        // A share at its maximum would hide whatever `1 - share` multiplies.
        let [least, most] = [least.max(0.0), least.max(0.0).midpoint(most.max(0.0))];
        let coordinate = |size: f64| libm::log(size).clamp(-LARGEST_LOG, LARGEST_LOG) / UNIT;
        let bounds = (coordinate(least), coordinate(most));
        let start = if middle == 0.0 { 0.0 } else { coordinate(middle.abs()) };
        Self { members, sign, start: start.max(bounds.0).min(bounds.1), bounds }
    }
}

/// Every coefficient at its natural size, with its prior's sign, or at its fixed value. One with a `spread` has its prior's size.
pub fn natural_values(input: &FitInput) -> Vec<f64> {
    let coefficients = &input.coefficients;
    let is_sought = |&index: &usize| coefficients[index].fixed.is_none() && coefficients[index].spread.is_none();
    let free: Vec<_> = (0..coefficients.len()).filter(is_sought).collect();
    let families = free.chunk_by(|&a, &b| coefficients[a].name.family == coefficients[b].name.family);
    let families: Vec<_> = families.map(|members| Family::new(coefficients, members.to_vec())).collect();
    let values_at = |point: &[f64]| {
        let mut values = input.priors();
        for (family, at) in families.iter().zip(point) {
            let value = family.sign * libm::exp(at * UNIT);
            family.members.iter().for_each(|&member| values[member] = value);
        }
        values
    };

    let mut lowered = Lowered::new(&input.model, &input.runs.frame.levels);
    let mut outputs = vec![lowered.prediction];
    for (a, b) in lowered.graph.compared_operands(lowered.prediction) {
        outputs.push(lowered.graph.binary(Binary::Div, a, b));
    }
    let tape = Tape::compile(&lowered.graph, &outputs);
    // One block of runs will do, and every fold finds its own natural values.
    let count = input.runs.len().min(LANES);
    let runs = std::array::from_fn(|lane| lane.min(count - 1) * input.runs.len() / count);
    let mut columns = vec![Block::ZERO; tape.inputs().len()];
    tape.load(&input.runs.frame.values, &runs, &mut columns);
    let time_of_a_row =
        |run: usize| input.runs.times[run] / input.runs.rows(run).map(|row| input.runs.weight(row)).sum::<f64>();
    let ratios = Ratios { tape: &tape, columns, times: runs.map(time_of_a_row), count };

    let (start, bounds) = families.iter().map(|family| (family.start, family.bounds)).unzip();
    let minimum = solver::minimise(&|point| ratios.imbalance(point, &values_at), bounds, start, EFFORT, &UNMONITORED);
    values_at(&minimum.point)
}

/// The prediction over the time, and each pair of operands' ratio, in the first `count` runs of one block.
struct Ratios<'t> {
    /// It gives the prediction itself, and then the other ratios.
    tape: &'t Tape,
    columns: Vec<Block>,
    times: [f64; LANES],
    count: usize,
}

impl Ratios<'_> {
    /// The sum of their squared mean logarithms, over the runs in which they are finite and not zero.
    fn imbalance(&self, point: &[f64], values_at: &impl Fn(&[f64]) -> Vec<f64>) -> Option<Quadratic> {
        let mut machine = Machine::new(self.tape, &values_at(point));
        let ratios = machine.run(&self.columns);
        let weight = |ratio: usize| if ratio == 0 { TIME_WEIGHT } else { 1.0 };
        let residuals = DVector::from_fn(self.tape.output_count(), |ratio, _| {
            let values =
                (0..self.count).map(|run| ratios.get(ratio)[run] / if ratio == 0 { self.times[run] } else { 1.0 });
            weight(ratio)
                * stats::mean(values.filter(|value| value.is_normal()).map(|value| ln(value.abs()))).unwrap_or(0.0)
        });
        let mut jacobian = DMatrix::zeros(residuals.len(), point.len());
        for (axis, mut slopes) in jacobian.column_iter_mut().enumerate() {
            let mut nudged = point.to_vec();
            nudged[axis] += NUDGE / UNIT;
            let mut machine = Machine::new(self.tape, &values_at(&nudged));
            let after = machine.run(&self.columns);
            for (ratio, slope) in slopes.iter_mut().enumerate() {
                *slope = weight(ratio) * mean_change(ratios.get(ratio), after.get(ratio), self.count) * UNIT / NUDGE;
            }
        }
        let (value, curvature) = (residuals.norm_squared(), 2.0 * jacobian.tr_mul(&jacobian));
        let gradient = 2.0 * jacobian.tr_mul(&residuals);
        curvature.trace().is_finite().then(|| Quadratic {
            value,
            gradient,
            curvature: Curvature::from_dense(&curvature),
        })
    }
}

/// The mean relative change of the first `count` values, where it is finite.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn mean_change(before: &Block, after: &Block, count: usize) -> f64 {
    // Most ratios do not depend on most coefficients.
    if (0..LANES).fold(0, |bits, lane| bits | (before[lane].to_bits() ^ after[lane].to_bits())) == 0 {
        return 0.0;
    }
    let (mut changes, mut counted) = (Block::ZERO, Block::ZERO);
    for lane in 0..LANES {
        let factor = after[lane] / before[lane];
        (changes[lane], counted[lane]) =
            if (lane < count) & factor.is_normal() { (factor - 1.0, 1.0) } else { (0.0, 0.0) };
    }
    dot(&changes, &counted) / dot(&counted, &counted).max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::fit::testing::{Run, assert_close, input};

    fn natural(predict: &str, coefficients: &str) -> Vec<f64> {
        let run = Run { group: 0, x: 4.0, y: 10.0, time: 80.0 };
        let input = input(predict, &format!("coefficients = {{ {coefficients} }}"), &[run]);
        natural_values(&input)
    }

    #[test]
    fn terms_share_the_time_equally_however_far_off_the_priors_are() {
        for [a, b, rate] in [[1.0; 3], [1e-9, 1e9, 1e9], [1e12, 0.0, 1e-12], [1e-9, 1e-9, 1e9]] {
            let priors = format!("a.prior = {a:e}, b.prior = {b:e}, rate.prior = {rate:e}");
            for (found, expected) in natural("a + max(b * x, y / rate)", &priors).into_iter().zip([40.0, 10.0, 0.25]) {
                assert_close(found, expected, 0.2);
            }
        }
    }

    #[test]
    fn a_factor_is_told_from_a_cost_that_it_multiplies() {
        let found = natural("a * x + a * factor * y", "a.prior = 1e9, factor.prior = 1e9");
        assert_close(found[0], 10.0, 0.2);
        assert_close(found[1], 0.4, 0.2);
    }

    #[test]
    fn an_exponent_is_about_one_and_keeps_its_sign() {
        let found = natural("a * exp(b * x)", "a.prior = 1, b = { prior = -30, min = -inf }");
        assert_close(found[0], 80.0 * 1f64.exp(), 0.2);
        assert_close(found[1], -0.25, 0.2);
    }
}
