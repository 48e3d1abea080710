//! Results to standard output, and errors and warnings to standard error.

use std::io::{self, BufWriter, StdoutLock, Write};

use calibrate::{Error, Finding, Result, text};

/// Writes a result. A reader that has seen enough, such as `head`, is no error.
pub fn write(result: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    match result(&mut output).and_then(|()| output.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io("write", "standard output".as_ref(), &cause))
        }
        _ => Ok(()),
    }
}

pub fn print(text: &str) -> Result<()> {
    write(|output| output.write_all(text.as_bytes()))
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    write(|output| {
        serde_json::to_writer_pretty(&mut *output, value).map_err(io::Error::from).and_then(|()| writeln!(output))
    })
}

/// A line on standard error, without any control characters that a user's file put in it.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", line.replace(|c: char| c.is_control() && c != '\n', " "));
}

pub fn error(error: &Error) {
    note(&format!("error: {error}"));
}

pub fn warning(data_set: &str, finding: &Finding) {
    note(&format!("warning: {data_set}: {}", described(finding)));
}

/// A finding, with the places of its first rows unless its message has them.
pub fn described(finding: &Finding) -> String {
    let unplaced = !finding.rows.is_empty() && !finding.kind.message_places_rows();
    let rows = if unplaced { format!(" See {}.", text::list(&finding.rows, 3)) } else { String::new() };
    format!("{}: {}{rows}", finding.kind, finding.message)
}
