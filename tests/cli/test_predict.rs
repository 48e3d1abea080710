//! `calibrate predict`.

use crate::generate;
use crate::workdir::{Record, Workdir, assert_close, assert_mentions, records, repo};

const ROOFLINE: &str = r#"
name = "roofline"
measured = "seconds"
group = ["m"]
predict = "launch + max(math, memory)"
[coefficients]
launch = { prior = 1 }
flops = { prior = 1, per = "dtype" }
bandwidth = { prior = 1 }
spill = { prior = 1 }
[terms]
math = "ops / flops"
memory = "bytes / bandwidth + spills * spill"
"#;

/// A card fitted to `2 + max(ops / 10, bytes / 4)`, whose table calls its bytes `kilobytes`.
fn fitted(flags: &[&str]) -> Workdir {
    let mut rng = generate::rng(21);
    let mut table = "m,dtype,ops,kilobytes,spills,seconds\n".to_owned();
    for row in 0..120 {
        let [ops, bytes] = [(); 2].map(|()| generate::log_uniform(&mut rng, 10.0, 1000.0));
        let seconds = (2.0 + (ops / 10.0).max(bytes / 4.0)) * generate::noise(&mut rng, 0.01);
        table += &format!("{},bf16,{ops},{},0,{seconds}\n", row / 4, bytes / 1000.0);
    }
    let dir = Workdir::new();
    dir.write("runs.csv", table).write("model.toml", ROOFLINE);
    dir.ok(&[
        &[
            "fit",
            "runs.csv",
            "--model",
            "model.toml",
            "--column",
            "bytes=kilobytes * 1000",
            "--where",
            "m > 0",
            "--splits",
            "1",
        ],
        flags,
    ]
    .concat());
    std::fs::remove_file(dir.path("model.toml")).unwrap();
    dir
}

fn column<'r>(rows: &'r [Record], name: &str) -> Vec<&'r str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

const CANDIDATES: &str = "note,m,dtype,ops,bytes,spills\n\"a, b\",1,bf16,500,40,0\nc,2,BF16,100,400,0\nd,1,bf16,100,80,0\ne,1,bf16,100,80,0\n";

#[test]
fn every_row_comes_back_in_order_with_its_time_rank_and_bottleneck() {
    let dir = fitted(&[]);
    let output = dir.write("new.csv", CANDIDATES).ok(&["predict", "fits/runs.json", "new.csv", "--terms"]);
    let rows = records(&output.stdout);
    assert_eq!(column(&rows, "note"), ["a, b", "c", "d", "e"]);
    assert_eq!(column(&rows, "rank"), ["3", "1", "1", "1"]);
    assert_eq!(column(&rows, "bottleneck"), ["math", "memory", "memory", "memory"]);
    assert_eq!(column(&rows, "p_best"), ["0.0", "1.0", "0.5", "0.5"]);
    for (row, truth) in rows.iter().zip([52.0, 102.0, 22.0, 22.0]) {
        let [low, predicted, high] = ["low", "predicted", "high"].map(|name| row[name].parse::<f64>().unwrap());
        assert_close(predicted, truth, 0.01);
        assert!(low < truth && truth < high && high < 1.07 * low, "{row:?}");
    }
    assert_close(rows[0]["math"].parse().unwrap(), 50.0, 0.01);
    assert_eq!(output.stderr, "");
    assert_eq!(
        column(&records(&dir.ok(&["predict", "fits/runs.json", "new.csv", "--best"]).stdout), "note"),
        ["c", "d"]
    );
}

#[test]
fn the_fitted_table_is_priced_through_the_cards_mapping_and_its_where() {
    let dir = fitted(&["--quick"]);
    let rows: Vec<serde_json::Value> =
        serde_json::from_str(&dir.ok(&["predict", "fits/runs.json", "runs.csv", "--json"]).stdout).unwrap();
    assert_eq!(rows.len(), 116);
    for row in rows {
        assert_close(row["predicted"].as_f64().unwrap(), row["seconds"].as_str().unwrap().parse().unwrap(), 0.05);
        assert!(row["low"].is_null() && row["p_best"].is_null());
    }
}

#[test]
fn a_row_out_of_range_or_leaning_on_a_guess_is_warned_of_and_has_a_wide_interval() {
    let dir = fitted(&[]);
    dir.write("new.csv", "m,dtype,ops,bytes,spills\n1,bf16,100,80,50\n1,fp8,100,80,0\n");
    let output = dir.ok(&["predict", "fits/runs.json", "new.csv"]);
    assert_mentions(
        &output.stderr,
        &[
            "outside the measured range",
            "`spill` is unexercised, first at new.csv line 2",
            "`flops[fp8]` is unexercised",
        ],
    );
    for row in records(&output.stdout) {
        assert!(row["high"].parse::<f64>().unwrap() > 3.0 * row["low"].parse::<f64>().unwrap(), "{row:?}");
    }
}

#[test]
fn a_damaged_or_newer_card_and_a_missing_column_are_refused() {
    let dir = fitted(&["--quick"]);
    let card = dir.read("fits/runs.json");
    dir.write("cut.json", &card[..card.len() / 2])
        .write("newer.json", card.replacen("\"format\": 1", "\"format\": 4", 1));
    assert_mentions(&dir.refused(&["predict", "cut.json", "runs.csv"]), &["cut.json, line", "damaged"]);
    assert_mentions(&dir.refused(&["predict", "newer.json", "runs.csv"]), &["format 4", "Upgrade"]);
    dir.write("new.csv", "m,dtype,opps,bytes,spills\n1,bf16,1,1,0\n");
    assert_mentions(&dir.refused(&["predict", "fits/runs.json", "new.csv"]), &["new.csv", "`ops`", "`opps`"]);
}

#[test]
fn the_files_of_format_1_still_open_and_give_their_numbers() {
    let dir = Workdir::new();
    let [card, folder, table] =
        ["card.json", "", "runs.csv"].map(|name| repo(&format!("tests/fixtures/format-1/{name}")));
    // The runs are exactly `2 + max(ops / flops, bytes / 4)`, with 10 flops for bf16 and 5 for fp32.
    for row in records(&dir.ok(&["predict", &card, &table]).stdout) {
        assert_close(row["predicted"].parse().unwrap(), row["ms"].parse::<f64>().unwrap() / 1000.0, 1e-6);
    }
    let checked = dir.write("fits/format-1.json", std::fs::read(&card).unwrap()).ok(&["fit", &folder, "--check"]);
    assert_mentions(&checked.stderr, &["warning", "fitted by method 1"]);
    dir.ok(&["fit", &folder]);
    assert_eq!(dir.ok(&["fit", &folder, "--check"]).stderr, "");
    assert_close(dir.card("format-1")["coefficients"]["flops[fp32]"]["value"].as_f64().unwrap(), 5.0, 1e-6);
}

#[test]
fn a_negative_prediction_of_least_squares_is_ranked_last() {
    let dir = Workdir::new();
    dir.write("model.toml", crate::runs::LINE.replace("c * x", "c * (x - 2)")).write("runs.csv", "x,t\n3,10\n4,20\n");
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--loss", "squared", "--quick"]);
    let rows = records(&dir.write("rows.csv", "x\n1\n5\n3\n").ok(&["predict", "fits/runs.json", "rows.csv"]).stdout);
    assert_eq!(column(&rows, "rank"), ["3", "2", "1"]);
}
