//! Finds columns that say how a run did among its alternatives, such as its rank, or its time over the best. They
//! hardly follow the time across problems, and yet they give every winner away.

use std::ops::Range;

use super::column::ColumnSample;
use crate::runs::distinguishing::count_combinations;
use crate::stats;

/// Fewer groups show nothing.
const LEAST_GROUPS: usize = 4;

/// For each of the `columns`, whether it is such a column. Each of the `groups` starts with its fastest run, and is
/// in order of time. `trusted` columns are known before a run.
pub fn find(times: &[f64], groups: &[Range<usize>], trusted: &[Vec<f64>], columns: &[ColumnSample]) -> Vec<bool> {
    let groups: Vec<_> = groups.iter().filter(|group| group.len() > 1).cloned().collect();
    if groups.len() < LEAST_GROUPS {
        return vec![false; columns.len()];
    }
    let counts_from_best =
        |column: &ColumnSample| !column.is_label() && counts_from_the_fastest(&column.values, times, &groups);
    let counting: Vec<_> = columns.iter().map(counts_from_best).collect();
    let others = columns.iter().zip(&counting).filter(|(_, counts)| !**counts).map(|(other, _)| &other.values[..]);
    let others: Vec<_> = trusted.iter().map(Vec::as_slice).chain(others).collect();
    let rows = || groups.iter().cloned().flatten();
    let has_few_values = |values: &[f64]| 3 * distinct(&[values], rows()) <= rows().count();

    // A setting may also put every group in order, but a rank is 1, 2, 3, and says nothing of what was run.
    let is_rank = |column: &ColumnSample| {
        let (values, count) = (&column.values[..], distinct(&[&column.values], rows()));
        let span = rows().map(|row| values[row] - values[groups[0].start]).fold(0.0, f64::max);
        let is_needless = |group: &&Range<usize>| {
            distinct(&others, (*group).clone()) == distinct(&[&others[..], &[values]].concat(), (*group).clone())
        };
        let spells_it =
            |other: &&[f64]| has_few_values(other) && distinct(&[other, values], rows()) == distinct(&[other], rows());
        column.is_named("rank")
            || count > 2
                && span == (count - 1) as f64
                && 10 * groups.iter().filter(is_needless).count() >= 9 * groups.len()
                && !others.iter().any(spells_it)
    };
    let is_relative = |column: &ColumnSample| !column.is_whole() && !has_few_values(&column.values) || is_rank(column);
    columns.iter().zip(counting).map(|(column, counts)| counts && is_relative(column)).collect()
}

/// Whether nearly every group's fastest run has the same value, from which the slower runs move one way.
fn counts_from_the_fastest(values: &[f64], times: &[f64], groups: &[Range<usize>]) -> bool {
    let of_fastest = || groups.iter().map(|group| values[group.start]);
    let usual = stats::median(of_fastest());
    let slower = groups.iter().flat_map(|group| group.clone().skip(1)).filter(|&row| times[row] > times[row - 1]);
    let steps: Vec<_> = slower.map(|row| values[row] - values[row - 1]).collect();
    let [up, down] = [1.0, -1.0].map(|sign| steps.iter().filter(|&step| sign * step > 0.0).count());
    10 * of_fastest().filter(|&value| Some(value) == usual).count() >= 9 * groups.len()
        && 4 * up.max(down) > steps.len()
        && 20 * up.min(down) <= up.max(down)
}

/// The number of different combinations of values that the columns have in some rows.
fn distinct(columns: &[&[f64]], rows: impl Iterator<Item = usize>) -> usize {
    count_combinations(columns, &Vec::from_iter(0..columns.len()), rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Twelve groups of four runs. Each column is a function of the group, and of the place in it.
    fn found(columns: &[&dyn Fn(usize, usize) -> f64]) -> Vec<bool> {
        let each = |value: &dyn Fn(usize, usize) -> f64| (0..48).map(|row| value(row / 4, row % 4)).collect::<Vec<_>>();
        let values: Vec<_> = columns.iter().map(|value| each(value)).collect();
        let columns: Vec<_> = values
            .iter()
            .map(|values| ColumnSample { name: "x".into(), values: values.clone(), levels: Vec::new() })
            .collect();
        let groups: Vec<_> = (0..12).map(|group| 4 * group..4 * group + 4).collect();
        find(&each(&|group, place| (10 + group + place) as f64), &groups, &[], &columns)
    }

    #[test]
    fn a_rank_and_a_ratio_to_the_best_are_found_beside_a_setting() {
        let tile = |group, place| f64::from(8 << ((group + place) % 4));
        let rank = |_, place| place as f64 + 1.0;
        let share_of_best = |group, place| (10 + group) as f64 / (10 + group + place) as f64;
        assert_eq!(found(&[&tile, &rank, &share_of_best]), [false, true, true]);
    }

    #[test]
    fn a_setting_or_a_count_may_put_every_group_in_order() {
        let passes = |_, place| place as f64 + 1.0;
        let [mode, threads] = [[7.0, 3.0, 9.0, 5.0], [8.0, 4.0, 2.0, 1.0]].map(|all| move |_, place: usize| all[place]);
        let bytes = |group, place| ((100 + group) * (1 + place)) as f64;
        assert_eq!(found(&[&passes]), [false]);
        assert_eq!(found(&[&passes, &mode, &bytes]), [false; 3]);
        assert_eq!(found(&[&threads, &bytes]), [false; 2]);
    }
}
