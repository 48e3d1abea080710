use serde_json::{Value, json};

use crate::generate;
use crate::workdir::{Workdir, assert_close, assert_mentions, number, repo};

const MODEL: &str = r#"
name = "copy"
measured = "seconds"
group = ["size"]
predict = "launch + bytes * c_byte + hops * c_hop"
[coefficients]
launch = { prior = 100 }
c_byte = { prior = 1 }
c_hop = { prior = 1 }
"#;

/// Fits `NAME.json` to runs whose times are `100 + bytes * byte + hops * hop`, with a little noise.
fn fit(dir: &Workdir, name: &str, model: &str, [byte, hop]: [f64; 2], flags: &[&str]) {
    let mut rng = generate::rng(name.bytes().map(u64::from).sum());
    let mut text = "size,label,bytes,hops,seconds\n".to_owned();
    for size in 1..=24 {
        for (label, bytes, hops) in [("direct", 12 * size, size), ("relayed", 2 * size, 9 * size)] {
            let time = (100.0 + f64::from(bytes) * byte + f64::from(hops) * hop) * generate::noise(&mut rng, 0.02);
            text += &format!("{size},{label},{bytes},{hops},{time}\n");
        }
    }
    dir.write(&format!("{name}.csv"), text).write("model.toml", model);
    dir.ok(&[&["fit", &format!("{name}.csv"), "--model", "model.toml", "--fits", "."], flags].concat());
}

fn compared(dir: &Workdir, code: i32, flags: &[&str]) -> Value {
    let output = dir.exits(code, &[&["diff", "old.json", "new.json", "--json"], flags].concat());
    let diff: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(diff["equivalent"], code == 0);
    diff
}

fn verdict<'d>(changes: &'d Value, name: &str) -> &'d str {
    changes.as_array().unwrap().iter().find(|change| change["name"] == name).unwrap()["verdict"].as_str().unwrap()
}

/// Writes `old.json` and `new.json` as one card with these coefficients changed.
fn edited(dir: &Workdir, card: &Value, changes: [Value; 2]) {
    for (name, changes) in ["old.json", "new.json"].into_iter().zip(changes) {
        let mut card = card.clone();
        for (coefficient, fields) in changes.as_object().unwrap() {
            card["coefficients"][coefficient].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        }
        dir.write(name, card.to_string());
    }
}

fn quick_card(dir: &Workdir) -> Value {
    fit(dir, "base", MODEL, [2.0, 1.0], &["--quick"]);
    serde_json::from_str(&dir.read("base.json")).unwrap()
}

#[test]
fn measuring_again_changes_nothing_and_a_slower_link_does() {
    let (dir, flags) = (Workdir::new(), ["--splits", "1", "--resamples", "50"]);
    fit(&dir, "old", MODEL, [2.0, 1.0], &flags);
    fit(&dir, "new", MODEL, [2.0, 1.0], &flags);
    assert_eq!(compared(&dir, 0, &["--on", "new.csv", "--tolerance", "0"])["inputs_changed"], json!(["runs"]));
    fit(&dir, "new", MODEL, [2.0, 5.0], &flags);
    let diff = compared(&dir, 1, &["--on", "new.csv"]);
    assert_eq!(verdict(&diff["coefficients"], "c_hop"), "moved");
    assert_eq!(diff["winners"]["changed"].as_array().unwrap().len(), 24);
}

#[test]
fn a_change_is_judged_by_status_and_interval() {
    let dir = Workdir::new();
    let card = quick_card(&dir);
    let hop = |value: f64, status: &str, low: Option<f64>, high: Option<f64>| json!({ "c_hop": { "value": value, "status": status, "low": low, "high": high } });
    let fitted = |value: f64| hop(value, "fitted", Some(value - 3.0), Some(value + 3.0));
    let bare = |value, status| hop(value, status, None, None);
    let cases = [
        // Three coefficients share 1% of false alarms, so two reaches of 3 allow 4.243 * 2.935 / 1.96 = 6.35.
        (fitted(10.0), fitted(16.3), "within_interval"),
        (fitted(10.0), fitted(16.4), "moved"),
        (fitted(10.0), hop(20.0, "fitted", Some(7.0), Some(13.0)), "moved"),
        (bare(10.0, "fitted"), bare(10.09, "fitted"), "same"),
        (bare(10.0, "fitted"), bare(10.2, "fitted"), "undetermined"),
        (bare(0.0, "fixed"), bare(1e-9, "fixed"), "moved"),
        (bare(1.0, "unexercised"), bare(9.0, "unexercised"), "undetermined"),
        (bare(1.0, "unexercised"), fitted(10.0), "moved"),
        (bare(1.0, "one_sided"), bare(0.001, "one_sided"), "undetermined"),
        (hop(0.0, "one_sided", None, Some(9.0)), fitted(8.0), "within_interval"),
        (hop(0.0, "one_sided", None, Some(2.0)), fitted(8.0), "moved"),
    ];
    for (old, new, expected) in cases {
        edited(&dir, &card, [old.clone(), new.clone()]);
        let diff: Value = serde_json::from_str(&dir.run(&["diff", "old.json", "new.json", "--json"]).stdout).unwrap();
        assert_eq!(verdict(&diff["coefficients"], "c_hop"), expected, "{old} to {new}");
        assert!(expected != "moved" || diff["equivalent"] == false);
    }
}

