//! Models of an unmeasured candidate that need no formula: its time, and its chance of failing.

mod cholesky;
pub(crate) mod covariance;
pub(crate) mod improvement;
pub(crate) mod posterior;
pub(crate) mod risk;
mod rprop;
pub(crate) mod space;
pub(crate) mod state;
pub(crate) mod tuning;
pub(crate) mod uncertainty;
