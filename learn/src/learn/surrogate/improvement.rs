//! Looks for each group's fastest row, by expected improvement (Jones, Schonlau and Welch, 1998).
//!
//! A row is weighed by its difference from its group's leader, in which whatever the group shares cancels. A chosen row
//! is believed to take its expected time (Ginsbourger, Le Riche and Carraro, 2010), so that a batch spreads out.

use indexmap::IndexSet;

use super::posterior::{Doubts, MOST_RUNS, Posterior};
use super::space::{WIDEST_GAP, compressed};
use super::state::{SearchState, Why};

/// The most candidates that are weighed against each other.
const MOST_ROWS: usize = 2048;
/// The most failed runs that are allowed for, beyond what they teach of the risk.
const MOST_FAILED: usize = 100;
/// The factors on the spread that choices take in turn. A process that is tuned on runs near the best underrates how much
/// the rest may differ.
const BOLDNESS: [f64; 2] = [1.0, 2.0];

/// Up to `count` rows, the most promising first.
pub fn choose(standing: &SearchState, count: usize) -> Vec<(usize, Why)> {
    let SearchState { space, timed, pending, failed, .. } = *standing;
    if let Some(chosen) = standing.first_choice(count) {
        return chosen;
    }
    let mut best = vec![None::<(usize, f64)>; space.group_count];
    for &(row, log) in timed {
        best[space.groups[row]] = best[space.groups[row]].filter(|&(_, least)| least <= log).or(Some((row, log)));
    }
    let failed = &failed[..failed.len().min(MOST_FAILED)];
    let posterior = Posterior::new(space, &targets(standing, &best));
    let (offered, leaders) = shortlist(standing, &posterior, &best);
    let unsettled = pending.iter().chain(failed);
    let rows: IndexSet<_> = offered.iter().chain(&leaders).chain(unsettled).copied().collect();
    let listed: Vec<_> = rows.iter().copied().collect();
    let place = |row: &usize| rows.get_index_of(row).expect("every such row is listed");
    let mut batch = Batch {
        means: posterior.means(&listed),
        doubts: posterior.doubts(&listed),
        groups: listed.iter().map(|&row| space.groups[row]).collect(),
        leaders: best.iter().map(|best| rows.get_index_of(&best.as_ref()?.0)).collect(),
        with_leader: vec![0.0; offered.len()],
    };
    batch.compare_with_leaders(|_| true);
    // A failure has no time, and yet leaves little reason to explore beside it.
    failed.iter().for_each(|row| batch.observe(place(row)));
    pending.iter().for_each(|row| batch.believe(place(row)));

    let mut left: Vec<_> = (0..offered.len()).collect();
    let mut chosen = Vec::new();
    while chosen.len() < count && !left.is_empty() {
        let boldness = BOLDNESS[(timed.len() + pending.len() + chosen.len()) % BOLDNESS.len()];
        let at = batch.most_promising(&left, boldness, |place| log_discount(standing.risks[listed[place]]));
        let place = left.remove(at);
        chosen.push((
            listed[place],
            batch.lead(place).map_or(Why::FirstOfGroup, |(gain, spread)| Why::MayImprove(normal_below(gain / spread))),
        ));
        batch.believe(place);
    }
    chosen
}

/// The runs with their gaps to their groups' best compressed. Of very many, the fast ones matter most.
fn targets(standing: &SearchState, best: &[Option<(usize, f64)>]) -> Vec<(usize, f64)> {
    let least = |row: usize| best[standing.space.groups[row]].map_or(0.0, |(_, least)| least);
    let mut runs = standing.timed.to_vec();
    // Whole groups come first, so that the runs which the process is tuned on show how alternatives differ.
    runs.sort_by_key(|&(row, _)| standing.space.groups[row]);
    if runs.len() > MOST_RUNS {
        runs[MOST_RUNS / 2..].sort_by(|a, b| (a.1 - least(a.0)).total_cmp(&(b.1 - least(b.0))));
    }
    let mut gaps: Vec<_> = runs.iter().map(|&(row, log)| log - least(row)).filter(|&gap| gap > 0.0).collect();
    gaps.sort_by(f64::total_cmp);
    // A guide predicts the gaps themselves, so beside one they must keep their sizes.
    let scaled = |gap: f64| if standing.space.is_guided { compressed(gap) } else { by_rank(gap, &gaps) };
    runs.into_iter().map(|(row, log)| (row, least(row) + scaled(log - least(row)))).collect()
}

/// A gap by its place among the `sorted` ones, over the range of [`compressed`]. One scale then serves a space whose rows
/// differ by percents, and one where most are ten times too slow. The root gives half of it to the fastest quarter.
fn by_rank(gap: f64, sorted: &[f64]) -> f64 {
    WIDEST_GAP * (sorted.partition_point(|&other| other <= gap) as f64 / sorted.len().max(1) as f64).sqrt()
}

/// The candidates that are expected to come nearest to their groups' best, a fair sample of the rest, and the best
/// runs of their groups.
fn shortlist(standing: &SearchState, posterior: &Posterior, best: &[Option<(usize, f64)>]) -> (Vec<usize>, Vec<usize>) {
    let (open, groups) = (standing.open, &standing.space.groups);
    let mut kept: IndexSet<_> =
        open.iter().copied().take(if open.len() > MOST_ROWS { MOST_ROWS / 4 } else { MOST_ROWS }).collect();
    if open.len() > MOST_ROWS {
        let means = posterior.means(open);
        let mut least = vec![f64::INFINITY; best.len()];
        open.iter().zip(&means).for_each(|(&row, &mean)| least[groups[row]] = least[groups[row]].min(mean));
        let key = |(&row, mean): (&usize, f64)| {
            let gap = mean - least[groups[row]];
            let is_first = gap == 0.0 && best[groups[row]].is_none();
            (!is_first, gap.to_bits(), row)
        };
        let mut keyed: Vec<_> = open.iter().zip(means.iter().copied()).map(key).collect();
        keyed.sort_by_key(|&(is_later, gap, _)| (is_later, gap));
        kept.extend(keyed.into_iter().take(MOST_ROWS - MOST_ROWS / 4).map(|(.., row)| row));
    }
    let leaders = kept.iter().filter_map(|&row| Some(best[groups[row]]?.0)).collect();
    (kept.into_iter().collect(), leaders)
}

