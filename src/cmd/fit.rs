use std::path::PathBuf;

use calibrate::internal::files;
use calibrate::{Card, DataSet, Result, report};
use serde_json::{Value, json};

use super::fitting::{Fitting, Folders, apply_gate};
use super::outcome::Outcome;
use super::output::{self, Detail};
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
    #[command(flatten)]
    fitting: Fitting,
}

impl Fit {
    pub fn run(self) -> Result<Outcome> {
        // Where no handler can be set, Ctrl-C still stops the process, and each file is still whole.
        let _ = ctrlc::set_handler(|| {
            let _paused = files::pause_writes();
            std::process::exit(130);
        });
        self.fitting.gate.check()?;
        let Folders { fits, reports } = &self.fitting.folders;
        let (mut results, mut written, start) = (Vec::new(), Vec::new(), self.fitting.start.card()?);
        let flags = self.fitting.reading.flags(&self.fitting.options);
        let flags = start.as_ref().map_or(flags.clone(), |card| card.offering_model(&flags));
        let outcome = self.fitting.reading.for_each(&self.paths, &[fits, reports], &flags, |data| {
            match self.check {
                true => results.push(self.check(data, start.as_ref())?),
                false => written.push(self.fitting.fit(data, start.as_ref())?),
            }
            Ok(Outcome::Success)
        })?;
        results.extend(self.fitting.describe_all(&written)?);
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

    fn check(&self, data: &DataSet, start: Option<&Card>) -> Result<(Outcome, Value)> {
        let path = Card::path_in(&self.fitting.folders.fits, data.name());
        let (mut reasons, card) =
            (Card::staleness(&path, data, &data.manifest().fit.settings()), Card::load(&path).ok());
        reasons.extend(card.as_ref().zip(start).and_then(|(card, start)| card.staleness_of_start(start)));
        if !self.fitting.json {
            output::print(&match reasons.is_empty() {
                true => format!("{} is up to date\n", path.display()),
                false => format!(
                    "{} is out of date: {}. Run `calibrate fit` to regenerate it.\n",
                    path.display(),
                    reasons.join("; ")
                ),
            })?;
        }
        let warnings = Vec::from_iter(card.as_ref().and_then(Card::staleness_warning));
        for warning in &warnings {
            let prose = format!("{}: {warning}. Run `calibrate fit` to regenerate it.", path.display());
            output::note(&output::wrapped("warning: ", 4, &prose));
        }
        let gate = self.fitting.gate.or(&data.manifest().gate);
        if let Some(card) = card.as_ref().filter(|_| reasons.is_empty() && !self.fitting.json) {
            let has_failed = !card.gate_failures(&gate).is_empty();
            output::print(&summary::saved_verdict(
                card,
                has_failed || self.fitting.verbosity.detail() == Detail::Whole,
            ))?;
        }
        let (gated, gate) = card.as_ref().map_or((Outcome::Success, Value::Null), |card| apply_gate(card, &gate));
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
