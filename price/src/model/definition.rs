//! A checked model: its columns, terms and formulas, and what each name in them means.

use std::sync::Arc;

use foldhash::HashMap;

use super::column::Column;
use super::expr::{Expr, Kind};
use super::file::ModelFile;
use super::formula::{Formula, ModelText};
use super::hardware::Hardware;
use super::mistake::Mistake;
use crate::digest;
use crate::engine::graph::{Graph, Id};
use crate::error::{Error, Result};

/// A checked cost model: a formula over a table's columns, with coefficients to fit.

#[derive(Clone, Debug)]
pub struct Model {
    pub(super) source: ModelText,
    #[doc(hidden)]
    pub file: ModelFile,
    pub(super) names: HashMap<String, Name>,
    #[doc(hidden)]
    pub columns: Vec<Column>,
    /// Each term comes after those that it reads.
    #[doc(hidden)]
    pub terms: Vec<Term>,
    /// Each `per` that is not just one text column, as its columns and terms. See `combination.rs`.
    #[doc(hidden)]
    pub combinations: Vec<Vec<Name>>,
    #[doc(hidden)]
    pub predict: Formula,
    /// What is lowered in place of a missing `predict`.
    #[doc(hidden)]
    pub stand_in: Option<Arc<dyn StandIn>>,
    #[doc(hidden)]
    pub size: Option<Formula>,
    #[doc(hidden)]
    pub valid: Option<Formula>,
    #[doc(hidden)]
    pub hardware: Hardware,
    #[doc(hidden)]
    pub group: Vec<usize>,
    #[doc(hidden)]
    pub problem: Vec<usize>,
    #[doc(hidden)]
    pub id: Vec<usize>,
    /// The column that names each run's chip.
    #[doc(hidden)]
    pub chip: Option<usize>,
}

/// Approximates a user's own code for the runs that it is being fitted to. No card holds one.
pub trait StandIn: std::fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// The node of a run's time, given that of each declared coefficient.
    fn lower(&self, graph: &mut Graph, coefficients: &[Id]) -> Id;
}

/// What a name in a formula stands for, as an index among its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Column(usize),
    Coefficient(usize),
    Term(usize),
}

#[derive(Clone, Debug)]
pub struct Term {
    pub name: String,
    pub formula: Formula,
    /// Whether a coefficient affects it.
    pub fitted: bool,
    /// Whether one does other than by turning an inequality.
    pub has_slope: bool,
}

impl Model {
    /// The model's name.
    pub fn name(&self) -> &str {
        &self.file.name
    }

    /// One line on what it prices.
    pub fn description(&self) -> &str {
        &self.file.description
    }

    /// The text of its file.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The column of measured times.
    pub fn measured(&self) -> &str {
        &self.file.measured
    }

    /// The unit of its times.
    pub fn unit(&self) -> &str {
        self.declared_unit().unwrap_or(self.measured())
    }

    #[doc(hidden)]
    pub fn declared_unit(&self) -> Option<&str> {
        let of_column = self.file.columns.get(self.measured()).and_then(|column| column.unit.as_deref());
        self.file.unit.as_deref().or(of_column).filter(|&unit| unit != self.measured())
    }

    /// Whether it has a `predict`. If not, the user's own code gives its times, and its cards cannot price.
    pub fn has_formula(&self) -> bool {
        self.file.predict.is_some()
    }

    /// Refuses a model that gives no times by itself.
    #[doc(hidden)]
    pub fn check_prices(&self) -> Result<()> {
        if self.has_formula() || self.stand_in.is_some() {
            return Ok(());
        }
        let message =
            format!("the model `{}` has no `predict`, so it and its cards cannot price by themselves", self.name());
        Err(Error::model(message).with_remedy(
            "Only your own code gives its times. Fit it with `calibrate fit RUNS --model FILE -- COMMAND`, and write the \
             card's constants into it with `calibrate apply`. Or give the model a `predict`.",
        ))
    }

