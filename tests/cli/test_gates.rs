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
fn a_limit_with_no_held_out_score_fails() {
    let dir = Workdir::with_runs(&LINE, &clean(&LINE, 30, 0.01));
    assert_mentions(&exits(&dir, 1, &["--max-regret", "0.5"]), &["no groups", "--group"]);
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

#[test]
fn a_shared_limit_on_regret_is_for_the_data_sets_that_have_groups_if_any_has() {
    let dir = Workdir::new();
    for (name, model, runs) in [("ranked", &ROOFLINE, 40), ("plain", &LINE, 12)] {
        dir.write(&format!("all/{name}/runs.csv"), clean(model, runs, 0.01));
        dir.write(&format!("all/{name}/model.toml"), model.file(&[2.0, 0.5, 2.0]));
        dir.write(&format!("all/{name}/calibrate.toml"), "model = 'model.toml'\n[fit]\nsplits = 1\nresamples = 20\n");
    }
    dir.ok(&["fit", "all", "--max-regret", "0.5"]);
    dir.ok(&["fit", "all", "--check", "--max-regret", "0.5"]);
    dir.exits(1, &["fit", "all/plain", "--check", "--max-regret", "0.5"]);
    // A data set's own limit is meant for it.
    dir.write("all/plain/calibrate.toml", dir.read("all/plain/calibrate.toml") + "[gate]\nmax_regret = 0.5\n");
    assert_mentions(&dir.exits(1, &["fit", "all", "--check"]).stderr, &["gate failed: plain"]);
}

/// Two data sets in `all/`, and a table elsewhere, with their cards.
fn three_cards(flags: &[&str]) -> Workdir {
    let dir = Workdir::with_runs(&LINE, &clean(&LINE, 12, 0.01));
    for name in ["kept", "retired"] {
        dir.write(&format!("all/{name}/runs.csv"), clean(&LINE, 12, 0.02));
    }
    dir.ok(&[&["fit", "all", "runs.csv", "--model", "model.toml"], flags].concat());
    dir
}

#[test]
fn the_check_fails_for_a_card_whose_runs_are_gone_and_the_index_leaves_it_out() {
    let flags = ["--splits", "1", "--resamples", "20"];
    let dir = three_cards(&flags);
    let fit = |code, more: &[&str]| dir.exits(code, &[&["fit", "--model", "model.toml"], more, &flags].concat()).stdout;
    fit(0, &["all", "--check"]);
    fit(0, &["all/kept", "--check"]);
    std::fs::remove_file(dir.path("all/retired/runs.csv")).unwrap();
    assert_mentions(&fit(1, &["all", "--check"]), &["retired.json is out of date: its runs are gone from all/retired"]);
    fit(0, &["all"]);
    let index = dir.read("reports/index.html");
    assert!(index.contains("kept/index.html") && index.contains("runs/index.html") && !index.contains("retired/"));
    std::fs::remove_file(dir.path("fits/retired.json")).unwrap();
    fit(0, &["all", "--check"]);
}

#[test]
fn a_card_with_no_record_of_its_runs_is_an_orphan_only_if_nothing_has_its_name() {
    let dir = three_cards(&["--quick"]);
    std::fs::remove_dir_all(dir.path("fits/.sources")).unwrap();
    let check = |code, path| dir.exits(code, &["fit", path, "--model", "model.toml", "--quick", "--check"]).stdout;
    // A copy under another name is nobody's card.
    dir.write("fits/before.json", dir.read("fits/retired.json"));
    check(0, "all");
    std::fs::rename(dir.path("all/retired"), dir.path("attic")).unwrap();
    check(0, "all/kept");
    let said = check(1, "all");
    assert!(said.contains("retired.json is out of date") && !said.contains("runs.json") && !said.contains("before"));
}
