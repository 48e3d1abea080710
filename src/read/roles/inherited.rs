//! The roles of what JSON rows inherit. Such a value recurs in all the rows under its object, as a setting's does, even if it
//! is the time that they took together.

use crate::read::dataset::DataSet;
use crate::read::formats::objects::KEY;
use crate::runs::roles::column::ColumnSample;
use crate::runs::roles::hints::{self, has_word_of};
use crate::runs::roles::role::Reason;

/// A fraction that somebody chose has at most this many significant digits.
const CHOSEN_DIGITS: usize = 4;

impl DataSet {
    /// The constants that all the documents have, and not with one value. Any other sets no runs apart, and one that shares
    /// its key with a column, as the list of a parameter's values does, says nothing more.
    pub(in crate::read) fn differing_constants(&self) -> Vec<&str> {
        let [first, others @ ..] = &self.bound.0[..] else { return Vec::new() };
        let others: Vec<foldhash::HashMap<_, _>> = others
            .iter()
            .map(|other| other.header.inherited.constants.iter().map(|(name, value)| (name, value)).collect())
            .collect();
        let differs = |(name, value): &&(String, String)| {
            let key = name.rsplit('.').next().unwrap_or(name);
            others.iter().all(|other| other.contains_key(name))
                && others.iter().any(|other| other[name] != value)
                && !first.header.has(key)
                && first.header.nested(key).is_empty()
        };
        first.header.inherited.constants.iter().filter(differs).map(|(name, _)| name.as_str()).collect()
    }

    /// Whether a name is of a document's constant, and of no column.
    pub(in crate::read) fn is_constant(&self, name: &str) -> bool {
        let mut headers = self.bound.0.iter().map(|binding| &binding.header);
        headers.any(|header| header.inherited.constants.iter().any(|(own, _)| own == name) && !header.has(name))
    }

    /// Why a column is no setting, if it is inherited and its name or its digits give it away.
    pub(super) fn reason_if_inherited(&self, column: &ColumnSample) -> Option<Reason> {
        if column.name == KEY && self.bound.0.iter().any(|binding| binding.header.inherited.key_is_name) {
            return Some(Reason::Text);
        }
        let mut inherited = self.bound.0.iter().flat_map(|binding| {
            binding.header.inherited.columns.iter().map(|(at, own)| (&binding.header.names[*at], own))
        });
        let own = inherited.find(|(name, _)| **name == column.name).map(|(_, own)| own);
        let own = own.or(self.is_constant(&column.name).then_some(&column.name))?;
        let is_date = |level: &Vec<u8>| matches!(level[..], [b'1' | b'2', _, _, _, b'-', _, _, b'-', ..]);
        if has_word_of(own, hints::CLOCK) || column.is_label() && column.levels.iter().all(is_date) {
            return Some(Reason::NumbersRows);
        }
        let is_long = |value: &&f64| {
            value.fract() != 0.0 && format!("{value:e}").find('e').is_some_and(|digits| digits > CHOSEN_DIGITS + 1)
        };
        let is_precise = 2 * column.values.iter().filter(is_long).count() > column.values.len();
        let is_named = has_word_of(own, hints::RESULT) || has_word_of(own, hints::VERDICT);
        let is_size = !column.is_label() && !is_precise && (column.is_evenly_swept() || column.is_aligned());
        ((is_named || is_precise) && !is_size).then_some(Reason::LooksMeasured)
    }
}
