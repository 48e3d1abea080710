//! The ranking loss of one panel of runs, with its derivatives with respect to the residuals.
//!
//! For a pair's predicted and measured log differences `p` and `m`, in units of the scale τ, let
//! `a = sqrt(1 + p²)` and `b = sqrt(1 + m²)`. The Bregman divergence of `sqrt(1 + x²)` is
//!
//! ```text
//! D       = a - (1 + p m) / b  =  (p - m)² / (b (a b + 1 + p m))
//! dD/dp   = p / a - m / b      =  (p - m) * secant
//! secant  = (a b + 1 - p m) / (a b (a + b))
//! ```
//!
//! The forms on the right do not cancel near `p = m`. The secant stands in for the second
//! derivative, as in iteratively reweighted least squares, and equals it at `p = m`.

use multiversion::multiversion;

use super::packed::{PANEL, Panel};
use super::summation::total;
use crate::engine::vector::{Block, LANES};

/// How pairs are charged.
#[derive(Clone, Copy)]
pub(super) struct PairCost {
    /// The weight of one group's ranking loss.
    pub weight: f64,
    /// The log ratio within which two times tie, and form no pair.
    pub tie: f64,
    /// One over the scale τ. A pair whose predicted log difference is a few τ, in the right direction,
    /// costs almost nothing.
    pub per_scale: f64,
}

/// The number of `f64` in the widest vector register.
const VECTOR: usize = 8;
/// Results are mirrored this many vectors after they are started, so that the stores overlap the
/// square roots and divisions of later pairs.
const LAG: usize = 3;

/// The pairs of a full panel.
const PAIRS: usize = PANEL * (PANEL - 1) / 2;
/// Room for those, and for a whole row to be read or written from the last of them.
const PAIR_SLOTS: usize = PAIRS + PANEL;

/// Where each pair is above the diagonal of a flattened [`PanelMatrix`], for the pairs in the order
/// (0, 1), (0, 2), (1, 2), (0, 3), ... A shorter panel's pairs are a prefix of these.
const PLACES: [u8; PAIRS] = {
    let mut places = [0; PAIRS];
    let (mut index, mut row, mut column) = (0, 0, 1);
    while column < PANEL {
        places[index] = (row * PANEL + column) as u8;
        index += 1;
        (row, column) = if row + 1 == column { (0, column + 1) } else { (row + 1, column) };
    }
    places
};

/// A block with room for a whole panel to be read or written from any lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Padded(pub [f64; LANES + PANEL]);

impl Padded {
    pub const ZERO: Self = Self([0.0; LANES + PANEL]);

    #[inline(always)]
    pub fn new(block: &Block) -> Self {
        let mut padded = Self::ZERO;
        padded.0[..LANES].copy_from_slice(&block[..]);
        padded
    }
}

/// One number for each ordered pair of a panel's runs.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct PanelMatrix(pub [[f64; PANEL]; PANEL]);

impl PanelMatrix {
    const ZERO: Self = Self([[0.0; PANEL]; PANEL]);
}

/// A symmetric matrix with a zero diagonal.
#[repr(C)]
struct Symmetric {
    /// The entries above the diagonal, and zeros elsewhere.
    upper: PanelMatrix,
    /// The entries below it, by rows and without gaps, which is the order of [`PLACES`].
    lower: [f64; PAIR_SLOTS],
}

impl Symmetric {
    const ZERO: Self = Self { upper: PanelMatrix::ZERO, lower: [0.0; PAIR_SLOTS] };

    /// Copies [`VECTOR`] entries, from `first` on, from the lower half to the upper.
    #[inline(always)]
    fn mirror(&mut self, first: usize) {
        for (&place, &entry) in PLACES[first..][..VECTOR].iter().zip(&self.lower[first..][..VECTOR]) {
            self.upper.0.as_flattened_mut()[place as usize] = entry;
        }
    }

    /// A row of the matrix of `length` rows and columns, padded with zeros.
    #[inline(always)]
    fn row(&self, row: usize, length: usize) -> [f64; PANEL] {
        let (lower, upper) = (window(&self.lower, pair_count(row)), &self.upper.0[row]);
        let (in_lower, in_panel) = (first_lanes(row), first_lanes(length));
        let mut entries = [0.0; PANEL];
        for i in 0..PANEL {
            entries[i] = f64::from_bits(lower[i].to_bits() & in_lower[i] | upper[i].to_bits() & in_panel[i]);
        }
        entries
    }
}

/// A bit mask that keeps the first `count` lanes. It vectorises, where comparing indices does not.
#[inline(always)]
fn first_lanes(count: usize) -> &'static [u64; PANEL] {
    static ONES_THEN_ZEROS: [[u64; PANEL]; 2] = [[u64::MAX; PANEL], [0; PANEL]];
    window(ONES_THEN_ZEROS.as_flattened(), PANEL - count)
}

