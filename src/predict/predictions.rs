//! Prices and ranks the rows of a table.

use std::num::NonZeroUsize;
use std::sync::Arc;

use indexmap::IndexMap;

use super::card_names::CardNames;
use super::change::Changes;
use super::default_rule::DefaultRule;
use super::exclusion::Exclusion;
use super::novelty::Novelty;
use super::predictor::{Predictor, corrected};
use super::question::Question;
use super::resampled::Resampled;
use super::{cannot_run, change_warnings, new_chip, warnings};
use crate::card::fields::{Card, CardVerdict};
use crate::error::{Error, Result};
use crate::judge::finding::Finding;
use crate::model::frame::Frame;
use crate::progress::{Monitor, Progress};
use crate::read::candidates::Candidates;
use crate::read::copied::TextColumns;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::runs::origin::InputRow;
use crate::validation::score::ranking_key;

/// What a card says of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The time; NaN where the model gives none.
    pub predicted: f64,
    /// 1 for the fastest of its group. Equal predictions share a rank. Rows with more `unseen_levels` come after those
    /// with fewer, and excluded rows come last.
    pub rank: usize,
    /// The range that 95% of new runs fall in; `None` from a quick card.
    pub interval: Option<[f64; 2]>,
    /// The chance that it is the fastest of its group when measured; `None` from a quick card.
    pub p_best: Option<f64>,
    /// The formula's own time.
    pub formula: f64,
    /// The factor on that which gives `predicted`; `None` from a card without a correction.
    pub correction: Option<f64>,
    /// The chance that it fails to run; `None` from a card that has seen no failure.
    pub p_fail: Option<f64>,
    /// Why it may not win, if it may not.
    pub excluded: Option<Exclusion>,
    /// How many of its levels no run had, so that its time rests on their priors.
    pub unseen_levels: usize,
    /// Its time on the unchanged chip, where coefficients were set.
    pub was: Option<f64>,
}

/// A table with a prediction for every row.
pub struct Predictions {
    pub(crate) predictor: Predictor,
    pub(crate) candidates: Candidates,
    pub(super) rows: Vec<Prediction>,
    pub(super) resampled: Option<Resampled>,
    /// The candidates' frame as it was read, where a column was set.
    pub(super) unchanged_frame: Option<Frame>,
    /// Each row's unseen levels before anything was set, if it could win then. Empty if nothing was set.
    pub(super) unseen_before: Vec<Option<usize>>,
    /// Each row's weight in a total, where they are not all 1.
    pub(super) weights: Option<Vec<f64>>,
    /// Where the card was fitted with defaults.
    pub(super) default_rule: Option<DefaultRule>,
    /// How many of each group's rows are written, if not all.
    pub(super) top: Option<NonZeroUsize>,
    /// The card's verdict or, if any row is on a chip that no run was made on, its verdict on a new chip.
    pub verdict: CardVerdict,
    /// An edited or rejected card, doubts about a change, mappings that nothing reads, and rows that cannot run, are outside the measured range or depend
    /// on an undetermined coefficient.
    pub warnings: Vec<Finding>,
}

impl Card {
    /// Prices every row of a table that has the model's columns, or those that its mapping reads. A joint card
    /// prices by [the kind that the table fits](Card::kind_for).
    pub fn predict(&self, table: &Arc<Table>) -> Result<Predictions> {
        self.ask(table, &Manifest::default(), &Question::default(), &())
    }

    /// The same with any coefficients changed, and any weights read. See [`Predictions::what_if`],
    /// [`Predictions::explain`] and [`Predictions::total`].
    pub fn ask(
        &self,
        table: &Arc<Table>,
        flags: &Manifest,
        question: &Question,
        progress: &dyn Progress,
    ) -> Result<Predictions> {
        self.model.check_prices()?;
        let kind = self.kind_name_for(table, flags, question.kind.as_deref())?;
        let card = self.kind_for(table, flags, Some(kind))?;
        let changes = Changes::parse(&question.set, &card, CardNames::new(self, kind))?;
        let rows = card.choices(table, flags, question.filter.as_deref())?;
        card.answer(table, flags, question, changes, rows, progress)
    }

