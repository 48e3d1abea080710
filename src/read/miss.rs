//! Explains why a table has no header for a model.

use indexmap::IndexSet;

use super::binding::{Binding, MISSPELT};
use super::delimited::{Delimited, Form};
use super::header::Header;
use super::header_search::no_header;
use super::manifest::Manifest;
use super::number::is_number;
use super::table::Table;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::model::parse::quote_name;
use crate::runs::outline;
use crate::text;

/// How far a header is from having a model's columns.
pub(super) struct Miss<'m> {
    pub header: Header,
    pub model: &'m Model,
    pub missing: IndexSet<String>,
    pub found: usize,
}

impl Binding {
    /// Refuses a table that fits one model, but would fit `other` too if some of its unread headers were spelt right.
    pub(crate) fn check_not_meant_for(&self, other: &Model, manifest: &Manifest) -> Result<()> {
        let unread = || {
            let names = self.header.names.iter().enumerate().filter(|(at, _)| !self.read.contains(at));
            names.map(|(_, name)| name.as_str()).filter(|name| other.column(name).is_none())
        };
        let misspelt = |column| {
            Some((text::nearest(column, unread()).filter(|own| text::likeness(column, own) >= MISSPELT)?, column))
        };
        let missing = other
            .required_columns()
            .filter(|&column| !self.header.has(column) && !manifest.columns.contains_key(column));
        let Some(&(header, column)) =
            missing.map(misspelt).collect::<Option<Vec<_>>>().as_ref().and_then(|all| all.first())
        else {
            return Ok(());
        };
        let (header, model) = (text::excerpt(header.as_bytes()), other.name());
        let error = Error::data(format!("the table would be of the model `{model}` if its `{header}` were `{column}`, and fits another as it stands"))
            .with_remedy("Correct the header. If the other model is meant, name it alone with `--model`, or for a card with `--kind`.");
        Err(self.table.placed_at_header(error, &self.header))
    }
}

