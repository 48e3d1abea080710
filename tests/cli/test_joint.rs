//! One card from several kinds of runs.

use std::fmt::Write;

use calibrate::Card;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::runs::predicted;
use crate::simulated::tilesim::hardware::Hardware;
use crate::workdir::{Workdir, assert_close, assert_mentions, corpus, finding, number, repo};

const COPY: &str = "name = 'copy'\nmeasured = 'us'\npredict = 'launch + bytes / bandwidth'
[coefficients]\nlaunch = { prior = 1, shared = false }\nbandwidth = { prior = 300, unit = 'bytes/us' }\n";
const KERNEL: &str = "name = 'kernel'\nmeasured = 'us'\npredict = 'launch + traffic / bandwidth + flops / rate'
[coefficients]\nlaunch = { prior = 1 }\nbandwidth = { prior = 300, unit = 'bytes/us' }\nrate = { prior = 1000, per = 'dtype' }\n";
const BOTH: [&str; 7] = ["fit", "chip", "--joint", "--model", "copy.toml", "--model", "kernel.toml"];

/// Generated copies with a launch of 2, and even noise of up to the given share.
fn copies(count: usize, bandwidth: f64, noise: f64) -> String {
    let (mut table, mut rng) = ("bytes,us\n".to_owned(), ChaCha8Rng::seed_from_u64(count as u64));
    for _ in 0..count {
        let bytes = f64::from(rng.random_range(500..40_000));
        writeln!(table, "{bytes},{}", (2.0 + bytes / bandwidth) * (1.0 + noise * rng.random_range(-1.0..1.0))).unwrap();
    }
    table
}

/// Generated kernels with a launch of 7, and rates of 900 and 2,500.
fn kernels(count: usize, bandwidth: f64, noise: f64) -> String {
    let (mut table, mut rng) = ("traffic,flops,dtype,us\n".to_owned(), ChaCha8Rng::seed_from_u64(1));
    for (dtype, rate) in [("fp32", 900.0), ("bf16", 2500.0)].into_iter().cycle().take(count) {
        let [traffic, flops] = [(); 2].map(|()| (10f64).powf(rng.random_range(2.0..5.0)).round());
        let time = (7.0 + traffic / bandwidth + flops / rate) * (1.0 + noise * rng.random_range(-1.0..1.0));
        writeln!(table, "{traffic},{flops},{dtype},{time}").unwrap();
    }
    table
}

fn chip(copies: &str, kernels: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("copy.toml", COPY).write("kernel.toml", KERNEL);
    dir.write("chip/copies.csv", copies).write("chip/kernels.csv", kernels);
    dir
}

fn quick(dir: &Workdir, flags: &[&str]) -> Value {
    dir.ok(&[&BOTH[..], &["--quick"], flags].concat());
    dir.card("chip")
}

fn value(card: &Value, name: &str) -> f64 {
    number(&card["coefficients"][name]["value"])
}

fn holds(estimate: &Value, truth: f64) -> bool {
    (number(&estimate["low"])..=number(&estimate["high"])).contains(&truth)
}

#[test]
fn models_share_a_coefficient_by_its_name_and_each_kind_has_held_out_scores() {
    let dir = chip(&copies(20, 500.0, 0.002), &kernels(120, 500.0, 0.1));
    dir.ok(&[&BOTH[..], &["--splits", "1", "--resamples", "60"]].concat());
    let card = dir.card("chip");
    assert_eq!(card["format"], 3);
    for (name, truth) in [("bandwidth", 500.0), ("launch", 2.0), ("kernel_launch", 7.0), ("rate[bf16]", 2500.0)] {
        assert!(holds(&card["coefficients"][name], truth), "{name}: {}", card["coefficients"][name]);
    }
    assert_close(value(&card, "bandwidth"), 500.0, 0.002);
    // Even noise of up to x has a mean size of x / 2.
    for (kind, error) in [("copy", 0.001), ("kernel", 0.05)] {
        assert_close(number(&card["kinds"][kind]["metrics"]["held_out"]["mape"]), error, 0.35);
    }
    assert_eq!((finding(&card, "disagreement"), &card["verdict"]["grade"]), (None, &"accept".into()));
}

