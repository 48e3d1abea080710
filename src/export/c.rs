//! A header for C99 or C++. What it declares starts with the card's name, so that one program may
//! include several.

use super::code::{Code, Function, Precedence};
use super::dialect::{Dialect, Template, Words};
use super::listing::{Input, InputType, Listing, commented};

pub(super) struct C {
    pub prefix: String,
}

const MARKS: [&str; 2] = ["/* ", " */"];

/// The keywords of both languages, the lower-case macros of compilers and standard headers, and
/// what the function itself uses.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue \
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if \
    inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
    register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct \
    switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned \
    using virtual void volatile wchar_t while xor xor_eq \
    complex errno i386 imaginary linux math_errhandling mips noreturn sparc stderr stdin stdout sun unix \
    main row predict";

const FUNCTIONS: &str = "pow ceil floor fabs sqrt exp log log2 calibrate_max calibrate_min calibrate_overlap \
    calibrate_mod calibrate_same calibrate_spells calibrate_has calibrate_number";

const MAX: &str = "/* Unlike fmax, this passes a NaN on. */
static inline double calibrate_max(double a, double b) { return a > b || isnan(a) ? a : b; }";

const MIN: &str = "static inline double calibrate_min(double a, double b) { return a < b || isnan(a) ? a : b; }";

const OVERLAP: &str = "static inline double calibrate_overlap(double a, double b, double hidden) {
    return calibrate_max(a, b) + (1.0 - hidden) * calibrate_min(a, b);
}";

const MOD: &str = "/* Unlike fmod, this has the divisor's sign. */
static inline double calibrate_mod(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0.0 && (rest < 0.0) != (b < 0.0) ? rest + b : copysign(rest, b);
}";

const SAME: &str = "static inline bool calibrate_same(const char *cell, const char *word) {
    while (*word && tolower((unsigned char)*cell) == tolower((unsigned char)*word)) cell++, word++;
    return !*cell && !*word;
}";

const SPELLS: &str = "/* The word in any case, and perhaps qualified, as in Type::Word. */
static inline bool calibrate_spells(const char *cell, const char *word) {
    if (isalpha((unsigned char)*cell) && isalpha((unsigned char)*word)) {
        for (const char *at = cell + 1; *at; at++) {
            if ((*at == '.' || (*at == ':' && at[-1] == ':')) && calibrate_same(at + 1, word)) return true;
        }
    }
    return calibrate_same(cell, word);
}";

const HAS: &str = "static inline bool calibrate_has(const char *cell, const char *part) {
    do {
        size_t at = 0;
        while (part[at] && tolower((unsigned char)cell[at]) == tolower((unsigned char)part[at])) at++;
        if (!part[at]) return true;
    } while (*cell++);
    return false;
}";

const NUMBER: &str = "/* The number at `place`, from 1, in a cell such as 32[19]. */
static inline double calibrate_number(const char *cell, int place) {
    for (const char *at = cell; *at;) {
        char *end = NULL;
        /* strtod would take the 0x4 of a shape for hexadecimal. */
        const bool is_zero = at[0] == '0' && (at[1] == 'x' || at[1] == 'X');
        const double value = isdigit((unsigned char)*at) && !is_zero ? strtod(at, &end) : 0.0;
        if ((end || is_zero) && --place == 0) {
            const bool is_negative = at > cell && at[-1] == '-' && (at == cell + 1 || !isalnum((unsigned char)at[-2]));
            return is_negative ? -value : value;
        }
        at = end ? end : at + 1;
    }
    return NAN;
}";

