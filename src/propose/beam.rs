//! A beam search for the additions that screen best. There are too many to try all, so it grows
//! and alters the best so far, a column at a time.

use std::collections::HashSet;

use super::addition::{Addition, Gate, Join, Power, Shape, Side, factors};
use super::columns::Pool;
use super::penalty::{evidence, price, price_of};
use super::refit::Fitted;
use super::screen::{Gain, MOST_SHARE, Screen, descending};
use crate::linear::{are_proportional, dot, times};
use crate::model::definition::Name;
use crate::model::parse::parse_expression;
use crate::parallel;

/// The most columns in one term.
const MOST_COLUMNS: usize = 3;
/// The terms that are altered in each pass, and how many of them may share a place.
const BEAM: (usize, usize) = (20, 5);
/// The passes after the first column: two to grow a term in full, and one to swap a column.
const PASSES: usize = 3;
/// For each number of columns from none up, the best terms that are refitted.
const SHORTLIST: [usize; MOST_COLUMNS + 1] = [2, 5, 7, 8];
/// The best splits that are refitted, and the best factors for a label.
const SPLITS: usize = 2;
/// Terms whose effects have a larger cosine are near enough the same.
const ALIKE: f64 = 0.995;
/// A term must be spread over this many runs, in effect, or it only patches a few.
const LEAST_SUPPORT: f64 = 3.0;

/// Where a term may go.
struct Site {
    inside: Option<String>,
    scales: bool,
    /// The weighted change in each run's time, for each unit of the new term.
    effect: Vec<f64>,
}

#[derive(Clone)]
struct Lead {
    site: usize,
    shape: Shape,
    step: f64,
    score: f64,
}

struct Beam<'a> {
    pool: &'a Pool,
    screen: &'a Screen,
    sites: Vec<Site>,
    /// Each quantity on the screened runs, and their order by it.
    quantities: Vec<(Vec<f64>, Vec<u32>)>,
    powers: Vec<Power>,
}

/// The additions to `fitted` that are worth a refit.
pub(super) fn shortlist(pool: &Pool, fitted: &Fitted, screen: &Screen) -> Vec<Addition> {
    let beam = Beam::new(pool, fitted, screen);
    let (mut room, mut effects, mut additions) = (SHORTLIST, Vec::<(f64, Vec<f64>)>::new(), Vec::new());
    for Lead { site, shape, step, .. } in beam.leads() {
        if room[shape.columns()] == 0 {
            continue;
        }
        let Some(effect) = beam.direction(site, &shape) else { continue };
        // The screen is too rough to prefer a term to a simpler one that is much like it.
        let price = price(pool, &shape);
        if effects.iter().all(|(other_price, other)| price < *other_price || dot(other, &effect) < ALIKE) {
            room[shape.columns()] -= 1;
            effects.push((price, effect));
            let Site { inside, scales, .. } = &beam.sites[site];
            let join = match (scales, step > 0.0) {
                (false, _) => Join::Plus,
                (true, true) => Join::Times,
                (true, false) => Join::Over,
            };
            additions.push(Addition::Term {
                name: String::new(),
                inside: inside.clone(),
                join,
                shape,
                prior: step.abs(),
            });
        }
    }
    additions.extend(splits(pool, fitted, screen));
    additions.extend(label_factors(pool, fitted, screen));
    additions.into_iter().map(|addition| pool.named(addition, &fitted.additions)).collect()
}

fn label_factors(pool: &Pool, fitted: &Fitted, screen: &Screen) -> Vec<Addition> {
    let (effect, runs) = (screen.weighted(&fitted.predicted()), screen.runs.len());
    let is_unused = |index: &usize| {
        !fitted.additions.iter().any(|addition| matches!(addition, Addition::Factor { label, .. } if label == index))
    };
    let scored = |label: usize| {
        let codes = screen.pick(&pool.labels[label].codes);
        let gains = screen.gains_by_level(&effect, &codes, pool.labels[label].levels.len());
        let addition = Addition::Factor { name: String::new(), label, reference: reference_level(&codes, &gains) };
        let share = gains.iter().map(|gain| gain.share).sum::<f64>().min(MOST_SHARE);
        (evidence(runs, 1.0, (1.0 - share).sqrt()) - price_of(pool, &addition, runs), addition)
    };
    let mut scored: Vec<_> = (0..pool.labels.len()).filter(is_unused).map(scored).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(SPLITS).filter(|(score, _)| *score > 0.0).map(|(_, addition)| addition).collect()
}

