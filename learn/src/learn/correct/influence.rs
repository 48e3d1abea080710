//! How much a factor moves the predictions, and along which of its features.

use serde::{Deserialize, Serialize};

use crate::bands::{Variance, bands, by_value};
use crate::correction::factor::Factor;
use crate::correction::feature::{self, Feature};
use crate::engine::tape::Tape;
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::model::lower::Lowered;
use crate::stats;

/// About this many runs are looked at, evenly spaced.
const MOST_RUNS: usize = 5000;
/// A feature is cut into about this many bands of equal count. A label has a band for each value.
const BANDS: usize = 8;
const LISTED: usize = 8;
/// A product is listed only if it explains this much more than either of its parts.
const PRODUCT_MARGIN: f64 = 0.05;
/// And only if it is made of at most this many features, since a longer one hints at nothing.
const MOST_FACTORS: usize = 3;

/// How much a correction moves the predictions for the runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Influence {
    /// The median of `|factor - 1|`.
    pub typical: f64,
    /// The factors that the middle 90% of the runs are between.
    #[serde(serialize_with = "crate::layout::on_one_line")]
    pub range: [f64; 2],
    /// What the factor follows most, strongest first.
    #[serde(serialize_with = "crate::layout::an_item_a_line")]
    pub follows: Vec<Followed>,
}

/// A quantity that a correction follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Followed {
    /// A column, a term, or a product of them. `formula` is the formula's time.
    pub quantity: String,
    /// The share of the log factor's variance that it explains alone.
    pub explains: f64,
}

/// A factor and its features on a sample of runs.
pub struct Sampled {
    pub rows: Vec<usize>,
    pub factors: Vec<f64>,
    /// By feature, and then by row.
    pub features: Vec<Vec<f64>>,
}

impl Sampled {
    /// `model` reads the factor's columns, and has the coefficients `values`.
    pub fn new(factor: &Factor, model: &Model, values: &[f64], frame: &Frame, rows: &[usize]) -> Self {
        let rows: Vec<_> = rows.iter().copied().step_by(rows.len().div_ceil(MOST_RUNS) | 1).collect();
        let mut lowered = Lowered::new(model, &frame.levels);
        let nodes = feature::lower(&factor.features, model, &mut lowered);
        Self {
            factors: factor.of_rows(model, values, frame, &rows).iter().map(|applied| applied.factor).collect(),
            features: Tape::compile(&lowered.graph, &nodes).evaluate(values, &frame.values, rows.len(), |at| rows[at]),
            rows,
        }
    }

    /// The sample's positions, in bands along a feature.
    pub fn bands(&self, factor: &Factor, feature: usize) -> Vec<Vec<usize>> {
        // Values that differ by rounding are equal.
        let values: Vec<_> = self.features[feature].iter().map(|&value| f64::from(value as f32)).collect();
        match factor.features[feature] {
            Feature::Label { .. } => by_value(&values),
            _ => bands(&values, BANDS, 1),
        }
    }

    /// The features that the factor follows most, each with the share of its variance that it explains.
    pub fn strongest(&self, factor: &Factor) -> Vec<(usize, f64)> {
        let logs: Vec<_> = self.factors.iter().map(|&factor| libm::log(factor)).collect();
        let explains = |feature: usize| {
            Variance::new(&self.bands(factor, feature), &logs).map_or(0.0, |variance| variance.explained())
        };
        // A product is judged against the best of all that it is made of.
        let (mut listed, mut best_within) = (Vec::new(), Vec::<f64>::new());
        let (mut lengths, names) = (Vec::<usize>::new(), feature::names(&factor.features));
        for (index, feature) in factor.features.iter().enumerate() {
            let (parts, length) = match feature {
                Feature::Product([a, b]) | Feature::Ratio([a, b]) => {
                    (best_within[*a].max(best_within[*b]) + PRODUCT_MARGIN, lengths[*a].saturating_add(lengths[*b]))
                }
                _ => (0.0, 1),
            };
            // A label may come in several orders, of which the first is that of its effect.
            let own =
                if length <= MOST_FACTORS && !names[..index].contains(&names[index]) { explains(index) } else { 0.0 };
            lengths.push(length);
            listed.extend((own > parts.max(0.01)).then_some((index, own)));
            best_within.push(own.max(parts - PRODUCT_MARGIN));
        }
        listed.sort_by(|a, b| b.1.total_cmp(&a.1));
        listed.dedup_by(|a, b| (a.1 - b.1).abs() < 1e-9);
        listed.truncate(LISTED);
        listed
    }

    pub fn influence(&self, factor: &Factor) -> Influence {
        let names = feature::names(&factor.features);
        let followed =
            |(index, share): (usize, f64)| Followed { quantity: names[index].clone(), explains: stats::rounded(share) };
        Influence {
            typical: stats::median(self.factors.iter().map(|factor| (factor - 1.0).abs())).unwrap_or(0.0),
            range: [0.05, 0.95].map(|share| stats::quantile(&mut self.factors.clone(), share).unwrap_or(1.0)),
            follows: self.strongest(factor).into_iter().map(followed).collect(),
        }
    }
}
