//! Chooses with no card: from a model, or from the candidates' columns alone.

use std::sync::Arc;

use super::goal::Aim;
use super::request::{Formula, Reading, Request};
use super::suggestions::Suggestions;
use crate::calibration::fit::fit_from;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::model::parse::can_spell;
use crate::progress::{Monitor, Progress};
use crate::read::bind::{Purpose, Rows, bind, check_mapped_names};
use crate::read::binding::Binding;
use crate::read::candidates::Candidates;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::read::readings::likeliest;
use crate::read::table::Table;
use crate::runs::outline::Outline;
use crate::text::same_name;

/// The column of times, where nothing names one.
const MEASURED: &str = "time";

/// Chooses among a table of candidates, given whatever has been measured so far. It keeps no state, so the same runs
/// and seed give the same choice.
///
/// ```
/// use std::sync::Arc;
/// use calibrate::suggest::{Chooser, Goal};
/// use calibrate::{Columns, Manifest, Table};
///
/// let table = |columns| Table::from_columns("tiles", columns).map(Arc::new);
/// let simulate = |tile: f64| tile + 900.0 / tile;
/// let tiles: Vec<_> = (1..=200).map(f64::from).collect();
/// let chooser = Chooser::new(table(Columns::new().with("tile", tiles.clone())?)?, &Manifest::default(), Goal::Best, None)?;
/// let mut measured = Vec::new();
/// while measured.len() < 24 {
///     let times: Vec<_> = measured.iter().copied().map(simulate).collect();
///     let runs = table(Columns::new().with("tile", measured.clone())?.with("time", times)?)?;
///     measured.extend(chooser.choose(&[runs], &[], 2, &())?.rows().iter().map(|chosen| tiles[chosen.row]));
/// }
/// assert!(measured.contains(&30.0));
/// # Ok::<(), calibrate::Error>(())
/// ```
pub struct Chooser {
    candidates: Arc<Table>,
    pub(crate) aim: Aim,
    model: Model,
    has_formula: bool,
    manifest: Manifest,
    /// All the mapped names, since a mapping means the same for the candidates as for their runs.
    mapped: Vec<String>,
    pub(crate) start: Option<Card>,
}

impl Chooser {
    /// The model is the manifest's, or else that of the card to `start` from or a built-in one, if the header fits. With
    /// none, the manifest's `measured` names the column of times, which is `time` by default. Its `where` also applies
    /// to the candidates, if they have what that reads.
    pub fn new(candidates: Arc<Table>, manifest: &Manifest, aim: impl Into<Aim>, start: Option<&Card>) -> Result<Self> {
        manifest.fit.settings().check()?;
        if manifest.totals.is_some() {
            return Err(Error::usage("runs are chosen one row at a time, and so cannot be `--totals`")
                .with_remedy("Leave out `--totals`."));
        }
        let aim = aim.into();
        let can_read = |manifest: &Manifest| {
            let purpose = Purpose::Candidates { shadowed: &[], rows: Rows::Choices(None) };
            manifest.outline().is_some()
                || manifest.models().and_then(|models| bind(&candidates, &models, manifest, purpose)).is_ok()
        };
        let inherited = start.and_then(|card| card.offering_model(manifest).over_inherited());
        let mut manifest = inherited.filter(can_read).unwrap_or_else(|| manifest.clone());
        let mapped: Vec<_> = manifest.mapped_names().cloned().collect();
        let purpose = Purpose::Candidates { shadowed: &mapped, rows: Rows::Choices(None) };
        let mut model = None;
        if manifest.outline().is_none() {
            let mut models = manifest.models()?;
            match bind(&candidates, &models, &manifest, purpose) {
                Ok((index, _)) => model = Some(models.swap_remove(index)),
                Err(error) if manifest.model.is_some() => return Err(error),
                Err(_) => _ = manifest.measured.get_or_insert(MEASURED.to_owned()),
            }
        }
        let has_formula = model.is_some();
        if aim.settles() && !has_formula {
            return Err(Error::usage("there is no model whose constants could be settled")
                .with_remedy("Name one with `--model`, or leave out `--for` and `--precision`."));
        }
        let model = model.map_or_else(|| columns_alone(&candidates, &manifest), Ok)?;
        if manifest.is_joint() && has_formula {
            manifest = of_one_kind(manifest, &model);
        }
        check_mapped_names(&model, &manifest)?;
        let chooser = Self { candidates, aim, model, has_formula, manifest, mapped, start: start.cloned() };
        // The table that was chosen of the file, so that it is converted only once.
        Ok(Self { candidates: chooser.binding()?.table, ..chooser })
    }

    /// Chooses up to `count` candidates that are not among `runs`, nor among the rows that are being measured now:
    /// `pending`, as a suggestion's `row` gives them. A formula is fitted to the runs first.
    pub fn choose(
        &self,
        runs: &[Arc<Table>],
        pending: &[usize],
        count: usize,
        progress: &dyn Progress,
    ) -> Result<Suggestions> {
        self.choose_except(runs, pending, &[], count, progress)
    }