#[test]
fn a_few_exact_runs_are_not_outvoted_and_a_finding_gives_both_values() {
    let card = quick(&chip(&copies(14, 500.0, 0.0), &kernels(3000, 400.0, 0.05)), &[]);
    assert_close(value(&card, "bandwidth"), 500.0, 0.002);
    let message = finding(&card, "disagreement").unwrap();
    assert_mentions(message, &["`bandwidth`", "the times of `copy` give 500", "the times of `kernel` give 40"]);
}

#[test]
fn where_two_exact_kinds_disagree_the_interval_holds_both_values() {
    let card = quick(&chip(&copies(30, 500.0, 0.0), &kernels(60, 450.0, 0.003)), &[]);
    let bandwidth = &card["coefficients"]["bandwidth"];
    assert!(holds(bandwidth, 499.0) && holds(bandwidth, 452.0), "{bandwidth}");
    assert!(finding(&card, "disagreement").is_some());
}

#[test]
fn each_table_of_one_model_has_its_own_noise_level_even_where_they_measure_the_same_runs() {
    let dir = Workdir::new();
    dir.write("copy.toml", COPY)
        .write("chip/exact.csv", copies(14, 500.0, 0.0))
        .write("chip/rough.csv", copies(900, 420.0, 0.1) + &copies(14, 420.0, 0.0)[9..]);
    dir.ok(&["fit", "chip", "--joint", "--model", "copy.toml", "--quick"]);
    let card = dir.card("chip");
    assert_close(value(&card, "bandwidth"), 500.0, 0.002);
    assert_mentions(finding(&card, "disagreement").unwrap(), &["in exact.csv give 500", "in rough.csv give 42"]);
    assert_eq!(card["format"], 1);
}

#[test]
fn two_runs_that_any_fit_passes_through_do_not_pass_for_exact() {
    let card = quick(&chip(&copies(2, 380.0, 0.0), &kernels(400, 500.0, 0.02)), &[]);
    assert_close(value(&card, "bandwidth"), 500.0, 0.01);
}

#[test]
fn the_card_is_the_same_from_subfolders_or_a_manifest_in_any_row_order_and_at_any_thread_count() {
    let (copies, kernels) = (copies(20, 500.0, 0.01), kernels(60, 500.0, 0.05));
    let expected = quick(&chip(&copies, &kernels), &["--threads", "1"]);
    let reversed = |table: &str| {
        let mut lines: Vec<_> = table.lines().collect();
        lines[1..].reverse();
        lines.join("\n") + "\n"
    };
    let dir = chip(&reversed(&copies), &reversed(&kernels));
    dir.write("chip/calibrate.toml", "joint = true\nmodels = ['../kernel.toml', '../copy.toml']");
    dir.ok(&["fit", "chip", "--quick"]);
    assert_eq!(dir.card("chip"), expected);
    dir.ok(&["fit", "chip/kernels.csv", "chip/copies.csv", "--joint", "--quick", "--fits", "chip/fits"]);
    assert_eq!(dir.read("chip/fits/chip.json"), dir.read("fits/chip.json"));

    let dir = Workdir::new();
    for (folder, model, table) in [("b", COPY, &copies), ("a", KERNEL, &kernels)] {
        dir.write(&format!("chip/{folder}/model.toml"), model).write(&format!("chip/{folder}/runs.csv"), table);
        dir.write(&format!("chip/{folder}/calibrate.toml"), "model = 'model.toml'");
    }
    dir.ok(&["fit", "chip", "--joint", "--quick"]);
    assert_eq!(dir.card("chip"), expected);
    // The folder of the second kind has the gate.
    dir.write("chip/a/calibrate.toml", "model = 'model.toml'\ngate.fail_on = 'check'")
        .exits(1, &["fit", "chip", "--joint", "--quick"]);
}

