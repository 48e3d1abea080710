//! Calls the exported source of many cards, in one program for each language.

use std::fmt::Write;

use super::cards::{COLUMNS, Plan};
use crate::test_export::run;
use crate::workdir::Workdir;

const PYTHON: &str = "import csv, importlib, sys
with open('plans.csv', encoding='utf-8') as file:
    rows = list(csv.DictReader(file))
for name in sys.argv[2:]:
    card = importlib.import_module(name)
    if sys.argv[1] == 'rows':
        answers = [(card.predict(row), card.tier(row)) for row in rows]
    else:
        import numpy
        table = {column: numpy.array([row[column] for row in rows]) for column in rows[0]}
        table |= {column: table[column].astype(float) for column in ['m', 'work', 'tile', 'gap']}
        answers = zip(card.predict(table), card.tier(table))
    for time, tier in answers:
        print(time, tier)
";

/// A cell as a field of some Rust type, in Rust and in C.
fn literals(card: &str, type_name: &str, cell: &str) -> [String; 2] {
    let is_true = ["true", "1"].contains(&&*cell.to_lowercase());
    let word = ["Fp32", "Fp8"].into_iter().find(|word| cell.eq_ignore_ascii_case(word)).unwrap_or("Bf16");
    match type_name {
        "f64" => [(); 2].map(|()| format!("{:?}", cell.parse().unwrap_or(f64::from(is_true)))),
        "bool" => [(); 2].map(|()| is_true.to_string()),
        "Dtype" => [format!("{card}::Dtype::{word}"), format!("{card}_dtype_{word}")],
        "Units" => [format!("{card}::Units {{ exp: false, erf: false }}"), "{false, false}".to_owned()],
        _ => [
            format!("{cell:?}"),
            format!("\"{}\"", cell.bytes().map(|byte| format!("\\{byte:03o}")).collect::<String>()),
        ],
    }
}

/// Each language's time and tier for every card and plan.
pub fn answers(dir: &Workdir, cards: &[String], plans: &[Plan]) -> Vec<(String, Vec<(f64, f64)>)> {
    let (mut rust, mut c) = (String::new(), "#include <stdio.h>\n".to_owned());
    let (mut rust_main, mut c_main) = (String::new(), String::new());
    for card in cards {
        for (language, ending) in [("rust", "rs"), ("c", "h"), ("python", "py")] {
            let source = dir.ok(&["export", &format!("fits/{card}.json"), "--to", language]).stdout;
            dir.write(&format!("{card}.{ending}"), source);
        }
        let source = dir.read(&format!("{card}.rs"));
        let [rust_type, c_type, suffix] = if source.contains("pub struct TableRow") {
            ["TableRow", "table_row", "_table"]
        } else {
            ["Row", "row", ""]
        };
        let declared = source.split_once(&format!("pub struct {rust_type}")).unwrap().1.split_once("\n}").unwrap().0;
        let fields =
            declared.lines().filter_map(|line| line.strip_prefix("    pub ")?.strip_suffix(',')?.split_once(": "));
        let (mut rust_rows, mut c_rows) = (String::new(), String::new());
        for plan in plans {
            let (mut in_rust, mut in_c) = (String::new(), String::new());
            for (field, type_name) in fields.clone() {
                let cell = COLUMNS.iter().position(|(name, _)| *name == field).map_or("", |at| plan.cell(at));
                let [for_rust, for_c] = literals(card, type_name, cell);
                write!(in_rust, "{field}: {for_rust},").and(write!(in_c, "{for_c},")).unwrap();
            }
            writeln!(rust_rows, "{card}::{rust_type} {{{in_rust}}},").and(writeln!(c_rows, "{{{in_c}}},")).unwrap();
        }
        let count = plans.len();
        writeln!(rust, "mod {card};\nstatic {}: &[{card}::{rust_type}] = &[{rust_rows}];", card.to_uppercase())
            .unwrap();
        writeln!(c, "#include \"{card}.h\"\nstatic const struct {card}_{c_type} {card}[] = {{{c_rows}}};").unwrap();
        let print = format!("println!(\"{{}} {{}}\", {card}::predict{suffix}(row), {card}::tier{suffix}(row))");
        writeln!(rust_main, "{}.iter().for_each(|row| {print});", card.to_uppercase()).unwrap();
        let print =
            format!("printf(\"%.17g %g\\n\", {card}_predict{suffix}({card} + at), {card}_tier{suffix}({card} + at))");
        writeln!(c_main, "for (int at = 0; at < {count}; at++) {print};").unwrap();
    }
    dir.write("main.rs", format!("{rust}fn main() {{\n{rust_main}}}\n")).write("main.py", PYTHON);
    dir.write("main.c", format!("{c}int main(void) {{\n{c_main}}}\n"));
    run(dir, "rustc --edition 2024 -D warnings main.rs -o from_rust");
    run(dir, "cc -std=c99 -pedantic -Wall -Wextra -Werror main.c -o from_c -lm");
    run(dir, "c++ -Wall -Wextra -Werror -fsyntax-only -x c++ main.c");

    let in_python = |python: &str, mode: &str| format!("{python} -W error main.py {mode} {}", cards.join(" "));
    let with_numpy = std::env::var("CALIBRATE_NUMPY_PYTHON").ok().map(|python| in_python(&python, "arrays"));
    let commands = ["./from_rust".to_owned(), "./from_c".to_owned(), in_python("python3", "rows")];
    let pair = |line: &str| line.split_once(' ').map(|(time, tier)| (time.parse().unwrap(), tier.parse().unwrap()));
    let answers = |command: String| (command.clone(), run(dir, &command).lines().filter_map(pair).collect());
    commands.into_iter().chain(with_numpy).map(answers).collect()
}
