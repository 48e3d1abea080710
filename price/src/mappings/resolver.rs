//! Finds what each name means in one header: a mapping, a column, or a part of a tuple cell.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use crate::engine::operation::Binary;
use crate::error::{Error, ErrorKind, Result};
use crate::model::definition::Model;
use crate::model::expr::{Expr, Kind};
use crate::model::mistake::Mistake;
use crate::model::parse::parse_expression;
use crate::{limits, text};

/// The columns that rows have, and how to build an expression over them.
pub trait Header: Copy {
    /// An expression whose names have been found.
    type Source;

    fn position(&self, name: &str) -> Result<Option<usize>>;

    fn cell(&self, column: usize) -> Self::Source;

    /// The number at `index` of a tuple cell, which holds `count`.
    fn part(&self, cell: Self::Source, index: usize, count: usize) -> Self::Source;

    /// Any node but a name, with the sources of its children.
    fn node(&self, kind: &Kind, operands: Vec<Self::Source>) -> Result<Self::Source>;

    /// What gives a name that no column has, if anything does, with the columns that it reads.
    fn stand_in(&self, _name: &str, _model: &Model) -> Result<Option<(Self::Source, Vec<usize>)>> {
        Ok(None)
    }

    fn parse(&self, source: &str) -> Result<Expr, Mistake> {
        parse_expression(source)
    }
}

pub struct Resolver<'a, H> {
    header: H,
    model: &'a Model,
    mappings: BTreeMap<&'a str, &'a str>,
    defaults: &'a BTreeMap<String, String>,
    /// The mappings being expanded. Inside its own expression, a name is the file's column.
    expanding: Vec<&'a str>,
    operations: usize,
    /// The names that the header lacks.
    pub missing: IndexSet<String>,
    /// The mappings that were read.
    pub used: BTreeSet<String>,
    /// The header's columns that were.
    pub cells: BTreeSet<usize>,
}

impl<'a, H: Header> Resolver<'a, H> {
    pub fn new(
        header: H,
        model: &'a Model,
        mappings: BTreeMap<&'a str, &'a str>,
        defaults: &'a BTreeMap<String, String>,
    ) -> Self {
        Self {
            header,
            model,
            mappings,
            defaults,
            expanding: Vec::new(),
            operations: 0,
            missing: IndexSet::new(),
            used: BTreeSet::new(),
            cells: BTreeSet::new(),
        }
    }

    /// The same resolver, before it has read anything.
    pub fn fresh(&self) -> Self {
        Self::new(self.header, self.model, self.mappings.clone(), self.defaults)
    }

    /// For rows to price. Their own column wins over a mapping, but for the `shadowed` ones, which the fitted tables
    /// had too and mapped over.
    pub fn for_candidates(&self, shadowed: &[String]) -> Self {
        self.with_mappings(|name| {
            let maps_over = shadowed.iter().any(|shadowed| shadowed == name) && self.can_read(name);
            matches!(self.header.position(name), Ok(None)) || maps_over
        })
    }

    /// Without the mappings that read a column which the header lacks, so that their columns take any default.
    pub fn without_unreadable(&self) -> Self {
        self.with_mappings(|name| self.can_read(name))
    }

    fn with_mappings(&self, keeps: impl Fn(&str) -> bool) -> Self {
        let mut kept = self.fresh();
        kept.mappings.retain(|name, _| keeps(name));
        kept
    }

    fn can_read(&self, name: &str) -> bool {
        self.fresh().if_present(|resolver| resolver.column_or_default(name)).is_some()
    }

    /// What `read` gives, unless it fails or the header lacks something. Only then is nothing noted.
    pub fn if_present(&mut self, read: impl FnOnce(&mut Self) -> Result<H::Source>) -> Option<H::Source> {
        let mut trial = self.fresh();
        let source = read(&mut trial).ok().filter(|_| trial.missing.is_empty())?;
        self.used.extend(trial.used);
        self.cells.extend(trial.cells);
        Some(source)
    }

    /// The conditions of a manifest's `where` that rows to price are held to: those that the header has the columns of.
    pub fn scope(&mut self, filter: Option<&str>, measured: &str) -> Vec<H::Source> {
        let Some(Ok(filter)) = filter.map(|filter| self.header.parse(filter)) else { return Vec::new() };
        let parts = self.conditions_on_settings(&filter, measured);
        parts.into_iter().filter_map(|part| self.if_present(|resolver| resolver.convert(part))).collect()
    }

