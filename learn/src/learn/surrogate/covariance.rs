//! The covariance of two rows' log times. It is a sum of:
//!
//! - a Matérn 3/2 kernel over every axis;
//! - the same over the choices alone, by which one group teaches the others;
//! - a straight line along each axis, and the space's own trends;
//! - an effect for each group, and one for each row.

use multiversion::multiversion;
use nalgebra::{Cholesky, Dyn};

use super::cholesky;
use super::space::Space;
use crate::correction::process::kernel;

/// The variance of each part.
#[derive(Clone, Copy, Debug)]
pub struct Variances {
    pub joint: f64,
    pub choices: f64,
    /// Of a line along a choice, and along an axis of the problem.
    pub lines: [f64; 2],
    pub group: f64,
    pub row: f64,
    /// Of every row's own effect, beside that.
    pub least_noise: f64,
    pub constant: f64,
}

pub struct Covariance<'s> {
    pub space: &'s Space,
    /// Each axis's inverse square length.
    pub relevances: Vec<f64>,
    pub variances: Variances,
}

/// Some rows, an axis at a time, so that loops over them are vectorised.
pub struct Gathered {
    pub rows: Vec<usize>,
    pub axes: Vec<Vec<f64>>,
    trends: Vec<Vec<f64>>,
    pub groups: Vec<usize>,
}

impl Gathered {
    pub fn new(space: &Space, rows: &[usize]) -> Self {
        let gather = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect();
        Self {
            rows: rows.to_vec(),
            axes: space.axes.iter().map(|axis| gather(&axis.values)).collect(),
            trends: space.trends.iter().map(gather).collect(),
            groups: rows.iter().map(|&row| space.groups[row]).collect(),
        }
    }
}

/// What lies between one row and each of some others. Arrays have the choices first, and then the problem's axes.
pub struct Separation {
    pub squared_distances: [Vec<f64>; 2],
    /// The sums of the products of their coordinates.
    pub products: [Vec<f64>; 2],
    pub covariances: Vec<f64>,
}

impl Covariance<'_> {
    pub fn between(&self, row: usize, others: &Gathered) -> Vec<f64> {
        separation(self, row, others, others.rows.len()).covariances
    }

    /// The Cholesky factor of some rows' covariance.
    pub fn factor(&self, runs: &Gathered) -> Option<Cholesky<f64, Dyn>> {
        let row = |(place, &row): (usize, &usize)| separation(self, row, runs, place + 1).covariances;
        cholesky::factor(&Vec::from_iter(runs.rows.iter().enumerate().map(row)))
    }

    pub fn of_pair(&self, a: usize, b: usize) -> f64 {
        self.between(a, &Gathered::new(self.space, &[b]))[0]
    }
}

/// Between a row and the first `count` of `others`.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub(super) fn separation(covariance: &Covariance, row: usize, others: &Gathered, count: usize) -> Separation {
    let Covariance { space, relevances, variances } = covariance;
    let zeros = || vec![0.0; count];
    let (mut squares, mut products) = ([zeros(), zeros()], [zeros(), zeros()]);
    for ((axis, values), relevance) in space.axes.iter().zip(&others.axes).zip(relevances) {
        let (own, part) = (axis.values[row], usize::from(!axis.is_choice));
        let sums = squares[part].iter_mut().zip(&mut products[part]).zip(values);
        if axis.is_label {
            // Two labels are as far apart as the two values of a flag.
            sums.for_each(|((square, _), &other)| *square += if own == other { 0.0 } else { 4.0 * relevance });
        } else {
            for ((square, product), other) in sums {
                *square += relevance * (own - other) * (own - other);
                *product += own * other;
            }
        }
    }
    let mut sums = vec![variances.constant; count];
    for (trend, values) in space.trends.iter().zip(&others.trends) {
        let own = trend[row];
        sums.iter_mut().zip(values).for_each(|(sum, other)| *sum += own * other);
    }
    for (products, variance) in products.iter().zip(variances.lines) {
        sums.iter_mut().zip(products).for_each(|(sum, product)| *sum += variance * product);
    }
    for ((sum, choices), problem) in sums.iter_mut().zip(&squares[0]).zip(&squares[1]) {
        *sum += variances.joint * kernel((choices + problem).sqrt());
    }
    if variances.choices > 0.0 {
        sums.iter_mut().zip(&squares[0]).for_each(|(sum, square)| *sum += variances.choices * kernel(square.sqrt()));
    }
    let group = space.groups[row];
    for ((sum, &other_group), &other) in sums.iter_mut().zip(&others.groups).zip(&others.rows) {
        *sum += if other_group == group { variances.group } else { 0.0 }
            + if other == row { variances.row + variances.least_noise } else { 0.0 };
    }
    Separation { squared_distances: squares, products, covariances: sums }
}
