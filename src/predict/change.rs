//! Coefficients that a caller sets, in place of the card's.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::card::fields::Card;
use crate::error::{Error, ErrorKind, Result};
use crate::model::coefficient_name::CoefficientName;
use crate::model::expr::{Expr, Kind};
use crate::model::mistake::Mistake;
use crate::model::parse::parse_expression;
use crate::text;

/// Expressions for some coefficients. Each reads the card's own values, so their order does not matter.
#[derive(Clone, Debug, Default)]
pub(crate) struct Changes(Vec<Assignment>);

#[derive(Clone, Debug)]
struct Assignment {
    /// A coefficient, or a whole family.
    target: String,
    source: String,
    expr: Expr,
}

impl Changes {
    /// `set` holds names and their expressions.
    pub fn parse(set: &[(String, String)], card: &Card) -> Result<Self> {
        let mut assignments = Vec::<Assignment>::new();
        for (target, source) in set {
            let (target, source) = (target.trim().trim_matches('`'), with_levels_quoted(source));
            let mut names = card.named_estimates().map(|(name, _)| name);
            if !names.any(|name| name.is_selected_by(target)) && card.model.coefficient_name(target).is_none() {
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
        Ok(Self(assignments))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The targets that select none of `names`.
    pub fn unused<'c>(&'c self, names: &'c [CoefficientName]) -> impl Iterator<Item = &'c str> {
        let targets = self.0.iter().map(|assignment| assignment.target.as_str());
        targets.filter(|target| !names.iter().any(|name| name.is_selected_by(target)))
    }

    fn of(&self, name: &CoefficientName) -> Option<&Assignment> {
        self.0.iter().find(|assignment| name.is_selected_by(&assignment.target))
    }

    pub fn sets(&self, name: &CoefficientName) -> bool {
        self.of(name).is_some()
    }

    /// Whether it is set to a plain number, which owes nothing to the fit.
    pub fn fixes(&self, name: &CoefficientName) -> bool {
        self.of(name).is_some_and(|assignment| assignment.expr.names().next().is_none())
    }

    /// The new value of a coefficient that has the value `own`. `others` gives that of any other, by name.
    pub fn value(&self, name: &CoefficientName, own: f64, others: &dyn Fn(&str) -> Option<f64>) -> Result<f64> {
        let Some(Assignment { target, source, expr }) = self.of(name) else { return Ok(own) };
        // A family's name stands for the level that is being set.
        let at_own_level = |family: &str| others(&CoefficientName::new(family, name.level.as_deref()).to_string());
        let read = |written: &str| match name.is_selected_by(written) {
            true => Some(own),
            false => others(written).or_else(|| at_own_level(written)),
        };
        let value = evaluate(expr, &read).map_err(|mistake| shown(&mistake, source, target))?;
        if !value.is_finite() {
            let error = Error::usage(format!("`{name}` would be set to {value}"));
            return Err(error.with_remedy("Give an expression whose value is a finite number."));
        }
        Ok(value)
    }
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
    let names = || card.coefficients.keys().map(String::as_str);
    let remedy = match (card.model.column(name), text::nearest(name, names())) {
        (Some(_), _) => format!("`{name}` is a column; change it with `--column`."),
        (_, Some(nearest)) => format!("The nearest is `{nearest}`. It has {}.", text::names(names())),
        (_, None) => "Its model has none.".to_owned(),
    };
    Error::usage(format!("the card has no coefficient `{}`", text::excerpt(name.as_bytes()))).with_remedy(remedy)
}

fn evaluate(expr: &Expr, read: &dyn Fn(&str) -> Option<f64>) -> Result<f64, Mistake> {
    const REMEDY: &str = "Use numbers and the card's coefficients, as in `2 * bandwidth` or `flops[bf16] / 2`.";
    let value = |operand: &Expr| evaluate(operand, read);
    match &expr.kind {
        Kind::Number(number) => Ok(*number),
        Kind::Name(name) => {
            read(name).ok_or_else(|| Mistake::new(expr.at, format!("`{name}` is no coefficient"), REMEDY))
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
