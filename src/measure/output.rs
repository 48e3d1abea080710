//! Finds the time, and any other columns, in what a command printed.

use std::ops::Range;
use std::process::ExitStatus;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::line::{Context, Doubt, time_in};
use super::process::{Ending, Output};
use super::results::{Cause, Failure, Results};
use super::run_file::Record;
use super::scan::{Found, longest_at, quantities_in};
use super::time_columns::TimeColumns;
use crate::error::{Error, Result};
use crate::read::formats::decode::without_escapes;
use crate::read::number::Decimal;
use crate::read::quantity::compiled;
use crate::text::{excerpt, same_name};

static THOUSANDS: LazyLock<Regex> = LazyLock::new(|| compiled(r"^[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}($|[^0-9])"));
/// The bytes that are read of the last line, or on each side of a match.
const LINE_BYTES: usize = 4096;

pub(super) struct Parser {
    /// All but the first can only come from JSON.
    columns: TimeColumns,
    time: Option<Regex>,
    decimal: Option<Decimal>,
}

impl Parser {
    pub fn new(columns: TimeColumns, time: Option<&str>, decimal: Option<Decimal>) -> Result<Self> {
        let compile = |time| RegexBuilder::new(time).multi_line(true).crlf(true).build();
        let time = time.map(compile).transpose().map_err(|cause| {
            Error::usage(format!("`--time` is no regular expression: {cause}"))
                .with_remedy(r"Put the time in brackets, as in --time 'cycles: (\d+)'.")
        })?;
        Ok(Self { columns, time, decimal })
    }

    /// The results of the candidate with these `settings`, or why its run failed. Output that may mean two things is an
    /// error, and says nothing of the candidate.
    pub fn results(&self, output: &Output, settings: &Record) -> Result<Result<Results, Failure>> {
        Ok(match output.ending {
            Ending::Exited(status) if status.success() => {
                self.read(&output.stdout, &output.stderr, settings)?.map_err(Failure::new)
            }
            Ending::Exited(status) => {
                Err(Failure::new(format!("it ended with {status}")).with_cause(cause_of(status, &output.stderr)))
            }
            Ending::TimedOut | Ending::Stopped => Err(Failure::new("it ran out of time").with_cause(Cause::Timeout)),
        })
    }

