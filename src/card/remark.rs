//! One of the reasons for a verdict.

use crate::gate::Grade;
use crate::judge::metrics::Validated;
use crate::text::percent;
use crate::validation::score::Scores;
use crate::validation::units::Unit;

/// What a reason means for the card, gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Weight {
    Reject,
    Check,
    /// Worth knowing, and no reason to hold the card back.
    Note,
    Accept,
}

impl Weight {
    pub fn grade(self) -> Grade {
        match self {
            Self::Reject => Grade::Reject,
            Self::Check => Grade::Check,
            Self::Note | Self::Accept => Grade::Accept,
        }
    }
}

pub(crate) struct Remark {
    pub weight: Weight,
    /// The part of the card, and of its report, that holds the evidence.
    #[cfg_attr(not(feature = "report"), expect(dead_code))]
    pub section: &'static str,
    pub text: String,
}

impl Remark {
    pub fn on_metrics(weight: Weight, text: impl Into<String>) -> Self {
        Self { weight, section: "metrics", text: text.into() }
    }
}

/// The regret and mean error, in words.
pub(crate) fn brief(scores: &Scores) -> String {
    let regret = scores.regret.map(|regret| format!("regret {}, ", percent(regret))).unwrap_or_default();
    format!("{regret}mean error {}", percent(scores.mape))
}

/// What was held out whole, in words.
pub(crate) fn unit(validated: &Validated) -> &'static str {
    match validated.unit {
        Unit::Problems => "problems",
        Unit::Chips => "chips",
        _ => "runs",
    }
}
