//! Reads the flag that marks each group's present choice, its default.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;

use super::binding::{Binding, Block};
use super::bound_tables::BoundTables;
use super::dataset::DataSet;
use super::manifest::Manifest;
use super::mapping::{Mapping, Scope};
use super::number::{is_number, parse_flag};
use super::roles::MOST_ROWS;
use crate::error::{Error, Result};
use crate::model::column::level_value;
use crate::model::definition::Model;
use crate::model::frame::hash_of;
use crate::model::parse::{can_spell, quote_name};
use crate::runs::failed::failure_threshold;
use crate::runs::levels::Spellings;
use crate::runs::origin::{Origin, Repeat};
use crate::runs::roles::column::{ColumnSample, has_few_values};
use crate::runs::roles::role::shell_word;
use crate::{digest, stats, text};

/// What the runs show of one group's default.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) enum GroupDefault {
    Missing,
    /// It failed, or was never run.
    Untimed,
    /// The flag marks rows that are no repeats of each other.
    Several,
    /// `run` is `None` where the model cannot price it. `time` is the median of the flagged rows alone, since a model may
    /// take other rows for their repeats.
    One {
        run: Option<usize>,
        time: f64,
    },
}

impl Binding {
    /// Whether the row is flagged as its group's default.
    pub(super) fn is_default(&self, block: &Block, scope: Scope) -> Result<bool> {
        let Some(flag) = &block.default else { return Ok(false) };
        let value = scope.value(flag).map_err(|fault| self.explain(fault, "--default"))?;
        match scope.number_or_flag(value) {
            Ok(number) if number == 0.0 || number == 1.0 => Ok(number == 1.0),
            _ if is_blank(&value.bytes()) => Ok(false),
            _ => {
                let cell = text::excerpt(&value.bytes());
                let name = flag.cells().first().map_or("COLUMN".to_owned(), |&at| quote_name(&self.header.names[at]));
                let remedy = format!(
                    "Write 1, true or yes for a default, and 0, false, no or nothing for the rest. {}",
                    to_mark(&name, &cell)
                );
                Err(self.refuse(
                    value,
                    format!("the flag of defaults is `{cell}`, which is neither true nor false"),
                    &remedy,
                ))
            }
        }
    }

    pub(crate) fn has_default_column(&self) -> bool {
        self.blocks.iter().any(|block| block.default.is_some())
    }
}

/// The advice for defaults that one value of a column marks.
fn to_mark(column: &str, value: &str) -> String {
    let mapping = shell_word(&format!("is_default={column} == \"{value}\""));
    format!("If this value marks the defaults, give --default is_default --column {mapping}.")
}

/// Whether a cell is empty, or as people and data frames write an empty one.
fn is_blank(cell: &[u8]) -> bool {
    ["", "-", "na", "n/a", "nan", "null", "none"].iter().any(|blank| cell.eq_ignore_ascii_case(blank.as_bytes()))
}

impl Block {
    /// Whether the row leaves one of the model's numbers empty, as a call does that lets a library choose its block sizes.
    pub(super) fn leaves_blank(&self, model: &Model, scope: Scope) -> bool {
        let numbers = self.columns.iter().zip(&model.columns).filter(|(_, column)| column.is_quantity());
        numbers.flat_map(|(source, _)| source.cells()).any(|column| is_blank(&scope.cells.get(column).bytes()))
    }
}

impl BoundTables {
    /// A hash of each row's group, which needs none of its other columns; `None` where a key cannot be read.
    pub fn group_keys(&self, model: &Model, origins: impl Iterator<Item = Origin>) -> Vec<Option<u64>> {
        let (mut reader, mut spellings, mut keys_alone) =
            (self.cell_reader(), Spellings::default(), HashMap::default());
        let key = |origin: Origin| {
            let (binding, mut values) = (self.of(origin), Vec::new());
            let sources = keys_alone.entry((origin.table, origin.block)).or_insert_with(|| {
                let mut sources = vec![Mapping::Number(f64::NAN); model.columns.len()];
                model
                    .group
                    .iter()
                    .for_each(|&at| sources[at] = binding.blocks[origin.block as usize].columns[at].clone());
                sources
            });
            let scope = Scope { cells: reader.at(origin), numbers: binding.numbers };
            binding.read_values(model, sources, scope, &mut spellings, &mut values).ok()?;
            Some(hash_of(&model.group, |column| values[column]))
        };
        origins.map(key).collect()
    }
}

