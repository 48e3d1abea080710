//! The groups of a table in which two cards pick different winners.

use foldhash::HashMap;
use serde::Serialize;

use super::times::shift;
use crate::card::fields::Card;
use crate::error::Result;
use crate::predict::exclusion::Exclusion;
use crate::predict::predictor::Predictor;
use crate::read::candidates::Candidates;
use crate::stats;
use crate::validation::score::{ranking_key, regret, relative_error};

/// What two cards make of one table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Winners {
    /// The groups of two or more rows.
    pub groups: usize,
    /// The rows that only one card prices, which are left out.
    pub unshared_rows: usize,
    /// The rows that neither prices, such as those that a filter leaves out.
    pub unpriced_rows: usize,
    /// The mean size of the relative change in a row's predicted time.
    pub mean_change: Option<f64>,
    /// The regret of the old card and the new, among the rows whose times the table has.
    pub regret: Option<[f64; 2]>,
    /// Their mean errors on those rows.
    pub error: Option<[f64; 2]>,
    /// The groups whose winner changed, the costliest first.
    pub changed: Vec<WinnerChange>,
}

/// A group whose winner changed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WinnerChange {
    /// The group's keys; empty for a model without groups, whose table is one group.
    pub group: String,
    /// The old card's choice.
    pub old: Winner,
    /// The new card's choice.
    pub new: Winner,
    /// The new winner's measured time over the old winner's, less 1.
    pub cost: Option<f64>,
    /// The same by the new card's predictions.
    pub predicted_cost: f64,
    /// Whether the two rows tie by both cards, and any measured times are within the noise, so that nothing really moved.
    pub is_tie: bool,
}

/// A row that a card picks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Winner {
    /// Its `id` columns, or else its file and line.
    pub name: String,
    /// Its line in the table.
    pub line: u64,
    /// Its measured time: the median of its repeats, and the mean of rows that the card cannot tell apart.
    pub measured: Option<f64>,
}

/// Tables as one card reads and prices them.
pub(super) struct Pricing {
    pub predictor: Predictor,
    pub candidates: Candidates,
    /// What brings its times to the old card's unit.
    scale: f64,
    predicted: Vec<f64>,
    /// How many of each row's levels no run had, or the most there can be if it is known to fail. The least wins.
    handicaps: Vec<usize>,
}

impl Pricing {
    pub fn new(
        card: &Card,
        (predictor, candidates, p_fail): (Predictor, Candidates, Option<Vec<f64>>),
        scale: f64,
    ) -> Result<Self> {
        let predicted = predictor.times(&candidates.frame);
        let lacks_time = |&row: &usize| can_run(&candidates, row) && !card.settings.loss.accepts(predicted[row]);
        if let Some(row) = (0..predicted.len()).find(lacks_time) {
            return Err(predictor.blame(&candidates, row));
        }
        let mut handicaps = predictor.unseen_levels(card, &candidates.frame);
        for (row, chance) in p_fail.into_iter().flatten().enumerate() {
            if Exclusion::of(&candidates, row, true, Some(chance)).is_some() {
                handicaps[row] = usize::MAX;
            }
        }
        Ok(Self { predictor, candidates, scale, predicted, handicaps })
    }
}

fn can_run(candidates: &Candidates, row: usize) -> bool {
    Exclusion::of(candidates, row, true, None).is_none()
}

/// A row that both cards price.
#[derive(Clone, Copy)]
struct Priced {
    row: usize,
    /// A hash that its repeats share.
    identity: u64,
    predicted: [f64; 2],
    handicap: [usize; 2],
    measured: Option<f64>,
}

/// Each group's distinct rows, and the count of rows that only one card prices. The rows and
/// groups are those of `both[keyed]`.
fn priced_groups(cards: [&Card; 2], both: &[Pricing; 2], keyed: usize) -> (Vec<Vec<Priced>>, usize) {
    let places = both.each_ref().map(|card| card.candidates.origins.iter().zip(0..).collect::<HashMap<_, usize>>());
    let candidates = &both[keyed].candidates;
    let priced = |row: usize| {
        let origin = candidates.origins[row];
        let [old, new] = places.each_ref().map(|places| places.get(&origin).copied());
        let rows = [old?, new?];
        if !(0..2).all(|card| can_run(&both[card].candidates, rows[card])) {
            return None;
        }
        let [old, new] = [0, 1].map(|card| both[card].candidates.frame.identity(rows[card]));
        let predicted = [0, 1].map(|card| both[card].scale * both[card].predicted[rows[card]]);
        let time = |card: usize| Some(both[card].scale * both[card].candidates.attempts[rows[card]].time()?);
        let is_stopped = |time: f64| (0..2).any(|card| cards[card].is_stopped(time / both[card].scale));
        let measured = time(keyed).or(time(1 - keyed)).filter(|&time| !is_stopped(time));
        let handicap = [0, 1].map(|card| both[card].handicaps[rows[card]]);
        Some(Priced { row, identity: old ^ new.rotate_left(1), predicted, handicap, measured })
    };
    let shared = places[0].keys().filter(|origin| places[1].contains_key(*origin)).count();
    let distinct = |group: Vec<usize>| {
        let mut rows: Vec<_> = group.into_iter().filter_map(priced).collect();
        rows.sort_by_key(|row| row.identity);
        let merged = |repeats: &[Priced]| Priced {
            measured: stats::median(repeats.iter().filter_map(|row| row.measured)),
            ..repeats[0]
        };
        rows.chunk_by(|a, b| a.identity == b.identity).map(merged).collect()
    };
    let groups = candidates.grouped().into_iter().map(distinct).collect();
    (groups, places[0].len() + places[1].len() - 2 * shared)
}

