//! Do the 95% intervals hold the truth 95% of the time, and does every fit find its basin?
//!
//! `cargo bench --bench coverage [-- DATA_SETS]` fits generated data sets with known constants, and
//! then cross-validates the prediction intervals of the shipped measurements. It fails if the
//! generated coverage is outside 90% to 99%.

#[path = "../tests/support/generate.rs"]
mod generate;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use calibrate::text::percent;
use calibrate::{Card, DataSet, Manifest, Model, Settings, Source, Status, Table};
use generate::PlanConstants;
use rayon::prelude::*;

const FOLDS: usize = 6;

/// How many intervals held their truth, of how many.
#[derive(Clone, Copy, Default)]
struct Tally(usize, usize);

impl Tally {
    fn add(&mut self, held: bool) {
        *self = Self(self.0 + usize::from(held), self.1 + 1);
    }

    fn share(self) -> f64 {
        self.0 as f64 / self.1 as f64
    }
}

fn table(text: String) -> Arc<Table> {
    Arc::new(Table::from_bytes("runs", text.into_bytes()).unwrap())
}

fn held_by_intervals(card: &Card, table: &Arc<Table>, times: &[f64]) -> Vec<bool> {
    let predictions = card.predict(table).unwrap();
    predictions
        .rows()
        .iter()
        .zip(times)
        .map(|(row, time)| row.interval.is_some_and(|[low, high]| (low..=high).contains(time)))
        .collect()
}

/// One data set, of a size and noise that vary with the draw: what was checked, and whether it held.
fn generated(draw: u64) -> Vec<(&'static str, bool)> {
    let mut rng = generate::rng(draw);
    let (groups, size, noise) = [(50, 8, 0.01), (30, 5, 0.01), (40, 6, 0.05), (100, 2, 0.03)][draw as usize % 4];
    let truth = PlanConstants::draw(&mut rng);
    let [runs, unseen] = [(groups, size), (25, 4)]
        .map(|(groups, size)| truth.measure(&generate::plans(groups, size, &mut rng), noise, &mut rng));
    let mut settings = Settings::default();
    // Further splits steady the held-out scores, which are not what is measured here.
    settings.splits = 1;
    let card = calibrate::fit_runs("generated", &runs, &settings).unwrap();

    let mut checks = Vec::new();
    for (name, value) in truth.named() {
        let estimate = &card.coefficients[name];
        let held = estimate.low.is_none_or(|low| low <= value) && estimate.high.is_none_or(|high| value <= high);
        match estimate.status {
            Status::Fitted => checks.push(("fitted coefficients", held)),
            Status::OneSided if estimate.low.or(estimate.high).is_some() => checks.push(("one-sided limits", held)),
            _ => {}
        }
    }
    if let Some((low, high)) = card.hardware.get("matrix_rates.HiFi4").and_then(|rate| rate.low.zip(rate.high)) {
        checks.push(("HiFi4 rates", (low..=high).contains(&(4.0 * 65536.0 / truth.c_mac))));
    }
    let times: Vec<_> = unseen.iter().map(|run| run.1).collect();
    checks.extend(
        held_by_intervals(&card, &table(generate::csv(&unseen)), &times).into_iter().map(|held| ("new runs", held)),
    );
    checks.push(("silent audits", !card.findings.iter().any(|finding| finding.kind.fails_check())));
    checks
}

/// Refits a shipped data set without each sixth of its problems, and tests the intervals on those.
fn real(source: &Source, problem: &[&str], time: &str, unit: f64) -> Tally {
    let manifest = source.manifest(&Manifest::default()).unwrap();
    let model: Model = manifest.named_model().unwrap().unwrap();
    let text = std::fs::read_to_string(&source.tables[0]).unwrap();
    let rows: Vec<BTreeMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    let keys: Vec<Vec<_>> = rows.iter().map(|row| problem.iter().map(|&column| &row[column]).collect()).collect();
    let problems: indexmap::IndexSet<_> = keys.iter().collect();
    let mut tally = Tally::default();
    for fold in 0..FOLDS {
        let is_held = |row: &usize| problems.get_index_of(&keys[*row]).unwrap() % FOLDS == fold;
        let (held, kept): (Vec<_>, Vec<_>) = (0..rows.len()).partition(is_held);
        let lines: Vec<_> = text.lines().collect();
        let part = |rows: &[usize]| {
            table(rows.iter().fold(lines[0].to_owned(), |text, row| text + "\n" + lines[row + 1]) + "\n")
        };
        let data = DataSet::from_tables(&source.name, &[part(&kept)], &model, &manifest).unwrap();
        let card = calibrate::fit(&data, &Settings::default(), &()).unwrap().card;
        let times: Vec<_> = held.iter().map(|&row| rows[row][time].parse::<f64>().unwrap() * unit).collect();
        held_by_intervals(&card, &part(&held), &times).into_iter().for_each(|held| tally.add(held));
    }
    tally
}

fn main() -> ExitCode {
    let draws = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(200);
    let mut tallies = BTreeMap::<_, Tally>::new();
    for (what, held) in (0..draws).into_par_iter().flat_map_iter(generated).collect::<Vec<_>>() {
        tallies.entry(what).or_default().add(held);
    }
    println!("{draws} generated data sets");
    for (what, tally) in &tallies {
        println!("  {what:22}{:>7} of {}", percent(tally.share()), tally.1);
    }
    println!("Held-out rows inside their prediction interval");
    let chip = (&["m", "n", "k"][..], "inference_time_avg [ns]", 1e-9);
    for (name, (problem, time, unit)) in [
        ("ttsim-wormhole", (&["mt", "nt", "kt"][..], "cycles", 1.0)),
        ("wormhole-n150", chip),
        ("blackhole-p150", chip),
        ("ddr4-2400", (&["weights", "rewritten", "appended"][..], "seconds", 1.0)),
        ("scalesim-systolic", (&["m", "n", "k"][..], "cycles", 1.0)),
    ] {
        let source = Source::folder(format!("{}/measurements/{name}", env!("CARGO_MANIFEST_DIR")).as_ref()).unwrap();
        let tally = real(&source, problem, time, unit);
        println!("  {name:22}{:>7} of {}", percent(tally.share()), tally.1);
    }
    let holds = ["fitted coefficients", "new runs"].iter().all(|what| (0.90..=0.99).contains(&tallies[what].share()));
    ExitCode::from(u8::from(!holds))
}
