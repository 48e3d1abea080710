//! `calibrate drift`: what moved between builds.

use calibrate::internal::text::number as parsed;
use calibrate_learn::stats::{normal, rng};
use serde_json::{Value, json};

use crate::simulated::tilesim::hardware::Hardware;
use crate::workdir::{Workdir, assert_close, assert_mentions, corpus, number};

const MODEL: &str = "name = 'kernel'\nmeasured = 'us'\npredict = 'launch + per_flop * flops + per_byte * bytes'\n\
                     [coefficients]\nlaunch.prior = 10\nper_flop.prior = 1\nper_byte.prior = 1\n";
const TRUTH: [f64; 3] = [40.0, 0.7, 1.9];

/// Runs of `MODEL`, which depend on the seed alone. Each time is multiplied by what `factor` gives for its number and sizes.
fn runs(seed: u64, [launch, per_flop, per_byte]: [f64; 3], mut factor: impl FnMut(usize, f64, f64) -> f64) -> String {
    let mut rng = rng(seed, "sizes", 0);
    let row = |run: usize| {
        let [flops, bytes] = [(); 2].map(|()| (4.0 + 1.5 * normal(&mut rng)).exp());
        let time = (launch + per_flop * flops + per_byte * bytes) * factor(run, flops, bytes);
        format!("{flops},{bytes},{},{time}\n", ["a", "b", "c"][run % 3])
    };
    std::iter::once("flops,bytes,queue,us\n".to_owned()).chain((0..90).map(row)).collect()
}

fn exact(constants: [f64; 3]) -> String {
    runs(0, constants, |_, _, _| 1.0)
}

fn noise(seed: u64) -> impl FnMut(usize, f64, f64) -> f64 {
    let mut rng = rng(seed, "noise", 0);
    move |_, _, _| (0.01 * normal(&mut rng)).exp()
}

fn builds(tables: &[String]) -> Workdir {
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("calibrate.toml", "model = 'model.toml'");
    for (table, build) in tables.iter().zip(1..) {
        dir.write(&format!("{build}.csv"), table);
    }
    dir
}

#[track_caller]
fn steps(dir: &Workdir, code: i32, args: &[&str]) -> Value {
    let found: Value = serde_json::from_str(&dir.exits(code, &[&["drift", "--json"], args].concat()).stdout).unwrap();
    found["steps"].clone()
}

/// The step between two tables, and what the terminal says of it.
#[track_caller]
fn step(code: i32, old: String, new: String) -> (Value, String) {
    let dir = builds(&[old, new]);
    (steps(&dir, code, &["1.csv", "2.csv"])[0].clone(), dir.exits(code, &["drift", "1.csv", "2.csv"]).stdout)
}

#[track_caller]
fn assert_names(suspect: &Value, name: &str, factor: f64, tolerance: f64) {
    assert_eq!(suspect["name"], name, "{suspect}");
    assert_close(number(&suspect["factor"]), factor, tolerance);
}

/// The table with a function applied to the text of each time.
fn with_times(table: &str, mut written: impl FnMut(usize, f64) -> String) -> String {
    let row = |(line, row): (usize, &str)| {
        let (rest, time) = row.rsplit_once(',').unwrap();
        format!("{rest},{}\n", parsed(time.as_bytes()).map_or(time.to_owned(), |time| written(line, time)))
    };
    table.lines().enumerate().map(row).collect()
}

#[test]
fn each_step_names_its_constant_and_the_plot_replaces_only_a_plot() {
    let constants = [TRUTH, TRUTH, [120.0, 0.7, 1.9], [120.0, 0.56, 1.9]];
    let dir = builds(&Vec::from_iter((0..).zip(constants).map(|(seed, own)| runs(0, own, noise(seed)))));
    let found = steps(&dir, 1, &["1.csv", "2.csv", "3.csv", "4.csv"]);
    assert_eq!((&found[0]["moved"], &found[0]["suspects"]), (&json!(false), &json!([])));
    for (step, name, factor) in [(1, "launch", 3.0), (2, "per_flop", 0.8)] {
        let suspect = &found[step]["suspects"][0];
        assert_names(suspect, name, factor, 0.02);
        assert!((number(&suspect["low"])..number(&suspect["high"])).contains(&factor), "{suspect}");
    }
    assert_mentions(&found[2]["regions"].to_string(), &["flops > "]);
    assert_mentions(&dir.read("reports/drift.svg"), &["launch", "per_byte", "4: 4.csv"]);

    dir.ok(&["drift", "1.csv", "2.csv"]);
    assert!(!dir.read("reports/drift.svg").contains("4.csv"));
    dir.write("reports/drift.svg", "<svg>mine</svg>");
    assert_mentions(&dir.refused(&["drift", "1.csv", "2.csv"]), &["did not write this file", "--reports"]);
    dir.ok(&["drift", "1.csv", "2.csv", "--quick"]);
    assert_eq!(dir.read("reports/drift.svg"), "<svg>mine</svg>");
}

