//! A comparison in words and tables, for a terminal or a pull request.

use std::fmt;

use super::comparison::Diff;
use super::figures::{Change, Reading, Verdict};
use super::scores::{MetricChange, Regression};
use super::times::{Statistic, TimeChange};
use super::winners::{WinnerChange, Winners};
use crate::text::{counted, excerpt, figure, interval_or_limit, list, percent};

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    Markdown,
}

impl Style {
    /// A user's text. In Markdown it is code, where it can make no link, mention or new cell.
    fn quoted(self, text: &str) -> String {
        let text = excerpt(text.as_bytes());
        match self {
            _ if text.is_empty() => text,
            Self::Plain => text,
            Self::Markdown => format!("`{}`", text.replace('`', "'").replace("\\|", "\\ |").replace('|', "\\|")),
        }
    }

    fn strong(self, text: &str) -> String {
        if self == Self::Markdown { format!("**{text}**") } else { text.to_owned() }
    }

    /// Nothing where there are no rows.
    fn table<const N: usize>(self, header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Option<String> {
        let mut rows = rows.peekable();
        rows.peek()?;
        let header = header.map(str::to_owned);
        Some(match self {
            Self::Plain => crate::tabulate::table(std::iter::once(header).chain(rows), N),
            Self::Markdown => {
                let rule = std::array::from_fn(|_| "---".to_owned());
                let lines = [header, rule].into_iter().chain(rows).map(|row| format!("| {} |", row.join(" | ")));
                lines.collect::<Vec<_>>().join("\n")
            }
        })
    }

    fn changes(self, title: &str, changes: &[Change]) -> Option<String> {
        let row = |change: &Change| {
            let both = change.old.as_ref().zip(change.new.as_ref());
            let verdict = match change.verdict {
                Verdict::Moved => &self.strong("moved"),
                Verdict::WithinInterval => "within its interval",
                Verdict::Undetermined => "undetermined",
                Verdict::Same if both.is_some_and(|(old, new)| old.status == new.status) => return None,
                Verdict::Same => "same value",
                Verdict::Added => "only in the new card",
                Verdict::Removed => "only in the old card",
                Verdict::OtherUnit => "in another unit",
            };
            let ratio = both.filter(|_| change.verdict != Verdict::OtherUnit);
            let ratio = ratio.map(|(old, new)| (new.value - old.value) / old.value.abs());
            let [old, new] = [&change.old, &change.new].map(|side| side.as_ref().map(reading).unwrap_or_default());
            Some([self.quoted(&change.name), old, new, signed(ratio), verdict.to_owned()])
        };
        let mut changes: Vec<_> = changes.iter().collect();
        changes.sort_by_key(|change| change.verdict != Verdict::Moved);
        self.table([title, "Old", "New", "Change", "Verdict"], changes.into_iter().filter_map(row))
    }

    fn winners(self, winners: &Winners) -> [Option<String>; 2] {
        let mut summary =
            format!("The winner changed in {} of {}.", winners.changed.len(), counted(winners.groups, "group"));
        summary += &format!(" Predicted times changed by {} on average.", percent(winners.mean_change));
        if let Some([old, new]) = winners.regret {
            summary += &format!(" Regret on the table went from {} to {}.", percent(old), percent(new));
        }
        if let Some([old, new]) = winners.error {
            summary += &format!(" Mean error went from {} to {}.", percent(old), percent(new));
        }
        if winners.unpriced_rows > 0 {
            summary +=
                &format!(" Left out {} that a filter or a failure excludes.", counted(winners.unpriced_rows, "row"));
        }
        if winners.unshared_rows > 0 {
            summary += &format!(" Left out {} that only one card prices.", counted(winners.unshared_rows, "row"));
        }
        let row = |change: &WinnerChange| {
            let [group, old, new] = [&change.group, &change.old.name, &change.new.name].map(|text| self.quoted(text));
            let verdict = if change.is_tie { "tie".to_owned() } else { self.strong("moved") };
            [group, old, new, signed(change.cost), signed(Some(change.predicted_cost)), verdict]
        };
        let header = ["Group", "Old winner", "New winner", "Measured time", "Predicted time", "Verdict"];
        [Some(summary), self.table(header, winners.changed.iter().map(row))]
    }
}

fn signed(fraction: Option<f64>) -> String {
    match fraction.filter(|fraction| fraction.is_finite()) {
        Some(fraction) if fraction >= 0.0 => format!("+{}", percent(fraction)),
        other => percent(other),
    }
}

fn reading(reading: &Reading) -> String {
    let range = interval_or_limit(reading.low, reading.high);
    let range = if range.is_empty() { range } else { format!(" ({range})") };
    format!("{}{range} {}", figure(reading.value), reading.status).trim_end_matches(" fitted").to_owned()
}

fn metric(metric: &MetricChange) -> Option<[String; 4]> {
    let is_share = !metric.name.ends_with("kendall_tau");
    let shown =
        |value: Option<f64>| value.filter(|_| !is_share).map_or_else(|| percent(value), |tau| format!("{tau:.3}"));
    let change = metric.old.zip(metric.new).map_or("n/a".to_owned(), |(old, new)| match is_share {
        true => format!("{:+.1} points", 100.0 * (new - old)),
        false => format!("{:+.3}", new - old),
    });
    let (old, new) = (shown(metric.old), shown(metric.new));
    (old != new).then(|| [metric.name.clone(), old, new, change])
}

fn regression(Regression { name, old, new, allowed }: &Regression) -> String {
    let name = if *name == "mape" { "mean error" } else { name };
    format!(
        "Its {name} rose from {} to {}. Up to {} would have passed.",
        percent(*old),
        percent(*new),
        percent(*allowed)
    )
}

fn moved_times(TimeChange { on_table, on_examples, statistic, change, allowed, .. }: &TimeChange) -> String {
    let [change, allowed] = [*change, *allowed].map(percent);
    let by = match statistic {
        Statistic::Mean => format!("by {change} in the geometric mean"),
        Statistic::Shift => format!("by {change} in one direction"),
        Statistic::Largest => format!("by up to {change}"),
    };
    let rows = match (on_table, on_examples) {
        (true, _) => "",
        (_, true) => " on the cards' example runs",
        _ => " on random rows in the measured ranges",
    };
    format!("The predicted times differ {by}{rows}.\nThe cards' own errors explain up to {allowed}.")
}

impl Diff {
    /// The comparison as Markdown, for a pull request.
    pub fn to_markdown(&self) -> String {
        self.render(Style::Markdown)
    }