    pub(crate) fn choose_except(
        &self,
        runs: &[Arc<Table>],
        pending: &[usize],
        taken: &[usize],
        count: usize,
        progress: &dyn Progress,
    ) -> Result<Suggestions> {
        let (card, settings) = (self.fit(runs, progress)?, self.manifest.fit.settings());
        let unfitted = if self.has_formula { Formula::Unfitted } else { Formula::Absent };
        let request = Request {
            aim: &self.aim,
            count,
            model: &self.model,
            formula: card.as_ref().map_or(unfitted, Formula::Fitted),
            start: self.start.as_ref(),
            settings: &settings,
            candidates: self.offered(),
            runs: self.reading(runs, Rows::Runs),
            pending,
            taken,
        };
        request.choose(self.mapped.iter(), &Monitor::new(progress))
    }

    /// The manifest to fit the runs with, which names the column of times where there is no model.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The name of the column or mapping that holds the times.
    pub fn measured(&self) -> &str {
        self.manifest.measured_for(&self.model)
    }

    pub(crate) fn binding(&self) -> Result<Binding> {
        Ok(self.offered().bindings(&self.model)?.remove(0))
    }

    /// The rows of the candidates that `where` and `valid` allow.
    #[cfg(feature = "measure")]
    pub(crate) fn allowed_rows(&self) -> Result<Vec<usize>> {
        let offered = self.offered().read(&self.model)?;
        Ok((0..offered.frame.rows).filter(|&row| offered.is_valid[row]).map(|row| offered.input_row(row).row).collect())
    }

    #[cfg(feature = "measure")]
    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// Every row of some runs, with what became of it.
    pub(crate) fn attempts(&self, runs: &[Arc<Table>]) -> Result<Candidates> {
        self.reading(runs, Rows::Runs).read(&self.model)
    }

    fn reading<'r>(&'r self, tables: &'r [Arc<Table>], rows: Rows<'r>) -> Reading<'r> {
        Reading { tables, manifest: &self.manifest, shadowed: &self.mapped, rows }
    }

    fn offered(&self) -> Reading<'_> {
        self.reading(std::slice::from_ref(&self.candidates), Rows::Choices(None))
    }

    /// A quick card of the formula, if there is one and some run has a time. Fails on runs that `fit` would refuse.
    fn fit(&self, runs: &[Arc<Table>], progress: &dyn Progress) -> Result<Option<Card>> {
        for table in runs {
            bind(table, std::slice::from_ref(&self.model), &self.manifest, Purpose::Runs).map_err(|error| {
                let is_unnamed = !self.has_formula && self.measured() == MEASURED;
                if is_unnamed && error.message().contains(&format!("`{MEASURED}`")) {
                    error.with_remedy(
                        "Give the runs every column of the candidates, and name their times with `--measured`.",
                    )
                } else {
                    error
                }
            })?;
        }
        if self.attempts(runs)?.attempts.iter().all(|attempt| attempt.time().is_none()) {
            return Ok(None);
        }
        if !self.has_formula {
            return DataSet::as_declared("runs", runs, &self.model, &self.manifest.unamended()).map(|_| None);
        }
        let mut settings = self.manifest.fit.settings();
        (settings.quick, settings.correct) = (true, false);
        // A search goes on whatever sets its runs apart, since it reads the candidates' other columns itself.
        let mut manifest = self.manifest.clone();
        manifest.inputs = Some(Vec::new());
        let data = DataSet::as_declared("runs", runs, &self.model, &manifest)?;
        Ok(Some(fit_from(self.start.as_ref(), &data, &settings, progress)?.card))
    }
}

/// A joint card's manifest, without what it says of the models of other kinds.
fn of_one_kind(mut manifest: Manifest, model: &Model) -> Manifest {
    (manifest.joint, manifest.models) = Default::default();
    manifest.fix.retain(|name, _| model.coefficient_name(name).is_some());
    manifest.coefficients.retain(|name, _| model.coefficient_name(name).is_some());
    manifest.observed.retain(|_, term| model.term(term).is_some());
    manifest.with_model(model)
}

/// A model with no formula, which finds the table's header and reads its groups.
fn columns_alone(candidates: &Arc<Table>, manifest: &Manifest) -> Result<Model> {
    let (outline, header) = (manifest.outline().unwrap_or_default(), likeliest(candidates, manifest)?.1);
    let headers: Vec<_> = header.names.iter().map(String::as_str).collect();
    let keys = || outline.group.iter().chain(&outline.problem).chain(&outline.id);
    let is_taken =
        |name: &str| keys().chain(&manifest.ignore).chain([&outline.measured]).any(|own| same_name(own, name));
    let times = manifest.result_columns(&outline.measured, &headers);
    let is_free = |name: &&&str| {
        can_spell(name) && !name.is_empty() && !is_taken(name) && !times.iter().any(|time| same_name(time, name))
    };
    // One column is enough for that. The rest are read as for any model.
    let first = headers.iter().filter(is_free).min_by_key(|name| name.to_lowercase());
    if first.is_none() && outline.group.is_empty() {
        let error = Error::data("the table has no column that describes a candidate").in_file(candidates.name());
        return Err(error.with_remedy("Give it a column for each setting, and a row for each candidate."));
    }
    Outline { columns: first.map(|name| (name.to_string(), true)).into_iter().collect(), ..outline }.constant()
}
