//! The chance that a row fails: a logistic regression on the logarithms of its sizes, on single values, and on bumps
//! around failed runs.

use serde::{Deserialize, Serialize};

use crate::correction::process::kernel;
use crate::linear::{squared_distance, unrolled_dot};

/// The sum of a bump's inverse square lengths, at which it has fallen to about a sixth at a typical other row.
const BUMP_RELEVANCE: f64 = 6.0;

/// The log odds that a row fails. Columns are given by index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Risk {
    /// The columns of numbers.
    pub sizes: Vec<Size>,
    /// Single values, each after its column. Text is given by its hash.
    pub values: Vec<(usize, f64)>,
    /// The centres of the bumps, in the sizes' coordinates.
    pub bumps: Vec<Vec<f64>>,
    /// One for a constant, and then one for each of those.
    pub weights: Vec<f64>,
}

/// A column's standardised logarithm.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Size {
    /// The column.
    pub column: usize,
    /// Its least size but for zero.
    pub least: f64,
    /// The mean of its logarithm.
    pub centre: f64,
    /// The standard deviation of that.
    pub spread: f64,
}

impl Risk {
    /// Whether it can be applied to rows of this many columns.
    pub fn is_valid(&self, columns: usize) -> bool {
        self.sizes.iter().all(|size| size.column < columns && size.least > 0.0 && size.spread > 0.0)
            && self.values.iter().all(|&(column, _)| column < columns)
            && self.weights.len() == 1 + self.sizes.len() + self.values.len() + self.bumps.len()
    }

    /// The chance that the row with these values fails.
    pub fn chance(&self, value: impl Fn(usize) -> f64 + Copy) -> f64 {
        logistic(unrolled_dot(&self.terms(value), &self.weights))
    }

    pub fn coordinates(&self, value: impl Fn(usize) -> f64) -> impl Iterator<Item = f64> {
        self.sizes.iter().map(move |size| (logarithmic(value(size.column), size.least) - size.centre) / size.spread)
    }

    pub fn terms(&self, value: impl Fn(usize) -> f64 + Copy) -> Vec<f64> {
        let mut terms = Vec::with_capacity(1 + self.sizes.len() + self.values.len() + self.bumps.len());
        terms.push(1.0);
        terms.extend(self.coordinates(value));
        terms.extend(self.values.iter().map(|&(column, known)| f64::from(value(column) == known)));
        let relevance = BUMP_RELEVANCE / self.sizes.len() as f64;
        for centre in &self.bumps {
            terms.push(kernel((relevance * squared_distance(&terms[1..=self.sizes.len()], centre)).sqrt()));
        }
        terms
    }
}

pub fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-log_odds))
}

/// Sizes in logarithms. Zero, which often means "off", comes one doubling below the least size.
pub fn logarithmic(value: f64, least_size: f64) -> f64 {
    if value.abs() < least_size {
        value / least_size
    } else {
        (1.0 + libm::log2(value.abs() / least_size)).copysign(value)
    }
}
