//! What a command writes loses nothing, and misstates nothing.

use calibrate::Card;
use serde_json::Value;

use crate::runs::clean;
use crate::simple::LINE;
use crate::workdir::{Workdir, assert_mentions, finding, records, unwrapped};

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
    let newer = card.replacen("\"format\": 1", "\"format\": 3", 1);
    assert_mentions(&dir.write("fits/runs.json", &newer).refused(&QUICK), &["format 3", "Upgrade"]);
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
