//! Quantities as programs and people write them, in a cell or in a line of output.

use std::sync::LazyLock;

use regex::Regex;

use super::number::{NumberFault, Numbers};
use super::units::Unit;

pub(crate) fn compiled(expression: &str) -> Regex {
    Regex::new(expression).expect("a valid expression")
}

/// A value and its spread, perhaps in brackets before their unit.
static SPREAD: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"^(?:\((.+?)(?:±|\+/?-)(.+?)\)(.*)|(.+?)(?:±|\+/?-)(.+?)%?)$"));
/// Days as pandas, Python and Slurm write them, and then hours, minutes and seconds.
static CLOCK: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"^(?:(?:([0-9]+)(?: days?,? |-))?([0-9]+):)?([0-9]+):([0-5][0-9](?:[.,][0-9]+)?)$"));
/// One part of `1m23.456s` or `1 h 2 min`.
static PART: LazyLock<Regex> = LazyLock::new(|| compiled(r"^([0-9]+(?:[.,][0-9]+)?) ?([[:alpha:]µμ]+),? ?"));

/// A number, and the unit that was written with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Quantity {
    pub number: f64,
    pub unit: Option<Unit>,
}

impl Quantity {
    /// All of a trimmed text: `1,234`, `12.5 us`, `1.5k cycles`, `12.5 +- 0.3 us`, or a [duration](Self::duration).
    pub fn parse(text: &[u8], numbers: Numbers) -> Result<Self, NumberFault> {
        let text = match numbers.parse(text) {
            Err(NumberFault::Text) => str::from_utf8(text).map_err(|_| NumberFault::Text)?,
            number => return number.map(|number| Self { number, unit: None }),
        };
        let Some(found) = SPREAD.captures(text) else { return Self::single(text, numbers) };
        let mut parts = found.iter().skip(1).flatten().map(|part| part.as_str().trim());
        let mut next = || Self::single(parts.next().unwrap_or_default(), numbers);
        let (value, spread) = (next()?, next()?);
        let after = parts.next().filter(|unit| !unit.is_empty());
        let after = after.map(|unit| Unit::after_number(unit).ok_or(NumberFault::Text)).transpose()?;
        Ok(Self { unit: value.unit.or(spread.unit).or(after), ..value })
    }

    fn single(text: &str, numbers: Numbers) -> Result<Self, NumberFault> {
        let is_numeral = |c: char| c.is_ascii_digit() || c == '.';
        let (numeral, unit) = text.split_at(text.rfind(is_numeral).ok_or(NumberFault::Text)? + 1);
        match numbers.parse(numeral.as_bytes()) {
            Ok(number) if unit.is_empty() => Ok(Self { number, unit: None }),
            Ok(number) => Ok(Self { number, unit: Some(Unit::after_number(unit).ok_or(NumberFault::Text)?) }),
            Err(NumberFault::Ambiguous) => Err(NumberFault::Ambiguous),
            Err(_) => Self::duration(text).ok_or(NumberFault::Text),
        }
    }

    /// A time in several units, which says by itself what it is: `0:02:03.5`, `0 days 00:01:54.8`, `1m23.456s` or
    /// `PT1M23S`. `2:03` is none, since it may be in hours or in minutes.
    pub fn duration(text: &str) -> Option<Self> {
        let parts = clock_parts(text).or_else(|| named_parts(text))?;
        // Whole picoseconds add up exactly, so that 1m23.456s is the same number as 83.456.
        let picoseconds: f64 = parts.iter().map(|&(count, unit)| (unit.in_base(count) * 1e12).round()).sum();
        Some(Self { number: picoseconds / 1e12, unit: Some(Unit::SECOND) })
    }
}

fn count(numeral: &str) -> Option<f64> {
    numeral.replace(',', ".").parse().ok()
}

