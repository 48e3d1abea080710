//! Copies a table with further columns.

use super::cells::{Cells, Line};
use super::delimited::{Delimited, Form};
use super::formats::converted::Converted;
use super::header::Header;
use super::number::Numbers;
use super::table::Table;
use crate::error::Result;
use crate::runs::dropped::DropReason;

/// A row's position, and why it is no run, if it is none.
pub(super) type ListedRow = (u32, Option<DropReason>);

impl Table {
    /// Every row below a header, in order. A copy has no layout left to show a total or a cut line by, so they are found here.
    pub(super) fn listed_rows(&self, header: &Header, numbers: Numbers) -> Result<Vec<ListedRow>> {
        let text = self.text();
        let cut = text.and_then(|text| text.row_cut_in_last_cell(header, numbers));
        let jobs = self.scan(header, Vec::new, |rows, position, line| {
            let reason = match line {
                Line::NoRun(reason) => Some(reason),
                Line::Cells(cells) if text.is_some_and(|text| text.is_total(header, cells, position)) => {
                    Some(DropReason::Total)
                }
                Line::Cells(_) => (cut == Some(position)).then_some(DropReason::CutShort),
            };
            rows.push((position, reason));
            Ok(())
        })?;
        text.map_or(Ok(()), |text| text.check_totals(header))
            .map_err(|(error, position)| self.placed(error, position))?;
        let mut rows = jobs.concat();
        rows.sort_by_key(|&(position, _)| position);
        Ok(rows)
    }

    /// The same `rows` as text, with the columns `names` after their own. `added` gives each row's cells in those.
    pub(super) fn widened<C: IntoIterator<Item: AsRef<[u8]>>>(
        &self,
        (header, numbers): (Header, Numbers),
        rows: &[ListedRow],
        names: &[&str],
        mut added: impl FnMut(Cells) -> Result<C>,
    ) -> Result<Self> {
        let (mut reader, mut converted) = (self.row_reader(&header), Converted::default());
        converted.push_row(
            self.line_at(header.offset),
            header.names.iter().map(String::as_str).chain(names.iter().copied()),
        )?;
        for &(position, reason) in rows {
            let line = self.line_at(position);
            let written = match reason {
                Some(reason) => converted.pass_over(line, reason),
                None => {
                    let cells = reader.at(position);
                    let added = Vec::from_iter(added(cells).map_err(|error| self.placed(error, position))?);
                    let own = (0..header.names.len()).map(|column| cells.raw(column));
                    converted.push_row(line, own.chain(added.iter().map(|cell| cell.as_ref().into())))
                }
            };
            written.map_err(|error| error.in_file(self.name()))?;
        }
        let (text, source) = (converted.finish(Form::Records)?, self.text());
        let is_open =
            source.and_then(Delimited::unterminated_line).is_some_and(|last| rows.last() == Some(&(last, None)));
        let last_line = text.line_starts.iter().rfind(|&&start| (start as usize) < text.text.len()).copied();
        let text = Delimited {
            // Commas part the new text, whatever parted the old.
            numbers: source.and_then(|own| own.numbers).or((header.delimiter != b',').then_some(numbers)),
            units: header.units.clone(),
            inherited: header.inherited.clone(),
            hidden_lines: source.map(|own| own.hidden_lines.clone()).unwrap_or_default(),
            has_unsaved: source.is_some_and(|own| own.has_unsaved),
            unterminated_cell: last_line.filter(|_| is_open).map(|position| (position, header.width - 1)),
            ..text
        };
        Ok(self.with_text(text, None))
    }
}
