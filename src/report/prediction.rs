//! The three predictions of a run, and the one name that each has throughout a report.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prediction {
    /// The median of the fits that did not see the run.
    HeldOut,
    /// The card's, with any correction. It was fitted to the run.
    Card,
    /// The card's formula without its correction.
    Formula,
}

impl Prediction {
    /// Its name in the page's address.
    pub fn key(self) -> &'static str {
        ["held_out", "card", "formula"][self as usize]
    }

    /// What follows "predicted" or "error" to say whose it is.
    pub fn whose(self) -> &'static str {
        ["when held out", "by the card", "by the formula alone"][self as usize]
    }
}
