//! What a campaign is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use crate::suggest::goal::Goal;

/// What to measure and how, and the flags of the same names.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[non_exhaustive]
pub struct Options {
    /// The CSV file of runs, which is created or appended to.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub runs: PathBuf,
    /// Stop when that file holds this many runs, counting failures and repeats.
    #[cfg_attr(feature = "cli", arg(short = 'n', long, value_name = "N", value_parser = |flag: &str| flag.parse().map(std::num::NonZeroUsize::get)))]
    pub count: usize,
    /// Choose runs for a card that predicts all the candidates well, or to find each group's fastest.
    #[cfg_attr(feature = "cli", arg(long, default_value = "card", ignore_case = true))]
    pub goal: Goal,
    /// Choose the runs that determine these coefficients or hardware figures, such as `matrix_rates.HiFi4`.
    #[cfg_attr(feature = "cli", arg(long = "for", value_name = "A,B"))]
    pub constants: Vec<String>,
    /// Stop sooner, once the constants' 95% intervals are within this fraction of their values.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FRACTION", allow_negative_numbers = true))]
    pub precision: Option<f64>,
    /// How many commands to run at once.
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "N", default_value = "1"))]
    pub jobs: usize,
    /// Stop a command, and all that it started, after this long.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS", value_parser = timeout))]
    pub timeout: Option<Duration>,
    /// Find the time by this regular expression's group, as in `--time 'cycles: (\d+)'`.
    #[cfg_attr(feature = "cli", arg(long, value_name = "REGEX", allow_hyphen_values = true))]
    pub time: Option<String>,
    /// Continue from the file's runs although a different command made them.
    #[cfg_attr(feature = "cli", arg(long))]
    pub keep_runs: bool,
    /// The program and its arguments, with `{column}` for a candidate's cell. No shell runs it.
    #[cfg_attr(feature = "cli", arg(last = true, required = true, value_name = "COMMAND"))]
    pub command: Vec<String>,
}

#[cfg(feature = "cli")]
pub(crate) fn timeout(flag: &str) -> Result<Duration, &'static str> {
    crate::settings::seconds(flag).ok().filter(|seconds| !seconds.is_zero()).ok_or("write a number of seconds above 0")
}

impl Options {
    /// One job at a time, for a better card, with no time limit.
    pub fn new(runs: impl Into<PathBuf>, count: usize, command: Vec<String>) -> Self {
        Self {
            runs: runs.into(),
            count,
            command,
            goal: Goal::default(),
            constants: Vec::new(),
            precision: None,
            jobs: 1,
            timeout: None,
            time: None,
            keep_runs: false,
        }
    }
}
