//! The flags of every command that reads runs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use calibrate::internal::{Decimal, FitOptions};
use calibrate::{Card, DataSet, Error, ErrorKind, Manifest, Result, SideTable, Source};
use clap::Args;

use super::outcome::Outcome;
use super::output;

/// How to read a table's cells.
#[derive(Args)]
#[command(about = None, long_about = None, next_help_heading = "Reading tables")]
pub struct Mapping {
    /// Compute a column from the table's own, as in `--column 'seconds=ns * 1e-9'` (repeatable)
    #[arg(long, value_name = "NAME=EXPR", value_parser = assignment)]
    column: Vec<(String, String)>,
    /// Rows for which this is false cannot run, so they are never chosen
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    valid: Option<String>,
    /// The decimal mark, for a table that does not show it
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// Name the columns of a table that has no header
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    header: Option<Vec<String>>,
    /// The path of the runs in a JSON document, or a workbook's sheet
    #[arg(long, value_name = "PATH")]
    rows: Option<String>,
    /// Add this table's columns to the rows that match it on the columns that both have (repeatable)
    #[arg(long, value_name = "FILE")]
    join: Vec<PathBuf>,
}

/// How to read runs. Each flag overrides the manifest.
#[derive(Args)]
#[command(about = None, long_about = None, next_help_heading = "Reading runs")]
pub struct Reading {
    /// A built-in model or a model file (repeatable; default: the built-in model that fits the header)
    #[arg(long, value_name = "NAME|FILE")]
    pub model: Vec<String>,
    /// Make one card of all the tables, sharing the coefficients that their models have in common
    #[arg(long, num_args = 0..=1, require_equals = true, value_name = "BOOL", hide_possible_values = true, default_missing_value = "true")]
    joint: Option<bool>,
    /// Also fit a measured column, such as a busy counter, to a term of the model (repeatable)
    #[arg(long, value_name = "COLUMN=TERM", value_parser = assignment)]
    observed: Vec<(String, String)>,
    /// The column of times. With no model, a formula is drafted from the other columns
    #[arg(long, value_name = "COLUMN")]
    measured: Option<String>,
    /// The columns that the alternatives for one problem share
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = column_name)]
    group: Option<Vec<String>>,
    /// The column that names each run's chip, for one card of a family of chips
    #[arg(long, value_name = "COLUMN", value_parser = column_name)]
    chip: Option<String>,
    /// A table with one measured time for each value of `--by`: the sum over those rows
    #[arg(long, value_name = "FILE")]
    totals: Option<PathBuf>,
    /// With `--totals`, the column that says which total a row belongs to
    #[arg(long, value_name = "COLUMN", value_parser = column_name)]
    by: Option<String>,
    /// With `--totals`, the column that says how many times a row counts
    #[arg(long, value_name = "COLUMN", value_parser = column_name)]
    weight: Option<String>,
    /// The true-or-false column that marks each group's present choice, to score the card against
    #[arg(long = "default", value_name = "COLUMN", value_parser = column_name)]
    default_column: Option<String>,
    /// Learn only from these columns, which are known before a run
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    inputs: Option<Vec<String>>,
    /// Keep a column out of a correction, a draft or a proposal (repeatable)
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// Learn from a column although it looks like a result of the run (repeatable)
    #[arg(id = "allow_column", long = "allow", value_name = "COLUMN")]
    allow: Vec<String>,
    /// A manifest to use in place of the `calibrate.toml` beside the tables
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// Keep only the rows for which this holds
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Hold a coefficient at a value (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = fixed_value)]
    fix: Vec<(String, f64)>,
    #[command(flatten)]
    mapping: Mapping,
}

/// The card to start from.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Start {
    /// Take priors and any correction from another chip's or build's card
    #[arg(long, value_name = "CARD")]
    from: Option<PathBuf>,
}

impl Start {
    pub fn card(&self) -> Result<Option<Card>> {
        self.from.as_ref().map(Card::load).transpose()
    }
}

pub fn assignment(flag: &str) -> Result<(String, String), String> {
    let (name, value) = flag
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty())
        .ok_or("write a name, then `=`, then its value")?;
    Ok((name.trim().trim_matches('`').to_owned(), value.trim().to_owned()))
}

