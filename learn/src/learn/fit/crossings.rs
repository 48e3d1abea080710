//! The values of a threshold at which some run's inequality turns.
//!
//! Either side may be any expression, so each run's value is found by bisection, a block of runs at a time.

use super::packed::{Job, PackedRuns};
use super::space::Space;
use super::threshold::Threshold;
use crate::engine::tape::Tape;
use crate::engine::vector::{Block, LANES, Machine};
use crate::parallel;

/// Two neighbouring numbers, between which an inequality turns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Crossing {
    pub before: f64,
    pub after: f64,
}

/// For each level, the distinct crossings within its bounds in ascending order, with the other coefficients at
/// `values`. A run has at most one on each side of the present value.
pub(super) fn crossings(
    threshold: &Threshold,
    space: &Space,
    packed: &PackedRuns,
    values: &[f64],
) -> Vec<Vec<Crossing>> {
    let anchors_of = |axis: &Option<usize>| {
        axis.map(|axis| &space.axes[axis])
            .map_or([0.0; 3], |axis| [axis.value(axis.low), values[axis.coefficient], axis.value(axis.high)])
    };
    let anchors: Vec<_> = threshold.axes.iter().map(anchors_of).collect();
    let mut by_level = vec![Vec::new(); anchors.len()];
    for tape in &threshold.tapes {
        let found = parallel::map(&packed.jobs, |job| in_job(tape, job, values, &anchors));
        found.into_iter().flatten().for_each(|(level, crossing)| by_level[level].push(crossing));
    }
    for crossings in &mut by_level {
        crossings.sort_unstable_by(|a, b| a.after.total_cmp(&b.after));
        crossings.dedup();
    }
    by_level
}

/// Each crossing of a job's runs, with its level. `anchors` are each level's least, present and greatest value.
fn in_job(tape: &Tape, job: &Job, values: &[f64], anchors: &[[f64; 3]]) -> Vec<(usize, Crossing)> {
    let width = tape.inputs().len() - 1;
    let (mut machine, mut inputs, mut found) = (Machine::new(tape, values), vec![Block::ZERO; width + 1], Vec::new());
    for (block, length) in job.block_lengths().into_iter().enumerate() {
        inputs[..width].copy_from_slice(&job.inputs[block * width..][..width]);
        let levels = machine.run(&inputs).get(1).map(|code| code as usize);
        let mut holds = |trial: [f64; LANES]| {
            inputs[width] = Block(trial);
            machine.run(&inputs).get(0).0
        };
        let truths = [0, 1, 2].map(|anchor| holds(levels.map(|level| anchors[level][anchor])));
        let turns = |lane: usize, side: usize| truths[side][lane] != truths[side + 1][lane];
        // Most runs turn on one side, so the second round seldom has anything to do.
        for round in 0..2 {
            let sides: [_; LANES] = std::array::from_fn(|lane| (0..2).filter(|&side| turns(lane, side)).nth(round));
            if sides.iter().all(Option::is_none) {
                break;
            }
            let side = |lane: usize| sides[lane].unwrap_or(0);
            let ends = [0, 1].map(|end| std::array::from_fn(|lane| anchors[levels[lane]][side(lane) + end]));
            let crossings = levels.into_iter().zip(bisected(ends, &mut holds)).zip(sides).take(length);
            found.extend(crossings.filter_map(|(crossing, side)| side.map(|_| crossing)));
        }
    }
    found
}

/// For each lane, where `holds` turns between two ends. Halving the count of floats between them is exact
/// in 64 steps, at any scale.
fn bisected(ends: [[f64; LANES]; 2], mut holds: impl FnMut([f64; LANES]) -> [f64; LANES]) -> [Crossing; LANES] {
    let at_start = holds(ends[0]);
    let [mut before, mut after] = ends.map(|end| end.map(ordinal));
    for _ in 0..u64::BITS {
        let middle: [_; LANES] = std::array::from_fn(|lane| before[lane].midpoint(after[lane]));
        let there = holds(middle.map(of_ordinal));
        for lane in 0..LANES {
            let (lower, upper) = ((before[lane], middle[lane]), (middle[lane], after[lane]));
            (before[lane], after[lane]) = std::hint::select_unpredictable(there[lane] == at_start[lane], upper, lower);
        }
    }
    std::array::from_fn(|lane| Crossing { before: of_ordinal(before[lane]), after: of_ordinal(after[lane]) })
}

/// A float's place among all floats, counted from zero.
fn ordinal(value: f64) -> i64 {
    value.abs().to_bits() as i64 * if value < 0.0 { -1 } else { 1 }
}

fn of_ordinal(place: i64) -> f64 {
    f64::from_bits(place.unsigned_abs() | (place & i64::MIN) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bisection_ends_on_the_two_floats_around_a_turn_of_any_size_or_sign() {
        let turns: [f64; LANES] = std::array::from_fn(|lane| (-7.3f64).powi(lane as i32 * 3 - 90));
        let holds = |trial: [f64; LANES]| std::array::from_fn(|lane| f64::from(turns[lane] > trial[lane]));
        let found = bisected([[f64::MIN; LANES], [f64::MAX; LANES]], holds);
        assert_eq!(found, turns.map(|turn| Crossing { before: turn.next_down(), after: turn }));
    }
}