/// Fits `NAME.json` to a chip that takes `cost` for each byte read and its two bytes written, which no run tells apart.
fn fit_confounded(dir: &Workdir, name: &str, cost: f64, [read, write]: [f64; 2]) {
    let mut rng = generate::rng(name.bytes().map(u64::from).sum());
    let row = |x: i32| format!("{x},{},{}\n", 2 * x, cost * f64::from(x) * generate::noise(&mut rng, 0.02));
    let runs: String = (0..24).map(|step| 10 + step * step * step).map(row).collect();
    let model = format!(
        "name = 'copy'\nmeasured = 'us'\npredict = 'a * read + b * written'\n\
         coefficients = {{ a.prior = {read}, b.prior = {write} }}"
    );
    dir.write(&format!("{name}.csv"), format!("read,written,us\n{runs}")).write("model.toml", model);
    dir.ok(&["fit", &format!("{name}.csv"), "--model", "model.toml", "--fits", ".", "--quick"]);
}

#[test]
fn confounded_coefficients_may_trade_off_and_a_slower_chip_still_fails() {
    let dir = Workdir::new();
    fit_confounded(&dir, "old", 3.0, [2.0, 0.5]);
    fit_confounded(&dir, "new", 3.0, [0.2, 1.4]);
    let diff = compared(&dir, 0, &[]);
    assert_eq!(["a", "b"].map(|name| verdict(&diff["coefficients"], name)), ["undetermined"; 2]);
    // Cards of earlier releases keep no runs, and random rows cannot tell this from a change.
    let without_runs = |name: &str| {
        let mut card: Value = serde_json::from_str(&dir.read(name)).unwrap();
        card.as_object_mut().unwrap().remove("examples").unwrap();
        dir.write(&format!("bare-{name}"), card.to_string());
    };
    ["old.json", "new.json"].into_iter().for_each(without_runs);
    assert_mentions(&dir.refused(&["diff", "bare-old.json", "bare-new.json"]), &["cannot be compared", "`--on`"]);
    dir.ok(&["diff", "bare-old.json", "bare-new.json", "--on", "new.csv"]);
    dir.ok(&["diff", "bare-old.json", "new.json"]);

    // One coefficient falls while the other rises.
    fit_confounded(&dir, "new", 9.0, [0.2, 4.4]);
    for flags in [&[][..], &["--on", "old.csv"]] {
        assert_close(number(&compared(&dir, 1, flags)["predictions"]["change"]), 2.0, 0.03);
    }
}

/// Fits `NAME.json` to a copy that takes `cost` for each byte, in the column `time`, with this much noise.
fn fit_in_unit(dir: &Workdir, name: &str, time: &str, cost: f64, noise: f64) {
    let mut rng = generate::rng(name.bytes().map(u64::from).sum());
    let row = |x: i32| format!("{x},{}\n", cost * f64::from(x) * generate::noise(&mut rng, noise));
    let runs: String = (1..=200).map(row).collect();
    let model =
        format!("name = 'copy'\nmeasured = '{time}'\npredict = '{name} * x'\ncoefficients.{name}.prior = {cost}");
    dir.write(&format!("{name}.csv"), format!("x,{time}\n{runs}")).write("model.toml", model);
    dir.ok(&["fit", &format!("{name}.csv"), "--model", "model.toml", "--fits", ".", "--quick"]);
}

