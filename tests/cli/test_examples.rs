//! The manifests of `examples/`, on the corpus of public timings. Counts are from pandas.

use serde_json::{Value, json};

use crate::workdir::{Workdir, assert_mentions, assert_only_the_fit_meets, corpus, finding, number, repo};

fn fit(dir: &Workdir, path: &str, example: &str, name: &str) -> Value {
    let manifest = repo(&format!("examples/{example}/calibrate.toml"));
    dir.ok(&["fit", path, "--manifest", &manifest, "--splits", "1", "--resamples", "0"]);
    dir.card(name)
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn the_tt_metal_profilers_files_give_their_matmuls_as_they_come() {
    let traces = corpus("tt-perf-report");
    let card = fit(&Workdir::new(), &traces, "tt-metal-profiler", "tt-perf-report");
    let runs = &card["runs"];
    assert_eq!(
        (&runs["read"], &runs["used"], &runs["dropped"]),
        (&json!(1566), &json!(15), &json!({ "filtered": 1320 }))
    );
    // Fifteen shapes, some on one core, do not settle a matrix rate.
    assert_eq!(card["matrix_rates"]["HiFi4"]["per_cycle"]["provenance"], "Published");
    assert_only_the_fit_meets(&card, |scores| number(&scores["mape"]) < 0.33);
}

#[test]
fn both_of_the_tt_metal_profilers_headers_map_onto_the_same_matmul() {
    let table = |suffix: &str, sizes: &str| {
        let names = ["0_W", "0_Z", "0_Y", "0_X", "1_W", "1_Z", "1_X"].map(|size| format!("INPUT_{size}{suffix}"));
        let tensors = ["INPUT_0", "INPUT_1", "OUTPUT_0"].map(|tensor| format!("{tensor}_DATATYPE,{tensor}_MEMORY"));
        format!(
            "OP CODE,MATH FIDELITY,CORE COUNT,DEVICE KERNEL DURATION [ns],{},{}\r\nstart{}\r\n\
             Matmul,HiFi2,4,9000,{sizes},BFLOAT16,DEV_0_DRAM_INTERLEAVED,BFLOAT8_B,DEV_0_DRAM_INTERLEAVED,FLOAT32,DEV_0_L1\r\n",
            names.join(","),
            tensors.join(","),
            ",".repeat(16),
        )
    };
    let dir = Workdir::new();
    dir.write("traces/new.csv", table("_PAD[LOGICAL]", "1[1],12[12],32[19],64[64],1[1],1[1],128[100]"));
    dir.write("traces/old.csv", table("", "1,12,32,64,1,1,128"));
    // 12 * 32 * 64 * 2 bytes of A and 64 * 128 * 1.0625 of B.
    let expected = "m == 32 and k == 64 and n == 128 and batch == 12 and dram_bytes == 57856";
    let manifest = repo("examples/tt-metal-profiler/calibrate.toml");
    dir.ok(&[
        "fit",
        "traces",
        "--quick",
        "--manifest",
        &manifest,
        "--where",
        &format!("`OP CODE` != 'start' and {expected}"),
    ]);
    let runs = &dir.card("traces")["runs"];
    assert_eq!((&runs["used"], &runs["dropped"]), (&json!(1), &json!({ "filtered": 2 })));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn each_of_vidurs_rows_gives_several_rowwise_runs() {
    let tables = corpus("vidur");
    let card = fit(&Workdir::new(), &tables, "vidur", "vidur");
    // Llama's rows hold four runs; Phi's lack the second norm.
    assert_eq!(card["runs"]["read"], 1044 * 4 + 261 * 3);
    assert_only_the_fit_meets(&card, |scores| number(&scores["mape"]) < 0.2);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn the_kernel_tuner_space_is_one_group_and_validation_says_that_it_holds_out_runs() {
    let space = corpus("kernel-tuner");
    let card = fit(&Workdir::new(), &space, "kernel-tuner", "kernel-tuner");
    assert_eq!((&card["runs"]["used"], &card["runs"]["groups"]), (&json!(17_956), &json!(1)));
    assert_eq!(card["metrics"]["held_out"]["unit"], "runs");
    assert_mentions(finding(&card, "few_problems").unwrap(), &["holds out runs"]);
    assert_only_the_fit_meets(&card, |scores| number(&scores["pair_accuracy"]) > 0.83);
}
