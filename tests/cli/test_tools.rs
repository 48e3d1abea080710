//! The manifests of `examples/` for tools' own output. Expected values are worked out from the files.

use std::path::Path;

use calibrate::{DataSet, Manifest, Source};
use serde_json::{Value, json};

use crate::workdir::{Record, Workdir, assert_close, assert_mentions, corpus, number, records, repo};

fn manifest(tool: &str) -> String {
    repo(&format!("examples/{tool}/calibrate.toml"))
}

fn card(dir: &Workdir, path: &str, tool: &str) -> Value {
    dir.ok(&["fit", path, "--manifest", &manifest(tool), "--quick"]);
    let mut files = dir.path("fits").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let file = files.find(|file| file.extension().is_some_and(|ending| ending == "json")).unwrap();
    dir.card(file.file_stem().unwrap().to_str().unwrap())
}

/// The runs' times, fastest first.
fn times(path: impl AsRef<Path>, tool: &str) -> Vec<f64> {
    let (manifest, flags) = (manifest(tool), Manifest::default());
    let source = Source::discover_by(path.as_ref(), &[], Some(manifest.as_ref()), &flags).unwrap().remove(0);
    let data: DataSet = source.load(&flags).unwrap().remove(0).unwrap();
    sorted(data.times().to_vec())
}

fn sorted(mut times: Vec<f64>) -> Vec<f64> {
    times.sort_by(f64::total_cmp);
    times
}

fn sample(tool: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repo(&format!("examples/{tool}/runs.json"))).unwrap()).unwrap()
}

#[test]
fn google_benchmarks_repetitions_merge_into_its_own_medians() {
    let (folder, file) = (repo("examples/google-benchmark"), sample("google-benchmark"));
    let medians = file["benchmarks"].as_array().unwrap().iter().filter(|row| row["aggregate_name"] == "median");
    let seconds = |row: &Value| number(&row["real_time"]) * if row["time_unit"] == "ns" { 1e-9 } else { 1e-6 };
    let (found, expected) = (times(&folder, "google-benchmark"), sorted(medians.map(seconds).collect()));
    assert_eq!(found.len(), 11);
    found.iter().zip(&expected).for_each(|(found, expected)| assert_close(*found, *expected, 1e-12));
    let card = card(&Workdir::new(), &folder, "google-benchmark");
    assert_close(number(&card["coefficients"]["c_item[hash]"]["value"]), expected[10] / 262_144.0, 0.05);
}

