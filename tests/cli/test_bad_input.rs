//! Bad input gets exit 2 and a message with the place and a remedy, and spoils no earlier result.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use calibrate::{ErrorKind, Model};

use crate::runs::{Grid, LINE, PLANS, refusal};
use crate::workdir::{Workdir, assert_mentions};

#[track_caller]
fn refused(table: &str, flags: &[&str]) -> String {
    let dir = Workdir::new();
    let message = dir.write("runs.csv", table).refused(&[&["fit", "runs.csv", "--quick"], flags].concat());
    assert!(!dir.path("fits").exists());
    message
}

#[test]
fn missing_columns_are_named_all_at_once_each_with_the_nearest_header() {
    let table =
        Grid::plans().with(1, "tile_macs", "tile_mac").with(1, "acquires", "aquires").with(1, "cycles", "cycle");
    assert_mentions(
        &refused(&table.csv(), &["--model", "plan"]),
        &[
            "runs.csv, line 1",
            "3 columns",
            "`tile_macs` (the nearest header is `tile_mac`)",
            "`acquires` (the nearest header is `aquires`)",
            "`cycles` (the nearest header is `cycle`)",
            "--column cycles=cycle",
        ],
    );
}

#[test]
fn a_bad_cell_is_placed_by_file_line_and_column_with_a_remedy() {
    for (column, cell, cause, remedy) in [
        ("tile_macs", "12k", "`12k` is not a number", "Correct the cell"),
        ("tile_macs", "", "empty", "Correct the cell"),
        ("tile_macs", "NaN", "not a finite number", "Correct the cell"),
        ("cycles", "12 ms", "`12 ms` is not a number", "Correct the cell"),
        ("acquires", "-3", "negative", "Correct the cell"),
        ("fp32_acc", "2", "neither true nor false", "Write true or false"),
        ("fidelity", "HiFi5", "`HiFi5` is an unknown value", "`LoFi`, `HiFi2`, `HiFi3`, `HiFi4`, `Exact`"),
    ] {
        let grid = Grid::plans().with(40, column, cell);
        let place = format!("runs.csv, line 41, column {} (`{column}`)", grid.column(column) + 1);
        assert_mentions(&refused(&format!("A title\n{}", grid.csv()), &[]), &[&place, cause, remedy]);
    }
}

#[test]
fn no_rows_left_after_a_filter_shows_the_filter() {
    assert_mentions(&refused(PLANS, &["--where", "mt > 9999"]), &["runs.csv", "`mt > 9999`", "331 rows", "Loosen"]);
    assert_mentions(&refused(PLANS, &["--where", "fidelity == HiFi4"]), &["`HiFi4`", "Text goes in quotes"]);
    assert_mentions(&refused(PLANS, &["--where", "mt = 4"]), &["`where`", "Write `==`"]);
}

#[test]
fn a_missing_peak_or_clock_shows_the_column_to_add() {
    assert_mentions(&refused("weights,seconds\n1e6,1e-4\n", &[]), &["`demand`", "--column peak_bytes_per_s="]);
    let matmuls = "m,n,k,sites,fidelity,element_bytes,seconds\n512,512,512,64,HiFi4,2,1e-5\n";
    assert_mentions(&refused(matmuls, &[]), &["`matmul`", "--column clock_hz="]);
}

#[test]
fn two_peaks_in_one_data_set_are_refused() {
    let table = "weights,peak_bytes_per_s,seconds\n1e6,2e10,1e-4\n2e6,2e10,2e-4\n3e6,4e10,2e-4\n";
    assert_mentions(&refused(table, &[]), &["line 4", "one peak"]);
}

#[test]
fn an_unknown_sfpu_kind_lists_the_known_ones() {
    let table =
        "rows,cols,stages,reductions,per_column_operands,per_row_operands,sfpu,seconds\n8,8,1,0,0,0,Exp|Tanh,1e-6\n";
    let known = "`Exp`, `Recip`, `Rsqrt`, `Silu`, `Relu`, `Gelu`, `Ln`";
    assert_mentions(&refused(table, &[]), &["line 2, column 7", "`Tanh`", known]);
}

/// A model whose line 8 is `line`.
fn model_with(line: &str) -> String {
    format!(
        "name = 'mine'\nmeasured = 't'\npredict = 'work'\ncolumns.dtype.one_of = ['bf16', 'fp32']\n[coefficients]\nc = {{ prior = 1 }}\n[terms]\n{line}\n"
    )
}

