//! `--for` and `--precision`, and the counters that `measure` passes on.

use serde_json::Value;

use crate::simulated::tilesim::{kernels, sample};
use crate::simulated::{self, DESIGNS};
use crate::test_measure::{arguments, lines, with_simulator};
use crate::workdir::{Output, Workdir, assert_close, assert_mentions, number, records, unwrapped};

/// A model of these coefficients, each with a prior of 1, and candidates for it.
fn with_model(predict: &str, coefficients: &[&str], rest: &str, candidates: &str) -> Workdir {
    let coefficients: String = coefficients.iter().map(|name| format!("coefficients.{name}.prior = 1\n")).collect();
    let dir = Workdir::new();
    dir.write("model.toml", format!("name = 'own'\nmeasured = 't'\npredict = \"{predict}\"\n{coefficients}{rest}"));
    dir.write("candidates.csv", candidates);
    dir
}

fn table(header: &str, count: usize, row: impl Fn(usize) -> String) -> String {
    (1..=count).fold(format!("{header}\n"), |table, index| table + &row(index) + "\n")
}

fn suggest(dir: &Workdir, flags: &[&str]) -> Output {
    dir.ok(&[&["suggest", "model.toml", "candidates.csv"], flags].concat())
}

#[test]
fn each_row_names_its_constant_and_a_slope_needs_the_intercept_measured_too() {
    let dir = with_model("a + b * x", &["a", "b"], "", &table("x", 200, |index| (index as f64 / 100.0).to_string()));
    let sizes = |name| -> Vec<f64> {
        let rows = records(&suggest(&dir, &["--for", name, "-n", "6"]).stdout);
        assert!(rows.iter().all(|row| row["constant"] == name && row["reason"].contains(name)), "{rows:?}");
        rows.iter().map(|row| row["x"].parse().unwrap()).collect()
    };
    // The best design for a line's slope is both ends, and that for its intercept is near zero.
    let (for_slope, for_intercept) = (sizes("b"), sizes("a"));
    assert!(for_slope.contains(&2.0) && for_slope.contains(&0.01), "{for_slope:?}");
    assert!(for_intercept.iter().filter(|&&x| x < 0.1).count() >= 4, "{for_intercept:?}");
    let json: Value = serde_json::from_str(&suggest(&dir, &["--for", "a,b", "--json"]).stdout).unwrap();
    assert!(["a", "b"].iter().all(|name| json.as_array().unwrap().iter().any(|row| row["constant"] == *name)));
}

#[test]
fn a_constant_that_no_candidate_can_settle_gets_no_run_and_the_missing_plan_is_named() {
    let candidates = table("x,y,wide,kernels,op", 20, |x| format!("{x},0,false,3,add"));
    let declared = "columns.wide.type = 'flag'\nterms.extra = \"if(op == 'conv', c * x, 0)\"";
    for (term, rest, missing) in [
        ("c * y", "", "it needs plans with `y` above 0."),
        ("if(wide, c * y, 0)", "columns.wide.type = 'flag'", "`y` above 0 and `wide` true"),
        ("c * kernels", "", "to tell it from `a`, it needs plans with `kernels` other than 3"),
        ("c * x", "", "no plan tells it from `b`, so `--fix`"),
        ("extra + wide", declared, "through `if(op == 'conv', c * x, 0)`"),
    ] {
        let dir = with_model(&format!("a + b * x + {term}"), &["a", "b", "c"], rest, &candidates);
        let output = suggest(&dir, &["--for", "c"]);
        assert_eq!(output.stdout, "x,y,wide,kernels,op,reason,constant\n");
        let said = unwrapped(&output.stderr);
        assert_mentions(&said, &["No candidate can settle `c`"]);
        assert_mentions(&said, &missing.split(" and ").collect::<Vec<_>>());
    }
    let dir = with_model("a + b * x + c * y", &["a", "b", "c"], "", &candidates);
    assert!(records(&suggest(&dir, &["--for", "c,b"]).stdout).iter().all(|row| row["constant"] == "b"));
    dir.write("sim.sh", "echo $1 >> calls");
    assert_mentions(&dir.refused(&arguments("9", &["--model", "model.toml", "--for", "c"])), &["`y` above 0"]);
    assert!(lines(&dir, "calls").is_empty());
}

