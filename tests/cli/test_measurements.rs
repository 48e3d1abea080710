//! The shipped measurements, against the figures that other fitters get on them.

use calibrate::{Card, GemmRow, PlanQuantities};
use serde_json::Value;

use crate::runs::predicted;
use crate::workdir::{Workdir, assert_mentions, assert_only_the_fit_meets, corpus, finding, number, repo, unwrapped};

/// The card of the formula alone.
fn fit(name: &str, flags: &[&str]) -> Value {
    let (dir, runs) = (Workdir::new(), repo(&format!("measurements/{name}")));
    dir.write("distinct.toml", format!("model = {:?}\nid = []", crate::generate::MODEL)).ok(&[
        &["fit", &runs, "--correct=false"],
        flags,
    ]
    .concat());
    dir.card(name)
}

#[test]
fn the_shipped_corrections_help_and_price_the_librarys_types_and_the_models_own_columns() {
    let load = |name: &str| Card::load(repo(&format!("fits/{name}.json"))).unwrap();
    for (name, most_error) in
        [("ttsim-wormhole", 0.09), ("scalesim-systolic", 0.18), ("wormhole-n150", 0.05), ("blackhole-p150", 0.05)]
    {
        let held_out = load(name).metrics.held_out.unwrap();
        assert!(held_out.scores.mape.unwrap() < most_error && held_out.formula_scores().mape.unwrap() > most_error);
    }
    load("ttsim-wormhole").pricer::<PlanQuantities>().unwrap();
    load("scalesim-systolic").pricer::<GemmRow>().unwrap();
    let table = "m,n,k,sites,fidelity,element_bytes,dram_bytes\n4096,4096,4096,64,HiFi4,2,3e7\n";
    for chip in ["wormhole-n150", "blackhole-p150"] {
        assert_eq!(predicted(&load(chip), table).len(), 1);
    }
}

#[test]
fn ttsim_plans_rank_and_time_held_out_problems() {
    // Five pairs of plans differ only in their label, so there are 147 without it.
    for (flags, used) in [(&[][..], 152), (&["--manifest", "distinct.toml"], 147)] {
        let card = fit("ttsim-wormhole", flags);
        assert_eq!([&card["runs"]["read"], &card["runs"]["used"], &card["runs"]["groups"]], [331, used, 36]);
        let held = &card["metrics"]["held_out"];
        assert_eq!([&held["splits"], &held["folds"]], [10, 6]);
        assert_only_the_fit_meets(&card, |scores| {
            number(&scores["regret"]) <= 0.01
                && number(&scores["pair_accuracy"]) >= 0.92
                && number(&scores["mape"]) <= 0.13
        });
        for rate in card["matrix_rates"].as_object().unwrap().values() {
            assert_eq!(rate["per_cycle"], serde_json::json!({ "value": 4096.0, "provenance": "Published" }));
        }
        assert_mentions(finding(&card, "undetermined").unwrap(), &["HiFi4", "above the published peak"]);
    }
}

#[test]
fn ddr4_shares_agree_with_least_squares() {
    let card = fit("ddr4-2400", &[]);
    for (stream, share) in [("read", 0.773), ("rewrite", 0.718), ("append", 0.767)] {
        assert!((number(&card["streams"][stream]["value"]) - share).abs() < 0.01);
        assert_eq!(card["streams"][stream]["provenance"], "Measured");
    }
    assert_only_the_fit_meets(&card, |scores| number(&scores["mape"]) < 0.01);
    for rate in ["array_rate", "lane_rate", "vector_rate"] {
        assert_eq!(card["coefficients"][rate]["status"], "unexercised");
    }
}

#[test]
fn both_chips_have_a_measured_hifi4_rate_under_the_peak() {
    for chip in ["wormhole-n150", "blackhole-p150"] {
        let card = fit(chip, &[]);
        assert_eq!(card["matrix_rates"]["HiFi4"]["per_cycle"]["provenance"], "Measured");
        for rate in card["matrix_rates"].as_object().unwrap().values() {
            assert!((3000.0..=4096.0).contains(&number(&rate["per_cycle"]["value"])), "{rate}");
        }
        assert!(number(&card["metrics"]["fit"]["mape"]) <= 0.08);
        assert_only_the_fit_meets(&card, |scores| number(&scores["mape"]) <= 0.09);
    }
}

#[test]
fn refetched_operands_explain_part_of_scalesims_times_and_its_card_says_that_the_formula_still_misses() {
    let card = fit("scalesim-systolic", &[]);
    assert_only_the_fit_meets(&card, |scores| number(&scores["regret"]) <= 0.04 && number(&scores["mape"]) <= 0.25);
    assert_mentions(finding(&card, "poor_fit").unwrap(), &["does not describe these runs"]);
}

#[test]
fn wormhole_plans_rank_and_time_held_out_problems_and_settle_neither_fill_nor_drain() {
    let card = fit("wormhole-plans", &[]);
    assert_only_the_fit_meets(&card, |scores| number(&scores["regret"]) <= 0.05 && number(&scores["mape"]) <= 0.095);
    // Every plan is long, so its first and last blocks hardly count.
    for estimate in ["f_fill", "f_drain"].map(|name| &card["coefficients"][name]) {
        assert!(estimate["low"].as_f64().is_none_or(|low| 3.0 * low < number(&estimate["high"])), "{estimate}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn blackhole_plans_rank_and_time_held_out_problems() {
    let (dir, manifest) = (Workdir::new(), repo("examples/tt-bio/calibrate.toml"));
    dir.ok(&["fit", &corpus("tt-bio/plans_p300.csv"), "--manifest", &manifest, "--resamples", "0"]);
    let card = dir.card("plans_p300");
    assert_only_the_fit_meets(&card, |scores| number(&scores["regret"]) <= 0.035 && number(&scores["mape"]) <= 0.09);
    let formula = &card["metrics"]["held_out"]["baselines"]["formula"];
    assert!(number(&formula["regret"]) <= 0.05 && number(&formula["mape"]) <= 0.11, "{formula}");
}

#[test]
fn several_data_sets_get_a_row_each_and_only_the_warnings_to_act_on() {
    let dir = Workdir::new();
    let sets = ["ddr4-2400", "ttsim-wormhole"].map(|name| repo(&format!("measurements/{name}")));
    let fit =
        |flags: &[&str]| dir.ok(&[&["fit", &sets[0], &sets[1], "--correct=false", "--splits", "1"], flags].concat());
    let (brief, verbose) = (fit(&[]), fit(&["--verbose"]));
    assert!(brief.stdout.lines().count() <= 7, "{}", brief.stdout);
    assert_mentions(&unwrapped(&brief.stdout), &["ddr4-2400 accept 63", "ttsim-wormhole check 152"]);
    assert!(brief.stderr.contains("above_peak") && !brief.stderr.contains("one_sided"), "{}", brief.stderr);
    assert!(verbose.stdout.contains("unfitted priors") && verbose.stderr.contains("one_sided"));
}
