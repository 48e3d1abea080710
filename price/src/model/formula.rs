//! A model file's expressions, each with its place in the file for errors to point at.

use super::expr::Expr;
use super::mistake::Mistake;
use super::parse::parse_expression;
use crate::error::{Error, ErrorKind, Result};
use crate::limits;

/// The text of a model file.
#[derive(Clone, Debug)]
pub(super) struct ModelText {
    pub text: String,
    /// What messages call the file.
    pub origin: String,
}

#[derive(Clone, Debug)]
pub struct Formula {
    pub expr: Expr,
    pub source: String,
    /// Its keys in the model file.
    pub(super) path: Vec<String>,
}

impl ModelText {
    /// Whether the file has a key at its top level.
    pub(super) fn has(&self, key: &str) -> bool {
        toml::de::DeTable::parse(&self.text).is_ok_and(|table| table.get_ref().contains_key(key))
    }

    /// An error about the value at `path`, placed in the file.
    pub(super) fn mistake(&self, path: &[&str], message: impl Into<String>, remedy: impl Into<String>) -> Error {
        self.placed(Error::model(message).with_remedy(remedy), path, 0)
    }

    pub(super) fn too_many_operations(&self) -> Error {
        let message = format!("the model is over the limit of {} operations", limits::OPERATIONS);
        self.mistake(&["terms"], message, "Compute some columns beforehand.")
    }

    fn placed(&self, error: Error, path: &[impl AsRef<str>], offset: usize) -> Error {
        let error = error.in_file(&self.origin);
        match crate::documents::toml_offset(&self.text, path) {
            Some(start) => error.at_offset(&self.text, start + offset),
            None => error,
        }
    }

    pub(super) fn mistake_in(&self, formula: &Formula, mistake: &Mistake) -> Error {
        self.shown(&formula.path, &formula.source, mistake)
    }

    fn shown(&self, path: &[impl AsRef<str>], source: &str, mistake: &Mistake) -> Error {
        let what = format!("`{}`", path.last().map_or("", AsRef::as_ref));
        self.placed(mistake.shown_in(source, &what, ErrorKind::Model), path, mistake.at)
    }

    pub(super) fn formula(&self, path: &[&str], source: &str) -> Result<Formula> {
        let expr = parse_expression(source).map_err(|mistake| self.shown(path, source, &mistake))?;
        Ok(Formula { expr, source: source.to_owned(), path: path.iter().map(|&key| key.to_owned()).collect() })
    }
}
