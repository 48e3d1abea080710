//! The grades of a card, and the limits that a project sets on its cards.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// What to do with a card. A worse grade is greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "serve", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// None of the reasons for a worse grade applies.
    Accept,
    /// Read the reasons before relying on the card. Its held-out mean error is over 10% or its regret over 5%, or over
    /// 2% of held-out runs are off twofold. Or it does poorly on larger problems or against the defaults, was not
    /// validated on single runs, or has a finding that casts doubt on it.
    #[default]
    Check,
    /// Do not rely on its predictions. It has a `poor_fit` finding, the table was misread, the unfitted priors or the
    /// defaults do clearly better, or its picks of stopped runs cost over 10% of regret.
    Reject,
}

impl std::fmt::Display for Grade {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The best grade that fails a [`Gate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    /// `check` and `reject` fail.
    #[serde(alias = "Check", alias = "CHECK")]
    Check,
    /// Only `reject` fails.
    #[serde(alias = "Reject", alias = "REJECT")]
    Reject,
}

impl From<FailOn> for Grade {
    fn from(fail_on: FailOn) -> Self {
        match fail_on {
            FailOn::Check => Self::Check,
            FailOn::Reject => Self::Reject,
        }
    }
}

/// What a card must meet: a manifest's `[gate]`, or the flags of the same names. It has no effect on the fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None, next_help_heading = "Gates"))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Gate {
    /// Fail if the verdict is this grade or worse.
    #[serde(alias = "fail-on")]
    #[cfg_attr(feature = "cli", arg(long, value_name = "GRADE", ignore_case = true))]
    pub fail_on: Option<FailOn>,
    /// Fail if the held-out regret is over this fraction, such as 0.05.
    #[serde(alias = "max-regret")]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FRACTION", allow_negative_numbers = true, value_parser = fraction))]
    #[cfg_attr(feature = "schema", schemars(range(min = 0)))]
    pub max_regret: Option<f64>,
    /// Fail if the held-out mean error is over this fraction.
    #[serde(alias = "max-error")]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FRACTION", allow_negative_numbers = true, value_parser = fraction))]
    #[cfg_attr(feature = "schema", schemars(range(min = 0)))]
    pub max_error: Option<f64>,
}

/// Takes `5%` for `0.05`.
#[cfg(feature = "cli")]
fn fraction(flag: &str) -> Result<f64, &'static str> {
    let (number, whole) = flag.trim().strip_suffix('%').map_or((flag, 1.0), |number| (number, 100.0));
    number.trim().parse::<f64>().map(|number| number / whole).map_err(|_| "write a fraction, such as 0.05 for 5%")
}

impl Gate {
    /// These limits, with those of `other` where they have none.
    pub fn or(&self, other: &Self) -> Self {
        Self {
            fail_on: self.fail_on.or(other.fail_on),
            max_regret: self.max_regret.or(other.max_regret),
            max_error: self.max_error.or(other.max_error),
        }
    }

    /// Whether it sets any limit.
    pub fn is_set(&self) -> bool {
        *self != Self::default()
    }

    /// Refuses a limit that no card could meet, or that none could fail.
    pub fn check(&self) -> Result<()> {
        match self.limits().find(|(_, limit)| !(0.0..f64::INFINITY).contains(limit)) {
            Some((name, limit)) => Err(Error::usage(format!(
                "`--{name}` is {limit}, and must be a fraction of 0 or more"
            ))
            .with_remedy(format!(
                "Write 0.05 for 5%, in the flag or as `{}` in the manifest's `[gate]`.",
                name.replace('-', "_")
            ))),
            None => Ok(()),
        }
    }

    /// A sentence for each limit that looks like a percentage, and so would let almost any card pass.
    pub fn warnings(&self) -> Vec<String> {
        let warning = |(name, limit): (&str, f64)| {
            format!(
                "`--{name}` is a fraction, so {limit} allows {}%. For {limit}%, write {}.",
                100.0 * limit,
                limit / 100.0
            )
        };
        self.limits().filter(|&(_, limit)| limit >= 1.0).map(warning).collect()
    }

    fn limits(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let limits = [("max-regret", self.max_regret), ("max-error", self.max_error)];
        limits.into_iter().filter_map(|(name, limit)| Some((name, limit?)))
    }
}
