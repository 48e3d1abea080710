//! Which files of a directory are read, and what is said of the others.

use crate::runs::{LINE, fixture, gzip, zstd};
use crate::workdir::{Workdir, assert_mentions, unwrapped};

const JSON: &str = r#"{"results": [{"x": 7, "t": 21}, {"x": 8, "t": 24}]}"#;

fn project() -> Workdir {
    let dir = Workdir::new();
    dir.write("line.toml", LINE).write("chip/runs.xlsx", fixture("runs.xlsx"));
    dir.write("chip/more.csv.zst", zstd("x,t\n1,3\n")).write("chip/other.json", JSON);
    dir.write("chip/settings.json", r#"{"clock": 1e9}"#).write("chip/model.onnx.zst", zstd("weights"));
    dir
}

/// The rows that were read, and the warning of skipped files.
#[track_caller]
fn fit(dir: &Workdir, flags: &[&str]) -> (u64, String) {
    let stderr = unwrapped(&dir.ok(&[&["fit", "chip", "--model", "line.toml", "--quick"], flags].concat()).stderr);
    let warning = stderr.split("warning: ").find(|warning| warning.contains("Did not read")).unwrap_or_default();
    (dir.card("chip")["runs"]["read"].as_u64().unwrap(), warning.to_owned())
}

#[test]
fn every_file_that_has_the_header_is_read_whatever_its_ending() {
    let dir = project();
    assert_eq!(fit(&dir, &[]), (5 + 1 + 2, String::new()));
    dir.write("chip/first.csv", "x,t\n10,3.3\n")
        .write("chip/second.dat", "x t\n11 33\n")
        .write("chip/third", "t;x\n36;12\n");
    dir.write("chip/notes.txt", "x was swept\n").write("chip/plans.txt", "x\n1\n").write("chip/tool", b"\x7fELF\0");
    dir.write("chip/README.txt", "x,t\n5,1\n").write("chip/first.csv.log", "x,t\n6,1\n");
    assert_eq!(fit(&dir, &[]), (5 + 1 + 2 + 3, String::new()));
    dir.write("chip/sweep.py", "out.writerow([\"n\", \"x\", \"t\"])\nrun(1, 2, 3)\n");
    assert_eq!(fit(&dir, &[]).0, 5 + 1 + 2 + 3);
    dir.write("chip/fourth.out", "x,t\n13,39\n14,fast\n");
    assert_mentions(&dir.refused(&["fit", "chip", "--model", "line.toml"]), &["fourth.out, line 3"]);
}

#[test]
fn a_copy_an_export_or_an_excerpt_of_a_table_is_not_counted_again() {
    let (dir, runs) = (Workdir::new(), "x,t\n1,3.14\n2,6.28\n3,9.42\n");
    dir.write("line.toml", LINE).write("chip/runs.csv", runs).write("chip/runs (1).csv", runs);
    dir.write("chip/runs.csv.gz", gzip(runs)).write("chip/runs.csv.bak", "x,t\n1,3.14\n");
    dir.write("chip/raw.json", r#"[{"x": 3, "t": 9.4248}, {"x": 1, "t": 3.1416}, {"x": 2, "t": 6.2832}]"#);
    let (read, warning) = fit(dir.write("chip/again.txt", "x t\n1 3.15\n2 6.28\n3 9.41\n"), &[]);
    assert_eq!(read, 3 + 3);
    assert_mentions(&warning, &["`raw.json`, `runs (1).csv`, `runs.csv.bak`, `runs.csv.gz`. A file"]);
}

#[test]
fn a_table_that_joins_the_others_is_read_in_their_place() {
    let dir = Workdir::new();
    dir.write("line.toml", LINE).write("chip/a.csv", "x,t\n1,3.1\n").write("chip/b.csv", "x,t\n2,6.2\n");
    dir.write("chip/c.csv", "x,t\n3,9.3\n").write("chip/joined.tsv", "x\tt\n2\t6.2\n1\t3.1\n");
    assert_eq!(fit(&dir, &[]).0, 3);
}

#[test]
fn a_file_that_may_be_another_version_or_more_runs_stops_the_fit() {
    for (name, text) in [("runs.txt", "x,t\n4,13\n"), ("old.txt", "x,t\n1,3\n2,6\n4,13\n"), ("more.csv.xz", "")] {
        let dir = Workdir::new();
        dir.write("line.toml", LINE)
            .write("chip/runs.csv", "x,t\n1,3\n2,6\n3,9\n")
            .write(&format!("chip/{name}"), text);
        assert_mentions(&dir.refused(&["fit", "chip", "--model", "line.toml"]), &[name, "tables = "]);
        assert_eq!(fit(dir.write("chip/calibrate.toml", "tables = 'runs.csv'"), &[]).0, 3);
    }
}

#[test]
fn a_manifest_chooses_the_tables_and_is_told_of_plain_ones_that_it_leaves_out() {
    let dir = project();
    dir.write("chip/runs.csv", "x,t\n10,3.2\n").write("chip/a.log", "x t\n5 15\n");
    dir.write("chip/calibrate.toml", "tables = ['runs.xlsx', '*.zst', './a.log', 'a.*', 'other.json']");
    std::fs::remove_file(dir.path("chip/model.onnx.zst")).unwrap();
    assert_eq!(fit(&dir, &[]), (5 + 1 + 1 + 2, String::new()));
    assert_mentions(&fit(dir.write("chip/new.csv", "x,t\n2,6\n"), &[]).1, &["`new.csv`", "a list of `tables`"]);
    assert_eq!(fit(dir.write("logs.toml", "tables = '*.log'"), &["--manifest", "logs.toml"]).0, 1);
    dir.write("chip/calibrate.toml", "tables = ['runs.csv', 'gone.csv']");
    assert_mentions(&dir.refused(&["fit", "chip", "--model", "line.toml"]), &["gone.csv", "cannot read"]);
    assert_mentions(
        &dir.write("logs.toml", "tables = '*.out'").refused(&["fit", "chip", "--manifest", "logs.toml"]),
        &["`*.out`"],
    );
}

#[test]
fn a_folder_of_cards_or_settings_is_no_data_set() {
    let dir = Workdir::new();
    dir.write("line.toml", LINE).write("chip/runs.csv", "x,t\n1,3\n2,6\n").write("config/a.json", "{\n\"b\": 1\n}");
    for fits in ["old", "new"] {
        let output = dir.ok(&["fit", ".", "--model", "line.toml", "--quick", "--fits", fits, "--json"]);
        assert_eq!(serde_json::from_str::<Vec<serde_json::Value>>(&output.stdout).unwrap().len(), 1);
    }
}
