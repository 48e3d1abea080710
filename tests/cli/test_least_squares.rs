//! Plain least squares against SciPy's, from `tests/reference/least_squares.py`.

use serde_json::Value;

use crate::workdir::{Workdir, number};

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
