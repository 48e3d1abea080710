//! Why each group's winner beats its runner-up, and how surely.

use std::fmt;

use serde::Serialize;

use super::contest::{Chip, NamedRow};
use super::predictions::Predictions;
use crate::error::Result;
use crate::progress::{Monitor, Progress};
use crate::stats;
use crate::text::{self, counted, figure, percent};

/// A choice is clear from this chance of being the faster of the two, which is the level of every interval.
const CLEAR: f64 = 0.95;
/// And likely from odds of three to one.
const LIKELY: f64 = 0.75;

/// What `explain` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The unit of the times.
    pub unit: String,
    /// Each group that has a choice, in the table's order.
    pub groups: Vec<Choice>,
    /// How many groups have fewer than two alternatives that can run and win. A level that no run had cannot beat one that was measured.
    pub groups_without_choice: usize,
}

/// One group's winner against its runner-up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// The group's keys.
    pub group: String,
    /// Its different rows that can run.
    pub alternatives: usize,
    /// The row that `predict --best` keeps.
    pub winner: Contender,
    /// The fastest of the rest, but for copies of the winner.
    pub runner_up: Contender,
    /// The runner-up's time less the winner's.
    pub gap: f64,
    /// The parts of the two times, with the one that favours the winner most first. Their differences add up to `gap`.
    pub terms: Vec<TermGap>,
    /// The chance that the winner is the faster of the two when measured; `None` from a quick card.
    pub p_faster: Option<f64>,
}

/// The winner or the runner-up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contender {
    /// Which row it is.
    #[serde(flatten)]
    pub row: NamedRow,
    /// Its time.
    pub predicted: f64,
    /// The largest of the terms that compete to limit its speed.
    pub bottleneck: String,
    /// The chance that it, or a copy of it, is the fastest of its group; `None` from a quick card.
    pub p_best: Option<f64>,
}

/// One term's part of both times. A term that loses a `max` has none.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TermGap {
    /// The term; `other` for the time outside the named ones, and `correction` for what that adds.
    pub term: String,
    /// Its part of the winner's time.
    pub winner: f64,
    /// Its part of the runner-up's.
    pub runner_up: f64,
    /// `runner_up - winner`.
    pub difference: f64,
}

impl Predictions {
    /// Sets each group's winner against its runner-up. Where the model has no groups, the whole table is one.
    pub fn explain(&self, progress: &dyn Progress) -> Result<Explanation> {
        let (frame, time) = (&self.candidates.frame, |row: usize| self.rows[row].predicted);
        let mut groups = self.candidates.grouped();
        let group_count = groups.len();
        groups.iter_mut().for_each(|rows| *rows = self.contenders(rows, Chip::AsAsked));
        let with_pair = |rows: Vec<usize>| {
            let winner = *self.leaders(&rows, Chip::AsAsked).first()?;
            let identity = frame.identity(winner);
            let rest: Vec<_> = rows.iter().copied().filter(|&row| frame.identity(row) != identity).collect();
            Some((vec![winner, *self.leaders(&rest, Chip::AsAsked).first()?], rows))
        };
        let (pairs, groups): (Vec<_>, Vec<_>) = groups.into_iter().filter_map(with_pair).unzip();
        let monitor = Monitor::new(progress);
        let chances = self.resampled.as_ref().map(|fits| fits.chances_in(&pairs, &self.predictor, frame, &monitor));
        let chances = chances.transpose()?;

        let paired = frame.of_rows(&pairs.concat());
        let (mut parts, bottlenecks) = (self.predictor.split(&paired), self.predictor.bottlenecks(&paired));
        if self.predictor.is_corrected() {
            let added = pairs.iter().flatten().map(|&row| time(row) - self.rows[row].formula);
            parts.push(("correction".to_owned(), added.collect()));
        }
        let mut namer = self.namer();
        let choice = |(index, (pair, rows)): (usize, (&Vec<usize>, &Vec<usize>))| {
            let identities: Vec<_> = rows.iter().map(|&row| frame.identity(row)).collect();
            let [winner, runner_up] = [0, 1].map(|place| {
                let own = frame.identity(pair[place]);
                let copies = identities.iter().filter(|&&identity| identity == own).count();
                Contender {
                    row: namer.row(pair[place], rows),
                    predicted: time(pair[place]),
                    bottleneck: bottlenecks[2 * index + place].to_owned(),
                    p_best: self.rows[pair[place]].p_best.map(|chance| (chance * copies as f64).min(1.0)),
                }
            });
            Choice {
                group: namer.group(pair[0]),
                alternatives: identities.into_iter().collect::<foldhash::HashSet<_>>().len(),
                gap: runner_up.predicted - winner.predicted,
                terms: term_gaps(parts.iter().map(|(term, parts)| (term, parts[2 * index], parts[2 * index + 1]))),
                p_faster: chances.as_ref().map(|chances| chances[pair[0]]),
                winner,
                runner_up,
            }
        };
        let groups: Vec<_> = pairs.iter().zip(&groups).enumerate().map(choice).collect();
        Ok(Explanation { unit: self.unit().to_owned(), groups_without_choice: group_count - groups.len(), groups })
    }
}

