//! The service answers with the last card that passed, and never with one that failed or was withdrawn.

use std::ops::Range;

use crate::test_serve::service::Service;
use crate::test_serve::{HEADER, eventually, reads, serve};
use crate::workdir::{Workdir, assert_close, assert_mentions, number, records};

/// The runs of [`reads`], each `factor` times as long.
fn slower(sizes: Range<u32>, factor: f64) -> String {
    let row = |size: u32| format!("{},1e9,{:e}\n", size * 1000, factor * (3e-6 + f64::from(size) * 2e-6));
    HEADER.to_owned() + &sizes.map(row).collect::<String>()
}

/// Runs that no formula fits.
fn wild(sizes: Range<u32>) -> String {
    sizes.fold(HEADER.to_owned(), |table, size| table + &format!("{size}000,1e9,{}e-4\n", 1 + size * size % 31))
}

/// Posts a batch, and gives the route that withdraws it.
fn post(service: &Service, runs: &str) -> String {
    let receipt = service.post_runs("memory", runs).is(201).json();
    format!("/v1/datasets/memory/batches/{}/withdraw", receipt["file"].as_str().unwrap())
}

fn failure(service: &Service) -> String {
    service.get("/v1/cards/memory?wait=240").refusal(409)
}

#[test]
fn a_card_that_never_passed_is_served_by_no_route() {
    let (dir, flags) = (Workdir::new(), ["runs", "--splits", "1", "--resamples", "20", "--fail-on", "reject"]);
    dir.write("runs/memory/a.csv", wild(1..20)).exits(1, &[&["fit"], &flags[..]].concat());
    let service = Service::start(dir.command(&["serve"]).args(flags).env_remove("CALIBRATE_TOKEN"));
    // Before the first refit has ended, and after.
    for _ in 0..2 {
        for path in ["/v1/cards/memory", "/reports/memory/", "/reports/memory/residuals.csv"] {
            assert_mentions(&service.get(path).refusal(409), &["gate"]);
        }
        for path in ["/v1/cards/memory/predict", "/v1/cards/memory/suggest"] {
            service.post(path, &reads(1..3)).is(409);
        }
        assert!(service.listed("memory")["verdict"].is_null() && !service.get("/").body.contains("memory/index.html"));
        failure(&service);
    }
}

#[test]
fn the_last_card_that_passed_outlasts_a_bad_batch_a_fit_by_hand_and_a_restart() {
    let dir = Workdir::new();
    let mut service = serve(dir.write("runs/memory/a.csv", reads(1..13)));
    let good = service.current_card("memory").body;
    let withdraw = post(&service, &slower(13..25, 1000.0));
    assert_mentions(&failure(&service), &["rejected", "batch-"]);
    assert_eq!(dir.read("fits/memory.json"), good);
    service.kill();
    dir.ok(&["fit", "runs", "--quick"]);

    let service = serve(&dir);
    assert_eq!(service.get("/v1/cards/memory").is(200).body, good);
    failure(&service);
    let priced = service.post("/v1/cards/memory/predict", &reads(10..11)).is(200);
    assert_close(records(&priced.body)[0]["predicted"].parse().unwrap(), 23e-6, 1e-3);
    for answer in [priced, service.get("/v1/cards/memory").is(200)] {
        assert_eq!(answer.header("calibrate-status"), Some("failed"));
        assert_mentions(answer.header("calibrate-warning").unwrap(), &["last card that passed"]);
    }
    service.post(&withdraw, "").is(200);
    assert_eq!((service.current_card("memory").body, dir.read("fits/memory.json")), (good.clone(), good));
}

#[test]
fn repeats_that_fit_well_at_another_speed_are_held_until_the_earlier_runs_are_taken_out() {
    let dir = Workdir::new();
    let service = serve(&dir);
    let withdraw_earlier = post(&service, &reads(1..13));
    service.current_card("memory");
    post(&service, &slower(1..13, 2.0));
    assert_mentions(&failure(&service), &["change its predictions"]);
    service.post(&withdraw_earlier, "").is(200);
    assert_close(number(&service.current_card("memory").json()["coefficients"]["read"]["value"]), 0.25, 1e-2);
}

#[test]
fn a_poor_or_thin_card_does_not_stop_its_data_set_from_growing() {
    let dir = Workdir::new();
    let service = serve(dir.write("runs/poor/a.csv", wild(1..13)).write("runs/thin/a.csv", reads(1..3)));
    for name in ["poor", "thin"] {
        service.current_card(name);
        service.post_runs(name, &wild(13..30)).is(201);
    }
    assert_eq!(["poor", "thin"].map(|name| number(&service.current_card(name).json()["runs"]["read"])), [29.0, 19.0]);
}

#[test]
fn a_card_whose_runs_were_withdrawn_or_removed_is_not_served() {
    let dir = Workdir::new();
    let mut service = serve(&dir);
    let [first, second] = [1..9, 9..13].map(|sizes| post(&service, &reads(sizes)));
    service.current_card("memory");
    dir.write("runs/memory/bad.csv", reads(1..2) + "lots,1e9,1\n");
    service.post(&second, "").is(200);
    failure(&service);
    service.get("/v1/cards/memory").is(409);
    std::fs::remove_file(dir.path("runs/memory/bad.csv")).unwrap();
    service.post(&first, "").is(200);
    service.get("/v1/cards/memory").is(409);
    service.kill();

    let service = serve(&dir);
    service.get("/v1/cards/memory").is(409);
    std::fs::remove_dir_all(dir.path("runs/memory")).unwrap();
    service.get("/v1/cards/memory").is(404);
}

#[test]
fn another_folders_card_of_the_same_name_is_neither_served_nor_replaced() {
    let dir = Workdir::new();
    dir.write("theirs/memory/a.csv", slower(1..13, 2.0)).ok(&["fit", "theirs", "--quick"]);
    let (theirs, service) = (dir.read("fits/memory.json"), serve(dir.write("runs/memory/a.csv", reads(1..13))));
    assert_ne!(service.get("/v1/cards/memory").status, 200);
    assert_mentions(&failure(&service), &["card of other runs"]);
    assert_eq!(dir.read("fits/memory.json"), theirs);
}

#[test]
fn a_limit_on_regret_fails_a_data_set_with_no_groups_until_another_has_them() {
    let (dir, flags) = (Workdir::new(), ["serve", "runs", "--quick", "--max-regret", "0.05"]);
    dir.write("runs/memory/a.csv", reads(1..13));
    let service = Service::start(dir.command(&flags).env_remove("CALIBRATE_TOKEN"));
    assert_mentions(&failure(&service), &["no groups"]);
    dir.write("runs/ranked/calibrate.toml", "group = ['peak_bytes_per_s']").write("runs/ranked/a.csv", reads(1..5));
    eventually(|| service.get("/v1/cards/memory").status == 200);
}
