//! The manifests of `examples/`, on the corpus of public timings. Counts are from pandas.

mod aiconfigurator;

use calibrate::{DataSet, Manifest, Table};
use serde_json::{Value, json};

use crate::workdir::{
    Workdir, assert_close, assert_mentions, assert_only_the_fit_meets, corpus, finding, number, records, repo,
};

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

/// How many of a table's runs meet a condition, as an example reads them.
fn runs_where(manifest: &str, table: &str, condition: &str) -> usize {
    let mut manifest = Manifest::load(repo(&format!("examples/{manifest}"))).unwrap();
    manifest.filter = Some(format!("{} and ({condition})", manifest.filter.as_deref().unwrap_or("true")));
    let table = Table::from_bytes("runs", table.into()).unwrap().into();
    DataSet::from_table("runs", &table, &manifest).map_or(0, |data| data.times().len())
}

#[test]
fn a_tt_metal_trace_gives_its_own_clock_and_a_dram_sharded_matmul_has_a_core_for_each_bank() {
    let sizes = "INPUT_0_W,INPUT_0_Z,INPUT_0_Y,INPUT_0_X,INPUT_1_W,INPUT_1_Z,INPUT_1_X";
    let tensors =
        ["INPUT_0", "INPUT_1", "OUTPUT_0"].map(|tensor| format!("{tensor}_DATATYPE,{tensor}_MEMORY")).join(",");
    for (arch, config, expected) in [
        ("wormhole_b0", "MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig", "clock_hz == 1e9 and sites == 12"),
        ("blackhole", "MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig", "clock_hz == 1.35e9 and sites == 8"),
        ("blackhole", "MatmulMultiCoreReuseMultiCastProgramConfig", "clock_hz == 1.35e9 and sites == 64"),
    ] {
        let table = format!(
            "OP CODE,DEVICE ARCH,ATTRIBUTES,MATH FIDELITY,CORE COUNT,DEVICE KERNEL DURATION [ns],{sizes},{tensors}\n\
             Matmul,{arch},{config}(in0_block_w=4),HiFi2,64,9000,1,1,32,64,1,1,128{}\n",
            ",BFLOAT16,DEV_0_L1".repeat(3)
        );
        assert_eq!(runs_where("tt-metal-profiler/calibrate.toml", &table, expected), 1, "{arch}");
        assert_eq!(runs_where("tt-metal-profiler/calibrate.toml", &table.replace(arch, "quasar"), "true"), 0);
        let older = table.replace("DEVICE ARCH", "DEVICE FW START CYCLE,DEVICE FW END CYCLE,DEVICE FW DURATION [ns]");
        let older = older.replace(arch, if arch == "blackhole" { "500,14000,10000" } else { "500,10500,10000" });
        assert_eq!(runs_where("tt-metal-profiler/calibrate.toml", &older, expected), 1, "{arch}");
    }
}

#[test]
fn a_transposed_tt_metal_operand_gives_its_other_side_and_other_types_or_operations_are_no_repeats() {
    let sizes = "INPUT_0_W,INPUT_0_Z,INPUT_1_W,INPUT_1_Z,INPUT_0_Y,INPUT_0_X,INPUT_1_Y,INPUT_1_X";
    let header = format!(
        "OP CODE,ATTRIBUTES,MATH FIDELITY,CORE COUNT,DEVICE KERNEL DURATION [ns],{sizes},\
         INPUT_0_DATATYPE,INPUT_1_DATATYPE,OUTPUT_0_DATATYPE,INPUT_0_MEMORY,INPUT_1_MEMORY,OUTPUT_0_MEMORY\n"
    );
    let row = |op: &str, (a, b): (bool, bool), shapes: &str, output: &str| {
        let attributes = format!("{{'transpose_a': '{a}'; 'transpose_b': '{b}'}}");
        format!("{op},{attributes},HiFi2,4,9000,1,1,1,1,{shapes},BFLOAT16,BFLOAT16,{output},L1,L1,L1\n")
    };
    let rows = [
        row("Matmul", (false, false), "32,64,64,128", "BFLOAT16"),
        row("Matmul", (false, false), "32,64,64,128", "FLOAT32"),
        row("Matmul", (false, true), "32,64,128,64", "BFLOAT16"),
        row("Matmul", (true, false), "64,32,64,128", "BFLOAT16"),
        row("Matmul", (true, true), "64,32,128,64", "BFLOAT16"),
        row("AllGatherMatmul", (false, false), "32,64,64,128", "BFLOAT16"),
    ];
    let table = header + &rows.concat();
    assert_eq!(runs_where("tt-metal-profiler/calibrate.toml", &table, "m == 32 and k == 64 and n == 128"), 5);
}

