//! What `drift` finds.

use indexmap::IndexMap;
use serde::Serialize;

/// What moved over some builds. Its `Display` is for a terminal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// Whether times moved in any step.
    pub moved: bool,
    /// One for each build after the first.
    pub steps: Vec<Step>,
}

/// What moved from one build to the next.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The earlier build's name.
    pub from: String,
    /// The later one's.
    pub to: String,
    /// Whether times moved in any data set.
    pub moved: bool,
    /// The coefficients that explain the move, likeliest first. Where there is none, any that the runs hint at.
    pub suspects: Vec<Suspect>,
    /// Where times moved. A region comes before those within it.
    pub regions: Vec<Region>,
    /// Each data set that was compared.
    pub data_sets: Vec<Compared>,
    /// Each that was not, and why.
    pub not_compared: IndexMap<String, String>,
}

/// A ratio of new to old.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Factor {
    /// The estimate.
    pub factor: f64,
    /// The low end of its 95% interval.
    pub low: f64,
    /// The high end.
    pub high: f64,
}

/// A coefficient that may have moved.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Suspect {
    /// Its name, as in a card of these runs.
    pub name: String,
    /// The data set that shows it.
    pub data_set: String,
    /// What it was multiplied by, if it moved.
    #[serde(flatten)]
    pub change: Factor,
    /// How sure that is.
    pub verdict: Verdict,
    /// The likelier suspect in whose place it could have moved.
    pub instead_of: Option<String>,
    /// The share that it explains of what the other likeliest suspects leave of the runs' changes, noise included.
    pub explained: f64,
}

/// How a suspect stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It is part of the best explanation.
    Likeliest,
    /// The runs cannot tell it from one that is.
    Indistinguishable,
    /// It explains much of the same move, and clearly less well.
    LessLikely,
    /// It explains a good part of a move that regions explain far better.
    Partial,
    /// The runs hint at it, and noise alone could have done that. Times have not moved.
    Unproven,
}

/// Runs whose times moved.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Region {
    /// The data set, or the kind of runs in a joint one.
    pub data_set: String,
    /// A condition as `--where` takes it; `None` for all the runs.
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// How many of the listed regions it is within.
    pub depth: usize,
    /// The runs that were compared in it.
    pub runs: usize,
    /// What their times were typically multiplied by.
    #[serde(flatten)]
    pub change: Factor,
}

/// One data set in one step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Compared {
    /// Its folder within a build, or its model's or its table's name.
    pub name: String,
    /// Whether its times moved.
    pub moved: bool,
    /// What explains that, if they did.
    pub cause: Option<Cause>,
    /// What its times were typically multiplied by.
    pub times: Factor,
    /// The median size of a pair's relative change; `None` with no pairs.
    pub scatter: Option<f64>,
    /// The factor on all times alike, where that is part of the best explanation or cannot be told from it.
    pub clock: Option<Factor>,
    /// What became of the runs.
    pub runs: Counts,
    /// The few runs that surely moved and that nothing else accounts for, each with its factor.
    pub single_runs: IndexMap<String, f64>,
    /// How many more there are.
    pub more_single_runs: usize,
    /// A column in which the builds' unpaired runs differ so much that a move can hide behind it.
    pub confounded_with: Option<String>,
    /// What the runs allow of each coefficient that they exercise, given the likeliest suspects. It has the few dozen that
    /// set most time.
    pub coefficients: IndexMap<String, Factor>,
}

/// What explains a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The likeliest suspects.
    Coefficients,
    /// All times moved alike.
    Clock,
    /// The same, and the likeliest suspects too.
    ClockAndCoefficients,
    /// No coefficient of the formula does.
    Unexplained,
    /// There is no formula to ask.
    NoFormula,
}

/// The distinct runs of two builds. Each is counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Those with a time in both.
    pub paired: usize,
    /// Those that had a time, and now fail.
    pub newly_failed: usize,
    /// Those that had a time, and have no row now.
    pub vanished: usize,
    /// Those that failed, and now have a time.
    pub recovered: usize,
    /// Those that had no row, and now have a time.
    pub added: usize,
    /// Those that have failed rows, and no time in either.
    pub never_timed: usize,
}
