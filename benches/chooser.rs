//! The held-out regret of `chooser`'s tree, beside the best single choice and the full card.
//!
//! `cargo bench --bench chooser [WORD]` prints its table, or its rows that have the word. `CALIBRATE_CORPUS` names
//! the folder of the timings that are not shipped.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use calibrate::chooser::{HeldOut, Options, Score, chooser};
use calibrate::export::Language;
use calibrate::{DataSet, Manifest, Source, Table};
use rand::{Rng, SeedableRng};

const CONVOLUTION: &str = "measured = 'time_ms'
group = ['direction', 'dtype', 'layout', 'batch', 'groups', 'in_c', 'out_c', 'in_d', 'in_h', 'in_w', 'out_h', 'out_w', 'filter_d',
    'filter_h', 'filter_w', 'pad_d', 'pad_h', 'pad_w', 'stride_d', 'stride_h', 'stride_w', 'dilation_d', 'dilation_h', 'dilation_w']
ignore = ['problem', 'workspace_bytes', 'split']";

/// A simulated sweep of 80 tilings of a matrix product, on 108 cores, with 1% of noise.
fn sweep(problems: usize) -> DataSet {
    let (mut rng, mut text) = (rand_chacha::ChaCha8Rng::seed_from_u64(0), "m,n,k,tiling,time\n".to_owned());
    for _ in 0..problems {
        let [m, n, k] = [0.0..13.0, 5.0..14.0, 6.0..15.0].map(|bits| f64::exp2(rng.random_range(bits)).floor());
        for at in 0..80 {
            let (rows, columns) = (f64::from(16 << (at % 5)), f64::from(32 << (at / 5 % 4)));
            let (depth, parts) = [(32.0, 1.0), (64.0, 1.0), (64.0, 4.0), (128.0, 8.0)][at / 20];
            let waves = ((m / rows).ceil() * (n / columns).ceil() * parts / 108.0).max(1.0);
            let step = ((rows * columns + 3000.0) * depth / 1000.0).max((rows + columns) * depth / 30.0) + 30.0;
            let reduction = if parts > 1.0 { 400.0 + m * n * parts / 2000.0 } else { 0.0 };
            let time = 1500.0 + waves * ((k / parts / depth).ceil() * step + rows * columns / 30.0) + reduction;
            text += &format!("{m},{n},{k},{rows}x{columns}x{depth}/{parts},{}\n", time * rng.random_range(0.99..1.01));
        }
    }
    let (table, manifest) =
        (Table::from_bytes("sweep", text.into_bytes()), "measured = 'time'\ngroup = ['m', 'n', 'k']");
    DataSet::from_table("sweep", &Arc::new(table.unwrap()), &Manifest::parse(manifest).unwrap()).unwrap()
}

/// The leaves, and the held-out scores.
fn scored(data: &DataSet, choice: &str, seed: u64) -> (usize, HeldOut) {
    let (mut settings, mut options) = (data.manifest().fit.settings(), Options::new(choice));
    (settings.seed, settings.correct, options.to) = (seed, true, Some(Language::Rust));
    let made = chooser(data, &settings, &options, &()).unwrap();
    (made.leaves.unwrap(), made.held_out.unwrap())
}

fn main() {
    let word = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let corpus = PathBuf::from(std::env::var_os("CALIBRATE_CORPUS").unwrap_or_default());
    let cutlass = || {
        let manifest = Manifest::load(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/cutlass/calibrate.toml"));
        Source::folder(&corpus.join("cutlass")).ok()?.load(&manifest.unwrap()).ok()?.remove(0).ok()
    };
    let miopen = || {
        let table = Arc::new(Table::read(corpus.join("miopen/mi300x.csv.gz")).ok()?);
        Some(DataSet::from_table("miopen", &table, &Manifest::parse(CONVOLUTION).unwrap()).unwrap())
    };
    let sets: [(_, &dyn Fn() -> Option<DataSet>, _, u64); 4] = [
        ("CUTLASS", &cutlass, "Operation", 6),
        ("MIOpen MI300X", &miopen, "solver", 1),
        ("Simulated, few", &|| Some(sweep(100)), "tiling", 1),
        ("Simulated, many", &|| Some(sweep(600)), "tiling", 1),
    ];
    println!(
        "| Runs | Problems | Leaves | The tree | Best single choice | Full card | The tree at worst |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for (name, load, choice, seeds) in sets.into_iter().filter(|set| set.0.contains(&word)) {
        let Some(data) = load() else { continue };
        let all: Vec<_> = (0..seeds).map(|seed| scored(&data, choice, seed)).collect();
        let ways: [fn(&HeldOut) -> Score; 3] = [|own| own.chooser, |own| own.best_single, |own| own.card];
        let total = |way: fn(&HeldOut) -> Score| all.iter().map(|(_, own)| way(own).measured_regret).sum::<f64>();
        let regrets = ways.map(|way| format!("{:.1}%", 100.0 * total(way) / seeds as f64)).join(" | ");
        let worst = 1.0 + all.iter().map(|(_, own)| own.chooser.worst_regret).fold(0.0, f64::max);
        println!("| {name} | {} | {} | {regrets} | {worst:.1} times |", all[0].1.problems, all[0].0);
    }
}
