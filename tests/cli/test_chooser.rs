//! `chooser`: its trees, its figures, and its source in all three languages. The runs are simulated.

use std::fmt::Write;

use rand::Rng;
use serde_json::Value;

use crate::generate;
use crate::test_export::run;
use crate::workdir::{Workdir, assert_close, assert_mentions, corpus, number, records, repo, unwrapped};

/// Each kernel's fixed cost, and its cost for an element. `small` is best up to 3,000 elements, and `large` from 300,000.
const KERNELS: [(&str, f64, f64); 4] =
    [("small", 1e3, 4.0), ("medium", 7e3, 2.0), ("large", 307e3, 1.0), ("slow", 4e5, 5.0)];
const MODEL: &str = "name = 'kernels'\nmeasured = 't'\ngroup = ['m', 'n']\nid = ['kernel']\npredict = 'a * fixed + b * each * m * n'\n\
                     coefficients = { a = { prior = 2 }, b = { prior = 2 } }";

fn time(kernel: &str, m: f64, n: f64) -> f64 {
    KERNELS.iter().find(|own| own.0 == kernel).map(|(_, fixed, each)| fixed + each * m * n).unwrap()
}

fn problems(seed: u64, count: usize) -> Vec<[f64; 2]> {
    let mut rng = generate::rng(seed);
    (0..count).map(|_| [(); 2].map(|()| generate::log_uniform(&mut rng, 4.0, 4000.0).round())).collect()
}

/// `cell` gives a row's time from the true one, or `None` for no row.
fn sweep(count: usize, mut cell: impl FnMut(&str, [f64; 2], f64) -> Option<String>) -> Workdir {
    let mut table = "m,n,kernel,fixed,each,t\n".to_owned();
    for [m, n] in problems(0, count) {
        for (kernel, fixed, each) in KERNELS {
            table.extend(
                cell(kernel, [m, n], time(kernel, m, n)).map(|t| format!("{m},{n},{kernel},{fixed},{each},{t}\n")),
            );
        }
    }
    let dir = Workdir::new();
    dir.write("runs.csv", table).write("model.toml", MODEL);
    dir
}

fn made(dir: &Workdir, flags: &str) -> Value {
    let command = format!("chooser runs.csv --choice kernel --json {flags}");
    serde_json::from_str(&dir.ok(&Vec::from_iter(command.split(' '))).stdout).unwrap()
}

/// What the Python source chooses for some problems.
fn picks(dir: &Workdir, made: &Value, problems: &[[f64; 2]]) -> Vec<String> {
    let calls = format!("\nfor m, n in {problems:?}:\n    print(choose(m=m, n=n))\n");
    dir.write("picks.py", made["source"].as_str().unwrap().to_owned() + &calls);
    run(dir, "python3 picks.py").lines().map(str::to_owned).collect()
}

/// The source's true mean regret on some problems, against the kernels that `can_run`, which it must keep to.
fn regret(dir: &Workdir, made: &Value, problems: &[[f64; 2]], can_run: impl Fn(&str, [f64; 2]) -> bool) -> f64 {
    let regret = |(pick, &[m, n]): (String, &[f64; 2])| {
        assert!(can_run(&pick, [m, n]), "{pick} at {m} by {n}:\n{}", made["source"].as_str().unwrap());
        let others = KERNELS.iter().filter(|own| can_run(own.0, [m, n])).map(|own| time(own.0, m, n));
        time(&pick, m, n) / others.fold(f64::INFINITY, f64::min) - 1.0
    };
    picks(dir, made, problems).into_iter().zip(problems).map(regret).sum::<f64>() / problems.len() as f64
}

