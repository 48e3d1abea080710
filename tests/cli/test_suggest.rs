use std::collections::BTreeSet;

use crate::generate::{self, PlanConstants};
use crate::workdir::{Record, Workdir, assert_mentions, records, repo};

const MODEL: &str = r#"
name = "copy"
measured = "seconds"
predict = "launch + max(bytes * c_byte, flops * c_flop) + retries * c_retry"
[coefficients]
launch = { prior = 10 }
c_byte = { prior = 1, per = "memory" }
c_flop = { prior = 1 }
c_retry = { prior = 1 }
"#;
const HEADER: &str = "label,memory,bytes,flops,retries";

/// A quick card of runs that all wait on DDR, and never retry.
fn fitted() -> Workdir {
    let dir = Workdir::new();
    let runs = [3, 10, 30, 100, 300, 1000].map(|bytes| format!("r{bytes},ddr,{bytes},1,0,{}\n", 12 + 2 * bytes));
    dir.write("model.toml", MODEL).write("runs.csv", format!("{HEADER},seconds\n{}", runs.concat()));
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick"]);
    dir
}

fn suggested(dir: &Workdir, rows: &str, count: usize) -> (Vec<Record>, String) {
    dir.write("candidates.csv", format!("{HEADER}\n{rows}"));
    let output =
        dir.ok(&["suggest", "fits/runs.json", "candidates.csv", "--runs", "runs.csv", "-n", &count.to_string()]);
    (records(&output.stdout), output.stderr)
}

fn labels(rows: &[Record]) -> BTreeSet<&str> {
    rows.iter().map(|row| row["label"].as_str()).collect()
}

/// Rows much like the runs.
fn ordinary(count: usize) -> String {
    (0..count).map(|index| format!("plain{index},ddr,{},1,0\n", 1100 + index)).collect()
}

#[test]
fn the_first_batch_exercises_an_unexercised_coefficient_and_an_unseen_level() {
    let dir = fitted();
    assert_eq!(dir.card("runs")["coefficients"]["c_retry"]["status"], "unexercised");
    // The retry is a millionth of its row's time, and the larger pool is cut to a shortlist.
    for others in [50, 40_000] {
        let (rows, _) = suggested(&dir, &(ordinary(others) + "retry,ddr,500000,1,1\nother,cxl,50,1,0\n"), 2);
        assert_eq!(labels(&rows), ["other", "retry"].into());
        let reasons: String = rows.iter().map(|row| row["reason"].as_str()).collect();
        assert_mentions(&reasons, &["first run to exercise c_retry", "first run to exercise c_byte[cxl]"]);
    }
}

#[test]
fn a_term_that_was_never_the_bottleneck_gets_a_run_in_which_it_would_be() {
    let varied: String = (1..=50).map(|step| format!("plain,ddr,{},1,0\n", step * step + 3)).collect();
    let (rows, notes) = suggested(&fitted(), &(varied + "math,ddr,5,100000,0\n"), 1);
    assert_eq!(rows[0]["label"], "math");
    assert_mentions(&rows[0]["reason"], &["c_flop"]);
    assert_mentions(&notes, &["No run or candidate exercises `c_retry`"]);
}

#[test]
fn near_duplicates_of_a_run_or_of_a_chosen_row_come_last() {
    let twins: String = (0..20).map(|index| format!("twin,ddr,5,{},0\n", 100_000 + index)).collect();
    let (rows, _) = suggested(&fitted(), &(twins + "again,ddr,1001,1,0\nsmall,ddr,20,1,0\nlarge,ddr,600,1,0\n"), 4);
    assert_eq!(labels(&rows[..3]), ["large", "small", "twin"].into());
    assert_mentions(&rows[3]["reason"], &["much like a row"]);
}

#[test]
fn asking_for_more_than_there_are_lists_each_unmeasured_row_once_and_says_so() {
    let dir = fitted();
    dir.write("runs.csv", dir.read("runs.csv") + "crash,ddr,7,9000,0,0\nlater,ddr,8,9000,0,\n");
    let offered = ordinary(600) + "r10,DDR,10,1,0\nplain0,ddr,1100,1,0\ncrash,ddr,7,9000,0\nlater,ddr,8,9000,0\n";
    let (rows, notes) = suggested(&dir, &offered, 5000);
    assert_eq!((rows.len(), labels(&rows).len()), (601, 601));
    assert!(labels(&rows).contains("later") && rows.iter().all(|row| !row["reason"].is_empty()));
    assert_mentions(&notes, &["1 candidate: measured", "1 candidate: listed twice", "1 candidate: tried", "only 601"]);
}

#[test]
fn a_candidate_without_a_label_is_still_known_as_measured() {
    let dir = fitted();
    dir.write("bare.csv", "memory,bytes,flops,retries,reason\nddr,10,1,0,mine\nddr,20,1,0,\"a, b\"\n");
    let output = dir.ok(&["suggest", "fits/runs.json", "bare.csv", "--runs", "runs.csv", "--json"]);
    let rows: Vec<Record> = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!((rows.len(), rows[0]["bytes"].as_str(), rows[0]["reason_input"].as_str()), (1, "20", "a, b"));
}

#[test]
fn the_batch_goes_neither_by_measured_times_nor_row_order_nor_threads() {
    let (dir, mut rng) = (Workdir::new(), generate::rng(1));
    let mut runs = PlanConstants::draw(&mut rng).measure(&generate::plans(30, 8, &mut rng), 0.03, &mut rng);
    dir.write("runs.csv", generate::csv(&runs[..5])).write("first.csv", generate::csv(&runs));
    runs.reverse();
    runs.iter_mut().for_each(|run| run.1 = 1.0);
    dir.write("second.csv", generate::csv(&runs)).ok(&["fit", "runs.csv", "--quick"]);
    let [first, second] = [("first.csv", "1"), ("second.csv", "3")].map(|(table, threads)| {
        let output = dir.ok(&["suggest", "fits/runs.json", table, "--runs", "runs.csv", "--threads", threads]);
        let mut rows = records(&output.stdout);
        rows.iter_mut().for_each(|row| drop(row.remove("cycles")));
        rows
    });
    assert_eq!(first.len(), 10);
    assert_eq!(first, second);
}

#[test]
fn the_runs_are_found_by_name_and_read_with_the_cards_own_mapping() {
    let (card, table) = (repo("fits/wormhole-n150.json"), repo("measurements/wormhole-n150/matmuls.csv"));
    let output = Workdir::new().ok(&["suggest", &card, &table, "--runs", &repo("measurements")]);
    assert_mentions(&output.stderr, &["88 candidates: measured already"]);
    assert_eq!(output.stdout.lines().count(), 1);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let dir = fitted();
    dir.write("short.csv", "memory,bytes,retries\nddr,1,0\n").write("cut.json", &dir.read("fits/runs.json")[..200]);
    let refused = |card, table, count| dir.refused(&["suggest", card, table, "--runs", "runs.csv", "-n", count]);
    assert_mentions(&refused("fits/runs.json", "short.csv", "1"), &["short.csv", "`flops`"]);
    assert_mentions(&refused("cut.json", "runs.csv", "1"), &["cut.json", "damaged"]);
    assert_mentions(&refused("fits/runs.json", "runs.csv", "0"), &["invalid value '0'"]);
    let elsewhere = dir.refused(&["suggest", "fits/runs.json", "runs.csv", "--runs", &repo("measurements")]);
    assert_mentions(&elsewhere, &["none of its data sets", "ddr4-2400"]);
}
