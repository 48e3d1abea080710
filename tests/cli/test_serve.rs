//! The service's routes. What it keeps and whom it lets in are in the modules beside this file.

mod access;
mod asking;
mod batches;
#[cfg(unix)]
mod connections;
mod durability;
mod protocol;
#[path = "../support/service.rs"]
pub mod service;

use std::ops::Range;
use std::time::{Duration, Instant};

use serde_json::json;

use self::service::Service;
use crate::tiled;
use crate::workdir::{Workdir, assert_close, assert_mentions, number, records, repo};

pub const HEADER: &str = "weights,peak_bytes_per_s,seconds\n";
const MATMUL: &str = "m,n,k,sites,fidelity,clock_hz,element_bytes,seconds\n";

/// Runs of a memory that reads at half its peak of 1 GB/s, after 3 µs for the command.
pub fn reads(sizes: Range<u32>) -> String {
    let row = |size: u32| format!("{},1e9,{:e}\n", size * 1000, 3e-6 + f64::from(size) * 2e-6);
    HEADER.to_owned() + &sizes.map(row).collect::<String>()
}

pub fn serve(dir: &Workdir) -> Service {
    Service::start(dir.command(&["serve", "runs", "--quick"]).env_remove("CALIBRATE_TOKEN"))
}

/// The names in a folder.
fn listing(dir: &Workdir, folder: &str) -> Vec<String> {
    let entries = dir.path(folder).read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never held");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn posted_runs_give_a_card_with_the_constants_behind_them() {
    let dir = Workdir::new();
    let service = serve(&dir);
    assert_eq!(service.post_runs("memory", &reads(1..20)).is(201).json()["runs"], 19);
    let line = json!({ "weights": 50_000, "peak_bytes_per_s": 1e9, "seconds": 103e-6 });
    service.post_runs("memory", &line.to_string()).is(201);
    let array = format!("{:#}", json!([line, line]));
    service.send("POST", "/v1/datasets/memory/runs", &[("Content-Type", "application/json")], &array).is(201);
    let card = service.current_card("memory").json();
    assert_eq!((&card["runs"]["read"], &card["runs"]["used"]), (&json!(22), &json!(20)));
    assert_close(number(&card["coefficients"]["read"]["value"]), 0.5, 1e-2);
    let listed = service.listed("memory");
    assert_eq!(
        (&listed["runs"], &listed["status"], &listed["model"]),
        (&json!(22), &json!("current"), &json!("demand"))
    );
}

#[test]
fn fit_gives_the_same_bytes_for_every_layout_of_the_directory() {
    let dir = Workdir::new();
    dir.write("runs/top.csv", reads(1..9)).write("runs/deep/nested/a.csv", reads(1..9));
    dir.write("runs/mixed/a.csv", reads(1..9)).write("runs/mixed/b.csv", format!("{MATMUL}8,8,8,1,LoFi,1e9,2,3e-6\n"));
    dir.write("runs/deep/waiting/calibrate.toml", "[fix]\nc_command = 3e-6\n");
    let service = serve(&dir);
    let names = ["runs", "nested", "mixed-demand", "waiting", "new"];
    for name in names {
        service.post_runs(name, &reads(9..14)).is(201);
    }
    let matmul = format!("{MATMUL}64,64,64,1,LoFi,1e9,2,5e-6\n");
    assert_mentions(&service.post_runs("mixed-demand", &matmul).refusal(400), &["`matmul`", "`demand`"]);
    service.post_runs("mixed-matmul", &matmul).is(201);
    dir.ok(&["fit", "runs", "--quick", "--fits", "again"]);
    assert_eq!(listing(&dir, "again").iter().filter(|name| name.ends_with(".json")).count(), 6);
    for name in names.into_iter().chain(["mixed-matmul"]) {
        assert_eq!(service.current_card(name).body, dir.read(&format!("again/{name}.json")), "{name}");
    }
    assert_eq!(dir.card("waiting")["coefficients"]["c_command"]["status"], "fixed");
    assert_eq!(dir.card("runs")["runs"]["read"], 13);
}

