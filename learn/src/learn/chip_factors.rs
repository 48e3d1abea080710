//! Lets a family's coefficients differ by chip, as far as the runs demand.
//!
//! Such a coefficient is multiplied by a factor with a level for each chip. The factors' prior is 1, and its spread is how far the
//! chips are seen to differ. So a chip with few runs leans on the others, and one with none is priced as their centre.
//!
//! Factors are added one at a time while Schwarz's criterion favours them. The runs show only products, so the level of the
//! best-measured chip is fixed. A correction differs by chip too, so beside one the factors must halve the loss to be kept.

use std::sync::Arc;

use foldhash::HashSet;

use super::fit::fitter::Fitter;
use super::fit::loss::Order;
use super::fit::natural::natural_values;
use super::fit::noise::loss_of_error;
use super::fit::search::WARM;
use super::fit::space::PRIOR_SPREAD;
use super::random_effects::{Effect, centre_and_spread};
use crate::error::Result;
use crate::model::coefficient::Coefficient;
use crate::model::parse::quote_name;
use crate::progress::Monitor;
use crate::runs::chips::{by_chip, sample_of_every_chip};
use crate::runs::fit_input::FitInput;
use crate::runs::model_edit::ModelEdit;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::{parallel, stats};

/// The choice is made on about this many runs, and on at least this many of each chip that has them.
const SAMPLED_RUNS: usize = 4096;
const SAMPLED_ON_A_CHIP: usize = 128;
/// The most coefficients that differ by chip.
const MOST_FACTORS: usize = 6;
/// In each round, this many of the likeliest are tried by a refit.
const TRIED: usize = 3;
/// Log errors below this are no reason for a factor, and no chips are taken to be more alike.
const NEGLIGIBLE: f64 = 0.005;

/// The runs with a factor by chip on each coefficient that needs one.
pub(super) fn with_chip_factors(input: Arc<FitInput>, settings: &Settings, monitor: &Monitor) -> Result<Arc<FitInput>> {
    if input.model.chip.is_none() || !input.model.has_formula() {
        return Ok(input);
    }
    let all = Selection::all(&input.runs);
    let chips = by_chip(&input.model, &input.runs, &all);
    if chips.len() < 2 {
        return Ok(input);
    }
    let sample =
        |runs: &Selection, most: usize| runs.sample_of_every_level(most.max(SAMPLED_ON_A_CHIP), settings.seed, &input);
    let sampled = sample_of_every_chip(&input.model, &input.runs, &all, SAMPLED_RUNS, sample);
    let sampled: Vec<_> = sampled.runs().collect();

    let mut best = Trial::shared(input.only(&sampled), settings, monitor)?;
    // Schwarz's criterion. The runs of one problem on one chip share their error, and so count once.
    let count = best.chips().iter().map(|(_, runs)| best.problem_count(runs)).sum::<usize>() as f64;
    let price = (chips.len() - 1) as f64 * libm::log(count).max(2.0);
    let (mut chosen, shared_loss) = (Vec::new(), best.loss);
    while chosen.len() < MOST_FACTORS && !monitor.is_cancelled() {
        let trial = |name: String| Some((best.with_factor(&name).ok()?, name));
        let trials = parallel::filter_map(best.likeliest()?, trial).into_iter();
        match trials.min_by(|(a, _), (b, _)| a.loss.total_cmp(&b.loss)) {
            Some((trial, name)) if count * libm::log(best.loss / trial.loss) > price => {
                best = trial;
                chosen.push(name);
            }
            _ => break,
        }
    }
    // A correction differs by chip too. Factors that explain less than they leave only take up what the formula misses, and
    // keep its coefficients from learning how the time follows the data sheet.
    if settings.correct && 2.0 * best.loss > shared_loss {
        return Ok(input);
    }
    chosen.iter().try_fold(input, |input, name| best.add_estimated_factor(&input, name).map(Arc::new))
}

fn factor_name(coefficient: &str) -> String {
    format!("{coefficient}_by_chip")
}

/// The same runs with a factor on a coefficient, whose levels lie about `spread` from 1.
fn with_factor(input: &FitInput, coefficient: &str, spread: f64) -> Result<FitInput> {
    let (mut edit, factor) = (ModelEdit::new(&input.model), factor_name(coefficient));
    let chip = input.model.file.chip.as_deref().unwrap_or_default();
    let description = format!("`{coefficient}` on one chip, relative to the family's");
    let keys =
        [("prior", 1.into()), ("per", chip.into()), ("spread", spread.into()), ("description", description.into())];
    edit.declare("coefficients", &factor, keys);
    edit.multiply(coefficient, &quote_name(&factor));
    let model = edit.finish()?;
    let known =
        |own: Coefficient| input.coefficients.iter().find(|known| known.name == own.name).cloned().unwrap_or(own);
    let coefficients = model.coefficients(&input.runs.frame.levels)?.into_iter().map(known).collect();
    Ok(FitInput { model, coefficients, runs: input.runs.clone() })
}

/// A fit of the sampled runs.
struct Trial<'t> {
    input: FitInput,
    natural: Vec<f64>,
    values: Vec<f64>,
    loss: f64,
    settings: &'t Settings,
    monitor: &'t Monitor<'t>,
}

impl<'t> Trial<'t> {
    fn shared(input: FitInput, settings: &'t Settings, monitor: &'t Monitor) -> Result<Self> {
        let natural = natural_values(&input);
        let fitter = Fitter::with_natural_values(&input, settings, monitor, &natural)?;
        let values = fitter.fit_with(&Selection::all(&input.runs), None).values;
        Self { input, natural, values, loss: f64::NAN, settings, monitor }.refitted()
    }

