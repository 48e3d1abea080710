//! Finds a column whose name has more or fewer of the keys above it than the name that is asked for.

use super::header::Header;
use super::mapping::Mapping;
use crate::error::Result;
use crate::limits;
use crate::model::definition::Model;
use crate::text::{same_name, squash};

/// The keys above `name`, if `nested` is that name under some. A point before a space only shortens a word.
pub(super) fn keys_above<'n>(nested: &'n str, name: &str) -> Option<&'n str> {
    let (at, _) = nested.rmatch_indices('.').nth(name.matches('.').count())?;
    let rest = &nested[at + 1..];
    (at > 0 && !rest.starts_with(' ') && same_name(rest, name)).then(|| &nested[..at])
}

/// Whether `name` is a field, at any depth, of an object at `key`.
pub(super) fn is_under(name: &str, key: &str) -> bool {
    let Some((outer, _)) = name.rsplit_once('.') else { return false };
    let (outer, key): (Vec<_>, Vec<_>) = (outer.split('.').collect(), key.split('.').collect());
    outer.windows(key.len()).any(|keys| keys.iter().zip(&key).all(|(a, b)| same_name(a, b)))
}

impl Header {
    /// What to read for a name that no column has: the one column that has it under other keys, or else such a constant of
    /// the document.
    pub(super) fn stand_in(&self, name: &str, model: &Model) -> Result<Option<Mapping>> {
        let mut tuples = model.file.tuples.iter();
        if tuples.any(|(tuple, parts)| parts.iter().any(|part| part == name) && self.has(tuple)) {
            return Ok(None);
        }
        let nested = self.nested(name);
        Ok(match nested[..] {
            [] => self.unnested(name, model)?.map(Mapping::Cell).or_else(|| self.constant(name, model)),
            [(column, _)] => Some(Mapping::Cell(column)),
            _ => self.beside_the_others(name, &nested, model).map(Mapping::Cell),
        })
    }

    /// The columns such as `gemm.m` for `m`, each with its outer keys.
    pub(super) fn nested(&self, name: &str) -> Vec<(usize, &str)> {
        let squashed = squash(name);
        let alike = (0..self.names.len()).filter(|&column| self.squashed[column].ends_with(&squashed));
        let mut found: Vec<_> = alike.filter_map(|at| Some((at, keys_above(&self.names[at], name)?))).collect();
        // As among whole names, `K` is not `k` where both are there.
        let is_exact = |&(column, outer): &(usize, &str)| self.names[column][outer.len() + 1..] == *name;
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        found
    }

    /// Of several, the one in the object that has most of the model's columns. Only a column with a default needs this:
    /// any other is reported as missing.
    fn beside_the_others(&self, name: &str, nested: &[(usize, &str)], model: &Model) -> Option<usize> {
        model.columns[model.column(name)?].default.as_ref()?;
        let homes: Vec<_> = model.columns.iter().flat_map(|column| self.nested(&column.name)).collect();
        let count = |outer: &str| homes.iter().filter(|(_, home)| *home == outer).count();
        let counts: Vec<_> = nested.iter().map(|&(column, outer)| (count(outer), column)).collect();
        let &(most, column) = counts.iter().max()?;
        (counts.iter().filter(|(count, _)| *count == most).count() == 1).then_some(column)
    }

    /// The column `block` for a model's `configuration.block`, unless it could stand for another of the model's too.
    fn unnested(&self, name: &str, model: &Model) -> Result<Option<usize>> {
        let points = name.match_indices('.').take(limits::DATA_NESTING).filter(|_| model.column(name).is_some());
        for rest in points.map(|(at, _)| &name[at + 1..]).filter(|rest| !rest.starts_with(' ')) {
            let is_rival = |other: &str| other != name && (other == rest || other.ends_with(&format!(".{rest}")));
            if !model.columns.iter().map(|column| &*column.name).chain([model.measured()]).any(is_rival)
                && let Some(column) = self.find(rest)?
            {
                return Ok(Some(column));
            }
        }
        Ok(None)
    }

    /// A time that is the same for all runs is that of the whole sweep, so it is never taken for theirs.
    fn constant(&self, name: &str, model: &Model) -> Option<Mapping> {
        let constants = || self.inherited.constants.iter().filter(|_| !same_name(name, model.measured()));
        let found = constants().find(|(own, _)| own == name).or_else(|| {
            let mut alike = constants().filter(|(own, _)| same_name(own, name) || keys_above(own, name).is_some());
            alike.next().filter(|_| alike.next().is_none())
        });
        found.map(|(_, value)| Mapping::Text(value.clone().into_bytes()))
    }
}
