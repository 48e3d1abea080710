//! Grows a correction's trees, and adds the features that their residuals call for.

use super::bins::Binned;
use super::boosting::Booster;
use super::capacity::Capacity;
use super::derived::{DerivedFeatures, derived};
use super::encodings::Label;
use super::loss::Loss;
use super::training::{Examples, FeatureValues};
use crate::correction::feature::Feature;
use crate::correction::tree::Tree;
use crate::progress::Monitor;
use crate::settings::Settings;
use crate::{parallel, stats};

/// A product or ratio of features is added after every few trees, up to this many. So is another order of a label.
pub(super) const PRODUCTS: usize = 24;
const ORDERS: usize = 24;
const TREES_FOR_EACH_FEATURE: usize = 4;

/// The trees. The features that are added, up to `most_features`, go into `training`.
pub(super) fn boosted(
    training: &mut Examples,
    most_features: usize,
    settings: &Settings,
    monitor: &Monitor,
) -> Option<Vec<Tree>> {
    let Examples { features, targets, times, groups, held_from, chips } = training;
    let (mut rng, mut capacity) = (stats::rng(settings.seed, "trees", 0), Capacity::new(targets.len()));
    let mut binned = parallel::map(&*features, |own| Binned::new(&own.values));
    let (mut search, mut labels) = (DerivedFeatures::new(*held_from, &mut rng), Vec::new());
    for (index, own) in features.iter().enumerate() {
        // A feature that orders the runs as an earlier one does would only be drawn twice as often.
        if binned[..index].iter().any(|earlier| earlier.bins == binned[index].bins) {
            binned[index].cuts.clear();
        } else if matches!(own.feature, Feature::Label { .. } | Feature::Alignment(_)) {
            labels.extend(Label::new(own));
        } else {
            search.offer(index, &own.values);
        }
    }
    let loss = Loss::new(times, targets, groups, settings.rank_weight);
    let (mut booster, mut trees) =
        (Booster::new(binned, targets.clone(), loss, capacity.depth, capacity.rate), Vec::new());
    while trees.len() < capacity.trees && !monitor.is_cancelled() {
        booster.learned_runs = if capacity.is_settled() { targets.len() } else { *held_from };
        let (round, step) = (trees.len() / TREES_FOR_EACH_FEATURE, trees.len() % TREES_FOR_EACH_FEATURE);
        let added: Option<FeatureValues> = match step {
            _ if features.len() >= most_features => None,
            0 if round < PRODUCTS => {
                let product = search.best(&booster.moments(), &mut rng).and_then(|product| derived(product, features));
                product.filter(|own| !own.is_data_sheet(chips)).inspect(|own| search.offer(features.len(), &own.values))
            }
            2 if round < ORDERS && !labels.is_empty() => {
                labels[round % labels.len()].reordered(&booster.features, &booster.moments(), &mut rng)
            }
            _ => None,
        };
        booster.features.extend(added.iter().map(|own| Binned::new(&own.values)));
        features.extend(added);
        trees.push(booster.grow(&mut rng)?);
        capacity.check(trees.len(), &booster.residuals[*held_from..]);
    }
    Some(trees)
}
