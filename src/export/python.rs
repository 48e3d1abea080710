//! A Python module, whose `predict` takes the columns by keyword. [`NumPy`](super::numpy::NumPy) writes the rest of it.
//!
//! Python raises where a card gives an infinity or a NaN, which a `min` or an `if` may yet discard.
//! So the source has functions of its own for whatever could raise.

use calibrate_price::mappings::cell::FLAG_WORDS;

use super::code::{Code, Function, Precedence, float};
use super::dialect::{Dialect, Template, Words};
use super::listing::{Body, Definition, Input, InputType, Listing, Role, TIER, commented};
use super::python_rows::{LABEL, OPERAND};
use crate::model::column::level_value;

pub(super) struct Python;

pub(super) const MARKS: [&str; 2] = ["# ", ""];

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

const VALUE: &str = "def _value(cell):
    try:
        return _operand(cell)
    except ValueError:
        return math.nan";

const NUMERAL: &str = r#"def _numeral(cell):
    """The number that a label is: 8 for `8.0`, and none for a version such as `3.10`."""
    is_numeral = re.fullmatch(r"(?![0-9]+\.[1-9][0-9]?0$)[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", cell)
    return float(cell) if is_numeral else math.nan"#;

const EQUAL: &str = r#"def _are_equal(a, b):
    """Two letters are codes, such as `N` and `F`, and not both false."""
    return spells(a, b) or spells(b, a) or len(a) + len(b) > 2 and _value(a) == _value(b)"#;

const WORD: &str = r#"def _word(name, cell, words, default=""):
    """The one of `words` that a cell spells."""
    if type(cell) is str and cell in words:
        return cell
    text = _label(cell, default)
    found = [word for word in words if same(text, _label(word))]
    found += [word for word in words if spells(text, _label(word)) or _numeral(text) == _numeral(word)]
    found += [word for word in words if text.startswith("0.") and text.rstrip("0") == word.rstrip("0")]
    if not found:
        raise ValueError(f"unknown {name}: {cell!r}")
    return found[0]"#;

const WORDS: &str = r#"def _words(name, cell, words, default=""):
    """The `words` that a cell holds: it is a collection of them, or text that lists them."""
    if isinstance(cell, (str, bytes)) or not hasattr(cell, "__iter__"):
        text = _label(cell, default)
        cell = [] if same(text, "none") and "none" not in words else re.findall(r"[^|,;+\[\]{}'\"\s]+", text)
    return frozenset(_word(name, part, words) for part in cell)"#;

const HASH: &str = r#"def _hash_with(hash, value):
    """Adds a value to a row's hash, by XXH3."""
    seed, all_bits = 0, 2**64 - 1
    for part in (hash, value + 0.0):
        seed ^= int.from_bytes((seed % 2**32).to_bytes(4, "little"), "big") << 32
        low, high = struct.unpack("<II", struct.pack("<d", part))
        bits = (low << 32 | high) ^ (0xC73AB174C5ECD5A2 - seed) & all_bits
        bits = (bits ^ (bits << 49 | bits >> 15) ^ (bits << 24 | bits >> 40)) * 0x9FB21C651E98DF25 & all_bits
        bits = (bits ^ (bits >> 35) + 8) * 0x9FB21C651E98DF25 & all_bits
        seed = bits ^ bits >> 28
    return float(seed >> 11)"#;