/// Each row with the time that a card ranks it by. As in `predict`, neither a known failure nor a level's prior wins.
fn ranked(group: &[Priced], card: usize) -> impl Iterator<Item = (&Priced, f64)> + Clone {
    let fewest = group.iter().map(|row| row.handicap[card]).min();
    let key = move |row: &Priced| if Some(row.handicap[card]) == fewest { row.predicted[card] } else { f64::INFINITY };
    group.iter().map(move |row| (row, ranking_key(key(row))))
}

/// The rows that a card ranks first.
fn fastest(group: &[Priced], card: usize) -> Vec<Priced> {
    let least = ranked(group, card).fold(f64::INFINITY, |least, (_, time)| least.min(time));
    ranked(group, card).filter(|&(_, time)| time == least).map(|(row, _)| *row).collect()
}

/// The gap that noise alone leaves between two runs 19 times in 20, by the closer card's median error.
fn noise_between_runs(cards: [&Card; 2]) -> f64 {
    /// A larger error is more likely the model's than noise.
    const MOST: f64 = 0.15;
    let errors = cards.into_iter().filter_map(|card| card.metrics.main_scores().median_error);
    let spread = stats::robust_spread(&[errors.reduce(f64::min).unwrap_or(0.0)]);
    (stats::Z95 * std::f64::consts::SQRT_2 * spread).min(MOST)
}

impl Winners {
    /// Also gives the log ratio of each distinct row's new prediction to its old one.
    pub(super) fn new(old: &Card, new: &Card, both: &[Pricing; 2], tolerance: f64) -> (Self, Vec<f64>) {
        let keyed = usize::from(!both[1].predictor.model.group.is_empty() || both[0].predictor.model.group.is_empty());
        let (mut groups, unshared_rows) = priced_groups([old, new], both, keyed);
        groups.sort_by_key(|group| group.first().map(|row| row.identity));
        let changes = groups.iter().flatten().map(|row| (row.predicted[1] / row.predicted[0] - 1.0).abs());
        let mean_change = stats::mean(changes.filter(|change| change.is_finite()));
        let shifts = groups.iter().flatten().filter_map(|row| shift(row.predicted[0], row.predicted[1])).collect();
        let mean_error = |card: usize| {
            stats::mean(
                groups.iter().flatten().filter_map(|row| Some(relative_error(row.measured?, row.predicted[card]))),
            )
        };
        let error = mean_error(0).zip(mean_error(1)).map(<[f64; 2]>::from);
        groups.retain(|group| group.len() > 1);

        let mean_regret = |card: usize| {
            let timed =
                groups.iter().map(|group| ranked(group, card).filter_map(|(row, time)| Some((row.measured?, time))));
            stats::mean(timed.filter(|rows| rows.clone().count() > 1).map(regret))
        };

        let Pricing { predictor, candidates, .. } = &both[keyed];
        let (model, origins) = (&predictor.model, &candidates.origins);
        let (tie, noise) = (new.settings.tie.max(tolerance), noise_between_runs([old, new]));
        let mut labels = candidates.labels(model);
        let change = |group: &Vec<Priced>| {
            let picks = [0, 1].map(|card| fastest(group, card));
            let [was, is] = picks.each_ref().map(|picks| picks[0]);
            if picks[0].iter().any(|old| picks[1].iter().any(|new| new.row == old.row)) {
                return None;
            }
            let [before, after] = picks.map(|picks| {
                let (row, origin) = (picks[0].row, origins[picks[0].row]);
                Winner {
                    name: labels.id(row, origin).unwrap_or_else(|| candidates.place(row)),
                    line: candidates.bound.of(origin).table.line_at(origin.position),
                    measured: stats::mean(picks.iter().filter_map(|row| row.measured)),
                }
            });
            let cost = before.measured.zip(after.measured).map(|(before, after)| after / before - 1.0);
            let gaps = [0, 1].map(|card| is.predicted[card] / was.predicted[card] - 1.0);
            Some(WinnerChange {
                group: labels.keys(is.row, origins[is.row], &model.group),
                is_tie: gaps.iter().all(|gap| gap.abs() <= tie) && cost.is_none_or(|cost| cost.abs() <= tie.max(noise)),
                predicted_cost: gaps[1],
                old: before,
                new: after,
                cost,
            })
        };
        let mut changed: Vec<_> = groups.iter().filter_map(change).collect();
        let cost = |change: &WinnerChange| change.cost.unwrap_or(change.predicted_cost);
        changed.sort_by(|a, b| a.is_tie.cmp(&b.is_tie).then(cost(b).total_cmp(&cost(a))));
        let regret = mean_regret(0).zip(mean_regret(1)).map(<[f64; 2]>::from);
        let cannot_run = (0..origins.len()).filter(|&row| !can_run(candidates, row)).count();
        let left_out = both.each_ref().map(|card| card.candidates.unpriced.len() + card.candidates.out_of_scope.len());
        let unpriced_rows = left_out[0].min(left_out[1]) + cannot_run;
        (Self { groups: groups.len(), unshared_rows, unpriced_rows, mean_change, regret, error, changed }, shifts)
    }
}
