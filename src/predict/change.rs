//! Constants that a caller sets, in place of the card's: its coefficients, and columns that describe the chip.
//!
//! An expression reads the card's own values, so the order of several changes does not matter. A `per` coefficient is set whole, or
//! by level as `flops[fp8]`. The change is made in each resampled fit too, so intervals and `p_best` follow it, and `valid` is
//! tested again. A correction was learned on the unchanged chip, so each row keeps the factor that it had.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::card_names::CardNames;
use crate::card::fields::{Card, Measured};
use crate::error::{Error, ErrorKind, Result};
use crate::model::coefficient_name::CoefficientName;
use crate::model::definition::Model;
use crate::model::expr::{Expr, Kind};
use crate::model::frame::Frame;
use crate::model::mistake::Mistake;
use crate::model::parse::parse_expression;
use crate::text;

/// Expressions for some coefficients. Each reads the card's own values, so their order does not matter.
#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    assignments: Vec<Assignment>,
    names: CardNames,
    /// The other kinds' coefficients that are set, and that some of this kind's follow.
    followed: Vec<CoefficientName>,
}

#[derive(Clone, Debug)]
struct Assignment {
    /// A coefficient, a whole family, or a column.
    target: String,
    source: String,
    expr: Expr,
}

impl Changes {
    /// `set` holds names and their expressions, for the `card` of one kind.
    pub(super) fn parse(set: &[(String, String)], card: &Card, names: CardNames) -> Result<Self> {
        let mut assignments = Vec::<Assignment>::new();
        for (target, source) in set {
            let (target, source) = (&*names.own(target.trim().trim_matches('`')), with_levels_quoted(source));
            if !card.named_estimates().any(|(name, _)| name.is_selected_by(target))
                && !names.is_of_others(target)
                && card.model.coefficient_name(target).is_none()
                && !describes_chip(card, target)
            {
                return Err(no_coefficient(target, card));
            }
            if assignments.iter().any(|earlier| earlier.target == target) {
                return Err(Error::usage(format!("`{target}` is set twice")).with_remedy("Set it once."));
            }
            let expr = parse_expression(&source).map_err(|mistake| shown(&mistake, &source, target))?;
            assignments.push(Assignment { target: target.to_owned(), source, expr });
        }
        // A level's own entry wins over its family's.
        assignments.sort_by_key(|assignment| std::cmp::Reverse(assignment.target.len()));
        Self { assignments, names, followed: Vec::new() }.with_followers(card)
    }

    /// Also sets each coefficient that a `shared` expression derives from one that is set, unless it is set itself.
    fn with_followers(mut self, card: &Card) -> Result<Self> {
        let known = |written: &str| {
            let wanted = card.model.coefficient_name(written);
            let own = card.named_estimates().find(|(name, _)| wanted.as_ref().is_some_and(|own| own.matches(name)));
            own.map(|(name, estimate)| (name, estimate.value)).or_else(|| self.names.other(written))
        };
        let (mut added, mut followed) = (Vec::new(), Vec::new());
        for (name, estimate) in card.named_estimates().filter(|(name, _)| !self.sets(name)) {
            let mut factors = String::new();
            for (leader, power) in &estimate.follows {
                let Some((leader, was)) = known(&self.names.own(leader)).filter(|(own, _)| self.sets(own)) else {
                    continue;
                };
                let now = self.value(&leader, was, &|written| Some(known(written)?.1))?;
                let factor = power.map(|power| libm::pow(now / was, power)).filter(|factor| factor.is_finite());
                let factor = factor.ok_or_else(|| {
                    Error::usage(format!("`{name}` follows `{leader}`, and the card cannot say what it would be now"))
                        .with_remedy(format!("Set `{name}` too."))
                })?;
                factors += &format!(" * {factor:e}");
                followed.push(leader);
            }
            if !factors.is_empty() {
                let (target, source) = (name.to_string(), format!("`{name}`{factors}"));
                let expr = parse_expression(&source).map_err(|mistake| shown(&mistake, &source, &target))?;
                added.push(Assignment { target, source, expr });
            }
        }
        self.assignments.extend(added);
        Ok(Self { followed, ..self })
    }

    pub fn is_empty(&self) -> bool {
        self.assignments.is_empty()
    }

    fn targets(&self) -> impl Iterator<Item = &str> {
        self.assignments.iter().map(|assignment| assignment.target.as_str())
    }

    /// The columns that are set, by index.
    pub fn columns(&self, model: &Model) -> Vec<usize> {
        self.targets().filter_map(|target| model.column(target)).collect()
    }

    /// The coefficients that are set and are none of a table's `names`. It is an error if the card lacks one too.
    pub fn unused(&self, card: &Card, names: &[CoefficientName]) -> Result<Vec<&str>> {
        let is_used = |target: &&str| names.iter().chain(&self.followed).any(|name| name.is_selected_by(target));
        let unused: Vec<_> =
            self.targets().filter(|target| card.model.column(target).is_none() && !is_used(target)).collect();
        let is_in_card = |target: &&&str| {
            self.names.is_of_others(target) || card.named_estimates().any(|(name, _)| name.is_selected_by(target))
        };
        match unused.iter().find(|target| !is_in_card(target)) {
            Some(unknown) => Err(no_coefficient(unknown, card)),
            None => Ok(unused),
        }
    }

    /// The frame with the columns that are set; `None` if there are none.
    pub fn changed_frame(&self, card: &Card, model: &Model, frame: &Frame) -> Result<Option<Frame>> {
        let columns = self.columns(model);
        if columns.is_empty() {
            return Ok(None);
        }
        let mut changed = frame.clone();
        let others = |written: &str| Some(card.coefficients.get(written)?.value);
        for column in columns {
            let name = CoefficientName::new(&model.columns[column].name, None);
            for cell in &mut changed.values[column] {
                *cell = self.value(&name, *cell, &others)?;
            }
        }
        Ok(Some(changed))
    }

