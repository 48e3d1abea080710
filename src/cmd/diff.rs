use std::path::PathBuf;

use calibrate::diff::{self, TOLERANCE};
use calibrate::internal::text;
use calibrate::{Card, Result, Source};
use serde::Serialize;

use super::input::Mapping;
use super::outcome::Outcome;
use super::output::{self, Detail};

/// Compare two cards, and exit 1 if scores got worse or a figure or prediction moved
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate diff old.json fits/wormhole-plans.json --on candidates.csv --markdown")]
pub struct Diff {
    /// The card before the change
    old: PathBuf,
    /// The card after it
    new: PathBuf,
    /// Also compare predictions and winners on this table or directory (repeatable)
    #[arg(long, value_name = "PATH")]
    on: Vec<PathBuf>,
    /// More paths for `--on`
    #[arg(value_name = "PATH", requires = "on")]
    more: Vec<PathBuf>,
    /// Compare only this kind of runs of a joint card
    #[arg(long, value_name = "NAME")]
    kind: Option<String>,
    /// Ignore changes up to this fraction
    #[arg(long, value_name = "FRACTION", default_value_t = TOLERANCE, allow_negative_numbers = true)]
    tolerance: f64,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print JSON, including the unchanged figures
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    mapping: Mapping,
    /// A manifest for `--on`, which overrides each card's own
    #[arg(long, value_name = "FILE", requires = "on", help_heading = "Reading tables")]
    manifest: Option<PathBuf>,
    /// Keep only the rows of `--on` for which this holds
    #[arg(
        long = "where",
        value_name = "EXPR",
        allow_hyphen_values = true,
        requires = "on",
        help_heading = "Reading tables"
    )]
    filter: Option<String>,
}

#[derive(Serialize)]
struct Judged<'d> {
    equivalent: bool,
    #[serde(flatten)]
    diff: &'d diff::Diff,
}

impl Diff {
    pub fn run(self) -> Result<Outcome> {
        let load =
            |path| Card::load(path).and_then(|card| self.kind.iter().try_fold(card, |card, kind| card.of_kind(kind)));
        let (old, new) = (load(&self.old)?, load(&self.new)?);
        let mut diff = diff::Diff::new(&old, &new, self.tolerance)?;
        let mut flags = self.mapping.flags();
        flags.filter = self.filter;
        if !self.on.is_empty() {
            let (paths, flags) = ([self.on, self.more].concat(), flags.over_file(self.manifest.as_deref(), &[])?);
            diff = diff.with_winners_in(&old, &new, &paths, &flags)?;
            let sources = paths.iter().flat_map(|path| Source::discover_by(path, &["reports".as_ref()], None, &flags));
            sources.flatten().for_each(|source| output::skipped_tables(&source));
        } else if !flags.columns.is_empty() {
            let columns = text::list(flags.columns.keys().map(|name| format!("`{name}`")), usize::MAX);
            output::note(&format!("warning: nothing reads {columns}, since `--column` applies to the table of `--on`"));
        }
        let diff = diff.judged()?;
        diff.warnings.iter().for_each(|finding| output::warning(&new.name, finding, Detail::Whole));
        let equivalent = diff.is_equivalent();
        match (self.json, self.markdown) {
            (true, _) => output::json(&Judged { equivalent, diff: &diff })?,
            (_, true) => output::print(&diff.to_markdown())?,
            _ => output::print(&diff.to_string())?,
        }
        Ok(if equivalent { Outcome::Success } else { Outcome::GateFailed })
    }
}
