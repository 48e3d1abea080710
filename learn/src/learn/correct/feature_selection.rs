//! Chooses which further columns a correction reads. Every table that it prices must then have them, so one is taken only
//! where small ensembles do worse on held-out problems when they are averaged over shuffles of its values. One shuffle alone,
//! as in Breiman (2001), would add as much error again as the column removes.

use rand::seq::SliceRandom;

use super::bins::Binned;
use super::boosting::Booster;
use super::loss::Loss;
use super::training::{Examples, Subject};
use crate::correction::factor::Factor;
use crate::correction::tree::{self, DEPTHS, Tree};
use crate::engine::vector::{Block, LANES};
use crate::parallel;
use crate::runs::selection::Selection;
use crate::stats;
use crate::validation::comparison::{Comparison, Difference, VISIBLE};
use crate::validation::cross_validation::cross_validate;
use crate::validation::score::log_error;
use crate::validation::units::Units;

/// It looks at a quarter of the runs, within these limits. A column that matters in few runs shows only among many.
const RUNS: [usize; 2] = [3000, 12_000];
const FOLDS: usize = 4;
const TREES: usize = 100;
const RATE: f64 = 0.2;
const SHUFFLES: usize = 4;

/// Trees, with labels encoded from their own training runs, and their features in every run of the sample.
struct Ensemble {
    /// The column of each feature that is one.
    columns: Vec<Option<usize>>,
    values: Vec<Vec<f64>>,
    trees: Vec<Tree>,
}

/// The subject's further columns, without those that its runs do not need.
pub(super) fn needed_columns(subject: &Subject, runs: &Selection, known: Option<&Factor>, seed: u64) -> Vec<usize> {
    let optional = subject.optional_columns();
    if optional.is_empty() {
        return subject.further.to_vec();
    }
    let sample = subject.runs.only(&Vec::from_iter(runs.sample((runs.len() / 4).clamp(RUNS[0], RUNS[1]), seed).runs()));
    let (subject, all) = (Subject { runs: &sample, ..*subject }, Vec::from_iter(0..sample.len()));
    let (units, mut rng) =
        (Units::to_hold_out(subject.model, &sample, Selection::all(&sample)), stats::rng(seed, "columns", 0));
    let learn = |training: Selection| Ok(Ensemble::new(&subject, &training, known, seed));
    let ensembles =
        cross_validate(&units.runs, &[units.folds(FOLDS, &mut rng)], learn).expect("an ensemble cannot fail");
    let orders = [(); SHUFFLES].map(|()| {
        let mut order = all.clone();
        order.shuffle(&mut rng);
        order
    });

    let formula = subject.times(known, &all);
    let predicted = |shuffled: &[usize], orders: &[Vec<usize>]| {
        let sums = |order: &Vec<usize>| ensembles.predictions(all.len(), |own, held| own.sums(held, shuffled, order));
        let logs: Vec<_> = orders.iter().flat_map(sums).collect();
        let factor = |run: usize| libm::exp(logs.iter().map(|logs| logs[run]).sum::<f64>() / logs.len() as f64);
        [Vec::from_iter(all.iter().map(|&run| formula[run] * factor(run)))]
    };
    let intact = predicted(&[], std::slice::from_ref(&all));
    let worth =
        |columns: &[usize]| Comparison::new(&sample, &units, [&intact, &predicted(columns, &orders)], log_error).error;
    let each_alone = parallel::filter_map(optional, |column| Some((column, worth(&[column])?))).into_iter();
    let doubted = stats::sorted_by(each_alone.filter(|(_, worth)| !worth.is_gain()), |(_, worth)| worth.theirs);
    // Columns that stand in for each other, or that each add a little, show their worth only together. So as many of the
    // weakest are dropped as can go at once with no sure loss.
    let doubted: Vec<_> = doubted.into_iter().map(|(column, _)| column).collect();
    let is_sure =
        |worth: Difference| worth.theirs - worth.ours > VISIBLE && worth.interval.is_some_and(|[_, high]| high < 0.0);
    let can_go = |&count: &usize| !worth(&doubted[..count]).is_some_and(is_sure);
    let dropped =
        if can_go(&doubted.len()) { doubted.len() } else { Vec::from_iter(1..doubted.len()).partition_point(can_go) };
    subject.further.iter().copied().filter(|column| !doubted[..dropped].contains(column)).collect()
}

impl Ensemble {
    fn new(subject: &Subject, training: &Selection, known: Option<&Factor>, seed: u64) -> Self {
        let Examples { features, targets, .. } = Examples::new(subject, training, known, seed);
        let (binned, count) =
            (features.iter().map(|own| Binned::new(&own.values)).collect(), if targets.is_empty() { 0 } else { TREES });
        let (mut booster, mut rng) =
            (Booster::new(binned, targets, Loss::default(), *DEPTHS.start(), RATE), stats::rng(seed, "columns", 1));
        let trees = (0..count).map_while(|_| booster.grow(&mut rng)).collect();
        let features: Vec<_> = features.into_iter().map(|own| own.feature).collect();
        let columns = features.iter().map(|feature| subject.model.column(feature.column()?.0)).collect();
        Self { columns, values: subject.evaluate(&features, &Vec::from_iter(0..subject.runs.len())), trees }
    }

    /// The sum of the trees for some runs, with the `shuffled` columns of other runs, as `order` pairs them.
    fn sums(&self, runs: &[usize], shuffled: &[usize], order: &[usize]) -> Vec<f64> {
        let of_block = |runs: &[usize]| {
            let block = |(values, column): (&Vec<f64>, &Option<usize>)| {
                let is_shuffled = column.is_some_and(|column| shuffled.contains(&column));
                let value = |run: usize| values[if is_shuffled { order[run] } else { run }];
                Block(std::array::from_fn(|lane| value(runs[lane.min(runs.len() - 1)])))
            };
            let blocks: Vec<_> = self.values.iter().zip(&self.columns).map(block).collect();
            tree::block_sums(&self.trees, &Vec::from_iter(&blocks)).into_iter().take(runs.len())
        };
        runs.chunks(LANES).flat_map(of_block).collect()
    }
}
