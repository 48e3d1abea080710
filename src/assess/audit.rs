//! Findings about the runs' times. Each threshold is set so that clean runs with ordinary noise
//! raise nothing.

use rayon::prelude::*;

use super::finding::{Finding, FindingKind, first_few};
use crate::dataset::{Repeat, hash_of};
use crate::fit::OUTLIER_SIGMAS;
use crate::text::{self, counted, figure, percent};
use crate::{DataSet, stats};

/// A miss under this factor is no outlier, however well the other runs fit.
const OUTLIER_FACTOR: f64 = 1.25;
/// Repeats or twins that differ by under this fraction never disagree.
const AGREEMENT: f64 = 0.03;
/// Repeats that differ by over this always do.
const DISAGREEMENT: f64 = 0.10;
/// Between the two, they disagree at this many times the usual spread of repeats.
const UNUSUAL: f64 = 8.0;
/// The repeated runs that it takes to know the usual spread.
const ENOUGH_REPEATS: usize = 10;

/// A data set with a fit's predictions.
pub(super) struct Audit<'a> {
    pub data: &'a DataSet,
    pub predicted: &'a [f64],
    /// The robust standard deviation of the log residuals.
    pub noise: f64,
    pub tie: f64,
    /// The runs that the fit left out.
    pub excluded: &'a [usize],
}

impl<'a> Audit<'a> {
    pub fn new(data: &'a DataSet, predicted: &'a [f64], excluded: &'a [usize], tie: f64) -> Self {
        let residuals: Vec<_> =
            predicted.par_iter().zip(&data.times).map(|(predicted, time)| libm::log(predicted / time)).collect();
        Self { data, predicted, noise: stats::robust_spread(&residuals), tie, excluded }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let checks =
            [Self::above_peak, Self::flat_response, Self::noisy_repeats, Self::outliers, Self::indistinguishable];
        checks.par_iter().filter_map(|check| check(self)).collect()
    }

    pub(super) fn places(&self, runs: impl Iterator<Item = usize>) -> impl Iterator<Item = String> {
        runs.flat_map(|run| self.data.repeats(run)).map(|repeat| repeat.origin.place(&self.data.bindings))
    }

    /// The rows as read whose `badness` is above 1, worst first.
    fn worst_rows(&self, badness: impl Fn(usize, f64) -> f64 + Sync) -> Vec<(usize, Repeat, f64)> {
        let badness = &badness;
        let rows = (0..self.data.len())
            .into_par_iter()
            .flat_map_iter(|run| self.data.repeats(run).iter().map(move |&row| (run, row, badness(run, row.time))));
        let mut rows: Vec<_> = rows.filter(|row| row.2 > 1.0).collect();
        rows.sort_by(|a, b| b.2.total_cmp(&a.2));
        rows
    }

    fn about_rows(&self, kind: FindingKind, message: String, rows: &[(usize, Repeat, f64)]) -> Option<Finding> {
        (!rows.is_empty())
            .then(|| Finding::new(kind, message).at(rows.iter().map(|row| row.1.origin.place(&self.data.bindings))))
    }

    /// One row of each run among `rows`, in their order.
    fn once_each(rows: &[(usize, Repeat, f64)]) -> Vec<(usize, Repeat, f64)> {
        let mut seen = foldhash::HashSet::default();
        rows.iter().copied().filter(|row| seen.insert(row.0)).collect()
    }

    fn above_peak(&self) -> Option<Finding> {
        let data = self.data;
        let fastest = data.model.evaluate(&data.model.hardware.fastest.as_ref()?.expr, &data.priors(), &data.frame);
        // A run exactly at the peak must not pass it by rounding.
        let rows = self.worst_rows(|run, time| fastest[run] / time * (1.0 - 1e-12));
        let mut namer = data.namer();
        let message = format!(
            "{} of {} rows are faster than the published peak allows: {}. Check their labels, clock and units; a simulator that is not timed does this too.",
            rows.len(),
            data.rows_read() - data.dropped.total(),
            first_few(&Self::once_each(&rows), |&(run, _, ratio)| format!(
                "{} at {} of it",
                namer.run(run),
                percent(ratio)
            )),
        );
        self.about_rows(FindingKind::AbovePeak, message, &rows)
    }

    fn outliers(&self) -> Option<Finding> {
        let data = self.data;
        // With few runs to spare, the residuals do not show the noise.
        (data.len()
            >= 2 * data.coefficients.iter().filter(|coefficient| coefficient.fixed.is_none()).count().min(10) + 3)
            .then_some(())?;
        let limit = libm::exp(OUTLIER_SIGMAS * self.noise).max(OUTLIER_FACTOR);
        let rows = self.worst_rows(|run, time| (time / self.predicted[run]).max(self.predicted[run] / time) / limit);
        let mut namer = data.namer();
        let describe = |&(run, row, _): &(usize, Repeat, f64)| {
            format!("{} took {}, not {}", namer.run(run), figure(row.time), figure(self.predicted[run]))
        };
        let left_out = if self.excluded.is_empty() {
            String::new()
        } else {
            format!(" The fit left out {}.", counted(self.excluded.len(), "run"))
        };
        let message = format!(
            "The rest of the runs imply another time for {}: {}.{left_out} Measure again; if the times hold, the model lacks a term.",
            counted(rows.len(), "row"),
            first_few(&Self::once_each(&rows), describe),
        );
        self.about_rows(FindingKind::Outlier, message, &rows)
    }

