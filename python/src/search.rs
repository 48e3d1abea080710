//! Ask and tell.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use calibrate::internal::TextColumns;
use calibrate::measure::{self, Cause, Failure, Finished, Results};
use calibrate::{Error, ErrorKind};
use pyo3::prelude::*;
use serde_json::json;

use crate::card::Card;
use crate::commands::{Aimed, aim_of};
use crate::fault::raised;
use crate::reading::Reading;
use crate::table::Rows;
use crate::work::{Call, drained};

#[pyclass(frozen, module = "calibrate._native")]
pub struct Search {
    /// `None` once it is closed. It is locked only with the GIL held, so never at a fork.
    open: Mutex<Option<Arc<measure::Search>>>,
    start: Option<Py<Card>>,
}

/// A stored run's number, settings, failure, time, and its group's best time.
type Reported = (usize, String, Option<String>, Option<f64>, Option<f64>);

impl Search {
    fn search(&self) -> PyResult<Arc<measure::Search>> {
        let closed = Error::new(ErrorKind::Usage, "the search is closed, or its file belongs to the parent process");
        let search = self.open.lock().expect("nothing panics with it").clone();
        search
            .ok_or_else(|| raised(closed.with_remedy("Make a new `Search`; with `runs=`, it goes on from that file.")))
    }
}

#[pymethods]
impl Search {
    #[new]
    fn new(
        py: Python<'_>,
        candidates: Rows,
        reading: &Reading,
        start: Option<Py<Card>>,
        aim: Aimed,
        runs: Option<PathBuf>,
        call: Call,
    ) -> PyResult<Self> {
        let (card, runs) = (start.as_ref().map(|card| card.get().card()), runs.as_deref());
        let search = call.run(py, |_| {
            let manifest = reading.manifest_beside(&[runs, candidates.path()])?;
            measure::Search::open(candidates.table()?, &manifest, card, aim_of(aim)?, runs)
        })?;
        Ok(Self { open: Mutex::new(Some(Arc::new(search))), start })
    }

    fn close(&self) {
        self.open.lock().expect("nothing panics with it").take();
    }

    /// The rows, and any notes.
    fn ask(&self, py: Python<'_>, count: usize, call: Call) -> PyResult<(Vec<usize>, Vec<String>)> {
        let search = self.search()?;
        call.run(py, |watch| Ok((search.ask(count, watch)?, drained(&watch.notes))))
    }

    fn ask_again(&self, py: Python<'_>) -> PyResult<Vec<usize>> {
        let search = self.search()?;
        Call::BRIEF.run(py, |_| search.ask_again())
    }

    /// The same as `ask` for a campaign of `count` runs.
    fn next_jobs(
        &self,
        py: Python<'_>,
        count: usize,
        jobs: usize,
        ahead: usize,
        call: Call,
    ) -> PyResult<(Vec<usize>, Vec<String>)> {
        let search = self.search()?;
        call.run(py, |watch| Ok((search.next_jobs(count, jobs, ahead, watch)?, drained(&watch.notes))))
    }

    fn tell(&self, py: Python<'_>, row: usize, results: Results) -> PyResult<()> {
        let search = self.search()?;
        Call::BRIEF.run(py, |_| search.tell(row, Ok(results)))
    }

    fn tell_failure(&self, py: Python<'_>, row: usize, why: String, details: String, status: &str) -> PyResult<()> {
        let (search, mut failure) = (self.search()?, Failure::new(why));
        (failure.details, failure.cause) = (details, Cause::of_word(status));
        Call::BRIEF.run(py, |_| search.tell(row, Err(failure)))
    }

    fn tell_table(&self, py: Python<'_>, runs: Rows) -> PyResult<()> {
        let search = self.search()?;
        Call::BRIEF.run(py, |_| search.tell_table(&runs.table()?))
    }

    /// The runs that were stored since the last call, and any notes.
    fn report(&self, py: Python<'_>) -> PyResult<(Vec<Reported>, Vec<String>)> {
        let search = self.search()?;
        let fields = |run: Finished| (run.number, run.candidate, run.failure, run.time, run.best);
        Call::BRIEF.run(py, |watch| {
            search.report(watch)?;
            Ok((drained(&watch.finished).into_iter().map(fields).collect(), drained(&watch.notes)))
        })
    }

    /// How a campaign ended, as JSON, and its last notes.
    fn conclude(&self, py: Python<'_>, count: usize) -> PyResult<(String, Vec<String>)> {
        let search = self.search()?;
        Call::BRIEF.run(py, |watch| Ok((json!(search.conclude(count, watch)?).to_string(), drained(&watch.notes))))
    }

    fn withdraw(&self, rows: Vec<usize>) -> PyResult<()> {
        self.search().map(|search| search.withdraw(&rows))
    }

    fn withdraw_table(&self, py: Python<'_>, batch: Rows) -> PyResult<()> {
        let search = self.search()?;
        Call::BRIEF.run(py, |_| search.withdraw_table(&batch.table()?))
    }

    fn pending(&self) -> PyResult<Vec<usize>> {
        Ok(self.search()?.pending())
    }

    fn result_columns(&self) -> PyResult<Vec<String>> {
        Ok(self.search()?.result_columns().to_vec())
    }

    fn candidates(&self, py: Python<'_>) -> PyResult<TextColumns> {
        let search = self.search()?;
        Call::BRIEF.run(py, |_| Ok(search.candidates()))
    }

    /// The cells of the runs, how many there are and how many failed, and the row of each group's best.
    fn standings(&self, py: Python<'_>) -> PyResult<(TextColumns, usize, usize, Vec<usize>)> {
        let search = self.search()?;
        Call::BRIEF.run(py, |_| {
            let standings = search.standings()?;
            Ok((search.runs()?, standings.runs, standings.failed, standings.best_rows))
        })
    }

    /// How many groups' best plans no repeat has confirmed.
    fn unconfirmed(&self, py: Python<'_>) -> PyResult<usize> {
        let search = self.search()?;
        Call::BRIEF.run(py, |_| Ok(search.standings()?.confirmed.iter().filter(|&&is_confirmed| !is_confirmed).count()))
    }

    fn check_reports(&self, py: Python<'_>, reports: PathBuf, name: Option<&str>) -> PyResult<()> {
        let search = self.search()?;
        Call::BRIEF.run(py, |_| search.check_reports(&reports, name))
    }

    fn fit(&self, py: Python<'_>, name: Option<&str>, call: Call) -> PyResult<Card> {
        let (search, start) = (self.search()?, self.start.as_ref().map(|card| card.get().card()));
        call.run(py, |watch| {
            let data = search.data_set()?;
            let name = name.unwrap_or(data.name()).to_owned();
            Card::fit(&data.renamed(&name), start, watch)
        })
    }
}
