//! Learns a factor from some runs: boosted trees and, where the runs are few, a Gaussian process averaged with them.

use super::carry;
use super::derived::derived;
use super::ensemble::{PRODUCTS, boosted};
use super::feature_selection::needed_columns;
use super::training::{Examples, FeatureValues};
use super::{chip_offsets, new_chip, process};
use crate::correction::factor::{Extent, FAR, Factor};
use crate::correction::feature::{ALIGNMENT_BITS, Feature};
use crate::learn::surrogate::space::least_size;
use crate::progress::Monitor;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::{limits, stats};

pub use super::training::Subject;

/// Fewer runs teach nothing.
pub const LEAST_RUNS: usize = 8;
/// A size's alignment is a feature if it falls this often as the size rises. There are at most this many of them.
const LEAST_FALLS: usize = 3;
const MOST_ALIGNMENTS: usize = 24;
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
    settings: &Settings,
    monitor: &Monitor,
) -> Option<Factor> {
    let on_top =
        |carried: Factor| carry::product(learn_beyond(Some(&carried), subject, runs, settings, monitor)?, &carried);
    carried.and_then(on_top).or_else(|| learn_beyond(None, subject, runs, settings, monitor))
}

/// The factor for what the formula and a `known` factor leave.
fn learn_beyond(
    known: Option<&Factor>,
    subject: &Subject,
    runs: &Selection,
    settings: &Settings,
    monitor: &Monitor,
) -> Option<Factor> {
    let further = needed_columns(subject, runs, known, settings.seed);
    let mut training = Examples::new(&Subject { further: &further, ..*subject }, runs, known, settings.seed);
    if training.targets.len() < LEAST_RUNS {
        return None;
    }

    // Columns come before terms, so a model with very many terms loses only the last of those.
    training.features.truncate(limits::FEATURES - PRODUCTS - MOST_TIES);
    let chip = subject.model.file.chip.as_deref();
    let offsets = chip_offsets::take_out(&mut training, chip);
    let Examples { features, targets, groups, chips, .. } = &mut training;
    let is_chip = |own: &FeatureValues| new_chip::is_chip(&own.feature, chip);

    let has_process = known.is_some_and(|known| known.process.is_some());
    let for_process = (targets.len() <= PROCESS_RUNS && !has_process).then(|| {
        // A new chip has no place along that axis. The process passes over one that does not vary.
        let values = |own: &FeatureValues| if is_chip(own) { vec![0.0; targets.len()] } else { own.values.clone() };
        let features: Vec<_> = features.iter().map(|own| (scale(own), values(own))).collect();
        let groups: Vec<_> = groups.iter().flat_map(|group| group.clone().map(|_| group.start)).collect();
        (features, groups, targets.clone())
    });
    let mut extents = extents(features, chips);
    extents.retain(|extent| !is_chip(&features[extent.feature]));
    // The features of a known factor will join these.
    let is_new = |feature: &&Feature| features.iter().all(|own| own.feature != **feature || feature.parts().is_some());
    let joining = known.iter().flat_map(|known| &known.features).filter(is_new).count();
    let most_features = limits::FEATURES.saturating_sub(joining);
    let room = most_features.saturating_sub(features.len() + PRODUCTS).min(MOST_ALIGNMENTS);
    features.extend(Vec::from_iter(alignments(features).take(room)));
    let (process, trees) = rayon::join(
        || {
            for_process
                .and_then(|(features, groups, targets)| process::fit(&features, &groups, &targets, PROCESS_WEIGHT))
        },
        || boosted(&mut training, most_features, settings, monitor),
    );
    let mut trees = trees?;
    if process.is_some() {
        trees.iter_mut().for_each(|tree| tree.scale(1.0 - PROCESS_WEIGHT));
    }
    let features: Vec<_> = training.features.into_iter().map(|own| own.feature).collect();
    if let Some(place) = offsets {
        trees.extend(chip_offsets::trees(&features, place, trees.first()?.depth()));
    }
    trees.extend(new_chip::trees_for_new_chips(&trees, &features, chip));
    let factor = Factor { features, extents, trees, process, carried_weight: 0.0 };
    Some(factor).filter(|factor| !factor.extents.is_empty())
}

/// The alignment of each column or term of whole numbers that does not simply rise with it, as it does in a sweep of powers of two.
/// Kernels take fast paths for multiples of a tile, which no cut of the size itself sets apart.
fn alignments(features: &[FeatureValues]) -> impl Iterator<Item = FeatureValues> {
    features.iter().filter_map(|FeatureValues { feature, values }| {
        let (Feature::Column(name) | Feature::Term(name)) = feature else { return None };
        let mut sizes: Vec<_> =
            values.iter().map(|&value| (value.fract() == 0.0).then_some(value as u64)).collect::<Option<_>>()?;
        sizes.sort_unstable();
        let falls = sizes.windows(2).filter(|pair| alignment(pair[1] as f64) < alignment(pair[0] as f64));
        let values: Vec<_> = values.iter().map(|&value| alignment(value)).collect();
        // Where it gives a label away, the runs cannot tell their effects apart, and the label is the likelier cause.
        let mut labels = features.iter().filter(|own| matches!(own.feature, Feature::Label { .. }));
        let is_wanted = falls.count() >= LEAST_FALLS && !labels.any(|label| determines(&values, &label.values));
        is_wanted.then(|| FeatureValues { feature: Feature::Alignment(name.clone()), values })
    })
}

/// Whether `other` varies, and has one value for each of these `values`.
fn determines(values: &[f64], other: &[f64]) -> bool {
    let mut first = foldhash::HashMap::default();
    let is_fixed = values.iter().zip(other).all(|(value, own)| *first.entry(value.to_bits()).or_insert(own) == own);
    is_fixed && other.iter().any(|own| *own != other[0])
}

/// Of a whole number, as [`Feature::Alignment`] has it.
fn alignment(size: f64) -> f64 {
    f64::from(1u32 << (size as i64).trailing_zeros().min(ALIGNMENT_BITS))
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
fn extents(features: &mut Vec<FeatureValues>, chips: &[f64]) -> Vec<Extent> {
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
            .filter(|ratio| !ratio.is_data_sheet(chips))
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
