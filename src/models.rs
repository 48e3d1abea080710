//! The built-in models, which are model files like any other.

use std::path::Path;

use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::text;

const FILES: [(&str, &str); 7] = [
    ("plan", include_str!("../models/plan.toml")),
    ("matmul", include_str!("../models/matmul.toml")),
    ("demand", include_str!("../models/demand.toml")),
    ("gemm", include_str!("../models/gemm.toml")),
    ("rowwise", include_str!("../models/rowwise.toml")),
    ("gpu_matmul", include_str!("../models/gpu_matmul.toml")),
    ("collective", include_str!("../models/collective.toml")),
];

/// The built-in model of this name.
pub fn built_in(name: &str) -> Result<Model> {
    match FILES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim())) {
        Some((name, text)) => Model::parse(text, &format!("built-in model `{name}`")),
        None => Err(Error::usage(format!("there is no built-in model or model file `{name}`"))
            .with_remedy(format!("The built-in models are {}.", text::names(names())))),
    }
}

/// The names of the built-in models.
pub fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|&(name, _)| name)
}

/// A built-in model by name, or else a model file by its path from `folder`.
pub(crate) fn find(name_or_path: &str, folder: &Path) -> Result<Model> {
    let path = folder.join(name_or_path);
    match built_in(name_or_path) {
        Err(_) if path.exists() || name_or_path.contains(['.', '/', '\\']) => Model::load(path),
        found => found,
    }
}
