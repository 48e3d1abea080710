//! A coefficient that is split by several columns, or by a term.

use calibrate::{Model, Row, Status};

use crate::generate;
use crate::runs::{fitted, predicted, refusal};
use crate::workdir::{Workdir, assert_close, assert_mentions, finding, number, records};

const MODEL: &str = r#"name = "copy"
measured = "t"
predict = "launch + bytes * cost"
[coefficients]
launch = { prior = 30, per = "is_ragged" }
cost = { prior = 4, per = ["bank", "lanes"] }
[terms]
is_ragged = "mod(bytes, 32) != 0"
"#;

/// No run has a far bank with two lanes.
const COSTS: [(&str, u32, f64); 3] = [("near", 1, 2.0), ("near", 2, 1.5), ("far", 1, 7.0)];

fn time(bytes: usize, cost: f64) -> f64 {
    bytes as f64 * cost + if bytes.is_multiple_of(32) { 20.0 } else { 90.0 }
}

fn runs(slowdown_of_far: f64) -> String {
    let rng = &mut generate::rng(0);
    let row = |row: usize| {
        let (bytes, (bank, lanes, cost)) = (16 * (1 + row / 3), COSTS[row % 3]);
        let cost = if bank == "far" { cost * slowdown_of_far } else { cost };
        format!("{bank},{lanes},{bytes},{}\n", time(bytes, cost) * generate::noise(rng, 0.002))
    };
    format!("bank,lanes,bytes,t\n{}", (0..90).map(row).collect::<String>())
}

fn with_card() -> Workdir {
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("runs.csv", runs(1.0));
    dir.ok(&["fit", "runs.csv", "--model", "model.toml"]);
    dir
}

#[test]
fn each_combination_that_occurs_is_fitted_and_reported() {
    let dir = with_card();
    let card = dir.card("runs");
    let truth =
        [("launch[0]", 20.0), ("launch[1]", 90.0), ("cost[far,1]", 7.0), ("cost[near,1]", 2.0), ("cost[near,2]", 1.5)];
    assert_eq!(card["coefficients"].as_object().unwrap().len(), truth.len());
    for (name, value) in truth {
        assert_close(number(&card["coefficients"][name]["value"]), value, 0.02);
        assert_eq!(card["coefficients"][name]["status"], "fitted");
    }
    assert_eq!(finding(&card, "unexercised"), None);
    #[cfg(feature = "report")]
    assert_mentions(&dir.read("reports/runs/index.html"), &["cost[near,2]", "launch[1]"]);
}

#[test]
fn a_combination_that_no_run_had_is_priced_at_the_prior_named_and_suggested() {
    let dir = with_card();
    dir.write("new.csv", "bank,lanes,bytes\nNEAR,2,1000\nfar,2,64\nfar,1,3200\n");
    let output = dir.ok(&["predict", "fits/runs.json", "new.csv"]);
    for (row, expected) in records(&output.stdout).iter().zip([time(1000, 1.5), time(64, 4.0), time(3200, 7.0)]) {
        assert_close(row["predicted"].parse().unwrap(), expected, 0.01);
    }
    assert_mentions(&output.stderr, &["`cost[far,2]`"]);
    let picks = records(&dir.ok(&["suggest", "fits/runs.json", "new.csv", "--runs", "runs.csv", "-n", "1"]).stdout);
    assert_eq!((&*picks[0]["bank"], &*picks[0]["lanes"]), ("far", "2"));
}

#[test]
fn a_diff_names_the_combination_that_moved() {
    let dir = with_card();
    dir.write("later.csv", runs(1.5));
    dir.ok(&["fit", "later.csv", "--model", "model.toml"]);
    assert_mentions(&dir.run(&["diff", "fits/runs.json", "fits/later.json"]).stdout, &["cost[far,1]"]);
}

#[test]
fn a_manifest_fixes_one_combination_and_gives_a_prior_for_another() {
    let manifest = "fix.'cost[near,2]' = 1.4\ncoefficients.'cost[far,2]'.prior = 5";
    let card = fitted(MODEL, manifest, runs(1.0));
    assert_eq!(card.coefficients["cost[near,2]"].status, Status::Fixed);
    assert_eq!(card.coefficients["cost[far,2]"].status, Status::Unexercised);
    assert_close(predicted(&card, "bank,lanes,bytes\nfar,2,32e6\n")[0], 5.0 * 32e6, 1e-5);
    for name in ["cost[far]", "launch[yes]"] {
        let manifest = format!("coefficients.'{name}'.prior = 5");
        assert_mentions(&refusal(MODEL, &manifest, runs(1.0)), &["no coefficient", name]);
    }
}

