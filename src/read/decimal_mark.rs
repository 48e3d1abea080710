//! Infers which decimal mark a table uses.

use super::cells::Cells;
use super::header::Header;
use super::number::{Decimal, Numbers, read_as};
use super::table::Table;
use super::units::{Unit, split_unit};
use crate::runs::array::Cell;

impl Numbers {
    /// Goes by the cells of `columns` that can be read only one way.
    pub fn infer(table: &Table, header: &Header, columns: &[usize]) -> Self {
        if let Some(numbers) = table.text().and_then(|text| text.numbers) {
            return numbers;
        }
        let (mut point, mut comma) = (false, false);
        let may_show = |&column: &usize| table.columns().is_none_or(|typed| typed.arrays()[column].has_text());
        let look = |cells: Cells| {
            for &column in columns {
                let Cell::Text(cell) = cells.get(column) else { continue };
                if memchr::memchr2(b'.', b',', cell).is_none() {
                    continue;
                }
                let cell = match split_unit(cell) {
                    (numeral, unit @ [_, ..]) if Unit::parse(unit).is_some() => numeral,
                    _ => cell,
                };
                match (read_as(cell, Decimal::Point), read_as(cell, Decimal::Comma)) {
                    (Some(_), None) => point = true,
                    (None, Some(_)) => comma = true,
                    _ => {}
                }
            }
        };
        if columns.iter().any(may_show) {
            table.glance(header, look);
        }
        match (point, comma, header.delimiter) {
            (true, false, _) | (false, false, b',') => Self { has_commas: false, ..Self::declared(Decimal::Point) },
            (false, true, b',') => Self { with_point: None, with_comma: Some(Decimal::Comma), has_commas: true },
            (false, true, _) => Self::declared(Decimal::Comma),
            // Semicolons come from places where a point may group thousands.
            (_, _, b';') => Self { with_point: None, with_comma: None, has_commas: false },
            _ => Self { with_point: Some(Decimal::Point), with_comma: None, has_commas: false },
        }
    }
}