#[test]
fn three_regimes_of_a_product_take_three_leaves_at_any_thread_count_and_row_order() {
    let dir = sweep(60, |_, _, time| Some(time.to_string()));
    let tree = made(&dir, "--model model.toml --to python --splits 1");
    assert_eq!(tree["leaves"], 3);
    assert!(regret(&dir, &tree, &problems(1, 300), |_, _| true) < 0.005);
    let scores = ["chooser", "best_single", "card"].map(|name| number(&tree["held_out"][name]["regret"]));
    assert!(scores[0] < 0.01 && scores[1] > 0.3 && scores[2] < 0.001, "{scores:?}");
    let of_medium = |[m, n]: [f64; 2]| KERNELS.map(|own| time("medium", m, n) / time(own.0, m, n) - 1.0);
    let worst = problems(0, 60).into_iter().flat_map(of_medium).fold(0.0, f64::max);
    assert!((number(&tree["held_out"]["best_single"]["worst_regret"]) - worst).abs() < 1e-9, "{worst} {tree}");
    assert_eq!(made(&dir, "--model model.toml --to python --quick --leaves 2")["leaves"], 2);

    let table = dir.read("runs.csv");
    let mut lines: Vec<_> = table.lines().collect();
    lines[1..].reverse();
    dir.write("runs.csv", lines.join("\n") + "\n");
    assert_eq!(made(&dir, "--model model.toml --to python --splits 1 --threads 1"), tree);
}

#[test]
fn pure_noise_gets_one_leaf_and_no_flattering_score() {
    let mut rng = generate::rng(2);
    let dir = sweep(80, |_, _, _| Some(rng.random_range(100.0..120.0).to_string()));
    let tree = made(&dir, "--model model.toml --to c --splits 1 --leaves 8");
    // The least of four such times averages 104, and any one 110.
    assert!(tree["leaves"] == 1 && number(&tree["held_out"]["chooser"]["regret"]) > 0.04, "{tree}");
}

#[test]
fn the_card_prices_what_was_not_measured_and_the_figures_say_so() {
    // The best kernel for the largest problems was never tried on them.
    let dir = sweep(60, |kernel, [m, n], time| (kernel != "large" || m * n < 1e5).then(|| time.to_string()));
    let tree = made(&dir, "--model model.toml --to python --splits 1");
    assert!(regret(&dir, &tree, &problems(1, 300), |_, _| true) < 0.005);
    let unmeasured = problems(0, 60).iter().filter(|[m, n]| m * n > 3e5).count() as f64;
    assert!((number(&tree["held_out"]["chooser"]["predicted"]) - unmeasured).abs() <= 2.0, "{tree}");
    assert_mentions(tree["source"].as_str().unwrap(), &["picks not measured"]);
}

#[test]
fn a_raw_table_with_holes_and_a_derived_column_is_filled_in_by_a_draft() {
    let mut rng = generate::rng(3);
    let dir = sweep(90, |kernel, [m, n], time| {
        rng.random_bool(0.7).then(|| format!("{time},{}", m * n * kernel.len() as f64))
    });
    dir.write("runs.csv", dir.read("runs.csv").replacen(",t\n", ",t,work\n", 1));
    let tree = made(&dir, "--measured t --group m,n --inputs kernel,fixed,each,work --to python --quick");
    assert!(regret(&dir, &tree, &problems(1, 300), |_, _| true) < 0.02);
    assert_mentions(&tree["notes"].to_string(), &["`work`", "drafted"]);
}

#[test]
fn a_draft_does_not_vouch_for_a_choice_where_it_was_never_tried() {
    let can_run = |kernel: &str, [m, _]: [f64; 2]| kernel != "medium" || m <= 100.0;
    let dir = sweep(60, |kernel, own, time| can_run(kernel, own).then(|| time.to_string()));
    let tree = made(&dir, "--measured t --group m,n --to python --quick");
    assert_eq!(picks(&dir, &tree, &[[1000.0, 10.0], [10.0, 1000.0]]), ["small", "medium"]);
}

#[test]
fn a_choice_that_ran_only_on_multiples_is_not_assumed_to_run_on_other_sizes() {
    let dir = sweep(80, |kernel, [m, _], time| (kernel != "medium" || m % 2.0 == 0.0).then(|| time.to_string()));
    let tree = made(&dir, "--measured t --group m,n --to python --splits 1 --leaves 4");
    assert_eq!(tree["held_out"]["chooser"]["predicted"], 0, "{tree}");
}

#[test]
fn a_row_with_neither_time_nor_sizes_is_counted_and_leaves_the_sizes_numbers() {
    let dir = sweep(40, |_, _, time| Some(time.to_string()));
    let (table, flags) = (dir.read("runs.csv"), "--measured t --group m,n --to python --quick");
    let clean = made(&dir, flags);
    for (stray, note) in [("# again", "1 comment"), ("-,-,,-,-,-", "1 row"), ("64,,small,1000,4,failed", "1 row")] {
        dir.write("runs.csv", table.replacen('\n', &format!("\n{stray}\n"), 1));
        let tree = made(&dir, flags);
        assert_eq!(tree["source"], clean["source"], "{stray}");
        assert_mentions(&tree["notes"].to_string(), &[note]);
    }
}

