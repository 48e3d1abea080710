//! Finds coefficients that only matter together, which finite differences hide.
//!
//! Their slopes are in exact proportion, but rounded output and the kinks that a nudge crosses blur that, and the blur would pass
//! for evidence. So where one coefficient's slopes are nearly a sum of others', a real call trades it against them.

use nalgebra::{DMatrix, DVector};

use super::local::{Load, Local, Response};
use super::probe::Prober;
use crate::stats;

/// Slopes are nearly a sum of others if that leaves this share of them, and a part of the sum under this share is no part.
const NEARLY: f64 = 0.05;
/// What is left below this share is the rounding of the arithmetic, which the statuses allow for.
const EXACTLY: f64 = 1e-7;
/// The share of the runs that the sum is fitted to. The rest may be on kinks.
const KEPT: f64 = 0.8;
/// How often it is fitted, each time to the runs that it last fitted best.
const REFITS: usize = 4;
/// A trade is this many nudges long, so that a real effect stands out from the rounding.
const TRADE: f64 = 5.0;
/// It has no effect if the times move by under this share of what the slopes predict.
const NO_EFFECT: f64 = 0.4;

/// The responses, with exactly proportional slopes for those that trade freely.
pub(super) fn made_exact(prober: &Prober) -> Vec<Response> {
    let Local { times, responses, .. } = prober.local;
    let mut exact = responses.clone();
    // Each has its place, its effects and their blur.
    let mut independent = Vec::<(usize, DVector<f64>, f64)>::new();
    let effects = |(at, response): (usize, &Response)| {
        // An effect is a run's relative change when the load grows by its size.
        let scales = DVector::from_fn(times.len(), |run, _| {
            load_size(prober, response, response.level_of_run[run]) / times[run]
        });
        let [own, blur] =
            [&response.slopes, &response.blur].map(|own| DVector::from_column_slice(own).component_mul(&scales));
        let blur = blur.zip_map(&own, |blur, own| if own == 0.0 { 0.0 } else { blur }).norm();
        (at, own, blur, scales)
    };
    // The sharpest come first, so that blurred slopes take theirs.
    let all = responses.iter().enumerate().filter(|(_, response)| response.has_slope()).map(effects);
    for (at, own, blur, scales) in stats::sorted_by(all, |(_, own, blur, _)| blur / own.norm()) {
        let sum = as_sum(&own, &Vec::from_iter(independent.iter().map(|(_, effects, _)| effects))).and_then(
            |(weights, left_of_most)| {
                let parts = independent.iter().zip(&weights);
                let sum = parts.clone().fold(0.0 * &own, |sum, ((_, effects, _), weight)| sum + *weight * effects);
                let blur = parts.clone().fold(blur, |sum, ((.., blur), weight)| sum.hypot(blur * weight));
                let trade: Vec<_> = parts.map(|((other, ..), weight)| (*other, -weight)).chain([(at, 1.0)]).collect();
                let left = (&own - &sum).norm();
                let is_only_rounding = left <= blur.max(EXACTLY * own.norm()) && sum.norm() > left;
                (is_only_rounding || left_of_most < NEARLY && has_no_effect(prober, &trade, left)).then_some(sum)
            },
        );
        match sum {
            Some(sum) => exact[at].slopes = sum.component_div(&scales).data.into(),
            None => independent.push((at, own, blur)),
        }
    }
    exact
}

/// The size that moves of one level's load are shares of.
fn load_size(prober: &Prober, response: &Response, level: usize) -> f64 {
    let size = prober.size(response, level);
    if response.load == Load::Rate { size.recip() } else { size }
}

/// The weights of the `others` whose sum is nearly `own` in most of its runs, by trimmed least squares, and the share of those
/// runs' effects that it leaves.
fn as_sum(own: &DVector<f64>, others: &[&DVector<f64>]) -> Option<(Vec<f64>, f64)> {
    let mut parts = DMatrix::from_fn(own.len(), others.len(), |run, at| others[at][run]);
    let (mut kept, mut weights) = (DVector::repeat(own.len(), 1.0), DVector::zeros(others.len()));
    for _ in 0..REFITS {
        let trimmed = DMatrix::from_fn(own.len(), others.len(), |run, at| kept[run] * parts[(run, at)]);
        let mut normal = trimmed.tr_mul(&trimmed);
        // A part that was dropped gets no weight, and the rest are kept from being singular.
        normal.set_diagonal(&normal.diagonal().map(|entry| if entry > 0.0 { entry * (1.0 + 1e-13) } else { 1.0 }));
        weights = normal.cholesky()?.solve(&trimmed.tr_mul(own));
        for (mut part, weight) in parts.column_iter_mut().zip(&mut weights) {
            if weight.abs() * part.norm() < NEARLY * own.norm() {
                part.fill(0.0);
                *weight = 0.0;
            }
        }
        let left = (own - &parts * &weights).abs();
        let mut of_own: Vec<_> = left.iter().zip(own).filter(|(_, own)| **own != 0.0).map(|(left, _)| *left).collect();
        let limit = stats::quantile(&mut of_own, KEPT)?;
        kept = left.map(|left| f64::from(left <= limit));
    }
    let left = (own - parts * &weights).component_mul(&kept);
    Some((weights.data.into(), left.norm() / own.component_mul(&kept).norm()))
}

/// Whether the times stay when each response's load grows by its share in `trade`. The slopes predict a move of `left`.
fn has_no_effect(prober: &Prober, trade: &[(usize, f64)], left: f64) -> bool {
    let Local { values, times, responses, .. } = prober.local;
    let length = (TRADE * prober.nudge).min(0.5) / trade.iter().map(|(_, share)| share.abs()).fold(0.0, f64::max);
    // A sum stays along a straight line, and a product along a straight line of logarithms.
    [false, true].into_iter().any(|is_product| {
        let mut traded = values.clone();
        for &(at, share) in trade.iter().filter(|(_, share)| *share != 0.0) {
            let load = responses[at].load;
            prober.change(&mut traded, &responses[at], |value, size| {
                let from = load.of(value);
                let step = length * share * if load == Load::Rate { from } else { size };
                load.of(if is_product && from != 0.0 { from * libm::exp(step / from) } else { from + step })
            });
        }
        prober.caller.call(&traded).is_ok_and(|real| {
            let moved: f64 = real.iter().zip(times).map(|(real, time)| (real / time - 1.0).powi(2)).sum();
            moved.sqrt() < NO_EFFECT * length * left
        })
    })
}