    fn noisy_repeats(&self) -> Option<Finding> {
        let data = self.data;
        let ends = |run: usize| (data.repeats(run)[0], data.repeats(run)[data.repeats(run).len() - 1]);
        let repeated = (0..data.len()).filter(|&run| data.repeats(run).len() > 1);
        let mut spreads: Vec<_> = repeated.map(|run| (run, ends(run).1.time / ends(run).0.time - 1.0)).collect();
        let usual = stats::median(spreads.iter().map(|&(_, spread)| spread))?;
        let limit = if spreads.len() < ENOUGH_REPEATS {
            DISAGREEMENT / 2.0
        } else {
            (UNUSUAL * usual).clamp(AGREEMENT, DISAGREEMENT)
        };
        spreads.retain(|&(_, spread)| spread > limit.max(self.tie));
        spreads.sort_by(|a, b| b.1.total_cmp(&a.1));
        spreads.first()?;

        let mut namer = data.namer();
        let mut cell = |row: Repeat, name: &str| {
            let column =
                data.bindings[row.origin.table as usize].header.names.iter().position(|header| header == name)?;
            Some(namer.labels.cells(row.origin).get(column).to_vec())
        };
        let tells_apart =
            |name: &&str| spreads.iter().take(100).any(|&(run, _)| cell(ends(run).0, name) != cell(ends(run).1, name));
        let telling: Vec<_> = data.headers(true).into_iter().filter(tells_apart).collect();
        let advice = match telling.is_empty() {
            true => "No other column tells them apart: measure them again, or record what differed.".to_owned(),
            false => format!(
                "The unread columns {} tell them apart: add one to `id` or to the model if it matters.",
                text::names(telling)
            ),
        };
        let describe = |&(run, _): &(usize, f64)| {
            format!("{} from {} to {}", namer.run(run), figure(ends(run).0.time), figure(ends(run).1.time))
        };
        let message = format!(
            "The repeats of {} disagree, and count at their median: {}. {advice}",
            counted(spreads.len(), "run"),
            first_few(&spreads, describe)
        );
        Some(Finding::new(FindingKind::NoisyRepeats, message).at(self.places(spreads.iter().map(|&(run, _)| run))))
    }

    fn indistinguishable(&self) -> Option<Finding> {
        let data = self.data;
        let priced: Vec<_> =
            (0..data.model.columns.len()).filter(|&column| data.model.columns[column].priced).collect();
        let limit =
            1.0 + (OUTLIER_SIGMAS * std::f64::consts::SQRT_2 * self.noise).clamp(AGREEMENT, DISAGREEMENT).max(self.tie);
        // For each group: the least regret that any fit could have, and its twins that differ.
        let examine = |group: usize| {
            let group = Some(data.group(group)).filter(|group| group.len() > 1)?;
            // Twins have the same prediction, which is cheaper to compare than their columns.
            let mut runs: Vec<_> = group.clone().collect();
            runs.sort_by_key(|&run| self.predicted[run].to_bits());
            let (mut floor, mut twins) = (f64::INFINITY, Vec::new());
            for alike in runs.chunk_by_mut(|&a, &b| self.predicted[a] == self.predicted[b]) {
                let quantities = |run: usize| hash_of(&priced, |column| data.frame.values[column][run]);
                alike.sort_by_cached_key(|&run| quantities(run));
                for same in alike.chunk_by(|&a, &b| quantities(a) == quantities(b)) {
                    floor = floor
                        .min(stats::mean(same.iter().map(|&run| data.times[run]))? / data.times[group.start] - 1.0);
                    twins.extend(
                        Some((same[0], same[same.len() - 1])).filter(|&(a, b)| data.times[b] > limit * data.times[a]),
                    );
                }
            }
            Some((floor, twins))
        };
        let (floors, twins): (Vec<_>, Vec<_>) = (0..data.group_count()).into_par_iter().filter_map(examine).unzip();
        let mut twins = twins.concat();
        twins.sort_by(|a, b| (data.times[b.1] / data.times[b.0]).total_cmp(&(data.times[a.1] / data.times[a.0])));
        twins.first()?;
        let mut namer = data.namer();
        let describe = |&(a, b): &(usize, usize)| {
            format!(
                "{} takes {} longer than {}",
                namer.alternative(b),
                percent(data.times[b] / data.times[a] - 1.0),
                namer.run(a)
            )
        };
        let message = format!(
            "In {} of alternatives, the model sees the same quantities and the times differ: {}. That is a regret of {} which no fit can remove. Give the model a column that tells them apart.",
            counted(twins.len(), "set"),
            first_few(&twins, describe),
            percent(stats::mean(floors)),
        );
        Some(
            Finding::new(FindingKind::Indistinguishable, message)
                .at(self.places(twins.iter().flat_map(|&(a, b)| [a, b]))),
        )
    }
}
