//! Where a type of row has each of a model's columns, once the card's mappings are applied.

use crate::card::Card;
use crate::error::Error;
use crate::mappings::cell;
use crate::mappings::evaluate::{Value, evaluate, holds, outcomes};
use crate::mappings::of_card::{Names, RowResolver, Unmappable};
use crate::model::column::{Column, ColumnKind, level_value};
use crate::model::definition::Model;
use crate::model::expr::{Expr, Kind};
use crate::model::frame::{Level, UNSEEN};
use crate::quantities::row::Row;

/// A type of row as a table's header: its [`Row::COLUMNS`], and then any names that may be among its labels.
#[derive(Clone, Debug)]
pub(super) struct RowHeader {
    pub names: Names,
    /// The trimmed [`Row::levels`] of each of its columns.
    words: Vec<Vec<String>>,
}

impl RowHeader {
    pub fn of<R: Row>() -> Self {
        let words = |name: &&str| R::levels(name).iter().map(|word| cell::trimmed(word).to_owned()).collect();
        Self {
            names: Names(R::COLUMNS.iter().map(|&name| name.to_owned()).collect()),
            words: R::COLUMNS.iter().map(words).collect(),
        }
    }

    /// With whatever else `names` are made of, as labels.
    pub fn with_labels<'n>(&self, card: &Card, names: impl IntoIterator<Item = &'n str>) -> Self {
        let (mut header, lacks) = (self.clone(), |name: &str| self.names.find(name).is_none());
        let leaves = card.manifest.mappings.leaves(names.into_iter().filter(|name| lacks(name)), &card.shadowed);
        header.names.0.extend(leaves.into_iter().filter(|name| lacks(name)));
        header
    }

    /// One of a row's `values`.
    #[inline]
    fn cell(&self, values: &[f64], column: usize) -> Value<'_> {
        let words = &self.words[column];
        match words.get(values[column] as usize) {
            Some(word) => Value::Text(word),
            None => Value::Number(if words.is_empty() { values[column] } else { f64::NAN }),
        }
    }

    #[inline]
    pub fn meets(&self, condition: &Expr, values: &[f64]) -> bool {
        holds(condition, &|column| self.cell(values, column)) == Some(true)
    }

    /// What `read` makes of an expression's value for a row and its labels; `None` if it has none, or lacks a label.
    pub fn with_value<T>(
        &self,
        expr: &Expr,
        values: &[f64],
        labels: &[(&str, &str)],
        read: impl FnOnce(Option<Value>) -> Option<T>,
    ) -> Option<T> {
        let label = |column: usize| {
            let found = labels.iter().find(|(name, _)| crate::text::same_name(name, &self.names.0[column]));
            found.map(|(_, label)| Value::Text(cell::trimmed(label)))
        };
        if expr.nodes().any(|node| node.name().is_some() && node.at >= values.len() && label(node.at).is_none()) {
            return None;
        }
        let cell = |column: usize| match column < values.len() {
            true => self.cell(values, column),
            false => label(column).expect("found above"),
        };
        read(evaluate(expr, &cell))
    }

    /// The texts that an expression may give, and whether it may give a number.
    fn possible<'e>(&'e self, source: &'e Expr) -> (Vec<&'e str>, bool) {
        let (mut texts, mut has_numbers) = (Vec::new(), false);
        for outcome in outcomes(source) {
            match &outcome.kind {
                Kind::Text(text) => texts.push(text.as_str()),
                Kind::Name(_) if !self.words[outcome.at].is_empty() => {
                    texts.extend(self.words[outcome.at].iter().map(String::as_str))
                }
                _ => has_numbers = true,
            }
        }
        (texts, has_numbers)
    }
}

/// Where a tape's input comes from.
pub(super) enum Feed {
    /// One of [`Row::values`], as it is.
    Given(usize),
    Constant(f64),
    Computed(Computed),
}

/// A column that a mapping gives, or that the row holds in another way than the model.
#[derive(Clone, Debug)]
pub(super) struct Computed {
    source: Expr,
    /// The input for each text that the source may give, unless the column cannot hold it.
    texts: Vec<(String, f64)>,
    /// For a column of few values, the input for each number that it can hold.
    numbers: Option<Vec<(f64, f64)>>,
    /// That for any other number, if the column allows one.
    other: Option<f64>,
}

