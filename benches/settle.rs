//! How few runs of tilesim settle fill, drain, pack overlap and engine balance?
//!
//! `cargo bench --bench settle [-- SEEDS] [--counters] [--plot FILE]` runs the loop of `measure --for` from no card, beside
//! random choice and a D-optimal design. Each seed draws a chip and its candidates.

#[path = "../tests/support/simulated.rs"]
mod simulated;

use std::collections::BTreeMap;

use calibrate::internal::text::percent;
use calibrate::{Card, DataSet, Manifest, PlanQuantities, Settings, Table};
use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use simulated::tilesim::{hardware::Hardware, kernels, plan::Plan, sample};
use simulated::{Claim, DESIGNS, FOUR, mean_error};

const CANDIDATES: usize = 1000;
/// The numbers of runs that are fitted. The first is where the D-optimal design starts, and it refits at each.
const SIZES: [usize; 11] = [10, 20, 30, 40, 50, 60, 90, 120, 180, 240, 480];
/// The budget that the ways are compared at.
const BUDGET: usize = 60;
/// Each way of choosing, and the most runs that it makes.
const WAYS: [(&str, usize); 3] = [("--for", BUDGET), ("D-optimal", 2 * BUDGET), ("Random", 8 * BUDGET)];
/// A relative step of a coefficient, for its slopes.
const STEP: f64 = 1e-5;
/// The information in no runs, which keeps the determinant above zero.
const RIDGE: f64 = 1e-4;

struct Trial {
    chip: Hardware,
    /// In a random order.
    plans: Vec<Plan>,
    /// Each plan's row as a run.
    lines: Vec<std::cell::OnceCell<String>>,
    counters: bool,
}

impl Trial {
    fn new(seed: u64, counters: bool) -> Self {
        let chip = simulated::chip(design_of(seed), seed);
        let mut plans = sample::plans(&chip, CANDIDATES, seed);
        plans.shuffle(&mut rand_chacha::ChaCha8Rng::seed_from_u64(seed));
        Self { chip, lines: vec![Default::default(); plans.len()], plans, counters }
    }

    /// A run as a table of one row.
    fn run(&self, row: usize) -> &str {
        self.lines[row].get_or_init(|| {
            let (timing, mut csv) = (kernels::time(&self.plans[row], &self.chip), Vec::new());
            calibrate::write_csv(&mut csv, &[(self.plans[row].quantities(&self.chip), timing.cycles)]).unwrap();
            let mut lines: Vec<_> = String::from_utf8(csv).unwrap().lines().map(str::to_owned).collect();
            for (key, value) in serde_json::json!(timing.busy).as_object().unwrap().iter().filter(|_| self.counters) {
                lines[0] += &format!(",{key}");
                lines[1] += &format!(",{value}");
            }
            lines.join("\n")
        })
    }

    fn fit(&self, rows: &[usize]) -> Card {
        let later = rows[1..].iter().flat_map(|&row| self.run(row).lines().last());
        let text = Vec::from_iter([self.run(rows[0])].into_iter().chain(later)).join("\n") + "\n";
        let table = Table::from_bytes("runs.csv", text.into_bytes()).unwrap().into();
        let data = DataSet::from_table("runs", &table, &Manifest::default()).unwrap();
        calibrate::fit(&data, &Settings::quick(), &()).unwrap().card
    }

    /// Wynn's sequential algorithm: each run is the one that most raises the determinant of the information about all the
    /// coefficients, at the latest fit.
    fn d_optimal(&self, count: usize) -> Vec<usize> {
        let quantities: Vec<PlanQuantities> = self.plans.iter().map(|plan| plan.quantities(&self.chip)).collect();
        let mut rows = Vec::from_iter(0..SIZES[0]);
        for &size in SIZES[1..].iter().take_while(|&&size| size <= count) {
            let card = self.fit(&rows);
            let logs = |card: &Card| DVector::from_vec(card.pricer().unwrap().price_all(&quantities)).map(f64::ln);
            let fitted = logs(&card);
            let slopes_in = |index: usize| {
                let mut moved = card.clone();
                let estimate = &mut moved.coefficients[index];
                estimate.value += if estimate.value < estimate.prior { STEP } else { -STEP } * estimate.prior;
                ((logs(&moved) - &fitted) / STEP).transpose()
            };
            let slopes = DMatrix::from_rows(&Vec::from_iter((0..card.coefficients.len()).map(slopes_in)));
            let (axes, seen) = (slopes.nrows(), slopes.select_columns(&rows));
            let information = &seen * seen.transpose() + DMatrix::identity(axes, axes) * RIDGE;
            let mut spread = information.cholesky().unwrap().solve(&slopes);
            while rows.len() < size {
                let variances = slopes.component_mul(&spread).row_sum();
                let open = (0..self.plans.len()).filter(|row| !rows.contains(row));
                let best = open.max_by(|&a, &b| variances[a].total_cmp(&variances[b])).unwrap();
                let shift = spread.column(best).into_owned();
                spread.ger(-1.0 / (1.0 + variances[best]), &shift, &slopes.tr_mul(&shift), 1.0);
                rows.push(best);
            }
        }
        rows
    }

