//! Gets a model from its text or its file.

use std::path::Path;

use super::definition::Model;
use super::formula::ModelText;
use crate::error::{ErrorKind, Result};
use crate::limits;

impl Model {
    /// Parses the text of a model file. Messages call it `origin`.
    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n");
        let file = crate::documents::parse_toml(&text, ErrorKind::Model, "docs/model-files.md")
            .map_err(|error| error.in_file(origin))?;
        Self::build(ModelText { text, origin: origin.to_owned() }, file)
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
}
