//! The fit against known constants.

mod built_in_choice;
mod collective;

use calibrate::{DataSet, Demand, GemmRow, LossFunction, Model, Provenance, Scores, Settings, Table};
use rand::Rng;
use rand::seq::SliceRandom;

use crate::generate::{self, PlanConstants};
use crate::workdir::{Workdir, assert_close, assert_mentions, records, repo};

/// A model file whose coefficients all have a prior of 1.
pub fn model(predict: &str, coefficients: &[&str], head: &str) -> String {
    let coefficients: String = coefficients.iter().map(|name| format!("{name} = {{ prior = 1 }}\n")).collect();
    format!("format = 1\nname = 'test'\nmeasured = 't'\npredict = '{predict}'\n{head}\n[coefficients]\n{coefficients}")
}

fn mean_error(predicted: &[f64], truth: impl Iterator<Item = f64>) -> f64 {
    predicted.iter().zip(truth).map(|(predicted, truth)| (predicted / truth - 1.0).abs()).sum::<f64>()
        / predicted.len() as f64
}

#[test]
fn twenty_draws_of_constants_far_from_the_priors_are_all_recovered() {
    let mut determined = 0;
    for draw in 0..20 {
        let mut rng = generate::rng(draw);
        let truth = PlanConstants::draw(&mut rng);
        let runs = truth.measure(&generate::plans(50, 8, &mut rng), 0.01, &mut rng);
        let card = generate::fit(&runs, &Settings::quick());
        let unseen = generate::plans(50, 8, &mut rng);
        let error =
            mean_error(&card.pricer().unwrap().price_all(&unseen), unseen.iter().map(|plan| truth.cycles(plan)));
        assert!(error < 0.01, "draw {draw}: {error}");
        let rate = card.matrix_rates["HiFi4"].per_cycle;
        if rate.provenance == Provenance::Measured {
            assert_close(rate.value, 4.0 * 65536.0 / truth.c_mac, 0.03);
            determined += 1;
        }
        assert!(!card.matrix_rates.contains_key("Exact"));
    }
    assert!(determined >= 15, "the math is the bottleneck in most draws");
}

#[test]
fn other_units_give_the_same_predictions_scaled() {
    let mut rng = generate::rng(1);
    let runs = PlanConstants::draw(&mut rng).measure(&generate::plans(50, 8, &mut rng), 0.01, &mut rng);
    let in_cycles = PlanConstants::PRIORS.named().into_iter().filter(|(name, _)| name.starts_with("c_"));
    let priors: String =
        in_cycles.map(|(name, prior)| format!("{name} = {{ prior = {:e} }}\n", prior * 1e-9)).collect();
    let dir = Workdir::new();
    dir.write("cycles/runs.csv", generate::csv(&runs)).write("scaled/runs.csv", generate::csv(&runs));
    dir.write("scaled/calibrate.toml", format!("[columns]\ncycles = 'cycles * 1e-9'\n[coefficients]\n{priors}"));
    dir.ok(&["fit", "cycles", "scaled", "--quick", "--model", generate::MODEL]);
    let [cycles, scaled] = ["fits/cycles.json", "fits/scaled.json"]
        .map(|card| records(&dir.ok(&["predict", card, "cycles/runs.csv"]).stdout));
    for (cycles, scaled) in cycles.iter().zip(&scaled) {
        assert_close(scaled["predicted"].parse().unwrap(), cycles["predicted"].parse::<f64>().unwrap() * 1e-9, 0.001);
    }
}

#[test]
fn neither_threads_nor_row_order_change_a_byte_of_the_card() {
    let mut rng = generate::rng(3);
    let mut runs = PlanConstants::draw(&mut rng).measure(&generate::plans(300, 30, &mut rng), 0.01, &mut rng);
    let dir = Workdir::new();
    let mut card = |threads: &str| {
        runs.shuffle(&mut rng);
        dir.write("runs.csv", generate::csv(&runs)).ok(&[
            "fit",
            "runs.csv",
            "--model",
            generate::MODEL,
            "--resamples",
            "20",
            "--starts",
            "2",
            "--threads",
            threads,
        ]);
        dir.read("fits/runs.json")
    };
    assert!(card("1") == card("3"));
}

#[test]
fn a_commands_compute_rates_are_recovered_when_each_unit_is_sometimes_the_bottleneck() {
    let mut rng = generate::rng(4);
    let (peak, rates) = (1e11, [7e13, 2e10, 9e11]);
    let run = |_| {
        let [memory, array, lanes, vector] = [(); 4].map(|()| generate::log_uniform(&mut rng, 1e-6, 1e-4));
        let demand = Demand {
            weights: memory * 0.85 * peak,
            array: array * rates[0],
            lanes: lanes * rates[1],
            vector: vector * rates[2],
            ..Demand::default()
        };
        (demand.at_peak(peak), (2e-6 + memory.max(array).max(lanes).max(vector)) * generate::noise(&mut rng, 0.01))
    };
    let card = calibrate::fit_runs("commands", &(0..200).map(run).collect::<Vec<_>>(), &Settings::quick()).unwrap();
    for (name, rate) in ["array_rate", "lane_rate", "vector_rate"].into_iter().zip(rates) {
        assert_close(card.coefficients[name].value, rate, 0.03);
    }
    let streams = card.streams.unwrap();
    assert_eq!(
        (streams.read.provenance, streams.rewrite.provenance, streams.rewrite.value),
        (Provenance::Measured, Provenance::Modeled, 0.6)
    );
}

