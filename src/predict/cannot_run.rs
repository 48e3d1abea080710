//! Warnings about rows that cannot run, or may not.

use super::exclusion::Exclusion;
use crate::error::Error;
use crate::judge::detail::FindingDetail;
use crate::judge::finding::{Finding, Words};
use crate::read::candidates::Candidates;
use crate::text::{counted, percent};
use crate::validation::score::ranking_key;

/// The rows that are predicted the fastest of their groups, and yet do not come first. Each group is in order of rank.
pub(super) fn outranked(groups: &[Vec<usize>], predicted: &[f64], excluded: &[Option<Exclusion>]) -> Vec<usize> {
    let of_group = |group: &Vec<usize>| {
        let fastest =
            group.iter().copied().min_by(|&a, &b| ranking_key(predicted[a]).total_cmp(&ranking_key(predicted[b])));
        fastest.filter(|&row| row != group[0] && excluded[group[0]].is_none())
    };
    groups.iter().filter_map(of_group).collect()
}

/// A warning for each reason that excludes some rows. `unpriced` says why the first such row has no time.
pub(super) fn excluded(
    candidates: &Candidates,
    excluded: &[Option<Exclusion>],
    outranked: &[usize],
    unpriced: Option<Error>,
) -> Vec<Finding> {
    let warning = |why: Exclusion| {
        let rows: Vec<_> = (0..excluded.len()).filter(|&row| excluded[row] == Some(why)).collect();
        let (count, first) = (counted(rows.len(), "row"), format!("first at {}", candidates.place(*rows.first()?)));
        let first = match outranked.iter().filter(|&&row| excluded[row] == Some(why)).count() {
            0 => first,
            groups => format!("{first}; it is the row predicted fastest in {}", counted(groups, "group")),
        };
        let words = match why {
            Exclusion::Invalid => {
                Words::new(format!("`valid` is false for {count}"), first, "Such a row is ranked last, and never wins.")
            }
            Exclusion::Failed => {
                Words::new(format!("A run has failed for {count}"), first, "Such a row is ranked last, and never wins.")
            }
            Exclusion::Unpriced => Words::new(
                format!("Left {count} without a prediction"),
                unpriced.as_ref()?.message(),
                "Correct the term, or rule such rows out with `valid`.",
            ),
        };
        Some(finding(candidates, rows, words))
    };
    let mut warnings: Vec<_> =
        [Exclusion::Unpriced, Exclusion::Invalid, Exclusion::Failed].into_iter().filter_map(warning).collect();
    let has_no_winner = |group: &Vec<usize>| group.iter().all(|&row| excluded[row].is_some());
    let groups = if warnings.is_empty() { Vec::new() } else { candidates.grouped() };
    let firsts: Vec<_> = groups.into_iter().filter(has_no_winner).map(|group| group[0]).collect();
    if let Some(&first) = firsts.first() {
        let symptom = format!("No row can win in {}", counted(firsts.len(), "group"));
        let words =
            Words::new(symptom, format!("first at {}", candidates.place(first)), "Add an alternative that can run.");
        warnings.push(finding(candidates, firsts, words));
    }
    warnings
}

/// The warning for `winners` that are more likely to fail than to run, if there are any.
pub(super) fn risky_winners(candidates: &Candidates, winners: impl Iterator<Item = (usize, f64)>) -> Option<Finding> {
    let risky = winners.filter(|&(row, p_fail)| p_fail > 0.5 && candidates.attempts[row].time().is_none());
    let (rows, chances): (Vec<_>, Vec<_>) = risky.unzip();
    let words = Words::new(
        format!("The winner is likely to fail in {}", counted(rows.len(), "group")),
        format!("first at {}, where `p_fail` is {}", candidates.place(*rows.first()?), percent(chances[0])),
        "Measure it again, state the limit in `valid`, or choose among more rows with `--top`.",
    );
    Some(finding(candidates, rows, words))
}

fn finding(candidates: &Candidates, rows: Vec<usize>, words: Words) -> Finding {
    let places = rows.clone().into_iter().map(|row| candidates.place(row));
    Finding::new(FindingDetail::CannotRun { rows }, words, places)
}