#[test]
fn a_term_that_seems_never_to_be_the_bottleneck_is_tried_where_it_would_show_first() {
    let measured = |slope: f64| {
        let dir = with_model("max(1000 * a, b * x / 1000)", &["a", "b"], "", &table("x", 40, |x| x.to_string()));
        dir.write("sim.sh", format!("t=$(($1 * {slope})); echo $((t > 1000 ? t : 1000))"));
        let output = dir.ok(&arguments("9", &["--model", "model.toml", "--for", "b", "--quick"]));
        (records(&dir.read("runs.csv")).len(), dir.card("runs"), unwrapped(&output.stderr))
    };
    assert_close(number(&measured(30.0).1["coefficients"]["b"]["value"]), 30_000.0, 0.01);
    let (runs, _, said) = measured(1.0);
    assert!(runs < 9, "{said}");
    assert_mentions(&said, &["No candidate can settle `b`: it needs plans with `x` above 40"]);
}

#[test]
fn a_matrix_rate_gets_plans_of_its_fidelity_and_an_unknown_name_lists_the_near_ones() {
    let (chip, dir) = (simulated::chip(DESIGNS[0], 0), Workdir::new());
    let plans = sample::plans(&chip, 60, 0).into_iter().filter(|plan| plan.problem.fidelity.to_string() != "LoFi");
    let mut csv = Vec::new();
    calibrate::write_csv(&mut csv, &Vec::from_iter(plans.map(|plan| (plan.quantities(&chip), 1.0)))).unwrap();
    dir.write("plans.csv", csv);
    let output = dir.ok(&["suggest", "plan", "plans.csv", "-n", "1", "--for", "matrix_rates.hifi3,matrix_rates.LoFi"]);
    let first = &records(&output.stdout)[0];
    assert_eq!([&first["fidelity"], &first["constant"]], ["HiFi3", "matrix_rates.HiFi3"]);
    assert_mentions(&unwrapped(&output.stderr), &["`matrix_rates.LoFi`: it needs plans with `fidelity` LoFi"]);
    for (name, near) in [("f_fil", "are `f_fill`"), ("HiFi4", "are `matrix_rates.HiFi4`")] {
        assert_mentions(&unwrapped(&dir.refused(&["suggest", "plan", "plans.csv", "--for", name])), &[near]);
    }
    let refused = |flags: &[&str]| {
        dir.refused(&[&["measure", "plans.csv", "--runs", "runs.csv", "-n", "5"], flags, &["--", "true"]].concat())
    };
    assert_mentions(&refused(&["--for", "f_fil"]), &["`f_fill`"]);
    assert_mentions(&refused(&["--for", "f_fill", "--precision", "5"]), &["0.05"]);
    assert_mentions(&refused(&["--for", "f_fill", "--goal", "best"]), &["`--goal best`"]);
    assert!(!dir.path("runs.csv").exists());
}

#[test]
fn a_precision_ends_the_campaign_with_a_card_that_is_that_narrow_or_the_budget_is_said_to_end_first() {
    // Up to 3% off the line 3000 + 200 x.
    let dir = with_simulator("echo $(((30 + 2 * $1) * (97 + $1 * $1 % 7)))");
    let measure = |count, precision| {
        let output =
            dir.ok(&arguments(count, &["--model", "model.toml", "--for", "b", "--precision", precision, "--json"]));
        (serde_json::from_str::<Value>(&output.stdout).unwrap(), unwrapped(&output.stderr))
    };
    let (result, said) = measure("4", "0.1");
    assert_eq!(result["settled"], false);
    assert_mentions(&said, &["The budget ended at 4 runs, before a precision of 10.0%", "`b`"]);
    let (result, said) = measure("40", "0.1");
    assert!(result["settled"] == true && number(&result["runs"]) < 25.0, "{said}");
    let slope = &dir.card("runs")["coefficients"]["b"];
    let [value, low, high] = ["value", "low", "high"].map(|key| number(&slope[key]));
    assert!(0.9 * value <= low && low < 200.0 && 200.0 < high && high <= 1.1 * value, "{slope}");
    assert_eq!(measure("40", "0.1").0["runs"], result["runs"]);
}

#[test]
fn a_few_runs_that_agree_by_chance_do_not_end_the_campaign() {
    // The first six runs are exact, and the rest up to 30% off.
    let dir = with_model("b * x", &["b"], "", &table("x", 40, |x| x.to_string()));
    dir.write("sim.sh", "echo >> calls; n=$(wc -l < calls); echo $(($1 * (n <= 6 ? 100 : 70 + n % 2 * 60)))");
    let flags = ["--model", "model.toml", "--precision", "0.05", "--quick"];
    assert_mentions(&unwrapped(&dir.ok(&arguments("14", &flags)).stderr), &["The budget ended at 14 runs"]);
}