/// Of the levels with at least their share of the runs, the one that the model prices best as it is. The other
/// coefficients then keep about their values, and a level that no run had is priced as a typical one.
fn reference_level(codes: &[f64], gains: &[Gain]) -> usize {
    let mut runs = vec![0; gains.len()];
    codes.iter().for_each(|&code| runs[code as usize] += 1);
    let common = (0..gains.len()).filter(|&level| runs[level] * gains.len() >= codes.len());
    common.min_by(|&a, &b| gains[a].step.abs().total_cmp(&gains[b].step.abs())).unwrap_or(0)
}

fn splits(pool: &Pool, fitted: &Fitted, screen: &Screen) -> Vec<Addition> {
    let mut scored = Vec::new();
    for (index, effect) in &screen.effects {
        let coefficient = &fitted.input.coefficients[*index].name;
        for (category, column) in pool.categories.iter().enumerate() {
            let codes = screen.pick(&column.codes);
            let share = |(level, _): &(f64, String)| {
                screen
                    .gain(&times(effect, &codes.iter().map(|code| f64::from(code == level)).collect::<Vec<_>>()))
                    .share
            };
            let share = column.levels.iter().map(share).fold(0.0, f64::max);
            scored.push((share, coefficient, category));
        }
    }
    scored.retain(|(share, coefficient, _)| {
        *share > 0.0 && coefficient.level.is_none() && pool.model.file.coefficients.contains_key(&coefficient.family)
    });
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = scored.into_iter().take(SPLITS);
    best.map(|(_, coefficient, category)| Addition::Split { coefficient: coefficient.family.clone(), category })
        .collect()
}

/// The total and the model's own fitted terms, each to add to and to scale, without repeats.
fn sites(pool: &Pool, fitted: &Fitted, screen: &Screen) -> Vec<Site> {
    let (model, frame) = (&fitted.input.model, &fitted.input.runs.frame);
    // A hardware figure may not come to depend on other columns.
    let figures = model.hardware.matrix_rate.iter().chain(&model.hardware.shares);
    let reserved: HashSet<_> = figures.flat_map(|figure| model.reached_by(&figure.expr)).collect();
    let open = pool.model.terms.iter().filter(|term| term.has_slope).filter_map(|term| model.term(&term.name));
    let terms: Vec<_> = open.filter(|&term| !reserved.contains(&Name::Term(term))).collect();
    let names = || std::iter::once(None).chain(terms.iter().map(|&term| Some(model.terms[term].name.clone())));
    let added = [vec![1.0; frame.rows]].into_iter().chain(model.term_slopes(&terms, &fitted.values, frame));
    let scaled = [model.predict(&fitted.values, frame)].into_iter().chain(model.parts(&terms, &fitted.values, frame));
    let mut sites = Vec::<Site>::new();
    for (scales, changes) in [(false, added.collect::<Vec<_>>()), (true, scaled.collect())] {
        for (inside, mut change) in names().zip(changes) {
            // A cost goes inside the factors that its site has.
            if !scales
                && let Ok(factor) = parse_expression(&format!("1{}", factors(&fitted.additions, inside.as_deref())))
            {
                change = times(&change, &model.evaluate(&factor, &fitted.values, frame));
            }
            let effect = screen.weighted(&change);
            let repeats = |site: &Site| site.scales == scales && are_proportional(&site.effect, &effect);
            if dot(&effect, &effect).is_normal() && !sites.iter().any(repeats) {
                sites.push(Site { inside, scales, effect });
            }
        }
    }
    sites
}

