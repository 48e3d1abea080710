//! What a post costs with 10,000 batches stored, what a prediction costs during a refit, and how startup grows with
//! the data sets to fit.
//!
//! Each figure stands beside a baseline that is measured in turns with it, so that the ratio holds
//! on a busy machine too. The runs are generated.

#[path = "../tests/support/generate.rs"]
mod generate;
#[path = "../tests/support/service.rs"]
mod service;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use generate::PlanConstants;
use service::Service;

const STORED: usize = 10_000;
const ROUNDS: usize = 300;
const CLIENTS: usize = 8;

fn serve(project: &Path, flags: &[&str]) -> Service {
    let mut command = Command::new(env!("CARGO_BIN_EXE_calibrate"));
    Service::start(command.args(["serve", "runs"]).args(flags).current_dir(project).env_remove("CALIBRATE_TOKEN"))
}

fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

/// Prints the median and the 99th percentile of a baseline and a case.
fn compare(names: [&str; 2], mut times: [Vec<f64>; 2]) {
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    let at = |case: usize, percent: usize| times[case][times[case].len() * percent / 100];
    for (case, name) in names.iter().enumerate() {
        let count = times[case].len();
        println!(
            "{name:34} median {:6.2} ms, 99th percentile {:6.2} ms ({count} requests)",
            at(case, 50),
            at(case, 99)
        );
    }
    println!("{:34} {:.2}", "ratio of medians", at(1, 50) / at(0, 50));
}

/// Batches of `size` alternatives for one problem each.
fn batches(count: usize, size: usize) -> Vec<String> {
    let mut rng = generate::rng(1);
    let runs = PlanConstants::PRIORS.measure(&generate::plans(count, size, &mut rng), 0.02, &mut rng);
    runs.chunks(size).map(generate::csv).collect()
}

fn store(folder: &Path, batches: &[String]) {
    fs::create_dir_all(folder).unwrap();
    batches.iter().enumerate().for_each(|(index, text)| fs::write(folder.join(format!("{index}.csv")), text).unwrap());
}

fn posts() {
    let (project, batches) = (tempfile::tempdir().unwrap(), batches(STORED + ROUNDS, 4));
    let (stored, new) = batches.split_at(STORED);
    store(&project.path().join("runs/small"), &stored[..10]);
    store(&project.path().join("runs/large"), stored);
    let start = Instant::now();
    let service = serve(project.path(), &["--quick", "--starts", "1"]);
    println!("{:34} {:.2} s", "start with 10,000 batches", start.elapsed().as_secs_f64());
    service.current_card("large");
    let (names, mut times) = (["small", "large"], [Vec::new(), Vec::new()]);
    for batch in new {
        for (name, times) in names.iter().zip(&mut times) {
            times.push(milliseconds(|| service.post_runs(name, batch).is(201)));
        }
    }
    compare(["post, 10 batches stored", "post, 10,000 batches stored"], times);
    let mut spent = [0.0; 2];
    for turn in new.chunks(ROUNDS / 10) {
        for (name, spent) in names.iter().zip(&mut spent) {
            let client = || turn.iter().for_each(|batch| drop(service.post_runs(name, batch).is(201)));
            *spent += milliseconds(|| std::thread::scope(|scope| (0..CLIENTS).for_each(|_| drop(scope.spawn(client)))));
        }
    }
    let [small, large] = spent.map(|spent| (CLIENTS * ROUNDS) as f64 / spent * 1e3);
    println!("posts a second from {CLIENTS} clients: {small:.0} from 10 stored, {large:.0} from 10,000\n");
}

fn predictions() {
    let (project, batches) = (tempfile::tempdir().unwrap(), batches(40, 8));
    store(&project.path().join("runs/chip"), &batches);
    let service = serve(project.path(), &["--splits", "2"]);
    let predict = || milliseconds(|| service.post("/v1/cards/chip/predict", &batches[0]).is(200));
    let mut times = [Vec::new(), Vec::new()];
    for batch in &batches[..3] {
        service.current_card("chip");
        times[0].extend((0..ROUNDS).map(|_| predict()));
        service.post_runs("chip", batch).is(201);
        // Past the pause in which a refit waits for more runs.
        std::thread::sleep(std::time::Duration::from_millis(600));
        times[1].extend((0..ROUNDS).map(|_| predict()).take_while(|_| service.listed("chip")["status"] == "refitting"));
    }
    assert!(!times[1].is_empty(), "the refits were too short to measure anything during them");
    compare(["predict 8 rows, idle", "predict 8 rows, during a refit"], times);
}

/// From the start until every one of so many unfitted data sets has its card and report.
fn seconds_to_fit(count: usize) -> f64 {
    let (project, runs) = (tempfile::tempdir().unwrap(), batches(6, 4));
    (0..count).for_each(|index| store(&project.path().join(format!("runs/chip-{index}")), &runs));
    let fit_all = || {
        let service = serve(project.path(), &["--starts", "1", "--splits", "1", "--resamples", "0"]);
        (0..count).for_each(|index| drop(service.current_card(&format!("chip-{index}"))));
    };
    milliseconds(fit_all) / 1e3
}

fn startup() {
    let [few, many, few_again] = [30, 300, 30].map(seconds_to_fit);
    let few = few.midpoint(few_again);
    println!("\nstart with unfitted data sets: 30 in {few:.1} s, 300 in {many:.1} s, ratio {:.1}", many / few);
}

fn main() {
    posts();
    predictions();
    startup();
}
