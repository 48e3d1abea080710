//! The hardware figures that follow from the coefficients, and whether the runs determine them.

use std::cell::LazyCell;
use std::cmp::Reverse;

use indexmap::IndexMap;

use super::bounds::Released;
use super::derived::Spread;
use super::estimate::Estimate;
use super::hardware::{
    Attribution, Figure, HELD_BY, HardwareFigures, LEAST_RUNS, MODEL_MISSES, NEEDS_BOOTSTRAP, WIDEST,
};
use super::quantity::{Quantity, moving_axes};
use super::status::Evidence;
use crate::model::hardware::STREAMS;
use crate::quantities::hardware::{Fact, MatrixRate, PerCycle, Provenance, Streams};
use crate::runs::joint::part::Part;
use crate::runs::joint::stack::Stack;
use crate::text::{counted, figure, percent};

/// A bound holds a figure that would move by this fraction without it, and by more than chance allows.
const HELD: f64 = 0.05;
/// What the names of figures start with.
const RATES: &str = "matrix_rates.";
const SHARES: &str = "streams.";

/// A figure as one kind's model declares it.
pub(super) struct Declared<'p> {
    pub name: String,
    pub quantity: Quantity<'p>,
    term: &'p str,
    /// For a matrix rate, the column of its level, and a run that has that level.
    level: Option<(usize, usize)>,
    peak: Option<f64>,
    published: Option<f64>,
}

/// The rate of each level that the kind's runs have, and then its streams' shares.
pub(super) fn declared_figures(part: &Part) -> Vec<Declared<'_>> {
    let (model, frame, mut figures) = (&part.input.model, &part.input.runs.frame, Vec::new());
    if let Some((rates, per_cycle)) = model.file.hardware.matrix_rates.as_ref().zip(model.hardware.matrix_rate.first())
    {
        let column = model.column(&rates.per).expect("checked with the model");
        for code in 0..frame.levels[column].len() {
            let Some(run) = frame.values[column].iter().position(|&other| other == code as f64) else { continue };
            let (level, peak) = (frame.text(column, run), model.rate_peak(frame, run));
            if !rates.except.iter().any(|except| except.eq_ignore_ascii_case(&level)) {
                let (name, quantity) = (format!("{RATES}{level}"), Quantity::of_expression(part, &per_cycle.expr, run));
                figures.push(Declared {
                    name,
                    quantity,
                    term: &rates.term,
                    level: Some((column, run)),
                    peak,
                    published: peak,
                });
            }
        }
    }
    for ((name, stream), share) in
        model.file.hardware.streams.iter().flat_map(|own| own.each()).zip(&model.hardware.shares)
    {
        let (name, quantity) = (format!("{SHARES}{name}"), Quantity::of_expression(part, &share.expr, 0));
        figures.push(Declared {
            name,
            quantity,
            term: &stream.term,
            level: None,
            peak: Some(1.0),
            published: stream.published,
        });
    }
    figures
}

/// What one kind's model makes of a figure.
struct Claim<'p> {
    kind: usize,
    declared: Declared<'p>,
    figure: Figure,
    /// The runs that its term limits.
    runs: Vec<usize>,
    /// The interval that it would have if the formula were exact.
    by_chance: [f64; 2],
    /// Its interval, if nothing is against that but that its term limits too few runs.
    otherwise_sure: Option<[f64; 2]>,
}

