//! A learned factor on a formula's time: `exp(strength * (trees + process))`.
//!
//! The strength is 1 among the measured runs, and falls to 0 away from them.

use serde::{Deserialize, Serialize};

use super::feature::{self, Feature};
use super::process::{self, Process};
use super::tree::{self, Tree};
use crate::engine::graph::Id;
use crate::engine::tape::Tape;
use crate::engine::vector::{Block, LANES, Machine, Outputs};
use crate::limits;
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::model::lower::Lowered;
use crate::parallel;
use crate::upgrade::{CORRECTED_FORMAT, NEWEST_FORMAT};

/// The factor has its full strength up to this log ratio outside the measured ranges: twice.
pub const NEAR: f64 = std::f64::consts::LN_2;
/// And none from this one: 16 times.
pub const FAR: f64 = 4.0 * std::f64::consts::LN_2;
/// Rows in one parallel job.
const JOB_ROWS: usize = 16 * LANES;

/// What a correction has learned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Factor {
    /// What it reads of each row.
    #[serde(serialize_with = "crate::layout::an_item_a_line")]
    pub features: Vec<Feature>,
    /// Where the runs were.
    #[serde(serialize_with = "crate::layout::an_item_a_line")]
    pub extents: Vec<Extent>,
    /// Boosted trees.
    #[serde(serialize_with = "crate::layout::an_item_a_line")]
    pub trees: Vec<Tree>,
    /// A Gaussian process, where the runs were few.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub process: Option<Process>,
    /// The weight at which it took in another card's factor, while it was learned.
    #[serde(skip)]
    pub carried_weight: f64,
}

/// The measured range of one feature.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Extent {
    /// The feature, by index.
    pub feature: usize,
    /// Its least value.
    pub least: f64,
    /// Its greatest value.
    pub most: f64,
    /// Distances are differences of `asinh(value / scale)`, which are log ratios well above this size.
    pub scale: f64,
}

impl Extent {
    /// How far outside a value is. One that is no number, as for an unseen label, is infinitely far.
    fn distance(&self, value: f64) -> f64 {
        if (self.least..=self.most).contains(&value) {
            return 0.0;
        }
        let nearest = if value < self.least { self.least } else { self.most };
        let distance = (libm::asinh(value / self.scale) - libm::asinh(nearest / self.scale)).abs();
        if distance.is_nan() { f64::INFINITY } else { distance }
    }
}

/// The factor for one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Applied {
    pub factor: f64,
    /// From 0, where the factor is 1, to 1 among the measured runs.
    pub strength: f64,
    /// From 0 within the measured ranges, to 1 from twice outside them.
    pub outside: f64,
}

impl Applied {
    pub const NONE: Self = Self { factor: 1.0, strength: 0.0, outside: 1.0 };
}

impl Factor {
    /// The columns that it reads directly, and whether it reads each as text.
    pub fn columns(&self) -> impl Iterator<Item = (&str, bool)> {
        self.features.iter().filter_map(Feature::column)
    }

    /// Whether it can be applied with a model that reads its [`Factor::columns`].
    pub fn is_valid(&self, model: &Model) -> bool {
        let count = self.features.len();
        (1..=limits::FEATURES).contains(&count)
            && self.features.iter().enumerate().all(|(index, feature)| feature.is_valid(&self.features[..index], model))
            && !self.extents.is_empty()
            && self.extents.iter().all(|extent| extent.feature < count && extent.scale > 0.0)
            && !self.trees.is_empty()
            && self.trees.iter().all(|tree| tree.is_valid(count) && tree.depth() == self.trees[0].depth())
            && self.process.as_ref().is_none_or(|process| process.is_valid(count))
    }

    /// The first format of a card that can hold it.
    pub fn format(&self) -> u32 {
        let has_alignments = self.features.iter().any(|feature| matches!(feature, Feature::Alignment(_)));
        let is_deep = self.trees.iter().any(|tree| tree.depth() > *tree::DEPTHS.start());
        if has_alignments || is_deep { NEWEST_FORMAT } else { CORRECTED_FORMAT }
    }