    fn fitter(&self) -> Result<Fitter<'_>> {
        Fitter::with_natural_values(&self.input, self.settings, self.monitor, &self.natural)
    }

    /// No run is left out as an outlier, since a whole chip's may look like them.
    fn refitted(self) -> Result<Self> {
        let fitter = self.fitter()?;
        let packed = fitter.pack(&Selection::all(&self.input.runs), None);
        let (objective, start) = (fitter.objective(&packed), fitter.space().point(&self.values));
        let values = fitter.space().values(&fitter.descend(objective, start, WARM, fitter.rough()).point);
        let loss = objective.sums(&values, Order::Value).total() + loss_of_error(NEGLIGIBLE);
        Ok(Self { values, loss, ..self })
    }

    fn with_factor(&self, coefficient: &str) -> Result<Self> {
        let input = with_factor(&self.input, coefficient, PRIOR_SPREAD)?;
        let place = |own: &Coefficient| self.input.coefficients.iter().position(|known| known.name == own.name);
        let [natural, values] = [&self.natural, &self.values]
            .map(|known| input.coefficients.iter().map(|own| place(own).map_or(1.0, |at| known[at])).collect());
        Self { input, natural, values, ..*self }.refitted()
    }

    fn chips(&self) -> Vec<(usize, Selection)> {
        by_chip(&self.input.model, &self.input.runs, &Selection::all(&self.input.runs)).into_iter().collect()
    }

    fn problem_count(&self, runs: &Selection) -> usize {
        runs.0.iter().map(|member| self.input.runs.problems[member.group as usize]).collect::<HashSet<_>>().len()
    }

    fn levels_of(&self, family: &str) -> Vec<usize> {
        (0..self.values.len()).filter(|&at| self.input.coefficients[at].name.family == family).collect()
    }

    /// The share of each run's time that a coefficient sets, at whichever level the run reads.
    fn shares(&self, fitter: &Fitter, family: &str) -> Vec<f64> {
        let by_level = fitter.shares(&self.values, &self.levels_of(family), &Selection::all(&self.input.runs), None);
        (0..self.input.runs.len()).map(|run| by_level.iter().map(|shares| shares[run]).sum()).collect()
    }

    fn residuals(&self, fitter: &Fitter) -> Vec<f64> {
        let predicted = fitter.predict(&self.values, &Selection::all(&self.input.runs));
        self.input.runs.times.iter().zip(predicted).map(|(time, predicted)| libm::log(time / predicted)).collect()
    }

    /// The coefficients whose factors would explain most of the residuals, to first order.
    fn likeliest(&self) -> Result<Vec<String>> {
        let (fitter, model, chips) = (self.fitter()?, &self.input.model, self.chips());
        let residuals = self.residuals(&fitter);
        let usual = stats::robust_spread(&residuals).max(NEGLIGIBLE);
        let explained = |name: &String| {
            let shares = self.shares(&fitter, name);
            let on_chip = |(_, runs): &(usize, Selection)| {
                let weighted = |run: usize| shares[run] / libm::hypot(residuals[run], usual);
                let slope: f64 = runs.runs().map(|run| weighted(run) * residuals[run]).sum();
                slope * slope / runs.runs().map(|run| weighted(run) * shares[run]).sum::<f64>()
            };
            chips.iter().map(on_chip).filter(|gain| gain.is_finite()).sum::<f64>()
        };
        let may_differ = |name: &&String| {
            let is_split =
                model.file.coefficients[*name].split_by().iter().any(|by| Some(by) == model.file.chip.as_ref());
            let is_free = self.levels_of(name).iter().any(|&at| self.input.coefficients[at].fixed.is_none());
            is_free && !is_split && !model.file.coefficients.contains_key(&factor_name(name))
        };
        let gains = model.file.coefficients.keys().filter(may_differ).map(|name| (name.clone(), explained(name)));
        let ranked = stats::sorted_by(gains.filter(|&(_, gain)| gain > 0.0), |(_, gain)| -gain);
        Ok(ranked.into_iter().take(TRIED).map(|(name, _)| name).collect())
    }

    /// `input` with one of this trial's factors, and the spread that its levels show.
    fn add_estimated_factor(&self, input: &FitInput, coefficient: &str) -> Result<FitInput> {
        let (fitter, factor) = (self.fitter()?, factor_name(coefficient));
        let (levels, shares, chips) = (self.levels_of(&factor), self.shares(&fitter, &factor), self.chips());
        let noise = stats::robust_spread(&self.residuals(&fitter)).max(NEGLIGIBLE);
        let effect = |(chip, runs): &(usize, Selection)| {
            let mean_square = stats::mean(runs.runs().map(|run| shares[run].powi(2))).unwrap_or(0.0);
            let (value, information) =
                (libm::log(self.values[levels[*chip]]), mean_square * self.problem_count(runs) as f64);
            if value.is_finite() {
                Effect { value, variance: noise * noise / information }
            } else {
                Effect { value: 0.0, variance: f64::INFINITY }
            }
        };
        let effects: Vec<_> = chips.iter().map(effect).collect();
        let (centre, spread) = centre_and_spread(&effects, NEGLIGIBLE);
        if !centre.is_finite() {
            return Ok(input.clone());
        }
        let mut input = with_factor(input, coefficient, stats::rounded(spread.min(2.0 * PRIOR_SPREAD)))?;
        // The runs show only the products of the coefficient and its factors, so the best known of those is held.
        let best = stats::ascending(&Vec::from_iter(effects.iter().map(|effect| effect.variance)))[0];
        let held = &self.input.coefficients[levels[chips[best].0]].name;
        let value = stats::rounded(libm::exp(effects[best].value - centre));
        input.coefficients.iter_mut().filter(|own| own.name == *held).for_each(|own| own.fixed = Some(value));
        Ok(input)
    }
}
