//! Rows that cannot run: `valid`, failed runs and rows with no prediction.

use calibrate::{Card, GemmRow, Model};

use crate::replay::{TILING_MODEL, tilings};
use crate::workdir::{Record, Workdir, assert_mentions, records, unwrapped};

const MODEL: &str = "name = 'tiles'\nmeasured = 't'\ngroup = ['g']\npredict = 'a + b / x'\ncoefficients = { a.prior = 1, b.prior = 9 }\n";

fn fitted(model: &str, further_runs: &str, flags: &[&str]) -> Workdir {
    let (dir, runs) = (Workdir::new(), [1, 2, 3, 4, 6].map(|x| format!("p,{x},{}\n", 2 + 12 / x)).concat());
    dir.write("model.toml", model).write("runs.csv", format!("g,x,t\n{runs}{further_runs}"));
    dir.ok(&[&["fit", "runs.csv", "--model", "model.toml"], flags].concat());
    dir
}

fn predicted(dir: &Workdir, table: &str, flags: &[&str]) -> (Vec<Record>, String) {
    let output = dir.write("table.csv", table).ok(&[&["predict", "fits/runs.json", "table.csv"], flags].concat());
    (records(&output.stdout), unwrapped(&output.stderr))
}

fn column<'r>(rows: &'r [Record], name: &str) -> Vec<&'r str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

#[test]
fn a_row_that_is_not_valid_never_wins_and_is_never_suggested() {
    let in_model = fitted(&format!("valid = 'area <= 64'\n{MODEL}terms.area = 'x * x'"), "", &[]);
    for dir in [in_model, fitted(MODEL, "", &["--valid", "x <= 8"])] {
        let (rows, warnings) = predicted(&dir, "g,x\np,16\np,8\np,5\nq,32\n", &[]);
        assert_eq!((column(&rows, "rank"), column(&rows, "p_best")[0]), (vec!["3", "1", "2", "1"], "0.0"));
        assert_mentions(&warnings, &["`valid` is false for 2 rows", "No row can win in 1 group"]);
        assert!(!rows[0].contains_key("p_fail"));
        assert_eq!(column(&predicted(&dir, "g,x\np,16\np,8\np,5\nq,32\n", &["--best"]).0, "x"), ["8"]);
        for goal in ["card", "best"] {
            let output = dir.ok(&["suggest", "fits/runs.json", "table.csv", "--runs", "runs.csv", "--goal", goal]);
            assert_eq!(records(&output.stdout).len(), 2);
            assert_mentions(&output.stderr, &["Left out 2 candidates: `valid` is false"]);
        }
    }
    assert!(Model::parse(&format!("valid = 'x < a'\n{MODEL}"), "").unwrap_err().message().contains("coefficient"));
}

#[test]
fn a_pricer_ranks_rows_that_are_not_valid_last() {
    let dir = Workdir::new();
    dir.write("model.toml", format!("valid = 'm <= 64'\n{}", MODEL.replace("/ x", "/ m").replace("'g'", "")));
    dir.write("runs.csv", "m,t\n1,14\n2,8\n4,5\n").ok(&["fit", "runs.csv", "--model", "model.toml", "--quick"]);
    let pricer = Card::load(dir.path("fits/runs.json")).unwrap().pricer().unwrap();
    assert_eq!(pricer.rank(&[128, 8, 64].map(|m| GemmRow { m, ..Default::default() })), [2, 1, 0]);
}

#[test]
fn a_row_whose_own_time_says_that_it_failed_never_wins() {
    let dir = fitted(MODEL, "", &["--quick"]);
    let winner = |table| predicted(&dir, table, &["--best"]).0[0]["x"].clone();
    assert_eq!(winner("g,x,t\np,9,OOM\np,,failed\np,8,-1\np,7,\np,6,4\n"), "7");
    // These may stand for runs that are still to make.
    assert_eq!([winner("g,x,t\np,9,0\np,8,0\n"), winner("g,x,t\np,9,NA\np,6,4\n")], ["9", "9"]);
}

#[test]
fn a_failure_that_the_card_knows_never_wins_unless_it_also_ran() {
    let dir = fitted(MODEL, "p,16,OOM\np,6,timeout\np,12,N/A\n", &["--quick"]);
    let (rows, _) = predicted(&dir, "g,x\np,16\np,6\np,12\n", &["--terms"]);
    assert_eq!((column(&rows, "rank"), column(&rows, "p_fail")[0]), (vec!["3", "2", "1"], "1.0"));
    assert_eq!(dir.card("runs")["failures"]["runs"], 2);
    dir.write("runs.csv", dir.read("runs.csv").replace("p,16", "p,17"));
    assert_mentions(
        &dir.exits(1, &["fit", "runs.csv", "--model", "model.toml", "--quick", "--check"]).stdout,
        &["runs have changed"],
    );
}

