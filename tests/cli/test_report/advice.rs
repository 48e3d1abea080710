//! What a report says of the errors, and of what to measure next.

use std::fmt::Write;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{PAGE, between, fitted, ungrouped};
use crate::generate::{log_uniform, noise};
use crate::workdir::{Workdir, assert_mentions, repo};

const TILED: &str = "name = 'tiled'\nmeasured = 't'\ngroup = ['m', 'n', 'k']\npredict = 'launch + work'\n\
                     [coefficients]\nlaunch = { prior = 9 }\nc = { prior = 1 }\n[terms]\nwork = 'c * m * n * k / tile'";

/// The conclusion on runs of [`TILED`] whose times are multiplied by `factor` of `m`, `n` and `k`. Each problem also has
/// an error of its own.
fn conclusion(seed: u64, factor: impl Fn([f64; 3]) -> f64) -> String {
    let (mut rng, mut table) = (ChaCha8Rng::seed_from_u64(seed), "m,n,k,tile,t\n".to_owned());
    for _ in 0..rng.random_range(30..60) {
        let sizes @ [m, n, k] = [(); 3].map(|()| log_uniform(&mut rng, 16.0, 512.0).round());
        let shared = factor(sizes) * noise(&mut rng, 0.05);
        for tile in [1.0, 2.0, 4.0, 8.0] {
            writeln!(table, "{m},{n},{k},{tile},{}", (10.0 + m * n * k / tile) * shared * noise(&mut rng, 0.02))
                .unwrap();
        }
    }
    between(&fitted(TILED, &table, &[]).read(PAGE), "class=\"conclusion\"", "</p>").to_owned()
}

#[test]
fn a_planted_product_is_named() {
    let found = conclusion(0, |[m, n, k]| 1.0 + (m.max(n) * k / 2e4).min(2.0));
    // The runs are slower where the product is large, so there the predictions are too low.
    let at = |words: &str| {
        between(&found, words, " That")[words.len()..]
            .split([',', ' '])
            .next()
            .unwrap()
            .trim_end_matches('.')
            .parse::<f64>()
            .unwrap()
    };
    assert!(at("too low at ") > 10.0 * at("too high at "), "{found}");
    assert_mentions(&found, &["The formula's errors follow <code>max(m, n) * k</code>", "probably lacks a term"]);
}

#[test]
fn noise_that_a_problems_runs_share_is_rarely_taken_for_a_trend() {
    // At a rate of 5%, four or more of twenty have a chance of under 2%.
    let claims =
        (0..20).filter(|&seed| !conclusion(seed, |_| 1.0).contains("No column, term or simple product")).count();
    assert!(claims < 4, "{claims}");
}

#[test]
fn scale_sims_errors_follow_the_operand_that_is_fetched_again_and_its_runs_are_named_by_their_choices() {
    let dir = Workdir::new();
    let without_refetch = ["fit", &repo("measurements/scalesim-systolic"), "--fix", "f_refetch=0", "--correct=false"];
    dir.ok(&[&without_refetch[..], &["--splits", "1", "--resamples", "20"]].concat());
    let page = dir.read("reports/scalesim-systolic/index.html");
    assert_mentions(between(&page, "class=\"conclusion\"", "</p>"), &["<code>max(m, n) * k</code>"]);
    assert_mentions(&page, &["<li>problem <a href=\"#search=m%3D"]);
    // The verdict and the finding say the same, in the same words.
    let card = dir.card("scalesim-systolic");
    let finding = card["findings"].as_array().unwrap().iter().find(|own| own["kind"] == "lack_of_fit").unwrap();
    let direction = between(between(&page, "class=\"conclusion\"", "</p>"), "it is typically", ". ");
    let said = format!("The formula's errors follow `max(m, n) * k`: {direction}.");
    assert!(finding["headline"] == said && card["verdict"]["reasons"].as_array().unwrap().contains(&said.into()));
    let picks = between(&page, "Groups ranked wrongly by the card", "</table>");
    assert!(picks.contains(">tile_m=32 tile_n=32 lanes=8<") && !picks.contains(" line "), "{picks}");
}

