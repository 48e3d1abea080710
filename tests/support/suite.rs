//! The quality suite: every real or simulated data set with a model or without, and what a corrected fit must reach on each.
#![allow(dead_code, reason = "the test and the benchmark each use a part")]

use std::path::PathBuf;

use calibrate::internal::Metrics;
use calibrate::{DataSet, Manifest, Source};

/// Where a file is.
#[derive(Clone, Copy)]
pub enum Place {
    Repository(&'static str),
    /// In the folder that `CALIBRATE_CORPUS` names.
    Corpus(&'static str),
}

use Place::{Corpus, Repository};

impl Place {
    fn path(self) -> Option<PathBuf> {
        match self {
            Repository(path) => Some(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)),
            Corpus(path) => {
                let folder = std::env::var_os("CALIBRATE_CORPUS").filter(|folder| !folder.is_empty())?;
                Some(PathBuf::from(folder).join(path))
            }
        }
    }
}

pub struct Entry {
    pub name: &'static str,
    runs: Place,
    manifest: Option<Place>,
    model: Option<Place>,
    /// The rows to keep, in place of the manifest's.
    filter: Option<&'static str>,
    /// The column of times, where a formula is to be drafted.
    measured: Option<&'static str>,
    /// The columns that name an alternative, where the model has none.
    id: &'static [&'static str],
    /// A regular expression for the columns that are not known before a run, which a peer may not read.
    pub unknown: &'static str,
    /// The size of a run's problem, as pandas evaluates it.
    pub size: &'static str,
    /// The columns of a group, where there are groups enough to test `p_best` on.
    pub group: &'static [&'static str],
    /// Whether its column `split` says which rows are held out.
    pub has_split: bool,
    ignore: &'static [&'static str],
}

const fn entry(name: &'static str, runs: Place, unknown: &'static str, size: &'static str) -> Entry {
    Entry {
        name,
        runs,
        manifest: None,
        model: None,
        filter: None,
        measured: None,
        id: &[],
        unknown,
        size,
        group: &[],
        has_split: false,
        ignore: &[],
    }
}

const fn gpu_matmuls(name: &'static str, runs: &'static str, manifest: &'static str) -> Entry {
    Entry { manifest: Some(Repository(manifest)), ..entry(name, Corpus(runs), "latency", "m * n * k") }
}

const fn collectives(name: &'static str, system: &'static str) -> Entry {
    Entry {
        manifest: Some(Repository("examples/aiconfigurator/nccl.toml")),
        filter: Some(system),
        ..entry(name, Corpus("aiconfigurator/nccl.csv"), "latency", "message_size")
    }
}

pub const SUITE: [Entry; 19] = [
    entry("Wormhole plans", Repository("measurements/wormhole-plans"), "cycles", "mt * nt * kt"),
    Entry {
        manifest: Some(Repository("examples/tt-bio/calibrate.toml")),
        ..entry("Blackhole plans", Corpus("tt-bio/plans_p300.csv"), "cycles", "mt * nt * kt")
    },
    entry("tilesim", Repository("measurements/tilesim/plans.csv"), "cycles", "mt * nt * kt"),
    entry("ttsim", Repository("measurements/ttsim-wormhole"), "cycles|measured_at", "mt * nt * kt"),
    entry("SCALE-Sim", Repository("measurements/scalesim-systolic"), "cycles", "m * n * k"),
    Entry {
        model: Some(Corpus("gemmini/model.toml")),
        group: &["c", "k", "n", "p", "q", "r", "s", "stride"],
        ..entry("Gemmini", Corpus("gemmini/rtl_128.csv"), "cycles|label", "c * k * n * p * q * r * s")
    },
    Entry {
        manifest: Some(Repository("examples/cutlass/calibrate.toml")),
        group: &["m", "n", "k", "split_k_slices", "batch_count"],
        ..entry("CUTLASS", Corpus("cutlass"), "Runtime|GB/s|GFLOPs|Disposition|Status", "m * n * k")
    },
    Entry {
        model: Some(Corpus("ttnn-op-runtime/matmul.toml")),
        id: &["num_cores"],
        group: &["m_size", "k_size", "n_size"],
        ..entry("TTNN", Corpus("ttnn-op-runtime/matmul_height_sharded.csv"), "duration", "m_size * k_size * n_size")
    },
    Entry {
        manifest: Some(Repository("examples/kernel-tuner/calibrate.toml")),
        ..entry("Kernel Tuner", Corpus("kernel-tuner"), "time", "1")
    },
    Entry {
        manifest: Some(Repository("examples/vidur/calibrate.toml")),
        ..entry("Vidur", Corpus("vidur"), "time_stats.*", "num_tokens * n_embd")
    },
    entry("Wormhole n150", Repository("measurements/wormhole-n150"), "inference_time.*", "m * n * k"),
    entry("Blackhole p150", Repository("measurements/blackhole-p150"), "inference_time.*", "m * n * k"),
    entry("DDR4", Repository("measurements/ddr4-2400"), "seconds", "weights + rewritten + appended"),
    gpu_matmuls("A100 GEMM", "aiconfigurator/gemm_bf16_a100_sxm.csv.gz", "examples/aiconfigurator/a100.toml"),
    gpu_matmuls("H100 GEMM", "aiconfigurator/gemm_bf16_h100_sxm.csv.gz", "examples/aiconfigurator/h100.toml"),
    gpu_matmuls("H200 GEMM", "aiconfigurator/gemm_bf16_h200_sxm.csv.gz", "examples/aiconfigurator/h200.toml"),
    collectives("A100 NCCL", "system == 'a100_sxm'"),
    collectives("H100 NCCL", "system == 'h100_sxm'"),
    collectives("H200 NCCL", "system == 'h200_sxm'"),
];

