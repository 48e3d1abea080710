//! Whether to accept a card, and why.
//!
//! So that a better model never gets a worse grade, scores are held to fixed limits. Findings that are judged
//! against the model's own errors, such as outliers, are only noted: the runs that they name count in the scores.

use super::baselines;
use super::fields::{Card, CardVerdict};
use super::remark::{Remark, Weight, brief};
use crate::gate::Grade;
use crate::judge::estimate::{Estimate, Status};
use crate::judge::finding::{Finding, FindingKind};
use crate::judge::metrics::Validated;
use crate::judge::notes::{POOR_ERROR, POOR_REGRET, are_bad_runs, is_poor};
use crate::text::{self, counted, percent};
use crate::validation::score::Scores;

/// A card is accepted without a check up to half the mean error and the regret of a poor fit.
const GOOD_ERROR: f64 = POOR_ERROR / 2.0;
const GOOD_REGRET: f64 = POOR_REGRET / 2.0;
/// And with up to this share of its held-out runs off by more than a factor of two.
const MOST_FAR: f64 = 0.02;
/// Up to this median error, a lack of fit is a matter for the constants and not for the predictions.
const CLOSE_ERROR: f64 = GOOD_ERROR / 2.0;

impl Card {
    /// How grave a kind of finding is; `None` for one that the verdict leaves to the list of findings.
    pub(crate) fn weigh(&self, kind: FindingKind) -> Option<Weight> {
        use FindingKind::*;
        let typical_error = self.metrics.held_out.as_ref().and_then(|held| held.scores.median_error);
        match kind {
            PoorFit | MixedUnits | SummaryRows => Some(Weight::Reject),
            // The scores judge the corrected predictions, and the constants have a remark of their own.
            LackOfFit if self.correction.as_ref().is_some_and(|correction| correction.validated) => Some(Weight::Note),
            LackOfFit if typical_error.is_some_and(|error| error <= CLOSE_ERROR) => Some(Weight::Note),
            LackOfFit | Disagreement | ThinEvidence | FewProblems | NoPairs | FarFromPriors => Some(Weight::Check),
            AbovePeak | NoisyRepeats | TimeLimit | CoarseTimer | Unterminated | DefaultedColumn => Some(Weight::Check),
            Outlier | FlatResponse | Indistinguishable | NotConverged | ContradictedPrior | NoCorrection
            | UnclearDefault => Some(Weight::Note),
            Dropped | UnusedColumn | LeftOutColumn | Undetermined | Confounded | OneSided | Unexercised
            | OutOfRange | EditedCard | CannotRun | UnmeasuredChange | UnclearCount | RejectedCard | NewChip => None,
        }
    }

