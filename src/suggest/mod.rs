//! Chooses the unmeasured candidates that are most worth measuring next, for a better card, to settle some of its
//! constants, or to find each group's fastest alternative.
//!
//! [`suggest`] goes by a card. A [`Chooser`] needs none: it starts from no runs, with or without a model.
//!
//! Candidates that are measured already, are listed twice, have failed, cannot run or break the runs' `where` are left out. Any
//! other column that they share with the runs counts as known before a run, unless it is ignored. Rows that first exercise a
//! coefficient come first, and rows that are much like a measured one come last.
//!
//! So do candidates whose chance of failing is 15 points above the lower quartile. For a better card that is widened to 50 points
//! while under a tenth of the runs have failed, so that the real limit is found. A card's scores say nothing of avoided candidates.

mod balance;
mod choose;
pub(crate) mod chooser;
mod design;
mod from_card;
pub(crate) mod goal;
pub(crate) mod inquiry;
mod pool;
mod posterior;
mod products;
mod reach;
pub(crate) mod request;
mod scenario;
mod searching;
mod shortlist;
mod suggestions;
pub(crate) mod target;

pub use chooser::Chooser;
pub use from_card::{suggest, suggest_for};
pub use goal::{Aim, Goal};
pub use suggestions::Suggestions;
