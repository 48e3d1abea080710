//! What a card's names for constants mean to the model that prices a table.

use crate::card::fields::Card;
use crate::model::coefficient_name::CoefficientName;

/// Where a name is both the kind's own and the card's for another kind, the kind's own wins.
#[derive(Clone, Debug, Default)]
pub(super) struct CardNames {
    /// Each of the kind's families, by its name in the card and by its own; and each column by its other name.
    families: Vec<(String, String)>,
    /// The coefficients that only other kinds have, with their values.
    others: Vec<(CoefficientName, f64)>,
}

impl CardNames {
    pub fn new(card: &Card, kind: &str) -> Self {
        let model = card.kinds.get(kind).map_or(&card.model, |own| &own.model);
        // A tuple of one part is another name for it.
        let aliases = model.file.tuples.iter().filter(|(name, parts)| parts.len() == 1 && model.column(name).is_none());
        let families = aliases.map(|(name, parts)| (name.clone(), parts[0].clone())).collect();
        let mut names = Self { families, others: Vec::new() };
        for (name, each) in &card.kinds {
            for (own, in_card) in &each.coefficients {
                let (Some(parsed), Some(estimate)) = (each.model.coefficient_name(own), card.coefficients.get(in_card))
                else {
                    continue;
                };
                let family = in_card.strip_suffix(&own[parsed.family.len()..]).unwrap_or(in_card).to_owned();
                if name == kind {
                    names.families.push((family, parsed.family));
                } else if !model.file.coefficients.contains_key(&family) {
                    names.others.push((CoefficientName { family, ..parsed }, estimate.value));
                }
            }
        }
        names
    }

    /// The kind's own name for a coefficient or a family. Any other name stays.
    pub fn own(&self, written: &str) -> String {
        let renamed = |(in_card, own): &(String, String)| {
            Some(CoefficientName::new(own, CoefficientName::parse_in(in_card, written)?.level.as_deref()).to_string())
        };
        self.families.iter().find_map(renamed).unwrap_or_else(|| written.to_owned())
    }

    /// Whether it names a coefficient or a family that only other kinds have.
    pub fn is_of_others(&self, written: &str) -> bool {
        self.others.iter().any(|(name, _)| name.is_selected_by(written))
    }

    /// One such coefficient, and its value.
    pub fn other(&self, written: &str) -> Option<(CoefficientName, f64)> {
        let is_named = |name: &CoefficientName| {
            CoefficientName::parse_in(&name.family, written).is_some_and(|named| named.matches(name))
        };
        self.others.iter().find(|(name, _)| is_named(name)).cloned()
    }
}
