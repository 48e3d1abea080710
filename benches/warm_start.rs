//! Fits 20 random runs of a GPU, cold and from another card, and scores each fit on all of that GPU's runs.
//!
//! `cargo bench --bench warm_start` prints the mean errors. It fails if a start is clearly worse than none: by over two
//! standard errors of the paired difference, and by over a twentieth of the error.

#[path = "../tests/support/replay.rs"]
mod replay;

use std::process::ExitCode;

use calibrate::{Card, Manifest, Settings};
use rand::SeedableRng;
use rayon::prelude::*;
use replay::{Replay, data_set, example, in_corpus, raw};

const SEEDS: u64 = 20;
const RUNS: usize = 20;

fn settings(correct: bool) -> Settings {
    let mut settings = Settings::quick();
    settings.correct = correct;
    settings
}

/// A card whose constants are another's, each moved up to thirtyfold.
fn scrambled(card: &Card) -> Card {
    let mut card = card.clone();
    for (estimate, factor) in card.coefficients.values_mut().zip([30.0, 0.1, 5.0, 0.033, 0.3].into_iter().cycle()) {
        estimate.value *= factor;
    }
    card
}

/// Prints one row, and says whether the start was clearly worse.
fn compare(name: &str, path: &str, measured: &str, manifest: &Manifest, start: &Card) -> bool {
    let (table, all) = (Replay::read(&in_corpus(path), measured, &[], &[]), data_set(&in_corpus(path), manifest));
    let errors = |seed: u64, settings: &Settings| {
        let rows = rand::seq::index::sample(&mut rand_chacha::ChaCha8Rng::seed_from_u64(seed), table.times.len(), RUNS);
        let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
        std::fs::write(&file, table.text(&rows.into_vec())).unwrap();
        let data = data_set(file.path(), manifest);

        [calibrate::fit(&data, settings, &()), calibrate::fit_from(Some(start), &data, settings, &())]
            .map(|fit| fit.unwrap().card.score(&all).unwrap().mape.unwrap())
    };
    let mut is_worse = false;
    print!("| {name} |");
    for settings in [false, true].map(settings) {
        let pairs: Vec<_> = (0..SEEDS).into_par_iter().map(|seed| errors(seed, &settings)).collect();
        let [cold, warm] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<f64>() / SEEDS as f64);
        let squares: f64 = pairs.iter().map(|pair| (pair[1] - pair[0] - (warm - cold)).powi(2)).sum();
        is_worse |= warm - cold > (2.0 * (squares / (SEEDS * (SEEDS - 1)) as f64).sqrt()).max(0.05 * cold);
        print!(" {:.1}% | {:.1}% |", 100.0 * cold, 100.0 * warm);
    }
    println!("{}", if is_worse { " clearly worse" } else { "" });
    is_worse
}

fn main() -> ExitCode {
    let card = |path: &str, manifest: &Manifest| {
        calibrate::fit(&data_set(&in_corpus(path), manifest), &settings(true), &()).unwrap().card
    };
    let gpu = |name: &str| format!("aiconfigurator/gemm_bf16_{}_sxm.csv.gz", name.to_lowercase());
    let mut roofline = Manifest::default();
    roofline.model = Some(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/aiconfigurator_gemm.toml").to_owned());
    println!("| Start | Formula, cold | from the card | Corrected, cold | from the card |\n|---|--:|--:|--:|--:|");

    let mut is_worse = false;
    for (old, new) in [("H100", "H200"), ("H100", "A100"), ("A100", "H100")] {
        is_worse |= compare(&format!("{old} to {new}"), &gpu(new), "latency", &roofline, &card(&gpu(old), &roofline));
    }
    is_worse |= compare(
        "Scrambled H100 to H200",
        &gpu("H200"),
        "latency",
        &roofline,
        &scrambled(&card(&gpu("H100"), &roofline)),
    );
    let (old, new) = ("kernel-tuner/gemm_rtx_3090.csv.gz", "tuning-spaces/gemm_rtx_2080_ti.csv.gz");
    for (name, manifest) in [("GEMM space", example("kernel-tuner")), ("GEMM space, drafted", raw("time", &[]))] {
        let start = card(old, &manifest);
        is_worse |= compare(&format!("{name}: 3090 to 2080 Ti"), new, "time", &manifest, &start);
        is_worse |= compare(&format!("{name}: scrambled"), new, "time", &manifest, &scrambled(&start));
    }
    ExitCode::from(u8::from(is_worse))
}
