//! Learns a factor from some runs: boosted trees and, where the runs are few, a Gaussian process averaged with them.

use super::bins::Binned;
use super::boosting::Booster;
use super::carry;
use super::derived::DerivedFeatures;
use super::feature_selection::needed_columns;
use super::process;
use super::training::{Examples, FeatureValues};
use crate::correction::factor::{Extent, FAR, Factor};
use crate::correction::feature::Feature;
use crate::correction::tree::Tree;
use crate::learn::surrogate::space::least_size;
use crate::parallel;
use crate::progress::Monitor;
use crate::runs::selection::Selection;
use crate::{limits, stats};

pub use super::training::Subject;

/// Fewer runs teach nothing.
pub const LEAST_RUNS: usize = 8;
const TREES: usize = 400;
/// The learning rate is this at 1,000 runs. It grows as their cube root, since more runs bear a closer fit.
const RATE: f64 = 0.12;
const MOST_RATE: f64 = 0.3;
/// A product or ratio of features is added after every few trees, up to this many.
const PRODUCTS: usize = 24;
const TREES_FOR_EACH_PRODUCT: usize = 4;
/// The most ratios that are added to mark out where the runs were.
const MOST_TIES: usize = 16;
/// Up to this many runs, a Gaussian process is fitted too, and has this weight against the trees.
const PROCESS_RUNS: usize = 500;
const PROCESS_WEIGHT: f64 = 0.6;

/// The factor that the runs show, on top of any that is `carried` over; `None` if they are too few, or do not differ.
pub fn learn(
    subject: &Subject,
    runs: &Selection,
    carried: Option<Factor>,
    seed: u64,
    monitor: &Monitor,
) -> Option<Factor> {
    let on_top =
        |carried: Factor| carry::product(learn_beyond(Some(&carried), subject, runs, seed, monitor)?, &carried);
    carried.and_then(on_top).or_else(|| learn_beyond(None, subject, runs, seed, monitor))
}

/// The factor for what the formula and a `known` factor leave.
fn learn_beyond(
    known: Option<&Factor>,
    subject: &Subject,
    runs: &Selection,
    seed: u64,
    monitor: &Monitor,
) -> Option<Factor> {
    let further = needed_columns(subject, runs, known, seed);
    let mut training = Examples::new(&Subject { further: &further, ..*subject }, runs, known, seed);
    if training.targets.len() < LEAST_RUNS {
        return None;
    }

    // Columns come before terms, so a model with very many terms loses only the last of those.
    training.features.truncate(limits::FEATURES - PRODUCTS - MOST_TIES);
    let Examples { features, targets, groups, .. } = &mut training;

    let has_process = known.is_some_and(|known| known.process.is_some());
    let process = (targets.len() <= PROCESS_RUNS && !has_process).then(|| {
        let features: Vec<_> = features.iter().enumerate().map(|(at, own)| (at, scale(own), &own.values[..])).collect();
        let groups: Vec<_> = groups.iter().flat_map(|group| group.clone().map(|_| group.start)).collect();
        process::fit(&features, &groups, targets, PROCESS_WEIGHT)
    });
    let process = process.flatten();
    let extents = extents(features);
    let weight = if process.is_some() { 1.0 - PROCESS_WEIGHT } else { 1.0 };
    let trees = boosted(&mut training, weight, seed, monitor)?;
    let features = training.features.into_iter().map(|own| own.feature).collect();
    let factor = Factor { features, extents, trees, process, carried_weight: 0.0 };
    Some(factor).filter(|factor| !factor.extents.is_empty())
}

