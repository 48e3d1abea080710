//! Compiles and runs the exported source, with warnings as errors, and holds it to `predict`.

use std::process::Command;

use calibrate::Model;
use rand::Rng;
use rand::seq::IndexedRandom;
use serde_json::json;

use crate::workdir::{Workdir, assert_close, assert_mentions, records};
use crate::{generate, tiled};

const ROWS: usize = 40;

/// What a column's cells are drawn from. Words come with the identifier expected of them.
#[derive(Clone, Copy)]
enum Cells<'c> {
    Wide,
    Numbers(&'c [f64]),
    Flag,
    Text(&'c [&'c str]),
    OneOf(&'c str, &'c [(&'c str, &'c str)]),
    AnyOf(&'c str, &'c [(&'c str, &'c str)]),
}

/// A column's name in the table, the identifier expected of it, and its cells.
type Column<'c> = (&'c str, &'c str, Cells<'c>);

/// One cell, for the table and as an argument in Rust, C and Python.
fn draw(field: &str, cells: Cells, rng: &mut impl Rng) -> [String; 4] {
    let number = |value: f64| std::array::from_fn(|_| format!("{value:?}"));
    match cells {
        Cells::Wide => number(generate::log_uniform(rng, 1.0, 1e5).round()),
        Cells::Numbers(values) => number(*values.choose(rng).unwrap()),
        Cells::Flag => [["false", "false", "false", "False"], ["true", "true", "true", "True"]]
            .choose(rng)
            .unwrap()
            .map(String::from),
        Cells::Text(texts) => {
            let text = texts.choose(rng).unwrap();
            let literal = format!("{text:?}");
            [text.to_string(), literal.clone(), literal.replace('?', "\\?"), literal]
        }
        Cells::OneOf(name, words) => {
            let (word, variant) = words.choose(rng).unwrap();
            [word.to_string(), format!("{name}::{variant}"), format!("runs_{field}_{variant}"), format!("{word:?}")]
        }
        Cells::AnyOf(name, words) => {
            let held: Vec<_> = words.iter().map(|word| (word, rng.random_bool(0.4))).collect();
            let chosen: Vec<_> = held.iter().filter(|word| word.1).map(|(word, _)| word.0).collect();
            let fields = |mark: &str, sign: &str| -> String {
                held.iter().map(|(word, is_held)| format!("{mark}{}{sign}{is_held},", word.1)).collect()
            };
            [
                if chosen.is_empty() { "none".to_owned() } else { chosen.join("|") },
                format!("{name} {{{}}}", fields("", ":")),
                format!("{{{}}}", fields(".", "=")),
                format!("{chosen:?}"),
            ]
        }
    }
}

