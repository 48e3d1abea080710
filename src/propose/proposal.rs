//! What a search found.

use indexmap::IndexMap;
use serde::Serialize;

use crate::runs::roles::role::LeftOut;
use crate::validation::score::Scores;
use crate::validation::units::Unit;

/// The additions that a search accepted, and what they are worth.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Proposal {
    /// The data set's name.
    pub name: String,
    /// The additions, in the order that they were found.
    pub changes: Vec<Change>,
    /// The scores on runs that the search never saw.
    pub unseen: Unseen,
    /// How many additions were found and are not proposed, because `unseen` showed no gain.
    pub withheld: usize,
    /// Whether the budget cut the search. Only then may the same input give another result.
    pub out_of_time: bool,
    /// Whether the search ended at [`Options::max_terms`](super::Options::max_terms), so that more additions may help.
    pub stopped_at_max_terms: bool,
    /// The columns that no addition could read.
    pub left_out: Vec<LeftOut>,
    /// The text of the model's file with every change made.
    pub model: String,
}

/// One addition to a model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The lines of the model file that it adds or replaces.
    pub lines: Vec<String>,
    /// Its coefficients, as the whole proposed model fits them.
    pub coefficients: IndexMap<String, f64>,
    /// The cross-validated scores with the changes before it.
    pub before: Scores,
    /// The same with this one too. These runs chose it, so they flatter it.
    pub after: Scores,
}

/// Scores on runs that played no part in choosing terms or fitting them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unseen {
    /// How the runs were kept unseen.
    pub method: Method,
    /// What was held out whole.
    pub unit: Unit,
    /// The runs that were scored.
    pub runs: usize,
    /// The sets that they were held out in.
    pub folds: usize,
    /// The model as it was.
    pub before: Scores,
    /// The model with what the search found.
    pub after: Scores,
}

/// How runs are kept from a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// The whole search was repeated without each fold, and may have found other terms there.
    CrossValidated,
    /// The one search never saw a share of the runs.
    HeldBack,
}
