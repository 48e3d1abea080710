//! Plain least squares against SciPy's, from `tests/reference/least_squares.py`.

use serde_json::Value;

use crate::workdir::{Workdir, assert_close, corpus, number};

/// Five significant digits.
const TOLERANCE: f64 = 1e-5;

/// The coefficients that differ from SciPy's, fitted with each prior at its `start`.
fn misses(case: &Value, start: &str) -> Vec<String> {
    let coefficients = case["coefficients"].as_object().unwrap();
    let mut model = format!("name = {}\nmeasured = 'y'\npredict = {}\n[coefficients]\n", case["name"], case["predict"]);
    for (name, coefficient) in coefficients {
        let min = if coefficient["signed"] == true { "-inf" } else { "0" };
        model += &format!("{name} = {{ prior = {}, min = {min} }}\n", coefficient[start]);
    }
    let points = case["x"].as_array().unwrap().iter().zip(case["y"].as_array().unwrap());
    let table: String = points.map(|(x, y)| format!("{x},{y}\n")).collect();
    let dir = Workdir::new();
    dir.write("model.toml", model).write("points.csv", format!("x,y\n{table}"));
    let plain = ["--loss", "squared", "--rank-weight", "0", "--prior-weight", "0"];
    dir.ok(&[&["fit", "points.csv", "--model", "model.toml", "--quick"], &plain[..]].concat());
    let card = dir.card("points");
    let miss = |(name, coefficient): (&String, &Value)| {
        let (found, expected) = (number(&card["coefficients"][name]["value"]), number(&coefficient["scipy"]));
        ((found / expected - 1.0).abs() > TOLERANCE)
            .then(|| format!("{}: {name} is {found}, not {expected}", case["name"]))
    };
    coefficients.iter().filter_map(miss).collect()
}

fn assert_matches_scipy(start: &str) {
    let reference: Value = serde_json::from_str(include_str!("../reference/least_squares.json")).unwrap();
    let cases = reference["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 12);
    let misses: Vec<_> = cases.iter().flat_map(|case| misses(case, start)).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn a_dozen_nonlinear_models_match_scipy_to_five_digits_from_near_starts() {
    assert_matches_scipy("near");
}

#[test]
fn a_dozen_nonlinear_models_match_scipy_to_five_digits_from_far_starts() {
    assert_matches_scipy("far");
}

const PLAIN: [&str; 4] = ["--loss", "squared", "--prior-weight", "0"];

#[test]
fn every_row_counts_and_the_interval_is_the_textbooks() {
    // Uneven repeats, whose medians are not their means. They err either way, so that the line is the right formula.
    let time =
        |x: u32, repeat: u32| f64::from(30 * x) + f64::from(repeat * repeat * x % 17) * [1.0, -1.0][x as usize / 4 % 2];
    let repeats = |x: u32| (0..x % 4 + 1).map(move |repeat| (f64::from(x), time(x, repeat)));
    let rows: Vec<_> = (1..=24).flat_map(repeats).collect();
    let sum = |of: &dyn Fn(f64, f64) -> f64| rows.iter().map(|&(x, y)| of(x, y)).sum::<f64>();
    let slope = sum(&|x, y| x * y) / sum(&|x, _| x * x);
    let standard_error = (sum(&|x, y| (y - slope * x).powi(2)) / 59.0 / sum(&|x, _| x * x)).sqrt();

    let dir = Workdir::new();
    dir.write("model.toml", crate::runs::LINE);
    dir.write("rows.csv", "x,t\n".to_owned() + &rows.iter().map(|(x, y)| format!("{x},{y}\n")).collect::<String>());
    dir.ok(&[&["fit", "rows.csv", "--model", "model.toml", "--quick"], &PLAIN[..]].concat());
    let estimate = &dir.card("rows")["coefficients"]["c"];
    assert_close(number(&estimate["value"]), slope, 1e-9);
    // 2.001 is the tables' t for 59 degrees of freedom. Repeats that err together may widen it.
    let half_width = (number(&estimate["high"]) - number(&estimate["low"])) / 2.0;
    assert!((0.999..2.0).contains(&(half_width / (2.001 * standard_error))), "{estimate}");
}

fn nist(problem: &str, manifest: &str) -> Value {
    let (dir, folder) = (Workdir::new(), corpus(&format!("nist/{problem}")));
    dir.write("starts.toml", manifest);
    let model = format!("{folder}/model.toml");
    dir.ok(&[&["fit", &folder, "--model", &model, "--manifest", "starts.toml"], &PLAIN[..]].concat());
    dir.card(problem)
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn mgh10_reaches_nists_certified_values_from_its_far_start() {
    let card = nist("mgh10", "");
    assert_eq!(card["search"]["stop"], "converged");
    for (name, certified) in [("b1", 5.6096364710e-3), ("b2", 6181.3463463), ("b3", 345.22363462)] {
        assert_close(number(&card["coefficients"][name]["value"]), certified, 1e-6);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn with_no_weight_on_the_priors_rat43s_statuses_and_intervals_do_not_depend_on_them() {
    let near = "coefficients = { b1.prior = 700, b2.prior = 5, b3.prior = 0.75, b4.prior = 1.3 }";
    let [far, near] = ["", near].map(|starts| nist("rat43", starts));
    assert_eq!(far["coefficients"]["b1"]["status"], "fitted");
    for name in ["b1", "b2", "b3", "b4"] {
        let [far, near] = [&far, &near].map(|card| &card["coefficients"][name]);
        assert_eq!(far["status"], near["status"]);
        assert_close(number(&far["low"]), number(&near["low"]), 1e-3);
    }
}