    /// Of the conditions that a `where` joins by `and`, those that read some column, and none that only the `measured`
    /// time is made of.
    pub fn conditions_on_settings<'e>(&self, filter: &'e Expr, measured: &str) -> Vec<&'e Expr> {
        let cells_of = |names: &mut dyn Iterator<Item = &str>| {
            let mut reader = self.fresh();
            names.for_each(|name| _ = reader.column(name));
            reader.cells
        };
        let quantities = cells_of(&mut self.model.columns.iter().map(|column| column.name.as_str()));
        let timed = &cells_of(&mut [measured].into_iter()) - &quantities;
        let mut parts = conjuncts(filter);
        parts.retain(|part| {
            let cells = cells_of(&mut part.names());
            !cells.is_empty() && cells.is_disjoint(&timed)
        });
        parts
    }

    /// A filter or a manifest's `valid`, which messages call `what`. Its missing names are noted.
    pub fn condition(&mut self, source: &str, what: &str) -> Result<H::Source> {
        self.operations = 0;
        self.expression(source, what)
    }

    /// A column's source; `None` where neither a mapping nor the header has it.
    pub fn column(&mut self, name: &str) -> Result<Option<H::Source>> {
        self.operations = 0;
        self.named(name)
    }

    /// The same, or else the model's default for it. Without one, it is noted as missing.
    pub fn column_or_default(&mut self, name: &str) -> Result<H::Source> {
        self.column(name)?.map_or_else(|| self.absent(name), Ok)
    }

    fn expression(&mut self, source: &str, what: &str) -> Result<H::Source> {
        self.convert(&self.header.parse(source).map_err(|mistake| mistake.shown_in(source, what, ErrorKind::Usage))?)
    }

    fn named(&mut self, name: &str) -> Result<Option<H::Source>> {
        if let Some((&name, &source)) = self.mappings.get_key_value(name).filter(|_| !self.expanding.contains(&name)) {
            self.expanding.push(name);
            self.used.insert(name.to_owned());
            let mapping = self.expression(source, &format!("the mapping of `{name}`"));
            self.expanding.pop();
            return mapping.map(Some);
        }
        if let Some(column) = self.header.position(name)? {
            self.cells.insert(column);
            return Ok(Some(self.header.cell(column)));
        }
        if let Some((source, cells)) = self.header.stand_in(name, self.model)? {
            self.cells.extend(cells);
            return Ok(Some(source));
        }
        if let Some((name, source)) = self.defaults.iter().find(|(own, _)| text::same_name(own, name)) {
            // One that names itself runs into the limit on nesting.
            self.expanding.push(name);
            let mapping = self.expression(source, &format!("the default of `{name}`"));
            self.expanding.pop();
            return mapping.map(Some);
        }
        if !self.expanding.is_empty() && self.expanding[..self.expanding.len() - 1].contains(&name) {
            return Err(Error::usage(format!("the mappings {} form a cycle", text::names(&self.expanding)))
                .with_remedy("Define one of them from the file's own columns."));
        }
        let model = self.model;
        for (tuple, parts) in model.file.tuples.iter().filter(|(tuple, _)| *tuple != name) {
            if let Some(index) = parts.iter().position(|part| part == name)
                && !model.file.tuples.values().flatten().any(|part| part == tuple)
                && let Some(cell) = self.named(tuple)?
            {
                return Ok(Some(self.header.part(cell, index, parts.len())));
            }
        }
        Ok(None)
    }

    fn convert(&mut self, expr: &Expr) -> Result<H::Source> {
        self.operations += 1;
        if self.operations > limits::OPERATIONS || self.expanding.len() > limits::NESTING {
            return Err(too_deep());
        }
        if let Some(name) = expr.name() {
            return self.named(name)?.map_or_else(|| self.absent(name), Ok);
        }
        let operands = expr.children().into_iter().map(|child| self.convert(child)).collect::<Result<_>>()?;
        self.header.node(&expr.kind, operands)
    }

    fn absent(&mut self, name: &str) -> Result<H::Source> {
        let default = self.model.column(name).and_then(|column| self.model.columns[column].default.clone());
        if default.is_none() {
            self.missing.insert(name.to_owned());
        }
        self.header.node(&Kind::Text(default.unwrap_or_default()), Vec::new())
    }
}

/// The parts that a condition joins by `and`, from left to right.
fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    let (mut parts, mut pending) = (Vec::new(), vec![condition]);
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            Kind::Binary(Binary::And, a, b) => pending.extend([&**b, &**a]),
            _ => parts.push(expr),
        }
    }
    parts
}

fn too_deep() -> Error {
    let (operations, depth) = (limits::OPERATIONS, limits::NESTING);
    Error::limit(format!(
        "with the mappings that it uses, a mapping is over the limit of {operations} operations or {depth} levels"
    ))
    .with_remedy("Move the arithmetic into the model's terms.")
}
