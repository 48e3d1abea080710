//! The shipped measurements, against the figures that other fitters get on them.

use calibrate::{Card, GemmRow, PlanQuantities};
use serde_json::Value;

use crate::runs::predicted;
use crate::workdir::{Workdir, assert_mentions, assert_only_the_fit_meets, finding, number, repo};

/// The card of the formula alone.
fn fit(name: &str, flags: &[&str]) -> Value {
    let (dir, runs) = (Workdir::new(), repo(&format!("measurements/{name}")));
    dir.write("distinct.toml", "id = []").ok(&[&["fit", &runs, "--correct=false"], flags].concat());
    dir.card(name)
}

#[test]
fn the_shipped_corrections_help_and_price_the_librarys_types_and_the_models_own_columns() {
    let load = |name: &str| Card::load(repo(&format!("fits/{name}.json"))).unwrap();
    for (name, most_error) in
        [("ttsim-wormhole", 0.08), ("scalesim-systolic", 0.25), ("wormhole-n150", 0.05), ("blackhole-p150", 0.05)]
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
fn the_scalesim_card_says_that_its_model_misses() {
    let card = fit("scalesim-systolic", &[]);
    assert_only_the_fit_meets(&card, |scores| number(&scores["regret"]) <= 0.075 && number(&scores["mape"]) <= 0.35);
    assert_mentions(finding(&card, "poor_fit").unwrap(), &["does not describe these runs"]);
}

#[test]
fn each_built_in_model_has_a_page_that_names_its_columns_and_coefficients() {
    for name in calibrate::Model::built_in_names() {
        let page = std::fs::read_to_string(repo(&format!("docs/models/{name}.md"))).unwrap();
        let file: toml::Table = Workdir::new().ok(&["models", name]).stdout.parse().unwrap();
        for key in ["columns", "coefficients"].into_iter().flat_map(|table| file[table].as_table().unwrap().keys()) {
            assert_mentions(&page, &[&format!("`{key}`")]);
        }
    }
}
