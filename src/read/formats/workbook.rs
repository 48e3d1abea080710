//! The sheets of an xlsx workbook, as the CSV that a spreadsheet would export, but with every digit.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::sync::{Mutex, PoisonError};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::converted::{Converted, unambiguous};
use super::decode::{other_kind, too_large, unpacked_limit};
use crate::error::{Error, Result};
use crate::limits;
use crate::read::delimited::{Delimited, Form};
use crate::read::lines::{line_too_long, too_many_columns};

const SECONDS_A_DAY: f64 = 86_400.0;

pub(in crate::read) struct Workbook {
    file: Mutex<Xlsx<Cursor<Vec<u8>>>>,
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
        let mut archive = zip::ZipArchive::new(Cursor::new(&bytes)).map_err(damaged)?;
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
        Ok(Self { sheets, hidden, file: Mutex::new(file) })
    }

    /// A sheet, whose lines are its rows. It is read a cell at a time, since one far cell would make its range huge.
    pub fn convert(&self, sheet: &str) -> Result<Delimited> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut cells = file.worksheet_cells_reader(sheet).map_err(damaged)?;
        let (mut converted, mut row, mut line, mut row_bytes) = (Converted::default(), Vec::new(), 0, 0);
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (text, (cell_row, column)) = (text_of(cell.get_value()), cell.get_position());
            let (cell_line, column) = (u64::from(cell_row) + 1, column as usize);
            if text.is_empty() {
                continue;
            }
            if cell_line != line && !row.is_empty() {
                converted.push_row(line, row.drain(..))?;
                row_bytes = 0;
            }
            (line, row_bytes) = (cell_line, row_bytes + text.len());
            if column >= limits::COLUMNS {
                return Err(too_many_columns().at_line(line));
            }
            if row_bytes > limits::LINE_BYTES {
                return Err(line_too_long().at_line(line));
            }
            row.resize(row.len().max(column + 1), String::new());
            row[column] = text.into_owned();
        }
        converted.push_row(line, row)?;
        converted.finish(Form::Sheet)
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
