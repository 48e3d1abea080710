//! Refuses models that parse but cannot be fitted, pointing at the place.

use super::coefficient::Coefficient;
use super::coefficient_name::CoefficientName;
use super::column::{ColumnKind, level_value};
use super::definition::{Model, Name};
use super::expr::{Expr, Kind};
use super::file::CoefficientDeclaration;
use super::formula::Formula;
use super::mistake::Mistake;
use crate::error::Result;
use crate::{limits, text};

#[doc(hidden)]
impl Model {
    pub(super) fn check(&self) -> Result<()> {
        if self.formulas().map(|formula| formula.expr.nodes().count()).sum::<usize>() > limits::OPERATIONS {
            return Err(self.source.too_many_operations());
        }
        for formula in self.formulas() {
            self.check_formula(&formula.expr).map_err(|mistake| self.source.mistake_in(formula, &mistake))?;
        }
        let measured = &self.file.measured;
        if self.names.contains_key(measured) {
            let message =
                format!("`{measured}` is the measured column, so it cannot also be a term, coefficient or key");
            return Err(self.source.mistake(&["measured"], message, "Rename one of them."));
        }
        for (name, coefficient) in &self.file.coefficients {
            if let Some(reason) = Coefficient::declared(CoefficientName::new(name, None), coefficient).fault() {
                let remedy =
                    "Keep `min` <= `prior` <= `max`. `min` is 0 unless you give it; `min = -inf` allows any sign.";
                return Err(self.source.mistake(&["coefficients", name], reason, remedy));
            }
            if coefficient.per.is_some() {
                self.check_per(name, coefficient.split_by())?;
            } else if coefficient.reference.is_some() {
                let message = format!("`{name}` has a reference level, but no `per` to give it levels");
                let remedy = "Add `per`, or remove `reference`.";
                return Err(self.source.mistake(&["coefficients", name, "reference"], message, remedy));
            }
            self.check_spread_and_scales(name, coefficient)?;
        }
        for (tuple, parts) in &self.file.tuples {
            if let Some(part) = parts.iter().find(|part| self.column(part).is_none()) {
                let message = format!("`{part}` is not a column that the model reads");
                return Err(self.source.mistake(
                    &["tuples", tuple],
                    message,
                    "List the columns that the cell stands for.",
                ));
            }
        }
        for (key, names) in [("bottleneck", &self.file.bottleneck), ("split", &self.file.split)] {
            names.iter().flatten().try_for_each(|name| self.fitted_term_at(&[key], name).map(drop))?;
        }
        if let Some(formula) = self
            .size
            .iter()
            .chain(&self.hardware.fastest)
            .chain(&self.valid)
            .find(|formula| self.is_fitted(&formula.expr))
        {
            let mistake = Mistake::new(0, "this may not depend on a coefficient", "Use columns and numbers alone.");
            return Err(self.source.mistake_in(formula, &mistake));
        }
        self.check_hardware()
    }

    fn check_spread_and_scales(&self, name: &str, declared: &CoefficientDeclaration) -> Result<()> {
        let is_usable = |spread: f64| (1e-6..=10.0).contains(&spread) && declared.per.is_some() && declared.prior > 0.0;
        if !declared.spread.is_none_or(is_usable) {
            let message =
                format!("the `spread` of `{name}` needs a `per`, a positive prior, and a value from 1e-6 to 10");
            let remedy = "It is a log ratio: 0.1 means that the levels typically lie 10% from the prior.";
            return Err(self.source.mistake(&["coefficients", name, "spread"], message, remedy));
        }
        let Some(source) = &declared.scales else { return Ok(()) };
        let formula = self.source.formula(&["coefficients", name, "scales"], source)?;
        let is_quantity = |name: &str| match self.names.get(name) {
            Some(&Name::Column(index)) => self.columns[index].is_quantity(),
            other => other.is_none() && name != self.file.measured,
        };
        let is_wrong = |node: &&Expr| node.text_read().is_some() || !node.name().is_none_or(is_quantity);
        let wrong = formula.expr.nodes().find(is_wrong).map(|node| node.at);
        wrong.map_or(Ok(()), |at| {
            let mistake = Mistake::new(at, "`scales` may read only columns of numbers", "Name a chip's own columns.");
            Err(self.source.mistake_in(&formula, &mistake))
        })
    }

