//! What one cell of text means, where no table is around it.

use crate::model::column::{Column, ColumnKind};
use crate::model::frame::Level;
use crate::model::label;
use crate::text;

/// The words for false, and those for true.
pub const FLAG_WORDS: [[&str; 5]; 2] = [["false", "no", "f", "n", "off"], ["true", "yes", "t", "y", "on"]];
/// From this size on, a float does not hold every whole number, so a numeral stays a label.
pub const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The truth of a word such as `TRUE` or `no`.
pub fn parse_flag(cell: &[u8]) -> Option<bool> {
    let holds_it = |words: &[&str; 5]| words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
    FLAG_WORDS.iter().position(holds_it).map(|truth| truth == 1)
}

/// Without the spaces around it, which may be no-break ones, or a byte-order mark.
pub fn trimmed(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// A trimmed cell in arithmetic: a number, or a flag as 1 or 0.
pub fn value(cell: &str) -> Option<f64> {
    parse_flag(cell.as_bytes()).map(f64::from).or_else(|| text::number(cell.as_bytes()))
}

/// A trimmed cell, or the column's default if it is empty.
pub fn or_default<'c>(column: &'c Column, cell: &'c str) -> &'c str {
    column.default.as_deref().filter(|_| cell.is_empty()).unwrap_or(cell)
}

/// The level of a cell in a column that has levels, spelled as any of the `known` ones is. `None` if the column cannot
/// hold it.
pub fn level(column: &Column, cell: &str, known: &[String]) -> Option<Level> {
    let cell = or_default(column, trimmed(cell));
    let declared = |code: usize| column.declared_levels().swap_remove(code);
    let is_quantity = match &column.kind {
        ColumnKind::OneOf(words) if words[..] == ["false", "true"] => {
            return value(cell).filter(|&flag| flag == 0.0 || flag == 1.0).map(|flag| declared(flag as usize));
        }
        ColumnKind::AnyOf(_) if cell.eq_ignore_ascii_case("none") => {
            return Some(declared(column.code_of(cell.as_bytes()).unwrap_or(0)));
        }
        ColumnKind::OneOf(_) | ColumnKind::AnyOf(_) => return column.code_of(cell.as_bytes()).ok().map(declared),
        _ => column.is_quantity(),
    };
    let number = text::number(cell.as_bytes()).filter(|number| number.abs() < EXACT_INTEGERS);
    let mut level = [match number.filter(|_| is_quantity || !label::keeps_digits(cell.as_bytes())) {
        Some(number) => (number + 0.0).to_string().into_bytes(),
        None if ["true", "false"].iter().any(|flag| cell.eq_ignore_ascii_case(flag)) => cell.to_lowercase().into(),
        None => text::normal(cell.as_bytes()).into_owned(),
    }];
    label::respell(&mut level, known);
    level.into_iter().next().filter(|_| !is_quantity || value(cell).is_some())
}
