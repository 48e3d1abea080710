//! What a verdict says of the baselines. A card "beats" one only where the paired differences show it.

use super::remark::{Remark, Weight, unit};
use crate::judge::against_default::{AgainstDefault, MOST_HARMED, MUCH_SLOWER, Speedup};
use crate::judge::metrics::Validated;
use crate::judge::notes::{POOR_ERROR, POOR_REGRET};
use crate::text::{counted, percent};
use crate::validation::comparison::{Difference, NOTICEABLE_LOSS, VISIBLE};
use crate::validation::score::{GROSS_FACTOR, Scores};

/// From this ratio on, a gap is also given as a ratio.
const NOTABLE_RATIO: f64 = 1.5;

type Score = fn(&Scores) -> Option<f64>;

/// One score of the card and of a baseline.
struct Contrast {
    words: &'static str,
    ours: f64,
    without_outliers: Option<f64>,
    theirs: f64,
    /// The 95% interval of ours less theirs.
    interval: Option<[f64; 2]>,
    /// The score of a poor fit.
    poor: f64,
}

impl Contrast {
    /// The regret and the mean error, where both sides have them.
    fn all(validated: &Validated, name: &str, baseline: &Scores) -> Vec<Self> {
        let scores: [(_, _, Score, _); 2] = [
            ("regret", "regret", |scores| scores.regret, POOR_REGRET),
            ("mape", "mean error", |scores| scores.mape, POOR_ERROR),
        ];
        let contrast = |(key, words, of, poor): (&str, _, Score, _)| {
            let interval = validated.differences.get(name).and_then(|intervals| intervals.get(key)).copied();
            let without_outliers = of(validated.without_outliers.as_ref().unwrap_or(&validated.scores));
            Some(Self { words, ours: of(&validated.scores)?, without_outliers, theirs: of(baseline)?, interval, poor })
        };
        scores.into_iter().filter_map(contrast).collect()
    }

    fn difference(&self) -> Difference {
        Difference { ours: self.ours, theirs: self.theirs, interval: self.interval }
    }

    fn is_won(&self) -> bool {
        self.difference().is_gain()
    }

    /// A gap that is not sure, and that only the outliers make, is no evidence against the card.
    fn is_behind(&self) -> bool {
        let least = self.without_outliers.map_or(self.ours, |score| score.min(self.ours));
        self.is_lost() || least - self.theirs > NOTICEABLE_LOSS
    }

    fn is_lost(&self) -> bool {
        self.difference().is_loss()
    }

    /// Whether fitting has surely cost half of what makes a poor fit.
    fn is_ruined(&self) -> bool {
        self.is_lost() && self.ours - self.theirs > self.poor / 2.0
    }

    fn ours_first(&self) -> String {
        format!("{} {} against {}", self.words, percent(self.ours), percent(self.theirs))
    }

    fn theirs_first(&self) -> String {
        let ratio = Some(self.ours / self.theirs).filter(|ratio| (NOTABLE_RATIO..100.0).contains(ratio));
        let ratio = ratio.map(|ratio| format!(", {ratio:.1} times better")).unwrap_or_default();
        format!("{} {} against the card's {}{ratio}", self.words, percent(self.theirs), percent(self.ours))
    }
}

/// Those of the contrasts that `holds` for, in words; `None` of none.
fn listed(contrasts: &[Contrast], holds: fn(&Contrast) -> bool, words: fn(&Contrast) -> String) -> Option<String> {
    let listed: Vec<_> = contrasts.iter().filter(|contrast| holds(contrast)).map(words).collect();
    (!listed.is_empty()).then(|| listed.join("; "))
}

pub(super) fn on_correction(held: &Validated, larger: Option<&Validated>) -> Vec<Remark> {
    let against_formula =
        |validated: &Validated| Some(Contrast::all(validated, "formula", &validated.baselines.formula?));
    let won = against_formula(held).and_then(|contrasts| listed(&contrasts, Contrast::is_won, Contrast::ours_first));
    let won = won.map(|won| (Weight::Accept, format!("With its correction it beats the formula alone ({won}).")));
    let lost = larger
        .and_then(against_formula)
        .and_then(|contrasts| listed(&contrasts, Contrast::is_lost, Contrast::theirs_first));
    let lost = lost.map(|lost| {
        (Weight::Check, format!("On larger problems the formula does better without its correction ({lost})."))
    });
    won.into_iter().chain(lost).map(|(weight, text)| Remark { weight, section: "correction", text }).collect()
}

