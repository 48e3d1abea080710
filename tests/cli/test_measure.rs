//! `calibrate measure`, with shell scripts for simulators.

use std::collections::BTreeSet;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::workdir::{Workdir, assert_close, assert_mentions, number, records};

const MODEL: &str =
    "name = 'line'\nmeasured = 't'\npredict = 'a + b * x'\ncoefficients = { a.prior = 10, b.prior = 1 }";
pub const LINE: &str = "echo $1 >> calls; echo took $((30 + 2 * $1))";

pub fn with_simulator(script: &str) -> Workdir {
    let dir = Workdir::new();
    let candidates: String = (1..=40).map(|x| format!("{x}\n")).collect();
    dir.write("candidates.csv", format!("x\n{candidates}")).write("model.toml", MODEL).write("sim.sh", script);
    dir
}

pub fn arguments<'a>(count: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    [&["measure", "candidates.csv", "--runs", "runs.csv", "-n", count], flags, &["--", "sh", "sim.sh", "{x}"]].concat()
}

fn started(dir: &Workdir, arguments: &[&str]) -> Child {
    dir.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

pub fn lines(dir: &Workdir, name: &str) -> Vec<String> {
    std::fs::read_to_string(dir.path(name)).unwrap_or_default().lines().map(str::to_owned).collect()
}

#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came to pass");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A zombie has ended too, in a container where nothing reaps it.
fn has_ended(process: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", process]).output().unwrap().stdout;
    matches!(state.trim_ascii(), [] | [b'Z', ..])
}

#[test]
fn it_ends_with_the_card_that_fit_gives_its_report_and_the_best_run() {
    let dir = with_simulator(LINE);
    let output = dir.ok(&arguments("12", &["--model", "model.toml"]));
    let (runs, card) = (records(&dir.read("runs.csv")), dir.card("runs"));
    assert_eq!((runs.len(), lines(&dir, "runs.csv")[0].as_str()), (12, "x,t"));
    assert_close(number(&card["coefficients"]["b"]["value"]), 2.0, 1e-6);
    let least = runs.iter().map(|run| run["x"].parse::<u32>().unwrap()).min().unwrap();
    assert_mentions(&output.stdout, &["verdict", &format!("x={least} t={}", 30 + 2 * least)]);
    assert_mentions(&output.stderr, &["[12/12] ", &format!("] {}  x={least}\n", 30 + 2 * least)]);
    assert!(dir.path("reports/runs/index.html").exists());
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--check"]);
}

#[test]
fn a_wide_table_gives_short_lines_that_name_a_candidate_by_what_tells_it_apart() {
    let dir = with_simulator(LINE);
    let derived: String = (1..=30).map(|column| format!(",derived_{column}")).collect();
    let table = |kernel: &str| {
        let row = |x: u32| format!("{kernel}{},same,{x}{}\n", x % 2, format!(",{}", 7 * x).repeat(30));
        format!("kernel,chip,x{derived}\n{}", String::from_iter((1..=4).map(row)))
    };
    let flags = arguments("6", &["--model", "model.toml", "--goal", "best", "--quick"]);
    let output = dir.write("candidates.csv", table("k")).ok(&flags);
    assert_mentions(&output.stderr, &["] 32 (best so far)  kernel=k1 x=1\n"]);
    assert_mentions(&output.stdout, &["The best:\n  kernel=k1 x=1 t=32\n"]);

    let output = dir.write("runs.csv", "").write("candidates.csv", table(&"k".repeat(95))).ok(&flags);
    let first = output.stderr.lines().find(|line| line.starts_with("[1/6] ")).unwrap();
    assert!(first.chars().count() == 110 && first.ends_with('…'), "{first}");
}

#[test]
fn with_one_job_a_seed_repeats_the_sequence_of_plans_even_across_a_stop() {
    let sequence = |seed, counts: &[&str]| {
        let dir = with_simulator(LINE);
        counts.iter().for_each(|count| drop(dir.ok(&arguments(count, &["--goal", "best", "--quick", "--seed", seed]))));
        // Each stop ends with a repeat.
        let (mut plans, mut seen) = (lines(&dir, "calls"), BTreeSet::new());
        plans.retain(|plan| seen.insert(plan.clone()));
        plans[..10].to_vec()
    };
    assert_eq!(sequence("1", &["14"]), sequence("1", &["5", "14"]));
    assert_ne!(sequence("1", &["14"]), sequence("2", &["14"]));
}

#[test]
fn a_slow_job_holds_up_no_other() {
    // The first run cannot finish until nine others have.
    let dir = with_simulator(&format!(
        "if mkdir first; then until [ $(cat calls | wc -l) -ge 9 ]; do sleep 0.05; done; fi; {LINE}"
    ));
    dir.ok(&arguments("10", &["--jobs", "2", "--timeout", "60", "--quick"]));
    assert_eq!(lines(&dir, "calls").len(), 10);
    assert!(!dir.path("runs.csv.log").exists());
}

#[test]
fn it_resumes_after_any_signal_with_nothing_lost_repeated_or_left_running() {
    for signal in ["-KILL", "-INT"] {
        let hang =
            "if [ -e hang ] && [ $(cat calls | wc -l) -ge 5 ]; then sleep 300 & echo $! >> hung; wait; exit 1; fi";
        let (dir, arguments) =
            (with_simulator(&format!("{hang}; {LINE}")), arguments("12", &["--jobs", "2", "--quick"]));
        let mut first = started(dir.write("hang", ""), &arguments);
        eventually(|| lines(&dir, "hung").len() == 2);
        assert_mentions(&dir.refused(&arguments), &["runs.csv", "another `calibrate measure`"]);
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", first.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(first.wait().unwrap().code(), (signal == "-INT").then_some(130));
        eventually(|| lines(&dir, "hung").iter().all(|process| has_ended(process)));

        let before = dir.read("runs.csv");
        std::fs::remove_file(dir.path("hang")).unwrap();
        dir.ok(&arguments);
        let stored: BTreeSet<_> = records(&dir.read("runs.csv")).into_iter().map(|run| run["x"].clone()).collect();
        assert!(dir.read("runs.csv").starts_with(&before) && !dir.read("runs.csv").contains("failed"));
        assert_eq!((lines(&dir, "calls").len(), stored), (12, lines(&dir, "calls").into_iter().collect()));
    }
}

#[test]
fn a_line_that_was_cut_short_is_completed_and_measured_again() {
    let dir = with_simulator(LINE);
    dir.write("candidates.csv", "x\n1\n2\n3\n").write("runs.csv", "x,t\n1,32\n2");
    let output = dir.ok(&arguments("9", &["--model", "model.toml", "--quick"]));
    assert!(dir.read("runs.csv").starts_with("x,t\n1,32\n2,\n") && dir.read("runs.csv").contains("\n2,34\n"));
    assert_mentions(&output.stderr, &["No candidate is left"]);
}

#[test]
fn a_crash_a_timeout_and_silence_are_failed_runs_whose_output_is_kept() {
    let stubborn = "(trap '' TERM; sleep 300) & echo $! > hung; wait";
    let dir = with_simulator(&format!(
        "case $1 in 1) echo 5; echo no memory >&2; exit 3;; 2) {stubborn};; 3) echo all done;; *) {LINE};; esac"
    ));
    dir.write("candidates.csv", "x\n1\n2\n3\n4\n5\n6\n");
    let output = dir.ok(&arguments("6", &["--model", "model.toml", "--timeout", "3", "--quick", "--json"]));
    assert_mentions(&dir.read("runs.csv"), &["\n1,failed\n", "\n2,timeout\n", "\n3,failed\n", "\n4,38\n"]);
    assert_mentions(
        &dir.read("runs.csv.log"),
        &["$ sh sim.sh 1", "stderr: no memory", "status: 3", "out of time", "stdout: all done"],
    );
    eventually(|| has_ended(&lines(&dir, "hung")[0]));
    let summary: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!((&summary["runs"], &summary["failed"], &summary["best"][0]["x"]), (&6.into(), &3.into(), &"4".into()));
}

#[test]
fn it_stops_and_shows_why_if_the_first_runs_all_fail() {
    let dir = with_simulator("echo $1 >> calls; echo no licence >&2; exit 1");
    assert_mentions(&dir.refused(&arguments("40", &["--jobs", "3"])), &["first 10 runs failed", "stderr: no licence"]);
    assert_eq!((lines(&dir, "calls").len(), dir.read("runs.csv").as_str()), (10, ""));
    dir.refused(&arguments("40", &["--jobs", "3"]));
    assert_eq!(lines(&dir, "calls").into_iter().collect::<BTreeSet<_>>().len(), 20, "it goes on with others");
}

#[test]
fn a_cell_is_one_argument_whatever_it_holds() {
    let cells = ["a b", "$(touch made); *", "{x}", "it's \"so\", yes", "=1+1", "#7", "--help", ""];
    let dir = with_simulator("printf '%s|%s\\n' $# \"$1\" >> calls; echo $((1 + $2))");
    let rows: String =
        cells.iter().zip(1..).map(|(cell, x)| format!("\"{}\",{x}\n", cell.replace('"', "\"\""))).collect();
    dir.write("candidates.csv", format!("the name,x\n{rows}"));
    let measure = [
        "measure",
        "candidates.csv",
        "--runs",
        "runs.csv",
        "-n",
        "20",
        "--quick",
        "--",
        "sh",
        "sim.sh",
        "<{the name}>",
        "{x}",
    ];
    dir.ok(&measure);
    dir.ok(&measure);
    assert_eq!(lines(&dir, "calls").len(), cells.len() + 1, "each once, and the best again");
    assert_eq!(
        lines(&dir, "calls").into_iter().collect::<BTreeSet<_>>(),
        cells.map(|cell| format!("2|<{cell}>")).into()
    );
    assert!(!dir.path("made").exists() && dir.read("runs.csv").contains("'=1+1"));
}

#[test]
fn json_gives_columns_that_the_model_reads_even_after_a_first_failure() {
    let dir =
        with_simulator(r#"mkdir first && exit 1; echo "{\"bytes\": $(($1 * $1)), \"ms\": $((5 + 3 * $1 * $1))}""#);
    dir.write("model.toml", MODEL.replace("* x", "* bytes"));
    dir.ok(&arguments("10", &["--model", "model.toml", "--column", "t=ms * 1000", "--quick"]));
    assert_eq!(lines(&dir, "runs.csv")[0], "x,ms,bytes");
    assert!(lines(&dir, "runs.csv")[1].ends_with(",failed,") && !dir.path(".runs.csv.waiting").exists());
    assert_close(number(&dir.card("runs")["coefficients"]["b"]["value"]), 3000.0, 1e-6);
}

#[test]
fn where_and_valid_limit_the_candidates_of_a_table_with_decimal_commas() {
    let dir = with_simulator("echo time $1 us, 9 warnings");
    dir.write("candidates.csv", "My sweep\nx;kind\n0,5;a\n1,5;a\n2,5;b\n3,5;a\n4,5;a\n");
    dir.ok(&arguments("9", &["--where", "kind == 'a'", "--valid", "x < 4", "--time", r"time (\S+)", "--quick"]));
    let runs: BTreeSet<_> = lines(&dir, "runs.csv").into_iter().collect();
    assert_eq!(runs, ["x,kind,time", "0.5,a,0.5", "1.5,a,1.5", "3.5,a,3.5"].map(str::to_owned).into());
}

#[test]
fn mistakes_are_refused_before_any_run_is_stored() {
    let dir = with_simulator(LINE);
    let refused =
        |runs, rest: &[&str]| dir.refused(&[&["measure", "candidates.csv", "-n", "3", "--runs", runs], rest].concat());
    assert_mentions(&refused("runs.csv", &["--", "sh", "sim.sh", "{xx}"]), &["`{xx}`", "The nearest is `x`"]);
    assert_mentions(&refused("runs.csv", &["--time", "(", "--", "true"]), &["no regular expression"]);
    assert_mentions(&refused("runs.csv", &["--jobs", "0", "--", "true"]), &["from 1 to 1024"]);
    assert_mentions(&refused("runs.csv", &["--", "./missing", "{x}"]), &["cannot run `./missing`"]);
    assert_mentions(&refused("candidates.csv", &["--", "true"]), &["holds the candidates"]);
    assert_eq!(dir.read("runs.csv"), "");
    for (text, cause) in [("y,time\n1,2", "no column for `x`"), ("x;time\n1;2\n", "plain CSV")] {
        dir.write("other.csv", text);
        assert_mentions(&refused("other.csv", &["--", "true"]), &[cause]);
        assert_eq!(dir.read("other.csv"), text);
    }
}
