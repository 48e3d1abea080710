//! How the card that was there before does on today's runs.

use crate::card::fields::Card;
use crate::model::definition::Model;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::read::units::Unit;
use crate::validation::score::Scores;

#[derive(Clone, Copy)]
pub(super) enum Replaced {
    /// There was none, or it was the same.
    Nothing,
    /// Its model reads columns that today's tables lack, or gives times in another unit.
    Unscored,
    /// Its scores on all of today's runs.
    Scored(Scores),
}

impl Replaced {
    /// `data` are the runs of one `kind`.
    pub fn new(old: Option<&Card>, kind: &str, data: &DataSet) -> Self {
        if let Some(joint) = old.filter(|old| old.is_joint()) {
            return joint.of_kind(kind).map_or(Self::Unscored, |own| Self::new(Some(&own), kind, data));
        }
        let unit = |model: &Model, manifest: &Manifest| Unit::of_times(model, manifest.measured_for(model));
        let new = unit(data.model(), data.manifest());
        let has_other_unit = |old: &Card| unit(&old.model, &old.manifest).zip(new).is_some_and(|(old, new)| old != new);
        match old {
            None => Self::Nothing,
            Some(old) if has_other_unit(old) || !old.model.has_formula() => Self::Unscored,
            Some(old) => old.score(data).map_or(Self::Unscored, Self::Scored),
        }
    }

    pub fn scores(self) -> Option<Scores> {
        match self {
            Self::Scored(scores) => Some(scores),
            Self::Nothing | Self::Unscored => None,
        }
    }
}