#[test]
fn each_open_coefficient_gets_a_line_in_the_tables_own_columns() {
    let coefficients = "launch = { prior = 10 }\nc_op = { prior = 2, per = 'mode' }\nc_byte = { prior = 0.01 }\n\
                        c_sync = { prior = 1 }\nc_kernel = { prior = 5 }\n\
                        [columns]\nmode = { one_of = ['fast', 'exact'] }\n[terms]\nmath = 'ops * c_op'\nmemory = 'bytes * c_byte'";
    let model = ungrouped("launch + kernels * c_kernel + max(math, memory) + barriers * c_sync", coefficients);
    let rows: String =
        (1..=40).map(|run| format!("fast,{},{},0,2,{}\n", 5 * run, 1 + run % 7, 30 + 15 * run)).collect();
    let table = format!("Precision,ops,kb,barriers,kernels,cycles\n{rows}");
    let page = fitted(&model, &table, &["--column", "mode=Precision", "--column", "bytes=kb * 8"]).read(PAGE);
    assert_mentions(between(&page, "id=\"formula\"", "</section>"), &["= bytes * c_byte", "= kb * 8"]);
    let next = between(&page, "<section id=\"next\"", "</section>").replace("<code>", "`").replace("</code>", "`");
    for (name, advice) in [
        ("c_op[exact]", "Measure plans with `Precision=exact`."),
        ("c_sync", "Measure plans with `barriers` above 0."),
        ("c_byte", "Measure plans with other values of `bytes` (from `kb`)."),
        ("c_kernel", "Measure plans with other values of `kernels`."),
        ("launch", "No measured plan tells it from `c_kernel`."),
    ] {
        assert_mentions(between(&next, &format!("key\">`{name}`"), "</tr>"), &[advice]);
    }
    assert!(!next.contains("c_op[fast]"));
    assert_mentions(&next, &["calibrate suggest fits/runs.json candidates.csv --runs runs.csv"]);
}

#[test]
fn the_command_to_copy_quotes_a_name_that_a_shell_would_run() {
    let dir = Workdir::new();
    dir.write("model.toml", ungrouped("c * x + d * y", "c = { prior = 1 }\nd = { prior = 1 }"));
    dir.write("it's $(x).csv", "x,y,cycles\n1,0,2\n2,0,4\n3,0,6\n");
    dir.ok(&["fit", "it's $(x).csv", "--model", "model.toml", "--splits", "1"]);
    assert_mentions(&dir.read("reports/it's $(x)/index.html"), &[r"suggest 'fits/it'\''s $(x).json' candidates.csv"]);
}

#[test]
fn the_advice_names_measured_plans_and_its_command_runs_from_the_projects_root() {
    let dir = Workdir::new();
    let plans = std::fs::read_to_string(repo("measurements/wormhole-plans/plans.csv")).unwrap();
    let every_other = |first: usize| {
        let rows = plans.lines().take(1).chain(plans.lines().skip(first).step_by(6));
        rows.map(|row| format!("{row}\n")).collect::<String>()
    };
    dir.write("project/measurements/chip/plans.csv", every_other(1)).write("project/candidates.csv", every_other(2));
    let folders = ["--fits", "project/fits", "--reports", "project/reports", "--splits", "1", "--resamples", "20"];
    dir.ok(&[&["fit", "project/measurements"], &folders[..]].concat());
    let page = dir.read("project/reports/chip/index.html");
    let next = between(&page, "<section id=\"next\"", "</section>");

    // Every run has one fidelity and accumulates in fp32, so three constants move together.
    assert_mentions(between(next, "key\"><code>f_fp32<", "</tr>"), &["<code>fp32_acc=false</code>"]);
    let examples: Vec<_> = next.split("more plans like <a ").skip(1).map(|link| between(link, ">", "</a>")).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let line: usize = example.rsplit(' ').next().unwrap().parse().unwrap();
        let label = between(example, ">", " (")[1..].to_owned() + ",";
        assert!(every_other(1).lines().nth(line - 1).unwrap().starts_with(&label), "{example}");
    }
    let arguments = between(next, "calibrate suggest", "</code>").split(' ').skip(1);
    let mut suggest = std::process::Command::new(env!("CARGO_BIN_EXE_calibrate"));
    let output = suggest.args(arguments).current_dir(dir.path("project")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).lines().count(), 1 + 10, "{output:?}");
}

#[test]
fn the_command_names_no_folder_outside_the_project() {
    let (dir, elsewhere) = (Workdir::new(), Workdir::new());
    dir.write("model.toml", ungrouped("c * x + d * y", "c = { prior = 1 }\nd = { prior = 1 }"));
    let runs = elsewhere.write("runs.csv", "x,y,cycles\n1,0,2\n2,0,4\n3,0,6\n").path("runs.csv");
    dir.ok(&["fit", runs.to_str().unwrap(), "--model", "model.toml", "--splits", "1"]);
    assert_mentions(&dir.read(PAGE), &["suggest fits/runs.json candidates.csv --runs RUNS -n"]);
}

#[test]
fn errors_may_follow_a_column_that_only_the_correction_reads() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let row = |run: u32| {
        let (x, kernel) = (log_uniform(&mut rng, 10.0, 1e4), run % 10);
        format!("{x},k{kernel},{}\n", x * (1.0 + 0.1 * f64::from(kernel)) * noise(&mut rng, 0.01))
    };
    let table = "x,kernel,cycles\n".to_owned() + &(0..200).map(row).collect::<String>();
    let page = fitted(&ungrouped("c * x", "c = { prior = 1 }"), &table, &["--correct"]).read(PAGE);
    let said = between(&page, "class=\"conclusion\"", "</p>");
    assert_mentions(said, &["errors follow <code>kernel</code>", "too low at k9", "too high at k0"]);
}
