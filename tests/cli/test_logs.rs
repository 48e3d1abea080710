//! The logs of benchmarks and profilers, as they print them. The runs are generated, in those tools' layouts.

use serde_json::Value;

use crate::runs::{LINE, refusal, times};
use crate::workdir::{Workdir, assert_close, assert_mentions, number, repo};

/// The card of some files, by the manifest of a tool.
fn card(tool: &str, files: &[(&str, String)]) -> Value {
    let dir = Workdir::new();
    for (name, text) in files {
        dir.write(&format!("logs/{name}"), text);
    }
    dir.ok(&["fit", "logs", "--manifest", &repo(&format!("examples/{tool}/calibrate.toml")), "--quick"]);
    dir.card("logs")
}

#[track_caller]
fn assert_fitted(card: &Value, coefficient: &str, expected: f64) {
    assert!(card["coefficients"].get(coefficient).is_some(), "{}", card["coefficients"]);
    assert_close(number(&card["coefficients"][coefficient]["value"]), expected, 0.02);
}

#[test]
fn a_terminals_codes_are_no_part_of_a_table() {
    let link = "\x1b]8;;file:///a\x1b\\1\x1b]8;;\x1b\\";
    for table in
        ["\x1b[1mx    t\x1b(B\x1b[m\n\x1b[2K1    \x1b[38;5;10m10\x1b[0m\n".to_owned(), format!("x,t\n{link},10\n")]
    {
        assert_eq!(times("", table), [10.0]);
    }
}

#[test]
fn a_banner_between_tables_is_a_note_and_a_damaged_run_is_not() {
    let delimited = |x: u32| format!("clock 1{x}00 MHz, 8 GB, rev 2\ndevice,{x},ok\nx,t\n{x},{x}0\n");
    assert_eq!(times("", delimited(1) + "warming up, please wait\n" + &delimited(2)), [10.0, 20.0]);
    let aligned = |x: u32| format!("device {x}:  8 GB  free\nx  t\n{x}  {x}0\n");
    assert_eq!(times("", aligned(1) + &aligned(2)), [10.0, 20.0]);
    assert_mentions(&refusal(LINE, "", delimited(1) + "2,20,3\n"), &["line 5", "3 cells"]);
}

#[test]
fn a_date_and_its_time_are_one_cell_of_an_aligned_row() {
    let table = "x t rate at\n1 10 3 2026-03-01 09:15:00\n";
    assert_eq!(times("", table), [10.0]);
    assert_mentions(&refusal(LINE, "", format!("{table}2 4 2026-03-01 09:15:07\n")), &["line 3", "3 cells"]);
}

#[test]
fn columns_of_one_name_are_told_apart_by_their_order() {
    assert_eq!(times("columns.t = '`t#2` - `t#1`'", "x,t,t\n1,10,25\n"), [15.0]);
    assert_mentions(&refusal(LINE, "", "x,t,t\n1,10,25\n"), &["duplicated", "`t#1`"]);
}

#[test]
fn a_row_of_units_gives_each_column_its_unit_and_never_changes_unnoticed() {
    let (micro, milli) = ("x,t\n,us\n1,\"1,500\"\n", "x,t\n,ms\n2,3\n");
    assert_eq!(times("", micro), [1500.0]);
    assert_eq!(times("columns.t = 'to_seconds(t)'", micro.repeat(2)), [0.0015]);
    assert_eq!(times("columns.t = 'to_seconds(t)'", "x    t\n(B)  (ms)\n2    3\n"), [0.003]);
    assert_mentions(&refusal(LINE, "", [micro, milli].concat()), &["line 5", "units differ"]);
    let dir = Workdir::new();
    dir.write("line.toml", LINE).write("chip/a.csv", micro).write("chip/b.csv", milli);
    assert_mentions(&dir.refused(&["fit", "chip", "--model", "line.toml"]), &["b.csv", "a.csv", "to_seconds(t)"]);
}

#[test]
fn nsight_computes_raw_pages_are_pooled_whatever_their_units() {
    let page = |units: &str, bytes: f64, seconds: f64, sizes: [f64; 3]| {
        let row = |size: f64| {
            let time = (5e-6 + 2.0 * size / 8e11) / seconds;
            let grouped = format!("{:.0},{:06.2}", (time / 1000.0).floor(), time % 1000.0);
            let (size, time) = (size / bytes, grouped.trim_start_matches(['0', ',']));
            format!("\"0\",\"scale\",\"({size}, 1, 1)\",\"{size}\",\"{size}\",\"{time}\"\n")
        };
        let metrics = "dram__bytes_read.sum,dram__bytes_write.sum,gpu__time_duration.sum";
        format!("==PROF== Connected\nID,Kernel Name,Grid Size,{metrics}\n,,,{units}\n{}", sizes.map(row).concat())
    };
    let small = page("Kbyte,Kbyte,nsecond", 1e3, 1e-9, [1e4, 1e5, 1e6]);
    let large = page("Mbyte,Mbyte,us", 1e6, 1e-6, [1e7, 1e8, 1e9]);
    let card = card("nsight-compute", &[("small.csv", small), ("large.csv", large)]);
    assert_fitted(&card, "c_launch", 5e-6);
    assert_fitted(&card, "bandwidth", 8e11);
}

