//! Findings: each says a symptom, its likely cause and what to do. One kind is one message.

use serde::{Deserialize, Serialize};

use super::detail::FindingDetail;

/// The rows whose places a finding keeps.
const PLACED: usize = 1000;
/// A headline has its particulars only if it then has no more characters than this.
const LONGEST_HEADLINE: usize = 160;

/// What a [`Finding`] is about. A card lists them in this order, with first those that explain the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum), value(rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A column whose units differ, and were dropped.
    MixedUnits,
    /// Rows of statistics, such as a standard deviation, that were taken for times.
    SummaryRows,
    /// The model misses the runs by a wide margin.
    PoorFit,
    /// Too few runs, groups or pairs to support a claim.
    ThinEvidence,
    /// Errors with a pattern that is large enough to move a constant.
    LackOfFit,
    /// Two kinds of runs, two tables, or a counter and the times give one constant different values.
    Disagreement,
    /// A correction that did not help, and was dropped.
    NoCorrection,
    /// The search stopped before it had converged.
    NotConverged,
    /// Most coefficients are far from their priors, as when a unit is wrong.
    FarFromPriors,
    /// Priors that the runs show to be far off.
    ContradictedPrior,
    /// Runs faster than the published peak allows.
    AbovePeak,
    /// Time that does not move while the work doubles.
    FlatResponse,
    /// Runs that were stopped at a time limit.
    TimeLimit,
    /// A timer whose step is large against the shortest times.
    CoarseTimer,
    /// Repeats that disagree.
    NoisyRepeats,
    /// Runs far from what the rest imply.
    Outlier,
    /// Alternatives with the same quantities and different times.
    Indistinguishable,
    /// Nothing to rank.
    NoPairs,
    /// Groups with no default, with several, or with one that has no time.
    UnclearDefault,
    /// Rows that are not runs.
    Dropped,
    /// A last line that may have been cut short.
    Unterminated,
    /// A column that took its default beside a header much like its name.
    DefaultedColumn,
    /// A mapped column that nothing reads, or an observed one that is empty.
    UnusedColumn,
    /// Columns that a correction or a drafted formula was not given.
    LeftOutColumn,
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
    /// A card that is not as it was written.
    EditedCard,
    /// Candidates that cannot run, are likely not to, or have no predicted time.
    CannotRun,
    /// A changed coefficient whose effect the runs cannot vouch for.
    UnmeasuredChange,
    /// Groups that a total may count more or less often than is meant.
    UnclearCount,
    /// A card that is asked although its verdict is `reject`.
    RejectedCard,
    /// Candidates on a chip that no run was made on.
    NewChip,
}

impl FindingKind {
    pub(crate) fn of(detail: &FindingDetail) -> Self {
        match detail {
            FindingDetail::PoorFit { .. } => Self::PoorFit,
            FindingDetail::NotConverged { .. } => Self::NotConverged,
            FindingDetail::FarFromPriors { .. } => Self::FarFromPriors,
            FindingDetail::ContradictedPrior { .. } => Self::ContradictedPrior,
            FindingDetail::TooFewRuns { .. } | FindingDetail::FewRuns { .. } | FindingDetail::FewPairs { .. } => {
                Self::ThinEvidence
            }
            FindingDetail::LackOfFit { .. } | FindingDetail::FormulaMisses { .. } => Self::LackOfFit,
            FindingDetail::Disagreement { .. } => Self::Disagreement,
            FindingDetail::NoCorrection { .. } => Self::NoCorrection,
            FindingDetail::LeftOutColumns { .. } => Self::LeftOutColumn,
            FindingDetail::TimeLimit { .. } => Self::TimeLimit,
            FindingDetail::CoarseTimer { .. } => Self::CoarseTimer,
            FindingDetail::UnusedColumn { .. } | FindingDetail::EmptyCounters { .. } => Self::UnusedColumn,
            FindingDetail::CannotRun { .. } => Self::CannotRun,
            FindingDetail::MixedUnits { .. } => Self::MixedUnits,
            FindingDetail::SummaryRows { .. } => Self::SummaryRows,
            FindingDetail::UnmeasuredChange { .. } => Self::UnmeasuredChange,
            FindingDetail::UnclearCount { .. } => Self::UnclearCount,
            FindingDetail::RejectedCard => Self::RejectedCard,
            FindingDetail::NewChip { .. } => Self::NewChip,
            FindingDetail::EditedCard => Self::EditedCard,
            FindingDetail::AbovePeak { .. } => Self::AbovePeak,
            FindingDetail::FlatResponse { .. } => Self::FlatResponse,
            FindingDetail::NoisyRepeats { .. } => Self::NoisyRepeats,
            FindingDetail::Outlier { .. } => Self::Outlier,
            FindingDetail::Indistinguishable { .. } => Self::Indistinguishable,
            FindingDetail::NoPairs { .. } => Self::NoPairs,
            FindingDetail::UnclearDefault { .. } => Self::UnclearDefault,
            FindingDetail::Dropped { .. } => Self::Dropped,
            FindingDetail::Unterminated { .. } => Self::Unterminated,
            FindingDetail::DefaultedColumn { .. } => Self::DefaultedColumn,
            FindingDetail::FewProblems { .. } => Self::FewProblems,
            FindingDetail::UndeterminedHardware { .. }
            | FindingDetail::UndeterminedTimes { .. }
            | FindingDetail::UndeterminedChange { .. } => Self::Undetermined,
            FindingDetail::Confounded { .. } => Self::Confounded,
            FindingDetail::OneSided { .. } => Self::OneSided,
            FindingDetail::Unexercised { .. } => Self::Unexercised,
            FindingDetail::OutOfRange { .. } | FindingDetail::FarFromRuns { .. } => Self::OutOfRange,
        }
    }

