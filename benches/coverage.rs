//! Do the 95% intervals hold the truth 95% of the time, and does every fit find its basin?
//!
//! `cargo bench --bench coverage [-- DATA_SETS]` fits generated data sets with known constants, under
//! several kinds of noise and down to four runs. It then cross-validates the prediction intervals of the
//! shipped measurements. It fails if any generated coverage is under 90%, or over 99% for many clean runs.

#[path = "../tests/support/generate.rs"]
mod generate;
#[path = "../tests/support/simple.rs"]
mod simple;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::sync::Arc;

use calibrate::internal::text::percent;
use calibrate::{Card, DataSet, Manifest, Model, Settings, Source, Status, Table};
use generate::PlanConstants;
use rand::Rng;
use rayon::prelude::*;
use simple::{LINE, Noise, ROOFLINE};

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

/// What is checked, in the order of [`HEADINGS`].
#[derive(Clone, Copy)]
enum Check {
    Fitted,
    OneSided,
    NewRun,
    Rate,
    SilentAudit,
}

const HEADINGS: [&str; 5] = ["`fitted` intervals", "`one_sided` limits", "New runs", "HiFi4 rates", "Silent audits"];

/// What was checked, and whether it held.
type Checks = Vec<(Check, bool)>;

fn settings(quick: bool) -> Settings {
    let mut settings = Settings::default();
    // Further splits steady the held-out scores, which are not what is measured here.
    (settings.splits, settings.quick) = (1, quick);
    settings
}

fn check(card: &Card, truth: &[(&str, f64)], unseen: &Arc<Table>, times: &[f64]) -> Checks {
    let mut checks = Vec::new();
    for &(name, value) in truth {
        let estimate = &card.coefficients[name];
        let held = estimate.low.is_none_or(|low| low <= value) && estimate.high.is_none_or(|high| value <= high);
        match estimate.status {
            Status::Fitted => checks.push((Check::Fitted, held && estimate.low.and(estimate.high).is_some())),
            Status::OneSided if estimate.low.or(estimate.high).is_some() => checks.push((Check::OneSided, held)),
            _ => {}
        }
    }
    if card.uncertainty.is_some() {
        checks.extend(held_by_intervals(card, unseen, times).into_iter().map(|held| (Check::NewRun, held)));
    }
    checks
}

/// One data set of plans, of a size and spread of noise that vary with the draw.
fn plans(draw: u64, noise: fn(f64) -> Noise, quick: bool) -> Checks {
    let mut rng = generate::rng(draw);
    let (groups, size, spread) = [(50, 8, 0.01), (30, 5, 0.01), (40, 6, 0.05), (100, 2, 0.03)][draw as usize % 4];
    let (truth, noise) = (PlanConstants::draw(&mut rng), noise(spread));
    let [runs, unseen] = [(groups, size), (25, 4)].map(|(groups, size)| {
        let plans = generate::plans(groups, size, &mut rng).into_iter();
        plans.map(|plan| (plan, truth.cycles(&plan) * noise.draw(&mut rng))).collect::<Vec<_>>()
    });
    let card = generate::fit(&runs, &settings(quick));
    let times: Vec<_> = unseen.iter().map(|run| run.1).collect();
    let mut checks = check(&card, &truth.named(), &table(generate::csv(&unseen)), &times);
    if let Some((low, high)) = card.hardware.get("matrix_rates.HiFi4").and_then(|rate| rate.low.zip(rate.high)) {
        checks.push((Check::Rate, (low..=high).contains(&(4.0 * 65536.0 / truth.c_mac))));
    }
    if matches!(noise, Noise::Normal(_)) {
        checks.push((Check::SilentAudit, !card.findings.iter().any(|finding| finding.kind.fails_check())));
    }
    checks
}

/// A roofline or a line, with a number of runs and a spread of noise that vary with the draw.
fn small(draw: u64, runs: RangeInclusive<usize>, noise: fn(f64) -> Noise, quick: bool) -> Checks {
    let mut rng = generate::rng(draw);
    let (model, noise) = (&[ROOFLINE, LINE][draw as usize % 2], noise(rng.random_range(0.01..0.05)));
    let [runs, unseen] = [rng.random_range(runs), 100].map(|runs| model.measure(runs, noise, &mut rng));
    let card = model.fit(&runs, &model.fair_offsets(&mut rng), &settings(quick));
    check(&card, model.truth, &unseen.table, &unseen.times)
}

fn stragglers(spread: f64) -> Noise {
    Noise::Stragglers { spread, share: 0.1, factor: 1.5 }
}

