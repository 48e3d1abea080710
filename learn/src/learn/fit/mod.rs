//! Fitting a model's coefficients to runs. The loss is written out in `loss.rs`.

pub mod bundle;
pub mod cliffs;
pub mod crossings;
pub mod curvature;
pub mod fitter;
pub mod gaps;
pub mod gauss_newton;
pub mod kernel;
pub mod levels;
pub mod logarithm;
pub mod loss;
pub mod minima;
pub mod natural;
pub mod noise;
pub mod outliers;
pub mod packed;
pub mod pair_scale;
pub mod program;
pub mod ranking;
pub mod search;
pub mod solver;
pub mod space;
pub mod summation;
pub mod sums;
pub mod testing;
pub mod threshold;
mod total_outputs;
