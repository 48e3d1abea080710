//! What a finishing run changes, all at once.

use foldhash::{HashMap, HashSet};

use super::look::Look;
use super::origin::Origin;
use super::run_file::RunFile;
use super::stored::StoredRun;
use super::streak::Streak;
use crate::progress::Finished;

/// Why a candidate is run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// The caller asked for it, and whatever it tells is stored.
    Asked,
    /// A campaign measures it for the first time, or again.
    First,
    Repeat,
    /// A repeat that the budget has no room for. It is stored only if it disagrees with the plan's run.
    Beyond,
    /// It is known to run, and tests the command after failures. Its time is kept if the budget has room.
    Check {
        is_kept: bool,
    },
}

/// A candidate that is being measured.
#[derive(Clone, Copy)]
pub(super) struct Job {
    pub row: usize,
    pub purpose: Purpose,
    /// How many runs had failed when it began, and how many had ended in any way.
    pub failures_before: usize,
    pub ended_before: usize,
}

pub(super) struct State {
    pub file: RunFile,
    /// The file's rows.
    pub stored: Vec<StoredRun>,
    /// What made them, as it is known and as it is saved.
    pub origin: Origin,
    pub saved_origin: Origin,
    pub pending: Vec<Job>,
    /// Jobs that were preempted and wait to be made again, and how often each candidate has been.
    pub preempted: Vec<Job>,
    pub preemptions: HashMap<usize, usize>,
    pub streak: Streak,
    /// How many runs have ended since it was opened.
    pub ended: usize,
    /// How many repeats have begun beyond the budget.
    pub beyond: usize,
    /// How many candidates the last choice passed over, as likely to fail.
    pub put_off: usize,
    /// The runs that have not been reported, each with any index among the file's rows. Their times are not read yet.
    pub unreported: Vec<(Option<usize>, Finished)>,
    /// The notes that are still to give, and all that there have been.
    pub notes: (Vec<String>, HashSet<String>),
    pub has_chosen: bool,
    pub last_look: Option<Look>,
}

impl State {
    pub fn new(file: RunFile, origin: Origin, saved_origin: Origin) -> Self {
        Self {
            file,
            stored: Vec::new(),
            origin,
            saved_origin,
            pending: Vec::new(),
            preempted: Vec::new(),
            preemptions: HashMap::default(),
            streak: Streak::default(),
            ended: 0,
            beyond: 0,
            put_off: 0,
            unreported: Vec::new(),
            notes: Default::default(),
            has_chosen: false,
            last_look: None,
        }
    }

    /// Keeps a note for the user, unless it was given already.
    pub fn note(&mut self, note: String) {
        let (waiting, known) = &mut self.notes;
        waiting.extend(known.insert(note.clone()).then_some(note));
    }

    pub fn start(&mut self, row: usize, purpose: Purpose) -> usize {
        self.pending.push(Job { row, purpose, failures_before: self.streak.seen, ended_before: self.ended });
        row
    }

    /// Starts up to `count` of the jobs that were preempted.
    pub fn restart(&mut self, count: usize) -> Vec<usize> {
        let jobs: Vec<_> = self.preempted.drain(..count.min(self.preempted.len())).collect();
        jobs.into_iter().map(|job| self.start(job.row, job.purpose)).collect()
    }

    pub fn is_pending(&self, row: usize) -> bool {
        self.pending.iter().chain(&self.preempted).any(|job| job.row == row)
    }

    /// The file's runs, with the failures that are held back.
    pub fn runs(&self) -> usize {
        self.file.runs + self.streak.held.len()
    }

    /// The candidates that have had a run.
    pub fn taken(&self) -> impl Iterator<Item = usize> {
        let stored = self.stored.iter().filter(|run| run.is_run).filter_map(|run| run.candidate);
        stored.chain(self.streak.held.iter().map(|failure| failure.candidate))
    }

    /// A candidate that is known to run: the quickest, of those that have not failed a check.
    pub fn known_to_run(&self) -> Option<usize> {
        let ran = self.stored.iter().filter_map(|run| run.candidate.zip(run.number));
        let checks = |row: usize| self.streak.failed_checks.iter().filter(|&&other| other == row).count();
        ran.min_by(|a, b| checks(a.0).cmp(&checks(b.0)).then(a.1.total_cmp(&b.1))).map(|(row, _)| row)
    }

    /// The least and greatest stored time of a candidate, or else of all.
    pub fn earlier_times(&self, candidate: Option<usize>) -> Option<[f64; 2]> {
        let range = |is_any: bool| {
            let runs = self.stored.iter().filter(|run| is_any || candidate.is_some() && run.candidate == candidate);
            runs.filter_map(|run| run.number).map(|time| [time; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
        };
        range(false).or_else(|| range(true))
    }
}
