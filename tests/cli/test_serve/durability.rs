//! Nothing that was acknowledged is lost or doubled.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use rand::Rng;

use super::service::{Answer, Service, exchange, head};
use super::{eventually, listing, reads, serve};
use crate::generate::rng;
use crate::workdir::{Workdir, assert_mentions, records};

const RUNS: &str = "/v1/datasets/memory/runs";

#[test]
fn a_key_stores_a_batch_once_across_restarts_and_no_other_batch() {
    let dir = Workdir::new();
    let post = |service: &Service, key, body: &str| service.send("POST", RUNS, &[("Idempotency-Key", key)], body);
    let first = post(&serve(&dir), "job/../7", &reads(1..5)).is(201).json();
    let service = serve(&dir);
    let again = post(&service, "job/../7", &reads(1..5)).is(200).json();
    assert_eq!(
        (&again["file"], &again["runs"], again["replayed"].as_bool()),
        (&first["file"], &first["runs"], Some(true))
    );
    for other in [&reads(1..6), r#"{"weights": 1, "peak_bytes_per_s": 1e9, "seconds": 1}"#] {
        assert_mentions(&post(&service, "job/../7", other).refusal(409), &["another body"]);
    }
    assert_eq!(listing(&dir, "runs/memory").len(), 1);
    // A refused batch does not use up its key, and the same rows without a key are repeats.
    post(&service, "job 8", "nonsense").is(400);
    post(&service, "job 8", &reads(1..5)).is(201);
    service.post(RUNS, &reads(1..5)).is(201);
    service.post(RUNS, &reads(1..5)).is(201);
    assert_eq!(service.current_card("memory").json()["runs"]["read"], 16);
}

#[test]
fn every_acknowledged_run_is_there_once_after_fifty_kills_under_thirty_two_clients() {
    const ROWS: u32 = 3;
    let dir = Workdir::new();
    let service = RwLock::new(serve(&dir));
    let (batches, interrupted, done) = (AtomicU32::new(0), AtomicU32::new(0), AtomicBool::new(false));
    let client = || {
        while !done.load(SeqCst) && batches.load(SeqCst) < 20_000 {
            let batch = batches.fetch_add(1, SeqCst);
            let (key, body) = (batch.to_string(), reads(batch * ROWS + 1..(batch + 1) * ROWS + 1));
            let attempt = |_| {
                // Connecting under the lock, a client never dials a port that its server has left.
                let stream = service.read().unwrap().connect();
                let answer =
                    stream.and_then(|stream| exchange(stream, "POST", RUNS, &[("Idempotency-Key", &key)], &body));
                answer.inspect_err(|_| _ = interrupted.fetch_add(1, SeqCst)).ok()
            };
            let answer = (0..100).find_map(attempt).unwrap();
            assert!([200, 201].contains(&answer.status), "{answer:?}");
        }
    };
    thread::scope(|scope| {
        (0..32).for_each(|_| drop(scope.spawn(client)));
        let mut rng = rng(8);
        for kill in 0..50 {
            thread::sleep(Duration::from_millis(rng.random_range(1..60)));
            let mut service = service.write().unwrap();
            // With the clients held back a refit starts, and some kills fall around its writes.
            if kill % 10 == 9 {
                thread::sleep(Duration::from_millis(rng.random_range(500..700)));
            }
            service.kill();
            if dir.path("fits/memory.json").exists() {
                calibrate::Card::load(dir.path("fits/memory.json")).unwrap();
            }
            *service = serve(&dir);
        }
        done.store(true, SeqCst);
    });
    assert!(interrupted.into_inner() >= 50, "the kills met too few requests to show anything");
    let (batches, mut sizes) = (batches.into_inner(), Vec::new());
    for table in listing(&dir, "runs/memory") {
        let rows = records(&dir.read(&format!("runs/memory/{table}")));
        assert_eq!(rows.len(), ROWS as usize, "{table}");
        sizes.extend(rows.iter().map(|row| row["weights"].parse::<u32>().unwrap() / 1000));
    }
    sizes.sort_unstable();
    assert_eq!(sizes, (1..=batches * ROWS).collect::<Vec<_>>());
    dir.ok(&["fit", "runs", "--quick", "--fits", "again"]);
    assert_eq!(service.read().unwrap().current_card("memory").body, dir.read("again/memory.json"));
}

#[test]
#[cfg(unix)]
fn a_write_that_finds_no_room_gives_an_error_and_loses_nothing() {
    let dir = Workdir::new();
    dir.write("runs/memory/before.csv", reads(1..9));
    let good = serve(&dir).current_card("memory").body;
    // With its signal ignored, a limit on the size of files fails a write halfway, as a full disk does.
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 2; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_calibrate")]);
    let service = Service::start(limited.args(["serve", "runs", "--quick"]).current_dir(dir.path("")));
    let large = |service: &Service| service.send("POST", RUNS, &[("Idempotency-Key", "large")], &reads(100..400));
    assert_mentions(&large(&service).refusal(507), &["cannot write"]);
    assert_eq!(listing(&dir, "runs/memory"), ["before.csv"]);
    // A small batch fits, and its card does not.
    service.post(RUNS, &reads(9..12)).is(201);
    assert_mentions(&service.get("/v1/cards/memory?wait=240").refusal(409), &["cannot write"]);
    assert_eq!((&service.get("/v1/cards/memory").body, &dir.read("fits/memory.json")), (&good, &good));
    drop(service);
    let service = serve(&dir);
    large(&service).is(201);
    assert_eq!(service.current_card("memory").json()["runs"]["read"], 311);
}

#[test]
#[cfg(unix)]
fn a_request_in_flight_at_sigterm_is_finished() {
    let dir = Workdir::new();
    let mut service = serve(&dir);
    let (body, mut stream) = (reads(1..9), service.connect().unwrap());
    stream.write_all(head("POST", RUNS, &[("Expect", "100-continue")], body.len()).as_bytes()).unwrap();
    let mut go_on = [0; 25];
    stream.read_exact(&mut go_on).unwrap();
    assert_eq!(&go_on, b"HTTP/1.1 100 Continue\r\n\r\n");
    let signalled = Command::new("sh").args(["-c", &format!("kill -TERM {}", service.process.id())]).status();
    assert!(signalled.unwrap().success());
    eventually(|| service.connect().is_err());
    stream.write_all(body.as_bytes()).unwrap();
    let file = Answer::read(stream).unwrap().is(201).json()["file"].as_str().unwrap().to_owned();
    assert_eq!(service.process.wait().unwrap().code(), Some(0));
    assert_eq!(dir.read(&format!("runs/memory/{file}")), body);
}
