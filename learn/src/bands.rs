//! Whether some errors follow a quantity: a one-way analysis of variance over bands of it.

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::stats;

/// The positions of the finite `values`, in about `most` bands of equal count and ascending value. A band has at least
/// `least` of them, and equal values share one.
pub fn bands(values: &[f64], most: usize, least: usize) -> Vec<Vec<usize>> {
    let mut order = stats::ascending(values);
    order.retain(|&at| values[at].is_finite());
    let full = order.len().div_ceil(most).max(least);
    let mut bands: Vec<Vec<usize>> = Vec::new();
    for equal in order.chunk_by(|&a, &b| values[a] == values[b]) {
        match bands.last_mut().filter(|band| band.len() < least || band.len() + equal.len() <= full) {
            Some(band) => band.extend(equal),
            None => bands.push(equal.to_vec()),
        }
    }
    if bands.len() > 1
        && let Some(short) = bands.pop_if(|band| band.len() < least)
    {
        bands.last_mut().expect("one is left").extend(short);
    }
    bands
}

/// A band for each value.
pub fn by_value(values: &[f64]) -> Vec<Vec<usize>> {
    bands(values, usize::MAX, 1)
}

/// The sums of squares of some errors between their bands and within them.
#[derive(Clone, Copy, Debug)]
pub struct Variance {
    pub between: f64,
    pub within: f64,
    bands: f64,
    pub count: f64,
}

impl Variance {
    /// `None` with under two bands, or where the errors are all equal.
    pub fn new(bands: &[Vec<usize>], errors: &[f64]) -> Option<Self> {
        fn squares(values: impl Iterator<Item = f64> + Clone) -> f64 {
            let mean = stats::mean(values.clone()).unwrap_or(0.0);
            values.map(|value| (value - mean) * (value - mean)).sum()
        }
        let total = squares(bands.iter().flatten().map(|&at| errors[at]));
        let within = bands.iter().map(|band| squares(band.iter().map(|&at| errors[at]))).sum();
        let (count, bands) = (bands.iter().map(Vec::len).sum::<usize>() as f64, bands.len() as f64);
        (bands > 1.0 && total > 0.0).then_some(Self { between: f64::max(total - within, 0.0), within, bands, count })
    }

    /// The share of the variance that the bands explain, less what chance would.
    pub fn explained(&self) -> f64 {
        (1.0 - self.within / (self.count - self.bands) * (self.count - 1.0) / (self.between + self.within)).max(0.0)
    }

    /// Fisher's F.
    pub fn statistic(&self) -> f64 {
        self.between / (self.bands - 1.0) / (self.within / (self.count - self.bands))
    }

    /// The chance of bands so unlike if the errors followed nothing.
    pub fn chance(&self) -> f64 {
        match FisherSnedecor::new(self.bands - 1.0, self.count - self.bands) {
            Ok(distribution) if self.statistic() > 0.0 => distribution.sf(self.statistic()),
            _ => 1.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_levels_give_the_textbook_figures() {
        let errors = [6, 8, 4, 5, 3, 4, 8, 12, 9, 11, 6, 8, 13, 9, 11, 8, 7, 12].map(f64::from);
        let variance =
            Variance::new(&by_value(&Vec::from_iter((0..18).map(|run| f64::from(run / 6)))), &errors).unwrap();
        // Sums of squares of 84 between and 68 within make F(2, 15) = 9.26, whose tail is (1 + 84 / 68)^-7.5.
        assert!((variance.explained() - (1.0 - 68.0 / 15.0 / (152.0 / 17.0))).abs() < 1e-12);
        assert!((variance.chance() / (152.0f64 / 68.0).powf(-7.5) - 1.0).abs() < 1e-9);
    }

    #[test]
    fn equal_values_share_a_band_and_a_short_last_one_joins_the_one_before() {
        assert_eq!(bands(&[3.0, 1.0, 1.0, 1.0, f64::NAN, 2.0, 4.0], 3, 2), [vec![1, 2, 3], vec![5, 0, 6]]);
    }
}
