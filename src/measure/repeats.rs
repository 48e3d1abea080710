//! What the repeats of each plan show, and which plans must be measured again before they are trusted.

use indexmap::IndexMap;

use super::origin::Agreeing;
use super::stored::StoredRun;
use crate::calibration::failures::EXACT_FAILURES;
use crate::read::candidates::Candidates;
use crate::read::time::Attempt;
use crate::stats;

/// Two timings agree if the slower is within this factor, which ordinary noise on a quiet machine is.
pub(super) const AGREEMENT: f64 = 1.05;
/// A plan that leads its group by this factor may well have had a lucky timing.
const SUSPICIOUS_LEAD: f64 = 1.25;
/// While a search still improves, a repeat would be wasted. So a leader must first outlast this many plans of its group.
const PATIENCE: usize = 5;
/// Repeats that match show a command to be exact once they have this many digits in all. A coarse clock matches by chance.
const EXACT_DIGITS: usize = 3;
/// At most one in this many runs is kept back for the end.
const RESERVED_ONE_IN: usize = 3;

/// The runs of one plan.
#[derive(Default)]
pub(super) struct Tally {
    /// Its row among the candidates, if it can be run again.
    candidate: Option<usize>,
    /// Each time with its row in the file, from the fastest.
    times: Vec<(f64, usize)>,
    failures: usize,
    /// Whether a failure names a cause that will recur.
    cannot_run: bool,
}

impl Tally {
    /// The time that it is judged by, and its row: the median, or the slower of the middle two.
    pub fn typical(&self) -> (f64, usize) {
        self.times[self.times.len() / 2]
    }

    fn time(&self) -> f64 {
        self.typical().0
    }

    fn spread(&self) -> f64 {
        self.times[self.times.len() - 1].0 / self.times[0].0
    }

    fn is_confirmed(&self) -> bool {
        self.times.len() > 2 || self.times.len() == 2 && self.spread() <= AGREEMENT
    }
}

/// The fastest plan of a group.
struct Leader<'t> {
    tally: &'t Tally,
    /// The runner-up's time over its own.
    lead: f64,
    /// How many plans of the group were first timed after it.
    outlasted: usize,
}

pub(super) struct Repeats {
    /// The plans that have a time, by group, each in the order of its first run.
    groups: IndexMap<u64, Vec<Tally>>,
    never_ran: Vec<Tally>,
}

impl Repeats {
    /// `runs` are read from the file whose rows are `stored`.
    pub fn new(runs: &Candidates, stored: &[StoredRun], agreeing: &[Agreeing]) -> Self {
        let (mut plans, lasting) = (IndexMap::<_, Tally>::new(), runs.lasting_failures());
        for (run, &attempt) in runs.attempts.iter().enumerate().filter(|(_, attempt)| **attempt != Attempt::Untried) {
            let row = runs.input_row(run).row;
            let tally = plans.entry((runs.groups[run], stored[row].plan, runs.origins[run].block)).or_default();
            tally.candidate = tally.candidate.or(stored[row].candidate);
            tally.times.extend(attempt.time().map(|time| (time, row)));
            tally.failures += usize::from(attempt == Attempt::Failed);
            tally.cannot_run |= lasting[run];
        }
        let mut this = Self { groups: IndexMap::new(), never_ran: Vec::new() };
        for ((group, plan, _), mut tally) in plans {
            for repeat in agreeing.iter().filter(|repeat| repeat.plan == plan) {
                match repeat.ratio {
                    Some(ratio) => tally.times.extend(tally.times.first().map(|&(time, row)| (time * ratio, row))),
                    None => tally.failures += 1,
                }
            }
            tally.times.sort_by(|a, b| a.0.total_cmp(&b.0));
            if tally.times.is_empty() { &mut this.never_ran } else { this.groups.entry(group).or_default() }
                .push(tally);
        }
        this
    }

    /// The same for a campaign that names no best plan, and so has none to confirm.
    pub fn without_leaders(self) -> Self {
        Self { groups: IndexMap::new(), ..self }
    }

    fn repeated(&self) -> impl Iterator<Item = &Tally> {
        self.groups.values().flatten().filter(|tally| tally.times.len() > 1)
    }

    fn is_noisy(&self) -> bool {
        self.repeated().any(|tally| tally.spread() > 1.0)
    }

    fn is_exact(&self) -> bool {
        let digits = |tally: &Tally| tally.time().to_string().replace('.', "").trim_start_matches('0').len();
        !self.is_noisy()
            && self.repeated().map(|tally| digits(tally) * (tally.times.len() - 1)).sum::<usize>() >= EXACT_DIGITS
    }

