//! A corrected card beside XGBoost and LightGBM, on the same folds, as means over seeds.

use std::collections::HashMap;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use calibrate::{DataSet, Scores, Settings, Table};
use indexmap::IndexMap;
use serde_json::json;

use super::folds::Lines;
use super::suite::Entry;

pub const HEADER: &str =
    "| Data set | calibrate | XGBoost | LightGBM, log time | On the gap | `lambdarank` |\n|---|---|---|---|---|---|";
/// A score is level with a peer's within a tenth of a point, or this share of it, as in the product's own comparisons.
const LEVEL: [f64; 2] = [0.001, 0.05];

/// One predictor's regret and mean error, where it has them.
type Figures = [Option<f64>; 2];

/// The runs that each fold learns from and holds out, and the card's prediction for every run that one holds out.
struct HeldOut {
    folds: Vec<[Vec<usize>; 2]>,
    predicted: Vec<f64>,
}

impl HeldOut {
    /// The card's own first split.
    fn by_validation(data: &DataSet, settings: &Settings) -> Self {
        let calibration = calibrate::fit(data, settings, &()).unwrap();
        let folds = &calibration.folds()[0];
        let rest = |held: &Vec<usize>| folds.iter().filter(|&other| other != held).flatten().copied().collect();
        Self {
            folds: folds.iter().map(|held| [rest(held), held.clone()]).collect(),
            predicted: calibration.held_out().to_vec(),
        }
    }

    /// The split that the data set was published with.
    fn as_published(entry: &Entry, data: &DataSet, tables: &[PathBuf], settings: &mut Settings) -> Self {
        let (source, mut flags) = entry.source().expect("it was loaded");
        (flags.filter, settings.quick) = (Some("split == 'train'".to_owned()), true);
        let card = calibrate::fit(&source.load(&flags).unwrap().swap_remove(0).unwrap(), settings, &()).unwrap().card;
        let mut all = calibrate::Manifest::default();
        all.filter = Some("1".to_owned());
        let predictions = card.ask(&Table::read(&tables[0]).unwrap().into(), &all, &Default::default(), &()).unwrap();
        let by_row: HashMap<_, _> = predictions.input_rows().into_iter().zip(predictions.rows()).collect();
        let (runs, lines) = (0..data.times().len(), Lines::read(data, tables));
        let (training, held) = runs.clone().partition(|&run| lines.key(run, &["split"]) == ["train"]);
        Self {
            folds: vec![[training, held]],
            predicted: runs.map(|run| by_row[&data.input_rows(run)[0]].predicted).collect(),
        }
    }

    fn score(&self, data: &DataSet, predicted: &[f64], tie: f64) -> Figures {
        let mut is_held = vec![false; predicted.len()];
        self.folds.iter().flat_map(|[_, held]| held).for_each(|&run| is_held[run] = true);
        let pairs = |runs: std::ops::Range<usize>| {
            Vec::from_iter(runs.filter(|&run| is_held[run]).map(|run| (data.times()[run], predicted[run])))
        };
        let scores = Scores::of(&Vec::from_iter(data.group_runs().map(pairs).filter(|runs| !runs.is_empty())), tie);
        [scores.regret, scores.mape]
    }
}

/// What trees.py answers for one peer.
#[derive(serde::Deserialize)]
struct Peer {
    gives_times: bool,
    /// Every run's prediction, for each of its targets; none where it ranks and there are no groups.
    by_target: Vec<Vec<f64>>,
}

fn ask_peers(
    entry: &Entry,
    data: &DataSet,
    tables: &[PathBuf],
    folds: &[[Vec<usize>; 2]],
) -> Result<IndexMap<String, Peer>, String> {
    let rows = (0..data.times().len()).map(|run| data.input_rows(run)[0]).map(|row| [row.table, row.row, row.block]);
    let request = json!({
        "tables": tables,
        "rows": rows.collect::<Vec<_>>(),
        "times": data.times(),
        "group_sizes": data.group_runs().map(|runs| runs.len()).collect::<Vec<_>>(),
        "folds": folds,
        "unknown": entry.unknown,
        "size": entry.size,
    });
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(request.to_string().as_bytes()).and_then(|()| input.rewind()).unwrap();
    let python = std::env::var("PYTHON").unwrap_or_else(|_| "python3".to_owned());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/trees.py");
    let output = Command::new(&python).arg(script).stdin(input).stderr(Stdio::inherit()).output();
    output.ok().and_then(|output| serde_json::from_slice(&output.stdout).ok()).ok_or(format!(
        "`{python}` could not run the peers. Run `pip install -r benches/requirements.txt`, or add `-- --only=card`."
    ))
}

/// The table's row, and the scores in which a peer is ahead.
pub fn compare(entry: &Entry, seeds: std::ops::Range<u64>) -> Result<(String, Vec<String>), String> {
    let (data, tables) = entry.load().expect("it has a source");
    let (mut by_name, mut peers, mut asked) = (IndexMap::<String, Vec<Figures>>::new(), IndexMap::new(), Vec::new());
    for seed in seeds {
        let mut settings = data.manifest().fit.settings();
        (settings.seed, settings.splits, settings.resamples) = (seed, 1, 0);
        let ours = match entry.has_split {
            true => HeldOut::as_published(entry, &data, &tables, &mut settings),
            false => HeldOut::by_validation(&data, &settings),
        };
        // The peers draw no random numbers, so the same folds give the same answer.
        if asked != ours.folds {
            (peers, asked) = (ask_peers(entry, &data, &tables, &ours.folds)?, ours.folds.clone());
        }
        let score = |predicted: &Vec<f64>| ours.score(&data, predicted, settings.tie);
        by_name.entry("calibrate".to_owned()).or_default().push(score(&ours.predicted));
        for (name, Peer { gives_times, by_target }) in &peers {
            let best = by_target.iter().map(score).reduce(|best, next| if next[1] < best[1] { next } else { best });
            let [regret, error] = best.unwrap_or_default();
            by_name.entry(name.clone()).or_default().push([regret, error.filter(|_| *gives_times)]);
        }
    }
    let mean =
        |all: &[Figures], at: usize| Some(all.iter().map(|own| own[at]).sum::<Option<f64>>()? / all.len() as f64);
    let means: Vec<_> = by_name.iter().map(|(name, all)| (name, [0, 1].map(|at| mean(all, at)))).collect();
    let mut ahead = Vec::new();
    for (name, theirs) in &means[1..] {
        for (at, score) in ["regret", "error"].into_iter().enumerate() {
            let is_ahead = |(ours, theirs): (f64, f64)| ours - theirs > LEVEL[0].max(LEVEL[1] * theirs);
            ahead.extend(
                means[0].1[at].zip(theirs[at]).is_some_and(is_ahead).then(|| format!("{name} has less {score}")),
            );
        }
    }
    let cell = |figures: &Figures| {
        Vec::from_iter(figures.iter().flatten().map(|&score| format!("{:.2}", 100.0 * score))).join(" / ")
    };
    let cells: Vec<_> = means.iter().map(|(_, figures)| cell(figures)).collect();
    Ok((format!("| {} | {} |", entry.name, cells.join(" | ")), ahead))
}