#[test]
fn a_held_out_run_of_one_kind_is_not_seen_through_the_joint_fit() {
    let held_out_of_first = |table: &str| {
        let dir = chip(table, &kernels(30, 500.0, 0.05));
        dir.write("chip/calibrate.toml", "joint = true\nmodels = ['../kernel.toml', '../copy.toml']");
        let data =
            calibrate::Source::folder(&dir.path("chip")).unwrap().load(&Default::default()).unwrap().remove(0).unwrap();
        let mut settings = calibrate::Settings::default();
        (settings.splits, settings.resamples) = (1, 0);
        let fitted = calibrate::fit(&data, &settings, &()).unwrap();
        let run = (0..data.times().len()).find(|&run| data.input_rows(run)[0].row == 0).unwrap();
        (fitted.held_out()[run], fitted.predicted()[run])
    };
    let rest = copies(12, 500.0, 0.05);
    let [usual, slow] =
        ["20000,42", "20000,46"].map(|first| held_out_of_first(&rest.replacen('\n', &format!("\n{first}\n"), 1)));
    assert_eq!(usual.0, slow.0);
    assert_ne!(usual.1, slow.1);
}

#[test]
fn fix_goes_by_the_cards_names() {
    let dir = chip(&copies(20, 500.0, 0.0), &kernels(40, 500.0, 0.0));
    let card = quick(&dir, &["--fix", "kernel_launch=6", "--fix", "bandwidth=490"]);
    assert_eq!([value(&card, "kernel_launch"), value(&card, "bandwidth")], [6.0, 490.0]);
    assert_ne!(card["coefficients"]["launch"]["status"], "fixed");
    assert_mentions(
        &dir.refused(&[&BOTH[..], &["--fix", "bandwith=1"]].concat()),
        &["`bandwith`", "nearest is `bandwidth`"],
    );
}

#[test]
fn an_expression_ties_a_coefficient_to_another_kinds() {
    let dir = chip(&copies(20, 500.0, 0.001), &kernels(40, 500.0, 0.1));
    let by_cost = KERNEL.replace("traffic / bandwidth", "traffic * c_byte");
    dir.write(
        "kernel.toml",
        by_cost.replace(
            "bandwidth = { prior = 300, unit = 'bytes/us' }",
            "c_byte = { prior = 0.01, shared = '1 / bandwidth' }",
        ),
    );
    let cost = &quick(&dir, &[])["coefficients"]["c_byte"];
    assert_close(number(&cost["value"]), 0.002, 0.002);
    assert!(holds(cost, 0.002) && cost["follows"]["bandwidth"] == -1.0, "{cost}");

    dir.write("kernel.toml", dir.read("kernel.toml").replace("'1 / bandwidth'", "'flops / bandwidth'"));
    assert_mentions(&dir.refused(&BOTH), &["`shared`", "kernels.csv line"]);
}

#[test]
fn one_name_in_two_units_and_a_drafted_formula_are_refused() {
    let dir = chip(&copies(20, 500.0, 0.0), &kernels(40, 500.0, 0.0));
    dir.write("kernel.toml", KERNEL.replace("bytes/us", "GB/s"));
    assert_mentions(
        &dir.refused(&BOTH),
        &["`bandwidth` is in bytes/us for `copy` and is in GB/s for `kernel`", "shared = false"],
    );
    assert_mentions(&dir.refused(&["fit", "chip/copies.csv", "--joint", "--measured", "us"]), &["drafted", "--model"]);
}

