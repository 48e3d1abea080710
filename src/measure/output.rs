//! Finds the time, and any other columns, in what a command printed.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::process::{Ending, Output};
use super::results::{Results, check_times};
use crate::error::{Error, Result};

fn compiled(expression: &str) -> Regex {
    Regex::new(expression).expect("a valid expression")
}

static COLOUR: LazyLock<Regex> = LazyLock::new(|| compiled(r"\x1b\[[0-9;?]*[A-Za-z]"));
/// A number that is not the end of a word such as `fp32`, with any others that commas join to it.
static NUMERAL: LazyLock<Regex> = LazyLock::new(|| {
    compiled(r"(?:^|[^\w.])(-?(?:[0-9]|\.[0-9])(?:[0-9]|[.,][0-9]|\.?[eE][-+]?[0-9])*|(?i:nan|inf)\b)( ?[[:alpha:]µ])?")
});
static THOUSANDS: LazyLock<Regex> = LazyLock::new(|| compiled(r"^[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?$"));

pub(super) struct Parser {
    /// The columns that the time is made of. All but the first can only come from JSON.
    columns: Vec<String>,
    time: Option<Regex>,
}

impl Parser {
    pub fn new(columns: Vec<String>, time: Option<&str>) -> Result<Self> {
        let compile = |time| RegexBuilder::new(time).multi_line(true).crlf(true).build();
        let time = time.map(compile).transpose().map_err(|cause| {
            Error::usage(format!("`--time` is no regular expression: {cause}"))
                .with_remedy(r"Put the time in brackets, as in --time 'cycles: (\d+)'.")
        })?;
        Ok(Self { columns, time })
    }

    /// The results, or why the run failed.
    pub fn results(&self, output: &Output) -> Result<Results, String> {
        match output.ending {
            Ending::Exited(status) if status.success() => self.read(&output.stdout, &output.stderr),
            Ending::Exited(status) => Err(format!("it ended with {status}")),
            Ending::TimedOut | Ending::Stopped => Err("it ran out of time".to_owned()),
        }
    }

    fn read(&self, stdout: &str, stderr: &str) -> Result<Results, String> {
        let [stdout, stderr] = [stdout, stderr].map(|text| COLOUR.replace_all(text, ""));
        let last_line = stdout.rsplit(['\n', '\r']).map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
        let object = serde_json::from_str::<serde_json::Map<_, _>>(last_line).ok();
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let mut results: Results = object.iter().flatten().map(|(name, value)| (name.clone(), cell(value))).collect();
        let time = match &self.time {
            Some(time) => Some(
                matched(time, &stdout)
                    .or_else(|| matched(time, &stderr))
                    .ok_or("`--time` matches nothing that it printed")?,
            ),
            None if object.is_some() => None,
            None => Some(last_number(last_line)?),
        };
        results.splice(0..0, time.map(|time| (self.columns[0].clone(), time)));
        check_times(&results, &self.columns, "its last line is no JSON object with")?;
        Ok(results)
    }
}

/// The first group of the last match, or else the last number in it.
fn matched(time: &Regex, text: &str) -> Option<String> {
    let found = time.captures_iter(text).last()?;
    let Some(time) = found.iter().skip(1).flatten().next().map(|group| group.as_str().trim()) else {
        return last_number(&found[0]).ok();
    };
    Some(if THOUSANDS.is_match(time) { time.replace(',', "") } else { time.to_owned() })
}

fn last_number(line: &str) -> Result<String, String> {
    let found = NUMERAL.captures_iter(line).last().ok_or("its last line of output has no number")?;
    let (numeral, has_unit, is_cell) = (&found[1], found.get(2).is_some(), found[0].starts_with(','));
    if !is_cell && (THOUSANDS.is_match(numeral) || (has_unit && numeral.contains(','))) {
        return Err(format!("`{numeral}` may be one number or several; say which with `--time`"));
    }
    Ok(numeral.rsplit(',').next().unwrap_or(numeral).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::same_name;

    fn time(expression: Option<&str>, stdout: &str) -> Result<String, String> {
        let results = Parser::new(vec!["us".to_owned()], expression).unwrap().read(stdout, "took 7 s")?;
        Ok(results.into_iter().find(|(name, _)| same_name(name, "us")).unwrap().1)
    }

    #[test]
    fn the_time_is_the_last_number_of_the_last_line() {
        for (stdout, expected) in [
            ("9\nrun-3 took 1.5e-3s (fp32).\r\n\n", "1.5e-3"),
            ("50%\r\x1b[32mcycles=120\x1b[0m", "120"),
            ("gemm,64,128", "128"),
            ("8,16,0.25", "0.25"),
            ("it took 12.", "12"),
            (r#"{"US": 4.5, "bytes": 9}"#, "4.5"),
        ] {
            assert_eq!(time(None, stdout).as_deref(), Ok(expected), "{stdout}");
        }
    }

    #[test]
    fn output_with_no_sure_time_is_a_failure() {
        for stdout in [
            "",
            "12\ndone",
            "size 64 time nan",
            "time -1",
            "0",
            "12,345 cycles",
            "1,5 ms",
            r#"{"ms": 3}"#,
            r#"{"us": null}"#,
        ] {
            assert!(time(None, stdout).is_err(), "{stdout}");
        }
    }

    #[test]
    fn an_expression_takes_its_last_match_and_then_looks_at_standard_error() {
        assert_eq!(time(Some(r"^total: (\S+)$"), "total: 1\r\ntotal: 12,345\r\n3 left").as_deref(), Ok("12345"));
        assert_eq!(time(Some(r"took (\d+)"), "").as_deref(), Ok("7"));
        assert_eq!(time(Some(r"cycles: \d+"), "cycles: 8, of 9").as_deref(), Ok("8"));
    }
}
