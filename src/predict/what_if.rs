//! What changed coefficients do to each group's time and winner.

use std::fmt;

use serde::Serialize;

use super::contest::{Chip, NamedRow};
use super::predictions::Predictions;
use crate::text::{self, counted, figure};

/// The effect of [`Question::set`](crate::Question::set). It prints as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WhatIf {
    /// The coefficients and columns that were set.
    pub set: Vec<SetCoefficient>,
    /// The unit of the times.
    pub unit: String,
    /// Each group that has a winner, or each row where the model has no groups. Those whose winner changed come first,
    /// and then the largest changes.
    pub groups: Vec<Gain>,
    /// Whether any group has more than one row.
    #[serde(skip)]
    has_choices: bool,
}

/// A coefficient or column that was set.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SetCoefficient {
    /// Its name.
    pub name: String,
    /// Its value in the card, or in the table's first row.
    pub was: f64,
    /// Its new value.
    pub value: f64,
}

/// A group's best time, before and after.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gain {
    /// The group's keys.
    pub group: String,
    /// The time of its winner on the unchanged chip.
    pub was: f64,
    /// The time of its winner now.
    pub predicted: f64,
    /// `was / predicted`.
    pub speedup: f64,
    /// Its winner now.
    pub winner: NamedRow,
    /// The winner that this displaced, if it is another row.
    pub old_winner: Option<NamedRow>,
}

impl Predictions {
    /// Each group's gain; `None` where no coefficient was set.
    pub fn what_if(&self) -> Option<WhatIf> {
        if self.predictor.changes.is_empty() {
            return None;
        }
        let (was, now) = (|row| self.time(row, Chip::Unchanged), |row| self.time(row, Chip::AsAsked));
        let mut namer = self.namer();
        let gain = |rows: &Vec<usize>| {
            let (old, new) = (self.leaders(rows, Chip::Unchanged), self.leaders(rows, Chip::AsAsked));
            let kept = new.iter().copied().find(|&row| Some(was(row)) == old.first().map(|&old| was(old)));
            let (old, new) = (kept.unwrap_or(*old.first()?), kept.unwrap_or(*new.first()?));
            Some(Gain {
                group: namer.workload(rows),
                was: was(old),
                predicted: now(new),
                speedup: was(old) / now(new),
                winner: namer.row(new, rows),
                old_winner: kept.is_none().then(|| namer.row(old, rows)),
            })
        };
        let workloads = self.workloads();
        let mut groups: Vec<_> = workloads.iter().filter_map(gain).collect();
        let size = |gain: &Gain| gain.speedup.max(1.0 / gain.speedup);
        groups.sort_by(|a, b| b.old_winner.is_some().cmp(&a.old_winner.is_some()).then(size(b).total_cmp(&size(a))));
        let described = |index: usize| SetCoefficient {
            name: self.predictor.coefficients[index].name.to_string(),
            was: self.predictor.fitted[index],
            value: self.predictor.values[index],
        };
        let mut set: Vec<_> = self.predictor.changed().map(described).collect();
        let model = &self.predictor.model;
        set.extend(self.predictor.changes.columns(model).into_iter().filter_map(|column| {
            let (was, value) =
                (self.unchanged_frame.as_ref()?.values[column].first()?, self.candidates.frame.values[column][0]);
            Some(SetCoefficient { name: model.columns[column].name.clone(), was: *was, value })
        }));
        let has_choices = workloads.iter().any(|rows| rows.len() > 1);
        Some(WhatIf { set, unit: self.unit().to_owned(), groups, has_choices })
    }
}

impl WhatIf {
    /// What it prints, with a line for only the first `most` groups.
    pub fn summary(&self, most: usize) -> String {
        let set =
            self.set.iter().map(|set| format!("`{}` from {} to {}", set.name, figure(set.was), figure(set.value)));
        let mut lines = Vec::from_iter((!self.set.is_empty()).then(|| format!("Set {}.", text::list(set, 16))));
        let speedups = || self.groups.iter().map(|gain| gain.speedup);
        if let Some((least, greatest)) = speedups().reduce(f64::min).zip(speedups().reduce(f64::max)) {
            let changed = self.groups.iter().filter(|gain| gain.old_winner.is_some()).count();
            let count = counted(self.groups.len(), "problem");
            let winners =
                if self.has_choices { format!(" The winner changes in {changed} of {count}.") } else { String::new() };
            lines.push(format!("Speedups are from {least:.3} to {greatest:.3}.{winners}"));
        }
        let row = |gain: &Gain| {
            let speedup = format!("{:.3}", gain.speedup);
            [format!("  {}", gain.group), figure(gain.was), figure(gain.predicted), speedup]
        };
        let header = ["  problem".to_owned(), format!("was ({})", self.unit), "now".to_owned(), "speedup".to_owned()];
        let shown = &self.groups[..self.groups.len().min(most)];
        let table = crate::tabulate::table(std::iter::once(header).chain(shown.iter().map(row)), 1);
        for (line, gain) in table.lines().zip(std::iter::once(None).chain(shown.iter().map(Some))) {
            lines.push(line.to_owned());
            let change = gain.and_then(|gain| Some((&gain.winner, gain.old_winner.as_ref()?)));
            lines.extend(change.map(|(new, old)| format!("      {} now wins, in place of {}", new.name, old.name)));
        }
        lines.extend((self.groups.len() > most).then(|| format!("  and {} more", self.groups.len() - most)));
        lines.join("\n")
    }
}

impl fmt::Display for WhatIf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary(usize::MAX))
    }
}
