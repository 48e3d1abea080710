//! Fitting a model's coefficients to runs. The loss is written out in `loss.rs`.

pub(crate) mod bundle;
pub(crate) mod cliffs;
pub(crate) mod crossings;
pub(crate) mod curvature;
pub(crate) mod fitter;
pub(crate) mod gaps;
pub(crate) mod gauss_newton;
pub(crate) mod kernel;
pub(crate) mod levels;
pub(crate) mod logarithm;
pub(crate) mod loss;
pub(crate) mod minima;
pub(crate) mod natural;
pub(crate) mod outliers;
pub(crate) mod packed;
pub(crate) mod pair_scale;
pub(crate) mod program;
pub(crate) mod ranking;
pub(crate) mod search;
pub(crate) mod solver;
pub(crate) mod space;
pub(crate) mod summation;
pub(crate) mod sums;
#[cfg(test)]
pub(crate) mod testing;
pub(crate) mod threshold;
