//! How the card that was there before does on today's runs.

use crate::card::fields::Card;
use crate::read::dataset::DataSet;
use crate::validation::score::Scores;

#[derive(Clone, Copy)]
pub(super) enum Replaced {
    /// There was none, or it was the same.
    Nothing,
    /// Its model reads columns that today's tables lack.
    Unscored,
    /// Its scores on all of today's runs.
    Scored(Scores),
}

impl Replaced {
    pub fn new(old: Option<&Card>, data: &DataSet) -> Self {
        old.map_or(Self::Nothing, |old| old.score(data).map_or(Self::Unscored, Self::Scored))
    }

    pub fn scores(self) -> Option<Scores> {
        match self {
            Self::Scored(scores) => Some(scores),
            Self::Nothing | Self::Unscored => None,
        }
    }
}