    fn check_per(&self, coefficient: &str, parts: &[String]) -> Result<()> {
        if parts.is_empty() {
            let remedy = "Name a column or a term, or remove `per`.";
            return Err(self.source.mistake(&["coefficients", coefficient, "per"], "`per` lists nothing", remedy));
        }
        for (index, part) in parts.iter().enumerate() {
            let fitted = "Split by columns, or by terms of columns alone.";
            let (fault, remedy) = match self.meaning(part) {
                _ if parts[..index].contains(part) => ("is listed twice in `per`", "Remove one."),
                Name::Coefficient(_) => ("is a coefficient, so it cannot choose a level", fitted),
                Name::Term(term) if self.terms[term].fitted => {
                    ("depends on a coefficient, so it cannot choose a level", fitted)
                }
                _ => continue,
            };
            let path = ["coefficients", coefficient, "per", &index.to_string()];
            return Err(self.source.mistake(&path, format!("`{part}` {fault}"), remedy));
        }
        Ok(())
    }

    pub(super) fn fitted_term_at(&self, path: &[&str], name: &str) -> Result<usize> {
        match self.names.get(name) {
            Some(&Name::Term(index)) if self.terms[index].fitted => Ok(index),
            _ => {
                let fitted = text::names(self.terms.iter().filter(|term| term.fitted).map(|term| &term.name));
                let message = format!("`{name}` is not a term that depends on a coefficient");
                Err(self.source.mistake(path, message, format!("Name one of: {fitted}.")))
            }
        }
    }

    fn check_formula(&self, expr: &Expr) -> Result<(), Mistake> {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            if matches!(expr.kind, Kind::Has(..) | Kind::NumberIn(..)) || expr.text_comparison().is_some() {
                self.check_text_read(expr)?;
            } else {
                self.check_number(expr)?;
                pending.extend(expr.children().into_iter().rev());
            }
        }
        Ok(())
    }

    fn check_text_read(&self, expr: &Expr) -> Result<(), Mistake> {
        let column = expr.text_read().and_then(|name| self.column(name)).map(|index| &self.columns[index]);
        let Some(column) = column.filter(|column| column.has_levels()) else {
            let remedy = "Name a column that is undeclared, or declared with `one_of`, `any_of` or `type = \"text\"`.";
            return Err(Mistake::new(expr.at, "this reads text from something that is not a text column", remedy));
        };
        let unknown = match (&expr.kind, expr.text_comparison()) {
            _ if column.words().is_empty() => None,
            (_, Some((_, word))) => column.code_of(word.as_bytes()).is_err().then_some(word),
            (Kind::Has(_, part), _) => {
                let held = column.words().iter().any(|word| text::holds(word.as_bytes(), part.as_bytes()));
                (!held).then_some(part.as_str())
            }
            _ => None,
        };
        unknown.map_or(Ok(()), |word| {
            let remedy = format!("Its values are {}.", text::names(column.words()));
            Err(Mistake::new(expr.at, format!("`{}` never holds '{word}'", column.name), remedy))
        })
    }

    fn check_number(&self, expr: &Expr) -> Result<(), Mistake> {
        let stepped = match &expr.kind {
            Kind::Text(_) => {
                let remedy = "In a model, text may only be compared with a column: `dtype == 'bf16'`.";
                return Err(Mistake::new(expr.at, "text is used as a number", remedy));
            }
            Kind::Convert(..) | Kind::Capture(..) => {
                let remedy = "Give the result a name under the manifest's `[columns]`, and use that name here.";
                return Err(Mistake::new(
                    expr.at,
                    "this function reads a table's cells, which only a mapping or a filter may do",
                    remedy,
                ));
            }
            Kind::Name(name) => return self.check_name(name, expr.at),
            Kind::Unary(op, _) if op.is_step() => expr,
            Kind::Binary(op, ..) if op.is_step() && !op.is_inequality() => expr,
            Kind::If(three) => &three[0],
            _ => return Ok(()),
        };
        match self.sloped_name(stepped) {
            Some(name) => Err(Mistake::new(
                expr.at,
                format!("a step of `{name}`, which depends on a coefficient, has no slope for the fit to follow"),
                "Compare it with `<`, `<=`, `>` or `>=`, as in `if(x > threshold, 3, 1)`. Any other step takes columns alone.",
            )),
            None => Ok(()),
        }
    }

    fn check_name(&self, name: &str, at: usize) -> Result<(), Mistake> {
        let Some(column) = self.column(name).map(|index| &self.columns[index]) else {
            return Ok(());
        };
        if name == self.file.measured {
            let message = format!("`{name}` is the measured column, which a prediction may not read");
            return Err(Mistake::new(at, message, "Use the quantities that are known before a run."));
        }
        let is_number = |word: &String| level_value(word.as_bytes()).is_finite();
        match &column.kind {
            ColumnKind::OneOf(words) if words.iter().all(is_number) => Ok(()),
            ColumnKind::OneOf(_) | ColumnKind::AnyOf(_) => {
                let remedy = format!("Compare it, as in `{name} == '{}'`.", column.words()[0]);
                Err(Mistake::new(at, format!("`{name}` holds text, and is used as a number"), remedy))
            }
            _ => Ok(()),
        }
    }
}

