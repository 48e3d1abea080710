//! What a fit may take from another chip's or build's card.
//!
//! Its constants become priors, which are no narrower than any others, so that a status still rests on the new runs alone.
//!
//! A card cannot vouch for runs that it saw. So a fold takes nothing from a card that predicts its training runs about as well as
//! its own. The held-out scores are then those of a fit from scratch, and may understate the new card.

use std::collections::BTreeMap;

use super::fit::fitter::Fitter;
use super::fit::loss::Order;
use crate::correction::factor::Factor;
use crate::error::Result;
use crate::model::coefficient::Coefficient;
use crate::model::coefficient_name::CoefficientName;
use crate::model::file::CoefficientOverride;
use crate::progress::Monitor;
use crate::runs::fit_input::FitInput;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::stats;

/// The card's constants are dropped if they cost this much more χ² than the model's own priors: strong evidence, on
/// Kass and Raftery's (1995) scale.
const CONTRADICTED: f64 = 6.0;
/// The χ² that a draft gains by chance from each factor, which it chose among dozens.
const CHANCE_GAIN: f64 = 8.0;
/// Losses below this are exact fits, and equally good.
const EXACT: f64 = 1e-6;
/// Runs that a card misses by under this many times its own error may be its own. The margin is for the chance of a sample.
const SEEN_MARGIN: f64 = 1.5;

pub struct Start {
    /// All its coefficients.
    pub names: Vec<String>,
    /// Those that its runs or its own start said something of, with their values and units.
    pub constants: Vec<(CoefficientName, f64, Option<String>)>,
    /// If its formula was drafted: the constant, and each term's monomial and coefficient.
    pub draft: Option<(f64, Vec<(String, f64)>)>,
    pub factor: Option<Factor>,
    /// Whether that helped on its own held-out runs.
    pub is_validated: bool,
    /// Whether it surely had none of the new runs' problems.
    pub has_other_problems: bool,
    /// How many runs it was fitted to.
    pub runs: usize,
    /// Its median error on runs that it never saw or, where it held none out, that of its formula.
    pub own_error: f64,
}

/// What the card predicts for a run.
#[derive(Clone, Copy)]
pub struct StartTimes {
    pub formula: f64,
    pub corrected: f64,
}

fn log_ratios(predicted: &[StartTimes], times: &[f64]) -> Vec<f64> {
    predicted.iter().zip(times).map(|(own, time)| libm::log(time / own.corrected)).collect()
}

/// Whether the card explains nine tenths of the variance of the log times, but for a constant factor.
pub(super) fn explains_most(predicted: &[StartTimes], times: &[f64]) -> bool {
    let variance = |logs: Vec<f64>| stats::mean_and_standard_error(&logs).map_or(f64::NAN, |(_, error)| error * error);
    10.0 * variance(log_ratios(predicted, times)) < variance(times.iter().copied().map(libm::log).collect())
}

impl Start {
    /// Whether it predicts these runs, or as many of them as it had itself, about as well as it does on its own chip. They may
    /// then be its own runs, perhaps measured again or in another unit, and say nothing of how it does on new ones.
    pub fn may_have_seen(&self, predicted: &[StartTimes], times: &[f64]) -> bool {
        let ratios = log_ratios(predicted, times);
        let is_close = |scale: f64| {
            let mut errors: Vec<_> = ratios.iter().map(|ratio| (ratio - scale).abs()).collect();
            let share = self.runs.min(errors.len()) as f64 / errors.len() as f64;
            stats::quantile(&mut errors, share / 2.0).is_some_and(|error| error <= SEEN_MARGIN * self.own_error + EXACT)
        };
        !self.has_other_problems
            && stats::median(ratios.iter().copied()).is_some_and(|usual| is_close(0.0) || is_close(usual))
    }

    /// Makes its values the priors of the coefficients that it shares, and returns their names. A prior in a manifest's
    /// `overrides` stands.
    pub fn lend_priors(
        &self,
        coefficients: &mut [Coefficient],
        overrides: &BTreeMap<String, CoefficientOverride>,
    ) -> Vec<String> {
        let lend = |own: &mut Coefficient| {
            let &(_, value, _) =
                self.constants.iter().find(|(name, _, unit)| name.matches(&own.name) && *unit == own.unit)?;
            let is_given =
                overrides.iter().any(|(name, change)| change.prior.is_some() && own.name.is_selected_by(name));
            // Zero is a bound that the old runs rested on, and gives a prior no scale.
            if is_given || own.fixed.is_some() || value == 0.0 || !(own.min..=own.max).contains(&value) {
                return None;
            }
            own.prior = value;
            Some(own.name.to_string())
        };
        coefficients.iter_mut().filter_map(lend).collect()
    }

    /// Whether the runs fit clearly worse with what was taken from it than with their `own` priors or draft.
    pub(super) fn is_contradicted(
        &self,
        [warm, own]: [&FitInput; 2],
        is_draft: bool,
        settings: &Settings,
        monitor: &Monitor,
    ) -> Result<bool> {
        let cost = |input: &FitInput| -> Result<f64> {
            let (fitter, all) = (Fitter::new(input, settings, monitor)?, Selection::all(&input.runs));
            let fit = fitter.fit_with(&all, None);
            let loss = fitter
                .objective(&fitter.pack(&all.without(&fit.outliers), None))
                .sums(&fit.values, Order::Value)
                .total();
            Ok(fit.minimum.value + all.len() as f64 * libm::log(EXACT / loss.max(1e-28)).max(0.0))
        };
        let factors = own.model.terms.iter().map(|term| term.formula.expr.names().count().saturating_sub(1));
        let limit =
            cost(own)? + CONTRADICTED + if is_draft { CHANCE_GAIN * factors.sum::<usize>() as f64 } else { 0.0 };
        Ok(!cost(warm).is_ok_and(|cost| cost <= limit))
    }
}
