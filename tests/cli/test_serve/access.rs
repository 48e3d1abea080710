//! Nobody is let in, and no name leads out.

use std::process::Stdio;

use super::service::Service;
use super::{eventually, listing, reads, serve};
use crate::workdir::{Workdir, assert_mentions};

/// What a server says as it declines to start.
fn declines(dir: &Workdir, listen: &str, token: Option<&str>) -> String {
    let mut command = dir.command(&["serve", "runs", "--listen", listen]);
    command.env_remove("CALIBRATE_TOKEN").envs(token.map(|token| ("CALIBRATE_TOKEN", token)));
    let process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut service = Service { process, address: listen.parse().unwrap() };
    eventually(|| service.process.try_wait().unwrap().is_some());
    assert_eq!(service.process.wait().unwrap().code(), Some(2));
    std::io::read_to_string(service.process.stderr.take().unwrap()).unwrap()
}

#[test]
fn another_address_than_loopback_needs_a_token() {
    let dir = Workdir::new();
    assert_mentions(&declines(&dir, "0.0.0.0:0", None), &["not a loopback address", "CALIBRATE_TOKEN"]);
    assert_mentions(&declines(&dir, "127.0.0.1:0", Some("")), &["the token is empty"]);
    assert!(!dir.path("runs").exists());
}

#[test]
fn a_second_server_on_the_directory_is_refused() {
    let dir = Workdir::new();
    let first = serve(&dir);
    assert_mentions(&declines(&dir, "127.0.0.1:0", None), &["runs", "already using"]);
    first.get("/healthz").is(200);
}

#[test]
fn with_a_token_only_health_is_open() {
    let dir = Workdir::new();
    let service = Service::start(dir.command(&["serve", "runs", "--quick"]).env("CALIBRATE_TOKEN", "sesame"));
    for path in ["/", "/v1/datasets", "/v1/cards/memory", "/reports/memory/", "/openapi.json"] {
        assert_eq!(service.get(path).is(401).header("www-authenticate"), Some("Bearer"));
    }
    let post = |authorization| {
        let headers = [("Authorization", authorization), ("Host", "farm.example")];
        service.send("POST", "/v1/datasets/memory/runs", &headers, &reads(1..3))
    };
    for wrong in ["Bearer sesam", "Bearer sesame2", "Bearer Sesame", "Bearer ", "Basic sesame", "sesame"] {
        assert_mentions(&post(wrong).refusal(401), &["token"]);
    }
    assert_eq!(listing(&dir, "runs"), [".calibrate.lock"]);
    post("Bearer sesame").is(201);
    service.get("/healthz").is(200);
}

#[test]
fn without_a_token_a_foreign_host_or_origin_is_refused() {
    let dir = Workdir::new();
    let service = serve(&dir);
    let status = |headers: &[(&str, &str)]| service.send("GET", "/v1/datasets", headers, "").status;
    for host in ["site.example", "localhost.example", "127.0.0.1.example:8080"] {
        assert_eq!(status(&[("Host", host)]), 403, "{host}");
    }
    for origin in ["http://site.example", "null", "http://localhost:3000"] {
        assert_eq!(status(&[("Host", "localhost:8080"), ("Origin", origin)]), 403, "{origin}");
    }
    for host in ["localhost:9000", "127.0.0.1", "[::1]:8080"] {
        assert_eq!(status(&[("Host", host), ("Origin", &format!("http://{host}"))]), 200, "{host}");
    }
}

#[test]
fn a_name_cannot_reach_outside_the_directory() {
    let dir = Workdir::new();
    dir.write("runs/memory/a.csv", reads(1..9)).write("runs/notes", "").write("private.txt", "private");
    dir.write("reports/memory/index.html", "a page");
    let service = serve(&dir);
    let long = "a".repeat(300);
    for name in
        ["..", "%2E%2E", "..%2Fout", "a%2F..%2F..%2Fout", "a%5Cb", ".hidden", "a%00", "%FF", "index.html", &long]
    {
        service.post_runs(name, &reads(1..3)).refusal(400);
    }
    for name in ["Memory", "notes"] {
        service.post_runs(name, &reads(1..3)).refusal(409);
    }
    for path in ["/reports/../private.txt", "/../private.txt", "/reports/memory/..%2F..%2Fprivate.txt"] {
        service.get(path).refusal(404);
    }
    assert_eq!(listing(&dir, ""), ["fits", "private.txt", "reports", "runs"]);
    assert_eq!(listing(&dir, "runs"), [".calibrate.lock", "memory", "notes"]);
}

#[test]
#[cfg(unix)]
fn nor_can_a_link_and_results_are_no_data_sets() {
    let dir = Workdir::new();
    dir.write("elsewhere/a.csv", reads(1..9)).write("runs/out/linked/index.html", "a page");
    std::os::unix::fs::symlink(dir.path("elsewhere"), dir.path("runs/linked")).unwrap();
    std::os::unix::fs::symlink(dir.path("elsewhere/a.csv"), dir.path("runs/out/linked/a.csv")).unwrap();
    let service = Service::start(&mut dir.command(&["serve", "runs", "--quick", "--reports", "runs/out"]));
    for name in ["linked", "out"] {
        service.post_runs(name, &reads(1..3)).refusal(403);
    }
    service.current_card("linked");
    service.get("/reports/linked/").is(200);
    service.get("/reports/linked/a.csv").refusal(404);
    assert_eq!(listing(&dir, "elsewhere"), ["a.csv"]);
}

#[test]
fn a_body_past_the_limit_is_refused() {
    let dir = Workdir::new();
    let service = serve(&dir);
    let padded = |length: usize| {
        let mut text = reads(1..9);
        while text.len() < length {
            text += &("#".repeat((length - text.len()).min(1 << 16) - 1) + "\n");
        }
        text
    };
    let limit = calibrate::limits::BODY_BYTES;
    assert_mentions(&service.post_runs("memory", &padded(limit + 1)).refusal(413), &["16 MiB"]);
    assert!(!dir.path("runs/memory").exists());
    service.post_runs("memory", &padded(limit)).is(201);
}
