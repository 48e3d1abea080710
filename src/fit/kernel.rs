//! The loss of one block of runs, with its gradient and curvature. The loops have fixed lengths
//! and a fixed order of summation, so they vectorise and every processor gives the same bits.

use multiversion::multiversion;

use super::batch::{PANEL, Panel, Targets};
use super::loss::{Order, PAIR_SCALE, ROBUST_SCALE, Sums};
use crate::engine::vector::{Block, LANES, Outputs};
use crate::settings::Loss;

/// A block with room for a whole panel to be read from any lane.
type Padded = [f64; LANES + PANEL];

/// What multiplies each part of the loss.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub loss: Loss,
    pub error: f64,
    pub rank: f64,
    pub tie: f64,
    /// What residuals of the values themselves are multiplied by, to have no unit.
    pub per_time: f64,
}

/// Room for one block's work, reused for the next.
pub(super) struct Scratch {
    /// Each run's row of its panel's pair curvatures, as a graph Laplacian.
    couplings: Vec<[f64; PANEL]>,
    /// Each coefficient's slope of each run's residual.
    slopes: Vec<Block>,
    /// Those slopes times the curvature.
    bent: Vec<Block>,
}

impl Scratch {
    pub fn new(axes: usize, order: Order) -> Self {
        let (axes, lanes) = if order == Order::Curvature { (axes, LANES) } else { (0, 0) };
        Self { couplings: vec![[0.0; PANEL]; lanes], slopes: vec![Block::ZERO; axes], bent: vec![Block::ZERO; axes] }
    }
}