    /// The columns that a table must have, beside the measured one.
    pub fn required_columns(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| column.default.is_none()).map(|column| column.name.as_str())
    }

    /// A digest of what the file says, whatever its comments and layout.
    #[doc(hidden)]
    pub fn digest(&self) -> String {
        digest::of(&toml::from_str::<toml::Table>(self.text()).unwrap_or_default())
    }

    /// What a name in one of the model's own formulas stands for.
    #[doc(hidden)]
    pub fn meaning(&self, name: &str) -> Name {
        self.names[name]
    }

    #[doc(hidden)]
    pub fn column(&self, name: &str) -> Option<usize> {
        match self.names.get(name) {
            Some(&Name::Column(index)) => Some(index),
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn term(&self, name: &str) -> Option<usize> {
        match self.names.get(name) {
            Some(&Name::Term(index)) => Some(index),
            _ => None,
        }
    }

    pub(super) fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let hardware = self.hardware.fastest.iter().chain(&self.hardware.matrix_rate).chain(&self.hardware.shares);
        std::iter::once(&self.predict)
            .chain(self.terms.iter().map(|term| &term.formula))
            .chain(&self.size)
            .chain(hardware)
            .chain(&self.valid)
    }

    /// Where the file first reads a column, for a message that says it is missing.
    #[doc(hidden)]
    pub fn first_use(&self, column: &str) -> Option<String> {
        let found = self
            .formulas()
            .find_map(|formula| Some((formula, formula.expr.nodes().find(|node| node.name() == Some(column))?)));
        let (formula, node) = found.filter(|_| !self.file.columns.contains_key(column))?;
        let place = self.source.mistake_in(formula, &Mistake::new(node.at, "", ""));
        Some(format!("{}, line {}, column {}", place.file()?, place.line()?, place.column()?))
    }

    pub(super) fn column_at(&self, path: &[&str], name: &str) -> Result<usize> {
        self.column(name).ok_or_else(|| {
            let message = format!("`{name}` is a term or coefficient, and `{}` takes a column", path[path.len() - 1]);
            self.source.mistake(path, message, "Name a column; a manifest's `[columns]` can compute one.")
        })
    }

    /// The columns and terms that a coefficient is split by.
    #[doc(hidden)]
    pub fn split_parts(&self, coefficient: usize) -> Vec<Name> {
        self.file.coefficients[coefficient].split_by().iter().map(|name| self.meaning(name)).collect()
    }

    /// The column that a name stands for, if its rows hold the codes of levels.
    #[doc(hidden)]
    pub fn text_column(&self, name: Name) -> Option<usize> {
        match name {
            Name::Column(index) if self.columns[index].has_levels() => Some(index),
            _ => None,
        }
    }

    /// The column that a coefficient is split by, where one text column alone splits it.
    #[doc(hidden)]
    pub fn split_column(&self, coefficient: usize) -> Option<usize> {
        match self.split_parts(coefficient)[..] {
            [part] => self.text_column(part),
            _ => None,
        }
    }

    /// Where a frame lists the levels that a coefficient is split into: those of a column or a combination.
    #[doc(hidden)]
    pub fn split_index(&self, coefficient: usize) -> Option<usize> {
        let parts = self.split_parts(coefficient);
        let combination = self.combinations.iter().position(|known| *known == parts);
        combination.map(|index| self.columns.len() + index).or_else(|| self.split_column(coefficient))
    }

    /// The terms to compute before the coefficients, since a `per` may read them, and the rest.
    #[doc(hidden)]
    pub fn terms_around_coefficients(&self) -> (Vec<usize>, Vec<usize>) {
        (0..self.terms.len()).partition(|&term| !self.combinations.is_empty() && !self.terms[term].fitted)
    }

    /// Whether a coefficient affects the expression.
    #[doc(hidden)]
    pub fn is_fitted(&self, expr: &Expr) -> bool {
        expr.names().any(|name| match self.meaning(name) {
            Name::Coefficient(_) => true,
            Name::Term(index) => self.terms[index].fitted,
            Name::Column(_) => false,
        })
    }

    /// The first name through which a coefficient moves the expression other than by turning an inequality.
    pub(super) fn sloped_name<'e>(&self, expr: &'e Expr) -> Option<&'e str> {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            match &expr.kind {
                Kind::Name(name) => match self.meaning(name) {
                    Name::Coefficient(_) => return Some(name),
                    Name::Term(index) if self.terms[index].has_slope => return Some(name),
                    _ => {}
                },
                Kind::Binary(op, ..) if op.is_inequality() => {}
                _ => pending.extend(expr.children().into_iter().rev()),
            }
        }
        None
    }

    /// Every name that the expression reads, through terms too.
    #[doc(hidden)]
    pub fn reached_by(&self, expr: &Expr) -> indexmap::IndexSet<Name> {
        let mut reached: indexmap::IndexSet<_> = expr.names().map(|name| self.meaning(name)).collect();
        let mut next = 0;
        while let Some(&name) = reached.get_index(next) {
            next += 1;
            match name {
                Name::Term(index) => {
                    reached.extend(self.terms[index].formula.expr.names().map(|name| self.meaning(name)))
                }
                Name::Coefficient(index) => reached.extend(self.split_parts(index)),
                Name::Column(_) => {}
            }
        }
        reached
    }

    /// The columns that `valid` reads.
    #[doc(hidden)]
    pub fn validity_columns(&self) -> Vec<usize> {
        self.valid.iter().flat_map(|valid| self.columns_read_by(&valid.expr)).collect()
    }

    #[doc(hidden)]
    pub fn columns_read_by(&self, expr: &Expr) -> Vec<usize> {
        let column = |name| match name {
            Name::Column(index) => Some(index),
            _ => None,
        };
        self.reached_by(expr).into_iter().filter_map(column).collect()
    }
}
