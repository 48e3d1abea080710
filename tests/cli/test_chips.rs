//! One card for a family of chips, and what it says of a chip that it never saw.

use std::fmt::Write;

use calibrate::{FindingKind, Grade};
use rand::seq::SliceRandom;

use crate::family::{self, table};
use crate::generate::{log_uniform, noise, rng};
use crate::simulated;
use crate::workdir::{Record, Workdir, assert_close, assert_mentions, corpus, number, records, repo, unwrapped};

const MODEL: &str = "name = 'copy'\nmeasured = 't'\nid = []\npredict = 'launch + bytes / (share * peak)'\n\
                     [coefficients]\nlaunch = { prior = 1 }\nshare = { prior = 1 }\n";

/// Generated runs that take 2 to launch, and are 2% off. Each chip has a name, a peak, a share of that, and a number of runs.
fn generated(chips: &[(&str, f64, f64, usize)], slowdown: impl Fn(f64) -> f64) -> String {
    let (mut csv, mut rng) = ("chip,peak,bytes,t\n".to_owned(), rng(0));
    for &(name, peak, share, runs) in chips {
        for _ in 0..runs {
            let bytes = log_uniform(&mut rng, 1.0, 4000.0).round();
            let time = (2.0 + bytes / (share * peak)) * slowdown(bytes) * noise(&mut rng, 0.02);
            writeln!(csv, "{name},{peak},{bytes},{time}").unwrap();
        }
    }
    csv
}

fn fitted(runs: &str, flags: &[&str]) -> Workdir {
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("runs.csv", runs);
    dir.ok(&[&["fit", "runs.csv", "--model", "model.toml", "--chip", "chip", "--splits", "1"], flags].concat());
    dir
}

/// The time and interval of one row, and the warnings.
fn priced(dir: &Workdir, row: &str, flags: &[&str]) -> ([f64; 3], String) {
    dir.write("new.csv", format!("chip,peak,bytes\n{row}\n"));
    let output = dir.ok(&[&["predict", "fits/runs.json", "new.csv"], flags].concat());
    (
        ["predicted", "low", "high"].map(|name| records(&output.stdout)[0][name].parse().unwrap()),
        unwrapped(&output.stderr),
    )
}

#[test]
fn three_simulated_chips_price_a_fourth_with_no_edit_to_the_model() {
    let runs: Vec<_> =
        family::chips().iter().zip(0..).map(|((name, chip), seed)| (*name, simulated::runs(chip, 160, seed))).collect();
    let (card, new) = (family::fit_family(&family::of_chips(&runs[1..])), family::of_chips(&runs[..1]));
    let (error, held) = family::error_and_coverage(&card, &new, &family::joining_data_sheets(), &runs[0].1);
    assert!(error < 0.06 && held > 0.8, "{error} {held}");
    assert!(card.metrics.new_chip.as_ref().unwrap().scores.mape.unwrap() < 0.06);
    assert_eq!((card.format, card.chips["base"].data_sheet["peak_bytes_per_s"]), (3, 3.84e11));

    let predictions =
        card.ask(&table("new.csv", &new), &family::joining_data_sheets(), &Default::default(), &()).unwrap();
    assert!(predictions.warnings.iter().any(|warning| warning.kind == FindingKind::NewChip));
    assert_eq!(predictions.verdict.grade, card.verdict.grade.max(Grade::Accept));
    assert_mentions(&card.predict(&table("new.csv", &new)).err().unwrap().to_string(), &["clock_hz", "--join"]);
}

