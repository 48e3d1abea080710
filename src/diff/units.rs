//! Brings two cards' times to one unit.

use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::read::units::Unit;

/// What the new card's times are multiplied by to be in the old card's unit.
///
/// Where a card names no unit that is known, both are taken to be the same: if they are not, the predictions differ.
pub(super) fn scale(old: &Card, new: &Card) -> Result<f64> {
    let unit = |card: &Card| Unit::of_times(&card.model, card.manifest.measured_for(&card.model));
    match unit(old).zip(unit(new)) {
        None => Ok(1.0),
        Some((old, new)) if old.base == new.base => Ok(new.in_base(1.0) / old.in_base(1.0)),
        Some(_) => Err(Error::data("the cards' predictions cannot be compared: one counts cycles, and the other time")
            .with_remedy("Fit both in one unit, with a mapping such as `seconds = cycles / 1.5e9`.")),
    }
}
