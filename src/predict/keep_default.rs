//! Decides for each group whether its fastest row replaces its default.

use std::num::NonZeroUsize;

use indexmap::IndexMap;

use super::default_rule::DefaultRule;
use super::exclusion::Exclusion;
use super::predictions::Predictions;
use crate::judge::against_default::{MOST_HARMED, predicted_gain};
use crate::judge::detail::FindingDetail;
use crate::judge::finding::{Finding, Words};
use crate::runs::origin::Origin;
use crate::text::{self, counted};

/// The groups that a finding names, for each fault.
const MOST_NAMED: usize = 5;

/// The row that is to run in one group.
pub(super) struct Choice {
    pub position: u32,
    /// `None` for a default that has no price.
    pub row: Option<usize>,
    pub decision: Decision,
}

#[derive(Clone, Copy)]
pub(super) enum Decision {
    Kept,
    Replaced,
    NoDefault,
}

/// Their names, in that order.
pub(super) const DECISIONS: [&str; 3] = ["kept_default", "replaced_default", "no_default"];

/// A group's rows, and its defaults that have no price.
#[derive(Default)]
struct Group {
    rows: Vec<usize>,
    unpriced: Vec<Origin>,
}

impl Predictions {
    /// The first row of rank 1 in each group, as ascending indices into [`Predictions::rows`]. A group whose rows are
    /// all excluded has none. A card that was fitted with defaults gives the default unless a gain is likely, and nothing
    /// for a default that it keeps and cannot price.
    pub fn winners(&self) -> Vec<usize> {
        let Some(rule) = &self.default_rule else { return self.fastest(1) };
        let mut rows: Vec<_> = self.choices(rule).iter().filter_map(|choice| choice.row).collect();
        rows.sort_unstable();
        rows
    }

    /// From now on, writes only each group's `count` fastest rows. One is its [winner](Predictions::winners), and the
    /// warnings then include those about defaults.
    pub fn keep_top(&mut self, count: NonZeroUsize) {
        if let Some(rule) = self.default_rule.as_ref().filter(|_| count.get() == 1 && self.top != Some(count)) {
            self.warnings.extend(self.about_defaults(rule));
        }
        self.top = Some(count);
    }

    fn groups_with_defaults(&self) -> Vec<Group> {
        let (candidates, mut groups) = (&self.candidates, IndexMap::<_, Group>::new());
        let (grouped, unpriced) = (candidates.grouped(), &candidates.unpriced_defaults);
        let origins = grouped.iter().map(|rows| candidates.origins[rows[0]]).chain(unpriced.iter().copied());
        let mut keys = candidates.bound.group_keys(&self.predictor.model, origins).into_iter();
        grouped.into_iter().zip(&mut keys).for_each(|(rows, key)| groups.entry(key).or_default().rows = rows);
        keys.zip(unpriced).for_each(|(key, &origin)| groups.entry(key).or_default().unpriced.push(origin));
        groups.into_values().collect()
    }