#[test]
fn only_a_constant_that_differs_gets_a_factor_by_chip() {
    let alike =
        fitted(&generated(&[("a", 2.0, 0.8, 60), ("b", 5.0, 0.8, 60), ("c", 9.0, 0.8, 60)], |_| 1.0), &[]).card("runs");
    assert_eq!(alike["coefficients"].as_object().unwrap().len(), 2);
    assert!(number(&alike["metrics"]["new_chip"]["mape"]) < 0.025);

    let chips = [("a", 2.0, 0.5, 60), ("b", 5.0, 0.65, 60), ("c", 9.0, 0.9, 60)];
    let dir = fitted(&generated(&chips, |_| 1.0), &[]);
    let card = dir.card("runs");
    let value = |name: &str| number(&card["coefficients"][name]["value"]);
    for (name, _, share, _) in chips {
        assert_close(value("share") * value(&format!("share_by_chip[{name}]")), share, 0.015);
    }
    assert_eq!(card["coefficients"].as_object().unwrap().len(), 5);
    assert!(number(&card["metrics"]["held_out"]["mape"]) < 0.025 && number(&card["metrics"]["new_chip"]["mape"]) > 0.1);
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--chip", "chip", "--splits", "1", "--check"]);

    // A known chip is priced closely, and a new one within the chips' spread, with their verdict.
    let ([time, low, high], warnings) = priced(&dir, "B,5,650", &[]);
    assert!((time / 202.0 - 1.0).abs() < 0.02 && high / low < 1.15 && warnings.is_empty(), "{time} {warnings}");
    let ([time, low, high], warnings) = priced(&dir, "d,5,650", &[]);
    assert!(
        (time / 202.0 - 1.0).abs() < 0.08 && low < 2.0 + 130.0 / 0.9 && high > 2.0 + 130.0 / 0.5,
        "{time} {low} {high}"
    );
    assert_eq!(card["verdict"]["grade"], "accept");
    assert_mentions(&warnings, &["new_chip", "no run was made on `d`", "On a chip that it never saw"]);
    assert!(!warnings.contains("verdict there is `accept`"), "{warnings}");
    assert_mentions(&priced(&dir, "b,5,650", &["--set", "peak=7"]).1, &["`b` with another data sheet"]);
}

#[test]
fn a_chip_with_one_short_run_leans_on_the_others() {
    let many = generated(&[("a", 2.0, 0.7, 60), ("b", 5.0, 0.8, 60), ("c", 9.0, 0.75, 60)], |_| 1.0);
    // Its run is nearly all launch, and 4% slow, which alone would halve its share.
    let dir = fitted(&format!("{many}d,9,1,{}\n", (2.0 + 1.0 / 6.75) * 1.04), &[]);
    let ([time, ..], warnings) = priced(&dir, "d,9,3000", &[]);
    assert_close(time, 2.0 + 3000.0 / 6.75, 0.06);
    assert_mentions(&warnings, &["new_chip", "`d` has only 1 run"]);
}

#[test]
fn each_held_out_chip_counts_once_and_the_worst_is_named() {
    let chips = [("a", 2.0, 0.8, 150), ("b", 5.0, 0.8, 150), ("c", 9.0, 0.8, 150), ("odd", 4.0, 0.4, 12)];
    let card = fitted(&generated(&chips, |_| 1.0), &[]).card("runs");
    let trial = &card["metrics"]["new_chip"];
    let sum: f64 = chips.iter().map(|chip| number(&trial["chips"][chip.0]["mape"])).sum();
    assert_close(number(&trial["mape"]), sum / 4.0, 1e-3);
    assert_mentions(&card["verdict"].to_string(), &["The worst, `odd`"]);
}

#[test]
fn asking_for_a_correction_loses_no_factor_by_chip() {
    let chips = [("a", 2.0, 0.5, 12), ("b", 5.0, 0.65, 12), ("c", 9.0, 0.9, 12)];
    let card = fitted(&generated(&chips, |_| 1.0), &["--correct"]).card("runs");
    assert!(number(&card["metrics"]["held_out"]["mape"]) < 0.03, "{}", card["metrics"]["held_out"]);
}

#[test]
fn a_total_is_of_one_chip() {
    let dir = fitted(&generated(&[("a", 2.0, 0.8, 20), ("b", 5.0, 0.8, 20)], |_| 1.0), &["--quick"]);
    dir.write("new.csv", "net,chip,peak,bytes\nx,a,2,160\nx,b,5,160\n");
    let total = ["predict", "fits/runs.json", "new.csv", "--total"];
    for flags in [&[][..], &["--by", "net"], &["--sweep", "launch=1,2"]] {
        assert_mentions(&dir.refused(&[&total, flags].concat()), &["line 3", "chips `a` and `b`", "--by chip"]);
    }
    let totals = records(&dir.ok(&[&total[..], &["--by", "chip"]].concat()).stdout);
    assert_close(totals[1]["predicted"].parse().unwrap(), 42.0, 0.03);
}