#[test]
fn times_are_brought_to_one_unit_or_the_cards_are_not_compared() {
    let dir = Workdir::new();
    fit_in_unit(&dir, "old", "us", 5.0, 0.02);
    for (time, cost, code) in [("latency_ms", 0.005, 0), ("latency_ms", 5.0, 1), ("time_us", 50.0, 1), ("t", 50.0, 1)] {
        fit_in_unit(&dir, "new", time, cost, 0.02);
        compared(&dir, code, &[]);
        let errors = &compared(&dir, code, &["--on", "old.csv"])["winners"]["error"];
        assert_eq!(number(&errors[1]) < 0.03, code == 0, "{errors}");
    }
    fit_in_unit(&dir, "new", "cycles", 5.0, 0.02);
    for flags in [&[][..], &["--on", "old.csv"]] {
        let refusal = dir.refused(&[&["diff", "old.json", "new.json"], flags].concat());
        assert_mentions(&refusal, &["cannot be compared", "one unit"]);
    }
}

#[test]
fn a_shift_that_is_smaller_than_the_noise_of_one_run_shows_in_many() {
    let dir = Workdir::new();
    fit_in_unit(&dir, "old", "us", 5.0, 0.12);
    fit_in_unit(&dir, "new", "us", 5.0, 0.12);
    compared(&dir, 0, &[]);
    fit_in_unit(&dir, "new", "us", 5.6, 0.12);
    assert_eq!(compared(&dir, 1, &[])["predictions"]["statistic"], "shift");
}

#[test]
fn one_rare_kernel_that_is_much_slower_shows_whatever_its_coefficient_is_called() {
    let dir = Workdir::new();
    for (name, rare) in [("old", 2), ("new", 3)] {
        let runs: String = (1..=400).map(|x| format!("usual,{x},{}\n", 2 * x)).collect();
        let model = format!(
            "name = 'k'\nmeasured = 't'\npredict = '{name} * x'\ncoefficients.{name} = {{ prior = 2, per = 'kernel' }}"
        );
        dir.write(&format!("{name}.csv"), format!("kernel,x,t\n{runs}rare,5,{}\n", 5 * rare))
            .write("model.toml", model);
        dir.ok(&["fit", &format!("{name}.csv"), "--model", "model.toml", "--fits", ".", "--quick"]);
    }
    assert_close(number(&compared(&dir, 1, &[])["predictions"]["change"]), 0.5, 0.01);
}

#[test]
fn a_changed_winner_is_listed_with_its_cost_and_a_tie_fails_nothing() {
    let dir = Workdir::new();
    let hop = |value: f64| {
        let open = json!({ "value": value, "status": "unexercised" });
        json!({ "launch": { "value": 100 }, "c_byte": { "value": 2 }, "c_hop": open })
    };
    let mut card = quick_card(&dir);
    // As if no run had a hop.
    card["examples"]["hops"].as_array_mut().unwrap().fill(json!(0));
    edited(&dir, &card, [hop(1.0), hop(3.0)]);
    let tied = "size,label,bytes,hops,seconds\n1,a,100,0,\n1,b,99,1,\n2,a,1,0,\n2,b,90,1,\n";
    dir.write("tied.csv", tied).write("all.csv", format!("{tied}3,`a|@b`,50,0,250\n3,b,0,50,190\n3,b,0,50,210\n"));
    assert_eq!(compared(&dir, 0, &["--on", "tied.csv"])["winners"]["changed"][0]["is_tie"], true);
    // The runs have 2% noise, so two times that are 3% apart may be equal, and two that are 20% apart are not.
    for (time, code) in [(309, 0), (360, 1)] {
        dir.write("timed.csv", tied.replace("100,0,\n", "100,0,300\n").replace("99,1,\n", &format!("99,1,{time}\n")));
        compared(&dir, code, &["--on", "timed.csv"]);
    }
    let winners = &compared(&dir, 1, &["--on", "all.csv"])["winners"];
    assert_close(number(&winners["changed"][0]["cost"]), 250.0 / 200.0 - 1.0, 1e-12);
    assert_eq!(winners["regret"], json!([0.0, 0.25]));
    let shown =
        |flags: &[&str]| dir.exits(1, &[&["diff", "old.json", "new.json", "--on", "all.csv"], flags].concat()).stdout;
    insta::assert_snapshot!("diff_for_a_terminal", shown(&[]));
    insta::assert_snapshot!("diff_as_markdown", shown(&["--markdown"]));
}

#[test]
fn cards_that_price_different_columns_are_not_called_equivalent() {
    let dir = Workdir::new();
    let card = calibrate::Card::load(repo("fits/wormhole-n150.json")).unwrap();
    card.without_correction().save(dir.path("old.json")).unwrap();
    dir.write("new.json", std::fs::read(repo("fits/ddr4-2400.json")).unwrap());
    assert_mentions(&dir.refused(&["diff", "old.json", "new.json"]), &["cannot be compared", "`--on`"]);
}

