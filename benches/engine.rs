//! The parts of `benches/compare.py` that need the library.
//!
//! ```text
//! engine                                      price plans, against a hand-written function
//! engine generate FILE GROUPS SIZE SEED       write generated runs of one fixed chip
//! engine generate-unrounded ...               the same with fractions of cycles, so that no times are equal
//! engine generate-missed ...                  the same with an effect that the model lacks
//! engine price CARD                           time a card's pricing of 100,000 plans, in a batch and one at a time
//! engine price-batch CARD GROUPS SIZE SEED    the same for any number of plans, in one batch
//! engine loss FILE RANK_WEIGHT                time the loss with its gradient and curvature
//! engine arrays FILE                          time making a data set from arrays, and from the file
//! ```

#[path = "../tests/support/generate.rs"]
mod generate;

use std::hint::black_box;
use std::io::Write;
use std::time::Instant;

use calibrate::internal::LossEvaluation;
use calibrate::{Array, Card, Columns, DataSet, LossFunction, Manifest, PlanQuantities, Settings, Source};
use generate::PlanConstants;
use serde_json::json;

/// The least seconds of several tries, which is the least disturbed by other work.
fn least_seconds<T>(tries: usize, mut work: impl FnMut() -> T) -> f64 {
    let mut time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    (0..tries).map(&mut time).fold(f64::INFINITY, f64::min)
}

fn chip() -> PlanConstants {
    PlanConstants::draw(&mut generate::rng(0))
}

/// Contention among many sites, and a spill of large results.
fn missed_factor(plan: &PlanQuantities) -> f64 {
    (1.0 + (plan.sites_used as f64 / 64.0).powi(2)) * if plan.problem.0 * plan.problem.1 > 1000 { 1.3 } else { 1.0 }
}

fn write_runs(path: &str, groups: usize, size: usize, seed: u64, measure: fn(&PlanQuantities, f64) -> f64) {
    let (mut file, mut rng) = (std::fs::File::create(path).unwrap(), generate::rng(seed));
    let at_once = 100_000usize.div_ceil(size);
    for first in (0..groups).step_by(at_once) {
        let mut plans = generate::plans(at_once.min(groups - first), size, &mut rng);
        plans.iter_mut().for_each(|plan| plan.problem.2 += first);
        let runs: Vec<_> = chip()
            .measure(&plans, 0.01, &mut rng)
            .into_iter()
            .map(|(plan, time)| (plan, measure(&plan, time)))
            .collect();
        let text = generate::csv(&runs);
        file.write_all(if first == 0 { &text } else { text.split_once('\n').unwrap().1 }.as_bytes()).unwrap();
    }
}

fn load(path: &str) -> DataSet {
    Source::discover(path.as_ref(), &[]).unwrap()[0].load(&Manifest::default()).unwrap().remove(0).unwrap()
}

/// A CSV file's columns as a caller would hold them: numbers where every cell is one, and otherwise text.
fn columns_of(path: &str) -> Columns {
    let mut reader = csv::Reader::from_path(path).unwrap();
    let header = reader.headers().unwrap().clone();
    let records: Vec<_> = reader.records().map(Result::unwrap).collect();
    header.iter().enumerate().fold(Columns::new(), |columns, (index, name)| {
        let cells = records.iter().map(|record| &record[index]);
        let numbers: Result<Vec<f64>, _> = cells.clone().map(str::parse).collect();
        columns.with(name, numbers.map_or_else(|_| Array::text(cells), Array::from)).unwrap()
    })
}

/// Times the making of a data set, and a quick fit of it, from arrays and from the file.
fn time_arrays(path: &str) {
    const TRIES: usize = 3;
    let (mut copies, model) = (vec![columns_of(path); TRIES + 1], generate::model());
    let mut from_arrays =
        || DataSet::from_columns("runs", copies.pop().unwrap(), &model, &Manifest::default()).unwrap();
    let (arrays, file) = (least_seconds(TRIES, &mut from_arrays), least_seconds(TRIES, || load(path)));
    let quick_fit = |data: &DataSet| calibrate::fit(data, &Settings::quick(), &()).unwrap().card;
    let data = from_arrays();
    assert_eq!(quick_fit(&data).coefficients, quick_fit(&load(path)).coefficients);
    println!("{}", json!({ "arrays": arrays, "file": file, "fit": least_seconds(TRIES, || quick_fit(&data)) }));
}

