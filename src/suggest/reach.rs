//! Whether the candidates can settle a constant, and if not, what kind of plan is missing.
//!
//! Rows identify a constant if its slopes are a combination of theirs. Where all the candidates together do not, the same
//! is asked of copies of them with a column changed, or two.

use nalgebra::{DMatrix, DVector};

use super::posterior::{CHUNK_ROWS, CoefficientPosterior, NO_SLOPE, SOFTNESS};
use super::products::outer_products;
use super::target::{OutOfReach, Target};
use crate::model::column::ColumnKind;
use crate::model::definition::Name;
use crate::model::frame::Frame;
use crate::text::{self, excerpt, figure};

/// Added to the diagonal of the information in correlation form. A direction with less than this is rounding error.
const RIDGE: f64 = 1e-10;
/// A partner is named if it moves by this share of the most that any does.
const NOTABLE_PARTNER: f64 = 0.01;
/// The rows that are copied and changed.
const CHANGED_ROWS: usize = 64;
/// A quantity is tried this many times beyond the candidates' range.
const FAR: f64 = 1e6;
/// A change is not named if it leaves this many times the variance that the best one does.
const WEAK: f64 = 10.0;
/// The most single changes that are tried, and likewise pairs of them.
const MOST_TRIALS: usize = 2000;

/// The targets, by what the candidates can do for them.
#[derive(Default)]
pub(super) struct Reach {
    pub targets: Vec<Target>,
    /// For those whose term seems to be no row's bottleneck, the candidate that would show otherwise first, and the target.
    pub probes: Vec<(usize, usize)>,
    pub out_of_reach: Vec<OutOfReach>,
}

impl Reach {
    /// `points` are plausible coordinates, with the fit first.
    pub fn new(posterior: &CoefficientPosterior, targets: Vec<Target>, points: &[Vec<f64>]) -> Self {
        let pool = posterior.pool;
        let rows: Vec<_> = pool.open.iter().chain(&pool.risky).copied().chain(pool.runs()).collect();
        if rows.is_empty() {
            return Self { targets, ..Self::default() };
        }
        let smooth = Information::new(posterior, &rows, posterior.inside(), SOFTNESS);
        let (mut exact, mut reach) = (Vec::new(), Self::default());
        for target in targets {
            let is_shown_at = |index: usize| {
                if exact.len() == index {
                    exact.push(Information::new(posterior, &rows, points[index].clone(), 0.0));
                }
                exact[index].identifies(&target)
            };
            let lacking = if !smooth.identifies(&target) {
                Some(&smooth)
            } else if (0..points.len()).any(is_shown_at) {
                None
            } else {
                // Its term loses every `max`, which only the runs can confirm: enough of them, with its likeliest row.
                let probe = smooth.most_dependent(&target).filter(|row| pool.open.contains(row));
                reach.probes.extend(probe.map(|row| (row, reach.targets.len())));
                (probe.is_none() && pool.timed.len() > posterior.names.len()).then(|| &exact[0])
            };
            match lacking.map(|information| information.missing(&target)) {
                Some(why) => reach.out_of_reach.push(OutOfReach { name: target.name, why }),
                None => reach.targets.push(target),
            }
        }
        reach
    }
}

/// What some rows of the pool would say of the coefficients near a point, were they all measured.
struct Information<'i> {
    posterior: &'i CoefficientPosterior<'i>,
    rows: &'i [usize],
    point: Vec<f64>,
    softness: f64,
    matrix: DMatrix<f64>,
}

/// A column set to one value.
struct Change {
    column: usize,
    value: f64,
    /// How that differs from the candidates, as in `above 64`; `None` if some of them have it.
    words: Option<String>,
}

impl<'i> Information<'i> {
    fn new(posterior: &'i CoefficientPosterior, rows: &'i [usize], point: Vec<f64>, softness: f64) -> Self {
        let mut this = Self { posterior, rows, softness, matrix: DMatrix::zeros(point.len(), point.len()), point };
        for rows in rows.chunks(CHUNK_ROWS) {
            this.matrix += this.of_rows(&posterior.pool.frame, rows);
        }
        this
    }