fn clock_parts(text: &str) -> Option<Vec<(f64, Unit)>> {
    let found = CLOCK.captures(text)?;
    let is_clock = match found.get(2) {
        Some(_) => found[3].len() == 2 && &found[3] < "60",
        None => found[4].len() > 2,
    };
    let parts = found.iter().skip(1).zip(["days", "h", "min", "s"]).filter_map(|(part, unit)| Some((part?, unit)));
    parts.map(|(part, unit)| count(part.as_str()).zip(Unit::parse(unit.as_bytes())).filter(|_| is_clock)).collect()
}

/// Each part must be less than one of the unit before it. Only here is `m` surely minutes.
fn named_parts(text: &str) -> Option<Vec<(f64, Unit)>> {
    // In ISO 8601, an `M` before the `T` is months.
    let iso = text.strip_prefix('P').and_then(|rest| rest.split_once('T')).filter(|(days, _)| !days.contains('M'));
    let joined = iso.map(|(days, time)| format!("{days}{time}").to_lowercase());
    let (mut rest, mut parts) = (joined.as_deref().unwrap_or(text), Vec::<(f64, Unit)>::new());
    while !rest.is_empty() {
        let found = PART.captures(rest)?;
        let spelling = match &found[2] {
            "m" => "min",
            "d" => "days",
            other => other,
        };
        let (count, unit) = (count(&found[1])?, Unit::parse(spelling.as_bytes()).filter(|unit| unit.is_time())?);
        let fits = |&(whole, above): &(f64, Unit)| {
            whole.fract() == 0.0 && unit.in_base(1.0) < above.in_base(1.0) && unit.in_base(count) <= above.in_base(1.0)
        };
        if !parts.last().is_none_or(fits) {
            return None;
        }
        parts.push((count, unit));
        rest = &rest[found[0].len()..];
    }
    (parts.len() > usize::from(iso.is_none()) && !text.ends_with([',', ' '])).then_some(parts)
}

#[cfg(test)]
mod tests {
    use super::super::number::Decimal;
    use super::*;

    fn read(text: &str) -> Option<(f64, &'static str)> {
        let Quantity { number, unit } = Quantity::parse(text.as_bytes(), Numbers::declared(Decimal::Point)).ok()?;
        Some(unit.map_or((number, "none"), |unit| (unit.in_base(number), unit.base)))
    }

    #[test]
    fn each_way_to_write_a_time_gives_its_seconds() {
        for (text, seconds) in [
            ("800 ms", 0.8),
            ("1,500µs", 0.0015),
            ("2m5.25s", 125.25),
            ("0m0,003s", 0.003),
            ("1 h 2 min 3 s", 3723.0),
            ("1m 54s 800ms", 114.8),
            ("1:02:03.5", 3723.5),
            ("2:03.50", 123.5),
            ("0 days 00:01:54.8", 114.8),
            ("1 day, 0:00:01", 86401.0),
            ("2-00:00:10", 172_810.0),
            ("P0DT0H1M54.8S", 114.8),
            ("PT0.25S", 0.25),
            ("12.5 +- 0.3 us", 12.5e-6),
            ("12.5 ms ± 300 µs", 0.0125),
            ("(7 +/- 1) ns", 7e-9),
            ("3 s ± 2%", 3.0),
        ] {
            assert_eq!(read(text), Some((seconds, "s")), "{text}");
        }
    }

    #[test]
    fn counts_keep_their_separators_and_multiples() {
        assert_eq!(read("1'234'567"), Some((1_234_567.0, "none")));
        assert_eq!(read("1_234_567 cycles"), Some((1_234_567.0, "cycle")));
        assert_eq!(read("1.5k cycles"), Some((1500.0, "cycle")));
        assert_eq!(read("2.5M"), Some((2_500_000.0, "")));
        assert_eq!(read("4 +- 1"), Some((4.0, "none")));
    }

    #[test]
    fn text_that_may_mean_two_things_is_no_quantity() {
        for text in ["2:03", "1.5m", "1:75:00", "3 ms 2 s", "1.5 s 2 ms", "12 apples", "P1MT2S", "1.2.3", "5 ms on 4"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