    pub(super) fn answer(
        &self,
        table: &Arc<Table>,
        flags: &Manifest,
        question: &Question,
        changes: Changes,
        (predictor, mut candidates, risks): (Predictor, Candidates, Option<Vec<f64>>),
        progress: &dyn Progress,
    ) -> Result<Predictions> {
        let predictor = predictor.with_changes(self, changes)?;
        let caveats = change_warnings::about(self, &predictor)?;
        let mut unused_mappings = candidates.bound.unused_mappings(flags.columns.keys());
        let read_weights = |column: &String| {
            let manifest = self.manifest_for_candidates().overridden_by(flags);
            let (weights, mappings) = candidates.weights(column, &predictor.model, &manifest)?;
            unused_mappings.retain(|name| !mappings.contains(name));
            Ok::<_, Error>(weights)
        };
        let weights = question.weight.as_ref().map(read_weights).transpose()?;

        // A correction and the measured ranges are of the unchanged chip.
        let corrections = predictor.corrections(&candidates.frame);
        let mut novelty = Novelty::of(self, &predictor.model, &candidates);
        let default_rule = DefaultRule::of(self, || novelty.is_outside());
        let unchanged = || corrected(predictor.times_at(&predictor.fitted, &candidates.frame), corrections.as_deref());
        let was = (!predictor.changes.is_empty()).then(unchanged);
        let unseen_before = was.as_ref().map(|_| predictor.unseen_levels_but(self, &candidates.frame, |_| false));
        let changed_frame = predictor.changes.changed_frame(self, &predictor.model, &candidates.frame)?;
        let unchanged_frame = changed_frame.map(|changed| std::mem::replace(&mut candidates.frame, changed));
        if unchanged_frame.is_some() {
            novelty.is_on_new_chip = new_chip::rows_on_new_chips(self, &predictor.model, &candidates.frame);
        }

        let formula = predictor.times_at(&predictor.values, &candidates.frame);
        let (corrections, predicted) = (corrections.as_deref(), corrected(formula.clone(), corrections.as_deref()));
        let has_time = |row: usize| self.settings.loss.accepts(predicted[row]);
        let p_fail = |row: usize| risks.as_ref().map(|risks| risks[row]);
        let exclusion = |candidates: &Candidates, row| Exclusion::of(candidates, row, has_time(row), p_fail(row));
        let standing = |(row, unseen)| exclusion(&candidates, row).is_none().then_some(unseen);
        let unseen_before = unseen_before.into_iter().flatten().enumerate().map(standing).collect();
        candidates.is_valid = self.valid_after(&predictor, &candidates, table, flags, question.filter.as_deref())?;
        let excluded: Vec<_> = (0..predicted.len()).map(|row| exclusion(&candidates, row)).collect();
        let unpriced = excluded
            .iter()
            .position(|&why| why == Some(Exclusion::Unpriced))
            .map(|row| predictor.blame(&candidates, row));
        if let Some(error) = unpriced.clone().filter(|_| !(0..predicted.len()).any(has_time)) {
            return Err(error);
        }
        let mut groups = candidates.grouped();
        let unseen = predictor.unseen_levels(self, &candidates.frame);
        let ranks = ranks(&predicted, &excluded, &unseen, &mut groups);
        let outranked = cannot_run::outranked(&groups, &predicted, &excluded);
        for group in &mut groups {
            let fewest = unseen[group[0]];
            group.retain(|&row| excluded[row].is_none() && unseen[row] == fewest);
        }
        groups.retain(|group| !group.is_empty());
        let (frame, monitor) = (&candidates.frame, Monitor::new(progress));

        let resampled = Resampled::new(self, &predictor, frame, corrections, &novelty, &monitor)?;
        let chances = resampled.as_ref().filter(|_| !question.skip_p_best);
        let chances = chances.map(|fits| fits.chances_in(&groups, &predictor, frame, &monitor)).transpose()?;
        let prediction = |(row, rank): (usize, usize)| Prediction {
            predicted: if has_time(row) { predicted[row] } else { f64::NAN },
            rank,
            interval: resampled
                .as_ref()
                .filter(|_| has_time(row))
                .map(|resampled| resampled.interval(row, predicted[row])),
            p_best: chances.as_ref().map(|chances| chances[row]),
            formula: formula[row],
            correction: corrections.map(|corrections| corrections[row].factor),
            p_fail: p_fail(row),
            excluded: excluded[row],
            unseen_levels: unseen[row],
            was: was.as_ref().map(|was| was[row]).filter(|&time| self.settings.loss.accepts(time)),
        };
        let rows = ranks.into_iter().enumerate().map(prediction).collect();
        let mut warnings = Vec::from_iter(self.edit_warning());
        warnings.extend(warnings::unused_flags(&predictor.model, unused_mappings));
        warnings.extend(caveats);
        warnings.extend(new_chip::warning(self, &predictor.model, &candidates, &novelty.is_on_new_chip));
        let has_new_chip = novelty.is_on_new_chip.contains(&true);
        let verdict = self.verdict_on_new_chip().filter(|_| has_new_chip).unwrap_or_else(|| self.verdict.clone());
        warnings.extend(warnings::about(
            self,
            &predictor,
            &candidates,
            novelty,
            &formula,
            corrections,
            resampled.as_ref(),
        ));
        warnings.extend(warnings::out_of_scope(self, &candidates));
        warnings
            .extend(warnings::unseen_leaders(&candidates, outranked.iter().filter(|&&row| excluded[row].is_none())));
        warnings.extend(cannot_run::excluded(&candidates, &excluded, &outranked, unpriced));
        let winners = groups.iter().map(|group| group[0]);
        warnings.extend(cannot_run::risky_winners(&candidates, winners.filter_map(|row| Some((row, p_fail(row)?)))));
        warnings.extend(warnings::rejected(self));
        Ok(Predictions {
            predictor,
            candidates,
            rows,
            resampled,
            unchanged_frame,
            unseen_before,
            weights,
            default_rule,
            top: None,
            verdict,
            warnings,
        })
    }
}

