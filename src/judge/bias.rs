//! The bias of a figure, which no resampling shows: the furthest that it moves when the fit is repeated on other terms.
//!
//! A formula that is only approximate needs other constants in each regime, and for each kind of runs. Slow runs that are too
//! near to be left out all pull one way. A coarse timer may round either way. And an expression that ties two formulas is only
//! known to hold as closely as the runs of both confirm it.

use super::audited_fit::AuditedFit;
use super::information::Information;
use super::quantity::moving_axes;
use super::regimes::Regime;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::noise::loss_of_error;
use crate::learn::fit::search::{EXACT, Fit};
use crate::parallel;
use crate::runs::joint::part::{Part, Source};
use crate::runs::joint::stack::Stack;
use crate::runs::selection::Selection;

/// A smaller share of suspect runs is not worth a refit.
const LEAST_SUSPECTS: f64 = 0.001;
/// A refit with less than this share of the information about a figure hardly shapes its fit to all the runs. There the
/// figure only takes up other terms' errors, so its move is not counted.
const LEAST_INFORMATION: f64 = 0.1;
/// But a table counts, however much more exact another is, if it fits alone within this and gives the figure as closely.
pub(super) const CLOSELY: f64 = 0.01;

/// The share by which an approximate formula may leave a constant off.
pub(super) const APPROXIMATE: f64 = 0.05;

#[derive(Clone, Default)]
pub(super) struct Bias {
    refits: Vec<Refit>,
    /// The share of the runs that the regimes were drawn from.
    sampled_share: f64,
    /// Each coefficient that a `shared` expression reads, with the first kind that has it.
    tied: Vec<(usize, usize)>,
}

#[derive(Clone)]
struct Refit {
    /// Every coefficient's value.
    values: Vec<f64>,
    /// Of its runs, unless they are about the fit's own.
    information: Option<Information>,
    is_close: bool,
    /// Where its runs are one noise class alone, their kind.
    kind: Option<usize>,
}

impl From<Regime> for Refit {
    fn from(Regime { values, information, .. }: Regime) -> Self {
        Self { values, information: Some(information), is_close: false, kind: None }
    }
}

impl Bias {
    /// `classes` are the noise classes, each fitted alone. It takes the regimes of a plain stack from its audit.
    pub fn new(
        fitter: &Fitter,
        fit: &Fit,
        stack: &Stack,
        trusted: &Selection,
        audits: &mut [AuditedFit],
        classes: &[Regime],
    ) -> Self {
        let mut refits = match stack.is_plain() {
            true => audits[0].regimes.splits.drain(..).flat_map(|split| split.sides).map(Refit::from).collect(),
            false => regimes_within(fitter, fit, stack, trusted, audits),
        };
        let suspects = fitter.suspects(&fit.values, trusted);
        let without_suspects = (suspects.len() as f64 >= LEAST_SUSPECTS * trusted.len() as f64).then(|| {
            fitter.refit(fit, &fitter.pack(&trusted.without(&suspects), fit.pair_scale), EXACT, fitter.rough())
        });
        let rounded_up = audits.iter().zip(&stack.parts).filter_map(|(audit, part)| {
            Some(audit.timer?.rounded_up(
                fitter,
                fit,
                trusted,
                part.rows.start..part.rows.start + part.input.runs.len(),
            ))
        });
        let of_same_runs = without_suspects.into_iter().chain(rounded_up);
        refits.extend(of_same_runs.map(|values| Refit { values, information: None, is_close: false, kind: None }));
        refits.extend(classes.iter().map(|class| Refit {
            is_close: class.information.likelihood.loss <= loss_of_error(CLOSELY),
            kind: Some(stack.observation(class.runs.0[0].run as usize).kind),
            ..class.clone().into()
        }));
        Self { refits, sampled_share: sampled_share(audits), tied: tied_coefficients(stack, &fit.values) }
    }

    /// That of one noise class alone.
    pub fn within(fitter: &Fitter, fit: &Fit, stack: &Stack, class: &Regime, audits: &[AuditedFit]) -> Self {
        Self {
            refits: regimes_within(fitter, fit, stack, &class.runs, audits),
            sampled_share: sampled_share(audits),
            tied: Vec::new(),
        }
    }

    /// The kind that has a coefficient, if a `shared` expression reads it.
    pub fn tied_kind(&self, coefficient: usize) -> Option<usize> {
        self.tied.iter().find(|(own, _)| *own == coefficient).map(|&(_, kind)| kind)
    }

    /// The least half-width of a figure of this kind that such an expression ties to another: how closely this kind's own runs
    /// confirm it, or else what an approximate formula may leave.
    pub fn unconfirmed(&self, kind: usize, value: f64, figure: impl Fn(&[f64], &Information) -> [f64; 2]) -> f64 {
        let own = self.refits.iter().filter(|refit| refit.kind == Some(kind));
        let own = own.filter_map(|refit| Some(figure(&refit.values, refit.information.as_ref()?)));
        own.map(|[alone, half_width]| (alone - value).abs().max(half_width)).fold(APPROXIMATE * value.abs(), f64::min)
    }