#[test]
fn a_mistake_in_a_model_file_is_pointed_at() {
    for (line, column, cause) in [
        ("work = 'c * (x + 1'", 13, "never closed"),
        ("work = 'c x'", 11, "expected an operator"),
        ("work = 'c * x ** 2'", 16, "Write `^`"),
        ("work = 'c * x // 2'", 16, "floor(a / b)"),
        ("work = 'c * np.exp(x)'", 15, "Write a function alone"),
        ("work = 'c if x else 1'", 11, "if(condition, a, b)"),
        ("work = 'c * (x in (1, 2))'", 16, "a == 1 or a == 2"),
        ("work = 'c * (x in [1, 2])'", 19, "a == 1 or a == 2"),
        ("work = 'c * log(x)'", 13, "no function `log`"),
        ("work = 'overlap(c, x)'", 9, "overlap(a, b, hidden)"),
        ("work = 'ceil(x / c)'", 9, "no slope"),
        ("work = 'if(x == c, 1, 2)'", 9, "no slope"),
        ("work = 'c * (1 < x < 2)'", 20, "do not chain"),
        ("work = 'c * dtype'", 13, "holds text"),
        ("work = 'c * (dtype == \"fp8\")'", 20, "never holds 'fp8'"),
        ("work = 'c * t'", 13, "measured column"),
        ("work = 'c * work'", 9, "cycle"),
        ("work = 3", 8, "expected a string"),
    ] {
        let error = Model::parse(&model_with(line), "mine.toml").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Model);
        assert!(error.remedy().is_some());
        assert_mentions(&error.to_string(), &[&format!("mine.toml, line 8, column {column}:"), cause]);
    }
}

#[test]
fn a_wrong_declaration_in_a_model_file_is_placed() {
    for (from, to, cause) in [
        ("prior = 1", "prior = -1", "outside its bounds"),
        ("prior = 1", "prior = nan", "outside its bounds"),
        ("prior = 1", "prior = 1, maks = 2", "`maks`"),
        ("prior = 1", "max = 1", "`prior`"),
    ] {
        assert_mentions(&refusal(&LINE.replace(from, to), "", "x,t\n1,1\n"), &["model.toml, line 5", cause]);
    }
}

#[test]
fn a_misspelt_coefficient_is_traced_to_the_model_file() {
    let model = model_with("work = 'x * rate'").replace("c = {", "rates = {");
    assert_mentions(
        &refusal(&model, "", "dtype,x,t\nbf16,1,1\n"),
        &["model.toml, line 8, column 13", "is it `rates`?"],
    );
}

#[test]
fn a_model_that_yields_no_time_names_the_term_and_the_row_and_blames_the_model() {
    for (term, value) in
        [("c * sqrt(x - 2)", "NaN"), ("c / (x - 1)", "inf"), ("c * (x - 2)", "-1"), ("c * (x - 1)", "0")]
    {
        let dir = Workdir::new();
        dir.write("runs.csv", "dtype,x,t\nbf16,3,5\nbf16,1,4\nbf16,4,6\n");
        dir.write("mine.toml", model_with(&format!("work = '{term}'")));
        let message = dir.refused(&["fit", "runs.csv", "--model", "mine.toml", "--quick"]);
        let blame = format!("the term `work` is {value}");
        assert_mentions(&message, &["error: mine.toml, line 8", "the model yields", "runs.csv line 3", &blame]);
    }
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let of = |path: PathBuf| {
        if path.is_dir() { contents(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() }
    };
    entries.flat_map(of).collect()
}

#[test]
fn bad_input_leaves_the_old_card_and_report_whole() {
    let dir = Workdir::new();
    let fit = ["fit", "runs.csv", "--model", "line.toml", "--splits", "1", "--resamples", "10"];
    let table = "x,t\n1,3.1\n2,5.9\n3,9.2\n4,11.8\n";
    dir.write("line.toml", LINE).write("runs.csv", table).ok(&fit);
    let outputs = || ["fits", "reports"].map(|folder| contents(&dir.path(folder)));
    let before = outputs();
    assert!(before.iter().all(|files| !files.is_empty()));
    dir.write("runs.csv", table.replace("3,9.2", "three,9.2")).refused(&fit);
    dir.write("runs.csv", table).write("line.toml", LINE.replace("c * x", "c * ln(x - 3)")).refused(&fit);
    assert!(outputs() == before);
}

#[test]
fn a_path_that_holds_no_runs_is_named() {
    let dir = Workdir::new();
    dir.write("notes/README.md", "Nothing yet");
    assert_mentions(&dir.refused(&["fit", "absent.csv"]), &["absent.csv", "Check the path"]);
    assert_mentions(&dir.refused(&["fit", "notes"]), &["notes", "no tables"]);
    assert_mentions(&refused(PLANS, &["--model", "plans"]), &["`plans`", "`plan`, `matmul`"]);
}

#[test]
fn only_a_doubled_star_is_taken_for_a_power() {
    for (source, is_power) in [("x ** 2", true), ("x + * 2", false), ("* 2", false)] {
        let error =
            calibrate::Model::parse(&format!("name = 'm'\nmeasured = 't'\npredict = '{source}'"), "m").unwrap_err();
        assert_eq!(error.remedy().unwrap().contains("power"), is_power, "{source}");
    }
}
