//! Time limits, coarse timers and lack of fit, and the audit's silence on clean runs. `benches/audit.rs` gives the rates.

use calibrate::{FindingKind, Settings};
use serde_json::Value;

use crate::faults::{Fault, audits, clean_audits, passes_check};
use crate::generate;
use crate::runs::{clean, retimed};
use crate::simple::{LINE, ROOFLINE, Simple};
use crate::workdir::{Workdir, assert_close, assert_mentions, finding, number, records, repo, unwrapped};

fn with_fault(model: &Simple, fault: Fault, runs: usize) -> Workdir {
    Workdir::with_runs(model, &fault.measure(model, runs, &mut generate::rng(1)).text)
}

fn provenances(card: &Value) -> [&Value; 3] {
    ["read", "rewrite", "append"].map(|stream| &card["streams"][stream]["provenance"])
}

#[test]
fn clean_runs_pass_the_check_95_times_in_100_at_any_number_of_repeats() {
    for (repeats, spread) in [(1, 0.1), (2, 0.02), (3, 0.05), (30, 0.02), (30, 0.1)] {
        let audits = clean_audits(&ROOFLINE, 100, 24, repeats, spread);
        assert!(audits.iter().filter(|kinds| passes_check(kinds)).count() >= 95, "{repeats} repeats");
        assert!(audits.iter().filter(|kinds| kinds.is_empty()).count() >= 90, "{repeats} repeats");
    }
}

#[test]
fn each_planted_fault_is_found_nearly_every_time() {
    for fault in [Fault::TimeLimit(0.2), Fault::CoarseTimer(1e-5), Fault::SumNotMax, Fault::SlowBatch(1.5)] {
        let audits = audits(&ROOFLINE, 20, |rng| fault.measure(&ROOFLINE, 120, rng));
        assert!(audits.iter().filter(|kinds| kinds.contains(&fault.kind())).count() >= 18, "{fault:?}");
    }
}

#[test]
fn repeats_that_a_hidden_setting_splits_still_disagree_when_there_are_many() {
    let runs =
        ROOFLINE.measure_with(24, 30, &mut generate::rng(0), |[.., time], rng| time * generate::noise(rng, 0.02));
    let split = retimed(&runs.text, |row, [.., time]| if (30..42).contains(&row) { 1.2 * time } else { time });
    let printed = Workdir::with_runs(&ROOFLINE, &split).exits(1, &["check", "runs.csv"]).stdout;
    assert_mentions(&printed, &["noisy_repeats: The repeats of 1 run disagree"]);
}

#[test]
fn runs_stopped_at_a_limit_fail_the_check_and_are_neither_fitted_nor_scored() {
    let table = retimed(&clean(&LINE, 40, 0.01), |row, [.., time]| time.min(20.0 + 0.001 * (row % 5) as f64));
    let stopped = records(&table).iter().filter(|row| row["t"].parse::<f64>().unwrap() >= 20.0).count();
    let dir = Workdir::with_runs(&LINE, &table);
    let printed = unwrapped(&dir.exits(1, &["check", "runs.csv"]).stdout);
    assert_mentions(&printed, &[&format!("FAIL time_limit: {stopped} of 40 runs"), "about 20", "runs.csv line"]);
    dir.ok(&["check", "runs.csv", "--allow", "time_limit"]);

    dir.ok(&["fit", "runs.csv"]);
    let card = dir.card("runs");
    assert_close(number(&card["coefficients"]["cost"]["value"]), 0.02, 0.02);
    assert!(number(&card["metrics"]["held_out"]["mape"]) < 0.02 && number(&card["metrics"]["fit"]["mape"]) < 0.02);
    assert_eq!((&card["runs"]["time_limit"]["runs"], &card["verdict"]["grade"]), (&stopped.into(), &"check".into()));
    assert_eq!(records(&dir.read("reports/runs/residuals.csv")).len(), 40 - stopped);
    assert!(number(&card["ranges"]["x"][1]) < 900.0, "what was only stopped was not measured");
    dir.ok(&["fit", "runs.csv", "--check"]);
    let proposal: Value = serde_json::from_str(&dir.ok(&["propose", "runs.csv", "--json"]).stdout).unwrap();
    assert!(number(&proposal["unseen"]["before"]["mape"]) < 0.02);
}

