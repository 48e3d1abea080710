//! Times row-wise kernels on this CPU, fused and unfused, and fits the `rowwise` model to them.
//!
//! `cargo run --release --example rowwise_cpu`

use std::hint::black_box;
use std::time::{Duration, Instant};

use calibrate::internal::text::{figure, percent};
use calibrate::{Card, ComputeFacts, RowwiseRow, Scores, Settings, SfpuKind};

const ROWS: [usize; 5] = [1, 8, 32, 128, 512];
const COLS: [usize; 4] = [64, 256, 1024, 4096];
/// Every run is timed in rounds for this long. Other work only adds time, so its least is kept.
const BUDGET: Duration = Duration::from_secs(30);
/// A timing repeats a small kernel until it has covered this many elements, to outlast the clock's step.
const ELEMENTS_PER_TIMING: usize = 1 << 15;
const EPSILON: f32 = 1e-5;

/// One row of each operand.
struct Operands<'a> {
    x: &'a [f32],
    residual: &'a [f32],
    gain: &'a [f32],
    bias: &'a [f32],
    /// The result, which later kernels update in place.
    out: &'a mut [f32],
    /// What a reduction leaves for a later kernel.
    scalar: &'a mut f32,
}

/// One step of a kernel's arithmetic, however many of them a loop fuses.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Elementwise,
    Reduce,
    PerColumn,
    PerRow,
    Special(SfpuKind),
}

/// One pass over the whole matrix.
struct Kernel {
    stages: &'static [Stage],
    /// Matrices read or written.
    matrices: usize,
    row: fn(&mut Operands),
}

const fn kernel(stages: &'static [Stage], matrices: usize, row: fn(&mut Operands)) -> Kernel {
    Kernel { stages, matrices, row }
}

/// Folds in independent lanes, since the compiler may not reorder floating-point sums itself.
fn reduce(values: &[f32], start: f32, map: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [start; 16];
    for chunk in values.as_chunks::<16>().0 {
        lanes.iter_mut().zip(chunk).for_each(|(lane, &value)| *lane = join(*lane, map(value)));
    }
    lanes.into_iter().fold(start, join)
}

fn mean(values: &[f32], map: impl Fn(f32) -> f32) -> f32 {
    reduce(values, 0.0, map, |a, b| a + b) / values.len() as f32
}

fn largest(values: &[f32]) -> f32 {
    reduce(values, f32::MIN, |x| x, |a, b| if a > b { a } else { b })
}

fn inverse_rms(values: &[f32], centre: f32) -> f32 {
    (mean(values, |x| (x - centre) * (x - centre)) + EPSILON).sqrt().recip()
}

/// `out = f(out, a, b)`, element by element.
fn each(out: &mut [f32], a: &[f32], b: &[f32], f: impl Fn(f32, f32, f32) -> f32) {
    out.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = f(*out, a, b));
}

