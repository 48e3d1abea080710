//! The user's command, with places for a candidate's cells.

use std::ffi::OsString;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, Result};
use crate::read::header::Header;
use crate::text;

/// Doubled braces around a name, which stand for single ones, or single braces around anything else.
static BRACES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(\{\w+\})\}|\$?\{([^{}]+)\}").expect("a valid expression"));

enum Part {
    Text(String),
    Cell(usize),
}

/// Takes the text between braces, and whether it is one word. Gives its cell, or `None` to leave it as it is.
type Place<'p> = &'p mut dyn FnMut(&str, bool) -> Result<Option<usize>>;

pub(crate) struct Template(Vec<Vec<Part>>);

impl Template {
    pub fn new(command: &[String], header: &Header) -> Result<Self> {
        Self::with_places(command, &mut |name, is_word| {
            let is_column = is_word || header.names.iter().any(|own| own.eq_ignore_ascii_case(name));
            is_column.then(|| header.find(name)?.ok_or_else(|| unknown(name, header))).transpose()
        })
    }

    /// The same for other cells than a candidate's.
    pub fn with_places(command: &[String], place: Place) -> Result<Self> {
        if command.is_empty() {
            return Err(Error::usage("there is no command to run").with_remedy("Give it last, after `--`."));
        }
        command.iter().map(|argument| parts(argument, place)).collect::<Result<_>>().map(Self)
    }

    /// Whether any cell reaches the command.
    pub fn reads_cells(&self) -> bool {
        self.0.iter().flatten().any(|part| matches!(part, Part::Cell(_)))
    }

    /// The program and its arguments. A cell is never looked into, so it stays within its argument.
    pub fn filled(&self, cells: &[Vec<u8>]) -> Vec<OsString> {
        let argument = |parts: &Vec<Part>| {
            let bytes = parts.iter().flat_map(|part| match part {
                Part::Text(text) => text.as_bytes(),
                Part::Cell(column) => &cells[*column],
            });
            os_string(bytes.copied().collect())
        };
        self.0.iter().map(argument).collect()
    }
}

/// Braces around anything but a name, as in JSON or an awk program, are left as they are. So is a shell's `${NAME}`.
fn parts(argument: &str, place: Place) -> Result<Vec<Part>> {
    let (mut parts, mut end) = (Vec::new(), 0);
    for found in BRACES.captures_iter(argument) {
        let (whole, name) = (found.get_match(), found.get(2).map_or("", |name| name.as_str()));
        let is_word = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let part = match found.get(1) {
            Some(escaped) => Part::Text(escaped.as_str().to_owned()),
            None if whole.as_str().starts_with('$') => continue,
            None => match place(name, is_word)? {
                Some(cell) => Part::Cell(cell),
                None => continue,
            },
        };
        parts.extend([Part::Text(argument[end..whole.start()].to_owned()), part]);
        end = whole.end();
    }
    parts.push(Part::Text(argument[end..].to_owned()));
    Ok(parts)
}

fn unknown(name: &str, header: &Header) -> Error {
    let nearest = text::nearest(name, header.names.iter().map(String::as_str)).unwrap_or_default();
    Error::usage(format!("the command has `{{{name}}}`, and the candidates have no such column")).with_remedy(format!(
        "The nearest is `{}`. To pass the braces on as they are, write `{{{{{name}}}}}`.",
        text::excerpt(nearest.as_bytes())
    ))
}

#[cfg(unix)]
fn os_string(bytes: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(not(unix))]
fn os_string(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}