#[test]
fn picking_plans_that_hang_fails_the_regret_gate_by_what_is_known_of_them() {
    // In three groups of twenty, the plan that moves the fewest bytes hangs until it is stopped at 1.5 seconds.
    let row = |run: u32| {
        let (problem, bytes) = (run / 4, 1.1f64.powf((run / 4).into()) * f64::from(1 + run % 4) * 3e6);
        let time = if run.is_multiple_of(4) && problem < 3 { 1.5 } else { 8e-6 + bytes / 3e11 };
        format!("{problem},1,{bytes},{time:e}\n")
    };
    let dir = Workdir::with_runs(&ROOFLINE, &("problem,x,y,t\n".to_owned() + &(0..80).map(row).collect::<String>()));
    assert_mentions(&unwrapped(&dir.exits(1, &["fit", "runs.csv", "--max-regret", "0.05"]).stderr), &["stopped runs"]);
    let card = dir.card("runs");
    assert_eq!((&card["runs"]["time_limit"]["wrong_picks"], &card["verdict"]["grade"]), (&3.into(), &"reject".into()));
    let least: f64 = [28e-6, 30e-6, 32.2e-6].map(|best| 1.5 / best - 1.0).iter().sum();
    assert_close(number(&card["runs"]["time_limit"]["least_regret"]), least / 20.0, 1e-9);
    assert_eq!(card["metrics"]["held_out"]["regret"], 0.0);
}

#[test]
fn a_plateau_that_the_model_has_is_no_time_limit() {
    let dir = Workdir::with_runs(&LINE, &retimed(&clean(&LINE, 40, 0.01), |_, [.., time]| time.min(20.0)));
    let capped = dir.read("model.toml").replace("'latency + cost * x'", "'min(latency + cost * x, cap)'");
    dir.write("model.toml", capped + "cap.prior = 30\n").ok(&["check", "runs.csv"]);
}

#[test]
fn a_coarse_timer_is_named_by_its_step_and_the_intervals_hold_the_truth() {
    let fault = Fault::CoarseTimer(1e-5);
    let audits = audits(&ROOFLINE, 40, |rng| fault.measure(&ROOFLINE, 80, rng));
    assert!(audits.iter().filter(|kinds| passes_check(kinds)).count() >= 38, "good runs are blamed: {audits:?}");
    let dir = with_fault(&ROOFLINE, fault, 80);
    dir.ok(&["check", "runs.csv"]);
    dir.ok(&["fit", "runs.csv"]);
    assert_mentions(finding(&dir.card("runs"), "coarse_timer").unwrap(), &["step of 1e-5"]);

    let launch = |seed| {
        let card =
            ROOFLINE.fit(&fault.measure(&ROOFLINE, 200, &mut generate::rng(seed)), &[1.0; 3], &Settings::quick());
        card.coefficients["launch"].clone()
    };
    let launches: Vec<_> = (0..10).map(launch).collect();
    assert!(launches.iter().filter(|launch| launch.value > 1.2e-5).count() > 5, "rounding up biases it");
    assert!(launches.iter().all(|launch| launch.low.is_none_or(|low| low < 8e-6)), "{launches:?}");
}

#[test]
fn exact_counts_are_no_coarse_timer() {
    let rows: String = (1..=20).map(|x| format!("{x},{},0,{}\n", 500 * x, 3 + 10 * x)).collect();
    let printed = Workdir::with_runs(&LINE, &format!("problem,x,y,t\n{rows}")).ok(&["check", "runs.csv"]).stdout;
    assert_mentions(&printed, &["with 0 findings"]);
}

