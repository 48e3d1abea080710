//! Cost models: their files, their expression language and the built-in ones.

mod build;
mod check;
mod coefficient;
mod column;
mod explain;
mod expr;
mod file;
mod hardware;
mod lex;
mod lower;
mod parse;

use std::path::Path;

use foldhash::HashMap;

pub(crate) use coefficient::{Coefficient, amend};
pub(crate) use column::{Column, ColumnKind, Frame, Level};
pub(crate) use expr::quote_name;
pub(crate) use expr::{Expr, Kind};
pub use file::CoefficientOverride;
pub(crate) use file::ModelFile;
pub(crate) use hardware::STREAMS;
pub(crate) use lower::{Lowered, level_value};
pub(crate) use parse::{Mistake, parse};

use crate::{Error, ErrorKind, Result, digest, files, limits, text};

const BUILT_IN: [(&str, &str); 5] = [
    ("plan", include_str!("../../models/plan.toml")),
    ("matmul", include_str!("../../models/matmul.toml")),
    ("demand", include_str!("../../models/demand.toml")),
    ("gemm", include_str!("../../models/gemm.toml")),
    ("rowwise", include_str!("../../models/rowwise.toml")),
];

/// A checked cost model: a formula over a table's columns, with coefficients to fit.
///
/// ```
/// let model = calibrate::Model::parse(r#"
///     format = 1
///     name = "copy"
///     measured = "seconds"
///     predict = "launch + bytes / bandwidth"
///     [coefficients]
///     launch = { prior = 5e-6 }
///     bandwidth = { prior = 5e11 }
/// "#, "copy.toml")?;
/// assert_eq!(model.required_columns().collect::<Vec<_>>(), ["bytes"]);
/// # Ok::<(), calibrate::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    source: Source,
    pub(crate) file: ModelFile,
    names: HashMap<String, Name>,
    pub(crate) columns: Vec<Column>,
    /// Each term comes after those that it reads.
    pub(crate) terms: Vec<Term>,
    pub(crate) predict: Formula,
    pub(crate) size: Option<Formula>,
    pub(crate) hardware: hardware::Hardware,
    pub(crate) group: Vec<usize>,
    pub(crate) problem: Vec<usize>,
    pub(crate) id: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Source {
    text: String,
    /// What messages call the file.
    origin: String,
}

/// What a name in a formula stands for, as an index among its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Column(usize),
    Coefficient(usize),
    Term(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub expr: Expr,
    pub source: String,
    /// Its keys in the model file.
    path: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub name: String,
    pub formula: Formula,
    /// Whether a coefficient affects it.
    pub fitted: bool,
}

impl Model {
    /// Parses the text of a model file. Messages call it `origin`.
    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n");
        let file =
            files::parse_toml(&text, ErrorKind::Model, "docs/model-files.md").map_err(|error| error.in_file(origin))?;
        Self::build(Source { text, origin: origin.to_owned() }, file)
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&files::read_text(path, limits::TOML_BYTES)?, &path.display().to_string())
    }

    /// The built-in model of this name.
    pub fn built_in(name: &str) -> Result<Self> {
        match BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim())) {
            Some((name, text)) => Self::parse(text, &format!("built-in model `{name}`")),
            None => Err(Error::usage(format!("there is no built-in model or model file `{name}`"))
                .with_remedy(format!("The built-in models are {}.", text::names(Self::built_in_names())))),
        }
    }

    /// The names of the built-in models.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// A built-in model by name, or else a model file by its path from `folder`.
    pub fn find(name_or_path: &str, folder: &Path) -> Result<Self> {
        let path = folder.join(name_or_path);
        match Self::built_in(name_or_path) {
            Err(_) if path.exists() || name_or_path.contains(['.', '/', '\\']) => Self::load(path),
            found => found,
        }
    }

    /// The model's name.
    pub fn name(&self) -> &str {
        &self.file.name
    }

    /// One line on what it prices.
    pub fn description(&self) -> &str {
        &self.file.description
    }

    /// The text of its file.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The column of measured times.
    pub fn measured(&self) -> &str {
        &self.file.measured
    }

    /// The unit of its times.
    pub fn unit(&self) -> &str {
        let declared = self.file.columns.get(self.measured()).and_then(|column| column.unit.as_deref());
        self.file.unit.as_deref().or(declared).unwrap_or(self.measured())
    }

    /// The columns that a table must have, beside the measured one.
    pub fn required_columns(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| column.default.is_none()).map(|column| column.name.as_str())
    }

    /// A digest of what the file says, whatever its comments and layout.
    pub(crate) fn digest(&self) -> String {
        digest::of(&toml::from_str::<toml::Table>(self.text()).unwrap_or_default())
    }

    /// The model with a manifest's keys in place of its own.
    pub(crate) fn keyed(
        &self,
        group: Option<&[String]>,
        problem: Option<&[String]>,
        id: Option<&[String]>,
    ) -> Result<Self> {
        let mut file = self.file.clone();
        file.group = group.map_or(file.group, <[String]>::to_vec);
        file.problem = problem.map_or(file.problem, <[String]>::to_vec);
        file.id = id.map(<[String]>::to_vec).or(file.id);
        Self::build(self.source.clone(), file)
    }

    /// What a name in one of the model's own formulas stands for.
    pub(crate) fn meaning(&self, name: &str) -> Name {
        self.names[name]
    }

    pub(crate) fn column(&self, name: &str) -> Option<usize> {
        match self.names.get(name) {
            Some(&Name::Column(index)) => Some(index),
            _ => None,
        }
    }

    pub(crate) fn term(&self, name: &str) -> Option<usize> {
        match self.names.get(name) {
            Some(&Name::Term(index)) => Some(index),
            _ => None,
        }
    }

    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let hardware = self.hardware.fastest.iter().chain(&self.hardware.matrix_rate).chain(&self.hardware.shares);
        std::iter::once(&self.predict)
            .chain(self.terms.iter().map(|term| &term.formula))
            .chain(&self.size)
            .chain(hardware)
    }

    /// Where the file first reads a column, for a message that says it is missing.
    pub(crate) fn first_use(&self, column: &str) -> Option<String> {
        let found = self
            .formulas()
            .find_map(|formula| Some((formula, formula.expr.nodes().find(|node| node.name() == Some(column))?)));
        let (formula, node) = found.filter(|_| !self.file.columns.contains_key(column))?;
        let place = self.source.mistake_in(formula, &Mistake::new(node.at, "", ""));
        Some(format!("{}, line {}, column {}", place.file()?, place.line()?, place.column()?))
    }
}