pub(super) fn on_priors(held: &Validated, larger: Option<&Validated>) -> Vec<Remark> {
    let against_priors = |validated: &Validated| Contrast::all(validated, "priors", &validated.baselines.priors);
    let (contrasts, place) = (against_priors(held), format!("On held-out {}", unit(held)));
    let is_ruined = contrasts.iter().any(Contrast::is_ruined) && !contrasts.iter().any(Contrast::is_won);
    let mut remarks = Vec::new();
    remarks.extend(priors_ahead(&contrasts, &place, if is_ruined { Weight::Reject } else { Weight::Note }));
    if let Some(won) = listed(&contrasts, Contrast::is_won, Contrast::ours_first) {
        remarks.push(Remark::on_metrics(Weight::Accept, format!("{place} it beats the unfitted priors ({won}).")));
    } else if let Some(all) = listed(&contrasts, |_| true, Contrast::ours_first).filter(|_| remarks.is_empty()) {
        let text = format!("{place} it shows no sure gain over the unfitted priors ({all}).");
        remarks.push(Remark::on_metrics(Weight::Note, text));
    }
    remarks.extend(larger.and_then(|larger| priors_ahead(&against_priors(larger), "On larger problems", Weight::Note)));
    remarks
}

fn priors_ahead(contrasts: &[Contrast], place: &str, weight: Weight) -> Option<Remark> {
    let ahead = listed(contrasts, Contrast::is_behind, Contrast::theirs_first)?;
    let doubt = if contrasts.iter().any(Contrast::is_lost) { "" } else { ", though chance could explain it" };
    Some(Remark::on_metrics(weight, format!("{place} the unfitted priors do better ({ahead}){doubt}.")))
}

/// On the plain picks, and on what `predict --best` does.
pub(super) fn on_default(held: &Validated) -> Vec<Remark> {
    let Some(AgainstDefault { groups, fastest, best, margin }) = &held.against_default else {
        let text =
            "No held-out group has one timed default and an alternative, so `predict --best` keeps every default.";
        return vec![Remark::on_metrics(Weight::Check, text)];
    };
    let [low, high] = fastest.interval.unwrap_or([0.0, f64::INFINITY]);
    let (weight, how) = match fastest.speedup {
        _ if high < 1.0 - NOTICEABLE_LOSS => (Weight::Reject, "lose to"),
        speedup if speedup < 1.0 - VISIBLE => (Weight::Check, "do worse than"),
        speedup if speedup > 1.0 + VISIBLE && low > 1.0 => (Weight::Accept, "beat"),
        _ => (Weight::Note, "show no sure gain over"),
    };
    let plain =
        format!("In {}, its picks {how} the default: {}.", counted(*groups, "held-out group"), outcome(fastest));
    let rule = match *margin {
        0.0 => "needs no margin to replace a default".to_owned(),
        GROSS_FACTOR.. => "keeps every default".to_owned(),
        _ => format!("keeps a default unless it is predicted over {} slower", percent(*margin)),
    };
    let (limit, is_too_few) = (100.0 * MOST_HARMED, MOST_HARMED * (*groups as f64 + 1.0) < 1.0);
    let (guarded_weight, doubt) = match best.much_slower > MOST_HARMED {
        true => (Weight::Check, format!(" It aims for at most {limit}%.")),
        false if is_too_few => (Weight::Note, format!(" So few groups cannot show that it stays within {limit}%.")),
        false => (Weight::Note, String::new()),
    };
    let guarded = format!("`predict --best` {rule}: {}.{doubt}", outcome(best));
    [(weight, plain), (guarded_weight, guarded)]
        .map(|(weight, text)| Remark { weight, section: "default", text })
        .into()
}

fn outcome(Speedup { speedup, slower, much_slower, worst_slowdown, worst_group, .. }: &Speedup) -> String {
    let losses = worst_group.as_ref().map_or("no group gets slower".to_owned(), |group| {
        let [slower, much_slower, worst] = [slower, much_slower, worst_slowdown].map(|&share| percent(share));
        format!(
            "{slower} get slower, and {much_slower} by over {}%; the worst by {worst}, at {group}",
            100.0 * MUCH_SLOWER
        )
    });
    format!("a speed-up of {speedup:.3}; {losses}")
}

pub(super) fn best_single(held: &Validated) -> Option<Remark> {
    let regret = Contrast::all(held, "best_single", held.baselines.best_single.as_ref()?).into_iter().next()?;
    let (weight, text) = if regret.is_won() {
        (Weight::Accept, format!("It beats always choosing the best single alternative ({}).", regret.ours_first()))
    } else if regret.theirs - regret.ours > NOTICEABLE_LOSS {
        (
            Weight::Note,
            format!(
                "It shows no sure gain over always choosing the best single alternative ({}).",
                regret.ours_first()
            ),
        )
    } else {
        let how = if regret.is_lost() { "better" } else { "as well" };
        (Weight::Note, format!("Always choosing the best single alternative does {how} ({}).", regret.theirs_first()))
    };
    Some(Remark::on_metrics(weight, text))
}
