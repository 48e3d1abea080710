//! A cliff at a fitted threshold, on generated runs whose threshold is known.

use calibrate::internal::Estimate;
use calibrate::{Card, Model, Row, Settings, Status};

use crate::generate;
use crate::runs::{predicted, read};
use crate::workdir::{Workdir, assert_close, assert_mentions};

const CAPACITY: f64 = 3e6;
const CLIFF: &str = "launch + bytes / rate * if(bytes > capacity, 3, 1)";
const FREE_CLIFF: &str = "launch + bytes / rate * if(bytes > capacity, slowdown, 1)";

fn model(predict: &str, prior: f64) -> String {
    let used =
        [("slowdown", 2.0), ("near", 1e3), ("c_excess", 1e-3)].into_iter().filter(|(name, _)| predict.contains(name));
    let further: String = used.map(|(name, prior)| format!("{name}.prior = {prior:e}\n")).collect();
    format!(
        "name = 'cache'\nmeasured = 't'\npredict = '{predict}'\n[coefficients]\n\
         launch.prior = 10\nrate.prior = 2e3\ncapacity = {{ prior = {prior:e} }}\n{further}"
    )
}

fn time(bytes: f64, slowdown: f64) -> f64 {
    5.0 + bytes / 1e3 * if bytes > CAPACITY { slowdown } else { 1.0 }
}

/// `count` sizes from 1 kB to 100 MB, evenly spaced in their logarithm.
fn sizes(count: usize) -> Vec<f64> {
    (0..count).map(|step| (1e3 * 1e5f64.powf(step as f64 / (count - 1) as f64)).round()).collect()
}

fn table(sizes: &[f64], seed: u64, time: impl Fn(f64) -> f64) -> String {
    let rng = &mut generate::rng(seed);
    let rows = sizes.iter().map(|&bytes| format!("{bytes},{}\n", time(bytes) * generate::noise(rng, 0.02)));
    format!("bytes,t\n{}", rows.collect::<String>())
}

fn card(model: &str, table: &str, settings: &Settings) -> Card {
    calibrate::fit(&read(model, "", table).unwrap(), settings, &()).unwrap().card
}

/// The sizes on either side of a threshold.
fn gap(sizes: &[f64], threshold: f64) -> [f64; 2] {
    let above = sizes.partition_point(|&bytes| bytes <= threshold);
    [sizes[above - 1], sizes[above]]
}

#[track_caller]
fn assert_spans(estimate: &Estimate, [below, above]: [f64; 2]) {
    assert_eq!((estimate.status, estimate.low, estimate.high), (Status::Fitted, Some(below), Some(above)));
    assert!(below < estimate.value && estimate.value < above, "{estimate:?}");
}

#[test]
fn a_threshold_is_found_from_a_far_prior_and_its_interval_is_the_gap() {
    for (count, predict) in [(12, CLIFF), (12, FREE_CLIFF), (60, CLIFF), (60, FREE_CLIFF)] {
        let (sizes, priors) = (sizes(count), [0.01, 0.1, 10.0, 100.0]);
        let runs = table(&sizes, 0, |bytes| time(bytes, 3.0));
        for (off, settings) in priors.into_iter().flat_map(|off| [(off, Settings::quick()), (off, Settings::default())])
        {
            let card = card(&model(predict, off * CAPACITY), &runs, &settings);
            assert_spans(&card.coefficients["capacity"], gap(&sizes, CAPACITY));
            assert_close(card.coefficients["rate"].value, 1e3, 0.03);
            assert_eq!((card.runs.outliers, card.coefficients["rate"].status), (0, Status::Fitted));
        }
    }
}

struct Transfer(f64);

impl Row for Transfer {
    const MODEL: &'static str = "cache";
    const MEASURED: &'static str = "t";
    const COLUMNS: &'static [&'static str] = &["bytes"];

    fn values(&self) -> impl AsRef<[f64]> {
        [self.0]
    }
}

