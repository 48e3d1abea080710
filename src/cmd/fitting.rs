//! What `fit` and `measure` share: the flags of a fit, and writing its card and report.

use std::path::PathBuf;

use calibrate::report::{self, Publication};
use calibrate::{Card, DataSet, FitOptions, Gate, Result, WarmStart};
use serde_json::{Value, json};

use super::input::{Reading, Start};
use super::outcome::Outcome;
use super::output::{self, Verbosity};
use super::progress::Bar;
use super::summary;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Fitting {
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub verbosity: Verbosity,
    #[command(flatten)]
    pub start: Start,
    #[command(flatten)]
    pub folders: Folders,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub options: FitOptions,
    #[command(flatten)]
    pub gate: Gate,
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

impl Fitting {
    pub fn fit(&self, data: &DataSet, start: Option<&Card>) -> Result<(Outcome, Value)> {
        let (Folders { fits, reports }, settings) = (&self.folders, data.manifest().fit.settings());
        report::check_destination(data, &settings, fits, reports)?;
        if !settings.quick {
            report::check_index_destination(reports)?;
        }
        let bar = Bar::new(data.name());
        let start = start.map(|card| WarmStart::new(data, card, &settings, &bar)).transpose()?;
        let calibration = match &start {
            Some(start) => start.fit(&settings, &bar)?,
            None => calibrate::fit(data, &settings, &bar)?,
        };
        drop(bar);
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
            "from": card.from,
        });
        Ok((outcome, result))
    }

    /// Says how the card fails its gate. The JSON is null where no gate is set.
    pub fn apply_gate(&self, card: &Card, data: &DataSet) -> (Outcome, Value) {
        let gate = self.gate.or(&data.manifest().gate);
        let note =
            |lead: &str, prose: &str| output::note(&output::wrapped(&format!("{lead}: {}: ", card.name), 4, prose));
        gate.warnings().iter().for_each(|warning| note("warning", warning));
        let failures = card.gate_failures(&gate);
        failures.iter().for_each(|failure| note("gate failed", failure));
        let outcome = if failures.is_empty() { Outcome::Success } else { Outcome::GateFailed };
        (outcome, gate.is_set().then(|| json!({ "passed": failures.is_empty(), "failures": failures })).into())
    }
}