#[doc(hidden)]
impl Model {
    fn check_hardware(&self) -> Result<()> {
        if let Some(rates) = &self.file.hardware.matrix_rates {
            let per = self.column_at(&["hardware", "matrix_rates", "per"], &rates.per)?;
            self.fitted_term_at(&["hardware", "matrix_rates", "term"], &rates.term)?;
            let peak = rates.peak_column().map(|name| self.rate_peak_column(name)).transpose()?;
            self.check_reads_only(&self.hardware.matrix_rate, &[per].into_iter().chain(peak).collect::<Vec<_>>())?;
        }
        if let Some(streams) = &self.file.hardware.streams {
            let peak = self.column_at(&["hardware", "streams", "peak"], &streams.peak)?;
            for (key, stream) in streams.each() {
                self.fitted_term_at(&["hardware", "streams", key, "term"], &stream.term)?;
            }
            self.check_reads_only(&self.hardware.shares, &[peak])?;
        }
        Ok(())
    }

    fn rate_peak_column(&self, name: &str) -> Result<usize> {
        let path = ["hardware", "matrix_rates", "peak"];
        let column = self.column_at(&path, name)?;
        if self.columns[column].has_levels() {
            let message = format!("`{name}` holds text or splits a coefficient, so it cannot be the peak");
            return Err(self.source.mistake(&path, message, "Name a column of numbers, or give a number."));
        }
        Ok(column)
    }

    /// A figure is one number, so it may not vary from run to run.
    fn check_reads_only(&self, figures: &[Formula], allowed: &[usize]) -> Result<()> {
        for figure in figures {
            if let Some(other) = self.columns_read_by(&figure.expr).into_iter().find(|column| !allowed.contains(column))
            {
                let message = format!("this figure varies with the column `{}`", self.columns[other].name);
                let allowed = text::names(allowed.iter().map(|&column| &self.columns[column].name));
                let remedy = format!("Use only coefficients, numbers and {allowed}.");
                return Err(self.source.mistake_in(figure, &Mistake::new(0, message, remedy)));
            }
        }
        Ok(())
    }
}
