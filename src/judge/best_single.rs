//! The baseline that needs no model: always choose the alternative that was best on the training problems.

use foldhash::HashMap;

use crate::model::frame::hash_of;
use crate::runs::fit_input::FitInput;
use crate::runs::selection::{Member, Selection};
use crate::stats;

/// The alternatives of some runs, by `id`, each with its mean time over its group's best.
pub(super) struct MeanSlowdowns(HashMap<u64, f64>);

impl MeanSlowdowns {
    pub fn new(input: &FitInput) -> Self {
        let training = Selection::all(&input.runs);
        let time = |member: &Member| input.runs.times[member.run as usize];
        let slowdowns = || {
            let contests = training.groups().filter(|group| group.len() > 1);
            contests.flat_map(|group| group.iter().map(|member| (member.run as usize, time(member) / time(&group[0]))))
        };
        // Each starts with one typical result, so that a single lucky group does not make a winner.
        let typical = stats::mean(slowdowns().map(|(_, slowdown)| slowdown)).unwrap_or(1.0);
        let mut totals = HashMap::<_, (f64, f64)>::default();
        for (run, slowdown) in slowdowns() {
            let (sum, count) = totals.entry(id_of(input, run)).or_insert((typical, 1.0));
            (*sum, *count) = (*sum + slowdown, *count + 1.0);
        }
        Self(totals.into_iter().map(|(id, (sum, count))| (id, sum / count)).collect())
    }

    /// What ranks each run, best first. An alternative that training never saw ranks last.
    pub fn rank(&self, input: &FitInput, runs: &[usize]) -> Vec<f64> {
        runs.iter().map(|&run| self.0.get(&id_of(input, run)).copied().unwrap_or(f64::INFINITY)).collect()
    }
}

fn id_of(input: &FitInput, run: usize) -> u64 {
    hash_of(&input.model.id, |column| input.runs.frame.values[column][run])
}

/// Whether most groups offer a choice between alternatives that other groups have too. `ranks` is by run.
pub(super) fn alternatives_recur(input: &FitInput, ranks: &[f64], runs: &Selection) -> bool {
    let has_known_choice = |group: &&[Member]| {
        let known = group.iter().map(|member| member.run as usize).filter(|&run| ranks[run].is_finite());
        let mut ids = known.map(|run| id_of(input, run));
        ids.next().is_some_and(|first| ids.any(|id| id != first))
    };
    let contests = || runs.groups().filter(|group| group.len() > 1);
    input.runs.group_count() > 1 && 2 * contests().filter(has_known_choice).count() > contests().count()
}
