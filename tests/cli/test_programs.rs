//! Fits to the totals of whole programs.

use std::fmt::Write;

use calibrate::{Manifest, Settings};
use rand::Rng;
use rand::seq::SliceRandom;

use crate::generate::{log_uniform, rng};
use crate::simulated::tilesim::hardware::Hardware;
use crate::workdir::{Workdir, assert_close, assert_mentions, finding, number, records};
use crate::{family, simulated};

const MODEL: &str = "name = 'operator'\nmeasured = 't'\nid = []\n\
                     predict = 'launch + max(flops / rate, if(bytes > cache, 3, 1) * bytes / bandwidth)'\n[coefficients]\n\
                     launch = { prior = 1 }\nrate = { prior = 10, per = 'op' }\nbandwidth = { prior = 10 }\ncache = { prior = 300 }\n";
const FIT: [&str; 10] =
    ["fit", "lab", "--model", "model.toml", "--totals", "lab/totals.csv", "--by", "program", "--weight", "count"];
/// More than the fit lays out densely for single runs.
const OPS: usize = 10;

fn true_time(op: usize, flops: f64, bytes: f64) -> f64 {
    4.0 + (flops / (20.0 + op as f64)).max(if bytes > 500.0 { 3.0 } else { 1.0 } * bytes / 8.0)
}

/// The rows of generated programs, and their exact totals.
fn programs(count: usize) -> [String; 2] {
    let (mut rows, mut totals, mut rng) =
        ("program,op,flops,bytes,count\n".to_owned(), "program,t\n".to_owned(), rng(0));
    for program in 0..count {
        let mut total = 0.0;
        for _ in 0..rng.random_range(2..90) {
            let [flops, bytes] = [5000.0, 1000.0].map(|most| (log_uniform(&mut rng, 10.0, most) / 10.0).round() * 10.0);
            let (op, times) = (rng.random_range(0..OPS), rng.random_range(1..5));
            writeln!(rows, "p{program},op{op},{flops},{bytes},{times}").unwrap();
            total += f64::from(times) * true_time(op, flops, bytes);
        }
        writeln!(totals, "p{program},{total}").unwrap();
    }
    [rows, totals]
}

fn with([rows, totals]: &[String; 2]) -> Workdir {
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("lab/rows.csv", rows).write("lab/totals.csv", totals);
    dir
}

#[test]
fn exact_totals_give_the_constants_of_their_rows() {
    let dir = with(&programs(90));
    let fit = [&FIT[..], &["--splits", "1", "--resamples", "40"]].concat();
    dir.ok(&fit);
    let card = dir.card("lab");
    for (name, truth) in [("launch", 4.0), ("bandwidth", 8.0), ("rate[op0]", 20.0), ("rate[op9]", 29.0)] {
        assert_close(number(&card["coefficients"][name]["value"]), truth, 1e-4);
    }
    assert!((500.0..510.0).contains(&number(&card["coefficients"]["cache"]["value"])));
    assert_eq!(
        (&card["format"], &card["runs"]["totals"]["runs"], &card["verdict"]["grade"]),
        (&3.into(), &90.into(), &"check".into())
    );
    assert_eq!(number(&card["runs"]["read"]), number(&card["runs"]["totals"]["rows"]) + 90.0);
    dir.ok(&[&fit[..], &["--check"]].concat());

    dir.write("one.csv", "op,flops,bytes\nop3,4600,80\n");
    assert_close(
        records(&dir.ok(&["predict", "fits/lab.json", "one.csv"]).stdout)[0]["predicted"].parse().unwrap(),
        204.0,
        1e-4,
    );
    let residuals = records(&dir.read("reports/lab/residuals.csv"));
    assert!(
        residuals.len() == 90 && residuals.iter().all(|row| row["program"].starts_with('p') && row["flops"].is_empty())
    );
}

#[test]
fn sixty_totals_of_simulated_plans_price_single_plans() {
    let (chip, mut settings) = (Hardware::default(), Settings::default());
    (settings.splits, settings.resamples) = (1, 60);
    let card = family::fit_totals(&family::programs(&simulated::runs(&chip, 60 * 30, 0), 30), &settings);
    let new = simulated::runs(&chip, 200, 1);
    let (error, held) = family::error_and_coverage(
        &card,
        &family::labelled(&new, "program", |_| "new".into()),
        &Manifest::default(),
        &new,
    );
    assert!(error < 0.05 && held > 0.8, "{error} {held}");
}

