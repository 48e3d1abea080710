//! Learns each row's chance of failing, where that beats one rate for all on rows that it never saw.

use super::surrogate::risk;
use super::surrogate::space::Quantity;
use crate::error::Result;
use crate::failures::risk::Risk;
use crate::stats;
use crate::validation::comparison::Difference;
use crate::validation::cross_validation::{Fold, Subset, cross_validate};

const FOLDS: usize = 5;
/// The most failed rows, and the most others, that are held out.
const MOST_JUDGED: usize = 1000;

/// Rows, and whether each failed.
struct Outcomes(Vec<(usize, bool)>);

impl Subset for Outcomes {
    fn only(&self, places: &[usize]) -> Self {
        Self(places.iter().map(|&place| self.0[place]).collect())
    }
}

impl Outcomes {
    fn rows(&self, failed: bool) -> Vec<usize> {
        self.0.iter().filter(|outcome| outcome.1 == failed).map(|outcome| outcome.0).collect()
    }
}

/// The same chance for every row, by Jeffreys's rule.
fn base_rate(failed: usize, ran: usize) -> Risk {
    Risk { weights: vec![stats::rounded(libm::log((failed as f64 + 0.5) / (ran as f64 + 0.5)))], ..Risk::default() }
}

/// Learns from rows that `failed` and rows that `ran`, each in no meaningful order.
pub fn learn(columns: &[Quantity], failed: &[usize], ran: &[usize]) -> Result<Risk> {
    let marked =
        |rows: &[usize], has_failed: bool| Vec::from_iter(rows.iter().take(MOST_JUDGED).map(|&row| (row, has_failed)));
    let outcomes = Outcomes([marked(failed, true), marked(ran, false)].concat());
    let fold = |fold: usize| {
        let (held, training) = (0..outcomes.0.len()).partition(|place| place % FOLDS == fold);
        Fold { training, held }
    };
    let learned = cross_validate(&outcomes, &[(0..FOLDS).map(fold).collect()], |training| {
        let (failed, ran) = (training.rows(true), training.rows(false));
        Ok([risk::learn(columns, &failed, &ran), base_rate(failed.len(), ran.len())])
    })?;
    // Brier's score.
    let loss = |risk: &Risk, &(row, has_failed): &(usize, bool)| {
        (risk.chance(|column| columns[column].values[row]) - f64::from(has_failed)).powi(2)
    };
    let [ours, theirs] = [0, 1].map(|which| {
        learned.predictions(outcomes.0.len(), |risks, held| {
            held.iter().map(|&place| loss(&risks[which], &outcomes.0[place])).collect()
        })
    });
    let difference = Difference::paired((0..outcomes.0.len()).map(|place| (place, ours[0][place], theirs[0][place])));
    let helps = difference.is_some_and(|difference| difference.is_gain());
    Ok(if helps { risk::learn(columns, failed, ran) } else { base_rate(failed.len(), ran.len()) })
}
