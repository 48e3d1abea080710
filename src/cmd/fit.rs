use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use calibrate::external::{self, Code, Command, Rows, Values};
use calibrate::internal::files;
use calibrate::{Card, DataSet, Gate, Result, report};
use serde_json::{Value, json};

use super::fitting::{Fitting, Folders, Written, apply_gate};
use super::outcome::Outcome;
use super::output::{self, Detail};
use super::summary;
use crate::report::pairing::Pairing;
use crate::saved::sources::{Lost, Sources, has_tables, shown};

/// Fit each data set, and write its card and report
///
/// A data set that fails keeps its old card and report, and does not stop the others. `fit` replaces only files that
/// calibrate wrote, and never the card of other runs that still exist.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  calibrate fit measurements/\n  calibrate fit runs.csv --measured us --group m,n,k\n  calibrate fit runs.csv --model roofline.toml --column 'seconds=ms * 1e-3'\n  calibrate fit measurements/ --check --fail-on reject --max-regret 0.05\n  calibrate fit runs.csv --model constants.toml -- python3 cost.py {table} {launch} {bandwidth}"
)]
pub struct Fit {
    /// Tables, or directories of them; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing, and exit 1 if a card is out of date, was edited or has lost its runs
    ///
    /// A card is out of date if its runs, model or settings have changed, or if its report is unfinished or from
    /// another fit. Row order, file format and comments do not count. A card from an older fitting method only gets a
    /// warning. Nothing deletes a card whose runs are gone: remove it, or fit the runs where they are now.
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    fitting: Fitting,
    #[command(flatten)]
    code: external::Options,
}

/// Set by Ctrl-C, which ends the calls of the user's command.
static IS_STOPPED: AtomicBool = AtomicBool::new(false);
/// The calls that are running. Each has a table to remove before the process may exit.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Ends the process for Ctrl-C, once no call is running.
fn exit_if_stopped() {
    if IS_STOPPED.load(SeqCst) && RUNNING.load(SeqCst) == 0 {
        let _paused = files::pause_writes();
        std::process::exit(Outcome::Interrupted as i32);
    }
}

const REFIT: &str = "Run `calibrate fit` to regenerate it.";
const RETIRE: &str = "Remove the card, or fit the runs where they are now.";

/// A card that `--check` has looked at.
struct Checked {
    name: String,
    card: Option<Card>,
    /// Why it is out of date.
    reasons: Vec<String>,
    remedy: &'static str,
    /// Its manifest's gate; an orphan has none.
    gate: Option<Gate>,
}

impl Fit {
    pub fn run(self) -> Result<Outcome> {
        // Where no handler can be set, Ctrl-C still stops the process, and each file is still whole.
        let _ = ctrlc::set_handler(|| {
            IS_STOPPED.store(true, SeqCst);
            exit_if_stopped();
        });
        self.fitting.gate.check()?;
        let Folders { fits, reports } = &self.fitting.folders;
        let (mut checked, mut written, start) = (Vec::new(), Vec::new(), self.fitting.start.card()?);
        let flags = self.fitting.reading.flags(&self.fitting.options);
        let flags = start.as_ref().map_or(flags.clone(), |card| card.offering_model(&flags));
        let outcome = self.fitting.reading.for_each(&self.paths, &[fits, reports], &flags, |data| {
            match self.check {
                true => checked.push(self.check(data, start.as_ref())?),
                false => written.push(self.fit(data, start.as_ref())?),
            }
            Ok(Outcome::Success)
        })?;
        let results = if self.check { self.describe_checks(checked)? } else { self.fitting.describe_all(&written)? };
        let (outcomes, results): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        if results.iter().any(|result| result["report"].is_string()) {
            let index = report::publish_index(fits, reports)?;
            if !self.fitting.json && results.len() > 1 {
                output::print(&format!("All reports: {}\n", index.display()))?;
            }
        }
        if self.fitting.json {
            output::json(&results)?;
        }
        Ok(outcomes.into_iter().fold(outcome, Outcome::max))
    }

    fn fit(&self, data: &DataSet, start: Option<&Card>) -> Result<Written> {
        if self.code.command.is_empty() {
            data.model().check_prices().map_err(|error| error.in_file(data.model().origin()))?;
            return self.fitting.fit(data, start);
        }
        external::check_start(start)?;
        let (data, jobs) = (&data.for_code()?, self.code.jobs.unwrap_or(1));
        self.with_code(data, |code| {
            self.fitting.fit_by(data, |settings, bar| external::fit(data, code, jobs, settings, bar))
        })
    }

