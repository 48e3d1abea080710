//! Starts a fit from another chip's or build's card.
//!
//! Its constants become priors, which are no narrower than any others, so that a status still rests on the new runs alone.

use super::fit::{Calibration, fit, fit_from};
use crate::assess::estimate::Status;
use crate::card::fields::{Card, StartedFrom};
use crate::error::Result;
use crate::ingest::dataset::{DataSet, Drafted};
use crate::ingest::manifest::Manifest;
use crate::model::coefficient::Coefficient;
use crate::model::definition::Model;
use crate::progress::Progress;
use crate::settings::Settings;
use crate::stats;

/// The card's constants are dropped if they cost this much more χ² than the model's own priors: strong evidence, on
/// Kass and Raftery's (1995) scale.
const CONTRADICTED: f64 = 6.0;
/// The χ² that a draft gains by chance from each factor, which it chose among dozens.
const CHANCE_GAIN: f64 = 8.0;
/// Losses below this are exact fits, and equally good.
const EXACT: f64 = 1e-6;

/// A data set, with what another card knows as its starting point.
///
/// ```
/// use calibrate::{Card, Manifest, Settings, Source, WarmStart};
///
/// let last = Card::load("fits/wormhole-n150.json")?;
/// let data = Source::folder("measurements/blackhole-p150".as_ref())?.load(&Manifest::default())?.remove(0)?;
/// let start = WarmStart::new(&data, &last, &Settings::quick(), &())?;
/// assert_eq!(start.fit(&Settings::quick(), &())?.card.from.unwrap().digest, last.digest());
/// # Ok::<(), calibrate::Error>(())
/// ```
pub struct WarmStart<'c> {
    data: DataSet,
    card: &'c Card,
    record: StartedFrom,
}

impl<'c> WarmStart<'c> {
    /// Takes the card's constants as priors, and its formula if both are drafts, unless quick fits with and without
    /// them show that the runs contradict them.
    pub fn new(data: &DataSet, card: &'c Card, settings: &Settings, progress: &dyn Progress) -> Result<Self> {
        let mut quick = settings.clone();
        (quick.quick, quick.correct, quick.rank_weight) = (true, false, 0.0);
        let cost = |data: &DataSet| {
            let (search, runs) = (fit(data, &quick, progress)?.card.search, data.times().len() as f64);
            Ok(search.objective.unwrap_or(f64::INFINITY) + runs * libm::log(EXACT / search.loss.max(1e-28)).max(0.0))
        };
        let mut carried = if data.drafted.is_some() { with_formula(data, card) } else { with_priors(data, card) };
        // A draft is only a part of its card, and may lose to one that follows a few runs closely.
        let is_sure = data.drafted.is_some() && foretells(card, data);
        if let Some((warm, _)) = carried.as_ref().filter(|_| !is_sure) {
            let factors = data.model().terms.iter().map(|term| term.formula.expr.names().count().saturating_sub(1));
            let chance_gain = if data.drafted.is_some() { CHANCE_GAIN * factors.sum::<usize>() as f64 } else { 0.0 };
            let limit = cost(data)? + chance_gain + CONTRADICTED;
            if !cost(warm).is_ok_and(|cost| cost <= limit) {
                carried = None;
            }
        }
        let (data, priors) = carried.unwrap_or_else(|| (data.clone(), Vec::new()));
        Ok(Self {
            data,
            card,
            record: StartedFrom { name: card.name.clone(), digest: card.digest(), priors, correction: 0.0 },
        })
    }

    /// Fits as [`fit`](crate::fit) does. A correction builds on the card's, as far as the runs follow that.
    pub fn fit(&self, settings: &Settings, progress: &dyn Progress) -> Result<Calibration<'_>> {
        fit_from(&self.data, settings, Some((self.card, &self.record)), progress)
    }
}