/// Zero where two parts differ only by the rounding of the sums that they were left over from.
fn difference(winner: f64, runner_up: f64) -> f64 {
    const ROUNDING: f64 = 1e-10;
    if (runner_up - winner).abs() <= ROUNDING * winner.abs() { 0.0 } else { runner_up - winner }
}

fn term_gaps<'t>(parts: impl Iterator<Item = (&'t String, f64, f64)>) -> Vec<TermGap> {
    let gap = |(term, winner, runner_up): (&String, f64, f64)| TermGap {
        term: term.clone(),
        winner,
        runner_up,
        difference: difference(winner, runner_up),
    };
    stats::sorted_by(parts.map(gap).filter(|gap| gap.winner != 0.0 || gap.runner_up != 0.0), |gap| -gap.difference)
}

/// A chance in whole points, which never reads as certain.
fn chance(chance: f64) -> String {
    match chance {
        ..0.01 => "under 1%".to_owned(),
        ..=0.99 => format!("{:.0}%", 100.0 * chance),
        _ => "over 99%".to_owned(),
    }
}

impl Choice {
    fn sureness(&self) -> String {
        let Some((faster, best)) = self.p_faster.zip(self.winner.p_best) else {
            return "The card has no resampled fits, as from `--quick`, so it cannot say how sure this is.".to_owned();
        };
        let standing = match faster {
            _ if self.gap == 0.0 => "A tie",
            CLEAR.. => "Clear",
            LIKELY.. => "Likely",
            _ => "A close call",
        };
        let of_all = match self.alternatives {
            2 => String::new(),
            count => format!(", and the fastest of all {count} with {}", chance(best)),
        };
        format!("{standing}: it is the faster of the two with a chance of {}{of_all}.", chance(faster))
    }

    fn lines(&self, unit: &str) -> Vec<String> {
        let described = |role: &str, Contender { row, bottleneck, .. }: &Contender| {
            let limit = if bottleneck.is_empty() { String::new() } else { format!(", limited by `{bottleneck}`") };
            format!("  {role:<10} {} ({}){limit}", row.name, row.place)
        };
        let signed = |value: f64| format!("{}{}", if value > 0.0 { "+" } else { "" }, figure(value));
        let row = |name: &str, winner: f64, runner_up: f64| {
            [
                format!("    {}", text::excerpt(name.as_bytes())),
                figure(winner),
                figure(runner_up),
                signed(difference(winner, runner_up)),
            ]
        };
        let header = [&format!("    {unit}"), "winner", "runner-up", "difference"].map(str::to_owned);
        let terms = self.terms.iter().map(|gap| row(&gap.term, gap.winner, gap.runner_up));
        let sum = row("predicted", self.winner.predicted, self.runner_up.predicted);
        let outcome = match self.terms.first().filter(|_| self.gap > 0.0) {
            Some(main) => {
                let share = percent(self.gap / self.winner.predicted.abs());
                format!("The runner-up takes {share} longer, and loses most in `{}`.", main.term)
            }
            None => "The card gives both one time.".to_owned(),
        };
        vec![
            if self.group.is_empty() {
                "The model has no groups, so all rows are taken as alternatives.".to_owned()
            } else {
                self.group.clone()
            },
            described("winner", &self.winner),
            described("runner-up", &self.runner_up),
            crate::tabulate::table(std::iter::once(header).chain(terms).chain([sum]), 1),
            format!("  {outcome}"),
            format!("  {}", self.sureness()),
        ]
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = text::excerpt(self.unit.as_bytes());
        let mut blocks: Vec<_> = self.groups.iter().map(|choice| choice.lines(&unit).join("\n")).collect();
        if self.groups_without_choice > 0 {
            let count = counted(self.groups_without_choice, "group");
            blocks.push(format!(
                "In {count}, fewer than two alternatives can run and win, so there is no choice to explain."
            ));
        }
        writeln!(f, "{}", blocks.join("\n\n").replace(|c: char| c.is_control() && c != '\n', " "))
    }
}
