//! Reads rows that no table has: one problem's row, with the cells that another row's choice determines.

use std::collections::{BTreeMap, BTreeSet};

use super::bind::{Purpose, Rows, bind};
use super::binding::Binding;
use super::bound_tables::BoundTables;
use super::candidates::Candidates;
use super::cells::Cells;
use super::dataset::DataSet;
use super::mapping::{Mapping, Scope};
use super::pooling::data_sets;
use crate::error::{Error, Result};
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::model::parse::quote_name;
use crate::runs::array::Cell;
use crate::runs::chunk::frame_of;
use crate::runs::levels::Spellings;
use crate::runs::origin::Origin;

/// A row of the tables, or one that has the problem of the first and the choice of the second.
#[derive(Clone, Copy)]
pub(crate) enum Splice {
    Whole(Origin),
    Of(Origin, Origin),
}

/// Such rows, as a model's columns.
pub(crate) struct Spliced {
    /// The rows that could be read.
    pub frame: Frame,
    /// Which of the requested rows each of those is.
    pub rows: Vec<usize>,
    /// The requested rows that break `valid` or `where`.
    pub invalid: Vec<usize>,
    /// The headers behind the model's columns that the problem or the choice determines, and those that neither does.
    pub determined: Vec<String>,
    pub undetermined: Vec<String>,
    /// Those that the problem alone determines, and that are not of its group.
    pub beside_group: Vec<String>,
}

impl DataSet {
    /// Every row that passes the filter, failed or not, with these columns alone, as labels.
    pub(crate) fn labels(&self, names: &[&str]) -> Result<Candidates> {
        let (own, mut model) = (self.model(), Model::of_columns(names.iter().map(|&name| (name, true))));
        (model.file.measured, model.file.tuples) = (own.file.measured.clone(), own.file.tuples.clone());
        for column in &mut model.columns {
            column.priced = true;
            if let Some(own) = own.column(&column.name).map(|at| &own.columns[at]) {
                column.default = own.default.clone();
                column.kind = if own.words().is_empty() { &column.kind } else { &own.kind }.clone();
            }
        }
        let purpose = Purpose::Candidates { shadowed: &self.shadowed(), rows: Rows::Runs };
        // The number that fills a default's empty cell is only there for a formula to read.
        let mut manifest = self.manifest().clone();
        let has_defaults = manifest.default_column.is_some();
        for (name, source) in
            manifest.columns.iter_mut().filter(|(name, _)| has_defaults && !own.file.group.contains(name))
        {
            let column = quote_name(name);
            let tests = source.strip_suffix(&format!(", {column})")).and_then(|rest| rest.rsplit_once(", "));
            if let Some((tests, _)) =
                tests.filter(|_| names.contains(&&**name) && source.starts_with(&format!("if({column} == '")))
            {
                *source = format!("{tests}, '', {column})");
            }
        }
        Candidates::read(&self.tables(), &model, &manifest, purpose)
    }

    /// The same tables, for a formula to be drafted from these columns alone.
    pub(crate) fn to_draft_from(&self, inputs: Vec<String>) -> Result<Self> {
        let (mut manifest, model) = (self.manifest().unamended(), self.model());
        manifest.measured = Some(manifest.measured_for(model).to_owned());
        (manifest.group, manifest.problem) = (Some(model.file.group.clone()), Some(model.file.problem.clone()));
        (manifest.model, manifest.models, manifest.id, manifest.observed) = Default::default();
        manifest.inputs = Some(inputs);
        data_sets(self.name(), &self.tables(), |table| Ok(table.clone()), &manifest)?.remove(0)
    }

