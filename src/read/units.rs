//! Units of time, size and frequency, as profilers spell them.

use crate::model::definition::Model;
use crate::model::expr::Dimension;

/// A multiple of a base unit: `factor` times ten to the `power`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Unit {
    /// One name for all that measure the same thing, such as `s` or `byte/s`.
    pub base: &'static str,
    factor: f64,
    power: i32,
}

const SECONDS: &str = "s";
const BYTES: &str = "byte";
const CYCLES: &str = "cycle";

const FRACTIONS: [(&[&str], i32); 5] = [
    (&[""], 0),
    (&["m", "milli"], -3),
    // The micro sign, and the Greek letter.
    (&["u", "\u{b5}", "\u{3bc}", "micro"], -6),
    (&["n", "nano"], -9),
    (&["p", "pico"], -12),
];
/// Each is a thousand times the one before, or 1,024 times in its last two spellings.
const MULTIPLES: [[&str; 4]; 5] = [
    ["k", "kilo", "ki", "kibi"],
    ["m", "mega", "mi", "mebi"],
    ["g", "giga", "gi", "gibi"],
    ["t", "tera", "ti", "tebi"],
    ["p", "peta", "pi", "pebi"],
];
/// The same for a count, as in `1.5k`. A small `m` may also be minutes or thousandths.
const MAGNITUDES: [&[&str]; 3] = [&["k", "K", "thousand"], &["M", "million"], &["G", "billion"]];

impl Unit {
    pub const SECOND: Self = Self { base: SECONDS, factor: 1.0, power: 0 };

    /// What follows a number: a unit, a magnitude as in `1.5k`, or both. A magnitude alone has an empty base.
    pub fn after_number(spelling: &str) -> Option<Self> {
        let spelling = spelling.trim_start();
        let with_magnitude = || {
            let (first, rest) = spelling.split_once(' ').unwrap_or((spelling, ""));
            let step = (1..).zip(MAGNITUDES).find(|(_, names)| names.contains(&first))?.0;
            let unit = match rest {
                "" => Self { base: "", ..Self::SECOND },
                // A thousand bytes may be 1,024.
                _ => Self::simple(rest).filter(|unit| unit.base != BYTES)?,
            };
            Some(Self { power: unit.power + 3 * step, ..unit })
        };
        let is_bracketed = spelling.starts_with(['(', '[']) == spelling.ends_with([')', ']']);
        Self::parse(spelling.as_bytes()).or_else(with_magnitude).filter(|_| is_bracketed)
    }

    /// The unit of time that a name states, as `us`, `time_ms`, `latencyNs` and `Total Cycles` do.
    pub fn in_name(name: &str) -> Option<Self> {
        Self::simple(&Self::word_in_name(name)?)
    }

    /// The unit to write after a model's times: the declared one, or else one that the name of their column states.
    pub fn word_for_times(model: &Model) -> Option<String> {
        model.declared_unit().map(str::to_owned).or_else(|| Self::word_in_name(model.measured()))
    }