#[test]
fn terms_that_add_under_a_max_lack_fit_and_every_interval_says_so() {
    let dir = with_fault(&ROOFLINE, Fault::SumNotMax, 80);
    assert_mentions(&dir.ok(&["check", "runs.csv"]).stdout, &["note lack_of_fit"]);
    assert_mentions(&dir.ok(&["fit", "runs.csv"]).stdout, &["these values may not be the hardware's"]);
    let card = dir.card("runs");
    assert_eq!(
        (&card["coefficients"]["bandwidth"]["model_misses"], &card["verdict"]["grade"]),
        (&true.into(), &"check".into())
    );
    assert_mentions(&dir.read("reports/runs/index.html"), &["those of a model that misses"]);
    assert_mentions(&dir.ok(&["export", "fits/runs.json", "--to", "c"]).stdout, &["a model that misses"]);
}

#[test]
fn a_pattern_too_small_to_move_a_constant_is_no_lack_of_fit() {
    let bent = retimed(&clean(&LINE, 400, 0.002), |_, [_, x, _, time]| time * (1.0 + 0.03 * x.ln().sin()));
    let dir = Workdir::with_runs(&LINE, &bent);
    let data = calibrate::Source::discover(&dir.path("runs.csv"), &[]).unwrap()[0].load(&Default::default());
    let findings = calibrate::audit(data.unwrap()[0].as_ref().unwrap(), &Settings::default(), &()).unwrap();
    assert!(findings.iter().all(|finding| finding.kind != FindingKind::LackOfFit));
}

#[test]
fn nothing_is_measured_when_most_runs_are_slow_or_the_bandwidth_has_a_cliff() {
    let streams = |slowdown: &dyn Fn(u32, f64) -> f64| {
        let mut rng = generate::rng(0);
        let row = |run: u32| {
            let (bytes, mut cells) = (generate::log_uniform(&mut rng, 1e5, 1e8).round(), [0.0; 3]);
            cells[run as usize % 3] = bytes;
            let time = bytes / (0.6 * 2e10) * slowdown(run, bytes) * generate::noise(&mut rng, 0.01);
            format!("{},{},{},2e10,{time:e}\n", cells[0], cells[1], cells[2])
        };
        let dir = Workdir::new();
        let rows: String = (0..90).map(row).collect();
        dir.write("runs.csv", format!("weights,rewritten,appended,peak_bytes_per_s,seconds\n{rows}"))
            .ok(&["fit", "runs.csv"]);
        dir.card("runs")
    };
    assert_eq!(provenances(&streams(&|_, _| 1.0)), ["Measured"; 3]);
    let slow_batch = |factor: f64| streams(&|run, _| if run < 30 { 1.0 } else { factor });
    let cliff = streams(&|_, bytes| if bytes > 1e7 { 1.6 } else { 1.0 });
    for (card, kind) in [(slow_batch(2.0), "poor_fit"), (slow_batch(1.3), "lack_of_fit"), (cliff, "lack_of_fit")] {
        assert!(finding(&card, kind).is_some(), "{}", card["findings"]);
        assert!(provenances(&card).iter().all(|&provenance| provenance != "Measured"));
    }
}

#[test]
fn the_shipped_chips_keep_their_measured_rates() {
    for chip in ["wormhole-n150", "blackhole-p150"] {
        let card = calibrate::Card::load(repo(&format!("fits/{chip}.json"))).unwrap();
        assert!(!card.model_misses() && card.hardware.values().all(calibrate::internal::Figure::is_determined));
    }
}

#[test]
fn every_limit_is_found_where_runs_were_stopped_at_several() {
    for limits in [[12.0, 20.0], [12.0, f64::INFINITY]] {
        let stopped = |row: usize, [.., time]: [f64; 4]| time.min(limits[row % 2] + 0.001 * (row % 5) as f64);
        let dir = Workdir::with_runs(&LINE, &retimed(&clean(&LINE, 120, 0.01), stopped));
        dir.ok(&["fit", "runs.csv", "--quick"]);
        let card = dir.card("runs");
        assert_close(number(&card["coefficients"]["cost"]["value"]), 0.02, 0.01);
        assert_mentions(finding(&card, "time_limit").unwrap(), &["about 12"]);
        assert_eq!(card["runs"]["time_limit"]["lower"].is_array(), limits[1].is_finite());
    }
}

