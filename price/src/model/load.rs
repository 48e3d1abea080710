//! Gets a model from its text or its file.

use std::path::Path;

use super::definition::Model;
use super::file::{ColumnDeclaration, ColumnType, ModelFile};
use super::formula::ModelText;
use crate::error::{Error, ErrorKind, Result};
use crate::limits;

impl Model {
    /// Parses the text of a model file. Messages call it `origin`.
    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n");
        let file: ModelFile = crate::documents::parse_toml(&text, ErrorKind::Model, "docs/reference/model-files.md")
            .map_err(|error| error.in_file(origin))?;
        let source = ModelText { text, origin: origin.to_owned() };
        let is_for_code = file.predict.is_none() && !file.coefficients.is_empty();
        if let Some(key) = ["name", "measured", "predict"].into_iter().find(|key| !is_for_code && !source.has(key)) {
            let error = Error::model(format!("missing field `{key}`")).in_file(origin).at_offset(&source.text, 0);
            return Err(error
                .with_remedy("Add it above the first table; docs/reference/model-files.md lists what a model needs."));
        }
        Self::build(source, file)
    }

    /// A model with no `predict`, for a table. `measured` is its column of times, unless the file names one. Its code reads the
    /// `columns` as text or else as numbers, and those in `id` tell its runs apart.
    #[doc(hidden)]
    pub fn for_table(&self, measured: &str, columns: &[(&str, bool)], id: Vec<String>) -> Result<Self> {
        let mut model = self.clone();
        if !self.source.has("measured") {
            model.source.text.insert_str(0, &format!("measured = {}\n", serde_json::Value::from(measured)));
            model.file.measured = measured.to_owned();
        }
        for &(name, is_text) in columns {
            let declaration = ColumnDeclaration { r#type: is_text.then_some(ColumnType::Text), ..Default::default() };
            model.file.columns.entry(name.to_owned()).or_insert(declaration);
        }
        model.file.id.get_or_insert_default().extend(id);
        Self::build(model.source, model.file)
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&crate::documents::read_text(path, limits::TOML_BYTES)?, &path.display().to_string())
    }

    /// What messages call its file.
    #[doc(hidden)]
    pub fn origin(&self) -> &str {
        &self.source.origin
    }

    /// The model with a manifest's keys in place of its own.
    #[doc(hidden)]
    pub fn keyed(&self, group: Option<&[String]>, problem: Option<&[String]>, id: Option<&[String]>) -> Result<Self> {
        let mut file = self.file.clone();
        file.group = group.map_or(file.group, <[String]>::to_vec);
        file.problem = problem.map_or(file.problem, <[String]>::to_vec);
        file.id = id.map(<[String]>::to_vec).or(file.id);
        Self::build(self.source.clone(), file)
    }

    /// The model for the runs of several chips, if a manifest names their column.
    #[doc(hidden)]
    pub fn with_chip(self, column: Option<&str>) -> Result<Self> {
        let Some(column) = column else { return Ok(self) };
        Self::build(self.source, ModelFile { chip: Some(column.to_owned()), ..self.file })
    }

    /// The model of another text, for the same rows: its keys stay, and so do the places and kinds of its columns.
    #[doc(hidden)]
    pub fn with_text(&self, text: &str) -> Result<Self> {
        let (Self { source, file, .. }, own) = (Self::parse(text, self.origin())?, self.file.clone());
        let file = ModelFile { group: own.group, problem: own.problem, id: own.id, chip: own.chip, ..file };
        Self::build_around(source, file, &self.columns)
    }
}