#[test]
fn cutlass_kernels_with_wrong_results_are_no_runs_and_a_batch_multiplies_the_work() {
    let row = |disposition: &str, batch: u32| {
        format!("k{disposition},{disposition},2176,256,64,1,{batch},128,64,32,2,2,0.5\n")
    };
    let table = "Operation,Disposition,m,n,k,split_k_slices,batch_count,cta_m,cta_n,cta_k,warps_m,warps_n,Runtime\n"
        .to_owned()
        + &[row("passed", 1), row("passed", 3), row("incorrect", 1)].concat();
    assert_eq!(runs_where("cutlass/calibrate.toml", &table, "true"), 2);
    // 17 x 4 blocks fill the 68 SMs once for each matrix of the batch, and take two steps.
    assert_eq!(runs_where("cutlass/gemm.toml", &table, "chunks_in_sequence == 2 * batch_count"), 2);
    assert_eq!(runs_where("cutlass/gemm.toml", &table, "row_tiles * col_tiles == batch_count"), 2);
    let dir = Workdir::new();
    dir.write("runs.csv", &table).ok(&[
        "fit",
        "runs.csv",
        "--quick",
        "--manifest",
        &repo("examples/cutlass/calibrate.toml"),
    ]);
    assert_eq!(dir.card("runs")["runs"]["groups"], 2);
    let rows = records(&dir.ok(&["predict", "fits/runs.json", "runs.csv", "--terms"]).stdout);
    assert_close(rows[1]["main_loop"].parse().unwrap(), 3.0 * rows[0]["main_loop"].parse::<f64>().unwrap(), 1e-9);
}

#[test]
fn phis_add_is_two_kernels_and_a_norms_stages_include_its_reductions_and_operands() {
    let times = ["input_layernorm", "add", "mlp_act"].map(|op| format!("time_stats.{op}.median")).join(",");
    let table = |gated: &str| {
        format!(
            "{times},n_embd,n_expanded_embd,use_gated_mlp,num_tokens,num_tensor_parallel_workers\n1,2,3,64,256,{gated},8,1\n"
        )
    };
    let add = |expected: &str| format!("op == 'add' and {expected}");
    assert_eq!(runs_where("vidur/calibrate.toml", &table("False"), &add("stages == 2 and bytes_per_element == 12")), 1);
    assert_eq!(runs_where("vidur/calibrate.toml", &table("True"), &add("stages == 1 and bytes_per_element == 6")), 1);
    // Only the square and the inverse root are neither.
    let norm = "op == 'input_norm' and stages == 2 + reductions + per_row_operands + per_column_operands";
    assert_eq!(["True", "False"].map(|gated| runs_where("vidur/calibrate.toml", &table(gated), norm)), [1, 1]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn each_of_vidurs_rows_gives_several_rowwise_runs() {
    let tables = corpus("vidur");
    let card = fit(&Workdir::new(), &tables, "vidur", "vidur");
    // Llama's rows hold four runs; Phi's lack the second norm.
    assert_eq!(card["runs"]["read"], 1044 * 4 + 261 * 3);
    assert_only_the_fit_meets(&card, |scores| number(&scores["mape"]) < 0.13);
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
