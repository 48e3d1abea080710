//! What `fit` and `measure` share: the flags of a fit, and writing its card and report.

use std::path::PathBuf;

use calibrate::internal::FitOptions;
use calibrate::report::{self, Publication};
use calibrate::{Calibration, Card, DataSet, Gate, Result, Settings};
use serde_json::{Value, json};

use super::input::{Reading, Start};
use super::outcome::Outcome;
use super::output::{self, Detail, Verbosity};
use super::progress::Bar;
use super::{overview, summary};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Fitting {
    /// Print JSON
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
    /// The folder for cards
    #[arg(long, value_name = "DIR", default_value = "fits")]
    pub fits: PathBuf,
    /// The folder for reports
    #[arg(long, value_name = "DIR", default_value = "reports")]
    pub reports: PathBuf,
}

/// A card that has been written, with its manifest's gate.
pub struct Written {
    card: Card,
    publication: Publication,
    gate: Gate,
}

impl Written {
    fn page(&self) -> Option<String> {
        self.publication.report.as_ref().map(|folder| folder.join("index.html").display().to_string())
    }
}

impl Fitting {
    pub fn fit(&self, data: &DataSet, start: Option<&Card>) -> Result<Written> {
        self.fit_by(data, |settings, bar| calibrate::fit_from(start, data, settings, bar))
    }

    /// Checks where the card and report go, makes the `fit`, and writes them.
    pub fn fit_by(&self, data: &DataSet, fit: impl FnOnce(&Settings, &Bar) -> Result<Calibration>) -> Result<Written> {
        let (Folders { fits, reports }, settings) = (&self.folders, data.manifest().fit.settings());
        report::check_destination(data, &settings, fits, reports)?;
        if !settings.quick {
            report::check_index_destination(reports)?;
        }
        let bar = Bar::new(data.name());
        let calibration = fit(&settings, &bar)?;
        drop(bar);
        let publication = report::publish_card(&calibration, fits, reports)?;
        Ok(Written { card: calibration.card, publication, gate: data.manifest().gate })
    }

    /// The limits that a card must meet. Flags are for all the data sets of the command, and so is `--manifest`.
    pub fn gate_of(&self, card: &Card, of_manifest: &Gate, any_has_groups: bool) -> Gate {
        match self.reading.manifest {
            Some(_) => card.gate_among(&self.gate.or(of_manifest), &Gate::default(), any_has_groups),
            None => card.gate_among(&self.gate, of_manifest, any_has_groups),
        }
    }

    /// Prints a card's summary and all its findings.
    pub fn describe(&self, written: &Written) -> Result<(Outcome, Value)> {
        self.describe_among(written, false)
    }

    fn describe_among(&self, written: &Written, any_has_groups: bool) -> Result<(Outcome, Value)> {
        let (Written { card, publication, .. }, detail) = (written, self.verbosity.detail());
        if !self.json {
            output::print(&summary::of(card, publication.replaced.as_ref(), detail))?;
        }
        card.findings.iter().for_each(|finding| output::warning(&card.name, finding, detail));
        let concluded = self.conclude(written, any_has_groups);
        if !self.json {
            let page = written.page().map(|page| format!(" and {page}")).unwrap_or_default();
            output::print(&format!("  wrote {}{page}\n\n", publication.card.display()))?;
        }
        Ok(concluded)
    }

    /// Describes one card. Several get a row each, and only the warnings to act on, unless the output is verbose.
    pub fn describe_all(&self, all: &[Written]) -> Result<Vec<(Outcome, Value)>> {
        let any_has_groups = all.iter().any(|written| written.card.runs.groups > 0);
        if all.len() < 2 || self.verbosity.detail() == Detail::Whole {
            return all.iter().map(|written| self.describe_among(written, any_has_groups)).collect();
        }
        if !self.json {
            output::print(&overview::of(&all.iter().map(|written| &written.card).collect::<Vec<_>>()))?;
        }
        let warn_and_conclude = |written: &Written| {
            let card = &written.card;
            card.warnings().for_each(|finding| output::warning(&card.name, finding, Detail::Brief));
            self.conclude(written, any_has_groups)
        };
        let concluded = all.iter().map(warn_and_conclude).collect();
        if !self.json {
            let fits = self.folders.fits.display();
            output::print(&format!("Wrote {} cards to {fits}. Add --verbose for each one's summary.\n", all.len()))?;
        }
        Ok(concluded)
    }

    /// Applies the gate, and gives the result as JSON.
    fn conclude(&self, written: &Written, any_has_groups: bool) -> (Outcome, Value) {
        let Written { card, publication: Publication { card: path, replaced, .. }, gate } = written;
        let (outcome, gate) = apply_gate(card, &self.gate_of(card, gate, any_has_groups));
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
            "report": written.page(),
            "runs": card.runs,
            "coefficients": card.coefficients,
            "metrics": card.metrics,
            "search": card.search,
            "replaced": replaced,
            "findings": card.findings,
            "from": card.from,
            "observed": card.observed,
            "kinds": summary::kinds_as_json(card),
        });
        (outcome, result)
    }
}

/// Says how the card fails its gate. The JSON is null where no gate is set.
pub fn apply_gate(card: &Card, gate: &Gate) -> (Outcome, Value) {
    let note = |lead: &str, prose: &str| output::note(&output::wrapped(&format!("{lead}: {}: ", card.name), 4, prose));
    gate.warnings().iter().for_each(|warning| note("warning", warning));
    let failures = card.gate_failures(gate);
    failures.iter().for_each(|failure| note("gate failed", failure));
    let outcome = if failures.is_empty() { Outcome::Success } else { Outcome::GateFailed };
    (outcome, gate.is_set().then(|| json!({ "passed": failures.is_empty(), "failures": failures })).into())
}
