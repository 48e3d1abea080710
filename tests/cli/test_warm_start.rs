//! `--from`: starting from another chip's or build's card.

use crate::workdir::{Workdir, assert_close, assert_mentions, number, records, repo};

const MODEL: &str = r#"
name = "copy"
measured = "t"
predict = "launch + x * c_byte + retries * c_retry"
[coefficients]
launch = { prior = 100 }
c_byte = { prior = 1, per = "memory" }
c_retry = { prior = 1 }
"#;

fn runs(rows: impl Iterator<Item = (&'static str, u32, u32)>, time: impl Fn(&str, f64, f64) -> f64) -> String {
    let line = |(memory, x, retries): (&str, u32, u32)| {
        format!("{memory},{x},{retries},{}\n", time(memory, x.into(), retries.into()))
    };
    format!("memory,x,retries,t\n{}", rows.map(line).collect::<String>())
}

fn old_time(memory: &str, x: f64, retries: f64) -> f64 {
    40.0 + x * if memory == "ddr" { 3.0 } else { 7.0 } + 9.0 * retries
}

fn with_old_card() -> Workdir {
    let (dir, rows) = (Workdir::new(), (1..60).map(|step| (["ddr", "cxl"][step as usize % 2], step, step % 5)));
    dir.write("model.toml", MODEL).write("old.csv", runs(rows, old_time)).ok(&[
        "fit",
        "old.csv",
        "--model",
        "model.toml",
    ]);
    dir.write("new.csv", runs((1..20).map(|step| ("ddr", 3 * step, 0)), |_, x, _| 30.0 + 2.0 * x));
    dir
}

#[test]
fn a_constant_that_the_new_runs_do_not_determine_is_carried_and_not_fitted() {
    let dir = with_old_card();
    let output = dir.ok(&["fit", "new.csv", "--from", "fits/old.json"]);
    let card = dir.card("new");
    assert_eq!(card["from"]["digest"], dir.card("old")["digests"]["card"]);
    assert_mentions(&output.stdout, &["started from `old`"]);
    for (name, value, status) in
        [("c_retry", 9.0, "unexercised"), ("c_byte[cxl]", 7.0, "unexercised"), ("c_byte[ddr]", 2.0, "fitted")]
    {
        assert_close(number(&card["coefficients"][name]["value"]), value, 1e-5);
        assert_eq!(card["coefficients"][name]["status"], status);
    }
    dir.ok(&["fit", "new.csv", "--from", "fits/old.json", "--check"]);
    dir.ok(&["fit", "new.csv", "--model", "model.toml", "--check"]);
    let other =
        dir.exits(1, &["fit", "new.csv", "--model", "model.toml", "--from", &repo("fits/ddr4-2400.json"), "--check"]);
    assert_mentions(&other.stdout, &["not started from that card"]);
}

#[test]
fn a_carried_stream_is_not_measured() {
    let dir = Workdir::new();
    let reads: String =
        (1..20).map(|step| format!("{},0,0,2e10,{}\n", step * 1_000_000, f64::from(step) / 1.8e4)).collect();
    dir.write("new.csv", format!("weights,rewritten,appended,peak_bytes_per_s,seconds\n{reads}"));
    dir.ok(&["fit", "new.csv", "--from", &repo("fits/ddr4-2400.json")]);
    let card = dir.card("new");
    assert!(card["from"]["priors"].as_array().unwrap().len() > 1);
    assert_eq!(card["streams"]["read"]["provenance"], "Measured");
    assert!(["rewrite", "append"].iter().all(|stream| card["streams"][stream]["provenance"] != "Measured"));
}

#[test]
fn an_unrelated_or_contradicted_card_changes_no_constant() {
    let dir = with_old_card();
    dir.write(
        "far.csv",
        runs((1..20).map(|step| ("ddr", step, step % 3)), |memory, x, retries| 1e-6 * old_time(memory, x, retries)),
    );
    dir.ok(&["fit", "far.csv", "--model", "model.toml", "--quick"]);
    let constants = |from: &[&str]| {
        dir.ok(&[&["fit", "new.csv", "--model", "model.toml", "--quick"], from].concat());
        dir.card("new")["coefficients"].clone()
    };
    for card in [&repo("fits/ttsim-wormhole.json"), "fits/far.json"] {
        assert_eq!(constants(&["--from", card]), constants(&[]));
    }
}

#[test]
fn a_correction_is_carried_to_a_build_with_the_same_cliffs_and_not_to_one_without() {
    let dir = Workdir::new();
    let cliffs = |x: f64| (40.0 + 3.0 * x) * if (x / 25.0) as u32 % 2 == 1 { 1.4 } else { 1.0 };
    let rows = |step: usize| (1..=600).step_by(step).map(|x| ("ddr", x, 0));
    dir.write("model.toml", MODEL).write("old.csv", runs(rows(1), |_, x, _| cliffs(x)));
    dir.write("new.csv", runs(rows(31), |_, x, _| 0.5 * cliffs(x)))
        .write("all.csv", runs(rows(1), |_, x, _| 0.5 * cliffs(x)));
    dir.ok(&["fit", "old.csv", "--model", "model.toml", "--correct", "--splits", "1"]);
    let error = |from: &[&str]| {
        dir.ok(&[&["fit", "new.csv", "--model", "model.toml", "--correct"], from].concat());
        let rows = records(&dir.ok(&["predict", "fits/new.json", "all.csv"]).stdout);
        rows.iter()
            .map(|row| (row["predicted"].parse::<f64>().unwrap() / row["t"].parse::<f64>().unwrap() - 1.0).abs())
            .sum::<f64>()
            / 600.0
    };
    let (cold, warm) = (error(&[]), error(&["--from", "fits/old.json"]));
    assert!(warm < 0.7 * cold && number(&dir.card("new")["from"]["correction"]) > 0.5, "{cold} {warm}");
    dir.write("new.csv", runs(rows(31), |_, x, _| (40.0 + 3.0 * x).powi(2) / cliffs(x)));
    error(&["--from", "fits/old.json"]);
    assert_eq!(dir.card("new")["from"]["correction"], 0.0);
}

#[test]
fn a_search_begins_at_the_other_cards_fastest_row() {
    let dir = Workdir::new();
    let rows: String =
        (1..=300).map(|tile| format!("{tile},{}\n", f64::from(tile) + 900.0 / f64::from(tile))).collect();
    dir.write("old.csv", format!("tile,us\n{rows}")).ok(&["fit", "old.csv", "--measured", "us", "--quick"]);
    let output = dir.ok(&["suggest", "old.csv", "--from", "fits/old.json", "--goal", "best", "-n", "1"]);
    assert!(records(&output.stdout)[0]["us"].parse::<f64>().unwrap() < 66.0, "{}", output.stdout);
    dir.ok(&["fit", "old.csv", "--from", "fits/old.json", "--quick", "--fits", "again"]);
    assert_mentions(&dir.read("again/old.json"), &[r#""priors": ["overhead""#]);
}
