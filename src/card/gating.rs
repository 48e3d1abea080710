//! Holds a card to a gate.

use super::fields::Card;
use crate::gate::{Gate, Grade};
use crate::text::percent;

impl Card {
    /// The gate of this card, from its data set's `own` limits and those that are `shared` with others.
    ///
    /// A shared limit on regret is for the data sets that have groups, if any has.
    #[cfg(any(feature = "cli", feature = "serve"))]
    pub(crate) fn gate_among(&self, shared: &Gate, own: &Gate, any_has_groups: bool) -> Gate {
        let max_regret = shared.max_regret.filter(|_| self.runs.groups > 0 || !any_has_groups);
        Gate { max_regret, ..*shared }.or(own)
    }

    /// The ways in which the card fails a gate; none if it passes. A limit that the card has no held-out score for fails.
    ///
    /// Each kind of a joint card must pass. A limit on regret is for the kinds that have groups, if any has.
    pub fn gate_failures(&self, gate: &Gate) -> Vec<String> {
        if !self.is_joint() {
            return self.own_gate_failures(gate);
        }
        let of_kind = |(name, kind): (&str, Self)| {
            // The first kind has groups if any has.
            let max_regret = gate.max_regret.filter(|_| kind.runs.groups > 0 || self.runs.groups == 0);
            let failures = kind.own_gate_failures(&Gate { max_regret, ..*gate });
            failures.into_iter().map(|failure| format!("for `{name}`, {failure}")).collect::<Vec<_>>()
        };
        self.each_kind().into_iter().flat_map(of_kind).collect()
    }

    fn own_gate_failures(&self, gate: &Gate) -> Vec<String> {
        let mut failures = Vec::new();
        if let Some(least) = gate.fail_on.map(Grade::from).filter(|&least| self.verdict.grade >= least) {
            failures.push(format!("the verdict is {}, and `fail_on` is {least}", self.verdict.grade));
        }
        let held_out = self.metrics.held_out.as_ref().map(|held| held.scores).unwrap_or_default();
        let of_stopped_picks = self.runs.time_limit.as_ref().map_or(0.0, |limit| limit.least_regret);
        let regret = if of_stopped_picks > 0.0 {
            "regret, with the least that its picks of stopped runs cost,"
        } else {
            "regret"
        };
        let limits = [
            (regret, "max_regret", held_out.regret.map(|regret| regret + of_stopped_picks), gate.max_regret),
            ("mean error", "max_error", held_out.mape, gate.max_error),
        ];
        for (name, key, score, limit) in limits {
            match (score.filter(|score| !score.is_nan()), limit) {
                (Some(score), Some(limit)) if score > limit => {
                    let [score, limit] = told_apart([score, limit]);
                    failures.push(format!("the held-out {name} is {score}, over the `{key}` of {limit}"));
                }
                (None, Some(_)) => {
                    let why = match &self.metrics.held_out {
                        _ if key == "max_regret" && self.runs.groups == 0 => {
                            "the runs are in no groups of alternatives: name their shared columns with `--group`"
                        }
                        _ if self.settings.quick => "a quick fit holds nothing out",
                        None => "no run was held out",
                        Some(_) if key == "max_regret" => "nothing could be ranked",
                        Some(_) => "none could be computed",
                    };
                    failures.push(format!("`{key}` needs a held-out {name}, and {why}"));
                }
                _ => {}
            }
        }
        failures
    }
}

/// Two fractions as percentages, with more digits where they would look the same.
fn told_apart(fractions: [f64; 2]) -> [String; 2] {
    match fractions.map(percent) {
        [a, b] if a == b => fractions.map(|fraction| format!("{}%", (100.0 * fraction) as f32)),
        shown => shown,
    }
}
