//! The bias of a figure, which no resampling shows: the furthest that it moves when the fit is repeated on other terms.
//!
//! A formula that is only approximate needs other constants in each regime. Slow runs that are too near to be left out all
//! pull one way. A coarse timer may round either way.

use super::information::Information;
use super::regimes::Regimes;
use super::timer::CoarseTimer;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::search::{EXACT, Fit};
use crate::runs::selection::Selection;

/// A smaller share of suspect runs is not worth a refit.
const LEAST_SUSPECTS: f64 = 0.001;
/// A refit with less than this share of the information about a figure hardly shapes its fit to all the runs. There the
/// figure only takes up other terms' errors, so its move is not counted.
const LEAST_INFORMATION: f64 = 0.1;

#[derive(Default)]
pub(super) struct Bias {
    /// Every coefficient's value in each refit, and the information of its runs unless they are about the fit's own.
    refits: Vec<(Vec<f64>, Option<Information>)>,
    /// The share of the runs that the regimes were drawn from.
    sampled_share: f64,
}

impl Bias {
    pub fn new(fitter: &Fitter, fit: &Fit, trusted: &Selection, regimes: Regimes, timer: Option<CoarseTimer>) -> Self {
        let suspects = fitter.suspects(&fit.values, trusted);
        let without_suspects = (suspects.len() as f64 >= LEAST_SUSPECTS * trusted.len() as f64).then(|| {
            fitter.refit(fit, &fitter.pack(&trusted.without(&suspects), fit.pair_scale), EXACT, fitter.rough())
        });
        let of_same_runs =
            without_suspects.into_iter().chain(timer.map(|timer| timer.rounded_up(fitter, fit, trusted)));
        let sides = regimes.splits.into_iter().flat_map(|split| split.sides);
        let refits = sides.map(|side| (side.values, Some(side.information))).chain(of_same_runs.map(|own| (own, None)));
        Self {
            refits: refits.collect(),
            sampled_share: if regimes.sample.len() == 0 { 1.0 } else { regimes.sampled_share },
        }
    }

    /// How far a figure may be off, either way. `figure` gives its value and the half-width of its interval.
    pub fn of(&self, fit: &Fit, information: &Information, figure: impl Fn(&[f64], &Information) -> [f64; 2]) -> f64 {
        let of_all = figure(&fit.values, information);
        let widest = of_all[1] / (LEAST_INFORMATION * self.sampled_share).sqrt();
        let parts = self.refits.iter().map(|(values, own)| figure(values, own.as_ref().unwrap_or(information)));
        parts.filter(|part| part[1] <= widest).map(|part| move_beyond_chance(of_all, part)).fold(0.0, f64::max)
    }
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
            let bias = Bias::new(&fitter, &fit, &all, Regimes::find(&fitter, &fit, &all), None);
            let information = Information::new(&fitter, &packed, &fit.values);
            (fit.values[0], bias.of(&fit, &information, |values, information| [values[0], information.half_width(0)]))
        };
        let (slope, error) = error_of_slope(|x, _| x * if x > 3.0 { 3.2 } else { 3.0 });
        assert!(slope - error < 3.03 && slope + error > 3.17 && error < 0.2, "{slope} {error}");
        assert!(error_of_slope(|x, _| 3.0 * x).1 < 0.001);
    }
}
