//! A Rust module, with a `Row` and `predict(&row)`.

use super::code::{Code, Function, Precedence};
use super::dialect::{Dialect, Layout, Template, Words};
use super::listing::{
    Assignment, Body, Definition, Input, InputType, Listing, Opening, Reader, Role, RowKind, TIER, comment_lines,
    commented, indented,
};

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

const SAME: &str = r"// But for their ASCII case, and no-break spaces.
fn same(cell: &str, word: &str) -> bool {
    let plain = |c: char| if matches!(c, '\u{a0}' | '\u{202f}') { ' ' } else { c.to_ascii_lowercase() };
    cell.chars().map(plain).eq(word.chars().map(plain))
}";

const SPELLS: &str = r#"// The word in any case, and perhaps qualified, as in `Type::Word`.
fn spells(cell: &str, word: &str) -> bool {
    let is_name = |text: &str| text.starts_with(|c: char| c.is_ascii_alphabetic());
    let mut tails = cell.match_indices('.').chain(cell.match_indices("::")).map(|(at, mark)| &cell[at + mark.len()..]);
    same(cell, word) || (is_name(cell) && is_name(word) && tails.any(|tail| same(tail, word)))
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

const LABEL: &str = r#"// A cell without the spaces around it, or the default if it is empty.
fn label<'a>(cell: &'a str, default: &'a str) -> &'a str {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if cell.is_empty() { default } else { cell }
}"#;

const VALUE: &str = r#"// A whole cell as a number, with 1 or 0 for a flag.
fn cell_value(cell: &str) -> f64 {
    let flags = [["false", "no", "f", "n", "off"], ["true", "yes", "t", "y", "on"]];
    let flag = flags.iter().position(|words| words.iter().any(|word| same(cell, word)));
    flag.map_or_else(|| cell.parse().unwrap_or(f64::NAN), |flag| flag as f64)
}"#;

const NUMERAL: &str = "// The number that a label is: 8 for `8.0`, and none for a version such as `3.10`.
fn numeral(cell: &str) -> f64 {
    let is_version = cell.split_once('.').is_some_and(|(major, minor)| {
        let are_digits = !major.is_empty() && major.bytes().chain(minor.bytes()).all(|byte| byte.is_ascii_digit());
        are_digits && minor.len() <= 3 && minor.ends_with('0') && !minor.starts_with('0')
    });
    if is_version { f64::NAN } else { cell.parse().unwrap_or(f64::NAN) }
}";

const EQUAL: &str = "// Two letters are codes, such as `N` and `F`, and not both false.
fn are_equal(a: &str, b: &str) -> bool {
    spells(a, b) || spells(b, a) || (a.len() + b.len() > 2 && cell_value(a) == cell_value(b))
}";

const HASH: &str = "// Adds a value to a row's hash, by XXH3.
fn hash_with(hash: f64, value: f64) -> f64 {
    let mixed = |seed: u64, value: f64| {
        let seed = seed ^ (u64::from((seed as u32).swap_bytes()) << 32);
        let mut bits = (value + 0.0).to_bits().rotate_left(32) ^ 0xc73ab174c5ecd5a2u64.wrapping_sub(seed);
        bits = (bits ^ bits.rotate_left(49) ^ bits.rotate_left(24)).wrapping_mul(0x9fb21c651e98df25);
        bits = (bits ^ ((bits >> 35) + 8)).wrapping_mul(0x9fb21c651e98df25);
        bits ^ (bits >> 28)
    };
    (mixed(mixed(0, hash), value) >> 11) as f64
}";

const FAILURES: &str = "// Whether a row with this hash failed when it was run.
fn $name(hash: f64) -> bool {
    static FAILED: &[u64] = &[
$hashes
    ];
    FAILED.binary_search(&(hash as u64)).is_ok()
}";

const CORRECTION: &str = "// The learned factor on the formula's time.
#[allow(clippy::approx_constant)]
fn $name(features: &[f64; $count]) -> f64 {
    // A feature, its measured range, and the scale of distances from that.
    static EXTENTS: &[(usize, f64, f64, f64)] = &[
$extents
    ];
    // Each level's feature and threshold, and the leaves.
    static TREES: &[([usize; $depth], [f64; $depth], [i32; $leaves])] = &[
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
        log += f64::from(leaves[(0..$depth).fold(0, |leaf, level| 2 * leaf + is_above(level))]);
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

/// For what a program may not use.
const OPTIONAL: &str = "#[allow(dead_code)]";

fn borrows(fields: &[Input]) -> bool {
    fields.iter().any(|input| input.input_type == InputType::Text)
}

/// A struct's name, with a `lifetime` if it has text.
fn type_of(name: &str, fields: &[Input], lifetime: &str) -> String {
    if borrows(fields) { format!("{name}<{lifetime}>") } else { name.to_owned() }
}

fn structure(visibility: &str, name: &str, fields: &[Input]) -> String {
    let field = |input: &Input| {
        let type_name = match input.input_type {
            InputType::Number => "f64",
            InputType::Flag => "bool",
            InputType::Text => "&'a str",
            InputType::OneOf | InputType::AnyOf => &input.type_name,
        };
        commented("    ", MARKS, &input.comment, &format!("{visibility}{}: {type_name},\n", input.name))
    };
    let (name, fields) = (type_of(name, fields, "'a"), fields.iter().map(field).collect::<String>());
    format!("#[derive(Clone, Copy, Debug, PartialEq)]\n{visibility}struct {name} {{\n{fields}}}")
}

/// `otherwise` is returned for a row that a guard rules out.
fn statements(steps: &[Definition], otherwise: &str) -> String {
    let statement = |step: &Definition| match step.role {
        Role::Guard => format!("    if !({}) {{\n        return {otherwise};\n    }}\n", step.value),
        _ => commented("    ", MARKS, &step.comment, &format!("let {} = {};\n", step.name, step.value)),
    };
    steps.iter().map(statement).collect()
}

/// The functions of the model's own columns.
fn formula(listing: &Listing, visibility: &str, [row_type, time, tier]: [&str; 3]) -> String {
    let Listing { returns, time: Body { steps, result }, .. } = listing;
    let (row, row_type) =
        (if listing.time.reads("row") { "row" } else { "_row" }, type_of(row_type, &listing.inputs, "'_"));
    let mut tier_steps = vec![Definition::guard(&Code::atom(format!("{time}(row).is_finite()")))];
    tier_steps.extend(listing.tier.steps.iter().cloned());
    [
        format!("// {returns}\n{OPTIONAL}\n#[allow(clippy::neg_cmp_op_on_partial_ord, clippy::nonminimal_bool)]"),
        format!(
            "{visibility}fn {time}({row}: &{row_type}) -> f64 {{\n{}    {result}\n}}\n",
            statements(steps, "f64::NAN")
        ),
        format!("// {TIER}\n{OPTIONAL}\n{visibility}fn {tier}(row: &{row_type}) -> f64 {{"),
        format!("{}    {}\n}}", statements(&tier_steps, "f64::INFINITY"), listing.tier.result),
    ]
    .join("\n")
}

/// A type of row, its reading as the model's columns, and its two functions.
fn reading(listing: &Listing, reader: &Reader, [target, time, tier]: [&str; 3]) -> String {
    let (name, suffix, about) = match reader.kind {
        RowKind::Own => ("Row", "", "A row with the model's columns."),
        RowKind::Table => ("TableRow", "_table", "A row of the table that the card was fitted to."),
    };
    let value = |(input, value): (&Input, &Assignment)| match value {
        Assignment::Whole(code) => format!("        {}: {},\n", input.name, code.text),
        Assignment::Members(codes) => {
            let members = input.members.iter().zip(codes).map(|(member, code)| format!("{member}: {}", code.text));
            format!("        {}: {} {{ {} }},\n", input.name, input.type_name, members.collect::<Vec<_>>().join(", "))
        }
    };
    let values: String = listing.inputs.iter().zip(&reader.values).map(value).collect();
    let (generic, lifetime) = if borrows(&reader.fields) { ("<'a>", "'a") } else { ("", "'static") };
    let (from, to) = (type_of(name, &reader.fields, lifetime), type_of(target, &listing.inputs, lifetime));
    let (row, row_type) = (if reader.reads_row() { "row" } else { "_row" }, type_of(name, &reader.fields, "'_"));
    let function = |about: &str, own: &str, of_columns: &str, otherwise: &str| {
        let body = format!("read{suffix}_row(row).map_or({otherwise}, |row| {of_columns}(&row))");
        format!("// {about}\n{OPTIONAL}\npub fn {own}{suffix}(row: &{row_type}) -> f64 {{\n    {body}\n}}\n")
    };
    [
        format!("// {about}\n{OPTIONAL}\n{}\n", structure("pub ", name, &reader.fields)),
        function(&listing.returns, "predict", time, "f64::NAN"),
        function(TIER, "tier", tier, "f64::INFINITY"),
        "// Applies the card's `where`, `valid` and mappings.\n#[allow(clippy::all)]".to_owned(),
        format!("fn read{suffix}_row{generic}({row}: &{from}) -> Option<{to}> {{"),
        format!("{}    Some({target} {{\n{values}    }})\n}}", statements(&reader.steps, "None")),
    ]
    .join("\n")
}

impl Layout for Rust {
    fn reserved(&self) -> String {
        format!("{RESERVED} bool char core f64 i32 std str u8 u32 u64 usize")
    }

    fn dialects(&self, _: Option<&str>) -> Vec<Box<dyn Dialect>> {
        vec![Box::new(Self)]
    }

    fn nested(&self, kind: &str, header: &[String], source: &str) -> String {
        let (header, source) = (comment_lines("//", header), indented(source));
        format!("\n{header}pub mod {kind} {{\n    #[allow(unused_imports)]\n    use super::*;\n{source}}}\n")
    }

    fn file(&self, Opening { header, digest, constants }: &Opening, source: &str) -> String {
        let constant = |Definition { name, value, comment, .. }: &Definition| {
            commented("", MARKS, comment, &format!("{OPTIONAL}\npub const {name}: f64 = {value};\n"))
        };
        let (header, constants) = (comment_lines("//", header), constants.iter().map(constant).collect::<String>());
        format!("{header}\n{OPTIONAL}\npub const DIGEST: &str = {digest};\n\n{constants}{source}")
    }
}

impl Dialect for Rust {
    fn words(&self) -> Words {
        Words {
            and: " && ",
            or: " || ",
            joins: Precedence::Logic,
            truths: ["false", "true"],
            not_a_number: "f64::NAN",
            infinity: "f64::INFINITY",
            row: "row.",
            reserved: RESERVED,
            functions: "max min overlap floored_mod same spells has number label cell_value numeral are_equal hash_with \
                has_failed DIGEST",
            division_fails: false,
            is_dynamic: false,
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
            Function::Label => ("label", LABEL),
            Function::Value => ("cell_value", VALUE),
            Function::Operand => ("cell_value", ""),
            Function::Numeral => ("numeral", NUMERAL),
            Function::Equal => ("are_equal", EQUAL),
            Function::Hash => ("hash_with", HASH),
            Function::Skip | Function::Digits | Function::Word | Function::Words => ("", ""),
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

    fn word(&self, input: &Input, word: usize) -> Code {
        Code::atom(format!("{}::{}", input.type_name, input.members[word]))
    }

    fn failures(&self) -> (String, &'static str) {
        ("has_failed".to_owned(), FAILURES)
    }

    fn correction(&self) -> Template {
        let brackets = [["[", "]"], ["(", ")"]];
        Template { prefix: String::new(), brackets, function: CORRECTION, process: PROCESS, argument: ["&[", "]"] }
    }

    fn source(&self, listing: &Listing) -> Vec<String> {
        let mut lines = Vec::new();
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
        let (visibility, names) = match listing.has_model_row() {
            true => ("", ["ModelRow", "model_time", "model_tier"]),
            false => ("pub ", ["Row", "predict", "tier"]),
        };
        lines.push(format!("\n{OPTIONAL}\n{}\n", structure(visibility, names[0], &listing.inputs)));
        lines.push(formula(listing, visibility, names));
        lines.extend(listing.readers.iter().map(|reader| format!("\n{}", reading(listing, reader, names))));
        lines.extend(listing.functions.iter().map(|(_, definition)| format!("\n{definition}")));
        lines.extend(listing.correction.iter().chain(&listing.failures).map(|definition| format!("\n{definition}")));
        lines
    }
}