    /// For each way and size, what the card says of the four constants.
    fn claims(&self) -> BTreeMap<(usize, usize), Vec<Claim>> {
        let chosen = [
            simulated::settle(&self.chip, &self.plans, [WAYS[0].1, 1], self.counters),
            self.d_optimal(WAYS[1].1),
            (0..WAYS[2].1).collect(),
        ];
        let places = (0..WAYS.len()).flat_map(|way| sizes_of(way).map(move |size| (way, size)));
        let card = |(way, size): (usize, usize)| self.fit(&chosen[way][..size.min(chosen[way].len())]);
        places.map(|place| (place, simulated::constants(&card(place), &self.chip))).collect()
    }
}

fn design_of(seed: u64) -> simulated::Design {
    DESIGNS[seed as usize % DESIGNS.len()]
}

fn sizes_of(way: usize) -> impl Iterator<Item = usize> {
    SIZES.into_iter().filter(move |&size| size <= WAYS[way].1)
}

#[cfg(feature = "report")]
fn plot(path: &str, error: impl Fn(usize, usize) -> f64) -> Result<(), Box<dyn std::error::Error>> {
    use plotters::prelude::*;
    const COLOURS: [RGBColor; 3] = [RGBColor(0, 114, 178), RGBColor(0, 158, 115), RGBColor(213, 94, 0)];

    let page = SVGBackend::new(path, (720, 380)).into_drawing_area();
    page.fill(&WHITE)?;
    let runs = (9.0..530.0).log_scale().with_key_points(vec![10.0, 20.0, 30.0, 60.0, 120.0, 240.0, 480.0]);
    let errors = (5.0..100.0).log_scale().with_key_points(vec![5.0, 10.0, 20.0, 30.0, 50.0, 100.0]);
    let mut chart = ChartBuilder::on(&page)
        .caption("Mean error of the four constants, on simulated chips", ("sans-serif", 19))
        .margin(12)
        .x_label_area_size(42)
        .y_label_area_size(50)
        .build_cartesian_2d(runs, errors)?;
    let mut mesh = chart.configure_mesh();
    mesh.bold_line_style(BLACK.mix(0.1)).light_line_style(TRANSPARENT).label_style(("sans-serif", 15));
    mesh.x_desc("runs measured").x_label_formatter(&|runs| format!("{runs}"));
    mesh.y_label_formatter(&|percent| format!("{percent}%")).draw()?;
    for (way, colour) in COLOURS.into_iter().enumerate() {
        let points = sizes_of(way).map(|size| (size as f64, 100.0 * error(way, size)));
        let line = chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3))?;
        line.label(WAYS[way].0).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(2)));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperRight).label_font(("sans-serif", 15)).background_style(WHITE).draw()?;
    Ok(page.present()?)
}

fn main() {
    let seeds: u64 = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(20);
    let counters = std::env::args().any(|argument| argument == "--counters");
    let trials: Vec<_> = (0..seeds).into_par_iter().map(|seed| Trial::new(seed, counters).claims()).collect();
    let pooled = |place, keep: &dyn Fn(&str) -> bool| -> Vec<Claim> {
        let kept = (0..).zip(&trials).filter(|&(seed, _)| keep(design_of(seed).0));
        kept.flat_map(|(_, claims)| claims[&place].clone()).collect()
    };
    let error = |way, size| mean_error(&pooled((way, size), &|_| true));
    let print_row = |name: &str, cells: Vec<String>| println!("| {name} | {} |", cells.join(" | "));

    print_row("Runs", SIZES.map(|size| size.to_string()).into());
    for (way, (name, _)) in WAYS.into_iter().enumerate() {
        print_row(name, sizes_of(way).map(|size| percent(error(way, size))).collect());
    }
    // With single buffers the formula is wrong for every plan.
    for (way, (name, _)) in WAYS.into_iter().enumerate() {
        let error = |size| percent(mean_error(&pooled((way, size), &|design| design != "Single buffers")));
        print_row(&format!("{name}, without single buffers"), sizes_of(way).map(error).collect());
    }
    println!();
    print_row(&format!("{BUDGET} runs"), WAYS.map(|way| way.0.to_owned()).into());
    let by_way =
        |part: &dyn Fn(usize) -> Vec<Claim>| (0..WAYS.len()).map(|way| percent(mean_error(&part(way)))).collect();
    for (index, name) in FOUR.into_iter().enumerate() {
        print_row(name, by_way(&|way| trials.iter().map(|claims| claims[&(way, BUDGET)][index]).collect()));
    }
    for (name, _) in DESIGNS.into_iter().take(trials.len()) {
        print_row(name, by_way(&|way| pooled((way, BUDGET), &|design| design == name)));
    }
    #[cfg(feature = "report")]
    if let Some(path) = std::env::args().skip_while(|argument| argument != "--plot").nth(1) {
        plot(&path, error).unwrap();
    }
}
