//! The points of a sweep: every combination of the values of some names.

use crate::error::{Error, Result};
use crate::{limits, text};

/// The values that [`Card::sweep`](crate::Card::sweep) tries. The last name's change fastest from point to point.
#[derive(Clone, Debug)]
pub struct Grid {
    axes: Vec<(String, Vec<String>)>,
}

impl Grid {
    /// Each name is one that [`Question::set`](crate::Question::set) takes, with expressions that commas separate:
    /// `("bandwidth", "1e11, 2 * bandwidth")`.
    pub fn new(lists: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Self> {
        let axis = |name: &str, list: &str| {
            let (name, values) = (name.trim().trim_matches('`'), split_at_commas(list));
            if values.iter().any(String::is_empty) {
                let message = format!("a value of `{}` in the sweep is empty", text::excerpt(name.as_bytes()));
                return Err(Error::usage(message).with_remedy("Give values with one comma between them: `1,2,4`."));
            }
            Ok((name.to_owned(), values))
        };
        let axes = lists.iter().map(|(name, list)| axis(name.as_ref(), list.as_ref())).collect::<Result<Vec<_>>>()?;
        if axes.is_empty() {
            return Err(Error::usage("there is nothing to sweep").with_remedy("Give a name and its values."));
        }
        let grid = Self { axes };
        if grid.points() > limits::SWEEP_POINTS {
            let sizes: Vec<_> = grid.axes.iter().map(|(_, values)| values.len().to_string()).collect();
            let message =
                format!("the sweep has {} points, and the limit is {}", sizes.join(" x "), limits::SWEEP_POINTS);
            return Err(Error::limit(message).with_remedy("Give fewer values, or sweep in several parts."));
        }
        Ok(grid)
    }

    /// How many combinations it has.
    pub fn points(&self) -> usize {
        self.axes.iter().fold(1, |points, (_, values)| points.saturating_mul(values.len()))
    }

    /// Each name with its values, as they were written.
    pub fn axes(&self) -> &[(String, Vec<String>)] {
        &self.axes
    }

    /// Which of the values of one of the `axes` a point has.
    pub fn value_at(&self, point: usize, axis: usize) -> usize {
        let stride: usize = self.axes[axis + 1..].iter().map(|(_, values)| values.len()).product();
        point / stride % self.axes[axis].1.len()
    }

    /// What a point sets.
    pub(crate) fn set_at(&self, point: usize) -> Vec<(String, String)> {
        let set = |(axis, (name, values)): (usize, &(String, Vec<String>))| {
            (name.clone(), values[self.value_at(point, axis)].clone())
        };
        self.axes.iter().enumerate().map(set).collect()
    }
}

/// A comma within brackets or backticks belongs to its expression, as in `max(a, b)`.
fn split_at_commas(list: &str) -> Vec<String> {
    let (mut depth, mut is_quoted) = (0usize, false);
    let separates = |letter: char| {
        match letter {
            '`' => is_quoted = !is_quoted,
            '(' | '[' if !is_quoted => depth += 1,
            ')' | ']' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0 && !is_quoted
    };
    list.split(separates).map(|value| value.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comma_outside_an_expression_separates_values() {
        assert_eq!(split_at_commas("1, max(a, 2),f[x,y] ,`a,(`,3"), ["1", "max(a, 2)", "f[x,y]", "`a,(`", "3"]);
    }

    #[test]
    fn a_grid_too_large_to_count_is_refused() {
        let error = Grid::new(&[("a", "1,2,3,4"); 40]).unwrap_err();
        assert!(error.message().ends_with("4 x 4 points, and the limit is 1000"), "{error}");
    }
}
