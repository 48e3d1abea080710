//! Whether to accept a card, and why, in plain words.

use super::replaced::Replaced;
use crate::assess::estimate::Status;
use crate::assess::finding::{Finding, FindingKind};
use crate::assess::score::Scores;
use crate::assess::units::Unit;
use crate::assess::validate::Validated;
use crate::card::fields::Card;
use crate::text::{counted, percent};

/// One set of scores is worse than another if its regret or mean error is higher by a point.
const NOTICEABLE: f64 = 0.01;
/// Extrapolation is weak where its regret or mean error is this much above the held-out one.
const WEAKER: f64 = 0.1;

/// What a reason, or the worst of them, means for the card.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    Reject,
    Check,
    /// Worth knowing, and no reason to hold the card back.
    Note,
    Accept,
}

impl Grade {
    pub fn class(self) -> &'static str {
        ["bad", "warn", "note", "good"][self as usize]
    }

    /// A sign that does not rest on colour.
    pub fn sign(self) -> &'static str {
        ["✕", "!", "i", "✓"][self as usize]
    }

    pub fn headline(self) -> &'static str {
        match self {
            Self::Reject => "Do not accept this card",
            Self::Check => "Check before you accept",
            Self::Note | Self::Accept => "Accept this card",
        }
    }
}

pub(super) struct Remark {
    pub grade: Grade,
    pub text: String,
    /// The id of the section with the evidence.
    pub section: &'static str,
}

pub(super) struct Verdict {
    pub grade: Grade,
    /// Gravest first.
    pub reasons: Vec<Remark>,
}

/// How grave a kind of finding is, and what the verdict says of it.
pub(super) fn weigh(kind: FindingKind) -> (Grade, Option<&'static str>) {
    let check = |text| (Grade::Check, Some(text));
    match kind {
        FindingKind::PoorFit => (Grade::Reject, Some("The model does not describe these runs well.")),
        FindingKind::NotConverged => check("The search stopped early, so better coefficients may exist."),
        FindingKind::FarFromPriors => check("Most coefficients are far from their priors, as when a unit is wrong."),
        FindingKind::ThinEvidence => check("There are too few runs to show the noise."),
        FindingKind::ContradictedPrior => (Grade::Note, Some("The runs contradict some priors.")),
        FindingKind::AbovePeak => check("Some runs are faster than the published peak allows."),
        FindingKind::FlatResponse => check("Some times do not move while the work doubles."),
        FindingKind::NoisyRepeats => check("Some repeats of one run disagree."),
        FindingKind::Outlier => check("Some runs are far from what the rest imply."),
        FindingKind::FewProblems => check("There are too few problems to hold out, so nothing is known of others."),
        FindingKind::Unterminated => check("A table's last line may have been cut short."),
        FindingKind::DefaultedColumn => check("A column took its default beside a header much like its name."),
        FindingKind::Indistinguishable => (Grade::Note, Some("The model cannot tell some alternatives apart.")),
        _ => (Grade::Note, None),
    }
}

/// An audit's finding as its symptom, with a count, and the rest, which names the runs.
pub(super) fn lead(finding: &Finding) -> Option<(&str, &str)> {
    finding.message.split_once(": ").filter(|_| finding.kind.fails_check())
}

/// By how much `a` is above `b`, in regret and in mean error.
fn gaps(a: &Scores, b: &Scores) -> [f64; 2] {
    [(a.regret, b.regret), (a.mape, b.mape)].map(|(a, b)| a.zip(b).map_or(0.0, |(a, b)| a - b))
}

/// Worse in one respect, and clearly better in none.
fn is_worse(a: &Scores, b: &Scores) -> bool {
    let gaps = gaps(a, b);
    gaps.iter().any(|&gap| gap > NOTICEABLE) && gaps.iter().all(|&gap| gap > -NOTICEABLE)
}

fn brief(scores: &Scores) -> String {
    let regret = scores.regret.map(|regret| format!("regret {}, ", percent(regret))).unwrap_or_default();
    format!("{regret}mean error {}", percent(scores.mape))
}