#[test]
fn runs_are_suggested_on_the_chip_whose_factor_is_asked_for() {
    let runs = generated(&[("a", 2.0, 0.5, 60), ("b", 5.0, 0.65, 60), ("c", 9.0, 0.9, 3)], |_| 1.0);
    let dir = Workdir::new();
    let runs = runs.replace("chip,peak", "chip,generated_at");
    dir.write("model.toml", MODEL).write("runs.csv", runs).write("chips.csv", "chip,peak\na,2\nb,5\nc,9\n");
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--chip", "chip", "--join", "chips.csv", "--splits", "1"]);
    let sizes = |chip| (1..20).map(move |step| format!("{chip},{}\n", step * 201));
    dir.write("open.csv", "chip,bytes\n".to_owned() + &String::from_iter(["a", "b", "c"].into_iter().flat_map(sizes)));
    let suggest = "suggest fits/runs.json open.csv --runs runs.csv --join chips.csv -n 3 --for share_by_chip[c]";
    let chosen = records(&dir.ok(&Vec::from_iter(suggest.split(' '))).stdout);
    assert!(chosen.len() == 3 && chosen.iter().all(|row| row["chip"] == "c"), "{chosen:?}");
}

#[test]
fn two_chips_say_nothing_of_a_third() {
    let dir = fitted(&generated(&[("a", 2.0, 0.8, 40), ("b", 5.0, 0.8, 40)], |_| 1.0), &[]);
    assert!(dir.card("runs")["metrics"].get("new_chip").is_none());
    let ([time, _, high], warnings) = priced(&dir, "c,3,600", &[]);
    assert!(high > 2.0 * time);
    assert_mentions(&warnings, &["verdict there is `check`", "No chip was held out"]);
}

#[test]
fn a_correction_carries_what_the_chips_share_and_reads_no_data_sheet() {
    let chips = [("a", 2.0, 0.8, 200), ("b", 3.0, 0.8, 200), ("c", 4.0, 0.4, 200), ("d", 5.0, 0.8, 200)];
    let dir =
        fitted(&generated(&chips, |bytes| if (300.0..1000.0).contains(&bytes) { 1.6 } else { 1.0 }), &["--correct"]);
    assert!(!dir.card("runs")["correction"]["factor"]["features"].to_string().contains("peak"));
    assert_close(priced(&dir, "c,4,600", &[]).0[0], 1.6 * (2.0 + 600.0 / 1.6), 0.08);
    // The new chip has the odd one's peak, and is not taken for it.
    let [time, ..] = priced(&dir, "e,4,600", &[]).0;
    assert_close(time, 1.6 * (2.0 + 600.0 / 3.2), 0.08);

    dir.write("card.py", dir.ok(&["export", "fits/runs.json", "--to", "python"]).stdout);
    let script = "import card; print(card.predict(chip='e', peak=4, bytes=600))";
    let output = std::process::Command::new("python3").args(["-c", script]).current_dir(dir.path("")).output().unwrap();
    assert_close(String::from_utf8_lossy(&output.stdout).trim().parse().unwrap(), time, 1e-12);
}

#[test]
fn row_order_changes_no_byte() {
    let runs = generated(&[("a", 2.0, 0.5, 30), ("b", 5.0, 0.65, 30), ("c", 9.0, 0.9, 30)], |_| 1.0);
    let mut lines: Vec<_> = runs.lines().collect();
    lines[1..].shuffle(&mut rng(1));
    let [card, shuffled] =
        [runs.clone(), lines.join("\n") + "\n"].map(|runs| fitted(&runs, &[]).read("fits/runs.json"));
    assert_eq!(card, shuffled);
}