#[test]
fn equal_times_fewer_digits_a_change_within_the_tolerance_and_a_wild_run_are_no_move() {
    let (old, mut noisy) = (exact(TRUTH), noise(1));
    let wild = runs(0, TRUTH, |run, flops, bytes| if run == 7 { 9.0 } else { noisy(run, flops, bytes) });
    let rounded = [1, 2].map(|digits| with_times(&old, |_, time| format!("{time:.digits$e}")));
    for new in [old.clone(), exact([40.0, 0.7, 1.91]), wild].into_iter().chain(rounded) {
        assert_mentions(&step(0, old.clone(), new).1, &["not moved"]);
    }
    let dir = builds(&[old, exact([40.0, 0.7, 1.91])]);
    assert_names(
        &steps(&dir, 1, &["1.csv", "2.csv", "--tolerance", "0.001"])[0]["suspects"][0],
        "per_byte",
        1.91 / 1.9,
        1e-4,
    );
}

#[test]
fn two_constants_a_clock_and_a_move_that_no_coefficient_explains_are_each_called_so() {
    let (found, text) = step(1, exact(TRUTH), exact([48.0, 0.7, 1.52]));
    assert_names(&found["suspects"][0], "per_byte", 0.8, 0.01);
    assert_names(&found["suspects"][1], "launch", 1.2, 0.01);
    assert_mentions(&text, &["Several coefficients moved"]);

    let (found, text) = step(1, runs(0, TRUTH, noise(1)), runs(0, TRUTH.map(|own| own * 1.25), noise(2)));
    assert_eq!((&found["data_sets"][0]["cause"], &found["suspects"]), (&json!("clock"), &json!([])));
    assert_close(number(&found["data_sets"][0]["clock"]["factor"]), 1.25, 0.005);
    assert_mentions(&text, &["All times moved alike"]);

    let (found, text) = step(1, exact(TRUTH), runs(0, TRUTH, |run, _, _| if run % 3 == 1 { 1.3 } else { 1.0 }));
    assert_eq!((&found["suspects"], &found["regions"][0]["where"]), (&json!([]), &json!("queue == 'b'")));
    assert_close(number(&found["regions"][0]["factor"]), 1.3, 1e-6);
    assert_mentions(&text, &["no coefficient explains"]);
}

#[test]
fn coefficients_that_multiply_each_other_cannot_be_told_apart() {
    let dir = builds(&[exact(TRUTH), exact([40.0, 0.7, 2.28])]);
    dir.write("model.toml", MODEL.replace("per_byte * bytes", "per_byte * stall * bytes") + "stall.prior = 1");
    let suspects = &steps(&dir, 1, &["1.csv", "2.csv"])[0]["suspects"];
    assert_names(&suspects[0], "per_byte", 1.2, 0.002);
    assert_names(&suspects[1], "stall", 1.2, 0.002);
    assert_eq!(
        (&suspects[1]["verdict"], &suspects[1]["instead_of"]),
        (&json!("indistinguishable"), &json!("per_byte"))
    );
}

#[test]
fn unpaired_runs_show_a_move_and_the_formulas_own_error_is_none() {
    let misfit = |_, flops: f64, bytes: f64| 1.0 + 0.05 * flops.ln().sin() + 0.03 * (2.0 * bytes.ln()).cos();
    let old = runs(1, TRUTH, misfit);
    let (found, _) = step(1, old.clone(), runs(2, [40.0, 0.7, 2.47], misfit));
    assert_names(&found["suspects"][0], "per_byte", 1.3, 0.05);
    assert_eq!(found["data_sets"][0]["runs"]["paired"], 0);
    step(0, old.clone(), runs(2, TRUTH, misfit));

    let part = |is_large: bool| {
        let is_own = |row: &&str| {
            parsed(row.split(',').next().unwrap().as_bytes()).is_none_or(|flops| (flops > 50.0) == is_large)
        };
        old.lines().filter(is_own).map(|row| format!("{row}\n")).collect()
    };
    assert_mentions(&step(0, part(false), part(true)).1, &["different values of `flops`"]);
}

