//! The hardware figures that follow from the coefficients, and whether the runs determine them.

use std::cell::LazyCell;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::bounds::Released;
use super::estimate::{Estimate, Status};
use super::status::{Evidence, QUICK_MARGIN};
use crate::engine::tape::Tape;
use crate::model::expr::Expr;
use crate::model::hardware::STREAMS;
use crate::model::lower::Lowered;
use crate::quantities::hardware::{Fact, MatrixRate, PerCycle, Provenance, Streams};
use crate::text::{counted, figure, percent};

/// A figure's term must limit this many runs, which is to give over half of their time.
pub(crate) const LEAST_RUNS: usize = 3;
/// And its interval must be within this fraction of it.
pub(super) const WIDEST: f64 = 0.15;
/// A bound holds a figure that would move by this fraction without it, and by more than chance allows.
const HELD: f64 = 0.05;

/// The doubt about a figure that would be determined if the model fitted.
pub(crate) const MODEL_MISSES: &str = "the model misses the runs";
/// The doubt about a figure that is too near the limit to be judged without resampling.
pub(crate) const NEEDS_BOOTSTRAP: &str = "only a bootstrap could show that it is certain enough";
/// The start of the doubt about a figure that a bound holds.
pub(crate) const HELD_BY: &str = "it is held by";

/// What the runs say of a matrix rate or a stream's share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Figure {
    /// The value at the fitted coefficients, which predictions use.
    pub fitted: f64,
    /// The low end of its 95% interval, where it is determined.
    pub low: Option<f64>,
    /// The high end.
    pub high: Option<f64>,
    /// The published peak.
    pub peak: Option<f64>,
    /// The runs in which its term gives over half the time.
    pub dominant_runs: usize,
    /// Why the runs do not determine it; empty if they do.
    pub doubts: Vec<String>,
}

impl Figure {
    /// Whether the card gives the fitted value, with the data set's provenance.
    pub fn is_determined(&self) -> bool {
        self.doubts.is_empty()
    }
}

/// What a figure that the runs determine is credited to.
pub(crate) struct Attribution {
    pub provenance: Provenance,
    pub cite: String,
}

#[derive(Default)]
pub(crate) struct HardwareFigures {
    /// By `matrix_rates.LEVEL` or `streams.NAME`.
    pub figures: IndexMap<String, Figure>,
    pub matrix_rates: IndexMap<String, MatrixRate>,
    pub streams: Option<Streams>,
}

/// A figure as its model declares it.
struct Declared<'a> {
    expr: &'a Expr,
    /// A run at which to read it.
    run: usize,
    term: &'a str,
    dominant_runs: usize,
    peak: Option<f64>,
    published: Option<f64>,
}

