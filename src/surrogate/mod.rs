//! Models of an unmeasured candidate that need no formula: its time, and its chance of failing.

mod covariance;
pub(crate) mod improvement;
mod posterior;
pub(crate) mod risk;
pub(crate) mod space;
pub(crate) mod standing;
mod tuning;
pub(crate) mod uncertainty;
