//! Replays a measuring campaign: from a few random runs, grow the data set with `suggest` or at
//! random, and score each quick fit on problems that neither may measure.
//!
//! `cargo bench --bench suggest` prints the curves as tables. `-- --plot FILE` draws them too.

#[path = "../tests/support/generate.rs"]
mod generate;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use calibrate::{DataSet, Manifest, Model, Settings, Table};
use generate::PlanConstants;
use rand::seq::SliceRandom;
use rayon::prelude::*;

const SEEDS: u64 = 20;
/// The runs after each batch. The first are random, and the same for both ways of choosing.
const SIZES: [usize; 9] = [6, 8, 12, 16, 24, 32, 48, 64, 96];
/// One problem in this many is held out.
const HELD_OUT: usize = 4;
const WAYS: [&str; 2] = ["suggest", "random"];
const SCORES: [&str; 2] = ["mean error", "regret"];

/// Each score at each size.
type Curve = Vec<[f64; 2]>;

/// Measured rows, each with the key of its problem.
#[derive(Clone)]
struct Campaign {
    model: Model,
    manifest: Manifest,
    /// Whether each fit learns a correction.
    correct: bool,
    header: String,
    rows: Vec<(String, String)>,
}

fn cutlass() -> Option<Campaign> {
    let corpus = PathBuf::from(std::env::var_os("CALIBRATE_CORPUS")?);
    let mut manifest =
        Manifest::load(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/cutlass/calibrate.toml")).unwrap();
    manifest.ignore = ["Disposition", "Status", "GB/s", "GFLOPs", "row"].map(str::to_owned).into();
    // The corpus has no batches.
    manifest.group = Some(["m", "n", "k", "split_k_slices"].map(str::to_owned).into());
    let (mut header, mut rows) = (String::new(), Vec::new());
    for path in calibrate::Source::folder(&corpus.join("cutlass")).unwrap().tables {
        let text = std::fs::read_to_string(path).unwrap();
        header = text.lines().next().unwrap().to_owned();
        let place = |name| header.split(',').position(|column| column == name).unwrap();
        let [m, n, k, disposition] = ["m", "n", "k", "Disposition"].map(place);
        for line in text.lines().skip(1) {
            let cells: Vec<_> = line.split(',').collect();
            if cells[disposition] != "failed" {
                rows.push(([cells[m], cells[n], cells[k]].join("x"), line.to_owned()));
            }
        }
    }
    Some(Campaign { model: manifest.named_model().unwrap().unwrap(), manifest, correct: false, header, rows })
}

/// 120 groups of 12 plans, with constants up to ten times from the priors, and 3% noise.
fn generated(seed: u64) -> Campaign {
    let mut rng = generate::rng(seed);
    let plans = generate::plans(120, 12, &mut rng);
    let text = generate::csv(&PlanConstants::draw(&mut rng).measure(&plans, 0.03, &mut rng));
    let mut lines = text.lines().map(str::to_owned);
    let header = lines.next().unwrap();
    let rows = plans.iter().map(|plan| format!("{:?}", plan.problem)).zip(lines).collect();
    Campaign { model: generate::model(), manifest: Manifest::default(), correct: false, header, rows }
}

impl Campaign {
    /// The rows, each after its number.
    fn table(&self, rows: &[usize]) -> Arc<Table> {
        let lines: String = rows.iter().map(|&row| format!("{row},{}\n", self.rows[row].1)).collect();
        Arc::new(Table::from_bytes("replay.csv", format!("row,{}\n{lines}", self.header).into_bytes()).unwrap())
    }

    fn data(&self, rows: &[usize]) -> DataSet {
        DataSet::from_tables("replay", &[self.table(rows)], &self.model, &self.manifest).unwrap()
    }

    /// The curve of each way of choosing.
    fn replay(&self, seed: u64) -> [Curve; 2] {
        let mut rng = generate::rng(SEEDS + seed);
        let mut problems = Vec::from_iter(self.rows.iter().map(|row| &row.0).collect::<BTreeSet<_>>());
        problems.shuffle(&mut rng);
        let unseen: HashSet<_> = problems.into_iter().step_by(HELD_OUT).collect();
        let (held_out, mut pool): (Vec<_>, Vec<_>) =
            (0..self.rows.len()).partition(|&row| unseen.contains(&self.rows[row].0));
        pool.shuffle(&mut rng);
        let (held_out, candidates) = (self.data(&held_out), self.table(&pool));

        let mut settings = Settings::quick();
        settings.correct = self.correct;
        WAYS.map(|way| {
            let mut measured = pool[..SIZES[0]].to_vec();
            let step = |next: Option<&usize>| {
                let runs = self.data(&measured);
                let card = calibrate::fit(&runs, &settings, &()).unwrap().card;
                match next {
                    Some(&size) if way == "random" => measured = pool[..size].to_vec(),
                    Some(&size) => {
                        let batch =
                            calibrate::suggest::suggest(&card, &candidates, &runs, size - measured.len()).unwrap();
                        let mut csv = Vec::new();
                        batch.write_csv(&mut csv).unwrap();
                        let rows = csv::Reader::from_reader(&csv[..]).into_records();
                        measured.extend(rows.map(|row| row.unwrap()[0].parse::<usize>().unwrap()));
                    }
                    None => {}
                }
                let scores = card.score(&held_out).unwrap();
                [scores.mape.unwrap(), scores.regret.unwrap()]
            };
            (1..=SIZES.len()).map(|next| SIZES.get(next)).map(step).collect()
        })
    }
}

/// The mean curves over the seeds.
fn mean_curves(campaign: impl Fn(u64) -> Campaign + Sync) -> [Curve; 2] {
    let replays: Vec<_> = (0..SEEDS).into_par_iter().map(|seed| campaign(seed).replay(seed)).collect();
    let mean = |way: usize, size: usize, score: usize| {
        replays.iter().map(|curves| curves[way][size][score]).sum::<f64>() / SEEDS as f64
    };
    [0, 1].map(|way| (0..SIZES.len()).map(|size| [0, 1].map(|score| mean(way, size, score))).collect())
}

fn print(name: &str, curves: &[Curve; 2]) {
    println!("\n| {name} | {} |", SIZES.map(|size| size.to_string()).join(" | "));
    println!("|---|{}", "--:|".repeat(SIZES.len()));
    for (index, score) in SCORES.iter().enumerate() {
        for (way, curve) in WAYS.iter().zip(curves) {
            let cells: Vec<_> = curve.iter().map(|scores| format!("{:.2}%", 100.0 * scores[index])).collect();
            println!("| {score}, {way} | {} |", cells.join(" | "));
        }
        // From there on, so that a lucky dip does not count.
        let needed = |random: &[f64; 2]| {
            let as_good = curves[0].iter().rev().take_while(|suggested| suggested[index] <= random[index]).count();
            SIZES.get(SIZES.len() - as_good).map_or("none".to_owned(), usize::to_string)
        };
        println!(
            "| suggested runs that match random | {} |",
            curves[1].iter().map(needed).collect::<Vec<_>>().join(" | ")
        );
    }
}

#[cfg(feature = "report")]
fn plot(path: &str, results: &[(&str, [Curve; 2])]) -> Result<(), Box<dyn std::error::Error>> {
    use plotters::prelude::*;
    const COLOURS: [RGBColor; 2] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0)];

    let page = SVGBackend::new(path, (880, 300 * results.len() as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    for (panel, area) in page.split_evenly((results.len(), 2)).iter().enumerate() {
        let ((name, curves), score) = (&results[panel / 2], panel % 2);
        let percents = || curves.iter().flatten().map(|scores| 100.0 * scores[score]);
        let heights = 0.7 * percents().fold(f64::MAX, f64::min)..1.3 * percents().fold(0.0, f64::max);
        let ticks = [0.1, 0.3, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0, 50.0, 100.0];
        let ticks = ticks.into_iter().filter(|tick| heights.contains(tick)).collect();
        let widths = (5.5..104.0).log_scale().with_key_points(SIZES.map(|size| size as f64).to_vec());
        let mut chart = ChartBuilder::on(area)
            .caption(format!("{name}: held-out {}", SCORES[score]), ("sans-serif", 19))
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(50)
            .build_cartesian_2d(widths, heights.log_scale().with_key_points(ticks))?;
        chart
            .configure_mesh()
            .bold_line_style(BLACK.mix(0.1))
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 15))
            .x_desc("runs measured")
            .x_label_formatter(&|runs| format!("{runs}"))
            .y_label_formatter(&|percent| format!("{percent}%"))
            .draw()?;
        for ((way, curve), colour) in WAYS.into_iter().zip(curves).zip(COLOURS) {
            let points = SIZES.iter().zip(curve).map(|(&size, scores)| (size as f64, 100.0 * scores[score]));
            chart
                .draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3))?
                .label(way)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(2)));
        }
        // One legend serves all, and would hide points in the others.
        if panel > 0 {
            continue;
        }
        let mut legend = chart.configure_series_labels();
        legend
            .position(SeriesLabelPosition::UpperRight)
            .label_font(("sans-serif", 15))
            .background_style(WHITE)
            .draw()?;
    }
    Ok(page.present()?)
}

fn main() {
    let mut results = Vec::new();
    match cutlass() {
        Some(campaign) => {
            for (name, correct) in [("CUTLASS", false), ("CUTLASS, corrected", true)] {
                results.push((name, mean_curves(|_| Campaign { correct, ..campaign.clone() })));
            }
        }
        None => eprintln!("skipped CUTLASS: CALIBRATE_CORPUS is not set"),
    }
    results.push(("Generated plans", mean_curves(generated)));
    results.iter().for_each(|(name, curves)| print(name, curves));
    #[cfg(feature = "report")]
    if let Some(path) = std::env::args().skip_while(|argument| argument != "--plot").nth(1) {
        plot(&path, &results).unwrap();
    }
}
