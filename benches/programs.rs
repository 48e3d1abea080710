//! A chip that was never measured, and fits to whole programs' totals.
//!
//! `cargo bench --bench programs [-- chips|totals|cost]` prints its figures, and fails if one misses its limit.
//! The runs are simulated by tilesim or, for the cost, generated from known constants.

#[path = "../tests/support/family.rs"]
mod family;
#[path = "../tests/support/generate.rs"]
mod generate;
#[path = "../tests/support/simulated.rs"]
mod simulated;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use calibrate::internal::text::percent;
use calibrate::{DataSet, Manifest, Settings, SideTable, Table};
use generate::PlanConstants;
use simulated::tilesim::hardware::Hardware;

const SEEDS: u64 = 5;
const PLANS_ON_A_CHIP: usize = 240;

/// Each chip in turn is priced by a card of the other three, on plans that no card saw.
fn chips() -> bool {
    println!(
        "| New chip | Mean error | Regret | Its 95% intervals hold | `metrics.new_chip` of all four |\n|---|---|---|---|---|"
    );
    let (chips, mut errors) = (family::chips(), Vec::new());
    let runs = |seed: u64| {
        let own = |(index, (name, chip)): (u64, &(&'static str, Hardware))| {
            (*name, simulated::runs(chip, PLANS_ON_A_CHIP, seed + index))
        };
        Vec::from_iter((0..).zip(&chips).map(own))
    };
    let (measured, new) = (runs(0), runs(100));
    let claimed = family::fit_family(&family::of_chips(&measured)).metrics.new_chip.unwrap();
    for (index, (name, runs)) in new.iter().enumerate() {
        let mut others = measured.clone();
        others.remove(index);
        let (card, rows) = (family::fit_family(&family::of_chips(&others)), family::of_chips(&new[index..=index]));
        let (error, held) = family::error_and_coverage(&card, &rows, &family::joining_data_sheets(), runs);
        let mut manifest = family::joining_data_sheets();
        manifest.chip = Some("chip".to_owned());
        let scores = card.score(&DataSet::from_table(name, &family::table(name, &rows), &manifest).unwrap()).unwrap();
        let cells = [Some(error), scores.regret, Some(held), claimed.chips[*name].mape].map(percent);
        println!("| {name} | {} |", cells.join(" | "));
        errors.push(error);
    }
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    println!("| All | {} | | | {} |\n", percent(mean), percent(claimed.scores.mape));
    mean <= 0.06
}

/// Single plans, priced by a card of 60 totals of 30 plans each.
fn totals() -> bool {
    println!(
        "| Seed | Single plans' mean error | Their intervals hold | Held-out totals' mean error |\n|---|---|---|---|"
    );
    let chip = Hardware::default();
    let error_of = |seed: u64| {
        let card =
            family::fit_totals(&family::programs(&simulated::runs(&chip, 60 * 30, seed), 30), &Settings::default());
        let new = simulated::runs(&chip, 400, 100 + seed);
        let rows = family::labelled(&new, "program", |_| "new".to_owned());
        let (error, held) = family::error_and_coverage(&card, &rows, &Manifest::default(), &new);
        println!("| {seed} | {} | {} | {} |", percent(error), percent(held), percent(card.metrics.main_scores().mape));
        error
    };
    let mean = (0..SEEDS).map(error_of).sum::<f64>() / SEEDS as f64;
    println!("| All | {} | | |\n", percent(mean));
    mean <= 0.05
}

/// One fit in a process of its own, so that its peak memory can be read. Prints its seconds and megabytes.
fn fit_alone(folder: &Path, is_of_totals: bool, is_quick: bool) {
    let (mut manifest, started) = (Manifest::default().with_model(&generate::model()), Instant::now());
    if is_of_totals {
        (manifest.totals, manifest.by) = (Some(SideTable::file(folder.join("totals.csv"))), Some("program".to_owned()));
    }
    let table = Table::read(folder.join(if is_of_totals { "rows.csv" } else { "runs.csv" })).unwrap();
    let settings = if is_quick { Settings::quick() } else { Settings::default() };
    calibrate::fit(&DataSet::from_table("generated", &table.into(), &manifest).unwrap(), &settings, &()).unwrap();
    let status = std::fs::read_to_string("/proc/self/status").expect("peak memory is read as Linux gives it");
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    println!("{} {}", started.elapsed().as_secs_f64(), peak.unwrap() / 1024.0);
}

/// 1,000 programs of 1,000 rows, against the same million rows each with its own time.
fn cost() -> bool {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), generate::rng(0));
    let runs = PlanConstants::draw(&mut rng).measure(&generate::plans(100_000, 10, &mut rng), 0.02, &mut rng);
    let [rows, totals] = family::programs(&runs, 1000);
    for (name, csv) in [
        ("rows", rows),
        ("totals", totals),
        ("runs", family::labelled(&runs, "program", |run| format!("p{}", run / 1000))),
    ] {
        std::fs::write(folder.path().join(format!("{name}.csv")), csv).unwrap();
    }
    drop(runs);
    let measured = |kind: &str, effort: &str| {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["fit", kind, effort])
            .arg(folder.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Vec::from_iter(
            String::from_utf8(output.stdout).unwrap().split_whitespace().map(|figure| figure.parse::<f64>().unwrap()),
        )
    };
    println!("| Fit | A million runs | 1,000 totals of them | Time ratio | Memory ratio |\n|---|---|---|---|---|");
    let is_within = |effort: &str| {
        let [plain, totals] = ["runs", "totals"].map(|kind| measured(kind, effort));
        let [time, memory] = [0, 1].map(|figure| totals[figure] / plain[figure]);
        let [plain, totals] = [plain, totals].map(|own| format!("{:.1} s, {:.0} MB", own[0], own[1]));
        println!("| {effort} | {plain} | {totals} | {time:.2} | {memory:.2} |");
        time.max(memory) <= 2.0
    };
    !["full", "quick"].map(is_within).contains(&false)
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [_, kind, effort, folder] = &arguments[..] {
        fit_alone(folder.as_ref(), kind == "totals", effort == "quick");
        return ExitCode::SUCCESS;
    }
    let parts = [("chips", chips as fn() -> bool), ("totals", totals), ("cost", cost)];
    let chosen = parts.iter().filter(|(name, _)| arguments.is_empty() || arguments.iter().any(|own| own == name));
    if Vec::from_iter(chosen.map(|(_, part)| part())).contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
