//! Takes runs as a table, and finds the candidates that they are of.

use std::sync::Arc;

use super::results::{Cause, Failure, Results};
use super::scan::NUMBERS;
use super::search::Search;
use super::stored::Lookup;
use super::time_columns::FileUnit;
use crate::error::{Error, Result};
use crate::read::copied::CopiedRows;
use crate::read::number::NumberFault;
use crate::read::quantity::Quantity;
use crate::read::table::Table;
use crate::text::{self, excerpt, same_name};

/// A row's settings, and what became of it.
type Told = (Vec<Vec<u8>>, Result<Results, Failure>);

fn only(cells: &[Vec<u8>], columns: &[usize]) -> Vec<Vec<u8>> {
    columns.iter().map(|&column| cells[column].clone()).collect()
}

impl Search {
    /// Stores every row of a table as a run, or none if any is at fault. It has the candidates' columns and the results.
    /// A row settles the candidate under way that has the same cells; any other is a run all the same.
    pub fn tell_table(&self, table: &Arc<Table>) -> Result<()> {
        let rows = CopiedRows::of_file(table)?;
        let settings = self.setting_columns(table, &rows)?;
        let remedy = "Add the times. If they have another name, give it with `--measured`.";
        let times = columns_named(table, &rows, self.times.names.iter().collect(), remedy)?;
        let state = self.state();
        let (mut unit, earlier) = (state.origin.unit.clone(), state.earlier_times(None));
        drop(state);
        let outcome = |(row, cells): (usize, Vec<Vec<u8>>)| {
            let placed = |error| rows.placed(error, row);
            let outcome = outcome_of(&rows.header.names, &cells, &settings, &times).map_err(placed)?;
            outcome
                .as_ref()
                .ok()
                .map(|results| self.times.stored(results, &mut unit, earlier))
                .transpose()
                .map_err(placed)?;
            Ok((only(&cells, &settings), outcome))
        };
        let runs = rows.cells(0..rows.len()).enumerate().map(outcome).collect::<Result<Vec<_>>>()?;
        self.check_readable(table, &runs, &mut unit)?;

        let pending = self.pending_by_cells();
        for (cells, outcome) in runs {
            match pending.find(&cells) {
                Some(row) => self.tell(row, outcome)?,
                None => self.store(self.candidate_with(&cells), self.record(cells), outcome, "")?,
            }
        }
        Ok(())
    }

    /// Fails if the file could not be read with these runs in it. The table's own times may have units, which the file's lack.
    fn check_readable(&self, table: &Arc<Table>, runs: &[Told], unit: &mut FileUnit) -> Result<()> {
        let is_time = |name: &str| self.times.names.iter().any(|time| same_name(time, name));
        match self.plan.chooser.attempts(std::slice::from_ref(table)) {
            Err(error) if error.column_name().is_some_and(is_time) => {}
            read => return read.map(drop),
        }
        let mut stored = |results: &Results| self.times.stored(results, unit, None).ok()?.ok();
        let timed = runs.iter().filter_map(|(cells, outcome)| Some((cells, stored(outcome.as_ref().ok()?)?)));
        let timed: Vec<_> = timed.collect();
        let rows = timed.iter().map(|(cells, results)| (self.record(cells.to_vec()), results));
        let with_runs = self.state().file.table_with(rows)?;
        self.plan.chooser.attempts(&[with_runs]).map(drop)
    }

    /// [Withdraws](Search::withdraw) each candidate under way that has the cells of a row of this table.
    pub fn withdraw_table(&self, table: &Arc<Table>) -> Result<()> {
        let rows = CopiedRows::of_file(table)?;
        let (settings, pending) = (self.setting_columns(table, &rows)?, self.pending_by_cells());
        let found = rows.cells(0..rows.len()).filter_map(|cells| pending.find(&only(&cells, &settings)));
        self.withdraw(&found.collect::<Vec<_>>());
        Ok(())
    }

    fn setting_columns(&self, table: &Table, rows: &CopiedRows) -> Result<Vec<usize>> {
        columns_named(table, rows, self.setting_names().collect(), "Give every column of the candidates.")
    }

    fn pending_by_cells(&self) -> Lookup {
        Lookup::new(self.pending().into_iter().map(|row| (row, self.cells_of(row))), true)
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
        let cause = Cause::of_word(&shown);
        match Quantity::parse(&cells[column], NUMBERS) {
            Ok(Quantity { number, unit: None }) => texts[column] = number.to_string(),
            Ok(_) => {}
            Err(fault) if matches!(fault, NumberFault::Empty | NumberFault::NotAvailable) || cause != Cause::Error => {
                let why = if shown.is_empty() { "it gave no time".to_owned() } else { format!("it gave `{shown}`") };
                return Ok(Err(Failure::new(why).with_cause(cause)));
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
