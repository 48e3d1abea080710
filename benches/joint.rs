//! What streams, matmuls and busy counters add to 60 plans, on chips that tilesim simulates. docs/quality.md quotes it.

#[path = "../tests/support/simulated.rs"]
mod simulated;

use std::sync::Arc;

use calibrate::{Card, DataSet, Demand, FindingKind, Manifest, Settings, Table};
use simulated::tilesim::hardware::Hardware;
use simulated::tilesim::stream::Stream;
use simulated::tilesim::{kernels, sample};
use simulated::{Claim, DESIGNS};

const PLANS: usize = 60;
const CHIPS_OF_A_DESIGN: usize = 2;

fn csv<R: calibrate::Row>(runs: &[(R, f64)]) -> String {
    let mut text = Vec::new();
    calibrate::write_csv(&mut text, runs).unwrap();
    String::from_utf8(text).unwrap()
}

/// The plans' table, without and with their counters.
fn plans(chip: &Hardware, seed: u64) -> [String; 2] {
    let plans = sample::plans(chip, PLANS, seed);
    let timings: Vec<_> = plans.iter().map(|plan| kernels::time(plan, chip)).collect();
    let times =
        csv(&Vec::from_iter(plans.iter().zip(&timings).map(|(plan, timing)| (plan.quantities(chip), timing.cycles))));
    let busy: Vec<_> =
        timings.iter().map(|timing| serde_json::to_value(timing.busy).unwrap().as_object().unwrap().clone()).collect();
    let cells = busy.iter().map(|busy| Vec::from_iter(busy.values().map(ToString::to_string)));
    let cells = std::iter::once(busy[0].keys().cloned().collect()).chain(cells);
    let with_counters = times.lines().zip(cells).map(|(row, cells)| format!("{row},{}\n", cells.join(","))).collect();
    [times, with_counters]
}

fn streams(chip: &Hardware, seed: u64) -> String {
    let timed = |stream: Stream| {
        let [weights, rewritten, appended] =
            [stream.weights, stream.rewritten, stream.appended].map(|bytes| bytes as f64);
        let demand = Demand { weights, rewritten, appended, ..Demand::default() };
        (demand.at_peak(chip.dram.peak_bytes_per_s), stream.time(chip).cycles / chip.clock_hz)
    };
    csv(&Vec::from_iter(sample::streams(30, seed).into_iter().map(timed)))
}

fn gemms(chip: &Hardware, seed: u64) -> String {
    let rows = sample::gemms(chip, 32, seed).into_iter().map(|gemm| gemm.row(chip) + "\n");
    rows.fold(format!("{}\n", simulated::tilesim::gemm::HEADER), |table, row| table + &row)
}

fn fit(tables: Vec<String>) -> Card {
    let tables: Vec<_> =
        tables.into_iter().map(|text| Arc::new(Table::from_bytes("runs", text.into_bytes()).unwrap())).collect();
    let (mut manifest, mut settings) = (Manifest::default(), Settings::default());
    (manifest.joint, settings.splits) = (Some(true), 0);
    let data = DataSet::from_all("tilesim", &tables, &manifest).unwrap().remove(0).unwrap();
    calibrate::fit(&data, &settings, &()).unwrap().card
}

fn main() {
    let mut cards: [Vec<(Card, Hardware)>; 3] = Default::default();
    for (design, seed) in DESIGNS.into_iter().flat_map(|design| std::iter::repeat_n(design, CHIPS_OF_A_DESIGN)).zip(0..)
    {
        let mut chip = simulated::chip(design, seed);
        let [times, with_counters] = plans(&chip, seed);
        let cases = [vec![times.clone()], vec![times, streams(&chip, seed), gemms(&chip, seed)], vec![with_counters]];
        // The rates that are compared are those of the plans.
        let fidelities: Vec<_> = sample::plans(&chip, PLANS, seed).iter().map(|plan| plan.problem.fidelity).collect();
        chip.matrix_rates.retain(|fidelity, _| fidelities.contains(fidelity));
        cards.iter_mut().zip(cases).for_each(|(cards, tables)| cards.push((fit(tables), chip.clone())));
    }
    println!(
        "| 60 plans | Rates within 3% | `Measured` | Their intervals hold | Error of `c_pack` | Of the four constants | Disagreements |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (name, cards) in ["Alone", "With 30 streams and 32 matmuls", "With their counters"].into_iter().zip(cards) {
        let claims = |of: fn(&Card, &Hardware) -> Vec<Claim>| {
            Vec::from_iter(cards.iter().flat_map(|(card, chip)| of(card, chip)))
        };
        let (rates, constants) = (claims(simulated::rates), claims(simulated::constants));
        let (close, (held, intervals)) =
            (rates.iter().filter(|rate| rate.error <= 0.03).count(), simulated::held(&rates));
        let pack: f64 = cards
            .iter()
            .map(|(card, chip)| (card.coefficients["c_pack"].value / chip.compute.pack_tile - 1.0).abs())
            .sum();
        let disagrees =
            |(card, _): &&(Card, _)| card.findings.iter().any(|finding| finding.kind == FindingKind::Disagreement);
        println!(
            "| {name} | {close} of {} | {} | {held} of {intervals} | {:.1}% | {:.1}% | {} of {} |",
            rates.len(),
            simulated::determined(&rates),
            100.0 * pack / cards.len() as f64,
            100.0 * simulated::mean_error(&constants),
            cards.iter().filter(disagrees).count(),
            cards.len(),
        );
    }
}