#[test]
fn one_run_is_named_if_its_repeats_or_exact_neighbours_vouch_for_it() {
    let (found, _) = step(1, exact(TRUTH), runs(0, TRUTH, |run, _, _| if run == 7 { 1.5 } else { 1.0 }));
    assert_eq!(Vec::from_iter(found["data_sets"][0]["single_runs"].as_object().unwrap().values()), [&json!(1.5)]);

    let repeated = |slower: f64, seed: u64| {
        let mut noise = noise(seed);
        let time = |size: usize| size as f64 * if size == 2 { slower } else { 1.0 };
        let rows =
            (0..18).map(|row| 1 + row % 3).map(|size| format!("{size},{size},{}\n", time(size) * noise(0, 0.0, 0.0)));
        "flops,bytes,us\n".to_owned() + &String::from_iter(rows)
    };
    step(0, repeated(1.0, 1), repeated(1.0, 2));
    assert_mentions(&step(1, repeated(1.0, 1), repeated(1.3, 2)).1, &["flops=2"]);
}

#[test]
fn runs_that_fail_vanish_recover_or_are_added_are_counted() {
    let failing = |lines: [usize; 3]| {
        with_times(&exact(TRUTH), |line, time| if lines.contains(&line) { "failed".into() } else { time.to_string() })
    };
    let without = |table: String, lines: &[usize]| {
        table.lines().enumerate().filter(|(line, _)| !lines.contains(line)).map(|(_, row)| format!("{row}\n")).collect()
    };
    let (found, text) = step(0, without(failing([1, 2, 2]), &[10]), without(failing([1, 3, 4]), &[20, 21, 22]));
    let counts = json!({"paired": 82, "newly_failed": 2, "vanished": 3, "recovered": 1, "added": 1, "never_timed": 1});
    assert_eq!(found["data_sets"][0]["runs"], counts);
    assert_mentions(&text, &["2 newly failed, 3 vanished"]);
}

#[test]
fn raw_tables_are_matched_by_folder_and_header_whatever_the_order_of_rows_and_threads() {
    let (dir, mut noisy) = (Workdir::new(), noise(2));
    let new = runs(0, TRUTH, |run, flops, bytes| noisy(run, flops, bytes) * if run % 3 == 2 { 0.8 } else { 1.0 });
    let copies = |seed| runs(5, TRUTH, noise(seed)).replacen("flops,bytes", "rows,columns", 1);
    dir.write("v1/gemm-1.csv", runs(0, TRUTH, noise(1)))
        .write("v1/copy-1.csv", copies(3))
        .write("v1/gone/x.csv", copies(5));
    dir.write("v2/gemm-2.csv", &new).write("v2/copy-2.csv", copies(4));
    let found = steps(&dir, 1, &["v1", "v2", "--measured", "us"]);
    let regions = found[0]["regions"].as_array().unwrap();
    assert_eq!(
        (regions.len(), &regions[0]["data_set"], &regions[0]["where"]),
        (1, &json!("gemm-1"), &json!("queue == 'c'"))
    );
    assert_close(number(&regions[0]["factor"]), 0.8, 0.01);
    assert_mentions(&found[0]["not_compared"].to_string(), &["gone/x", "only v1 has it"]);

    let mut rows = Vec::from_iter(new.lines());
    rows[1..].reverse();
    dir.write("v2/gemm-2.csv", rows.join("\n") + "\n");
    assert_eq!(steps(&dir, 1, &["v1", "v2", "--measured", "us", "--threads", "1"]), found);
}