    /// Whether it says that the fit was given other numbers than the table means.
    pub(crate) fn means_misread(self) -> bool {
        matches!(self, Self::MixedUnits | Self::SummaryRows)
    }

    /// Whether its message says where its first rows are.
    pub fn message_places_rows(self) -> bool {
        matches!(self, Self::Dropped | Self::Unterminated | Self::Undetermined | Self::OutOfRange | Self::CannotRun)
    }

    /// Whether it fails `calibrate check`.
    pub fn fails_check(self) -> bool {
        matches!(self, Self::AbovePeak | Self::FlatResponse | Self::NoisyRepeats | Self::Outlier | Self::TimeLimit)
            || self.means_misread()
    }

    /// Whether it says that the model misses the runs, so that its constants are not the hardware's.
    pub fn means_model_misses(self) -> bool {
        matches!(self, Self::PoorFit | Self::LackOfFit)
    }
}

impl std::fmt::Display for FindingKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Something that a reader of the card should know.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// What it is about.
    pub kind: FindingKind,
    /// The symptom, its likely cause and what to do.
    pub message: String,
    /// The symptom alone, as one short sentence.
    pub headline: String,
    /// What to do, which ends the message. It is empty in an older card.
    #[serde(default)]
    pub remedy: String,
    /// The file and line of each row concerned, up to a thousand. A saved card leaves them out,
    /// since they change when rows are reordered.
    #[serde(skip)]
    pub rows: Vec<String>,
    /// The facts that the message was worded from. A saved card leaves them out too.
    #[serde(skip)]
    pub detail: Option<FindingDetail>,
}

/// Goes by what a reader sees, so that a finding equals itself after its card is saved and loaded.
impl PartialEq for Finding {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.message, &self.rows) == (other.kind, &other.message, &other.rows)
    }
}

/// The parts of a finding's message.
pub(crate) struct Words {
    /// With no full stop.
    pub symptom: String,
    /// The runs or figures concerned, with no full stop; it may be empty.
    pub particulars: String,
    /// Whole sentences.
    pub remedy: String,
}

impl Words {
    pub fn new(symptom: impl Into<String>, particulars: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { symptom: symptom.into(), particulars: particulars.into(), remedy: remedy.into() }
    }
}

impl Finding {
    /// The same, with the name of the kind of runs that it is about.
    pub(crate) fn about(self, kind: &str) -> Self {
        Self {
            message: format!("`{kind}`: {}", self.message),
            headline: format!("`{kind}`: {}", self.headline),
            ..self
        }
    }

    pub(crate) fn new(detail: FindingDetail, words: Words, rows: impl IntoIterator<Item = String>) -> Self {
        let Words { symptom, particulars, remedy } = words;
        let whole = if particulars.is_empty() { format!("{symptom}.") } else { format!("{symptom}: {particulars}.") };
        let kind = FindingKind::of(&detail);
        // What `check` fails on is a list of rows, whose places follow the order of the file.
        let is_brief = whole.chars().count() <= LONGEST_HEADLINE && !kind.fails_check();
        Self {
            kind,
            message: format!("{whole} {remedy}"),
            headline: if is_brief { whole } else { format!("{symptom}.") },
            remedy,
            rows: rows.into_iter().take(PLACED).collect(),
            detail: Some(detail),
        }
    }
}
