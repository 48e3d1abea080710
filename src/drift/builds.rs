//! A build's data sets, and which of another build's each is compared with.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::error::Result;
use crate::read::bind::{Purpose, bind};
use crate::read::dataset::DataSet;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;
use crate::read::table::Table;

/// The runs that were measured on one build.
#[derive(Clone, Debug)]
pub struct Build {
    pub(super) name: String,
    pub(super) parts: Vec<Part>,
    /// A sentence for each folder that has tables which were not read.
    pub warnings: Vec<String>,
}

/// The runs of one model, or of tables with one header and no model.
#[derive(Clone, Debug)]
pub(super) struct Part {
    /// Its folder within the build.
    pub folder: String,
    /// Its kind's name, or with no model its first table's.
    pub kind: String,
    pub data: DataSet,
}

impl Build {
    /// A build of one data set.
    pub fn new(name: &str, data: DataSet) -> Self {
        Self { name: name.to_owned(), parts: Vec::new(), warnings: Vec::new() }.with("", data)
    }

    /// Adds a data set, to be compared with the one that other builds have in the same `folder`.
    pub fn with(mut self, folder: &str, data: DataSet) -> Self {
        for (kind, data) in data.kinds() {
            let kind = if data.outline.is_some() {
                Source::name_of_file(data.tables()[0].name().as_ref())
            } else {
                kind.to_owned()
            };
            self.parts.push(Part { folder: folder.to_owned(), kind, data: data.clone() });
        }
        self
    }

    /// The same under another name.
    pub fn renamed(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// Reads a table or a directory, which [`Source::discover_by`] searches.
    pub fn read(path: &Path, skip: &[&Path], manifest: Option<&Path>, flags: &Manifest) -> Result<Self> {
        let mut build = Self { name: path.display().to_string(), parts: Vec::new(), warnings: Vec::new() };
        for source in Source::discover_by(path, skip, manifest, flags)? {
            build.warnings.extend(source.warning());
            // A joint source's tables may lie in folders under its own, which has its name.
            let parent = source.tables[0].parent().and_then(|folder| folder.strip_prefix(path).ok());
            let folder = parent.into_iter().flat_map(Path::ancestors).find(|folder| folder.ends_with(&source.name));
            let folder = folder.map(|folder| folder.display().to_string()).unwrap_or_default();
            for source in by_header(source, flags)? {
                for data in source.load(flags)? {
                    // Before the next path is read, which may be the start of a command.
                    let data = data?;
                    data.model().check_prices()?;
                    build = build.with(&folder, data);
                }
            }
        }
        Ok(build)
    }

    /// The part of this build that is compared with one of `other`.
    pub(super) fn match_of(&self, part: &Part, other: &Self) -> Option<&Part> {
        if let ([only], [_]) = (&self.parts[..], &other.parts[..]) {
            return Some(only);
        }
        let mut beside = self.parts.iter().filter(|own| own.folder == part.folder);
        // A table's name often holds its build's.
        let has_same_header =
            |own: &&Part| part.data.outline.is_some() && own.data.bound.headers() == part.data.bound.headers();
        beside.clone().find(|own| own.kind == part.kind).or_else(|| beside.find(has_same_header))
    }
}

impl Part {
    /// That of its data set, which a joint one's kinds share.
    pub fn name(&self) -> String {
        let own = if self.data.manifest().is_joint() { "joint" } else { &self.kind };
        if self.folder.is_empty() { own.to_owned() } else { format!("{}/{own}", self.folder) }
    }

    /// The same with a joint data set's kind.
    pub fn full_name(&self) -> String {
        if self.data.manifest().is_joint() { format!("{}:{}", self.name(), self.kind) } else { self.name() }
    }
}

/// With no model to tell kinds of runs apart, their headers do.
fn by_header(source: Source, flags: &Manifest) -> Result<Vec<Source>> {
    let manifest = source.manifest(flags)?;
    if source.tables.len() == 1 || manifest.is_joint() || manifest.outline().is_none() {
        return Ok(vec![source]);
    }
    let (models, mut groups) = (manifest.models()?, IndexMap::<_, Vec<_>>::new());
    for path in &source.tables {
        let mut names = bind(&Arc::new(Table::read(path)?), &models, &manifest, Purpose::Runs)?.1.header.names;
        names.sort();
        groups.entry(names).or_default().push(path.clone());
    }
    Ok(groups.into_values().map(|tables| Source { tables, ..source.clone() }).collect())
}