#[test]
fn a_reference_level_stays_at_its_prior_and_the_others_are_relative_to_it() {
    let model = MODEL.replace("bytes * cost", "bytes * c_byte * cost").replace("prior = 4,", "prior = 1,");
    let model = model.replace(r#""lanes"] }"#, "'lanes'], reference = 'NEAR,1' }\nc_byte.prior = 5");
    for (manifest, scale) in [("", 1.0), ("coefficients.cost.prior = 4", 4.0)] {
        let card = fitted(&model, manifest, runs(1.0));
        let [reference, far, c_byte] = ["cost[near,1]", "cost[far,1]", "c_byte"].map(|name| &card.coefficients[name]);
        assert_eq!([reference.status, far.status, c_byte.status], [Status::Fixed, Status::Fitted, Status::Fitted]);
        assert_eq!(reference.value, scale);
        assert_close(far.value, 3.5 * scale, 0.01);
        assert_close(c_byte.value, 2.0 / scale, 0.01);
    }
    let error = Model::parse(&MODEL.replace("per = \"is", "reference = \"is"), "model.toml").unwrap_err();
    assert_mentions(&error.to_string(), &["line 5", "no `per`"]);
}

struct Transfer([f64; 3]);

impl Row for Transfer {
    const MODEL: &'static str = "copy";
    const MEASURED: &'static str = "t";
    const COLUMNS: &'static [&'static str] = &["bank", "lanes", "bytes"];

    fn values(&self) -> impl AsRef<[f64]> {
        self.0
    }

    fn levels(column: &str) -> Vec<String> {
        if column == "bank" { ["Near", "remote", "far"].map(String::from).into() } else { Vec::new() }
    }
}

#[test]
fn the_pricer_finds_a_rows_combination_from_its_words_and_numbers() {
    let pricer = fitted(MODEL, "", runs(1.0)).pricer::<Transfer>().unwrap();
    let cases = [(0, 1, 2.0), (0, 2, 1.5), (2, 1, 7.0), (2, 2, 4.0), (1, 1, 4.0), (0, 3, 4.0)];
    for ((bank, lanes, cost), bytes) in cases.into_iter().zip([64, 100].into_iter().cycle()) {
        let row = Transfer([bank.into(), lanes.into(), bytes as f64]);
        assert_close(pricer.price(&row), time(bytes, cost), 0.01);
        assert_eq!([pricer.price(&row)], pricer.price_all(&[row])[..]);
    }
}

#[test]
fn a_rare_combination_among_many_runs_is_fitted() {
    let row = |bytes: usize| {
        let (bank, lanes, cost) = if bytes.is_multiple_of(3000) { ("far", 2, 40.0) } else { COSTS[bytes % 3] };
        format!("{bank},{lanes},{bytes},{}\n", time(bytes, cost))
    };
    let card = fitted(MODEL, "", format!("bank,lanes,bytes,t\n{}", (1..10_000).map(row).collect::<String>()));
    assert_close(card.coefficients["cost[far,2]"].value, 40.0, 1e-3);
}

#[test]
fn a_term_that_is_the_same_in_every_row_has_one_level() {
    let card = fitted(&MODEL.replace("mod(bytes, 32) != 0", "2"), "", runs(1.0));
    assert_eq!(card.coefficients.keys().filter(|name| name.starts_with("launch")).collect::<Vec<_>>(), ["launch[2]"]);
}

#[test]
fn a_per_that_cannot_choose_a_level_is_refused_at_its_place() {
    for (per, column, fault) in [
        ("[]", 27, "lists nothing"),
        (r#"["bank", "bank"]"#, 37, "listed twice"),
        (r#"["bank", "launch"]"#, 37, "is a coefficient"),
        (r#""start""#, 28, "depends on a coefficient"),
        ("3", 27, "or a list of them"),
    ] {
        let text = MODEL.replace(r#"["bank", "lanes"]"#, per) + "start = '2 * launch'\n";
        let error = Model::parse(&text, "model.toml").unwrap_err();
        assert_eq!((error.line(), error.column()), (Some(6), Some(column)), "{error}");
        assert_mentions(&error.to_string(), &[fault]);
    }
    let rows: String = (1..=300).map(|bytes| format!("near,1,{bytes},5\n")).collect();
    let message =
        refusal(&MODEL.replace("mod(bytes, 32) != 0", "bytes / 2"), "", format!("bank,lanes,bytes,t\n{rows}"));
    assert_mentions(&message, &["`is_ragged` has 300 values", "coarser"]);
}