/// Each row's rank in its group, from 1. Equal predictions share a rank. It leaves each group in order.
fn ranks(predicted: &[f64], excluded: &[Option<Exclusion>], unseen: &[usize], groups: &mut [Vec<usize>]) -> Vec<usize> {
    let key = |row: usize| (excluded[row].map_or(unseen[row], |_| usize::MAX), ranking_key(predicted[row]));
    let mut ranks = vec![1; predicted.len()];
    for group in groups {
        group.sort_by(|&a, &b| key(a).0.cmp(&key(b).0).then(key(a).1.total_cmp(&key(b).1)));
        for (place, pair) in group.windows(2).enumerate() {
            ranks[pair[1]] = if key(pair[0]) == key(pair[1]) { ranks[pair[0]] } else { place + 2 };
        }
    }
    ranks
}

impl Predictions {
    /// One prediction for each row, in the table's order; for a row that holds several runs, one for each.
    pub fn rows(&self) -> &[Prediction] {
        &self.rows
    }

    /// The table's row for each of [`Predictions::rows`]. The two differ only where a manifest's
    /// `[[runs]]` give a row several runs, or none.
    pub fn input_rows(&self) -> Vec<InputRow> {
        (0..self.rows.len()).map(|row| self.candidates.input_row(row)).collect()
    }

    /// Each group's `count` fastest rows that can run, whatever its default, as ascending indices into [`Predictions::rows`].
    /// Of equal rows, the first are taken.
    pub fn fastest(&self, count: usize) -> Vec<usize> {
        let of_group = |mut group: Vec<usize>| {
            group.retain(|&row| self.rows[row].excluded.is_none() && self.rows[row].rank <= count);
            group.sort_by_key(|&row| self.rows[row].rank);
            group.into_iter().take(count)
        };
        let mut rows: Vec<_> = self.candidates.grouped().into_iter().flat_map(of_group).collect();
        rows.sort_unstable();
        rows
    }

    /// The cells of the table's own columns, for every one of its rows.
    pub fn own_cells(&self) -> Result<TextColumns> {
        self.candidates.binding().cells()
    }

    /// The unit of the times.
    pub fn unit(&self) -> &str {
        self.predictor.model.unit()
    }

    /// How many rows a question's filter left out.
    pub fn filtered(&self) -> usize {
        self.candidates.filtered
    }

    /// For each of [`Predictions::rows`], the largest of the terms that compete to limit its speed.
    pub fn bottlenecks(&self) -> Vec<&str> {
        self.predictor.bottlenecks(&self.candidates.frame)
    }

    /// Every term of the model, with its value for each of [`Predictions::rows`].
    pub fn terms(&self) -> IndexMap<&str, Vec<f64>> {
        self.predictor.terms(&self.candidates.frame).into_iter().collect()
    }
}
