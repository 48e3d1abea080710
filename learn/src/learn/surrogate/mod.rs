//! Models of an unmeasured candidate that need no formula: its time, and its chance of failing.

mod cholesky;
pub mod covariance;
pub mod improvement;
pub mod posterior;
pub mod risk;
mod rprop;
pub mod space;
pub mod state;
pub mod tuning;
pub mod uncertainty;
