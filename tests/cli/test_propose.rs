//! `propose`, on generated runs whose missing term is known, and on the shipped ones.

#[path = "../support/planted.rs"]
mod planted;

use rand::Rng;
use serde_json::Value;

use crate::generate;
use crate::workdir::{Workdir, assert_close, assert_mentions, number, records, repo};

const MODEL: &str = r#"# A copy between two memories.
format = 1
name = "copy"
measured = "cycles"
group = ["job"]
predict = "launch + copy"  # nothing overlaps

[coefficients]
launch = { prior = 500 }
# From the data sheet.
c_byte = { prior = 1 }

[terms]
copy = "bytes * c_byte"
"#;

struct Copy {
    bytes: f64,
    hops: f64,
    is_far: bool,
}

impl Copy {
    /// What the model can price.
    fn plain(&self) -> f64 {
        400.0 + 2.0 * self.bytes
    }
}

/// 24 jobs of 5 copies with 2% noise, under a header for the job, bytes, hops, bank and time.
fn copies(header: &str, time: impl Fn(&Copy) -> f64) -> String {
    let rng = &mut generate::rng(1);
    let row = |row: usize| {
        let bytes = generate::log_uniform(rng, 100.0, 10_000.0).round();
        let copy = Copy { bytes, hops: rng.random_range(1..=12).into(), is_far: rng.random() };
        let (bank, time) = (if copy.is_far { "it's far" } else { "near" }, time(&copy) * generate::noise(rng, 0.02));
        format!("{},{bytes},{},{bank},{time}\n", row / 5, copy.hops)
    };
    format!("{header}\n{}", (0..120).map(row).collect::<String>())
}

fn with_copies(time: impl Fn(&Copy) -> f64) -> Workdir {
    let dir = Workdir::new();
    dir.write("copy.toml", MODEL).write("runs.csv", copies("job,bytes,hops,bank,cycles", time));
    dir
}

fn command<'a>(verb: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    [&[verb, "runs.csv", "--model", "copy.toml"], flags].concat()
}

fn json(dir: &Workdir, args: &[&str]) -> Value {
    serde_json::from_str(&dir.ok(&[args, &["--json"]].concat()).stdout).unwrap()
}

fn proposal(dir: &Workdir, flags: &[&str]) -> Value {
    json(dir, &command("propose", flags))
}

#[track_caller]
fn only_change(proposal: &Value) -> &Value {
    assert_eq!(proposal["changes"].as_array().unwrap().len(), 1, "{proposal:#}");
    &proposal["changes"][0]
}

#[test]
fn a_cost_of_an_unread_column_is_found_with_its_coefficient() {
    let dir = with_copies(|copy| copy.plain() + 150.0 * copy.hops);
    let proposal = proposal(&dir, &[]);
    let change = only_change(&proposal);
    assert_mentions(&change["lines"].to_string(), &["hops_cost * ", "launch + copy + "]);
    assert_eq!(proposal["stopped_at_max_terms"], false);
    // By chance, a threshold at the least number of hops may come with it.
    let (_, cost) =
        change["coefficients"].as_object().unwrap().iter().find(|(name, _)| name.starts_with("c_")).unwrap();
    assert_close(number(cost), 150.0, 0.05);
    let unseen = &proposal["unseen"];
    assert!(number(&unseen["before"]["mape"]) > 0.08 && number(&unseen["after"]["mape"]) < 0.025, "{unseen}");
    assert_eq!(unseen["runs"], 120);
    let text = dir.ok(&command("propose", &[])).stdout;
    assert_mentions(&text, &["hops_cost * ", "never saw", "->"]);
    assert!(!text.contains("--max-terms"), "{text}");
}

#[test]
fn the_size_of_a_buffer_that_overflows_is_fitted() {
    let proposal = proposal(&with_copies(|copy| copy.plain() + 3.0 * (copy.bytes - 2048.0).max(0.0)), &[]);
    let coefficients = &only_change(&proposal)["coefficients"];
    assert_close(number(&coefficients["t_excess_bytes_cost"]), 2048.0, 0.1);
    assert_close(number(&coefficients["c_excess_bytes_cost"]), 3.0, 0.1);
}