#[track_caller]
pub fn run(dir: &Workdir, command: &str) -> String {
    let mut words = command.split(' ');
    let program = words.next().unwrap();
    let program = program.strip_prefix("./").map_or(program.into(), |built| dir.path(built));
    let output = Command::new(program).args(words).current_dir(dir.path("")).output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{command}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Fits the first rows of a drawn table, so that later ones may bring levels of their own, and
/// prices all of them every way.
fn assert_exports_match(model: &str, columns: &[Column], fitted_rows: usize) {
    let (dir, mut rng) = (Workdir::new(), generate::rng(0));
    let parsed = Model::parse(model, "model.toml").unwrap();
    let rows: Vec<Vec<_>> =
        (0..ROWS).map(|_| columns.iter().map(|&(_, field, cells)| draw(field, cells, &mut rng)).collect()).collect();
    for (name, rows) in [("runs.csv", &rows[..fitted_rows]), ("all.csv", &rows)] {
        let mut table =
            csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_path(dir.path(name)).unwrap();
        table.write_record(columns.iter().map(|column| column.0).chain([parsed.measured()])).unwrap();
        for row in rows {
            let time = generate::log_uniform(&mut rng, 300.0, 900.0).to_string();
            table.write_record(row.iter().map(|cell| &*cell[0]).chain([&*time])).unwrap();
        }
    }
    // The columns that only group rows are no part of the source.
    dir.write("model.toml", model);
    let lacking = parsed.required_columns().filter(|name| columns.iter().all(|column| column.0 != *name));
    dir.write(
        "calibrate.toml",
        lacking.fold("model = 'model.toml'\n[columns]\n".to_owned(), |text, name| text + name + " = 1\n"),
    );
    dir.ok(&["fit", "runs.csv", "--quick", "--starts", "1"]);
    // Whatever the fit made of random times, each coefficient gets a value of its own that matters.
    let mut card = dir.card("runs");
    for estimate in card["coefficients"].as_object_mut().unwrap().values_mut() {
        estimate["value"] = (estimate["prior"].as_f64().unwrap() * rng.random_range(0.5..1.0)).into();
    }
    dir.write("card.json", card.to_string());
    assert_sources_match(&dir, columns, &rows, 1e-12);
}

/// Holds each export of `card.json` to what `predict` gives for `all.csv`, which has these `rows`.
fn assert_sources_match(dir: &Workdir, columns: &[Column], rows: &[Vec<[String; 4]>], tolerance: f64) {
    for (language, file) in [("rust", "cost.rs"), ("c", "cost.h"), ("python", "cost.py")] {
        let source = dir.ok(&["export", "card.json", "--to", language]).stdout;
        assert_mentions(&source, &[&calibrate::Card::load(dir.path("card.json")).unwrap().digest()]);
        dir.write(file, source);
    }

    let calls = |language: usize, [before, mark, sign, after]: [&str; 4]| -> String {
        let call = |row: &Vec<[String; 4]>| {
            let fields =
                columns.iter().zip(row).map(|(column, cell)| format!("{mark}{}{sign}{},", column.1, cell[language]));
            format!("{before}{}{after}\n", fields.collect::<String>())
        };
        rows.iter().map(call).collect()
    };
    let rust = calls(1, [r#"println!("{:e}", predict(&Row {"#, "", ":", "}));"]);
    let c = calls(2, [r#"printf("%.17g\n", runs_predict(&(struct runs_row){"#, ".", "=", "}));"]);
    dir.write("main.rs", format!("mod cost;\nuse cost::*;\nfn main() {{\n{rust}}}\n"));
    dir.write(
        "main.c",
        format!("#include <stdio.h>\n#include \"cost.h\"\n#include \"cost.h\"\nint main(void) {{\n{c}}}\n"),
    );
    dir.write("main.py", "from cost import predict\n".to_owned() + &calls(3, ["print(predict(", "", "=", "))"]));
    run(dir, "rustc --edition 2024 -D warnings main.rs -o from_rust");
    run(dir, "cc -std=c99 -pedantic -Wall -Wextra -Werror main.c -o from_c -lm");
    run(dir, "c++ -Wall -Wextra -Werror -fsyntax-only -x c++ cost.h");

    // By the columns' own names: a row at a time, and then as arrays.
    let lists = columns.iter().enumerate().map(|(index, column)| {
        format!("{:?}: [{}],\n", column.0, rows.iter().map(|row| row[index][3].clone() + ",").collect::<String>())
    });
    let table = format!("from cost import predict\ntable = {{\n{}}}\n", lists.collect::<String>());
    let by_name = "for row in zip(*table.values()): print(predict(**dict(zip(table, row))))";
    let as_arrays = "import numpy
arrays = {name: numpy.fromiter(cells, object if list in map(type, cells) else numpy.array(cells).dtype) for name, cells in table.items()}
print(*predict(arrays), sep='\\n')";
    dir.write("by_name.py", table.clone() + by_name).write("as_arrays.py", table + as_arrays);
    let with_numpy = std::env::var("CALIBRATE_NUMPY_PYTHON").ok().map(|python| python + " -W error as_arrays.py");

    let expected = records(&dir.ok(&["predict", "card.json", "all.csv"]).stdout);
    let commands = ["./from_rust", "./from_c", "python3 -W error main.py", "python3 -W error by_name.py"];
    for command in commands.into_iter().chain(with_numpy.as_deref()) {
        let times = run(dir, command);
        assert_eq!(times.lines().count(), rows.len());
        for (time, row) in times.lines().zip(&expected) {
            println!("{command} on {row:?}");
            assert_close(time.parse().unwrap(), row["predicted"].parse().unwrap(), tolerance);
        }
    }
}

#[test]
fn a_correction_matches_predict_in_every_language_near_the_runs_and_far_from_them() {
    let columns = [
        ("m", "m", Cells::Wide),
        ("n", "n", Cells::Numbers(&[64.0, 100.0, 512.0, 3000.0])),
        ("tile", "tile", Cells::Numbers(&[8.0, 16.0, 24.0, 64.0, 200.0])),
        ("kernel", "kernel", Cells::Text(&["plain", "fused", "Strided", "strided", "unseen"])),
    ];
    // With a Gaussian process, with trees alone, and with the deepest trees.
    for (problems, depth) in [(30, 6), (150, 6), (3200, 8)] {
        let (dir, mut rng) = (Workdir::new(), generate::rng(0));
        let runs = tiled::table(&tiled::runs(problems, &mut rng), tiled::Run::time, &mut rng);
        dir.write("model.toml", tiled::MODEL).write("runs.csv", runs);
        dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick", "--correct"]);
        let factor = &dir.card("runs")["correction"]["factor"];
        assert_eq!(factor["process"].is_object(), problems == 30);
        assert_eq!(factor["trees"][0]["features"].as_array().unwrap().len(), depth);
        assert!(factor["features"].as_array().unwrap().iter().any(|feature| feature["alignment"] == "n"));
        let rows: Vec<_> =
            (0..200).map(|_| columns.map(|(_, field, cells)| draw(field, cells, &mut rng)).to_vec()).collect();
        let line = |row: &Vec<[String; 4]>| row.iter().map(|cell| &*cell[0]).collect::<Vec<_>>().join(",") + "\n";
        dir.write("all.csv", format!("{}\n{}", tiled::HEADER, rows.iter().map(line).collect::<String>()));
        assert_sources_match(dir.write("card.json", dir.read("fits/runs.json")), &columns, &rows, 1e-9);
    }
}

/// The names that split a model file's coefficients.
fn per_columns(file: &toml::Table) -> String {
    file["coefficients"]
        .as_table()
        .unwrap()
        .values()
        .filter_map(|one| one.get("per"))
        .map(ToString::to_string)
        .collect()
}

#[test]
fn every_built_in_model_matches_predict_in_every_language() {
    let fidelities = ["LoFi", "HiFi2", "HiFi3", "HiFi4", "Exact"].map(|word| (word, word));
    let kinds = [("Exp", "exp"), ("Recip", "recip"), ("Rsqrt", "rsqrt"), ("Silu", "silu"), ("Relu", "relu")];
    let kinds = [&kinds[..], &[("Gelu", "gelu"), ("Ln", "ln")]].concat();
    let collectives = [("all_reduce", "AllReduce"), ("all_gather", "AllGather"), ("reduce_scatter", "ReduceScatter")];
    let collectives =
        [&collectives[..], &[("alltoall", "Alltoall"), ("broadcast", "Broadcast"), ("sendrecv", "Sendrecv")]].concat();
    for name in calibrate::internal::models::names() {
        let model = calibrate::internal::models::built_in(name).unwrap();
        let file: toml::Table = model.text().parse().unwrap();
        let formulas = format!("{} {} {}", file["predict"], file["terms"], per_columns(&file));
        let is_priced =
            |name: &&String| formulas.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == *name);
        let cells = |name: &str| match name {
            "fidelity" => Cells::OneOf("Fidelity", &fidelities),
            "sfpu" => Cells::AnyOf("Sfpu", &kinds),
            "fp32_acc" | "pack_overlaps" => Cells::Flag,
            "peak_bytes_per_s" | "peak_dram_bytes_per_s" | "peak_per_cycle" => Cells::Numbers(&[2e10]),
            "dtype" => Cells::Text(&["bf16", "fp8"]),
            "collective" => Cells::OneOf("Collective", &collectives),
            "chips" => Cells::Numbers(&[2.0, 3.0, 8.0]),
            _ => Cells::Wide,
        };
        let declared = file["columns"].as_table().unwrap().keys().filter(is_priced);
        let columns: Vec<_> = declared.map(|name| (&**name, &**name, cells(name))).collect();
        assert_exports_match(model.text(), &columns, ROWS);
    }
}

const AWKWARD: &str = r#"
name = "*/ coding: nonsense \\"
description = "ends */ early /* or ??/\nprint(1) \"\"\" \u202E \u0000 \\"
measured = "seconds"
predict = "1 + fn + `a term` + texts + words + logic + guarded + MAX"
[columns]
layout = { one_of = ["row-major", "Row Major", "Self", "8 \"bit\"\\", "µ??/"], description = "*/ \\" }
Row = { one_of = ["1", "2.5", "-4"], default = "1" }
units = { any_of = ["exp2", "erf", "if"], default = "erf|if" }
fused = { type = "flag", default = true }
[coefficients]
rate = { prior = 3, per = "dtype", unit = "*/" }
Rate = { prior = 2, per = "sites" }
"c*/" = { prior = 2, per = "layout" }
mix = { prior = 2, per = "units" }
gain = { prior = 2, per = "fused" }
digest = { prior = -1, min = -inf }
[terms]
fn = "rate * Rate + `c*/` * mix + gain - digest - -(-while) / (2 * `bytes [kB]`) + 100"
"a term" = "sqrt(bytes_kb) + ln(`bytes [kB]`) + log2(9) + exp(-`2d`) + abs(digest) + -2^2 + `2d`^1.5 + ceil(`2d` / 3) - floor(`2d` / 3)"
texts = "has(shape, 'X') + 2 * (dtype == 'bf16') + 4 * (dtype != 'é\"\\??/') + number(shape, 1) / 8 + abs(number(shape, 2) + 1) + (depth == 'true') + depth"
words = "has(units, 'e') + 2 * (units == 'erf|if') + 4 * has(layout, 'major') + 8 * (layout != 'Self') + Row + number(Row, 1) + 9"
logic = "(`2d` > 1 and not fused or `2d` <= 0) + if(`2d`, 2, if(not `2d` == 1, 3, 4)) * (1 - (2 - `2d`)) + ((`2d` < 2) == fused) + 9"
ratio = "while / `2d`"
guarded = "if(`2d` > 0, ratio + ln(`2d`), 0) + min(ceil(ratio), exp(1000), `2d`^-1, 7)"
MAX = "overlap(max(rate, gain, 2), if(fused, 1, 2), 0.5)"
unused = "rate * 2"
"#;

#[test]
fn any_expression_name_or_level_matches_predict_in_every_language() {
    let layouts = [
        ("row-major", "RowMajor"),
        ("Row Major", "RowMajor2"),
        ("Self", "Self2"),
        ("8 \"bit\"\\", "V8Bit"),
        ("µ??/", "V"),
    ];
    let columns = [
        ("layout", "layout", Cells::OneOf("Layout", &layouts)),
        ("Row", "row_", Cells::OneOf("Row2", &[("1", "V1"), ("2.5", "V25"), ("-4", "V4")])),
        ("units", "units", Cells::AnyOf("Units", &[("exp2", "exp2"), ("erf", "erf"), ("if", "if_")])),
        ("fused", "fused", Cells::Flag),
        ("dtype", "dtype", Cells::Text(&["bf16", "BF16", "Type::bf16", "x.Bf16", "1.bf16", "é\"\\??/", "*/", "fp8"])),
        ("sites", "sites", Cells::Numbers(&[1.0, 2.5, -3.0, 64.0, 130.0, 7.0, 8.0])),
        ("shape", "shape", Cells::Text(&["32[19]", "0x4", "(1.5, -2e1)", "conv-3 -4", "-7.e1e2", "é1e+X2"])),
        ("depth", "depth", Cells::Text(&["true", "false", "3", "-0.5"])),
        ("while", "while_", Cells::Numbers(&[1.0, 2.0])),
        ("bytes [kB]", "bytes_kb_", Cells::Wide),
        ("bytes_kb", "bytes_kb", Cells::Wide),
        ("2d", "x2d", Cells::Numbers(&[0.0, 1.0, 2.0, 7.0])),
    ];
    assert_exports_match(AWKWARD, &columns, 5);
}

#[test]
fn a_remainder_of_either_sign_matches_predict_in_every_language() {
    let model = "name = 'm'\nmeasured = 't'\npredict = 'c * (99 + if(b == 0, mod(a, b) != mod(a, b), mod(a, b)))'
        coefficients.c.prior = 1";
    let columns = [
        ("a", "a", Cells::Numbers(&[-7.0, 7.0, -0.3, 0.0, 96.0, 1e22])),
        ("b", "b", Cells::Numbers(&[3.0, -3.0, 0.1, -32.0, 0.0])),
    ];
    assert_exports_match(model, &columns, ROWS);
}

#[test]
fn a_cliff_matches_predict_in_every_language() {
    let model = "name = 'm'\nmeasured = 't'\npredict = 'c * if(x > capacity, 3, 1) + c * (x / near <= 1)'
        [coefficients]\nc.prior = 300\ncapacity = { prior = 2000, per = 'chip' }\nnear.prior = 50";
    assert_exports_match(model, &[("x", "x", Cells::Wide), ("chip", "chip", Cells::Text(&["a", "b"]))], ROWS);
}

#[test]
fn a_split_by_columns_and_terms_matches_predict_in_every_language() {
    let model = r#"
        name = "split"
        measured = "t"
        predict = "mixed + 2 * bucketed + 4 * both + 8 * odd"
        [columns]
        layout = { one_of = ["row", "col"] }
        units = { any_of = ["exp", "erf"] }
        fused = { type = "flag" }
        [coefficients]
        mixed = { prior = 3, per = ["shape", "layout"] }
        bucketed = { prior = 5, per = "bucket" }
        both = { prior = 7, per = ["is_wide", "fused", "units"] }
        odd = { prior = 9, per = ["sites", "layout"] }
        [terms]
        bucket = "floor(log2(halved))"
        halved = "x / 2"
        is_wide = "has(shape, '16')"
    "#;
    let columns = [
        ("layout", "layout", Cells::OneOf("Layout", &[("row", "Row"), ("col", "Col")])),
        ("units", "units", Cells::AnyOf("Units", &[("exp", "exp"), ("erf", "erf")])),
        ("fused", "fused", Cells::Flag),
        ("shape", "shape", Cells::Text(&["(8,8)", "16x4", "16X4", "a\\b"])),
        ("sites", "sites", Cells::Numbers(&[1.0, 2.5, -3.0])),
        ("x", "x", Cells::Numbers(&[-1.0, 0.0, 1.0, 8.0, 9.0])),
    ];
    for fitted_rows in [4, ROWS] {
        assert_exports_match(model, &columns, fitted_rows);
    }
}

const ROOFLINE: &str = r#"
name = "roofline"
description = "Math or memory, whichever is slower"
measured = "seconds"
predict = "launch + max(math, memory)"
[columns]
dtype = { one_of = ["bf16", "fp32"], default = "bf16" }
bytes = { unit = "bytes" }
[coefficients]
launch = { prior = 5e-6, unit = "s", description = "Starting a kernel" }
rate = { prior = 1e13, per = "dtype" }
bandwidth = { prior = 5e11 }
[terms]
math = "2 * macs / rate"
memory = "bytes / bandwidth"
"#;

fn roofline() -> Workdir {
    let dir = Workdir::new();
    dir.write("model.toml", ROOFLINE).write("gpu.csv", "macs,bytes,seconds\n1e9,1e6,2e-4\n1e6,1e9,2e-3\n");
    let fixes = ["--fix", "launch=4e-6", "--fix", "rate[bf16]=2e13", "--fix", "bandwidth=6e11"];
    dir.ok(&[&["fit", "gpu.csv", "--model", "model.toml", "--quick"], &fixes[..]].concat());
    dir
}

#[test]
fn the_source_reads_like_the_model_file() {
    let dir = roofline();
    for language in ["rust", "c", "python"] {
        let source = dir.ok(&["export", "fits/gpu.json", "--to", language]).stdout;
        let source = source.replace(dir.card("gpu")["digests"]["card"].as_str().unwrap(), "...");
        insta::assert_snapshot!(format!("export_to_{language}"), source);
    }
}

#[test]
fn python_takes_a_columns_default_and_refuses_an_unknown_word() {
    let dir = roofline();
    dir.write("cost.py", dir.ok(&["export", "fits/gpu.json", "--to", "python"]).stdout);
    let script = "from cost import predict\nprint(predict(macs=1e9, bytes=0))\ntry:\n    predict(macs=1, bytes=1, dtype='fp8')\n";
    dir.write("main.py", script.to_owned() + "except ValueError as error:\n    print(error)\n");
    let output = run(&dir, "python3 main.py");
    assert_close(output.lines().next().unwrap().parse().unwrap(), 4e-6 + 2e9 / 2e13, 1e-12);
    assert_mentions(&output, &["unknown dtype: 'fp8'"]);
}

#[test]
fn a_damaged_or_newer_card_is_refused() {
    let dir = roofline();
    let card = dir.read("fits/gpu.json");
    dir.write("cut.json", &card[..99]).write("newer.json", card.replacen("\"format\": 1", "\"format\": 99", 1));
    assert_mentions(&dir.refused(&["export", "cut.json", "--to", "c"]), &["cut.json", "damaged"]);
    assert_mentions(&dir.refused(&["export", "newer.json", "--to", "c"]), &["format 99"]);
    assert_mentions(&dir.refused(&["export", "fits/gpu.json", "--to", "go"]), &["rust, c, python"]);
}

/// Exports `card.json`, and gives what each language prints for its expressions. C's must also be static initialisers.
fn printed_by_each(dir: &Workdir, constants: &[&str], calls: [&[&str]; 3]) -> [Vec<f64>; 3] {
    for (language, file) in [("rust", "cost.rs"), ("c", "cost.h"), ("python", "cost.py")] {
        dir.write(file, dir.ok(&["export", "card.json", "--to", language]).stdout);
    }
    let [rust, python] = [calls[0], calls[2]].map(|calls| [constants, calls].concat().join(", "));
    let macros: String = constants.iter().map(|name| format!("GPU_{name},")).collect();
    let c: String = calls[1].iter().map(|call| format!("printf(\"%.17g \", {call});")).collect();
    let c = format!(
        "#include <stdio.h>\n#include \"cost.h\"\nstatic const double all[] = {{{macros}}};\nint main(void) {{\n\
         for (size_t at = 0; at < sizeof all / sizeof *all; at++) printf(\"%.17g \", all[at]);\n{c}}}\n"
    );
    dir.write(
        "main.rs",
        format!("mod cost;\nuse cost::*;\nfn main() {{ for x in [{rust}] {{ println!(\"{{x}}\") }} }}"),
    );
    dir.write("main.c", c).write("main.py", format!("import pickle\nfrom cost import *\nprint({python})"));
    run(dir, "rustc --edition 2024 -D warnings main.rs -o from_rust");
    run(dir, "cc -std=c99 -pedantic -Wall -Wextra -Werror main.c -o from_c -lm");
    run(dir, "c++ -Wall -Wextra -Werror -fsyntax-only -x c++ cost.h");
    let numbers = |command| run(dir, command).split_whitespace().map(|number| number.parse().unwrap()).collect();
    ["./from_rust", "./from_c", "python3 -W error main.py"].map(numbers)
}

#[test]
fn a_joint_card_has_its_constants_once_and_a_function_for_each_kind() {
    let dir = roofline();
    let copy = "name = 'copy'\nmeasured = 'seconds'\npredict = 'launch + max(bytes / bandwidth, 0)'
        coefficients = { launch.prior = 1, bandwidth.prior = 1 }";
    dir.write("copy.toml", copy).write("copy.csv", "bytes,seconds\n1e6,1e-5\n1e9,2e-3\n");
    dir.ok(&["fit", "copy.csv", "--model", "copy.toml", "--quick", "--fix", "launch=9e-6", "--fix", "bandwidth=6e11"]);
    // The two share `bandwidth`, and each has a `launch` of its own.
    let (mut card, mut kinds) = (dir.card("gpu"), json!({ "roofline": dir.card("gpu"), "copy": dir.card("copy") }));
    card["coefficients"]["copy_launch"] = kinds["copy"]["coefficients"]["launch"].clone();
    let names = card["coefficients"].as_object().unwrap().keys().filter(|name| *name != "copy_launch");
    kinds["roofline"]["coefficients"] = names.map(|name| (name.clone(), name.clone())).collect();
    kinds["copy"]["coefficients"] = json!({ "launch": "copy_launch", "bandwidth": "bandwidth" });
    kinds.as_object_mut().unwrap().values_mut().for_each(|kind| kind["settings_digest"] = "".into());
    let figure = |fitted, doubts: &[&str]| json!({ "fitted": fitted, "dominant_runs": 3, "doubts": doubts });
    card["hardware"] = json!({ "streams.read": figure(0.82, &[]), "matrix_rates.HiFi4": figure(3745.0, &["too few"]) });
    (card["format"], card["kinds"]) = (3.into(), kinds);
    dir.write("card.json", card.to_string());

    let constants = ["LAUNCH", "COPY_LAUNCH", "RATE_FP32", "STREAMS_READ", "MATRIX_RATES_HIFI4"];
    let calls: [&[&str]; 3] = [
        &["predict(&Row { dtype: Dtype::Bf16, bytes: 6e9, macs: 0.0 })", "copy::predict(&copy::Row { bytes: 6e9 })"],
        &["gpu_predict(&(struct gpu_row){.bytes = 6e9})", "gpu_copy_predict(&(struct gpu_copy_row){6e9})"],
        &["predict(bytes=6e9, macs=0)", "pickle.loads(pickle.dumps(predict_copy))({'bytes': '6e9'})"],
    ];
    for printed in printed_by_each(&dir, &constants, calls) {
        assert_eq!(printed, [4e-6, 9e-6, 1e13, 0.82, 3745.0, 4e-6 + 0.01, 9e-6 + 0.01]);
    }
    let source = dir.read("cost.h");
    assert_mentions(&source, &["not determined by the runs: too few */\n#define GPU_MATRIX_RATES_HIFI4"]);
    assert_eq!((source.matches("6e11").count(), source.matches("/ GPU_BANDWIDTH").count()), (1, 2));

    let alone = dir.ok(&["export", "card.json", "--to", "python", "--kind", "copy"]).stdout;
    dir.write("main.py", alone + "print(LAUNCH, predict(bytes=0))");
    assert_eq!(run(&dir, "python3 main.py"), "9e-06 9e-06\n");
    assert_mentions(&dir.refused(&["export", "card.json", "--to", "c", "--kind", "plan"]), &["`roofline`, `copy`"]);
}

#[test]
fn a_card_of_the_users_own_code_gives_its_constants_alone() {
    let dir = roofline();
    let mut card = dir.card("gpu");
    let declared = "[coefficients]\nlaunch.prior = 1\nrate = { prior = 1, per = 'dtype' }\nbandwidth.prior = 1";
    card["model"]["file"] = declared.lines().collect();
    dir.write("card.json", card.to_string());
    for printed in printed_by_each(&dir, &["LAUNCH", "RATE_BF16", "BANDWIDTH"], [&[]; 3]) {
        assert_eq!(printed, [4e-6, 2e13, 6e11]);
    }
    assert!(!dir.read("cost.rs").contains("fn "));
}