#[test]
fn plans_that_really_share_the_slowest_time_are_fitted() {
    // Only the large tiles with several stages escape a bottleneck of 5.
    let row = |plan: u32| {
        let (tile, stages, jitter) = (16 << (plan / 5), 1 + plan % 5, 1.0 + 0.002 * f64::from(plan * 7 % 5));
        let time =
            if tile >= 256 && stages >= 3 { 3.0 + 0.001 * f64::from(tile) + 0.1 * f64::from(stages) } else { 5.0 };
        format!("{tile},{stages},{}\n", time * jitter)
    };
    let dir = Workdir::new();
    dir.write("runs.csv", "tile,stages,t\n".to_owned() + &(0..30).map(row).collect::<String>());
    dir.ok(&["fit", "runs.csv", "--measured", "t", "--splits", "1"]);
    assert!(finding(&dir.card("runs"), "time_limit").is_none());
    let priced = records(&dir.ok(&["predict", "fits/runs.json", "runs.csv"]).stdout);
    assert_close(priced[0]["predicted"].parse().unwrap(), 5.0, 0.05);
}

#[test]
fn a_plateau_as_noisy_as_the_other_runs_is_no_limit_and_a_flag_says_so_of_any() {
    let rng = &mut generate::rng(0);
    let noisy = |_, [.., time]: [f64; 4]| time.min(20.0) * generate::noise(rng, 0.004);
    let dir = Workdir::with_runs(&LINE, &retimed(&clean(&LINE, 200, 0.0), noisy));
    dir.ok(&["fit", "runs.csv", "--quick"]);
    assert!(finding(&dir.card("runs"), "time_limit").is_none());
    dir.write("runs.csv", retimed(&clean(&LINE, 40, 0.01), |_, [.., time]| time.min(20.0)));
    dir.ok(&["fit", "runs.csv", "--quick", "--time-limit=false"]);
    assert!(finding(&dir.card("runs"), "time_limit").is_none());
}

#[test]
fn a_drift_that_the_sweeps_order_would_blame_on_a_constant_stops_the_fit() {
    let model = "name = 'm'\nmeasured = 't'\npredict = 'launch + a * n / lanes + b * lanes'\n\
        coefficients = { launch.prior = 9, a.prior = 1, b.prior = 1 }\n";
    let dir = Workdir::new();
    let sweep = |place: fn(u32) -> u32, drift: f64, power: f64, seed| {
        let rng = &mut generate::rng(seed);
        let row = |run: u32| {
            let (lanes, n, at) = (f64::from(1 << (run / 12)), 1.6f64.powf((run % 12).into()), place(run));
            let time = (20.0 + (n / lanes).powf(power) + 2.0 * lanes) * (1.0 + drift * f64::from(at) / 71.0);
            format!("{},{n},{lanes},{}\n", 1_800_000_000 + 9 * at, time * generate::noise(rng, 0.01))
        };
        dir.write("model.toml", model)
            .write("runs.csv", "ts,n,lanes,t\n".to_owned() + &(0..72).map(row).collect::<String>())
    };
    let fit = ["fit", "runs.csv", "--model", "model.toml", "--quick"];
    for seed in 0..3 {
        assert_mentions(&unwrapped(&sweep(|run| run, 0.5, 1.0, seed).refused(&fit)), &["along `ts`", "--ignore ts"]);
        dir.ok(&[&fit[..], &["--ignore", "ts"]].concat());
        // No drift; a drift in a shuffled order; and a formula that is wrong.
        sweep(|run| run, 0.0, 1.0, seed).ok(&fit);
        sweep(|run| run * 31 % 72, 0.5, 1.0, seed).ok(&fit);
        sweep(|run| run, 0.0, 1.3, seed).ok(&fit);
    }
}
