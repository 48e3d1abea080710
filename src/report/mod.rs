//! Reports: a calibration as a page, plots and a table of residuals.

mod address;
pub(crate) mod axis;
mod chip;
mod coefficients;
mod columns;
mod conclusion;
mod correction;
mod default;
pub(crate) mod destination;
mod embedded;
mod explorer;
mod family;
mod formula;
mod hardware;
mod hover;
mod html;
pub(crate) mod index;
mod labels;
mod leverage;
pub(crate) mod names;
mod next;
mod notes;
mod order;
mod page;
pub(crate) mod pairing;
mod picks;
pub(crate) mod plot;
mod prediction;
mod project;
mod publish;
mod ranking;
mod replaced;
mod residuals;
mod runs;
mod scatter;
mod schedule;
mod script;
mod series;
mod study;
mod sweep;
mod tables;
mod terms;
mod timeline;
mod verdict;

pub use destination::check_destination;
pub use publish::{publish, publish_index, render};
#[doc(hidden)]
pub use {
    destination::{check_card_destination, check_index_destination},
    publish::{Publication, publish_card, publish_card_alone, publish_report},
};
