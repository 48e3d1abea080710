//! A Rust module, with a `Row` and `predict(&row)`.

use super::code::{Code, Function, Precedence};
use super::dialect::{Dialect, Template, Words};
use super::listing::{Input, InputType, Listing, commented};

pub(super) struct Rust;

/// Not documentation comments, in which a user's text would be Markdown.
const MARKS: [&str; 2] = ["// ", ""];

const RESERVED: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct \
    super trait true try type typeof unsafe unsized use virtual where while yield row predict";

const MAX: &str = "// Unlike `f64::max`, this passes a NaN on.
fn max(a: f64, b: f64) -> f64 {
    if a > b || a.is_nan() { a } else { b }
}";

const MIN: &str = "fn min(a: f64, b: f64) -> f64 {
    if a < b || a.is_nan() { a } else { b }
}";

const OVERLAP: &str = "fn overlap(a: f64, b: f64, hidden: f64) -> f64 {
    max(a, b) + (1.0 - hidden) * min(a, b)
}";

const MOD: &str = "// Unlike `%`, this has the divisor's sign.
fn floored_mod(a: f64, b: f64) -> f64 {
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest.copysign(b) }
}";

const SAME: &str = "fn same(cell: &str, word: &str) -> bool {
    cell.eq_ignore_ascii_case(word)
}";

const SPELLS: &str = r#"// The word in any case, and perhaps qualified, as in `Type::Word`.
fn spells(cell: &str, word: &str) -> bool {
    let is_name = |text: &str| text.starts_with(|c: char| c.is_ascii_alphabetic());
    cell.split_at_checked(cell.len().saturating_sub(word.len())).is_some_and(|(head, tail)| {
        let is_qualifier = (head.ends_with('.') || head.ends_with("::")) && is_name(head) && is_name(word);
        same(tail, word) && (head.is_empty() || is_qualifier)
    })
}"#;

const HAS: &str = "fn has(cell: &str, part: &str) -> bool {
    cell.to_ascii_lowercase().contains(&part.to_ascii_lowercase())
}";

const NUMBER: &str = "// The number at `place`, from 1, in a cell such as `32[19]`.
fn number(cell: &str, place: usize) -> f64 {
    let (bytes, mut start, mut end) = (cell.as_bytes(), 0, 0);
    let digits_end = |from: usize| from + bytes.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
    for _ in 0..place {
        let Some(gap) = bytes[end..].iter().position(u8::is_ascii_digit) else { return f64::NAN };
        start = end + gap;
        end = digits_end(start);
        if bytes.get(end) == Some(&b'.') {
            end = digits_end(end + 1);
        }
        let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        if matches!(bytes.get(end), Some(b'e' | b'E')) && digits_end(exponent) > exponent {
            end = digits_end(exponent);
        }
    }
    let value = cell[start..end].parse().unwrap_or(f64::NAN);
    match bytes[..start] {
        [.., before, b'-'] if before.is_ascii_alphanumeric() => value,
        [.., b'-'] => -value,
        _ => value,
    }
}";

const CORRECTION: &str = "// The learned factor on the formula's time.
#[allow(clippy::approx_constant)]
fn $name(features: &[f64; $count]) -> f64 {
    // A feature, its measured range, and the scale of distances from that.
    static EXTENTS: &[(usize, f64, f64, f64)] = &[
$extents
    ];
    // Each level's feature and threshold, and the leaves.
    static TREES: &[([usize; 6], [f64; 6], [i32; 64])] = &[
$trees
    ];
    let mut distance = 0.0f64;
    for &(feature, least, most, scale) in EXTENTS {
        let value = features[feature];
        if value.is_nan() {
            return 1.0;
        }
        distance = distance.max(((value / scale).asinh() - (value.max(least).min(most) / scale).asinh()).abs());
    }
    let strength = (($far - distance) / $fade).min(1.0);
    let mut log = 0.0;
    for (levels, thresholds, leaves) in TREES {
        let is_above = |level: usize| usize::from(features[levels[level]] > thresholds[level]);
        log += f64::from(leaves[(0..6).fold(0, |leaf, level| 2 * leaf + is_above(level))]);
    }
    log *= $unit;$process
    if strength > 0.0 && log.is_finite() { (strength * log).exp() } else { 1.0 }
}";

const PROCESS: &str = "
    // A Gaussian process: each axis's feature, scale and length, and each run's weight and place.
    static AXES: [(usize, f64, f64); $dimensions] = [
$axes
    ];
    static RUNS: &[(f64, [f64; $dimensions])] = &[
$runs
    ];
    let point = AXES.map(|(feature, scale, length)| (features[feature] / scale).asinh() / length);
    for (weight, place) in RUNS {
        let gap = point.iter().zip(place).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt();
        log += weight * (1.0 + gap) * (-gap).exp();
    }";

