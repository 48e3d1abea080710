//! A proposal in words.

use std::collections::BTreeMap;

use super::proposal::{Change, Method, Proposal};
use crate::model::definition::Model;
use crate::stats;
use crate::text::{counted, figure, list, percent};
use crate::validation::score::Scores;
use crate::validation::units::Unit;

fn moved(before: &Scores, after: &Scores) -> String {
    let figures = [
        ("mean error", before.mape, after.mape),
        ("regret", before.regret, after.regret),
        ("pair accuracy", before.pair_accuracy, after.pair_accuracy),
    ];
    let worded = |(name, old, new): (&str, Option<f64>, Option<f64>)| {
        let change = if before == after { String::new() } else { format!(" -> {}", percent(new)) };
        old.map(|old| format!("{name} {}{change}", percent(old)))
    };
    list(figures.into_iter().filter_map(worded), figures.len())
}

/// A change's coefficients; of many levels, only the extremes.
fn fitted_values(change: &Change) -> String {
    const MOST_LISTED: usize = 16;
    let worded = |(name, &value): (&String, &f64)| format!("{name} = {}", figure(value));
    let values: Vec<_> = change.coefficients.iter().collect();
    if values.len() <= MOST_LISTED {
        return list(values.into_iter().map(worded), MOST_LISTED);
    }
    let values = stats::sorted_by(values, |&(_, &value)| value);
    format!("{} levels, from {} to {}", values.len(), worded(values[0]), worded(values[values.len() - 1]))
}

impl Proposal {
    /// What speaks against taking it as it is.
    pub fn warnings(&self) -> Vec<&'static str> {
        let (before, after) = (self.unseen.before.regret, self.unseen.after.regret);
        let regret_rose = !self.changes.is_empty() && after > before && percent(after) != percent(before);
        let warnings = [
            (self.out_of_time, "the budget cut the search, so another run may find more. Raise `--budget`."),
            (regret_rose, "on unseen runs the regret rose. If the model only chooses, keep it as it is."),
        ];
        warnings.into_iter().filter_map(|(applies, warning)| applies.then_some(warning)).collect()
    }

    /// What `propose` prints, for a search from `model` that was allowed `max_terms` additions.
    pub fn describe(&self, model: &Model, max_terms: usize) -> String {
        let Proposal { name, changes, unseen, .. } = self;
        let verdict = match (changes.len(), self.withheld) {
            (0, 0) if self.out_of_time => "nothing found in the time".to_owned(),
            (0, 0) => "nothing to propose; no addition clearly helps on held-out runs".to_owned(),
            (0, found) => {
                format!("nothing to propose; {} did not help on unseen runs", counted(found, "addition"))
            }
            (count, _) => counted(count, "addition"),
        };
        let mut lines = vec![format!("{name} (model `{}`): {verdict}", model.name())];
        for (index, change) in changes.iter().enumerate() {
            lines.extend([String::new(), format!("  # {}. Fitted: {}", index + 1, fitted_values(change))]);
            lines.push(format!("  # In the search: {}", moved(&change.before, &change.after)));
            lines.extend(change.lines.iter().map(|line| format!("  {line}")));
        }
        if self.stopped_at_max_terms {
            let cap = counted(max_terms, "addition");
            lines.extend([
                String::new(),
                format!("The search stopped at its cap of {cap}. Raise `--max-terms` to look for more."),
            ]);
        }
        let unit = if unseen.unit == Unit::Runs { "single runs" } else { "whole problems" };
        let method = match unseen.method {
            _ if changes.is_empty() && self.withheld == 0 => format!("held out as {unit}"),
            Method::HeldBack => format!("held back as {unit}"),
            _ => format!("cross-validated by repeating the search on {} folds of {unit}", unseen.folds),
        };
        lines.extend([String::new(), "On runs that the search never saw:".to_owned()]);
        lines.push(format!("  {}", moved(&unseen.before, &unseen.after)));
        lines.push(format!("  {}, {method}", counted(unseen.runs, "run")));
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for left in &self.left_out {
            by_reason.entry(left.reason).or_default().push(format!("`{}`", left.column));
        }
        lines.extend(by_reason.into_iter().map(|(reason, columns)| {
            let (why, remedy) = reason.words();
            format!("Left out: {} ({why}). {}", list(columns, 24), remedy.unwrap_or_default()).trim_end().to_owned()
        }));
        lines.iter().map(|line| line.replace(char::is_control, " ") + "\n").collect()
    }
}
