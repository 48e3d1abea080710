//! A card as the start of another fit.

use std::borrow::Cow;

use crate::card::fields::Card;
use crate::judge::estimate::Status;
use crate::learn::start::{Start, StartTimes};
use crate::model::parse::quote_name;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::text::same_name;

impl Card {
    /// `flags` for reading runs that start from this card. Where nothing names another model, the tables are first tried as
    /// the card read its own: with its model or its way of drafting one, its keys and its mappings.
    pub fn offering_model(&self, flags: &Manifest) -> Manifest {
        let (mut own, mut inherited) = (self.manifest.clone(), Manifest::default());
        // New runs need only the columns that it reads.
        let is_read = |name: &String| self.ranges.keys().any(|read| same_name(read, name));
        own.inputs.iter_mut().chain([&mut own.allow]).for_each(|names| names.retain(is_read));
        (inherited.group, inherited.problem, inherited.id) = (own.group, own.problem, own.id);
        (inherited.inputs, inherited.allow, inherited.runs, inherited.defaults) =
            (own.inputs, own.allow, own.runs, own.defaults);
        (inherited.templates, inherited.observed, inherited.chip) = (own.templates, own.observed, own.chip);
        // As in `predict`, a table's own column wins over a mapping, unless the card's runs had both too.
        for (name, source) in own.columns {
            let mappings = if self.shadowed.contains(&name) { &mut inherited.columns } else { &mut inherited.defaults };
            mappings.insert(name, source);
        }
        match own.measured {
            measured if self.drafted => inherited.measured = measured,
            Some(measured) if measured != self.model.measured() => {
                inherited.defaults.insert(self.model.measured().to_owned(), quote_name(&measured));
            }
            _ => {}
        }
        let mut flags = flags.clone();
        flags.inherited = Some(Box::new(if self.drafted { inherited } else { inherited.with_model(&self.model) }));
        flags
    }

    /// The card that one kind of runs starts from: this card's kind of that name or model. Failing that, runs that are fitted
    /// alone take what they can from the first.
    pub(super) fn start_of_kind(&self, name: &str, data: &DataSet, is_joint: bool) -> Option<Cow<'_, Self>> {
        if !is_joint && !self.is_joint() {
            return Some(Cow::Borrowed(self));
        }
        let mut kinds = self.each_kind();
        kinds.sort_by_key(|(own, card)| (*own != name, card.model.name() != data.model().name()));
        let (own, card) = kinds.remove(0);
        (!is_joint || own == name || card.model.name() == data.model().name()).then_some(Cow::Owned(card))
    }

    /// The start of a fit to these runs.
    pub(super) fn start_for(&self, data: &DataSet) -> Start {
        let support = self.uncertainty.as_ref().and_then(|own| own.support.as_ref());
        let has_other_problems =
            support.is_some_and(|own| own.is_apart_from(self.runs.used, data.model(), &data.runs().frame));
        Start { has_other_problems, ..self.as_start() }
    }

    pub(crate) fn as_start(&self) -> Start {
        let was_carried = |name: String| self.from.as_ref().is_some_and(|from| from.priors.contains(&name));
        let known = self
            .named_estimates()
            .filter(|(name, own)| own.status != Status::Unexercised || was_carried(name.to_string()));
        let formula = self.correction.as_ref().map_or(&self.metrics, |correction| &correction.formula.metrics);
        let own_scores = self.metrics.held_out.as_ref().map_or(formula.fit, |held| held.scores);
        Start {
            names: self.coefficients.keys().cloned().collect(),
            constants: known.map(|(name, own)| (name, own.value, own.unit.clone())).collect(),
            draft: self.draft_terms(),
            factor: self.correction.as_ref().map(|correction| correction.factor.clone()),
            is_validated: self.correction.as_ref().is_some_and(|correction| correction.validated),
            has_other_problems: false,
            runs: self.runs.used,
            own_error: own_scores.median_error.unwrap_or(0.0),
        }
    }

    fn draft_terms(&self) -> Option<(f64, Vec<(String, f64)>)> {
        let (constant, terms) = self.draft()?;
        let monomial = |factors: &str| factors.strip_prefix("* ").map_or_else(|| format!("1 {factors}"), str::to_owned);
        let terms = terms.into_iter().map(|(value, factors)| (monomial(factors), value)).collect();
        Some((if constant.value > 0.0 { constant.value } else { constant.prior }, terms))
    }

    /// What it predicts for each run. It is the formula's time alone where the correction cannot be applied, and nothing where
    /// the formula cannot.
    pub(super) fn start_times(&self, data: &DataSet) -> Vec<StartTimes> {
        let formula = self.without_correction().predict_runs(data).unwrap_or_default();
        let corrected = self.predict_runs(data).unwrap_or_else(|_| formula.clone());
        formula.into_iter().zip(corrected).map(|(formula, corrected)| StartTimes { formula, corrected }).collect()
    }
}
