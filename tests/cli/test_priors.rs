//! Priors that are poor, plainly wrong, or for levels that no run has.

use calibrate::{FindingKind, Settings, Status};
use rand::Rng;

use crate::generate;
use crate::runs::{fitted, predicted, refusal};
use crate::simple::{LINE, Noise, ROOFLINE, wrong_offsets};
use crate::test_fit::model;
use crate::workdir::{Workdir, assert_close, assert_mentions, finding, number};

#[test]
fn a_prior_on_a_bound_or_at_zero_or_of_the_wrong_sign_moves_when_the_runs_say_so() {
    let mut rng = generate::rng(2);
    let mut table = "x,y,z,t\n".to_owned();
    for _ in 0..60 {
        let [x, y, z]: [f64; 3] = [(); 3].map(|()| rng.random_range(1.0..10.0));
        table += &format!("{x},{y},{z},{}\n", 1e-6 * (x.max(y) + 0.7 * x.min(y) + 4.0 - 0.2 * z));
    }
    let model = "name = 'bounds'\nmeasured = 't'\npredict = '1e-6 * overlap(x, y, hidden) + launch + credit * z'\n[coefficients]\n\
        hidden = { prior = 1, max = 1 }\nlaunch = { prior = 0 }\ncredit = { prior = 1e-7, min = -inf }\n";
    let dir = Workdir::new();
    dir.write("runs.csv", table).write("model.toml", model).ok(&[
        "fit",
        "runs.csv",
        "--model",
        "model.toml",
        "--quick",
    ]);
    for (name, truth) in [("hidden", 0.3), ("launch", 4e-6), ("credit", -2e-7)] {
        assert_close(number(&dir.card("runs")["coefficients"][name]["value"]), truth, 1e-4);
    }
}

#[test]
fn priors_a_billion_times_off_do_not_hold_a_few_runs_back() {
    let table: String = (1..=8).map(|x| format!("{x},{:e}\n", 3e-9 * f64::from(x) + 5e-9)).collect();
    let dir = Workdir::new();
    dir.write("runs.csv", format!("x,t\n{table}")).write("model.toml", model("a + x / rate", &["a", "rate"], ""));
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick"]);
    assert_close(number(&dir.card("runs")["coefficients"]["rate"]["value"]), 1.0 / 3e-9, 1e-3);
    assert_mentions(finding(&dir.card("runs"), "far_from_priors").unwrap(), &["units"]);
}

#[test]
fn wrong_priors_are_overruled_and_named_and_no_good_run_is_blamed() {
    for draw in 0..40 {
        let mut rng = generate::rng(draw);
        let (model, all) = (&[ROOFLINE, LINE][draw as usize % 2], draw % 4 > 1);
        let runs = model.measure(160, Noise::Normal(0.02), &mut rng);
        let offsets = wrong_offsets(model.truth.len(), all, &mut rng);
        let card = model.fit(&runs, &offsets, &Settings::quick());
        let message = |kind| card.findings.iter().find(|finding| finding.kind == kind).map(|found| &found.message);
        assert_eq!((card.runs.outliers, message(FindingKind::Outlier)), (0, None), "draw {draw}");
        for (&(name, truth), offset) in model.truth.iter().zip(offsets) {
            assert_close(card.coefficients[name].value, truth, 0.04);
            let is_named = message(FindingKind::ContradictedPrior).unwrap().contains(&format!("`{name}`"));
            assert_eq!(is_named, offset != 1.0, "draw {draw}: {name}");
        }
    }
}

#[test]
fn five_runs_overrule_a_prior_that_makes_them_miss_by_far() {
    // 3 + 2 x, with 3% noise.
    let file = model("a + b * x", &["b"], "") + "a = { prior = 1e-6 }";
    let data = crate::runs::read(&file, "", "x,t\n1,4.826\n2,6.970\n3,9.183\n8,18.357\n20,40.140\n").unwrap();
    let card = calibrate::fit(&data, &Settings::default(), &()).unwrap().card;
    assert_close(card.coefficients["a"].value, 3.0, 0.1);
    assert_eq!(card.findings.iter().filter(|finding| finding.kind == FindingKind::ContradictedPrior).count(), 1);
}

#[test]
fn a_wrong_prior_does_not_change_the_intervals() {
    let runs = ROOFLINE.measure(80, Noise::Normal(0.02), &mut generate::rng(1));
    let [right, wrong] =
        [[1.0; 3], [1e-9, 1e9, 1e6]].map(|offsets| ROOFLINE.fit(&runs, &offsets, &Settings::default()));
    assert!(right.findings.iter().all(|finding| finding.kind != FindingKind::ContradictedPrior));
    for (right, wrong) in right.coefficients.values().zip(wrong.coefficients.values()) {
        assert_close(wrong.low.unwrap(), right.low.unwrap(), 0.002);
        assert_close(wrong.high.unwrap(), right.high.unwrap(), 0.002);
    }
}

#[test]
fn a_rare_level_far_from_its_prior_is_fitted_and_not_left_out() {
    // The search samples a tenth of these runs, which would hold none of the rare level's more often than not.
    let row = |row: u32| {
        if row < 3 { format!("rare,{},{}\n", row + 1, 500 * (row + 1)) } else { format!("usual,{row},{row}\n") }
    };
    let table = "kind,x,t\n".to_owned() + &(0..20_000).map(row).collect::<String>();
    let card = fitted(&(model("c * x", &[], "") + "c = { prior = 1, per = 'kind' }"), "", table);
    assert_close(card.coefficients["c[rare]"].value, 500.0, 1e-6);
    assert_eq!(card.runs.outliers, 0);
}

#[test]
fn a_prior_for_a_level_that_no_run_has_is_kept_and_predicts_it() {
    let file = model("c * x", &[], "") + "c = { prior = 1, per = 'dtype' }";
    let table = "dtype,x,t\nbf16,1,3\nbf16,2,6\n";
    let card = fitted(&file, "coefficients = { 'c[fp8]'.prior = 7, 'c[BF16]'.prior = 2 }", table);
    assert_eq!(card.coefficients.keys().collect::<Vec<_>>(), ["c[bf16]", "c[fp8]"]);
    assert_eq!((card.coefficients["c[fp8]"].status, card.coefficients["c[fp8]"].value), (Status::Unexercised, 7.0));
    assert_eq!(predicted(&card, "dtype,x\nFP8,2\nint4,2\n"), [14.0, 2.0]);

    assert_mentions(&refusal(&file, "coefficients.'d[fp8]'.prior = 7", table), &["no coefficient `d[fp8]`"]);
    let declared = file + "\n[columns]\ndtype.one_of = ['bf16', 'fp32']";
    assert_mentions(&refusal(&declared, "coefficients.'c[fp8]'.prior = 7", table), &["no coefficient `c[fp8]`"]);
}
