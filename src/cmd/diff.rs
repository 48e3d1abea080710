use std::path::PathBuf;
use std::sync::Arc;

use calibrate::diff::{self, TOLERANCE};
use calibrate::{Card, Result, Table};
use serde::Serialize;

use super::input::Mapping;
use super::outcome::Outcome;
use super::output;

/// Compare two cards, and fail if a figure or a winner really moved
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate diff old.json fits/ttsim-wormhole.json --on candidates.csv --markdown")]
pub struct Diff {
    /// The card before the change
    old: PathBuf,
    /// The card after it
    new: PathBuf,
    /// List the groups of this table whose winner changed; - is standard input
    #[arg(long, value_name = "TABLE")]
    on: Option<PathBuf>,
    /// Pass over a figure that changed by no more than this fraction
    #[arg(long, value_name = "FRACTION", default_value_t = TOLERANCE, allow_negative_numbers = true)]
    tolerance: f64,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print JSON, with the figures that did not change too
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    mapping: Mapping,
}

#[derive(Serialize)]
struct Judged<'d> {
    equivalent: bool,
    #[serde(flatten)]
    diff: &'d diff::Diff,
}

impl Diff {
    pub fn run(self) -> Result<Outcome> {
        let (old, new) = (Card::load(&self.old)?, Card::load(&self.new)?);
        let mut diff = diff::Diff::new(&old, &new, self.tolerance)?;
        if let Some(path) = &self.on {
            diff = diff.with_winners(&old, &new, &Arc::new(Table::read(path)?), &self.mapping.flags())?;
        }
        let equivalent = diff.is_equivalent();
        match (self.json, self.markdown) {
            (true, _) => output::json(&Judged { equivalent, diff: &diff })?,
            (_, true) => output::print(&diff.to_markdown())?,
            _ => output::print(&diff.to_string())?,
        }
        Ok(if equivalent { Outcome::Success } else { Outcome::GateFailed })
    }
}
