//! `calibrate.toml`: what a folder's tables do not say for themselves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

#[cfg(feature = "schema")]
use super::layout_keys::Names;
use super::layout_keys::{Pivot, Template, header_names, optional_names};
use super::number::Decimal;
use super::pattern::{Pattern, parse_mapping};
use super::sections;
use super::side_table::{SideTable, side_tables};
use crate::error::{Error, ErrorKind, Result};
use crate::gate::Gate;
use crate::limits;
use crate::model::definition::Model;
use crate::model::file::CoefficientOverride;
use crate::model::parse::parse_expression;
use crate::quantities::hardware::Provenance;
use crate::runs::fit_input::FitInput;
use crate::runs::outline::Outline;
use crate::runs::run_set::RunSet;
use crate::settings::FitOptions;
use crate::text::same_name;

/// The name of the manifest that is found beside tables.
pub const MANIFEST_NAME: &str = "calibrate.toml";

/// How to read a data set and fit it. Command-line flags are a manifest too, laid over the file.
///
/// A card records all of it but `model` and `fit`, which it holds in full, `gate`, and the keys that name or sum tables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of this syntax, which is 1.
    #[serde(skip_serializing)]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 1)))]
    pub format: Option<u32>,
    /// A built-in model, or the path of a model file relative to this file.
    #[serde(skip_serializing)]
    pub model: Option<String>,
    /// Further models. Each table takes the one that its header fits.
    #[serde(skip_serializing)]
    pub models: Vec<String>,
    /// Whether all the tables under this folder make one card. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub joint: Option<bool>,
    /// The column of times. With no `model`, a formula is drafted from the other columns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<String>,
    /// Where the runs come from. The card cites it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// `Measured` (the default), or `Modeled` for runs that a model produced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// The files of a directory to read, such as `["runs.xlsx", "*.log"]`.
    ///
    /// The service's batches are read too. A warning names any table that the list leaves out, unless a listed file has
    /// its stem.
    #[serde(skip_serializing, deserialize_with = "optional_names")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<Names>"))]
    pub tables: Option<Vec<String>>,
    /// The path of the runs in a JSON document, such as `timed.runs` or `.` for the top, or a workbook's sheet. It is
    /// needed only if several fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<String>,
    /// The column names, in order, for tables that have no header.
    ///
    /// A table whose own header has the model's columns is still read by that header.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "header_names")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<Names>"))]
    pub header: Option<Vec<String>>,
    /// Columns that a log gives in a title above its rows, each with a regular expression: `collective = 'Test:
    /// (.+)'`. A row takes the first group of the last match above it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sections: BTreeMap<String, String>,
    /// Turns a table with one metric a row into one with one run a row. Each metric becomes a column, and so does any
    /// column that is constant within each run.
    ///
    /// `where` and the mappings read the result. If a run has a metric twice with different values, add the column that
    /// tells them apart to `by` or `name`. A file without the `name` and `value` columns is read as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pivot: Option<Pivot>,
    /// Makes a column from a run's name or command by removing the swept values, so that `gzip -9 64.bin` becomes `gzip
    /// -9 {mb}.bin`.
    ///
    /// A table that has the column already, or lacks `of`, is read as it is. A drafted formula may have terms for each
    /// of up to 8 templates, and then refuses a row with another.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub templates: BTreeMap<String, Template>,
    /// Tables, such as data sheets, whose columns are added to the rows that match them on the columns that both have.
    #[serde(skip_serializing, deserialize_with = "side_tables")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<Names>"))]
    pub join: Vec<SideTable>,
    /// A table with one measured time for each value of `by`. That time is the sum over the rows with that value.
    #[serde(skip_serializing)]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub totals: Option<SideTable>,
    /// With `totals`, the column that says which total a row belongs to.
    #[serde(skip_serializing)]
    pub by: Option<String>,
    /// With `totals`, the column that says how many times a row counts.
    #[serde(skip_serializing)]
    pub weight: Option<String>,
    /// The column that names each run's chip, for one card of a family of chips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chip: Option<String>,
    /// An expression. Only the runs and candidates for which it holds are kept.
    ///
    /// It is evaluated before any other cell is parsed.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// An expression that is false for rows that cannot run. They never win, and are never suggested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid: Option<String>,
    /// The decimal mark, `point` or `comma`, for tables that do not show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Decimal>,
    /// Replaces the model's `group`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Vec<String>>,
    /// Replaces the model's `problem`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Vec<String>>,
    /// Replaces the model's `id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Vec<String>>,
    /// A true-or-false column that marks each group's present choice, which the card is scored against. Its flag is
    /// `--default`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_column: Option<String>,
    /// The only columns that a correction or a drafted formula may learn from. List those that are known before a run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Vec<String>>,
    /// Columns that a correction or a drafted formula may not read.
    ///
    /// A table need not have them, unless one looks like a misspelling of a column that it has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<String>,
    /// Columns that may be learned from although they look like results of the run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    /// Mappings. Each computes a column of the model from the table's columns and other mappings. In its own
    /// expression, a name means the table's column: `seconds = "seconds / 1000"`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "expressions")]
    #[cfg_attr(feature = "schema", schemars(extend("additionalProperties" = { "type": ["string", "number", "boolean"] })))]
    pub columns: BTreeMap<String, String>,
    /// An expression to read in place of each column that some tables lack.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "expressions")]
    #[cfg_attr(feature = "schema", schemars(extend("additionalProperties" = { "type": ["string", "number", "boolean"] })))]
    pub defaults: BTreeMap<String, String>,
    /// Where one row holds several runs, each block makes one run of each row.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<RunsBlock>,
    /// Further measured columns, such as busy counters, each with the term that it should equal.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub observed: BTreeMap<String, String>,
    /// Coefficients to hold at a value within their bounds. `per_cycle` means every level, and `"per_cycle[LoFi]"`
    /// means one.
    ///
    /// A level that no run has is refused, unless `coefficients` names it too.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fix: BTreeMap<String, f64>,
    /// Replaces the model's prior or bounds for a coefficient or a level. A level that no run has is kept in the card
    /// at its prior, so that it can be priced.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub coefficients: BTreeMap<String, CoefficientOverride>,
    /// The fitting flags, with `_` for `-`. Put them here so that a bare `fit` regenerates the card.
    #[serde(skip_serializing)]
    pub fit: FitOptions,
    /// What a card must meet for `fit` to succeed, and for the service to publish it.
    #[serde(skip_serializing)]
    pub gate: Gate,
    /// The folder that `model` is relative to.
    #[serde(skip)]
    folder: PathBuf,
    /// The text and origin of the models that are named, and are in no file.
    #[serde(skip)]
    given_models: Vec<(String, String)>,
    /// Those of `ignore` that a file or a card gave. It may serve several versions of a tool, so a table need not have them.
    #[serde(skip)]
    pub(crate) ignore_if_there: Vec<String>,
    /// How the card that a fit starts from read its own runs.
    #[serde(skip)]
    pub(crate) inherited: Option<Box<Self>>,
}

