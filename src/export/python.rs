//! A Python module, whose `predict` takes the columns by keyword. [`NumPy`](super::numpy::NumPy) writes the rest of it.
//!
//! Python raises where a card gives an infinity or a NaN, which a `min` or an `if` may yet discard.
//! So the source has functions of its own for whatever could raise.

use super::code::{Code, Function, Precedence, float};
use super::dialect::{Dialect, Template, Words};
use super::listing::{Input, InputType, Listing, commented};
use crate::model::column::level_value;

pub(super) struct Python;

const MARKS: [&str; 2] = ["# ", ""];

const RESERVED: &str = "and as assert async await break class continue def del elif else except finally for from \
    global if import in is lambda nonlocal not or pass raise return try while with yield row predict";

const FUNCTIONS: &str = "abs float set maximum minimum overlap divide power floored_mod ceil floor sqrt exp ln log2 \
    same spells has number DIGEST";

const MAX: &str = "def maximum(a: float, b: float) -> float:
    return a if a > b or math.isnan(a) else b";

const MIN: &str = "def minimum(a: float, b: float) -> float:
    return a if a < b or math.isnan(a) else b";

const OVERLAP: &str = "def overlap(a: float, b: float, hidden: float) -> float:
    return maximum(a, b) + (1.0 - hidden) * minimum(a, b)";

const DIVIDE: &str = "def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)";

const POWER: &str = "def power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        return math.nan if a < 0 and b % 1 else math.copysign(math.inf, a if b % 2 == 1 else 1.0)";

const MOD: &str = "def floored_mod(a: float, b: float) -> float:
    return a % b if b else math.nan";

const CEIL: &str = "def ceil(x: float) -> float:
    return float(math.ceil(x)) if math.isfinite(x) else x";

const FLOOR: &str = "def floor(x: float) -> float:
    return float(math.floor(x)) if math.isfinite(x) else x";

const SQRT: &str = "def sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0 else math.nan";

const EXP: &str = "def exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf";

const LN: &str = "def ln(x: float) -> float:
    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan";

const LOG2: &str = "def log2(x: float) -> float:
    return math.log2(x) if x > 0 else -math.inf if x == 0 else math.nan";

const SAME: &str = "def same(cell: str, word: str) -> bool:
    return cell.encode().lower() == word.encode().lower()";

const SPELLS: &str = r#"def spells(cell: str, word: str) -> bool:
    """The word in any case, and perhaps qualified, as in `Type.Word`."""
    head, tail = cell[: len(cell) - len(word)], cell[len(cell) - len(word) :]
    is_qualifier = head.endswith((".", "::")) and head.encode()[:1].isalpha() and word.encode()[:1].isalpha()
    return same(tail, word) and (not head or is_qualifier)"#;

const HAS: &str = "def has(cell: str, part: str) -> bool:
    return part.encode().lower() in cell.encode().lower()";

const NUMBER: &str = r#"def number(cell: str, place: int) -> float:
    """The number at `place`, from 1, in a cell such as `32[19]`."""
    found = re.findall(r"(?:(?<![A-Za-z0-9])-)?[0-9]+\.?[0-9]*(?:[eE][+-]?[0-9]+)?", cell)
    return float(found[place - 1]) if place <= len(found) else math.nan"#;

const CORRECTION: &str = r#"def $name(*features: float) -> float:
    """The learned factor on the formula's time."""
    distance = 0.0
    for feature, least, most, scale in _EXTENTS:
        value = features[feature]
        if math.isnan(value):
            return 1.0
        distance = max(distance, abs(math.asinh(value / scale) - math.asinh(min(max(value, least), most) / scale)))
    strength = min(($far - distance) / $fade, 1.0)
    log = 0.0
    for levels, thresholds, leaves in _TREES:
        leaf = 0
        for level in range(6):
            leaf = 2 * leaf + (features[levels[level]] > thresholds[level])
        log += leaves[leaf]
    log *= $unit
    point = [math.asinh(features[feature] / scale) / length for feature, scale, length in _AXES]
    for weight, place in _RUNS:
        gap = math.dist(point, place)
        log += weight * (1.0 + gap) * math.exp(-gap)
    return math.exp(strength * log) if strength > 0 and math.isfinite(log) else 1.0


# A feature, its measured range, and the scale of distances from that.
_EXTENTS = (
$extents
)
# Each level's feature and threshold, and the leaves.
_TREES = (
$trees
)
# A Gaussian process, if there is one: each axis's feature, scale and length, and each run's weight and place.
_AXES: tuple = ()
_RUNS: tuple = ()$process"#;

const PROCESS: &str = "
_AXES = (
$axes
)
_RUNS = (
$runs
)";

impl Python {
    /// An argument's default after `sign`, if its column has one.
    pub fn default(&self, input: &Input, sign: &str) -> String {
        let column = input.column;
        let default = column.default.as_ref().and_then(|cell| {
            let (code, value) = (column.code_of(cell.as_bytes()).unwrap_or_default(), level_value(cell.as_bytes()));
            let held = column.words().iter().enumerate().filter(|(word, _)| code >> word & 1 == 1);
            Some(match input.input_type {
                InputType::Number => float(Some(value).filter(|value| value.is_finite())?),
                InputType::Flag => self.words().truths[usize::from(value == 1.0 || code == 1)].to_owned(),
                InputType::Text => self.string(cell),
                InputType::OneOf => self.string(&column.words()[code]),
                InputType::AnyOf => format!("({})", held.map(|(_, word)| self.string(word) + ",").collect::<String>()),
            })
        });
        default.map(|default| format!("{sign}{default}")).unwrap_or_default()
    }

    /// The words that an input may hold, as a set.
    pub fn word_set(&self, input: &Input) -> String {
        format!("{{{}}}", input.column.words().iter().map(|word| self.string(word)).collect::<Vec<_>>().join(", "))
    }

