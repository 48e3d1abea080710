//! What a card says that the runs determine.

mod gpu_matmul;

use calibrate::{Settings, Status};
use rand::Rng;
use serde_json::Value;

use crate::generate;
use crate::runs::fitted;
use crate::simple::{Noise, ROOFLINE};
use crate::test_fit::model;
use crate::workdir::{Workdir, assert_mentions, finding, number};

/// The card for 120 runs with 1% noise, over `x`, `y`, a small `z` and a zero `w`.
fn card(file: &str, time: impl Fn(f64, f64) -> f64, flags: &[&str]) -> Value {
    let mut rng = generate::rng(11);
    let mut table = "x,y,z,w,t\n".to_owned();
    for _ in 0..120 {
        let (x, y, z) = (rng.random_range(10.0..100.0), rng.random_range(10.0..100.0), rng.random_range(0.5..1.0));
        table += &format!("{x},{y},{z},0,{}\n", time(x, y) * generate::noise(&mut rng, 0.01));
    }
    let dir = Workdir::new();
    dir.write("runs.csv", table).write("model.toml", file).ok(&[
        &["fit", "runs.csv", "--model", "model.toml", "--splits", "1"],
        flags,
    ]
    .concat());
    dir.card("runs")
}

#[track_caller]
fn assert_fitted(card: &Value, name: &str, truth: f64) {
    let estimate = &card["coefficients"][name];
    assert_eq!(estimate["status"], "fitted", "{name}: {estimate}");
    let (low, high) = (number(&estimate["low"]), number(&estimate["high"]));
    assert!(low < truth && truth < high && high < 1.05 * low, "{name}: {estimate}");
}

#[test]
fn a_sum_or_a_product_is_confounded_and_costs_the_others_nothing() {
    for formula in ["(a + b) * x + c * y", "a * b * x + c * y"] {
        for flags in [&[][..], &["--quick"]] {
            let card = card(&model(formula, &["a", "b", "c"], ""), |x, y| 3.0 * x + 2.0 * y, flags);
            for (name, partner) in [("a", "b"), ("b", "a")] {
                let estimate = &card["coefficients"][name];
                assert_eq!((&estimate["status"], &estimate["partners"]), (&"confounded".into(), &vec![partner].into()));
                assert!(estimate["low"].is_null() && estimate["high"].is_null());
            }
            assert_mentions(finding(&card, "confounded").unwrap(), &["`a`, `b`", "would settle"]);
            assert_fitted(&card, "c", 2.0);
        }
    }
}

#[test]
fn a_term_that_is_never_the_bottleneck_is_one_sided_with_its_limit() {
    // `b * z` stays under `3 x` for every run while `b` is under the least `3 x / z`, which is over 30.
    for prior in ["1", "500"] {
        let file = model("max(a * x, b * z) + c * y", &["a", "c"], "") + &format!("b = {{ prior = {prior} }}");
        let card = card(&file, |x, y| 3.0 * x + 2.0 * y, &[]);
        let estimate = &card["coefficients"]["b"];
        assert_eq!(estimate["status"], "one_sided", "{estimate}");
        assert!(estimate["low"].is_null() && (30.0..60.0).contains(&number(&estimate["high"])), "{estimate}");
        assert_mentions(finding(&card, "one_sided").unwrap(), &["`b` is at most", "would settle"]);
        assert_fitted(&card, "a", 3.0);
        assert_fitted(&card, "c", 2.0);
    }
}

#[test]
fn a_rate_that_is_never_the_bottleneck_has_a_lower_limit() {
    let card = card(&model("max(a * x, z / rate)", &["a", "rate"], ""), |x, _| 3.0 * x, &[]);
    let estimate = &card["coefficients"]["rate"];
    assert!(estimate["high"].is_null() && (1.0 / 60.0..1.0 / 30.0).contains(&number(&estimate["low"])), "{estimate}");
}

#[test]
fn a_coefficient_on_its_bound_is_one_sided() {
    let card =
        card(&(model("a * x + b * y", &["b"], "") + "a = { prior = 1, max = 2.5 }"), |x, y| 3.0 * x + 2.0 * y, &[]);
    assert_eq!(
        (&card["coefficients"]["a"]["status"], &card["coefficients"]["a"]["value"]),
        (&"one_sided".into(), &2.5.into())
    );
}

#[test]
fn an_unexercised_coefficient_stays_exactly_at_its_prior_and_a_fixed_one_at_its_value() {
    let file =
        model("a * x + b * y + off * factor * z + c * w", &["a", "b", "off", "factor"], "") + "c = { prior = 0.3 }";
    let card = card(&file, |x, y| 3.0 * x + 2.0 * y, &["--fix", "off=0"]);
    for (name, status, value) in [("c", "unexercised", 0.3), ("factor", "unexercised", 1.0), ("off", "fixed", 0.0)] {
        assert_eq!(
            (&card["coefficients"][name]["status"], &card["coefficients"][name]["value"]),
            (&status.into(), &value.into())
        );
    }
    assert_mentions(finding(&card, "unexercised").unwrap(), &["`c`", "`factor`"]);
}

#[test]
fn a_strong_pull_to_a_prior_is_not_taken_for_evidence() {
    // The runs hold nothing of `b`, however tightly the pull keeps it at its prior.
    let card = card(
        &(model("a * x + b * z", &[], "") + "a = { prior = 3 }\nb = { prior = 0.01 }"),
        |x, _| 3.0 * x,
        &["--prior-weight", "1000"],
    );
    assert_eq!(card["coefficients"]["b"]["status"], "one_sided");
    assert!(card["coefficients"]["b"]["low"].is_null());
}

