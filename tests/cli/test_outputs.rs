//! What a command writes loses nothing, and misstates nothing.

use std::process::Stdio;

use calibrate::Card;
use serde_json::Value;

use crate::runs::clean;
use crate::simple::LINE;
use crate::workdir::{Workdir, assert_close, assert_mentions, finding, records, unwrapped};

const QUICK: [&str; 3] = ["fit", "runs.csv", "--quick"];

fn project() -> Workdir {
    Workdir::with_runs(&LINE, &clean(&LINE, 12, 0.01))
}

fn fitted() -> Workdir {
    let dir = project();
    dir.ok(&["fit", "runs.csv"]);
    dir
}

#[test]
fn fit_never_replaces_an_input() {
    let (dir, runs) = (fitted(), "{\"x\": 1, \"t\": 3}\n{\"x\": 900, \"t\": 21}\n");
    assert_mentions(
        &dir.write("runs.json", runs).refused(&["fit", "runs.json", "--fits", "."]),
        &["is an input", "--fits"],
    );
    assert_eq!(dir.read("runs.json"), runs);
    // A report's own table can be fitted, and is then an input too.
    let residuals = dir.read("reports/runs/residuals.csv");
    assert_mentions(&dir.refused(&["fit", "reports/runs", "--model", "model.toml"]), &["is an input", "--reports"]);
    assert_eq!(dir.read("reports/runs/residuals.csv"), residuals);
}

#[test]
fn fit_replaces_no_file_that_it_did_not_write_and_then_writes_nothing() {
    let theirs = [
        ("reports/index.html", "<!DOCTYPE html><title>Our site</title>"),
        ("reports/runs/index.html", "<h1>Notes on calibrate</h1>"),
        ("reports/runs/terms.svg", "<svg></svg>"),
        ("reports/runs/residuals.csv", "run,error\n1,2\n"),
        ("fits/runs.json", "{\"format\": 1, \"name\": \"runs\"}"),
        ("fits/runs.json", "notes"),
    ];
    for (path, contents) in theirs {
        let dir = project();
        assert_mentions(&dir.write(path, contents).refused(&["fit", "runs.csv"]), &[path, "will not be replaced"]);
        assert_eq!(dir.read(path), contents);
        assert!(!dir.path("reports/runs/order.svg").exists() && dir.path("fits").exists() == path.starts_with("fits"));
    }
}

#[test]
fn a_newer_card_stays_and_a_damaged_one_is_replaced() {
    let dir = fitted();
    let card = dir.read("fits/runs.json");
    let newer = card.replacen("\"format\": 1", "\"format\": 4", 1);
    assert_mentions(&dir.write("fits/runs.json", &newer).refused(&QUICK), &["format 4", "Upgrade"]);
    assert_eq!(dir.read("fits/runs.json"), newer);
    for damaged in [&card[..200], &card.replace("  \"runs\": {", "<<<<<<< HEAD\n  \"runs\": {"), ""] {
        dir.write("fits/runs.json", damaged).ok(&["fit", "runs.csv"]);
        assert_eq!(dir.read("fits/runs.json"), card);
    }
}

#[test]
fn a_card_that_could_not_be_read_back_is_not_written() {
    let dir = fitted();
    let (path, before) = (dir.path("fits/runs.json"), dir.read("fits/runs.json"));
    let mut card = Card::load(&path).unwrap();
    card.coefficients["cost"].value = f64::NAN;
    assert_mentions(&card.save(&path).unwrap_err().to_string(), &["could not be read back", "\"value\": null"]);
    assert_eq!(dir.read("fits/runs.json"), before);
}

#[test]
fn predict_and_export_warn_of_an_edited_card_and_export_drops_its_digest() {
    let dir = fitted();
    let mut card = dir.card("runs");
    let digest = card["digests"]["card"].as_str().unwrap().to_owned();
    let commands = [&["predict", "card.json", "runs.csv"][..], &["export", "card.json", "--to", "c"]];
    // Another layout is no edit.
    dir.write("card.json", card.to_string());
    assert!(commands.iter().all(|command| !dir.ok(command).stderr.contains("edited")));
    assert_mentions(&dir.ok(commands[1]).stdout, &[&digest]);

    card["coefficients"]["cost"]["value"] = 1.into();
    dir.write("card.json", card.to_string());
    assert!(commands.iter().all(|command| dir.ok(command).stderr.contains("edited_card")));
    for flags in [&[][..], &["--json"]] {
        let source = dir.ok(&[commands[1], flags].concat()).stdout;
        assert!(source.contains("was edited") && !source.contains(&digest));
    }
    let mut loaded = Card::load(dir.path("fits/runs.json")).unwrap();
    loaded.coefficients["cost"].value *= 2.0;
    assert!(loaded.is_edited());
}