    fn read(&self, stdout: &str, stderr: &str, settings: &Record) -> Result<Result<Results, String>> {
        let [stdout, stderr] = [stdout, stderr].map(|text| without_escapes(text.as_bytes()));
        let [stdout, stderr] = [&stdout, &stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let last_line = stdout.rsplit(['\n', '\r']).map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
        let object = serde_json::from_str::<serde_json::Map<_, _>>(last_line).ok();
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let mut results: Results = object.iter().flatten().map(|(name, value)| (name.clone(), cell(value))).collect();
        let context = Context { column: &self.columns.names[0], unit: self.columns.stated[0], settings };
        let time = match &self.time {
            Some(time) => match [&stdout, &stderr].into_iter().find_map(|text| Match::last(time, text)) {
                Some(found) => Some(self.with_point(found.time(context)?, found.line)?),
                None => return Ok(Err("`--time` matches nothing that it printed".to_owned())),
            },
            None if object.is_some() => None,
            None => {
                let line = &last_line[last_line.ceil_char_boundary(last_line.len().saturating_sub(LINE_BYTES))..];
                let above = &stdout[..stdout.rfind(last_line).unwrap_or_default()];
                let above = &above[above.ceil_char_boundary(above.len().saturating_sub(LINE_BYTES))..];
                let unclear = |Doubt { why, expression, taken }| {
                    let taken =
                        taken.map(|text| format!(" if it is `{}`", excerpt(text.as_bytes()))).unwrap_or_default();
                    let remedy = format!(
                        "Say where the time is, as in --time '{expression}'{taken}. Output that lacks it is then a failure."
                    );
                    unclear(line, &why, &remedy)
                };
                match time_in(line, above, context).map_err(unclear)? {
                    None => return Ok(Err("its last line of output has no number".to_owned())),
                    time => time,
                }
            }
        };
        results.splice(0..0, time.map(|time| (context.column.to_owned(), time)));
        let lacking = self.columns.names.iter().find(|column| !results.iter().any(|(name, _)| same_name(name, column)));
        Ok(match lacking {
            Some(column) => {
                Err(format!("its last line is no JSON object with `{column}`; `--measured` names the time's key"))
            }
            None => Ok(results),
        })
    }

    /// If `1,5` were read unasked, a later `1,234` would be a thousand times too large.
    fn with_point(&self, time: String, line: &str) -> Result<String> {
        let numeral = time.split(|c: char| !c.is_ascii_digit() && !".,".contains(c)).next().unwrap_or_default();
        match self.decimal {
            _ if !numeral.contains(',') => Ok(time),
            Some(Decimal::Comma) => Ok(time.replace('.', "").replace(',', ".")),
            _ if THOUSANDS.is_match(&time) => Ok(time),
            _ => Err(unclear(
                line,
                &format!("`{numeral}` may have a decimal comma, or be several numbers"),
                "Add `--decimal comma`, or have the group of `--time` take one number.",
            )),
        }
    }
}

fn unclear(line: &str, why: &str, remedy: &str) -> Error {
    Error::usage(format!("cannot tell the time in this line, since {why}:\n    {}", excerpt(line.trim().as_bytes())))
        .with_remedy(remedy)
}

/// Whether something outside the command ended it. A shell or `srun` passes a signal on as 128 and its number.
fn cause_of(status: ExitStatus, stderr: &str) -> Cause {
    /// SIGHUP, SIGINT, SIGKILL and SIGTERM, which no fault of a program's own raises.
    const SENT: [i32; 4] = [1, 2, 9, 15];
    #[cfg(unix)]
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    #[cfg(not(unix))]
    let signal = None;
    let signal = signal.or(status.code().map(|code| code - 128));
    let slurm_says = |reason: &str| stderr.contains(&format!(" DUE TO {reason}"));
    match signal {
        _ if slurm_says("TIME LIMIT") => Cause::Timeout,
        _ if slurm_says("PREEMPTION") || slurm_says("NODE FAILURE") => Cause::Preempted,
        Some(signal) if SENT.contains(&signal) => Cause::Preempted,
        _ => Cause::Error,
    }
}

/// A match of `--time`, within the line around it.
struct Match<'t> {
    line: &'t str,
    whole: Range<usize>,
    group: Option<Range<usize>>,
}

impl<'t> Match<'t> {
    fn last(time: &Regex, text: &'t str) -> Option<Self> {
        let found = time.captures_iter(text).last()?;
        let (whole, group) = (found.get_match().range(), found.iter().skip(1).flatten().next());
        let around = group.map_or(whole.clone(), |group| group.range());
        let start = text[..around.start].rfind(['\n', '\r']).map_or(0, |before| before + 1);
        let end = text[around.end..].find(['\n', '\r']).map_or(text.len(), |after| around.end + after);
        let start = text.ceil_char_boundary(start.max(around.end.saturating_sub(LINE_BYTES)));
        let end = text.floor_char_boundary(end.min(around.end + LINE_BYTES));
        let within = |range: Range<usize>| range.start.clamp(start, end) - start..range.end.clamp(start, end) - start;
        let line = &text[start..end];
        let trimmed = |range: Range<usize>| {
            let from = range.end - line[range.clone()].trim_start().len();
            from..from + line[range].trim().len()
        };
        Some(Self { line, whole: within(whole), group: group.map(|group| trimmed(within(group.range()))) })
    }

