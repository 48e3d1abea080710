//! Fitting a model's coefficients to runs. The loss is written out in `loss.rs`.

mod batch;
mod function;
mod kernel;
mod loss;
mod program;
mod search;
mod selection;
mod solver;
mod space;

pub(crate) use batch::Batch;
pub use function::LossFunction;
pub(crate) use loss::{Objective, Order, PRIOR_SPREAD, loss_of_error};
pub(crate) use search::{CLOSE, Fit, Fitter, OUTLIER_SIGMAS, ROUGH, WARM, descend};
pub(crate) use selection::{Member, Selection};
pub use solver::Stop;
pub(crate) use solver::minimise;
pub(crate) use space::{Axis, Space};