#[test]
fn a_bad_batch_is_refused_whole_with_its_line_and_column() {
    let dir = Workdir::new();
    let service = serve(&dir);
    let problem = service.post_runs("memory", &(reads(1..3) + "lots,1e9,1e-5\n")).is(400).json();
    assert_eq!(
        (&problem["line"], &problem["column"], &problem["column_name"]),
        (&json!(4), &json!(1), &json!("weights"))
    );
    assert_mentions(problem["remedy"].as_str().unwrap(), &["Correct the cell"]);
    let run = json!({ "weights": 1000, "peak_bytes_per_s": 1e9, "seconds": 5e-6 });
    for cut in [format!("{run}\n{{\"weights\": "), format!("[{run},\n{{\"weights\": ")] {
        assert_eq!(service.post_runs("memory", &cut).is(400).json()["line"], 2);
    }
    for (body, reason) in [("", "empty"), (HEADER, "no rows"), (&(reads(1..3) + "4000,1e9"), "cut short")] {
        assert_mentions(&service.post_runs("memory", body).refusal(400), &[reason]);
    }
    assert_eq!(listing(&dir, "runs"), [".calibrate.lock"]);
    assert_eq!(service.get("/v1/datasets").json(), json!([]));
}

#[test]
fn a_batch_that_would_break_or_split_the_data_set_is_refused() {
    let dir = Workdir::new();
    dir.write("runs/memory/before.csv", reads(1..9));
    let model = "name = 'split'\nmeasured = 't'\npredict = 'c / x'\n[coefficients]\nc = { prior = 1, per = 'kind' }\n";
    dir.write("model.toml", model).write("runs/own/calibrate.toml", "model = '../../model.toml'\n");
    let service = serve(&dir);
    let other_peak = service.post_runs("memory", &format!("{HEADER}1000,2e9,1e-5\n")).is(400).json();
    assert_mentions(other_peak["error"].as_str().unwrap(), &["peak_bytes_per_s", "one peak"]);
    assert_eq!(other_peak["line"], 2);
    let other_model = format!("{MATMUL}8,8,8,1,LoFi,1e9,2,3e-6\n");
    assert_mentions(&service.post_runs("memory", &other_model).refusal(400), &["`matmul`", "`demand`"]);
    assert_eq!(listing(&dir, "runs/memory"), ["before.csv"]);

    assert_mentions(&service.post_runs("own", &reads(1..9)).refusal(400), &["`split`", "missing"]);
    assert_eq!(service.post_runs("own", "kind,x,t\na,1,2\na,0,2\n").is(400).json()["line"], 3);
    let kinds = |kinds: Range<u32>| kinds.fold("kind,x,t\n".to_owned(), |text, kind| text + &format!("k{kind},1,2\n"));
    service.post_runs("own", &kinds(0..200)).is(201);
    assert_mentions(&service.post_runs("own", &kinds(150..300)).refusal(400), &["300 values", "limit"]);
}

#[test]
fn a_gpus_batches_keep_one_peak_for_each_type() {
    let dir = Workdir::new();
    let service = serve(&dir);
    let header = "m,n,k,clock_hz,element_bytes,peak_dram_bytes_per_s,seconds,dtype,peak_per_cycle";
    let batch = |cells: &str| format!("{header}\n64,64,64,1e9,2,1e12,5e-6,{cells}\n");
    service.post_runs("gpu", &batch("bf16,1000")).is(201);
    service.post_runs("gpu", &batch("fp8,2000")).is(201);
    let refusal = service.post_runs("gpu", &batch("BF16,2000")).refusal(400);
    assert_mentions(&refusal, &["`peak_per_cycle` is 2000 here and 1000", "for each `dtype`"]);
    assert_eq!(service.current_card("gpu").json()["matrix_rates"]["fp8"]["chip_wide"], true);
}

#[test]
fn combinations_are_pooled_over_batches_and_limited_like_a_columns_values() {
    let dir = Workdir::new();
    let model = "name = 'split'\nmeasured = 't'\npredict = 'c * x'\n\
                 coefficients.c = { prior = 1, per = ['kind', 'is_odd'] }\nterms.is_odd = 'mod(x, 2)'\n";
    dir.write("model.toml", model).write("runs/own/calibrate.toml", "model = '../../model.toml'\n");
    let service = serve(&dir);
    service.post_runs("own", "kind,x,t\na,1,3\na,3,9\na,2,10\na,4,20\n").is(201);
    service.post_runs("own", "kind,x,t\nb,1,7\nb,3,21\n").is(201);
    let coefficients = &service.current_card("own").json()["coefficients"];
    assert_eq!(coefficients.as_object().unwrap().len(), 3);
    for (name, cost) in [("c[a,1]", 3.0), ("c[a,0]", 5.0), ("c[b,1]", 7.0)] {
        assert_close(number(&coefficients[name]["value"]), cost, 1e-3);
    }
    let kinds: String = (0..127).map(|kind| format!("k{kind},1,2\nk{kind},2,2\n")).collect();
    assert_mentions(&service.post_runs("own", &format!("kind,x,t\n{kinds}")).refusal(400), &["257 values", "limit"]);
}

