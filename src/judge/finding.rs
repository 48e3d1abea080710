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
    /// A column's units differ between rows, and a mapping drops them.
    MixedUnits,
    /// Rows of statistics, such as a standard deviation, were taken for times.
    SummaryRows,
    /// The mean error is over 20% or the regret over 10%, and not only because of a few outliers.
    ///
    /// The scores are the held-out ones, if there are any. A few outliers means one, or up to 5% of the runs, or 2%
    /// beside a `lack_of_fit`.
    PoorFit,
    /// There are under 8 runs, no more runs than coefficients, or too few untied pairs to rank.
    ///
    /// Ranking needs 10 untied pairs, 4 groups with such a pair if there are more groups, and no fewer of those than
    /// groups that are all ties.
    ThinEvidence,
    /// The errors have a pattern: fitting part of the runs alone moves a constant by over 15%.
    ///
    /// The move must also be over three standard errors. The test cannot see a fault that is the same in all runs, or a
    /// missing column that follows none of the others.
    LackOfFit,
    /// Two tables, or a counter and the times, give one constant different values.
    Disagreement,
    /// A correction did not help on held-out runs, and was dropped.
    NoCorrection,
    /// The search stopped before it converged.
    NotConverged,
    /// The median fitted coefficient is over 200 times off its prior, as when a unit is wrong.
    FarFromPriors,
    /// A prior is over 30 times outside its coefficient's interval.
    ContradictedPrior,
    /// A run is faster than the published peak allows.
    AbovePeak,
    /// A time stays within 1% while a size doubles and the model predicts a rise.
    FlatResponse,
    /// Runs pile up at one time, as if stopped at a limit. They are not fitted or scored, unless you give
    /// `--time-limit=false`.
    TimeLimit,
    /// The timer's step is 5% or more of the time of a tenth of the runs.
    CoarseTimer,
    /// A run's repeats differ by over 3%, and by more than noise explains.
    NoisyRepeats,
    /// A run is far from what the others imply, or the fit left it out.
    ///
    /// Far means over 6 robust standard deviations, over a factor of 1.25, and more than chance would give among so few
    /// runs.
    Outlier,
    /// Alternatives have the same model inputs but different times.
    Indistinguishable,
    /// The model has groups, but nothing in them can be ranked.
    NoPairs,
    /// A group has no default, several, or one with no time.
    UnclearDefault,
    /// Rows were dropped.
    Dropped,
    /// The last line may have been cut short.
    Unterminated,
    /// A column took its default, and a header looks like its name misspelt.
    DefaultedColumn,
    /// Nothing reads a mapping, or an observed column is empty.
    UnusedColumn,
    /// Some columns were kept from a correction or a drafted formula.
    LeftOutColumn,
    /// There are under 4 problems, so validation holds out single runs.
    FewProblems,
    /// A hardware figure is undetermined, or a prediction depends on a coefficient that is.
    Undetermined,
    /// The runs determine only a combination of some coefficients.
    Confounded,
    /// The runs bound a coefficient on one side at most.
    OneSided,
    /// No run depends on a coefficient.
    Unexercised,
    /// Candidates lie far from the measured runs.
    OutOfRange,
    /// The card was edited after it was written.
    EditedCard,
    /// Candidates cannot run, are likely to fail, or have no predicted time.
    CannotRun,
    /// The runs do not show the effect of a change made by `--set`.
    UnmeasuredChange,
    /// A total may count some groups more or less often than you mean.
    UnclearCount,
    /// The card in use has the grade `reject`.
    RejectedCard,
    /// Candidates are on a chip that has no runs.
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
