//! Starts `calibrate serve` on a free loopback port, and speaks just enough HTTP to it.
#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

/// A running server, which is killed when this is dropped.
pub struct Service {
    pub process: Child,
    pub address: SocketAddr,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    head: String,
    pub body: String,
}

pub type Headers<'h> = &'h [(&'h str, &'h str)];

impl Service {
    /// Runs a `serve` command that has no `--listen` yet.
    pub fn start(command: &mut Command) -> Self {
        command.args(["--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut service = Self { process: command.spawn().unwrap(), address: ([127, 0, 0, 1], 0).into() };
        let mut line = String::new();
        BufReader::new(service.process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        service.address = line.trim().strip_prefix("listening on http://").expect("it did not start").parse().unwrap();
        service
    }

    pub fn connect(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(self.address)?;
        stream.set_read_timeout(Some(Duration::from_secs(300)))?;
        Ok(stream)
    }

    pub fn send(&self, method: &str, path: &str, headers: Headers, body: &str) -> Answer {
        exchange(self.connect().unwrap(), method, path, headers, body).unwrap()
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, body: &str) -> Answer {
        self.send("POST", path, &[], body)
    }

    pub fn post_runs(&self, name: &str, body: &str) -> Answer {
        self.post(&format!("/v1/datasets/{name}/runs"), body)
    }

    /// A data set's entry in the list.
    pub fn listed(&self, name: &str) -> Value {
        let all = self.get("/v1/datasets").json();
        all.as_array().unwrap().iter().find(|entry| entry["name"] == name).cloned().unwrap_or_default()
    }

    /// The card that holds every run so far.
    #[track_caller]
    pub fn current_card(&self, name: &str) -> Answer {
        self.get(&format!("/v1/cards/{name}?wait=240")).is(200)
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.kill();
    }
}

/// One request and its answer.
pub fn exchange(mut stream: TcpStream, method: &str, path: &str, headers: Headers, body: &str) -> io::Result<Answer> {
    stream.write_all((head(method, path, headers, body.len()) + body).as_bytes())?;
    Answer::read(stream)
}

pub fn head(method: &str, path: &str, headers: Headers, length: usize) -> String {
    let host = Some(("Host", "localhost")).filter(|_| headers.iter().all(|&(name, _)| name != "Host"));
    let lines: String = headers.iter().chain(&host).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    format!("{method} {path} HTTP/1.1\r\n{lines}Connection: close\r\nContent-Length: {length}\r\n\r\n")
}

impl Answer {
    pub fn read(mut stream: TcpStream) -> io::Result<Self> {
        let mut text = String::new();
        stream.read_to_string(&mut text)?;
        let (head, body) = text.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(Self { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() })
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    /// A header, by its name in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("no JSON: {}", self.body))
    }

    /// The message of a refusal with this status.
    #[track_caller]
    pub fn refusal(self, status: u16) -> String {
        self.is(status).json()["error"].as_str().unwrap().to_owned()
    }
}
