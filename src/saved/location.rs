//! Where a data set's card is kept, and the card that a new one takes the place of.

use std::path::{Path, PathBuf};

use crate::card::fields::Card;

impl Card {
    /// The file of the data set `name`'s card, in the folder `fits`.
    pub fn path_in(fits: &Path, name: &str) -> PathBuf {
        fits.join(format!("{name}.json"))
    }

    /// The card that saving this one in `fits` would replace, if it is readable and differs from this one.
    pub fn replaces(&self, fits: &Path) -> Option<Self> {
        Self::load(Self::path_in(fits, &self.name)).ok().filter(|old| old.to_json() != self.to_json())
    }
}