    /// The outputs of a tape for this factor: the formula's time, and then each feature.
    pub fn outputs(&self, model: &Model, lowered: &mut Lowered) -> Vec<Id> {
        [vec![lowered.prediction], feature::lower(&self.features, model, lowered)].concat()
    }

    /// The factor for one row's features. Allocates nothing.
    pub fn of_row(&self, features: &[f64]) -> Applied {
        let mean = self.process.as_ref().map_or(0.0, |process| process.mean(|index| features[index]));
        self.applied(tree::sum(&self.trees, features) + mean, |index| features[index])
    }

    /// The factors for the first `width` rows of a block of [`Factor::outputs`].
    pub fn of_block<'a>(&'a self, outputs: Outputs<'a>, width: usize) -> impl Iterator<Item = Applied> + 'a {
        let features: Vec<_> = (0..self.features.len()).map(|index| outputs.get(1 + index)).collect();
        let sums = tree::block_sums(&self.trees, &features);
        let means =
            self.process.as_ref().map_or([0.0; LANES], |process| process::block_means(process, &features, width));
        (0..width).map(move |lane| self.applied(sums[lane] + means[lane], |index| features[index][lane]))
    }

    /// The factors for some rows of a frame. `model` reads its columns, and has the coefficients `values`.
    pub fn of_rows(&self, model: &Model, values: &[f64], frame: &Frame, rows: &[usize]) -> Vec<Applied> {
        let mut lowered = Lowered::new(model, &frame.levels);
        let outputs = self.outputs(model, &mut lowered);
        let tape = Tape::compile(&lowered.graph, &outputs);
        let mut applied = vec![Applied::NONE; rows.len()];
        parallel::map(rows.chunks(JOB_ROWS).zip(applied.chunks_mut(JOB_ROWS)), |(rows, applied)| {
            let (mut machine, mut inputs) = (Machine::new(&tape, values), vec![Block::ZERO; tape.inputs().len()]);
            for (rows, applied) in rows.chunks(LANES).zip(applied.chunks_mut(LANES)) {
                tape.load(&frame.values, &std::array::from_fn(|lane| rows[lane.min(rows.len() - 1)]), &mut inputs);
                applied
                    .iter_mut()
                    .zip(self.of_block(machine.run(&inputs), rows.len()))
                    .for_each(|(out, row)| *out = row);
            }
        });
        applied
    }

    #[inline]
    fn applied(&self, log: f64, feature: impl Fn(usize) -> f64) -> Applied {
        let distance = self.extents.iter().map(|extent| extent.distance(feature(extent.feature))).fold(0.0, f64::max);
        let strength = ((FAR - distance) / (FAR - NEAR)).min(1.0);
        if strength > 0.0 && log.is_finite() {
            Applied { factor: libm::exp(strength * log), strength, outside: (distance / NEAR).min(1.0) }
        } else {
            Applied::NONE
        }
    }
}

/// The model that reads a factor's columns too, and asks a table for them.
pub fn reading(model: &Model, factor: &Factor) -> Model {
    let mut model = model.with_columns(factor.columns());
    let columns: Vec<_> = factor.columns().filter_map(|(name, _)| model.column(name)).collect();
    columns.into_iter().for_each(|column| model.columns[column].priced = true);
    model
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_factor_fades_to_one_between_twice_and_sixteen_times_the_measured_range() {
        let doubling = Tree { features: vec![0; 6], thresholds: vec![0.0; 6], leaves: vec![693_147; 64] };
        let factor = Factor {
            features: vec![Feature::Column("bytes".to_owned())],
            extents: vec![Extent { feature: 0, least: 100.0, most: 1000.0, scale: 1e-3 }],
            trees: vec![doubling],
            ..Factor::default()
        };
        let cases = [(100.0, 2.0), (2000.0, 2.0), (4000.0, 4f64.cbrt()), (12.5, 2f64.cbrt()), (16_000.0, 1.0)];
        for (bytes, expected) in cases {
            assert!((factor.of_row(&[bytes]).factor - expected).abs() < 1e-5, "{bytes}");
        }
        for bytes in [0.0, -5.0, 1e9, f64::INFINITY, f64::NAN] {
            assert_eq!(factor.of_row(&[bytes]), Applied::NONE);
        }
    }
}