#[test]
fn built_in_models_read_a_data_sheet() {
    // Generated: a norm that moves 4 bytes an element at 80% of the peak, after a launch of 3 microseconds.
    let mut runs = "gpu,rows,cols,stages,reductions,per_column_operands,per_row_operands,sfpu,seconds\n".to_owned();
    for (gpu, peak) in [("a", 1e11), ("b", 4e11)] {
        (6..18).for_each(|bits| {
            writeln!(runs, "{gpu},{},512,0,0,0,0,,{}", 1 << bits, 3e-6 + f64::from(2048 << bits) / (0.8 * peak))
                .unwrap()
        });
    }
    let dir = Workdir::new();
    dir.write("runs.csv", &runs).write("new.csv", runs.replace("\nb,", "\nc,"));
    dir.write("gpus.csv", "gpu,cores,clock_hz,peak_bytes_per_s\na,40,1e9,1e11\nb,80,1.5e9,4e11\nc,100,2e9,1e12\n");
    dir.ok(&["fit", "runs.csv", "--join", "gpus.csv", "--chip", "gpu", "--quick"]);
    let rows = records(&dir.ok(&["predict", "fits/runs.json", "new.csv", "--join", "gpus.csv"]).stdout);
    assert_close(rows[23]["predicted"].parse().unwrap(), 3e-6 + f64::from(2048 << 17) / 8e11, 1e-3);

    dir.write("misspelt.csv", dir.read("gpus.csv").replace("per_s", "per_sec"));
    let refusal = dir.refused(&["fit", "runs.csv", "--join", "misspelt.csv", "--chip", "gpu"]);
    assert_mentions(&refusal, &["nothing reads `peak_bytes_per_sec`", "--column peak_bytes_per_s="]);

    // One chip's card keeps its constants, needs no data sheet, and follows one that is set.
    dir.ok(&["fit", "runs.csv", "--join", "gpus.csv", "--where", "gpu == 'a'", "--quick", "--fits", "one"]);
    let rows = records(&dir.ok(&["predict", "one/runs.json", "runs.csv", "--set", "peak_bytes_per_s=2e11"]).stdout);
    assert_close(rows[11]["predicted"].parse().unwrap(), 3e-6 + f64::from(2048 << 17) / 1.6e11, 1e-3);
}

#[test]
fn a_column_is_set_by_its_other_name() {
    let dir = Workdir::new();
    dir.write("model.toml", format!("{MODEL}[tuples]\nbandwidth = ['peak']\n"));
    dir.write("runs.csv", generated(&[("a", 2.0, 0.8, 20)], |_| 1.0));
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--splits", "1"]);
    assert_close(priced(&dir, "a,2,320", &["--set", "bandwidth=2*bandwidth"]).0[0], 102.0, 0.03);
    let refusal = dir.refused(&["predict", "fits/runs.json", "new.csv", "--set", "speed=2"]);
    assert_mentions(&refusal, &["`peak` may be set too"]);
}

#[test]
fn a_run_with_no_chip_is_refused() {
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("runs.csv", "chip,peak,bytes,t\na,1,1,3\n,1,2,4\n");
    let fit = |flags: &[&str]| dir.refused(&[&["fit", "runs.csv", "--model", "model.toml"], flags].concat());
    assert_mentions(&fit(&["--chip", "chip"]), &["line 3", "`chip` is empty"]);
    assert_mentions(&fit(&["--chip", "device"]), &["`device`", "Give `--chip` the name"]);
    assert_mentions(&fit(&["--chip", "chip", "--joint"]), &["`--joint` cannot be used with `--chip`"]);
}

#[test]
#[cfg_attr(not(corpus), ignore)]
fn the_operators_of_five_gpus_price_networks_on_eight() {
    let (dir, manifest) = (Workdir::new(), repo("examples/neusight/calibrate.toml"));
    dir.ok(&["fit", &corpus("neusight/ops.csv.gz"), "--manifest", &manifest]);
    let programs = corpus("neusight/programs.csv.gz");
    let totals = dir.ok(&["predict", "fits/ops.json", &programs, "--total", "--by", "program", "--weight", "count"]);
    let (totals, measured) =
        (records(&totals.stdout), records(&std::fs::read_to_string(corpus("neusight/totals.csv")).unwrap()));
    let figure = |row: &Record, name: &str| row[name].parse::<f64>().unwrap();
    let (mut error, mut held_unseen) = (0.0, 0);
    for network in &measured {
        let (own, time) =
            (totals.iter().find(|own| own["program"] == network["program"]).unwrap(), figure(network, "time_ms"));
        error += (figure(own, "predicted") / time - 1.0).abs() / 80.0;
        held_unseen +=
            usize::from(network["seen"] == "0" && (figure(own, "low")..=figure(own, "high")).contains(&time));
    }
    assert!(measured.len() == 80 && error < 0.125 && held_unseen >= 40, "{error} {held_unseen}");
}
