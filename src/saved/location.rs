//! Where a data set's card is kept, and the card that a new one takes the place of.

use std::path::{Path, PathBuf};

use crate::card::fields::Card;

impl Card {
    /// The file of the data set `name`'s card, in the folder `fits`.
    pub fn path_in(fits: &Path, name: &str) -> PathBuf {
        fits.join(format!("{name}.json"))
    }

    /// The cards in `fits`, in the order of their names. One in a file of another name is a copy, and is passed over.
    #[cfg(feature = "report")]
    pub(crate) fn all_in(fits: &Path) -> Vec<Self> {
        let paths: Vec<_> = fits.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        let card = |path: &PathBuf| {
            let name = path.file_name()?.to_str()?.strip_suffix(".json").filter(|_| path.is_file())?;
            Self::load(path).ok().filter(|card| card.name == name)
        };
        let mut cards = crate::parallel::filter_map(&paths, card);
        cards.sort_by(|a, b| a.name.cmp(&b.name));
        cards
    }

    /// The card that saving this one in `fits` would replace, if it is readable and differs from this one.
    pub fn replaces(&self, fits: &Path) -> Option<Self> {
        Self::load(Self::path_in(fits, &self.name)).ok().filter(|old| old.to_json() != self.to_json())
    }
}
