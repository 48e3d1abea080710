//! The quality suite: held-out scores on every real data set, beside the baselines and XGBoost.
//!
//! `cargo bench --bench quality [-- [--no-xgboost] [--seed=N] [NAME...]]` prints the manual's tables, and
//! fails if ranking has made any data set's fit worse, or if `p_best` is no probability.
//! `PYTHON` names an interpreter that has
//! `benches/requirements.txt`, and `CALIBRATE_CORPUS` the folder of the timings that are not shipped.

#[path = "../tests/support/suite.rs"]
mod suite;
#[path = "../tests/support/winners.rs"]
mod winners;

use std::io::Seek;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use calibrate::text::percent;
use calibrate::{Calibration, Scores};
use serde_json::json;
use suite::{Entry, SUITE};
use winners::{BANDS, Band, held_out_wins};

/// XGBoost's scores on the card's own folds, with whichever target gives it the lower error.
fn xgboost(entry: &Entry, calibration: &Calibration, tables: &[PathBuf]) -> Result<Scores, String> {
    let data = calibration.data;
    let rows = (0..data.times().len()).map(|run| data.input_rows(run)[0]).map(|row| [row.table, row.row, row.block]);
    let request = json!({
        "tables": tables,
        "rows": rows.collect::<Vec<_>>(),
        "times": data.times(),
        "splits": calibration.folds(),
        "unknown": entry.unknown,
        "size": entry.size,
    });
    let mut input = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut input, request.to_string().as_bytes()).and_then(|()| input.rewind()).unwrap();
    let python = std::env::var("PYTHON").unwrap_or_else(|_| "python3".to_owned());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/trees.py");
    let output = Command::new(&python).arg(script).stdin(input).stderr(Stdio::inherit()).output();
    let by_target: Option<Vec<Vec<Vec<f64>>>> =
        output.ok().and_then(|output| serde_json::from_slice(&output.stdout).ok());
    let scores = by_target.iter().flatten().map(|splits| calibration.score_held_out(splits));
    scores.reduce(|best, next| if next.mape < best.mape { next } else { best }).ok_or(format!(
        "`{python}` could not run XGBoost. Run `pip install -r benches/requirements.txt`, or add `-- --no-xgboost`."
    ))
}

fn print_row(data_set: &str, fit: &str, scores: &Scores) {
    let cells = [scores.regret, scores.regret_top_5, scores.pair_accuracy, scores.mape];
    let cells = cells.map(|score| score.map(percent).unwrap_or_default());
    println!("| {data_set} | {fit} | {} |", cells.join(" | "));
}

fn print_wins(wins: &[(&str, [Band; BANDS.len()])]) {
    println!("\n| Data set | `p_best` | Rows | Mean `p_best` | Share that won |\n|---|---|---|---|---|");
    for (name, bands) in wins {
        for (index, band) in bands.iter().enumerate().filter(|(_, band)| band.rows > 0) {
            let start = index.checked_sub(1).map_or(0.0, |below| BANDS[below]);
            let [expected, won] = [band.expected, band.won].map(|sum| sum / band.rows as f64);
            let digits = if index == 0 { 3 } else { 2 };
            let name = if index == 0 { format!("**{name}**") } else { String::new() };
            println!("| {name} | {start} to {} | {} | {expected:.digits$} | {won:.digits$} |", BANDS[index], band.rows);
        }
    }
}

fn main() -> Result<ExitCode, String> {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument.starts_with("--"));
    let is_named = |entry: &Entry, name: &String| entry.name.eq_ignore_ascii_case(name);
    if let Some(name) = names.iter().find(|name| !SUITE.iter().any(|entry| is_named(entry, name))) {
        return Err(format!("The suite has no `{name}`. It has {}.", SUITE.map(|entry| entry.name).join(", ")));
    }
    let seed = flags.iter().find_map(|flag| flag.strip_prefix("--seed=")).unwrap_or("0");
    let seed = seed.parse().map_err(|_| format!("The seed `{seed}` is no whole number."))?;
    let (mut faults, mut skipped, mut wins) = (Vec::new(), Vec::new(), Vec::new());
    println!("| Data set | Fit | Regret | Top-5 regret | Pair accuracy | Mean error |\n|---|---|---|---|---|---|");
    for entry in SUITE.iter().filter(|entry| names.is_empty() || names.iter().any(|name| is_named(entry, name))) {
        let Some((data, tables)) = entry.load() else {
            skipped.push(entry.name);
            continue;
        };
        let mut settings = data.manifest().fit.settings();
        // Intervals have a benchmark of their own.
        (settings.seed, settings.resamples) = (seed, 0);
        let calibration = calibrate::fit(&data, &settings, &()).unwrap();
        let held_out = calibration.card.metrics.held_out.as_ref().unwrap();
        let baselines = &held_out.baselines;
        print_row(&format!("**{}**, {} runs", entry.name, data.times().len()), "card", &held_out.scores);
        if held_out.scores.regret.is_some() {
            print_row("", "error-only fit", &baselines.error_only);
        }
        print_row("", "priors", &baselines.priors);
        if let Some(scores) = &baselines.best_single {
            print_row("", "best single", scores);
        }
        if !flags.iter().any(|flag| flag == "--no-xgboost") {
            print_row("", "XGBoost", &xgboost(entry, &calibration, &tables)?);
        }
        faults.extend(suite::faults(held_out).into_iter().map(|fault| format!("{}: {fault}", entry.name)));
        if !entry.group.is_empty() {
            settings.resamples = data.manifest().fit.settings().resamples;
            let bands = held_out_wins(&calibration, &tables, entry.group, &settings);
            if !bands.iter().all(Band::is_calibrated) {
                faults.push(format!("{}: rows do not win as often as `p_best` says", entry.name));
            }
            wins.push((entry.name, bands));
        }
    }
    if !wins.is_empty() {
        print_wins(&wins);
    }
    if !skipped.is_empty() {
        eprintln!("Skipped, since CALIBRATE_CORPUS is not set: {}", skipped.join(", "));
    }
    faults.iter().for_each(|fault| eprintln!("{fault}"));
    Ok(ExitCode::from(u8::from(!faults.is_empty())))
}