impl Computed {
    /// `None` if `predict` would refuse the row.
    #[inline]
    pub fn input(&self, header: &RowHeader, values: &[f64]) -> Option<f64> {
        match (evaluate(&self.source, &|column| header.cell(values, column))?, &self.numbers) {
            (Value::Text(text), _) => self.texts.iter().find(|(own, _)| own == text).map(|&(_, input)| input),
            (Value::Number(number), None) => number.is_finite().then_some(number),
            (Value::Number(number), Some(listed)) => {
                listed.iter().find(|&&(own, _)| own == number).map(|&(_, input)| input).or(self.other)
            }
        }
    }
}

/// The source of each column that the time or `valid` reads, unless the row lacks it.
pub(super) fn sources(resolver: &mut RowResolver, model: &Model) -> Vec<Option<Expr>> {
    let for_validity = model.validity_columns();
    let source = |(index, column): (usize, &Column)| {
        let is_needed = column.priced || for_validity.contains(&index);
        is_needed.then(|| resolver.if_present(|resolver| resolver.column_or_default(&column.name)))?
    };
    model.columns.iter().enumerate().map(source).collect()
}

/// The model for rows in which some columns with levels hold only numbers, which then need not be listed.
pub(super) fn taking_numbers(card: &Card, model: &Model, header: &RowHeader, sources: &[Option<Expr>]) -> Model {
    model.taking_numbers(|name| {
        let source = model.column(name).and_then(|column| sources[column].as_ref());
        source.is_some_and(|source| header.possible(source).0.is_empty()) && card.has_plain_numbers(model, name)
    })
}

/// How a column gets its values from `source`, and its levels. `None` if it cannot hold what the row gives.
pub(super) fn feed(
    card: &Card,
    model: &Model,
    index: usize,
    header: &RowHeader,
    source: &Expr,
    may_be_given: bool,
) -> Option<(Feed, Vec<Level>)> {
    let (column, (texts, has_numbers)) = (&model.columns[index], header.possible(source));
    let known = card.known_levels(&column.name);
    let level = |text: &str| cell::level(column, text, &known);
    let is_flag = matches!(&column.kind, ColumnKind::OneOf(words) if words[..] == ["false", "true"]);
    if may_be_given && has_numbers && (is_flag || !column.has_levels()) {
        return Some((Feed::Given(source.at), column.declared_levels()));
    }
    // The row's own codes are kept, and its words are respelled as the model has them.
    if may_be_given && !has_numbers && column.has_levels() {
        return Some((Feed::Given(source.at), texts.into_iter().map(level).collect::<Option<_>>()?));
    }
    let mut levels = column.declared_levels();
    let mut input = |text: &str| match column.has_levels() {
        true => level(text).map(|level| code_among(&mut levels, level)),
        false => cell::value(cell::or_default(column, text)),
    };
    let texts = texts.into_iter().filter_map(|text| Some((text.to_owned(), input(text)?))).collect();
    let numbers = (has_numbers && column.has_levels()).then(|| {
        let written = outcomes(source).into_iter().filter_map(|outcome| match outcome.kind {
            Kind::Number(number) => Some(number),
            _ => None,
        });
        let listed = column.words().iter().chain(&known).map(|level| level_value(level.as_bytes())).chain(written);
        listed.filter_map(|number| Some((number, input(&number.to_string())?))).collect()
    });
    let is_open = numbers.is_some() && column.words().is_empty();
    let may_be_any = || {
        outcomes(source).iter().any(|outcome| header.possible(outcome).1 && !matches!(outcome.kind, Kind::Number(_)))
    };
    // No list of levels gives the digits of every number.
    if is_open && model.taking_numbers(|name| name == column.name).columns[index].has_levels() && may_be_any() {
        return None;
    }
    let other = is_open.then(|| code_among(&mut levels, UNSEEN.into()));
    let computed = Computed { source: source.clone(), texts, numbers, other };
    match source.names().next() {
        Some(_) => Some((Feed::Computed(computed), levels)),
        None => Some((Feed::Constant(computed.input(header, &[])?), levels)),
    }
}

fn code_among(levels: &mut Vec<Level>, level: Level) -> f64 {
    let code = levels.iter().position(|known| *known == level).unwrap_or(levels.len());
    levels.extend((code == levels.len()).then_some(level));
    code as f64
}

pub(super) fn refusal(Unmappable(why): Unmappable) -> Error {
    Error::card(format!("{why}, which a pricer cannot apply")).with_remedy(
        "Give the rows the model's own columns and use `Card::for_model_columns`, or price a table with `calibrate::Card::price`.",
    )
}