    /// Each group's choice, where something in it can run. Of several defaults, the one predicted fastest stands.
    pub(super) fn choices(&self, rule: &DefaultRule) -> Vec<Choice> {
        use Decision::*;
        let (candidates, all) = (&self.candidates, &self.rows);
        let choose = |Group { rows, unpriced }: Group| {
            let first_of = |keeps: &dyn Fn(usize) -> bool| {
                rows.iter().copied().filter(|&row| keeps(row)).min_by_key(|&row| all[row].rank)
            };
            let can_run = |row: usize| matches!(all[row].excluded, None | Some(Exclusion::Unpriced));
            let default = first_of(&|row| candidates.is_default[row] && can_run(row));
            let of_row =
                |row: usize, decision| Choice { position: candidates.origins[row].position, row: Some(row), decision };
            let without_price =
                unpriced.first().map(|origin| Choice { position: origin.position, row: None, decision: Kept });
            let Some(kept) = default.map(|row| of_row(row, Kept)).or(without_price) else {
                return Some(of_row(
                    first_of(&|row| all[row].excluded.is_none())?,
                    if rows.iter().any(|&row| candidates.is_default[row]) { Replaced } else { NoDefault },
                ));
            };
            let is_sure_gain = |&row: &usize| {
                // A time that rests on a prior says nothing.
                let priced = default.filter(|&default| all[default].unseen_levels == all[row].unseen_levels);
                let is_outside = default.into_iter().chain([row]).any(|row| rule.is_outside[row]);
                let gain = predicted_gain(priced.map(|default| all[default].predicted), all[row].predicted);
                rule.margins.is_some_and(|margins| gain > margins[usize::from(is_outside)])
            };
            // A failure is worse than any slowdown. A row that has a time is known to run.
            let risk =
                |row: usize| all[row].p_fail.filter(|_| candidates.attempts[row].time().is_none()).unwrap_or(0.0);
            let most_risk = default.map_or(0.0, risk) + MOST_HARMED;
            let challenger = first_of(&|row| all[row].excluded.is_none() && risk(row) <= most_risk);
            Some(challenger.filter(is_sure_gain).map_or(kept, |row| of_row(row, Replaced)))
        };
        self.groups_with_defaults().into_iter().filter_map(choose).collect()
    }

    /// What a reader of those choices should know.
    fn about_defaults(&self, rule: &DefaultRule) -> Vec<Finding> {
        let candidates = &self.candidates;
        let finding = |rows: Vec<usize>, words| {
            let places: Vec<_> = rows.iter().map(|&row| candidates.place(row)).collect();
            Finding::new(FindingDetail::UnclearDefault { groups: rows }, words, places)
        };
        if !candidates.binding().has_default_column() {
            let symptom = format!("The table lacks `{}`, so no default can be kept", rule.column);
            let remedy = "Each group's fastest row is taken. Add the column, or map it with `--column`.";
            return vec![finding(Vec::new(), Words::new(symptom, "", remedy))];
        }
        let (mut missing, mut several, mut namer) = (Vec::new(), Vec::new(), self.namer());
        for Group { rows, unpriced } in self.groups_with_defaults() {
            let defaults = rows.iter().filter(|&&row| candidates.is_default[row]);
            let distinct: foldhash::HashSet<_> = defaults.map(|&row| candidates.frame.identity(row)).collect();
            match distinct.len() + usize::from(!unpriced.is_empty()) {
                0 => missing.push(rows[0]),
                1 => {}
                _ => several.push(rows[0]),
            }
        }
        let remedy = "With none, the fastest row is taken. Of several, the one predicted fastest stands for them.";
        let (words, rows) =
            (unclear_defaults([&missing, &several, &[]], |row| namer.group(row), remedy), [missing, several].concat());
        let unscored = rule.margins.is_none().then(|| {
            let remedy =
                "Fit it without `--quick`, to runs that have timed defaults. `rank` still gives the fastest rows.";
            Words::new("The card was not validated against defaults, so every default is kept", "", remedy)
        });
        let unclear = (!rows.is_empty()).then(|| finding(rows, words));
        unclear.into_iter().chain(unscored.map(|words| finding(Vec::new(), words))).collect()
    }
}

/// The words for the groups with no default, with several, and with one that has no time.
pub(crate) fn unclear_defaults(groups: [&[usize]; 3], mut name: impl FnMut(usize) -> String, remedy: &str) -> Words {
    let faults = ["no default", "several defaults", "a default with no time"].into_iter().zip(groups);
    let worded = |(fault, groups): (&str, &[usize])| {
        let mut names: Vec<_> = groups.iter().take(MOST_NAMED).map(|&group| name(group)).collect();
        names.resize(groups.len(), String::new());
        let has = if groups.len() == 1 { "has" } else { "have" };
        (
            format!("{} {has} {fault}", counted(groups.len(), "group")),
            format!("{fault} for {}", text::list(names, MOST_NAMED)),
        )
    };
    let (counts, names): (Vec<_>, Vec<_>) = faults.filter(|(_, groups)| !groups.is_empty()).map(worded).unzip();
    Words::new(counts.join(", and "), names.join("; "), remedy)
}