    fn word_in_name(name: &str) -> Option<String> {
        let mut spaced = String::new();
        for c in name.replace('/', " per ").chars() {
            spaced.extend((c.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
            spaced.push(if c.is_alphanumeric() { c } else { ' ' });
        }
        // `time_min` is the least time, and `bytes_per_cycle` is no time.
        let spaced = spaced.to_lowercase();
        let words = spaced.split_whitespace().take_while(|&word| word != "per").filter(|&word| word != "min");
        words.filter(|word| Self::simple(word).is_some_and(Self::measures_time)).last().map(str::to_owned)
    }

    /// That of the column or mapping `measured`, which holds the times of a model's runs.
    pub fn of_times(model: &Model, measured: &str) -> Option<Self> {
        let (declared, named) = (Self::in_name(model.unit()), Self::in_name(measured));
        if measured == model.measured() { declared.or(named) } else { named.or(declared) }
    }

    /// In any letter case, and with or without brackets. `Mb` is refused, since it may mean bits.
    pub fn parse(spelling: &[u8]) -> Option<Self> {
        let spelling = str::from_utf8(spelling).ok()?.trim().trim_matches(['(', ')', '[', ']']);
        let Some((above, below)) = spelling.split_once('/') else { return Self::simple(spelling) };
        let (above, below) = (Self::simple(above)?, Self::simple(below));
        let base = match (above.base, below.map(|below| below.base)) {
            (BYTES, Some(SECONDS)) => "byte/s",
            (CYCLES, Some(SECONDS)) => "hz",
            (BYTES, None) => "byte/each",
            _ => return None,
        };
        let (factor, power) = below.map_or((1.0, 0), |below| (below.factor, below.power));
        Some(Self { base, factor: above.factor / factor, power: above.power - power })
    }

    fn simple(spelling: &str) -> Option<Self> {
        if matches!(spelling.as_bytes(), [b'A'..=b'Z', b'b'] | [b'A'..=b'Z', b'i', b'b']) {
            return None;
        }
        let spelling = spelling.to_lowercase();
        let prefix = |names: &[&str]| names.iter().find_map(|name| spelling.strip_suffix(name));
        let time = |factor, power| Self { base: SECONDS, factor, power };
        match &*spelling {
            "min" | "mins" | "minute" | "minutes" => return Some(time(60.0, 0)),
            "h" | "hr" | "hrs" | "hour" | "hours" => return Some(time(3600.0, 0)),
            "day" | "days" => return Some(time(86400.0, 0)),
            _ => {}
        }
        let fraction = |prefix: &str| FRACTIONS.iter().find(|(names, _)| names.contains(&prefix));
        if let Some((_, power)) = prefix(&["seconds", "second", "secs", "sec", "s"]).and_then(fraction) {
            return Some(time(1.0, *power));
        }
        let bases = [(BYTES, &["bytes", "byte", "b"][..]), ("hz", &["hz"]), (CYCLES, &["cycles", "cycle"])];
        let (base, prefix) = bases.into_iter().find_map(|(base, names)| Some((base, prefix(names)?)))?;
        if prefix.is_empty() {
            return Some(Self { base, factor: 1.0, power: 0 });
        }
        (1..).zip(MULTIPLES).find_map(|(step, names)| {
            let is_binary = names.iter().position(|name| *name == prefix)? >= 2;
            Some(if is_binary {
                Self { base, factor: 1024f64.powi(step), power: 0 }
            } else {
                Self { base, factor: 1.0, power: 3 * step }
            })
        })
    }

    /// `None` for a unit that neither `to_seconds` nor `to_bytes` reads.
    pub fn dimension(self) -> Option<Dimension> {
        match self.base {
            SECONDS => Some(Dimension::Time),
            BYTES => Some(Dimension::Size),
            _ => None,
        }
    }

    pub fn is_time(self) -> bool {
        self.base == SECONDS
    }

    /// Whether it is a unit of time, or of cycles.
    pub fn measures_time(self) -> bool {
        [SECONDS, CYCLES].contains(&self.base)
    }

    /// A value in another unit, if that measures the same thing.
    pub fn convert(self, value: f64, to: Self) -> Option<f64> {
        let ratio = Self { base: self.base, factor: self.factor / to.factor, power: self.power - to.power };
        (self.base == to.base).then(|| ratio.in_base(value))
    }

    /// A spelling that [`Unit::parse`] reads, for a unit that [measures time](Unit::measures_time).
    #[cfg(feature = "measure")]
    pub fn name(self) -> &'static str {
        let names = ["s", "ms", "us", "ns", "ps", "min", "h", "days"];
        let own = names.into_iter().find(|name| Self::simple(name) == Some(self));
        own.unwrap_or(if self.is_time() { SECONDS } else { "cycles" })
    }

    /// A value in the base unit. Moving the exponent makes `2.33 Mbyte` exactly `2330000`, which a product need not be.
    pub fn in_base(self, value: f64) -> f64 {
        let shifted = || format!("{value}e{}", self.power).parse().unwrap_or(value);
        self.factor * if self.power == 0 { value } else { shifted() }
    }
}

/// A cell's numeral, and the letters after it.
pub(super) fn split_unit(cell: &[u8]) -> (&[u8], &[u8]) {
    let numeral =
        str::from_utf8(cell).map_or(cell, |text| text.trim_end_matches(char::is_alphabetic).trim_end().as_bytes());
    (numeral, &cell[numeral.len()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_states_a_unit_only_with_a_word_of_its_own() {
        let stated = |name| Unit::in_name(name).map(Unit::name);
        let names = ["us", "time_ms", "latencyNs", "time [s]", "Total Cycles", "ns_per_item"];
        assert_eq!(names.map(stated), ["us", "ms", "ns", "s", "cycles", "ns"].map(Some));
        assert_eq!(["time", "status", "time_min", "bytes_per_cycle", "items/s"].map(stated), [None; 5]);
    }

    #[test]
    fn each_spelling_has_its_size() {
        for (spelling, base, value) in [
            ("s", "s", 2.33),
            ("msecond", "s", 0.00233),
            ("µs", "s", 2.33e-6),
            ("(US)", "s", 2.33e-6),
            ("Nanoseconds", "s", 2.33e-9),
            ("min", "s", 2.33 * 60.0),
            ("bytes", "byte", 2.33),
            ("Kbyte", "byte", 2330.0),
            ("MB", "byte", 2_330_000.0),
            ("GiB", "byte", 2.33 * 1_073_741_824.0),
            ("Gbyte/s", "byte/s", 2.33e9),
            ("cycle/nsecond", "hz", 2.33e9),
            ("Mhz", "hz", 2.33e6),
        ] {
            let unit = Unit::parse(spelling.as_bytes()).unwrap();
            assert_eq!((unit.base, unit.in_base(2.33)), (base, value), "{spelling}");
        }
        for spelling in ["", "m", "K", "Mb", "Gb/s", "%", "flops", "warps"] {
            assert_eq!(Unit::parse(spelling.as_bytes()), None, "{spelling}");
        }
    }
}
