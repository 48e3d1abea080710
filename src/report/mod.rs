//! Reports: a calibration as a page, plots and a table of residuals.

mod axis;
mod coefficients;
mod correction;
mod destination;
mod html;
mod index;
pub(crate) mod names;
mod order;
mod page;
mod picks;
mod plot;
mod publish;
mod replaced;
mod residuals;
mod scatter;
mod study;
mod tables;
mod terms;
mod trends;
mod verdict;

pub use destination::{check_card_destination, check_destination, check_index_destination};
pub use publish::{Publication, publish, publish_card, publish_index, publish_report, render};
