//! Chooses the table in a file: one of a document's places or a workbook's sheets, joined into runs if it is long.

mod places;

use std::sync::Arc;

use super::copied::CopiedRows;
use super::formats::container::{Container, Part};
use super::formats::objects::no_rows;
use super::header::Header;
use super::manifest::Manifest;
use super::table::Table;
use crate::error::{Error, ErrorKind, Result};
use crate::text;

/// The parts of a file that are tried where none is named.
const MOST_PARTS: usize = 64;

/// Why a table is not the one that is wanted.
pub(super) struct Unfit {
    pub error: Error,
    /// How many of the wanted columns it has.
    pub found: usize,
}

impl From<Error> for Unfit {
    fn from(error: Error) -> Self {
        Self { error, found: 0 }
    }
}

/// What `read` makes of the one table in `file` that it accepts.
pub(super) fn read_one<T>(
    file: &Arc<Table>,
    manifest: &Manifest,
    read: impl Fn(Arc<Table>) -> Result<T, Unfit>,
) -> Result<T> {
    let sides: Vec<_> = manifest.join.iter().map(|side| CopiedRows::of_file(&side.table()?)).collect::<Result<_>>()?;
    let read_joined = |mut table: Arc<Table>| {
        if let Some(pivot) = &manifest.pivot {
            table = table.pivoted(pivot, manifest)?.map_or(table, Arc::new);
        }
        for (name, template) in &manifest.templates {
            table = table.with_template(name, template, manifest)?.map_or(table, Arc::new);
        }
        for side in &sides {
            table = table.joined(side, manifest)?.map_or(table, Arc::new);
        }
        read(table)
    };
    let Some(container) = file.container() else { return read_joined(file.clone()).map_err(|unfit| unfit.error) };
    let read_part = |(text, objects): Part| read_joined(Arc::new(file.with_text(text, objects)));
    let explained = |error| if manifest.rows.is_none() { naming_hidden(container, error) } else { error };
    choose(container, manifest.rows.as_deref(), read_part).map_err(|error| explained(error).in_file(file.name()))
}

fn naming_hidden(container: &Container, error: Error) -> Error {
    if container.hidden().is_empty() {
        return error;
    }
    let (remedy, names) = (error.remedy().unwrap_or_default().to_owned(), text::names(container.hidden()));
    error.with_remedy(format!("{remedy}\n  A hidden sheet is read only if `--rows` names it: {names}."))
}

fn choose<T>(container: &Container, named: Option<&str>, read: impl Fn(Part) -> Result<T, Unfit>) -> Result<T> {
    let found = named.map(|name| container.find(name));
    let tried = match container {
        Container::Document(document) => document.tried(found, read)?,
        #[cfg(feature = "xlsx")]
        Container::Workbook(workbook) => {
            let sheet = |name: &String| read((workbook.convert(name)?, None));
            match found {
                Some(name) => vec![(None, sheet(name?))],
                None => container.names().iter().take(MOST_PARTS).map(|name| (Some(name), sheet(name))).collect(),
            }
        }
    };
    let (noun, fitting) = (container.noun(), tried.iter().filter(|(_, table)| table.is_ok()));
    if fitting.clone().count() > 1 {
        let names = text::names(fitting.filter_map(|(name, _)| *name));
        return Err(Error::data(format!("the file has runs in several {noun}s: {names}"))
            .with_remedy("Choose one with `--rows`."));
    }
    let mut unfit = Vec::new();
    for (name, table) in tried {
        match table {
            Ok(table) => return Ok(table),
            Err(reason) => unfit.push((name, reason)),
        }
    }
    match unfit.into_iter().min_by_key(|(_, reason)| std::cmp::Reverse(reason.found)) {
        Some((Some(name), Unfit { error, .. })) if container.names().len() > 1 && error.kind() == ErrorKind::Data => {
            let (remedy, all) = (
                error.remedy().unwrap_or_default().to_owned(),
                text::list(container.names().iter().map(|name| format!("`{name}`")), 8),
            );
            Err(error
                .with_remedy(format!("{remedy}\n  That is of the {noun} `{name}`. With `--rows`, choose among {all}.")))
        }
        Some((_, reason)) => Err(reason.error),
        None => Err(no_rows()),
    }
}

/// The table in `file` and its header, where no model says what to look for.
pub(crate) fn likeliest(file: &Arc<Table>, manifest: &Manifest) -> Result<(Arc<Table>, Header)> {
    let mut manifest = manifest.clone();
    let first = file.container().and_then(|container| container.names().first());
    manifest.rows = manifest.rows.or(first.cloned());
    read_one(file, &manifest, |table| Ok((table.clone(), table.likeliest_header(&manifest)?)))
}

impl CopiedRows {
    /// The rows of a file whose columns are not known.
    pub fn of_file(file: &Arc<Table>) -> Result<Self> {
        let (table, header) = likeliest(file, &Manifest::default())?;
        Self::new(table, header, None)
    }
}