/// Each operation as one fused kernel, then as the kernels that a framework would launch.
fn forms() -> Vec<(&'static str, Vec<Kernel>)> {
    use SfpuKind::{Exp, Recip, Rsqrt, Silu};
    use Stage::{Elementwise, PerColumn, PerRow, Reduce, Special};
    let rescale = || kernel(&[PerRow], 2, |r| each(r.out, r.x, r.x, |out, _, _| out * *r.scalar));
    let apply_gain = || kernel(&[PerColumn], 2, |r| each(r.out, r.gain, r.gain, |out, gain, _| out * gain));
    let add_bias = || kernel(&[PerColumn], 2, |r| each(r.out, r.bias, r.bias, |out, bias, _| out + bias));
    let subtract = || kernel(&[PerRow], 2, |r| each(r.out, r.x, r.x, |_, x, _| x - *r.scalar));
    let fused_add = kernel(&[Elementwise, PerColumn], 3, |r| {
        let inputs = r.x.iter().zip(r.residual).zip(r.bias);
        r.out.iter_mut().zip(inputs).for_each(|(out, ((x, residual), bias))| *out = x + residual + bias);
    });
    let add = vec![kernel(&[Elementwise], 3, |r| each(r.out, r.x, r.residual, |_, x, y| x + y)), add_bias()];
    let fused_silu = kernel(&[Special(Silu)], 2, |r| each(r.out, r.x, r.x, |_, x, _| x / (1.0 + (-x).exp())));
    let silu = vec![
        kernel(&[Special(Exp)], 2, |r| each(r.out, r.x, r.x, |_, x, _| (-x).exp())),
        kernel(&[Elementwise, Special(Recip)], 2, |r| each(r.out, r.x, r.x, |out, _, _| (1.0 + out).recip())),
        kernel(&[Elementwise], 3, |r| each(r.out, r.x, r.x, |out, x, _| out * x)),
    ];
    let fused_rms_norm = kernel(&[Elementwise, Reduce, Special(Rsqrt), PerRow, PerColumn], 2, |r| {
        let scale = inverse_rms(r.x, 0.0);
        each(r.out, r.x, r.gain, |_, x, gain| x * scale * gain);
    });
    let rms_norm = vec![
        kernel(&[Elementwise, Reduce, Special(Rsqrt)], 1, |r| *r.scalar = inverse_rms(r.x, 0.0)),
        kernel(&[PerRow], 2, |r| each(r.out, r.x, r.x, |_, x, _| x * *r.scalar)),
        apply_gain(),
    ];
    let stages = &[Reduce, PerRow, Elementwise, Reduce, Special(Rsqrt), PerRow, PerColumn, PerColumn];
    let fused_layer_norm = kernel(stages, 2, |r| {
        let centre = mean(r.x, |x| x);
        let scale = inverse_rms(r.x, centre);
        let inputs = r.x.iter().zip(r.gain).zip(r.bias);
        r.out.iter_mut().zip(inputs).for_each(|(out, ((x, gain), bias))| *out = (x - centre) * scale * gain + bias);
    });
    let layer_norm = vec![
        kernel(&[Reduce], 1, |r| *r.scalar = mean(r.x, |x| x)),
        subtract(),
        kernel(&[Elementwise, Reduce, Special(Rsqrt)], 1, |r| *r.scalar = inverse_rms(r.out, 0.0)),
        rescale(),
        apply_gain(),
        add_bias(),
    ];
    let fused_softmax = kernel(&[Reduce, PerRow, Special(Exp), Reduce, Special(Recip), PerRow], 2, |r| {
        let top = largest(r.x);
        each(r.out, r.x, r.x, |_, x, _| (x - top).exp());
        let scale = reduce(r.out, 0.0, |x| x, |a, b| a + b).recip();
        each(r.out, r.x, r.x, |out, _, _| out * scale);
    });
    let softmax = vec![
        kernel(&[Reduce], 1, |r| *r.scalar = largest(r.x)),
        subtract(),
        kernel(&[Special(Exp)], 2, |r| each(r.out, r.x, r.x, |out, _, _| out.exp())),
        kernel(&[Reduce, Special(Recip)], 1, |r| *r.scalar = reduce(r.out, 0.0, |x| x, |a, b| a + b).recip()),
        rescale(),
    ];
    let operations = [
        ("add", fused_add, add),
        ("silu", fused_silu, silu),
        ("rms_norm", fused_rms_norm, rms_norm),
        ("layer_norm", fused_layer_norm, layer_norm),
        ("softmax", fused_softmax, softmax),
    ];
    operations.into_iter().flat_map(|(op, fused, unfused)| [(op, vec![fused]), (op, unfused)]).collect()
}

/// What the model is told of a form. The forms of one operation and shape are a group.
fn describe(op: &str, kernels: &[Kernel], rows: usize, cols: usize) -> RowwiseRow {
    let stages = || kernels.iter().flat_map(|kernel| kernel.stages);
    let count = |wanted: Stage| stages().filter(|&&stage| stage == wanted).count();
    let facts = ComputeFacts {
        // All of them, those that are counted again below too.
        stages: stages().count(),
        reductions: count(Stage::Reduce),
        per_column_operands: count(Stage::PerColumn),
        per_row_operands: count(Stage::PerRow),
        sfpu: SfpuKind::ALL.into_iter().filter(|&kind| count(Stage::Special(kind)) > 0).collect(),
    };
    let bytes: usize = kernels.iter().map(|kernel| kernel.matrices * size_of::<f32>()).sum();
    RowwiseRow {
        op: op.to_owned(),
        kernels: kernels.len(),
        bytes_per_element: bytes as f64,
        ..facts.shaped(rows, cols)
    }
}

