//! Reports: a calibration as a page, plots and a table of residuals.

pub(crate) mod axis;
mod chip;
mod coefficients;
mod conclusion;
mod correction;
mod default;
pub(crate) mod destination;
mod family;
mod formula;
mod hover;
mod html;
pub(crate) mod index;
mod leverage;
pub(crate) mod names;
mod next;
mod order;
mod page;
pub(crate) mod pairing;
mod picks;
pub(crate) mod plot;
mod publish;
mod quantities;
mod replaced;
mod residuals;
mod runs;
mod scatter;
mod study;
mod sweep;
mod tables;
mod terms;
mod trend;
mod verdict;

pub use destination::check_destination;
pub use publish::{publish, publish_index, render};
#[doc(hidden)]
pub use {
    destination::{check_card_destination, check_index_destination},
    publish::{Publication, publish_card, publish_card_alone, publish_report},
};
