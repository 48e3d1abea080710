//! Random models and manifests over one kind of table, and rows of it with dirty and unseen labels.

use calibrate::Row;
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::generate;
use crate::workdir::Workdir;

/// Each column's cells. Runs have only the first [`MEASURED`] of them.
pub const COLUMNS: [(&str, &[&str]); 10] = [
    ("m", &["64", "256", "1024"]),
    ("work", &["1", "3", "2.5"]),
    ("tile", &["8", "16", "32", "48"]),
    (
        "kernel",
        &["base", "Slow", "caf\u{e9} 2", " slow ", "BASE", "cafe\u{301}\u{a0}2", "slwo", "", "old", "\u{a0}base\t"],
    ),
    ("version", &["3.1", "3.10", "8", "8.0", "3.20", "3.2", "0.8e1"]),
    ("precision", &["bf16", "fp32", "FP32", "Type::bf16", " bf16", "", "fp8"]),
    ("fused", &["true", "false", "no", "TRUE", "1"]),
    ("kind", &["gemm", "copy", "GEMM", " gemm", "", "Op.gemm"]),
    ("shape", &["2x4", "(8, 1)", "4[2]"]),
    ("gap", &["1", "2", "0"]),
];
const MEASURED: usize = 3;

/// Each of a row's cells, by its place among its column's.
#[derive(Clone, Copy)]
pub struct Plan([usize; COLUMNS.len()]);

impl Plan {
    fn random(rng: &mut impl Rng, most: usize) -> Self {
        Self(COLUMNS.map(|(_, cells)| rng.random_range(0..cells.len().min(most))))
    }

    pub fn cell(&self, column: usize) -> &'static str {
        COLUMNS[column].1[self.0[column]]
    }
}

fn is_number(column: &str) -> bool {
    ["m", "work", "tile", "gap"].contains(&column)
}

impl Row for Plan {
    const MODEL: &str = "random";
    const MEASURED: &str = "us";
    const COLUMNS: &[&str] = &["m", "work", "tile", "kernel", "version", "precision", "fused", "kind", "shape", "gap"];

    fn values(&self) -> impl AsRef<[f64]> {
        let value =
            |at: usize| if is_number(COLUMNS[at].0) { self.cell(at).parse().unwrap() } else { self.0[at] as f64 };
        std::array::from_fn::<_, { COLUMNS.len() }, _>(value)
    }

    fn levels(column: &str) -> Vec<String> {
        let text = COLUMNS.iter().filter(|(name, _)| *name == column && !is_number(name));
        text.flat_map(|(_, cells)| cells.iter().map(|&cell| cell.to_owned())).collect()
    }
}

/// The same runs for every card, so that some candidates are among those that failed.
fn runs() -> Vec<Plan> {
    let mut rng = generate::rng(1);
    (0..90).map(|_| Plan::random(&mut rng, MEASURED)).collect()
}

pub fn candidates(rng: &mut impl Rng, count: usize) -> Vec<Plan> {
    let new: Vec<_> = (count / 4..count).map(|_| Plan::random(rng, usize::MAX)).collect();
    [&runs()[..count / 4], &new].concat()
}

/// As CSV, with a column of times if they have any.
pub fn table(plans: &[Plan], mut time: impl FnMut(&Plan) -> Option<String>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (index, plan) in plans.iter().enumerate() {
        let time = time(plan);
        if index == 0 {
            writer.write_record(Plan::COLUMNS.iter().chain(time.as_ref().map(|_| &Plan::MEASURED))).unwrap();
        }
        writer.write_record((0..COLUMNS.len()).map(|at| plan.cell(at)).chain(time.as_deref())).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

/// Writes the runs, a model and a manifest to `runs/NAME`.
pub fn write_data_set(dir: &Workdir, name: &str, index: usize, rng: &mut impl Rng) {
    let is_corrected = index % 5 == 4;
    let mut one_of = |choices: &[&'static str]| *choices.choose(rng).unwrap();
    let model = format!(
        "name = 'random'\nmeasured = 'us'\ngroup = ['m']\n{}
predict = \"launch + m * work / rate * if(fused, 0.5, 1) + gain * tile + {}\"
[columns]\ndtype = {{ one_of = ['bf16', 'fp32', 'fp8'], default = 'bf16' }}\nfused = {{ type = 'flag' }}
kernel = {{ type = 'text', default = 'base' }}\nunits = {{ any_of = ['exp', 'erf'], default = '' }}
[coefficients]\nlaunch = {{ prior = 5, per = {} }}\nrate = {{ prior = 900, per = {} }}\ngain.prior = 0.1\n",
        one_of(&["", "valid = 'tile * gap <= 64'", "valid = \"not (kernel == 'slow' and tile > 16)\""]),
        one_of(&["has(units, 'erf')", "(dtype == 'fp32')", "2 * (version == '3.10') + (version == '8')"]),
        one_of(&["'version'", "'dtype'", "'tile'"]),
        one_of(&["'kernel'", "['kernel', 'dtype']", "['version', 'fused']"]),
    );
    let manifest = [
        "model = 'model.toml'",
        if is_corrected { "inputs = ['shape']\nfit.correct = true" } else { "inputs = []" },
        "fit.quick = true\nfit.starts = 1",
        one_of(&[
            "",
            "where = \"kind == 'gemm'\"",
            "where = \"us != 0 and kind != 'copy' and (gap > 0 or fused == 'yes')\"",
        ]),
        one_of(&[
            "",
            "valid = 'm * work / gap < 1e5'",
            "valid = \"number(shape, 1) * tile <= 128 or version == '3.1'\"",
        ]),
        "[columns]",
        one_of(&["", "work = 'work * 16'", "work = \"if(has(shape, 'x'), work, number(shape, 2)) + fused\""]),
        one_of(&["", "kernel = \"if(kernel == 'old', 'base', kernel)\"", "tile = 'if(gap > 1, tile * 2, tile)'"]),
        one_of(&["dtype = 'precision'", "dtype = \"if(gap == 2, 'fp32', precision)\""]),
        one_of(&["", "units = \"if(fused, 'exp|erf', if(kind == precision, 'erf', 'none'))\""]),
    ];
    let time = |plan: &Plan| {
        let [m, work, tile] = [0, 1, 2].map(|at| plan.cell(at).parse::<f64>().unwrap());
        let time = (9.0 + m * work / 20.0 * (1 + plan.0[3]) as f64 + tile / 4.0) * (1.0 + 0.3 * plan.0[8] as f64);
        // With `shape` as a setting, a failure would be known by a column that source may not take.
        Some(if m == 64.0 && tile == 8.0 && !is_corrected { "OOM".to_owned() } else { time.to_string() })
    };
    dir.write(&format!("runs/{name}/model.toml"), model)
        .write(&format!("runs/{name}/calibrate.toml"), manifest.join("\n"));
    dir.write(&format!("runs/{name}/runs.csv"), table(&runs(), time));
}