impl DataSet {
    /// The default of each group of its runs; empty unless the manifest names the flag.
    pub(crate) fn defaults(&self) -> Vec<GroupDefault> {
        if self.manifest().default_column.is_none() {
            return Vec::new();
        }
        let runs = self.runs();
        let origins: HashSet<_> = self.flagged.iter().map(|row| row.origin).collect();
        let is_flagged = |(_, row): &(usize, Repeat)| origins.contains(&row.origin);
        let run_at: HashMap<_, _> =
            self.measurements().filter(is_flagged).map(|(run, row)| (row.origin, run)).collect();
        let times: Vec<_> = runs.times.iter().copied().chain(self.flagged.iter().map(|row| row.time)).collect();
        let failed = failure_threshold(times.into_par_iter().filter(|&time| time > 0.0), self.bound.0[0].time_scale());

        let mut by_group = HashMap::<_, Vec<_>>::default();
        let keys = self.bound.group_keys(self.model(), self.flagged.iter().map(|row| row.origin));
        for (row, key) in self.flagged.iter().zip(keys) {
            let run = run_at.get(&row.origin).copied();
            by_group.entry(key).or_default().extend((run.is_some() || row.time < failed).then_some((run, row.time)));
        }
        let of_group = |key: Option<u64>| match by_group.get(&key).map(Vec::as_slice) {
            None => GroupDefault::Missing,
            Some([]) => GroupDefault::Untimed,
            Some(rows @ &[(run, time), ..]) if rows.iter().all(|row| row.0 == run) => {
                GroupDefault::One { run, time: stats::median(rows.iter().map(|row| row.1)).unwrap_or(time) }
            }
            Some(_) => GroupDefault::Several,
        };
        let firsts = self.group_runs().map(|group| runs.origin(group.start));
        self.bound.group_keys(self.model(), firsts).into_iter().map(of_group).collect()
    }

    /// The same with its defaults in the digest of its runs, so that a card is stale once a flag moves.
    pub(super) fn with_defaults(mut self) -> Result<Self> {
        let Some(name) = &self.manifest().default_column else { return Ok(self) };
        self.check_default_column(name).map_err(|error| error.in_file(self.table_names()))?;
        let digest = digest::of(&(&self.runs().digest, self.defaults()));
        std::sync::Arc::make_mut(&mut self.input).runs.digest = digest;
        Ok(self)
    }

    fn check_default_column(&self, name: &str) -> Result<()> {
        let (model, headers) = (self.model(), self.bound.headers());
        let mut read = model.columns.iter().enumerate().filter(|(at, own)| own.priced || model.group.contains(at));
        let (fault, remedy) = if !self.bound.0.iter().any(Binding::has_default_column) {
            let lacking = self.manifest().sources_of(name).pop().unwrap_or_default();
            let has_it =
                |own: &ColumnSample| own.levels.iter().any(|level| level.eq_ignore_ascii_case(lacking.as_bytes()));
            let names: Vec<_> = headers.iter().map(|&header| header.to_owned()).collect();
            let remedy = match self.sampled(&names, &self.some_rows()).into_iter().find(has_it) {
                Some(own) => format!("It is a value of `{}`. {}", own.name, to_mark(&quote_name(&own.name), &lacking)),
                None => {
                    let nearest = text::nearest(&lacking, headers).unwrap_or_default();
                    format!("The nearest is `{nearest}`. Correct the name, or map it with `--column`.")
                }
            };
            (format!("no table has the column `{lacking}`"), remedy)
        } else if model.group.is_empty() {
            let remedy = "Name the columns that the alternatives for one problem share, with `--group`.";
            ("the runs have no groups".to_owned(), remedy.to_owned())
        } else if read.any(|(_, own)| own.name == name) {
            let remedy = "The flag is never an input. Give what the model reads a column of its own.";
            ("the model or its `group` reads it".to_owned(), remedy.to_owned())
        } else {
            return Ok(());
        };
        Err(Error::usage(format!("`{name}` cannot mark the defaults: {fault}")).with_remedy(remedy))
    }

