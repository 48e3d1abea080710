//! How to fit, as flags and manifests choose it.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The error that a fit minimises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Loss {
    /// A loss on log(predicted / measured) that grows only linearly, with outliers left out.
    #[default]
    Robust,
    /// The square of log(predicted / measured).
    Log,
    /// The square of predicted - measured: plain least squares.
    Squared,
}

impl Loss {
    /// Whether the loss is defined at a prediction. Only plain least squares takes one of zero or less.
    #[doc(hidden)]
    #[inline]
    pub fn accepts(self, predicted: f64) -> bool {
        predicted.is_finite() && (predicted > 0.0 || self == Self::Squared)
    }
}

/// Declares each setting once, for the complete [`Settings`] and the optional [`FitOptions`].
macro_rules! settings {
    ($($(#[doc = $doc:literal])* $name:ident: $type:ty = $default:expr, [$($flag:tt)*] $(, from $least:literal to $most:literal)? $(, omit_if $omit:literal)?;)*) => {
        /// Everything that decides a fit, beside the runs and the model.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default)]
        #[non_exhaustive]
        pub struct Settings {
            $($(#[doc = $doc])* $(#[serde(skip_serializing_if = $omit)])? pub $name: $type,)*
        }

        impl Settings {
            /// Each setting that has a range: its name, its value and that range.
            fn ranges(&self) -> impl Iterator<Item = (&'static str, f64, [f64; 2])> {
                [$($((stringify!($name), self.$name as f64, [$least as f64, $most as f64]),)?)*].into_iter()
            }
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        /// Changes to the [`Settings`]: a manifest's `[fit]`, or the flags of the same names.
        #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None, next_help_heading = "Fitting"))]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct FitOptions {
            $($(#[doc = $doc])* #[cfg_attr(feature = "cli", arg(long, $($flag)*))]
            $(#[cfg_attr(feature = "schema", schemars(range(min = $least, max = $most)))])? pub $name: Option<$type>,)*
        }

        impl FitOptions {
            /// These options, with those of `other` where they have none.
            pub fn or(&self, other: &Self) -> Self {
                Self { $($name: self.$name.or(other.$name),)* }
            }

            /// The settings, with the default for each one not chosen.
            pub fn settings(&self) -> Settings {
                Settings { $($name: self.$name.unwrap_or($default),)* }
            }
        }
    };
}

settings! {
    /// The weight of ranking against error in the loss; 0 fits error only (default 2).
    rank_weight: f64 = 2.0, [value_name = "W", allow_negative_numbers = true], from 0.0 to 1e6;
    /// Measured times within this fraction of each other count as tied (default 0.01).
    tie: f64 = 0.01, [value_name = "FRACTION", allow_negative_numbers = true], from 0.0 to 0.99;
    /// The error to minimise: the log ratio with outliers left out, the squared log ratio, or plain least squares
    /// (default `robust`).
    loss: Loss = Loss::Robust, [];
    /// The weight of the penalty for leaving the priors; 0 is none (default 1).
    prior_weight: f64 = 1.0, [value_name = "W", allow_negative_numbers = true], from 0.0 to 1e12;
    /// The random seed (default 0).
    seed: u64 = 0, [value_name = "N"];
    /// How many points the search starts from (default 8).
    starts: usize = 8, [value_name = "N"], from 1 to 1000;
    /// The most times that cross-validation is repeated with new folds (default 10).
    splits: usize = 10, [value_name = "N"], from 0 to 100;
    /// How many bootstrap fits are behind the intervals (default 200).
    resamples: usize = 200, [value_name = "N"], from 0 to 2000;
    /// Only fit: skip validation, the bootstrap and the report.
    quick: bool = false, [num_args = 0, default_missing_value = "true"];
    /// Also learn a factor on the formula's time, and keep it if it helps on held-out runs.
    correct: bool = false, [num_args = 0..=1, require_equals = true, value_name = "BOOL", hide_possible_values = true, default_missing_value = "true"], omit_if "std::ops::Not::not";
    /// Look for runs that were stopped at a time limit, and leave them out (default true).
    time_limit: bool = true, [num_args = 0..=1, require_equals = true, value_name = "BOOL", hide_possible_values = true, default_missing_value = "true"], omit_if "Clone::clone";
}

impl Settings {
    /// The default settings, with no validation or resampling.
    pub fn quick() -> Self {
        Self { quick: true, ..Self::default() }
    }

    /// Refuses a setting outside its range.
    pub fn check(&self) -> Result<()> {
        match self.ranges().find(|(_, value, [least, most])| !(least..=most).contains(&value)) {
            Some((name, value, [least, most])) => {
                let flag = name.replace('_', "-");
                Err(Error::usage(format!("`--{flag}` is {value}, and must be from {least} to {most}"))
                    .with_remedy(format!("Correct the flag, or `{name}` in the manifest's `[fit]`.")))
            }
            None => Ok(()),
        }
    }
}

/// A flag's number of seconds.
#[cfg(feature = "cli")]
pub fn seconds(flag: &str) -> Result<std::time::Duration, &'static str> {
    let seconds = flag.parse().ok().and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("write a number of seconds, 0 or more")
}
