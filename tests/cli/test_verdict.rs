//! The verdict: one in every place, and no more than the evidence shows.

use calibrate::{Card, Grade, Settings};
use serde_json::Value;

use crate::generate;
use crate::runs::{clean, retimed};
use crate::simple::{LINE, Noise, ROOFLINE};
use crate::workdir::{Workdir, assert_close, assert_mentions, corpus, finding, number, repo, unwrapped};

fn fitted(table: &str) -> Value {
    let dir = Workdir::with_runs(&ROOFLINE, table);
    dir.ok(&["fit", "runs.csv"]);
    dir.card("runs")
}

fn reasons(card: &Value) -> String {
    card["verdict"]["reasons"]
        .as_array()
        .unwrap()
        .iter()
        .map(|reason| reason.as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn the_card_the_terminal_the_json_and_the_page_give_one_verdict() {
    for (spread, grade) in [(0.02, "accept"), (0.16, "check"), (0.5, "reject")] {
        let dir = Workdir::with_runs(&LINE, &clean(&LINE, 60, spread));
        let printed = dir.ok(&["fit", "runs.csv"]).stdout;
        let (verdict, page) = (&dir.card("runs")["verdict"], dir.read("reports/runs/index.html"));
        assert_eq!(
            (&verdict["grade"], printed.lines().next().unwrap()),
            (&grade.into(), &*format!("runs: verdict: {grade}"))
        );
        assert_mentions(&page, &[&format!("data-grade=\"{grade}\"")]);
        for reason in verdict["reasons"].as_array().unwrap().iter().map(|reason| reason.as_str().unwrap()) {
            assert_mentions(&unwrapped(&printed), &[reason]);
            assert_mentions(&page, &[reason.split('`').next().unwrap()]);
        }
        for flags in [&["--json"][..], &["--json", "--check"]] {
            let results: Value = serde_json::from_str(&dir.ok(&[&["fit", "runs.csv"], flags].concat()).stdout).unwrap();
            assert_eq!(&results[0]["verdict"], verdict);
        }
    }
}

#[test]
fn a_card_from_before_verdicts_is_given_one_and_is_not_taken_for_edited() {
    let card = Card::load(repo("tests/fixtures/format-1/card.json")).unwrap();
    assert!(!card.verdict.reasons.is_empty() && !card.is_edited());
    assert!(card.verdict.reasons.iter().all(|reason| !reason.contains("beats")), "it has no paired differences");
}

#[test]
fn a_tighter_model_is_not_doubted_for_the_outliers_that_it_shows() {
    // Three runs in a hundred are 1.4 times slow. The rough model does not read `y`, and hides them in its errors.
    let mut rng = generate::rng(0);
    let row = |run: usize| {
        let (x, y) = (generate::log_uniform(&mut rng, 10.0, 1e4), generate::log_uniform(&mut rng, 0.87, 1.15));
        format!("{run},{x},{y},{}\n", (3.0 + 0.02 * x) * y * if run.is_multiple_of(33) { 1.4 } else { 1.0 })
    };
    let dir = Workdir::with_runs(&LINE, &("problem,x,y,t\n".to_owned() + &(0..200).map(row).collect::<String>()));
    let [rough, tight] = ["'latency + cost * x'", "'(latency + cost * x) * y'"].map(|formula| {
        dir.write("model.toml", LINE.file(&[1.0; 2]).replace("'latency + cost * x'", formula)).ok(&["fit", "runs.csv"]);
        dir.card("runs")
    });
    assert!(finding(&rough, "outlier").is_none() && finding(&tight, "outlier").is_some());
    assert_eq!([&rough, &tight].map(|card| &card["verdict"]["grade"]), ["accept"; 2]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn a_model_with_many_runs_over_twice_their_prediction_is_not_accepted() {
    let (dir, model) = (Workdir::new(), corpus("ttnn-op-runtime/matmul.toml"));
    let runs = corpus("ttnn-op-runtime/matmul_height_sharded.csv");
    let printed = dir.exits(1, &["fit", &runs, "--model", &model, "--fail-on", "check", "--resamples", "0"]).stdout;
    assert_mentions(&unwrapped(&printed), &["verdict: check", "took over twice their predicted time"]);
}

#[test]
fn one_run_that_exited_early_is_an_outlier_with_scores_both_ways_and_no_poor_fit() {
    let card =
        fitted(&retimed(&clean(&ROOFLINE, 48, 0.01), |row, [.., time]| if row == 19 { time / 50.0 } else { time }));
    let held_out = &card["metrics"]["held_out"];
    assert!(number(&held_out["mape"]) > 1.0 && number(&held_out["without_outliers"]["mape"]) < 0.02);
    assert!(finding(&card, "outlier").is_some() && finding(&card, "poor_fit").is_none());
    assert_eq!(card["verdict"]["grade"], "check");
    assert_mentions(&reasons(&card), &["with the 1 run that the fit left out", "Without: "]);
    assert_close(number(&card["coefficients"]["bandwidth"]["value"]), 3e11, 0.02);
}

#[test]
fn one_pair_is_thin_evidence_and_its_interval_is_wide() {
    let singles: String = clean(&ROOFLINE, 200, 0.01).lines().step_by(4).map(|line| format!("{line}\n")).collect();
    let card = fitted(&format!("{singles}1000,1e6,3e7,1.08e-4\n1000,1e6,6e7,2.08e-4\n"));
    let held_out = &card["metrics"]["held_out"];
    assert_eq!([&held_out["groups"], &held_out["pairs"]], [1, 1]);
    assert_mentions(finding(&card, "thin_evidence").unwrap(), &["1 untied pair in 1 group", "50 of 51 groups"]);
    // Wilson's limit for one success in one trial.
    assert_close(number(&held_out["intervals"]["pair_accuracy"][0]), 0.2065, 1e-3);
    assert!(number(&held_out["intervals"]["regret"][1]) > 0.5);
    assert_eq!(card["verdict"]["grade"], "check");
}

#[test]
fn groups_that_are_all_ties_are_counted() {
    let mut first = 0.0;
    let card = fitted(&retimed(&clean(&ROOFLINE, 40, 0.03), |row, [.., time]| {
        first = if row % 4 == 0 { time } else { first };
        if row < 32 { first } else { time }
    }));
    assert_mentions(finding(&card, "thin_evidence").unwrap(), &["8 of 10 groups are all ties"]);
    assert!(finding(&card, "time_limit").is_none());
}

#[test]
fn three_runs_are_thin_evidence() {
    let card = LINE.fit(&LINE.measure(3, Noise::Normal(0.001), &mut generate::rng(0)), &[1.0; 2], &Settings::default());
    assert!(
        card.verdict.grade > Grade::Accept && card.verdict.reasons.iter().any(|reason| reason.contains("only 3 runs"))
    );
}

#[test]
fn it_beats_priors_that_are_off_and_hardly_ever_those_that_are_the_truth() {
    let mut settings = Settings::default();
    (settings.resamples, settings.splits) = (0, 2);
    let beats = |offsets: [f64; 2], seed: u64| {
        let card = LINE.fit(&LINE.measure(30, Noise::Normal(0.05), &mut generate::rng(seed)), &offsets, &settings);
        assert_eq!(card.verdict.grade, Grade::Accept, "seed {seed}: {:?}", card.verdict);
        card.verdict.reasons.iter().any(|reason| reason.contains("beats"))
    };
    assert!((0..10).all(|seed| beats([2.0, 2.0], seed)));
    assert!((0..20).filter(|&seed| beats([1.0, 1.0], seed)).count() <= 1);
}

#[test]
fn on_blackhole_the_formula_claims_no_gain_and_names_the_priors_lead_on_larger_problems() {
    let reasons = Card::load(repo("fits/blackhole-p150.json")).unwrap().without_correction().verdict.reasons.join(" ");
    assert_mentions(&reasons, &["On larger problems the unfitted priors do better", "2.5 times better"]);
    assert!(!reasons.contains("beats"));
}

#[test]
fn it_says_when_one_alternative_always_wins() {
    let rows = (1..=12).flat_map(|size| [1, 2, 3].map(|plan| (size, plan, 100 * size * plan)));
    let rows: String =
        rows.map(|(size, plan, x)| format!("{size},p{plan},{x},{}\n", 3.0 + 0.02 * f64::from(x))).collect();
    let dir = Workdir::with_runs(&LINE, &format!("size,label,x,t\n{rows}"));
    dir.write("calibrate.toml", "model = 'model.toml'\ngroup = ['size']\n").ok(&["fit", "runs.csv"]);
    assert_mentions(&reasons(&dir.card("runs")), &["best single alternative does as well"]);
}

#[test]
fn the_terminal_has_short_lines_and_leaves_the_lists_to_verbose() {
    let (dir, runs) = (Workdir::new(), repo("measurements/ttsim-wormhole"));
    for (code, command) in [(0, &["fit", &runs, "--quick"][..]), (1, &["check", &runs])] {
        let [brief, whole] = [&[][..], &["--verbose"]].map(|flags| {
            let output = dir.exits(code, &[command, flags].concat());
            output.stdout + &output.stderr
        });
        assert!(brief.lines().chain(whole.lines()).all(|line| line.chars().count() <= 100), "{whole}");
        assert_mentions(&unwrapped(&brief), &["115 of 152 runs are faster", "Check their labels, clock and units"]);
        assert!(!brief.contains("blocked-split") && whole.contains("blocked-split"));
    }
}

#[test]
fn p_best_is_the_chance_of_winning_under_known_noise() {
    let card = ROOFLINE.fit(
        &ROOFLINE.measure(800, Noise::Normal(0.1), &mut generate::rng(0)),
        &[1.0; 3],
        &Settings::default(),
    );
    // Two rows whose times differ by one standard deviation of their difference, which the first wins 84 times in 100.
    let second = 3e9 * (0.1 * 2f64.sqrt()).exp();
    let table = format!("problem,x,y\n1,1,3e9\n1,1,{second}\n2,1,3e9\n2,1,3e9\n2,1,{second}\n");
    let table = std::sync::Arc::new(calibrate::Table::from_bytes("rows", table.into_bytes()).unwrap());
    let chances: Vec<_> = card.predict(&table).unwrap().rows().iter().map(|row| row.p_best.unwrap()).collect();
    assert!((chances[0] - 0.841).abs() < 0.05, "{chances:?}");
    // A row that is listed twice is still one alternative.
    assert_close(chances[2] + chances[3], chances[0], 1e-4);
}
