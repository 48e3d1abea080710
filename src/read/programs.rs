//! Reads the measured totals of whole programs, and ties them to their rows.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::bind::{Purpose, bind};
use super::bound_tables::BoundTables;
use super::chunks::read_chunks;
use super::manifest::Manifest;
use super::mapping::Scope;
use super::summands::TotalKey;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::runs::chunk::Chunk;
use crate::runs::dropped::{DropReason, Dropped};
use crate::runs::labels::Labels;
use crate::runs::origin::Origin;
use crate::runs::run_set::RunSet;
use crate::runs::summands::{Matched, MeasuredTotal};
use crate::text;

/// A manifest's table of totals.
pub(super) struct TotalsTable {
    pub key: TotalKey,
    name: String,
    totals: Vec<MeasuredTotal>,
    dropped: Dropped,
}

impl TotalsTable {
    /// `None` if the manifest names none. `rows` are the tables of the `model`'s rows.
    pub fn read(model: &Model, manifest: &Manifest, rows: &BoundTables) -> Result<Option<Self>> {
        let Some((side, by)) = manifest.totals.as_ref().zip(manifest.by.as_deref()) else { return Ok(None) };
        check_filter(model, manifest, rows)?;
        let (table, mut own) = (side.table()?, Manifest::default());
        (own.columns, own.defaults, own.measured) =
            (manifest.columns.clone(), manifest.defaults.clone(), manifest.measured.clone());
        let bound_by = |columns: &[&str]| {
            let key = TotalKey::new(model, columns, manifest.weight.as_deref())?;
            Ok::<_, Error>((bind(&table, std::slice::from_ref(&key.model), &own, Purpose::Runs)?.1, key))
        };
        let with_chip = manifest.chip.as_deref().filter(|&chip| chip != by).and_then(|chip| bound_by(&[by, chip]).ok());
        let (binding, key) = with_chip.map_or_else(|| bound_by(&[by]), Ok)?;
        let (scale, bound) = (binding.time_scale(), Arc::new(BoundTables(vec![binding])));
        let runs =
            RunSet::merge(&key.model, &read_chunks(&key.model, &bound.0)?, scale, bound.clone()).map_err(|_| {
                Error::data("no total has a time")
                    .in_file(table.name())
                    .with_remedy("Check that the measured column holds positive times.")
            })?;
        check_repeats(&runs, &bound, rows, by)?;
        let mut labels = Labels::new(&key.model, &runs.frame, &*bound);
        let total = |run: usize| MeasuredTotal {
            key: key.hash(|column| runs.frame.values[column][run]),
            name: labels.keys(run, runs.origin(run), &key.model.id),
            times: runs.repeats(run).iter().map(|repeat| repeat.time).collect(),
        };
        let (totals, mut dropped) = ((0..runs.len()).map(total).collect(), Dropped::default());
        // Their places are in no table of runs, so they are named here.
        for (&reason, (count, origins)) in &runs.dropped.0 {
            dropped.add_named(
                reason,
                *count,
                origins.iter().map(|origin| bound.of(*origin).table.place(origin.position)),
            );
        }
        drop(labels);
        Ok(Some(Self { key, name: table.name().to_owned(), totals, dropped }))
    }