    fn headline(&self) -> String {
        let counts = self.moved().into_iter().zip(["coefficient", "hardware figure", "winner"]);
        let moved: Vec<_> = counts.filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun)).collect();
        // Where something else moved, that is the cause of the predictions' moving.
        let moved =
            if moved.is_empty() && self.predictions_moved() { vec!["the predictions".to_owned()] } else { moved };
        match self.coefficients.iter().chain(&self.hardware).any(Change::is_unpaired) {
            _ if self.is_worse() && moved.is_empty() => "The new card is clearly worse.".to_owned(),
            _ if self.is_worse() => {
                format!("The new card is clearly worse, and {} moved.", moved.join(", "))
            }
            _ if !moved.is_empty() => format!("The cards differ: {} moved.", moved.join(", ")),
            _ if self.differs() => "The cards differ.".to_owned(),
            _ if !self.is_equivalent() => "The cards' predictions cannot be compared.".to_owned(),
            _ if self.can_price != [true; 2] => "No figure that the runs determine has moved.".to_owned(),
            true => "The cards predict alike, and nothing that they share has moved.".to_owned(),
            false => "The cards are equivalent.".to_owned(),
        }
    }

    /// What differs in one kind of runs, a sentence a line.
    fn remarks(&self, style: Style) -> Vec<String> {
        let mut lines = Vec::new();
        if self.has_correction[0] != self.has_correction[1] {
            lines.push(format!(
                "Only the {} card has a correction.",
                if self.has_correction[0] { "old" } else { "new" }
            ));
        }
        lines.extend(self.regressions.iter().map(regression));
        lines.extend(self.predictions.iter().filter(|predictions| predictions.moved).map(moved_times));
        lines.extend(self.verdicts());
        if self.can_price != [true; 2] {
            lines.push("A card of your own code cannot price, so the predictions were not compared.".to_owned());
        }
        let [old, new] =
            [0, 1].map(|card| format!("{} ({})", style.quoted(&self.names[card]), counted(self.runs[card], "run")));
        let inputs = match &self.inputs_changed[..] {
            [] => "Same runs, model and settings".to_owned(),
            changed => format!("Changed: {}", changed.join(", ")),
        };
        lines.push(format!("Old: {old}. New: {new}. {inputs}."));
        lines
    }

    fn verdicts(&self) -> Option<String> {
        let [before, after] = self.grades;
        (before != after).then(|| format!("The verdict went from {before} to {after}."))
    }

    fn render(&self, style: Style) -> String {
        let mut lead = vec![style.strong(&self.headline())];
        lead.extend(if self.kinds.is_empty() { self.remarks(style) } else { Vec::from_iter(self.verdicts()) });
        let lists = [
            ("Kinds of runs that only the old card has", &self.kinds_lost),
            ("Kinds of runs that only the new card has", &self.kinds_gained),
            ("Tables of those kinds, which were left out", &self.tables_left_out),
        ];
        for (what, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
            lead.push(format!("{what}: {}.", list(names.iter().map(|name| style.quoted(name)), usize::MAX)));
        }
        let mut blocks = vec![
            Some(lead.join("\n")),
            style.changes("Coefficient", &self.coefficients),
            style.changes("Hardware figure", &self.hardware),
        ];
        for (name, kind) in self.each_kind() {
            let title = name.map(|name| style.strong(&format!("Runs of {}", style.quoted(name))));
            blocks.push(title.map(|title| format!("{title}\n{}", kind.remarks(style).join("\n"))));
            blocks.push(style.table(["Metric", "Old", "New", "Change"], kind.metrics.iter().filter_map(metric)));
            blocks.extend(kind.winners.iter().flat_map(|winners| style.winners(winners)));
        }
        blocks.into_iter().flatten().collect::<Vec<_>>().join("\n\n") + "\n"
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Style::Plain))
    }
}
