//! Findings as data. A later stage words them.

use std::collections::{BTreeMap, BTreeSet};

use super::time_limit::TimeLimit;
use crate::learn::fit::solver::Stop;
use crate::runs::origin::Origin;
use crate::validation::score::Scores;

/// The facts behind a [`Finding`](crate::Finding).
///
/// A run is an index into [`DataSet::times`](crate::DataSet::times), and a candidate is an index
/// into [`Predictions::rows`](crate::Predictions::rows).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FindingDetail {
    /// The model misses the runs by a wide margin.
    #[non_exhaustive]
    PoorFit {
        /// The scores that show it.
        scores: Scores,
        /// Whether they are held out, not on the fit.
        held_out: bool,
        /// The scores without the outliers, where those are many and the rest fit well.
        without_outliers: Option<Scores>,
    },
    /// Two sets of observations, each fitted alone, give one constant different values.
    #[non_exhaustive]
    Disagreement {
        /// The coefficient or hardware figure.
        name: String,
        /// What each is, in words, and the value that it gives.
        sides: [(String, f64); 2],
        /// The card's value.
        fitted: f64,
    },
    /// The search ended short of a minimum.
    #[non_exhaustive]
    NotConverged {
        /// Why it ended.
        stop: Stop,
    },
    /// Most coefficients are far from their priors.
    #[non_exhaustive]
    FarFromPriors {
        /// The median factor between a fitted coefficient and its prior.
        factor: f64,
    },
    /// The runs put some coefficients far from their priors.
    #[non_exhaustive]
    ContradictedPrior {
        /// Their names.
        coefficients: Vec<String>,
    },
    /// The fit can pass through every run, so nothing shows the noise.
    #[non_exhaustive]
    TooFewRuns {
        /// The runs that were fitted.
        runs: usize,
    },
    /// Rows are faster than the published peak allows.
    #[non_exhaustive]
    AbovePeak {
        /// The worst first. `expected` is the least time that the peak allows.
        rows: Vec<SuspectRow>,
    },
    /// The time does not move while the work doubles.
    #[non_exhaustive]
    FlatResponse {
        /// The longest first.
        sweeps: Vec<FlatSweep>,
    },
    /// The repeats of some runs disagree.
    #[non_exhaustive]
    NoisyRepeats {
        /// The widest spread first.
        runs: Vec<usize>,
    },
    /// Rows are far from the fit.
    #[non_exhaustive]
    Outlier {
        /// The worst first. `expected` is the prediction.
        rows: Vec<SuspectRow>,
        /// The runs that the fit left out.
        left_out: usize,
    },
    /// Alternatives have the same quantities and different times.
    #[non_exhaustive]
    Indistinguishable {
        /// The fastest and slowest run of each such set, the widest gap first.
        pairs: Vec<[usize; 2]>,
        /// The regret that no fit can remove.
        least_regret: Option<f64>,
    },
    /// The model has groups, and nothing can be ranked.
    #[non_exhaustive]
    NoPairs {
        /// Where every group has one run, the `group` column with the most values. Otherwise all times tie.
        finest_key: Option<String>,
    },
    /// Rows were not runs.
    #[non_exhaustive]
    Dropped {
        /// By reason, as in `runs.dropped`, without the rows that a filter left out.
        counts: BTreeMap<String, usize>,
    },
    /// A last line has no line end, and may be cut short.
    #[non_exhaustive]
    Unterminated {
        /// The tables, by index.
        tables: Vec<usize>,
    },
    /// A column took its default beside a header much like its name.
    #[non_exhaustive]
    DefaultedColumn {
        /// Each column, and that header.
        pairs: Vec<[String; 2]>,
    },
    /// There are too few problems to hold out.
    #[non_exhaustive]
    FewProblems {
        /// How many there are.
        problems: usize,
    },
    /// The runs do not determine some hardware figures.
    #[non_exhaustive]
    UndeterminedHardware {
        /// Their keys in the card's `hardware`.
        figures: Vec<String>,
    },
    /// Only a combination of some coefficients is determined.
    #[non_exhaustive]
    Confounded {
        /// The coefficients of each combination.
        sets: Vec<BTreeSet<String>>,
    },
    /// The runs limit some coefficients from one side at most.
    #[non_exhaustive]
    OneSided {
        /// Their names.
        coefficients: Vec<String>,
    },
    /// No run depends on some coefficients.
    #[non_exhaustive]
    Unexercised {
        /// Their names.
        coefficients: Vec<String>,
    },
    /// Candidates lie outside the measured range.
    #[non_exhaustive]
    OutOfRange {
        /// Each column, with the candidates that are outside its range.
        columns: Vec<(String, Vec<usize>)>,
    },
    /// Candidates' times depend on undetermined coefficients.
    #[non_exhaustive]
    UndeterminedTimes {
        /// Each coefficient, with the candidates that depend on it.
        coefficients: Vec<(String, Vec<usize>)>,
    },
    /// The scores rest on few runs.
    #[non_exhaustive]
    FewRuns {
        /// The runs that have a time.
        runs: usize,
    },
    /// The ranking scores rest on few groups or pairs.
    #[non_exhaustive]
    FewPairs {
        /// The scores on the fit, with their counts.
        scores: Scores,
        /// The groups of one run.
        single_groups: usize,
    },
    /// The errors have a pattern, which is large enough to move a constant.
    #[non_exhaustive]
    LackOfFit {
        /// The pattern by which the runs were split.
        pattern: ErrorPattern,
        /// What the errors follow most, where a column, a term or a product of them stands out.
        trend: Option<ErrorTrend>,
        /// The coefficient that moves furthest.
        coefficient: String,
        /// Its value in the fit, and in a fit to the runs on one side of the pattern.
        values: [f64; 2],
    },
    /// Runs were stopped at a time limit.
    #[non_exhaustive]
    TimeLimit {
        /// The limit.
        limit: TimeLimit,
        /// Those runs.
        runs: Vec<usize>,
        /// How many of them the fit expects to finish well within it.
        expected_to_finish: usize,
    },
    /// The timer's step is large against the shortest times.
    #[non_exhaustive]
    CoarseTimer {
        /// The step.
        step: f64,
        /// The runs of whose time it is 5% or more.
        runs: usize,
    },
    /// Nothing reads some mapped columns.
    #[non_exhaustive]
    UnusedColumn {
        /// Their names.
        columns: Vec<String>,
    },
    /// No run has a value for some columns that were to be observed.
    #[non_exhaustive]
    EmptyCounters {
        /// Their names.
        columns: Vec<String>,
    },
    /// The card is not as it was written.
    EditedCard,
    /// The formula alone is a poor fit, and its correction makes up for that.
    #[non_exhaustive]
    FormulaMisses {
        /// The formula's held-out scores.
        scores: Scores,
    },
    /// Candidates are so far from the runs that their correction is weakened, or their interval widened.
    #[non_exhaustive]
    FarFromRuns {
        /// Those candidates.
        rows: Vec<usize>,
    },
    /// Candidates cannot run, are likely not to, or have no predicted time.
    #[non_exhaustive]
    CannotRun {
        /// Those candidates.
        rows: Vec<usize>,
    },
    /// A correction was asked for, and the card has none.
    #[non_exhaustive]
    NoCorrection {
        /// The held-out scores with one; `None` where there were too few runs to try.
        corrected: Option<Scores>,
        /// The same without.
        formula: Scores,
    },
    /// A correction or a drafted formula was not given some columns.
    #[non_exhaustive]
    LeftOutColumns {
        /// Each column, and why not.
        columns: Vec<(String, String)>,
        /// What would make them usable.
        remedy: String,
    },
    /// `number` drops a column's unit, which changes from row to row.
    #[non_exhaustive]
    MixedUnits {
        /// The column.
        column: String,
        /// Its units.
        units: Vec<String>,
        /// The mapping that reads them.
        mapping: String,
    },
    /// Rows that give the spread of other rows were taken for their repeats.
    #[non_exhaustive]
    SummaryRows {
        /// The column that marks them.
        column: String,
        /// The filter that leaves them out.
        filter: String,
    },
    /// Coefficients were set that the runs do not determine.
    #[non_exhaustive]
    UndeterminedChange {
        /// Their names.
        coefficients: Vec<String>,
    },
    /// Coefficients were set, and the runs cannot show that the result holds.
    #[non_exhaustive]
    UnmeasuredChange {
        /// Their names.
        coefficients: Vec<String>,
    },
    /// The card that is asked was rejected.
    RejectedCard,
    /// Candidates on a chip that no run was made on.
    #[non_exhaustive]
    NewChip {
        /// The candidates.
        rows: Vec<usize>,
    },
    /// Groups with no default, with several, or with one that has no time; or defaults that cannot be kept or replaced at all.
    #[non_exhaustive]
    UnclearDefault {
        /// A run or a candidate of each such group.
        groups: Vec<usize>,
    },
    /// A total may count some groups more or less often than the table means.
    #[non_exhaustive]
    UnclearCount {
        /// A candidate of each such group.
        rows: Vec<usize>,
    },
}