#[test]
fn a_column_that_nothing_reads_is_named() {
    let dir = fitted();
    let commands = [
        &["predict", "fits/runs.json", "runs.csv"][..],
        &["suggest", "fits/runs.json", "runs.csv", "--runs", "runs.csv"],
        &["diff", "fits/runs.json", "fits/runs.json", "--on", "runs.csv"],
        &["check", "runs.csv"],
        &["fit", "runs.csv", "--quick", "--fits", "other"],
    ];
    for command in commands {
        let said = |flags: &[&str]| {
            let output = dir.ok(&[command, flags].concat());
            unwrapped(&(output.stdout + &output.stderr))
        };
        assert_mentions(&said(&["--column", "cost=1"]), &["Nothing reads `cost`", "is a coefficient"]);
        assert!(!said(&["--column", "half=problem * 0", "--column", "x=x + half"]).contains("Nothing reads"));
    }
    let misspelt = dir.ok(&[commands[0], &["--column", "x=2 * size"]].concat()).stderr;
    assert_mentions(&unwrapped(&misspelt), &["Nothing reads `x`", "a column that the table lacks"]);
    assert!(finding(&dir.card("runs"), "unused_column").is_none());
}

#[test]
#[cfg(unix)]
fn replacing_a_card_keeps_its_permissions_and_follows_its_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let dir = project();
    dir.write("shared/keep", "").write("fits/keep", "");
    symlink("../shared/chip.json", dir.path("fits/runs.json")).unwrap();
    dir.ok(&QUICK);
    std::fs::set_permissions(dir.path("shared/chip.json"), PermissionsExt::from_mode(0o640)).unwrap();
    dir.ok(&["fit", "runs.csv"]);
    assert!(
        dir.path("fits/runs.json").is_symlink() && !Card::load(dir.path("shared/chip.json")).unwrap().settings.quick
    );
    assert_eq!(dir.path("shared/chip.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
#[cfg(unix)]
fn the_next_fit_clears_what_a_killed_one_left() {
    let dir = fitted();
    let left = ["fits", "reports", "reports/runs"].map(|folder| format!("{folder}/.calibrate-Ab3xY9"));
    left.iter().for_each(|path| _ = dir.write(path, "half"));
    dir.write("fits/.calibrate-notes.md", "mine").ok(&["fit", "runs.csv"]);
    assert!(left.iter().all(|path| !dir.path(path).exists()) && dir.path("fits/.calibrate-notes.md").exists());
}

#[test]
fn a_checkout_with_crlf_line_ends_passes_the_check_and_can_be_fitted_again() {
    let dir = project();
    dir.write(
        "calibrate.toml",
        "model = 'model.toml'\nid = ['problem']\nsource = '''\nTwo\nlines'''\nwhere = '''x > 0\n  and t > 0'''\n",
    );
    dir.write("model.toml", dir.read("model.toml").replace("'latency + cost * x'", "'''latency\n + cost * x'''"));
    dir.write("runs.csv", dir.read("runs.csv") + "\"two\nlines\",100,0,5\n").ok(&["fit", "runs.csv"]);
    let card = dir.read("fits/runs.json");
    let report =
        ["index.html", "runs/index.html", "runs/order.svg", "runs/residuals.csv"].map(|name| format!("reports/{name}"));
    for path in ["calibrate.toml", "model.toml", "runs.csv", "fits/runs.json"]
        .into_iter()
        .chain(report.iter().map(String::as_str))
    {
        dir.write(path, dir.read(path).replace('\n', "\r\n"));
    }
    dir.ok(&["fit", "runs.csv", "--check"]);
    dir.ok(&["fit", "runs.csv"]);
    assert_eq!(dir.read("fits/runs.json"), card);
}

#[test]
fn a_label_that_is_a_formula_stays_text_and_is_the_same_row_when_fed_back() {
    let dir = Workdir::with_runs(&LINE, "label,x,t\na,100,5\nb,1000,23\nc,500,13\n");
    dir.write("calibrate.toml", "model = 'model.toml'\nid = ['label']\n").ok(&QUICK);
    dir.write("rows.csv", "label,x,=note\n=1+1,200,@A1\n-O3,300,-1.5\n+SUM(A1),400,\n");
    let suggest = ["suggest", "fits/runs.json", "rows.csv", "--runs", "runs.csv"];
    for command in [&["predict", "fits/runs.json", "rows.csv"][..], &suggest] {
        let output = dir.ok(command).stdout;
        let mut cells: Vec<_> =
            records(&output).iter().map(|row| [row["label"].clone(), row["'=note"].clone()]).collect();
        cells.sort();
        assert_eq!(cells, [["'+SUM(A1)", ""], ["'=1+1", "'@A1"], ["-O3", "-1.5"]]);
        let again = dir.write("out.csv", &output).ok(&["predict", "fits/runs.json", "out.csv"]).stdout;
        assert!(again.contains("'=1+1") && !again.contains("''"));
        let json: Value = serde_json::from_str(&dir.ok(&[command, &["--json"]].concat()).stdout).unwrap();
        assert!(json.as_array().unwrap().iter().any(|row| row["label"] == "=1+1"));
    }
    dir.write("runs.csv", dir.read("runs.csv") + "'=1+1,200,7\n'+SUM(A1),400,11\n");
    let left = records(&dir.ok(&suggest).stdout);
    assert_eq!(left.iter().map(|row| &row["label"]).collect::<Vec<_>>(), ["-O3"]);
}

/// Runs of a chip that takes `cost` for each byte.
fn chip(cost: u32, rows: u32) -> String {
    (1..=rows).fold("x,t\n".to_owned(), |table, x| table + &format!("{},{}\n", 100 * x, 7 + 100 * x * cost))
}

fn fit_chip(path: &str) -> [&str; 5] {
    ["fit", path, "--model", "model.toml", "--quick"]
}

fn two_chips() -> Workdir {
    let dir = project();
    dir.write("old/times.csv", chip(3, 10)).write("new/times.csv", chip(2, 10));
    dir
}

#[test]
fn another_tables_card_of_the_same_name_stays_with_or_without_a_record() {
    let dir = two_chips();
    dir.ok(&fit_chip("old/times.csv"));
    let card = dir.read("fits/times.json");
    assert_eq!(dir.read("fits/.sources/times"), "../old/times.csv\n");
    for _ in 0..2 {
        assert_mentions(&dir.refused(&fit_chip("new/times.csv")), &["fits/times.json", "old/times.csv", "--fits"]);
        assert_eq!(dir.read("fits/times.json"), card);
        // As an earlier release left it.
        let _ = std::fs::remove_dir_all(dir.path("fits/.sources"));
    }
    dir.write("old/times.csv", chip(5, 12)).ok(&fit_chip("old/times.csv"));
    std::fs::remove_file(dir.path("fits/times.json")).unwrap();
    dir.ok(&fit_chip("new/times.csv"));
}

#[test]
fn a_table_is_fitted_again_from_anywhere_after_any_edit_or_move() {
    let dir = Workdir::new();
    dir.write("one/model.toml", project().read("model.toml")).write("one/data/times.csv", chip(3, 10));
    let mut cost = 3;
    let mut refit = |folder: &str, table: &str, fits: &str, model: &str| {
        cost += 1;
        dir.write(&format!("{folder}/{table}"), chip(cost, 10));
        let mut command = dir.command(&["fit", table, "--model", model, "--fits", fits, "--quick"]);
        let output = command.current_dir(dir.path(folder)).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let card = Card::load(dir.path(&format!("{folder}/{fits}/times.json"))).unwrap();
        assert_close(card.coefficients["cost"].value, cost.into(), 1e-3);
    };
    refit("one", "data/times.csv", "fits", "model.toml");
    refit("one/data", "times.csv", "../fits", "../model.toml");
    // A clone, beside the project that it came from.
    for file in ["model.toml", "data/times.csv", "fits/times.json", "fits/.sources/times"] {
        dir.write(&format!("two/{file}"), dir.read(&format!("one/{file}")));
    }
    refit("two", "data/times.csv", "fits", "model.toml");
    std::fs::rename(dir.path("two/data"), dir.path("two/renamed")).unwrap();
    refit("two", "renamed/times.csv", "fits", "model.toml");
}

#[test]
fn runs_in_memory_replace_a_files_card_only_if_they_are_mostly_its_runs() {
    let dir = two_chips();
    let publish = |runs: String| {
        let table = calibrate::Table::from_bytes("memory", runs.into_bytes()).unwrap();
        let model = calibrate::Model::load(dir.path("model.toml")).unwrap();
        let data = calibrate::DataSet::from_tables("times", &[table.into()], &model, &Default::default()).unwrap();
        let fit = calibrate::fit(&data, &calibrate::Settings::quick(), &()).unwrap();
        calibrate::report::publish_card_alone(&fit, &dir.path("fits/times.json"))
    };
    publish(chip(5, 10)).and_then(|()| publish(chip(6, 10))).unwrap();
    dir.ok(&fit_chip("old/times.csv"));
    publish(chip(3, 14)).unwrap();
    assert_mentions(&publish(chip(2, 10)).unwrap_err().to_string(), &["card of other runs"]);
}

#[test]
fn fits_of_one_name_at_once_leave_one_fits_card_and_report() {
    let dir = two_chips();
    let flags = ["--model", "model.toml", "--splits", "1", "--resamples", "20"];
    let start = |(table, seed): (&str, &str)| {
        let mut command = dir.command(&[&["fit", table, "--seed", seed], &flags[..]].concat());
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let fits = [("old/times.csv", "1"), ("new/times.csv", "1"), ("old/times.csv", "2"), ("new/times.csv", "2")];
    let codes = fits.map(start).map(|mut fit| fit.wait().unwrap().code().unwrap());
    assert!(codes == [0, 2, 0, 2] || codes == [2, 0, 2, 0], "{codes:?}");
    assert_mentions(&dir.read("reports/times/index.html"), &[dir.card("times")["digests"]["card"].as_str().unwrap()]);
    assert_eq!(records(&dir.read("reports/times/residuals.csv")).iter().any(|row| row["t"] == "307"), codes[0] == 0);
    assert_eq!(dir.path("fits").read_dir().unwrap().count(), 2);
}

#[test]
fn the_check_sees_a_report_that_is_unfinished_or_of_another_fit_and_a_fit_repairs_it() {
    let dir = project();
    let fit = |code, flags: &[&str]| {
        dir.exits(code, &[&["fit", "runs.csv", "--splits", "1", "--resamples", "20"], flags].concat()).stdout
    };
    fit(0, &[]);
    fit(0, &["--seed", "1", "--fits", "elsewhere"]);
    assert_mentions(&fit(1, &["--check"]), &["its report is of another fit"]);
    // What a fit leaves if it is killed before its last rename.
    std::fs::remove_file(dir.path("reports/runs/index.html")).unwrap();
    dir.write("fits/.calibrate-writing.lock", "");
    assert_mentions(&fit(1, &["--check"]), &["its report is unfinished"]);
    fit(0, &[]);
    fit(0, &["--check"]);
    assert!(!dir.path("fits/.calibrate-writing.lock").exists());
    std::fs::remove_dir_all(dir.path("reports")).unwrap();
    fit(0, &["--check"]);
}

#[test]
fn a_proposal_replaces_no_model_but_the_one_that_was_read() {
    let dir = project();
    let model = dir.read("model.toml");
    for other in [model.replace("name = '", "name = 'other-"), model.replace("cost * x", "cost * x * x")] {
        dir.write("other.toml", &other);
        assert_mentions(&dir.refused(&["propose", "runs.csv", "--write", "other.toml"]), &["other than the one"]);
        assert_eq!(dir.read("other.toml"), other);
    }
    dir.ok(&["propose", "runs.csv", "--write", "model.toml"]);
}
