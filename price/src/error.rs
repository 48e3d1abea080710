//! The one error type: what is wrong, where, and what to do about it.

use std::fmt;
use std::path::Path;

/// The result of anything that can fail in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Which input an [`Error`] blames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A table of runs or candidates.
    Data,
    /// A model file, or what its formula yields.
    Model,
    /// A manifest, flag or setting.
    Usage,
    /// A card that is damaged or too new.
    Card,
    /// Input past one of the [`limits`](crate::limits).
    Limit,
    /// A file that could not be read or written.
    Io,
    /// No input is at fault: the caller asked the call to stop.
    Cancelled,
}

/// A refusal, with its place and remedy where they are known.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<String>,
    line: Option<u64>,
    /// Whether `line` counts the rows of typed columns, which have no lines.
    counts_rows: bool,
    column: Option<usize>,
    column_name: Option<String>,
    remedy: Option<String>,
}

impl Error {
    /// An error with no place or remedy yet.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            file: None,
            line: None,
            counts_rows: false,
            column: None,
            column_name: None,
            remedy: None,
        }))
    }

    /// The failure to `action` (such as "read") a path.
    pub fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action} it: {cause}")).in_file(path.display())
    }

    #[doc(hidden)]
    pub fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    #[doc(hidden)]
    pub fn model(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Model, message)
    }

    #[doc(hidden)]
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    #[doc(hidden)]
    pub fn card(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Card, message)
    }

    #[doc(hidden)]
    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    /// Names the file, unless one is named already.
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Says what to do.
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    #[doc(hidden)]
    pub fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    #[doc(hidden)]
    pub fn at_row(mut self, row: u64) -> Self {
        self.0.counts_rows = true;
        self.at_line(row)
    }

    #[doc(hidden)]
    pub fn at_column(mut self, column: usize, name: Option<&str>) -> Self {
        self.0.column = Some(column);
        self.0.column_name = name.map(str::to_owned);
        self
    }

    /// Places the error at a byte offset of a text file.
    #[doc(hidden)]
    pub fn at_offset(self, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        self.at_line(before.matches('\n').count() as u64 + 1).at_column(last_line.chars().count() + 1, None)
    }

    /// Which input is to blame.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, without the place or the remedy.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file at fault.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line, from 1. For arrays and Parquet, the row, from 1 unless the table is
    /// counted from zero.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// Whether [`Error::line`] is a row of arrays, and not a line of a file.
    pub fn counts_rows(&self) -> bool {
        self.0.counts_rows
    }

    /// The column, from 1: a cell in a table, a character elsewhere.
    pub fn column(&self) -> Option<usize> {
        self.0.column
    }

    /// The header of the table column at fault.
    pub fn column_name(&self) -> Option<&str> {
        self.0.column_name.as_deref()
    }

    /// What to do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }
}

/// What a JSON error says without its place, which an [`Error`] gives in its own words.
pub fn json_reason(cause: &serde_json::Error) -> String {
    let reason = cause.to_string();
    reason.rsplit_once(" at line ").map_or(&*reason, |(reason, _)| reason).to_owned()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = self.column().map(|column| match self.column_name() {
            Some(name) => format!("column {column} (`{name}`)"),
            None => format!("column {column}"),
        });
        let line = self.line().map(|line| format!("{} {line}", if self.0.counts_rows { "row" } else { "line" }));
        let place: Vec<_> = [self.0.file.clone(), line, column].into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(self.message())?;
        match self.remedy() {
            Some(remedy) => write!(f, "\n  {remedy}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}
