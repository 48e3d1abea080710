//! Which kind of runs in a joint card a table's rows are.

use std::borrow::Cow;
use std::sync::Arc;

use super::change::constant_column;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::read::binding::Binding;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text;

/// An error lists this many missing columns for each kind but the nearest.
const LISTED_COLUMNS: usize = 3;

/// The columns of a table that one kind reads.
struct Read {
    binding: Binding,
    all: Vec<String>,
    /// Those that tell its runs apart, as a clock or a peak does not.
    varied: Vec<String>,
}

impl Card {
    /// The ordinary card that prices a table: that of the kind which [`Card::kind_name_for`] gives.
    pub fn kind_for(&self, table: &Arc<Table>, flags: &Manifest, named: Option<&str>) -> Result<Cow<'_, Self>> {
        let name = self.kind_name_for(table, flags, named)?;
        if self.is_joint() { self.of_kind(name).map(Cow::Owned) } else { Ok(Cow::Borrowed(self)) }
    }

    /// The kind which is `named`, or else the kind whose columns the table has, by that kind's own mappings with `flags`
    /// over them. A card of one model is its own only kind.
    ///
    /// Of two kinds that fit, one is taken if it reads the other's columns and more. Otherwise it is an error.
    pub fn kind_name_for(&self, table: &Arc<Table>, flags: &Manifest, named: Option<&str>) -> Result<&str> {
        if let Some(name) = named {
            return self.kind_named(name);
        }
        if let [only] = self.kind_names()[..] {
            return Ok(only);
        }
        let (mut fitting, mut misses) = (Vec::new(), Vec::new());
        for (name, card) in self.each_kind() {
            match card.columns_in(table, flags) {
                Ok(read) => fitting.push((name, read)),
                Err(error) => misses.push((card, error)),
            }
        }
        let covers = |more: &Read, less: &Read| {
            more.all.len() > less.all.len() && less.varied.iter().all(|column| more.all.contains(column))
        };
        let best: Vec<_> =
            fitting.iter().filter(|(.., own)| !fitting.iter().any(|(.., other)| covers(other, own))).collect();
        match &best[..] {
            [] => Err(self.fits_no_kind(misses).in_file(table.name())),
            [(name, read)] => misses
                .iter()
                .try_for_each(|(other, _)| read.binding.check_not_meant_for(&other.model, flags))
                .map(|()| *name),
            several => {
                let names = text::names(several.iter().map(|(name, ..)| name));
                Err(Error::usage(format!("the table has the columns of several kinds of runs: {names}"))
                    .in_file(table.name())
                    .with_remedy("Say which its rows are with `--kind NAME`."))
            }
        }
    }

    fn columns_in(&self, table: &Arc<Table>, flags: &Manifest) -> Result<Read> {
        let binding = self.priced_binding(&self.model, table, flags)?;
        let mut all: Vec<_> = binding.read.iter().filter_map(|&at| binding.header.names.get(at).cloned()).collect();
        let is_varied = |name: &&String| constant_column(self, name).is_none();
        // Where a model's other columns have defaults, any table that states the chip's peak would fit it.
        if !all.iter().any(|name| is_varied(&name)) {
            let model = self.model.name();
            let message = format!("for the model `{model}`, the table has none of the columns that varied in its runs");
            return Err(Error::data(message));
        }
        let measured = self.manifest.measured_for(&self.model);
        all.extend(binding.header.has(measured).then(|| measured.to_owned()));
        Ok(Read { varied: all.iter().filter(is_varied).cloned().collect(), all, binding })
    }

    fn fits_no_kind(&self, mut misses: Vec<(Self, Error)>) -> Error {
        // A fault of the file itself is the same for each.
        if misses.iter().all(|(_, error)| error.message() == misses[0].1.message()) {
            return misses.swap_remove(0).1;
        }
        // A message has a line for each missing column.
        let share_missing = |(card, error): &(Self, Error)| {
            let needed = card.model.columns.iter().filter(|column| column.priced && column.default.is_none());
            match error.message().lines().count() - 1 {
                0 => 1.0,
                missing => missing as f64 / needed.count() as f64,
            }
        };
        misses.sort_by(|a, b| share_missing(a).total_cmp(&share_missing(b)));
        let mut message = format!("the table fits no kind of runs in the card `{}`", self.name);
        for (place, (_, error)) in misses.iter().enumerate() {
            let mut lines = error.message().lines();
            let shown = lines.by_ref().take(if place == 0 { usize::MAX } else { 1 + LISTED_COLUMNS });
            shown.for_each(|line| message += &format!("\n  {line}"));
            message.extend(lines.next().map(|_| "\n      and others"));
        }
        Error::data(message).with_remedy(misses[0].1.remedy().unwrap_or("Add the columns of one of them."))
    }
}
