//! A card, with its runs if it was fitted in this process.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use calibrate::export::{Language, export};
use calibrate::internal::{TextColumns, files};
use calibrate::{Calibration, DataSet, Error, ErrorKind, Manifest, Progress, Question, Result, report};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::added::{Added, arrays};
use crate::fault;
use crate::question::{self, Set};
use crate::reading::Reading;
use crate::table::{Rows, paths, tables};
use crate::work::Call;

#[pyclass(frozen, module = "calibrate._native")]
pub struct Card {
    held: Held,
    /// The text of its file.
    #[pyo3(get)]
    text: String,
}

enum Held {
    Alone(Box<calibrate::Card>),
    WithRuns(Box<Calibration>),
}

/// The table's own names, any cells that were read from a file, the rows to keep, the added columns, the findings, and
/// how many rows the filter left out.
type Predicted<'py> = (Vec<String>, Option<TextColumns>, Vec<usize>, Added<'py>, String, usize);

impl Card {
    pub fn fit(data: &DataSet, start: Option<&calibrate::Card>, progress: &dyn Progress) -> Result<Self> {
        data.model().check_prices()?;
        calibrate::fit_from(start, data, &data.manifest().fit.settings(), progress).map(Self::with_its_runs)
    }

    pub fn with_its_runs(calibration: Calibration) -> Self {
        Self { text: calibration.card.to_json(), held: Held::WithRuns(calibration.into()) }
    }

    fn alone(card: calibrate::Card) -> Self {
        Self { text: card.to_json(), held: Held::Alone(card.into()) }
    }

    pub fn card(&self) -> &calibrate::Card {
        match &self.held {
            Held::Alone(card) => card,
            Held::WithRuns(calibration) => &calibration.card,
        }
    }

    /// Its runs, read as they were for its fit but for any flags.
    fn runs_in(&self, runs: &[Rows], reading: &Reading) -> Result<DataSet> {
        let (card, manifest) = (self.card(), reading.manifest.as_ref().map(Manifest::load).transpose()?);
        match paths(runs) {
            Some(paths) => card.runs_in(&reading.sources_of_all(&paths)?, manifest, &reading.flags),
            None => card.runs_of(&card.name, &tables(runs)?, manifest, &reading.flags),
        }
    }

    fn calibration(&self) -> Result<&Calibration> {
        match &self.held {
            Held::WithRuns(calibration) => Ok(calibration),
            Held::Alone(_) => {
                Err(Error::new(ErrorKind::Usage, "a saved card does not hold its runs, which a report draws")
                    .with_remedy("Give them with `card.with_runs(runs)`, or fit them again."))
            }
        }
    }
}