#[test]
fn a_setting_that_varies_in_one_build_alone_is_no_move() {
    let all = runs(0, TRUTH, |run, _, _| if run % 3 == 0 { 1.0 } else { 2.0 });
    let first_queue =
        all.lines().filter(|row| !row.contains(",b,") && !row.contains(",c,")).map(|row| format!("{row}\n"));
    let dir = Workdir::new();
    dir.write("1.csv", String::from_iter(first_queue)).write("2.csv", &all);
    let runs = &steps(&dir, 0, &["1.csv", "2.csv", "--measured", "us"])[0]["data_sets"][0]["runs"];
    assert_eq!((&runs["paired"], &runs["added"]), (&json!(30), &json!(60)));
}

#[test]
fn joint_suspects_have_the_cards_names() {
    let dir = Workdir::new();
    let copy = "name = 'move'\nmeasured = 't'\npredict = 'launch + per_byte * size'\n\
                [coefficients]\nlaunch = { prior = 10, shared = false }\nper_byte.prior = 1\n";
    dir.write("model.toml", MODEL).write("move.toml", copy);
    for (build, launch, per_byte) in [("a", 15.0, 1.9), ("b", 21.0, 1.9), ("c", 21.0, 2.28)] {
        let moves =
            (1..=20).map(|step| f64::from(step * step)).map(|size| format!("{size},{}\n", launch + per_byte * size));
        dir.write(&format!("{build}/moves/runs.csv"), "size,t\n".to_owned() + &String::from_iter(moves));
        dir.write(&format!("{build}/kernels.csv"), exact([40.0, 0.7, per_byte]));
    }
    let found = steps(&dir, 1, &["a", "b", "c", "--joint", "--model", "model.toml", "--model", "move.toml"]);
    assert_names(&found[0]["suspects"][0], "move_launch", 1.4, 0.01);
    assert_names(&found[1]["suspects"][0], "per_byte", 1.2, 0.01);
    assert_eq!(found[1]["data_sets"][0]["runs"]["paired"], 110);
}

#[test]
fn a_slower_reload_in_tilesim_is_named() {
    let (dir, mut chip) = (Workdir::new(), Hardware::default());
    for name in ["old.csv", "new.csv"] {
        let mut table = Vec::new();
        calibrate::write_csv(&mut table, &crate::simulated::runs(&chip, 80, 0)).unwrap();
        dir.write(name, table);
        chip.compute.reload_tile *= 1.15;
    }
    assert_names(&steps(&dir, 1, &["old.csv", "new.csv"])[0]["suspects"][0], "c_reload", 1.15, 0.1);
}

#[test]
fn one_build_too_few_runs_and_other_units_are_refused() {
    let dir =
        builds(&["flops,bytes,us\n1,2,3.71\n2,1,4.13\n".to_owned(), "flops,bytes,us\n1,2,7.52\n2,1,4.17\n".to_owned()]);
    assert_mentions(&dir.refused(&["drift", "1.csv"]), &["at least two builds"]);
    assert_mentions(&dir.refused(&["drift", "1.csv", "2.csv"]), &["too few runs", "repeat each"]);
    for unit in ["us", "ms"] {
        dir.write(&format!("{unit}/runs.csv"), exact(TRUTH).replacen("us", unit, 1));
        dir.write(&format!("{unit}/calibrate.toml"), format!("measured = '{unit}'"));
    }
    assert_mentions(&dir.refused(&["drift", "us", "ms"]), &["different units"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn between_two_releases_of_sglang_fp8_block_and_attention_moved_and_fp8_did_not() {
    let regions = |table: &str| {
        let [old, new] =
            [9, 10].map(|patch| corpus(&format!("aiconfigurator/versions/{table}_h100_sglang_0.5.{patch}.csv.gz")));
        let found = steps(&Workdir::new(), 1, &[&old, &new, "--measured", "time_ms", "--where", "split == 'test'"]);
        found[0]["regions"].as_array().unwrap().clone()
    };
    let gemms = regions("gemm");
    assert_eq!(gemms[0]["where"], "gemm_dtype == 'fp8_block'");
    assert!(gemms[1..].iter().all(|region| region["depth"] != 0), "{gemms:?}");
    // The medians of the ratios are 1.105 for these, and 0.848 and 0.783 for the two halves of attention.
    assert_close(number(&gemms[0]["factor"]), 1.105, 0.04);
    let attention = regions("decode_attention");
    assert!(attention[0]["where"].is_null() && (0.783..0.848).contains(&number(&attention[0]["factor"])));
}
