//! Keyword arguments as a manifest, and the data set that they make of some rows.

use std::path::{Path, PathBuf};

use calibrate::internal::text::list;
use calibrate::{DataSet, Error, ErrorKind, Manifest, Model, Result, Source};
use pyo3::prelude::*;

use crate::table::{Rows, paths, tables};
use crate::work::Call;

/// How to read and fit a table: what the command line's flags say.
#[pyclass(frozen, module = "calibrate._native")]
pub struct Reading {
    pub flags: Manifest,
    /// The file to use in place of the manifest beside the tables.
    pub manifest: Option<PathBuf>,
}

fn manifest_of(keys: &Bound<'_, PyAny>) -> Result<Manifest> {
    // As values first, whose errors say what was expected, and which take a whole number for a fraction.
    let refused = |message| {
        Error::new(ErrorKind::Usage, message)
            .with_remedy("Correct the argument; docs/reference/manifest.md lists what it may hold.")
    };
    let keys: toml::Table = pythonize::depythonize(keys).map_err(|cause| refused(cause.to_string()))?;
    serde_path_to_error::deserialize(keys)
        .map_err(|cause| refused(format!("at `{}`: {}", cause.path(), cause.inner().message().trim_end())))
}

#[pymethods]
impl Reading {
    /// `flags` are the keys of manifests, each with its keyword, and each overrides those before. `models` are those
    /// that are in no file, each as its text and the name that the flags call it by.
    #[new]
    fn new(
        py: Python<'_>,
        flags: Vec<(Bound<'_, PyAny>, String)>,
        models: Vec<(String, String)>,
        manifest: Option<PathBuf>,
        join: Vec<Rows>,
        totals: Option<Rows>,
    ) -> PyResult<Self> {
        let flags: Vec<_> = flags.iter().map(|(keys, origin)| (manifest_of(keys), origin)).collect();
        let flags = Call::BRIEF.run(py, |_| {
            let mut all = Manifest::default();
            for (flags, origin) in flags {
                all = all.overridden_by(
                    &flags.and_then(|flags| flags.check().map(|()| flags)).map_err(|error| error.in_file(origin))?,
                );
            }
            let mut sides = Manifest::default();
            (sides.join, sides.totals) =
                (join.iter().map(Rows::side_table).collect(), totals.as_ref().map(Rows::side_table));
            all = all.overridden_by(&sides);
            models.iter().try_fold(all, |all, (text, origin)| Ok(all.offering(&Model::parse(text, origin)?)))
        })?;
        Ok(Self { flags, manifest })
    }

    /// A warning for each directory under `path` whose tables are not all read. Faults are left to the call that reads.
    fn skipped(&self, path: PathBuf) -> Vec<String> {
        self.sources(&path).iter().flatten().filter_map(Source::warning).collect()
    }

    /// The text of the model file that has these keys, which is what a card keeps of a model.
    #[staticmethod]
    fn model_text(keys: Bound<'_, PyAny>) -> PyResult<String> {
        let keys: toml::Table = pythonize::depythonize(&keys)?;
        toml::to_string(&keys).map_err(|cause| pyo3::exceptions::PyTypeError::new_err(cause.to_string()))
    }
}

impl Reading {
    /// The flags over their manifest, or else over the one beside any of `tables`.
    pub fn manifest_beside(&self, tables: &[Option<&Path>]) -> Result<Manifest> {
        self.flags.over_file(self.manifest.as_deref(), &tables.iter().flatten().copied().collect::<Vec<_>>())
    }

    /// The flags, with the model of a card to start from.
    pub fn flags_from(&self, start: Option<&calibrate::Card>) -> Manifest {
        start.map_or_else(|| self.flags.clone(), |card| card.offering_model(&self.flags))
    }

    /// The data sets of tables that are not all files.
    pub fn in_memory(&self, name: &str, runs: &[Rows], flags: &Manifest) -> Result<Vec<DataSet>> {
        DataSet::from_all(name, &tables(runs)?, &flags.over_file(self.manifest.as_deref(), &[])?)?.into_iter().collect()
    }

    /// The one data set of `runs`. A `name` replaces its own, or chooses among those of one directory's models.
    pub fn data_set(&self, runs: &[Rows], name: Option<&str>, start: Option<&calibrate::Card>) -> Result<DataSet> {
        let (flags, paths) = (self.flags_from(start), paths(runs));
        let several = |names: String, remedy: &str| {
            let place =
                paths.as_ref().map_or("runs".to_owned(), |paths| list(paths.iter().map(|path| path.display()), 8));
            let error = Error::new(ErrorKind::Usage, format!("it holds several data sets: {names}"));
            error.in_file(place).with_remedy(format!("{remedy}, or make one card of them with `joint=True`."))
        };
        let mut found = match paths.as_ref().map(|paths| self.sources_of_all(paths)).transpose()?.as_deref() {
            None => self.in_memory(name.filter(|_| runs.len() == 1).unwrap_or("runs"), runs, &flags)?,
            Some([source]) => source.load(&flags)?.into_iter().collect::<Result<_>>()?,
            Some(all) => return Err(several(list(all.iter().map(|one| &one.name), 8), "Name the directory of one")),
        };
        match found.iter().position(|data| name.map_or(found.len() == 1, |name| name == data.name())) {
            Some(index) => Ok(found.swap_remove(index)),
            None if let ([_], Some(name)) = (&found[..], name) => Ok(found.remove(0).renamed(name)),
            None => Err(several(list(found.iter().map(DataSet::name), 8), "Choose one with `name=`")),
        }
    }

    pub fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        Source::discover_by(path, &["reports".as_ref()], self.manifest.as_deref(), &self.flags)
    }

    /// Those of several paths, which are one for a joint card.
    pub fn sources_of_all(&self, paths: &[PathBuf]) -> Result<Vec<Source>> {
        let sources = paths.iter().map(|path| self.sources(path)).collect::<Result<Vec<_>>>()?.concat();
        Ok(if self.flags.joint == Some(true) && paths.len() > 1 {
            vec![Source::joined(paths, sources)]
        } else {
            sources
        })
    }
}
