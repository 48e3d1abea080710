//! A card's mappings for a program's own rows, each of which has one price.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::Deserialize;

use super::resolver::{Header, Resolver};
use crate::error::Result;
use crate::model::definition::Model;
use crate::model::expr::{Expr, Kind};
use crate::model::parse::parse_expression;
use crate::text;

/// What a card's manifest says of reading a row.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Mappings {
    pub measured: Option<String>,
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub valid: Option<String>,
    pub columns: BTreeMap<String, String>,
    pub defaults: BTreeMap<String, String>,
    pub runs: Vec<RunMappings>,
}

/// One of a manifest's `[[runs]]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RunMappings {
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub columns: BTreeMap<String, String>,
}

impl Mappings {
    /// The mappings that all its `[[runs]]` share. A row must give any other mapped column itself.
    pub fn shared<'m>(&'m self) -> BTreeMap<&'m str, &'m str> {
        let own: BTreeMap<_, _> = self.columns.iter().map(|(name, source)| (&**name, &**source)).collect();
        let of_run = |run: &'m RunMappings| {
            own.clone().into_iter().chain(run.columns.iter().map(|(name, source)| (&**name, &**source))).collect()
        };
        let each: Vec<BTreeMap<_, _>> = self.runs.iter().map(of_run).collect();
        let mut shared = each.first().unwrap_or(&own).clone();
        shared.retain(|name, source| each.iter().all(|run| run.get(name) == Some(source)));
        shared
    }

    /// The condition for a row to be some run that the card is of.
    pub fn scope(&self) -> Option<String> {
        let bracketed = |filter: &String| format!("({filter})");
        let of_runs: Option<Vec<_>> = self.runs.iter().map(|run| run.filter.as_ref().map(bracketed)).collect();
        let any_run = of_runs.filter(|filters| !filters.is_empty()).map(|filters| filters.join(" or "));
        self.filter.iter().chain(&any_run).map(bracketed).reduce(|all, next| format!("{all} and {next}"))
    }

    /// The columns of the table that `names` are made of. `shadowed` are the mapped names that it also had.
    pub fn leaves<'n>(&self, names: impl IntoIterator<Item = &'n str>, shadowed: &[String]) -> Vec<String> {
        let (mapped, mut next) = (self.shared(), 0);
        let mut reached: IndexSet<String> = names.into_iter().map(str::to_owned).collect();
        while let Some(name) = reached.get_index(next) {
            let expr = mapped.get(name.as_str()).and_then(|source| parse_expression(source).ok());
            reached.extend(expr.iter().flat_map(Expr::names).map(str::to_owned));
            next += 1;
        }
        reached.into_iter().filter(|name| !mapped.contains_key(name.as_str()) || shadowed.contains(name)).collect()
    }

    pub fn measured<'m>(&'m self, model: &'m Model) -> &'m str {
        self.measured.as_deref().unwrap_or(model.measured())
    }

    /// Reads rows with these columns, as `predict` reads a table that has them.
    pub fn resolver<'a>(&'a self, header: &'a Names, model: &'a Model, shadowed: &[String]) -> RowResolver<'a> {
        Resolver::new(header, model, self.shared(), &self.defaults).for_candidates(shadowed).without_unreadable()
    }

    /// Refuses what `resolver` has read, if a row's price would then differ from that of `predict`.
    pub fn check(&self, resolver: &RowResolver, header: &Names, shadowed: &[String]) -> Result<(), Unmappable> {
        let shared = self.shared();
        if let Some(unmappable) = resolver.used.iter().find_map(|name| Unmappable::find(name, shared[&**name])) {
            return Err(unmappable);
        }
        let mut read = resolver.cells.iter().map(|&cell| &header.0[cell]);
        let differs = |name: &&String| shadowed.contains(name) && !shared.contains_key(name.as_str());
        read.find(differs).map_or(Ok(()), |name| Err(Unmappable::by_runs(name)))
    }
}

/// Why only a table's reader can apply a mapping or a condition.
#[derive(Clone, Debug)]
pub struct Unmappable(pub String);

impl Unmappable {
    fn find(name: &str, source: &str) -> Option<Self> {
        Self::in_expr(&format!("the mapping of `{name}`"), &parse_expression(source).ok()?)
    }

    fn by_runs(name: &str) -> Self {
        Self(format!("the mapping of `{name}` differs between the card's `[[runs]]`"))
    }

    /// Regular expressions and units need more than a language's standard library has. `what` names the expression.
    pub fn in_expr(what: &str, expr: &Expr) -> Option<Self> {
        expr.nodes().find_map(|node| match node.kind {
            Kind::Capture(..) => Some(Self(format!("{what} uses `capture`"))),
            Kind::Convert(dimension, ..) => Some(Self(format!("{what} uses `{}`", dimension.function()))),
            _ => None,
        })
    }
}

/// The names of a row's columns. In an expression over them, a name's `at` is its position here.
#[derive(Clone, Debug, Default)]
pub struct Names(pub Vec<String>);

pub type RowResolver<'a> = Resolver<'a, &'a Names>;

impl Names {
    /// As a table's column is found: spelled exactly, or else but for case, spaces and punctuation.
    pub fn find(&self, name: &str) -> Option<usize> {
        let exact = self.0.iter().position(|own| own == name);
        exact.or_else(|| self.0.iter().position(|own| text::same_name(own, name)))
    }
}

impl Header for &Names {
    type Source = Expr;

    fn position(&self, name: &str) -> Result<Option<usize>> {
        Ok(self.find(name))
    }

    fn cell(&self, column: usize) -> Expr {
        Expr { kind: Kind::Name(self.0[column].clone()), at: column }
    }

    fn part(&self, cell: Expr, index: usize, _: usize) -> Expr {
        Expr { kind: Kind::NumberIn(cell.into(), index), at: 0 }
    }

    fn node(&self, kind: &Kind, operands: Vec<Expr>) -> Result<Expr> {
        let mut operands = operands.into_iter();
        let mut next = || operands.next().expect("one for each child");
        let kind = match kind {
            Kind::Number(_) | Kind::Name(_) => kind.clone(),
            Kind::Text(text) => Kind::Text(text.trim().to_owned()),
            Kind::Unary(op, _) => Kind::Unary(*op, next().into()),
            Kind::Binary(op, ..) => Kind::Binary(*op, next().into(), next().into()),
            Kind::If(_) => Kind::If([next(), next(), next()].into()),
            Kind::Overlap(_) => Kind::Overlap([next(), next(), next()].into()),
            Kind::Has(_, part) => Kind::Has(next().into(), part.clone()),
            Kind::NumberIn(_, index) => Kind::NumberIn(next().into(), *index),
            Kind::Convert(dimension, _, unit) => {
                Kind::Convert(*dimension, next().into(), unit.as_ref().map(|_| next().into()))
            }
            Kind::Capture(_, pattern, at) => Kind::Capture(next().into(), pattern.clone(), *at),
        };
        Ok(Expr { kind, at: 0 })
    }
}
