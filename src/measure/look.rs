//! What a campaign's card says of the constants of `--for`.

use serde::Serialize;

use crate::card::fields::Card;
use crate::judge::estimate::Status;
use crate::judge::hardware::MODEL_MISSES;
use crate::text::{self, counted, excerpt, figure, percent};

/// What the runs' card says of a constant of `--for`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Constant {
    /// As the card spells it.
    pub name: String,
    /// Its fitted value, if the card has one.
    pub value: Option<f64>,
    /// How far its 95% interval reaches, as a fraction of that value, if the runs determine it.
    pub precision: Option<f64>,
    /// Why they do not.
    pub doubt: Option<String>,
}

impl Constant {
    pub(super) fn new(name: &str, card: Option<&Card>) -> Self {
        let is_own = |own: &String| own.eq_ignore_ascii_case(name);
        let estimate = card.and_then(|card| {
            card.coefficients.get(name).or_else(|| Some(card.coefficients.iter().find(|own| is_own(own.0))?.1))
        });
        let hardware = card.and_then(|card| card.hardware.iter().find(|own| is_own(own.0)));
        let (value, ends, doubt) = match (estimate, hardware) {
            (Some(own), _) => {
                let doubt = (own.status != Status::Fitted).then(|| format!("it is `{}`", own.status));
                (Some(own.value), own.low.zip(own.high), doubt.or(own.model_misses.then(|| MODEL_MISSES.to_owned())))
            }
            (None, Some((_, own))) => (Some(own.fitted), own.low.zip(own.high), own.doubts.first().cloned()),
            (None, None) => (None, None, Some("the runs give it no value".to_owned())),
        };
        let reach = |(value, (low, high)): (f64, (f64, f64))| (value - low).max(high - value) / value.abs();
        let precision = value.zip(ends).filter(|_| doubt.is_none()).map(reach);
        Self { name: name.to_owned(), value, precision, doubt }
    }

    pub(super) fn is_within(&self, precision: f64) -> bool {
        self.precision.is_some_and(|own| own <= precision)
    }
}

impl std::fmt::Display for Constant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = excerpt(self.name.as_bytes());
        match (&self.doubt, self.value) {
            (None, Some(value)) => write!(f, "`{name}` is {}, within {}", figure(value), percent(self.precision)),
            (doubt, _) => write!(f, "`{name}` is not determined: {}", doubt.as_deref().unwrap_or_default()),
        }
    }
}

/// The constants after some number of runs.
#[derive(Clone)]
pub(super) struct Look {
    pub runs: usize,
    /// Those that the candidates can settle, and the others.
    pub within_reach: Vec<Constant>,
    pub out_of_reach: Vec<Constant>,
    /// Whether the former meet `--precision`.
    pub is_precise: bool,
}

impl Look {
    pub fn constants(&self) -> Vec<Constant> {
        [&self.within_reach[..], &self.out_of_reach].concat()
    }

    /// Whether the campaign needs no more runs, or has no use for any.
    pub fn is_final(&self) -> bool {
        self.is_precise || self.within_reach.is_empty()
    }

    /// Whether every constant meets `--precision`.
    pub fn is_settled(&self) -> bool {
        self.is_precise && self.out_of_reach.is_empty()
    }

    /// How a campaign for this `precision` ended, with a budget of `total` runs.
    pub fn ending(&self, precision: f64, total: usize) -> Option<String> {
        let (asked, runs) = (percent(precision), counted(self.runs, "run"));
        let wider: Vec<_> = self.within_reach.iter().filter(|own| !own.is_within(precision)).collect();
        let cause = if self.runs < total { "The candidates ran out" } else { "The budget ended" };
        let remedy = if self.runs < total { "Add candidates" } else { "Raise `-n`" };
        let names = text::names(self.within_reach.iter().map(|own| excerpt(own.name.as_bytes())));
        let lacking = match wider.is_empty() {
            _ if self.within_reach.is_empty() => return None,
            _ if self.is_precise => return Some(format!("Reached a precision of {asked} for {names}, with {runs}.")),
            true => "the intervals are that narrow, but only since the last few runs".to_owned(),
            false => text::first_few(&wider, ToString::to_string),
        };
        Some(format!("{cause} at {runs}, before a precision of {asked} was reached: {lacking}. {remedy} to continue."))
    }
}
