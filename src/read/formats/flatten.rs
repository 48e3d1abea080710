//! Turns the fields of JSON objects into cells, in columns that are named by the keys above them.

use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::allowance::Allowance;
use super::converted::in_base_unit;
use super::shapes::NamedValue;
use super::tree::Node;
use crate::error::{Error, Result};
use crate::limits;
use crate::read::lines::too_many_columns;
use crate::read::units::Unit;

/// Rows inherit a list of up to this many items, such as a shape. A longer one is data, and describes no run.
const MOST_INHERITED_ITEMS: usize = 16;

/// Names, up to the limits on a header.
#[derive(Default)]
pub(super) struct Names {
    pub all: IndexSet<String, foldhash::fast::RandomState>,
    pub bytes: usize,
}

impl Names {
    fn index_of(&mut self, name: &str) -> Result<usize> {
        if let Some(index) = self.all.get_index_of(name) {
            return Ok(index);
        }
        if self.all.len() == limits::COLUMNS {
            return Err(too_many_columns());
        }
        if self.bytes + name.len() >= limits::LINE_BYTES {
            return Err(Error::limit(format!(
                "the columns' names are over the limit of {} MiB",
                limits::LINE_BYTES >> 20
            ))
            .with_remedy("Shorten the keys: a column's name holds all those above it."));
        }
        self.bytes += name.len() + 1;
        Ok(self.all.insert_full(name.to_owned()).0)
    }
}

/// The cells that some fields gave.
#[derive(Default)]
pub(super) struct Flat {
    text: String,
    cells: Vec<(usize, Range<usize>)>,
}

impl Flat {
    pub fn clear(&mut self) {
        self.text.clear();
        self.cells.clear();
    }

    /// Each with its column, which may come twice.
    pub fn cells(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(|(column, range)| (*column, &self.text[range.clone()]))
    }
}

/// The unit that a column of named values first had, and whether it has had another.
pub(super) struct SeenUnit {
    first: String,
    is_mixed: bool,
}

pub(super) struct Flattener<'k> {
    pub columns: Names,
    /// The keys of the objects that have no cell of their own.
    pub split_keys: Names,
    pub allowance: Allowance,
    units: HashMap<String, SeenUnit>,
    /// Whether `units` is of all the rows, so that mixed ones can be converted.
    knows_units: bool,
    /// The keys whose objects are also cells, as their JSON.
    kept_whole: &'k [String],
    /// The name of the value that it is at.
    path: String,
    is_inherited: bool,
}

impl<'k> Flattener<'k> {
    pub fn new(allowance: Allowance, kept_whole: &'k [String]) -> Self {
        let (columns, split_keys, units, path) = Default::default();
        Self { columns, split_keys, allowance, units, knows_units: false, kept_whole, path, is_inherited: false }
    }

    /// If some column changed its unit, makes ready to take the rows again, with that column in one unit.
    pub fn restarts_for_units(&mut self) -> bool {
        self.knows_units = self.units.values().any(|unit| unit.is_mixed);
        self.knows_units
    }

    /// Adds one of a row's own fields.
    pub fn add(&mut self, key: &str, value: Node, flat: &mut Flat) -> Result<()> {
        self.add_under("", false, key, value, flat)
    }

    /// Adds a field of the object at `path`, which is empty or ends in a point.
    pub fn add_inherited(&mut self, path: &str, key: &str, value: Node, flat: &mut Flat) -> Result<()> {
        self.add_under(path, true, key, value, flat)
    }

    fn add_under(&mut self, path: &str, is_inherited: bool, key: &str, value: Node, flat: &mut Flat) -> Result<()> {
        self.is_inherited = is_inherited;
        self.path.clear();
        self.path.extend([path, key]);
        self.value(value, flat)
    }

    /// Does something with `key` joined to the path.
    fn at(&mut self, key: Node, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = self.path.len();
        self.path.extend([".", &key.cell()]);
        let done = work(self);
        self.path.truncate(outer);
        done
    }

    fn value(&mut self, value: Node, flat: &mut Flat) -> Result<()> {
        self.allowance.spend(0, self.path.len())?;
        if value.is_scalar() {
            self.cell(flat, |text| text.push_str(&value.cell()))
        } else if value.is_object() {
            if self.kept_whole.contains(&self.path) {
                self.cell(flat, |text| value.write_compact(text))?;
            } else {
                // Past the limits, a key only cannot be asked for whole.
                let _ = self.split_keys.index_of(&self.path);
            }
            value.fields().try_for_each(|(key, field)| self.at(key, |own| own.value(field, flat)))
        } else if NamedValue::fill(value) {
            let mut items = value.items().filter_map(|item| Some((item, NamedValue::of(item)?)));
            items.try_for_each(|(item, named)| self.at(named.name, |own| own.named_value(item, &named, flat)))
        } else if self.is_inherited
            && (value.items().count() > MOST_INHERITED_ITEMS || value.items().any(Node::is_object))
        {
            Ok(())
        } else if value.items().all(Node::is_string) {
            self.cell(flat, |text| text.push_str(&Vec::from_iter(value.items().map(Node::cell)).join("|")))
        } else {
            self.cell(flat, |text| value.write_compact(text))
        }
    }

    fn cell(&mut self, flat: &mut Flat, write: impl FnOnce(&mut String)) -> Result<()> {
        let (column, start) = (self.columns.index_of(&self.path)?, flat.text.len());
        write(&mut flat.text);
        flat.cells.push((column, start..flat.text.len()));
        Ok(())
    }

    /// The value takes the name, and the item's other fields, such as its unit, go under that.
    fn named_value(&mut self, item: Node, named: &NamedValue, flat: &mut Flat) -> Result<()> {
        self.allowance.spend(0, self.path.len())?;
        let converted = self.in_one_unit(named);
        match &converted {
            Some((cell, _)) => self.cell(flat, |text| text.push_str(cell))?,
            None => self.value(named.value, flat)?,
        }
        let is = |field: Node, other: Node| std::ptr::eq(field.text, other.text);
        for (key, field) in item.fields().filter(|&(_, field)| !is(field, named.name) && !is(field, named.value)) {
            match converted.as_ref().filter(|_| named.unit.is_some_and(|unit| is(field, unit))) {
                Some((_, unit)) => self.at(key, |own| own.cell(flat, |text| text.push_str(unit)))?,
                None => self.at(key, |own| own.value(field, flat))?,
            }
        }
        Ok(())
    }

    /// Notes a quantity's unit. If its column is known to mix units, gives it in their base unit, and names that.
    fn in_one_unit(&mut self, named: &NamedValue) -> Option<(String, String)> {
        let (cell, spelling) = (named.value.cell(), named.unit.map(Node::cell).unwrap_or_default());
        let number = cell.parse().ok().filter(|number: &f64| *number > 0.0 && number.is_finite())?;
        let Some(seen) = self.units.get_mut(&self.path) else {
            self.units.insert(self.path.clone(), SeenUnit { first: spelling.into_owned(), is_mixed: false });
            return None;
        };
        seen.is_mixed |= seen.first != spelling;
        if !(self.knows_units && seen.is_mixed) {
            return None;
        }
        // It is read again for each value.
        self.allowance.spend(seen.first.len(), 0).ok()?;
        let cell = in_base_unit(cell.as_bytes(), number, spelling.as_bytes(), seen.first.as_bytes());
        let unit = Unit::parse(seen.first.as_bytes()).map_or(&*spelling, |unit| unit.base);
        Some((String::from_utf8_lossy(&cell).into_owned(), unit.to_owned()))
    }
}