#[test]
fn a_hardware_figure_is_judged_by_its_fit_and_not_by_its_provenance() {
    let dir = Workdir::new();
    let mut card: Value = serde_json::from_slice(&std::fs::read(repo("fits/wormhole-n150.json")).unwrap()).unwrap();
    for (name, rate) in [("old.json", 3000.0), ("near.json", 3100.0), ("new.json", 2000.0)] {
        card["matrix_rates"]["LoFi"]["per_cycle"]["value"] = json!(rate);
        card["hardware"]["matrix_rates.LoFi"]["low"] = json!(rate - 100.0);
        card["hardware"]["matrix_rates.LoFi"]["high"] = json!(rate + 100.0);
        card["hardware"]["matrix_rates.LoFi"]["doubts"] = json!([]);
        dir.write(name, card.to_string());
    }
    card["matrix_rates"]["LoFi"]["per_cycle"] = json!({ "value": 4096.0, "provenance": "Published" });
    card["hardware"]["matrix_rates.LoFi"] = json!({ "fitted": 2995.0, "dominant_runs": 2, "doubts": ["few runs"] });
    dir.write("published.json", card.to_string());
    assert_mentions(&dir.ok(&["diff", "old.json", "published.json"]).stdout, &["2995 undetermined", "same value"]);
    assert_mentions(&dir.ok(&["diff", "old.json", "near.json"]).stdout, &["matrix_rates.LoFi", "within its interval"]);
    assert_eq!(verdict(&compared(&dir, 1, &[])["hardware"], "matrix_rates.LoFi"), "moved");
}

#[test]
fn every_shipped_card_is_equivalent_to_itself() {
    for card in std::fs::read_dir(repo("fits")).unwrap().flatten().filter(|entry| entry.path().is_file()) {
        let path = card.path().display().to_string();
        assert!(Workdir::new().ok(&["diff", &path, &path]).stdout.starts_with("The cards are equivalent."));
    }
}

#[test]
fn bad_input_is_refused_and_never_taken_for_a_difference() {
    let dir = Workdir::new();
    let mut card = quick_card(&dir);
    card["format"] = json!(99);
    dir.write("newer.json", card.to_string()).write("cut.json", "{").write("short.csv", "size,bytes\n1,2\n");
    let refused = |flags: &[&str]| dir.refused(&[&["diff", "base.json"], flags].concat());
    assert_mentions(&refused(&["newer.json"]), &["newer.json", "format 99", "Upgrade"]);
    assert_mentions(&refused(&["cut.json"]), &["cut.json", "damaged"]);
    assert_mentions(&refused(&["base.json", "--on", "short.csv"]), &["short.csv", "`hops`"]);
    dir.write("typo.csv", "size,bytes,hops,seconds\n1,2,3,110\n1,4,1,1o9\n");
    assert_mentions(&refused(&["base.json", "--on", "typo.csv"]), &["typo.csv", "line 3", "`1o9`"]);
    assert_mentions(&refused(&["base.json", "--tolerance", "5"]), &["fraction"]);
}

#[test]
fn a_ruined_refit_fails_whatever_its_coefficients_are_called() {
    let renamed = MODEL.replace("launch", "start").replace("c_byte", "per_byte").replace("c_hop", "per_hop");
    for flags in [&[][..], &["--quick"]] {
        let dir = Workdir::new();
        fit(&dir, "old", MODEL, [2.0, 1.0], flags);
        fit(&dir, "new", &renamed, [2.0, 1.0], flags);
        assert_eq!(compared(&dir, 0, &[])["regressions"], json!([]));

        fit(&dir, "new", &renamed.replace("bytes * per_byte + hops", "0 * bytes * per_byte + hops"), [2.0, 1.0], flags);
        let diff = compared(&dir, 1, &[]);
        assert!(diff["regressions"].as_array().unwrap().iter().any(|worse| worse["name"] == "mape"), "{diff}");
        let printed = dir.exits(1, &["diff", "old.json", "new.json"]).stdout;
        assert_mentions(&printed, &["The new card is clearly worse", "Its mean error rose", "would have passed"]);
        // The way back is an improvement.
        dir.ok(&["diff", "new.json", "old.json"]);
    }
}

