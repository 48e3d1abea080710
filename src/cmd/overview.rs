//! Several cards on one screen.

use crate::tabulate::table;
use calibrate::internal::text::percent;
use calibrate::{Card, Grade};

use super::output::wrapped;

/// A row for each card. Below come the reasons for holding any back that no warning gives.
pub fn of(cards: &[&Card]) -> String {
    let header = ["", "verdict", "runs", "held-out regret", "mean error", "constants to quote", "hardware figures"];
    let rows = std::iter::once(header.map(str::to_owned)).chain(cards.iter().copied().flat_map(rows));
    let lines = std::iter::once(table(rows, 2)).chain(cards.iter().copied().filter_map(reason));
    lines.map(|line| line + "\n").collect()
}

/// A joint card's runs and scores are in a row for each kind.
fn rows(card: &Card) -> Vec<[String; 7]> {
    let mut rows = vec![row(card)];
    if card.is_joint() {
        rows[0][2..5].fill(String::new());
        for (name, kind) in card.each_kind() {
            let mut own = row(&Card { name: format!("  {name}"), ..kind });
            own[5..].fill(String::new());
            rows.push(own);
        }
    }
    rows
}

fn row(card: &Card) -> [String; 7] {
    let scores = card.metrics.held_out.as_ref().map(|held| held.scores);
    let [regret, error] = [scores.and_then(|scores| scores.regret), scores.and_then(|scores| scores.mape)];
    let share = |(some, all): (usize, usize)| if all == 0 { String::new() } else { format!("{some} of {all}") };
    let figures = card.hardware.values().filter(|figure| figure.is_determined()).count();
    [
        card.name.replace(char::is_control, " "),
        card.verdict.grade.to_string(),
        card.runs.used.to_string(),
        regret.map(percent).unwrap_or_default(),
        error.map(percent).unwrap_or_default(),
        share((card.quotable(), card.determined().1)),
        share((figures, card.hardware.len())),
    ]
}

fn reason(card: &Card) -> Option<String> {
    let deciding = card.verdict.reasons.first().filter(|_| card.verdict.grade != Grade::Accept)?;
    let is_warned_of = card.warnings().any(|finding| finding.headline == *deciding);
    (!is_warned_of).then(|| wrapped(&format!("{}: ", card.name), 4, deciding))
}
