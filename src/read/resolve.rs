//! Turns the expressions of a manifest into mappings over one table's cells.

use calibrate_price::mappings::resolver;

use super::binding::{Binding, Block};
use super::header::Header;
use super::manifest::Manifest;
use super::mapping::Mapping;
use super::pattern::{Pattern, parse_mapping};
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::model::expr::{Expr, Kind};
use crate::model::mistake::Mistake;

pub(super) type Resolver<'a> = resolver::Resolver<'a, InTable<'a>>;

/// A table's header, over whose cells expressions become mappings.
#[derive(Clone, Copy)]
pub(super) struct InTable<'h>(pub &'h Header);

impl Binding {
    /// For further columns of a table that is bound already.
    pub(super) fn resolver<'a>(&'a self, block: &Block, model: &'a Model, manifest: &'a Manifest) -> Resolver<'a> {
        let own = manifest.runs.get(block.declared).map(|runs| &runs.columns);
        let mappings = manifest.columns.iter().chain(own.into_iter().flatten());
        let mappings = mappings.map(|(name, source)| (&**name, &**source)).collect();
        Resolver::new(InTable(&self.header), model, mappings, &manifest.defaults)
    }
}

impl resolver::Header for InTable<'_> {
    type Source = Mapping;

    fn position(&self, name: &str) -> Result<Option<usize>> {
        self.0.find(name)
    }

    fn cell(&self, column: usize) -> Mapping {
        Mapping::Cell(column)
    }

    fn part(&self, cell: Mapping, index: usize, count: usize) -> Mapping {
        Mapping::NumberIn { cell: Box::new(cell), index, count: Some(count) }
    }

    fn node(&self, kind: &Kind, operands: Vec<Mapping>) -> Result<Mapping> {
        let mut operands = operands.into_iter();
        let mut next = || operands.next().expect("one for each child");
        Ok(match kind {
            Kind::Name(_) => unreachable!("the resolver finds names"),
            Kind::Number(number) => Mapping::Number(*number),
            Kind::Text(text) => Mapping::Text(text.trim().into()),
            Kind::Unary(op, _) => Mapping::Unary(*op, Box::new(next())),
            Kind::Binary(op, ..) => Mapping::Binary(*op, Box::new([next(), next()])),
            Kind::If(_) => Mapping::If(Box::new([next(), next(), next()])),
            Kind::Overlap(_) => Mapping::Overlap(Box::new([next(), next(), next()])),
            Kind::Has(_, part) => Mapping::Has(Box::new(next()), part.clone()),
            Kind::NumberIn(_, index) => Mapping::NumberIn { cell: Box::new(next()), index: *index, count: None },
            Kind::Convert(dimension, _, unit) => {
                let cell = next();
                let assumed = match (&cell, unit) {
                    // A pivot has converted it already.
                    (&Mapping::Cell(column), _) if let Some(Some(base)) = self.0.units.get(column) => {
                        Mapping::Text((*base).into())
                    }
                    (_, Some(_)) => next(),
                    (_, None) => Mapping::Text(Vec::new()),
                };
                Mapping::Convert(*dimension, Box::new([cell, assumed]))
            }
            Kind::Capture(_, pattern, _) => {
                Mapping::Capture(Box::new(next()), Pattern::new(pattern).map_err(Error::usage)?)
            }
        })
    }

    fn stand_in(&self, name: &str, model: &Model) -> Result<Option<(Mapping, Vec<usize>)>> {
        Ok(self.0.stand_in(name, model)?.map(|source| (source.clone(), source.cells())))
    }

    fn parse(&self, source: &str) -> Result<Expr, Mistake> {
        parse_mapping(source)
    }
}