    /// How far a figure may be off, either way, at the fit's `values`. `figure` gives its value and the half-width of its interval.
    pub fn of(
        &self,
        values: &[f64],
        information: &Information,
        figure: impl Fn(&[f64], &Information) -> [f64; 2],
    ) -> f64 {
        let of_all = figure(values, information);
        let widest = of_all[1] / (LEAST_INFORMATION * self.sampled_share).sqrt();
        let counted = |refit: &Refit| {
            let part = figure(&refit.values, refit.information.as_ref().unwrap_or(information));
            (part[1] <= widest || refit.is_close && part[1] <= CLOSELY * part[0].abs()).then_some(part)
        };
        self.refits.iter().filter_map(counted).map(|part| move_beyond_chance(of_all, part)).fold(0.0, f64::max)
    }
}

fn tied_coefficients(stack: &Stack, values: &[f64]) -> Vec<(usize, usize)> {
    let read_by = |part: &Part| {
        let is_derived = part.sources.iter().map(|source| f64::from(matches!(source, Source::Derived { .. })));
        moving_axes(&part.slopes(values, &Vec::from_iter(is_derived)))
    };
    let has = |part: &Part, index: usize| {
        part.sources.iter().any(|source| matches!(*source, Source::Fitted(own) if own == index))
    };
    let with_kind = |index: usize| Some((index, stack.parts.iter().position(|part| has(part, index))?));
    stack.parts.iter().flat_map(read_by).filter_map(with_kind).collect()
}

fn sampled_share(audits: &[AuditedFit]) -> f64 {
    audits
        .iter()
        .filter(|audit| audit.regimes.sample.len() > 0)
        .map(|audit| audit.regimes.sampled_share)
        .fold(1.0, f64::min)
}

/// Refits some of a stack's rows with each regime in turn, in place of all the times of its kind.
fn regimes_within(fitter: &Fitter, fit: &Fit, stack: &Stack, rows: &Selection, audits: &[AuditedFit]) -> Vec<Refit> {
    let has_times = |kind: usize| stack.select(rows, |row| (row.kind, row.counter) == (kind, None)).len() > 0;
    let kinds = audits.iter().enumerate().filter(|&(kind, _)| has_times(kind));
    let sides = kinds.flat_map(|(kind, audit)| {
        audit.regimes.splits.iter().flat_map(|split| &split.sides).map(move |side| (kind, side))
    });
    let with_side = |(kind, side): (usize, &Regime)| {
        let runs: foldhash::HashSet<_> = side.runs.runs().collect();
        let rows = stack.select(rows, |row| (row.kind, row.counter) != (kind, None) || runs.contains(&row.run));
        let rows = rows.sample_of_every_class(super::regimes::SAMPLE_RUNS, fitter.settings.seed, &stack.input.runs);
        (rows.len() > 0).then(|| Regime::new(fitter, fit, rows).into())
    };
    parallel::filter_map(Vec::from_iter(sides), with_side)
}

/// A fit to a part of the runs differs by chance from the fit to all, with a variance that is the difference of their
/// own, as in Hausman's test. What is left of the move is bias.
fn move_beyond_chance([value, half_width]: [f64; 2], [part_value, part_half_width]: [f64; 2]) -> f64 {
    let by_chance = (part_half_width.powi(2) - half_width.powi(2)).max(0.0);
    let beyond = (part_value - value).powi(2) - by_chance;
    if part_half_width.is_finite() && beyond > 0.0 { beyond.sqrt() } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::fit::testing::{input, runs};
    use crate::progress::UNMONITORED;
    use crate::runs::joint::sharing::KindOfRuns;
    use crate::settings::Settings;

    #[test]
    fn only_the_part_of_a_move_that_chance_does_not_explain_counts() {
        // Half-widths of 5 and 3 leave 4 to chance, and 3 of a move of 5.
        assert_eq!(move_beyond_chance([10.0, 3.0], [15.0, 5.0]), 3.0);
        assert_eq!(move_beyond_chance([10.0, 3.0], [6.5, 5.0]), 0.0);
        assert_eq!(move_beyond_chance([10.0, f64::INFINITY], [99.0, f64::INFINITY]), 0.0);
    }

    #[test]
    fn a_slope_that_differs_between_two_regimes_is_uncertain_by_the_difference() {
        let error_of_slope = |time: fn(f64, f64) -> f64| {
            let (input, settings) =
                (input("a * x", "coefficients.a.prior = 3", &runs(&[400], 0.001, time)), Settings::default());
            let (fitter, all) = (Fitter::new(&input, &settings, &UNMONITORED).unwrap(), Selection::all(&input.runs));
            let (fit, packed) = fitter.fit_all(&all);
            let stack = Stack::new(&[KindOfRuns { name: String::new(), input: input.clone().into() }]).unwrap();
            let bias = Bias::new(&fitter, &fit, &stack, &all, &mut [AuditedFit::new(&fitter).unwrap().0], &[]);
            let information = Information::new(&fitter, &packed, &fit.values);
            (
                fit.values[0],
                bias.of(&fit.values, &information, |values, information| [values[0], information.half_width(0)]),
            )
        };
        let (slope, error) = error_of_slope(|x, _| x * if x > 3.0 { 3.2 } else { 3.0 });
        assert!(slope - error < 3.03 && slope + error > 3.17 && error < 0.2, "{slope} {error}");
        assert!(error_of_slope(|x, _| 3.0 * x).1 < 0.001);
    }
}