/// Tables that are fitted with no model.
pub const RAW: [Entry; 3] = [
    Entry { name: "Raw CUTLASS", manifest: None, measured: Some("Runtime"), ..SUITE[6] },
    Entry { name: "Raw TTNN", model: None, id: &[], measured: Some("duration"), ..SUITE[7] },
    Entry {
        measured: Some("kernel_duration"),
        ..entry(
            "Raw exp",
            Corpus("ttnn-op-runtime/big_exp_dataset.csv"),
            "kernel_duration",
            "input_shape_1 * input_shape_2 * input_shape_3.clip(1) * input_shape_4.clip(1)",
        )
    },
];

const fn miopen(name: &'static str, runs: &'static str) -> Entry {
    Entry {
        measured: Some("time_ms"),
        group: &["problem"],
        has_split: true,
        ignore: &["split", "workspace_bytes"],
        ..entry(name, Corpus(runs), "time_ms|split|workspace_bytes|problem", "flops")
    }
}

/// Large raw tables that were published with a split, on which only the benchmark compares the peers.
pub const SPLIT: [Entry; 5] = [
    miopen("MIOpen MI100", "miopen/mi100.csv.gz"),
    miopen("MIOpen MI210", "miopen/mi210.csv.gz"),
    miopen("MIOpen MI250X", "miopen/mi250x.csv.gz"),
    miopen("MIOpen MI300X", "miopen/mi300x.csv.gz"),
    // Two of its GPUs are held out whole, so only their data sheets describe them.
    Entry {
        measured: Some("time_us"),
        has_split: true,
        ignore: &["split", "device"],
        ..entry("PipeWeave", Corpus("pipeweave/gemm_fp8.csv.gz"), "time_us|split|device", "m * n * k")
    },
];

impl Entry {
    /// Its runs and the paths of their tables; `None` if they are in the corpus and there is none.
    pub fn load(&self) -> Option<(DataSet, Vec<PathBuf>)> {
        let (source, flags) = self.source()?;
        Some((source.load(&flags).unwrap().swap_remove(0).unwrap(), source.tables))
    }

    /// Its tables, and the flags to read them with.
    pub fn source(&self) -> Option<(Source, Manifest)> {
        let mut source = Source::discover(&self.runs.path()?, &[]).unwrap().swap_remove(0);
        source.manifest = self.manifest.and_then(Place::path).or(source.manifest);
        let mut flags = Manifest::default();
        flags.model = self.model.and_then(Place::path).map(|path| path.display().to_string());
        flags.filter = self.filter.map(str::to_owned);
        let key =
            |columns: &[&str]| (!columns.is_empty()).then(|| columns.iter().map(|&name| name.to_owned()).collect());
        (flags.id, flags.measured) = (key(self.id), self.measured.map(str::to_owned));
        // A model and its manifest are taken as shipped. A raw table needs its groups named.
        flags.group = key(self.group).filter(|_| self.measured.is_some());
        flags.ignore = key(self.ignore).unwrap_or_default();
        flags.fit.correct = Some(true);
        Some((source, flags))
    }
}

/// The ways in which ranking has made the formula's held-out scores worse than the error-only fit's, and in which
/// the correction has done harm.
pub fn faults(metrics: &Metrics) -> Vec<&'static str> {
    let held_out = metrics.held_out.as_ref().unwrap();
    // As in the verdict, a loss must be sure, and over a point.
    let loses_on_larger = metrics.extrapolated.as_ref().is_some_and(|larger| {
        let (ours, formula) = (larger.scores, larger.formula_scores());
        let is_sure = |name: &str| {
            larger.differences.get("formula").and_then(|of| of.get(name)).is_some_and(|&[low, _]| low > 0.0)
        };
        [("regret", ours.regret, formula.regret), ("mape", ours.mape, formula.mape)]
            .into_iter()
            .any(|(name, ours, formula)| is_sure(name) && ours > formula.map(|score| score + 0.01))
    });
    let (ours, other) = (&held_out.formula_scores(), &held_out.baselines.error_only);
    let [error, other_error] = [ours, other].map(|scores| scores.mape.unwrap());
    let [regret, other_regret] = [ours, other].map(|scores| scores.regret.unwrap_or(0.0));
    // Errors are given to a tenth of a point.
    let costs_error = error > other_error + 0.0005;
    let rules = [
        (error > 1.5 * other_error, "the error is over 1.5 times the error-only fit's"),
        (regret > other_regret + (0.1 * other_regret).max(0.01), "the regret is clearly above the error-only fit's"),
        (costs_error && held_out.ranking_helped() != Some(true), "ranking raised the error and bought nothing"),
        (loses_on_larger, "on larger problems the correction is clearly worse than the formula"),
    ];
    rules.into_iter().filter(|&(is_broken, _)| is_broken).map(|(_, fault)| fault).collect()
}