#[test]
fn nccl_logs_of_any_age_give_a_bandwidth_for_each_kind_of_run_that_was_right() {
    let log = |kind: &str, bandwidth: f64, [root, check, stamp]: [&str; 3], [right, wrong]: [&str; 2]| {
        let row = |(bytes, verdict, speed): (f64, &str, f64)| {
            let us = (9.0 + 1e6 * bytes / bandwidth) / speed;
            let root = if root.is_empty() { "" } else { "-1" };
            let stamp = if stamp.is_empty() { "" } else { "2026-03-01 09:15:00" };
            format!(
                "  {bytes}  8  {kind}  sum  {root}  {us:.2}  1.0  {verdict}  {:.2}  1.0  {verdict}  {stamp}\n",
                us / 2.0
            )
        };
        let sizes = [1e3, 1e5, 1e6, 1e7, 1e8].map(|bytes| (bytes, right, 1.0));
        let rows: String = sizes.into_iter().chain([(0.0, right, 20.0), (1e9, wrong, 3.0)]).map(row).collect();
        let half = format!("time  algbw  {check}");
        format!(
            "#  Rank  0 Pid 7\n#  Rank  1 Pid 8\n#  size  count  type  redop  {root}  {half}  {half}  {stamp}\n\
             #  (B)  (elements)  (us)  (GB/s)  (us)  (GB/s)\nnode:7:7 [0] NCCL INFO Channel 00/02 :    0   1\n{rows}"
        )
    };
    let logs = [
        ("new.log", log("float", 4e10, ["root", "#wrong", ""], ["0", "12"])),
        ("old.out", log("half", 2e10, ["", "error", ""], ["4e-03", "7e+00"])),
        ("stamped.txt", log("int8", 1e10, ["root", "#wrong", "timestamp"], ["N/A", "1e+06"])),
    ];
    let card = card("nccl-tests", &logs);
    assert_eq!((number(&card["runs"]["used"]), number(&card["runs"]["dropped"]["filtered"])), (15.0, 6.0));
    for (kind, bandwidth) in [("float", 4e10), ("half", 2e10), ("int8", 1e10)] {
        assert_fitted(&card, &format!("bandwidth[unnamed,{kind},sum,2]"), bandwidth);
        assert_fitted(&card, &format!("latency[unnamed,{kind},sum,2]"), 9e-6);
    }
}

#[test]
fn hipblaslts_invocations_give_a_rate_for_each_type_without_the_wrong_results() {
    let invocation = |kind: &str, m: f64, flops: f64, atol: &str| {
        let us = 6.0 + 1e6 * 2.0 * m * 1024.0 * 1024.0 / flops;
        format!(
            "hipBLASLt version: 1200\nwith 64.0 GB memory, max. SCLK 1700 MHz, compute capability 9.0\n\
             [0]:transA,transB,m,n,k,a_type,b_type,compute_type,us,atol\n    N,N,{m},1024,1024,{kind},{kind},f32_r,{us},{atol}\n"
        )
    };
    let sweep = |kind, flops| [64.0, 512.0, 4096.0, 16384.0].map(|m| invocation(kind, m, flops, "1e-05")).concat();
    let log = sweep("bf16_r", 1e14) + &sweep("f32_r", 3e13) + &invocation("f32_r", 1e5, 9e14, "failed");
    let card = card("hipblaslt", &[("bench.log", log)]);
    assert_eq!(card["runs"]["used"], 8);
    assert_fitted(&card, "flops[bf16_r,bf16_r,f32_r]", 1e14);
    assert_fitted(&card, "flops[f32_r,f32_r,f32_r]", 3e13);
}

#[test]
fn a_footer_of_statistics_is_no_runs() {
    let runs = "label,x,t\na,10,3.2\nb,20,3.4\nc,50,4\nd,100,5\n";
    for footer in ["Min,10,3.2\nMax,100,5\n", "Average,45,3.9\nMedian,35,3.7\n"] {
        assert_eq!(crate::runs::times("", format!("{runs}{footer}")), [3.2, 3.4, 4.0, 5.0]);
    }
    assert_eq!(crate::runs::times("", format!("{runs}max,100,5.5\n")).len(), 5);
}