#[test]
fn a_rate_that_only_fp32_runs_show_is_not_measured() {
    let mut rng = generate::rng(12);
    let plans: Vec<_> = generate::plans(30, 6, &mut rng)
        .into_iter()
        .map(|plan| calibrate::PlanQuantities { fp32_acc: true, ..plan })
        .collect();
    let runs =
        generate::PlanConstants { c_mac: 300.0, ..generate::PlanConstants::PRIORS }.measure(&plans, 0.01, &mut rng);
    let card = generate::fit(&runs, &Settings::quick());
    assert!(card.hardware["matrix_rates.HiFi4"].dominant_runs >= 3);
    assert_eq!(card.matrix_rates["HiFi4"].per_cycle.provenance, calibrate::Provenance::Published);
    assert_eq!(card.coefficients["c_mac"].partners, ["f_fp32"]);
}

#[test]
fn one_run_fits_and_claims_nothing() {
    let dir = Workdir::new();
    dir.write("runs.csv", "x,t\n2,10\n").write("model.toml", model("a + b * x", &["a", "b"], "")).ok(&[
        "fit",
        "runs.csv",
        "--model",
        "model.toml",
    ]);
    let card = dir.card("runs");
    assert!(card["metrics"]["held_out"].is_null());
    assert!(card["coefficients"].as_object().unwrap().values().all(|estimate| estimate["status"] != "fitted"));
}

#[test]
fn as_many_runs_as_coefficients_are_too_few_and_the_model_is_not_blamed() {
    let dir = Workdir::new();
    dir.write("runs.csv", "x,t\n10,3.4\n10000,194\n").write("model.toml", model("a + b * x", &["a", "b"], ""));
    dir.ok(&["fit", "runs.csv", "--model", "model.toml"]);
    let card = dir.card("runs");
    assert!(card["coefficients"].as_object().unwrap().values().all(|estimate| estimate["status"] != "fitted"));
    assert_mentions(finding(&card, "thin_evidence").unwrap(), &["Too few runs", "2 runs"]);
    assert_eq!(finding(&card, "poor_fit"), None);
}

#[test]
fn four_runs_that_agree_by_chance_do_not_claim_their_own_precision() {
    // They lie on 2.6 + 0.023 x to four digits, and each is within 7% of 3 + 0.02 x.
    let card = fitted(&model("a + b * x", &["a", "b"], ""), "", "x,t\n60,3.98\n100,4.9\n160,6.281\n300,9.5\n");
    for (name, truth) in [("a", 3.0), ("b", 0.02)] {
        let estimate = &card.coefficients[name];
        assert!(estimate.low < Some(truth) && estimate.high.is_none_or(|high| truth < high), "{estimate:?}");
    }
}

#[test]
fn a_signed_coefficient_is_fitted_only_if_its_interval_says_something() {
    let status = |size: f64| {
        let mut rng = generate::rng(13);
        let mut row = |_| {
            let x = rng.random_range(100.0..100.0 + size);
            format!("{x},{}\n", 2.0 * x * generate::noise(&mut rng, 0.01))
        };
        let table = "x,t\n".to_owned() + &(0..40).map(&mut row).collect::<String>();
        let file = model("offset + b * x", &["b"], "") + "offset = { prior = 1000, min = -inf }";
        fitted(&file, "", table).coefficients["offset"].status
    };
    // Over a wide range of `x`, the runs show that it is near zero. Over a narrow one, they do not.
    assert_eq!(status(500.0), Status::Fitted);
    assert_ne!(status(3.0), Status::Fitted);
}

#[test]
fn nine_in_ten_intervals_hold_the_truth_when_one_run_in_ten_is_slow() {
    let mut settings = Settings::default();
    settings.splits = 0;
    let held_in = |draw: u64| {
        let mut rng = generate::rng(draw);
        let runs = ROOFLINE.measure(400, Noise::Stragglers { spread: 0.02, share: 0.1, factor: 1.5 }, &mut rng);
        let card = ROOFLINE.fit(&runs, &ROOFLINE.fair_offsets(&mut rng), &settings);
        let holds = |&&(name, truth): &&(&str, f64)| {
            let estimate = &card.coefficients[name];
            estimate.low.zip(estimate.high).is_some_and(|(low, high)| (low..high).contains(&truth) && high < 1.1 * low)
        };
        ROOFLINE.truth.iter().filter(holds).count()
    };
    assert!((0..10).map(held_in).sum::<usize>() >= 27);
}

#[test]
fn a_quick_interval_widens_where_the_runs_of_a_problem_err_together() {
    // 40 problems of 25 runs, each problem off by its own 10%. Their mean has a standard error of 1.6%.
    let mut rng = generate::rng(14);
    let problem = |problem: u32| {
        let factor = generate::noise(&mut rng, 0.1);
        (1..=25).map(move |x| format!("{problem},{x},{}\n", f64::from(x) * factor))
    };
    let table = "problem,x,t\n".to_owned() + &(0..40).flat_map(problem).collect::<String>();
    let card = fitted(&model("c * x", &["c"], "group = ['problem']"), "", table);
    let half_width = (card.coefficients["c"].high.unwrap() / card.coefficients["c"].low.unwrap()).ln() / 2.0;
    assert!((0.018..0.05).contains(&half_width), "{half_width}");
}