/// Its features are separate arguments, since C++ has no literal for an array.
const CORRECTION: &str = "/* The learned factor on the formula's time. */
static inline double $name($parameters) {
    /* A feature, its measured range, and the scale of distances from that. */
    static const struct { int feature; double least, most, scale; } extents[] = {
$extents
    };
    /* Each level's feature and threshold, and the leaves. */
    static const struct { int features[6]; double thresholds[6]; long leaves[64]; } trees[] = {
$trees
    };
    const double features[] = {$arguments};
    double distance = 0.0, sum = 0.0;
    for (unsigned at = 0; at < sizeof extents / sizeof *extents; at++) {
        const double value = features[extents[at].feature], scale = extents[at].scale;
        if (isnan(value)) return 1.0;
        const double nearest = fmin(fmax(value, extents[at].least), extents[at].most);
        distance = fmax(distance, fabs(asinh(value / scale) - asinh(nearest / scale)));
    }
    const double strength = fmin(($far - distance) / $fade, 1.0);
    for (unsigned at = 0; at < sizeof trees / sizeof *trees; at++) {
        int leaf = 0;
        for (int level = 0; level < 6; level++) {
            leaf = 2 * leaf + (features[trees[at].features[level]] > trees[at].thresholds[level]);
        }
        sum += (double)trees[at].leaves[leaf];
    }
    sum *= $unit;$process
    return strength > 0.0 && isfinite(sum) ? exp(strength * sum) : 1.0;
}";

const PROCESS: &str = "
    /* A Gaussian process: each axis's feature, scale and length, and each run's weight and place. */
    static const struct { int feature; double scale, length; } axes[] = {
$axes
    };
    static const struct { double weight, place[$dimensions]; } runs[] = {
$runs
    };
    double point[$dimensions];
    for (int axis = 0; axis < $dimensions; axis++) {
        point[axis] = asinh(features[axes[axis].feature] / axes[axis].scale) / axes[axis].length;
    }
    for (unsigned at = 0; at < sizeof runs / sizeof *runs; at++) {
        double square = 0.0;
        for (int axis = 0; axis < $dimensions; axis++) {
            square += (point[axis] - runs[at].place[axis]) * (point[axis] - runs[at].place[axis]);
        }
        sum += runs[at].weight * (1.0 + sqrt(square)) * exp(-sqrt(square));
    }";

impl C {
    fn type_of(&self, input: &Input) -> String {
        match input.input_type {
            InputType::Number => "double ".to_owned(),
            InputType::Flag => "bool ".to_owned(),
            InputType::Text => "const char *".to_owned(),
            InputType::OneOf => format!("enum {}_{} ", self.prefix, input.name),
            InputType::AnyOf => format!("struct {}_{} ", self.prefix, input.name),
        }
    }
}

impl Dialect for C {
    fn words(&self) -> Words {
        Words {
            and: " && ",
            or: " || ",
            joins: Precedence::Logic,
            truths: ["false", "true"],
            not_a_number: "NAN",
            row: "row->",
            reserved: RESERVED,
            functions: FUNCTIONS,
            shouts: false,
            division_fails: false,
        }
    }

    fn function(&self, function: Function) -> (&'static str, &'static str) {
        match function {
            Function::Max => ("calibrate_max", MAX),
            Function::Min => ("calibrate_min", MIN),
            Function::Overlap => ("calibrate_overlap", OVERLAP),
            Function::Divide => unreachable!("`/` never fails here"),
            Function::Power => ("pow", ""),
            Function::Mod => ("calibrate_mod", MOD),
            Function::Ceil => ("ceil", ""),
            Function::Floor => ("floor", ""),
            Function::Abs => ("fabs", ""),
            Function::Sqrt => ("sqrt", ""),
            Function::Exp => ("exp", ""),
            Function::Ln => ("log", ""),
            Function::Log2 => ("log2", ""),
            Function::Same => ("calibrate_same", SAME),
            Function::Spells => ("calibrate_spells", SPELLS),
            Function::Has => ("calibrate_has", HAS),
            Function::Number => ("calibrate_number", NUMBER),
        }
    }

    fn string(&self, text: &str) -> String {
        // An octal escape ends after three digits, where a hexadecimal one runs on.
        let escaped = text.bytes().map(|byte| match byte {
            b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
            b' '..=b'~' => (byte as char).to_string(),
            _ => format!("\\{byte:03o}"),
        });
        format!("\"{}\"", escaped.collect::<String>())
    }

