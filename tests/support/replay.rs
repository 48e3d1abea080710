//! Replays a search on a table whose rows were all measured: a chosen row's own line is its run.
#![allow(dead_code, reason = "the tests and the benchmarks each use a part")]

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use calibrate::suggest::{Chooser, Goal};
use calibrate::{Card, DataSet, Manifest, Source, Table};
use rayon::prelude::*;

/// A table of plain CSV, with no quoted cells.
pub struct Replay {
    header: String,
    lines: Vec<String>,
    /// Each row's time, unless it failed, and its group.
    pub times: Vec<Option<f64>>,
    groups: Vec<String>,
}

/// A path in the corpus of public timings.
pub fn in_corpus(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CALIBRATE_CORPUS").expect("CALIBRATE_CORPUS names the corpus")).join(path)
}

pub fn example(name: &str) -> Manifest {
    Manifest::load(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name).join("calibrate.toml")).unwrap()
}

/// The manifest of a table that has no model.
pub fn raw(measured: &str, group: &[&str]) -> Manifest {
    Manifest::parse(&format!("measured = '{measured}'\ngroup = {group:?}")).unwrap()
}

/// The runs in a file or a folder, read with `manifest`.
pub fn data_set(path: &Path, manifest: &Manifest) -> DataSet {
    Source::discover(path, &[]).unwrap()[0].load(manifest).unwrap().remove(0).unwrap()
}

/// The scores of each seed below `seeds`, in order.
pub fn by_seed<const N: usize>(seeds: u64, of_seed: impl Fn(u64) -> [f64; N] + Sync + Send) -> Vec<[f64; N]> {
    (0..seeds).into_par_iter().map(of_seed).collect()
}

pub fn means<const N: usize>(all: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|index| all.iter().map(|scores| scores[index]).sum::<f64>() / all.len() as f64)
}

impl Replay {
    /// The tables in a file or a folder, without the columns that are only known after a run.
    pub fn read(path: &Path, measured: &str, group: &[&str], unknown: &[&str]) -> Self {
        let mut text = String::new();
        for (index, path) in Source::discover(path, &[]).unwrap()[0].tables.iter().enumerate() {
            let (mut file, mut own) = (std::fs::File::open(path).unwrap(), String::new());
            match path.extension().is_some_and(|ending| ending == "gz") {
                true => flate2::read::GzDecoder::new(file).read_to_string(&mut own).unwrap(),
                false => file.read_to_string(&mut own).unwrap(),
            };
            text.extend(own.split_inclusive('\n').skip(index.min(1)));
        }
        Self::new(&text, measured, group, unknown)
    }

    pub fn new(text: &str, measured: &str, group: &[&str], unknown: &[&str]) -> Self {
        let names: Vec<_> = text.lines().next().unwrap().split(',').collect();
        let cells = |line: &str, keeps: &dyn Fn(&str) -> bool| {
            let kept = line.split(',').zip(&names).filter(|(_, name)| keeps(name));
            kept.map(|(cell, _)| cell).collect::<Vec<_>>().join(",")
        };
        let rows =
            |keeps: &dyn Fn(&str) -> bool| text.lines().skip(1).map(|line| cells(line, keeps)).collect::<Vec<_>>();
        let time = |cell: &String| cell.parse().ok().filter(|&time| time > 0.0);
        Self {
            header: cells(&names.join(","), &|name| !unknown.contains(&name)),
            lines: rows(&|name| !unknown.contains(&name)),
            times: rows(&|name| name == measured).iter().map(time).collect(),
            groups: rows(&|name| group.contains(&name)),
        }
    }

    pub fn text(&self, rows: &[usize]) -> String {
        std::iter::once(&self.header)
            .chain(rows.iter().map(|&row| &self.lines[row]))
            .map(|line| format!("{line}\n"))
            .collect()
    }

    pub fn table(&self, rows: &[usize]) -> Arc<Table> {
        Arc::new(Table::from_bytes("replay.csv", self.text(rows).into_bytes()).unwrap())
    }

    pub fn all(&self) -> Vec<usize> {
        (0..self.lines.len()).collect()
    }