#[test]
fn the_card_prices_the_hard_step_and_is_unsure_only_within_the_gap() {
    let sizes = sizes(24);
    let card = card(&model(CLIFF, 1e5), &table(&sizes, 0, |bytes| time(bytes, 3.0)), &Settings::default());
    let ([below, above], at) = (gap(&sizes, CAPACITY), card.coefficients["capacity"].value);
    let times = predicted(&card, &format!("bytes\n{at}\n{}\n", at.next_up()));
    let launch = card.coefficients["launch"].value;
    assert_close((times[1] - launch) / (times[0] - launch), 3.0, 1e-9);
    let pricer = card.pricer::<Transfer>().unwrap();
    assert_eq!([at, at.next_up()].map(|bytes| pricer.price(&Transfer(bytes))), times[..]);

    let dir = Workdir::new();
    dir.write("card.json", card.to_json()).write("rows.csv", format!("bytes\n{below}\n{}\n{above}\n", below * 1.1));
    let rows = crate::workdir::records(&dir.ok(&["predict", "card.json", "rows.csv"]).stdout);
    let cell = |row: usize, name: &str| rows[row][name].parse::<f64>().unwrap();
    assert_eq!([0, 1, 2].map(|row| cell(row, "high") / cell(row, "low") > 2.0), [false, true, false]);
}

#[test]
fn the_inequality_may_be_written_any_way() {
    let sizes = sizes(40);
    let runs = table(&sizes, 1, |bytes| time(bytes, 3.0));
    for factor in [
        "if(capacity >= bytes, 1, 3)",
        "(1 + 2 * (bytes - capacity > 0))",
        "if(not bytes < capacity and bytes > 0, slowdown, 1)",
        "if(2 * bytes / capacity <= 2, 1, slowdown)",
        "if(spills, slowdown, 1)",
    ] {
        let text = model(&format!("launch + bytes / rate * {factor}"), 1e8) + "[terms]\nspills = 'bytes > capacity'";
        assert_spans(&card(&text, &runs, &Settings::quick()).coefficients["capacity"], gap(&sizes, CAPACITY));
    }
}

#[test]
fn a_threshold_with_no_run_beyond_it_is_not_fitted_and_nor_is_its_cost() {
    for (seed, prior) in (0..).zip([1e4, 1e6, 1e9]) {
        let runs = table(&sizes(40), seed, |bytes| time(bytes, 1.0));
        for settings in [Settings::quick(), Settings::default()] {
            let card = card(&model(FREE_CLIFF, prior), &runs, &settings);
            let [capacity, slowdown] = ["capacity", "slowdown"].map(|name| &card.coefficients[name]);
            assert_eq!((capacity.status, capacity.high, slowdown.status), (Status::OneSided, None, Status::OneSided));
        }
    }
    // A known cost rules out every threshold among the runs.
    let (runs, step) = (table(&sizes(40), 0, |bytes| time(bytes, 1.0)), "5 + bytes / rate + 1e5 * (bytes > capacity)");
    let capacity = &card(&model(step, 1e6), &runs, &Settings::quick()).coefficients["capacity"];
    assert_eq!((capacity.status, capacity.low, capacity.high), (Status::OneSided, Some(1e8), None));
}

#[test]
fn the_interval_of_a_cliff_that_is_no_taller_than_the_noise_holds_the_truth() {
    let holds = |&seed: &u64| {
        let runs = table(&sizes(200), seed, |bytes| time(bytes, 1.03));
        let capacity = card(&model(FREE_CLIFF, 1e5), &runs, &Settings::quick()).coefficients["capacity"].clone();
        (capacity.low.unwrap_or(0.0)..=capacity.high.unwrap_or(f64::MAX)).contains(&CAPACITY)
    };
    let count = (0..100).filter(holds).count();
    assert!(count >= 90, "{count}");
}