/// Times the evaluation that the solver makes at each iteration.
fn time_loss(path: &str, rank_weight: f64) {
    let data = load(path);
    let mut settings = Settings::default();
    settings.rank_weight = rank_weight;
    let loss = LossFunction::new(&data, &settings).unwrap();
    // Just off the priors, whose round numbers put some runs exactly on a kink of `max`, where two
    // correct programs may choose different derivatives.
    let nudged = |(index, &(_, prior)): (usize, &(&str, f64))| prior * (1.0 - 0.01 * (index as f64 + 2.0).ln());
    let point: Vec<_> = loss.priors().iter().enumerate().map(nudged).collect();
    let LossEvaluation { value, gradient, curvature, .. } = loss.evaluate(&point);
    let seconds = least_seconds(30, || loss.evaluate(&point));
    let result =
        json!({ "seconds": seconds, "point": point, "value": value, "gradient": gradient, "curvature": curvature });
    println!("{result}");
}

fn time_pricing() {
    let mut rng = generate::rng(1);
    let plans = generate::plans(128, 8, &mut rng);
    let card = generate::fit(&chip().measure(&plans, 0.01, &mut rng), &Settings::quick());
    let (pricer, constants) =
        (card.pricer::<PlanQuantities>().unwrap(), PlanConstants::from_names(|name| card.coefficients[name].value));
    let nanoseconds = |work: &dyn Fn() -> f64| least_seconds(2000, work) * 1e9 / plans.len() as f64;
    let timings = json!({
        "one": nanoseconds(&|| plans.iter().map(|plan| pricer.price(black_box(plan))).sum()),
        "one_by_hand": nanoseconds(&|| plans.iter().map(|plan| constants.cycles(black_box(plan))).sum()),
        "batch": nanoseconds(&|| black_box(pricer.price_all(black_box(&plans)))[0]),
        "batch_by_hand": nanoseconds(&|| black_box(black_box(&plans).iter().map(|plan| constants.cycles(plan)).collect::<Vec<_>>())[0]),
    });
    println!("{timings}");
}

fn time_card(path: &str) {
    let (pricer, plans) =
        (Card::load(path).unwrap().pricer().unwrap(), generate::plans(1000, 100, &mut generate::rng(2)));
    let nanoseconds = |work: &dyn Fn() -> f64| least_seconds(5, work) * 1e9 / plans.len() as f64;
    let timings = json!({
        "one": nanoseconds(&|| plans.iter().map(|plan| pricer.price(black_box(plan))).sum()),
        "batch": nanoseconds(&|| black_box(pricer.price_all(black_box(&plans)))[0]),
    });
    println!("{timings}");
}

fn time_batch(path: &str, groups: usize, size: usize, seed: u64) {
    let (pricer, plans) =
        (Card::load(path).unwrap().pricer().unwrap(), generate::plans(groups, size, &mut generate::rng(seed)));
    println!("{}", json!({ "seconds": least_seconds(9, || pricer.price_all(black_box(&plans))) }));
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [command @ ("generate" | "generate-unrounded" | "generate-missed"), path, groups, size, seed] => {
            let measure: fn(&PlanQuantities, f64) -> f64 = match command {
                "generate" => |_, time| time.round(),
                "generate-missed" => |plan, time| (time * missed_factor(plan)).round(),
                _ => |_, time| time,
            };
            write_runs(path, groups.parse().unwrap(), size.parse().unwrap(), seed.parse().unwrap(), measure)
        }
        ["loss", path, rank_weight] => time_loss(path, rank_weight.parse().unwrap()),
        ["price", card] => time_card(card),
        ["price-batch", card, groups, size, seed] => {
            time_batch(card, groups.parse().unwrap(), size.parse().unwrap(), seed.parse().unwrap())
        }
        ["arrays", path] => time_arrays(path),
        _ => time_pricing(),
    }
}