#[test]
fn gemm_follows_runs_generated_from_its_own_formula() {
    let mut rng = generate::rng(5);
    let cycles = |row: &GemmRow| {
        let (load, compute) = (1.7 * row.chunk_load_cycles as f64, 0.6 * row.chunk_compute_cycles as f64);
        let chunk = load.max(compute) + 0.25 * load.min(compute) + 33.0;
        700.0
            + 2.5 * row.chunk_load_cycles as f64
            + row.chunks_in_sequence as f64 * chunk
            + (row.row_tiles * row.col_tiles) as f64 * 48.0
    };
    let row = |index: usize| {
        let [row_tiles, col_tiles, k_chunks, chunk_load_cycles, chunk_compute_cycles] =
            [12.0, 12.0, 8.0, 2000.0, 2000.0].map(|most| generate::log_uniform(&mut rng, 1.0, most) as usize);
        GemmRow {
            m: index / 8,
            row_tiles,
            col_tiles,
            chunks_in_sequence: row_tiles * col_tiles * k_chunks,
            chunk_load_cycles,
            chunk_compute_cycles,
            ..GemmRow::default()
        }
    };
    let rows: Vec<_> = (0..400).map(row).collect();
    let runs: Vec<_> = rows[..200].iter().map(|row| (*row, cycles(row) * generate::noise(&mut rng, 0.01))).collect();
    let pricer = calibrate::fit_runs("tilings", &runs, &Settings::quick()).unwrap().pricer().unwrap();
    assert!(mean_error(&pricer.price_all(&rows[200..]), rows[200..].iter().map(cycles)) < 0.01);
}

#[test]
fn a_gemm_that_the_chips_dram_limits_is_priced_by_its_elements() {
    let mut rng = generate::rng(6);
    let cycles = |row: &GemmRow| {
        let elements = row.m * row.k + row.k * row.n + row.m * row.n;
        100.0 + ((row.chunks_in_sequence * (row.chunk_compute_cycles + 10)) as f64).max(0.02 * elements as f64)
    };
    let row = |_| {
        let [m, n, k, chunks_in_sequence, chunk_compute_cycles] = [2048.0, 2048.0, 2048.0, 64.0, 500.0]
            .map(|most| generate::log_uniform(&mut rng, most / 16.0, most) as usize);
        GemmRow { m, n, k, chunks_in_sequence, chunk_compute_cycles, ..GemmRow::default() }
    };
    let runs: Vec<_> = (0..200).map(row).map(|row| (row, cycles(&row))).collect();
    let card = calibrate::fit_runs("gemms", &runs, &Settings::quick()).unwrap();
    assert_close(card.coefficients["c_dram"].value, 0.02, 0.01);
}

/// A random positive expression over the columns `x` and `y` and the coefficients `a`, `b` and `c`.
fn random_expression(rng: &mut impl Rng, depth: usize) -> String {
    if depth == 0 {
        return ["a", "b", "c", "x", "y", "a * x", "b * y", "1.5"][rng.random_range(0..8)].to_owned();
    }
    let (p, q) = (random_expression(rng, depth - 1), random_expression(rng, depth - 1));
    let forms = [
        "(P + Q)",
        "(P * Q)",
        "(P / (Q))",
        "max(P, Q)",
        "min(P, Q)",
        "overlap(P, Q, a / 2)",
        "if(x > y, P, Q)",
        "sqrt(P)",
        "ln(1 + P)",
        "log2(1 + P)",
        "exp(-1 / (1 + P))",
        "(1 + abs(P - 1.1 * Q))",
        "(P) ^ b",
    ];
    forms[rng.random_range(0..forms.len())].replace('P', &p).replace('Q', &q)
}

