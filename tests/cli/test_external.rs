//! Fitting the user's own code. Every run is simulated, from constants that the test knows.

#[path = "../support/codes.rs"]
mod codes;

use std::sync::Mutex;

use calibrate::external::{self, Rows, Values};
use calibrate::{Card, Columns, DataSet, Error, ErrorKind, Manifest, Model, Settings, Status};
use codes::{Case, MODELS};

use crate::workdir::{Workdir, assert_close, assert_mentions, number, repo, unwrapped};

/// 60 runs of `x` and `y`, each of which takes `truth` with a log error of up to `noise`.
fn runs(coefficients: &str, noise: f64, truth: impl Fn(f64, f64) -> f64) -> DataSet {
    let (x, y): (Vec<_>, Vec<_>) =
        (0..60).map(|at| (f64::from(10 + at * 37 % 91), f64::from(5 + at * 23 % 59))).unzip();
    let time = |at: usize| truth(x[at], y[at]) * (noise * (at as f64 * 2.4).sin()).exp();
    let columns = Columns::new().with("t", Vec::from_iter((0..60).map(time))).unwrap();
    let model = Model::parse(&format!("measured = 't'\n[coefficients]\n{coefficients}"), "model").unwrap();
    DataSet::from_columns("runs", columns.with("x", x).unwrap().with("y", y).unwrap(), &model, &Manifest::default())
        .unwrap()
}

fn fit(data: &DataSet, time: impl Fn(&Values, f64, f64) -> f64 + Sync) -> Card {
    let code = |rows: &Rows, values: &Values| {
        Ok(rows.numbers("x")?.into_iter().zip(rows.numbers("y")?).map(|(x, y)| time(values, x, y)).collect())
    };
    external::fit(data, &code, 1, &brief(), &()).unwrap().card
}

fn brief() -> Settings {
    let mut settings = Settings::default();
    (settings.splits, settings.resamples) = (1, 40);
    settings
}

#[track_caller]
fn assert_fitted(card: &Card, truths: &[(&str, f64)], tolerance: f64) {
    for &(name, truth) in truths {
        assert_eq!(card.coefficients[name].status, Status::Fitted, "{name}");
        assert_close(card.coefficients[name].value, truth, tolerance);
    }
}

#[test]
fn a_quick_fit_finds_ten_constants_within_44_calls() {
    for model in [&MODELS[0], &MODELS[1], &MODELS[3]] {
        let case = Case::new(model, [1.1, 2.0], 0.0, 0);
        let (card, calls) = case.fit_code(&Settings::quick());
        assert!(case.worst_error(&card) < 1e-3 && calls <= 44, "{}: {calls} calls", model.name);
    }
}

#[test]
fn a_full_fit_from_poor_priors_gives_the_card_of_the_same_formula_in_under_300_calls() {
    let case = Case::new(&MODELS[1], [3.0, 10.0], 0.03, 0);
    let ((card, calls), formula) = (case.fit_code(&Settings::default()), case.fit_formula(&brief()));
    assert!(calls < 300, "{calls}");
    for (name, own) in &card.coefficients {
        let theirs = &formula.coefficients[name];
        assert!(theirs.low.is_none_or(|low| low < own.value) && Some(own.value) < theirs.high, "{name}");
    }
    assert_close(card.metrics.fit.mape.unwrap(), formula.metrics.fit.mape.unwrap(), 0.02);
    assert_close(card.metrics.main_scores().mape.unwrap(), formula.metrics.main_scores().mape.unwrap(), 0.1);
}