/// Working memory for one panel, reused for the next.
pub(super) struct Pairs {
    /// Each pair's measured log difference, in the order of [`PLACES`].
    gaps: [f64; PAIR_SLOTS],
    /// Each pair's difference of residuals.
    misses: [f64; PAIR_SLOTS],
    losses: Symmetric,
    secants: Symmetric,
    /// The last panel's curvature with respect to its residuals: the Laplacian of the graph whose
    /// edges are the pairs. Columns past the panel's length are zero, and such rows are stale.
    pub laplacian: PanelMatrix,
}

impl Pairs {
    pub fn new() -> Self {
        let (gaps, misses) = ([0.0; PAIR_SLOTS], [0.0; PAIR_SLOTS]);
        Self { gaps, misses, losses: Symmetric::ZERO, secants: Symmetric::ZERO, laplacian: PanelMatrix::ZERO }
    }
}

#[inline(always)]
fn window<T>(values: &[T], start: usize) -> &[T; PANEL] {
    values[start..].first_chunk().expect("padded by a panel")
}

/// The number of pairs among `runs` runs.
#[inline(always)]
fn pair_count(runs: usize) -> usize {
    runs * runs.saturating_sub(1) / 2
}

/// One pair's weighted divergence and secant, rearranged to share one division. Both are the same
/// to the bit with the two runs swapped.
#[inline(always)]
fn loss_and_secant(gap: f64, miss: f64, PairCost { weight, tie, per_scale }: PairCost) -> (f64, f64) {
    let cost = if gap.abs() > 1.0 { 1.0 } else { gap.abs() };
    let weight = if gap.abs() > tie { weight * cost } else { 0.0 };
    let (measured, miss) = (gap * per_scale, miss * per_scale);
    let predicted = measured + miss;
    let (a, b) = ((1.0 + predicted * predicted).sqrt(), (1.0 + measured * measured).sqrt());
    let (plus, minus) = (a * b + 1.0 + predicted * measured, a * b + 1.0 - predicted * measured);
    let shared = weight / (a * b * (a + b) * plus);
    (shared * a * (a + b) * miss * miss, shared * plus * minus)
}

/// Returns a panel's weighted ranking loss, adds its derivatives to `dloss_dr`, and leaves its
/// curvature in `pairs.laplacian`.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub(super) fn add_panel(
    panel: Panel,
    log_time: &Padded,
    residual: &Padded,
    cost: PairCost,
    dloss_dr: &mut Block,
    pairs: &mut Pairs,
) -> f64 {
    let (times, residuals) = (window(&log_time.0, panel.start), window(&residual.0, panel.start));
    let (length, cost) = (panel.length.min(PANEL), PairCost { weight: cost.weight * panel.weight, ..cost });

    // The square roots and the division take most of the time, so the pairs are packed densely and
    // each is computed once. Each row is written whole, and the next overwrites its excess.
    for run in 1..length {
        let start = pair_count(run);
        for other in 0..PANEL {
            pairs.gaps[start + other] = times[other] - times[run];
            pairs.misses[start + other] = residuals[other] - residuals[run];
        }
    }
    let vectors = pair_count(length).div_ceil(VECTOR);
    for step in 0..vectors + LAG {
        if step < vectors {
            let first = step * VECTOR;
            for pair in 0..VECTOR {
                let pair = first + pair;
                (pairs.losses.lower[pair], pairs.secants.lower[pair]) =
                    loss_and_secant(pairs.gaps[pair], pairs.misses[pair], cost);
            }
        }
        if step >= LAG {
            pairs.losses.mirror((step - LAG) * VECTOR);
            pairs.secants.mirror((step - LAG) * VECTOR);
        }
    }

    let (mut losses, mut derivatives) = ([0.0; PANEL], [0.0; PANEL]);
    for run in 0..length {
        let (row_losses, secants) = (pairs.losses.row(run, length), pairs.secants.row(run, length));
        for other in 0..PANEL {
            let secant = secants[other];
            let miss = (residuals[other] - residuals[run]) * cost.per_scale;
            losses[other] += row_losses[other];
            derivatives[other] += secant * miss * cost.per_scale;
            pairs.laplacian.0[run][other] = secant * (-cost.per_scale * cost.per_scale);
        }
    }
    for run in 0..length {
        pairs.laplacian.0[run][run] = -total(pairs.laplacian.0[run]);
    }
    dloss_dr[panel.start..][..length].iter_mut().zip(derivatives).for_each(|(sum, more)| *sum += more);
    // The matrix holds every pair twice.
    0.5 * total(losses)
}
