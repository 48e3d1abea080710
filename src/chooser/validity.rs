//! `valid` as a function of a problem's columns and a choice, which source can apply to problems that were never measured.

use indexmap::{IndexMap, IndexSet};
use toml_edit::{Key, Value};

use super::grid::Grid;
use super::split::Feature;
use crate::model::definition::Model;
use crate::model::parse::parse_expression;
use crate::read::dataset::DataSet;

pub(crate) struct Validity {
    /// Its `valid` is that of both the runs' model and their manifest, and its terms are what those read.
    pub model: Model,
    /// The further columns that it reads, with a value for each choice.
    pub settings: Vec<Feature>,
}

impl Validity {
    /// `None` if there is no `valid`, or if it reads what neither the group's columns nor the choice give.
    pub(super) fn new(data: &DataSet, grid: &Grid) -> Option<Self> {
        let (model, manifest) = (data.model(), data.manifest());
        let parts = model.file.valid.iter().chain(&manifest.valid).map(|valid| format!("({valid})"));
        let valid = parts.reduce(|all, part| format!("{all} and {part}"))?;
        let names_in = |source: &str| Some(Vec::from_iter(parse_expression(source).ok()?.names().map(str::to_owned)));
        let (mut names, mut next) = (IndexSet::<_>::from_iter(names_in(&valid)?), 0);
        let (mut terms, mut settings) = (IndexMap::new(), Vec::new());
        while let Some(name) = names.get_index(next).cloned() {
            next += 1;
            if grid.features.iter().any(|feature| feature.name == name) {
                continue;
            }
            let term = model.file.terms.get(&name);
            if let Some(setting) = term.is_none().then(|| setting(data, grid, &name)).flatten() {
                settings.push(setting);
                continue;
            }
            let source = term.or(manifest.columns.get(&name))?;
            names.extend(names_in(source)?);
            terms.insert(name, source);
        }
        let column = |own: &Feature| {
            format!(
                "{} = {{ type = '{}' }}\n",
                Key::new(&own.name),
                if own.levels.is_empty() { "number" } else { "text" }
            )
        };
        let columns: String =
            grid.features.iter().chain(&settings).filter(|own| names.contains(&own.name)).map(column).collect();
        let terms: String =
            terms.iter().map(|(name, source)| format!("{} = {}\n", Key::new(name), Value::from(*source))).collect();
        let valid = Value::from(valid);
        let text = format!(
            "name = ''\nmeasured = ''\nid = []\npredict = '1'\nvalid = {valid}\n[terms]\n{terms}[columns]\n{columns}"
        );
        Some(Self { model: Model::parse(&text, "").ok()?, settings })
    }
}

/// A column's value for each choice, if the choice determines it.
fn setting(data: &DataSet, grid: &Grid, name: &str) -> Option<Feature> {
    let all = data.labels(&[name]).ok()?;
    let row_of: foldhash::HashMap<_, _> = all.origins.iter().copied().zip(0..).collect();
    let mut rows = vec![None; grid.choices.len()];
    for (origin, [_, choice]) in &grid.timed {
        let row: usize = *row_of.get(origin)?;
        if all.frame.values[0][*rows[*choice].get_or_insert(row)] != all.frame.values[0][row] {
            return None;
        }
    }
    Some(Feature::of(name, &all.frame, 0, &rows.into_iter().collect::<Option<Vec<_>>>()?))
}
