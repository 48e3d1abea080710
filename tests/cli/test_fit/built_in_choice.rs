//! Which built-in model a header picks.

use std::sync::Arc;

use calibrate::{DataSet, Manifest, Table};
use serde_json::{Map, Value, json};

use crate::workdir::{Workdir, assert_mentions};

const MODELS: [&str; 7] = ["plan", "matmul", "demand", "gemm", "rowwise", "gpu_matmul", "collective"];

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
    for model in models.iter().map(|name| calibrate::internal::models::built_in(name).unwrap()) {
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
    assert_eq!(listed, MODELS);
    for name in listed {
        assert_eq!(picked("", &csv(&run_of(&[name]))), name);
    }
}

#[test]
fn a_table_of_two_models_gets_the_one_that_reads_more_of_it_or_that_is_named() {
    let table = csv(&run_of(&["demand", "gpu_matmul"]));
    assert_eq!(picked("", &table), "gpu_matmul");
    assert_eq!(picked("model = 'demand'", &table), "demand");
}

#[test]
fn a_key_that_is_one_models_term_rules_out_that_model_alone() {
    assert_eq!(picked("id = ['steps']", "peak_bytes_per_s,seconds,steps\n1,1,2\n"), "demand");
}

#[test]
fn a_table_that_nearly_fits_a_model_is_told_what_it_lacks() {
    let mut run = run_of(&["gpu_matmul"]);
    run.shift_remove("peak_per_cycle");
    let refusal = Workdir::new().write("runs.csv", csv(&run)).refused(&["fit", "runs.csv"]);
    assert_mentions(&refusal, &["`gpu_matmul`", "--column peak_per_cycle="]);
}
