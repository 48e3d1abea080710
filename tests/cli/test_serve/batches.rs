//! A wrong batch is noticed, and can be taken back.

use serde_json::{Value, json};

use super::service::{Answer, Service};
use super::{HEADER, eventually, listing, reads, serve};
use crate::runs::{LINE, fixture};
use crate::workdir::{Workdir, assert_close, assert_mentions, number};

fn in_milliseconds() -> String {
    (20..60).fold(HEADER.to_owned(), |table, size| {
        table + &format!("{},1e9,{}\n", size * 1000, 3e-3 + f64::from(size) * 2e-3)
    })
}

fn change(service: &Service, file: &Value, action: &str) -> Answer {
    service.post(&format!("/v1/datasets/memory/batches/{}/{action}", file.as_str().unwrap()), "")
}

fn withdrawn(service: &Service) -> Vec<Value> {
    let all = service.get("/v1/datasets/memory/batches").is(200).json();
    all.as_array().unwrap().iter().map(|batch| json!([batch["runs"], batch["withdrawn"]])).collect()
}

#[test]
fn a_batch_far_from_the_card_says_so_and_withdrawing_it_brings_the_card_back() {
    let dir = Workdir::new();
    let service = serve(&dir);
    assert_eq!(service.post_runs("memory", &reads(1..15)).is(201).json()["ratio"], Value::Null);
    service.current_card("memory");
    let near = service.post_runs("memory", &reads(15..20)).is(201).json();
    assert_close(number(&near["ratio"]), 1.0, 0.02);
    assert_eq!(near["warnings"], json!([]));
    let good = service.current_card("memory").body;

    let post = || service.send("POST", "/v1/datasets/memory/runs", &[("Idempotency-Key", "a")], &in_milliseconds());
    let far = post().is(201);
    let file = &far.json()["file"];
    assert_close(number(&far.json()["ratio"]), 1000.0, 0.02);
    assert_mentions(
        far.header("calibrate-warning").unwrap(),
        &["40 of its 40 runs", file.as_str().unwrap(), "/withdraw"],
    );
    service.post("/v1/cards/memory/accept", "").is(202);
    let bad = service.current_card("memory").body;
    assert_ne!(bad, good);

    for _ in 0..2 {
        assert_eq!(change(&service, file, "withdraw").is(200).json()["withdrawn"], true);
    }
    assert_eq!(service.current_card("memory").body, good);
    assert_eq!(withdrawn(&service), [json!([14, false]), json!([5, false]), json!([40, true])]);
    assert_eq!(dir.read(&format!("runs/memory/{}.withdrawn", file.as_str().unwrap())), in_milliseconds());
    dir.ok(&["fit", "runs", "--quick", "--check"]);
    // A job that retries must not bring it back.
    assert_eq!(post().is(200).json()["withdrawn"], true);
    assert_eq!(service.listed("memory")["runs"], 19);

    change(&service, file, "restore").is(200);
    service.post("/v1/cards/memory/accept", "").is(202);
    assert_eq!(service.current_card("memory").body, bad);
}

#[test]
fn the_only_batch_can_be_restored_after_a_restart_but_not_beside_runs_that_it_cannot_join() {
    let dir = Workdir::new();
    let mut service = serve(&dir);
    let first = &service.post_runs("memory", &reads(1..9)).json()["file"];
    change(&service, first, "withdraw").is(200);
    service.kill();
    let service = serve(&dir);
    assert_eq!(withdrawn(&service), [json!([8, true])]);
    let other_peak = &service.post_runs("memory", &reads(1..5).replace("1e9", "2e9")).is(201).json()["file"];
    assert_mentions(&change(&service, first, "restore").refusal(409), &["one peak"]);
    change(&service, other_peak, "withdraw").is(200);
    change(&service, first, "restore").is(200);
    assert_eq!(service.current_card("memory").json()["runs"]["read"], 8);
}

#[test]
fn only_a_posted_batch_can_be_withdrawn() {
    let dir = Workdir::new();
    let service = serve(dir.write("runs/memory/own.csv", reads(1..5)).write("runs/memory/calibrate.toml", ""));
    for file in ["own.csv", "calibrate.toml", "..%2Fmemory%2Fown.csv", "batch-0123456789abcdef.csv"] {
        assert_mentions(&change(&service, &json!(file), "withdraw").refusal(404), &["no batch"]);
    }
    assert_eq!(listing(&dir, "runs/memory"), ["calibrate.toml", "own.csv"]);
    assert!(withdrawn(&service).is_empty());
}

#[test]
fn a_batch_never_puts_a_workbook_out_of_the_fit_and_a_skipped_file_is_listed() {
    let dir = Workdir::new();
    dir.write("line.toml", LINE).write("runs/chip/runs.xlsx", fixture("runs.xlsx"));
    let service = serve(dir.write("runs/chip/calibrate.toml", "model = '../../line.toml'"));
    let document = "{\n\"results\": [{\"x\": 7, \"t\": 3.14}]\n}";
    service.post_runs("chip", document).is(201);
    assert_eq!(service.current_card("chip").json()["runs"]["read"], 6);
    dir.write("runs/chip/calibrate.toml", "model = '../../line.toml'\ntables = 'runs.xlsx'");
    dir.write("runs/chip/late.csv", "x,t\n1,3\n");
    eventually(|| service.listed("chip")["warnings"][0].as_str().is_some_and(|warning| warning.contains("`late.csv`")));
}