#[test]
fn p_fail_foretells_unseen_failures_whatever_the_order_of_the_runs() {
    let (dir, space) = (Workdir::new(), tilings());
    let mut some: Vec<_> = (0..4096).step_by(23).collect();
    let mut cards = (0..2).map(|_| {
        some.reverse();
        dir.write("model.toml", TILING_MODEL).write("runs.csv", space.text(&some));
        dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick"]);
        dir.card("runs")["failures"].clone()
    });
    assert_eq!(cards.next(), cards.next());
    let (rows, _) = predicted(&dir, &space.text(&space.all()).replacen("time", "outcome", 1), &[]);
    let squared_error =
        |row: &Record| (row["p_fail"].parse::<f64>().unwrap() - f64::from(row["outcome"] == "OOM")).powi(2);
    // Always giving the rate of 28% would score 0.20.
    assert!(rows.iter().map(squared_error).sum::<f64>() / 4096.0 < 0.06);
}

#[test]
fn a_failure_may_follow_a_column_that_the_formula_does_not_read() {
    let dir = Workdir::new();
    let run = |index: u32| {
        let (x, stages) = (1 + index / 4, 1 + index % 4);
        format!(
            "p,{x},{stages},{}\n",
            if stages == 4 { "OOM".to_owned() } else { (2.0 + 12.0 / f64::from(x)).to_string() }
        )
    };
    dir.write("model.toml", MODEL).write("runs.csv", format!("g,x,stages,t\n{}", (0..40).map(run).collect::<String>()));
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick"]);
    assert_eq!(column(&predicted(&dir, "g,x,stages\np,9,4\np,9,2\n", &["--best"]).0, "stages"), ["2"]);
    let without: f64 = predicted(&dir, "g,x\np,9\n", &[]).0[0]["p_fail"].parse().unwrap();
    assert!((without - 0.25).abs() < 0.1, "{without}");
}

#[test]
fn one_row_without_a_time_does_not_abort_the_table() {
    let dir = fitted(MODEL, "", &[]);
    let (rows, warnings) = predicted(&dir, "g,x\np,0\np,2\np,-1\n", &[]);
    assert_eq!((column(&rows, "rank"), column(&rows, "predicted")[0]), (vec!["", "1", ""], ""));
    assert_mentions(&warnings, &["Left 2 rows without a prediction", "table.csv line 2", "x = 0"]);
    dir.write("table.csv", "g,x\np,0\n");
    assert_mentions(&dir.refused(&["predict", "fits/runs.json", "table.csv"]), &["which is no time"]);
}

#[test]
fn top_and_where_rank_only_what_is_kept() {
    let (dir, table) = (fitted(MODEL, "", &["--quick"]), "g,x,kind\np,1,a\np,4,b\np,3,a\np,2,a\nq,5,a\n");
    assert_eq!(column(&predicted(&dir, table, &["--top", "2"]).0, "x"), ["4", "3", "5"]);
    let (rows, notes) = predicted(&dir, table, &["--where", "kind == 'a'"]);
    assert_eq!(column(&rows, "rank"), ["3", "1", "2", "1"]);
    assert_mentions(&notes, &["left out 1 row"]);
    assert_mentions(
        &dir.refused(&["predict", "fits/runs.json", "table.csv", "--where", "knid == 'a'"]),
        &["`knid`", "`kind`"],
    );
}

#[test]
fn both_crates_pricers_rank_a_known_failure_last_as_predict_does() {
    let plans = crate::generate::plans(6, 8, &mut crate::generate::rng(5));
    let shipped = Card::load(crate::workdir::repo("fits/wormhole-plans.json")).unwrap().pricer().unwrap();
    let fastest = shipped.rank(&plans)[0];
    let time = |at: usize| if at == fastest { f64::INFINITY } else { shipped.price(&plans[at]) };
    let runs: Vec<_> = (0..plans.len()).map(|at| (plans[at], time(at))).collect();
    let card = calibrate::fit_runs("chip", &runs, &calibrate::Settings::quick()).unwrap();
    let light = calibrate_price::Card::from_json(&card.to_json()).unwrap();
    for pricer in [card.pricer().unwrap(), light.pricer().unwrap()] {
        assert_eq!(pricer.price_all(&plans), card.pricer().unwrap().price_all(&plans));
        assert!(pricer.price(&plans[fastest]) < 1.2 * shipped.price(&plans[fastest]));
        assert_eq!(pricer.rank(&plans).last(), Some(&fastest));
    }
}

#[test]
fn the_pricing_crate_opens_a_card_of_each_format_with_the_same_coefficients() {
    for format in [1, 2] {
        let path = crate::workdir::repo(&format!("tests/fixtures/format-{format}/card.json"));
        let (whole, light) = (Card::load(&path).unwrap(), calibrate_price::Card::load(&path).unwrap());
        assert!(whole.coefficients.values().map(|own| own.value).eq(light.coefficients.values().map(|own| own.value)));
        assert_eq!((whole.is_edited(), light.correction.is_some()), (false, format == 2));
    }
}