#[test]
fn a_misspelt_header_does_not_send_a_table_to_a_model_of_fewer_columns() {
    let table = kernels(40, 500.0, 0.0).replace("traffic", "bytes");
    let dir = chip(&copies(20, 500.0, 0.0), &table);
    dir.write("kernel.toml", KERNEL.replace("traffic", "bytes"));
    quick(&dir, &[]);
    dir.write("chip/kernels.csv", table.replace("flops", "flop"));
    for command in [&BOTH[..], &["predict", "fits/chip.json", "chip/kernels.csv"]] {
        assert_mentions(&dir.refused(command), &["kernels.csv, line 1", "`kernel` if its `flop` were `flops`"]);
    }
}

#[test]
fn the_first_joint_card_still_opens_and_prices_each_kind_alike() {
    let [card, folder] = ["card.json", ""].map(|name| repo(&format!("tests/fixtures/format-3/{name}")));
    let loaded = Card::load(&card).unwrap();
    assert!(loaded.format == 3 && !loaded.is_edited());
    assert_close(predicted(&loaded, "bytes\n1000\n")[0], 4.002471170292159, 1e-12);
    assert_close(predicted(&loaded, "traffic,flops,dtype\n39008,4908,fp32\n")[0], 90.56153885668927, 1e-12);
    Workdir::new().write("fits/format-3.json", std::fs::read(card).unwrap()).ok(&["fit", &folder, "--check"]);
}

#[test]
fn the_shipped_card_of_tilesim_has_its_rates_and_shares() {
    let (card, chip) = (Card::load(repo("fits/tilesim.json")).unwrap(), Hardware::default());
    assert_eq!(card.kind_names(), ["plan", "demand", "matmul"]);
    let rates = chip.matrix_rates.iter().map(|(fidelity, &rate)| (format!("matrix_rates.{fidelity}"), rate));
    let shares = [("read", chip.streams.read), ("rewrite", chip.streams.rewrite), ("append", chip.streams.append)];
    for (name, truth) in rates.chain(shares.map(|(name, share)| (format!("streams.{name}"), share))) {
        assert!(card.hardware[&name].is_determined(), "{name}");
        assert_close(card.hardware[&name].fitted, truth, 0.01);
    }
    assert_eq!(card.coefficients["per_cycle[Exact]"].status, calibrate::Status::Unexercised);
    let (rate, figure) = (&card.coefficients["per_cycle[HiFi2]"], &card.hardware["matrix_rates.HiFi2"]);
    assert_close(rate.high.unwrap(), figure.high.unwrap(), 1e-9);
    assert_close(card.coefficients["c_dram_shared"].value, chip.dram_cycles(chip.streams.read), 0.001);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn a_wormholes_plans_matmuls_and_streams_agree_on_one_card() {
    let dir = Workdir::new();
    for (to, from) in [
        ("plans/plans.csv", repo("measurements/wormhole-plans/plans.csv")),
        ("matmuls/matmuls.csv", repo("measurements/wormhole-n150/matmuls.csv")),
        ("matmuls/calibrate.toml", repo("measurements/wormhole-n150/calibrate.toml")),
        ("streams/streams.csv", corpus("tt-data-movement/streams.csv")),
        ("streams/calibrate.toml", repo("examples/tt-data-movement/calibrate.toml")),
    ] {
        dir.write(&format!("wormhole/{to}"), std::fs::read(from).unwrap());
    }
    dir.ok(&["fit", "wormhole", "--joint", "--correct=false", "--quick"]);
    let card = dir.card("wormhole");
    assert_eq!(finding(&card, "disagreement"), None);
    // The source's own figure is 167 bytes a cycle, at 1 GHz.
    assert_close(number(&card["hardware"]["streams.read"]["fitted"]), 167.0 / 288.0, 0.1);
    // Plans have one fidelity and fp32 sums, so they leave the rate to the matmuls.
    let alone = Card::load(repo("fits/wormhole-n150.json")).unwrap().hardware["matrix_rates.HiFi2"].fitted;
    assert_close(number(&card["hardware"]["matrix_rates.HiFi2"]["fitted"]), alone, 0.01);
    assert!(number(&card["kinds"]["plan"]["metrics"]["fit"]["mape"]) < 0.095);
}