const PARTS: &str = "terms = { math = 'a * x', pack = 'b * x' }\n";
/// Only the counter tells `a`, which is 3, from `b`. The first line lacks it, and the third has a word for it.
const COUNTS: &str = r#"echo >> calls; case $(($(wc -l < calls))) in
    1) busy= ;; 3) busy=', "busy": "off"' ;; *) busy=", \"busy\": $((3 * $1))" ;;
esac; echo "{\"t\": $((8 * $1))$busy}""#;

#[test]
fn counters_are_stored_and_fitted_though_the_first_line_or_a_later_one_lacks_them() {
    let in_model = format!("{PARTS}observed.busy = 'math'");
    for (rest, flags) in [(&*in_model, &[][..]), (PARTS, &["--observed", "busy=math"])] {
        // A candidate's own cell is left from another chip.
        let dir = with_model("math + pack", &["a", "b"], rest, &table("x,busy", 20, |x| format!("{x},1")));
        dir.write("sim.sh", COUNTS).ok(&arguments("6", &[&["--model", "model.toml", "--quick"], flags].concat()));
        let is_empty: Vec<_> = records(&dir.read("runs.csv")).iter().map(|run| run["busy"].is_empty()).collect();
        assert_eq!(is_empty, [true, false, true, false, false, false]);
        assert_close(number(&dir.card("runs")["coefficients"]["a"]["value"]), 3.0, 0.01);
        assert_eq!(records(&suggest(&dir, &[&["--for", "a", "--runs", "runs.csv"], flags].concat()).stdout).len(), 10);
    }
}

#[test]
fn a_file_that_was_begun_without_counters_goes_on_without_them() {
    let dir = with_model("math + pack", &["a", "b"], PARTS, &table("x", 20, |x| x.to_string()));
    dir.write("sim.sh", COUNTS).write("runs.csv", "x,t\n2,16\n");
    let output = dir.ok(&arguments("4", &["--model", "model.toml", "--quick", "--observed", "busy=math"]));
    assert!(dir.read("runs.csv").starts_with("x,t\n2,16\n") && lines(&dir, "runs.csv").len() == 5);
    assert_mentions(&unwrapped(&output.stderr), &["no column `busy`"]);
}

#[test]
fn one_kind_of_a_joint_card_is_suggested_for_and_measured_by_itself() {
    let dir = with_model("a + b * x", &["a", "b"], "", &table("x", 20, |x| x.to_string()));
    let copy = "name = 'copy'\nmeasured = 't'\npredict = 'c * bytes + d'\ncoefficients = { c.prior = 1, d.prior = 1 }";
    dir.write("copy.toml", copy).write("sim.sh", "echo $((30 + 2 * $1))");
    dir.write("chip/calibrate.toml", "joint = true\nmodel = '../copy.toml'\nmodels = ['../model.toml']\nfix.d = 0");
    dir.write("chip/copies.csv", table("bytes,t", 9, |bytes| format!("{bytes},{}", 5 * bytes)));
    let output = dir.ok(&[
        "measure",
        "candidates.csv",
        "--runs",
        "chip/lines.csv",
        "-n",
        "6",
        "--for",
        "b",
        "--quick",
        "--",
        "sh",
        "sim.sh",
        "{x}",
    ]);
    assert_mentions(&unwrapped(&output.stderr), &["To renew the joint card"]);
    assert_close(number(&dir.card("lines")["coefficients"]["b"]["value"]), 2.0, 1e-3);

    dir.ok(&["fit", "chip", "--quick"]);
    let ask =
        |name| dir.run(&["suggest", "fits/chip.json", "candidates.csv", "--runs", "chip", "-n", "20", "--for", name]);
    let output = ask("b");
    assert_eq!(records(&output.stdout).len(), 14, "{}", output.stderr);
    assert_mentions(&unwrapped(&ask("c").stderr), &["candidates of the kind `copy`"]);
}

#[test]
fn forty_runs_of_tilesim_settle_the_four_constants() {
    let chip = simulated::chip(DESIGNS[0], 7);
    let plans = sample::plans(&chip, 300, 7);
    let timed = |row: usize| (plans[row].quantities(&chip), kernels::time(&plans[row], &chip).cycles);
    let runs: Vec<_> = simulated::settle(&chip, &plans, [40, 10], false).into_iter().map(timed).collect();
    let claims = simulated::constants(&simulated::quick_fit(&runs), &chip);
    assert!(runs.len() == 40 && simulated::mean_error(&claims) < 0.1, "{claims:?}");
}