impl Miss<'_> {
    /// Whether this says more than a `later` miss. A run in which one cell spells a column's name says nothing.
    pub fn is_closer_than(&self, later: &Self) -> bool {
        let is_below_header = !self.is_run()
            && self.header.delimiter == later.header.delimiter
            && self.header.width >= later.header.width;
        (is_below_header && later.is_run()) || self.closeness() >= later.closeness()
    }

    fn is_run(&self) -> bool {
        self.header.names.iter().any(|name| is_number(name.as_bytes()))
    }

    fn closeness(&self) -> impl Ord {
        (self.found, std::cmp::Reverse(self.missing.len()), self.header.is_given, self.header.names.len())
    }

    pub fn error(&self, table: &Table, manifest: &Manifest, guessed: bool) -> Error {
        let may_lack_header = table.text().is_some_and(|text| text.form != Form::Records) && !self.header.is_given;
        if self.found == 0 && may_lack_header && self.is_run() && self.layout_hint(table, manifest).is_none() {
            return no_header();
        }
        let model = self.model.name();
        let none = none_of_the_models(manifest);
        let mut message = match guessed {
            true if self.found <= self.missing.len() => return self.no_model(table, manifest),
            true => {
                format!("the table fits {none}; it has most of the columns of `{model}`, and is missing")
            }
            false if model == outline::NAME || model.is_empty() => "the table is missing".to_owned(),
            false => format!("for the model `{model}`, the table is missing"),
        };
        message += &format!(" {}:", text::counted(self.missing.len(), "column"));
        let is_spare = |name: &&str| {
            !name.is_empty()
                && !text::same_name(name, self.model.measured())
                && !self.model.columns.iter().any(|column| text::squash(&column.name) == text::squash(name))
        };
        let headers = || self.header.names.iter().map(String::as_str);
        let nearest = |name| text::nearest(name, headers().filter(is_spare)).or_else(|| text::nearest(name, headers()));
        for name in &self.missing {
            message += &format!(
                "\n    `{name}` (the nearest header is `{}`)",
                text::excerpt(nearest(name).unwrap_or_default().as_bytes())
            );
            if let Some(place) = self.model.first_use(name) {
                let declared =
                    self.model.file.coefficients.keys().chain(self.model.file.terms.keys()).map(String::as_str);
                let meant = text::nearest(name, declared).filter(|other| text::likeness(name, other) > 0.6);
                message += &format!(
                    ", read at {place}{}",
                    meant.map(|other| format!(": is it `{other}`?")).unwrap_or_default()
                );
            }
        }
        let flags =
            self.missing.iter().filter(|name| self.model.column(name).is_some() || *name == self.model.measured()).map(
                |name| {
                    let source =
                        nearest(name).filter(|header| text::likeness(name, header) >= MISSPELT && is_spare(header));
                    let source = source.filter(|header| quote_name(header) == *header);
                    format!("--column {name}={}", source.unwrap_or("VALUE"))
                },
            );
        let flags: Vec<_> = flags.take(4).collect();
        let remedy = match flags.is_empty() {
            true => "Correct the name in the filter, `valid` or mapping. Text goes in quotes, 'like this', and a header with spaces in backticks.".to_owned(),
            false => format!("Add each to the table, or give it as a number or an expression over the headers: {}", flags.join(" ")),
        };
        let named = [("chip", &manifest.chip), ("by", &manifest.by), ("weight", &manifest.weight)];
        let remedy = match named.iter().find(|(_, name)| name.as_ref().is_some_and(|name| self.missing.contains(name)))
        {
            Some((flag, _)) => format!("Give `--{flag}` the name of one of the table's columns, or add that column."),
            None if manifest.chip.is_some() && manifest.join.is_empty() => {
                format!("{remedy}\n  If a table of data sheets has them, add that with `--join FILE`.")
            }
            None => remedy,
        };
        let remedies = [self.layout_hint(table, manifest), Some(remedy), guessed.then(|| self.other_models(table))];
        Error::data(message).with_remedy(remedies.into_iter().flatten().collect::<Vec<_>>().join("\n  "))
    }

    /// The error for a table that is not close to any of several models.
    fn no_model(&self, table: &Table, manifest: &Manifest) -> Error {
        let hint = self.layout_hint(table, manifest).map(|hint| format!("{hint}\n  ")).unwrap_or_default();
        Error::data(format!("the table fits {}", none_of_the_models(manifest)))
            .with_remedy(hint + &self.other_models(table))
    }

    fn other_models(&self, table: &Table) -> String {
        const TIME_WORDS: [&str; 10] =
            ["time", "runtime", "duration", "latency", "seconds", "cycles", "ms", "us", "ns", "s"];
        let is_plain = |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
        let named = |word: &str| {
            let mut names = self.header.names.iter().map(String::as_str).filter(is_plain);
            names.find(|name| name.split(['_', '-', '.']).any(|part| part.eq_ignore_ascii_case(word)))
        };
        format!(
            "To draft a formula from the table, name its column of times, and any columns that alternatives share:\n    \
             calibrate fit {} --measured {} [--group A,B]\n  For a model of your own, add --model FILE.",
            Some(table.name()).filter(is_plain).filter(|&name| name != "stdin").unwrap_or("TABLE"),
            TIME_WORDS.into_iter().find_map(named).unwrap_or("COLUMN")
        )
    }

    fn layout_hint(&self, table: &Table, manifest: &Manifest) -> Option<String> {
        let text = table.text();
        let is_joined = text.is_some_and(Delimited::is_joined);
        let is_written = text.is_some_and(|text| text.form == Form::Written);
        Some(match &manifest.pivot {
            Some(_) if is_joined => {
                "A pivot keeps the metrics, and the columns that agree in all the rows of each run. Check its `by`.".to_owned()
            }
            Some(pivot) => {
                format!("`[pivot]` was not applied: it needs runs with the columns {}.", text::names(pivot.name.iter().chain([&pivot.value])))
            }
            None if self.header.names.len() == 1 && self.missing.len() > 1 && is_written => {
                "The header is one cell: separate columns by commas, semicolons, tabs or `|`, or by spaces with as many cells in each row.".to_owned()
            }
            None if text.and_then(Delimited::unterminated_line) == Some(0) => {
                "The table is one line; `curl -d` does that, and `--data-binary` does not.".to_owned()
            }
            None if let Some(column) = self.column_of_metrics(table) => {
                format!("The column `{column}` holds such names. To join one metric a row into runs, give the manifest a `[pivot]`.")
            }
            None => return None,
        })
    }

    /// A column in which a missing name is a cell, as in a long table.
    fn column_of_metrics(&self, table: &Table) -> Option<&str> {
        let mut found = None;
        table.text()?.glance(&self.header, |cells| {
            let is_missing = |column: &usize| {
                self.missing.iter().any(|name| cells.get(*column).bytes().eq_ignore_ascii_case(name.as_bytes()))
            };
            found = found.or_else(|| (0..self.header.width).find(is_missing));
        });
        found.map(|column| self.header.names[column].as_str())
    }
}

fn none_of_the_models(manifest: &Manifest) -> &'static str {
    if manifest.models.is_empty() { "no built-in model" } else { "none of the models" }
}
