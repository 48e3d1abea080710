//! Writes additions into a model's file.

use toml_edit::{DocumentMut, InlineTable, Item, Value};

use super::addition::{Addition, Gate, Join, Power, Shape, Side, coefficient_of, factors, joined, threshold_of};
use super::columns::Pool;
use super::model_text::{self, document, section, set};
use crate::engine::operation::Binary;
use crate::error::Result;
use crate::model::expr::Kind;
use crate::model::parse::quote_name;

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
        for (index, addition) in additions.iter().enumerate() {
            lines = match addition {
                Addition::Term { name, join, shape, prior, .. } => {
                    let mut lines = declare_coefficients(&mut file, name, shape, *prior);
                    let term = if *join == Join::Plus { "" } else { "1 + " }.to_owned() + &self.expression(name, shape);
                    lines.push(set(section(&mut file, "terms"), name, term.into()));
                    lines
                }
                Addition::Split { coefficient, category } => {
                    vec![split(&mut file, coefficient, &self.categories[*category].column)]
                }
                Addition::Factor { name, label, reference } => {
                    let label = &self.labels[*label];
                    vec![declare_factor(&mut file, name, &label.column, &label.levels[*reference])]
                }
            };
            lines.extend(addition.joining().map(|(site, ..)| self.rewrite(&mut file, site, &additions[..=index])));
        }
        self.keep_split(&mut file, additions);
        Ok((file.to_string(), lines))
    }

    /// Writes the term `site`, or else the total, with all that the additions join to it.
    fn rewrite(&self, file: &mut DocumentMut, site: Option<&str>, additions: &[Addition]) -> String {
        let old =
            site.and_then(|name| self.model.term(name)).map_or(&self.model.predict, |at| &self.model.terms[at].formula);
        let (costs, factors, source) =
            (joined(additions, site, Join::Plus), factors(additions, site), old.source.trim());
        let is_sum = !costs.is_empty() || matches!(old.expr.kind, Kind::Binary(Binary::Add | Binary::Sub, ..));
        let new = if is_sum && !factors.is_empty() {
            format!("({source}{costs}){factors}")
        } else {
            format!("{source}{costs}{factors}")
        };
        match site {
            Some(term) => set(section(file, "terms"), term, new.into()),
            None => set(file.as_table_mut(), "predict", new.into()),
        }
    }

    /// A report splits the time among the terms that `predict` names. A cost is a part of it, and a factor is none.
    fn keep_split(&self, file: &mut DocumentMut, additions: &[Addition]) {
        let terms = additions.iter().filter(|addition| matches!(addition, Addition::Term { .. }));
        let on_total = terms.filter_map(Addition::joining).filter(|(site, ..)| site.is_none());
        let (costs, factors): (Vec<_>, Vec<_>) = on_total.partition(|&(_, join, _)| join == Join::Plus);
        if !factors.is_empty() && !file.contains_key("split") {
            let parts = self.model.split_terms().into_iter().map(|term| self.model.terms[term].name.as_str());
            set(file.as_table_mut(), "split", parts.collect());
        }
        if let Some(parts) = file.get_mut("split").and_then(Item::as_array_mut) {
            costs.into_iter().for_each(|(.., name)| parts.push(name));
        }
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

fn declare_factor(file: &mut DocumentMut, name: &str, column: &str, reference: &str) -> String {
    // `label` is the default `id` only as long as nothing reads it.
    if column == "label" && !file.contains_key("id") {
        set(file.as_table_mut(), "id", [column].into_iter().collect());
    }
    let mut declaration = prior(1.0);
    declaration.insert("per", column.into());
    declaration.insert("reference", reference.into());
    set(section(file, "coefficients"), name, declaration.into())
}

fn split(file: &mut DocumentMut, coefficient: &str, column: &str) -> String {
    let Some(entry) = section(file, "coefficients").get_mut(coefficient) else { return String::new() };
    if let Some(declaration) = entry.as_table_like_mut() {
        declaration.insert("per", toml_edit::value(column));
    }
    entry.as_inline_table_mut().map(InlineTable::fmt);
    entry.clone().into_value().map(|value| model_text::line(coefficient, value)).unwrap_or_default()
}
