//! Chooses the unmeasured candidates that are most worth measuring next, for a better card, to settle some of its
//! constants, or to find each group's fastest alternative.
//!
//! [`suggest`] goes by a card. A [`Chooser`] needs none: it starts from no runs, with or without a model.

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
