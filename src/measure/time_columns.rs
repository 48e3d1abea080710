//! The columns that a run's time is made of, each of which stays in one unit.

use serde::{Deserialize, Serialize};

use super::results::Results;
use super::scan::NUMBERS;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::model::expr::Dimension;
use crate::read::manifest::Manifest;
use crate::read::quantity::Quantity;
use crate::read::units::Unit;
use crate::text::{self, excerpt, same_name};

/// Numbers this far apart are taken to be in different units. It is about the root of the 1,000 between two of those.
const OTHER_UNIT: f64 = 30.0;

/// What the numbers of a file's times are in, where no name says. The first run decides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum FileUnit {
    #[default]
    Unknown,
    /// They came with none.
    None,
    Named(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Reader {
    /// The column is the time itself.
    Direct,
    /// A mapping computes with its numbers, in a unit that only the user knows.
    Mapping,
    /// A mapping reads its units, with `to_seconds`.
    Conversion,
}

#[derive(Clone)]
pub(super) struct TimeColumns {
    pub names: Vec<String>,
    /// The unit that each one's name, or the model, states.
    pub stated: Vec<Option<Unit>>,
    reader: Reader,
}

impl TimeColumns {
    /// Those that a run must add to a candidate with these `headers`.
    pub fn new(manifest: &Manifest, model: &Model, headers: &[&str]) -> Self {
        let measured = manifest.measured_for(model);
        let (names, sources) = (manifest.result_columns(measured, headers), manifest.sources_of(measured));
        let mappings = manifest.columns.iter().chain(manifest.runs.iter().flat_map(|block| &block.columns));
        let mappings: Vec<_> = mappings.filter(|(name, _)| sources.contains(*name)).map(|(_, source)| source).collect();
        let reader = match mappings.iter().any(|source| source.contains(Dimension::Time.function())) {
            true => Reader::Conversion,
            false if mappings.iter().all(|source| sources.contains(source.trim().trim_matches('`'))) => Reader::Direct,
            false => Reader::Mapping,
        };
        let stated = |name: &String| match reader {
            Reader::Direct => Unit::of_times(model, name),
            // In `seconds = "seconds / 1000"`, the name is that of the result.
            _ => Unit::in_name(name).filter(|_| name != measured),
        };
        Self { stated: names.iter().map(stated).collect(), names, reader }
    }

    #[cfg(test)]
    pub fn named(name: &str) -> Self {
        Self { names: vec![name.to_owned()], stated: vec![Unit::in_name(name)], reader: Reader::Direct }
    }

    /// The number in a stored cell of the first column, if its run gave a time.
    pub fn number_in(&self, cell: &[u8]) -> Option<f64> {
        Quantity::parse(cell, NUMBERS).ok().map(|quantity| quantity.number).filter(|&number| self.may_be(number))
    }

    /// One of several columns may be a start of zero.
    fn may_be(&self, number: f64) -> bool {
        number.is_finite() && (number > 0.0 || self.names.len() > 1)
    }

    /// The results as the file holds them, or why they make a failed run. A time that cannot be put in the file's unit is an
    /// error. While that `unit` is unknown, `earlier` are the least and greatest times that this one should be near.
    pub fn stored(
        &self,
        results: &Results,
        unit: &mut FileUnit,
        earlier: Option<[f64; 2]>,
    ) -> Result<Result<Results, String>> {
        let plain = |text: &str| text.replace(char::is_control, " ");
        let mut results: Results = results.iter().map(|(name, cell)| (plain(name), plain(cell))).collect();
        let mut adopted = unit.clone();
        for (index, column) in self.names.iter().enumerate() {
            let Some((_, cell)) = results.iter_mut().find(|(name, _)| same_name(name, column)) else {
                return Ok(Err(format!("its results have no `{column}`; `--measured` names the time's key")));
            };
            let (text, shown) = (cell.trim(), excerpt(cell.trim().as_bytes()));
            let quantity = match Quantity::parse(text.as_bytes(), NUMBERS) {
                Ok(quantity) if self.may_be(quantity.number) => quantity,
                Err(_) if text.trim_start_matches(['[', '(']).starts_with(|c: char| c.is_ascii_digit()) => {
                    return Err(Error::data(format!(
                        "a run gave `{shown}` for `{column}`, which is not clearly a single time"
                    ))
                    .with_remedy("Have it give one number, perhaps with a unit such as `ms`."));
                }
                _ => return Ok(Err(format!("it gave `{shown}`, which is no time"))),
            };
            if self.reader != Reader::Conversion {
                let number = self.in_own_unit(index, text, quantity, &mut adopted, earlier.filter(|_| index == 0))?;
                // A plain numeral keeps its digits, which may be more than a float holds.
                *cell =
                    if text::number(text.as_bytes()) == Some(number) { text.to_owned() } else { number.to_string() };
            }
        }
        *unit = adopted;
        Ok(Ok(results))
    }

    fn in_own_unit(
        &self,
        index: usize,
        text: &str,
        Quantity { number, unit }: Quantity,
        file_unit: &mut FileUnit,
        earlier: Option<[f64; 2]>,
    ) -> Result<f64> {
        let (number, unit) = match unit {
            Some(magnitude) if magnitude.base.is_empty() => (magnitude.in_base(number), None),
            unit => (number, unit),
        };
        let refusal = |why: &str, remedy: &str| {
            let (shown, column) = (excerpt(text.as_bytes()), &self.names[index]);
            Error::data(format!("a run gave `{shown}` for `{column}`, {why}")).with_remedy(remedy)
        };
        const NAME_IT: &str =
            "Name the column for its unit, such as `time_ms`, both in the file of runs and with `--measured`.";
        let in_other = |own: Unit| format!("which is in {}", own.name());
        match (self.stated[index], unit, &*file_unit) {
            (Some(_), None, _) => Ok(number),
            (Some(own), Some(unit), _) => unit.convert(number, own).ok_or_else(|| {
                refusal(&in_other(own), "Name another column with `--measured`, or take another number with `--time`.")
            }),
            (None, _, _) if number == 0.0 => Ok(0.0),
            (None, None, FileUnit::Named(name)) => Err(refusal(&format!("where earlier runs gave {name}"), NAME_IT)),
            (None, None, _) => {
                *file_unit = FileUnit::None;
                Ok(number)
            }
            (None, Some(unit), _) if self.reader == Reader::Direct && !unit.measures_time() => Err(refusal(
                "which is no time",
                "Take another number with `--time`, or compute the time with `--column`.",
            )),
            (None, Some(_), FileUnit::None) => Err(refusal("where earlier runs gave no unit", NAME_IT)),
            (None, Some(unit), FileUnit::Named(name)) => {
                let own = Unit::after_number(name).filter(|&own| self.reader == Reader::Direct || own == unit);
                own.and_then(|own| unit.convert(number, own)).ok_or_else(|| {
                    let remedy = "Have every run give one unit. A mapping may also read them, with `to_seconds`.";
                    refusal(&format!("where earlier runs gave {name}"), remedy)
                })
            }
            (None, Some(unit), FileUnit::Unknown) => {
                let written = text.rsplit(|c: char| c.is_ascii_digit()).next().unwrap_or_default().trim();
                let name = if unit.measures_time() { unit.name() } else { written };
                let number = Unit::after_number(name).and_then(|own| unit.convert(number, own)).unwrap_or(number);
                if earlier.is_some_and(|[least, most]| number * OTHER_UNIT < least || number > most * OTHER_UNIT) {
                    return Err(refusal("whose earlier times seem to be in another unit", NAME_IT));
                }
                *file_unit = FileUnit::Named(name.to_owned());
                Ok(number)
            }
        }
    }
}