/// The trees, with their leaves times `weight`. The products that they use are added to the features.
fn boosted(training: &mut Examples, weight: f64, seed: u64, monitor: &Monitor) -> Option<Vec<Tree>> {
    let Examples { features, targets, groups, .. } = training;
    let rate = (RATE * libm::cbrt(targets.len() as f64 / 1000.0)).min(MOST_RATE);
    let mut rng = stats::rng(seed, "trees", 0);
    let mut binned = parallel::map(&*features, |own| Binned::new(&own.values));
    let mut search = DerivedFeatures::new(targets.len(), &mut rng);
    for (index, own) in features.iter().enumerate() {
        // A feature that orders the runs as an earlier one does would only be drawn twice as often.
        if binned[..index].iter().any(|earlier| earlier.bins == binned[index].bins) {
            binned[index].cuts.clear();
        } else if !matches!(own.feature, Feature::Label { .. }) {
            search.offer(index, &own.values);
        }
    }
    let (mut booster, mut trees) = (Booster::new(binned, targets.clone(), groups, rate), Vec::new());
    for index in (0..TREES).take_while(|_| !monitor.is_cancelled()) {
        let is_due = index % TREES_FOR_EACH_PRODUCT == 0 && index / TREES_FOR_EACH_PRODUCT < PRODUCTS;
        let product = is_due.then(|| search.best(&booster.moments(), &mut rng)).flatten();
        if let Some(own) = product.and_then(|product| derived(product, features)) {
            search.offer(features.len(), &own.values);
            booster.features.push(Binned::new(&own.values));
            features.push(own);
        }
        trees.push(booster.grow(weight, &mut rng)?);
    }
    Some(trees)
}

/// A product or ratio of the features, unless it overflows.
fn derived(feature: Feature, features: &[FeatureValues]) -> Option<FeatureValues> {
    let ([a, b], combine): (_, fn(f64, f64) -> f64) = match feature {
        Feature::Product(parts) => (parts, |a, b| a * b),
        Feature::Ratio(parts) => (parts, |a, b| a / b),
        _ => return None,
    };
    let values: Vec<_> = features[a].values.iter().zip(&features[b].values).map(|(&a, &b)| combine(a, b)).collect();
    values.iter().all(|value| value.is_normal()).then_some(FeatureValues { feature, values })
}

fn range(values: &[f64]) -> [f64; 2] {
    values.iter().fold([f64::MAX, f64::MIN], |[least, most], &value| [least.min(value), most.max(value)])
}

/// The size above which a feature is taken in logarithms. For one that is always positive, it is small enough to
/// put zero far outside the measured range.
fn scale(own: &FeatureValues) -> f64 {
    /// Shares below this are all alike.
    const SMALL_SHARE: f64 = 0.05;
    let least_size = least_size(own.values.iter().copied());
    let scale = match own.feature {
        Feature::Label { .. } => 1.0,
        Feature::Share(_) => SMALL_SHARE,
        _ if range(&own.values)[0] > 0.0 => least_size / libm::exp(FAR),
        _ => least_size,
    };
    stats::rounded(scale)
}

/// Where the runs were: the range of each column, and of the ratio of columns that were swept together, as the
/// sides of square matrices are. Those ratios are added to the features.
fn extents(features: &mut Vec<FeatureValues>) -> Vec<Extent> {
    let width = |own: &FeatureValues| {
        let [least, most] = range(&own.values);
        if least > 0.0 { libm::log(most / least) } else { 0.0 }
    };
    let mut bounded: Vec<_> = (0..features.len()).filter(|&at| features[at].feature.column().is_some()).collect();
    let is_swept = |&at: &usize| matches!(features[at].feature, Feature::Column(_)) && width(&features[at]) > FAR / 2.0;
    let swept: Vec<_> = bounded.iter().copied().filter(is_swept).collect();
    let tie_to_earlier = |(place, &column): (usize, &usize)| {
        let ratios = swept[..place].iter().filter_map(|&other| derived(Feature::Ratio([column, other]), features));
        ratios
            .min_by(|a, b| width(a).total_cmp(&width(b)))
            .filter(|ratio| width(ratio) < width(&features[column]) / 2.0)
    };
    let ties: Vec<_> = swept.iter().enumerate().filter_map(tie_to_earlier).take(MOST_TIES).collect();
    bounded.extend(features.len()..features.len() + ties.len());
    features.extend(ties);
    let extent = |feature: usize| {
        let [least, most] = range(&features[feature].values);
        Extent { feature, least, most, scale: scale(&features[feature]) }
    };
    bounded.into_iter().map(extent).collect()
}