/// The rows that are weighed, by place. The candidates come first.
struct Batch<'p> {
    means: Vec<f64>,
    doubts: Doubts<'p>,
    groups: Vec<usize>,
    /// By group, its best row that is measured or chosen.
    leaders: Vec<Option<usize>>,
    /// Each candidate's covariance with its leader.
    with_leader: Vec<f64>,
}

impl Batch<'_> {
    fn compare_with_leaders(&mut self, is_changed: impl Fn(usize) -> bool) {
        for place in (0..self.with_leader.len()).filter(|&place| is_changed(self.groups[place])) {
            self.with_leader[place] =
                self.leaders[self.groups[place]].map_or(0.0, |leader| self.doubts.of_pair(place, leader));
        }
    }

    fn observe(&mut self, observed: usize) {
        let shares = self.doubts.observe(observed);
        for (place, covariance) in self.with_leader.iter_mut().enumerate() {
            *covariance -= self.leaders[self.groups[place]].map_or(0.0, |leader| shares[place] * shares[leader]);
        }
    }

    fn believe(&mut self, place: usize) {
        self.observe(place);
        let group = self.groups[place];
        if self.leaders[group].is_none_or(|leader| self.means[place] < self.means[leader]) {
            self.leaders[group] = Some(place);
            self.compare_with_leaders(|other| other == group);
        }
    }

    /// The mean and the standard deviation of a candidate's lead over its leader, if it has one.
    fn lead(&self, place: usize) -> Option<(f64, f64)> {
        let (leader, variances) = (self.leaders[self.groups[place]]?, &self.doubts.variances);
        let variance = variances[place] + variances[leader] - 2.0 * self.with_leader[place];
        Some((self.means[leader] - self.means[place], variance.max(1e-12).sqrt()))
    }

    /// The index in `left` of the candidate to measure next. A group without a run comes before all others, with
    /// the row whose time is least at one standard deviation below its mean.
    fn most_promising(&self, left: &[usize], boldness: f64, log_discount: impl Fn(usize) -> f64) -> usize {
        let first = left.iter().map(|&place| self.groups[place]).find(|&group| self.leaders[group].is_none());
        let worth = |place: usize| match (first, self.lead(place)) {
            (Some(group), _) if self.groups[place] == group => {
                self.doubts.variances[place].max(0.0).sqrt() - self.means[place]
            }
            (None, Some((gain, spread))) => log_improvement(gain, boldness * spread) + log_discount(place),
            _ => f64::NEG_INFINITY,
        };
        let worths = left.iter().map(|&place| worth(place)).enumerate();
        worths.min_by(|a, b| b.1.total_cmp(&a.1)).map_or(0, |(at, _)| at)
    }
}

/// The logarithm of the factor by which a chance of failing lowers a row's worth. That is the fourth power of its chance
/// of running, since the most promising rows often lie along a limit, and a failure teaches nothing of times.
fn log_discount(risk: f64) -> f64 {
    4.0 * libm::log1p(-risk.min(0.999))
}

fn normal_below(z: f64) -> f64 {
    0.5 * libm::erfc(-z / std::f64::consts::SQRT_2)
}

/// The logarithm of the expected positive part of a normal variable, which stays in order where that underflows.
fn log_improvement(mean: f64, spread: f64) -> f64 {
    let z = mean / spread;
    let log_density = -0.5 * (z * z + libm::log(std::f64::consts::TAU));
    let standard = if z < -20.0 {
        log_density - libm::log(z * z)
    } else {
        libm::log(libm::exp(log_density) + z * normal_below(z))
    };
    libm::log(spread) + standard
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_has_no_gap_and_equal_gaps_share_a_rank() {
        let sorted = [0.01, 0.5, 0.5, 9.0];
        assert_eq!(
            [0.0, 0.01, 0.5, 9.0].map(|gap| by_rank(gap, &sorted)),
            [0.0, 0.5, 0.75f64.sqrt(), 1.0].map(|share| WIDEST_GAP * share)
        );
        assert_eq!(by_rank(0.0, &[]), 0.0);
    }

    #[test]
    fn the_improvement_is_the_integral_and_keeps_falling_far_out() {
        for (mean, spread) in [(0.0, 1.0), (0.3, 0.2), (-1.0, 0.5)] {
            let density =
                |gain: f64| (-0.5 * ((gain - mean) / spread).powi(2)).exp() / (spread * std::f64::consts::TAU.sqrt());
            let integral: f64 =
                (0..100_000).map(|step| (f64::from(step) + 0.5) * 1e-4).map(|gain| 1e-4 * gain * density(gain)).sum();
            assert!((log_improvement(mean, spread) - integral.ln()).abs() < 1e-6);
        }
        let far = [-19.9, -20.1, -50.0, -1e4].map(|mean| log_improvement(mean, 1.0));
        assert!(far.windows(2).all(|pair| pair[1] < pair[0] && pair[1].is_finite()), "{far:?}");
    }
}
