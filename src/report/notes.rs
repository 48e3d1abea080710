//! What else the page says of each run: whether it was picked, and the findings and hardware figures that rest on it.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::picks::Pick;
use super::prediction::Prediction;
use super::study::Study;
use crate::calibration::wording::origins;
use crate::runs::origin::Origin;

pub(super) struct Notes<'s> {
    study: &'s Study<'s>,
    /// When held out and by the card, each by its group's first run.
    picks: [HashMap<usize, &'s Pick>; 2],
    /// By a row's table and position.
    of_rows: HashMap<(u32, u32), BTreeSet<String>>,
}

impl<'s> Notes<'s> {
    pub fn new(study: &'s Study) -> Self {
        let (all, mut of_rows) = (&study.calibration.data, HashMap::<_, BTreeSet<_>>::default());
        let mut add = |row: Origin, note: String| of_rows.entry((row.table, row.position)).or_default().insert(note);
        for finding in &study.card.findings {
            for row in finding.detail.iter().flat_map(|detail| origins(all, detail)) {
                add(row, finding.kind.to_string());
            }
        }
        for (figure, runs) in &study.calibration.limited_runs {
            runs.iter().for_each(|&run| _ = add(all.runs().origin(run), format!("limited by {figure}")));
        }
        let by_group = |by| study.picks(by).iter().map(|pick| (pick.fastest(), pick)).collect();
        Self { study, picks: [Prediction::HeldOut, Prediction::Card].map(by_group), of_rows }
    }

    /// Those that findings and figures give to any of a run's repeats.
    fn of_repeats(&self, run: usize) -> BTreeSet<&String> {
        let rows =
            self.study.data.runs().repeats(run).iter().map(|repeat| (repeat.origin.table, repeat.origin.position));
        rows.filter_map(|row| self.of_rows.get(&row)).flatten().collect()
    }

    pub fn of_run(&self, run: usize) -> String {
        let (study, runs) = (self.study, self.study.data.runs());
        let fastest = runs.group(runs.group_of(run)).start;
        let [held_out, card] = self.picks.each_ref().map(|picks| {
            let pick = picks.get(&fastest).filter(|pick| pick.includes(run))?;
            Some(match (pick.picked.len(), study.is_wrong(pick)) {
                (1, true) => "wrong pick",
                (1, false) => "pick",
                (_, true) => "tied wrong pick",
                (_, false) => "tied pick",
            })
        });
        let notes = [
            card.map(str::to_owned),
            held_out.map(|note| format!("held-out {note}")),
            (self.picks[1].contains_key(&fastest) && runs.times[fastest] == runs.times[run])
                .then(|| "fastest".to_owned()),
            Some(runs.repeats(run).len()).filter(|&rows| rows > 1).map(|rows| format!("{rows} repeats")),
        ];
        notes.into_iter().flatten().chain(self.of_repeats(run).into_iter().cloned()).collect::<Vec<_>>().join(", ")
    }
}