/// The natural logarithm of a positive number, to rounding error, and NaN of any other. Library
/// logarithms are calls that stop a loop from vectorising, and differ between platforms.
#[inline(always)]
pub(super) fn ln(x: f64) -> f64 {
    const ROOT_HALF: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    // x = 2^exponent * m, with m between the square roots of a half and of two.
    let shifted = x.to_bits().wrapping_add(1f64.to_bits() - ROOT_HALF);
    let exponent = f64::from_bits(shifted >> 52 | TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
    let m = f64::from_bits((shifted & ((1 << 52) - 1)) + ROOT_HALF);
    // ln m = 2 atanh s, whose series is s + s^3/3 + ..., and |s| < 0.172.
    let s = (m - 1.0) / (m + 1.0);
    let (s2, s4) = (s * s, s * s * (s * s));
    let even = 1.0 + s4 * (1.0 / 5.0 + s4 * (1.0 / 9.0 + s4 * (1.0 / 13.0 + s4 * (1.0 / 17.0))));
    let odd = 1.0 / 3.0 + s4 * (1.0 / 7.0 + s4 * (1.0 / 11.0 + s4 * (1.0 / 15.0 + s4 * (1.0 / 19.0))));
    let log = exponent * std::f64::consts::LN_2 + 2.0 * s * (even + s2 * odd);
    if (x > 0.0) & (x < f64::INFINITY) { log } else { f64::NAN }
}

#[inline(always)]
fn total(parts: [f64; PANEL]) -> f64 {
    let four: [f64; 4] = std::array::from_fn(|i| (parts[i] + parts[i + 4]) + (parts[i + 8] + parts[i + 12]));
    (four[0] + four[2]) + (four[1] + four[3])
}

#[inline(always)]
fn dot(a: &[f64; LANES], b: &[f64; LANES]) -> f64 {
    let mut parts = [0.0; PANEL];
    for i in 0..PANEL {
        parts[i] = (a[i] * b[i] + a[i + 16] * b[i + 16]) + (a[i + 32] * b[i + 32] + a[i + 48] * b[i + 48]);
    }
    total(parts)
}

#[inline(always)]
fn window(padded: &Padded, start: usize) -> &[f64; PANEL] {
    padded[start..].first_chunk().expect("a panel starts inside its block")
}

#[inline(always)]
fn padded(block: &Block) -> Padded {
    let mut padded = [0.0; LANES + PANEL];
    padded[..LANES].copy_from_slice(&block[..]);
    padded
}

/// Each run's residual and the derivatives of the loss in it.
struct Residuals {
    value: Block,
    /// The residual's slope in the prediction.
    per_prediction: Block,
    pull: Block,
    curvature: Block,
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub(super) fn add_block(
    outputs: Outputs,
    targets: &Targets,
    weights: Weights,
    order: Order,
    scratch: &mut Scratch,
    sums: &mut Sums,
) {
    let mut residuals = errors(outputs.get(0), targets, weights, sums);
    let panels = if weights.rank > 0.0 { &targets.panels[..] } else { &[] };
    if !panels.is_empty() {
        let (log_time, residual) = (padded(&targets.log_time), padded(&residuals.value));
        // Pairs are always of log differences, whatever the error is of.
        debug_assert!(weights.loss != Loss::Squared);
        for &panel in panels {
            sums.rank += pairs(panel, &log_time, &residual, weights, &mut residuals.pull, &mut scratch.couplings);
        }
    }
    match order {
        Order::Value => {}
        Order::Gradient => {
            let mut pull = Block::ZERO;
            (0..LANES).for_each(|lane| pull[lane] = residuals.pull[lane] * residuals.per_prediction[lane]);
            for (axis, sum) in sums.gradient.iter_mut().enumerate() {
                *sum += dot(&pull, outputs.get(axis + 1));
            }
        }
        Order::Curvature => curvature(outputs, &residuals, panels, scratch, sums),
    }
}

#[inline(always)]
fn errors(predicted: &Block, targets: &Targets, weights: Weights, sums: &mut Sums) -> Residuals {
    let mut out =
        Residuals { value: Block::ZERO, per_prediction: Block::ZERO, pull: Block::ZERO, curvature: Block::ZERO };
    if weights.loss == Loss::Squared {
        for lane in 0..LANES {
            out.value[lane] = (predicted[lane] - targets.time[lane]) * weights.per_time;
            out.per_prediction[lane] = weights.per_time;
        }
    } else {
        for lane in 0..LANES {
            out.value[lane] = ln(predicted[lane]) - targets.log_time[lane];
            out.per_prediction[lane] = 1.0 / predicted[lane];
        }
    }
    // The loss is `residual * half_pull`: r² / (size + δ) is size - δ without the cancellation.
    let mut half_pull = Block::ZERO;
    let mut weight = Block([weights.error; LANES]);
    weight[targets.length..].fill(0.0);
    if weights.loss == Loss::Robust {
        for lane in 0..LANES {
            let residual = out.value[lane];
            let size = (residual * residual + ROBUST_SCALE * ROBUST_SCALE).sqrt();
            let shared = weight[lane] / (size * (size + ROBUST_SCALE));
            out.curvature[lane] = shared * (size + ROBUST_SCALE);
            half_pull[lane] = shared * size * residual;
        }
    } else {
        for lane in 0..LANES {
            out.curvature[lane] = weight[lane] / ROBUST_SCALE;
            half_pull[lane] = 0.5 * out.curvature[lane] * out.value[lane];
        }
    }
    (0..LANES).for_each(|lane| out.pull[lane] = out.curvature[lane] * out.value[lane]);
    sums.error += dot(&half_pull, &out.value);
    out
}

/// One panel's ranking loss. Each run meets the whole panel at once, so every pair is met twice.
#[inline(always)]
fn pairs(
    panel: Panel,
    log_time: &Padded,
    residual: &Padded,
    weights: Weights,
    pull: &mut Block,
    couplings: &mut [[f64; PANEL]],
) -> f64 {
    let (times, residuals) = (window(log_time, panel.start), window(residual, panel.start));
    let weight: [f64; PANEL] =
        std::array::from_fn(|other| if other < panel.length { weights.rank * panel.weight } else { 0.0 });
    let (mut losses, mut pulls) = ([0.0; PANEL], [0.0; PANEL]);
    for run in 0..panel.length {
        let mut coupling = [0.0; PANEL];
        for other in 0..PANEL {
            let gap = times[other] - times[run];
            let cost = if gap.abs() > 1.0 { 1.0 } else { gap.abs() };
            let weight = if gap.abs() > weights.tie { weight[other] * cost } else { 0.0 };
            let (measured, miss) = (gap * (1.0 / PAIR_SCALE), (residuals[other] - residuals[run]) * (1.0 / PAIR_SCALE));
            let predicted = measured + miss;
            let (a, b) = ((1.0 + predicted * predicted).sqrt(), (1.0 + measured * measured).sqrt());
            // The divergence and its secant curvature, rearranged to share one division.
            let (plus, minus) = (a * b + 1.0 + predicted * measured, a * b + 1.0 - predicted * measured);
            let shared = weight / (a * b * (a + b) * plus);
            let secant = shared * plus * minus;
            losses[other] += shared * a * (a + b) * miss * miss;
            pulls[other] += secant * miss * (1.0 / PAIR_SCALE);
            coupling[other] = secant * (-1.0 / (PAIR_SCALE * PAIR_SCALE));
        }
        if let Some(row) = couplings.get_mut(panel.start + run) {
            *row = coupling;
            row[run] = -total(coupling);
        }
    }
    pull[panel.start..][..panel.length].iter_mut().zip(pulls).for_each(|(pull, more)| *pull += more);
    0.5 * total(losses)
}

/// Adds `Jᵀ pull` to the gradient and `Jᵀ (W + L) J` to the curvature, for the residuals' slopes
/// `J`, the errors' curvatures `W` and the pairs' Laplacian `L`.
#[inline(always)]
fn curvature(outputs: Outputs, residuals: &Residuals, panels: &[Panel], scratch: &mut Scratch, sums: &mut Sums) {
    let Scratch { couplings, slopes, bent } = scratch;
    for (axis, (slopes, bent)) in slopes.iter_mut().zip(bent.iter_mut()).enumerate() {
        let of_prediction = outputs.get(axis + 1);
        for lane in 0..LANES {
            slopes[lane] = of_prediction[lane] * residuals.per_prediction[lane];
            bent[lane] = slopes[lane] * residuals.curvature[lane];
        }
        sums.gradient[axis] += dot(slopes, &residuals.pull);
        for panel in panels {
            let lanes = panel.start..panel.start + panel.length;
            let mut mixed = [0.0; PANEL];
            for (row, &slope) in couplings[lanes.clone()].iter().zip(&slopes[lanes.clone()]) {
                (0..PANEL).for_each(|other| mixed[other] += row[other] * slope);
            }
            bent[lanes].iter_mut().zip(mixed).for_each(|(bent, more)| *bent += more);
        }
    }
    let mut lower = sums.curvature.iter_mut();
    for (row, slope) in slopes.iter().enumerate() {
        for (bent, sum) in bent[..=row].iter().zip(&mut lower) {
            *sum += dot(slope, bent);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::ln;

    #[test]
    fn the_logarithm_matches_the_standard_one_to_rounding() {
        let mut rng = crate::stats::rng(0, "ln", 0);
        for draw in 0..10_000 {
            let reach: f64 = if draw % 2 == 0 { 700.0 } else { 0.5 };
            let x = rng.random_range(-reach..reach).exp();
            assert!((ln(x) - x.ln()).abs() <= 4.0 * f64::EPSILON * x.ln().abs(), "{x}");
        }
        assert!([0.0, -1.0, f64::INFINITY, f64::NAN].map(ln).iter().all(|log| log.is_nan()));
    }
}