const FAILURES: &str = "# Whether a row with some hash failed when it was run.
$name = frozenset(
    (
$hashes
    )
).__contains__";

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
        for level in range($depth):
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
    /// The function that reads a cell as a number.
    pub fn operand(&self) -> String {
        let [falses, trues] = FLAG_WORDS.map(|words| format!("({})", words.map(|word| self.string(word)).join(", ")));
        OPERAND.replace("$true", &trues).replace("$false", &falses)
    }

    /// An argument's default after `sign`, if its column has one.
    pub fn default(&self, input: &Input, sign: &str) -> String {
        let column = &input.column;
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

    /// The code that reads one `cell` of an input that has levels as `predict` does.
    pub fn reading(&self, input: &Input, cell: &str) -> Option<String> {
        let default = input.column.default.as_ref().map(|text| format!(", {}", self.string(text))).unwrap_or_default();
        let words: String = input.column.words().iter().map(|word| self.string(word) + ", ").collect();
        let of_words = |function: Function| {
            format!("{}(\"{}\", {cell}, ({}){default})", self.function(function).0, input.name, words.trim_end())
        };
        match input.input_type {
            InputType::Number | InputType::Flag => None,
            InputType::Text => Some(format!("_label({cell}{default})")),
            InputType::OneOf => Some(of_words(Function::Word)),
            InputType::AnyOf => Some(of_words(Function::Words)),
        }
    }

    fn parameter(&self, input: &Input) -> String {
        let type_name = match input.input_type {
            InputType::Number => "float",
            InputType::Flag => "bool",
            InputType::Text if input.known.iter().any(|level| level_value(level.as_bytes()).is_finite()) => {
                "\"str | float\""
            }
            InputType::Text | InputType::OneOf => "str",
            InputType::AnyOf => "Collection[str]",
        };
        format!("{}: {type_name}{},", input.name, self.default(input, " = "))
    }

    /// A function of the model's columns. `otherwise` is returned for a row that a guard rules out.
    fn definition(&self, listing: &Listing, [about, name, otherwise]: [&str; 3], body: &Body) -> Vec<String> {
        let inputs = || listing.inputs.iter();
        let mut lines = vec![format!("\n\n# {about}\ndef {name}(")];
        lines.extend(listing.inputs.first().map(|_| "    *,".to_owned()));
        lines.extend(inputs().map(|input| commented("    ", MARKS, &input.comment, &self.parameter(input))));
        lines.push(") -> float:".to_owned());
        lines.extend(
            inputs().filter_map(|input| Some(format!("    {} = {}", input.name, self.reading(input, &input.name)?))),
        );
        lines.extend(body.steps.iter().map(|step| match step.role {
            Role::Guard => format!("    if not ({}):\n        return {otherwise}", step.value),
            _ => commented("    ", MARKS, &step.comment, &format!("{} = {}", step.name, step.value)),
        }));
        lines.push(format!("    return {}", body.result));
        lines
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
            infinity: "float(\"inf\")",
            row: "",
            reserved: RESERVED,
            functions: FUNCTIONS,
            division_fails: true,
            is_dynamic: true,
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
            Function::Label => ("_label", ""),
            Function::Operand => ("_operand", ""),
            Function::Value => ("_value", VALUE),
            Function::Numeral => ("_numeral", NUMERAL),
            Function::Equal => ("_are_equal", EQUAL),
            Function::Word => ("_word", WORD),
            Function::Words => ("_words", WORDS),
            Function::Hash => ("_hash_with", HASH),
            Function::Skip | Function::Digits => ("", ""),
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

    fn failures(&self) -> (String, &'static str) {
        ("_has_failed".to_owned(), FAILURES)
    }

    fn correction(&self) -> Template {
        let brackets = [["(", ")"]; 2];
        Template { prefix: String::new(), brackets, function: CORRECTION, process: PROCESS, argument: ["", ""] }
    }

    fn source(&self, listing: &Listing) -> Vec<String> {
        let mut lines = Vec::new();
        let Words { not_a_number, infinity, .. } = self.words();
        lines.extend(self.definition(listing, [&listing.returns, "predict", not_a_number], &listing.time));
        let arguments: Vec<_> = listing.inputs.iter().map(|input| format!("{0}={0}", input.name)).collect();
        let has_time = Definition::guard(&Code::atom(format!("_time({}) < {infinity}", arguments.join(", "))));
        let tier = Body { steps: [&[has_time], &listing.tier.steps[..]].concat(), result: listing.tier.result.clone() };
        lines.extend(self.definition(listing, [TIER, "tier", infinity], &tier));
        lines.push(format!("\n\n{LABEL}\n\n\n{}", self.operand()));
        lines.extend(listing.functions.iter().map(|(_, definition)| format!("\n\n{definition}")));
        lines.extend(
            listing
                .correction
                .iter()
                .chain(&listing.failures)
                .chain([&listing.tables])
                .map(|definition| format!("\n\n{definition}")),
        );
        lines
    }
}
