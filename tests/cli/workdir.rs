//! A scratch folder in which a test writes files, runs the binary and reads what it wrote.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::simple::Simple;

pub struct Workdir(tempfile::TempDir);

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// One row of a CSV file, by column.
pub type Record = BTreeMap<String, String>;

/// A path in the repository.
pub fn repo(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A path in the corpus of public timings. A test that calls this is ignored unless `cfg(corpus)`.
pub fn corpus(path: &str) -> String {
    let folder = std::env::var("CALIBRATE_CORPUS").expect("CALIBRATE_CORPUS names the corpus");
    std::path::absolute(Path::new(&folder).join(path)).unwrap().display().to_string()
}

/// The held-out scores meet a bar that the unfitted priors miss, so the test shows that the fit works.
#[track_caller]
pub fn assert_only_the_fit_meets(card: &Value, bar: impl Fn(&Value) -> bool) {
    let held_out = &card["metrics"]["held_out"];
    assert!(bar(held_out), "the fit misses the bar: {held_out}");
    assert!(!bar(&held_out["baselines"]["priors"]), "the priors meet the bar too: {held_out}");
}

pub fn records(csv: &str) -> Vec<Record> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// The message of a card's finding of this kind.
pub fn finding<'c>(card: &'c Value, kind: &str) -> Option<&'c str> {
    card["findings"].as_array()?.iter().find(|finding| finding["kind"] == kind)?["message"].as_str()
}

/// Text as it was before the terminal wrapped it.
pub fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

impl Workdir {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_calibrate"));
        command.args(args).current_dir(self.0.path());
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        let output = self.command(args).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Output { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    /// Runs a command that must end with `code`.
    #[track_caller]
    pub fn exits(&self, code: i32, args: &[&str]) -> Output {
        let output = self.run(args);
        assert_eq!(output.code, code, "{args:?}\n{}{}", output.stdout, output.stderr);
        output
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Output {
        self.exits(0, args)
    }

    /// The message of a command that must refuse its input.
    #[track_caller]
    pub fn refused(&self, args: &[&str]) -> String {
        self.exits(2, args).stderr
    }

    /// Writes generated runs as `runs.csv`, with their model and a manifest that names it.
    pub fn with_runs(model: &Simple, runs: &str) -> Self {
        let dir = Self::new();
        dir.write("model.toml", model.file(&[2.0, 0.5, 2.0])).write("calibrate.toml", "model = 'model.toml'\n");
        dir.write("runs.csv", runs);
        dir
    }

    /// The card in `fits/`.
    #[track_caller]
    pub fn card(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(&format!("fits/{name}.json"))).unwrap()
    }
}
