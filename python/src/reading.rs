//! Keyword arguments as a manifest, and the data set that they make of some rows.

use std::path::{Path, PathBuf};

use calibrate::text::list;
use calibrate::{DataSet, Error, ErrorKind, Manifest, Model, Result, Source};
use pyo3::prelude::*;

use crate::table::Rows;
use crate::work::Call;

/// How to read and fit a table: what the command line's flags say.
#[pyclass(frozen, module = "calibrate._native")]
pub struct Reading {
    pub flags: Manifest,
    /// The file to use in place of the manifest beside the tables.
    pub manifest: Option<PathBuf>,
}

/// The values of a TOML file, as Python has them.
#[derive(FromPyObject)]
pub enum Value<'py> {
    Flag(Bound<'py, pyo3::types::PyBool>),
    Text(String),
    Integer(i64),
    Number(f64),
    Table(Bound<'py, pyo3::types::PyDict>),
    List(Vec<Value<'py>>),
}

impl Value<'_> {
    fn into_toml(self) -> PyResult<toml::Value> {
        Ok(match self {
            Self::Flag(flag) => flag.is_true().into(),
            Self::Text(text) => text.into(),
            Self::Integer(integer) => integer.into(),
            Self::Number(number) => number.into(),
            Self::List(items) => items.into_iter().map(Self::into_toml).collect::<PyResult<Vec<_>>>()?.into(),
            Self::Table(table) => {
                let entry = |(key, value): (Bound<PyAny>, Bound<PyAny>)| {
                    Ok((key.extract::<String>()?, value.extract::<Value>()?.into_toml()?))
                };
                table.iter().map(entry).collect::<PyResult<toml::Table>>()?.into()
            }
        })
    }
}

#[pymethods]
impl Reading {
    /// `flags` are manifests' texts, of which each overrides those before. `model` is a file's text, and its name.
    #[new]
    fn new(
        py: Python<'_>,
        flags: Vec<(String, String)>,
        model: Option<(String, String)>,
        manifest: Option<PathBuf>,
    ) -> PyResult<Self> {
        let flags = Call::BRIEF.run(py, |_| {
            let mut all = Manifest::default();
            for (text, origin) in &flags {
                all = all.overridden_by(&Manifest::parse(text).map_err(|error| error.in_file(origin))?);
            }
            model.map_or(Ok(all.clone()), |(text, origin)| Ok(all.with_model(&Model::parse(&text, &origin)?)))
        })?;
        Ok(Self { flags, manifest })
    }

    /// A warning for each directory under `path` whose tables are not all read. Faults are left to the call that reads.
    fn skipped(&self, path: PathBuf) -> Vec<String> {
        self.sources(&path).iter().flatten().filter_map(Source::warning).collect()
    }

    /// The text of a model file or manifest that has these keys.
    #[staticmethod]
    fn to_toml(keys: Value<'_>) -> PyResult<String> {
        toml::to_string(&keys.into_toml()?).map_err(|cause| pyo3::exceptions::PyTypeError::new_err(cause.to_string()))
    }
}

impl Reading {
    /// The flags over their manifest, or else over the one beside any of `tables`.
    pub fn manifest_beside(&self, tables: &[Option<&Path>]) -> Result<Manifest> {
        self.flags.over_file(self.manifest.as_deref(), &tables.iter().flatten().copied().collect::<Vec<_>>())
    }

    /// The one data set of `runs`. A `name` replaces its own, or chooses among those of one directory's models.
    pub fn data_set(&self, runs: &Rows, name: Option<&str>, start: Option<&calibrate::Card>) -> Result<DataSet> {
        let flags = start.map_or_else(|| self.flags.clone(), |card| card.offering_model(&self.flags));
        let Some(path) = runs.path() else {
            let manifest = flags.over_file(self.manifest.as_deref(), &[])?;
            return DataSet::from_table(name.unwrap_or("runs"), &runs.table()?, &manifest);
        };
        let several = |names: String, remedy: &str| {
            let error = Error::new(ErrorKind::Usage, format!("it holds several data sets: {names}"));
            error.in_file(path.display()).with_remedy(remedy)
        };
        let source = match <[_; 1]>::try_from(self.sources(path)?) {
            Ok([source]) => source,
            Err(all) => return Err(several(list(all.iter().map(|one| &one.name), 8), "Name the directory of one.")),
        };
        let mut found = source.load(&flags)?.into_iter().collect::<Result<Vec<_>>>()?;
        match found.iter().position(|data| name.map_or(found.len() == 1, |name| name == data.name())) {
            Some(index) => Ok(found.swap_remove(index)),
            None if let ([_], Some(name)) = (&found[..], name) => Ok(found.remove(0).renamed(name)),
            None => Err(several(list(found.iter().map(DataSet::name), 8), "Choose one with `name=`.")),
        }
    }

    pub fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        Source::discover_with(path, &["reports".as_ref()], self.manifest.as_deref(), &self.flags)
    }
}
