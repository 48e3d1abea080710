use std::path::PathBuf;

use calibrate::Result;
use calibrate::diff::TOLERANCE;
use calibrate::drift::{self, Build, Options};
use calibrate::internal::FitOptions;
use serde::Serialize;

use super::fitting::Folders;
use super::input::{Reading, Start};
use super::outcome::Outcome;
use super::output;
use super::progress::Bar;

/// Say where times moved between builds, and which constants explain it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  calibrate drift monday.csv tuesday.csv wednesday.csv\n  \
                        calibrate drift v1/ v2/ --measured time_ms")]
pub struct Drift {
    /// Each build's table or directory, oldest first
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Ignore changes up to this fraction
    #[arg(long, value_name = "FRACTION", default_value_t = TOLERANCE, allow_negative_numbers = true)]
    tolerance: f64,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    start: Start,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    options: FitOptions,
}

#[derive(Serialize)]
struct Plotted<'d> {
    #[serde(flatten)]
    drift: &'d drift::Drift,
    plot: Option<String>,
}

impl Drift {
    pub fn run(self) -> Result<Outcome> {
        let (Folders { fits, reports }, flags) = (&self.folders, self.reading.flags(&self.options));
        let mut options = Options::default();
        (options.tolerance, options.start) = (self.tolerance, self.start.card()?);
        let flags = options.start.as_ref().map_or(flags.clone(), |card| card.offering_model(&flags));
        let read = |path: &PathBuf| {
            let build = Build::read(path, &[fits, reports], self.reading.manifest.as_deref(), &flags)?;
            let lead = format!("warning: {}: ", path.display());
            build.warnings.iter().for_each(|warning| output::note(&output::wrapped(&lead, 4, warning)));
            Ok(build)
        };
        let builds: Vec<_> = self.paths.iter().map(read).collect::<Result<_>>()?;
        let drift = drift::drift(&builds, &options, &Bar::new("drift"))?;
        let plot = (!self.options.settings().quick).then(|| drift.publish(reports)).transpose()?;
        let plot = plot.map(|path| path.display().to_string());
        match self.json {
            true => output::json(&Plotted { drift: &drift, plot })?,
            false => {
                output::print(&format!("{drift}{}", plot.map(|path| format!("wrote {path}\n")).unwrap_or_default()))?
            }
        }
        Ok(if drift.moved { Outcome::GateFailed } else { Outcome::Success })
    }
}
