//! Runs chosen at random, with no regard to any model or to what they would show.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::gemm::Gemm;
use super::hardware::Hardware;
use super::plan::{Plan, Problem};
use super::stream::Stream;

/// The sides, in tiles, of the problems that are drawn.
const SIDES: [usize; 8] = [4, 8, 12, 16, 24, 32, 48, 64];
const PLANS_PER_PROBLEM: usize = 4;

/// `count` plans, a few for each problem. A larger count adds to the same plans. There are fewer if the chip has no more.
pub fn plans(hardware: &Hardware, count: usize, seed: u64) -> Vec<Plan> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut problems = Vec::new();
    for (mt, nt, kt) in
        SIDES.into_iter().flat_map(|mt| SIDES.into_iter().flat_map(move |nt| SIDES.map(|kt| (mt, nt, kt))))
    {
        for &fidelity in hardware.matrix_rates.keys() {
            problems.extend([false, true].map(|fp32_acc| Problem { mt, nt, kt, fidelity, fp32_acc }));
        }
    }
    let mut plans = Vec::new();
    while plans.len() < count && !problems.is_empty() {
        let problem = problems.swap_remove(rng.random_range(0..problems.len()));
        plans.extend(problem.plans(hardware).choose_multiple(&mut rng, PLANS_PER_PROBLEM));
    }
    plans.truncate(count);
    plans
}

/// `count` streams of 1 MB to 64 MB, of each kind in turn.
pub fn streams(count: usize, seed: u64) -> Vec<Stream> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let stream = |index: usize| {
        let mut bytes = [0; 3];
        bytes[index % 3] = rng.random_range(512..1024) << rng.random_range(11..17);
        let [weights, rewritten, appended] = bytes;
        Stream { weights, rewritten, appended }
    };
    (0..count).map(stream).collect()
}

/// `count` matmuls with long dot products, at each fidelity in turn.
pub fn gemms(hardware: &Hardware, count: usize, seed: u64) -> Vec<Gemm> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let gemm = |&fidelity| Gemm {
        blocks: [(); 2].map(|()| rng.random_range(1..=6)),
        kt: 32 * rng.random_range(2..=8),
        fidelity,
    };
    hardware.matrix_rates.keys().cycle().take(count).map(gemm).collect()
}
