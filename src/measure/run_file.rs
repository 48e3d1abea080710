//! The file of runs: locked while a campaign has it, and only ever appended to.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::log;
use super::results::{Failure, Results};
use super::side_files::SideFiles;
use crate::error::{Error, Result};
use crate::read::copied::CopiedRows;
use crate::read::number::{Decimal, Numbers, is_failure_word};
use crate::read::readings::likeliest;
use crate::read::table::Table;
use crate::spreadsheet::escaped;
use crate::tabulate::csv_writer;
use crate::text::{self, same_name};
use crate::{files, limits};

/// A row's cells, by column.
pub(super) type Record = Vec<(String, Vec<u8>)>;

pub(super) struct RunFile {
    /// `None` for runs that are kept in memory alone.
    file: Option<Locked>,
    /// Its content; or, while it is empty, the header so far and the runs that wait.
    bytes: Vec<u8>,
    names: Vec<String>,
    /// The header is only known from the first run that succeeds, whose results may add columns.
    pub has_header: bool,
    /// The rows whose time is not empty.
    pub runs: usize,
    /// Whether it is read with `--decimal comma`, which is meant for the candidates.
    pub is_read_with_comma: bool,
}

fn line<'c>(cells: impl IntoIterator<Item = &'c [u8]>) -> Vec<u8> {
    let mut writer = csv_writer(Vec::new());
    writer.write_record(cells.into_iter().map(escaped)).expect("memory cannot fail");
    writer.into_inner().expect("memory cannot fail")
}

struct Locked {
    path: PathBuf,
    file: File,
    /// The file beside it in which failures wait until it has a header.
    waiting: PathBuf,
    log: PathBuf,
}

impl Locked {
    /// Opens or creates the file, and reads it.
    fn open((path, beside): (&Path, &SideFiles)) -> Result<(Self, Vec<u8>)> {
        let failed = |cause| Error::io("open", path, &cause);
        let (waiting, log) = (beside.waiting.clone(), beside.log.clone());
        if !path.exists() {
            // Whoever deleted the file meant to start again.
            [&waiting, &beside.origin].into_iter().for_each(|stale| _ = std::fs::remove_file(stale));
            path.parent().map(std::fs::create_dir_all).transpose().map_err(failed)?;
        } else if !path.metadata().is_ok_and(|found| found.is_file() && found.len() < limits::FILE_BYTES) {
            return Err(not_csv(path.display()));
        }
        let mut file = File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        file.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => Error::usage("another `calibrate measure` is using this file")
                .in_file(path.display())
                .with_remedy("Wait for it, or give this one a file of its own. To run more at once, raise `--jobs`."),
            TryLockError::Error(cause) => Error::io("lock", path, &cause),
        })?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;
        Ok((Self { path: path.to_owned(), file, waiting, log }, bytes))
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let failed = |cause| Error::io("write", &self.path, &cause);
        let length = self.file.metadata().map_err(failed)?.len();
        // A full disk may take part of a line, which would pass for a shorter time.
        let written = self.file.write_all(bytes).inspect_err(|_| _ = self.file.set_len(length));
        written.and_then(|()| self.file.sync_data()).map_err(failed)
    }
}

impl RunFile {
    /// Opens or creates it. It must have the candidates' `settings`, and the `results` that the time is made of.
    pub fn open(path: Option<(&Path, &SideFiles)>, settings: &[String], results: &[String]) -> Result<Self> {
        let (file, bytes) = path.map(Locked::open).transpose()?.unzip();
        let (names, mut bytes) = ([settings, results].concat(), bytes.unwrap_or_default());
        let has_header = !bytes.trim_ascii().is_empty();
        if !has_header {
            let waiting = file.as_ref().and_then(|file| std::fs::read(&file.waiting).ok());
            bytes = waiting.unwrap_or_else(|| line(names.iter().map(String::as_bytes)));
        }
        let mut this = Self { file, bytes, names, has_header, runs: 0, is_read_with_comma: false };
        this.adopt_header()?;
        this.count_runs(results)?;
        Ok(this)
    }

    fn count_runs(&mut self, results: &[String]) -> Result<()> {
        let (rows, time) = (self.rows()?, self.column(&results[0]).expect("the header was checked"));
        self.runs = rows.cells(0..rows.len()).filter(|cells| !cells[time].is_empty()).count();
        Ok(())
    }

    fn adopt_header(&mut self) -> Result<()> {
        let (_, header) = likeliest(&self.table()?, &Default::default())?;
        let lacking: Vec<_> = self.names.iter().filter(|name| !header.has(name)).collect();
        if !lacking.is_empty() {
            return Err(Error::data(format!("the file of runs has no column for {}", text::names(lacking)))
                .in_file(self.name())
                .with_remedy("Name a file of these candidates' runs, or a new one. If its times have another name, give that with `--measured`."));
        }
        self.names = header.names;
        if self.rows()?.is_csv_of(&self.bytes) { Ok(()) } else { Err(not_csv(self.name())) }
    }