    /// The findings to act on: those that lower its grade, or say that some of the input was not used.
    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| {
            matches!(finding.kind, FindingKind::Dropped | FindingKind::UnusedColumn | FindingKind::UnclearDefault)
                || self.weigh(finding.kind).is_some_and(|weight| weight.grade() != Grade::Accept)
        })
    }

    /// The verdict that follows from the card's other fields.
    pub(crate) fn judge(&self) -> CardVerdict {
        let remarks = self.remarks();
        let grade = remarks.first().map_or(Grade::Accept, |gravest| gravest.weight.grade());
        CardVerdict { grade, reasons: remarks.into_iter().map(|remark| remark.text).collect() }
    }

    /// The reasons for it: first what decides the grade, then the rest by their weight.
    pub(crate) fn remarks(&self) -> Vec<Remark> {
        let mut remarks = if self.is_joint() { self.on_each_kind() } else { self.on_runs() };
        remarks.extend(self.on_constants());
        // The first is on the scores. Where nothing holds the card back, it is the reason for the grade and stays first.
        let is_accepted = remarks.iter().all(|remark| remark.weight >= Weight::Note);
        remarks[if is_accepted { self.kinds.len().max(1) } else { 0 }..].sort_by_key(|remark| remark.weight);
        remarks
    }

    /// Each kind's first remark, and then the rest. One that several kinds have stands once.
    fn on_each_kind(&self) -> Vec<Remark> {
        let (mut firsts, mut rest) = (Vec::new(), Vec::<Remark>::new());
        for (name, card) in self.each_kind() {
            for (index, remark) in card.on_runs().into_iter().enumerate() {
                let is_common = self.findings.iter().any(|finding| finding.headline == remark.text);
                let text = if is_common { remark.text } else { format!("`{name}`: {}", remark.text) };
                if rest.iter().all(|other| other.text != text) {
                    if index == 0 { &mut firsts } else { &mut rest }.push(Remark { text, ..remark });
                }
            }
        }
        firsts.into_iter().chain(rest).collect()
    }

    fn on_runs(&self) -> Vec<Remark> {
        let mut remarks = match &self.metrics.held_out {
            Some(held) => self.on_validation(held),
            None => vec![Remark::on_metrics(Weight::Check, "No run was held out, so nothing is known of new runs.")],
        };
        for finding in &self.findings {
            let remark = |weight| Remark { weight, section: "findings", text: finding.headline.clone() };
            remarks.extend(self.weigh(finding.kind).map(remark));
        }
        if self.correction.as_ref().is_some_and(|correction| !correction.validated) {
            let text = "Its correction is not validated, and flatters the scores on the training runs. The findings are of the formula alone.";
            remarks.push(Remark { weight: Weight::Check, section: "correction", text: text.to_owned() });
        }
        remarks.extend(self.on_stopped_picks());
        remarks.extend(self.on_totals());
        // The grade is for the chips that were measured. `predict` gives the other for a row on a new one.
        remarks.extend(self.on_new_chip().map(|remark| Remark { weight: Weight::Note, section: "chips", ..remark }));
        remarks
    }

    fn on_totals(&self) -> Option<Remark> {
        let totals = self.runs.totals?;
        if totals.runs == self.runs.used {
            let text = "Only totals were measured, so nothing shows how well it prices or ranks single rows.";
            return Some(Remark::on_metrics(Weight::Check, text));
        }
        let error = self.metrics.held_out.as_ref()?.totals?.mape?;
        let text = format!("Held out, the mean error of its totals is {}.", percent(error));
        Some(Remark::on_metrics(if error > GOOD_ERROR { Weight::Check } else { Weight::Note }, text))
    }

    /// How it does on a chip that it never saw, weighed for a row on such a chip; `None` unless a column names the chips.
    fn on_new_chip(&self) -> Option<Remark> {
        self.manifest.chip.as_ref()?;
        let Some(held) = &self.metrics.new_chip else {
            let text = "No chip was held out, which takes three and a full fit, so nothing is known of a new chip.";
            return Some(Remark::on_metrics(Weight::Check, text));
        };
        let weight = if is_poor(&held.scores, None) { Weight::Reject } else { on_scores(&held.scores).weight };
        let (scores, grade) = (brief(&held.scores), weight.grade());
        let errors = held.chips.iter().filter_map(|(name, scores)| Some((name, scores.mape?)));
        let worst = errors.max_by(|a, b| a.1.total_cmp(&b.1)).map_or_else(String::new, |(name, error)| {
            format!(" The worst, `{}`, is {} off.", text::excerpt(name.as_bytes()), percent(error))
        });
        let text = format!("On a chip that it never saw: {scores}, which is graded `{grade}`.{worst}");
        Some(Remark::on_metrics(weight, text))
    }

    /// The verdict for rows on a chip that no run was made on; `None` unless a column names the chips.
    pub fn verdict_on_new_chip(&self) -> Option<CardVerdict> {
        let (Remark { weight, text, .. }, mut verdict) = (self.on_new_chip()?, self.verdict.clone());
        verdict.reasons.retain(|reason| *reason != text);
        verdict.reasons.insert(usize::from(weight.grade() < verdict.grade).min(verdict.reasons.len()), text);
        verdict.grade = verdict.grade.max(weight.grade());
        Some(verdict)
    }

    fn has(&self, kind: FindingKind) -> bool {
        self.findings.iter().any(|finding| finding.kind == kind)
    }

    fn on_stopped_picks(&self) -> Option<Remark> {
        let limit = self.runs.time_limit.as_ref().filter(|limit| limit.wrong_picks > 0)?;
        let text = format!(
            "In {} it picks a run that was stopped. The scores leave that out: it adds at least {} to the regret.",
            counted(limit.wrong_picks, "group"),
            percent(limit.least_regret)
        );
        let weight = if limit.least_regret > POOR_REGRET { Weight::Reject } else { Weight::Check };
        Some(Remark { weight, section: "findings", text })
    }

    fn on_validation(&self, held: &Validated) -> Vec<Remark> {
        let excuses_outliers = are_bad_runs(self.runs.outliers, self.runs.timed(), self.has(FindingKind::LackOfFit));
        let is_poor = |validated: &&Validated| {
            is_poor(&validated.scores, validated.without_outliers.as_ref().filter(|_| excuses_outliers))
        };
        let larger = self.metrics.extrapolated.as_ref();
        let mut remarks = Vec::new();
        if !self.has(FindingKind::PoorFit) {
            remarks.push(on_scores(&held.scores));
            if let Some(larger) = larger.filter(is_poor) {
                let text = format!("It does poorly on problems larger than those fitted ({}).", brief(&larger.scores));
                remarks.push(Remark::on_metrics(Weight::Check, text));
            }
        }
        if let Some(far) = held.far_runs.filter(|&far| far as f64 > MOST_FAR * held.runs as f64) {
            let share = percent(far as f64 / held.runs as f64);
            let text = format!(
                "{far} of {} held-out runs ({share}) took over twice their predicted time, or under half.",
                held.runs
            );
            remarks.push(Remark::on_metrics(Weight::Check, text));
        }
        if let Some(inliers) = held.without_outliers.filter(|inliers| brief(inliers) != brief(&held.scores)) {
            let text = format!(
                "Held out, with the {} that the fit left out: {}. Without: {}.",
                counted(self.runs.outliers, "run"),
                brief(&held.scores),
                brief(&inliers)
            );
            remarks.push(Remark::on_metrics(Weight::Note, text));
        }
        if self.from.as_ref().is_some_and(|from| from.may_have_seen) {
            let text = "The starting card may have seen these runs, so the scores are those of a fit without it.";
            remarks.push(Remark::on_metrics(Weight::Note, text));
        }
        remarks.extend(baselines::on_correction(held, larger));
        // A draft's priors were fitted too.
        if !self.drafted {
            remarks.extend(baselines::on_priors(held, larger));
        }
        remarks.extend(baselines::best_single(held));
        if self.manifest.default_column.is_some() {
            remarks.extend(baselines::on_default(held));
        }
        if self.search.pair_scale.is_some() && held.ranking_helped() == Some(false) {
            let text = "Ranking did not help on held-out groups: an error-only fit ranks as well.";
            remarks.push(Remark::on_metrics(Weight::Note, text));
        }
        remarks
    }

    fn on_constants(&self) -> Vec<Remark> {
        let figures = counted(self.hardware.len(), "hardware figure");
        let hardware = match self.hardware.values().filter(|figure| !figure.is_determined()).count() {
            _ if self.hardware.is_empty() => None,
            0 => Some((Weight::Accept, format!("The runs determine its {figures}."))),
            open => Some((Weight::Note, format!("The runs leave {open} of its {figures} undetermined."))),
        };
        let sound = self.quotable();
        let coefficients = match self.determined() {
            (_, 0) => None,
            _ if self.drafted => Some((
                Weight::Note,
                "Its formula was drafted from the runs; do not quote its coefficients as the hardware's.".to_owned(),
            )),
            (fitted, free) if self.model_misses() && sound > 0 => Some((
                Weight::Note,
                format!(
                    "The runs determine {fitted} of {}, but only {sound} apart from a model that misses; do not quote the rest.",
                    counted(free, "coefficient")
                ),
            )),
            _ if self.model_misses() => Some((
                Weight::Note,
                "Its intervals are those of a model that misses; do not quote its coefficients as the hardware's."
                    .to_owned(),
            )),
            (fitted, free) if fitted < free => {
                let free = counted(free, "coefficient");
                Some((Weight::Note, format!("The runs determine {fitted} of {free}; do not quote the rest.")))
            }
            _ => Some((Weight::Accept, "The runs determine every free coefficient.".to_owned())),
        };
        let remark = |(section, said): (_, Option<_>)| said.map(|(weight, text)| Remark { weight, section, text });
        [("hardware", hardware), ("coefficients", coefficients)].into_iter().filter_map(remark).collect()
    }

    /// How many coefficients may be quoted as the hardware's: the runs determine them, in a formula that fits and is no draft.
    pub fn quotable(&self) -> usize {
        let is_sound = |own: &&Estimate| own.status == Status::Fitted && !own.model_misses && !self.drafted;
        self.coefficients.values().filter(is_sound).count()
    }

    /// How many coefficients the runs determine, and how many are not fixed.
    pub fn determined(&self) -> (usize, usize) {
        let count = |status| self.coefficients.values().filter(|estimate| estimate.status == status).count();
        (count(Status::Fitted), self.coefficients.len() - count(Status::Fixed))
    }
}

fn on_scores(scores: &Scores) -> Remark {
    let limits = [("regret", scores.regret, GOOD_REGRET), ("mean error", scores.mape, GOOD_ERROR)];
    let limits = limits.into_iter().filter_map(|(name, score, limit)| Some((name, score?, limit)));
    let is_good = limits.clone().all(|(_, score, limit)| score <= limit);
    let against_limit = |(name, score, limit): (&str, f64, f64)| {
        format!(
            "its {name} of {} is {} {}%",
            percent(score),
            if score <= limit { "within" } else { "over" },
            100.0 * limit
        )
    };
    let named: Vec<_> = limits.filter(|&(_, score, limit)| is_good || score > limit).map(against_limit).collect();
    Remark::on_metrics(
        if is_good { Weight::Accept } else { Weight::Check },
        format!("Held out, {}.", named.join(", and ")),
    )
}
