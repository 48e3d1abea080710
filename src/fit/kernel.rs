//! The loss of one block of runs, with its gradient and curvature. The loops have fixed lengths
//! and a fixed order of summation, so they vectorise and every processor gives the same bits.

use multiversion::multiversion;

use super::gauss_newton::{self, Jacobian};
use super::logarithm::ln;
use super::packed::Targets;
use super::ranking::{self, Padded, Pairs};
use super::summation::dot;
use super::sums::Sums;
use crate::engine::vector::{Block, LANES, Outputs};
use crate::settings::Loss;

/// δ of the pseudo-Huber loss `sqrt(r² + δ²) - δ`: errors under 5% count by their square, and larger
/// ones by their size. A chosen default.
pub(super) const ROBUST_SCALE: f64 = 0.05;

/// What is the same for every block of one evaluation.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub loss: Loss,
    /// The weight of one run's error.
    pub error: f64,
    /// The weight of one group's ranking loss.
    pub rank: f64,
    /// The log ratio within which two times tie.
    pub tie: f64,
    /// One over the root mean square time, which takes the unit off a residual of [`Loss::Squared`].
    pub per_time: f64,
}

/// Working memory for one block, reused for the next.
pub(super) struct Scratch {
    residuals: Residuals,
    pairs: Pairs,
    jacobian: Jacobian,
}

impl Scratch {
    /// For derivatives with respect to `axes` coefficients.
    pub fn new(axes: usize) -> Self {
        let residuals = Residuals {
            value: Block::ZERO,
            dr_dprediction: Block::ZERO,
            dloss_dr: Block::ZERO,
            curvature: Block::ZERO,
        };
        Self { residuals, pairs: Pairs::new(), jacobian: Jacobian::new(axes) }
    }
}

/// Each run's residual `r`, and the derivatives of the loss with respect to it.
struct Residuals {
    value: Block,
    dr_dprediction: Block,
    dloss_dr: Block,
    /// The error loss's `dloss_dr / r`, the weight of iteratively reweighted least squares. It stands
    /// in for the second derivative, and equals it at `r = 0`.
    curvature: Block,
}

/// Adds a block's loss to `sums`, and its derivatives along as many axes as `sums` has.
/// `outputs` holds the prediction, and then its derivative along each of those.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub(super) fn add_block(outputs: Outputs, targets: &Targets, weights: Weights, scratch: &mut Scratch, sums: &mut Sums) {
    let Scratch { residuals, pairs, jacobian } = scratch;
    sums.error += error_loss(outputs.get(0), targets, weights, residuals);
    gauss_newton::load(jacobian, outputs, sums.gradient.len(), &residuals.dr_dprediction, &residuals.curvature);
    let panels = if weights.rank > 0.0 { &targets.panels[..] } else { &[] };
    if !panels.is_empty() {
        debug_assert!(weights.loss != Loss::Squared, "pairs need residuals that are log ratios");
        let (log_time, residual) = (Padded::new(&targets.log_time), Padded::new(&residuals.value));
        let dloss_dr = &mut residuals.dloss_dr;
        for &panel in panels {
            sums.rank += ranking::add_panel(panel, &log_time, &residual, weights.rank, weights.tie, dloss_dr, pairs);
            gauss_newton::apply_laplacian(jacobian, panel, &pairs.laplacian);
        }
    }
    gauss_newton::accumulate(jacobian, &residuals.dloss_dr, sums);
}

/// Returns a block's error loss, and writes its residuals to `out`.
#[inline(always)]
fn error_loss(predicted: &Block, targets: &Targets, weights: Weights, out: &mut Residuals) -> f64 {
    if weights.loss == Loss::Squared {
        for lane in 0..LANES {
            out.value[lane] = (predicted[lane] - targets.time[lane]) * weights.per_time;
            out.dr_dprediction[lane] = weights.per_time;
        }
    } else {
        for lane in 0..LANES {
            out.value[lane] = ln(predicted[lane]) - targets.log_time[lane];
            out.dr_dprediction[lane] = 1.0 / predicted[lane];
        }
    }
    let mut loss_over_r = Block::ZERO;
    let mut weight = Block([weights.error; LANES]);
    weight[targets.length..].fill(0.0);
    if weights.loss == Loss::Robust {
        // With h = sqrt(r² + δ²), the loss h - δ is r² / (h + δ), which does not cancel near zero.
        for lane in 0..LANES {
            let residual = out.value[lane];
            let hypotenuse = (residual * residual + ROBUST_SCALE * ROBUST_SCALE).sqrt();
            let shared = weight[lane] / (hypotenuse * (hypotenuse + ROBUST_SCALE));
            out.curvature[lane] = shared * (hypotenuse + ROBUST_SCALE);
            loss_over_r[lane] = shared * hypotenuse * residual;
        }
    } else {
        // r² / (2 δ), to which the robust loss tends for small errors.
        for lane in 0..LANES {
            out.curvature[lane] = weight[lane] / ROBUST_SCALE;
            loss_over_r[lane] = 0.5 * out.curvature[lane] * out.value[lane];
        }
    }
    (0..LANES).for_each(|lane| out.dloss_dr[lane] = out.curvature[lane] * out.value[lane]);
    dot(&loss_over_r, &out.value)
}