#[test]
fn held_out_times_are_those_of_real_calls() {
    let (data, given) = (runs("a.prior = 1\nb.prior = 1", 0.1, |x, y| 3.0 * x.powf(1.3) + y), Mutex::new(Vec::new()));
    let code = |rows: &Rows, values: &Values| {
        let time = |(x, y): (f64, f64)| values["a"] * x.powf(values["b"]) + y;
        let times = Vec::from_iter(rows.numbers("x")?.into_iter().zip(rows.numbers("y")?).map(time));
        given.lock().unwrap().extend(&times);
        Ok(times)
    };
    let calibration = external::fit(&data, &code, 1, &brief(), &()).unwrap();
    let given: Vec<f64> = given.into_inner().unwrap();
    assert!(calibration.held_out().iter().all(|time| given.contains(time)));
    assert!(calibration.predicted().iter().all(|time| given.iter().any(|real| (time / real - 1.0).abs() < 1e-12)));
}

#[test]
fn a_term_that_the_priors_hide_is_found() {
    for prior in [5.0, 1e6] {
        let data = runs(&format!("a.prior = 20\nrate.prior = {prior}"), 0.0, |x, y| (2.0 * x).max(y / 0.25));
        assert_fitted(&fit(&data, |c, x, y| (c["a"] * x).max(y / c["rate"])), &[("a", 2.0), ("rate", 0.25)], 1e-4);
    }
}

#[test]
fn a_term_that_never_wins_has_only_a_limit_and_an_idle_coefficient_is_unexercised() {
    for prior in [1.0, 500.0] {
        let data = runs(&format!("a.prior = 40\nb.prior = {prior}\nidle.prior = 7"), 0.001, |x, _| 50.0 * x);
        let card = fit(&data, |c, x, y| (c["a"] * x).max(c["b"] * y));
        let (b, idle) = (&card.coefficients["b"], &card.coefficients["idle"]);
        assert_eq!((b.status, b.low, idle.status, idle.value), (Status::OneSided, None, Status::Unexercised, 7.0));
        // Above this, `b * y` would exceed the time of some run.
        let largest = (0..60)
            .map(|at| 50.0 * f64::from(10 + at * 37 % 91) / f64::from(5 + at * 23 % 59))
            .fold(f64::MAX, f64::min);
        assert!((0.99 * largest..2.0 * largest).contains(&b.high.unwrap()), "{b:?} for {largest}");
    }
}

#[test]
fn whole_cycles_and_three_digits_do_not_pass_for_evidence() {
    let printed: [fn(f64) -> f64; 2] = [f64::ceil, |time| format!("{time:.2e}").parse().unwrap()];
    for printed in printed {
        let data = runs("a.prior = 1\nb.prior = 5\nc.prior = 100", 0.0, |x, y| printed(61.3 * x + 42.7 * y));
        let card = fit(&data, |c, x, y| printed((c["a"] + c["b"]) * x + c["c"] * y));
        assert_fitted(&card, &[("c", 42.7)], 0.005);
        assert_eq!(["a", "b"].map(|name| card.coefficients[name].status), [Status::Confounded; 2]);
    }
}

#[test]
fn a_threshold_is_placed_between_the_runs_on_either_side() {
    let time = |a: f64, cache: f64, x: f64, y: f64| a * y * if x > cache { 3.0 } else { 1.0 };
    let data = runs("a.prior = 1\ncache.prior = 20", 0.01, |x, y| time(2.0, 61.5, x, y));
    let card = fit(&data, |c, x, y| time(c["a"], c["cache"], x, y));
    assert_fitted(&card, &[("a", 2.0), ("cache", 61.5)], 0.05);
    let cache = &card.coefficients["cache"];
    assert!(cache.low < Some(61.5) && Some(61.5) < cache.high, "{cache:?}");
}

#[test]
fn the_fit_backs_away_from_values_at_which_the_code_fails_and_keeps_to_bounds() {
    let truth = |x: f64, y: f64| 100.0 + 1.5 * x.powf(1.5) + 7.0 * y;
    let data = runs("a.prior = 1\np.prior = 1\nb = { prior = 1, max = 9 }\nc.prior = 0", 0.0, truth);
    let card = fit(&data, |c, x, y| {
        assert!(c["b"] <= 9.0 && c["c"] >= 0.0);
        if c["p"] > 1.6 || c["a"] > 3.0 { f64::NAN } else { c["c"] + c["a"] * x.powf(c["p"]) + c["b"] * y }
    });
    assert_fitted(&card, &[("a", 1.5), ("p", 1.5), ("b", 7.0), ("c", 100.0)], 1e-3);
}