#[test]
fn a_size_that_the_group_lacks_is_named() {
    let dir = sweep(40, |_, _, time| Some(time.to_string()));
    let notes = made(&dir, "--measured t --group m --to c --splits 1 --leaves 4")["notes"].to_string();
    assert_mentions(&notes, &["`n`", "--group"]);
}

#[test]
fn where_few_choices_apply_to_a_problem_the_first_is_one_that_ran_on_its_like() {
    // Each of two kernels is at times thirty times slower than the other. Six more apply only to odd corners.
    let (dir, mut rng, mut table) = (Workdir::new(), generate::rng(4), "m,n,kernel,t\n".to_owned());
    for (at, [m, n]) in problems(0, 120).into_iter().enumerate() {
        let slower = rng.random_bool(0.5);
        for (kernel, is_slow) in [("a", slower), ("b", !slower)] {
            writeln!(table, "{m},{n},{kernel},{}", if is_slow { 30 } else { 1 }).unwrap();
        }
        table.extend((at < 6).then(|| format!("{m},{n},rare{at},1\n")));
    }
    dir.write("runs.csv", table);
    let tree = made(&dir, "--measured t --group m,n --to python --quick --leaves 4");
    assert!(picks(&dir, &tree, &problems(1, 100)).iter().all(|pick| pick == "a" || pick == "b"), "{tree}");
}

