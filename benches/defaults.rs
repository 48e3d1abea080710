//! How `predict --best` does against defaults, on problems that neither the card nor its margin saw.
//!
//! `cargo bench --bench defaults [WORD]` prints its table, or its rows that have the word. `CALIBRATE_CORPUS` names
//! the folder of the timings that are not shipped.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use calibrate::{DataSet, Manifest, Table};

const FOLDS: u64 = 5;

type Row = BTreeMap<String, String>;

/// How each group's default is chosen.
#[derive(Clone, Copy)]
enum Rule {
    /// The table's `default` says so.
    Marked(&'static str),
    /// A fixed order of a column's values: by their mean regret, with so many of the best moved to the end.
    InOrder(&'static str, usize),
    Least(&'static str),
}

struct Set {
    name: &'static str,
    path: PathBuf,
    manifest: Manifest,
    /// The times that its problems are dealt into folds.
    seeds: u64,
    time: &'static str,
    /// The columns of a group, of which so many of the first make a problem.
    group: (&'static [&'static str], usize),
    rules: &'static [(&'static str, Rule)],
}

fn sets() -> Vec<Set> {
    use Rule::*;
    let (root, corpus) = (
        Path::new(env!("CARGO_MANIFEST_DIR")),
        PathBuf::from(std::env::var_os("CALIBRATE_CORPUS").unwrap_or_default()),
    );
    let example = |path: &str| Manifest::load(root.join("examples").join(path)).unwrap();
    vec![
        Set {
            name: "tt-bio",
            path: corpus.join("tt-bio/configs_p300.csv"),
            manifest: example("tt-bio/configs.toml"),
            seeds: 6,
            time: "ms",
            group: (&["mt", "kt", "nt", "fidelity", "fp32_acc", "packer_l1_acc", "output", "calls_per_sync"], 3),
            rules: &[("the library's own", Marked("core_grid"))],
        },
        Set {
            name: "CUTLASS",
            path: corpus.join("cutlass"),
            manifest: example("cutlass/calibrate.toml").overridden_by(&Manifest::parse("fit.correct = true").unwrap()),
            seeds: 1,
            time: "Runtime",
            group: (&["m", "n", "k", "split_k_slices"], 3),
            rules: &[("the best kernel", InOrder("Operation", 0)), ("the 11th best", InOrder("Operation", 10))],
        },
        Set {
            name: "MIOpen",
            path: corpus.join("miopen/mi300x.csv.gz"),
            manifest: Manifest::parse(
                "measured = 'time_ms'\ngroup = ['problem']\nignore = ['workspace_bytes', 'split']",
            )
            .unwrap(),
            seeds: 1,
            time: "time_ms",
            group: (&["problem"], 1),
            rules: &[
                ("solvers by mean regret", InOrder("solver", 0)),
                ("the least workspace", Least("workspace_bytes")),
            ],
        },
        Set {
            name: "tilesim",
            path: root.join("measurements/tilesim/plans.csv"),
            manifest: Manifest::parse("model = 'plan'").unwrap(),
            seeds: 1,
            time: "cycles",
            group: (&["mt", "nt", "kt", "fp32_acc", "fidelity"], 3),
            rules: &[("the fastest plan", Least("cycles")), ("the least traffic", Least("dram_tiles_all"))],
        },
    ]
}

fn rows_of(path: &Path) -> Vec<Row> {
    if path.is_dir() {
        let mut paths: Vec<_> = path.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        return paths
            .iter()
            .filter(|path| path.extension().is_some_and(|own| own == "csv"))
            .flat_map(|path| rows_of(path))
            .collect();
    }
    let file = std::fs::File::open(path).unwrap();
    let text: Box<dyn Read> = if path.extension().is_some_and(|own| own == "gz") {
        Box::new(flate2::read::GzDecoder::new(file))
    } else {
        Box::new(file)
    };
    csv::Reader::from_reader(text).deserialize().map(Result::unwrap).collect()
}

fn table_of(rows: &[&Row]) -> Arc<Table> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(rows[0].keys()).unwrap();
    rows.iter().for_each(|row| writer.write_record(row.values()).unwrap());
    Arc::new(Table::from_bytes("fold", writer.into_inner().unwrap()).unwrap())
}

impl Set {
    fn time(&self, row: &Row) -> f64 {
        row[self.time].parse().unwrap()
    }

