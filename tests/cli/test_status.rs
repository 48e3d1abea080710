//! What a card says that the runs determine.

use rand::Rng;
use serde_json::Value;

use crate::generate;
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
            if flags.is_empty() {
                assert_fitted(&card, "c", 2.0);
            }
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
    let card = calibrate::fit_runs("fp32", &runs, &calibrate::Settings::quick()).unwrap();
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
