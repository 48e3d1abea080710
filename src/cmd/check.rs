use std::path::PathBuf;

use calibrate::internal::FitOptions;
use calibrate::internal::text::counted;
use calibrate::{Finding, FindingKind, Result};
use serde_json::json;

use super::input::Reading;
use super::outcome::Outcome;
use super::output::{self, Verbosity};

/// Audit the runs against a quick fit, and write nothing
///
/// It exits 1 on the findings `mixed_units`, `summary_rows`, `above_peak`, `flat_response`, `time_limit`,
/// `noisy_repeats` and `outlier`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate check measurements/ --allow above_peak")]
// Here `--allow` names a kind of finding.
#[command(mut_arg("allow_column", |arg| arg.long("allow-column")))]
pub struct Check {
    /// Tables, or directories of them; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Accept this kind of finding (repeatable)
    #[arg(long, value_name = "KIND", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    allow: Vec<FindingKind>,
    /// Print JSON, with the file and line of up to 1,000 rows for each finding
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    verbosity: Verbosity,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    options: FitOptions,
}

impl Check {
    pub fn run(self) -> Result<Outcome> {
        let fails = |finding: &Finding| finding.kind.fails_check() && !self.allow.contains(&finding.kind);
        let mut results = Vec::new();
        let outcome = self.reading.for_each(&self.paths, &["reports".as_ref()], &self.reading.flags(&self.options), |data| {
            let findings = calibrate::audit(data, &data.manifest().fit.settings(), &())?;
            let passed = !findings.iter().any(fails);
            if self.json {
                let describe = |finding: &Finding| json!({ "kind": finding.kind, "message": finding.message, "headline": finding.headline, "remedy": finding.remedy, "fails": fails(finding), "rows": finding.rows });
                results.push(json!({ "name": data.name(), "passed": passed, "findings": findings.iter().map(describe).collect::<Vec<_>>() }));
            } else {
                let verdict = if passed { "passed" } else { "failed" };
                output::print(&format!("{}: {verdict}, with {} in {}\n", data.name(), counted(findings.len(), "finding"), counted(data.kinds().iter().map(|(_, own)| own.times().len()).sum(), "run")))?;
                for finding in &findings {
                    let lead = if fails(finding) { "  FAIL " } else { "  note " };
                    output::print(&(output::described(lead, lead.len(), finding, self.verbosity.detail()) + "\n"))?;
                }
            }
            Ok(if passed { Outcome::Success } else { Outcome::GateFailed })
        })?;
        if self.json {
            output::json(&results)?;
        }
        Ok(outcome)
    }
}
