//! Turns a model file into a [`Model`]: parses its expressions, orders its terms, and works out
//! which names are columns and what they hold.

use indexmap::IndexMap;

use super::column::{Column, ColumnKind};
use super::definition::{Model, Name, Term};
use super::file::ModelFile;
use super::formula::ModelText;
use super::hardware::Hardware;
use crate::error::Result;
use crate::{limits, text};

/// What a model with no `predict` evaluates to.
const NO_TIME: &str = "0 / 0";

#[doc(hidden)]
impl Model {
    pub(super) fn build(source: ModelText, file: ModelFile) -> Result<Self> {
        Self::build_around(source, file, &[])
    }

    /// The same where the first columns are `known`, and keep their places and kinds.
    pub(super) fn build_around(source: ModelText, file: ModelFile, known: &[Column]) -> Result<Self> {
        let mut model = Self {
            predict: source.formula(&["predict"], file.predict.as_deref().unwrap_or(NO_TIME))?,
            stand_in: None,
            size: file.size.as_ref().map(|size| source.formula(&["size"], size)).transpose()?,
            valid: file.valid.as_ref().map(|valid| source.formula(&["valid"], valid)).transpose()?,
            hardware: Hardware::parse(&source, &file.hardware)?,
            terms: ordered_terms(&source, &file)?,
            names: known.iter().enumerate().map(|(index, column)| (column.name.clone(), Name::Column(index))).collect(),
            columns: known.iter().map(|column| Column { priced: false, ..column.clone() }).collect(),
            combinations: Vec::new(),
            group: Vec::new(),
            problem: Vec::new(),
            id: Vec::new(),
            chip: None,
            source,
            file,
        };
        model.declare_names()?;
        model.discover_columns()?;
        model.columns.iter_mut().zip(known).for_each(|(column, known)| column.kind = known.kind.clone());
        model.mark_dependencies();
        model.check()?;
        model.list_combinations();
        Ok(model)
    }

    fn declare(&mut self, table: &str, name: &str, meaning: Name) -> Result<()> {
        if self.names.insert(name.to_owned(), meaning).is_some() {
            let message = format!("`{name}` is declared as more than one of column, coefficient and term");
            return Err(self.source.mistake(&[table, name], message, "Rename one of them."));
        }
        Ok(())
    }

    fn declare_names(&mut self) -> Result<()> {
        let mut columns = self.file.columns.clone();
        // The measured column may be declared for its unit, and is no input.
        columns.shift_remove(&self.file.measured);
        for (name, declaration) in &columns {
            let column = Column::declared(name, declaration).map_err(|reason| {
                let remedy = "Correct the declaration; docs/reference/model-files.md lists what it may hold.";
                self.source.mistake(
                    &["columns", name],
                    format!("column `{name}` is declared wrongly: {reason}"),
                    remedy,
                )
            })?;
            match self.column(name) {
                Some(known) => self.columns[known] = column,
                None => {
                    self.declare("columns", name, Name::Column(self.columns.len()))?;
                    self.columns.push(column);
                }
            }
        }
        for (index, name) in self.file.coefficients.clone().keys().enumerate() {
            self.declare("coefficients", name, Name::Coefficient(index))?;
        }
        for index in 0..self.terms.len() {
            self.declare("terms", &self.terms[index].name.clone(), Name::Term(index))?;
        }
        Ok(())
    }