impl Card {
    /// `flags` for reading runs that start from this card: where nothing names a model, the card's own is tried too, and
    /// else its way of drafting one.
    pub fn offering_model(&self, flags: &Manifest) -> Manifest {
        let mut flags = flags.clone();
        flags.inherited = (!self.is_drafted()).then(|| self.model.text().to_owned());
        let mut draft = Manifest::default();
        (draft.measured, draft.group, draft.allow) =
            (self.manifest.measured.clone(), self.manifest.group.clone(), self.manifest.allow.clone());
        flags.inherited_draft = self.is_drafted().then(|| Box::new(draft));
        flags
    }

    /// Makes the card's values the priors of the coefficients that it shares, and returns their names. A prior in the
    /// `manifest` stands.
    pub(crate) fn lend_priors(&self, coefficients: &mut [Coefficient], manifest: &Manifest) -> Vec<String> {
        let was_carried = |name: String| self.from.as_ref().is_some_and(|from| from.priors.contains(&name));
        let known = self
            .named_estimates()
            .filter(|(name, estimate)| estimate.status != Status::Unexercised || was_carried(name.to_string()));
        let known: Vec<_> = known.collect();
        let lend = |own: &mut Coefficient| {
            let (_, estimate) =
                known.iter().find(|(name, estimate)| name.matches(&own.name) && estimate.unit == own.unit)?;
            let is_given = manifest
                .coefficients
                .iter()
                .any(|(name, change)| change.prior.is_some() && own.name.is_selected_by(name));
            // Zero is a bound that the old runs rested on, and gives a prior no scale.
            if is_given
                || own.fixed.is_some()
                || estimate.value == 0.0
                || !(own.min..=own.max).contains(&estimate.value)
            {
                return None;
            }
            own.prior = estimate.value;
            Some(own.name.to_string())
        };
        coefficients.iter_mut().filter_map(lend).collect()
    }
}

/// Whether the card explains nine tenths of the variance of the log times, but for a constant factor.
fn foretells(card: &Card, data: &DataSet) -> bool {
    let spread = |logs: Vec<f64>| stats::mean_and_standard_error(&logs).map_or(f64::NAN, |(_, error)| error);
    let ratios =
        card.predict_runs(data).unwrap_or_default().into_iter().zip(data.times()).map(|(own, time)| time / own);
    10.0 * spread(ratios.map(libm::log).collect()).powi(2)
        < spread(data.times().iter().copied().map(libm::log).collect()).powi(2)
}

fn with_priors(data: &DataSet, card: &Card) -> Option<(DataSet, Vec<String>)> {
    let (mut warm, mut runs) = (data.clone(), data.runs().clone());
    // The card may know a level that the new runs lack.
    card.coefficients.keys().for_each(|name| data.model().add_level_of(name, &mut runs.frame.levels));
    warm.input = data.manifest().fit_input(data.model().clone(), runs).ok()?;
    let priors = card.lend_priors(&mut warm.input.coefficients, data.manifest());
    (!priors.is_empty()).then_some((warm, priors))
}

fn with_formula(data: &DataSet, card: &Card) -> Option<(DataSet, Vec<String>)> {
    let Drafted { mut outline, survey } = data.drafted.clone().filter(|_| card.is_drafted())?;
    let term = |source: &String| {
        let (coefficient, rest) = source.split_once(' ')?;
        let monomial = rest.strip_prefix("* ").map_or_else(|| format!("1 {rest}"), str::to_owned);
        Some((monomial, card.coefficients.get(coefficient)?.value))
    };
    let constant = card.coefficients.values().next().map(|own| if own.value > 0.0 { own.value } else { own.prior })?;
    outline.formula = Some((constant, card.model.file.terms.values().map(term).collect::<Option<_>>()?));
    let model = outline.draft(data.model(), data.runs(), &[]).ok()?;
    let kinds = |model: &Model| model.columns.iter().map(|column| column.kind.clone()).collect::<Vec<_>>();
    if kinds(&model) != kinds(data.model()) {
        return None;
    }
    let priors = model.file.coefficients.keys().cloned().collect();
    Some((data.clone().with_model(model, data.manifest().clone(), Drafted { outline, survey }).ok()?, priors))
}
