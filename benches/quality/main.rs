//! The quality suite: held-out scores on every real data set, beside the baselines, XGBoost and LightGBM.
//!
//! `cargo bench --bench quality [-- [--only=card|peers] [--seed=N] [NAME...]]` prints its tables, and
//! fails if ranking or the correction has made any data set's fit worse, if a peer is ahead, if a card overstates
//! itself on other problems, or if `p_best` and the intervals are no probabilities. `PYTHON` names an interpreter that has
//! `benches/requirements.txt`, and `CALIBRATE_CORPUS` the folder of the timings that are not shipped.
//!
//! A peer is ahead if it wins by over a tenth of a point and a twentieth of its score. It does on Kernel Tuner and raw TTNN, so
//! the full suite fails there. The suite takes about half an hour, most of it for the peers. Without the corpus it runs the
//! shipped data sets.

#[path = "../../tests/support/folds.rs"]
mod folds;
#[path = "../../tests/support/outside.rs"]
mod outside;
mod peers;
#[path = "../../tests/support/suite.rs"]
mod suite;
#[path = "../../tests/support/totals.rs"]
mod totals;
#[path = "../../tests/support/winners.rs"]
mod winners;

use std::process::ExitCode;
use std::time::Instant;

use calibrate::Scores;
use calibrate::internal::Validated;
use calibrate::internal::text::percent;
use suite::{Entry, RAW, SPLIT, SUITE};
use winners::{BANDS, Outcomes, held_out_outcomes};

/// The peers are compared over this many seeds.
const SEEDS: u64 = 3;

fn print_row(data_set: &str, fit: &str, scores: &Scores) {
    let cells = [scores.regret, scores.regret_top_5, scores.pair_accuracy, scores.mape];
    let cells = cells.map(|score| score.map(percent).unwrap_or_default());
    println!("| {data_set} | {fit} | {} |", cells.join(" | "));
}

fn print_scores(title: &str, held_out: &Validated, is_drafted: bool) {
    let baselines = &held_out.baselines;
    let rows = [
        ("corrected", baselines.formula.and(Some(held_out.scores))),
        ("formula", Some(held_out.formula_scores())),
        ("error-only fit", Some(baselines.error_only).filter(|scores| scores.regret.is_some() && !is_drafted)),
        ("priors", Some(baselines.priors).filter(|_| !is_drafted)),
        ("best single", baselines.best_single.filter(|_| !is_drafted)),
    ];
    for (index, (fit, scores)) in rows.into_iter().filter_map(|(fit, scores)| Some((fit, scores?))).enumerate() {
        print_row(if index == 0 { title } else { "" }, fit, &scores);
    }
}

/// The row of a table that sets a corrected card beside its formula on the larger half of the problems.
fn larger_row(name: &str, larger: &Validated) -> Option<String> {
    let (ours, formula) = (larger.scores, larger.baselines.formula?);
    let cells =
        [ours.regret, formula.regret, ours.mape, formula.mape].map(|score| score.map(percent).unwrap_or_default());
    Some(format!("| {name} | {} |", cells.join(" | ")))
}

fn print_outcomes(all: &[(String, Outcomes)]) {
    println!(
        "\n| Card | In the interval | `p_best` | Rows | Mean `p_best` | Share that won |\n|---|---|---|---|---|---|"
    );
    for (name, Outcomes { bands, covered, .. }) in all {
        for (index, band) in bands.iter().enumerate().filter(|(_, band)| band.rows > 0) {
            let start = index.checked_sub(1).map_or(0.0, |below| BANDS[below]);
            let [expected, won] = [band.expected, band.won].map(|sum| sum / band.rows as f64);
            let digits = if index == 0 { 3 } else { 2 };
            let card = if index == 0 { format!("{name} | {}", percent(*covered)) } else { " | ".to_owned() };
            println!("| {card} | {start} to {} | {} | {expected:.digits$} | {won:.digits$} |", BANDS[index], band.rows);
        }
    }
}

