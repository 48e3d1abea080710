//! The user's code as a command, which reads a CSV file of rows and prints their times.

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::caller::Values;
use super::rows::Rows;
use crate::error::{Error, ErrorKind, Result};
use crate::measure::command::Template;
use crate::measure::process::{self, Ending, Output};
use crate::read::dataset::DataSet;
use crate::text::{self, counted};

/// The name that stands for the file of rows.
const TABLE: &str = "table";
/// The output that is kept: so many bytes for each row, and so many more.
const ROW_BYTES: usize = 256;
const OTHER_BYTES: usize = 4 << 20;
/// The last lines of each output that an error shows, and the characters of each.
const SHOWN_LINES: usize = 8;
const SHOWN_CHARACTERS: usize = 200;

/// The command to fit and how to run it, and the flags of the same names.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "code"), command(about = None, long_about = None, next_help_heading = "Your own code"))]
#[non_exhaustive]
pub struct Options {
    /// How many calls of the command to run at once (default 1).
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "N", requires = "command"))]
    pub jobs: Option<usize>,
    /// Stop a call, and all that it started, after this long.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS", requires = "command", value_parser = crate::measure::options::timeout))]
    pub timeout: Option<Duration>,
    /// Your own cost model: a program that prints one time for each row of `{table}`. `{NAME}` is a coefficient's
    /// value. No shell runs it.
    #[cfg_attr(feature = "cli", arg(last = true, value_name = "COMMAND"))]
    pub command: Vec<String>,
}

/// A command whose [`Command::times`] is the [`Code`](super::Code) to fit.
pub struct Command<'s> {
    template: Template,
    timeout: Option<Duration>,
    rows: usize,
    stop: &'s AtomicBool,
}

impl<'s> Command<'s> {
    /// `data` is from [`DataSet::for_code`]. Setting `stop` ends the calls that are running, and cancels the fit.
    pub fn new(options: &Options, data: &DataSet, stop: &'s AtomicBool) -> Result<Self> {
        let coefficients = &data.input.coefficients;
        let names: Vec<_> = coefficients.iter().map(|own| own.name.to_string()).chain([TABLE.to_owned()]).collect();
        let mut is_named = vec![false; names.len()];
        let template = Template::with_places(&options.command, &mut |name, is_word| {
            let place = names.iter().rposition(|own| own == name);
            place.inspect(|&place| is_named[place] = true);
            let is_meant = is_word || data.model().coefficient_name(name).is_some();
            if place.is_none() && is_meant { Err(unknown(name, &names)) } else { Ok(place) }
        })?;
        if !is_named[coefficients.len()] {
            return Err(Error::usage("the command has no `{table}`, so it cannot know the rows to price").with_remedy(
                "Pass `{table}` where it takes a CSV file. Those rows are not in the order of your own file.",
            ));
        }
        let local = super::local::Local::new(&data.input, data.input.priors(), Vec::new());
        let free = local.responses.iter().flat_map(|response| &response.free);
        let unnamed: Vec<_> = free.filter(|&&level| !is_named[level]).map(|&level| &names[level]).collect();
        if let Some(first) = unnamed.first() {
            return Err(Error::usage(format!("no argument of the command names {}", text::names(&unnamed)))
                .with_remedy(format!(
                    "Pass a coefficient as `{{{first}}}`, hold it with `--fix`, or remove it from the model."
                )));
        }
        Ok(Self { template, timeout: options.timeout, rows: data.runs().len(), stop })
    }

    /// Runs the command once. Each line that is one number is a time, so a header or a log line does no harm.
    pub fn times(&self, rows: &Rows, values: &Values) -> Result<Vec<f64>> {
        let unwritable = |cause| Error::io("write", &std::env::temp_dir(), &cause);
        let mut table = tempfile::Builder::new().prefix("calibrate-").suffix(".csv").tempfile().map_err(unwritable)?;
        table.write_all(&rows.to_csv()).map_err(unwritable)?;
        let cells = values.values().map(|value| value.to_string().into_bytes());
        let arguments =
            self.template.filled(&Vec::from_iter(cells.chain([table.path().as_os_str().as_encoded_bytes().to_vec()])));
        let program = arguments[0].to_string_lossy();
        let output = process::run_keeping(OTHER_BYTES + ROW_BYTES * self.rows, &arguments, self.timeout, self.stop)
            .map_err(|cause| {
                Error::usage(format!("cannot run `{program}`: {cause}"))
                    .with_remedy("Check its path. There is no shell, so give each argument as a word of its own.")
            })?;
        let times: Vec<f64> = output.stdout.lines().filter_map(|line| line.trim().parse().ok()).collect();
        let (fault, remedy) = match output.ending {
            Ending::Stopped => return Err(Error::new(ErrorKind::Cancelled, "the call was cancelled")),
            Ending::TimedOut => ("ran out of time".to_owned(), "Raise `--timeout`."),
            Ending::Exited(status) if !status.success() => {
                (format!("ended with {status}"), "Correct the command, or give priors at which it works.")
            }
            Ending::Exited(_) if times.len() != self.rows => (
                format!("printed {} for {}", counted(times.len(), "time"), counted(self.rows, "row")),
                "Print one number on a line for each row of `{table}`, in their order, and no other line that is only a number.",
            ),
            Ending::Exited(_) => return Ok(times),
        };
        Err(Error::model(format!("`{program}` {fault}{}", shown(&output))).with_remedy(remedy))
    }
}

fn unknown(name: &str, names: &[String]) -> Error {
    let nearest = text::nearest(name, names.iter().map(String::as_str)).unwrap_or_default();
    Error::usage(format!("the command has `{{{name}}}`, which is no coefficient of these runs")).with_remedy(format!(
        "The nearest is `{{{nearest}}}`. A `per` coefficient has a name for each level, and columns are in `{{table}}`. \
         To pass braces on as they are, double them."
    ))
}

/// The end of what a command printed, without the characters that would steer a terminal.
fn shown(output: &Output) -> String {
    let end = |(name, text): (&str, &String)| {
        let lines = Vec::from_iter(text.lines().rev().filter(|line| !line.trim().is_empty()).take(SHOWN_LINES));
        let plain = |line: &&str| String::from_iter(line.chars().take(SHOWN_CHARACTERS)).replace(char::is_control, " ");
        let lines = String::from_iter(lines.iter().rev().map(|line| format!("\n    {}", plain(line))));
        if lines.is_empty() { lines } else { format!("\n  Its {name} ends:{lines}") }
    };
    [("output", &output.stdout), ("standard error", &output.stderr)].map(end).concat()
}
