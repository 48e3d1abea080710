//! A header for C99 or C++. What it declares starts with the card's name, so that one program may
//! include several.

use super::code::{Code, Function, Precedence};
use super::dialect::{Dialect, Layout, Template, Words};
use super::listing::{
    Assignment, Body, Definition, Input, InputType, Listing, Opening, Reader, Role, RowKind, TIER, comment_lines,
    commented, reads,
};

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
    calibrate_mod calibrate_label calibrate_is_same calibrate_is_spelled calibrate_holds calibrate_number_at \
    calibrate_value calibrate_numeral calibrate_are_equal calibrate_hash";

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

/// Nothing here goes by the locale, as `<ctype.h>` and the decimal point of `strtod` do. A text is trimmed by moving its
/// start, so whatever reads one to its end allows spaces there.
const SKIP: &str = r#"#define CALIBRATE_IS_DIGIT(c) ((c) >= '0' && (c) <= '9')
#define CALIBRATE_LOWER(c) ((c) >= 'A' && (c) <= 'Z' ? (c) - 'A' + 'a' : (c))
#define CALIBRATE_IS_LETTER(c) (CALIBRATE_LOWER(c) >= 'a' && CALIBRATE_LOWER(c) <= 'z')
/* Past any spaces, of ASCII or of UTF-8, and byte-order marks. */
static inline const char *calibrate_skip(const char *text) {
    for (;;) {
        const unsigned char *at = (const unsigned char *)text;
        const long three = at[0] >= 0xe0 && at[1] ? ((long)at[0] << 16) + ((long)at[1] << 8) + at[2] : 0;
        if (at[0] == ' ' || (at[0] >= '\t' && at[0] <= '\r')) text += 1;
        else if (at[0] == 0xc2 && (at[1] == 0xa0 || at[1] == 0x85)) text += 2;
        else if ((three >= 0xe28080 && three <= 0xe2808a) || three == 0xe280a8 || three == 0xe280a9) text += 3;
        else if (three == 0xe280af || three == 0xe2819f || three == 0xe38080 || three == 0xefbbbf) text += 3;
        else return text;
    }
}"#;

const DIGITS: &str = r#"/* The number at *from, which is moved past it. With `is_signed`, it may start with a sign. */
static inline double calibrate_digits(const char **from, bool is_signed) {
    const char *at = *from;
    const double sign = is_signed && *at == '-' ? -1.0 : 1.0;
    char plain[96], *end;
    int length = 0;
    double exponent = 0.0;
    bool is_fraction = false;
    if (is_signed && (*at == '-' || *at == '+')) at++;
    for (; CALIBRATE_IS_DIGIT(*at) || (*at == '.' && !is_fraction); at++) {
        if (*at == '.') is_fraction = true;
        else if (length < 64) plain[length++] = *at, exponent -= is_fraction;
        else exponent += !is_fraction;
    }
    if (!length) return NAN;
    if (CALIBRATE_LOWER(*at) == 'e' && CALIBRATE_IS_DIGIT(at[1 + (at[1] == '+' || at[1] == '-')])) {
        exponent += (double)strtol(at + 1, &end, 10);
        at = end;
    }
    snprintf(plain + length, 32, "e%d", (int)fmax(-9999.0, fmin(exponent, 9999.0)));
    *from = at;
    return sign * strtod(plain, NULL);
}"#;

const LABEL: &str = r#"/* A cell without the spaces before it, or `otherwise` if it is empty. */
static inline const char *calibrate_label(const char *cell, const char *otherwise) {
    cell = calibrate_skip(cell ? cell : "");
    return *cell ? cell : otherwise;
}"#;

const SAME: &str = "static inline bool calibrate_is_same(const char *cell, const char *word) {
    for (; *word; word++) {
        if (CALIBRATE_LOWER(*cell) == CALIBRATE_LOWER(*word)) cell++;
        /* A no-break space is a space. */
        else if (*word == ' ' && cell[0] == '\\xc2' && cell[1] == '\\xa0') cell += 2;
        else if (*word == ' ' && cell[0] == '\\xe2' && cell[1] == '\\x80' && cell[2] == '\\xaf') cell += 3;
        else break;
    }
    return !*calibrate_skip(cell) && !*calibrate_skip(word);
}";

const SPELLS: &str = "/* The word in any case, and perhaps qualified, as in Type::Word. */
static inline bool calibrate_is_spelled(const char *cell, const char *word) {
    if (CALIBRATE_IS_LETTER(*cell) && CALIBRATE_IS_LETTER(*word)) {
        for (const char *at = cell + 1; *at; at++) {
            if ((*at == '.' || (*at == ':' && at[-1] == ':')) && calibrate_is_same(at + 1, word)) return true;
        }
    }
    return calibrate_is_same(cell, word);
}";

