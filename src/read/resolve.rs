//! Finds what each name means in one header: a mapping, a column, or a part of a tuple cell.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::binding::{Binding, Block};
use super::header::Header;
use super::manifest::Manifest;
use super::mapping::Mapping;
use super::pattern::{Pattern, parse_mapping};
use crate::error::{Error, ErrorKind, Result};
use crate::model::definition::Model;
use crate::model::expr::{Expr, Kind};
use crate::{limits, text};

pub(super) struct Resolver<'a> {
    header: &'a Header,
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
}

impl<'a> Resolver<'a> {
    pub fn new(
        header: &'a Header,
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
        }
    }

    /// For further columns of a table that is bound already.
    pub fn of_block(binding: &'a Binding, block: &Block, model: &'a Model, manifest: &'a Manifest) -> Self {
        let own = manifest.runs.get(block.declared).map(|runs| &runs.columns);
        let mappings = manifest.columns.iter().chain(own.into_iter().flatten());
        let mappings = mappings.map(|(name, source)| (&**name, &**source)).collect();
        Self::new(&binding.header, model, mappings, &manifest.defaults)
    }

    /// A filter or a manifest's `valid`, which messages call `what`. Its missing names are noted.
    pub fn condition(&mut self, source: &str, what: &str) -> Result<Mapping> {
        self.operations = 0;
        self.expression(source, what)
    }

    /// A column's source; `None` where neither a mapping nor the header has it.
    pub fn column(&mut self, name: &str) -> Result<Option<Mapping>> {
        self.operations = 0;
        self.named(name)
    }

    fn expression(&mut self, source: &str, what: &str) -> Result<Mapping> {
        self.convert(&parse_mapping(source).map_err(|mistake| mistake.shown_in(source, what, ErrorKind::Usage))?)
    }

    fn named(&mut self, name: &str) -> Result<Option<Mapping>> {
        if let Some((&name, &source)) = self.mappings.get_key_value(name).filter(|_| !self.expanding.contains(&name)) {
            self.expanding.push(name);
            self.used.insert(name.to_owned());
            let mapping = self.expression(source, &format!("the mapping of `{name}`"));
            self.expanding.pop();
            return mapping.map(Some);
        }
        if let Some(column) = self.header.find(name)? {
            return Ok(Some(Mapping::Cell(column)));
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
                return Ok(Some(Mapping::NumberIn { cell: Box::new(cell), index, count: Some(parts.len()) }));
            }
        }
        Ok(None)
    }

    fn convert(&mut self, expr: &Expr) -> Result<Mapping> {
        self.operations += 1;
        if self.operations > limits::OPERATIONS || self.expanding.len() > limits::NESTING {
            return Err(too_deep());
        }
        Ok(match &expr.kind {
            Kind::Number(number) => Mapping::Number(*number),
            Kind::Text(text) => Mapping::Text(text.trim().into()),
            Kind::Name(name) => self.named(name)?.unwrap_or_else(|| self.absent(name)),
            Kind::Unary(op, a) => Mapping::Unary(*op, Box::new(self.convert(a)?)),
            Kind::Binary(op, a, b) => Mapping::Binary(*op, Box::new([self.convert(a)?, self.convert(b)?])),
            Kind::If(three) => Mapping::If(self.convert_three(three)?),
            Kind::Overlap(three) => Mapping::Overlap(self.convert_three(three)?),
            Kind::Has(cell, part) => Mapping::Has(Box::new(self.convert(cell)?), part.clone()),
            Kind::NumberIn(cell, index) => {
                Mapping::NumberIn { cell: Box::new(self.convert(cell)?), index: *index, count: None }
            }
            Kind::Convert(dimension, cell, unit) => {
                let cell = self.convert(cell)?;
                let assumed = match (&cell, unit) {
                    // A pivot has converted it already.
                    (&Mapping::Cell(column), _) if let Some(Some(base)) = self.header.units.get(column) => {
                        Mapping::Text((*base).into())
                    }
                    (_, Some(unit)) => self.convert(unit)?,
                    (_, None) => Mapping::Text(Vec::new()),
                };
                Mapping::Convert(*dimension, Box::new([cell, assumed]))
            }
            Kind::Capture(cell, pattern, _) => {
                Mapping::Capture(Box::new(self.convert(cell)?), Pattern::new(pattern).map_err(Error::usage)?)
            }
        })
    }

    fn convert_three(&mut self, [a, b, c]: &[Expr; 3]) -> Result<Box<[Mapping; 3]>> {
        Ok(Box::new([self.convert(a)?, self.convert(b)?, self.convert(c)?]))
    }

    /// The model's default for a column that is not there; without one, it is noted as missing.
    pub fn absent(&mut self, name: &str) -> Mapping {
        let default = self.model.column(name).and_then(|column| self.model.columns[column].default.as_deref());
        if default.is_none() {
            self.missing.insert(name.to_owned());
        }
        Mapping::Text(default.unwrap_or_default().into())
    }
}

fn too_deep() -> Error {
    let (operations, depth) = (limits::OPERATIONS, limits::NESTING);
    Error::limit(format!(
        "with the mappings that it uses, a mapping is over the limit of {operations} operations or {depth} levels"
    ))
    .with_remedy("Move the arithmetic into the model's terms.")
}
