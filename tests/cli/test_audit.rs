//! `calibrate check`, and the findings about the runs themselves.

use calibrate::PlanQuantities;
use serde_json::Value;

use crate::generate::{self, PlanConstants};
use crate::workdir::{Workdir, assert_mentions, corpus, finding, repo};

fn clean_runs(seed: u64) -> Vec<(PlanQuantities, f64)> {
    let mut rng = generate::rng(seed);
    let plans = generate::plans(40, 6, &mut rng);
    PlanConstants::draw(&mut rng).measure(&[&plans[..], &plans[..60]].concat(), 0.01, &mut rng)
}

/// A folder whose tables are read for the generated runs' model.
fn project() -> Workdir {
    let dir = Workdir::new();
    dir.write("calibrate.toml", format!("model = {:?}", generate::MODEL));
    dir
}

/// The runs as CSV, with one more column whose cell `cell` gives for each row.
fn with_column(runs: &[(PlanQuantities, f64)], name: &str, cell: impl Fn(usize) -> String) -> String {
    let cells = std::iter::once(name.to_owned()).chain((0..).map(cell));
    generate::csv(runs).lines().zip(cells).map(|(line, cell)| format!("{line},{cell}\n")).collect()
}

fn audit(dir: &Workdir, code: i32, arguments: &[&str]) -> Value {
    serde_json::from_str::<Value>(&dir.exits(code, &[&["check", "--json"], arguments].concat()).stdout).unwrap()[0]
        .take()
}

#[test]
fn the_audit_is_silent_on_clean_runs_and_writes_nothing() {
    let dir = project();
    for seed in 0..10 {
        dir.write("runs.csv", generate::csv(&clean_runs(seed)));
        assert_eq!(audit(&dir, 0, &["runs.csv"])["findings"], Value::Array(Vec::new()), "seed {seed}");
    }
    assert_eq!(dir.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn an_outlier_is_named_and_fails_the_check_unless_allowed_and_never_stops_a_fit() {
    let mut runs = clean_runs(0);
    runs[100].1 *= 1.6;
    let dir = project();
    dir.write("runs.csv", generate::csv(&runs));
    let result = audit(&dir, 1, &["runs.csv"]);
    assert_mentions(finding(&result, "outlier").unwrap(), &["1 of 240 runs is far from the fit:", "runs.csv line 102"]);
    dir.ok(&["check", "runs.csv", "--allow", "outlier"]);
    dir.ok(&["fit", "runs.csv", "--quick"]);
    assert!(finding(&dir.card("runs"), "outlier").is_some());
}

#[test]
fn repeats_that_disagree_name_the_column_that_tells_them_apart() {
    let mut runs = clean_runs(0);
    runs[240].1 *= 1.2;
    let dir = project();
    dir.write("runs.csv", with_column(&runs, "build", |row| (row / 240).to_string()));
    let result = audit(&dir, 1, &["runs.csv"]);
    assert_mentions(finding(&result, "noisy_repeats").unwrap(), &["1 run ", "`build`"]);
}

#[test]
fn twins_with_different_times_give_the_regret_that_no_fit_can_remove() {
    let mut runs = clean_runs(0)[..240].to_vec();
    let best = *runs[..6].iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    runs[..6].iter_mut().filter(|run| run.1 > best.1).for_each(|run| run.1 = run.1.max(1.2 * best.1));
    runs.push((best.0, 1.16 * best.1));
    let dir = project();
    dir.write("runs.csv", with_column(&runs, "label", |row| format!("plan-{row}")));
    // A fair draw between the twins costs 8%, in one group of 40.
    let result = audit(&dir, 0, &["runs.csv"]);
    assert_mentions(finding(&result, "indistinguishable").unwrap(), &["plan-240 takes 16.0% longer", "regret of 0.2%"]);
}

#[test]
fn the_ttsim_plan_whose_time_ignores_kt_is_a_flat_response() {
    let result = audit(&Workdir::new(), 1, &[&repo("measurements/ttsim-wormhole")]);
    assert_mentions(
        finding(&result, "flat_response").unwrap(),
        &["blocked-split 2x2 w2 sub1x2", "5180 to 5182", "`kt` = 16, 32, 64"],
    );
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn the_out_of_box_tables_beat_the_published_peak_and_only_the_bound_clamps() {
    for (table, chip, count) in [("n150", "wormhole-n150", 16), ("p150", "blackhole-p150", 31)] {
        let table = corpus(&format!("tt-metal-gemm/{table}_oob.csv"));
        let (dir, manifest) = (Workdir::new(), repo(&format!("measurements/{chip}/calibrate.toml")));
        let arguments = [&table, "--manifest", &manifest, "--where", "true"];
        let result = audit(&dir, 1, &arguments);
        assert_mentions(finding(&result, "above_peak").unwrap(), &[&format!("{count} of 78 rows")]);
        assert_eq!(result["findings"][0]["rows"].as_array().unwrap().len(), count);
    }
}

#[test]
fn a_stream_faster_than_its_peak_is_named_and_not_called_measured() {
    let rows: String =
        (1..=20).map(|step| format!("{},1e9,{}\n", step * 1_000_000, f64::from(step) / 1200.0)).collect();
    let dir = Workdir::new();
    dir.write("runs.csv", format!("weights,peak_bytes_per_s,seconds\n{rows}")).ok(&["fit", "runs.csv", "--quick"]);
    let card = dir.card("runs");
    assert_mentions(finding(&card, "above_peak").unwrap(), &["20 of 20 runs", "120.0%", "runs.csv line"]);
    assert_eq!(
        (&card["coefficients"]["read"]["value"], &card["streams"]["read"]["provenance"]),
        (&1.0.into(), &"Modeled".into())
    );
}
