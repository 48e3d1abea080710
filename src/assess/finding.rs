//! Findings: each says a symptom, its likely cause and what to do. One kind is one message.

use serde::{Deserialize, Serialize};

/// The runs that a message names before it counts the rest.
pub(super) const NAMED: usize = 5;
/// The rows whose places a finding keeps.
const PLACED: usize = 1000;

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum), value(rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The model misses the runs by a wide margin.
    PoorFit,
    /// The search stopped before it had converged.
    NotConverged,
    /// Most coefficients are far from their priors, as when a unit is wrong.
    FarFromPriors,
    /// Runs faster than the published peak allows.
    AbovePeak,
    /// Time that does not move while the work doubles.
    FlatResponse,
    /// Repeats that disagree.
    NoisyRepeats,
    /// Runs far from what the rest imply.
    Outlier,
    /// Alternatives with the same quantities and different times.
    Indistinguishable,
    /// Nothing to rank.
    NoPairs,
    /// Rows that are not runs.
    Dropped,
    /// A last line that may have been cut short.
    Unterminated,
    /// A column that took its default beside a header much like its name.
    DefaultedColumn,
    /// Too few problems to hold out.
    FewProblems,
    /// Hardware figures that the runs do not determine.
    Undetermined,
    /// Coefficients of which only a combination is determined.
    Confounded,
    /// Coefficients that the runs limit from one side at most.
    OneSided,
    /// Coefficients that no run depends on.
    Unexercised,
    /// Candidates outside the measured range.
    OutOfRange,
}

impl FindingKind {
    /// Whether it fails `calibrate check`.
    pub fn fails_check(self) -> bool {
        matches!(self, Self::AbovePeak | Self::FlatResponse | Self::NoisyRepeats | Self::Outlier)
    }
}

impl std::fmt::Display for FindingKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Something that a reader of the card should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// What it is about.
    pub kind: FindingKind,
    /// The symptom, its likely cause and what to do.
    pub message: String,
    /// The file and line of each row concerned, up to a thousand. A saved card leaves them out, so
    /// that it does not change when rows are reordered.
    #[serde(skip)]
    pub rows: Vec<String>,
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, message: String) -> Self {
        Self { kind, message, rows: Vec::new() }
    }

    pub(crate) fn at(self, rows: impl IntoIterator<Item = String>) -> Self {
        Self { rows: rows.into_iter().take(PLACED).collect(), ..self }
    }
}

/// The first few of `items` in words, and a count of the rest, which are never described.
pub(crate) fn first_few<T>(items: &[T], describe: impl FnMut(&T) -> String) -> String {
    let named = items.iter().take(NAMED).map(describe).collect::<Vec<_>>().join("; ");
    if items.len() > NAMED { format!("{named}; and {} more", items.len() - NAMED) } else { named }
}