    /// Its groups that have a choice, each with `is_default` set.
    fn groups(&self, rule: Rule) -> Vec<Vec<Row>> {
        let mut groups = BTreeMap::<Vec<String>, Vec<Row>>::new();
        for row in rows_of(&self.path).into_iter().filter(|row| self.time(row) > 0.0) {
            groups.entry(self.group.0.iter().map(|&name| row[name].clone()).collect()).or_default().push(row);
        }
        let (mut groups, mut slowdowns) = (Vec::from_iter(groups.into_values()), BTreeMap::<String, Vec<f64>>::new());
        groups.retain(|rows| rows.len() > 1);
        if let Rule::InOrder(column, _) = rule {
            for rows in &groups {
                let best = rows.iter().map(|row| self.time(row)).fold(f64::INFINITY, f64::min);
                rows.iter()
                    .for_each(|row| slowdowns.entry(row[column].clone()).or_default().push(self.time(row) / best));
            }
        }
        let mut order: Vec<_> = slowdowns.keys().collect();
        order.sort_by(|a, b| mean(&slowdowns[*a]).total_cmp(&mean(&slowdowns[*b])));
        for rows in &mut groups {
            let place = |row: &Row| match rule {
                Rule::Marked(_) => 0,
                Rule::InOrder(column, moved) => {
                    order.iter().cycle().skip(moved).position(|own| **own == row[column]).unwrap()
                }
                Rule::Least(column) => row[column].parse::<f64>().unwrap() as usize,
            };
            let first = (0..rows.len()).min_by_key(|&at| place(&rows[at]));
            for (at, row) in rows.iter_mut().enumerate() {
                let is_default = if let Rule::Marked(mark) = rule { row["default"] == mark } else { Some(at) == first };
                row.insert("is_default".to_owned(), is_default.to_string());
            }
        }
        groups
    }

    /// The log speed-ups of the fastest row and of `--best` in each held-out group, and what the card said of `--best`.
    fn hold_out(&self, groups: &[Vec<Row>], seed: u64, fold: u64) -> ([Vec<f64>; 2], f64) {
        let is_held = |rows: &&Vec<Row>| {
            let mut hasher = DefaultHasher::new();
            (seed, Vec::from_iter(self.group.0[..self.group.1].iter().map(|&name| &rows[0][name]))).hash(&mut hasher);
            hasher.finish() % FOLDS == fold
        };
        let (held, training): (Vec<_>, Vec<_>) = groups.iter().partition(is_held);
        let mut manifest = self.manifest.clone();
        manifest.default_column = Some("is_default".to_owned());
        let data =
            DataSet::from_table("fold", &table_of(&Vec::from_iter(training.into_iter().flatten())), &manifest).unwrap();
        let mut settings = data.manifest().fit.settings();
        (settings.seed, settings.resamples) = (seed, 0);
        let card = calibrate::fit(&data, &settings, &()).unwrap().card;

        let rows: Vec<_> = held.iter().flat_map(|&rows| rows.iter().map(move |row| (row, rows))).collect();
        let predictions = card.predict(&table_of(&Vec::from_iter(rows.iter().map(|row| row.0)))).unwrap();
        let speedup = |pick: usize| {
            let (pick, group) = rows[pick];
            let defaults = group.iter().filter(|row| row["is_default"] == "true").map(|row| self.time(row));
            let default = Some(mean(&Vec::from_iter(defaults))).filter(|time| time.is_finite())?;
            Some(if pick["is_default"] == "true" { 0.0 } else { (default / self.time(pick)).ln() })
        };
        let logs = [predictions.fastest(1), predictions.winners()]
            .map(|picks| picks.into_iter().filter_map(speedup).collect());
        (logs, card.metrics.held_out.unwrap().against_default.unwrap().best.much_slower)
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn main() {
    let word = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    println!("| Runs | Default | Fastest row | `--best` | Gain kept | The cards said |\n|---|---|---|---|---|---|");
    for set in sets().iter().filter(|set| set.path.exists()) {
        for &(name, rule) in set.rules.iter().filter(|(name, _)| format!("{} {name}", set.name).contains(&word)) {
            let (groups, mut logs, mut said) = (set.groups(rule), [Vec::new(), Vec::new()], Vec::new());
            // With thousands of problems, one fold is enough.
            let folds = if groups.len() > 1000 { 1 } else { FOLDS };
            for (seed, fold) in (0..set.seeds).flat_map(|seed| (0..folds).map(move |fold| (seed, fold))) {
                let (own, share) = set.hold_out(&groups, seed, fold);
                logs.iter_mut().zip(own).for_each(|(all, own)| all.extend(own));
                said.push(share);
            }
            let [fastest, best] = logs.each_ref().map(|logs| {
                let harmed = logs.iter().filter(|&&log| log < -(1.05f64.ln())).count() as f64 / logs.len() as f64;
                format!("{:.3}, {:.1}%", mean(logs).exp(), 100.0 * harmed)
            });
            let [whole, kept] = logs.each_ref().map(|logs| mean(logs).exp_m1());
            let kept = if whole > 0.001 { format!("{:.0}%", 100.0 * kept / whole) } else { "no gain".to_owned() };
            println!("| {} | {name} | {fastest} | {best} | {kept} | {:.1}% |", set.name, 100.0 * mean(&said));
        }
    }
}