#[test]
fn totals_settle_what_timed_operators_leave_open() {
    let mut timed = "op,flops,bytes,split,t\n".to_owned();
    // No timed operator is large enough for its flops to matter.
    for (op, bytes) in (0..40).map(|run| (run % OPS, 30.0 * (run + 1) as f64)) {
        writeln!(timed, "op{op},10,{bytes},train,{}", true_time(op, 10.0, bytes)).unwrap();
    }
    let dir = with(&programs(40));
    dir.write("lab/timed.csv", timed + "op0,10,30,test,999\n");
    dir.ok(&[&FIT[..], &["--splits", "1", "--resamples", "20", "--where", "split == 'train'"]].concat());
    let card = dir.card("lab");
    assert_close(number(&card["coefficients"]["rate[op5]"]["value"]), 25.0, 1e-3);
    assert_eq!((&card["runs"]["used"], &card["runs"]["dropped"]["filtered"]), (&80.into(), &1.into()));
    assert!(number(&card["metrics"]["held_out"]["totals"]["mape"]) < 0.01);
}

#[test]
fn what_has_no_counterpart_is_counted_and_named() {
    let [rows, totals] = programs(30);
    let dir = with(&[rows + "stray,op1,10,10,1\nstray,op1,20,10,1\np1,op1,10,10,0\n", totals + "lost,5\nfailed,N/A\n"]);
    dir.ok(&[&FIT[..], &["--quick"]].concat());
    let card = dir.card("lab");
    let dropped =
        serde_json::json!({ "missing_time": 1, "row_without_total": 2, "total_without_rows": 1, "zero_weight": 1 });
    assert_eq!(card["runs"]["dropped"], dropped);
    assert_mentions(finding(&card, "dropped").unwrap(), &["program=stray", "program=lost", "totals.csv line 33"]);
}

#[test]
fn row_order_and_letter_case_change_no_figure() {
    let clean = programs(30);
    let shuffled = clean.clone().map(|csv| {
        let mut lines: Vec<_> = csv.lines().collect();
        lines[1..].shuffle(&mut rng(1));
        lines.join("\n") + "\n"
    });
    let shuffled = [shuffled[0].replace("\np", "\nP"), shuffled[1].replace(',', ";")];
    let [card, other] = [clean, shuffled].map(|tables| {
        let dir = with(&tables);
        dir.ok(&[&FIT[..], &["--splits", "1", "--resamples", "20"]].concat());
        dir.read("fits/lab.json")
    });
    assert_eq!(card, other);
}

#[test]
fn each_chip_has_its_own_total_of_a_program() {
    let dir = with(&[
        "program,gpu,op,flops,bytes,count\nnet,a,x,10,10,1\nnet,b,x,10,10,1\n".into(),
        "program,t\nnet,5\n".into(),
    ]);
    let fit = [&FIT[..], &["--chip", "gpu", "--quick"]].concat();
    assert_mentions(&dir.refused(&fit), &["the rows of program=net are on several chips", "Add the column `gpu`"]);
    dir.write("lab/totals.csv", "program,gpu,t\nnet,a,5\nnet,b,5\n").ok(&fit);
    assert_eq!(dir.card("lab")["runs"]["totals"]["runs"], 2);
    assert_mentions(&dir.refused(&FIT), &["totals.csv", "differ in `gpu`", "--chip gpu"]);
}

#[test]
fn what_would_give_wrong_constants_is_refused() {
    let dir = with(&programs(8));
    let refused = |flags: &[&str]| dir.refused(&[&FIT[..], flags].concat());
    assert_mentions(&refused(&["--where", "bytes > 20"]), &["rows.csv", "`where` leaves out this row of program=p"]);
    assert_mentions(&refused(&["--where", "bites > 20"]), &["`bites`"]);
    assert_mentions(&refused(&["--correct"]), &["a correction needs each row's own time"]);
    assert_mentions(&dir.refused(&FIT[..6]), &["`--totals` needs `--by`"]);
    dir.ok(&[&FIT[..], &["--quick", "--where", "program != 'p2'"]].concat());
    assert_eq!(dir.card("lab")["runs"]["used"], 7);
    dir.write("lab/totals.csv", "program,t\nq1,5\n");
    assert_mentions(&refused(&[]), &["no total has any rows", "program=q1", "program=p"]);
}