    /// Reads the `wanted` rows. The `timed` ones, each with its problem and its choice, show which cells those determine.
    pub(crate) fn spliced(&self, timed: &[(Origin, [usize; 2])], wanted: &[Splice]) -> Result<Spliced> {
        let (model, tables) = (self.model(), self.tables());
        let bind_table = |table| Ok(bind(table, std::slice::from_ref(model), self.manifest(), Purpose::Runs)?.1);
        let bound = BoundTables(tables.iter().map(bind_table).collect::<Result<_>>()?);
        let blocks = || bound.0.iter().flat_map(|binding| &binding.blocks);
        if self.manifest().valid.is_some() && blocks().all(|block| block.valid.is_none()) {
            let error = Error::data("`valid` reads a column that the runs lack").in_file(self.table_names());
            return Err(error.with_remedy("Correct its names, or map them with `--column`."));
        }
        let behind = |keeps: &dyn Fn(usize) -> bool| -> BTreeSet<_> {
            bound.0.iter().flat_map(|binding| headers_behind(binding, keeps)).collect()
        };
        let [by_problem, mut by_choice] = determined(&bound, timed);
        let of_group = behind(&|column| model.group.contains(&column));
        by_choice.retain(|name| !of_group.contains(name));
        // A key only names a row.
        let needed = behind(&|column| model.columns[column].kind != ColumnKind::Key);
        let (determined, undetermined): (Vec<_>, Vec<_>) = (needed.into_iter().map(str::to_owned)).partition(|name| {
            by_problem.contains(&**name) || by_choice.contains(&**name) || of_group.contains(&**name)
        });

        let is_beside = |name: &&String| !by_choice.contains(name.as_str()) && !of_group.contains(name.as_str());
        let beside_group = determined.iter().filter(is_beside).cloned().collect();

        // For each two tables, where the second has the cells that it gives the first.
        let taken = |own: &Binding, other: &Binding| -> Vec<_> {
            let place = |&at: &usize| Some((at, other.header.find(&own.header.names[at]).ok()??));
            own.read.iter().filter(|&&at| by_choice.contains(&*own.header.names[at])).filter_map(place).collect()
        };
        let (mut places, mut readers) = (BTreeMap::new(), [bound.cell_reader(), bound.cell_reader()]);
        let (mut values, mut spellings, mut rows, mut invalid) =
            (Vec::new(), Spellings::default(), Vec::new(), Vec::new());
        for (row, &splice) in wanted.iter().enumerate() {
            let (Splice::Whole(origin) | Splice::Of(origin, _)) = splice;
            let (binding, [own, others]) = (bound.of(origin), &mut readers);
            let (block, own) = (&binding.blocks[origin.block as usize], own.at(origin));
            let mut cells = vec![Cell::Text(b""); binding.header.names.len()];
            binding.read.iter().for_each(|&at| cells[at] = own.get(at));
            if let Splice::Of(_, other) = splice {
                if bound.of(other).blocks[other.block as usize].declared != block.declared {
                    continue;
                }
                let places =
                    places.entry((origin.table, other.table)).or_insert_with(|| taken(binding, bound.of(other)));
                let other = others.at(other);
                places.iter().for_each(|&(at, from)| cells[at] = other.get(from));
            }
            let (scope, start) = (Scope { cells: Cells::Typed(&cells), numbers: binding.numbers }, values.len());
            let is_whole = matches!(splice, Splice::Whole(_));
            if !is_whole && block.conditions().any(|condition| scope.holds(condition).is_ok_and(|holds| !holds)) {
                invalid.push(row);
            } else if is_whole || undetermined.is_empty() {
                match binding.read_values(model, &block.columns, scope, &mut spellings, &mut values) {
                    Ok(()) => rows.push(row),
                    Err(_) => values.truncate(start),
                }
            }
        }
        let frame = frame_of(model, [(&values[..], &spellings)].into_iter(), rows.len());
        invalid.extend(rows.iter().zip(model.valid_rows(&frame)).filter(|(_, is_valid)| !is_valid).map(|(row, _)| row));
        Ok(Spliced { frame, rows, invalid, determined, undetermined, beside_group })
    }
}

impl Candidates {
    /// A row's cell as its table spells it.
    pub(crate) fn spelling(&self, row: usize, column: usize) -> String {
        let (origin, mut reader) = (self.origins[row], self.bound.cell_reader());
        let (binding, cells) = (self.bound.of(origin), reader.at(origin));
        let value =
            Scope { cells, numbers: binding.numbers }.value(&binding.blocks[origin.block as usize].columns[column]);
        value.map(|value| String::from_utf8_lossy(&value.bytes()).into_owned()).unwrap_or_default()
    }
}

/// The headers that some of the model's columns are computed from.
fn headers_behind<'b>(binding: &'b Binding, keeps: &dyn Fn(usize) -> bool) -> Vec<&'b str> {
    let columns = binding.blocks.iter().flat_map(|block| block.columns.iter().enumerate());
    let cells = columns.filter(|(column, _)| keeps(*column)).map(|(_, mapping)| mapping).flat_map(Mapping::cells);
    cells.map(|at| binding.header.names[at].as_str()).collect()
}

/// For each of two keys, the headers that are read, and that have one value in all the rows that share the key.
fn determined<'b>(bound: &'b BoundTables, rows: &[(Origin, [usize; 2])]) -> [BTreeSet<&'b str>; 2] {
    let read = |binding: &'b Binding| binding.read.iter().map(|&at| (at, binding.header.names[at].as_str()));
    let (mut reader, mut spellings, mut seen) =
        (bound.cell_reader(), Spellings::default(), foldhash::HashMap::default());
    let mut found = [(); 2].map(|()| BTreeSet::from_iter(bound.0.iter().flat_map(read).map(|(_, name)| name)));
    for &(origin, keys) in rows {
        let (binding, cells) = (bound.of(origin), reader.at(origin));
        for (at, name) in read(binding) {
            let (scope, cell) = (Scope { cells, numbers: binding.numbers }, Mapping::Cell(at));
            let number = scope.value(&cell).and_then(|value| scope.number(value));
            let hash = spellings.hash(number.map_or(cells.get(at), Cell::Number), None);
            for (which, found) in found.iter_mut().enumerate().filter(|(_, found)| found.contains(name)) {
                if *seen.entry((which, keys[which], name)).or_insert(hash) != hash {
                    found.remove(name);
                }
            }
        }
    }
    found
}
