//! What a search found.

use indexmap::IndexMap;
use serde::Serialize;

use crate::assess::score::Scores;
use crate::assess::units::Unit;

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

/// A column that was not offered to the search.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// Its name.
    pub column: String,
    /// Why not.
    pub reason: Reason,
}

/// Why a column was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The measured time is mapped from it, or it from the time.
    Time,
    /// It follows the time as a rate or a second clock does.
    FollowsTime,
    /// The caller asked.
    Ignored,
    /// It holds neither numbers throughout nor at most 256 labels that recur in several problems.
    Text,
    /// Some table lacks it or has it twice, or its mapping fails.
    Incomplete,
    /// A term or coefficient has its name, or no expression can spell it.
    Name,
    /// The table has more columns than a search takes up.
    TooMany,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Time => "a source of the measured time",
            Self::FollowsTime => "follows the measured time; `--allow` one that is known before a run",
            Self::Ignored => "ignored",
            Self::Text => "neither numbers throughout nor at most 256 labels that recur",
            Self::Incomplete => "missing or repeated in some table",
            Self::Name => "a model cannot name it; rename it",
            Self::TooMany => "too many columns; `--ignore` others",
        })
    }
}
