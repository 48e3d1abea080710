//! What runs are chosen for.

use serde::Deserialize;

use crate::error::{Error, Result};

/// What runs are chosen for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[cfg_attr(feature = "serve", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Goal {
    /// A card that predicts and ranks all the candidates well.
    #[default]
    Card,
    /// Each group's fastest alternative.
    Best,
}

/// A [`Goal`], or the constants to settle in its place. Whatever takes one also takes a bare goal.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Aim {
    /// It must be [`Goal::Card`] if either of the others is given.
    pub goal: Goal,
    /// The names of `--for`: coefficients and hardware figures. A family, such as `matrix_rates`, stands for all its levels.
    pub constants: Vec<String>,
    /// A campaign stops once their 95% intervals are within this fraction of their values. Given alone, it is for
    /// every coefficient.
    pub precision: Option<f64>,
}

impl From<Goal> for Aim {
    fn from(goal: Goal) -> Self {
        Self { goal, ..Self::default() }
    }
}

impl Aim {
    /// Each of `constants` may be a list with commas, as the flag is. A comma in a level's brackets parts nothing.
    pub fn new(goal: Goal, constants: &[impl AsRef<str>], precision: Option<f64>) -> Result<Self> {
        let mut depth = 0;
        let mut is_separator = |character| {
            depth += i32::from(character == '[') - i32::from(character == ']');
            character == ',' && depth <= 0
        };
        let mut names = Vec::new();
        for list in constants {
            names.extend(list.as_ref().split(&mut is_separator).map(|name| name.trim().to_owned()));
        }
        let aim = Self { goal, constants: names, precision };
        if aim.settles() && goal == Goal::Best {
            return Err(Error::usage("`--goal best` looks for the fastest plans, and settles no constant")
                .with_remedy("Leave it out, or leave out `--for` and `--precision`."));
        }
        match precision.filter(|&precision| !(0.0 < precision && precision < 1.0)) {
            Some(precision) => Err(Error::usage(format!("`--precision` is {precision}, and must be between 0 and 1"))
                .with_remedy("Write 0.05 for an interval within 5% of the value.")),
            None => Ok(aim),
        }
    }

    /// Whether the runs are for constants.
    pub fn settles(&self) -> bool {
        !self.constants.is_empty() || self.precision.is_some()
    }
}
