//! Takes runs as a table, and finds the candidates that they are of.

use std::sync::Arc;

use super::results::{Failure, Results};
use super::run_file::Record;
use super::search::Search;
use crate::error::{Error, Result};
use crate::read::copied::CopiedRows;
use crate::read::number::{Decimal, NumberFault, Numbers, parse_flag};
use crate::read::table::Table;
use crate::runs::array::EXACT_INTEGERS;
use crate::text::{self, excerpt, squash};

/// A cell as it is compared, so that `4` is `4.0` and `True` is `1`.
fn comparable(cell: &[u8]) -> Vec<u8> {
    let number = fast_float2::parse(cell).ok().or(parse_flag(cell).map(f64::from));
    match number.filter(|number: &f64| number.is_nan() || number.abs() < EXACT_INTEGERS) {
        Some(number) if number.is_nan() => Vec::new(),
        Some(number) => (number + 0.0).to_string().into_bytes(),
        None => cell.to_vec(),
    }
}

fn key(settings: &Record) -> Vec<Vec<u8>> {
    settings.iter().map(|(_, cell)| comparable(cell)).collect()
}

impl Search {
    /// Stores every row of a table as a run, or none if any is at fault. It has the candidates' columns and the results.
    /// A row settles the candidate under way that has the same cells; any other is a run all the same.
    pub fn tell_table(&self, table: &Arc<Table>) -> Result<()> {
        let rows = CopiedRows::of_file(table)?;
        let settings = self.setting_columns(table, &rows)?;
        let remedy = "Add the times. If they have another name, give it with `--measured`.";
        let times = columns_named(table, &rows, self.results.iter().collect(), remedy)?;
        self.plan.chooser.attempts(std::slice::from_ref(table))?;
        let outcome = |(row, cells): (usize, Vec<Vec<u8>>)| {
            let outcome =
                outcome_of(&rows.header.names, &cells, &settings, &times).map_err(|error| rows.placed(error, row))?;
            Ok((self.record(&cells, &settings), outcome))
        };
        let runs = rows.cells(0..rows.len()).enumerate().map(outcome).collect::<Result<Vec<_>>>()?;

        let mut pending = self.pending_by_key();
        for (cells, outcome) in runs {
            let candidate = pending.remove(&key(&cells));
            self.store(candidate, candidate.map_or(cells, |row| self.settings_of(row)), outcome)?;
        }
        Ok(())
    }

    /// [Withdraws](Search::withdraw) each candidate under way that has the cells of a row of this table.
    pub fn withdraw_table(&self, table: &Arc<Table>) -> Result<()> {
        let rows = CopiedRows::of_file(table)?;
        let (settings, mut pending) = (self.setting_columns(table, &rows)?, self.pending_by_key());
        let found = rows.cells(0..rows.len()).filter_map(|cells| pending.remove(&key(&self.record(&cells, &settings))));
        self.withdraw(&found.collect::<Vec<_>>());
        Ok(())
    }

    fn setting_names(&self) -> impl Iterator<Item = &String> {
        self.settings.iter().map(|&column| &self.candidates.header.names[column])
    }

    fn setting_columns(&self, table: &Table, rows: &CopiedRows) -> Result<Vec<usize>> {
        columns_named(table, rows, self.setting_names().collect(), "Give every column of the candidates.")
    }

    fn record(&self, cells: &[Vec<u8>], settings: &[usize]) -> Record {
        self.setting_names().cloned().zip(settings.iter().map(|&column| cells[column].clone())).collect()
    }

    fn pending_by_key(&self) -> foldhash::HashMap<Vec<Vec<u8>>, usize> {
        self.pending().into_iter().map(|row| (key(&self.settings_of(row)), row)).collect()
    }
}

fn columns_named(table: &Table, rows: &CopiedRows, names: Vec<&String>, remedy: &str) -> Result<Vec<usize>> {
    let lacking: Vec<_> = names.iter().filter(|name| !rows.header.has(name)).collect();
    if !lacking.is_empty() {
        let error = Error::data(format!("it has no column for {}", text::names(lacking)));
        return Err(error.in_file(table.name()).with_remedy(remedy));
    }
    names.iter().filter_map(|name| rows.header.find(name).transpose()).collect()
}

/// A row's results, which are all its cells but the `settings`. Fails on a time that is neither a number nor a failure.
fn outcome_of(
    names: &[String],
    cells: &[Vec<u8>],
    settings: &[usize],
    times: &[usize],
) -> Result<Result<Results, Failure>> {
    let mut texts: Vec<_> = cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
    for &column in times {
        let shown = excerpt(&cells[column]);
        match Numbers::declared(Decimal::Point).parse(&cells[column]) {
            Ok(time) => texts[column] = time.to_string(),
            Err(NumberFault::Empty | NumberFault::NotAvailable) => {
                let why = if shown.is_empty() { "it gave no time".to_owned() } else { format!("it gave `{shown}`") };
                let is_timeout = ["timeout", "timedout"].contains(&&*squash(&shown));
                return Ok(Err(Failure { is_timeout, ..Failure::new(why) }));
            }
            Err(_) => {
                return Err(Error::data(format!("`{shown}` is no time"))
                    .at_column(column + 1, Some(&names[column]))
                    .with_remedy("Give a number, or for a run that failed no value or a word such as `failed`."));
            }
        }
    }
    let results = names.iter().cloned().zip(texts).enumerate().filter(|(column, _)| !settings.contains(column));
    Ok(Ok(results.map(|(_, result)| result).collect()))
}
