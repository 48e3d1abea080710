use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use calibrate::internal::files;
use calibrate::internal::text::{counted, excerpt, figure};
use calibrate::measure::{Campaign, Finished, Options, Standings};
use calibrate::suggest::Goal;
use calibrate::{ErrorKind, Result, Table, report};
use serde_json::json;

use super::fitting::Fitting;
use super::outcome::Outcome;
use super::output;

/// Run a command for the candidates most worth measuring, store the runs, and fit them
///
/// The time is read from the command's last line of output, with its unit. After a stop, run the same command again to
/// continue.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  calibrate measure candidates.csv --runs runs.csv -n 50 --model mine.toml -- ./simulate {m} {tile}\n  calibrate measure space.csv --runs runs.csv -n 50 --goal best -j 8 -- srun ./bench --tile={tile}\n  calibrate measure plans.csv --runs runs.csv -n 200 --for f_fill,f_drain --precision 0.05 \\\n    -- ./simulate {label}"
)]
pub struct Measure {
    /// The rows that could be measured; `-` is standard input
    candidates: PathBuf,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    fitting: Fitting,
}

/// Set by Ctrl-C, and once no command runs. Ctrl-C then exits at once.
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// The columns at which a line of progress is cut. It is a little over the width of prose, so that a label and a few
/// sizes fit.
const PROGRESS_WIDTH: usize = 110;

/// A line on standard error for each run.
struct Lines {
    total: usize,
    /// Whether to give the best time of each run's group, which matters only when that is the goal.
    shows_best: bool,
}

impl calibrate::Progress for Lines {
    fn finished(&self, run: &Finished) {
        let result = match (&run.failure, run.time) {
            (Some(_), _) => "failed".to_owned(),
            (None, Some(time)) => figure(time),
            (None, None) => "stored, not fitted".to_owned(),
        };
        let best = match run.best.filter(|_| self.shows_best) {
            Some(_) if run.best == run.time => " (best so far)".to_owned(),
            Some(best) => format!(" (best: {})", figure(best)),
            None => String::new(),
        };
        let why = run.failure.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        let line = format!("[{}/{}] {result}{best}  {}{why}", run.number, self.total, run.candidate);
        match line.chars().count() > PROGRESS_WIDTH {
            true => output::note(&String::from_iter(line.chars().take(PROGRESS_WIDTH - 1).chain(['…']))),
            false => output::note(&line),
        }
    }

    fn note(&self, note: &str) {
        output::labelled("note", note);
    }

    fn is_cancelled(&self) -> bool {
        IS_ENDING.load(Ordering::Relaxed)
    }
}

impl Measure {
    pub fn run(self) -> Result<Outcome> {
        // Where no handler can be set, Ctrl-C still ends the process, and with it the commands.
        let _ = ctrlc::set_handler(|| {
            if IS_ENDING.swap(true, Ordering::Relaxed) {
                let _paused = files::pause_writes();
                std::process::exit(Outcome::Interrupted as i32);
            }
        });
        let fitting = &self.fitting;
        fitting.gate.check()?;
        let flags = fitting.reading.flags(&fitting.options);
        let manifest = flags.over_file(fitting.reading.manifest.as_deref(), &[&self.options.runs, &self.candidates])?;
        let (start, options) = (fitting.start.card()?, self.options.clone());
        let campaign = Campaign::open(Arc::new(Table::read(&self.candidates)?), &manifest, start.as_ref(), options)?;
        campaign.check_reports(&fitting.folders.reports)?;
        let lines = Lines { total: self.options.count, shows_best: self.options.goal == Goal::Best };
        let standings = match campaign.run(&lines) {
            Err(error) if error.kind() == ErrorKind::Cancelled => {
                output::note("Stopped. All finished runs are stored. Run the same command again to continue.");
                return Ok(Outcome::Interrupted);
            }
            standings => standings?,
        };
        IS_ENDING.store(true, Ordering::Relaxed);

        let fit = || {
            let (outcome, result) = fitting.describe(&fitting.fit(&campaign.data_set()?, start.as_ref())?)?;
            if result["report"].is_string() {
                report::publish_index(&fitting.folders.fits, &fitting.folders.reports)?;
            }
            Ok((outcome, result))
        };
        // The runs are worth showing even if they cannot be fitted.
        let fitted: Result<_> = fit();
        match fitting.json {
            true => {
                let mut result = json!(standings);
                result["fit"] = json!(fitted.as_ref().ok().map(|(_, result)| result));
                output::json(&result)?
            }
            false => output::print(&self.summary(&standings, &campaign))?,
        }
        fitted.map(|(outcome, _)| outcome)
    }

    fn summary(&self, standings: &Standings, campaign: &Campaign) -> String {
        let failed = match standings.failed {
            0 => String::new(),
            count => format!(", of which {count} failed (see {})", campaign.log().display()),
        };
        let held = format!("{} holds {}{failed}.", self.options.runs.display(), counted(standings.runs, "run"));
        if !standings.constants.is_empty() {
            return standings
                .constants
                .iter()
                .fold(held + "\n", |summary, constant| format!("{summary}  {constant}\n"));
        }
        let which = if standings.best.len() == 1 { "The best" } else { "Each group's best" };
        let mut summary = format!("{held} {which}:\n");
        for ((run, &is_confirmed), &compared) in
            standings.best.iter().zip(&standings.confirmed).zip(&standings.compared)
        {
            let cells = run
                .iter()
                .filter(|(name, _)| campaign.is_shown(name))
                .map(|(name, cell)| format!("{}={}", excerpt(name.as_bytes()), excerpt(cell.as_bytes())));
            let doubt = match (compared, is_confirmed) {
                (1, _) => "  (the only one timed in its group)",
                (_, false) => "  (not confirmed by a repeat; raise -n)",
                (_, true) => "",
            };
            summary += &(output::wrapped("  ", 6, &(cells.collect::<Vec<_>>().join(" ") + doubt)) + "\n");
        }
        summary
    }
}
