//! `plan` against the true constants of simulated chips. `benches/constants.rs` does the same on many more.

use calibrate::{Fidelity, PlanQuantities, Provenance, Settings};

use crate::runs::{fitted, json, predicted, read};
use crate::simulated::tilesim::hardware::Hardware;
use crate::simulated::{self, DESIGNS, constants, determined, held, mean_error, overclaimed, rates};
use crate::workdir::{Workdir, assert_close, assert_mentions, finding, repo};
use crate::{generate, suite};

#[test]
fn the_formula_prices_a_plan_as_worked_out_by_hand() {
    // Two output blocks of 2 x 2 tiles, each in four steps of width 2, with one operand on each engine.
    let plan = PlanQuantities {
        problem: (4, 4, 8),
        fidelity: Fidelity::HiFi2,
        sites_used: 2,
        kernel_classes: 3,
        tile_macs: 64,
        acquires: 8,
        pack_tiles: 32,
        pack_overlaps: true,
        dram_tiles_engine: (32, 40),
        dram_tiles_all: 144,
        fill_tiles_engine: (4, 4),
        drain_tiles: 4,
        iterations: 8,
        ..PlanQuantities::default()
    };
    let file: toml::Table = std::fs::read_to_string(repo("models/plan.toml")).unwrap().parse().unwrap();
    let at_prior = |(name, entry): (&String, &toml::Value)| format!("fix.{name} = {}\n", entry["prior"]);
    let manifest: String = file["coefficients"].as_table().unwrap().iter().map(at_prior).collect();
    let price = |plan: PlanQuantities| {
        let table = generate::csv(&[(plan, 1.0)]);
        predicted(&fitted("plan", &manifest, &table), &table)[0]
    };
    // At the priors. A step's engines take 240 + 0.3 * 240, and the chip's DRAM 128 of which 0.3 shows.
    let (step, compute) = (300.0 + 312.0 + 0.3 * 128.0, 64.0 * 35.0 + 0.3 * (32.0 * 25.0 + 8.0 * 20.0));
    let (host, setup, earlier_write, drain) = (1001.6, 1504.0, 0.3 * 64.0, 240.0);
    let expected = host + setup + 8.0 * step + compute / 8.0 + earlier_write + drain;
    assert_close(price(plan), expected, 1e-12);
    assert_close(price(PlanQuantities { iterations: 0, ..plan }), expected, 1e-12);
    let [one_pass, exact] =
        [Fidelity::LoFi, Fidelity::Exact].map(|fidelity| price(PlanQuantities { fidelity, ..plan }));
    assert!(exact == one_pass && exact < expected);
}

#[test]
fn the_shipped_card_has_the_simulators_constants_and_rates() {
    let (card, chip) = (calibrate::Card::load(repo("fits/tilesim.json")).unwrap(), Hardware::default());
    for (claims, most_error) in [(constants(&card, &chip), 0.15), (rates(&card, &chip), 0.03)] {
        assert!(determined(&claims) == 4 && held(&claims) == (4, 4) && mean_error(&claims) < most_error, "{claims:?}");
    }
}

#[test]
fn other_constants_are_found_from_240_plans() {
    for seed in 0..3 {
        let chip = simulated::chip(DESIGNS[0], seed);
        let card = simulated::fit(&simulated::runs(&chip, 240, seed));
        let (constants, rates) = (constants(&card, &chip), rates(&card, &chip));
        assert!(determined(&constants) == 4 && mean_error(&constants) < 0.15, "{seed}: {constants:?}");
        assert!(mean_error(&rates) < 0.03, "{seed}: {rates:?}");
    }
}

#[test]
fn intervals_hold_on_chips_that_the_formula_does_not_describe_and_a_quick_fit_claims_no_more() {
    let (mut all_constants, mut all_rates) = (Vec::new(), Vec::new());
    for (seed, &design) in (100..).zip(&DESIGNS[1..7]) {
        let chip = simulated::chip(design, seed);
        let runs = simulated::runs(&chip, 240, seed);
        let (card, quick) = (simulated::fit(&runs), simulated::quick_fit(&runs));
        all_constants.extend(constants(&card, &chip));
        all_rates.extend(rates(&card, &chip));
        assert_eq!(overclaimed(&quick, &card), [""; 0], "{}", design.0);
    }
    for (held, intervals) in [held(&all_constants), held(&all_rates)] {
        assert!(intervals > 12 && 10 * held >= 9 * intervals, "{held} of {intervals}");
    }
}

