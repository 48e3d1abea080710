//! A `per` over several columns or over a term. It has a level for each combination of values that occurs.
//!
//! A level is named by its values, as `bf16,128`. Rows hold no code for it: the graph finds a row's level
//! from its columns, so whatever can price a row can split it.

use super::coefficient_name::CoefficientName;
use super::column::{ColumnKind, level_value};
use super::definition::{Model, Name};
use super::expr::Expr;
use super::frame::{Level, UNSEEN};
use crate::engine::operation::canonical;

/// The level of these values. A backslash goes before a comma or backslash within one.
pub(super) fn level_of(values: impl Iterator<Item = Level>) -> Level {
    let escape = |byte: u8| b",\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    values.map(|value| value.into_iter().flat_map(escape).collect::<Level>()).collect::<Vec<_>>().join(&b',')
}

/// The values of a level.
pub(super) fn values_of(level: &[u8]) -> Vec<Level> {
    let (mut values, mut value, mut bytes) = (Vec::new(), Level::new(), level.iter().copied());
    while let Some(byte) = bytes.next() {
        match byte {
            b',' => values.push(std::mem::take(&mut value)),
            b'\\' => value.extend(bytes.next()),
            _ => value.push(byte),
        }
    }
    values.push(value);
    values
}

/// A term's value as a level spells it.
pub(super) fn numeral(value: f64) -> Level {
    canonical(value).to_string().into_bytes()
}

/// The number that `numeral` spelled, which need not be finite.
pub fn number_of(value: &[u8]) -> f64 {
    canonical(crate::text::number(value).unwrap_or_else(|| level_value(value)))
}

#[doc(hidden)]
impl Model {
    pub(super) fn list_combinations(&mut self) {
        self.combinations.clear();
        for coefficient in 0..self.file.coefficients.len() {
            let parts = self.split_parts(coefficient);
            if !parts.is_empty() && self.split_index(coefficient).is_none() {
                self.combinations.push(parts);
            }
        }
    }

    /// Whether a row could have this level of the combination of `parts`, spelled just so.
    pub(super) fn is_combination(&self, parts: &[Name], level: &[u8]) -> bool {
        let is_possible = |(&part, value): (&Name, &Level)| match self.text_column(part) {
            Some(column) if self.columns[column].words().is_empty() => true,
            Some(column) => self.columns[column].declared_levels().iter().any(|word| word.eq_ignore_ascii_case(value)),
            None => numeral(number_of(value)) == *value,
        };
        let values = values_of(level);
        values.len() == parts.len()
            && parts.iter().zip(&values).all(is_possible)
            && level_of(values.into_iter()) == level
    }

    /// Each column or term that splits a coefficient, with its value in the named level.
    pub fn values_in(&self, name: &CoefficientName) -> Vec<(&str, String)> {
        let Some(((index, _, declared), level)) =
            self.file.coefficients.get_full(&name.family).zip(name.level.as_ref())
        else {
            return Vec::new();
        };
        let values = match self.split_column(index) {
            Some(_) => vec![level.clone()],
            None => values_of(level.as_bytes()).iter().map(|value| String::from_utf8_lossy(value).into()).collect(),
        };
        declared.split_by().iter().map(String::as_str).zip(values).collect()
    }

    /// The levels of the columns with those of the combinations after them, where they lack these: the
    /// levels that are `named`, and one for any other.
    pub fn with_named_combinations(
        &self,
        levels: &[Vec<Level>],
        named: impl Iterator<Item = CoefficientName>,
    ) -> Vec<Vec<Level>> {
        let (mut levels, given) = (levels.to_vec(), levels.len());
        levels.resize(self.columns.len() + self.combinations.len(), Vec::new());
        for CoefficientName { family, level } in named {
            let index = self.file.coefficients.get_index_of(&family).and_then(|index| self.split_index(index));
            if let Some((index, level)) = index.filter(|&index| index >= given).zip(level.map(String::into_bytes))
                && !levels[index].contains(&level)
            {
                levels[index].push(level);
            }
        }
        levels.iter_mut().skip(given).for_each(|levels| levels.push(UNSEEN.into()));
        levels
    }

    /// The model for rows that hold the columns for which `is_number` holds as numbers, though a `per`
    /// gives them levels. A column that a formula reads as text stays text.
    pub fn taking_numbers(&self, is_number: impl Fn(&str) -> bool) -> Self {
        let texts: Vec<_> =
            self.formulas().flat_map(|formula| formula.expr.nodes()).filter_map(Expr::text_read).collect();
        let mut model = self.clone();
        for column in model.columns.iter_mut().filter(|column| matches!(column.kind, ColumnKind::Text { .. })) {
            if is_number(&column.name) && !texts.contains(&column.name.as_str()) {
                column.kind = ColumnKind::Number;
            }
        }
        model.list_combinations();
        model
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_within_values_do_not_make_two_levels_one() {
        let cases: [(&[&str], &str); 4] = [
            (&["bf16", "128"], "bf16,128"),
            (&["8,8", "4"], r"8\,8,4"),
            (&["8", "8,4"], r"8,8\,4"),
            (&["a\\", ""], r"a\\,"),
        ];
        for (values, level) in cases {
            let values: Vec<_> = values.iter().map(|&value| Level::from(value)).collect();
            assert_eq!(level_of(values.iter().cloned()), level.as_bytes());
            assert_eq!(values_of(level.as_bytes()), values);
        }
    }

    #[test]
    fn a_terms_value_is_read_back_from_its_level() {
        for value in [0.0, -3.0, 0.1 + 0.2, 1e300, f64::NEG_INFINITY, f64::NAN] {
            assert_eq!(number_of(&numeral(value)).to_bits(), value.to_bits());
        }
        assert_eq!(numeral(-0.0), b"0");
    }
}