/// What the card does on runs that it never saw.
pub(super) fn summary(card: &Card) -> String {
    let (scores, runs) = match &card.metrics.held_out {
        Some(held) => (&held.scores, format!("On {} that it never saw", unit(held))),
        None => (&card.metrics.fit, "On the runs that it was fitted to".to_owned()),
    };
    let picks = scores.regret.map(|regret| format!("its pick is {} slower than the best, and ", percent(regret)));
    format!("{runs}, {}its times are off by {}, on average.", picks.unwrap_or_default(), percent(scores.mape))
}

pub(super) fn unit(validated: &Validated) -> &'static str {
    if validated.unit == Unit::Problems { "problems" } else { "runs" }
}

impl Verdict {
    /// The grade goes by the card alone, so that the page and the index always agree.
    pub fn new(card: &Card, replaced: Replaced) -> Self {
        let mut verdict = Self { grade: Grade::Accept, reasons: Vec::new() };
        for finding in &card.findings {
            if let (grade, Some(text)) = weigh(finding.kind) {
                let counted = lead(finding).map(|(lead, _)| format!("{lead}."));
                verdict.add(grade, "findings", counted.as_deref().unwrap_or(text));
            }
        }
        verdict.weigh_validation(card);
        verdict.weigh_constants(card);
        let gravest = verdict.reasons.iter().map(|reason| reason.grade).min();
        verdict.grade = gravest.filter(|&grade| grade < Grade::Note).unwrap_or(Grade::Accept);
        if let Replaced::Scored(old) = replaced {
            let (grade, which) = match (is_worse(&card.metrics.fit, &old), is_worse(&old, &card.metrics.fit)) {
                (true, _) => (Grade::Check, "worse than"),
                (_, true) => (Grade::Accept, "better than"),
                _ => (Grade::Note, "neither clearly better nor worse than"),
            };
            verdict.add(
                grade,
                "metrics",
                format!("On today's runs it is {which} the card that it replaces ({}).", brief(&old)),
            );
        }
        verdict.reasons.sort_by_key(|reason| reason.grade);
        verdict
    }

    fn add(&mut self, grade: Grade, section: &'static str, text: impl Into<String>) {
        self.reasons.push(Remark { grade, section, text: text.into() });
    }

    fn weigh_validation(&mut self, card: &Card) {
        let Some(held) = &card.metrics.held_out else {
            return self.add(Grade::Check, "metrics", "No run was held out, so nothing is known of new runs.");
        };
        let priors = &held.baselines.priors;
        if is_worse(&held.scores, priors) {
            self.add(Grade::Reject, "metrics", format!("The unfitted priors do better ({}).", brief(priors)));
        } else if is_worse(priors, &held.scores) {
            self.add(Grade::Accept, "metrics", format!("It beats the unfitted priors ({}).", brief(priors)));
        }
        if card.has_ranking_term() && held.ranking_helped() == Some(false) {
            self.add(
                Grade::Note,
                "metrics",
                "Ranking did not help on held-out groups: an error-only fit ranks as well.",
            );
        }
        if let Some(larger) = &card.metrics.extrapolated {
            let weak = gaps(&larger.scores, &held.scores).iter().any(|&gap| gap > WEAKER);
            if weak {
                let text =
                    format!("It does much worse on problems larger than those fitted ({}).", brief(&larger.scores));
                self.add(Grade::Check, "metrics", text);
            }
        }
    }

    fn weigh_constants(&mut self, card: &Card) {
        let figures = counted(card.hardware.len(), "hardware figure");
        match card.hardware.values().filter(|figure| !figure.is_determined()).count() {
            _ if card.hardware.is_empty() => {}
            0 => self.add(Grade::Accept, "hardware", format!("The runs determine its {figures}.")),
            open => self.add(Grade::Note, "hardware", format!("The runs leave {open} of its {figures} undetermined.")),
        }
        let (fitted, free) = determined(card);
        if fitted < free {
            let text =
                format!("The runs determine {fitted} of {}; do not quote the rest.", counted(free, "coefficient"));
            self.add(Grade::Note, "coefficients", text);
        } else if free > 0 {
            self.add(Grade::Accept, "coefficients", "The runs determine every free coefficient.");
        }
    }
}

/// The coefficients that the runs determine, and all that are not fixed.
pub(super) fn determined(card: &Card) -> (usize, usize) {
    let count = |status| card.coefficients.values().filter(|estimate| estimate.status == status).count();
    (count(Status::Fitted), card.coefficients.len() - count(Status::Fixed))
}
