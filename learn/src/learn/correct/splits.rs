//! The best cut of a feature for one level of an oblivious tree, from histograms of the runs' moments.

use multiversion::multiversion;

use super::bins::MOST_BINS;
use super::loss::Moments;

/// A leaf is drawn towards zero as if it had this many more runs, with no residual.
const RIDGE: f32 = 3.0;
/// Features are searched this many at a time, which share each run's leaf and moments.
pub(super) const TOGETHER: usize = 3;

/// The runs' moments as two whole numbers in one. They then take one addition, which is exact in any order.
pub(super) struct Packed {
    runs: Vec<i64>,
    units: Moments,
}

impl Packed {
    pub fn new(moments: &[Moments]) -> Self {
        /// Any sum of one part stays within this many units, and so within its 32 bits.
        const MOST_UNITS: f32 = 1e9;
        let sum = |sum: [f64; 2], own: &Moments| [sum[0] + f64::from(own[0].abs()), sum[1] + f64::from(own[1])];
        let units = moments.iter().fold([1.0; 2], sum).map(|total| total as f32 / MOST_UNITS);
        let scales = units.map(f32::recip);
        let whole = |own: &Moments, part: usize| i64::from((own[part] * scales[part]) as i32);
        Self { runs: moments.iter().map(|own| (whole(own, 0) << 32) + whole(own, 1)).collect(), units }
    }

    /// The slope of a sum of runs, and its curvature with the ridge.
    #[inline(always)]
    fn unpacked(&self, sum: i64) -> Moments {
        [(sum >> 32) as i32 as f32 * self.units[0], sum as i32 as f32 * self.units[1] + RIDGE]
    }

    /// Newton's step for each of the `leaves`.
    pub fn steps(&self, leaf_of: &[u8], leaves: usize) -> impl Iterator<Item = f64> {
        let mut sums = vec![0; leaves];
        leaf_of.iter().zip(&self.runs).for_each(|(&leaf, run)| sums[leaf as usize] += run);
        sums.into_iter().map(|sum| self.unpacked(sum)).map(|[slope, curvature]| f64::from(slope / curvature))
    }
}

/// A feature's bin in each run, and the cuts to try, in ascending order.
pub(super) type Offer<'o> = (&'o [u8], &'o [usize]);

/// Each feature's best cut for splitting all the `leaves` at once, after its score: the loss that it removes.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn best_cuts(
    offers: [Offer; TOGETHER],
    leaf_of: &[u8],
    leaves: usize,
    moments: &Packed,
) -> [(f32, usize); TOGETHER] {
    // There is a cell for each feature, band between its cuts, and leaf.
    let (mut first_cell, mut cell_count) = ([[0u16; 256]; TOGETHER], 0);
    for ((_, cuts), first_cell) in offers.iter().zip(&mut first_cell) {
        let mut start = 0;
        for end in cuts.iter().map(|cut| cut + 1).chain([MOST_BINS]) {
            first_cell[start..end].fill(cell_count as u16);
            (start, cell_count) = (end, cell_count + leaves);
        }
    }
    // No sum can wrap. Saying that it may spares the tests' build a check in each step.
    let (mut cells, runs) = (vec![0i64; cell_count], moments.runs.len());
    let (bins, leaf_of) = (offers.map(|(bins, _)| &bins[..runs]), &leaf_of[..runs]);
    for run in 0..runs {
        let (leaf, own) = (leaf_of[run] as usize, moments.runs[run]);
        for feature in 0..TOGETHER {
            let cell = &mut cells[first_cell[feature][bins[feature][run] as usize] as usize + leaf];
            *cell = cell.wrapping_add(own);
        }
    }

    let (mut best, mut scores) = ([(f32::MIN, 0); TOGETHER], vec![0.0; leaves.next_multiple_of(8)]);
    for (((_, cuts), first_cell), best) in offers.iter().zip(&first_cell).zip(&mut best) {
        let cells = &mut cells[first_cell[0] as usize..][..(cuts.len() + 1) * leaves];
        // From here, each band's cells hold the sums up to that band.
        for band in 0..cuts.len() {
            let (below, above) = cells[band * leaves..].split_at_mut(leaves);
            above.iter_mut().zip(below).for_each(|(above, below)| *above = above.wrapping_add(*below));
        }
        for (low, &cut) in cells.chunks(leaves).zip(*cuts) {
            for ((score, &low), &all) in scores.iter_mut().zip(low).zip(&cells[cuts.len() * leaves..]) {
                let ([a, b], [c, d]) = (moments.unpacked(low), moments.unpacked(all.wrapping_sub(low)));
                *score = a * a / b + c * c / d;
            }
            let lanes = scores
                .as_chunks::<8>()
                .0
                .iter()
                .fold([0.0; 8], |sums, own| std::array::from_fn(|lane| sums[lane] + own[lane]));
            let score = lanes.iter().sum();
            *best = if score > best.0 { (score, cut) } else { *best };
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_cut_is_at_the_step_and_scores_its_sums_of_squares() {
        let moments = Packed::new(&[-1.0, -1.0, 2.0, 2.0].map(|slope| [slope, 1.0]));
        let offers: [Offer; 3] = [(&[0, 1, 2, 3], &[0, 1, 2]), (&[0, 1, 0, 1], &[0]), (&[5, 4, 3, 0], &[0, 3, 4])];
        let expected = [(4.0 + 16.0, 1), (1.0 + 1.0, 0), (4.0 + 16.0, 3)];
        for ((score, cut), (squares, step)) in best_cuts(offers, &[0; 4], 1, &moments).into_iter().zip(expected) {
            assert!((score - squares / (2.0 + RIDGE)).abs() < 1e-5 && cut == step, "{score} at {cut}");
        }
        let steps: Vec<_> = moments.steps(&[0, 0, 1, 1], 2).map(|step| step as f32 * (2.0 + RIDGE)).collect();
        assert!((steps[0] + 2.0).abs() < 1e-5 && (steps[1] - 4.0).abs() < 1e-5);
    }
}
