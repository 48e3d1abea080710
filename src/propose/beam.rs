//! The additions that screen best. There are too many to try all, so at the likeliest places in the model it searches for
//! products of columns, then for gates on the best of those, and then for products again behind the best gates.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::addition::{Addition, Gate, Join, Power, Shape, Side, factors};
use super::columns::Pool;
use super::penalty::{evidence, price, price_of};
use super::refit::Fitted;
use super::screen::{Gain, MOST_SHARE, Screen, descending};
use crate::learn::products::{Powers, ProductSearch, length};
use crate::linear::{are_proportional, dot, times, unrolled_dot};
use crate::model::definition::Name;
use crate::model::parse::parse_expression;
use crate::parallel;
use crate::stats;

/// The most columns in one term.
const MOST_COLUMNS: usize = 3;
/// The places that are searched in full: the total, and those others at which one column gains most.
const SITES: usize = 8;
/// The products of each length that are kept at each place: as factors, and to put a threshold on.
const FACTOR_WIDTH: usize = 4;
const THRESHOLD_WIDTH: usize = 2;
/// The columns that are each tried with every other, whatever they gain alone. The model's own come first.
const MOST_STARTS: usize = 48;
/// The best gates at each place, behind which products are sought again.
const GATES: usize = 2;
/// The best terms, which are then tried at every place.
const MOVED: usize = 20;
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
    let scored = stats::sorted_by((0..pool.labels.len()).filter(is_unused).map(scored), |(score, _)| -score);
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
    let best = stats::sorted_by(scored, |(share, ..)| -share).into_iter().take(SPLITS);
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
        Self { pool, screen, sites: sites(pool, fitted, screen), quantities: quantities.collect() }
    }

    /// Every term that was kept, best first.
    fn leads(&self) -> Vec<Lead> {
        let with_one_column = |site: usize| [self.with_products(site, None, 1), self.with_gates(site, &[], 1)].concat();
        let mut leads = best_first(parallel::map(0..self.sites.len(), with_one_column).concat());
        let total = (0..self.sites.len()).filter(|&site| self.sites[site].inside.is_none());
        let sites: IndexSet<_> = total.chain(leads.iter().map(|lead| lead.site)).collect();
        leads.extend(parallel::map(sites.into_iter().take(SITES), |site| self.leads_at(site)).concat());
        let leads = best_first(leads);
        let moved = |(site, lead): (usize, &Lead)| {
            self.lead(site, lead.shape.clone(), self.screen.gain(&self.effect(site, &lead.shape)))
        };
        let elsewhere = (0..self.sites.len()).flat_map(|site| leads.iter().take(MOVED).map(move |lead| (site, lead)));
        best_first([parallel::filter_map(elsewhere, moved), leads].concat())
    }

    fn leads_at(&self, site: usize) -> Vec<Lead> {
        let plain = best_first(self.with_products(site, None, MOST_COLUMNS));
        let best_of = |columns: usize| plain.iter().find(|lead| lead.shape.columns() == columns);
        let stems = (1..MOST_COLUMNS).filter_map(best_of).map(|lead| &lead.shape.powers[..]).chain([&[][..]]);
        let gated = best_first(stems.flat_map(|powers| self.with_gates(site, powers, MOST_COLUMNS)).collect());
        let regrown = |lead: &Lead| self.with_products(site, lead.shape.gate.as_ref(), MOST_COLUMNS);
        [gated.iter().take(GATES).flat_map(regrown).collect(), plain, gated].concat()
    }

    /// A constant and the best products, each behind `gate`, in terms of up to `columns`.
    fn with_products(&self, site: usize, gate: Option<&Gate>, columns: usize) -> Vec<Lead> {
        let constant = Shape { powers: Vec::new(), gate: gate.cloned() };
        let (effect, room) = (self.effect(site, &constant), columns - constant.columns());
        let leads = |powers: &Powers| {
            let powers = Power::all_of(powers);
            let raised = self.raised(effect.clone(), &powers);
            let gain = if is_spread(&raised) { self.screen.gain(&raised) } else { Gain::default() };
            Vec::from_iter(self.lead(site, Shape { powers, gate: gate.cloned() }, gain))
        };
        let allows = |powers: &Powers| length(powers) as usize <= room && self.keeps_sign(powers);
        let search =
            ProductSearch { factors: self.quantities.len(), steps: room, width: FACTOR_WIDTH, allows: &allows };
        // A column that the model has already gains nothing alone, and may yet in a product.
        let mut starts = search.singles(0..if gate.is_none() { search.factors.min(MOST_STARTS) } else { 0 });
        starts.retain(allows);
        starts.push(vec![0; search.factors]);
        starts.iter().flat_map(leads).chain(kept_by(&search, starts.clone(), &leads)).collect()
    }

    /// A product behind each level, and behind the best thresholds. One on a product is as when a buffer overflows.
    fn with_gates(&self, site: usize, powers: &[Power], columns: usize) -> Vec<Lead> {
        let effect = self.raised(self.sites[site].effect.clone(), powers);
        let allows = |of: &Powers| of.iter().any(|&power| power > 0) && (length(of) == 1 || self.keeps_sign(of));
        let (factors, steps) = (self.quantities.len(), columns - powers.len());
        let search = ProductSearch { factors, steps, width: THRESHOLD_WIDTH, allows: &allows };
        let mut leads =
            kept_by(&search, vec![vec![0; factors]], &|of| self.gated(site, powers, &effect, &Power::all_of(of)));
        for (category, column) in self.pool.categories.iter().enumerate() {
            for level in 0..column.levels.len() {
                let shape = Shape { powers: powers.to_vec(), gate: Some(Gate::Level { category, level }) };
                let gain = self.screen.gain(&self.effect(site, &shape));
                leads.extend(self.lead(site, shape, gain));
            }
        }
        leads
    }

    /// Whether a product is finite and not negative in every run.
    fn keeps_sign(&self, powers: &Powers) -> bool {
        let mut used = powers.iter().zip(&self.pool.quantities).filter(|&(&power, _)| power != 0);
        used.all(|(&power, quantity)| if power < 0 { quantity.least > 0.0 } else { quantity.least >= 0.0 })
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
        is_spread(&effect).then_some(effect)
    }
}

/// The `leads` of the products that a search keeps.
fn kept_by(search: &ProductSearch, starts: Vec<Powers>, leads: &(dyn Fn(&Powers) -> Vec<Lead> + Sync)) -> Vec<Lead> {
    let cost = |(): &(), _, powers: &Powers| leads(powers).iter().map(|lead| -lead.score).reduce(f64::min);
    search.run(starts, |_| (), cost).iter().flat_map(leads).collect()
}

/// Whether an effect rests on enough runs, by Kish's effective sample size.
fn is_spread(effect: &[f64]) -> bool {
    let squares = times(effect, effect);
    unrolled_dot(effect, effect).powi(2) / unrolled_dot(&squares, &squares) >= LEAST_SUPPORT
}

fn best_first(leads: Vec<Lead>) -> Vec<Lead> {
    stats::sorted_by(leads, |lead| -lead.score)
}