#[test]
fn a_quick_fit_of_few_plans_claims_no_more_than_the_full_one() {
    for (seed, count) in (0..).zip([40, 40, 40, 100, 100, 100]) {
        let runs = simulated::runs(&simulated::chip(DESIGNS[0], seed), count, seed);
        let quick = simulated::quick_fit(&runs);
        assert_eq!(overclaimed(&quick, &simulated::fit(&runs)), [""; 0], "{seed}");
    }
}

#[test]
fn a_quick_fit_of_real_runs_claims_no_more_than_the_full_one() {
    for (data, _) in suite::SUITE.iter().filter_map(suite::Entry::load) {
        let mut full = Settings::default();
        full.splits = 0;
        let [quick, full] =
            [Settings::quick(), full].map(|settings| calibrate::fit(&data, &settings, &()).unwrap().card);
        assert_eq!(overclaimed(&quick, &full), [""; 0], "{}", data.name());
    }
}

#[test]
fn ten_times_the_runs_give_no_worse_rates() {
    let chip = simulated::chip(DESIGNS[3], 7);
    let runs = simulated::runs(&chip, 2304, 7);
    let [few, many] = [&runs[..240], &runs].map(|runs| {
        let card = simulated::fit(runs);
        let error = |(fidelity, truth): (&Fidelity, &f64)| {
            (card.matrix_rates[&fidelity.to_string()].per_cycle.value / truth - 1.0).abs()
        };
        (chip.matrix_rates.iter().map(error).fold(0.0, f64::max), determined(&rates(&card, &chip)))
    });
    assert!(many.0 <= few.0 && many.1 >= few.1, "{few:?} and {many:?}");
}

#[test]
fn a_formula_that_misses_measures_no_rate_and_gives_no_peak_that_the_runs_rule_out() {
    // With single buffers no read is hidden, so every rate seems lower than it is.
    let chip = simulated::chip(DESIGNS[1], 7);
    let card = simulated::fit(&simulated::runs(&chip, 2304, 7));
    assert!(card.model_misses());
    let (rate, figure) = (card.matrix_rates["HiFi4"].per_cycle, &card.hardware["matrix_rates.HiFi4"]);
    assert_eq!((rate.value, rate.provenance), (figure.fitted, Provenance::Modeled));
    assert_eq!(determined(&rates(&card, &chip)), 0);

    let dir = Workdir::new();
    dir.write("all.json", card.to_json()).write("some.json", simulated::fit(&simulated::runs(&chip, 240, 7)).to_json());
    let changes = dir.run(&["diff", "some.json", "all.json"]).stdout;
    assert!(changes.contains("matrix_rates.") && !changes.contains("hardware figure"), "{changes}");
}

#[test]
fn a_chip_that_throttles_has_its_own_rates_and_a_bound_that_holds_one_is_named() {
    let mut chip = Hardware::default();
    chip.matrix_rates.insert(Fidelity::HiFi4, 2900.0);
    let runs = simulated::runs(&chip, 240, 0);
    let free = rates(&simulated::fit(&runs), &chip);
    assert!(free.iter().all(|rate| rate.error < 0.05), "{free:?}");

    // No pass may be faster at HiFi3 than at HiFi4, which is false of this chip.
    let data = read("plan", "coefficients.f_hifi3.min = 0.75", generate::csv(&runs)).unwrap();
    let card = calibrate::fit(&data, &Settings::quick(), &()).unwrap().card;
    assert_ne!(card.matrix_rates["HiFi3"].per_cycle.provenance, Provenance::Measured);
    assert_mentions(finding(&json(&card), "undetermined").unwrap(), &["HiFi3", "the lower bound of 0.75 on `f_hifi3`"]);
    let undetermined = card.findings.iter().find(|finding| finding.kind == calibrate::FindingKind::Undetermined);
    assert_mentions(&undetermined.unwrap().remedy, &["`f_hifi3`"]);
    assert!(rates(&card, &chip).iter().all(|rate| !rate.is_determined || rate.error < 0.05));
}
