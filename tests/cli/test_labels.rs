//! Which labels are one value.

use crate::workdir::{Workdir, assert_close, assert_mentions, number, records};

const MODEL: &str = "name = 'line'\nmeasured = 't'\ngroup = ['x']\npredict = 'launch + cost * x'\n\
    [coefficients]\nlaunch.prior = 1\ncost = { prior = 1, per = 'build' }\n";

/// Exact runs of `5 + cost * x` for each build.
fn runs(costs: &[(&str, f64)]) -> String {
    let row = |x: u32, (build, cost): &(&str, f64)| format!("{build},{x},{}\n", 5.0 + cost * f64::from(x));
    "build,x,t\n".to_owned() + &(1..=12).flat_map(|x| costs.iter().map(move |own| row(8 * x, own))).collect::<String>()
}

fn fitted(costs: &[(&str, f64)]) -> Workdir {
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("runs.csv", runs(costs));
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick"]);
    dir
}

/// Checks each build's price at an `x` of 16, and gives the warnings.
#[track_caller]
fn assert_costs(dir: &Workdir, costs: &[(&str, f64)]) -> String {
    let rows: String = costs.iter().map(|(build, _)| format!("{build},16\n")).collect();
    let output = dir.write("new.csv", format!("build,x\n{rows}")).ok(&["predict", "fits/runs.json", "new.csv"]);
    for (row, (_, cost)) in records(&output.stdout).iter().zip(costs) {
        assert_close(row["predicted"].parse().unwrap(), 5.0 + 16.0 * cost, 0.02);
    }
    output.stderr
}

#[test]
fn versions_that_are_one_number_stay_apart() {
    for [short, long] in [["3.1", "3.10"], ["0.2", "0.20"]] {
        let costs = [(short, 2.0), (long, 7.0)];
        let dir = fitted(&costs);
        assert_close(number(&dir.card("runs")["coefficients"][format!("cost[{long}]")]["value"]), 7.0, 1e-3);
        assert_costs(&dir, &costs);
        assert_costs(&dir, &costs[..1]);
        assert_costs(&dir, &costs[1..]);
        let json = dir.ok(&["predict", "fits/runs.json", "new.csv", "--json"]).stdout;
        assert_mentions(&json, &[&format!("\"{long}\"")]);
    }
}

#[test]
fn a_new_version_is_not_priced_as_an_old_one() {
    let warnings = assert_costs(&fitted(&[("3.1", 2.0), ("3.2", 7.0)]), &[("3.10", 1.0)]);
    assert_mentions(&warnings, &["build"]);
}

#[test]
fn a_quoted_version_selects_only_itself() {
    let dir = fitted(&[("3.1", 2.0), ("3.10", 7.0)]);
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick", "--where", "build == '3.1'"]);
    assert_eq!(dir.card("runs")["runs"]["used"], 12);
}

#[test]
fn a_draft_tells_versions_apart() {
    let (dir, costs) = (Workdir::new(), [("3.1", 2.0), ("3.9", 4.0), ("3.10", 7.0)]);
    dir.write("runs.csv", runs(&costs)).ok(&["fit", "runs.csv", "--measured", "t", "--quick"]);
    let rows = records(&dir.ok(&["predict", "fits/runs.json", "runs.csv"]).stdout);
    let [old, new] = [15, 17].map(|row| rows[row]["predicted"].parse::<f64>().unwrap());
    assert_close(new / old, (5.0 + 7.0 * 48.0) / (5.0 + 2.0 * 48.0), 0.2);
}

#[test]
fn whole_numbers_and_padded_fractions_are_one_value_however_they_are_written() {
    let dir = fitted(&[("8", 2.0), ("8.0", 2.0), ("1.6E+01", 7.0)]);
    assert_eq!(dir.card("runs")["runs"]["used"], 24);
    assert_costs(&dir, &[("8.00", 2.0), ("16", 7.0)]);
    assert_costs(&fitted(&[("0.25", 2.0), ("0.50", 7.0)]), &[("0.5", 7.0)]);
    assert_costs(&fitted(&[("0.25", 2.0), ("0.5", 7.0)]), &[("0.50", 7.0)]);
}

#[test]
fn two_encodings_of_a_label_are_one_value() {
    let [composed, decomposed] = ["r\u{e9}el", "re\u{301}el"];
    let dir = fitted(&[(composed, 7.0), (decomposed, 7.0), ("base", 2.0)]);
    assert_eq!(dir.card("runs")["runs"]["used"], 24);
    assert_eq!(assert_costs(&dir, &[(decomposed, 7.0), (composed, 7.0)]), "");
    let filter = format!("build == '{decomposed}'");
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick", "--where", &filter]);
    assert_eq!(dir.card("runs")["runs"]["dropped"]["filtered"], 12);

    // As an earlier release kept it.
    let old = dir.read("fits/runs.json").replace(composed, decomposed);
    assert_costs(dir.write("fits/runs.json", old), &[(composed, 7.0)]);
}