impl Dialect for Rust {
    fn words(&self) -> Words {
        Words {
            and: " && ",
            or: " || ",
            joins: Precedence::Logic,
            truths: ["false", "true"],
            not_a_number: "f64::NAN",
            row: "row.",
            reserved: RESERVED,
            functions: "max min overlap floored_mod same spells has number DIGEST",
            shouts: true,
            division_fails: false,
        }
    }

    fn function(&self, function: Function) -> (&'static str, &'static str) {
        match function {
            Function::Max => ("max", MAX),
            Function::Min => ("min", MIN),
            Function::Overlap => ("overlap", OVERLAP),
            Function::Divide => unreachable!("`/` never fails here"),
            Function::Power => ("f64::powf", ""),
            Function::Mod => ("floored_mod", MOD),
            Function::Ceil => ("f64::ceil", ""),
            Function::Floor => ("f64::floor", ""),
            Function::Abs => ("f64::abs", ""),
            Function::Sqrt => ("f64::sqrt", ""),
            Function::Exp => ("f64::exp", ""),
            Function::Ln => ("f64::ln", ""),
            Function::Log2 => ("f64::log2", ""),
            Function::Same => ("same", SAME),
            Function::Spells => ("spells", SPELLS),
            Function::Has => ("has", HAS),
            Function::Number => ("number", NUMBER),
        }
    }

    fn string(&self, text: &str) -> String {
        format!("{text:?}")
    }

    fn count(&self, truth: &Code) -> Code {
        Code::atom(format!("f64::from({})", truth.text))
    }

    fn choose(&self, cases: &[(Code, Code)], otherwise: &Code, stacked: bool) -> Code {
        let [open, close] = if stacked { ["{\n        ", "\n    }"] } else { ["{ ", " }"] };
        let cases =
            cases.iter().map(|(condition, value)| format!("if {} {open}{}{close} else ", condition.text, value.text));
        Code::new(Precedence::Choice, format!("{}{open}{}{close}", cases.collect::<String>(), otherwise.text))
    }

    fn has_word(&self, input: &Input, word: usize) -> Code {
        let (Input { name, type_name, .. }, member) = (input, &input.members[word]);
        match input.input_type {
            InputType::AnyOf => Code::atom(format!("row.{name}.{member}")),
            _ => Code::new(Precedence::Comparison, format!("row.{name} == {type_name}::{member}")),
        }
    }

    fn correction(&self) -> Template {
        let brackets = [["[", "]"], ["(", ")"]];
        Template { prefix: String::new(), brackets, function: CORRECTION, process: PROCESS, argument: ["&[", "]"] }
    }

    fn source(&self, listing: &Listing) -> Vec<String> {
        let mut lines: Vec<_> = listing.header.iter().map(|line| format!("// {line}").trim_end().to_owned()).collect();
        lines.push(format!("\n#[allow(dead_code)]\npub const DIGEST: &str = {};\n", listing.digest));
        for constant in &listing.constants {
            let code = format!("pub const {}: f64 = {};", constant.name, constant.value);
            lines.push(commented("", MARKS, &constant.comment, &code));
        }
        for input in &listing.inputs {
            let (keyword, derived, before, after) = match input.input_type {
                InputType::OneOf => ("enum", "", "", ""),
                InputType::AnyOf => ("struct", " Default,", "pub ", ": bool"),
                _ => continue,
            };
            lines.push(format!("\n#[allow(dead_code)]\n#[derive(Clone, Copy, Debug,{derived} PartialEq, Eq)]"));
            lines.push(format!("pub {keyword} {} {{", input.type_name));
            let member =
                |(name, comment): (_, String)| commented("    ", MARKS, &comment, &format!("{before}{name}{after},"));
            lines.extend(input.described_members().map(member).chain(["}".to_owned()]));
        }
        let borrows = listing.inputs.iter().any(|input| input.input_type == InputType::Text);
        lines.push(format!(
            "\n#[derive(Clone, Copy, Debug, PartialEq)]\npub struct Row{} {{",
            if borrows { "<'a>" } else { "" }
        ));
        for input in &listing.inputs {
            let type_name = match input.input_type {
                InputType::Number => "f64",
                InputType::Flag => "bool",
                InputType::Text => "&'a str",
                InputType::OneOf | InputType::AnyOf => &input.type_name,
            };
            lines.push(commented("    ", MARKS, &input.comment, &format!("pub {}: {type_name},", input.name)));
        }
        let (row, lifetime) = (if listing.reads_row { "row" } else { "_row" }, if borrows { "<'_>" } else { "" });
        lines.push(format!("}}\n\n// {}\npub fn predict({row}: &Row{lifetime}) -> f64 {{", listing.returns));
        for step in &listing.steps {
            lines.push(commented("    ", MARKS, &step.comment, &format!("let {} = {};", step.name, step.value)));
        }
        lines.push(format!("    {}\n}}", listing.result));
        lines.extend(listing.functions.iter().map(|(_, definition)| format!("\n{definition}")));
        lines.extend(listing.correction.iter().map(|definition| format!("\n{definition}")));
        lines
    }
}