/// What sets apart the runs that a model misses in one direction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ErrorPattern {
    /// The errors follow a quantity.
    #[non_exhaustive]
    Follows {
        /// The quantity, in words.
        quantity: String,
        /// The least and greatest mean of `predicted / measured - 1` along it.
        errors: [f64; 2],
    },
    /// Many runs are far faster than the fit.
    #[non_exhaustive]
    FasterRuns {
        /// Their share of the runs.
        share: f64,
    },
}

/// How the errors change along the quantity that they follow most.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ErrorTrend {
    /// A column, a term or a product of them.
    pub quantity: String,
    /// The share of the log errors' variance that it explains.
    pub explained: f64,
    /// Where the predictions are lowest and highest: the quantity's range in words, and the median of `predicted / measured - 1`.
    pub ends: [(String, f64); 2],
}

/// One measurement that is far from what it should be.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SuspectRow {
    /// The run that it measured.
    pub run: usize,
    /// Its time.
    pub measured: f64,
    /// The time that it is compared with.
    pub expected: f64,
    pub(crate) origin: Origin,
}

impl SuspectRow {
    /// The factor between its two times, which is 1 or more.
    pub(super) fn factor(&self) -> f64 {
        (self.measured / self.expected).max(self.expected / self.measured)
    }
}

/// Runs that differ in one size and take the same time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FlatSweep {
    /// The column of that size.
    pub column: String,
    /// The runs, smallest first.
    pub runs: Vec<usize>,
}
