//! Gets a model from its text, its file or the name of a built-in one.

use std::path::Path;

use super::definition::Model;
use super::formula::ModelText;
use crate::error::{Error, ErrorKind, Result};
use crate::{files, limits, text};

const BUILT_IN: [(&str, &str); 5] = [
    ("plan", include_str!("../../models/plan.toml")),
    ("matmul", include_str!("../../models/matmul.toml")),
    ("demand", include_str!("../../models/demand.toml")),
    ("gemm", include_str!("../../models/gemm.toml")),
    ("rowwise", include_str!("../../models/rowwise.toml")),
];

/// The built-in models that a header picks only if it fits none above. A new one goes here, so that no table changes
/// its model from one release to the next.
const FALLBACKS: [(&str, &str); 2] = [
    ("gpu_matmul", include_str!("../../models/gpu_matmul.toml")),
    ("collective", include_str!("../../models/collective.toml")),
];

fn built_in_origin(name: &str) -> String {
    format!("built-in model `{name}`")
}

impl Model {
    /// Parses the text of a model file. Messages call it `origin`.
    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n");
        let file =
            files::parse_toml(&text, ErrorKind::Model, "docs/model-files.md").map_err(|error| error.in_file(origin))?;
        Self::build(ModelText { text, origin: origin.to_owned() }, file)
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&files::read_text(path, limits::TOML_BYTES)?, &path.display().to_string())
    }

    /// The built-in model of this name.
    pub fn built_in(name: &str) -> Result<Self> {
        match BUILT_IN.iter().chain(&FALLBACKS).find(|(known, _)| known.eq_ignore_ascii_case(name.trim())) {
            Some((name, text)) => Self::parse(text, &built_in_origin(name)),
            None => Err(Error::usage(format!("there is no built-in model or model file `{name}`"))
                .with_remedy(format!("The built-in models are {}.", text::names(Self::built_in_names())))),
        }
    }

    /// The names of the built-in models.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().chain(&FALLBACKS).map(|&(name, _)| name)
    }

    /// A built-in model by name, or else a model file by its path from `folder`.
    pub fn find(name_or_path: &str, folder: &Path) -> Result<Self> {
        let path = folder.join(name_or_path);
        match Self::built_in(name_or_path) {
            Err(_) if path.exists() || name_or_path.contains(['.', '/', '\\']) => Self::load(path),
            found => found,
        }
    }

    /// Whether it is a built-in model that yields to any other that a table fits. A card's copy of one does not.
    pub(crate) fn is_fallback(&self) -> bool {
        FALLBACKS.iter().any(|(name, _)| self.origin() == built_in_origin(name))
    }

    /// What messages call its file.
    pub(crate) fn origin(&self) -> &str {
        &self.source.origin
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
}