#[test]
fn failed_and_filtered_rows_are_stored_and_counted() {
    let dir = Workdir::new();
    dir.write("runs/memory/before.csv", reads(1..9)).write("runs/memory/calibrate.toml", "where = 'weights < 1e6'\n");
    let service = serve(&dir);
    let failed = format!("{HEADER}1000,1e9,N/A\n");
    assert_eq!(service.post_runs("memory", &failed).is(201).json()["dropped"], json!({ "missing_time": 1 }));
    service.post_runs("memory", &format!("{HEADER}2e6,7e9,1\n")).is(201);
    assert_eq!(service.current_card("memory").json()["runs"]["dropped"], json!({ "filtered": 1, "missing_time": 1 }));
    assert_mentions(&service.post_runs("new", &failed).refusal(400), &["cannot start a data set"]);
}

#[test]
fn a_card_is_not_sent_again_until_it_changes() {
    let dir = Workdir::new();
    let service = serve(&dir);
    service.post_runs("memory", &reads(1..9)).is(201);
    let first = service.current_card("memory");
    let held = [("If-None-Match", first.header("etag").unwrap())];
    assert_eq!(service.send("GET", "/v1/cards/memory", &held, "").is(304).body, "");
    drop(service);
    let service = serve(&dir);
    service.send("GET", "/v1/cards/memory?wait=240", &held, "").is(304);
    assert_eq!(service.listed("memory")["refits"], 0);
    service.post_runs("memory", &reads(9..12)).is(201);
    let second = service.send("GET", "/v1/cards/memory?wait=240", &held, "").is(200);
    assert_ne!(second.header("etag"), first.header("etag"));
    assert_eq!(second.header("calibrate-status"), Some("current"));
}

#[test]
fn a_steady_stream_is_refitted_now_and_then_and_not_for_each_post() {
    let dir = Workdir::new();
    let service = serve(&dir);
    let (start, mut posts, mut ran_out) = (Instant::now(), 0, false);
    eventually(|| {
        posts += 1;
        service.post_runs("memory", &reads(posts..posts + 1)).is(201);
        ran_out |= service.get("/v1/cards/memory?wait=0").status == 503;
        service.get("/v1/cards/memory").status == 200 && posts >= 20
    });
    assert!(ran_out);
    assert_eq!(service.current_card("memory").json()["runs"]["read"], posts);
    // However slow the machine, half a second passes between a post and the refit that it calls for.
    assert!(number(&service.listed("memory")["refits"]) <= 2.0 * start.elapsed().as_secs_f64());
}

#[test]
fn a_failed_refit_keeps_the_last_good_card_until_the_table_is_mended() {
    let dir = Workdir::new();
    dir.write("runs/memory/good.csv", reads(1..9));
    let service = serve(&dir);
    let good = service.current_card("memory").body;
    dir.write("runs/memory/bad.csv", reads(1..2) + "lots,1e9,1\n");
    service.post_runs("memory", &reads(9..12)).is(201);
    assert_mentions(&service.get("/v1/cards/memory?wait=240").refusal(409), &["`lots`"]);
    let (kept, listed) = (service.get("/v1/cards/memory").is(200), service.listed("memory"));
    assert_eq!((&kept.body, kept.header("calibrate-status")), (&good, Some("failed")));
    assert_eq!((&listed["status"], &listed["failure"]["line"]), (&json!("failed"), &json!(3)));
    assert_eq!(dir.read("fits/memory.json"), good);
    dir.write("runs/memory/bad.csv", reads(20..22));
    eventually(|| service.listed("memory")["card_runs"] == 13);
}

#[test]
fn a_refit_that_fails_its_gate_is_a_failed_refit_until_the_gate_is_loosened_and_it_is_accepted() {
    let dir = Workdir::new();
    dir.write("runs/memory/good.csv", reads(1..13)).write("runs/memory/calibrate.toml", "[gate]\nfail_on = 'reject'\n");
    let service = serve(&dir);
    let good = service.current_card("memory");
    assert_eq!(service.listed("memory")["verdict"], good.json()["verdict"]);
    let wild: String = (13..40u32).map(|size| format!("{}000,1e9,{}e-4\n", size, 1 + size * size % 31)).collect();
    service.post_runs("memory", &format!("{HEADER}{wild}")).is(201);
    assert_mentions(&service.get("/v1/cards/memory?wait=240").refusal(409), &["gate", "the verdict is reject"]);
    let (kept, listed) = (service.get("/v1/cards/memory").is(200), service.listed("memory"));
    assert_eq!((&kept.body, kept.header("calibrate-status")), (&good.body, Some("failed")));
    assert_eq!(
        (&listed["status"], &listed["card_runs"], dir.read("fits/memory.json")),
        (&json!("failed"), &json!(12), good.body)
    );
    service.post("/v1/cards/memory/accept", "").is(202);
    assert_mentions(&service.get("/v1/cards/memory?wait=240").refusal(409), &["gate"]);
    dir.write("runs/memory/calibrate.toml", "");
    service.post("/v1/cards/memory/accept", "").is(202);
    assert_eq!(service.current_card("memory").json()["verdict"]["grade"], "reject");
}