#[test]
fn a_coefficient_is_split_by_a_category() {
    let dir = Workdir::new();
    let rng = &mut generate::rng(2);
    let row = |row: usize| {
        let (bytes, (bank, cost)) = (100 + 83 * row, [("l1", 1.0), ("l2", 2.0), ("dram", 5.0)][row % 3]);
        format!("{},{bytes},{bank},{}\n", row / 5, (400.0 + cost * bytes as f64) * generate::noise(rng, 0.02))
    };
    let rows: String = (0..120).map(row).collect();
    dir.write("copy.toml", MODEL).write("runs.csv", format!("job,bytes,bank,cycles\n{rows}"));
    let proposal = proposal(&dir, &["--write", "copy.toml"]);
    assert_eq!(only_change(&proposal)["lines"][0], r#"c_byte = { prior = 1, per = "bank" }"#);
    dir.ok(&command("fit", &["--quick"]));
    assert_close(number(&dir.card("runs")["coefficients"]["c_byte[dram]"]["value"]), 5.0, 0.03);
}

/// 12 jobs, each copied by every one of `kernels`, which are named by a prefix and a number. Each kernel's
/// times are off by a factor of its own.
fn with_kernels(kernels: usize, spread: f64, prefix: &str) -> (Workdir, Vec<f64>) {
    let (dir, rng) = (Workdir::new(), &mut generate::rng(3));
    let factors: Vec<_> = (0..kernels).map(|_| generate::noise(rng, spread)).collect();
    let row = |row: usize| {
        let (kernel, bytes) = (row % kernels, generate::log_uniform(rng, 100.0, 10_000.0).round());
        let time = (400.0 + 2.0 * bytes) * factors[kernel] * generate::noise(rng, 0.02);
        format!("{},{prefix}{kernel},{bytes},{time}\n", row / kernels)
    };
    let rows: String = (0..12 * kernels).map(row).collect();
    dir.write("copy.toml", MODEL.replace("predict", "id = ['kernel']\npredict"));
    dir.write("runs.csv", format!("job,kernel,bytes,cycles\n{rows}"));
    (dir, factors)
}

#[test]
fn each_kernel_gets_a_factor_whether_a_word_or_a_number_names_it() {
    for (kernels, prefix) in [(256, "gemm_"), (20, "")] {
        let (dir, factors) = with_kernels(kernels, 0.3, prefix);
        let proposal = proposal(&dir, &["--write", "copy.toml"]);
        let lines = &only_change(&proposal)["lines"];
        assert_mentions(lines[0].as_str().unwrap(), &[r#"kernel_factor = { prior = 1, per = "kernel", reference ="#]);
        assert_eq!(lines[1], r#"predict = "(launch + copy) * kernel_factor""#);
        assert!(number(&proposal["unseen"]["after"]["mape"]) < 0.025, "{}", proposal["unseen"]);
        dir.ok(&command("fit", &["--quick"]));
        let card = dir.card("runs");
        assert_eq!(card["coefficients"]["c_byte"]["status"], "fitted", "the factors may not take its place");
        let fitted = |kernel: usize| number(&card["coefficients"][format!("kernel_factor[{prefix}{kernel}]")]["value"]);
        (1..kernels).for_each(|kernel| assert_close(fitted(kernel) / fitted(0), factors[kernel] / factors[0], 0.04));
    }
}

#[test]
fn kernels_that_are_all_alike_get_no_factor() {
    let (dir, _) = with_kernels(40, 0.0, "gemm_");
    assert_eq!(proposal(&dir, &[])["changes"], serde_json::json!([]));
}

#[test]
fn a_label_of_one_run_or_problem_or_that_spells_the_time_gets_no_factor() {
    let (dir, _) = with_kernels(20, 0.3, "gemm_");
    let row = |(run, row): (usize, &crate::workdir::Record)| {
        let (job, bytes, cycles) = (run / 10, row["bytes"].parse::<f64>().unwrap(), &row["cycles"]);
        let time = cycles.parse::<f64>().unwrap();
        let step = 1.04f64.powf(time.log(1.04).round());
        let took = if step < 3e3 { format!("{step:.0} us") } else { format!("{:.2} ms", step / 1e3) };
        format!("{job},run_{run},job_{job},{bytes},{cycles},{took},{:.2} GB/s\n", bytes / time)
    };
    let rows: String = records(&dir.read("runs.csv")).iter().enumerate().map(row).collect();
    dir.write("runs.csv", format!("job,kernel,title,bytes,cycles,took,rate\n{rows}"));
    let proposal = proposal(&dir, &[]);
    assert_eq!(proposal["changes"], serde_json::json!([]));
    let named = |left: &Value| format!("{} {}", left["column"], left["reason"]).replace('"', "");
    let left_out: Vec<_> = proposal["left_out"].as_array().unwrap().iter().map(named).collect();
    assert_eq!(left_out, ["kernel text", "rate follows_time", "took follows_time"]);
}

#[test]
fn costs_and_factors_on_one_term_are_written_flat_in_whatever_order_they_are_found() {
    let dir = with_copies(|copy| (copy.plain() + 100.0 * copy.hops) * if copy.is_far { 3.0 } else { 1.0 });
    let proposal = proposal(&dir, &[]);
    let model: toml::Table = proposal["model"].as_str().unwrap().parse().unwrap();
    let predict = model["predict"].as_str().unwrap();
    assert!(predict.starts_with("(launch + copy + hops_cost) * bank_"), "{predict}");
    assert_eq!(proposal["changes"].as_array().unwrap().len(), 2, "{predict}");
}

#[test]
fn the_written_model_keeps_its_comments_and_fits_whatever_the_columns_are_called() {
    let dir = Workdir::new();
    let time = |copy: &Copy| copy.plain() + 300.0 * copy.hops * f64::from(copy.is_far);
    let runs = copies(r#"job,size,"hops ""a\b"" [#]",Bank 1,ns"#, time);
    // The last column has the name that the term would get.
    let runs = runs.replace('\n', ",0\n").replacen(",0\n", ",Bank 1 it's far cost\n", 1);
    dir.write("copy.toml", MODEL).write("runs.csv", runs);
    let flags = ["--column", "bytes=size", "--column", "cycles=ns", "--fix", "launch=400"];
    let proposal = proposal(&dir, &[&flags[..], &["--write", "better.toml"]].concat());
    let written = dir.read("better.toml");
    assert_eq!(proposal["model"], written);
    assert_mentions(&written, &["# A copy between", "  # nothing overlaps", "# From the data sheet.", "`Bank 1`"]);
    dir.ok(&[&["fit", "runs.csv", "--model", "better.toml", "--quick"], &flags[..]].concat());
    let card = dir.card("runs");
    assert_close(number(&card["coefficients"]["c_bank_1_it_s_far_cost_2"]["value"]), 300.0, 0.05);
    assert_eq!(card["coefficients"]["launch"]["status"], "fixed");
}

#[test]
fn columns_that_give_the_time_away_are_left_out_and_named() {
    let dir = with_copies(|copy| copy.plain() + 150.0 * copy.hops);
    let row = |row: &crate::workdir::Record| {
        let [bytes, hops, ns] = ["bytes", "hops", "cycles"].map(|name| row[name].parse::<f64>().unwrap());
        let (job, moved) = (&row["job"], bytes + 900.0 * hops);
        format!("{job},{bytes},{hops},{moved},{ns},{:.3},{:.4},{:.4}\n", ns / 1e3, bytes / ns, moved / ns)
    };
    let rows: String = records(&dir.read("runs.csv")).iter().map(row).collect();
    dir.write("runs.csv", format!("job,bytes,hops,moved,ns,us,goodput,rate\n{rows}"));
    let left_out = |flags: &[&str]| {
        let proposal = proposal(&dir, &[&["--column", "cycles=ns", "--max-terms", "0"], flags].concat());
        let named = |left: &Value| format!("{} {}", left["column"], left["reason"]).replace('"', "");
        proposal["left_out"].as_array().unwrap().iter().map(named).collect::<Vec<_>>()
    };
    let found = left_out(&[]).join(", ");
    assert_mentions(&found, &["ns time", "goodput follows_time", "rate looks_measured", "us follows_time"]);
    assert!(!found.contains("hops"), "{found}");
    assert!(!left_out(&["--allow", "us"]).contains(&"us follows_time".to_owned()));
    assert!(left_out(&["--allow", "ns"]).contains(&"ns time".to_owned()));
}

#[test]
fn an_ignored_column_is_in_no_addition() {
    let proposal = proposal(&with_copies(|copy| copy.plain() + 150.0 * copy.hops), &["--ignore", "HOPS"]);
    assert!(!proposal["model"].as_str().unwrap().contains("hops"));
    assert_eq!(proposal["left_out"][0]["column"], "hops");
}

#[test]
fn max_terms_and_the_budget_cut_the_search_and_each_says_so() {
    let dir = with_copies(|copy| copy.plain() + 150.0 * copy.hops + 900.0 * f64::from(copy.is_far));
    let limited = proposal(&dir, &["--max-terms", "1", "--budget", "1e6"]);
    only_change(&limited);
    assert_eq!([&limited["out_of_time"], &limited["stopped_at_max_terms"]], [false, true]);
    assert_mentions(&dir.ok(&command("propose", &["--max-terms", "1"])).stdout, &["cap of 1 addition.", "--max-terms"]);
    let cut = dir.ok(&command("propose", &["--budget", "0"]));
    assert_mentions(&cut.stderr, &["budget cut the search"]);
    assert_mentions(&cut.stdout, &["nothing found in the time"]);
}

#[test]
fn neither_threads_nor_row_order_change_a_byte() {
    let dir = with_copies(|copy| copy.plain() * (1.0 + copy.hops.sqrt()));
    let first = dir.ok(&command("propose", &["--json", "--max-terms", "2", "--threads", "1"])).stdout;
    let runs = dir.read("runs.csv");
    let mut lines: Vec<_> = runs.lines().collect();
    lines[1..].reverse();
    dir.write("runs.csv", lines.join("\n") + "\n");
    assert_eq!(dir.ok(&command("propose", &["--json", "--max-terms", "2", "--threads", "3"])).stdout, first);
    assert_mentions(&first, &["_slowdown"]);
}

#[test]
fn bad_input_is_refused_and_no_measurement_is_replaced() {
    let dir = with_copies(Copy::plain);
    let runs = dir.read("runs.csv");
    assert_mentions(&dir.refused(&command("propose", &["--write", "runs.csv"])), &["not a model file"]);
    assert_eq!(dir.read("runs.csv"), runs);
    assert_mentions(&dir.refused(&command("propose", &["--ignore", "hopps"])), &["no column `hopps`", "`hops`"]);
    assert_mentions(&dir.refused(&command("propose", &["--budget", "-1"])), &["number of seconds"]);
    assert_mentions(&dir.refused(&command("propose", &["--where", "job < 2"])), &["at least 12 runs"]);
    assert_mentions(&dir.refused(&["propose", &repo("measurements")]), &["one data set", "ttsim-wormhole"]);
}

#[test]
fn a_term_planted_in_generated_plans_is_found_and_predicts_fresh_ones() {
    let (dir, [measured, fresh]) = (Workdir::new(), planted::tables(0, Some(planted::TERMS[0])));
    dir.write("plans.csv", measured).write("fresh.csv", &fresh);
    dir.ok(&["propose", "plans.csv", "--model", generate::MODEL, "--write", "better.toml"]);
    dir.ok(&["fit", "plans.csv", "--model", "better.toml", "--quick"]);
    let rows = records(&dir.ok(&["predict", "fits/plans.json", "fresh.csv"]).stdout);
    assert!(planted::mean_error(&fresh, rows.iter().map(|row| row["predicted"].parse().unwrap())) < 0.02);
}

#[test]
fn nothing_is_proposed_where_nothing_is_missing() {
    let dir = Workdir::new();
    dir.write("plans.csv", &planted::tables(20, None)[0]);
    assert_mentions(&dir.ok(&["propose", "plans.csv", "--model", generate::MODEL]).stdout, &["nothing to propose"]);
    assert_eq!(proposal(&with_copies(Copy::plain), &[])["model"], MODEL);
}

#[test]
fn new_terms_do_the_job_of_the_ttsim_coefficients_that_are_fixed() {
    let runs = repo("measurements/ttsim-wormhole");
    let fixes = ["c_launch=0", "c_result_tile=0", "f_fill=1", "f_drain=1"].map(|fix| ["--fix", fix]).concat();
    // With 30 problems the figure moves by several points from one split to another.
    let [mut before, mut after] = [0.0; 2];
    for seed in ["0", "1", "2"] {
        let proposal =
            json(&Workdir::new(), &[&["propose", &runs, "--max-terms", "4", "--seed", seed], &fixes[..]].concat());
        assert_ne!(proposal["changes"], serde_json::json!([]), "{seed}");
        before += number(&proposal["unseen"]["before"]["mape"]);
        after += number(&proposal["unseen"]["after"]["mape"]);
    }
    assert!(after < 0.8 * before, "{before} {after}");
}
