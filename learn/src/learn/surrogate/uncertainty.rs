//! Chooses the rows that most lower the variance of all the candidates' log times (Cohn, Ghahramani and Jordan, 1996).

use super::posterior::Posterior;
use super::state::{SearchState, Why};
use crate::linear::unrolled_dot;
use crate::parallel;

/// The candidates that stand for them all, and are chosen among.
const MOST_ROWS: usize = 768;

/// Up to `count` rows, the most informative first.
pub fn choose(standing: &SearchState, count: usize) -> Vec<(usize, Why)> {
    if let Some(chosen) = standing.first_choice(count) {
        return chosen;
    }
    let SearchState { space, timed, pending, open, .. } = *standing;
    // Each further run moves the sample along, so that no candidate is left out for good.
    let offered: Vec<_> = open.iter().cycle().skip(8 * timed.len()).take(open.len().min(MOST_ROWS)).copied().collect();
    let posterior = Posterior::new(space, timed);
    let mut doubts = posterior.doubts(&[&offered, pending].concat());
    (0..pending.len()).for_each(|index| _ = doubts.observe(offered.len() + index));
    let mut covariances = parallel::map(0..offered.len(), |place| doubts.with_all(place));

    let (mut left, mut chosen): (Vec<_>, _) = ((0..offered.len()).collect(), Vec::new());
    while chosen.len() < count {
        let worth = |&place: &usize| {
            unrolled_dot(&covariances[place], &covariances[place]) / doubts.variances[place].max(1e-12)
        };
        let Some((at, _)) = left.iter().map(worth).enumerate().min_by(|a, b| b.1.total_cmp(&a.1)) else { break };
        let place = left.remove(at);
        chosen.push((offered[place], Why::Unsure(doubts.variances[place].max(0.0).sqrt())));
        let shares = doubts.observe(place);
        for (row, own) in covariances.iter_mut().zip(&shares) {
            row.iter_mut().zip(&shares).for_each(|(covariance, other)| *covariance -= own * other);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::super::space::{Quantity, Space};
    use super::*;

    #[test]
    fn a_batch_goes_to_the_gaps_between_the_runs() {
        let sizes: Vec<_> = (0..100).map(|step| 1.05f64.powi(step)).collect();
        let space = Space::new(&[Quantity { values: &sizes, is_label: false }], vec![0; 100]);
        let gaps = [15..40, 60..85];
        let (open, measured): (Vec<_>, Vec<_>) =
            (0..100).partition(|row| row % 2 == 1 || gaps.iter().any(|gap| gap.contains(row)));
        let timed: Vec<_> = measured.into_iter().map(|row| (row, 0.2 * (row as f64 / 4.0).sin())).collect();
        let standing =
            SearchState { space: &space, timed: &timed, failed: &[], pending: &[], open: &open, risks: &[0.0; 100] };
        let chosen = choose(&standing, 2);
        assert!(gaps.iter().all(|gap| chosen.iter().any(|(row, _)| gap.contains(row))), "{chosen:?}");
    }
}