#[test]
fn gradients_of_random_models_match_finite_differences() {
    let mut rng = generate::rng(6);
    let row = |row: usize| {
        format!(
            "{},{},{},{},{}\n",
            row / 20,
            row % 3,
            rng.random_range(0.5..2.0),
            rng.random_range(0.5..2.0),
            rng.random_range(1.0..3.0)
        )
    };
    let text = "g,kind,x,y,t\n".to_owned() + &(0..90).map(row).collect::<String>();
    let tables = [std::sync::Arc::new(Table::from_bytes("runs", text.into_bytes()).unwrap())];
    for _ in 0..100 {
        let file =
            model(&random_expression(&mut rng, 3), &["a", "b"], "group = ['g']") + "c = { prior = 1, per = 'kind' }";
        let data = DataSet::from_tables("runs", &tables, &Model::parse(&file, "random").unwrap(), &Default::default())
            .unwrap();
        let loss = LossFunction::new(&data, &Settings::default()).unwrap();
        let values: Vec<_> = (0..5).map(|_| rng.random_range(0.6..1.4)).collect();
        for (index, slope) in loss.value_and_gradient(&values).1.into_iter().enumerate() {
            let [below, above] = [-1e-7, 1e-7].map(|nudge| {
                let mut values = values.clone();
                values[index] += nudge;
                loss.value_and_gradient(&values).0
            });
            let expected = (above - below) / 2e-7;
            assert!(
                (slope - expected).abs() < 1e-4 * (1.0 + expected.abs()),
                "{slope} and {expected} for {index} of\n{file}"
            );
        }
    }
}

#[test]
fn scores_match_counting_every_pair() {
    let mut rng = generate::rng(7);
    for _ in 0..50 {
        let runs: Vec<_> =
            (0..30).map(|_| (f64::from(rng.random_range(100..112)), f64::from(rng.random_range(1..8)))).collect();
        let pairs = || runs.iter().flat_map(|a| runs.iter().map(move |b| (a, b)));
        let credit: Vec<_> = pairs()
            .filter(|(a, b)| b.0 > 1.025 * a.0)
            .map(|(a, b)| f64::from(a.1 < b.1) + 0.5 * f64::from(a.1 == b.1))
            .collect();
        let lead: f64 =
            pairs().filter(|(a, b)| a.0 < b.0).map(|(a, b)| f64::from(a.1 < b.1) - f64::from(a.1 > b.1)).sum();
        let untied = pairs().filter(|(a, b)| a.0 < b.0).count() * pairs().filter(|(a, b)| a.1 < b.1).count();
        let scores = Scores::of(std::slice::from_ref(&runs), 0.025);
        assert_close(scores.pair_accuracy.unwrap(), credit.iter().sum::<f64>() / credit.len() as f64, 1e-12);
        assert!((scores.kendall_tau.unwrap() - lead / (untied as f64).sqrt()).abs() < 1e-12);
    }
    // A fair draw between a run at the best time and one 50% slower; a lone run has no regret.
    let scores = Scores::of(&[vec![(100.0, 7.0), (150.0, 7.0), (400.0, 9.0)], vec![(5.0, 5.0)]], 0.01);
    assert_eq!((scores.regret, scores.worst_regret), (Some(0.25), Some(0.25)));
}

#[test]
fn check_names_the_card_when_the_runs_the_model_the_settings_or_the_card_change() {
    let dir = Workdir::new();
    let (runs, file) = (
        std::fs::read_to_string(repo("measurements/ddr4-2400/streams.csv")).unwrap(),
        calibrate::internal::models::built_in("demand").unwrap(),
    );
    dir.write("memory/runs.csv", &runs)
        .write("memory/model.toml", file.text())
        .write("memory/calibrate.toml", "model = 'model.toml'");
    let stale = |flags: &[&str], reason: &str| {
        assert_mentions(
            &dir.exits(1, &[&["fit", "memory", "--check"], flags].concat()).stdout,
            &["memory.json", reason],
        );
    };
    stale(&[], "missing");
    assert!(!dir.path("fits").exists());
    dir.ok(&["fit", "memory"]);
    dir.write("memory/model.toml", format!("# A comment changes nothing.\n{}", file.text()))
        .ok(&["fit", "memory", "--check"]);
    stale(&["--seed", "1"], "have changed (`seed`)");
    stale(&["--fix", "c_command=0"], "have changed (`fix`)");

    let card = dir.read("fits/memory.json");
    dir.write("fits/memory.json", card.replacen("\"Measured\"", "\"Published\"", 1));
    stale(&[], "edited");
    dir.write("fits/memory.json", card.replacen("\"value\": 0.77", "\"value\": 0.87", 1));
    stale(&[], "no longer give its metrics");
    dir.write("fits/memory.json", card).write("memory/runs.csv", runs.replacen("0.000166", "0.000167", 1));
    stale(&[], "runs have changed");
    dir.write("memory/runs.csv", runs).write("memory/model.toml", file.text().replace("prior = 0.8", "prior = 0.9"));
    stale(&[], "model has changed");
}

#[test]
fn one_data_sets_failure_does_not_stop_the_others() {
    let dir = Workdir::new();
    dir.write("all/a/runs.csv", "weights,seconds\n1,1\n")
        .write("all/b/runs.csv", std::fs::read(repo("measurements/ddr4-2400/streams.csv")).unwrap());
    assert_mentions(&dir.refused(&["fit", "all", "--quick"]), &["--column peak_bytes_per_s="]);
    assert_eq!(dir.card("b")["runs"]["used"], 63);
    assert!(!dir.path("reports").exists());
}