    fn of_rows(&self, frame: &Frame, rows: &[usize]) -> DMatrix<f64> {
        let of_counters = self
            .posterior
            .counters
            .iter()
            .map(|(tape, _)| self.posterior.linearise_tape(tape, frame, &self.point, self.softness, rows).slopes);
        let mut information: DMatrix<f64> = of_counters.chain([self.slopes(frame, rows)]).map(outer_products).sum();
        // A term that loses its `max` is left with a slope of rounding error.
        for axis in (0..information.nrows()).filter(|_| self.softness == 0.0) {
            information[(axis, axis)] *= f64::from(information[(axis, axis)] > NO_SLOPE * NO_SLOPE);
        }
        information
    }

    fn slopes(&self, frame: &Frame, rows: &[usize]) -> DMatrix<f64> {
        self.posterior.linearise(frame, &self.point, self.softness, rows).slopes
    }

    fn identifies(&self, target: &Target) -> bool {
        variance(&self.matrix, &target.slopes(self.posterior, &self.point)).is_ok()
    }

    /// The row whose time depends most on a target. Of equals it is the last, and so a run if any is.
    fn most_dependent(&self, target: &Target) -> Option<usize> {
        let own = target.slopes(self.posterior, &self.point);
        let of_chunk = |rows| self.slopes(&self.posterior.pool.frame, rows).tr_mul(&own).abs().as_slice().to_vec();
        let strengths = self.rows.chunks(CHUNK_ROWS).flat_map(of_chunk);
        self.rows.iter().zip(strengths).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(&row, _)| row)
    }

    /// Why the rows do not identify a target, and which would.
    fn missing(&self, target: &Target) -> String {
        let own = target.slopes(self.posterior, &self.point);
        let Some(free) = variance(&self.matrix, &own).err().filter(|free| free.amax() > 0.0) else {
            return "no fitted coefficient moves it".to_owned();
        };
        let is_partner = |&axis: &usize| own[axis] == 0.0 && free[axis].abs() > NOTABLE_PARTNER * free.amax();
        let partners: Vec<_> = (0..own.len()).filter(is_partner).collect();
        let names = text::names(partners.iter().map(|&axis| excerpt(self.posterior.names[axis].as_bytes())));
        match (self.helpful_changes(&own), partners.is_empty()) {
            (Some(plans), true) => format!("it needs plans with {plans}"),
            (Some(plans), false) => format!("to tell it from {names}, it needs plans with {plans}"),
            (None, false) => format!("no plan tells it from {names}, so `--fix` all but one of them"),
            (None, true) => format!("it needs plans whose time depends on it through `{}`", self.use_of(free.iamax())),
        }
    }

    /// The changes of one column that would identify a constant with these slopes, or else of two, in words.
    fn helpful_changes(&self, own: &DVector<f64>) -> Option<String> {
        let pool = self.posterior.pool;
        let sample = pool.frame.of_rows(&self.rows[..self.rows.len().min(CHANGED_ROWS)]);
        let variance_with = |changes: &[&Change]| {
            let mut changed = sample.clone();
            changes.iter().for_each(|change| changed.values[change.column].fill(change.value));
            variance(&(&self.matrix + self.of_rows(&changed, &Vec::from_iter(0..changed.rows))), own).ok()
        };
        let describe = |of_column: &[&Change]| {
            let (name, values) = (&pool.model.columns[of_column[0].column].name, &sample.values[of_column[0].column]);
            let is_constant = self.rows.iter().all(|&row| pool.frame.values[of_column[0].column][row] == values[0]);
            match of_column {
                [Change { words: Some(words), .. }] => format!("`{name}` {words}"),
                _ if is_constant => format!("`{name}` other than {}", sample.text(of_column[0].column, 0)),
                _ => format!("`{name}` varied on its own"),
            }
        };
        let changes = self.changes();
        let helpful = changes.iter().take(MOST_TRIALS).filter_map(|change| Some((change, variance_with(&[change])?)));
        let helpful: Vec<_> = helpful.collect();
        if let Some(least) = helpful.iter().map(|own| own.1).reduce(f64::min) {
            let singles: Vec<_> = helpful.iter().map(|own| own.0).collect();
            let is_strong = |of_column: &&[&Change]| {
                helpful.iter().any(|(own, left)| own.column == of_column[0].column && *left <= WEAK * least)
            };
            let strong = singles.chunk_by(|a, b| a.column == b.column).filter(is_strong);
            return Some(strong.map(describe).collect::<Vec<_>>().join(", or "));
        }
        let pairs = changes.iter().flat_map(|a| changes.iter().filter(|b| a.column < b.column).map(move |b| [a, b]));
        let pair = pairs.take(MOST_TRIALS).find(|pair| variance_with(pair).is_some())?;
        Some(pair.map(|change| describe(&[change])).join(" and "))
    }

    /// Each level of a priced column, or a value far to either side of its range.
    fn changes(&self) -> Vec<Change> {
        let (model, frame) = (self.posterior.pool.model, &self.posterior.pool.frame);
        let mut changes = Vec::new();
        for (column, declared) in model.columns.iter().enumerate().filter(|(_, declared)| declared.priced) {
            let values = || self.rows.iter().map(|&row| frame.values[column][row]);
            let levels: Vec<_> = match declared.kind {
                ColumnKind::Flag => vec!["false".to_owned(), "true".to_owned()],
                _ => frame.levels[column].iter().map(|level| excerpt(level)).collect(),
            };
            let [least, most] = [f64::min, f64::max].map(|end| values().reduce(end).unwrap_or(0.0));
            if levels.is_empty() {
                let below = if least > 0.0 { least / FAR } else { least * FAR }.max(declared.min);
                let above = (most.abs().max(1.0) * FAR).min(declared.max);
                let beyond = [(below, below < least, "below", least), (above, above > most, "above", most)];
                changes.extend(beyond.into_iter().filter(|side| side.1).map(|(value, _, side, end)| Change {
                    column,
                    value,
                    words: Some(format!("{side} {}", figure(end))),
                }));
            }
            for (level, value) in levels.into_iter().zip((0..).map(f64::from)) {
                changes.push(Change { column, value, words: values().all(|own| own != value).then_some(level) });
            }
        }
        changes
    }

    /// The text of the innermost formula that reads an axis.
    fn use_of(&self, axis: usize) -> String {
        let model = self.posterior.pool.model;
        let name = model.coefficient_name(&self.posterior.names[axis]).map(|name| model.meaning(&name.family));
        let terms = model.terms.iter().map(|term| &term.formula.expr).zip(model.file.terms.values());
        let reads = terms.map(|(expr, text)| (model.reached_by(expr), text));
        let reads = reads.filter(|(reached, _)| name.is_some_and(|name: Name| reached.contains(&name)));
        let text = reads.min_by_key(|(reached, _)| reached.len()).map(|(_, text)| text).or(model.file.predict.as_ref());
        text.map_or("", String::as_str).split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// The variance of a constant with these slopes at unit noise, or else a move of the axes that changes it and no row's time.
fn variance(information: &DMatrix<f64>, slopes: &DVector<f64>) -> Result<f64, DVector<f64>> {
    let scales = information.diagonal().map(|own| if own.is_normal() { own.sqrt().recip() } else { 0.0 });
    let unseen = slopes.zip_map(&scales, |slope, scale| if scale == 0.0 { slope } else { 0.0 });
    if unseen.amax() > 0.0 || slopes.amax() == 0.0 {
        return Err(unseen);
    }
    let ridge = DMatrix::from_diagonal_element(slopes.len(), slopes.len(), RIDGE);
    let correlation = information.component_mul(&(&scales * scales.transpose())) + ridge;
    let slopes = slopes.component_mul(&scales);
    let direction = correlation.cholesky().ok_or(unseen)?.solve(&slopes);
    // The ridge is what limits the constant's variance if it gives most of that.
    let variance = direction.dot(&slopes);
    if 2.0 * RIDGE * direction.norm_squared() > variance { Err(direction) } else { Ok(variance) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_two_coefficients_with_proportional_slopes_only_their_combination_is_identified() {
        // Three rows. The second axis has twice the first's slopes, and the fourth has none.
        let rows = DMatrix::from_column_slice(4, 3, &[1.0, 2.0, 1e-9, 0.0, 3.0, 6.0, 0.0, 0.0, 0.5, 1.0, 4e-9, 0.0]);
        let is_free =
            |slopes: [f64; 4]| variance(&(&rows * rows.transpose()), &DVector::from_column_slice(&slopes)).is_err();
        assert!(is_free([1.0, 0.0, 0.0, 0.0]) && is_free([0.0, 0.0, 1.0, 0.1]));
        assert!(!is_free([1.0, 2.0, 0.0, 0.0]) && !is_free([0.0, 0.0, 1.0, 0.0]));
    }
}
