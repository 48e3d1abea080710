//! The few choices whose best is fastest over all the problems.
//!
//! This is the k-median problem. Each start adds choices greedily, and then swaps one for another while that gains. With every
//! choice as a start, the best pair is certain.

use crate::{parallel, stats};

/// Starts are added until one round of swaps on them all would read this many costs.
const MOST_WORK: usize = 100_000_000;

/// Up to `count` choices, each the one that adds most to those before it. `costs` has each choice's on each problem.
pub(super) fn keep(costs: Vec<Vec<f32>>, count: usize) -> Vec<usize> {
    let (all, problems) = (Vec::from_iter(0..costs.len()), costs[0].len());
    let (costs, count) = (Costs(costs), count.min(all.len()));
    let mut starts = stats::sorted_by(all.clone(), |&choice| costs.total(&costs.0[choice], choice));
    starts.truncate((MOST_WORK / (count * all.len() * problems)).max(1));
    let found = parallel::map(starts, |start| costs.swapped(costs.extended(vec![start], &all, count), &all));
    let (kept, _) = found.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a start");
    costs.extended(Vec::new(), &kept, count)
}

/// For each choice, its cost on each problem.
struct Costs(Vec<Vec<f32>>);

impl Costs {
    /// The total of `least`, were a choice added to those that give it.
    fn total(&self, least: &[f32], choice: usize) -> f64 {
        least.iter().zip(&self.0[choice]).map(|(least, &cost)| f64::from(least.min(cost))).sum()
    }

    /// The choice `among` some that adds most to those `kept`, and the total with it.
    fn best_addition(&self, kept: &[usize], among: &[usize]) -> (usize, f64) {
        let mut least = vec![f32::INFINITY; self.0[0].len()];
        for &choice in kept {
            least.iter_mut().zip(&self.0[choice]).for_each(|(least, &cost)| *least = least.min(cost));
        }
        let totals =
            among.iter().filter(|choice| !kept.contains(choice)).map(|&choice| (choice, self.total(&least, choice)));
        totals.min_by(|a, b| a.1.total_cmp(&b.1)).expect("one is left")
    }

    fn extended(&self, mut kept: Vec<usize>, among: &[usize], count: usize) -> Vec<usize> {
        while kept.len() < count {
            kept.push(self.best_addition(&kept, among).0);
        }
        kept
    }

    /// Replaces each choice in turn with the best for the others, until a whole round gains nothing.
    fn swapped(&self, mut kept: Vec<usize>, all: &[usize]) -> (Vec<usize>, f64) {
        let (mut total, mut idle) = (f64::INFINITY, 0);
        while idle < kept.len() {
            kept.remove(0);
            let (choice, with) = self.best_addition(&kept, all);
            kept.push(choice);
            (total, idle) = (with, if with < total { 0 } else { idle + 1 });
        }
        (kept, total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_specialists_replace_the_best_single_choice() {
        let costs = vec![vec![0.1, 0.1], vec![0.0, 1.0], vec![1.0, 0.0]];
        let kept = [1, 2, 5].map(|count| keep(costs.clone(), count));
        assert_eq!((&kept[0][..], kept[1].iter().sum::<usize>(), kept[2].len()), (&[0][..], 3, 3));
    }
}