    /// From the widest lead down, in the groups that have at least `least` plans.
    fn leaders_among(&self, least: usize) -> Vec<Leader<'_>> {
        let leaders = self.groups.values().filter(|plans| plans.len() >= least).map(|plans| {
            let order = stats::sorted_by(0..plans.len(), |&plan| plans[plan].time());
            let (tally, outlasted) = (&plans[order[0]], plans.len() - 1 - order[0]);
            Leader { tally, lead: order.get(1).map_or(1.0, |&second| plans[second].time() / tally.time()), outlasted }
        });
        stats::sorted_by(leaders.filter(|leader| leader.tally.candidate.is_some()), |leader| -leader.lead)
    }

    /// A group of one plan has no choice to get wrong.
    fn leaders(&self) -> Vec<Leader<'_>> {
        self.leaders_among(2)
    }

    /// The plans whose two timings disagree, where the faster would lead the group.
    fn undecided(&self) -> impl Iterator<Item = usize> {
        self.groups.values().flat_map(|plans| {
            let best = fastest(plans.iter()).map_or(0.0, Tally::time);
            let is_open =
                move |tally: &&Tally| tally.times.len() == 2 && !tally.is_confirmed() && tally.times[0].0 < best;
            plans.iter().filter(is_open).filter_map(|tally| tally.candidate)
        })
    }

    /// The candidates to time again in the middle of a search, which a lucky timing would lead astray.
    pub fn due(&self) -> Vec<usize> {
        let is_first = self.repeated().next().is_none();
        let is_due = |leader: &Leader| {
            !leader.tally.is_confirmed() && leader.outlasted >= PATIENCE && (is_first || leader.lead > SUSPICIOUS_LEAD)
        };
        let leaders = self.leaders().into_iter().take(if self.is_noisy() { usize::MAX } else { 1 }).filter(is_due);
        self.undecided().chain(leaders.filter_map(|leader| leader.tally.candidate)).collect()
    }

    /// The candidates to time again before the best are named. Of an exact command, that is only the widest lead.
    /// A group's only plan counts if there are runs to spare.
    pub fn owed(&self, can_spare: bool) -> Vec<usize> {
        let [judged, at_once] = [!self.is_exact(), self.is_noisy()].map(|is_all| if is_all { usize::MAX } else { 1 });
        let leaders = self.leaders_among(if can_spare { 1 } else { 2 });
        let unconfirmed = leaders.into_iter().take(judged).filter(|leader| !leader.tally.is_confirmed());
        self.undecided().chain(unconfirmed.take(at_once).filter_map(|leader| leader.tally.candidate)).collect()
    }

    /// The best use of a last run that nothing is owed to. A new plan could not be confirmed.
    pub fn last_run(&self) -> Option<usize> {
        self.leaders().into_iter().min_by_key(|leader| leader.tally.times.len())?.tally.candidate
    }

    /// How many of `total` runs to keep for what is owed: two for each leader, and two for one that is displaced.
    pub fn reserve(&self, total: usize) -> usize {
        let unconfirmed = self.leaders().iter().filter(|leader| !leader.tally.is_confirmed()).count();
        if self.is_exact() { 1 } else { 2 * unconfirmed + 2 }.min(total / RESERVED_ONE_IN)
    }

    /// How many runs may be made beyond a `total` that measuring every candidate used up: enough for a lucky leader and the next.
    pub fn most_beyond(total: usize) -> usize {
        (total / RESERVED_ONE_IN).max(4)
    }

    /// The candidates that one failure alone rules out, or only a cell such as `N/A`.
    pub fn failed_once(&self) -> impl Iterator<Item = usize> {
        let is_flaky = self.is_noisy() || self.groups.values().flatten().any(|tally| tally.failures > 0);
        let repeated = self.never_ran.iter().filter(|tally| tally.failures > 1).count();
        let once = self.never_ran.iter().filter(|tally| tally.failures == 1 && !tally.cannot_run);
        let most = if is_flaky { usize::MAX } else { EXACT_FAILURES.saturating_sub(repeated) };
        let unmeasured = self.never_ran.iter().filter(|tally| tally.failures == 0);
        once.filter_map(|tally| tally.candidate).take(most).chain(unmeasured.filter_map(|tally| tally.candidate))
    }

    /// How many plans of a group have a time.
    pub fn plans_in(&self, group: u64) -> usize {
        self.groups[&group].len()
    }

    /// By group, its best plan and whether that is confirmed. A plan that is not gives way to one that is, unless it is
    /// faster by more than the noise of repeats.
    pub fn best(&self) -> impl Iterator<Item = (u64, &Tally, bool)> {
        let spreads = stats::sorted_by(self.repeated().map(Tally::spread), |&spread| spread);
        // Both plans' timings vary, and one spread may be that of a lucky timing.
        let noise = spreads.get(spreads.len().saturating_sub(1) / 2).map_or(1.0, |spread| spread.powi(2));
        let is_exact = self.is_exact();
        self.groups.iter().filter_map(move |(&group, plans)| {
            let leader = fastest(plans.iter())?;
            let confirmed = fastest(plans.iter().filter(|tally| tally.is_confirmed()));
            let confirmed = confirmed.filter(|tally| tally.time() <= leader.time() * noise.min(SUSPICIOUS_LEAD));
            Some((group, confirmed.unwrap_or(leader), confirmed.is_some() || is_exact))
        })
    }
}

fn fastest<'t>(plans: impl Iterator<Item = &'t Tally>) -> Option<&'t Tally> {
    plans.min_by(|a, b| a.time().total_cmp(&b.time()))
}
