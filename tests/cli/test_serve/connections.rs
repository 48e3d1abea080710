//! Clients that hold a connection and send nothing cannot take the service from the others.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use super::reads;
use super::service::{Answer, Service, head};
use crate::workdir::{Workdir, assert_mentions};

fn serve_with_few_files(dir: &Workdir, files: usize) -> Service {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -n {files} && exec \"$@\""), "sh", env!("CARGO_BIN_EXE_calibrate")]);
    Service::start(command.args(["serve", "runs", "--quick"]).current_dir(dir.path("")).env_remove("CALIBRATE_TOKEN"))
}

/// A connection that has sent this much.
fn holding(service: &Service, sent: &str) -> TcpStream {
    let mut stream = service.connect().unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

fn is_open(stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    stream.peek(&mut [0]).is_err_and(|cause| cause.kind() == std::io::ErrorKind::WouldBlock)
}

#[test]
fn more_idle_connections_than_files_stop_neither_health_nor_refits() {
    let dir = Workdir::new();
    let service = serve_with_few_files(&dir, 256);
    let unfinished = head("POST", "/v1/datasets/memory/runs", &[], 100) + "weights";
    let held: Vec<_> =
        ["", "GET /heal", &unfinished].iter().cycle().take(260).map(|sent| holding(&service, sent)).collect();
    service.get("/healthz").is(200);
    // Those that were closed gave way to later ones, and did not time out.
    let open = held.iter().filter(|stream| is_open(stream)).count();
    assert!((1..=128).contains(&open), "{open}");
    service.post_runs("memory", &reads(1..9)).is(201);
    assert_eq!(service.current_card("memory").json()["runs"]["used"], 8);
}

#[test]
fn idle_and_half_sent_requests_time_out() {
    let dir = Workdir::new();
    let service = serve_with_few_files(&dir, 256);
    let body = holding(&service, &(head("POST", "/v1/datasets/memory/runs", &[], 100) + "weights"));
    let kept_alive = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";
    for mut stream in ["", "GET /heal", kept_alive].map(|sent| holding(&service, sent)) {
        stream.read_to_end(&mut Vec::new()).expect("the server closes it");
    }
    assert_mentions(&Answer::read(body).unwrap().refusal(408), &["too long"]);
    assert!(!dir.path("runs/memory").exists());
}

#[test]
fn a_burst_of_more_clients_than_connections_loses_no_post() {
    let dir = Workdir::new();
    let service = serve_with_few_files(&dir, 64);
    let request =
        |size: u32| head("POST", "/v1/datasets/memory/runs", &[], reads(size..size + 1).len()) + &reads(size..size + 1);
    let streams: Vec<_> = (1..=100).map(|size| holding(&service, &request(size))).collect();
    streams.into_iter().for_each(|stream| drop(Answer::read(stream).unwrap().is(201)));
    assert_eq!(service.current_card("memory").json()["runs"]["used"], 100);
}
