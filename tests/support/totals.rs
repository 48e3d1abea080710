//! Whether a total's interval holds the measured sum, over networks of problems that its card never saw.

use std::collections::BTreeMap;

use calibrate::{Card, Manifest, Question};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::folds::Lines;

/// The problems of a network, where a fold has so many, and the networks of each kind in a fold.
const LAYERS: usize = 12;
const NETWORKS: usize = 20;

/// Sums over some networks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    pub networks: f64,
    /// Those whose measured total lay in its interval.
    pub covered: f64,
    /// The same if the layers' own intervals were combined as if independent.
    pub covered_if_independent: f64,
    /// Of the interval's width, over that of the sum of the layers' own intervals.
    pub relative_width: f64,
}

impl Coverage {
    pub fn share(&self) -> f64 {
        self.covered / self.networks
    }
}

/// For networks of random problems, and of problems that are next to each other by their keys.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub random: Coverage,
    pub alike: Coverage,
}

impl Totals {
    /// Adds networks of the `held` runs, each layer counted 1 to 4 times. Runs of one `key` are one problem's.
    pub fn add_fold(&mut self, card: &Card, lines: &Lines, held: &[usize], key: &[&str]) {
        let mut groups = BTreeMap::<Vec<_>, Vec<usize>>::new();
        // Padding puts whole numbers in order.
        let padded = |run: usize| lines.key(run, key).iter().map(|cell| format!("{cell:>24}")).collect();
        held.iter().for_each(|&run| groups.entry(padded(run)).or_default().push(run));
        let groups: Vec<_> = groups.into_values().collect();
        let (size, mut rng) = (LAYERS.min(groups.len()), ChaCha8Rng::seed_from_u64(held[0] as u64));
        for _ in 0..NETWORKS {
            let start = rng.random_range(0..=groups.len() - size);
            let networks =
                [groups.choose_multiple(&mut rng, size).cloned().collect(), groups[start..][..size].to_vec()];
            for (coverage, network) in [&mut self.random, &mut self.alike].into_iter().zip(networks) {
                let layers: Vec<_> =
                    network.into_iter().map(|runs| (runs, f64::from(rng.random_range(1..=4)))).collect();
                coverage.add(card, lines, &layers);
            }
        }
    }
}

impl Coverage {
    fn add(&mut self, card: &Card, lines: &Lines, layers: &[(Vec<usize>, f64)]) {
        let rows: Vec<_> = layers.iter().flat_map(|(runs, count)| runs.iter().map(|&run| (run, *count))).collect();
        let mut question = Question::default();
        question.weight = Some("count".to_owned());
        let predictions = card.ask(&lines.counted_table(&rows), &Manifest::default(), &question, &()).unwrap();
        // A problem whose every run has failed before has no total.
        let Ok(total) = predictions.total() else { return };
        let (mut measured, mut sides, mut squares, mut rest) = (0.0, 0.0, [0.0; 2], predictions.rows());
        for (runs, count) in layers {
            let own = rest.split_off(..runs.len()).unwrap();
            let key = |at: usize| (own[at].excluded.is_some(), own[at].unseen_levels, own[at].predicted.to_bits());
            let first = (0..runs.len()).map(key).min();
            // Runs are in order of their times, so the first of a tie would flatter the card.
            let tied: Vec<_> = (0..runs.len()).filter(|&at| Some(key(at)) == first).collect();
            let winner = tied[tied.len() / 2];
            let least = own[winner].predicted;
            let [low, high] = own[winner].interval.unwrap();
            measured += count * lines.data.times()[runs[winner]];
            sides += count * (high - low);
            squares = [squares[0] + (count * (least - low)).powi(2), squares[1] + (count * (high - least)).powi(2)];
        }
        let (low, high) = (total.low.unwrap(), total.high.unwrap());
        self.networks += 1.0;
        self.covered += f64::from((low..=high).contains(&measured));
        self.covered_if_independent +=
            f64::from((-squares[0].sqrt()..=squares[1].sqrt()).contains(&(measured - total.total)));
        self.relative_width += (high - low) / sides;
    }
}