const HAS: &str = "static inline bool calibrate_holds(const char *cell, const char *part) {
    do {
        size_t at = 0;
        while (part[at] && CALIBRATE_LOWER(cell[at]) == CALIBRATE_LOWER(part[at])) at++;
        if (!part[at] && (!at || *calibrate_skip(cell + at - 1))) return true;
    } while (*cell++);
    return false;
}";

const NUMBER: &str = "/* The number at `place`, from 1, in a cell such as 32[19]. */
static inline double calibrate_number_at(const char *cell, int place) {
    for (const char *at = cell; *at;) {
        const char *start = at;
        if (!CALIBRATE_IS_DIGIT(*at)) {
            at++;
            continue;
        }
        const double value = calibrate_digits(&at, false);
        if (--place > 0) continue;
        const bool joins_words = start > cell + 1 && (CALIBRATE_IS_LETTER(start[-2]) || CALIBRATE_IS_DIGIT(start[-2]));
        return start > cell && start[-1] == '-' && !joins_words ? -value : value;
    }
    return NAN;
}";

const VALUE: &str = r#"/* A whole cell as a number, with 1 or 0 for a flag. */
static inline double calibrate_value(const char *cell) {
    static const char *const flags[] = {"false", "no", "f", "n", "off", "true", "yes", "t", "y", "on"};
    for (int at = 0; at < 10; at++) {
        if (calibrate_is_same(cell, flags[at])) return at >= 5;
    }
    const double value = calibrate_digits(&cell, true);
    return *calibrate_skip(cell) ? NAN : value;
}"#;

const NUMERAL: &str = "/* The number that a label is: 8 for 8.0, and none for a version such as 3.10. */
static inline double calibrate_numeral(const char *cell) {
    const char *point = cell, *end = cell, *digit;
    const double value = calibrate_digits(&end, true);
    while (CALIBRATE_IS_DIGIT(*point)) point++;
    for (digit = point + (*point == '.'); CALIBRATE_IS_DIGIT(*digit);) digit++;
    const bool has_parts = point > cell && *point == '.' && digit == end;
    const bool is_version = has_parts && end - point <= 4 && end[-1] == '0' && point[1] != '0';
    return is_version || *calibrate_skip(end) ? NAN : value;
}";

const EQUAL: &str = "/* Two letters are codes, such as N and F, and not both false. */
static inline bool calibrate_are_equal(const char *a, const char *b) {
    if (calibrate_is_spelled(a, b) || calibrate_is_spelled(b, a)) return true;
    return calibrate_value(a) == calibrate_value(b) && (*calibrate_skip(a + 1) || *calibrate_skip(b + 1));
}";

const HASH: &str = "/* Adds a value to a row's hash, by XXH3. */
static inline double calibrate_hash(double hash, double value) {
    const double parts[] = {hash, value + 0.0};
    uint64_t seed = 0, bits;
    for (int at = 0; at < 2; at++) {
        seed ^= (seed << 56) | (seed & 0xff00) << 40 | (seed & 0xff0000) << 24 | (seed & 0xff000000) << 8;
        memcpy(&bits, &parts[at], sizeof bits);
        bits = (bits << 32 | bits >> 32) ^ (UINT64_C(0xc73ab174c5ecd5a2) - seed);
        bits = (bits ^ (bits << 49 | bits >> 15) ^ (bits << 24 | bits >> 40)) * UINT64_C(0x9fb21c651e98df25);
        bits = (bits ^ ((bits >> 35) + 8)) * UINT64_C(0x9fb21c651e98df25);
        seed = bits ^ (bits >> 28);
    }
    return (double)(seed >> 11);
}";

const FAILURES: &str = "/* Whether a row with this hash failed when it was run. */
static inline bool $name(double hash) {
    static const uint64_t failed[] = {
$hashes
    };
    size_t low = 0, high = sizeof failed / sizeof *failed;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (failed[middle] <= (uint64_t)hash) low = middle;
        else high = middle;
    }
    return failed[low] == (uint64_t)hash;
}";

