//! What a kernel library can check in: a small decision tree as source, or the few choices that are worth keeping.
//!
//! The runs become a grid of problems by choices. A card fills in the times that were not measured, and the tree is grown on the
//! regrets. All of that is one learner, so a fold's tree, its size and its card know only that fold's training problems.
//!
//! Each test of the tree compares a column, or a product or ratio of up to four sizes, with a limit, or lists labels. A label that
//! no run had fails every such test. The tree has one leaf unless a larger one clearly gains on held-out problems.
//!
//! | A choice that, on some problem | Is |
//! |---|---|
//! | Has several rows | Timed by the median of repeats, and by the fastest where other settings differ |
//! | Was not measured | Priced by the card, scaled to that problem's measurements. If the card needs columns that the problem and the choice do not determine, list the row with an empty time |
//! | Was not measured, with no model | Not assumed to run in a region where it was never tried |
//! | Failed | Never returned for that problem, unless all failed |
//! | Breaks `valid` | Never returned while another meets it. If `valid` reads further columns, that holds only for the listed problems |
//!
//! In the source, `choose` takes the group's columns in order, or in Python as keywords. It returns a number if all the choices
//! are plain numbers, and otherwise text. In C, a last argument of `fallback_order` receives the number of choices.
//!
//! The limits are 2,000,000 pairs of a problem and a choice, 64 columns in a group, and 1,024 leaves or kept values.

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