/// One of the runs that each row holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RunsBlock {
    /// A filter that applies as well as the manifest's.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// Mappings that override the manifest's.
    #[serde(deserialize_with = "expressions")]
    #[cfg_attr(feature = "schema", schemars(extend("additionalProperties" = { "type": ["string", "number", "boolean"] })))]
    pub columns: BTreeMap<String, String>,
    /// Whether to skip the block for a table that lacks its columns. Default: false.
    pub optional: bool,
}

/// Takes `sites = 64` for `sites = "64"`.
fn expressions<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected an expression in quotes")]
    enum Written {
        Text(String),
        Number(f64),
        Flag(bool),
    }
    let text = |written| match written {
        Written::Text(text) => text,
        Written::Number(number) => number.to_string(),
        Written::Flag(flag) => flag.to_string(),
    };
    Ok(BTreeMap::<String, Written>::deserialize(deserializer)?
        .into_iter()
        .map(|(name, written)| (name, text(written)))
        .collect())
}

impl Manifest {
    /// Reads a manifest file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let manifest = Self::parse(&crate::documents::read_text(path, limits::TOML_BYTES)?)
            .map_err(|error| error.in_file(path.display()))?;
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        let join = manifest.join.iter().map(|side| side.within(&folder)).collect();
        Ok(Self { join, totals: manifest.totals.as_ref().map(|side| side.within(&folder)), folder, ..manifest })
    }

    /// Parses the text of a manifest.
    pub fn parse(text: &str) -> Result<Self> {
        // A string of several lines must not depend on how the file was checked out.
        let text = &text.replace("\r\n", "\n");
        let manifest: Self = crate::documents::parse_toml(text, ErrorKind::Usage, "docs/reference/manifest.md")?;
        manifest.check_placed(|error, path, offset| {
            error.at_offset(text, crate::documents::toml_offset(text, path).unwrap_or(0) + offset)
        })?;
        Ok(Self { ignore_if_there: manifest.ignore.clone(), ..manifest })
    }

    /// Refuses what [`Manifest::parse`] would, in a manifest that came from no text.
    pub fn check(&self) -> Result<()> {
        self.check_placed(|error, _, _| error)
    }

    /// `placed` takes an error, the keys of the value that it is in, and its offset there.
    fn check_placed(&self, placed: impl Fn(Error, &[String], usize) -> Error) -> Result<()> {
        if let Some(format) = self.format.filter(|&format| format != 1) {
            return Err(Error::usage(format!("the manifest has format {format}, and this release reads format 1"))
                .with_remedy("Upgrade calibrate, or write `format = 1`."));
        }
        for (path, source) in self.expressions() {
            let what = format!("`{}`", path[path.len() - 1]);
            parse_mapping(source)
                .map_err(|mistake| placed(mistake.shown_in(source, &what, ErrorKind::Usage), &path, mistake.at))?;
        }
        for (name, source) in &self.sections {
            sections::pattern(name, source)
                .map_err(|error| placed(error, &["sections".to_owned(), name.clone()], 0))?;
        }
        for (name, template) in &self.templates {
            template.without.as_deref().map(Pattern::new).transpose().map_err(|reason| {
                let keys = ["templates", name, "without"].map(str::to_owned);
                placed(Error::usage(reason).with_remedy(Pattern::REMEDY), &keys, 0)
            })?;
        }
        self.fit.settings().check().and_then(|()| self.gate.check())
    }

    /// The names that it maps, in `[columns]` and then in each block. One may come several times.
    pub(crate) fn mapped_names(&self) -> impl Iterator<Item = &String> {
        self.columns.keys().chain(self.runs.iter().flat_map(|block| block.columns.keys()))
    }

    /// Every expression, with its keys in the file.
    pub(super) fn expressions(&self) -> Vec<(Vec<String>, &str)> {
        let blocks = self.runs.iter().enumerate();
        let blocks =
            blocks.map(|(index, block)| (vec!["runs".to_owned(), index.to_string()], &block.filter, &block.columns));
        let mut all = Vec::new();
        for (table, filter, columns) in std::iter::once((Vec::new(), &self.filter, &self.columns)).chain(blocks) {
            let path = |keys: &[&str]| table.iter().cloned().chain(keys.iter().map(|&key| key.to_owned())).collect();
            all.extend(filter.iter().map(|source| (path(&["where"]), source.as_str())));
            all.extend(columns.iter().map(|(name, source)| (path(&["columns", name]), source.as_str())));
        }
        all.extend(
            self.defaults.iter().map(|(name, source)| (vec!["defaults".to_owned(), name.clone()], source.as_str())),
        );
        all.extend(self.valid.iter().map(|source| (vec!["valid".to_owned()], source.as_str())));
        all
    }

    /// The names that its expressions read.
    pub(super) fn names_read(&self) -> Vec<String> {
        let expressions = self.expressions().into_iter().filter_map(|(_, source)| parse_expression(source).ok());
        expressions.flat_map(|expr| Vec::from_iter(expr.names().map(str::to_owned))).collect()
    }

    /// This manifest with whatever `flags` sets in place of its own.
    pub fn overridden_by(mut self, flags: &Self) -> Self {
        let flags = flags.clone();
        if flags.model.is_some() || !flags.models.is_empty() {
            self.models = flags.models;
            (self.model, self.folder, self.given_models) = (flags.model, flags.folder, flags.given_models);
        }
        for block in &mut self.runs {
            block.columns.retain(|name, _| !flags.columns.contains_key(name));
        }
        self.columns.extend(flags.columns);
        self.defaults.extend(flags.defaults);
        self.sections.extend(flags.sections);
        self.templates.extend(flags.templates);
        self.observed.extend(flags.observed);
        self.fix.extend(flags.fix);
        self.ignore_if_there = [&self.ignore[..], &flags.ignore_if_there].concat();
        for (names, added) in [(&mut self.ignore, flags.ignore), (&mut self.allow, flags.allow)] {
            let added: Vec<_> = added.into_iter().filter(|name| !names.contains(name)).collect();
            names.extend(added);
        }
        self.coefficients.extend(flags.coefficients);
        Self {
            measured: flags.measured.or(self.measured),
            joint: flags.joint.or(self.joint),
            source: flags.source.or(self.source),
            provenance: flags.provenance.or(self.provenance),
            tables: flags.tables.or(self.tables),
            rows: flags.rows.or(self.rows),
            header: flags.header.or(self.header),
            pivot: flags.pivot.or(self.pivot),
            join: if flags.join.is_empty() { self.join } else { flags.join },
            totals: flags.totals.or(self.totals),
            by: flags.by.or(self.by),
            weight: flags.weight.or(self.weight),
            chip: flags.chip.or(self.chip),
            filter: flags.filter.or(self.filter),
            valid: flags.valid.or(self.valid),
            decimal: flags.decimal.or(self.decimal),
            group: flags.group.or(self.group),
            problem: flags.problem.or(self.problem),
            id: flags.id.or(self.id),
            default_column: flags.default_column.or(self.default_column),
            runs: if flags.runs.is_empty() { self.runs } else { flags.runs },
            fit: flags.fit.or(&self.fit),
            gate: flags.gate.or(&self.gate),
            inherited: flags.inherited.or(self.inherited),
            inputs: flags.inputs.or(self.inputs),
            ..self
        }
    }

    /// The model that the manifest names, if it names one.
    pub fn named_model(&self) -> Result<Option<Model>> {
        self.model.as_ref().map(|name| self.find_model(name)).transpose()
    }

    fn find_model(&self, name: &str) -> Result<Model> {
        match self.given_models.iter().rfind(|(_, origin)| origin == name) {
            Some((text, origin)) => Model::parse(text, origin),
            None => crate::models::find(name, &self.folder),
        }
    }

    /// This manifest with a model that need be in no file.
    pub fn with_model(self, model: &Model) -> Self {
        Self { model: Some(model.origin().to_owned()), ..self.offering(model) }
    }

    /// The same where `model` or `models` is to name it, by its origin.
    #[doc(hidden)]
    pub fn offering(mut self, model: &Model) -> Self {
        self.given_models.push((model.text().to_owned(), model.origin().to_owned()));
        self
    }

    /// These flags over the manifest at `path`, or else over the one beside the first of `tables` that has one.
    pub fn over_file(&self, path: Option<&Path>, tables: &[&Path]) -> Result<Self> {
        let beside = |path: &&Path| {
            let folder = if path.is_dir() { path } else { path.parent()? };
            Some(folder.join(MANIFEST_NAME)).filter(|manifest| manifest.exists())
        };
        let path = path.map(Path::to_owned).or_else(|| tables.iter().find_map(beside));
        Ok(path.map(Self::load).transpose()?.unwrap_or_default().overridden_by(self))
    }

    /// What is known of the model to draft, if the manifest asks for one.
    pub(crate) fn outline(&self) -> Option<Outline> {
        let measured = self.measured.clone().filter(|_| self.model.is_none() && self.models.is_empty())?;
        let [group, problem, id] = [&self.group, &self.problem, &self.id].map(|key| key.clone().unwrap_or_default());
        Some(Outline { measured, columns: Vec::new(), group, problem, id })
    }

    /// This manifest over the inherited one, unless it names another model, or drafts where that one did not.
    pub(crate) fn over_inherited(&self) -> Option<Self> {
        let inherited = self.inherited.as_deref()?;
        let [own, theirs] =
            [self, inherited].map(|manifest| manifest.named_model().ok().flatten().map(|model| model.digest()));
        let names_nothing = self.model.is_none() && self.models.is_empty() && self.measured.is_none();
        (names_nothing || own == theirs).then(|| inherited.clone().overridden_by(self))
    }

    /// The names that a column is computed from, itself included.
    pub(crate) fn sources_of(&self, name: &str) -> IndexSet<String> {
        let (mut found, mut next) = (IndexSet::from([name.to_owned()]), 0);
        while let Some(name) = found.get_index(next).cloned() {
            next += 1;
            let tables = std::iter::once(&self.columns).chain(self.runs.iter().map(|block| &block.columns));
            for expr in tables.filter_map(|mappings| parse_expression(mappings.get(&name)?).ok()) {
                found.extend(expr.names().map(str::to_owned));
            }
        }
        found
    }

    /// The column or mapping that holds the times of a model's runs.
    pub(crate) fn measured_for<'a>(&'a self, model: &'a Model) -> &'a str {
        self.measured.as_deref().unwrap_or(model.measured())
    }

    /// The columns that a run must add to a candidate with these `headers`, for `measured` to have a value. Where the
    /// candidates have them all, as a table of earlier runs does, it is the first that `measured` reads.
    pub(crate) fn result_columns(&self, measured: &str, headers: &[&str]) -> Vec<String> {
        let mut read = IndexSet::new();
        for block in self.runs.iter().chain(self.runs.is_empty().then_some(&RunsBlock::default())) {
            let (mut pending, mut expanded) = (vec![measured.to_owned()], Vec::new());
            while let Some(name) = pending.pop() {
                let mapping =
                    block.columns.get(&name).or(self.columns.get(&name)).filter(|_| !expanded.contains(&name));
                match mapping.and_then(|source| parse_expression(source).ok()) {
                    Some(expr) => pending.extend(expr.names().map(str::to_owned).collect::<Vec<_>>().into_iter().rev()),
                    None => _ = read.insert(name.clone()),
                }
                expanded.push(name);
            }
        }
        let lacking: Vec<_> =
            read.iter().filter(|name| !headers.iter().any(|header| same_name(header, name))).cloned().collect();
        if lacking.is_empty() { vec![read.first().map_or(measured, String::as_str).to_owned()] } else { lacking }
    }

    /// Each observed column with its term: the model's, and then these in their place. One that is ignored is not observed.
    pub(crate) fn observed_for<'a>(&'a self, model: &'a Model) -> Vec<(&'a str, &'a str)> {
        let own = model
            .file
            .observed
            .iter()
            .filter(|(column, _)| !self.observed.keys().any(|other| same_name(other, column)));
        let is_ignored = |column: &str| self.ignore.iter().any(|ignored| same_name(ignored, column));
        own.chain(&self.observed)
            .filter(|(column, _)| !is_ignored(column))
            .map(|(column, term)| (&**column, &**term))
            .collect()
    }

    pub(crate) fn is_joint(&self) -> bool {
        self.joint == Some(true)
    }

    /// The files that it names beside the runs.
    pub fn side_files(&self) -> impl Iterator<Item = &Path> {
        self.join.iter().chain(&self.totals).filter_map(SideTable::path)
    }

    /// The same manifest with no changes to coefficients.
    pub(crate) fn unamended(&self) -> Self {
        Self { fix: BTreeMap::new(), coefficients: BTreeMap::new(), ..self.clone() }
    }

    /// The models that a table may be of, with this manifest's keys: those named, the start of a draft, or else
    /// the built-in ones. For a joint card, the built-in ones follow those named.
    pub(crate) fn models(&self) -> Result<Vec<Model>> {
        let mut models =
            Vec::from_iter(self.named_model()?.or(self.outline().map(|outline| outline.constant()).transpose()?));
        for name in &self.models {
            models.push(self.find_model(name)?);
        }
        if models.is_empty() || self.is_joint() && self.outline().is_none() {
            models.extend(crate::models::names().map(crate::models::built_in).collect::<Result<Vec<_>>>()?);
        }
        self.check_chip_and_totals()?;
        // A key that is one model's term, such as `steps`, rules out that model alone.
        let keyed: Vec<_> = models.iter().filter_map(|model| self.apply_keys(model).ok()).collect();
        if keyed.is_empty() { Ok(vec![self.apply_keys(&models[0])?]) } else { Ok(keyed) }
    }

    /// Refuses keys that lack their partners, or that cannot go together.
    pub(super) fn check_chip_and_totals(&self) -> Result<()> {
        let has_totals = self.totals.is_some();
        let faults = [
            (
                has_totals && self.by.is_none(),
                "`--totals` needs `--by`",
                "Name the column that says which total a row belongs to.",
            ),
            (
                !has_totals && (self.by.is_some() || self.weight.is_some()),
                "`--by` and `--weight` say how rows sum to totals, and no table of totals is named",
                "Name it with `--totals`.",
            ),
            (
                has_totals && self.outline().is_some(),
                "a formula cannot be drafted from totals",
                "Name the rows' model with `--model`; `--measured` then names the totals' column of times.",
            ),
            (
                has_totals && (!self.observed.is_empty() || self.default_column.is_some()),
                "`--observed` and `--default` cannot be used with `--totals`",
                "Fit the rows that are timed alone without `--totals`.",
            ),
            (
                self.is_joint() && (has_totals || self.chip.is_some()),
                "`--joint` cannot be used with `--chip` or `--totals`",
                "Fit each kind of runs by itself.",
            ),
        ];
        let fault = faults.into_iter().find(|&(holds, ..)| holds);
        fault.map_or(Ok(()), |(_, message, remedy)| Err(Error::usage(message).with_remedy(remedy)))
    }

    /// What a card keeps of the manifest.
    pub(crate) fn recorded(&self) -> Self {
        Self {
            format: None,
            model: None,
            models: Vec::new(),
            tables: None,
            join: Vec::new(),
            totals: None,
            by: None,
            weight: None,
            fit: FitOptions::default(),
            gate: Gate::default(),
            folder: PathBuf::new(),
            given_models: Vec::new(),
            ignore_if_there: Vec::new(),
            inherited: None,
            ..self.clone()
        }
    }

    /// What a fit of `runs` takes, with this manifest's priors, bounds and fixed values.
    pub(crate) fn fit_input(&self, model: Model, runs: RunSet) -> Result<FitInput> {
        FitInput::new(model, runs, &self.coefficients, &self.fix)
    }

    pub(crate) fn apply_keys(&self, model: &Model) -> Result<Model> {
        model.keyed(self.group.as_deref(), self.problem.as_deref(), self.id.as_deref())?.with_chip(self.chip.as_deref())
    }
}