#[test]
fn renamed_coefficients_of_slower_hardware_show_in_the_predictions() {
    let dir = Workdir::new();
    fit(&dir, "old", MODEL, [2.0, 1.0], &[]);
    fit(&dir, "new", &MODEL.replace("c_byte", "per_byte").replace("c_hop", "per_hop"), [6.0, 1.0], &[]);
    for flags in [&[][..], &["--on", "new.csv"]] {
        let diff = compared(&dir, 1, flags);
        assert_eq!((&diff["predictions"]["moved"], &diff["regressions"]), (&json!(true), &json!([])));
    }
}

#[test]
fn on_takes_the_directories_and_failed_runs_that_fit_takes() {
    let dir = Workdir::new();
    fit(&dir, "old", MODEL, [2.0, 1.0], &["--quick"]);
    let (runs, header) = (dir.read("old.csv"), "size,label,bytes,hops,seconds\n");
    // The two runs of each group are in different files.
    let part = |label: &str| {
        runs.lines().filter(|line| line.contains(label)).map(|line| format!("{line}\n")).collect::<String>()
    };
    dir.write("all/chip/a.csv", format!("{header}{}25,failed,,,N/A\n0,warm-up,lots,1,1\n", part("direct")));
    dir.write("all/chip/b.csv.gz", crate::runs::gzip(format!("{header}{}26,cut", part("relayed"))));
    dir.write("all/chip/calibrate.toml", "model = '../../model.toml'\nwhere = 'size > 0'\n")
        .write("all/other/a.csv", "x\n");
    dir.ok(&["fit", "all/chip", "--quick"]);
    dir.write("old.json", dir.read("fits/chip.json")).write("new.json", dir.read("fits/chip.json"));
    for paths in [&["all/chip"][..], &["all"], &["all/chip/a.csv", "all/chip/b.csv.gz"]] {
        let winners = &compared(&dir, 0, &[&["--on"], paths].concat())["winners"];
        assert_eq!([&winners["groups"], &winners["unpriced_rows"]], [24, 3]);
        assert!(number(&winners["error"][1]) < 0.03);
    }
    assert_mentions(
        &dir.refused(&["diff", "old.json", "new.json", "--on", "all", "--where", "size > 99"]),
        &["no row"],
    );
    assert_eq!(compared(&dir, 0, &["--on", "all", "--where", "size > 20"])["winners"]["groups"], 4);
}

#[test]
fn a_winner_is_neither_a_level_that_no_run_had_nor_a_run_that_failed() {
    let dir = Workdir::new();
    let model = "name = 'k'\nmeasured = 't'\ngroup = ['m']\npredict = 'c * m * x'\ncoefficients.c = { prior = 0.1, per = 'kernel' }";
    let runs: String = (1..=9).map(|m| format!("slow,{m},2,{}\nslow,{m},3,{}\n", 10 * m, 15 * m)).collect();
    dir.write("model.toml", model).write("old.csv", format!("kernel,m,x,t\n{runs}"));
    dir.write("new.csv", dir.read("old.csv") + "slow,4,1,OOM\n");
    dir.ok(&["fit", "old.csv", "new.csv", "--model", "model.toml", "--fits", ".", "--quick"]);
    dir.write("rows.csv", "kernel,m,x\nslow,4,1\nslow,4,2\nuntried,4,2\n");
    let changed = &compared(&dir, 1, &["--on", "rows.csv"])["winners"]["changed"][0];
    assert_eq!([&changed["old"]["line"], &changed["new"]["line"]], [2, 3]);
}

#[test]
fn a_noisy_sweep_of_few_problems_that_is_made_again_shows_a_slower_chip_and_no_other() {
    let dir = Workdir::new();
    let model = "name = 'm'\nmeasured = 't'\ngroup = ['n']\npredict = 'a * n / tile + b * tile'\n";
    dir.write("model.toml", format!("{model}coefficients = {{ a.prior = 1, b.prior = 1 }}\n"));
    let fit = |name: &str, slower: f64, seed| {
        let rng = &mut generate::rng(seed);
        let row = |run: u32| {
            let (n, tile) = (f64::from(100 << (run / 10)), f64::from(2 + 3 * (run % 10)));
            format!("{n},{tile},{}\n", slower * (2.0 * n / tile + 3.0 * tile) * generate::noise(rng, 0.1))
        };
        dir.write(name, "n,tile,t\n".to_owned() + &(0..50).map(row).collect::<String>());
        dir.ok(&["fit", name, "--model", "model.toml", "--quick"]);
    };
    fit("old.csv", 1.0, 0);
    for (seed, slower) in [(1, 1.0), (2, 1.0), (3, 1.2), (4, 1.2)] {
        fit("new.csv", slower, seed);
        let printed = dir.run(&["diff", "fits/old.json", "fits/new.json", "--json"]).stdout;
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["predictions"]["moved"], slower > 1.0, "{seed}");
    }
}