#[pymethods]
impl Card {
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let (card, text) = Call::BRIEF.run(py, |_| calibrate::Card::load_with_text(path))?;
        Ok(Self { held: Held::Alone(card.into()), text })
    }

    #[staticmethod]
    fn parse(py: Python<'_>, text: String) -> PyResult<Self> {
        Ok(Self { held: Held::Alone(Call::BRIEF.run(py, |_| calibrate::Card::from_json(&text))?.into()), text })
    }

    /// Its fields as JSON, with those that an older card's file lacks.
    fn fields(&self) -> String {
        self.card().to_json()
    }

    #[getter]
    fn has_runs(&self) -> bool {
        matches!(self.held, Held::WithRuns(_))
    }

    #[getter]
    fn is_edited(&self) -> bool {
        self.card().is_edited()
    }

    #[getter]
    fn digest(&self) -> String {
        self.card().digest()
    }

    #[getter]
    fn drafted_formula(&self) -> Option<String> {
        self.card().drafted_formula()
    }

    /// Its findings, and the warning of an edit.
    fn warnings(&self) -> (String, String) {
        (fault::findings(&self.card().findings), fault::findings(self.card().edit_warning().as_slice()))
    }

    fn summary(&self, py: Python<'_>) -> PyResult<String> {
        Call::BRIEF.run(py, |_| Ok(calibrate::cmd::summary(self.card())))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        Call::BRIEF.run(py, |_| {
            report::check_card_destination(&path)?;
            match &self.held {
                Held::WithRuns(calibration) if self.text == self.card().to_json() => {
                    report::publish_card_alone(calibration, &path)
                }
                _ => files::replace_all(&[(path, self.text.clone().into_bytes())]),
            }
        })
    }

    fn without_correction(&self, py: Python<'_>) -> PyResult<Self> {
        Call::BRIEF.run(py, |_| Ok(Self::alone(self.card().without_correction())))
    }

    fn of_kind(&self, py: Python<'_>, name: &str) -> PyResult<Self> {
        Call::BRIEF.run(py, |_| self.card().of_kind(name).map(Self::alone))
    }

    fn with_runs(&self, py: Python<'_>, runs: Vec<Rows>, reading: &Reading, call: Call) -> PyResult<Self> {
        let held = call.run(py, |_| Calibration::of_card(self.card().clone(), self.runs_in(&runs, reading)?))?;
        Ok(Self { held: Held::WithRuns(held.into()), text: self.text.clone() })
    }

    fn priced_columns(&self, py: Python<'_>, names: Vec<String>, reading: &Reading) -> PyResult<Vec<usize>> {
        Call::BRIEF.run(py, |_| self.card().priced_columns(&names, &reading.flags))
    }

    fn price<'py>(
        &self,
        py: Python<'py>,
        rows: Rows,
        reading: &Reading,
        call: Call,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        // This thread's allocator has memory to use again, where a new thread's would ask the system for it.
        let mut times = Vec::with_capacity(rows.count().unwrap_or(0));
        call.run(py, |watch| self.card().price_into(&rows.table()?, &reading.flags, watch, &mut times))?;
        Ok(times.into_pyarray(py))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        rows: Rows,
        reading: &Reading,
        set: Set,
        shown: (Option<NonZeroUsize>, bool),
        call: Call,
    ) -> PyResult<Predicted<'py>> {
        let (top, terms) = shown;
        let (table, cells, findings, filtered) = call.run(py, |watch| {
            let mut predictions = question::ask(self.card(), &rows, reading, (set, Question::default()), watch)?;
            top.inspect(|&count| predictions.keep_top(count));
            let cells = rows.path().map(|_| predictions.own_cells()).transpose()?;
            Ok((predictions.table(false, terms), cells, fault::findings(&predictions.warnings), predictions.filtered()))
        })?;
        Ok((table.own_names, cells, table.rows, arrays(py, table.added)?, findings, filtered))
    }

    fn export(&self, py: Python<'_>, to: &str, model_columns: bool) -> PyResult<String> {
        Call::BRIEF.run(py, |_| {
            let language = language(to)?;
            if model_columns {
                export(&self.card().for_model_columns(), language)
            } else {
                export(self.card(), language)
            }
        })
    }

    /// How it fails the gate of `reading`, or else that of its runs' manifest, and any doubts about that gate.
    fn gate(&self, reading: &Reading) -> (Vec<String>, Vec<String>) {
        let gate = match &self.held {
            Held::WithRuns(calibration) => reading.flags.gate.or(&calibration.data.manifest().gate),
            Held::Alone(_) => reading.flags.gate,
        };
        (self.card().gate_failures(&gate), gate.warnings())
    }

    /// The report's files.
    fn render<'py>(&self, py: Python<'py>, call: Call) -> PyResult<Vec<(String, Bound<'py, PyBytes>)>> {
        let files = call.run(py, |_| report::render(self.calibration()?, None))?;
        Ok(files.into_iter().map(|(name, bytes)| (name, PyBytes::new(py, &bytes))).collect())
    }

    fn save_report(&self, py: Python<'_>, folder: PathBuf, call: Call) -> PyResult<PathBuf> {
        call.run(py, |_| report::publish_report(self.calibration()?, &folder))
    }

    /// Writes it and its report as the command does.
    fn publish(&self, py: Python<'_>, fits: PathBuf, reports: PathBuf, call: Call) -> PyResult<()> {
        call.run(py, |_| match report::publish_card(self.calibration()?, &fits, &reports)?.report {
            Some(_) => report::publish_index(&fits, &reports).map(drop),
            None => Ok(()),
        })
    }
}

pub fn language(name: &str) -> Result<Language> {
    match &*name.to_lowercase() {
        "rust" => Ok(Language::Rust),
        "c" => Ok(Language::C),
        "python" => Ok(Language::Python),
        _ => Err(Error::new(ErrorKind::Usage, format!("`{name}` is no language that it writes"))
            .with_remedy("Choose \"rust\", \"c\" or \"python\".")),
    }
}
