use std::path::PathBuf;

use calibrate::report::{self, Publication};
use calibrate::{Card, DataSet, FitOptions, Gate, Result, files};
use serde_json::{Value, json};

use super::input::Reading;
use super::outcome::Outcome;
use super::output::{self, Detail, Verbosity};
use super::progress::Bar;
use super::summary;

/// Fit each data set, and write its card and report
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  calibrate fit measurements/\n  calibrate fit runs.csv --measured us --group m,n,k\n  calibrate fit runs.csv --model roofline.toml --column 'seconds=ms * 1e-3'\n  calibrate fit measurements/ --check --fail-on reject --max-regret 0.05"
)]
pub struct Fit {
    /// Tables, or directories of them; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing, and fail if a card is out of date or was edited
    #[arg(long)]
    check: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    verbosity: Verbosity,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    options: FitOptions,
    #[command(flatten)]
    gate: Gate,
}

/// Where results go.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Folders {
    /// Where cards go
    #[arg(long, value_name = "DIR", default_value = "fits")]
    pub fits: PathBuf,
    /// Where reports go
    #[arg(long, value_name = "DIR", default_value = "reports")]
    pub reports: PathBuf,
}

impl Fit {
    pub fn run(self) -> Result<Outcome> {
        // Where no handler can be set, Ctrl-C still stops the process, and each file is still whole.
        let _ = ctrlc::set_handler(|| {
            let _paused = files::pause_writes();
            std::process::exit(130);
        });
        self.gate.check()?;
        let Folders { fits, reports } = &self.folders;
        let mut results = Vec::new();
        let outcome = self.reading.for_each(&self.paths, &[fits, reports], &self.options, |data| {
            let (outcome, result) = if self.check { self.check(data)? } else { self.fit(data)? };
            results.push(result);
            Ok(outcome)
        })?;
        if results.iter().any(|result| result["report"].is_string()) {
            let index = report::publish_index(fits, reports)?;
            if !self.json && results.len() > 1 {
                output::print(&format!("All reports: {}\n", index.display()))?;
            }
        }
        if self.json {
            output::json(&results)?;
        }
        Ok(outcome)
    }

    fn fit(&self, data: &DataSet) -> Result<(Outcome, Value)> {
        let (Folders { fits, reports }, settings) = (&self.folders, data.manifest().fit.settings());
        report::check_destination(data, &settings, fits, reports)?;
        if !settings.quick {
            report::check_index_destination(reports)?;
        }
        let calibration = calibrate::fit(data, &settings, &Bar::new(data.name()))?;
        let card = &calibration.card;
        let Publication { card: path, report, replaced, .. } = report::publish_card(&calibration, fits, reports)?;
        let page = report.map(|folder| folder.join("index.html").display().to_string());
        if !self.json {
            output::print(&summary::of(card, replaced.as_ref(), self.verbosity.detail()))?;
        }
        card.findings.iter().for_each(|finding| output::warning(&card.name, finding, self.verbosity.detail()));
        let earlier = reports.join(&card.name);
        if card.settings.quick && earlier.is_dir() {
            output::note(&format!(
                "note: {} is the report of an earlier fit; fit without --quick to renew it",
                earlier.display()
            ));
        }
        let (outcome, gate) = self.apply_gate(card, data);
        if !self.json {
            output::print(&format!(
                "  wrote {}{}\n\n",
                path.display(),
                page.as_ref().map(|page| format!(" and {page}")).unwrap_or_default()
            ))?;
        }
        let result = json!({
            "name": card.name,
            "verdict": card.verdict,
            "gate": gate,
            "model": card.model.name(),
            "drafted_formula": card.drafted_formula(),
            "correction": card.correction.as_ref().map(|correction| {
                json!({ "validated": correction.validated, "inputs": correction.inputs, "influence": correction.influence })
            }),
            "card": path.display().to_string(),
            "report": page,
            "runs": card.runs,
            "coefficients": card.coefficients,
            "metrics": card.metrics,
            "search": card.search,
            "replaced": replaced,
            "findings": card.findings,
        });
        Ok((outcome, result))
    }

    /// Says how the card fails its gate. The JSON is null where no gate is set.
    fn apply_gate(&self, card: &Card, data: &DataSet) -> (Outcome, Value) {
        let gate = self.gate.or(&data.manifest().gate);
        let note =
            |lead: &str, prose: &str| output::note(&output::wrapped(&format!("{lead}: {}: ", card.name), 4, prose));
        gate.warnings().iter().for_each(|warning| note("warning", warning));
        let failures = card.gate_failures(&gate);
        failures.iter().for_each(|failure| note("gate failed", failure));
        let outcome = if failures.is_empty() { Outcome::Success } else { Outcome::GateFailed };
        (outcome, gate.is_set().then(|| json!({ "passed": failures.is_empty(), "failures": failures })).into())
    }

    fn check(&self, data: &DataSet) -> Result<(Outcome, Value)> {
        let path = Card::path_in(&self.folders.fits, data.name());
        let reasons = Card::staleness(&path, data, &data.manifest().fit.settings());
        if !self.json {
            output::print(&match reasons.is_empty() {
                true => format!("{} is up to date\n", path.display()),
                false => format!(
                    "{} is out of date: {}. Run `calibrate fit` to regenerate it.\n",
                    path.display(),
                    reasons.join("; ")
                ),
            })?;
        }
        let warnings = Card::staleness_warnings(&path);
        for warning in &warnings {
            let prose = format!("{}: {warning}. Run `calibrate fit` to regenerate it.", path.display());
            output::note(&output::wrapped("warning: ", 4, &prose));
        }
        let card = Card::load(&path).ok();
        if let Some(card) = card.as_ref().filter(|_| reasons.is_empty() && !self.json) {
            let has_failed = !card.gate_failures(&self.gate.or(&data.manifest().gate)).is_empty();
            output::print(&summary::saved_verdict(card, has_failed || self.verbosity.detail() == Detail::Whole))?;
        }
        let (gated, gate) = card.as_ref().map_or((Outcome::Success, Value::Null), |card| self.apply_gate(card, data));
        let outcome = if reasons.is_empty() { gated } else { Outcome::GateFailed };
        Ok((
            outcome,
            json!({
                "name": data.name(),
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
