//! `--fail-on`, `--max-regret`, `--max-error` and `[gate]`.

use serde_json::{Value, json};

use crate::runs::clean;
use crate::simple::{LINE, ROOFLINE};
use crate::workdir::{Workdir, assert_mentions, number, unwrapped};

fn exits(dir: &Workdir, code: i32, flags: &[&str]) -> String {
    unwrapped(&dir.exits(code, &[&["fit", "runs.csv"], flags].concat()).stderr)
}

#[test]
fn a_gate_fails_a_grade_that_is_that_bad_and_the_card_is_still_written() {
    for (spread, codes) in [(0.02, [0, 0]), (0.16, [1, 0]), (0.5, [1, 1])] {
        let dir = Workdir::with_runs(&LINE, &clean(&LINE, 60, spread));
        for (grade, code) in ["check", "Reject"].into_iter().zip(codes) {
            assert_eq!(exits(&dir, code, &["--fail-on", grade]).contains("gate failed"), code == 1);
            assert!(dir.path("fits/runs.json").exists() && dir.path("reports/index.html").exists());
            exits(&dir, code, &["--check", "--fail-on", grade]);
        }
        exits(&dir, 0, &["--check"]);
    }
}

#[test]
fn limits_go_by_the_held_out_scores() {
    let dir = Workdir::with_runs(&ROOFLINE, &clean(&ROOFLINE, 80, 0.05));
    exits(&dir, 0, &[]);
    for (flag, score) in [("--max-error", "mape"), ("--max-regret", "regret")] {
        let score = number(&dir.card("runs")["metrics"]["held_out"][score]);
        exits(&dir, 0, &["--check", flag, &score.to_string()]);
        exits(&dir, 0, &["--check", flag, &format!("{}%", 101.0 * score)]);
        assert_mentions(
            &exits(&dir, 1, &["--check", flag, &(0.999 * score).to_string()]),
            &["the held-out", "over the"],
        );
    }
    let results: Value =
        serde_json::from_str(&dir.exits(1, &["fit", "runs.csv", "--json", "--max-error", "0"]).stdout).unwrap();
    assert_eq!(
        (&results[0]["gate"]["passed"], results[0]["gate"]["failures"].as_array().unwrap().len()),
        (&json!(false), 1)
    );
}

#[test]
fn a_manifests_gate_applies_yields_to_flags_and_is_no_part_of_the_card() {
    let dir = Workdir::with_runs(&LINE, &clean(&LINE, 30, 0.05));
    exits(&dir, 0, &[]);
    let card = dir.read("fits/runs.json");
    dir.write("calibrate.toml", "model = 'model.toml'\n[gate]\nfail_on = 'reject'\nmax_error = 0.01\n");
    exits(&dir, 1, &["--check"]);
    exits(&dir, 0, &["--check", "--max-error", "0.2"]);
    exits(&dir, 1, &[]);
    assert_eq!(dir.read("fits/runs.json"), card);
}

#[test]
fn a_limit_with_no_held_out_score_fails_unless_the_model_ranks_nothing() {
    let dir = Workdir::with_runs(&LINE, &clean(&LINE, 30, 0.01));
    exits(&dir, 0, &["--max-regret", "0"]);
    assert_mentions(&exits(&dir, 1, &["--quick", "--max-error", "0.5"]), &["a quick fit holds nothing out"]);
    dir.write("calibrate.toml", "model = 'model.toml'\ngroup = ['problem']\n");
    assert_mentions(&exits(&dir, 1, &["--max-regret", "0.5"]), &["nothing could be ranked"]);
}

#[test]
fn a_senseless_gate_is_refused_and_a_percentage_is_warned_of() {
    let dir = Workdir::with_runs(&LINE, &clean(&LINE, 30, 0.01));
    for flags in [["--max-error", "-0.1"], ["--max-regret", "nan"], ["--max-error", "inf"], ["--fail-on", "accept"]] {
        assert_mentions(&exits(&dir, 2, &flags), &[flags[0]]);
    }
    assert_mentions(&exits(&dir, 0, &["--max-error", "10"]), &["allows 1000%", "write 0.1"]);
    for (line, named) in [("max_eror = 0.1", "max_error"), ("max_error = -1", "[gate]"), ("fail_on = 'warn'", "line 3")]
    {
        dir.write("calibrate.toml", format!("model = 'model.toml'\n[gate]\n{line}\n"));
        assert_mentions(&exits(&dir, 2, &[]), &["calibrate.toml", named]);
    }
}