type Scenario = (&'static str, fn(u64) -> Checks);

const SCENARIOS: [Scenario; 10] = [
    ("Plans, normal noise", |draw| plans(draw, Noise::Normal, false)),
    ("Plans, heavy-tailed noise", |draw| plans(draw, Noise::HeavyTailed, false)),
    ("Plans, stragglers", |draw| plans(draw, stragglers, false)),
    ("Plans, normal noise, `--quick`", |draw| plans(draw, Noise::Normal, true)),
    ("80 runs, stragglers", |draw| small(draw, 80..=80, stragglers, false)),
    ("4 to 6 runs, normal noise", |draw| small(draw, 4..=6, Noise::Normal, false)),
    ("7 to 12 runs, normal noise", |draw| small(draw, 7..=12, Noise::Normal, false)),
    ("13 to 30 runs, normal noise", |draw| small(draw, 13..=30, Noise::Normal, false)),
    ("4 to 30 runs, heavy-tailed noise", |draw| small(draw, 4..=30, Noise::HeavyTailed, false)),
    ("4 to 30 runs, normal noise, `--quick`", |draw| small(draw, 4..=30, Noise::Normal, true)),
];

/// Prints a scenario's row, and returns its tallies.
fn run((name, checks): Scenario, draws: u64) -> [Tally; HEADINGS.len()] {
    let mut tallies = [Tally::default(); HEADINGS.len()];
    for (what, held) in (0..draws).into_par_iter().flat_map_iter(checks).collect::<Vec<_>>() {
        tallies[what as usize].add(held);
    }
    let cell =
        |tally: Tally| if tally.1 == 0 { String::new() } else { format!("{} of {}", percent(tally.share()), tally.1) };
    println!("| {name} | {} |", tallies.map(cell).join(" | "));
    tallies
}

/// Refits a shipped data set without each sixth of its problems, and tests the intervals on those: the card's, and
/// its formula's.
fn real(source: &Source, problem: &[&str], time: &str, unit: f64) -> [Tally; 2] {
    let manifest = source.manifest(&Manifest::default()).unwrap();
    let data = source.load(&Manifest::default()).unwrap().remove(0).unwrap();
    // Of a joint card's runs, the first kind's alone.
    let (model, text): (Model, _) = (data.model().clone(), std::fs::read_to_string(data.tables()[0].name()).unwrap());
    let rows: Vec<BTreeMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    let keys: Vec<Vec<_>> = rows.iter().map(|row| problem.iter().map(|&column| &row[column]).collect()).collect();
    let problems: indexmap::IndexSet<_> = keys.iter().collect();
    let mut tallies = [Tally::default(); 2];
    for fold in 0..FOLDS {
        let is_held = |row: &usize| problems.get_index_of(&keys[*row]).unwrap() % FOLDS == fold;
        let (held, kept): (Vec<_>, Vec<_>) = (0..rows.len()).partition(is_held);
        let lines: Vec<_> = text.lines().collect();
        let part = |rows: &[usize]| {
            table(rows.iter().fold(lines[0].to_owned(), |text, row| text + "\n" + lines[row + 1]) + "\n")
        };
        let data = DataSet::from_tables(&source.name, &[part(&kept)], &model, &manifest).unwrap();
        let card = calibrate::fit(&data, &manifest.fit.settings(), &()).unwrap().card;
        let times: Vec<_> = held.iter().map(|&row| rows[row][time].parse::<f64>().unwrap() * unit).collect();
        for (tally, card) in tallies.iter_mut().zip([&card, &card.without_correction()]) {
            held_by_intervals(card, &part(&held), &times).into_iter().for_each(|held| tally.add(held));
        }
    }
    tallies
}

fn main() -> ExitCode {
    let draws = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(200);
    println!("| {draws} data sets of | {} |\n|{}", HEADINGS.join(" | "), "---|".repeat(HEADINGS.len() + 1));
    let rows = SCENARIOS.map(|scenario| run(scenario, draws));
    let is_too_narrow = rows.iter().any(|row| {
        let must_hold = [Check::Fitted, Check::OneSided, Check::NewRun];
        row[Check::Fitted as usize].1 == 0 || must_hold.iter().any(|&check| row[check as usize].share() < 0.9)
    });
    let is_too_wide = [Check::Fitted, Check::NewRun].iter().any(|&check| rows[0][check as usize].share() > 0.99);
    println!("Held-out rows inside their prediction interval");
    let plans = (&["mt", "nt", "kt"][..], "cycles", 1.0);
    let chip = (&["m", "n", "k"][..], "inference_time_avg [ns]", 1e-9);
    for (name, (problem, time, unit)) in [
        ("wormhole-plans", plans),
        ("tilesim", plans),
        ("ttsim-wormhole", plans),
        ("wormhole-n150", chip),
        ("blackhole-p150", chip),
        ("ddr4-2400", (&["weights", "rewritten", "appended"][..], "seconds", 1.0)),
        ("scalesim-systolic", (&["m", "n", "k"][..], "cycles", 1.0)),
    ] {
        let source = Source::folder(format!("{}/measurements/{name}", env!("CARGO_MANIFEST_DIR")).as_ref()).unwrap();
        let [card, formula] = real(&source, problem, time, unit);
        println!(
            "  {name:22}{:>7} of {}; by the formula alone, {}",
            percent(card.share()),
            card.1,
            percent(formula.share())
        );
    }
    ExitCode::from(u8::from(is_too_narrow || is_too_wide))
}
