//! The rows that the user's code is given, and the columns that tell its runs apart.

use indexmap::{IndexMap, IndexSet};

use crate::error::{Error, Result};
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::read::dataset::DataSet;
use crate::runs::identifying;

use crate::runs::roles::hints::REPEAT;
use crate::runs::roles::role::{LeftOut, Reason};
use crate::text::{self, same_name};

/// The runs that show whether a column holds whole numbers.
const SAMPLE_RUNS: usize = 100;

/// The rows to price: one for each distinct run, with the table's own columns and without its measured time.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows(IndexMap<String, Vec<String>>);

impl Rows {
    /// Each column's name and cells.
    pub fn columns(&self) -> &IndexMap<String, Vec<String>> {
        &self.0
    }

    /// A column's cells as numbers.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let cells = self.0.get(name).ok_or_else(|| {
            Error::data(format!("the rows have no column `{name}`"))
                .with_remedy(format!("They have {}.", text::names(self.0.keys())))
        })?;
        let number = |cell: &String| {
            text::number(cell.as_bytes()).ok_or_else(|| {
                Error::data(format!("`{name}` holds `{}`, which is no number", text::excerpt(cell.as_bytes())))
            })
        };
        cells.iter().map(number).collect()
    }

    /// The rows as a CSV file with a header.
    pub fn to_csv(&self) -> Vec<u8> {
        let mut writer = crate::tabulate::csv_writer(Vec::new());
        let mut rows = 0..self.0.values().next().map_or(0, Vec::len);
        let written = writer
            .write_record(self.0.keys())
            .and_then(|()| rows.try_for_each(|row| writer.write_record(self.0.values().map(|cells| &cells[row]))));
        written.ok().and_then(|()| writer.into_inner().ok()).expect("memory takes any record")
    }

    /// The given `runs` of a data set, each by its fastest repeat and by its slowest.
    pub(super) fn of_extreme_repeats(data: &DataSet, runs: &[usize]) -> Result<[Self; 2]> {
        let (model, manifest, roles) = (data.model(), data.manifest(), data.roles()?);
        let is_withheld = |name: &str| {
            let mut left_out =
                roles.left_out.iter().filter(|left| matches!(left.reason, Reason::Time | Reason::Ignored));
            same_name(name, model.measured()) || left_out.any(|left| same_name(&left.column, name))
        };
        let headers: IndexSet<_> = data.bound.0.iter().flat_map(|binding| binding.describing_headers()).collect();
        let declared = model.file.columns.keys().map(String::as_str);
        let declared = declared.filter(|name| !headers.iter().any(|header| same_name(header, name)));
        let computed: IndexSet<_> = manifest.mapped_names().map(String::as_str).chain(declared).collect();
        let computed = Vec::from_iter(computed.into_iter().filter(|name| !is_withheld(name)));
        let headers = Vec::from_iter(headers.into_iter().filter(|name| !is_withheld(name)));

        let mut reader = data.bound.cell_reader();
        let mut own_cells = |run: usize, end: usize| {
            let origin = data.runs().extreme_repeats(run)[end].origin;
            let (binding, cells) = (data.bound.of(origin), reader.at(origin));
            let cell = |name: &&str| {
                let cell = cells.get(binding.header.find(name).ok()??).bytes();
                // The code need not know what a comma means in the table's numbers.
                Some(match model.column(name).filter(|&at| model.columns[at].kind == ColumnKind::Number) {
                    Some(at) if cell.contains(&b',') => data.runs().frame.text(at, run),
                    _ => String::from_utf8_lossy(&cell).into_owned(),
                })
            };
            Vec::from_iter(headers.iter().map(|name| cell(name).unwrap_or_default()))
        };
        let mut both = [0, 1].map(|end| {
            let mut columns = vec![Vec::new(); headers.len()];
            for &run in runs {
                columns.iter_mut().zip(own_cells(run, end)).for_each(|(column, cell)| column.push(cell));
            }
            Self(headers.iter().map(|&name| name.to_owned()).zip(columns).collect())
        });
        for name in computed {
            // A mapping that only some tables can compute is no column of the runs.
            let Ok(wide) = data.with_columns(&[(name, true)]) else { continue };
            let Some(column) = wide.model().column(name) else { continue };
            let cells: Vec<_> = runs.iter().map(|&run| wide.runs().frame.text(column, run)).collect();
            both.iter_mut().for_each(|rows| _ = rows.0.insert(name.to_owned(), cells.clone()));
        }
        if both[0].0.is_empty() {
            return Err(Error::data("the runs have no column but their time to give your code")
                .in_file(data.table_names())
                .with_remedy("Add the columns that it reads, or name them with `--inputs`."));
        }
        Ok(both)
    }
}

impl DataSet {
    /// The same tables as [`external::fit`](super::fit) reads them. A model with no `predict` names no columns, so the tables'
    /// settings tell its runs apart.
    pub fn for_code(&self) -> Result<Self> {
        let (model, manifest) = (self.model(), self.manifest());
        if model.has_formula() {
            let message = format!("the model `{}` has a `predict`, so your own code would give no time", model.name());
            return Err(Error::usage(message).in_file(self.table_names()).with_remedy(
                "To fit your code, give `--model` a file that has `[coefficients]` and no `predict`. To fit the formula, \
                 leave your code out.",
            ));
        }
        if self.is_joint() || !manifest.observed_for(model).is_empty() {
            return Err(Error::usage("your own code gives one time for each row of one table, and no terms")
                .with_remedy(
                    "Fit it without `--joint` and `[observed]`. It may tell kinds of runs apart by a column.",
                ));
        }
        let declared = Model::parse(model.text(), model.origin())?.file;
        if (declared.columns.len(), &declared.id) != (model.file.columns.len(), &model.file.id) {
            // It has been read so already.
            return Ok(self.clone());
        }
        // The code reads what it needs, so a doubtful column only has to keep rows apart. That includes a count that the time
        // follows closely, such as the bytes of a copy.
        let (roles, measured) = (self.roles()?, manifest.measured_for(model));
        let samples = Rows::of_extreme_repeats(self, &Vec::from_iter(0..self.runs().len().min(SAMPLE_RUNS)))?;
        let is_count = |name: &str| {
            samples
                .iter()
                .all(|rows| rows.numbers(name).is_ok_and(|all| all.iter().all(|number| number.fract() == 0.0)))
        };
        let keeps_apart = |left: &&LeftOut| match left.reason {
            Reason::Unclear | Reason::Text | Reason::NotAllNumbers | Reason::TooMany => true,
            Reason::FollowsTime | Reason::LooksMeasured => is_count(&left.column),
            _ => false,
        };
        let is_new = |name: &String| !model.file.id.iter().flatten().any(|own| own == name);
        let keys = roles.left_out.iter().filter(keeps_apart).map(|left| left.column.clone()).filter(is_new).collect();
        let is_named =
            |name: &str| manifest.inputs.iter().flatten().chain(&manifest.allow).any(|own| same_name(own, name));
        let mut settings = roles.usable();
        settings.retain(|(name, _)| is_named(name) || !REPEAT.split(' ').any(|word| same_name(word, name)));
        let read =
            |id| Self::as_declared(self.name(), &self.tables(), &model.for_table(measured, &settings, id)?, manifest);
        let data = read(keys)?;
        match model.file.id.is_none() && !model.group.is_empty() {
            true => read(identifying::id(data.model(), data.runs())),
            false => Ok(data),
        }
    }
}
