//! Files that may hold several tables: a JSON document's places, or a workbook's sheets.

use super::document::{Document, ROOT};
use super::objects::Objects;
#[cfg(feature = "xlsx")]
use super::workbook::Workbook;
use crate::error::{Error, Result};
use crate::read::delimited::Delimited;
use crate::text::{self, same_name};

#[derive(Debug)]
pub(in crate::read) enum Container {
    Document(Document),
    #[cfg(feature = "xlsx")]
    Workbook(Box<Workbook>),
}

/// One of those tables, and the objects that it was made of if it is JSON.
pub(in crate::read) type Part = (Delimited, Option<Objects>);

pub(in crate::read) fn part_of(objects: Objects) -> Result<Part> {
    Ok((objects.convert()?, Some(objects)))
}

impl Container {
    /// The names of its parts, the likeliest first.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Document(document) => &document.places,
            #[cfg(feature = "xlsx")]
            Self::Workbook(workbook) => &workbook.sheets,
        }
    }

    /// The parts that are read only if they are named.
    pub fn hidden(&self) -> &[String] {
        match self {
            Self::Document(_) => &[],
            #[cfg(feature = "xlsx")]
            Self::Workbook(workbook) => &workbook.hidden,
        }
    }

    /// What it calls a part.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Document(_) => "place",
            #[cfg(feature = "xlsx")]
            Self::Workbook(_) => "sheet",
        }
    }

    /// The part that a user means, who may write `a.b` as `/a/b` or `$.a[].b`.
    pub fn find(&self, wanted: &str) -> Result<&String> {
        let names = || self.names().iter().chain(self.hidden());
        let is_root = |name: &&String| *name == ROOT && text::squash(wanted).is_empty();
        let found = names().find(|name| *name == wanted).or_else(|| names().find(|name| same_name(name, wanted)));
        found.or_else(|| names().find(is_root)).ok_or_else(|| {
            let remedy = match self.names() {
                [] => "Leave out `--rows`.".to_owned(),
                names => format!("Give `--rows` one of: {}.", text::names(names)),
            };
            Error::data(format!("the file has no {} `{wanted}` that holds rows", self.noun())).with_remedy(remedy)
        })
    }
}
