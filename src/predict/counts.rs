//! How many times each group counts in a total.
//!
//! Rows that repeat a group's winner may be layers of one shape, which each count, or measurements of one run, or plans
//! that differ in a column which the card does not read. Only a weight says that they are layers.

use foldhash::HashMap;

use super::contest::Chip;
use super::predictions::Predictions;
use crate::error::{Error, Result};
use crate::judge::detail::FindingDetail;
use crate::judge::finding::{Finding, Words};
use crate::model::frame::hash_of;
use crate::text::{counted, figure};

/// The rows of which one is to run, and how many times.
pub(super) struct Workload {
    pub rows: Vec<usize>,
    pub weight: f64,
}

impl Predictions {
    /// Those of one total's `groups` that count, with their weights. `added_up` gains a row of each group whose winner's
    /// copies each count.
    pub(super) fn counted_workloads(
        &self,
        groups: Vec<Vec<usize>>,
        added_up: &mut Vec<usize>,
    ) -> Result<Vec<Workload>> {
        let model = &self.predictor.model;
        let id = |row: usize| hash_of(&model.id, |column| self.candidates.frame.values[column][row]);
        let mut group_with = HashMap::default();
        for (index, rows) in groups.iter().enumerate() {
            // `None` for an id that several groups have.
            for &row in rows {
                let only = group_with.entry(id(row)).or_insert(Some(index));
                *only = only.filter(|&group| group == index);
            }
        }
        let mut workloads = Vec::new();
        for rows in groups {
            // Every row is such a group where the model has none, and there is nothing to compare.
            if let [only] = rows[..] {
                workloads.push(Workload { weight: self.weights.as_ref().map_or(1.0, |weights| weights[only]), rows });
                continue;
            }
            let alternatives = self.alternatives(&rows, |row| group_with[&id(row)].is_none());
            let leaders = self.leaders(&rows, Chip::AsAsked);
            let repeated = alternatives.iter().find(|copies| copies.len() > 1 && leaders.contains(&copies[0]));
            if let Some(copies) = repeated {
                self.check_copies(copies)?;
                added_up.push(copies[0]);
            }
            workloads.push(Workload { weight: self.weight_of(&rows, &alternatives, repeated)?, rows });
        }
        workloads.retain(|workload| workload.weight > 0.0);
        Ok(workloads)
    }

    /// The rows of a group that can run, with the copies of one alternative together.
    ///
    /// Rows with the same quantities and different ids are different plans, unless the ids rather name layers: every
    /// plan of the group then has such twins, and no id `recurs` in another group.
    fn alternatives(&self, rows: &[usize], recurs: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let (model, frame) = (&self.predictor.model, &self.candidates.frame);
        let gathered = |key: &dyn Fn(usize) -> u64| {
            let mut by_key = std::collections::BTreeMap::<u64, Vec<usize>>::new();
            let can_run = rows.iter().filter(|&&row| self.rows[row].excluded.is_none());
            can_run.for_each(|&row| by_key.entry(key(row)).or_default().push(row));
            by_key.into_values().collect::<Vec<_>>()
        };
        let is_name = |column: &usize| model.id.contains(column) && !model.columns[*column].priced;
        let quantities: Vec<_> = (0..model.columns.len()).filter(|column| !is_name(column)).collect();
        let twins = gathered(&|row| hash_of(&quantities, |column| frame.values[column][row]));
        let are_layers = twins.iter().all(|rows| rows.len() > 1) && !rows.iter().any(|&row| recurs(row));
        if are_layers { twins } else { gathered(&|row| frame.identity(row)) }
    }

    /// Refuses copies of a winner, unless they surely count each.
    fn check_copies(&self, copies: &[usize]) -> Result<()> {
        let are_timed = copies.iter().filter(|&&row| self.candidates.attempts[row].time().is_some()).count() > 1;
        let remedy = match (self.weights.is_some(), are_timed) {
            (true, false) => return Ok(()),
            (false, false) => {
                "If each runs, as layers do, give each a count and name that column with `--weight`. If they are one piece of work, total what `--best` keeps."
            }
            (_, true) => {
                "They have times, so they may be repeats of one run. Total what `--best` keeps, with `--weight` if it runs more than once."
            }
        };
        let (name, first) = (self.namer().workload(copies), self.candidates.place(copies[0]));
        let message = format!(
            "the winner for {name} is listed {}, first at {first}, so it is unclear how often it runs",
            counted(copies.len(), "time")
        );
        Err(Error::data(message).with_remedy(remedy))
    }

    /// How often a group runs: the sum over the copies of its winner, or else the weight that all its rows have.
    fn weight_of(&self, rows: &[usize], alternatives: &[Vec<usize>], repeated: Option<&Vec<usize>>) -> Result<f64> {
        let Some(weights) = &self.weights else { return Ok(1.0) };
        let sum = |copies: &Vec<usize>| {
            crate::stats::sorted_by(copies.iter().map(|&row| weights[row]), |&own| own).iter().sum::<f64>()
        };
        let Some(first) = repeated.or(alternatives.first()) else {
            return Ok(rows.iter().map(|&row| weights[row]).fold(0.0, f64::max));
        };
        let own = if repeated.is_some() { sum(first) } else { weights[first[0]] };
        // An alternative that is listed twice may repeat the group's weight, or share it out.
        let agrees = |copies: &&Vec<usize>| sum(copies) == own || copies.iter().all(|&row| weights[row] == own);
        let Some(other) = alternatives.iter().find(|copies| !agrees(copies)) else { return Ok(own) };
        let [(here, a), (there, b)] =
            [(first, own), (other, sum(other))].map(|(rows, weight)| (self.candidates.place(rows[0]), figure(weight)));
        let name = self.namer().workload(rows);
        Err(Error::data(format!("the alternatives for {name} have different weights: {a} at {here}, and {b} at {there}"))
            .with_remedy("One row of a group runs, so `--weight` needs the same count for each. If they all run, they are different problems: fit with a `group` that tells them apart."))
    }

    pub(super) fn added_up(&self, rows: Vec<usize>) -> Option<Finding> {
        let words = Words::new(
            format!("The winner is listed more than once in {}", counted(rows.len(), "group")),
            format!("first at {}", self.candidates.place(*rows.first()?)),
            "Each of those rows counts by its own weight, as layers of one shape do.",
        );
        Some(Finding::new(FindingDetail::UnclearCount { rows }, words, []))
    }

    pub(super) fn left_out(&self) -> Option<Finding> {
        let unpriced = &self.candidates.unpriced;
        let words = Words::new(
            format!("The total leaves out {} with no price", counted(unpriced.len(), "row")),
            format!("first at {}", self.candidates.binding().table.place(*unpriced.first()?)),
            "They cannot run, are defaults that leave its columns empty, or no `[[runs]]` block of the card takes them.",
        );
        Some(Finding::new(FindingDetail::UnclearCount { rows: Vec::new() }, words, []))
    }
}