    /// The rows that are chosen, in order. Without groups, the batch doubles at 50 runs and again at 100.
    pub fn search(
        &self,
        manifest: &Manifest,
        goal: Goal,
        start: Option<&Card>,
        seed: u64,
        [runs, batch]: [usize; 2],
    ) -> Vec<usize> {
        let mut manifest = manifest.clone();
        manifest.fit.seed = Some(seed);
        let (chooser, mut chosen) =
            (Chooser::new(self.table(&self.all()), &manifest, goal, start).unwrap(), Vec::new());
        while chosen.len() < runs {
            let batch = if self.groups[0].is_empty() { batch << (chosen.len() / 50).min(2) } else { batch };
            let next = chooser.choose(&[self.table(&chosen)], &[], batch.min(runs - chosen.len()), &()).unwrap();
            assert!(!next.rows().is_empty(), "no candidate is left");
            chosen.extend(next.rows().iter().map(|suggestion| suggestion.row));
        }
        chosen
    }

    fn best_by_group(&self, rows: &[usize]) -> HashMap<&str, f64> {
        let mut best = HashMap::<&str, f64>::new();
        for (row, time) in rows.iter().filter_map(|&row| Some((row, self.times[row]?))) {
            best.entry(&self.groups[row]).and_modify(|least| *least = least.min(time)).or_insert(time);
        }
        best
    }

    /// The mean over the groups of the best time among `rows` over the best of all, less 1. A group with no run counts 1.
    pub fn regret(&self, rows: &[usize]) -> f64 {
        let (found, best) = (self.best_by_group(rows), self.best_by_group(&self.all()));
        best.iter().map(|(group, best)| found.get(group).map_or(1.0, |found| found / best - 1.0)).sum::<f64>()
            / best.len() as f64
    }

    /// For one group, its best time over the best among `rows`.
    pub fn score(&self, rows: &[usize]) -> f64 {
        1.0 / (1.0 + self.regret(rows))
    }

    /// The share of `rows` that failed.
    pub fn failed(&self, rows: &[usize]) -> f64 {
        rows.iter().filter(|&&row| self.times[row].is_none()).count() as f64 / rows.len() as f64
    }
}

pub const CUTLASS_GROUP: [&str; 4] = ["m", "n", "k", "split_k_slices"];

/// The CUTLASS profiler's runs in the corpus, with one group a problem.
pub fn cutlass() -> Replay {
    Replay::read(&in_corpus("cutlass"), "Runtime", &CUTLASS_GROUP, &["Disposition", "Status", "GB/s", "GFLOPs"])
}

/// 4,096 generated tilings, whose time falls with the tile. The 28% whose buffers are largest run out of memory, so the
/// fastest lie along that limit.
pub fn tilings() -> Replay {
    let mut text = "tile_m,tile_n,tile_k,stages,warps,time\n".to_owned();
    for index in 0..4096u32 {
        let side = |digit: u32| [16.0, 32.0, 48.0, 64.0, 96.0, 128.0, 192.0, 256.0][digit as usize % 8];
        let (m, n, k) = (side(index), side(index / 8), f64::from(8 << (index / 64 % 4)));
        let (stages, warps) = (f64::from(1 + index / 256 % 4), f64::from(1 << (index / 1024)));
        let roughness = 1.0 + 0.03 * f64::from(index * index % 101) / 101.0;
        let time =
            (1.0 + 60.0 / m + 60.0 / n + 4.0 / k + 0.5 / stages + 0.03 * (warps / 4.0).log2().powi(2)) * roughness;
        let time = if (m + n) * k * stages > 18_000.0 { "OOM".to_owned() } else { time.to_string() };
        text += &format!("{m},{n},{k},{stages},{warps},{time}\n");
    }
    Replay::new(&text, "time", &[], &[])
}

pub const TILING_MODEL: &str = r#"
name = "tiling"
measured = "time"
predict = "c_math + c_m / tile_m + c_n / tile_n + c_k / tile_k + c_stages / stages"
id = ["warps"]
[coefficients]
c_math = { prior = 2 }
c_m = { prior = 30 }
c_n = { prior = 30 }
c_k = { prior = 2 }
c_stages = { prior = 1 }
"#;