    fn of(&self, name: &CoefficientName) -> Option<&Assignment> {
        self.assignments.iter().find(|assignment| name.is_selected_by(&assignment.target))
    }

    pub fn sets(&self, name: &CoefficientName) -> bool {
        self.of(name).is_some()
    }

    /// Whether it is set to a plain number, which owes nothing to the fit.
    pub fn fixes(&self, name: &CoefficientName) -> bool {
        self.of(name).is_some_and(|assignment| assignment.expr.names().next().is_none())
    }

    /// Whether it is set to a value that owes nothing to its own.
    pub fn replaces(&self, name: &CoefficientName) -> bool {
        self.of(name)
            .is_some_and(|assignment| !assignment.expr.names().any(|read| name.is_selected_by(&self.names.own(read))))
    }

    /// The new value of a coefficient that has the value `own`. `others` gives that of any other, by name.
    pub fn value(&self, name: &CoefficientName, own: f64, others: &dyn Fn(&str) -> Option<f64>) -> Result<f64> {
        let Some(Assignment { target, source, expr }) = self.of(name) else { return Ok(own) };
        let others = |written: &str| others(written).or_else(|| Some(self.names.other(written)?.1));
        // A family's name stands for the level that is being set.
        let at_own_level = |family: &str| others(&CoefficientName::new(family, name.level.as_deref()).to_string());
        let read = |written: &str| match self.names.own(written) {
            written if name.is_selected_by(&written) => Some(own),
            written => others(&written).or_else(|| at_own_level(&written)),
        };
        let value = evaluate(expr, &read).map_err(|mistake| shown(&mistake, source, target))?;
        if !value.is_finite() {
            let error = Error::usage(format!("`{name}` would be set to {value}"));
            return Err(error.with_remedy("Give an expression whose value is a finite number."));
        }
        Ok(value)
    }
}

/// The one value that a column of the formula had in all the runs, such as a peak or a clock.
pub(super) fn constant_column(card: &Card, name: &str) -> Option<f64> {
    match card.ranges.get(name).filter(|_| card.model.column(name).is_some())? {
        &Measured::Range([least, most]) if least == most => Some(least),
        _ => None,
    }
}

/// Whether a column had one value on each chip.
fn describes_chip(card: &Card, name: &str) -> bool {
    constant_column(card, name).is_some() || card.chips.values().any(|chip| chip.data_sheet.contains_key(name))
}

/// Lets `flops[bf16]` be written as a card shows it, without the backticks that an expression needs.
fn with_levels_quoted(source: &str) -> String {
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"`[^`]*`|([A-Za-z_][A-Za-z_0-9]*\[[^\]`]*\])").expect("it is a valid pattern"));
    let quoted = |found: &Captures| found.get(1).map_or(found[0].to_owned(), |name| format!("`{}`", name.as_str()));
    NAMES.replace_all(source, quoted).into_owned()
}

fn shown(mistake: &Mistake, source: &str, target: &str) -> Error {
    mistake.shown_in(source, &format!("the value of `{target}`"), ErrorKind::Usage)
}

fn no_coefficient(name: &str, card: &Card) -> Error {
    let (model, names) = (&card.model, || card.coefficients.keys().map(String::as_str));
    let families = model.file.coefficients.keys().map(String::as_str);
    let settable = model.columns.iter().map(|column| &column.name).filter(|name| describes_chip(card, name));
    let columns = Some(text::names(settable)).filter(|names| !names.is_empty());
    let columns = columns.map_or_else(String::new, |names| format!(" The columns {names} may be set too."));
    let remedy = match (model.column(name), model.term(name), text::nearest(name, families.chain(names()))) {
        (Some(_), ..) => format!("`{name}` is a column, and no constant of the chip; change it with `--column`."),
        (_, Some(term), _) => {
            let source = text::excerpt(model.terms[term].formula.source.as_bytes());
            format!("`{name}` is a term, `{source}`. The coefficients are {}.", text::names(names()))
        }
        (.., Some(nearest)) => format!("The nearest is `{nearest}`. It has {}.{columns}", text::names(names())),
        _ => "Its model has none.".to_owned(),
    };
    Error::usage(format!("the card has no coefficient `{}`", text::excerpt(name.as_bytes()))).with_remedy(remedy)
}

fn evaluate(expr: &Expr, read: &dyn Fn(&str) -> Option<f64>) -> Result<f64, Mistake> {
    const REMEDY: &str =
        "Use numbers and the card's coefficients, with the level of a split one: `2 * bandwidth`, `flops[bf16] / 2`.";
    let value = |operand: &Expr| evaluate(operand, read);
    match &expr.kind {
        Kind::Number(number) => Ok(*number),
        Kind::Name(name) => {
            read(name).ok_or_else(|| Mistake::new(expr.at, format!("`{name}` names no one coefficient"), REMEDY))
        }
        Kind::Unary(op, a) => Ok(op.apply(value(a)?)),
        Kind::Binary(op, a, b) => Ok(op.apply(value(a)?, value(b)?)),
        Kind::If(three) => {
            let [condition, then, otherwise] = [value(&three[0])?, value(&three[1])?, value(&three[2])?];
            Ok(if condition != 0.0 { then } else { otherwise })
        }
        _ => Err(Mistake::new(expr.at, "this has no place in a coefficient's value", REMEDY)),
    }
}