/// Operands for the largest shape; a smaller one uses the start of each.
struct Buffers {
    x: Vec<f32>,
    residual: Vec<f32>,
    gain: Vec<f32>,
    bias: Vec<f32>,
    out: Vec<f32>,
    scalars: Vec<f32>,
}

impl Buffers {
    fn new(rows: usize, cols: usize) -> Self {
        let wave = |count: usize, step: f32| (0..count).map(|at| (at as f32 * step).sin()).collect();
        Self {
            x: wave(rows * cols, 0.37),
            residual: wave(rows * cols, 0.11),
            gain: wave(cols, 0.23),
            bias: wave(cols, 0.71),
            out: vec![0.0; rows * cols],
            scalars: vec![0.0; rows],
        }
    }

    fn run(&mut self, kernels: &[Kernel], rows: usize, cols: usize) {
        let (gain, bias) = (&self.gain[..cols], &self.bias[..cols]);
        for kernel in kernels {
            let inputs = self.x.chunks_exact(cols).zip(self.residual.chunks_exact(cols));
            let outputs = self.out.chunks_exact_mut(cols).zip(&mut self.scalars);
            for ((x, residual), (out, scalar)) in inputs.zip(outputs).take(rows) {
                (kernel.row)(black_box(&mut Operands { x, residual, gain, bias, out, scalar }));
            }
        }
    }

    fn seconds(&mut self, kernels: &[Kernel], rows: usize, cols: usize) -> f64 {
        let repeats = ELEMENTS_PER_TIMING.div_ceil(rows * cols);
        // Once untimed, so that the caches hold this shape and not the last.
        self.run(kernels, rows, cols);
        let start = Instant::now();
        (0..repeats).for_each(|_| self.run(kernels, rows, cols));
        start.elapsed().as_secs_f64() / repeats as f64
    }

    /// Forms are alternatives only if they compute the same thing.
    fn assert_agree(&mut self, op: &str, forms: [&[Kernel]; 2]) {
        let [fused, unfused] = forms.map(|kernels| {
            self.run(kernels, ROWS[1], COLS[0]);
            self.out[..ROWS[1] * COLS[0]].to_vec()
        });
        assert!(fused.iter().zip(unfused).all(|(a, b)| (a - b).abs() < 1e-4), "the forms of {op} disagree");
    }
}

fn measure() -> Vec<(RowwiseRow, f64)> {
    let forms = forms();
    let mut buffers = Buffers::new(ROWS[ROWS.len() - 1], COLS[COLS.len() - 1]);
    forms.chunks(2).for_each(|pair| buffers.assert_agree(pair[0].0, [&pair[0].1, &pair[1].1]));
    let shapes = ROWS.into_iter().flat_map(|rows| COLS.map(|cols| (rows, cols)));
    let cases = shapes
        .flat_map(|(rows, cols)| forms.iter().map(move |(op, kernels)| (describe(op, kernels, rows, cols), kernels)));
    let mut cases: Vec<_> = cases.map(|(row, kernels)| (row, kernels, f64::INFINITY)).collect();
    let start = Instant::now();
    while start.elapsed() < BUDGET {
        for (row, kernels, least) in &mut cases {
            *least = least.min(buffers.seconds(kernels, row.rows, row.cols));
        }
    }
    cases.into_iter().map(|(row, _, least)| (row, least)).collect()
}

fn print(card: &Card) {
    let line = |name: &str, scores: &Scores| {
        let [regret, pairs, error] = [scores.regret, scores.pair_accuracy, scores.mape].map(percent);
        println!("{name:16}{regret:>8}{pairs:>15}{error:>12}");
    };
    println!("{} runs in {} groups", card.runs.used, card.runs.groups);
    println!("{:16}{:>8}{:>15}{:>12}", "", "regret", "pair accuracy", "mean error");
    if let Some(held_out) = &card.metrics.held_out {
        line("held out", &held_out.scores);
        line("unfitted priors", &held_out.baselines.priors);
    }
    for (name, estimate) in &card.coefficients {
        println!("{name:18}{:>10} s  {:?}", figure(estimate.value), estimate.status);
    }
    card.findings.iter().for_each(|finding| eprintln!("warning: {}", finding.message));
}

fn main() -> calibrate::Result<()> {
    eprintln!("Timing kernels for {} seconds", BUDGET.as_secs());
    print(&calibrate::fit_runs("this-cpu", &measure(), &Settings::default())?);
    Ok(())
}
