//! Writes a table with its predictions, as CSV or JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use indexmap::IndexMap;
use serde_json::Value;

use super::predictions::{Prediction, Predictions};
use crate::spreadsheet::escaped;
use crate::text::csv_writer;

const ADDED: [&str; 6] = ["predicted", "rank", "bottleneck", "low", "high", "p_best"];

impl Predictions {
    /// Visits the header, then each row's own cells and added ones. `best` keeps one winner of
    /// each group, and `terms` adds every term.
    fn each_row(
        &self,
        best: bool,
        terms: bool,
        mut visit: impl FnMut(Vec<Cow<[u8]>>, Vec<Value>) -> io::Result<()>,
    ) -> io::Result<()> {
        let candidates = &self.candidates;
        let (terms, bottlenecks) = (if terms { self.terms() } else { IndexMap::new() }, self.bottlenecks());
        let added = ADDED.into_iter().chain(candidates.has_blocks().then_some("run"));
        let factors = ["formula", "correction"].into_iter().filter(|_| self.predictor.is_corrected());
        let p_fail = self.rows().iter().any(|row| row.p_fail.is_some()).then_some("p_fail");
        let added: Vec<_> = added.chain(factors).chain(terms.keys().copied()).chain(p_fail).collect();
        let own = &candidates.binding().header.names;
        // A table's own column keeps its cells, under a name that leaves ours unambiguous.
        let renamed =
            |name: &String| if added.contains(&name.as_str()) { format!("{name}_input") } else { name.clone() };
        let unique = |(index, name): (usize, &&str)| {
            if added[..index].contains(name) { format!("{name}_term") } else { (*name).to_owned() }
        };
        visit(
            own.iter().map(|name| renamed(name).into_bytes().into()).collect(),
            added.iter().enumerate().map(unique).map(Value::from).collect(),
        )?;

        let top = if best { Some(1) } else { self.top.map(usize::from) };
        let priced = top.map_or_else(|| (0..self.rows().len()).collect(), |count| self.fastest(count));
        let mut listed: Vec<_> = priced.into_iter().map(|row| (candidates.origins[row].position, Some(row))).collect();
        if top.is_none() {
            listed.extend(candidates.unpriced.iter().map(|&position| (position, None)));
        }
        listed.sort_by_key(|&(position, _)| position);
        let mut reader = candidates.binding().row_reader();
        for (position, row) in listed {
            let mut cells = Vec::with_capacity(added.len());
            if let Some(row) = row.filter(|&row| !self.rows()[row].predicted.is_nan()) {
                let Prediction { predicted, rank, interval, p_best, formula, correction, p_fail, .. } =
                    self.rows()[row];
                let [low, high] = [0, 1].map(|end| interval.map(|interval| interval[end]).into());
                cells.extend([predicted.into(), rank.into(), bottlenecks[row].into(), low, high, p_best.into()]);
                cells.extend(candidates.has_blocks().then(|| Value::from(candidates.origins[row].block + 1)));
                cells.extend(correction.into_iter().flat_map(|correction| [formula.into(), correction.into()]));
                cells.extend(terms.values().map(|values| Value::from(values[row])));
                cells.extend(p_fail.map(Value::from));
            }
            cells.resize(added.len(), Value::Null);
            let source = reader.at(position);
            visit((0..own.len()).map(|column| source.raw(column)).collect(), cells)?;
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