impl Evidence<'_> {
    /// `credits` has each kind's attribution, and whether it fits poorly. Of the kinds that declare a figure, the card follows the
    /// one with the most runs to show it.
    pub fn hardware(&self, stack: &Stack, estimates: &[Estimate], credits: &[(&Attribution, bool)]) -> HardwareFigures {
        let released = LazyCell::new(|| self.released());
        let mut claims = IndexMap::<String, Vec<Claim>>::new();
        let figures: Vec<_> = stack.parts.iter().map(declared_figures).collect();
        let mut declaring = IndexMap::<String, Vec<usize>>::new();
        for (kind, own) in figures.iter().enumerate() {
            own.iter().for_each(|figure| declaring.entry(figure.name.to_lowercase()).or_default().push(kind));
        }
        for (kind, (part, own)) in stack.parts.iter().zip(figures).enumerate() {
            let mut dominated = IndexMap::new();
            for declared in own {
                let runs = dominated.entry(declared.term).or_insert_with(|| self.dominated(stack, kind, declared.term));
                let values = &part.input.runs.frame.values;
                let has_level = |&&run: &&usize| {
                    declared.level.is_none_or(|(column, own)| values[column][run] == values[column][own])
                };
                let limited = runs.iter().filter(has_level).copied().collect();
                let key = declared.name.to_lowercase();

                claims.entry(key.clone()).or_default().push(self.claim(
                    (kind, &declaring[&key]),
                    declared,
                    limited,
                    estimates,
                    &released,
                ));
            }
        }
        let (mut hardware, mut facts) = (HardwareFigures::default(), IndexMap::new());
        hardware.kinds = declaring.into_values().collect();
        hardware.limited_runs.resize_with(stack.parts.len(), IndexMap::new);
        for mut claims in claims.into_values() {
            let name = claims[0].declared.name.clone();
            for claim in &mut claims {
                hardware.limited_runs[claim.kind].insert(name.clone(), std::mem::take(&mut claim.runs));
            }
            claims.sort_by_key(|claim| Reverse((claim.figure.is_determined(), claim.figure.dominant_runs)));
            let mut claim = claims.remove(0);
            claim.heed(&claims);
            let ((attribution, fits_poorly), part) = (credits[claim.kind], claim.declared.quantity.part);
            let (value, provenance) = claim.value(attribution, fits_poorly, &stack.input.priors());
            let model = &part.input.model;
            if let (Some((_, run)), Some(rates)) = (claim.declared.level, &model.file.hardware.matrix_rates) {
                let [ops_per_issue, arithmetic_per_issue] = [1, 2].map(|index| {
                    Quantity::of_expression(part, &model.hardware.matrix_rate[index].expr, run).at(&self.fit.values)
                });
                let (per_cycle, chip_wide) = (PerCycle { value, provenance }, rates.chip_wide);
                let rate = MatrixRate { per_cycle, chip_wide, ops_per_issue, arithmetic_per_issue };
                hardware.matrix_rates.insert(name[RATES.len()..].to_owned(), rate);
            } else {
                let cite = match claim.figure.is_determined() {
                    true => attribution.cite.clone(),
                    false => format!("from the model `{}`; the runs do not determine it", model.name()),
                };
                facts.insert(name[SHARES.len()..].to_owned(), (Fact { value, provenance, cite }, model.name()));
            }
            hardware.figures.insert(name, claim.figure);
        }
        hardware.streams = facts.get("read").map(|(read, model)| {
            // A simulator's `Streams` needs all three, so one that the model lacks is marked as a guess.
            let cite = format!("assumed equal to `read`; the model `{model}` has no such stream");
            let assumed = Fact { value: read.value, provenance: Provenance::Modeled, cite };
            let [read, rewrite, append] =
                STREAMS.map(|name| facts.get(name).map_or(&assumed, |(fact, _)| fact).clone());
            Streams { read, rewrite, append }
        });
        hardware
    }

    /// A kind's runs in which a term gives over half of the time, or of a counter.
    fn dominated(&self, stack: &Stack, kind: usize, term: &str) -> Vec<usize> {
        let (model, frame, values) = (&stack.input.model, &stack.input.runs.frame, &self.fit.values);
        let parts =
            model.parts(model.term(&stack.parts[kind].name_in_stack(term)).as_slice(), values, frame).swap_remove(0);
        let wholes = self.fitter.predict(values, self.trusted);
        // A total does not show which of its rows a rate limits.
        let rows = self.trusted.runs().zip(wholes).filter(|&(row, _)| !stack.input.runs.is_total(row));
        let rows = rows.filter(|&(row, whole)| parts[row] > 0.5 * whole);
        let mut runs: Vec<_> = rows.map(|(row, _)| stack.observation(row).run).collect();
        runs.sort_unstable();
        runs.dedup();
        runs
    }

    fn claim<'p>(
        &self,
        (kind, kinds): (usize, &[usize]),
        declared: Declared<'p>,
        runs: Vec<usize>,
        estimates: &[Estimate],
        released: &Released,
    ) -> Claim<'p> {
        let (Declared { quantity, term, .. }, peak, dominant_runs) = (&declared, declared.peak, runs.len());
        let Spread { value: fitted, slopes, by_chance, interval: [low, high], beyond_any_bootstrap } =
            self.spread(quantity, kinds, estimates);
        let (moving, unbounded) = (moving_axes(&slopes), quantity.at(&released.values));
        let width = (fitted - low).max(high - fitted) / fitted;

        let mut doubts = Vec::new();
        match dominant_runs {
            0 => doubts.push(format!("no run is limited by its term (`{term}`)")),
            1..LEAST_RUNS => doubts.push(format!(
                "its term (`{term}`) limits only {}, and measuring it takes {LEAST_RUNS}",
                counted(dominant_runs, "run")
            )),
            _ => {}
        }
        if let Some(peak) = peak.filter(|&peak| fitted > peak) {
            doubts.push(format!("it is above the published peak of {}", figure(peak)));
        }
        let mut holding: Vec<_> = moving.iter().copied().filter(|&axis| self.rests_on_bound(axis)).collect();
        if holding.is_empty()
            && (unbounded / fitted - 1.0).abs() > HELD
            && !(by_chance[0]..=by_chance[1]).contains(&unbounded)
        {
            holding.clone_from(&released.axes);
        }
        // A bound may be the cause of the other doubts, so it is always named.
        doubts.extend(holding.iter().map(|&axis| format!("{HELD_BY} {}", self.bound_in_words(axis))));
        let is_otherwise_sure =
            doubts.len() == 1 && dominant_runs < LEAST_RUNS && width <= WIDEST && !moving.is_empty();
        let otherwise_sure = (is_otherwise_sure && !self.misses(&slopes)).then_some([low, high]);
        let doubt = match width {
            _ if moving.is_empty() => Some("no fitted coefficient moves it".to_owned()),
            ..=WIDEST if self.resamples.is_some() || beyond_any_bootstrap <= WIDEST * fitted => None,
            ..=WIDEST => Some(NEEDS_BOOTSTRAP.to_owned()),
            _ if width.is_finite() => {
                Some(format!("it is uncertain by {}, over the {} allowed", percent(width), percent(WIDEST)))
            }
            _ => Some("the runs fit other values as well".to_owned()),
        };
        doubts.extend(doubt.filter(|_| doubts.is_empty()));
        if self.misses(&slopes) && doubts.is_empty() {
            doubts.push(MODEL_MISSES.to_owned());
        }
        let [low, high] = [low, high.min(peak.unwrap_or(high))].map(|end| doubts.is_empty().then_some(end));
        let figure =
            Figure { fitted: if fitted.is_nan() { 0.0 } else { fitted }, low, high, peak, dominant_runs, doubts };
        Claim { kind, declared, figure, runs, by_chance, otherwise_sure }
    }
}