    /// The whole quantity that the group is in, so that `took (\d+)` reads all of `took 1.2 s`. With no group, it is
    /// the match's last.
    fn time(&self, context: Context) -> Result<String> {
        let range = self.group.clone().unwrap_or(self.whole.clone());
        let mut all = quantities_in(self.line);
        all.retain(|found| found.range.start < range.end && range.start < found.range.end);
        let in_part = |text: &str| {
            let why = format!("`--time` takes only a part of `{text}`, which may be one number or several");
            unclear(self.line, &why, "Have the group take all of it, or match what stands on both sides of the group.")
        };
        let from_group = || longest_at(self.line, range.start).map_or(range.end, |(end, _)| end.max(range.end));
        let found = match &all[..] {
            [] => return Ok(self.line[range.start..from_group()].to_owned()),
            [found] => found,
            [.., found] if self.group.is_none() => found,
            _ => {
                let why = "the group of `--time` takes several numbers";
                return Err(unclear(self.line, why, "Put the brackets around the time alone."));
            }
        };
        let Found { range: own, text, .. } = found;
        let before = &self.line[own.start.min(range.start)..range.start];
        let after = &self.line[range.end..own.end.max(range.end)];
        let has_digits = |text: &str| text.contains(|c: char| c.is_ascii_digit());
        if found.quantity.is_none() {
            // The match may spell out what follows the number, as `(\d+)clk` does.
            let is_spelt = self.whole.end > range.end && !before.contains(':') && !after.contains(':');
            return Ok(if is_spelt { self.line[range].to_owned() } else { (*text).to_owned() });
        }
        if !found.may_be_several() {
            let takes_a_field = text.contains(':') && (before.contains(':') || after.contains(':'));
            return if takes_a_field { Err(in_part(text)) } else { Ok(found.cell()) };
        }
        let numeral_after = after.split(|c: char| !c.is_ascii_digit() && !" ,".contains(c)).next().unwrap_or_default();
        let are_cells =
            |text: &str| !context.echoes(text.split([' ', ',']).filter(|part| !part.is_empty())).contains(&false);
        let is_parted = |beyond: &str, is_matched: bool| is_matched || are_cells(beyond);
        match (has_digits(before), has_digits(numeral_after)) {
            (false, false) => Ok(found.cell()),
            (true, _) if !is_parted(before, self.whole.start < range.start) => Err(in_part(text)),
            (_, true) if !is_parted(numeral_after, self.whole.end > range.end) => Err(in_part(text)),
            (_, true) => Ok(self.line[range].to_owned()),
            (true, false) => Ok(self.line[range.start..own.end].to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::time_columns::FileUnit;
    use super::*;

    /// What is stored under `us` for the candidate `kernel=gemm tile=8`: a number, `failed`, or else the error.
    fn stored(expression: Option<&str>, stdout: &str) -> Result<String> {
        let settings = [("kernel", "gemm"), ("tile", "8")].map(|(name, cell)| (name.to_owned(), cell.into())).into();
        let columns = TimeColumns::named("us");
        let read = Parser::new(columns.clone(), expression, None)?.read(stdout, "took 7 s", &settings)?;
        let Ok(results) = read else { return Ok("failed".to_owned()) };
        let Ok(results) = columns.stored(&results, &mut FileUnit::Unknown, None)? else {
            return Ok("failed".to_owned());
        };
        Ok(results.into_iter().find(|(name, _)| same_name(name, "us")).unwrap().1)
    }

    #[test]
    fn an_ordinary_last_line_gives_its_time_in_the_columns_unit() {
        for (stdout, expected) in [
            ("1234", "1234"),
            ("9\nrun-3 took 1.5e-3s (fp32).\r\n\n", "1500"),
            ("50%\r\x1b[32mcycles=120\x1b[0m", "120"),
            ("it took 12.", "12"),
            ("Result of the run: 12.5", "12.5"),
            ("gemm,8,128", "128"),
            ("built in 3 s\n128", "128"),
            ("gemm 8 0.25", "0.25"),
            ("M=64 N=32 0.25", "0.25"),
            ("8", "8"),
            ("tile=8 ms=12.5", "12500"),
            ("time=8 tile=8", "8"),
            ("size 64 time 3.5", "3.5"),
            ("took 2.5 ms on 16 cores", "2500"),
            ("[3/10] 2.5 ms/iter, 80 GB/s, 1.2 TFLOPS", "2500"),
            ("2026-03-01 10:00:07,120 INFO finished in 3 s", "3000000"),
            ("[10:00:07] Time (ms): 3", "3000"),
            ("max error 1e-6, 0 failed, time 4 us", "4"),
            ("5000 cycles, 2.5 us", "2.5"),
            ("time: 12 min: 10 max: 14", "12"),
            ("real\t2m5.25s", "125250000"),
            ("elapsed 0:00:03.5", "3500000"),
            ("7.5 ± 0.2 ms", "7500"),
            ("2_000_000", "2000000"),
            ("time: 1,234.5 ns", "1.2345"),
            ("2.5k", "2500"),
            ("time.......12", "12"),
            (r#"{"US": 4.5, "bytes": 9}"#, "4.5"),
            (r#"{"us": "1.2 s"}"#, "1200000"),
        ] {
            assert_eq!(stored(None, stdout).map_err(|error| error.to_string()).as_deref(), Ok(expected), "{stdout}");
        }
    }

    #[test]
    fn output_with_no_time_is_a_failure() {
        for stdout in ["", "12\ndone", "size 64 time nan", "time -1", "0", "0 ms", r#"{"ms": 3}"#, r#"{"us": null}"#] {
            assert_eq!(stored(None, stdout).unwrap(), "failed", "{stdout}");
        }
    }

    #[test]
    fn a_line_that_may_mean_two_things_is_an_error() {
        for stdout in [
            "12,345 us",
            "1,5 ms",
            "2 500 000",
            "8 125",
            "64 12.5",
            "min 3 ms, max 5 ms",
            "3.1 3.4 3.2 ms",
            "time: 3.1 3.4",
            "3-5 ms",
            "took 2:03",
            "took 1.5m",
            "fatal: no device 3",
            "CUDA error 700",
            "out of memory: 42",
            "no such device: 3",
            "2.500.000",
            "ValueError: 12",
            "timed out after 30 s",
            "could not open device 1",
            "finished at 12:30:05",
            "3 warnings",
            "97%",
            "gflops=340.2",
            "checksum: 48213",
            "max error: 0.0012",
            "took 3 ms\nresult: 7",
            "80 GB/s",
            "900 cycles",
            r#"{"us": "3 apples"}"#,
        ] {
            assert!(stored(None, stdout).is_err(), "{stdout}: {:?}", stored(None, stdout));
        }
    }

    #[test]
    fn the_expression_that_an_error_suggests_reads_the_line() {
        for (stdout, expected) in [
            ("12,345 us", "12345"),
            ("2 500 000", "2500000"),
            ("64 12.5", "12.5"),
            ("min 3 ms, max 5 ms", "3000"),
            ("mean=4 stddev=0.2", "4"),
            ("BM_gemm 3000 ns 1200 ns 56", "3"),
            ("took 3 ms\ngflops=9", "3000"),
            ("Simulation finished at tick 125", "125"),
        ] {
            let error = stored(None, stdout).unwrap_err();
            let expression = error.remedy().unwrap().split('\'').nth(1);
            assert_eq!(stored(expression, stdout).unwrap(), expected, "{expression:?}");
        }
    }

    #[test]
    fn an_expression_reads_the_whole_quantity_of_its_last_match_and_then_looks_at_standard_error() {
        for (expression, stdout, expected) in [
            (r"^total: (\S+)$", "total: 1\r\ntotal: 12,345\r\n3 left", "12345"),
            (r"took (\d+)", "", "7000000"),
            (r"cycles: \d+", "cycles: 8, of 9", "8"),
            (r"in (\d+)", "error 3, in 1.25 ms", "1250"),
            (r"in (.*)", "in 1.25 ms", "1250"),
            (r"in ([\d.]+) m?s", "in 1.25 s", "1250000"),
            (r"([\d.]+)s$", "real 1m2.5s", "62500000"),
            (r",(\d+)$", "64,125", "125"),
            (r"(\S+)elapsed", "0.01user 0:02.50elapsed", "2500000"),
            (r"(\d+)clk", "90clk", "90"),
            (r"time (\S+)", "time failed", "failed"),
        ] {
            assert_eq!(stored(Some(expression), stdout).unwrap(), expected, "{expression}");
        }
        for (expression, stdout) in [(r"t=(\d+)", "t=12,345"), (r"t=(\d+)", "t=0:02:03"), (r"t=(\S+)", "t=1,5")] {
            assert!(stored(Some(expression), stdout).is_err(), "{expression} {stdout}");
        }
    }
}
