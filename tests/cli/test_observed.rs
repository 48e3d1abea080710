//! Further measured columns, such as busy counters.

use std::fmt::Write;

use calibrate::{DataSet, Manifest, PlanQuantities, Settings, Table};
use serde_json::Value;

use crate::simulated::tilesim::{kernels, sample};
use crate::simulated::{self, DESIGNS};
use crate::workdir::{Workdir, assert_close, assert_mentions, finding, number};

/// The times show only the sum of the two costs.
const MODEL: &str = "name = 'unit'\nmeasured = 'cycles'\npredict = 'launch + math + pack'
[coefficients]\nlaunch.prior = 50\nc_math.prior = 1\nc_pack.prior = 1\n[terms]\nmath = 'tiles * c_math'\npack = 'tiles * c_pack'\n";
const FIT: [&str; 6] = ["fit", "runs.csv", "--model", "model.toml", "--quick", "--verbose"];

/// Generated runs with costs of 3 and 0.5, and with `busy` as a function of the row and the math's cycles.
fn runs(busy: impl Fn(u32, f64) -> String) -> Workdir {
    let mut table = "tiles,cycles,busy\n".to_owned();
    for row in 1..=24 {
        let tiles = f64::from(row * row * 5);
        writeln!(table, "{tiles},{},{}", 100.0 + 3.5 * tiles, busy(row, 3.0 * tiles)).unwrap();
    }
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("runs.csv", table);
    dir
}

fn fit(dir: &Workdir, flags: &[&str]) -> Value {
    dir.ok(&[&FIT[..], flags].concat());
    dir.card("runs")
}

#[test]
fn a_counter_separates_what_the_times_confound_and_may_be_empty() {
    let dir = runs(|row, busy| {
        [busy.to_string(), String::new(), busy.to_string(), "n/a".to_owned()][row as usize % 4].clone()
    });
    assert_eq!(fit(&dir, &[])["coefficients"]["c_pack"]["status"], "confounded");
    let card = fit(&dir, &["--observed", "busy=math"]);
    assert_close(number(&card["coefficients"]["c_pack"]["value"]), 0.5, 1e-4);
    assert_eq!(
        [&card["coefficients"]["c_pack"]["status"], &card["observed"]["busy"]["runs"]],
        [&Value::from("fitted"), &12.into()]
    );
    assert_eq!([&card["runs"]["used"], &card["format"]], [24, 1]);

    dir.write("model.toml", format!("{MODEL}[observed]\nbusy = 'math'\nabsent = 'pack'"));
    assert_eq!(fit(&dir, &[])["coefficients"], card["coefficients"]);
    assert_eq!(fit(&dir, &["--ignore", "busy"])["coefficients"]["c_pack"]["status"], "confounded");
}

#[test]
fn a_counter_is_no_input_of_a_correction_and_a_changed_one_makes_the_card_stale() {
    let dir = runs(|_, busy| busy.to_string());
    dir.write("calibrate.toml", "[columns]\nmath_cycles = 'busy * 1'\n[observed]\nmath_cycles = 'math'");
    let card = fit(&dir, &["--correct"]);
    assert!(!card["correction"]["inputs"].to_string().contains("busy") && finding(&card, "unused_column").is_none());
    dir.write("tiles.csv", "tiles\n10\n").ok(&["predict", "fits/runs.json", "tiles.csv"]);
    dir.ok(&[&FIT[..], &["--correct", "--check"]].concat());
    dir.write("runs.csv", dir.read("runs.csv").replace(",15\n", ",16\n"));
    assert_mentions(&dir.exits(1, &[&FIT[..], &["--correct", "--check"]].concat()).stdout, &["the runs have changed"]);
}

#[test]
fn a_counter_in_another_unit_is_found_to_disagree_with_the_times() {
    let dir = runs(|_, busy| (busy / 1.25).to_string());
    let card = fit(&dir, &["--observed", "busy=math", "--fix", "c_pack=0.5"]);
    assert_mentions(finding(&card, "disagreement").unwrap(), &["`c_math`", "the times give 3", "`busy` give 2.4"]);
}

#[test]
fn a_bad_cell_column_or_term_is_refused() {
    let refusal = |cell: &str, observed: &str| {
        runs(|row, busy| if row == 3 { cell.to_owned() } else { busy.to_string() })
            .refused(&[&FIT[..], &["--observed", observed]].concat())
    };
    assert_mentions(&refusal("-4", "busy=math"), &["runs.csv", "line 4", "column 3", "0 or more"]);
    let empty = fit(&runs(|_, _| String::new()), &["--observed", "busy=math"]);
    assert_mentions(finding(&empty, "unused_column").unwrap(), &["No run has a value for `busy`"]);
    assert_mentions(&refusal("12*", "busy=math"), &["line 4", "`12*` is not a number"]);
    assert_mentions(&refusal("1", "bussy=math"), &["`bussy`", "nearest is `busy`"]);
    assert_mentions(&refusal("1", "busy=maths"), &["`maths`", "nearest is `math`"]);
    assert_mentions(&refusal("1", "tiles=math"), &["`tiles`", "reads it already"]);
}

#[test]
fn sixty_plans_with_their_counters_give_every_rate_and_the_packers_cost() {
    let chip = simulated::chip(DESIGNS[0], 5);
    let plans = sample::plans(&chip, 60, 5);
    let timings: Vec<_> = plans.iter().map(|plan| kernels::time(plan, &chip)).collect();
    let runs: Vec<(PlanQuantities, f64)> =
        plans.iter().zip(&timings).map(|(plan, timing)| (plan.quantities(&chip), timing.cycles)).collect();
    let mut table = Vec::new();
    calibrate::write_csv(&mut table, &runs).unwrap();
    let counters = timings.iter().map(|timing| format!("{},{}", timing.busy.busy_math, timing.busy.busy_pack));
    let counters = std::iter::once("busy_math,busy_pack".to_owned()).chain(counters);
    let table: String =
        String::from_utf8(table).unwrap().lines().zip(counters).map(|(row, more)| format!("{row},{more}\n")).collect();
    let data = DataSet::from_table(
        "plans",
        &Table::from_bytes("plans.csv", table.into_bytes()).unwrap().into(),
        &Manifest::default(),
    );
    let mut settings = Settings::default();
    (settings.splits, settings.resamples) = (0, 60);
    let card = calibrate::fit(&data.unwrap(), &settings, &()).unwrap().card;
    assert!(simulated::rates(&card, &chip).iter().all(|rate| rate.is_determined && rate.error < 0.001));
    assert_close(card.coefficients["c_pack"].value, chip.compute.pack_tile, 0.001);
    assert_eq!(simulated::determined(&simulated::rates(&simulated::quick_fit(&runs), &chip)), 0);
}