#[test]
fn a_fallback_that_is_at_times_far_slower_comes_after_a_steady_one() {
    let (dir, mut table) = (Workdir::new(), "m,n,kernel,t\n".to_owned());
    for (at, [m, n]) in problems(0, 40).into_iter().enumerate() {
        let erratic = if at == 0 { 500.0 } else { 1.1 };
        table += &format!("{m},{n},best,1\n{m},{n},steady,2\n{m},{n},erratic,{erratic}\n");
    }
    dir.write("runs.csv", table);
    let tree = made(&dir, "--measured t --group m,n --to python --quick");
    assert_mentions(tree["source"].as_str().unwrap(), &[r#"("best", "steady", "erratic")"#]);
}

#[test]
fn what_failed_is_never_chosen_and_an_accident_does_not_spoil_its_region() {
    let all = problems(0, 80);
    let accident = *all.iter().find(|[m, n]| m * n < 1e3).unwrap();
    let can_run =
        |kernel: &str, own: [f64; 2]| (kernel != "medium" || own[0] <= 200.0) && (kernel, own) != ("small", accident);
    let dir =
        sweep(80, |kernel, own, time| Some(if can_run(kernel, own) { time.to_string() } else { "failed".into() }));
    let tree = made(&dir, "--model model.toml --to python --quick");
    assert!(regret(&dir, &tree, &all, can_run) < 0.01, "{}", tree["source"].as_str().unwrap());
    let beside = [[accident[0] + 1.0, accident[1]], [300.0, 100.0], [100.0, 300.0]];
    assert_eq!(picks(&dir, &tree, &beside), ["small", "small", "medium"]);
    assert!(regret(&dir, &made(&dir, "--model model.toml --to python --quick --leaves 1"), &all, can_run) > 0.1);
}

#[test]
fn valid_holds_on_problems_that_were_never_measured() {
    let can_run = |kernel: &str, [m, _]: [f64; 2]| kernel != "medium" || m % 2.0 == 0.0;
    let dir = sweep(80, |kernel, own, time| can_run(kernel, own).then(|| time.to_string()));
    let tree = made(&dir, "--model model.toml --to python --quick --valid (each!=2)or(mod(m,2)==0)");
    assert!(regret(&dir, &tree, &problems(1, 300), can_run) < 0.03);
}

#[test]
fn keep_prints_the_best_set_as_csv() {
    let dir = sweep(60, |_, _, time| Some(time.to_string()));
    let output =
        dir.ok(&["chooser", "runs.csv", "--model", "model.toml", "--choice", "kernel", "--keep", "3", "--splits", "1"]);
    let mut kept: Vec<_> = records(&output.stdout).iter().map(|row| row["kernel"].clone()).collect();
    kept.sort();
    assert_eq!(kept, ["large", "medium", "small"]);
    assert_mentions(&unwrapped(&output.stderr), &["held out: chooser 0.0%"]);
}

#[test]
fn the_default_is_scored_on_the_same_problems() {
    let dir = sweep(30, |_, _, time| Some(time.to_string()));
    let flags = "--model model.toml --keep 1 --splits 1 --default usual --column usual=kernel=='medium'";
    let regret = |&[m, n]: &[f64; 2]| {
        time("medium", m, n) / KERNELS.iter().map(|own| time(own.0, m, n)).fold(f64::INFINITY, f64::min) - 1.0
    };
    let default = &made(&dir, flags)["held_out"]["default"];
    assert_close(number(&default["regret"]), problems(0, 30).iter().map(regret).sum::<f64>() / 30.0, 1e-9);
    assert_eq!(default["problems"], 30);
}

#[test]
fn the_three_languages_agree_and_keep_text_as_text() {
    let kernels = ["a\"b\\n */ ??/", "caf\u{e9}\n{$names}", "third"];
    let labels = ["x*/\"y", "Gr\u{f6}\u{df}e", "8"];
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["M", "class", "order */ ??/", "l", "kernel", "tile", "t"]).unwrap();
    let (mut calls, mut expected) = ([(); 3].map(|()| String::new()), Vec::new());
    let in_c = |text: &str| text.bytes().map(|byte| format!("\\{byte:03o}")).collect::<String>();
    for (at, [m, n]) in problems(0, 45).into_iter().enumerate() {
        let (label, first) = (labels[at % 3], if at % 3 == 1 { 2 } else { usize::from(m > n) });
        let can_run = |kernel: usize| (at, kernel) != (0, first) && (kernel != 2 || m > 10.0);
        let times = [0, 1, 2].map(|kernel| if kernel == first { 10.0 } else { 20.0 + kernel as f64 });
        for (kernel, name) in kernels.iter().enumerate() {
            let time = if can_run(kernel) { times[kernel].to_string() } else { "failed".to_owned() };
            table.write_record([&m.to_string(), label, &n.to_string(), "1", name, &kernel.to_string(), &time]).unwrap();
        }
        let best = (0..3).filter(|&kernel| can_run(kernel)).min_by(|&a, &b| times[a].total_cmp(&times[b])).unwrap();
        expected.push((at, kernels[best]));
        let label = format!(" {} ", label.to_ascii_uppercase().replace('8', "8.0"));
        writeln!(calls[0], "print!(\"{{}}|\", chooser::choose({m:?}, {label:?}, {n:?}, 1.0));").unwrap();
        writeln!(calls[1], "printf(\"%s|\", choose({m}, \"{}\", {n}, 1));", in_c(&label)).unwrap();
        writeln!(calls[2], "print(choose(**{{'M': {m}, 'class': {label:?}, 'order */ ??/': {n}, 'l': 1}}), end='|')")
            .unwrap();
    }
    let dir = Workdir::new();
    dir.write("runs.csv", table.into_inner().unwrap());
    dir.write(
        "model.toml",
        "name = 'x'\nmeasured = 't'\nid = ['kernel']\npredict = 'c * (1 + tile)'\ncoefficients.c.prior = 1",
    );
    dir.write(
        "calibrate.toml",
        "model = 'model.toml'\ngroup = ['M', 'class', 'order */ ??/', 'l']\nvalid = \"M > 10 or kernel != 'third'\"",
    );
    for (language, file) in [("rust", "chooser.rs"), ("c", "chooser.h"), ("python", "chooser.py")] {
        dir.write(file, dir.ok(&["chooser", "runs.csv", "--choice", "kernel", "--to", language, "--quick"]).stdout);
    }
    dir.write("main.rs", format!("mod chooser;\nfn main() {{\n{}}}\n", calls[0]));
    dir.write("main.c", format!("#include <stdio.h>\n#include \"chooser.h\"\nint main(void) {{\n{}}}\n", calls[1]));
    dir.write("main.py", format!("from chooser import choose\n{}", calls[2]));
    run(&dir, "rustc --edition 2024 -D warnings main.rs -o from_rust");
    run(&dir, "cc -std=c99 -pedantic -Wall -Wextra -Werror main.c -o from_c -lm");
    run(&dir, "c++ -pedantic -Wall -Wextra -Werror -fsyntax-only -x c++ main.c");
    let expected: String = expected.iter().map(|(_, kernel)| format!("{kernel}|")).collect();
    for command in ["./from_rust", "./from_c", "python3 -X utf8 -W error main.py"] {
        assert_eq!(run(&dir, command), expected, "{command}\n{}", dir.read("chooser.py"));
    }
}

#[test]
fn a_number_is_returned_as_one_and_the_fastest_of_its_rows_counts() {
    let dir = Workdir::new();
    let rows = (1..=8).map(|m| format!("{m},16,1,{}\n{m},16,2,{}\n{m},32,1,{}\n", 90 * m, 10 * m, 20 * m));
    dir.write("runs.csv", "m,kernel,stages,t\n".to_owned() + &rows.collect::<String>());
    let tree = made(&dir, "--measured t --group m --inputs kernel,stages --to rust --quick");
    assert_mentions(tree["source"].as_str().unwrap(), &["pub fn choose(m: f64) -> i64", "&[16, 32]"]);
    assert_mentions(&tree["notes"].to_string(), &["8 cases", "The fastest counts"]);

    // A library's own call has no such number, and is no choice.
    let rows = (1..=8).map(|m| format!("{m},16,0,{}\n{m},32,0,{}\n{m},,1,{}\n", 20 * m, 30 * m, 10 * m));
    dir.write("runs.csv", "m,kernel,usual,t\n".to_owned() + &rows.collect::<String>());
    let tree = made(&dir, "--measured t --group m --default usual --to rust --quick");
    assert_mentions(tree["source"].as_str().unwrap(), &["&[16, 32]"]);
}

#[test]
fn a_request_that_makes_no_sense_is_refused_with_its_remedy() {
    let dir = sweep(8, |_, _, time| Some(time.to_string()));
    for (flags, parts) in [
        ("--model model.toml --choice kernle --to c", ["`kernle`", "`kernel`"]),
        ("--model model.toml --choice m --to c", ["both the choice", "--group"]),
        ("--model model.toml --choice t --to c", ["is the time", "--choice"]),
        ("--model model.toml --choice kernel --to c --leaves 0", ["--leaves", "1 to 1024"]),
        ("--model model.toml --choice kernel --keep 0", ["--keep", "1 to 1024"]),
        ("--model model.toml --choice kernel --to c --group m,n,each", ["no problem has", "--group"]),
        ("--model model.toml --choice kernel --to c --valid m%4==0", ["in `valid`", "mod("]),
        ("--model model.toml --choice kernel --to c --valid mm>4", ["`valid` reads a column", "--column"]),
        ("--measured t --choice kernel --to c", ["no group", "--group"]),
        ("--group m,n --choice kernel --to c", ["calibrate chooser runs.csv", "--measured"]),
        ("--model model.toml --choice kernel --to c --default small", ["a value of `kernel`", "kernel == \"small\""]),
    ] {
        assert_mentions(
            &dir.refused(&Vec::from_iter(["chooser", "runs.csv"].into_iter().chain(flags.split(' ')))),
            &parts,
        );
    }
    let card = repo("fits/tilesim.json");
    assert_mentions(&dir.refused(&["chooser", &card, "--choice", "kernel", "--to", "c"]), &["is a card", "reads runs"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn on_cutlass_two_kernels_nearly_match_all_and_the_tree_fits_its_problems() {
    let (runs, manifest) = (corpus("cutlass"), repo("examples/cutlass/calibrate.toml"));
    let made = |flags: &[&str]| -> Value {
        let command = [&["chooser", &runs, "--manifest", &manifest, "--choice", "Operation", "--json"], flags].concat();
        serde_json::from_str(&Workdir::new().ok(&command).stdout).unwrap()
    };
    // Trying every pair gives 0.35%.
    let pair = made(&["--keep", "2", "--splits", "1", "--starts", "1"]);
    assert!(number(&pair["fitted_regret"]) < 0.0036 && number(&pair["held_out"]["chooser"]["regret"]) < 0.005);
    assert!(number(&made(&["--keep", "4", "--quick"])["fitted_regret"]) < 0.002);
    assert!(number(&made(&["--to", "c", "--quick"])["fitted_regret"]) < 0.016);
}
