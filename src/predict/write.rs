//! Writes a table with its predictions, as CSV or JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use indexmap::IndexMap;
use serde_json::Value;

use super::predictions::Predictions;
use super::table::AddedColumn;
use crate::spreadsheet::escaped;
use crate::text::csv_writer;

impl AddedColumn {
    fn cell(&self, row: usize) -> Value {
        match self {
            Self::Numbers(numbers) => numbers[row].into(),
            Self::Ordinals(ordinals) => Some(ordinals[row]).filter(|&ordinal| ordinal > 0).into(),
            Self::Names(codes, names) => names.get(codes[row] as usize).cloned().into(),
        }
    }
}

impl Predictions {
    /// Visits the header, then each row's own cells and added ones. `best` keeps one winner of
    /// each group, and `terms` adds every term.
    fn each_row(
        &self,
        best: bool,
        terms: bool,
        mut visit: impl FnMut(Vec<Cow<[u8]>>, Vec<Value>) -> io::Result<()>,
    ) -> io::Result<()> {
        let table = self.table(best, terms);
        let own_names = table.own_names.iter().map(|name| name.as_bytes().into());
        visit(own_names.collect(), table.added.iter().map(|(name, _)| name.as_str().into()).collect())?;
        let mut reader = self.candidates.binding().row_reader();
        for (row, &position) in table.positions.iter().enumerate() {
            let source = reader.at(position);
            let own = (0..table.own_names.len()).map(|column| source.raw(column));
            visit(own.collect(), table.added.iter().map(|(_, column)| column.cell(row)).collect())?;
        }
        Ok(())
    }

    /// Writes the table's rows as CSV, with their predictions. `best` keeps one winner of each
    /// group, and `terms` adds every term.
    pub fn write_csv(&self, output: impl Write, best: bool, terms: bool) -> io::Result<()> {
        let mut writer = csv_writer(output);
        self.each_row(best, terms, |own, added| {
            let text = |cell: Value| match cell {
                Value::Null => String::new(),
                Value::String(text) => text,
                number => number.to_string(),
            };
            let added = added.into_iter().map(|cell| Cow::Owned(text(cell).into_bytes()));
            let cells: Vec<_> = own.into_iter().chain(added).collect();
            writer.write_record(cells.iter().map(|cell| escaped(cell))).map_err(|cause| match cause.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            })
        })?;
        writer.flush()
    }

    /// Writes the same as a JSON array of objects, in which the table's own cells are text.
    pub fn write_json(&self, mut output: impl Write, best: bool, terms: bool) -> io::Result<()> {
        let (mut names, mut separator) = (None::<Vec<String>>, "");
        output.write_all(b"[")?;
        self.each_row(best, terms, |own, added| {
            let cells = own.iter().map(|cell| Value::from(String::from_utf8_lossy(cell))).chain(added);
            let Some(names) = &names else {
                names = Some(cells.map(|name| name.as_str().unwrap_or_default().to_owned()).collect());
                return Ok(());
            };
            writeln!(output, "{}", std::mem::replace(&mut separator, ","))?;
            Ok(serde_json::to_writer(&mut output, &names.iter().zip(cells).collect::<IndexMap<_, _>>())?)
        })?;
        output.write_all(b"\n]\n")?;
        output.flush()
    }
}
