//! Candidates and runs as points, with an axis for each thing that is known of them before a run.

use crate::failures::risk::logarithmic;
/// A spread under this is rounding error.
const NO_SPREAD: f64 = 1e-9;
/// Gaps to the best level off at this log ratio: twice its time.
pub(super) const WIDEST_GAP: f64 = std::f64::consts::LN_2;
/// The standard deviation of the true slope along a guide, about 1. The runs soon overrule a guide that is wrong.
const GUIDE_DOUBT: f64 = 0.5;

/// One column of the rows.
#[derive(Clone, Copy)]
pub struct Quantity<'q> {
    pub values: &'q [f64],
    /// Whether its values are codes, which are only equal or not.
    pub is_label: bool,
}

pub(super) struct Axis {
    /// Codes, or else numbers with a mean of 0 and a standard deviation of 1.
    pub values: Vec<f64>,
    pub is_label: bool,
    /// Whether it differs within a group. If not, it describes the problem.
    pub is_choice: bool,
}

pub struct Space {
    pub(super) axes: Vec<Axis>,
    /// Each row's group, numbered from 0.
    pub groups: Vec<usize>,
    pub group_count: usize,
    /// The log time that is expected of each row before any run, but for a constant.
    pub expected: Vec<f64>,
    /// Ways in which that may be off: each adds itself, times a standard normal draw.
    pub trends: Vec<Vec<f64>>,
    /// Whether a guide tells some group's rows apart.
    pub(super) is_guided: bool,
}

pub fn least_size(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).filter(|size| size.is_normal()).reduce(f64::min).unwrap_or(1.0)
}

/// The mean and the standard deviation; `None` if the values do not vary.
pub(super) fn centre_and_spread(values: &[f64]) -> Option<(f64, f64)> {
    let centre = values.iter().sum::<f64>() / values.len() as f64;
    let spread = (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / values.len() as f64).sqrt();
    (spread > NO_SPREAD).then_some((centre, spread))
}

/// How many times 2 divides each whole number. Warps, vectors and cache lines are filled by multiples of a power of two,
/// so 192 may be more like 64 than like 176.
fn alignment(values: &[f64]) -> Option<Vec<f64>> {
    let twos = |&value: &f64| {
        let whole = Some(value as u64).filter(|&whole| whole as f64 == value)?.max(1);
        Some(f64::from(whole.trailing_zeros()))
    };
    values.iter().map(twos).collect()
}

impl Space {
    /// `groups` numbers each row's group from 0.
    pub fn new(quantities: &[Quantity], groups: Vec<usize>) -> Self {
        let mut space = Self {
            axes: Vec::new(),
            group_count: groups.iter().max().map_or(0, |last| last + 1),
            expected: vec![0.0; groups.len()],
            trends: Vec::new(),
            is_guided: false,
            groups,
        };
        for &Quantity { values, is_label } in quantities {
            if is_label {
                space.add_label(values);
                continue;
            }
            let least = least_size(values.iter().copied());
            space.add_axis(values.iter().map(|&value| logarithmic(value, least)).collect());
            if space.is_choice(values) {
                alignment(values).into_iter().for_each(|values| space.add_axis(values));
            }
        }
        space
    }

    /// A space of these axes as they are. `groups` numbers each row's group.
    pub fn of_axes(axes: Vec<Vec<f64>>, groups: Vec<usize>) -> Self {
        let axes = axes.into_iter().map(|values| Axis { values, is_label: false, is_choice: true }).collect();
        Self { axes, ..Self::new(&[], groups) }
    }

    /// Adds predictions of each row's log time, which are then both expected and axes. A row may have none. Gaps to a
    /// group's best go through `scaled`, as the runs' will.
    pub fn guide_by(&mut self, guides: &[Vec<f64>], scaled: fn(f64) -> f64) {
        for guide in guides {
            let slowest = guide.iter().copied().filter(|log| log.is_finite()).reduce(f64::max).unwrap_or(0.0);
            let logs: Vec<_> = guide.iter().map(|&log| if log.is_finite() { log } else { slowest }).collect();
            let mut fastest = vec![f64::INFINITY; self.group_count];
            self.groups.iter().zip(&logs).for_each(|(&group, &log)| fastest[group] = fastest[group].min(log));
            let levels: Vec<_> = self.groups.iter().map(|&group| fastest[group]).collect();
            let gaps: Vec<_> = logs.iter().zip(&levels).map(|(log, level)| scaled(log - level)).collect();
            for part in [levels, gaps] {
                let Some((centre, _)) = centre_and_spread(&part) else { continue };
                self.expected.iter_mut().zip(&part).for_each(|(sum, value)| *sum += value / guides.len() as f64);
                self.trends.push(part.iter().map(|value| GUIDE_DOUBT * (value - centre)).collect());
                self.is_guided |= self.is_choice(&part);
                self.add_axis(part);
            }
        }
    }

    fn is_choice(&self, values: &[f64]) -> bool {
        let mut first = vec![None; self.group_count];
        self.groups.iter().zip(values).any(|(&group, &value)| *first[group].get_or_insert(value) != value)
    }

    fn add_label(&mut self, codes: &[f64]) {
        if codes.iter().any(|&code| code != codes[0]) {
            self.axes.push(Axis { is_choice: self.is_choice(codes), values: codes.to_vec(), is_label: true });
        }
    }

    fn add_axis(&mut self, mut values: Vec<f64>) {
        let Some((centre, spread)) = centre_and_spread(&values) else { return };
        values.iter_mut().for_each(|value| *value = (*value - centre) / spread);
        let is_same = |axis: &Axis| axis.values.iter().zip(&values).all(|(a, b)| (a - b).abs() < NO_SPREAD);
        if !self.axes.iter().any(is_same) {
            self.axes.push(Axis { is_choice: self.is_choice(&values), values, is_label: false });
        }
    }
}

/// A log ratio to the best, with large ones drawn in: how slow a slow row is says little of where the fast ones are.
pub fn compressed(gap: f64) -> f64 {
    -WIDEST_GAP * libm::expm1(-gap / WIDEST_GAP)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_gives_an_axis_only_if_it_varies_and_is_new() {
        let columns = [[1.0, 2.0, 4.0, 8.0], [3.0, 6.0, 12.0, 24.0], [7.0; 4], [16.0, 16.0, 32.0, 32.0]];
        let space =
            Space::new(&columns.each_ref().map(|values| Quantity { values, is_label: false }), vec![0, 0, 1, 1]);
        assert_eq!(space.axes.iter().map(|axis| axis.is_choice).collect::<Vec<_>>(), [true, false]);
        assert_eq!(space.axes[1].values, [-1.0, -1.0, 1.0, 1.0]);
    }

    #[test]
    fn zero_is_a_doubling_below_the_least_size_and_factors_of_two_are_counted() {
        assert_eq!([0.0, 4.0, 16.0, -8.0].map(|value| logarithmic(value, 4.0)), [0.0, 1.0, 3.0, -2.0]);
        assert_eq!(alignment(&[0.0, 7.0, 64.0, 176.0, 192.0]), Some(vec![0.0, 0.0, 6.0, 4.0, 6.0]));
        assert_eq!(alignment(&[1.5]), None);
    }
}