    /// Adds every other name as a column: text if it is used as text or only as a key.
    fn discover_columns(&mut self) -> Result<()> {
        #[derive(Default)]
        struct Uses {
            all: usize,
            as_text: usize,
            splits: bool,
        }
        let mut uses = IndexMap::<String, Uses>::new();
        for node in self.formulas().flat_map(|formula| formula.expr.nodes()) {
            if let Some(name) = node.name() {
                uses.entry(name.to_owned()).or_default().all += 1;
            } else if let Some(name) = node.text_read() {
                uses.entry(name.to_owned()).or_default().as_text += 1;
            }
        }
        let file = &self.file;
        let splits = file.coefficients.values().flat_map(|coefficient| coefficient.split_by());
        for name in splits.chain(file.hardware.matrix_rates.iter().map(|rates| &rates.per)).chain(&file.chip) {
            uses.entry(name.clone()).or_default().splits = true;
        }
        let rate_peak = file.hardware.matrix_rates.iter().filter_map(|rates| rates.peak_column());
        for name in file.hardware.streams.iter().map(|streams| &*streams.peak).chain(rate_peak) {
            uses.entry(name.to_owned()).or_default().all += 1;
        }
        let default_id = file.id.is_none() && !uses.contains_key("label") && !self.names.contains_key("label");
        let label = self.column("label").is_some() || default_id;
        let id = file.id.clone().unwrap_or_else(|| if label { vec!["label".to_owned()] } else { Vec::new() });
        for name in file.group.iter().chain(&file.problem).chain(&id) {
            uses.entry(name.clone()).or_default();
        }

        for (name, uses) in uses {
            let is_text = uses.splits || uses.as_text > 0 || uses.all == 0;
            let is_read = uses.splits || uses.all > 0;
            let kind = if is_read { ColumnKind::Text { numeric: uses.all > uses.as_text } } else { ColumnKind::Key };
            match self.names.get(&name) {
                None => {
                    let mut column = Column::undeclared(&name, if is_text { kind } else { ColumnKind::NumberOrFlag });
                    column.default = (default_id && name == "label").then(String::new);
                    self.names.insert(name, Name::Column(self.columns.len()));
                    self.columns.push(column);
                }
                Some(&Name::Column(index)) => match self.columns[index].kind {
                    ColumnKind::Number if uses.splits => self.columns[index].kind = ColumnKind::Text { numeric: true },
                    ColumnKind::Flag if uses.splits => {
                        self.columns[index].kind = ColumnKind::OneOf(vec!["false".to_owned(), "true".to_owned()]);
                    }
                    ColumnKind::Text { .. } => self.columns[index].kind = kind,
                    _ => {}
                },
                Some(_) => {}
            }
        }
        self.group = self.key_columns("group", &self.file.group)?;
        self.problem = self.key_columns("problem", &self.file.problem)?;
        self.id = self.key_columns("id", &id)?;
        self.chip = self.file.chip.as_ref().map(|name| self.column_at(&["chip"], name)).transpose()?;
        if let Some(chip) = self.chip.filter(|chip| !self.group.is_empty() && !self.group.contains(chip)) {
            // Each chip ranks a problem's alternatives anew, and validation holds the problem out on them all.
            if self.problem.is_empty() {
                self.problem = self.group.clone();
            }
            self.group.push(chip);
        }
        Ok(())
    }

    fn key_columns(&self, key: &str, names: &[String]) -> Result<Vec<usize>> {
        names.iter().map(|name| self.column_at(&[key], name)).collect()
    }

    fn mark_dependencies(&mut self) {
        for index in 0..self.terms.len() {
            self.terms[index].fitted = self.is_fitted(&self.terms[index].formula.expr);
            self.terms[index].has_slope = self.sloped_name(&self.terms[index].formula.expr).is_some();
        }
        for column in self.columns_read_by(&self.predict.expr).into_iter().chain(self.chip) {
            self.columns[column].priced = true;
        }
        if !self.has_formula() {
            self.columns.iter_mut().for_each(|column| column.priced = column.kind != ColumnKind::Key);
        }
    }
}

/// The terms, each after those that it reads.
fn ordered_terms(source: &ModelText, file: &ModelFile) -> Result<Vec<Term>> {
    if file.terms.len() > limits::OPERATIONS {
        return Err(source.too_many_operations());
    }
    let formulas: Vec<_> =
        file.terms.iter().map(|(name, text)| source.formula(&["terms", name], text)).collect::<Result<_>>()?;
    let reads = |index: usize| formulas[index].expr.names().filter_map(|name| file.terms.get_index_of(name));
    let mut order = indexmap::IndexSet::new();
    for first in 0..formulas.len() {
        let mut path = vec![first];
        while let Some(&index) = path.last() {
            match reads(index).find(|read| !order.contains(read)) {
                Some(read) if let Some(start) = path.iter().position(|&step| step == read) => {
                    let circle = text::names(path[start..].iter().map(|&step| &formulas[step].path[1]));
                    let message = format!("a term is defined by itself, in a cycle through {circle}");
                    let remedy = "Break the cycle. A term may not have the name of a column that it reads.";
                    return Err(source.mistake(&["terms", &formulas[read].path[1]], message, remedy));
                }
                Some(read) => path.push(read),
                None => {
                    order.insert(index);
                    path.pop();
                }
            }
        }
    }
    let term = |index: usize| Term {
        name: formulas[index].path[1].clone(),
        formula: formulas[index].clone(),
        fitted: false,
        has_slope: false,
    };
    Ok(order.into_iter().map(term).collect())
}