/// Its features are separate arguments, since C++ has no literal for an array.
const CORRECTION: &str = "/* The learned factor on the formula's time. */
static inline double $name($parameters) {
    /* A feature, its measured range, and the scale of distances from that. */
    static const struct { int feature; double least, most, scale; } extents[] = {
$extents
    };
    /* Each level's feature and threshold, and the leaves. */
    static const struct { int features[$depth]; double thresholds[$depth]; long leaves[$leaves]; } trees[] = {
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
        for (int level = 0; level < $depth; level++) {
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
            InputType::OneOf => format!("enum {}_{} ", self.prefix, input.tag),
            InputType::AnyOf => format!("struct {}_{} ", self.prefix, input.tag),
        }
    }

    fn structure(&self, name: &str, fields: &[Input]) -> String {
        let field = |input: &Input| {
            commented("    ", MARKS, &input.comment, &format!("{}{};\n", self.type_of(input), input.name))
        };
        let fields =
            if fields.is_empty() { "    char unused;\n".to_owned() } else { fields.iter().map(field).collect() };
        format!("struct {}_{name} {{\n{fields}}};", self.prefix)
    }

    /// A function of one row. `statements` end with its `return`.
    fn function_of(&self, about: &str, name: &str, row_type: &str, statements: &str) -> String {
        let prefix = &self.prefix;
        format!(
            "\n/* {about} */\nstatic inline double {prefix}_{name}(const struct {prefix}_{row_type} *row) {{\n{statements}}}"
        )
    }

    /// The functions of the model's own columns.
    fn formula(&self, listing: &Listing, [row_type, time, tier]: [&str; 3]) -> String {
        let statements_of = |body: &Body, otherwise: &str| {
            format!("{}    return {};\n", statements(&body.steps, otherwise), body.result)
        };
        let unused = if listing.time.reads("row") { "" } else { "    (void)row;\n" };
        let has_time = format!("    if (isnan({}_{time}(row))) return INFINITY;\n", self.prefix);
        [
            self.function_of(
                &listing.returns,
                time,
                row_type,
                &(unused.to_owned() + &statements_of(&listing.time, "NAN")),
            ),
            self.function_of(TIER, tier, row_type, &(has_time + &statements_of(&listing.tier, "INFINITY"))),
        ]
        .join("\n")
    }

    /// A type of row, its reading as the model's columns, and its two functions.
    fn reading(&self, listing: &Listing, reader: &Reader, [target, time, tier]: [&str; 3]) -> String {
        let (name, suffix, about) = match reader.kind {
            RowKind::Own => ("row", "", "A row with the model's columns."),
            RowKind::Table => ("table_row", "_table", "A row of the table that the card was fitted to."),
        };
        let assign = |field: &str, code: &Code| format!("    model_row->{field} = {};\n", code.text);
        let value = |(input, value): (&Input, &Assignment)| match value {
            Assignment::Whole(code) => assign(&input.name, code),
            Assignment::Members(codes) => input
                .members
                .iter()
                .zip(codes)
                .map(|(member, code)| assign(&format!("{}.{member}", input.name), code))
                .collect(),
        };
        let (prefix, values) = (&self.prefix, listing.inputs.iter().zip(&reader.values).map(value).collect::<String>());
        let values = if values.is_empty() { assign("unused", &Code::atom("0")) } else { values };
        let unused = if reader.reads_row() { "" } else { "    (void)row;\n" };
        let function = |about: &str, own: &str, of_columns: &str, otherwise: &str| {
            let result =
                format!("{prefix}_read_{name}(row, &model_row) ? {prefix}_{of_columns}(&model_row) : {otherwise}");
            let statements = format!("    struct {prefix}_{target} model_row;\n    return {result};\n");
            self.function_of(about, &format!("{own}{suffix}"), name, &statements)
        };
        [
            format!("\n/* {about} */\n{}\n", self.structure(name, &reader.fields)),
            "/* Applies the card's `where`, `valid` and mappings. */".to_owned(),
            format!("static inline bool {prefix}_read_{name}(const struct {prefix}_{name} *row, struct {prefix}_{target} *model_row) {{"),
            format!("{unused}{}{values}    return true;\n}}", statements(&reader.steps, "false")),
            function(&listing.returns, "predict", time, "NAN"),
            function(TIER, "tier", tier, "INFINITY"),
        ]
        .join("\n")
    }
}

/// `otherwise` is returned for a row that a guard rules out.
fn statements(steps: &[Definition], otherwise: &str) -> String {
    let statement = |Definition { role, name, value, comment }: &Definition| match role {
        Role::Guard => format!("    if (!({value})) return {otherwise};\n"),
        Role::Number => commented("    ", MARKS, comment, &format!("const double {name} = {value};\n")),
        Role::Text => commented("    ", MARKS, comment, &format!("const char *const {name} = {value};\n")),
    };
    steps.iter().map(statement).collect()
}