impl<'a> Beam<'a> {
    fn new(pool: &'a Pool, fitted: &Fitted, screen: &'a Screen) -> Self {
        let picked = pool.quantities.iter().map(|quantity| screen.pick(&quantity.values));
        let quantities = picked.map(|values| (descending(&values), values)).map(|(order, values)| (values, order));
        let powers =
            (0..pool.quantities.len()).flat_map(|quantity| [false, true].map(|inverse| Power { quantity, inverse }));
        let keeps_sign = |power: &Power| {
            let least = pool.quantities[power.quantity].least;
            if power.inverse { least > 0.0 } else { least >= 0.0 }
        };
        let (quantities, powers) = (quantities.collect(), powers.filter(keeps_sign).collect());
        Self { pool, screen, sites: sites(pool, fitted, screen), quantities, powers }
    }

    /// Every term that was screened, best first.
    fn leads(&self) -> Vec<Lead> {
        let key = |site: usize, shape: &Shape| format!("{site} {shape:?}");
        let (mut grown, mut altered) = (HashSet::new(), HashSet::new());
        let mut stems: Vec<_> = (0..self.sites.len()).map(|site| (site, Shape::default())).collect();
        let mut leads = Vec::<Lead>::new();
        for pass in 0..=PASSES {
            stems.retain(|(site, shape)| grown.insert(key(*site, shape)));
            leads.extend(parallel::map(&stems, |(site, shape)| self.grow(*site, shape)).into_iter().flatten());
            leads.sort_by(|a, b| b.score.total_cmp(&a.score));
            let mut at_site = vec![0; self.sites.len()];
            let is_fresh = |lead: &&Lead| {
                let fresh = at_site[lead.site] < BEAM.1
                    && altered.insert(key(lead.site, &lead.shape))
                    && self.direction(lead.site, &lead.shape).is_some();
                at_site[lead.site] += usize::from(fresh);
                fresh
            };
            let beam: Vec<_> =
                leads.iter().filter(is_fresh).take(if pass < PASSES { BEAM.0 } else { 0 }).cloned().collect();
            leads.extend(parallel::map(&beam, |lead| self.alter(lead)).into_iter().flatten());
            stems =
                beam.iter().flat_map(|lead| stems_of(&lead.shape).into_iter().map(|stem| (lead.site, stem))).collect();
        }
        leads
    }

    /// The shape itself, and with each column more.
    fn grow(&self, site: usize, shape: &Shape) -> Vec<Lead> {
        let effect = self.effect(site, shape);
        let mut leads = Vec::from_iter(self.lead(site, shape.clone(), self.screen.gain(&effect)));
        if shape.columns() == MOST_COLUMNS {
            return leads;
        }
        for (power, powers) in self.extended(&shape.powers) {
            let gain = self.screen.gain(&self.raised(effect.clone(), &[power]));
            leads.extend(self.lead(site, Shape { powers, gate: shape.gate.clone() }, gain));
        }
        if shape.gate.is_some() {
            return leads;
        }
        for (category, column) in self.pool.categories.iter().enumerate() {
            for level in 0..column.levels.len() {
                let shape = Shape { powers: shape.powers.clone(), gate: Some(Gate::Level { category, level }) };
                let gain = self.screen.gain(&self.effect(site, &shape));
                leads.extend(self.lead(site, shape, gain));
            }
        }
        for quantity in 0..self.quantities.len() {
            leads.extend(self.gated(site, &shape.powers, &effect, &[Power { quantity, inverse: false }]));
        }
        leads
    }

    /// The same shape elsewhere, and with a threshold on a product, as when a buffer overflows.
    fn alter(&self, Lead { site, shape, .. }: &Lead) -> Vec<Lead> {
        let moved = |site: usize| self.lead(site, shape.clone(), self.screen.gain(&self.effect(site, shape)));
        let mut leads: Vec<_> = (0..self.sites.len()).filter(|other| other != site).filter_map(moved).collect();
        let ungated = self.raised(self.sites[*site].effect.clone(), &shape.powers);
        match &shape.gate {
            Some(Gate::Threshold { of, .. }) if shape.columns() < MOST_COLUMNS => {
                leads.extend(self.extended(of).flat_map(|(_, of)| self.gated(*site, &shape.powers, &ungated, &of)));
            }
            None if shape.powers.len() > 1 => {
                leads.extend(self.gated(*site, &[], &self.sites[*site].effect, &shape.powers))
            }
            _ => {}
        }
        leads
    }

