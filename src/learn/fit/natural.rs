//! Each coefficient's natural size, which the runs and the formula give without its prior.
//!
//! A term that is a thousand times smaller than its neighbour has almost no slope, and a descent never
//! finds it. At the natural sizes, whatever the formula adds or compares is about equally large, and
//! the prediction is about the measured time. They are found by least squares on the mean logarithms of
//! those ratios. All the levels of a `per` coefficient share one size.

use nalgebra::{DMatrix, DVector};

use super::curvature::Curvature;
use super::logarithm::ln;
use super::solver::{self, Effort, Quadratic};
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

/// Every coefficient at its natural size, with its prior's sign, or at its fixed value.
pub(crate) fn natural_values(input: &FitInput) -> Vec<f64> {
    let coefficients = &input.coefficients;
    let free: Vec<_> = (0..coefficients.len()).filter(|&index| coefficients[index].fixed.is_none()).collect();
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
    let ratios_at = |point: &[f64]| {
        let mut machine = Machine::new(&tape, &values_at(point));
        let computed = machine.run(&columns);
        let mut ratios: Vec<_> = (0..outputs.len()).map(|output| *computed.get(output)).collect();
        ratios[0].iter_mut().zip(runs).for_each(|(time, run)| *time /= input.runs.times[run]);
        ratios
    };

    let (start, bounds) = families.iter().map(|family| (family.start, family.bounds)).unzip();
    let minimum = solver::minimise(&|point| imbalance(point, count, &ratios_at), bounds, start, EFFORT, &UNMONITORED);
    values_at(&minimum.point)
}

/// The sum of the squared mean logarithms of the ratios, over the runs in which they are finite and not zero.
fn imbalance(point: &[f64], runs: usize, ratios_at: &impl Fn(&[f64]) -> Vec<Block>) -> Option<Quadratic> {
    let ratios = ratios_at(point);
    let weight = |ratio: usize| if ratio == 0 { TIME_WEIGHT } else { 1.0 };
    let residuals = DVector::from_fn(ratios.len(), |ratio, _| {
        let logs = ratios[ratio][..runs].iter().filter(|value| value.is_normal()).map(|value| ln(value.abs()));
        weight(ratio) * stats::mean(logs).unwrap_or(0.0)
    });
    let mut jacobian = DMatrix::zeros(ratios.len(), point.len());
    for axis in 0..point.len() {
        let mut nudged = point.to_vec();
        nudged[axis] += NUDGE / UNIT;
        for (ratio, (before, after)) in ratios.iter().zip(&ratios_at(&nudged)).enumerate() {
            // Most ratios do not depend on most coefficients.
            if before.iter().zip(after.iter()).fold(0, |bits, (a, b)| bits | (a.to_bits() ^ b.to_bits())) == 0 {
                continue;
            }
            let factors = before[..runs].iter().zip(after.iter()).map(|(before, after)| after / before);
            let change = stats::mean(factors.filter(|factor| factor.is_normal())).map_or(0.0, |factor| factor - 1.0);
            jacobian[(ratio, axis)] = weight(ratio) * change * UNIT / NUDGE;
        }
    }
    let (value, curvature) = (residuals.norm_squared(), 2.0 * jacobian.tr_mul(&jacobian));
    let gradient = 2.0 * jacobian.tr_mul(&residuals);
    curvature.trace().is_finite().then(|| Quadratic { value, gradient, curvature: Curvature::from_dense(&curvature) })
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
