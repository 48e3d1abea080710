//! Runs inside JSON documents.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::generate;
use crate::runs::{LINE, fitted, gzip, read, refusal, times, utf16};
use crate::workdir::{Workdir, assert_mentions, records};

const RUNS: &str = r#"{"x": 1, "t": 10}, {"x": 2, "t": 20}"#;

#[test]
fn the_one_place_that_has_the_runs_needs_no_flag() {
    for document in [
        format!("[{RUNS}]"),
        format!("[[{RUNS}]]"),
        format!(
            r#"{{"context": {{"caches": [{{"level": 1}}, {{"level": 2}}, {{"level": 3}}]}}, "results": [{RUNS}]}}"#
        ),
        format!(r#"{{"a": {{"b": {{"c.d": [{RUNS}], "empty": []}}}}}}"#),
        r#"{"version": 2, "cache": {"1,a": {"x": 1, "t": 10}, "2,a": {"x": 2, "t": 20}}}"#.to_owned(),
        r#"{"first": {"x": 1, "t": 10}, "second": {"x": 2, "t": 20}}"#.to_owned(),
    ] {
        let pretty = format!("{:#}", serde_json::from_str::<serde_json::Value>(&document).unwrap());
        let commented = format!("// a sweep\n```json\n{}\r\n```", pretty.replace('\n', "\r\n"));
        for bytes in [document.clone().into_bytes(), gzip(&pretty), utf16(&commented, u16::to_le_bytes)] {
            assert_eq!(times("", bytes), [10.0, 20.0], "{document}");
        }
    }
}

#[test]
fn several_such_places_are_named_and_rows_chooses() {
    let document = format!(r#"{{"warm": [{{"x": 1, "t": 99}}], "timed": {{"runs": [{RUNS}]}}}}"#);
    assert_mentions(&refusal(LINE, "", &document), &["several places", "`timed.runs`, `warm`", "--rows"]);
    for path in ["timed.runs", "/timed/runs", "$.timed.runs[*]", "Timed.Runs"] {
        assert_eq!(times(&format!("rows = '{path}'"), &document), [10.0, 20.0]);
    }
    assert_mentions(&refusal(LINE, "rows = 'cold'", &document), &["no place `cold`", "`warm`"]);
    assert_eq!(times("rows = 'timed.runs'", format!("[{RUNS}]")), [10.0, 20.0]);

    let dir = Workdir::new();
    dir.write("line.toml", LINE).write("runs.json", &document);
    dir.ok(&["fit", "runs.json", "--model", "line.toml", "--rows", "timed.runs", "--quick"]);
    assert_eq!(records(&dir.ok(&["predict", "fits/runs.json", "runs.json"]).stdout).len(), 2);
    assert_eq!(records(&dir.ok(&["predict", "fits/runs.json", "runs.json", "--rows", "warm"]).stdout).len(), 1);
    assert_eq!(
        records(&dir.ok(&["suggest", "runs.json", "--rows", "timed.runs", "--measured", "us", "-n", "2"]).stdout).len(),
        2
    );
}

#[test]
fn a_run_has_its_key_and_the_values_of_the_array_items_around_it() {
    assert_eq!(times("columns.t = 'key'", r#"{"10": {"x": 1}, "20": {"x": 2}}"#), [10.0, 20.0]);
    let suites = r#"{"suites": [{"runs": [{"t": 10}, {"t": 30}], "x": 1}, {"x": 2, "runs": [{"t": 50}]}]}"#;
    assert_eq!(times("columns.x = '`suites.x`'", suites), [20.0, 50.0]);
}

#[test]
fn objects_that_are_in_no_list_are_runs() {
    assert_eq!(times("", r##"{"label": "#a", "x": 1, "t": 10, "tries": [{"x": 1, "t": 99}]}"##), [10.0]);
    assert_eq!(times("", "{\n \"x\": 1,\n \"t\": 10\n}\n"), [10.0]);
    assert_eq!(times("", "{\n \"x\": 1,\n \"t\": 10\n}\n{\n \"x\": 2,\n \"t\": 20\n}\n"), [10.0, 20.0]);
}

#[test]
fn what_is_no_run_is_counted_and_a_fault_has_its_line() {
    let card = fitted(LINE, "", format!("[{RUNS}, null, {{\"x\": 3, \"t\": NaN}}, {{\"x\": 4, \"t\": -Infinity}}]"));
    assert_eq!((card.runs.read, card.runs.dropped["note"], card.runs.dropped["nan_time"]), (5, 1, 1));
    for (run, cause) in [
        (r#"{"x": "many", "t": 3}"#, "not a number"),
        (r#"{"x": 2, "t": 3, "t": 4}"#, "duplicated"),
        (r#"{"x": 2 "t": 3}"#, "not valid"),
    ] {
        assert_mentions(&refusal(LINE, "", format!("{{\"runs\": [\n{RUNS},\n\n{run}\n]}}")), &["line 4", cause]);
    }
    assert_mentions(&refusal(LINE, "", "{\"runs\": [\n{\"x\": 1, \"t\": 1"), &["line 2", "cut short"]);
    assert_mentions(&refusal(LINE, "", "[]"), &["no rows"]);
    let misspelt = r#"{"context": {"caches": [{"a": 1}, {"a": 2}]}, "runs": [{"x": 1, "tt": 3}]}"#;
    assert_mentions(&refusal(LINE, "", misspelt), &["`t` (the nearest header is `tt`)", "the place `runs`"]);
}

#[test]
fn a_damaged_document_or_layout_gives_real_times_or_is_refused_with_a_remedy() {
    let pivot = "pivot = { by = 'id', name = 'n', value = 'v', unit = 'u' }";
    let samples = [
        (
            "",
            format!("{{\"a\": [{{\"k\": \"é\\\"\", \"runs\": [\n{RUNS}, null]}}], \"b\": {{\"c\": {{\"d\": NaN}}}}}}"),
        ),
        ("sections.op = 'op (.*)'", "# op a\n#  x   t  µs\n   1  10  a\n---\n# op b\n   2  20  b\n".to_owned()),
        ("header = 'x,time'\ncolumns.t = 'to_seconds(time)'", "title\n1,\"2 µs\"\n[1]:x\n3,4ms\n".to_owned()),
        (pivot, "id,n,u,v,w\n0,x,,1\n0,t,us,2\n0,,,,\"a\nb\"\n1,x,,2\n1,t,ms,3\n".to_owned()),
    ];
    let (rng, mut refused) = (&mut generate::rng(4), 0);
    for (manifest, sample) in samples.iter().cycle().take(6000) {
        let mut bytes = sample.clone().into_bytes();
        for _ in 0..rng.random_range(1..4) {
            let (at, byte) = (rng.random_range(0..=bytes.len()), *b"\",\n\r\t #{}[]\\-N0\xff".choose(rng).unwrap());
            match rng.random_range(0..6) {
                0 => bytes.truncate(at),
                1 | 2 => drop(bytes.drain(at..bytes.len().min(at + 2))),
                _ => bytes.insert(at, byte),
            }
        }
        match read(LINE, manifest, &bytes) {
            Ok(data) => assert!(data.times().iter().all(|&time| time > 0.0 && time.is_finite())),
            Err(error) => {
                assert!(error.file() == Some("runs.csv") && error.remedy().is_some(), "{error}");
                refused += 1;
            }
        }
    }
    assert!((600..5400).contains(&refused), "{refused}");
}
