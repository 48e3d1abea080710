//! Keeps the end of each failed run's output, beside the file of runs.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::process::Output;
use super::results::Failure;
use crate::error::{Error, Result};

/// The most that is kept of each output.
const LINES: usize = 20;
const BYTES: usize = 4000;

/// What a user needs to see why a run failed, and to try it by hand.
pub(super) fn transcript(arguments: &[OsString], output: &Output) -> String {
    let quoted = |argument: &OsString| {
        let text = argument.to_string_lossy();
        let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=./,:".contains(c));
        if is_plain { text.into_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
    };
    let mut entry = format!("$ {}\n", arguments.iter().map(quoted).collect::<Vec<_>>().join(" "));
    for (name, text) in [("stdout", &output.stdout), ("stderr", &output.stderr)] {
        let lines: Vec<_> =
            text[text.ceil_char_boundary(text.len().saturating_sub(BYTES))..].trim_end().lines().collect();
        entry.extend(lines[lines.len().saturating_sub(LINES)..].iter().map(|line| format!("{name}: {line}\n")));
    }
    entry
}

/// The log's entry for a failure of the candidate with these `settings`.
pub(super) fn entry(settings: &str, Failure { why, details, .. }: &Failure) -> String {
    let details = if details.is_empty() { settings } else { details.trim_end() };
    format!("{details}\nfailed: {why}\n").replace(|c: char| c.is_control() && c != '\n', " ")
}

pub(super) fn append(path: &Path, entry: &str) -> Result<()> {
    let mut options = File::options();
    // It holds the command line, which may hold a secret.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(format!("{entry}\n").as_bytes()))
        .map_err(|cause| Error::io("write", path, &cause))
}