fn column_name(flag: &str) -> Result<String, String> {
    let name = flag.trim().trim_matches('`');
    if name.is_empty() { Err("a column's name is empty".to_owned()) } else { Ok(name.to_owned()) }
}

fn fixed_value(flag: &str) -> Result<(String, f64), String> {
    let (name, value) = assignment(flag)?;
    Ok((name, value.parse().map_err(|_| format!("`{value}` is not a number"))?))
}

impl Mapping {
    pub fn flags(&self) -> Manifest {
        let mut flags = Manifest::default();
        flags.columns = self.column.iter().cloned().collect();
        (flags.valid, flags.decimal) = (self.valid.clone(), self.decimal);
        (flags.header, flags.rows) = (self.header.clone(), self.rows.clone());
        flags.join = self.join.iter().map(SideTable::file).collect();
        flags
    }
}

impl Reading {
    pub fn flags(&self, fit: &FitOptions) -> Manifest {
        let mut flags = self.mapping.flags();
        (flags.model, flags.models) = (self.model.first().cloned(), self.model.iter().skip(1).cloned().collect());
        (flags.joint, flags.observed) = (self.joint, self.observed.iter().cloned().collect());
        (flags.measured, flags.group) = (self.measured.clone(), self.group.clone());
        (flags.chip, flags.totals) = (self.chip.clone(), self.totals.as_ref().map(SideTable::file));
        (flags.by, flags.weight) = (self.by.clone(), self.weight.clone());
        (flags.ignore, flags.allow) = (self.ignore.clone(), self.allow.clone());
        flags.inputs =
            self.inputs.as_ref().map(|names| names.iter().filter_map(|name| column_name(name).ok()).collect());
        (flags.filter, flags.default_column) = (self.filter.clone(), self.default_column.clone());
        flags.fix = self.fix.iter().cloned().collect();
        flags.fit = fit.clone();
        flags
    }

    /// The data sets under `paths`, each read only when its turn comes.
    pub fn data_sets(
        &self,
        paths: &[PathBuf],
        skip: &[&Path],
        flags: &Manifest,
    ) -> impl Iterator<Item = Result<DataSet>> {
        fn spread<T>(result: Result<Vec<Result<T>>>) -> Vec<Result<T>> {
            result.unwrap_or_else(|error| vec![Err(error)])
        }
        let found =
            |path: &PathBuf| spread(self.sources(path, skip, flags).map(|found| found.into_iter().map(Ok).collect()));
        let (mut sources, flags) = (paths.iter().flat_map(found).collect::<Vec<_>>(), flags.clone());
        if flags.joint == Some(true) && paths.len() > 1 {
            sources = vec![Result::from_iter(sources).map(|all| Source::joined(paths, all))];
        }
        sources.into_iter().map(move |source| source?.load(&flags)).flat_map(spread)
    }

    /// The sources under `path`, with a warning for each that has tables which are not read.
    pub fn sources(&self, path: &Path, skip: &[&Path], flags: &Manifest) -> Result<Vec<Source>> {
        let sources = Source::discover_by(path, skip, self.manifest.as_deref(), flags)?;
        sources.iter().for_each(output::skipped_tables);
        Ok(sources)
    }

    /// Runs `action` on every data set. One that fails does not stop the others.
    pub fn for_each(
        &self,
        paths: &[PathBuf],
        skip: &[&Path],
        flags: &Manifest,
        mut action: impl FnMut(&DataSet) -> Result<Outcome>,
    ) -> Result<Outcome> {
        flags.fit.settings().check()?;
        let mut names = HashSet::new();
        let mut worst = Outcome::Success;
        for data in self.data_sets(paths, skip, flags) {
            let outcome = data.and_then(|data| {
                // Some file systems do not tell letter case apart.
                if !names.insert(data.name().to_lowercase()) {
                    return Err(Error::new(
                        ErrorKind::Usage,
                        format!("two data sets are named `{}`, and would share a card", data.name()),
                    )
                    .in_file(data.tables()[0].name())
                    .with_remedy("Rename one, or put their tables in one directory to pool them."));
                }
                action(&data)
            });
            worst = worst.max(outcome.unwrap_or_else(|error| {
                output::error(&error);
                Outcome::BadInput
            }));
        }
        Ok(worst)
    }
}
