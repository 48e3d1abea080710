//! The sheets of an xlsx workbook, as the CSV that a spreadsheet would export, but with every digit.
//!
//! A merged range has its value in every cell that it covers, but a title that is alone in its row stays one cell. A
//! formula with no saved value is an error if it is read. A hidden sheet is read only if `rows` names it.

mod layout;
mod merged;

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::sync::{Arc, Mutex, PoisonError};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use self::layout::Archive;
use self::merged::{Merged, Row};
use super::converted::{Converted, unambiguous};
use super::decode::{other_kind, too_large, unpacked_limit};
use crate::error::{Error, Result};
use crate::limits;
use crate::read::cells::UNSAVED;
use crate::read::delimited::{Delimited, Form};
use crate::read::lines::{line_too_long, too_many_columns};

const SECONDS_A_DAY: f64 = 86_400.0;

pub(in crate::read) struct Workbook {
    file: Mutex<Xlsx<Cursor<Arc<[u8]>>>>,
    archive: Archive,
    pub sheets: Vec<String>,
    /// The sheets that its user does not see, which are read only by name.
    pub hidden: Vec<String>,
}

impl std::fmt::Debug for Workbook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.sheets.fmt(f)
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::data(format!("the xlsx or zip file is damaged or cut short, and is not a text table: {cause}"))
        .with_remedy("Save it again, as xlsx or CSV.")
}

impl Workbook {
    /// Takes any zip archive, and names one that is no workbook for what it is.
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let bytes = Arc::<[u8]>::from(bytes);
        let mut archive = Archive::new(Cursor::new(bytes.clone())).map_err(damaged)?;
        if archive.index_for_name("xl/workbook.xml").is_none() {
            let binary = Error::data("the file's format is xlsb, so it is not a text table");
            return Err(match archive.index_for_name("xl/workbook.bin") {
                Some(_) => binary.with_remedy("Save it as xlsx or CSV."),
                None => other_kind(&bytes).unwrap_or_else(|| damaged("it has no workbook")),
            });
        }
        // The sizes that an archive declares may be false, and the reader would unpack whatever is there.
        let (limit, mut unpacked) = (unpacked_limit(bytes.len()), 0);
        for index in 0..archive.len() {
            let part = archive.by_index(index).map_err(damaged)?;
            unpacked += io::copy(&mut part.take(limit + 1 - unpacked), &mut io::sink()).map_err(damaged)?;
            if unpacked > limit {
                return Err(too_large("unpacked, this xlsx file", limit));
            }
        }
        let file = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
        let sheets = file.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let (shown, hidden): (Vec<_>, Vec<_>) = sheets.partition(|sheet| sheet.visible == SheetVisible::Visible);
        let [sheets, hidden] = [shown, hidden].map(|sheets| sheets.iter().map(|sheet| sheet.name.clone()).collect());
        Ok(Self { sheets, hidden, archive, file: Mutex::new(file) })
    }

    /// A sheet, whose lines are its rows. It is read a cell at a time, since one far cell would make its range huge.
    pub fn convert(&self, sheet: &str) -> Result<Delimited> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let ranges = file.merge_cells_by_sheet_name(sheet).map_err(damaged)?;
        let (mut merged, mut archive) = (Merged::new(&ranges), self.archive.clone());
        if ranges.iter().any(|range| range.start.1 < range.end.1) {
            let mut cells = file.worksheet_cells_reader(sheet).map_err(damaged)?;
            while let Some(cell) = cells.next_cell().map_err(damaged)? {
                if let Some(is_used) = merged.is_used.get_mut(cell.get_position().1 as usize) {
                    *is_used |= !text_of(cell.get_value()).is_empty();
                }
            }
        }
        let is_uncalculated = layout::is_uncalculated(&mut archive);
        let mut cells = file.worksheet_cells_reader(sheet).map_err(damaged)?;
        let (mut converted, mut has_unsaved) = (Converted::default(), false);
        let (mut row, mut index, mut row_bytes) = (Row::new(), 0, 0);
        let mut push_row = |index: u32, row: &mut Row| {
            merged.fill(index, row);
            converted.push_row(u64::from(index) + 1, row.iter().map(|cell| cell.as_deref().unwrap_or_default()))?;
            row.clear();
            Ok::<_, Error>(())
        };
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
            let (mut text, (cell_row, column)) = (text_of(&cell.value), (cell.pos.0, cell.pos.1 as usize));
            // Some libraries leave a formula's value out, and others write 0 for it.
            if cell.formula.is_some()
                && (cell.value == DataRef::Empty || (is_uncalculated && matches!(&*text, "" | "0")))
            {
                (text, has_unsaved) = (UNSAVED.into(), true);
            }
            if text.is_empty() {
                continue;
            }
            if cell_row != index && !row.is_empty() {
                push_row(index, &mut row)?;
                row_bytes = 0;
            }
            (index, row_bytes) = (cell_row, row_bytes + text.len());
            if column >= limits::COLUMNS {
                return Err(too_many_columns().at_line(u64::from(index) + 1));
            }
            if row_bytes > limits::LINE_BYTES {
                return Err(line_too_long().at_line(u64::from(index) + 1));
            }
            row.resize(row.len().max(column + 1), None);
            row[column] = Some(text.into());
        }
        push_row(index, &mut row)?;
        let hidden_lines = layout::hidden_rows(&mut archive, sheet);
        Ok(Delimited { hidden_lines, has_unsaved, ..converted.finish(Form::Sheet)? })
    }
}

/// A formula gives the value that was saved with it.
fn text_of<'c>(value: &'c DataRef) -> Cow<'c, str> {
    match value {
        DataRef::Empty => "".into(),
        DataRef::Int(integer) => integer.to_string().into(),
        DataRef::Float(number) => unambiguous(*number).into(),
        DataRef::Bool(flag) => flag.to_string().into(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.into(),
        DataRef::Error(error) => error.to_string().into(),
        // A time of no day, such as `0:01.5`, is a duration too.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = time.as_f64() * SECONDS_A_DAY;
            // A spreadsheet keeps 15 digits; the rest are from dividing by a day.
            unambiguous(format!("{seconds:.13e}").parse().unwrap_or(seconds)).into()
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}").into()
        }
    }
}
