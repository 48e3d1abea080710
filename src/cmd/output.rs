//! Results to standard output, and errors and warnings to standard error.

use std::io::{self, BufWriter, StdoutLock, Write};

use calibrate::internal::text;
use calibrate::{Error, Finding, Result, Source};

use super::outcome::Outcome;
use crate::memory;

/// The columns at which prose is wrapped, whatever the terminal's width, so that logs are the same everywhere.
const WIDTH: usize = 100;

/// How much of a finding to print.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Its headline and its remedy.
    Brief,
    /// Its whole message, with the lists.
    Whole,
}

/// The flag that chooses that.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Verbosity {
    /// Print every summary and finding in full
    #[arg(short, long)]
    verbose: bool,
}

impl Verbosity {
    pub fn detail(&self) -> Detail {
        if self.verbose { Detail::Whole } else { Detail::Brief }
    }
}

/// Prose in lines of at most [`WIDTH`], the first after `lead` and the rest after `indent` spaces. A long word
/// stays whole, and control characters from a user's file become spaces.
pub fn wrapped(lead: &str, indent: usize, prose: &str) -> String {
    let indent = " ".repeat(indent);
    let options = textwrap::Options::new(WIDTH).initial_indent(lead).subsequent_indent(&indent);
    let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    // A file and its line stay together, so that they can be searched for.
    let prose = prose.replace(char::is_control, " ").replace(" line ", "\u{a0}line\u{a0}");
    textwrap::fill(&prose, options).replace('\u{a0}', " ")
}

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

/// Prose on standard error, wrapped, after a word such as `note` or `warning`.
pub fn labelled(label: &str, prose: &str) {
    note(&wrapped(&format!("{label}: "), 4, prose));
}

pub fn error(error: &Error) {
    note(&format!("error: {error}"));
}

pub fn warning(data_set: &str, finding: &Finding, detail: Detail) {
    note(&described(&format!("warning: {data_set}: "), 4, finding, detail));
}

pub fn skipped_tables(source: &Source) {
    source.warning().inspect(|warning| note(&wrapped(&format!("warning: {}: ", source.name), 4, warning)));
}

/// Ends the process as for bad input, unless the code that asked for the memory copes without it. For an allocator to
/// call when it fails, so it allocates nothing itself.
pub fn out_of_memory() {
    static IS_ENDING: std::sync::Once = std::sync::Once::new();
    if !memory::is_fallible() {
        IS_ENDING.call_once(|| {
            let _ = writeln!(
                io::stderr(),
                "error: the input is too large for the memory that is left\n  {}",
                memory::REMEDY
            );
            std::process::exit(Outcome::BadInput as i32)
        });
    }
}

/// A finding's symptom after `lead`, and below it the remedy and the places of its first rows.
pub fn described(lead: &str, indent: usize, finding: &Finding, detail: Detail) -> String {
    let whole = finding.message.strip_suffix(&finding.remedy).unwrap_or(&finding.message).trim_end();
    let (symptom, most_places) = if detail == Detail::Whole { (whole, 10) } else { (finding.headline.as_str(), 3) };
    let is_placed = finding.rows.is_empty() || (symptom == whole && finding.kind.message_places_rows());
    let places = (!is_placed).then(|| format!("See {}.", text::list(&finding.rows, most_places)));
    // Each item of a long list starts a line.
    let (symptom, list) =
        match symptom.split_once(": ").filter(|_| symptom != finding.headline || symptom.contains("; ")) {
            Some((symptom, list)) => (format!("{symptom}:"), list),
            None => (symptom.to_owned(), ""),
        };
    let line = |lead: usize, indent: usize, prose: &str| wrapped(&" ".repeat(lead), indent, prose);
    let mut lines = vec![wrapped(lead, indent, &format!("{}: {symptom}", finding.kind))];
    lines.extend(list.split_inclusive("; ").map(|item| line(indent + 2, indent + 4, item.trim_end())));
    lines.extend(std::iter::once(&finding.remedy).chain(&places).map(|prose| line(indent, indent, prose)));
    lines.join("\n")
}