    /// Deals with a last line that has no line end, in which `8,35` may be what a power cut left of `8,3560`. One that holds
    /// no time is completed. Otherwise it moves to the log, with a note, if the file `is_ours`, since each line that a
    /// campaign writes has an end. Of any other file, only the user knows.
    pub fn end_last_line(&mut self, results: &[String], is_ours: bool) -> Result<Option<String>> {
        let start = self.bytes.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |end| end + 1);
        let last = self.bytes[start..].to_vec();
        if last.is_empty() {
            return Ok(None);
        }
        let cells = csv::ReaderBuilder::new().has_headers(false).from_reader(&last[..]).byte_records().flatten().next();
        let cells = cells.unwrap_or_default();
        let is_whole = |cell: &[u8]| cell.trim_ascii().is_empty() || is_failure_word(cell);
        let has_time = results.iter().filter_map(|name| cells.get(self.column(name)?)).any(|cell| !is_whole(cell));
        if start == 0 || !has_time || last.starts_with(b"#") {
            let quote = "\"".repeat(last.iter().filter(|&&byte| byte == b'"').count() % 2);
            let commas = ",".repeat(self.names.len().saturating_sub(cells.len()));
            self.write(format!("{quote}{commas}\n").into_bytes())?;
            return self.count_runs(results).map(|()| None);
        }
        let shown = text::excerpt(&last);
        let Some(file) = self.file.as_mut().filter(|_| is_ours) else {
            return Err(Error::data(format!("the last line, `{shown}`, has no line end, and may have been cut short"))
                .in_file(self.name())
                .at_line(1 + memchr::memchr_iter(b'\n', &self.bytes).count() as u64)
                .with_remedy(
                    "If it is complete, add the line end. Otherwise delete it, and its candidate can be run again.",
                ));
        };
        let why = Failure::new("this line of the runs was cut short");
        log::append(&file.log, &log::entry(&String::from_utf8_lossy(&last), &why))?;
        file.file.set_len(start as u64).map_err(|cause| Error::io("write", &file.path, &cause))?;
        let note = format!("The last line, `{shown}`, was cut short. It has moved to {}.", file.log.display());
        self.bytes.truncate(start);
        self.count_runs(results).map(|()| Some(note))
    }

    fn name(&self) -> String {
        self.file.as_ref().map_or("runs".to_owned(), |file| file.path.display().to_string())
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name).or_else(|| self.names.iter().position(|own| same_name(own, name)))
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The runs as they are now.
    pub fn table(&self) -> Result<Arc<Table>> {
        self.table_with([].into_iter())
    }

    /// The same with further runs, which are not stored.
    pub fn table_with<'r>(&self, further: impl Iterator<Item = (Record, &'r Results)>) -> Result<Arc<Table>> {
        let further = further.flat_map(|(cells, results)| self.line_of(cells, results));
        let table = Table::from_bytes(&self.name(), self.bytes.iter().copied().chain(further).collect())?;
        // Runs that are in no file have no lines to look up.
        Ok(Arc::new(if self.file.is_some() { table } else { table.counted_from_zero() }))
    }

    /// The runs as they were `count` rows ago.
    pub fn table_without_last(&self, count: usize) -> Result<Arc<Table>> {
        let rows = self.rows()?;
        let kept =
            rows.cells(0..rows.len().saturating_sub(count)).flat_map(|cells| line(cells.iter().map(Vec::as_slice)));
        let bytes = line(self.names.iter().map(String::as_bytes)).into_iter().chain(kept).collect();
        Table::from_bytes(&self.name(), bytes).map(Arc::new)
    }

    pub fn rows(&self) -> Result<CopiedRows> {
        CopiedRows::of_file(&self.table()?)
    }

    /// Stores a run durably.
    pub fn append(&mut self, cells: Record, results: &Results) -> Result<()> {
        self.write(self.line_of(cells, results))?;
        self.runs += 1;
        Ok(())
    }

    /// A candidate's own cell wins over a result of its name.
    fn line_of(&self, mut cells: Record, results: &Results) -> Vec<u8> {
        cells.extend(results.iter().map(|(name, cell)| (name.clone(), cell.clone().into_bytes())));
        // A fourth decimal keeps `1.250` from being read as a thousand and more.
        let is_misread = |cell: &[u8]| {
            let with_comma = Numbers::declared(Decimal::Comma).parse(cell);
            text::number(cell).is_some_and(|number| with_comma.is_ok_and(|other| other.abs() > number.abs()))
        };
        cells
            .iter_mut()
            .filter(|(_, cell)| self.is_read_with_comma && is_misread(cell))
            .for_each(|(_, cell)| cell.push(b'0'));
        let mut row = vec![None; self.names.len()];
        for (name, cell) in &cells {
            self.column(name).inspect(|&column| _ = row[column].get_or_insert(&cell[..]));
        }
        line(row.into_iter().map(Option::unwrap_or_default))
    }

    /// Gives an empty file its header, with these columns too, and the runs that waited.
    pub fn settle_header<'n>(&mut self, further: impl Iterator<Item = &'n String>) -> Result<()> {
        if self.has_header {
            return Ok(());
        }
        let rows = self.rows()?;
        for name in
            further.filter(|name| !name.trim().is_empty()).take(limits::COLUMNS.saturating_sub(self.names.len()))
        {
            self.names.extend(self.column(name).is_none().then(|| name.clone()));
        }
        let mut bytes = line(self.names.iter().map(String::as_bytes));
        for mut cells in rows.cells(0..rows.len()) {
            cells.resize(self.names.len(), Vec::new());
            bytes.extend(line(cells.iter().map(Vec::as_slice)));
        }
        if let Some(file) = &mut self.file {
            file.append(&bytes)?;
            // Now that the file has a header, this one is never read again.
            let _ = std::fs::remove_file(&file.waiting);
        }
        (self.has_header, self.bytes) = (true, bytes);
        Ok(())
    }

    fn write(&mut self, bytes: Vec<u8>) -> Result<()> {
        match &mut self.file {
            Some(file) if self.has_header => file.append(&bytes)?,
            Some(file) => files::replace_all(&[(file.waiting.clone(), [&self.bytes[..], &bytes].concat())])?,
            None => {}
        }
        self.bytes.extend(bytes);
        Ok(())
    }
}

fn not_csv(name: impl std::fmt::Display) -> Error {
    Error::data("runs can only be appended to a plain CSV file, in UTF-8 and with commas")
        .in_file(name)
        .with_remedy("Save it as that, or name a new file with `--runs`.")
}
