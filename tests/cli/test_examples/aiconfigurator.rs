//! The examples of `gpu_matmul` and `collective`.

use serde_json::{Value, json};

use super::runs_where;
use crate::workdir::{Workdir, assert_close, assert_only_the_fit_meets, corpus, finding, number, records, repo};

fn fit(table: &str, manifest: &str, flags: &[&str]) -> Value {
    let (dir, manifest) = (Workdir::new(), repo(&format!("examples/aiconfigurator/{manifest}.toml")));
    let runs = corpus(&format!("aiconfigurator/{table}"));
    dir.ok(&[&["fit", &runs, "--manifest", &manifest, "--splits", "1", "--resamples", "20"], flags].concat());
    dir.card(table.split('.').next().unwrap())
}

/// A published figure of one GPU.
fn published(gpu: &str, column: &str) -> f64 {
    let devices = records(&std::fs::read_to_string(corpus("aiconfigurator/devices.csv")).unwrap());
    devices.iter().find(|device| device["system"] == format!("{gpu}_sxm")).unwrap()[column].parse().unwrap()
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn each_gpu_has_a_measured_rate_and_bandwidth_near_its_fastest_runs() {
    // The shares of each peak that the fastest run reaches, from pandas.
    for (gpu, best_rate, best_read) in [("a100", 0.90, 0.84), ("h100", 0.84, 0.88), ("h200", 0.81, 0.91)] {
        let card = fit(&format!("gemm_bf16_{gpu}_sxm.csv.gz"), gpu, &[]);
        assert_only_the_fit_meets(&card, |scores| number(&scores["mape"]) < 0.09);
        let (rate, read) = (&card["matrix_rates"]["bf16"], &card["streams"]["read"]);
        assert_eq!([&rate["per_cycle"]["provenance"], &read["provenance"]], ["Measured"; 2]);
        assert_eq!(rate["chip_wide"], true);

        let (clock_hz, peak) = (number(&card["ranges"]["clock_hz"][0]), published(gpu, "bfloat16_tc_flops"));
        assert_close(number(&card["hardware"]["matrix_rates.bf16"]["peak"]) * clock_hz, peak, 1e-3);
        assert_eq!(card["peak_bytes_per_s"], published(gpu, "mem_bw"));
        assert_close(number(&rate["per_cycle"]["value"]) * clock_hz, best_rate * peak, 0.1);
        assert_close(number(&read["value"]), best_read, 0.1);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn each_systems_collectives_fit_under_the_rate_of_its_links() {
    for gpu in ["a100", "h100", "h200"] {
        let card = fit("nccl.csv", "nccl", &["--where", &format!("system == '{gpu}_sxm'")]);
        assert_eq!((&card["runs"]["used"], &card["runs"]["problems"]), (&json!(504), &json!(21)));
        assert_only_the_fit_meets(&card, |scores| number(&scores["mape"]) < 0.1);
        assert_eq!(card["ranges"]["link_bytes_per_s"][0], published(gpu, "intra_node_bw"));
        assert_eq!(finding(&card, "above_peak"), None);
    }
}

#[test]
fn gemms_of_another_type_are_left_out() {
    let table = "gemm_dtype,m,n,k,latency\nbfloat16,8,8,8,0.01\nfp8,16,8,8,0.01\n";
    assert_eq!(runs_where("aiconfigurator/h100.toml", table, "true"), 1);
}

#[test]
fn a_message_size_counts_elements() {
    let table = |dtype: &str| {
        format!("system,op_name,nccl_dtype,num_gpus,message_size,latency\nh100_sxm,all_gather,{dtype},4,256,0.01\n")
    };
    assert_eq!(runs_where("aiconfigurator/nccl.toml", &table("half"), "bytes == 512"), 1);
    assert_eq!(runs_where("aiconfigurator/nccl.toml", &table("int8"), "bytes == 256"), 1);
    assert_eq!(runs_where("aiconfigurator/nccl.toml", &table("float"), "true"), 0);
}
