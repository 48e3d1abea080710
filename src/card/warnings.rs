//! What to distrust among a table's predictions.

use super::{Card, Measured, Predictions};
use crate::assess::first_few;
use crate::model::Lowered;
use crate::text::{self, counted, figure};
use crate::{Finding, FindingKind, Status};

/// A row leans on a coefficient that gives over this share of its time.
const LEANS: f64 = 0.05;

impl Predictions {
    /// `spreads` are the rows' log spreads over resampled fits, where the card has them.
    pub(super) fn warnings(&self, card: &Card, spreads: Option<&[f64]>) -> Vec<Finding> {
        [self.out_of_range(card), self.leaning(card, spreads)].into_iter().flatten().collect()
    }

    /// One warning from causes that each have their rows.
    fn warning(
        &self,
        kind: FindingKind,
        mut causes: Vec<(String, Vec<usize>)>,
        wording: impl Fn(String, String) -> String,
    ) -> Option<Finding> {
        causes.retain(|(_, rows)| !rows.is_empty());
        let rows: std::collections::BTreeSet<_> = causes.iter().flat_map(|(_, rows)| rows).collect();
        rows.first()?;
        let listed =
            first_few(&causes, |(cause, rows)| format!("{cause}, first at {}", self.candidates.place(rows[0])));
        Some(
            Finding::new(kind, wording(counted(rows.len(), "row"), listed))
                .at(rows.into_iter().map(|&row| self.candidates.place(row))),
        )
    }

    fn out_of_range(&self, card: &Card) -> Option<Finding> {
        let frame = &self.candidates.frame;
        let causes = card.ranges.iter().filter_map(|(name, measured)| {
            let column = self.model.column(name)?;
            let (values, rows) = (&frame.values[column], 0..frame.rows);
            Some(match measured {
                Measured::Range([least, most]) => (
                    format!("`{name}` was measured from {} to {}", figure(*least), figure(*most)),
                    rows.filter(|&row| !(least..=most).contains(&&values[row])).collect(),
                ),
                Measured::Levels(seen) => {
                    let is_seen = |level: &Vec<u8>| {
                        seen.iter().any(|seen| seen.eq_ignore_ascii_case(&String::from_utf8_lossy(level)))
                    };
                    let is_seen: Vec<_> = frame.levels[column].iter().map(is_seen).collect();
                    let unseen = rows.filter(|&row| is_seen.get(values[row] as usize) == Some(&false));
                    (format!("`{name}` was measured at {}", text::list(seen, 6)), unseen.collect())
                }
            })
        });
        self.warning(FindingKind::OutOfRange, causes.collect(), |rows, causes| {
            format!(
                "The values of {rows} are outside the measured range: {causes}. Their times are extrapolated; measure some such runs."
            )
        })
    }

    fn leaning(&self, card: &Card, spreads: Option<&[f64]>) -> Option<Finding> {
        let (frame, applied) = (&self.candidates.frame, &self.applied);
        let mut lowered = Lowered::new(&self.model, &frame.levels);
        let slopes = lowered.graph.gradient(lowered.prediction, lowered.params);
        let causes = applied.places.iter().enumerate().filter_map(|(index, place)| {
            let status = place.map_or(Status::Unexercised, |place| card.coefficients[place].status);
            (!status.is_determined()).then_some(())?;
            let slopes = lowered.evaluate(&[slopes[index]], &applied.values, frame).swap_remove(0);
            // Partners' errors cancel in rows like the runs, and the resampled fits show where they do.
            let leans = |row: &usize| {
                let cancels = status != Status::Unexercised && spreads.is_some_and(|spreads| spreads[*row] < LEANS);
                (slopes[*row] * applied.values[index]).abs() > LEANS * self.rows()[*row].predicted && !cancels
            };
            Some((
                format!("`{}` is {status}", applied.coefficients[index].name),
                (0..frame.rows).filter(leans).collect(),
            ))
        });
        self.warning(FindingKind::Undetermined, causes.collect(), |rows, causes| {
            format!("The times of {rows} lean on undetermined coefficients: {causes}. `calibrate suggest` picks runs that would settle them.")
        })
    }
}