impl Evidence<'_> {
    pub fn hardware(
        &self,
        estimates: &[Estimate],
        predicted: &[f64],
        fits_poorly: bool,
        attribution: &Attribution,
    ) -> HardwareFigures {
        let released = LazyCell::new(|| self.released());
        let claim = |declared: Declared| {
            let (figure, [low, high]) = self.figure(&declared, estimates, &released);
            let fallback = match declared.published {
                Some(published) => (published, Provenance::Published),
                None => (self.reader(declared.expr, declared.run)(&self.fitter.input.priors()), Provenance::Modeled),
            };
            // More runs can show that a figure is less certain than it seemed. That must not bring back a value that
            // they rule out.
            let is_usable = figure.dominant_runs >= LEAST_RUNS && figure.peak.is_none_or(|peak| figure.fitted < peak);
            let is_ruled_out = fallback.0 < low || high < fallback.0;
            let (value, provenance) = if figure.is_determined() {
                (figure.fitted, attribution.provenance)
            } else if is_ruled_out && is_usable && !fits_poorly {
                (figure.fitted, Provenance::Modeled)
            } else {
                fallback
            };
            (figure, value, provenance)
        };
        let input = self.fitter.input;
        let (model, declared) = (&input.model, &input.model.file.hardware);
        let dominated = |term: &str| {
            let parts = model.parts(model.term(term).as_slice(), &self.fit.values, &input.runs.frame).swap_remove(0);
            self.trusted.runs().filter(|&run| parts[run] > 0.5 * predicted[run]).collect::<Vec<_>>()
        };
        let mut hardware = HardwareFigures::default();
        if let (Some(rates), [per_cycle, ops, arithmetic]) = (&declared.matrix_rates, &model.hardware.matrix_rate[..]) {
            let column = model.column(&rates.per).expect("checked with the model");
            let (codes, dominated) = (&input.runs.frame.values[column], dominated(&rates.term));
            for code in (0..input.runs.frame.levels[column].len()).map(|code| code as f64) {
                let Some(run) = codes.iter().position(|&other| other == code) else { continue };
                let level = input.runs.frame.text(column, run);
                if rates.except.iter().any(|except| except.eq_ignore_ascii_case(&level)) {
                    continue;
                }
                let dominant_runs = dominated.iter().filter(|&&run| codes[run] == code).count();
                let (expr, term, peak) = (&per_cycle.expr, &rates.term, model.rate_peak(&input.runs.frame, run));
                let (figure, value, provenance) =
                    claim(Declared { expr, run, term, dominant_runs, peak, published: peak });
                let [ops_per_issue, arithmetic_per_issue] =
                    [ops, arithmetic].map(|formula| self.reader(&formula.expr, run)(&self.fit.values));
                let rate = MatrixRate {
                    per_cycle: PerCycle { value, provenance },
                    chip_wide: rates.chip_wide,
                    ops_per_issue,
                    arithmetic_per_issue,
                };
                hardware.figures.insert(format!("matrix_rates.{level}"), figure);
                hardware.matrix_rates.insert(level, rate);
            }
        }
        if let Some(streams) = &declared.streams {
            let mut facts = IndexMap::new();
            for ((name, stream), share) in streams.each().zip(&model.hardware.shares) {
                let (figure, value, provenance) = claim(Declared {
                    expr: &share.expr,
                    run: 0,
                    term: &stream.term,
                    dominant_runs: dominated(&stream.term).len(),
                    peak: Some(1.0),
                    published: stream.published,
                });
                let cite = match figure.is_determined() {
                    true => attribution.cite.clone(),
                    false => format!("from the model `{}`; the runs do not determine it", model.name()),
                };
                hardware.figures.insert(format!("streams.{name}"), figure);
                facts.insert(name, Fact { value, provenance, cite });
            }
            // A simulator's `Streams` needs all three, so one that the model lacks is marked as a guess.
            let assumed = Fact {
                value: facts["read"].value,
                provenance: Provenance::Modeled,
                cite: format!("assumed equal to `read`; the model `{}` has no such stream", model.name()),
            };
            let [read, rewrite, append] = STREAMS.map(|name| facts.get(name).unwrap_or(&assumed).clone());
            hardware.streams = Some(Streams { read, rewrite, append });
        }
        hardware
    }

    /// An expression at one run, as a function of the coefficients.
    fn reader(&self, expr: &Expr, run: usize) -> impl Fn(&[f64]) -> f64 {
        let input = self.fitter.input;
        let mut lowered = Lowered::new(&input.model, &input.runs.frame.levels);
        let node = lowered.expr(expr);
        let tape = Tape::compile(&lowered.graph, &[node]);
        // JSON has no infinity, which a rate is when its cost is zero.
        move |values| tape.evaluate(values, &input.runs.frame.values, 1, |_| run)[0][0].min(f64::MAX)
    }

    /// A figure, and the interval that it would have if the formula were exact.
    fn figure(
        &self,
        &Declared { expr, run, term, dominant_runs, peak, .. }: &Declared,
        estimates: &[Estimate],
        released: &Released,
    ) -> (Figure, [f64; 2]) {
        let axes = &self.fitter.space().axes;
        let read = self.reader(expr, run);
        let fitted = read(&self.fit.values);
        let frame = &self.fitter.input.runs.frame;
        let mut lowered = Lowered::new(&self.fitter.input.model, &frame.levels);
        let node = lowered.expr(expr);
        let tape = lowered.with_slopes(node, &Vec::from_iter(axes.iter().map(|axis| axis.coefficient)));
        let slopes_at = |values: &[f64]| tape.evaluate(values, &frame.values, 1, |_| run)[1..].concat();
        let slopes = slopes_at(&self.fit.values);
        let moving: Vec<_> = (0..axes.len()).filter(|&axis| slopes[axis] != 0.0).collect();
        let half_width = self.information.half_width_of(&slopes);
        let [low, high] = self.resamples.map_or([fitted; 2], |resamples| {
            resamples.interval(fitted, resamples.values.iter().map(|values| read(values)).collect())
        });
        let by_chance = [low.min(fitted - half_width), high.max(fitted + half_width)];
        let bias = self.bias.of(self.fit, self.information, |values, information| {
            [read(values), information.half_width_of(&slopes_at(values))]
        });
        let unbounded = read(&released.values);
        // A figure that follows from one coefficient has that one's interval, so that the card gives no two for it.
        let through_coefficient = match moving[..] {
            [axis] => self.interval_through(&read, axes[axis].coefficient, &estimates[axes[axis].coefficient]),
            _ => None,
        };
        let [low, high] = through_coefficient.unwrap_or([by_chance[0] - bias, by_chance[1] + bias]);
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
        let beyond_any_bootstrap = QUICK_MARGIN * self.information.cautious(half_width, &moving) + bias;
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
        if self.model_misses && doubts.is_empty() {
            doubts.push(MODEL_MISSES.to_owned());
        }
        let [low, high] = [low, high.min(peak.unwrap_or(high))].map(|end| doubts.is_empty().then_some(end));
        (
            Figure { fitted: if fitted.is_nan() { 0.0 } else { fitted }, low, high, peak, dominant_runs, doubts },
            by_chance,
        )
    }

    /// A figure at the ends of the interval of a fitted coefficient.
    fn interval_through(
        &self,
        read: impl Fn(&[f64]) -> f64,
        coefficient: usize,
        estimate: &Estimate,
    ) -> Option<[f64; 2]> {
        let [a, b] = [estimate.low?, estimate.high?].map(|end| {
            let mut values = self.fit.values.clone();
            values[coefficient] = end;
            read(&values)
        });
        let (ends, fitted) = ([a.min(b), a.max(b)], read(&self.fit.values));
        (estimate.status == Status::Fitted && (ends[0]..=ends[1]).contains(&fitted)).then_some(ends)
    }
}