    /// Each power that does not cancel one of `powers`, and the product with it.
    fn extended(&self, powers: &[Power]) -> impl Iterator<Item = (Power, Vec<Power>)> {
        let fits = move |power: &&Power| !powers.contains(&Power { inverse: !power.inverse, ..**power });
        self.powers.iter().filter(fits).map(move |&power| {
            let mut product = [powers, &[power]].concat();
            product.sort();
            (power, product)
        })
    }

    /// `powers`, whose effect is `effect`, at the best thresholds on the product `of`.
    fn gated(&self, site: usize, powers: &[Power], effect: &[f64], of: &[Power]) -> Vec<Lead> {
        let scan =
            |values: &[f64], order: &[u32]| self.screen.thresholds(effect, values, order, !self.sites[site].scales);
        let best = match of {
            [Power { quantity, inverse: false }] => scan(&self.quantities[*quantity].0, &self.quantities[*quantity].1),
            _ => {
                let values = self.raised(vec![1.0; effect.len()], of);
                scan(&values, &descending(&values))
            }
        };
        let lead = |(side, at, gain)| {
            let gate = Some(Gate::Threshold { of: of.to_vec(), at, side });
            self.lead(site, Shape { powers: powers.to_vec(), gate }, gain)
        };
        best.into_iter().filter_map(lead).collect()
    }

    fn lead(&self, site: usize, shape: Shape, Gain { share, step }: Gain) -> Option<Lead> {
        let score = evidence(self.screen.runs.len(), 1.0, (1.0 - share).sqrt()) - price(self.pool, &shape);
        (share > 0.0 && (step > 0.0 || self.sites[site].scales)).then_some(Lead { site, shape, step, score })
    }

    /// `values` times the powers. Divisors come last, as they are written, so that it rounds alike.
    fn raised(&self, mut values: Vec<f64>, powers: &[Power]) -> Vec<f64> {
        for inverse in [false, true] {
            for power in powers.iter().filter(|power| power.inverse == inverse) {
                let pairs = values.iter_mut().zip(&self.quantities[power.quantity].0);
                pairs.for_each(|(value, by)| *value = if inverse { *value / by } else { *value * by });
            }
        }
        values
    }

    fn effect(&self, site: usize, shape: &Shape) -> Vec<f64> {
        let effect = self.raised(self.sites[site].effect.clone(), &shape.powers);
        let gate: Vec<_> = match &shape.gate {
            None => return effect,
            Some(Gate::Level { category, level }) => {
                let category = &self.pool.categories[*category];
                self.screen
                    .runs
                    .iter()
                    .map(|&run| f64::from(category.codes[run] == category.levels[*level].0))
                    .collect()
            }
            Some(Gate::Threshold { of, at, side }) => {
                let pass = |value: f64| match side {
                    Side::Excess => (value - at).max(0.0),
                    Side::Above => f64::from(value > *at),
                    Side::UpTo => f64::from(value <= *at),
                };
                self.raised(vec![1.0; effect.len()], of).into_iter().map(pass).collect()
            }
        };
        times(&effect, &gate)
    }

    /// A term's effect at unit length; `None` if it rests on too few runs.
    fn direction(&self, site: usize, shape: &Shape) -> Option<Vec<f64>> {
        let mut effect = self.effect(site, shape);
        let length = dot(&effect, &effect).sqrt();
        effect.iter_mut().for_each(|value| *value /= length);
        let squares = times(&effect, &effect);
        (dot(&squares, &squares).recip() >= LEAST_SUPPORT).then_some(effect)
    }
}

/// A shape, and each that is left when one factor is taken from it.
fn stems_of(shape: &Shape) -> Vec<Shape> {
    let without = |index: usize| {
        let mut stem = shape.clone();
        stem.powers.remove(index);
        stem
    };
    (0..shape.powers.len()).map(without).chain([Shape { gate: None, ..shape.clone() }, shape.clone()]).collect()
}