#[test]
fn costs_whose_priors_are_zero_are_found_in_any_unit_and_of_either_sign() {
    let data =
        runs("a.prior = 0\nb = { prior = 0, min = -inf }\nrate.prior = 1e7", 0.0, |x, y| 5e-6 + x / 2e7 - 1e-8 * y);
    let card = fit(&data, |c, x, y| c["a"] + x / c["rate"] + c["b"] * y);
    assert_fitted(&card, &[("a", 5e-6), ("rate", 2e7), ("b", -1e-8)], 1e-4);
}

#[test]
fn code_that_cancels_ends_the_fit() {
    let code = |rows: &Rows, values: &Values| match values["a"] {
        1.0 => rows.numbers("x"),
        _ => Err(Error::new(ErrorKind::Cancelled, "interrupted")),
    };
    let error = external::fit(&runs("a.prior = 1", 0.0, |x, _| x), &code, 2, &brief(), &()).err().unwrap();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Cancelled, "interrupted"));
}

const MODEL: &str = "measured = 'us'\n[coefficients]\nlaunch.prior = 1\nrate = { prior = 5, per = 'kind' }\n";
const PRICE: &str = r#"NR == 1 { print "time"; next } { print a + $2 / ($1 == "dma" ? dma : cpu) }"#;

/// Copies that take 3 and their bytes over 8 or 2, each twice.
fn copies() -> Workdir {
    let row = |at: u32| {
        let (kind, rate, bytes) =
            if at.is_multiple_of(2) { ("dma", 8.0, 8 << (at % 12 / 2)) } else { ("cpu", 2.0, 4 << (at % 12 / 2)) };
        format!("{kind},{bytes},{}\n", 3.0 + f64::from(bytes) / rate)
    };
    let dir = Workdir::new();
    dir.write("runs.csv", format!("kind,bytes,us\n{}", String::from_iter((0..24).map(row)))).write("model.toml", MODEL);
    dir
}

fn with_awk<'a>(flags: &[&'a str], program: &'a str) -> Vec<&'a str> {
    let awk =
        ["--", "awk", "-F,", "-v", "a={launch}", "-v", "dma={rate[dma]}", "-v", "cpu={rate[cpu]}", program, "{table}"];
    [&["fit", "runs.csv", "--model", "model.toml"], flags, &awk].concat()
}