/// Prints the tables of the card's own scores, and returns the rules that it breaks.
fn check_cards(entries: &[&Entry], seed: u64) -> Vec<String> {
    let (mut faults, mut checked, mut larger, mut outcomes) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    println!("| Data set | Fit | Regret | Top-5 regret | Pair accuracy | Mean error |\n|---|---|---|---|---|---|");
    for entry in entries.iter().filter(|entry| !entry.has_split) {
        let began = Instant::now();
        let (data, tables) = entry.load().expect("it has a source");
        let mut settings = data.manifest().fit.settings();
        settings.seed = seed;
        let calibration = calibrate::fit(&data, &settings, &()).unwrap();
        let (metrics, is_drafted) = (&calibration.card.metrics, calibration.card.drafted);
        let (held_out, mut own_faults) = (metrics.held_out.as_ref().unwrap(), suite::faults(metrics));
        let title = format!("**{}**, {} runs, {:.0} s", entry.name, data.times().len(), began.elapsed().as_secs_f64());
        print_scores(&title, held_out, is_drafted);
        let met = outside::check(entry, seed).expect("it was loaded above");
        own_faults.extend(met.faults());
        let cells = [met.claimed, met.claimed_at_most, met.error, met.covered, met.covered_error].map(percent);
        checked.push(format!("| {} | {} |", entry.name, cells.join(" | ")));
        larger.extend(metrics.extrapolated.as_ref().and_then(|scores| larger_row(entry.name, scores)));
        if !entry.group.is_empty() && !is_drafted {
            let both = held_out_outcomes(&calibration, &tables, entry.group, &settings);
            if !both.iter().all(Outcomes::are_as_promised) {
                own_faults.push("rows do not win, or lie in their intervals, as often as the card says");
            }
            outcomes.extend(
                ["corrected", "formula"].map(|card| format!("**{}**, {card}", entry.name)).into_iter().zip(both),
            );
        }
        faults.extend(own_faults.into_iter().map(|fault| format!("{}: {fault}", entry.name)));
    }
    println!("\n| Larger half of | Regret, corrected | By the formula | Mean error, corrected | By the formula |");
    println!("|---|---|---|---|---|\n{}", larger.join("\n"));
    if !outcomes.is_empty() {
        print_outcomes(&outcomes);
    }
    println!("\n| On other problems | Claimed error | At most | Met | In the interval | Its standard error |");
    println!("|---|---|---|---|---|---|\n{}", checked.join("\n"));
    faults
}

/// The same for the table of the peers.
fn check_peers(entries: &[&Entry], seed: u64) -> Result<Vec<String>, String> {
    println!("\n{}", peers::HEADER);
    let mut faults = Vec::new();
    for entry in entries {
        let (row, ahead) = peers::compare(entry, seed..seed + SEEDS)?;
        println!("{row}");
        faults.extend(ahead.into_iter().map(|fault| format!("{}: {fault}", entry.name)));
    }
    Ok(faults)
}

fn main() -> Result<ExitCode, String> {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument.starts_with("--"));
    let is_named = |entry: &Entry, name: &String| entry.name.eq_ignore_ascii_case(name);
    let mut entries: Vec<_> = SUITE.iter().chain(&RAW).chain(&SPLIT).collect();
    if let Some(name) = names.iter().find(|name| !entries.iter().any(|entry| is_named(entry, name))) {
        let known: Vec<_> = entries.iter().map(|entry| entry.name).collect();
        return Err(format!("The suite has no `{name}`. It has {}.", known.join(", ")));
    }
    entries.retain(|entry| names.is_empty() || names.iter().any(|name| is_named(entry, name)));
    let (entries, skipped): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.source().is_some());
    let value = |name: &str| flags.iter().find_map(|flag| flag.strip_prefix(name));
    let seed = value("--seed=").unwrap_or("0");
    let seed = seed.parse().map_err(|_| format!("The seed `{seed}` is no whole number."))?;
    let faults = match value("--only=") {
        None => [check_cards(&entries, seed), check_peers(&entries, seed)?].concat(),
        Some("card") => check_cards(&entries, seed),
        Some("peers") => check_peers(&entries, seed)?,
        Some(other) => return Err(format!("`--only` takes `card` or `peers`, not `{other}`.")),
    };
    if !skipped.is_empty() {
        let names: Vec<_> = skipped.iter().map(|entry| entry.name).collect();
        eprintln!("Skipped, since CALIBRATE_CORPUS is not set: {}", names.join(", "));
    }
    faults.iter().for_each(|fault| eprintln!("{fault}"));
    Ok(ExitCode::from(u8::from(!faults.is_empty())))
}