/// The headers that some `functions` and further `source` need, and then those functions.
pub(super) fn preamble(functions: &[(&str, &str)], source: &str) -> Vec<String> {
    let uses = |call: &str| reads(source, call) || functions.iter().any(|(_, definition)| definition.contains(call));
    let needs = [
        ("stddef", "size_t"),
        ("stdint", "uint64_t"),
        ("stdio", "snprintf"),
        ("stdlib", "strtod"),
        ("string", "memcpy"),
        ("string", "strcmp"),
    ];
    let needed = needs.into_iter().filter(|(_, call)| uses(call)).map(|(header, _)| header);
    let mut lines =
        Vec::from_iter(["math", "stdbool"].into_iter().chain(needed).map(|header| format!("#include <{header}.h>")));
    for (name, definition) in functions {
        lines.push(format!("\n#ifndef {0}\n#define {0}\n{definition}\n#endif", name.to_ascii_uppercase()));
    }
    lines
}

impl Layout for C {
    fn constant_prefix(&self) -> String {
        format!("{}_", self.prefix.to_ascii_uppercase())
    }

    /// With these, a kind's names would be those of the first kind's other rows.
    fn reserved(&self) -> String {
        "model read table".to_owned()
    }

    fn dialects(&self, further: Option<&str>) -> Vec<Box<dyn Dialect>> {
        let prefix = further.map_or_else(|| self.prefix.clone(), |kind| format!("{}_{kind}", self.prefix));
        vec![Box::new(Self { prefix })]
    }

    fn nested(&self, _: &str, header: &[String], source: &str) -> String {
        format!("\n/*\n{} */{source}", comment_lines(" *", header))
    }

    /// The constants are macros, since C takes no `const` variable in a static initialiser.
    fn file(&self, Opening { header, digest, constants }: &Opening, source: &str) -> String {
        let constant = |Definition { name, value, comment, .. }: &Definition| {
            let value = if value.starts_with('-') { format!("({value})") } else { value.clone() };
            commented("", MARKS, comment, &format!("#define {name} {value}\n"))
        };
        let (header, constants) = (comment_lines(" *", header), constants.iter().map(constant).collect::<String>());
        let guard = self.constant_prefix() + "DIGEST";
        format!("/*\n{header} */\n#ifndef {guard}\n#define {guard} {digest}\n\n{constants}{source}\n#endif\n")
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
            infinity: "INFINITY",
            row: "row->",
            reserved: RESERVED,
            functions: FUNCTIONS,
            division_fails: false,
            is_dynamic: false,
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
            Function::Skip => ("calibrate_skip", SKIP),
            Function::Digits => ("calibrate_digits", DIGITS),
            Function::Label => ("calibrate_label", LABEL),
            Function::Same => ("calibrate_is_same", SAME),
            Function::Spells => ("calibrate_is_spelled", SPELLS),
            Function::Has => ("calibrate_holds", HAS),
            Function::Number => ("calibrate_number_at", NUMBER),
            Function::Value => ("calibrate_value", VALUE),
            Function::Operand => ("calibrate_value", ""),
            Function::Numeral => ("calibrate_numeral", NUMERAL),
            Function::Equal => ("calibrate_are_equal", EQUAL),
            Function::Hash => ("calibrate_hash", HASH),
            Function::Word | Function::Words => ("", ""),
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
            _ => Code::new(Precedence::Comparison, format!("row->{name} == {}", self.word(input, word).text)),
        }
    }

    fn word(&self, input: &Input, word: usize) -> Code {
        Code::atom(format!("{}_{}_{}", self.prefix, input.tag, input.members[word]))
    }

    fn failures(&self) -> (String, &'static str) {
        (format!("{}_has_failed", self.prefix), FAILURES)
    }

    fn correction(&self) -> Template {
        let (prefix, brackets) = (format!("{}_", self.prefix), [["{", "}"]; 2]);
        Template { prefix, brackets, function: CORRECTION, process: PROCESS, argument: ["", ""] }
    }

    fn source(&self, listing: &Listing) -> Vec<String> {
        let (prefix, mut lines) = (&self.prefix, vec![String::new()]);
        lines.extend(preamble(&listing.functions, ""));
        lines.extend(listing.correction.iter().chain(&listing.failures).map(|definition| format!("\n{definition}")));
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
        let names = if listing.has_model_row() {
            ["model_row", "model_time", "model_tier"]
        } else {
            ["row", "predict", "tier"]
        };
        lines.extend([format!("\n{}", self.structure(names[0], &listing.inputs)), self.formula(listing, names)]);
        lines.extend(listing.readers.iter().map(|reader| self.reading(listing, reader, names)));
        lines
    }
}