    /// The totals with their rows, which `chunks` hold.
    pub fn matched<'c>(&self, model: &Model, rows: &BoundTables, chunks: &'c [Chunk]) -> Result<Matched<'c>> {
        let filtered = chunks.iter().rev().flat_map(|chunk| chunk.filtered_summands.iter().rev());
        let filtered: HashMap<_, _> = filtered.map(|row| (row.total, row.origin)).collect();
        let kept = chunks.iter().flat_map(|chunk| &chunk.summands).map(|row| row.total);
        let kept: HashSet<_> = kept.filter(|total| filtered.contains_key(total)).collect();
        let (left_out, wanted): (Vec<_>, _) =
            self.totals.iter().cloned().partition(|total| filtered.contains_key(&total.key));
        if let Some(total) = left_out.iter().find(|total| kept.contains(&total.key)) {
            let error =
                Error::data(format!("`where` leaves out this row of {}, whose total includes its time", total.name));
            return Err(rows.placed(
                error.with_remedy("Keep or leave out all the rows of a total together."),
                filtered[&total.key],
            ));
        }

        let (mut matched, rows_without_total) = Matched::new(chunks, model.columns.len(), wanted);
        let names = rows_without_total.iter().map(|&(origin, _)| self.name_at(model, rows, origin));
        let count = rows_without_total.iter().map(|(_, count)| count).sum();
        matched.dropped.add_named(DropReason::RowWithoutTotal, count, names.clone());
        matched.dropped.add_named(DropReason::Filtered, left_out.iter().map(|total| total.times.len()).sum(), []);
        matched.dropped.absorb(&self.dropped);
        if matched.is_empty() {
            let (own, theirs) = (text::list(self.totals.iter().map(|total| &total.name), 3), text::list(names, 3));
            let rows_have = if theirs.is_empty() {
                "no row that is read names a total".to_owned()
            } else {
                format!("the rows have {theirs}")
            };
            return Err(Error::data(format!("no total has any rows: the totals are of {own}, and {rows_have}"))
                .in_file(&self.name)
                .with_remedy("Give the rows and the totals the same values in the column that `--by` names."));
        }
        match model.chip.and_then(|chip| Some((&model.columns[chip].name, matched.first_varying_in(chip)?))) {
            Some((chip, (name, origin))) => {
                let error = Error::data(format!("the rows of {name} are on several chips"));
                Err(rows.placed(
                    error.with_remedy(format!("Add the column `{chip}` to {}, with a total for each chip.", self.name)),
                    origin,
                ))
            }
            None => Ok(matched),
        }
    }

    /// The key of a row, as a total with that key would be called.
    fn name_at(&self, model: &Model, rows: &BoundTables, origin: Origin) -> String {
        let (binding, mut reader) = (rows.of(origin), rows.cell_reader());
        let scope = Scope { cells: reader.at(origin), numbers: binding.numbers };
        let sources = self.key.sources(model, &binding.blocks[origin.block as usize]).unwrap_or_default();
        let parts = self.key.model.columns.iter().zip(&sources).map(|(column, source)| {
            format!(
                "{}={}",
                column.name,
                scope.value(source).map(|value| text::excerpt(&value.bytes())).unwrap_or_default()
            )
        });
        parts.collect::<Vec<_>>().join(" ")
    }
}

/// A table without times is held only to the parts of `where` that it has, so a misspelt name would otherwise pass.
fn check_filter(model: &Model, manifest: &Manifest, rows: &BoundTables) -> Result<()> {
    let Some(filter) = &manifest.filter else { return Ok(()) };
    let mut lacking = Vec::new();
    for binding in &rows.0 {
        let mut resolver = binding.resolver(&binding.blocks[0], model, manifest);
        resolver.condition(filter, "`where`")?;
        lacking.push(resolver.missing.pop());
    }
    match Option::<Vec<_>>::from_iter(lacking).and_then(|mut names| names.pop()) {
        Some(name) => Err(Error::data(format!("no table of rows has the column `{name}`, which `where` reads"))
            .with_remedy("Correct the name. `where` chooses among the rows, and a total goes with its rows.")),
        None => Ok(()),
    }
}

/// Refuses `totals` of one name that differ in a column which the `rows` have too: each would get the rows of them all.
fn check_repeats(totals: &RunSet, table: &BoundTables, rows: &BoundTables, by: &str) -> Result<()> {
    let (binding, mut reader) = (&table.0[0], table.cell_reader());
    let is_in_rows = |name: &str| !name.is_empty() && rows.0.iter().any(|own| own.header.has(name));
    for (column, name) in binding.header.names.iter().enumerate() {
        if binding.read.contains(&column) || !is_in_rows(name) {
            continue;
        }
        binding.table.load(&binding.header, std::iter::once(column))?;
        let mut cell = |origin| reader.at(origin).get(column).bytes().to_ascii_lowercase();
        for repeats in (0..totals.len()).map(|total| totals.repeats(total)) {
            let first = cell(repeats[0].origin);
            if let Some(other) = repeats.iter().find(|repeat| cell(repeat.origin) != first) {
                let error =
                    Error::data(format!("totals with one `{by}` differ in `{name}`, which their rows have too"));
                let remedy = format!(
                    "If it names the chip, add `--chip {name}`. Otherwise give each total a `{by}` of its own or, if they are repeats, remove the column."
                );
                return Err(table.placed(error.at_column(column + 1, Some(name)).with_remedy(remedy), other.origin));
            }
        }
    }
    Ok(())
}
