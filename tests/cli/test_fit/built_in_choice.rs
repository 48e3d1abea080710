//! Which built-in model a header picks.

use std::sync::Arc;

use calibrate::suggest::{Chooser, Goal};
use calibrate::{DataSet, Manifest, Model, Table};
use serde_json::{Map, Value, json};

use crate::workdir::{Workdir, assert_mentions};

const FIRST: [&str; 5] = ["plan", "matmul", "demand", "gemm", "rowwise"];
const FALLBACKS: [&str; 2] = ["gpu_matmul", "collective"];

/// A run with the time and the required columns of each of these models.
fn run_of(models: &[&str]) -> Map<String, Value> {
    let cell = |column: &str| match column {
        "fidelity" => json!("HiFi4"),
        "sfpu" => json!("Exp"),
        "collective" => json!("all_reduce"),
        "fp32_acc" | "pack_overlaps" => json!(true),
        _ => json!(2),
    };
    let mut run = Map::new();
    for model in models.iter().map(|name| Model::built_in(name).unwrap()) {
        run.extend(model.required_columns().chain([model.measured()]).map(|name| (name.to_owned(), cell(name))));
    }
    run
}

fn csv(run: &Map<String, Value>) -> String {
    let [names, cells]: [Vec<_>; 2] = [run.keys().cloned().collect(), run.values().map(Value::to_string).collect()];
    format!("{}\n{}\n", names.join(","), cells.join(","))
}

fn picked(manifest: &str, table: &str) -> String {
    let table = Arc::new(Table::from_bytes("runs", table.into()).unwrap());
    DataSet::from_table("runs", &table, &Manifest::parse(manifest).unwrap()).unwrap().model().name().to_owned()
}

#[test]
fn every_built_in_model_is_listed_and_picked_by_its_own_columns() {
    let listed = Workdir::new().ok(&["models"]).stdout;
    let listed: Vec<_> = listed.lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(listed, [&FIRST[..], &FALLBACKS].concat());
    for name in listed {
        assert_eq!(picked("", &csv(&run_of(&[name]))), name);
    }
}

#[test]
fn a_table_keeps_its_model_when_it_also_has_the_columns_of_a_fallback() {
    for (first, fallback) in FIRST.into_iter().flat_map(|first| FALLBACKS.map(|fallback| (first, fallback))) {
        let table = csv(&run_of(&[first, fallback]));
        assert_eq!(picked("", &table), first);
        assert_eq!(picked(&format!("model = '{fallback}'"), &table), fallback);
    }
}

#[test]
fn what_a_fallback_would_refuse_does_not_stop_another_model() {
    let document = json!({ "links": [run_of(&["collective"])], "matmuls": [run_of(&["matmul"])] });
    assert_eq!(picked("", &document.to_string()), "matmul");
    assert_eq!(picked("", "peak_bytes_per_s,seconds,chips,chips\n1,1,2,4\n"), "demand");
    // Both fallbacks have a term of this name.
    assert_eq!(picked("id = ['steps']", "peak_bytes_per_s,seconds,steps\n1,1,2\n"), "demand");
}

#[test]
fn candidates_keep_their_model_too() {
    let mut run = run_of(&["gemm", "gpu_matmul"]);
    run.retain(|name, _| name != "cycles" && name != "seconds");
    // Now the fallback would read more columns.
    run.insert("batch".to_owned(), json!(1));
    let candidates = Arc::new(Table::from_bytes("candidates", csv(&run).into()).unwrap());
    assert_eq!(Chooser::new(candidates, &Manifest::default(), Goal::Card, None).unwrap().measured(), "cycles");
}

#[test]
fn a_table_that_nearly_fits_a_fallback_is_told_what_it_lacks() {
    let mut run = run_of(&["gpu_matmul"]);
    run.shift_remove("peak_per_cycle");
    let refusal = Workdir::new().write("runs.csv", csv(&run)).refused(&["fit", "runs.csv"]);
    assert_mentions(&refusal, &["`gpu_matmul`", "--column peak_per_cycle="]);
}
