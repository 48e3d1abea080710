//! The manifests of `examples/` for tools' own output. Expected values are worked out from the files.

use std::path::Path;

use calibrate::{DataSet, Manifest, Source};
use serde_json::{Value, json};

use crate::workdir::{Workdir, assert_close, corpus, number, repo};

fn manifest(tool: &str) -> String {
    repo(&format!("examples/{tool}/calibrate.toml"))
}

fn card(dir: &Workdir, path: &str, tool: &str) -> Value {
    dir.ok(&["fit", path, "--manifest", &manifest(tool), "--quick"]);
    let file = dir.path("fits").read_dir().unwrap().next().unwrap().unwrap();
    dir.card(file.path().file_stem().unwrap().to_str().unwrap())
}

/// The runs' times, fastest first.
fn times(path: impl AsRef<Path>, tool: &str) -> Vec<f64> {
    let (manifest, flags) = (manifest(tool), Manifest::default());
    let source = Source::discover_by(path.as_ref(), &[], Some(manifest.as_ref()), &flags).unwrap().remove(0);
    let data: DataSet = source.load(&flags).unwrap().remove(0).unwrap();
    sorted(data.times().to_vec())
}

fn sorted(mut times: Vec<f64>) -> Vec<f64> {
    times.sort_by(f64::total_cmp);
    times
}

fn sample(tool: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repo(&format!("examples/{tool}/runs.json"))).unwrap()).unwrap()
}

#[test]
fn google_benchmarks_repetitions_merge_into_its_own_medians() {
    let (folder, file) = (repo("examples/google-benchmark"), sample("google-benchmark"));
    let medians = file["benchmarks"].as_array().unwrap().iter().filter(|row| row["aggregate_name"] == "median");
    let seconds = |row: &Value| number(&row["real_time"]) * if row["time_unit"] == "ns" { 1e-9 } else { 1e-6 };
    let (found, expected) = (times(&folder, "google-benchmark"), sorted(medians.map(seconds).collect()));
    assert_eq!(found.len(), 11);
    found.iter().zip(&expected).for_each(|(found, expected)| assert_close(*found, *expected, 1e-12));
    let card = card(&Workdir::new(), &folder, "google-benchmark");
    assert_close(number(&card["coefficients"]["c_item[hash]"]["value"]), expected[10] / 262_144.0, 0.05);
}

#[test]
fn hyperfines_medians_get_a_formula_of_its_parameters_without_the_commands_that_failed() {
    let (dir, mut file) = (Workdir::new(), sample("hyperfine"));
    let medians: Vec<_> = file["results"].as_array().unwrap().iter().map(|row| number(&row["median"])).collect();
    assert_eq!(times(repo("examples/hyperfine"), "hyperfine"), sorted(medians));
    file["results"][3]["exit_codes"][5] = 1.into();
    let card = card(dir.write("scan.json", file.to_string()), "scan.json", "hyperfine");
    assert_eq!(card["runs"]["dropped"], json!({ "filtered": 1 }));
    assert_eq!(card["ranges"].as_object().unwrap().keys().collect::<Vec<_>>(), ["parameters.mb"]);
    assert!(number(&card["metrics"]["fit"]["mape"]) < 0.1);
}

/// The runs are generated, in the layout of hipblaslt-bench.
#[test]
fn hipblaslts_numbered_headers_give_the_constants_behind_the_runs() {
    let row = |(index, m): (usize, u32)| {
        let us = 4.0 + 2.0 * f64::from(m) * 512.0 * 512.0 / 5e7;
        format!(
            "[{index}]:transA,transB,batch_count,m,n,k,hipblaslt-Gflops,us\n    N,N,1,{m},512,512,1.0,{us}\n    --Solution index: 7\n"
        )
    };
    let rows: String = (4..14).map(|power| 1 << power).enumerate().map(row).collect();
    let dir = Workdir::new();
    let card = card(
        dir.write("gemm/bench.log", format!("Is supported 10 / Total solutions: 10\n{rows}")),
        "gemm",
        "hipblaslt",
    );
    assert_eq!(card["runs"]["dropped"], json!({ "note": 10, "repeated_header": 9 }));
    assert_close(number(&card["coefficients"]["c_launch"]["value"]), 4e-6, 0.01);
    assert_close(number(&card["coefficients"]["flops"]["value"]), 5e13, 0.01);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn kernel_tuners_cache_gives_the_times_of_its_configurations_and_a_formula_of_their_parameters() {
    let path = corpus("native/kernel_tuner_cache.json.gz");
    let file: Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap())).unwrap();
    let expected: Vec<_> = file["cache"].as_object().unwrap().values().filter_map(|run| run["time"].as_f64()).collect();
    assert_eq!(times(&path, "kernel-tuner-cache"), sorted(expected));
    let card = card(&Workdir::new(), &path, "kernel-tuner-cache");
    assert_eq!(card["runs"]["read"], 201);
    let parameters = file["tune_params_keys"].as_array().unwrap();
    assert!(
        card["ranges"].as_object().unwrap().keys().all(|column| parameters.contains(&json!(column))),
        "{}",
        card["ranges"]
    );
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn nsight_computes_metrics_are_joined_in_seconds_and_bytes() {
    let folder = corpus("native");
    assert_eq!(times(&folder, "nsight-compute"), [2.88e-6, 4.7e-6, 6.75e-6, 18.34e-6, 23.42e-6, 111.81e-6]);
    assert_eq!(card(&Workdir::new(), &folder, "nsight-compute")["ranges"]["bytes"], json!([32_770.0, 17_570_000.0]));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn each_collective_of_an_nccl_log_gets_the_bandwidth_that_the_log_prints() {
    let card = card(&Workdir::new(), &corpus("native"), "nccl-tests");
    assert_eq!(card["runs"]["used"], 50);
    // The `algbw` of the largest message.
    for (collective, bandwidth) in [("all_reduce", 27.16e9), ("sendrecv", 24.86e9)] {
        assert_close(number(&card["coefficients"][format!("bandwidth[{collective}]")]["value"]), bandwidth, 0.01);
    }
}
