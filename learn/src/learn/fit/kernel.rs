//! The loss of one block of runs, with its gradient and curvature. The loops have fixed lengths
//! and a fixed order of summation, so they vectorise and every processor gives the same bits.

use multiversion::multiversion;

use super::gauss_newton::{self, Jacobian};
use super::levels::LevelJacobian;
use super::logarithm::ln;
use super::noise::ROBUST_SCALE;
use super::packed::Targets;
use super::program::Layout;
use super::ranking::{self, Padded, PairCost, Pairs};
use super::summation::dot;
use super::sums::Sums;
use crate::engine::vector::{Block, LANES, Outputs};
use crate::settings::Loss;

/// What is the same for every block of one evaluation.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub loss: Loss,
    /// The weight of one observation's error.
    pub error: f64,
    pub pairs: PairCost,
    /// One over the root mean square time, which takes the unit off a residual of [`Loss::Squared`].
    pub per_time: f64,
}

/// Working memory for one block, reused for the next.
pub(super) struct Scratch {
    residuals: Residuals,
    pairs: Pairs,
    jacobian: Jacobian,
    levels: LevelJacobian,
}

impl Scratch {
    pub fn new(layout: &Layout) -> Self {
        let residuals = Residuals {
            value: Block::ZERO,
            dr_dprediction: Block::ZERO,
            dloss_dr: Block::ZERO,
            curvature: Block::ZERO,
        };
        Self {
            residuals,
            pairs: Pairs::new(),
            jacobian: Jacobian::new(layout.dense.len()),
            levels: LevelJacobian::new(layout),
        }
    }

    /// Ends a job, by moving the curvature of its levels to its sums.
    pub fn finish(&mut self, sums: &mut Sums) {
        sums.sparse = self.levels.curvature.take();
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

/// Adds a block's loss to `sums`, with the derivatives that `outputs` holds in this `layout`.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub(super) fn add_block(
    outputs: Outputs,
    layout: &Layout,
    targets: &Targets,
    weights: Weights,
    scratch: &mut Scratch,
    sums: &mut Sums,
) {
    let Scratch { residuals, pairs, jacobian, levels } = scratch;
    let has_levels = !layout.sparse.is_empty();
    sums.error += error_loss(outputs.get(0), targets, weights, residuals);
    gauss_newton::load(jacobian, outputs, &layout.dense, &residuals.dr_dprediction, &residuals.curvature);
    if has_levels {
        levels.load(layout, outputs, targets.length, &residuals.dr_dprediction);
    }
    if !targets.panels.is_empty() {
        assert!(weights.loss != Loss::Squared, "pairs need residuals that are log ratios");
        let (log_time, residual) = (Padded::new(&targets.target), Padded::new(&residuals.value));
        let dloss_dr = &mut residuals.dloss_dr;
        for &panel in &targets.panels {
            sums.rank += ranking::add_panel(panel, &log_time, &residual, weights.pairs, dloss_dr, pairs);
            gauss_newton::apply_laplacian(jacobian, panel, &pairs.laplacian);
            if has_levels {
                levels.add_panel(panel, &pairs.laplacian);
            }
        }
    }
    gauss_newton::accumulate(jacobian, &residuals.dloss_dr, sums);
    if has_levels {
        levels.accumulate(jacobian, &residuals.dloss_dr, &residuals.curvature, sums);
    }
}

/// Returns a block's error loss, and writes its residuals to `out`.
#[inline(always)]
fn error_loss(predicted: &Block, targets: &Targets, weights: Weights, out: &mut Residuals) -> f64 {
    if weights.loss == Loss::Squared {
        for lane in 0..LANES {
            out.value[lane] = (predicted[lane] - targets.target[lane]) * weights.per_time;
            out.dr_dprediction[lane] = weights.per_time;
        }
    } else {
        for lane in 0..LANES {
            out.value[lane] = ln(predicted[lane]) - targets.target[lane];
            out.dr_dprediction[lane] = 1.0 / predicted[lane];
        }
    }
    let mut loss_over_r = Block::ZERO;
    let mut weight = Block::ZERO;
    (0..LANES).for_each(|lane| weight[lane] = weights.error * targets.observations[lane]);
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