    fn parameter(&self, input: &Input) -> String {
        let type_name = match input.input_type {
            InputType::Number => "float",
            InputType::Flag => "bool",
            InputType::Text | InputType::OneOf => "str",
            InputType::AnyOf => "Collection[str]",
        };
        format!("{}: {type_name}{},", input.name, self.default(input, " = "))
    }

    /// Refuses a word that the model does not have, which would otherwise be priced as the last.
    fn guard(&self, input: &Input) -> Option<String> {
        let (name, words) = (&input.name, self.word_set(input));
        let is_unknown = match input.input_type {
            InputType::OneOf => format!("{name} not in {words}"),
            InputType::AnyOf => format!("set({name}) - {words}"),
            _ => return None,
        };
        Some(format!("    if {is_unknown}:\n        raise ValueError(f\"unknown {name}: {{{name}!r}}\")"))
    }
}

impl Dialect for Python {
    fn words(&self) -> Words {
        Words {
            and: " and ",
            or: " or ",
            joins: Precedence::Logic,
            truths: ["False", "True"],
            not_a_number: "float(\"nan\")",
            row: "",
            reserved: RESERVED,
            functions: FUNCTIONS,
            shouts: true,
            division_fails: true,
        }
    }

    fn function(&self, function: Function) -> (&'static str, &'static str) {
        match function {
            Function::Max => ("maximum", MAX),
            Function::Min => ("minimum", MIN),
            Function::Overlap => ("overlap", OVERLAP),
            Function::Divide => ("divide", DIVIDE),
            Function::Power => ("power", POWER),
            Function::Mod => ("floored_mod", MOD),
            Function::Ceil => ("ceil", CEIL),
            Function::Floor => ("floor", FLOOR),
            Function::Abs => ("abs", ""),
            Function::Sqrt => ("sqrt", SQRT),
            Function::Exp => ("exp", EXP),
            Function::Ln => ("ln", LN),
            Function::Log2 => ("log2", LOG2),
            Function::Same => ("same", SAME),
            Function::Spells => ("spells", SPELLS),
            Function::Has => ("has", HAS),
            Function::Number => ("number", NUMBER),
        }
    }

    fn string(&self, text: &str) -> String {
        let escaped = text.chars().map(|c| match c {
            '"' | '\\' => format!("\\{c}"),
            ' '..='~' => c.to_string(),
            _ => format!("\\U{:08x}", c as u32),
        });
        format!("\"{}\"", escaped.collect::<String>())
    }

    fn not(&self, truth: &Code) -> Code {
        Code::new(Precedence::Comparison, format!("not {}", truth.inside(Precedence::Logic)))
    }

    fn count(&self, truth: &Code) -> Code {
        Code::atom(format!("float({})", truth.text))
    }

    fn choose(&self, cases: &[(Code, Code)], otherwise: &Code, stacked: bool) -> Code {
        let gap = if stacked { "\n        " } else { " " };
        let case = |(condition, value): &(Code, Code)| {
            format!("{} if {}{gap}else ", value.inside(Precedence::Choice), condition.inside(Precedence::Choice))
        };
        let text = cases.iter().map(case).collect::<String>() + &otherwise.text;
        if stacked { Code::atom(format!("({gap}{text}\n    )")) } else { Code::new(Precedence::Choice, text) }
    }

    fn has_word(&self, input: &Input, word: usize) -> Code {
        let (name, word) = (&input.name, self.string(&input.column.words()[word]));
        let text = if input.input_type == InputType::AnyOf {
            format!("{word} in {name}")
        } else {
            format!("{name} == {word}")
        };
        Code::new(Precedence::Comparison, text)
    }

    fn correction(&self) -> Template {
        let brackets = [["(", ")"]; 2];
        Template { prefix: String::new(), brackets, function: CORRECTION, process: PROCESS, argument: ["", ""] }
    }

    fn source(&self, listing: &Listing) -> Vec<String> {
        let mut lines: Vec<_> = listing.header.iter().map(|line| format!("# {line}").trim_end().to_owned()).collect();
        let uses = |call: &str| listing.functions.iter().any(|(_, definition)| definition.contains(call));
        let imports = [
            (true, "import functools\n"),
            (uses("math.") || listing.correction.is_some(), "import math\n"),
            (uses("re.findall"), "import re\n"),
            (
                listing.inputs.iter().any(|input| input.input_type == InputType::AnyOf),
                "from collections.abc import Collection\n",
            ),
        ];
        let imports: String = imports.into_iter().filter_map(|(is_used, line)| is_used.then_some(line)).collect();
        lines.push(format!("\n{imports}"));
        lines.push(format!("DIGEST = {}\n", listing.digest));
        for constant in &listing.constants {
            lines.push(commented("", MARKS, &constant.comment, &format!("{} = {}", constant.name, constant.value)));
        }
        lines.push(format!("\n\n# {}\ndef predict(", listing.returns));
        lines.extend(listing.inputs.first().map(|_| "    *,".to_owned()));
        lines.extend(
            listing.inputs.iter().map(|input| commented("    ", MARKS, &input.comment, &self.parameter(input))),
        );
        lines.push(") -> float:".to_owned());
        lines.extend(listing.inputs.iter().filter_map(|input| self.guard(input)));
        for step in &listing.steps {
            lines.push(commented("    ", MARKS, &step.comment, &format!("{} = {}", step.name, step.value)));
        }
        lines.push(format!("    return {}", listing.result));
        lines.extend(listing.functions.iter().map(|(_, definition)| format!("\n\n{definition}")));
        lines.extend(listing.correction.iter().map(|definition| format!("\n\n{definition}")));
        lines
    }
}
