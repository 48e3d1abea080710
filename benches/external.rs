//! How many calls does a fit of the user's own code take, and is its card that of the same formula in a model file?
//!
//! `cargo bench --bench external [-- SEEDS [exact|noisy]]` fits four cost models of ten constants to simulated runs.

#[path = "../tests/support/codes.rs"]
mod codes;

use calibrate::{Card, Settings, Status};
use codes::{Case, MODELS};

/// How far the priors are off, as factors.
const STARTS: [[f64; 2]; 2] = [[1.1, 2.0], [3.0, 10.0]];

fn median_and_most(mut counts: Vec<usize>) -> String {
    counts.sort_unstable();
    format!("{} | {}", counts[counts.len() / 2], counts[counts.len() - 1])
}

fn exact(seeds: u64) {
    println!("| Cost model | Priors off by | Within 0.1% | Median calls | Most |\n|---|---|---|---|---|");
    for (model, off) in MODELS.iter().flat_map(|model| STARTS.map(|off| (model, off))) {
        let fit = |seed| {
            let case = Case::new(model, off, 0.0, seed);
            let (card, calls) = case.fit_code(&Settings::quick());
            (case.worst_error(&card) < 1e-3, calls)
        };
        let (recovered, calls): (Vec<_>, Vec<_>) = (0..seeds).map(fit).unzip();
        let recovered = recovered.into_iter().filter(|&is_recovered| is_recovered).count();
        println!("| {} | {} to {} | {recovered} of {seeds} | {} |", model.name, off[0], off[1], median_and_most(calls));
    }
}

fn noisy(seeds: u64) {
    println!(
        "\n| Cost model | Median calls | Most | Intervals that hold | The formula's | Same status | Held-out error | The formula's |"
    );
    println!("|{}", "---|".repeat(8));
    for model in &MODELS {
        let (mut cards, mut calls) = ([Vec::new(), Vec::new()], Vec::new());
        for seed in 0..seeds {
            let case = Case::new(model, STARTS[seed as usize % 2], 0.03, seed);
            let (card, count) = case.fit_code(&Settings::default());
            let formula = case.fit_formula(&Settings::default());
            cards[0].push(card);
            cards[1].push(formula);
            calls.push(count);
        }
        let estimates = |cards: &[Card]| {
            Vec::from_iter(cards.iter().flat_map(|card| card.coefficients.values().cloned().zip(model.constants)))
        };
        let [ours, theirs] = cards.each_ref().map(|cards| estimates(cards));
        let [held, formula_held] = [&ours, &theirs].map(|all| {
            let fitted = || all.iter().filter(|(own, _)| own.status == Status::Fitted);
            let held = fitted().filter(|(own, (_, truth, _))| own.low <= Some(*truth) && Some(*truth) <= own.high);
            format!("{} of {}", held.count(), fitted().count())
        });
        let same = ours.iter().zip(&theirs).filter(|(ours, theirs)| ours.0.status == theirs.0.status).count();
        let [error, formula_error] = cards.map(|cards| {
            100.0 * cards.iter().filter_map(|card| card.metrics.main_scores().mape).sum::<f64>() / seeds as f64
        });
        let (name, calls, all) = (model.name, median_and_most(calls), ours.len());
        println!(
            "| {name} | {calls} | {held} | {formula_held} | {same} of {all} | {error:.2}% | {formula_error:.2}% |"
        );
    }
}

fn main() {
    let seeds = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(20);
    let is_only = |part: &str| std::env::args().any(|argument| argument == part);
    if !is_only("noisy") {
        exact(seeds);
    }
    if !is_only("exact") {
        noisy(seeds);
    }
}