#[test]
fn a_card_of_an_older_method_is_refitted_at_startup() {
    let dir = Workdir::new();
    let fixture = |name: &str| std::fs::read(repo(&format!("tests/fixtures/format-1/{name}"))).unwrap();
    for name in ["calibrate.toml", "model.toml", "runs.csv"] {
        dir.write(&format!("runs/format-1/{name}"), fixture(name));
    }
    // With its report in place, nothing but its method is against it.
    dir.write("fits/format-1.json", fixture("card.json")).write("reports/format-1/index.html", "");
    dir.ok(&["fit", "runs", "--check"]);
    let service = Service::start(dir.command(&["serve", "runs"]).env_remove("CALIBRATE_TOKEN"));
    assert_eq!(service.current_card("format-1").json()["search"]["method"], calibrate::internal::Search::METHOD);
}

#[test]
fn a_manifest_or_data_set_added_by_hand_is_followed() {
    let dir = Workdir::new();
    dir.write("runs/memory/good.csv", reads(1..9));
    let service = serve(&dir);
    dir.write("runs/memory/calibrate.toml", "[columns]\nseconds = 'us * 1e-6'\n").write("runs/late/a.csv", reads(1..9));
    assert_mentions(&service.post_runs("memory", &reads(9..12)).refusal(400), &["`us`"]);
    eventually(|| service.listed("late")["card_runs"] == 8);
}

#[test]
fn predictions_are_those_of_the_command() {
    let dir = Workdir::new();
    let runs = std::fs::read_to_string(repo("measurements/scalesim-systolic/gemm_rows.csv")).unwrap();
    dir.write("runs/array/runs.csv", &runs);
    let service = serve(&dir);
    service.current_card("array");
    let command =
        |flags: &[&str]| dir.ok(&[&["predict", "fits/array.json", "runs/array/runs.csv"], flags].concat()).stdout;
    let path = "/v1/cards/array/predict";
    assert_eq!(service.post(path, &runs).is(200).body, command(&[]));
    assert_eq!(service.post(&format!("{path}?best=true&terms=true"), &runs).body, command(&["--best", "--terms"]));
    assert_eq!(service.post(&format!("{path}?format=json"), &runs).body, command(&["--json"]));
    assert_eq!(service.send("POST", path, &[("Accept", "application/json")], &runs).body, command(&["--json"]));
    let far = service.post(path, &runs.replace(",320,102,4,", ",320000,102,4,")).is(200);
    assert_mentions(far.header("calibrate-warning").unwrap(), &["chunk_load_cycles"]);
    assert_mentions(&service.post(path, "m,n\n1,2\n").refusal(400), &["missing"]);
}

#[test]
fn suggestions_are_those_of_the_command_and_leave_out_what_was_just_posted() {
    let dir = Workdir::new();
    dir.write("runs/memory/before.csv", reads(1..20)).write("candidates.csv", reads(18..24));
    let service = Service::start(&mut dir.command(&["serve", "runs", "--splits", "1", "--resamples", "20"]));
    let chosen = service.post("/v1/cards/memory/suggest?n=2&wait=240", &reads(18..24)).is(200).body;
    let command = ["suggest", "fits/memory.json", "candidates.csv", "--runs", "runs/memory", "-n", "2"];
    assert_eq!(chosen, dir.ok(&command).stdout);
    assert_eq!(records(&chosen).len(), 2);
    let fastest = service.post("/v1/cards/memory/suggest?n=2&goal=best", &reads(18..24)).is(200).body;
    assert_eq!(fastest, dir.ok(&[&command[..], &["--goal", "best"]].concat()).stdout);
    assert_mentions(&fastest, &["chance to beat"]);
    service.post_runs("memory", &reads(20..23)).is(201);
    let left = service.post("/v1/cards/memory/suggest?format=json", &reads(18..24)).is(200).json();
    assert_eq!((left.as_array().unwrap().len(), &left[0]["weights"]), (1, &json!("23000")));
}