#[test]
fn hyperfines_medians_get_a_formula_of_its_parameters_without_the_commands_that_failed() {
    let (dir, mut file) = (Workdir::new(), sample("hyperfine"));
    let medians: Vec<_> = file["results"].as_array().unwrap().iter().map(|row| number(&row["median"])).collect();
    assert_eq!(times(repo("examples/hyperfine"), "hyperfine"), sorted(medians));
    file["results"][3]["exit_codes"][5] = 1.into();
    let card = card(dir.write("scan.json", file.to_string()), "scan.json", "hyperfine");
    assert_eq!(card["runs"]["dropped"], json!({ "filtered": 1 }));
    assert_eq!(card["ranges"].as_object().unwrap().keys().collect::<Vec<_>>(), ["parameters.mb"]);
    assert!(number(&card["metrics"]["fit"]["mape"]) < 0.1);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn kernel_tuners_cache_gives_the_times_of_its_configurations_and_a_formula_of_their_parameters() {
    let path = corpus("native/kernel_tuner_cache.json.gz");
    let file: Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap())).unwrap();
    let expected: Vec<_> = file["cache"].as_object().unwrap().values().filter_map(|run| run["time"].as_f64()).collect();
    assert_eq!(times(&path, "kernel-tuner-cache"), sorted(expected));
    let card = card(&Workdir::new(), &path, "kernel-tuner-cache");
    assert_eq!(card["runs"]["read"], 201);
    let parameters = file["tune_params_keys"].as_array().unwrap();
    assert!(
        card["ranges"].as_object().unwrap().keys().all(|column| parameters.contains(&json!(column))),
        "{}",
        card["ranges"]
    );
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn nsight_computes_metrics_are_joined_in_seconds_and_bytes() {
    let folder = corpus("native");
    assert_eq!(times(&folder, "nsight-compute"), [2.88e-6, 4.7e-6, 6.75e-6, 18.34e-6, 23.42e-6, 111.81e-6]);
    assert_eq!(card(&Workdir::new(), &folder, "nsight-compute")["ranges"]["bytes"], json!([32_770.0, 17_570_000.0]));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn each_collective_of_an_nccl_log_gets_the_bandwidth_that_the_log_prints() {
    let card = card(&Workdir::new(), &corpus("native/nccl_tests.log"), "nccl-tests");
    assert_eq!(card["runs"]["used"], 50);
    // The `algbw` of the largest message.
    for (collective, bandwidth) in [("all_reduce", 27.16e9), ("sendrecv", 24.86e9)] {
        assert_close(
            number(&card["coefficients"][format!("bandwidth[{collective},double,sum,10]")]["value"]),
            bandwidth,
            0.01,
        );
    }
}

/// A card's price for each row of a table.
fn prices(dir: &Workdir, card: &str, table: &str) -> Vec<Record> {
    records(&dir.write("new.csv", table).ok(&["predict", &format!("fits/{card}.json"), "new.csv"]).stdout)
}

#[test]
fn each_of_google_benchmarks_arguments_and_thread_counts_has_its_own_cost() {
    let row = |name: String, ns: u32| json!({ "name": name, "real_time": ns, "time_unit": "ns" });
    let sweep = |size: u32| {
        [("", 8), ("/3", 24), ("/k:3/real_time/threads:2", 12)]
            .map(|(rest, ns)| row(format!("f<4>/{size}{rest}"), size * ns))
    };
    let mut rows = [1 << 10, 1 << 13, 1 << 16].map(sweep).concat();
    rows.extend([row("idle/threads:4".into(), 50), row("f<4>/1024_stddev".into(), 1), row("f<4>/9999".into(), 1)]);
    rows[11]["error_occurred"] = true.into();
    let dir = Workdir::new();
    let card = card(dir.write("out.json", json!({ "benchmarks": rows }).to_string()), "out.json", "google-benchmark");
    assert_eq!(card["runs"]["dropped"], json!({ "filtered": 1, "missing_time": 1 }));
    for (name, seconds) in [
        ("c_item[f<4>]", 8e-9),
        ("c_item[f<4>/3]", 24e-9),
        ("c_item[f<4>/k:3/real_time/threads:2]", 12e-9),
        ("c_call[idle/threads:4]", 50e-9),
    ] {
        assert_close(number(&card["coefficients"][name]["value"]), seconds, 0.02);
    }
}

#[test]
fn each_of_hyperfines_commands_has_its_own_cost_though_a_value_is_in_it_twice() {
    let scan = |n: u32| {
        [(1, 0.01), (9, 0.05)].map(|(level, seconds)| {
            let (command, median) = (format!("gzip -{level} {n}.bin"), 0.002 + seconds * f64::from(n));
            json!({ "command": command, "median": median, "exit_codes": [0], "parameters": { "n": n.to_string() } })
        })
    };
    let dir = Workdir::new();
    dir.write("scan.json", json!({ "results": ([1, 2, 4, 9, 16, 32].map(scan).concat()) }).to_string());
    assert_eq!(card(&dir, "scan.json", "hyperfine")["runs"]["used"], 12);
    let rows = prices(&dir, "scan", "program,n\ngzip -1 {n}.bin,100\ngzip -9 {n}.bin,100\n");
    rows.iter().zip([1.002, 5.002]).for_each(|(row, time)| assert_close(row["predicted"].parse().unwrap(), time, 0.02));
    let other = dir.write("new.csv", "program,n\nxz {n}.bin,4\n").refused(&["predict", "fits/scan.json", "new.csv"]);
    assert_mentions(&other, &["xz {n}.bin"]);
    dir.ok(&["fit", "scan.json", "--from", "fits/scan.json", "--quick"]);
    assert_eq!(dir.card("scan")["runs"]["used"], 12);
}

#[test]
fn the_tuners_files_give_their_times_and_their_failures() {
    let blocks = [16, 32, 64, 128, 256, 512, 1024];
    let ms = |block: u32| 0.5 + 64.0 / f64::from(block);
    let entry = |block: u32| match block {
        1024 => format!("\n\"{block},1\": {{\"block\": {block}, \"__error__\": \"RuntimeFailedConfig\"}},"),
        _ => format!("\n\"{block},1\": {{\"block\": {block}, \"time\": {}, \"compile_time\": {block}}},", ms(block)),
    };
    let result = |block: u32| {
        let (invalidity, time) = if block == 1024 { ("correctness", 0.01) } else { ("correct", ms(block)) };
        let measurements = json!([{ "name": "time", "value": time, "unit": "" }, { "name": "watts", "value": block }]);
        json!({ "configuration": { "block": block }, "invalidity": invalidity, "measurements": measurements })
    };
    let pair = |block: u32| {
        let time = if block == 1024 { "Infinity".to_owned() } else { ms(block).to_string() };
        format!("[{{\"kwargs\": {{\"block\": {block}}}, \"pre_hook\": null}}, [{time}, 0.1, Infinity]]")
    };
    for (tool, text, unit) in [
        (
            "kernel-tuner-cache",
            format!("{{\n\"kernel_name\": \"k\",\n\"cache\": {{{}", blocks.map(entry).concat()),
            1.0,
        ),
        ("t4", json!({ "results": (blocks.map(result)) }).to_string(), 1e-3),
        ("triton", format!("{{\"key\": [64], \"configs_timings\": [{}]}}", blocks.map(pair).join(",")), 1.0),
    ] {
        let dir = Workdir::new();
        assert_eq!(card(dir.write("runs.json", text), "runs.json", tool)["runs"]["used"], 6, "{tool}");
        let rows = prices(&dir, "runs", "block\n100\n1024\n");
        assert_close(rows[0]["predicted"].parse().unwrap(), 1.14 * unit, 0.01);
        assert_eq!([&rows[1]["p_fail"], &rows[0]["rank"]].map(|cell| cell.parse()), [Ok(1.0), Ok(1.0)], "{tool}");
    }
}

#[test]
fn a_manifest_may_ignore_what_a_table_lacks_unless_it_is_misspelt() {
    let dir = Workdir::new();
    dir.write("runs.csv", "size,power,us\n1,5,4\n2,7,5\n4,8,7\n8,6,11\n");
    let fit = ["fit", "runs.csv", "--measured", "us", "--quick"];
    dir.write("calibrate.toml", "ignore = ['power', 'strategy_time']").ok(&fit);
    assert_mentions(&dir.refused(&[&fit[..], &["--ignore", "volts"]].concat()), &["no column `volts`"]);
    assert_mentions(&dir.write("calibrate.toml", "ignore = ['powers']").refused(&fit), &["`powers`", "`power`"]);
}