#[test]
fn a_command_gives_one_card_at_any_number_of_jobs_and_in_any_order_of_rows() {
    let (dir, program) = (copies(), format!(r#"{PRICE} /./ {{ if (NF != 2) exit 1 }}"#));
    let output = dir.ok(&with_awk(&["--splits", "1"], &program));
    assert_mentions(&unwrapped(&output.stdout), &["24 rows read, 12 distinct runs", "cannot price by itself"]);
    assert_mentions(&dir.read("reports/runs/index.html"), &["cannot price by itself"]);
    let (card, first) = (dir.card("runs"), dir.read("fits/runs.json"));
    for (name, truth) in [("launch", 3.0), ("rate[dma]", 8.0), ("rate[cpu]", 2.0)] {
        assert_close(number(&card["coefficients"][name]["value"]), truth, 1e-4);
    }
    assert!(!first.contains("awk"));

    let table = dir.read("runs.csv");
    let rows = table.lines().take(1).chain(table.lines().rev().take(24));
    dir.write("runs.csv", String::from_iter(rows.map(|row| format!("{row}\n"))));
    dir.ok(&with_awk(&["--splits", "1", "--jobs", "3"], &program));
    assert_eq!(dir.read("fits/runs.json"), first);
    assert_mentions(
        &unwrapped(&dir.refused(&["predict", "fits/runs.json", "runs.csv"])),
        &["cannot price by themselves"],
    );
}

#[test]
fn check_sees_that_the_code_has_changed() {
    let dir = copies();
    dir.ok(&with_awk(&["--quick", "--fix", "launch=3"], PRICE));
    let flags = ["--quick", "--fix", "launch=3", "--check"];
    dir.ok(&[&["fit", "runs.csv", "--model", "model.toml"][..], &flags].concat());
    dir.ok(&with_awk(&flags, PRICE));
    assert_mentions(&dir.exits(1, &with_awk(&flags, &PRICE.replace("a +", "2 * a +"))).stdout, &["other times"]);
}

#[test]
fn a_command_that_cannot_be_fitted_is_refused_with_its_cause() {
    let dir = copies();
    let refusals: [(&[&str], &str, &[&str]); 6] = [
        (&[], r#"{ print "no licence" > "/dev/stderr"; exit 3 }"#, &["at the priors", "exit status: 3", "no licence"]),
        (&[], "NR > 2 { print a }", &["11 times for 12 rows"]),
        (&[], "NR > 1 { print a - 1 }", &["gave 0 for the row at runs.csv"]),
        (&["--timeout", "0.05"], r#"BEGIN { system("sleep 30") }"#, &["ran out of time", "--timeout"]),
        (&[], r#"BEGIN { getline n < "count"; print n + 1 > "count" } NR > 1 { print a + n }"#, &["not deterministic"]),
        (&[], "NR > 1 { if (a != 1) exit 1; print a }", &["at no value near it", "--fix 'launch=1'"]),
    ];
    for (flags, program, causes) in refusals {
        assert_mentions(&unwrapped(&dir.refused(&with_awk(flags, program))), causes);
    }
    let fit = |model: &str, command: &[&str]| {
        dir.write("model.toml", model);
        unwrapped(&dir.refused(&[&["fit", "runs.csv", "--model", "model.toml"], command].concat()))
    };
    assert_mentions(&fit(MODEL, &[]), &["has no `predict`", "-- COMMAND"]);
    assert_mentions(&fit(MODEL, &["--", "true", "{table}", "{lunch}"]), &["`{lunch}`", "nearest is `{launch}`"]);
    assert_mentions(&fit(MODEL, &["--", "true", "{table}", "{launch}"]), &["no argument", "`rate[cpu]`"]);
    assert_mentions(&fit(MODEL, &["--", "true", "{launch}"]), &["no `{table}`"]);
    assert_mentions(&fit(&format!("name = 'm'\npredict = 'launch'\n{MODEL}"), &["--", "true"]), &["has a `predict`"]);
    assert!(!dir.path("fits").exists());
}

#[test]
fn ctrl_c_ends_the_command_and_leaves_no_table() {
    let dir = copies();
    let program = r#"BEGIN { print ARGV[1] > "table"; close("table"); system("sleep 30") }"#;
    let mut fit = dir.command(&with_awk(&[], program)).spawn().unwrap();
    let table = || std::fs::read_to_string(dir.path("table")).unwrap_or_default();
    while !table().ends_with('\n') {
        assert!(fit.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", fit.id())]).status().unwrap();
    assert_eq!(fit.wait().unwrap().code(), Some(130));
    assert!(!std::path::Path::new(table().trim()).exists());
}

#[test]
fn the_example_finds_the_constants_that_its_runs_were_simulated_with() {
    let (dir, [runs, model, cost]) = (
        Workdir::new(),
        ["runs.csv", "constants.toml", "cost.py"].map(|file| repo(&format!("examples/own_code/{file}"))),
    );
    let command = ["python3", "-S", &cost, "{table}", "{launch}", "{block}", "{macs}", "{bandwidth}"];
    dir.ok(&[&["fit", &runs, "--model", &model, "--quick", "--"][..], &command].concat());
    for (name, truth) in [("launch", 1400.0), ("block", 60.0), ("macs", 1500.0), ("bandwidth", 110.0)] {
        assert_close(number(&dir.card("runs")["coefficients"][name]["value"]), truth, 0.1);
    }
}