    fn with_code<T>(&self, data: &DataSet, action: impl FnOnce(&Code) -> Result<T>) -> Result<T> {
        let command = Command::new(&self.code, data, &IS_STOPPED)?;
        action(&|rows: &Rows, values: &Values| {
            RUNNING.fetch_add(1, SeqCst);
            let times = command.times(rows, values);
            RUNNING.fetch_sub(1, SeqCst);
            exit_if_stopped();
            times
        })
    }

    fn check(&self, data: &DataSet, start: Option<&Card>) -> Result<Checked> {
        let has_command = !self.code.command.is_empty();
        let data = &if has_command || !data.model().has_formula() { data.for_code()? } else { data.clone() };
        let Folders { fits, reports } = &self.fitting.folders;
        let path = Card::path_in(fits, data.name());
        let (mut reasons, card) =
            (Card::staleness(&path, data, &data.manifest().fit.settings()), Card::load(&path).ok());
        reasons.extend(card.as_ref().zip(start).and_then(|(card, start)| card.staleness_of_start(start)));
        let reported = card.as_ref().filter(|card| !card.settings.quick);
        reasons.extend(reported.and_then(|card| Pairing::of(card, reports).fault()).map(str::to_owned));
        if let Some(card) = card.as_ref().filter(|_| has_command && reasons.is_empty()) {
            reasons.extend(self.with_code(data, |code| external::staleness(card, data, code))?);
        }
        Ok(Checked { name: data.name().to_owned(), card, reasons, remedy: REFIT, gate: Some(data.manifest().gate) })
    }

    /// The other cards in the folder whose runs are gone.
    fn orphans(&self, checked: &[Checked]) -> Vec<Checked> {
        let fits = &self.fitting.folders.fits;
        let sources = Sources::of(fits, &self.paths);
        // A card with no record may be anyone's, so only the check of a whole directory answers for it.
        let is_of_directory = self.paths.iter().any(|path| path.is_dir() && !has_tables(path));
        let orphan = |card: Card| {
            let reason = match sources.lost(&card)? {
                Lost::GoneFrom(path) => format!("its runs are gone from {}", shown(&path)),
                Lost::Superseded => "its runs now make cards of other names".to_owned(),
                Lost::NotFound if is_of_directory => "its runs are gone: no table or folder has its name".to_owned(),
                Lost::NotFound => return None,
            };
            Some(Checked {
                name: card.name.clone(),
                card: Some(card),
                reasons: vec![reason],
                remedy: RETIRE,
                gate: None,
            })
        };
        let is_other = |card: &Card| checked.iter().all(|checked| checked.name != card.name);
        Card::all_in(fits).into_iter().filter(is_other).filter_map(orphan).collect()
    }

    fn describe_checks(&self, mut all: Vec<Checked>) -> Result<Vec<(Outcome, Value)>> {
        let any_has_groups = all.iter().flat_map(|checked| &checked.card).any(|card| card.runs.groups > 0);
        all.extend(self.orphans(&all));
        all.into_iter().map(|checked| self.describe_check(checked, any_has_groups)).collect()
    }

    fn describe_check(&self, checked: Checked, any_has_groups: bool) -> Result<(Outcome, Value)> {
        let Checked { name, card, reasons, remedy, gate } = checked;
        let path = Card::path_in(&self.fitting.folders.fits, &name);
        if !self.fitting.json {
            output::print(&match reasons.is_empty() {
                true => format!("{} is up to date\n", path.display()),
                false => format!("{} is out of date: {}. {remedy}\n", path.display(), reasons.join("; ")),
            })?;
        }
        let warnings = Vec::from_iter(card.as_ref().and_then(Card::staleness_warning));
        for warning in &warnings {
            output::labelled("warning", &format!("{}: {warning}. {remedy}", path.display()));
        }
        let gate =
            card.as_ref().zip(gate).map(|(card, gate)| (card, self.fitting.gate_of(card, &gate, any_has_groups)));
        if let Some((card, gate)) = gate.filter(|_| reasons.is_empty() && !self.fitting.json) {
            let has_failed = !card.gate_failures(&gate).is_empty();
            output::print(&summary::saved_verdict(
                card,
                has_failed || self.fitting.verbosity.detail() == Detail::Whole,
            ))?;
        }
        let (gated, gate) = gate.map_or((Outcome::Success, Value::Null), |(card, gate)| apply_gate(card, &gate));
        let outcome = if reasons.is_empty() { gated } else { Outcome::GateFailed };
        Ok((
            outcome,
            json!({
                "name": name,
                "card": path.display().to_string(),
                "current": reasons.is_empty(),
                "reasons": reasons,
                "warnings": warnings,
                "verdict": card.map(|card| card.verdict),
                "gate": gate,
            }),
        ))
    }
}