    fn count(&self, truth: &Code) -> Code {
        self.choose(&[(truth.clone(), Code::atom("1.0"))], &Code::atom("0.0"), false)
    }

    fn choose(&self, cases: &[(Code, Code)], otherwise: &Code, stacked: bool) -> Code {
        let gap = if stacked { "\n        " } else { " " };
        let case = |(condition, value): &(Code, Code)| {
            format!("{} ? {}{gap}: ", condition.inside(Precedence::Choice), value.inside(Precedence::Choice))
        };
        Code::new(Precedence::Choice, cases.iter().map(case).collect::<String>() + &otherwise.text)
    }

    fn has_word(&self, input: &Input, word: usize) -> Code {
        let (name, member) = (&input.name, &input.members[word]);
        match input.input_type {
            InputType::AnyOf => Code::atom(format!("row->{name}.{member}")),
            _ => Code::new(Precedence::Comparison, format!("row->{name} == {}_{name}_{member}", self.prefix)),
        }
    }

    fn correction(&self) -> Template {
        let (prefix, brackets) = (format!("{}_", self.prefix), [["{", "}"]; 2]);
        Template { prefix, brackets, function: CORRECTION, process: PROCESS, argument: ["", ""] }
    }

    fn source(&self, listing: &Listing) -> Vec<String> {
        let (prefix, digest) = (&self.prefix, format!("{}_DIGEST", self.prefix.to_ascii_uppercase()));
        let mut lines = vec!["/*".to_owned()];
        lines.extend(listing.header.iter().map(|line| format!(" * {line}").trim_end().to_owned()));
        lines.push(format!(" */\n#ifndef {digest}\n#define {digest} {}\n", listing.digest));
        let reads_text = listing.inputs.iter().any(|input| input.input_type == InputType::Text);
        let headers = if reads_text { &["ctype", "math", "stdbool", "stdlib"][..] } else { &["math", "stdbool"] };
        lines.extend(headers.iter().map(|header| format!("#include <{header}.h>")));
        for (name, definition) in &listing.functions {
            lines.push(format!("\n#ifndef {0}\n#define {0}\n{definition}\n#endif", name.to_ascii_uppercase()));
        }
        lines.extend(listing.correction.iter().map(|definition| format!("\n{definition}")));
        for input in &listing.inputs {
            let (before, after) = match input.input_type {
                InputType::OneOf => (format!("{prefix}_{}_", input.name), ","),
                InputType::AnyOf => ("bool ".to_owned(), ";"),
                _ => continue,
            };
            lines.push(format!("\n{}{{", self.type_of(input)));
            let member =
                |(name, comment): (_, String)| commented("    ", MARKS, &comment, &format!("{before}{name}{after}"));
            lines.extend(input.described_members().map(member).chain(["};".to_owned()]));
        }
        lines.push(format!("\nstruct {prefix}_row {{"));
        for input in &listing.inputs {
            lines.push(commented("    ", MARKS, &input.comment, &format!("{}{};", self.type_of(input), input.name)));
        }
        lines.extend(listing.inputs.is_empty().then(|| "    char unused;".to_owned()));
        lines.push(format!("}};\n\n/* {} */", listing.returns));
        lines.push(format!("static inline double {prefix}_predict(const struct {prefix}_row *row) {{"));
        lines.extend((!listing.reads_row).then(|| "    (void)row;".to_owned()));
        for (index, step) in listing.constants.iter().chain(&listing.steps).enumerate() {
            lines.extend((index == listing.constants.len()).then(String::new));
            lines.push(commented(
                "    ",
                MARKS,
                &step.comment,
                &format!("const double {} = {};", step.name, step.value),
            ));
        }
        lines.push(format!("    return {};\n}}\n\n#endif", listing.result));
        lines
    }
}