#[test]
fn two_cliffs_are_told_apart() {
    let (sizes, predict) =
        (sizes(60), "launch + bytes / rate * if(bytes <= near, 1, if(bytes <= capacity, slowdown, 8))");
    let runs = table(&sizes, 2, |bytes| 5.0 + (time(bytes, 8.0 / 2.5) - 5.0) * if bytes > 5e4 { 2.5 } else { 1.0 });
    let card = card(&model(predict, 1e8), &runs, &Settings::quick());
    assert_spans(&card.coefficients["near"], gap(&sizes, 5e4));
    assert_spans(&card.coefficients["capacity"], gap(&sizes, CAPACITY));
    assert_close(card.coefficients["slowdown"].value, 2.5, 0.03);
}

#[test]
fn each_level_has_a_threshold_of_its_own() {
    let (sizes, chips) = (sizes(30), [("small", 1e5), ("large", 2e7)]);
    let rows = chips.map(|(chip, capacity)| {
        let runs = table(&sizes, 3, |bytes| 5.0 + bytes / 1e3 * if bytes > capacity { 3.0 } else { 1.0 });
        runs.lines().skip(1).map(|row| format!("{chip},{row}\n")).collect::<String>()
    });
    let text =
        model(CLIFF, 1e6).replace(" }", ", per = 'chip' }") + "[columns]\nchip.one_of = ['small', 'large', 'new']";
    let card = card(&text, &format!("chip,bytes,t\n{}", rows.concat()), &Settings::quick());
    for (chip, capacity) in chips {
        assert_spans(&card.coefficients[&format!("capacity[{chip}]")], gap(&sizes, capacity));
    }
    assert_eq!(card.coefficients["capacity[new]"].status, Status::Unexercised);
}

#[test]
fn a_threshold_that_also_has_a_slope_converges() {
    let (sizes, predict) =
        (sizes(60), "launch + bytes / rate + if(bytes > capacity, 4e3 + c_excess * (bytes - capacity), 0)");
    let runs = table(&sizes, 4, |bytes| {
        time(bytes, 1.0) + if bytes > CAPACITY { 4e3 + 0.005 * (bytes - CAPACITY) } else { 0.0 }
    });
    let card = card(&model(predict, 1e5), &runs, &Settings::quick());
    let (capacity, [below, above]) = (&card.coefficients["capacity"], gap(&sizes, CAPACITY));
    assert!(capacity.low.unwrap() <= below && above <= capacity.high.unwrap(), "{capacity:?}");
    assert_close(capacity.value, CAPACITY, 0.05);
    assert_eq!(card.search.stop.to_string(), "converged");
}

#[test]
fn among_more_runs_than_the_search_samples_none_near_the_cliff_is_an_outlier() {
    let sizes = sizes(30_000);
    let card = card(&model(FREE_CLIFF, 1e5), &table(&sizes, 5, |bytes| time(bytes, 3.0)), &Settings::quick());
    assert_spans(&card.coefficients["capacity"], gap(&sizes, CAPACITY));
    assert_eq!(card.runs.outliers, 0);
}

#[test]
fn neither_threads_nor_row_order_change_the_fit() {
    let (dir, runs) = (Workdir::new(), table(&sizes(40), 6, |bytes| time(bytes, 1.1)));
    let mut lines: Vec<_> = runs.lines().collect();
    let fits = ["1", "3"].map(|threads| {
        lines[1..].reverse();
        dir.write("model.toml", model(FREE_CLIFF, 1e5)).write("runs.csv", lines.join("\n") + "\n");
        dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--threads", threads]);
        ["coefficients", "metrics", "uncertainty"].map(|key| dir.card("runs")[key].clone())
    });
    assert_eq!(fits[0], fits[1]);
}

#[test]
fn any_other_step_of_a_coefficient_is_refused() {
    for step in ["bytes == capacity", "ceil(bytes / capacity)", "mod(bytes, capacity)", "if(bytes - capacity, 1, 2)"] {
        let error = Model::parse(&model(&format!("launch + ({step})"), 1.0), "model.toml").unwrap_err();
        assert_mentions(&error.to_string(), &["a step of `capacity`", "line 3"]);
    }
}
