//! How often a total's interval holds the measured sum, on held-out problems of the real data sets.
//!
//! `cargo bench --bench totals` prints its table. `CALIBRATE_CORPUS` names the folder of the timings that are
//! not shipped.

#[path = "../tests/support/folds.rs"]
mod folds;
#[path = "../tests/support/suite.rs"]
mod suite;
#[path = "../tests/support/totals.rs"]
mod totals;

use folds::Lines;
use suite::SUITE;
use totals::{Coverage, Totals};

const CHIP: &[&str] =
    &["m", "n", "k", "dtype", "math_fidelity", "in0_storage_type", "in1_storage_type", "out_storage_type"];
const COLLECTIVE: &[&str] = &["op_name", "nccl_dtype", "num_gpus", "message_size"];

/// The columns that tell a data set's problems apart; `None` for one with a single problem, or several runs a row.
fn key_of(entry: &suite::Entry) -> Option<&'static [&'static str]> {
    match entry.name {
        _ if !entry.group.is_empty() => Some(entry.group),
        "Wormhole plans" | "Blackhole plans" | "tilesim" | "ttsim" => Some(&["mt", "nt", "kt", "fp32_acc", "fidelity"]),
        "SCALE-Sim" => Some(&["m", "n", "k"]),
        "Wormhole n150" | "Blackhole p150" => Some(CHIP),
        "DDR4" => Some(&["weights", "rewritten", "appended"]),
        name if name.ends_with("GEMM") => Some(&["m", "n", "k"]),
        name if name.ends_with("NCCL") => Some(COLLECTIVE),
        _ => None,
    }
}

fn main() {
    println!("| Data set | Card | Covered: random | alike | If independent: random | alike | Relative width |");
    println!("|---|---|---|---|---|---|---|");
    for entry in &SUITE {
        let Some((key, (data, tables))) = key_of(entry).zip(entry.load()) else { continue };
        let mut settings = data.manifest().fit.settings();
        // A few problems need several splits to make enough networks.
        (settings.resamples, settings.splits) = (60, if data.times().len() < 400 { 3 } else { 1 });
        let (calibration, lines) = (calibrate::fit(&data, &settings, &()).unwrap(), Lines::read(&data, &tables));
        let mut both = [Totals::default(); 2];
        for held in calibration.folds().iter().flatten() {
            let card = lines.card_without(held, &settings);
            both[0].add_fold(&card.without_correction(), &lines, held, key);
            both[1].add_fold(&card, &lines, held, key);
        }
        for ((name, card), Totals { random, alike }) in
            [(entry.name, "formula"), ("", "corrected")].into_iter().zip(both)
        {
            let independent = |of: Coverage| of.covered_if_independent / of.networks;
            let shares = [random.share(), alike.share(), independent(random), independent(alike)];
            let shares = shares.map(|share| format!("{:.0}%", 100.0 * share)).join(" | ");
            println!("| {name} | {card} | {shares} | {:.2} |", random.relative_width / random.networks);
        }
    }
}
