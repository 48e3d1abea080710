//! The commands, and the flags that they all share.

use std::ffi::OsString;

use calibrate::{Error, ErrorKind, Result};
use clap::{CommandFactory, Parser, Subcommand};

use super::outcome::Outcome;
use super::output;
#[cfg(feature = "serve")]
use super::serve;
use super::{
    apply, check, chooser, completions, diff, drift, explain, export, fit, init, measure, models, predict, propose,
    schema, suggest,
};

/// Fits the constants of an accelerator's cost model to measured runs, and says which to trust.
#[derive(Parser)]
#[command(
    version,
    bin_name = "calibrate",
    max_term_width = 100,
    after_help = "Example:\n  calibrate fit measurements/\n\nExit status: 0 success, 1 a failed check or gate, 2 bad input or usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The number of threads, which changes no result (default: one for each core)
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(0..=1024), help_heading = "Running")]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Fit(fit::Fit),
    Predict(predict::Predict),
    Explain(explain::Explain),
    Check(check::Check),
    Models(models::Models),
    Diff(diff::Diff),
    Drift(drift::Drift),
    Apply(apply::Apply),
    Export(export::Export),
    Chooser(chooser::Chooser),
    Propose(propose::Propose),
    Suggest(suggest::Suggest),
    Measure(measure::Measure),
    #[cfg(feature = "serve")]
    Serve(serve::Serve),
    Init(init::Init),
    Completions(completions::Completions),
    Schema(schema::Schema),
}

/// The definition of every command and flag, from which the manual's reference is generated.
#[doc(hidden)]
pub fn definition() -> clap::Command {
    Cli::command()
}

/// Runs the `calibrate` command, whose own name is the first of `arguments`, and returns its exit status.
///
/// It is a whole program's `main`: it sets the global thread pool and the handler of Ctrl-C, and may exit.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    Cli::parse_from(arguments).run().inspect_err(output::error).unwrap_or(Outcome::BadInput) as u8
}

impl Cli {
    fn run(self) -> Result<Outcome> {
        // Long chains of mappings are evaluated recursively.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0).into()).stack_size(8 << 20);
        pool.build_global().map_err(|cause| {
            Error::new(ErrorKind::Usage, format!("cannot start threads: {cause}")).with_remedy("Lower `--threads`.")
        })?;
        match self.command {
            Command::Fit(command) => command.run(),
            Command::Predict(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Models(command) => command.run(),
            Command::Diff(command) => command.run(),
            Command::Drift(command) => command.run(),
            Command::Apply(command) => command.run(),
            Command::Export(command) => command.run(),
            Command::Chooser(command) => command.run(),
            Command::Propose(command) => command.run(),
            Command::Suggest(command) => command.run(),
            Command::Measure(command) => command.run(),
            #[cfg(feature = "serve")]
            Command::Serve(command) => command.run(),
            Command::Init(command) => command.run(),
            Command::Completions(command) => command.run(definition()),
            Command::Schema(command) => command.run(),
        }
    }
}
