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
fn workbooks_documents_and_zstd_files_are_read_only_where_there_is_no_other_table() {
    let dir = project();
    assert_eq!(fit(&dir, &[]), (5 + 1 + 2, String::new()));
    let (read, warning) = fit(dir.write("chip/runs.csv", "x,t\n10,3.2\n"), &[]);
    assert_eq!(read, 1);
    assert_mentions(&warning, &["chip: Did not read `more.csv.zst`, `other.json`, `runs.xlsx`. Such", "tables = "]);
    let (_, warning) = fit(dir.write("chip/runs.csv.gz", gzip("x,t\n10,3.2\n")).write("chip/a.csv.xz", ""), &[]);
    assert_mentions(&warning, &["`a.csv.xz`", "Read `runs.csv` with and without `.gz`"]);
}

#[test]
fn of_two_such_files_with_one_stem_only_one_is_read() {
    let (read, warning) = fit(project().write("chip/runs.json", JSON), &[]);
    assert_eq!(read, 2 + 1 + 2);
    assert_mentions(&warning, &["Did not read `runs.xlsx`. Such"]);
}

#[test]
fn a_manifest_chooses_the_tables_and_is_told_of_plain_ones_that_it_leaves_out() {
    let dir = project();
    dir.write("chip/runs.csv", "x,t\n10,3.2\n").write("chip/a.log", "x t\n5 15\n");
    dir.write("chip/calibrate.toml", "tables = ['runs.xlsx', '*.zst', './a.log', 'a.*']");
    std::fs::remove_file(dir.path("chip/model.onnx.zst")).unwrap();
    assert_eq!(fit(&dir, &[]), (5 + 1 + 1, String::new()));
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
