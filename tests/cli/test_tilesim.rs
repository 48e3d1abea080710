//! The example simulator, against times that are worked out by hand from its hardware file.

use calibrate::Fidelity;

use crate::simulated::tilesim::hardware::Hardware;
use crate::simulated::tilesim::plan::{Plan, Problem};
use crate::simulated::tilesim::stream::Stream;
use crate::simulated::tilesim::{kernels, sample};
use crate::workdir::{assert_close, assert_mentions, records, repo};

const FILE: &str = include_str!("../../examples/tilesim/hardware.toml");

/// One core makes one block of 2 x 2 tiles in one step of width 4, and packs it whole.
const SMALL: Plan = Plan {
    problem: Problem { mt: 2, nt: 2, kt: 4, fidelity: Fidelity::HiFi4, fp32_acc: false },
    multicasts: false,
    splits_reads: false,
    accumulates_in_place: false,
    block: [2, 2],
    width: 4,
    sub_block: [2, 2],
};
const LAUNCH: f64 = 900.0 + 3.0 * 400.0 + 5.0;
/// Of one operand, from cold.
const READ: f64 = 8.0 * 56.0 * 1.6;
const MATH: f64 = 16.0 * 4.0 * 65536.0 / 3800.0;
const WRITE: f64 = 4.0 * 56.0 * 1.4;

#[track_caller]
fn assert_takes(plan: Plan, cycles: f64) {
    assert_eq!(kernels::time(&plan, &Hardware::default()).cycles, cycles.round());
}

#[test]
fn one_step_is_fill_then_math_then_packing_then_drain() {
    let pack = 4.0 * 32.0 + 18.0;
    assert_takes(SMALL, LAUNCH + 2.0 * (350.0 + READ) + MATH + pack + WRITE);
    let busy = kernels::time(&SMALL, &Hardware::default()).busy;
    let units = [busy.busy_engine_0, busy.busy_engine_1, busy.busy_unpack, busy.busy_math, busy.busy_pack];
    assert_eq!(units, [2.0 * READ, WRITE, 16.0 * 12.0, MATH, pack].map(f64::round));
}

#[test]
fn two_engines_at_work_slow_each_other() {
    assert_takes(Plan { splits_reads: true, ..SMALL }, LAUNCH + 350.0 + 1.5 * READ + MATH + 146.0 + WRITE);
}

#[test]
fn the_packer_empties_half_the_registers_while_math_fills_the_other() {
    // The first sub-block is packed beside the second's math, and 0.4 of that packing shows.
    let pack = 2.0 * 32.0 + 18.0;
    assert_takes(Plan { sub_block: [1, 2], ..SMALL }, LAUNCH + 2.0 * (350.0 + READ) + MATH + 1.4 * pack + WRITE);
}

#[test]
fn a_long_stream_gets_its_share_of_the_peak() {
    let (chip, bytes) = (Hardware::default(), 1 << 32);
    for (stream, share) in [
        (Stream { weights: bytes, ..Stream::default() }, 0.85),
        (Stream { rewritten: bytes, ..Stream::default() }, 0.65),
        (Stream { appended: bytes, ..Stream::default() }, 0.75),
    ] {
        assert_close(stream.time(&chip).cycles / 1.2e9, bytes as f64 / (share * 3.84e11), 1e-3);
    }
}

#[test]
fn the_shipped_runs_are_the_simulators_and_none_beats_its_busiest_unit() {
    let shipped = records(&std::fs::read_to_string(repo("measurements/tilesim/plans.csv")).unwrap());
    let chip = Hardware::default();
    for (plan, row) in sample::plans(&chip, shipped.len(), 0).iter().zip(&shipped) {
        let timing = kernels::time(plan, &chip);
        assert_eq!([plan.to_string(), timing.cycles.to_string()], [&*row["label"], &*row["cycles"]]);
        let busy = serde_json::to_value(timing.busy).unwrap();
        assert!(busy.as_object().unwrap().values().all(|busy| busy.as_f64().unwrap() < timing.cycles));
    }
}

#[test]
fn a_hardware_file_that_cannot_be_simulated_is_refused() {
    let refusal = |from: &str, to: &str| Hardware::parse(&FILE.replace(from, to)).unwrap_err();
    assert_mentions(&refusal("pack_overlap = 0.6", "pack_overlap = 2"), &["`compute.pack_overlap`", "from 0 to 1"]);
    assert_mentions(&refusal("rows = 8", "rows = 0"), &["`rows * columns`"]);
    assert_mentions(&refusal("f_fill =", "fill ="), &["line", "`fill`", "`f_fill`"]);
}
