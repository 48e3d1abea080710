//! The files of a report.

pub(crate) const PAGE: &str = "index.html";
pub(super) const RESIDUALS: &str = "residuals.csv";
pub(super) const PLOTS: [&str; 5] = ["predicted.svg", "residuals.svg", "order.svg", "terms.svg", "coefficients.svg"];
