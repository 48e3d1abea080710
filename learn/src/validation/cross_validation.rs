//! Cross-validation of any learner.
//!
//! A learner is a function from runs to a predictor. It is handed a fold's training runs alone, so whatever it chooses,
//! encodes or fits cannot depend on a held-out time.

use crate::error::Result;
use crate::parallel;
use crate::runs::selection::Selection;

/// Runs, of which a learner can be given a part.
pub trait Subset: Sync {
    /// The given runs alone, which are in ascending order.
    fn only(&self, runs: &[usize]) -> Self;
}

impl Subset for Selection {
    fn only(&self, runs: &[usize]) -> Self {
        self.filter(|member| runs.binary_search(&(member.run as usize)).is_ok())
    }
}

/// The runs to learn from, and those to predict. Both are in ascending order.
#[derive(Clone, Debug)]
pub struct Fold {
    pub training: Vec<usize>,
    pub held: Vec<usize>,
}

/// What a learner made of each fold.
pub struct CrossValidation<P> {
    /// For each split, each fold's held-out runs and its predictor.
    pub splits: Vec<Vec<(Vec<usize>, P)>>,
}

pub fn cross_validate<R: Subset, P: Send>(
    runs: &R,
    splits: &[Vec<Fold>],
    learn: impl Fn(R) -> Result<P> + Sync,
) -> Result<CrossValidation<P>> {
    let of_fold = |fold: &Fold| Ok((fold.held.clone(), learn(runs.only(&fold.training))?));
    let learned = parallel::map(splits, |folds| parallel::map(folds, of_fold));
    // The first error in this order, whichever thread met one first.
    Ok(CrossValidation { splits: learned.into_iter().map(Result::from_iter).collect::<Result<_>>()? })
}

impl<P: Sync> CrossValidation<P> {
    /// For each split, the prediction for each of `count` runs by the fold that held it out; NaN where none did.
    pub fn predictions(&self, count: usize, predict: impl Fn(&P, &[usize]) -> Vec<f64> + Sync) -> Vec<Vec<f64>> {
        let of_split = |folds: &Vec<(Vec<usize>, P)>| {
            let by_fold = parallel::map(folds, |(held, predictor)| predict(predictor, held));
            let mut pooled = vec![f64::NAN; count];
            for ((held, _), values) in folds.iter().zip(by_fold) {
                held.iter().zip(values).for_each(|(&run, value)| pooled[run] = value);
            }
            pooled
        };
        parallel::map(&self.splits, of_split)
    }
}
