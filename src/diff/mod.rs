//! Compares two cards, to review one that was fitted again.
//!
//! The cards differ if only one has a correction, or if any of these holds:
//!
//! - **A score is clearly worse.** The new held-out regret or mean error exceeds the upper end of the old card's 95% interval
//!   by over a tenth of that end, and by over one point. A better score, or another grade, is only shown.
//! - **The predictions moved.** Both cards price the few runs whose inputs a card keeps. They may differ by their mean errors
//!   together, plus the tolerance. The test is on the mean ratio, on a shift in one direction, and on the largest ratio.
//! - **A coefficient or hardware figure moved** by more than the tolerance, and by more than the two intervals allow. The
//!   level of the test is 1% divided by the number of figures. A `one_sided` coefficient moves only past its limit, and a
//!   `confounded` one counts only through the predictions. Hardware figures are compared at their fitted values.
//! - **A group's winner changed**, in a table that was given. It is a tie if both cards predict the two rows within the
//!   tolerance or `tie`, and any measured times agree within that or the noise.
//!
//! The predictions cannot be compared if one card counts cycles and the other time, or if each reads a column that the other's
//! runs lack. In the second case, give a table that has both.
//!
//! Cards of different models are compared on the figures that share a name and a unit, and joint cards on the kinds of runs
//! that both have. A card of the user's own code cannot price, so it is compared by its coefficients and scores alone.

pub(crate) mod comparison;
mod figures;
mod render;
mod rows;
pub(crate) mod scores;
pub(crate) mod times;
mod units;
mod winners;

pub use comparison::{Diff, TOLERANCE};