/// Fits jointly those of three kinds of runs that `kinds` names. All share `per_byte`, and each has a launch of its own.
fn fit_kinds(dir: &Workdir, name: &str, kinds: &[&str], per_byte: f64, copy_launch: f64) {
    let mut args = ["fit", name, "--joint", "--splits", "1", "--resamples", "30"].map(str::to_owned).to_vec();
    for &kind in kinds {
        let launch = if kind == "copy" { copy_launch } else { 30.0 };
        let model = format!(
            "name = '{kind}'\nmeasured = 't'\npredict = 'launch + per_byte * {kind}_bytes'\n\
             [coefficients]\nlaunch = {{ prior = 10, shared = false }}\nper_byte.prior = 1\n"
        );
        let row = |step: u32| (f64::from(step * step), 1.0 + 0.002 * f64::from(step).sin());
        let rows = (1..=16).map(row).map(|(bytes, noise)| format!("{bytes},{}\n", (launch + per_byte * bytes) * noise));
        dir.write(&format!("{name}/{kind}.csv"), format!("{kind}_bytes,t\n{}", String::from_iter(rows)));
        dir.write(&format!("{kind}.toml"), model);
        args.extend(["--model".to_owned(), format!("{kind}.toml")]);
    }
    dir.ok(&Vec::from_iter(args.iter().map(String::as_str)));
}

#[test]
fn joint_cards_are_compared_kind_by_kind_with_each_coefficient_once() {
    let dir = Workdir::new();
    fit_kinds(&dir, "old", &["add", "copy"], 2.0, 50.0);
    fit_kinds(&dir, "slow", &["add", "copy"], 2.0, 75.0);
    fit_kinds(&dir, "other", &["copy", "sum"], 2.0, 50.0);
    fit_kinds(&dir, "plain", &["copy"], 2.0, 50.0);
    let diff = |code, new: &str, more: &[&str]| {
        dir.exits(code, &[&["diff", "fits/old.json", &format!("fits/{new}.json")], more].concat()).stdout
    };
    let json = |code, new, more: &[&str]| -> Value {
        serde_json::from_str(&diff(code, new, &[more, &["--json"]].concat())).unwrap()
    };
    let verdicts = |found: &Value| {
        let all = found["coefficients"].as_array().unwrap().iter();
        Vec::from_iter(all.map(|own| format!("{} {}", own["name"], own["verdict"]).replace('"', "")))
    };

    let found = json(1, "slow", &["--on", "slow/copy.csv"]);
    assert_eq!(verdicts(&found), ["launch same", "per_byte same", "copy_launch moved"]);
    let [add, copy] = ["add", "copy"].map(|kind| &found["kinds"][kind]);
    assert!(add["predictions"]["moved"] == false && add["winners"].is_null(), "{add}");
    assert!(copy["predictions"]["moved"] == true && copy["predictions"]["on_table"] == true, "{copy}");
    diff(0, "slow", &["--kind", "add"]);

    // There, `launch` is the copy's.
    assert_eq!(verdicts(&json(1, "other", &[])), ["launch same", "per_byte same"]);
    let lines = ["only the old card has: add", "only the new card has: sum", "Runs of copy", "left out: other/sum.csv"];
    assert_mentions(&diff(1, "other", &["--on", "other"]), &lines);
    assert_eq!(verdicts(&json(0, "plain", &["--on", "old"])), ["copy_launch same", "per_byte same"]);
}

#[test]
fn a_card_that_cannot_price_is_compared_by_its_coefficients() {
    let dir = Workdir::new();
    for (name, per_byte) in [("old", 2.0), ("new", 3.0)] {
        fit_kinds(&dir, name, &["copy"], per_byte, 50.0);
        let path = format!("fits/{name}.json");
        dir.write(&path, dir.read(&path).replacen("predict = ", "# ", 1));
    }
    assert_mentions(&dir.ok(&["diff", "fits/old.json", "fits/old.json"]).stdout, &["cannot price"]);
    assert_mentions(&dir.exits(1, &["diff", "fits/old.json", "fits/new.json"]).stdout, &["1 coefficient moved"]);
    assert_mentions(&dir.refused(&["diff", "fits/old.json", "fits/new.json", "--on", "new"]), &["cannot price"]);
}
