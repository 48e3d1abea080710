//! The shapes that tools give JSON, and what reading it may cost.

use calibrate::{DataSet, Manifest, Table};
use rand::Rng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::generate;
use crate::runs::{LINE, fitted, predicted, read, refusal, times};
use crate::workdir::{Workdir, assert_close, assert_mentions, records};

/// The settings that a formula would be drafted from.
fn settings(manifest: &str, documents: &[Value]) -> Vec<String> {
    let dir = Workdir::new();
    dir.write("runs/calibrate.toml", manifest);
    documents
        .iter()
        .enumerate()
        .for_each(|(index, text)| _ = dir.write(&format!("runs/{index}.json"), text.to_string()));
    let flags = Manifest::default();
    let source = calibrate::Source::discover_by(&dir.path("runs"), &[], None, &flags).unwrap().remove(0);
    let model: toml::Table = source.load(&flags).unwrap().remove(0).unwrap().model().text().parse().unwrap();
    model["columns"].as_table().unwrap().keys().cloned().collect()
}

#[test]
fn a_row_inherits_the_fields_of_its_parents_and_of_the_document() {
    let suite = |x: u32, t: u32| json!({ "runs": [{ "t": t }], "shape": { "x": x, "tile": [2, 4] } });
    let suites = json!({ "suites": [suite(1, 10), suite(2, 20)] }).to_string();
    assert_eq!(times("where = 'x == 2 and number(`suites.shape.tile`, 2) == 4'", suites), [20.0]);
    let around = r#"{"meta": {"x": 4, "unit": "ms"}, "t": 999, "gpus": [{"id": 0}], "runs": [{"t": 8}]}"#;
    assert_eq!(times("rows = 'runs'\ncolumns.t = 'to_seconds(t, unit) * x'", around), [0.032]);
    assert_eq!(
        times("", r#"{"x": 9, "runs": [{"t": 8, "config": {"x": 1}}, {"t": 4, "config": {"x": 2}}]}"#),
        [4.0, 8.0]
    );
}

#[test]
fn what_lies_around_the_runs_or_inside_them_is_not_taken_for_them() {
    let run = |x: u32| json!({ "config": { "x": x }, "stats": { "t": 10 * x }, "gpus": [{ "id": 0 }, { "id": 1 }] });
    for document in [
        json!({ "best": { "x": 1, "t": 10 }, "runs": [run(1), run(2)], "version": 1 }),
        json!({ "t": 999, "caches": [{ "x": 1 }, { "x": 2 }, { "x": 3 }], "runs": [run(1), run(2)] }),
        json!({ "cache": { "a": run(1), "b": run(2) } }),
    ] {
        assert_eq!(times("", document.to_string()), [10.0, 20.0], "{document}");
        assert_eq!(times("", format!("{document:#}")), [10.0, 20.0], "{document}");
    }
    let both = json!({ "suites": [{ "x": 1, "t": 30, "runs": [{ "x": 1, "t": 10 }, { "x": 2, "t": 20 }] }] });
    assert_mentions(&refusal(LINE, "", both.to_string()), &["several places"]);
    let faulty = r#"{"warm": [{"x": 1, "t": 99}], "timed": [{"x": 1, "t": 10}, {"x": 2, "t": 3, "t": 4}]}"#;
    assert_mentions(&refusal(LINE, "", faulty), &["`t` is duplicated"]);
}

#[test]
fn a_draft_reads_inherited_settings_and_no_inherited_results_or_names() {
    let suite = |size: u32| {
        let runs = [1, 2, 4].map(|tile| json!({ "tile": tile, "us": 5.0 + f64::from(size) / f64::from(tile) }));
        let (wall, day) = (f64::from(size) * 1.37219, format!("2026-01-{:02}", size % 29));
        json!({ "config": { "size": size }, "wall": wall, "total_ms": size * 3 + 1, "on": day, "runs": runs })
    };
    let suites = json!({ "suites": ([16, 32, 64, 128, 256].map(suite)) });
    assert_eq!(settings("measured = 'us'", &[suites]), ["suites.config.size", "tile"]);

    let cache = |gpu: &str, failed: u32| {
        let entry = |tile: u32| (tile.to_string(), json!({ "tile": tile, "us": 100 / tile + 50 * failed }));
        let cache: serde_json::Map<_, _> = [1, 2, 4, 8, 16].into_iter().map(entry).collect();
        json!({ "gpu": gpu, "kernel": "scale", "date": format!("May {failed}"), "space": { "tile": [failed] }, "cache": cache })
    };
    assert_eq!(settings("measured = 'us'", &[cache("a", 0)]), ["tile"]);
    assert_eq!(settings("measured = 'us'", &[cache("a", 0), cache("b", 1)]), ["gpu", "tile"]);
}

#[test]
fn a_row_under_a_key_gives_the_card_of_the_row_itself() {
    let row = |m: usize| calibrate::GemmRow {
        m,
        n: 8,
        k: 8,
        tile_m: 4,
        row_tiles: m / 4,
        col_tiles: 1,
        ..Default::default()
    };
    let lines = |wrap: fn(Value, usize) -> Value| -> String {
        [8, 16, 32].iter().map(|&m| format!("{}\n", wrap(json!(row(m)), 100 + 7 * m))).collect()
    };
    let flat = lines(|mut row, cycles| {
        row["cycles"] = cycles.into();
        row
    });
    let nested = lines(|row, cycles| json!({ "last": { "tile_m": 64 }, "gemm": row, "cycles": cycles }));
    let card = fitted("gemm", "", &flat);
    assert_eq!(fitted("gemm", "", &nested).runs.digest, card.runs.digest);
    assert_eq!(predicted(&card, &nested), predicted(&card, &flat));
    assert_eq!(predicted(&card, nested.lines().next().unwrap()), predicted(&card, &flat)[..1]);
    let table = Table::from_bytes("runs", nested.into()).unwrap().into();
    assert_eq!(DataSet::from_table("runs", &table, &Manifest::default()).unwrap().model().name(), "gemm");
    assert_mentions(
        &refusal(LINE, "", "{\"a\": {\"x\": 1}, \"b\": {\"x\": 2}, \"t\": 3}\n".repeat(2)),
        &["missing", "`x`"],
    );
}

#[test]
fn names_and_values_are_columns_in_one_unit() {
    let run = |x: u32, t: f64, unit: &str| json!({ "Config": [{ "Name": "x", "Value": x }], "measured": [{ "name": "t", "value": t, "unit": unit }] });
    let runs = |unit: &str| json!([run(1, 800.0, "ms"), run(2, 1.5, unit)]).to_string();
    assert_eq!(times("", runs("ms")), [1.5, 800.0]);
    assert_eq!(times("", runs("s")), [0.8, 1.5]);
    assert_eq!(times("columns.t = 'to_seconds(t, `t.unit`)'", runs("s")), [0.8, 1.5]);
    assert_mentions(&refusal(LINE, "", runs("cycles")), &["1.5 cycles"]);
    let twice = r#"[{"x": 1, "all": [{"name": "t", "value": 1}, {"name": "t", "value": 2}]}]"#;
    assert_mentions(&refusal(LINE, "", twice), &["1 and also 2"]);
}

#[test]
fn a_pair_of_a_configuration_and_its_times_is_a_run_at_their_median() {
    let pairs = r#"[[{"x": 1}, [5, 4, 9]], [{"x": 2}, [30, 10, 20]], [{"x": 3}, 7], [{"x": 4}, [Infinity, Infinity]]]"#;
    assert_eq!(times("measured = 'time'", pairs), [5.0, 7.0, 20.0]);
    assert_eq!(times("measured = 'time'", "[{\"x\": 1}, [6, 0.1]]\n[{\"x\": 2}, 8]\n"), [6.0, 8.0]);
}

#[test]
fn a_run_with_an_error_and_no_time_has_failed_and_never_wins() {
    for (error, has_failed) in [
        (json!({ "__error__": "CompilationFailedConfig" }), true),
        (json!({ "error": { "message": "too many registers" }, "t": null }), true),
        (json!({ "status": "ComputationFailed" }), true),
        (json!({ "error": null, "status": "pending" }), false),
    ] {
        let mut runs = [1, 2, 3, 4].map(|x| json!({ "x": x, "t": 10 * x }));
        runs[0] = error.clone();
        runs[0]["x"] = 1.into();
        let dir = Workdir::new();
        dir.write("line.toml", LINE).write("runs.json", json!(runs).to_string()).write("new.csv", "x\n1\n2\n");
        dir.ok(&["fit", "runs.json", "--model", "line.toml", "--quick"]);
        let best = records(&dir.ok(&["predict", "fits/runs.json", "new.csv", "--best"]).stdout);
        assert_eq!(best[0]["x"], if has_failed { "2" } else { "1" }, "{error}");
    }
}

#[test]
fn wherever_a_document_is_cut_it_gives_its_whole_entries_or_is_refused() {
    let runs = [r#"{"x": 1, "t": 1234.5}"#, r#"{"x": 2, "n": "a,]\"", "t": 25e2}"#, r#"{"x": 3, "u": NaN, "t": 3456}"#];
    let [a, b, c] = runs;
    for document in [
        format!("{{\"gpu\": \"é\",\n\"cache\": {{\n\"1\": {a},\n\"2\": {b},\n\"3\": {c}}}\n}}"),
        format!("[{a}, {b}, {c}]"),
        format!("{a}\n{b}\n{c}"),
    ] {
        for end in (1..document.len()).filter(|&end| document.is_char_boundary(end)) {
            let cut = &document[..end];
            let whole = &[1234.5, 2500.0, 3456.0][..runs.iter().filter(|run| cut.contains(*run)).count()];
            match read(LINE, "", cut) {
                Ok(_) => assert_eq!(times("", cut), whole, "{cut}"),
                Err(error) => assert!(
                    error.to_string().contains("cut short") && (whole.is_empty() || cut.contains("}}")),
                    "{cut}"
                ),
            }
        }
    }
    assert_eq!(fitted(LINE, "", format!("[{a}, {b},")).runs.dropped["cut_short"], 1);
    // The second suite may have gone on to say what sets it apart, and the timed runs may have followed.
    assert_eq!(times("", format!("[{{\"runs\": [{a}], \"gpu\": 1}}, {{\"runs\": [{b}, {c}]")), [1234.5]);
    assert_mentions(&refusal(LINE, "", format!("{{\"warm\": [{a}], \"timed\": [")), &["cut short"]);
}

/// Reads on this thread alone, and gives the bytes that were allocated, in all and at most at once.
fn cost(text: &[u8]) -> (calibrate::Result<DataSet>, u64, u64) {
    static POOL: std::sync::LazyLock<rayon::ThreadPool> =
        std::sync::LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    POOL.install(|| {
        let mut result = None;
        let counts = allocation_counter::measure(|| result = Some(read(LINE, "", text)));
        (result.unwrap(), counts.bytes_total, counts.bytes_max)
    })
}

#[test]
fn json_costs_in_proportion_to_its_size_or_is_refused() {
    let (run, long) = (r#"{"x": 1, "t": 3}"#, "k".repeat(200_000));
    let many = |count: usize, part: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(part)).join(",");
    let (runs, own) = (many(3000, &|_| run.to_owned()), &run[..run.len() - 1]);
    for (text, limit) in [
        (format!("{own}, \"{long}\": {{{}}}}}\n{run}", many(9000, &|key| format!("\"{key}\": 1"))), Some("1 MiB")),
        (
            format!("{own}, \"{long}\": {{{}}}}}\n{run}", many(9000, &|key| format!("\"{key}\": {{}}"))),
            Some("16 times"),
        ),
        (format!("{}{own}, \"{long}\": 1}}", format!("{run}\n").repeat(3000)), Some("16 times")),
        (format!("[{{\"log\": \"{long}\", \"runs\": [{runs}]}}]"), Some("16 times")),
        (format!("[{}]", many(5000, &|key| format!("{own}, \"{key}\": 1}}"))), Some("over the limit")),
        (format!("{{\"log\": \"{long}\", \"runs\": [{runs}]}}"), None),
        (format!("{}[{runs}]{}", "{\"a\":".repeat(100), "}".repeat(100)), None),
        (format!("{{\"runs\": [{runs}], \"{long}\": {{{}}}}}", many(3000, &|key| format!("\"{key}\": [{{}}]"))), None),
    ] {
        let (result, _, most) = cost(text.as_bytes());
        assert!(most < 64 << 20, "{most} bytes for {text:.80}");
        match limit {
            Some(limit) => assert_mentions(&result.map(drop).unwrap_err().to_string(), &[limit]),
            None => assert_eq!(result.unwrap().input_rows(0).len(), 3000),
        }
    }
}

#[test]
fn mutated_json_is_read_cheaply_or_refused_with_a_remedy() {
    let samples = [
        r#"{"m": {"x": 2}, "s": [{"c": {"g": "\u00e9"}, "runs": [{"t": 3}, {"t": NaN}, null]}, {"runs": {"k": {"t": 4}}}]}"#,
        r#"{"key": [1, "f"], "all": [[{"c": {"x": 1}, "t": 2}, [1, 2, Infinity]], [{"x": 2, "t": 5}, 3]]}"#,
        "{\"x\": 1, \"v\": [{\"name\": \"t\", \"value\": 2, \"unit\": \"s\"}]}\n{\"x\": 2, \"t\": 1e3, \"l\": [\"a\"]}\n",
    ];
    let (rng, mut refused) = (&mut generate::rng(7), 0);
    for sample in samples.iter().cycle().take(1200) {
        let mut bytes = sample.as_bytes().to_vec();
        for _ in 0..rng.random_range(1..3) {
            let start = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + rng.random_range(0..24));
            match rng.random_range(0..4) {
                0 => bytes.truncate(start),
                1 => drop(bytes.drain(start..end)),
                2 => drop(bytes.splice(start..start, bytes[start..end].repeat(rng.random_range(1..40)))),
                _ => bytes.insert(start, *b"\",:\n {}[]\\-.e0\xff".choose(rng).unwrap()),
            }
        }
        let (result, total, _) = cost(&bytes);
        assert!(total < 4 << 20, "{total} bytes for {}", String::from_utf8_lossy(&bytes));
        match result {
            Ok(data) => assert!(data.times().iter().all(|&time| time > 0.0 && time.is_finite())),
            Err(error) => {
                assert!(error.remedy().is_some(), "{error}");
                refused += 1;
            }
        }
    }
    assert!((200..1100).contains(&refused), "{refused}");
}

#[test]
fn a_card_of_nested_columns_prices_a_flat_table() {
    let run =
        |n: u32| json!({ "Configuration": [{ "Name": "N", "Value": n }], "Duration": 40.0 + 3000.0 / f64::from(n) });
    let dir = Workdir::new();
    dir.write("runs.json", json!({ "Results": ([2, 4, 8, 16, 32, 64].map(run)) }).to_string())
        .write("new.csv", "N\n10\n");
    dir.ok(&["fit", "runs.json", "--measured", "Duration", "--quick"]);
    let rows = records(&dir.ok(&["predict", "fits/runs.json", "new.csv"]).stdout);
    assert_close(rows[0]["predicted"].parse().unwrap(), 340.0, 0.01);
}