    /// The names that are never inputs: the flag, what is mapped from it, and a column that it is mapped from if that is only a
    /// marker too, which holds flags or is mostly empty. Any other, such as `kernel` in `kernel == 'a'`, is a setting.
    pub(crate) fn default_markers(&self) -> Vec<String> {
        let manifest = self.manifest();
        let Some(flag) = &manifest.default_column else { return Vec::new() };
        let mut markers = vec![flag.clone()];
        let sources = Vec::from_iter(manifest.sources_of(flag).into_iter().skip(1));
        if matches!(&sources[..], [source] if !self.is_among(source, &manifest.allow)) {
            let is_marker = |ColumnSample { values, levels, .. }: &ColumnSample| {
                let is_flag = |cell: &[u8]| is_blank(cell) || parse_flag(cell).is_some() || matches!(cell, b"0" | b"1");
                let blanks = values.iter().filter(|&&code| is_blank(&levels[code as usize])).count();
                2 * blanks >= values.len() || levels.iter().all(|level| is_flag(level))
            };
            markers.extend(self.sampled(&sources, &self.some_rows()).into_iter().filter(is_marker).map(|own| own.name));
        }
        let is_derived = |name: &&String| manifest.sources_of(name).iter().any(|source| text::same_name(source, flag));
        markers.into_iter().chain(manifest.mapped_names().filter(is_derived).cloned()).collect()
    }

    fn some_rows(&self) -> Vec<Repeat> {
        self.measurements().map(|(_, row)| row).step_by(self.runs().rows_timed().div_ceil(MOST_ROWS) | 1).collect()
    }

    /// The manifest with a mapping for each further column of numbers that a default leaves empty; `None` if none does. The
    /// column then stays one of numbers.
    pub(super) fn with_blanks_filled(&self, manifest: &Manifest) -> Result<Option<Manifest>> {
        let timed: Vec<_> = self.flagged.iter().copied().filter(|row| row.time > 0.0).collect();
        if timed.is_empty() {
            return Ok(None);
        }
        let mut names = self.unpriced_names()?;
        // A mapping would change what the user's own expressions see.
        let taken =
            [manifest.names_read(), manifest.mapped_names().cloned().collect(), manifest.ignore.clone()].concat();
        names.retain(|name| {
            let is_key = self.model().column(name).is_some_and(|at| self.model().group.contains(&at));
            !is_key && can_spell(name) && !self.is_among(name, &taken)
        });
        let blanks =
            self.sampled(&names, &timed).into_iter().filter(|own| own.levels.iter().any(|cell| is_blank(cell)));
        let names: Vec<_> = blanks.map(|column| column.name).collect();
        let rows: Vec<_> = self.measurements().map(|(_, row)| row).chain(timed).collect();
        let times: Vec<_> = rows.iter().map(|row| row.time).collect();
        let mut mapped = manifest.clone();
        mapped.columns.extend(self.sampled(&names, &rows).into_iter().filter_map(|column| filled(column, &times)));
        Ok((mapped != *manifest).then_some(mapped))
    }
}

/// A column's name and its mapping, if it is of numbers and blanks. A blank takes the median, so that a formula prices a library's
/// choice as a typical one. Among few values it is moved off that, so that a correction can tell it from a real one.
fn filled(ColumnSample { name, values, levels }: ColumnSample, times: &[f64]) -> Option<(String, String)> {
    let (blanks, others): (Vec<_>, Vec<_>) = levels.iter().partition(|cell| is_blank(cell));
    if !others.iter().all(|cell| is_number(cell)) {
        return None;
    }
    let cells = values.iter().map(|&code| &levels[code as usize]);
    let numbers =
        stats::sorted_by(cells.filter(|cell| !is_blank(cell)).map(|cell| level_value(cell)), |&number| number);
    let median = *numbers.get(numbers.len() / 2)?;
    let next = numbers.iter().copied().find(|&number| number > median).unwrap_or(f64::INFINITY);
    let typical = if has_few_values(&values, times) { median.midpoint(next.min(median + 1.0)) } else { median };
    let column = quote_name(&name);
    let tests = blanks.iter().map(|cell| format!("{column} == '{}'", String::from_utf8_lossy(cell)));
    let source = format!("if({}, {typical}, {column})", Vec::from_iter(tests).join(" or "));
    Some((name, source))
}