#[test]
fn reports_are_served_as_fit_writes_them() {
    let dir = Workdir::new();
    let flags = ["runs", "--splits", "1", "--resamples", "20"];
    let service = Service::start(dir.command(&["serve"]).args(flags));
    assert_mentions(&service.get("/").is(200).body, &["no reports yet"]);
    service.post_runs("memory", &reads(1..20)).is(201);
    let card = service.current_card("memory").body;
    // A page's command names its card's folder, so the second fit is in a project of its own.
    for file in listing(&dir, "runs/memory").iter().filter(|file| file.ends_with(".csv")) {
        dir.write(&format!("again/runs/memory/{file}"), dir.read(&format!("runs/memory/{file}")));
    }
    dir.ok(&[&["fit", "again/runs", "--fits", "again/fits", "--reports", "pages"], &flags[1..]].concat());
    assert_eq!(card, dir.read("again/fits/memory.json"));
    assert_eq!(service.get("/").is(200).body, dir.read("reports/index.html"));
    assert_eq!(service.get("/reports/memory/").is(200).body, dir.read("pages/memory/index.html"));
    assert_eq!(service.get("/reports/memory").is(308).header("location"), Some("/reports/memory/"));
    for (file, from) in listing(&dir, "pages/memory").iter().flat_map(|file| [(file, ""), (file, "/reports")]) {
        assert_eq!(
            service.get(&format!("{from}/memory/{file}")).is(200).body,
            dir.read(&format!("pages/memory/{file}"))
        );
    }
}

#[test]
fn every_described_route_answers_and_every_refusal_is_json() {
    let dir = Workdir::new();
    dir.write("runs/memory/before.csv", reads(1..9)).write("reports/memory/index.html", "a page");
    let service = serve(&dir);
    service.current_card("memory");
    let api = service.get("/openapi.json").is(200).json();
    let paths = api["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 15);
    let batch = service.post_runs("memory", &reads(28..30)).json()["file"].as_str().unwrap().to_owned();
    for (path, methods) in paths {
        let file = if path.starts_with("/reports") { "index.html" } else { &batch };
        let (method, body) = if methods["post"].is_object() { ("POST", reads(30..32)) } else { ("GET", String::new()) };
        let answer = service.send(method, &path.replace("{name}", "memory").replace("{file}", file), &[], &body);
        assert!(
            methods[method.to_lowercase()]["responses"][answer.status.to_string()].is_object(),
            "{path}: {answer:?}"
        );
        assert!(answer.status < 300, "{path}: {answer:?}");
    }
    assert_mentions(&service.get("/v1/cards/other").refusal(404), &["`other`"]);
    assert_mentions(&service.get("/v2/cards/memory").refusal(404), &["no route"]);
    assert_mentions(&service.get("/v1/datasets/memory/runs").refusal(405), &["GET"]);
    for query in ["wait=soon", "wait=-1", "wait=NaN", "wait=1e30", "wiat=1"] {
        assert_mentions(&service.get(&format!("/v1/cards/memory?{query}")).refusal(400), &["wait"]);
    }
}

#[test]
fn a_manifest_with_no_model_gets_a_drafted_and_corrected_card() {
    let (dir, mut rng) = (Workdir::new(), crate::generate::rng(0));
    let mut batch = |problems| tiled::table(&tiled::runs(problems, &mut rng), tiled::Run::time, &mut rng);
    dir.write("runs/raw/calibrate.toml", "measured = 'us'\ngroup = ['m', 'n']\n");
    let service = serve(&dir);
    service.post_runs("raw", &batch(20)).is(201);
    service.post_runs("raw", &batch(20)).is(201);
    assert_mentions(&service.post_runs("raw", "m,n,kernel,us\n64,64,plain,20\n").refusal(400), &["tile"]);
    let card = service.current_card("raw");
    dir.ok(&["fit", "runs", "--quick", "--fits", "again"]);
    assert!(card.body == dir.read("again/raw.json") && card.json()["correction"].is_object());

    dir.write("new.csv", batch(2));
    let served = service.send("POST", "/v1/cards/raw/predict", &[("Accept", "text/csv")], &dir.read("new.csv")).is(200);
    assert_eq!(served.body, dir.ok(&["predict", "again/raw.json", "new.csv"]).stdout);
    assert!(records(&served.body)[0].contains_key("correction"));
}
