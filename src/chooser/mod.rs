//! What a kernel library can check in: a small decision tree as source, or the few choices that are worth keeping.
//!
//! The runs become a grid of problems by choices. A card fills in the times that were not measured, and the tree is grown on the
//! regrets. All of that is one learner, so a fold's tree, its size and its card know only that fold's training problems.

mod grid;
mod keep;
mod learn;
pub(crate) mod orders;
mod pricing;
mod regrets;
mod scores;
mod smoothing;
pub(crate) mod split;
pub(crate) mod tree;
pub(crate) mod validity;

pub use learn::{Chooser, Options, chooser};
pub use scores::{AgainstDefault, HeldOut, Score};
