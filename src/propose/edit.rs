//! Writes additions into a model's file.

use toml_edit::{DocumentMut, InlineTable, Item, TableLike, Value};

use super::addition::{Addition, Gate, Join, Power, Shape, Side, coefficient_of, threshold_of};
use super::columns::Pool;
use super::model_text::{self, document, section, set};
use crate::engine::operation::Binary;
use crate::error::Result;
use crate::model::expr::Kind;
use crate::model::parse::{parse_expression, quote_name};

/// A prior is a guess, and more digits would pass it off as a result.
fn rounded(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

impl Pool {
    /// `first`, if any, times the powers.
    fn product(&self, first: Option<String>, powers: &[Power]) -> String {
        let named = |inverse: bool| {
            powers.iter().filter(move |power| power.inverse == inverse).map(|power| &self.quantities[power.quantity])
        };
        let factors: Vec<_> = first.into_iter().chain(named(false).map(|factor| factor.spelled.clone())).collect();
        let factors = if factors.is_empty() { "1".to_owned() } else { factors.join(" * ") };
        named(true).fold(factors, |text, divisor| format!("{text} / {}", divisor.spelled))
    }

    fn expression(&self, name: &str, shape: &Shape) -> String {
        let product = self.product(Some(coefficient_of(name)), &shape.powers);
        match &shape.gate {
            None => product,
            Some(Gate::Level { category, level }) => {
                let category = &self.categories[*category];
                format!("{product} * ({} == {})", quote_name(&category.column), category.levels[*level].1)
            }
            Some(Gate::Threshold { of, at, side }) => {
                let of = self.product(None, of);
                match side {
                    Side::Excess => format!("{product} * max({of} - {}, 0)", threshold_of(name)),
                    Side::Above => format!("{product} * ({of} > {})", numeral(*at)),
                    Side::UpTo => format!("{product} * ({of} <= {})", numeral(*at)),
                }
            }
        }
    }

    /// The model's file with the additions made, and the lines that the last one wrote.
    pub fn edited(&self, additions: &[Addition]) -> Result<(String, Vec<String>)> {
        let mut file = document(&self.model)?;
        let mut lines = Vec::new();
        for addition in additions {
            lines = match addition {
                Addition::Term { name, inside, join, shape, prior } => {
                    let mut lines = declare_coefficients(&mut file, name, shape, *prior);
                    lines.push(set(section(&mut file, "terms"), name, self.expression(name, shape).into()));
                    lines.push(self.join(&mut file, name, inside.as_deref(), *join));
                    lines
                }
                Addition::Split { coefficient, category } => {
                    vec![split(&mut file, coefficient, &self.categories[*category].column)]
                }
            };
        }
        Ok((file.to_string(), lines))
    }

    fn join(&self, file: &mut DocumentMut, name: &str, inside: Option<&str>, join: Join) -> String {
        // A report splits the time among the terms that `predict` names, and a factor is no part of it.
        if inside.is_none() && join != Join::Plus && !file.contains_key("split") {
            let parts = self.model.split_terms().into_iter().map(|term| self.model.terms[term].name.as_str());
            set(file.as_table_mut(), "split", parts.collect());
        }
        if let (None, Join::Plus, Some(parts)) = (inside, join, file.get_mut("split").and_then(Item::as_array_mut)) {
            parts.push(name);
        }
        let (table, key): (&mut dyn TableLike, _) = match inside {
            Some(term) => (section(file, "terms"), term),
            None => (file.as_table_mut(), "predict"),
        };
        let old = table.get(key).and_then(Item::as_str).unwrap_or_default().trim().to_owned();
        let is_sum =
            parse_expression(&old).is_ok_and(|old| matches!(old.kind, Kind::Binary(Binary::Add | Binary::Sub, ..)));
        let factor = if is_sum { format!("({old})") } else { old.clone() };
        let new = match join {
            Join::Plus => format!("{old} + {name}"),
            Join::Times => format!("{factor} * (1 + {name})"),
            Join::Over => format!("{factor} / (1 + {name})"),
        };
        set(table, key, new.into())
    }
}

fn numeral(value: f64) -> String {
    if value == 0.0 || (1e-3..1e7).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}

fn prior(value: f64) -> InlineTable {
    let written = numeral(value).parse::<Value>().unwrap_or_else(|_| value.into());
    InlineTable::from_iter([("prior", written)])
}

fn declare_coefficients(file: &mut DocumentMut, term: &str, shape: &Shape, size: f64) -> Vec<String> {
    let coefficients = section(file, "coefficients");
    let mut lines = vec![set(coefficients, &coefficient_of(term), prior(rounded(size)).into())];
    if let Some(Gate::Threshold { at, side: Side::Excess, .. }) = shape.gate {
        lines.push(set(coefficients, &threshold_of(term), prior(rounded(at)).into()));
    }
    lines
}

fn split(file: &mut DocumentMut, coefficient: &str, column: &str) -> String {
    let Some(entry) = section(file, "coefficients").get_mut(coefficient) else { return String::new() };
    if let Some(declaration) = entry.as_table_like_mut() {
        declaration.insert("per", toml_edit::value(column));
    }
    entry.as_inline_table_mut().map(InlineTable::fmt);
    entry.clone().into_value().map(|value| model_text::line(coefficient, value)).unwrap_or_default()
}
