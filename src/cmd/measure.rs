use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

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
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  calibrate measure candidates.csv --runs runs.csv -n 50 --model mine.toml -- ./simulate {m} {tile}\n  calibrate measure space.csv --runs runs.csv -n 50 --goal best --jobs 8 -- srun ./bench --tile={tile}\n\nThe time is the last number on the command's last line of output. Run it again to go on after a stop."
)]
pub struct Measure {
    /// The rows that could be measured; - is standard input
    candidates: PathBuf,
    /// The CSV file of runs, which is created or appended to
    #[arg(long, value_name = "FILE")]
    runs: PathBuf,
    /// Stop when that file holds this many runs, failed ones included
    #[arg(short = 'n', long, value_name = "N")]
    count: NonZeroUsize,
    /// What to choose the runs for
    #[arg(long, default_value = "card", ignore_case = true)]
    goal: Goal,
    /// How many commands to keep running
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: usize,
    /// End a command, and all that it started, after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Take the time from this regular expression's group, as in --time 'cycles: (\d+)'
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    time: Option<String>,
    /// The program and its arguments, with {column} for a candidate's cell; there is no shell
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    fitting: Fitting,
}

fn seconds(flag: &str) -> Result<Duration, &'static str> {
    let seconds = flag.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("write a number of seconds above 0")
}

/// Set by Ctrl-C, and once no command runs. Ctrl-C then exits at once.
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// A line on standard error for each run, of this many in all.
struct Lines(usize);

impl calibrate::Progress for Lines {
    fn finished(&self, run: &Finished) {
        let result = run.failure.as_ref().map(|why| format!("failed: {why}")).or(run.time.map(figure));
        let best = match run.best {
            Some(_) if run.best == run.time => " (the best so far)".to_owned(),
            Some(best) => format!(" (best so far: {})", figure(best)),
            None => String::new(),
        };
        let result = result.unwrap_or("stored, and left out of the fit".to_owned());
        output::note(&format!("[{}/{}] {}: {result}{best}", run.number, self.0, run.candidate));
    }

    fn note(&self, note: &str) {
        output::note(&format!("note: {note}"));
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
        let manifest = fitting.reading.manifest_beside(&[&self.runs, &self.candidates], &fitting.options)?;
        let (start, mut options) =
            (fitting.start.card()?, Options::new(&self.runs, self.count.get(), self.command.clone()));
        (options.goal, options.jobs, options.timeout, options.time) =
            (self.goal, self.jobs, self.timeout, self.time.clone());
        let campaign = Campaign::open(Arc::new(Table::read(&self.candidates)?), &manifest, start.as_ref(), options)?;
        let standings = match campaign.run(&Lines(self.count.get())) {
            Err(error) if error.kind() == ErrorKind::Cancelled => {
                output::note("Stopped. Every finished run is stored; run the same command to go on.");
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
                let Standings { runs, failed, best, .. } = &standings;
                let fit = fitted.as_ref().ok().map(|(_, result)| result);
                output::json(&json!({ "runs": runs, "failed": failed, "best": best, "fit": fit }))?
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
        let which = if standings.best.len() == 1 { "The best" } else { "Each group's best" };
        let mut summary =
            format!("{} holds {}{failed}. {which}:\n", self.runs.display(), counted(standings.runs, "run"));
        for run in &standings.best {
            let cells =
                run.iter().map(|(name, cell)| format!("{}={}", excerpt(name.as_bytes()), excerpt(cell.as_bytes())));
            summary += &format!("  {}\n", cells.collect::<Vec<_>>().join(" "));
        }
        summary
    }
}
