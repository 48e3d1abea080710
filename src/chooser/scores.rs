//! The regret of some ways to choose, on the same held-out problems.

use std::fmt::{self, Display};

use serde::Serialize;

use super::grid::{Grid, Outcome};
use super::regrets::{Regret, Regrets};
use crate::stats;
use crate::tabulate::table;
use crate::text::{counted, percent};

/// Scores on problems that played no part in the tree, its size or the card behind it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// The problems that were scored.
    pub problems: usize,
    /// The ways that they were divided into folds. Each figure is a mean over those.
    pub splits: usize,
    /// The tree, or the best of the kept choices.
    pub chooser: Score,
    /// The one choice that was best on the other problems, with its fallbacks.
    pub best_single: Score,
    /// The choice that the full card predicts fastest.
    pub card: Score,
    /// The default, where the runs mark one.
    pub default: Option<AgainstDefault>,
}

/// How one way to choose does.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The mean of its time over the best, less 1. The card gives the time of what was not measured.
    pub regret: f64,
    /// The same by measurements alone: its first choice that was measured, against the best that was.
    pub measured_regret: f64,
    /// The greatest of those on any one problem, in any split.
    pub worst_regret: f64,
    /// The problems on which its pick has only a predicted time.
    pub predicted: usize,
    /// Those on which its first pick failed or is not known to run, so that a fallback was scored.
    pub fell_back: usize,
}

/// The problems that have one default, by measurements alone.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct AgainstDefault {
    /// How many they are.
    pub problems: usize,
    /// The default's regret on them, which is 0 where it beats every choice.
    pub regret: f64,
    /// The chooser's on the same ones.
    pub chooser: f64,
}

/// How an order of the choices does on one problem.
#[derive(Clone, Copy)]
pub(super) struct Pick {
    pub regret: f64,
    measured_regret: f64,
    is_predicted: bool,
    fell_back: bool,
}

fn best_time(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().filter_map(|outcome| outcome.time()).fold(f64::INFINITY, f64::min)
}

impl Pick {
    /// An order in which nothing runs scores as the slowest choice that does.
    pub fn new(grid: &Grid, regrets: &Regrets, problem: usize, order: &[usize]) -> Self {
        let (outcomes, regret) = (&grid.outcomes[problem], |choice: usize| regrets.of_run(grid, problem, choice));
        let slowest = |values: &mut dyn Iterator<Item = f64>| values.fold(0.0, f64::max);
        let pick = order.iter().find(|&&choice| regret(choice).is_some());
        let first = order
            .iter()
            .find(|&&choice| outcomes[choice] != Outcome::Invalid || regrets.0[problem][choice] != Regret::Skipped);
        let time = order.iter().find_map(|&choice| outcomes[choice].time());
        let time = time.unwrap_or_else(|| slowest(&mut outcomes.iter().filter_map(|outcome| outcome.time())));
        Self {
            regret: pick
                .and_then(|&choice| regret(choice))
                .unwrap_or_else(|| slowest(&mut (0..outcomes.len()).filter_map(regret))),
            measured_regret: time / best_time(outcomes) - 1.0,
            is_predicted: pick.is_some_and(|&choice| outcomes[choice].time().is_none()),
            fell_back: pick.is_none() || pick != first,
        }
    }
}

impl HeldOut {
    /// `picks` has each problem once for each split, with the picks of the chooser, the best single choice and the card.
    /// `defaults` has each problem's default's time.
    pub(super) fn new(grid: &Grid, picks: &[(usize, [Pick; 3])], splits: usize, defaults: &[Option<f64>]) -> Self {
        let problems = picks.len() / splits;
        let [chooser, best_single, card] = [0, 1, 2].map(|which| {
            let mean = |of: fn(&Pick) -> f64| stats::mean(picks.iter().map(|(_, own)| of(&own[which]))).unwrap_or(0.0);
            let count =
                |is: fn(&Pick) -> bool| picks.iter().filter(|(_, own)| is(&own[which])).count().div_ceil(splits);
            Score {
                regret: mean(|pick| pick.regret),
                measured_regret: mean(|pick| pick.measured_regret),
                worst_regret: picks.iter().map(|(_, own)| own[which].measured_regret).fold(0.0, f64::max),
                predicted: count(|pick| pick.is_predicted),
                fell_back: count(|pick| pick.fell_back),
            }
        });
        let against = |(problem, own): &(usize, [Pick; 3])| {
            Some(((defaults[*problem]? / best_time(&grid.outcomes[*problem]) - 1.0).max(0.0), own[0].measured_regret))
        };
        let (theirs, ours): (Vec<_>, Vec<_>) = picks.iter().filter_map(against).unzip();
        let default = stats::mean(theirs).zip(stats::mean(ours.iter().copied()));
        let default =
            default.map(|(regret, chooser)| AgainstDefault { problems: ours.len() / splits, regret, chooser });
        Self { problems, splits, chooser, best_single, card, default }
    }
}

impl Display for HeldOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scores = [("chooser", self.chooser), ("best single choice", self.best_single), ("full card", self.card)];
        let has_predictions = scores.iter().any(|(_, own)| own.predicted > 0 || own.regret != own.measured_regret);
        let row = |name: &str, regret: Option<f64>, measured: f64, predicted: usize| match has_predictions {
            true => [name.to_owned(), percent(regret), percent(measured), predicted.to_string()],
            false => [name.to_owned(), percent(measured), String::new(), String::new()],
        };
        let header = ["", "with predictions", "by measurements alone", "picks not measured"].map(str::to_owned);
        let mut rows = Vec::from_iter(has_predictions.then_some(header));
        rows.extend(scores.map(|(name, own)| row(name, Some(own.regret), own.measured_regret, own.predicted)));
        let (everywhere, somewhere): (Vec<AgainstDefault>, _) =
            self.default.iter().partition(|own| own.problems == self.problems);
        rows.extend(everywhere.iter().map(|own| row("default", None, own.regret, 0)));
        writeln!(f, "Mean regret on {}, each held out:", counted(self.problems, "problem"))?;
        table(rows, 1).lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        for AgainstDefault { problems, regret, chooser } in somewhere {
            let (regret, chooser) = (percent(regret), percent(chooser));
            writeln!(
                f,
                "On the {problems} that have one default, it has {regret} and the chooser {chooser}, by measurements alone."
            )?;
        }
        let [ours, single, card] = scores.map(|(_, own)| percent(own.worst_regret));
        writeln!(f, "Worst measured regret: chooser {ours}, best single choice {single}, full card {card}.")?;
        if !has_predictions {
            writeln!(f, "Every pick was measured.")?;
        }
        for (name, Score { fell_back, .. }) in scores.into_iter().take(2).filter(|(_, own)| own.fell_back > 0) {
            writeln!(
                f,
                "On {fell_back}, the {name}'s first pick failed or is not known to run. Its fallback was scored, or else the slowest."
            )?;
        }
        Ok(())
    }
}
