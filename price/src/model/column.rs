//! The columns that a model reads, and rows of them as numbers.

use super::file::{ColumnDeclaration, ColumnType, Literal};
use super::frame::Level;
pub use super::label::level_value;
use super::label::{self, number};
use super::word_set;
use crate::text;

/// The most words in an `any_of` column, whose every combination is a level.
const MOST_SET_WORDS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub enum ColumnKind {
    /// Declared as a number.
    Number,
    /// Undeclared: a number, or `true` or `false`.
    NumberOrFlag,
    Flag,
    /// Any text, which no formula reads: it only tells rows apart.
    Key,
    /// Any text. Where `numeric`, the formula also does arithmetic on it.
    Text {
        numeric: bool,
    },
    OneOf(Vec<String>),
    /// A set of words, whose code has one bit for each.
    AnyOf(Vec<String>),
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: ColumnKind,
    /// The cell to assume where there is none.
    pub default: Option<String>,
    pub min: f64,
    pub max: f64,
    pub unit: Option<String>,
    pub description: Option<String>,
    /// Whether the prediction depends on it.
    pub priced: bool,
}

impl Column {
    pub fn undeclared(name: &str, kind: ColumnKind) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            default: None,
            min: f64::NEG_INFINITY,
            max: f64::INFINITY,
            unit: None,
            description: None,
            priced: false,
        }
    }

    /// The column as declared, or what is wrong with the declaration.
    pub(super) fn declared(name: &str, declaration: &ColumnDeclaration) -> Result<Self, String> {
        let kind = match (declaration.r#type, declaration.one_of.clone(), declaration.any_of.clone()) {
            (None | Some(ColumnType::Number), None, None) => ColumnKind::Number,
            (Some(ColumnType::Flag), None, None) => ColumnKind::Flag,
            (Some(ColumnType::Text), None, None) => ColumnKind::Text { numeric: false },
            (None | Some(ColumnType::Text), Some(words), None) => {
                ColumnKind::OneOf(distinct(words, crate::limits::LEVELS)?)
            }
            (None | Some(ColumnType::Text), None, Some(words)) => ColumnKind::AnyOf(distinct(words, MOST_SET_WORDS)?),
            _ => return Err("it may have only one of `type`, `one_of` and `any_of`".to_owned()),
        };
        let mut column = Self {
            min: declaration.min.unwrap_or(f64::NEG_INFINITY),
            max: declaration.max.unwrap_or(f64::INFINITY),
            unit: declaration.unit.clone(),
            description: declaration.description.clone(),
            ..Self::undeclared(name, kind)
        };
        if (column.min..=column.max).is_empty() {
            return Err("its `min` is above its `max`".to_owned());
        }
        column.default = match (&column.kind, &declaration.default) {
            (_, None) => None,
            (ColumnKind::Flag, Some(Literal::Flag(flag))) => Some(flag.to_string()),
            (ColumnKind::Number, Some(Literal::Number(number))) if (column.min..=column.max).contains(number) => {
                Some(number.to_string())
            }
            (ColumnKind::Text { .. }, Some(Literal::Text(word))) => Some(word.clone()),
            (_, Some(Literal::Text(word))) if column.code_of(word.as_bytes()).is_ok() => Some(word.clone()),
            _ => return Err("its `default` is not a value that it may hold".to_owned()),
        };
        Ok(column)
    }

    /// Whether a row holds a level's code for this column, not a quantity.
    pub fn has_levels(&self) -> bool {
        matches!(self.kind, ColumnKind::Text { .. } | ColumnKind::OneOf(_) | ColumnKind::AnyOf(_))
    }

    /// Whether its cells must be numbers.
    pub fn is_quantity(&self) -> bool {
        matches!(self.kind, ColumnKind::Number | ColumnKind::NumberOrFlag | ColumnKind::Text { numeric: true })
    }

    /// The declared words; none for other kinds of column.
    pub fn words(&self) -> &[String] {
        match &self.kind {
            ColumnKind::OneOf(words) | ColumnKind::AnyOf(words) => words,
            _ => &[],
        }
    }

    /// The code of a `one_of` or `any_of` cell, or the part of it that is no declared word.
    pub fn code_of<'c>(&self, cell: &'c [u8]) -> Result<usize, &'c [u8]> {
        let position = |part: &'c [u8]| {
            let words = || self.words().iter().map(String::as_bytes);
            let exact = words().position(|word| word.eq_ignore_ascii_case(part));
            let same_number = |word: &[u8]| {
                let is_version = label::keeps_digits(word) || label::keeps_digits(part);
                !is_version && matches!((number(word), number(part)), (Some(a), Some(b)) if a == b)
            };
            let without_padding = || {
                let mut spelled = [part.to_vec()];
                label::respell(&mut spelled, self.words());
                words().position(|word| word == spelled[0])
            };
            let alike = || words().position(|word| text::spells(part, word) || same_number(word));
            exact.or_else(alike).or_else(without_padding).ok_or(part)
        };
        match self.kind {
            ColumnKind::AnyOf(_) => word_set::words(cell).try_fold(0, |bits, word| Ok(bits | 1 << position(word?)?)),
            _ => position(cell),
        }
    }

    /// The levels that the declaration fixes, in the order of their codes.
    pub fn declared_levels(&self) -> Vec<Level> {
        let words = self.words();
        match self.kind {
            ColumnKind::AnyOf(_) => (0..1usize << words.len())
                .map(|bits| {
                    let held = words.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
                    held.map(|(_, word)| word.as_str()).collect::<Vec<_>>().join("|").into_bytes()
                })
                .collect(),
            _ => words.iter().map(|word| word.clone().into_bytes()).collect(),
        }
    }
}

fn distinct(words: Vec<String>, most: usize) -> Result<Vec<String>, String> {
    if !(1..=most).contains(&words.len()) {
        return Err(format!("it must list from 1 to {most} words"));
    }
    let repeated = |&(index, word): &(usize, &String)| words[..index].iter().any(|w| w.eq_ignore_ascii_case(word));
    match words.iter().enumerate().find(repeated) {
        Some((_, word)) => Err(format!("it lists `{word}` twice, and letter case does not count")),
        None => Ok(words),
    }
}