impl Claim<'_> {
    /// Models that share no coefficient may each determine a figure, and differ.
    fn heed(&mut self, others: &[Self]) {
        let own = &mut self.figure;
        let is_apart =
            |other: &&Self| own.low > other.figure.high.or(own.low) || other.figure.low > own.high.or(other.figure.low);
        if let Some(other) = others.iter().find(is_apart) {
            own.doubts.push(format!(
                "the runs of `{}` give {}",
                other.declared.quantity.part.name,
                figure(other.figure.fitted)
            ));
            (own.low, own.high) = (None, None);
        }
    }

    /// What the card gives for the figure.
    fn value(&self, attribution: &Attribution, fits_poorly: bool, priors: &[f64]) -> (f64, Provenance) {
        let Self { declared, figure, by_chance, otherwise_sure, .. } = self;
        let fallback = match declared.published {
            Some(published) => (published, Provenance::Published),
            None => (declared.quantity.at(priors), Provenance::Modeled),
        };
        // More runs can show that a figure is less certain than it seemed. That must not bring back a value that they rule out.
        let is_usable = figure.dominant_runs >= LEAST_RUNS && figure.peak.is_none_or(|peak| figure.fitted < peak);
        let rules_out = |&[low, high]: &[f64; 2]| fallback.0 < low || high < fallback.0;
        if figure.is_determined() {
            (figure.fitted, attribution.provenance)
        } else if is_usable && rules_out(by_chance) && !fits_poorly || otherwise_sure.as_ref().is_some_and(rules_out) {
            (figure.fitted, Provenance::Modeled)
        } else {
            fallback
        }
    }
}
