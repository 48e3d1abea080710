//! The page's account of what to measure next.

use maud::{Markup, html};

use super::axis::extent;
use super::hover::Hovers;
use super::html::{badge, prose, table};
use super::leverage::{Change, Leverage, Prober};
use super::study::Study;
use crate::card::remark::Weight;
use crate::judge::estimate::{Estimate, Status};
use crate::judge::hardware::LEAST_RUNS;
use crate::model::column::ColumnKind;
use crate::model::definition::Name;
use crate::parallel;
use crate::text::{self, counted, figure};

/// The coefficients that get a line.
const MOST_LINES: usize = 100;

pub(super) fn section(study: &Study) -> Option<Markup> {
    let (card, model) = (study.card, study.data.model());
    let open: Vec<_> =
        card.coefficients.iter().enumerate().filter(|(_, (_, own))| !own.status.is_determined()).collect();
    // The advice is on single runs, and a total is none.
    if open.is_empty() || !model.has_formula() || card.runs.totals.is_some() {
        return None;
    }
    // A peak or a clock that the table states once describes the chip, and is no choice of a run.
    let is_stated_once = |column: usize| {
        let values = &study.data.runs().frame.values[column];
        let is_constant = values.iter().all(|&value| value == values[0]) && values[0] != 0.0;
        let is_in_table = study.data.bound.0[0].has_column(column);
        is_constant
            && !model.columns[column].has_levels()
            && (!is_in_table || model.peak_columns().any(|peak| peak.column == column))
    };
    let prober = Prober::new(card, study.predictor, &study.data.runs().frame, |column| !is_stated_once(column));
    let shown = &open[..open.len().min(MOST_LINES)];
    let found = parallel::map(shown.iter(), |&(index, (_, estimate))| prober.leverage(index, estimate));
    let mut adviser = Adviser { study, hovers: Hovers::new(study) };
    let rows = html! { @for (&(index, (name, estimate)), leverage) in shown.iter().zip(&found) {
        @let [advice, reason] = adviser.advice(index, estimate, leverage);
        tr {
            td.key { code { (name) } }
            td { (badge(if estimate.status == Status::Unexercised { Weight::Note } else { Weight::Check }, estimate.status.to_string())) }
            td.wide { (prose(&advice)) small { (prose(&reason)) } }
        }
    } };
    let runs = match &study.data.bound.0[..] {
        [only] => shell_word(only.table.file_name()),
        _ => "RUNS".to_owned(),
    };
    Some(html! {
        @if card.model_misses() {
            p { b { "Mend the formula first." } " It misses the runs, so more runs would only settle its compromise." }
        }
        (table(&["Coefficient", "Status", "What would settle it"], &rows))
        p.aside {
            @if open.len() > shown.len() { "Only the first " (shown.len()) " of " (open.len()) " are shown. " }
            "A line changes one column of a measured run, and cannot know whether such a run can be made. "
            "If none can, hold the coefficient with " code { "--fix" } "."
        }
        p { "To choose among the runs that you can make, list them as candidates and run this, with your own paths:" }
        pre { code {
            "calibrate suggest " (shell_word(&format!("fits/{}.json", card.name))) " candidates.csv --runs " (runs) " -n 10"
        } }
    })
}

/// Text as one argument of a POSIX shell, which is no flag.
fn shell_word(text: &str) -> String {
    let text = if text.starts_with('-') { format!("./{text}") } else { text.to_owned() };
    match text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte)) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

struct Adviser<'s> {
    study: &'s Study<'s>,
    hovers: Hovers<'s>,
}

impl Adviser<'_> {
    /// What to do, and why.
    fn advice(&mut self, index: usize, estimate: &Estimate, leverage: &Leverage) -> [String; 2] {
        let bounds = &self.study.data.input.coefficients[index];
        let has_runs = leverage.telling_runs >= LEAST_RUNS;
        let exercised = format!("It is already exercised by {}", counted(leverage.telling_runs, "run"));
        let partners = text::list(estimate.partners.iter().map(|name| format!("`{name}`")), 4);
        match (&leverage.change, estimate.status) {
            (Some(change), Status::Confounded) => self.instruction(change, &format!("That parts it from {partners}.")),
            (None, Status::Confounded) => [
                format!("Hold it, or all of {partners}, with `--fix`."),
                "No change to one column was found that moves them apart.".to_owned(),
            ],
            _ if has_runs && estimate.value != 0.0 && [bounds.min, bounds.max].contains(&estimate.value) => [
                format!("Check its bound of {}, or hold it there with `--fix`.", figure(estimate.value)),
                format!("{exercised}, which put it on that bound."),
            ],
            (Some(change), _) => {
                let reason = match change.leverage / leverage.best.1 {
                    f64::INFINITY if estimate.status == Status::Unexercised => {
                        "No measured run's time depends on it.".to_owned()
                    }
                    f64::INFINITY => "In every measured run, a larger term hides it.".to_owned(),
                    gain => format!("That time would depend on it {gain:.0} times as much as any measured run's."),
                };
                self.instruction(change, &reason)
            }
            (None, _) if has_runs => [
                "Lower the fit's error first: see what the errors follow.".to_owned(),
                format!("{exercised}, so more of their kind would do little."),
            ],
            (None, _) if leverage.best.1 > 0.0 => [
                format!("Measure more problems like {}.", self.named(leverage.best.0)),
                "That run depends on it most, and no change to one column would double that.".to_owned(),
            ],
            (None, _) => self.by_columns(&bounds.name.family),
        }
    }

    /// For a coefficient with no slope to follow, such as a threshold.
    fn by_columns(&self, family: &str) -> [String; 2] {
        let model = self.study.data.model();
        let mut formulas = model.terms.iter().map(|term| &term.formula).chain([&model.predict]);
        let reader = formulas.find(|formula| formula.expr.names().any(|name| name == family));
        let read = reader.into_iter().flat_map(|formula| model.reached_by(&formula.expr));
        let columns = read.filter_map(|name| if let Name::Column(column) = name { Some(column) } else { None });
        let columns = text::list(columns.map(|column| self.column(column, "")), 4);
        let advice = match columns.is_empty() {
            true => "Hold it with `--fix`.".to_owned(),
            false => format!("Measure over a wider range of {columns}."),
        };
        [advice, "No run's time changes with it, nor would any with one column changed.".to_owned()]
    }

    /// The change as what to do, and below it the `reason` and the run to start from.
    fn instruction(&mut self, change: &Change, reason: &str) -> [String; 2] {
        let (frame, declared) = (&self.study.data.runs().frame, &self.study.data.model().columns[change.column]);
        let setting = |column: usize, value: f64| self.column(column, &format!("={}", self.cell(column, value)));
        let mut settings: Vec<_> =
            change.conditions.iter().map(|&at| setting(at, frame.values[at][change.run])).collect();
        let (cells, is_level) =
            (&frame.values[change.column], declared.has_levels() || declared.kind == ColumnKind::Flag);
        let [least, most] = extent(cells.iter().copied());
        let column = self.column(change.column, "");
        if is_level {
            settings.insert(0, setting(change.column, change.value));
        }
        let further = match change.value {
            value if is_level && !cells.contains(&value) => String::new(),
            _ if is_level => " this run again".to_owned(),
            value if value > most => format!(" with {column} above {}", figure(most)),
            value if value < least => format!(" with {column} below {}", figure(least)),
            value if value > cells[change.run] => format!(" with a larger {column} and the rest unchanged"),
            _ => format!(" with a smaller {column} and the rest unchanged"),
        };
        let at = if settings.is_empty() { String::new() } else { format!(" at {}", settings.join(" and ")) };
        let advice = if is_level { format!("Measure{further}{at}.") } else { format!("Measure{at}{further}.") };
        let [new, old] = [change.value, cells[change.run]].map(|value| self.cell(change.column, value));
        [advice, format!("Take {}, with {new} in place of {old}. {reason}", self.named(change.run))]
    }

    fn named(&mut self, run: usize) -> String {
        let (name, place) = (self.hovers.title(run), self.study.data.runs().place(run));
        if name.is_empty() { place } else { format!("{name} at {place}") }
    }

    fn cell(&self, column: usize, value: f64) -> String {
        match self.study.word(column, value) {
            Some(word) if word.is_empty() => "nothing".to_owned(),
            word => word.unwrap_or_else(|| figure(value)),
        }
    }

    /// One of the model's columns as the table has it, followed by `setting`.
    fn column(&self, column: usize, setting: &str) -> String {
        let (binding, name) = (&self.study.data.bound.0[0], &self.study.data.model().columns[column].name);
        match (binding.header_of(column), binding.headers_behind(column)) {
            (Some(header), _) => format!("`{header}{setting}`"),
            (None, headers) if headers.is_empty() => format!("`{name}{setting}` (a column to add to the table)"),
            (None, headers) => {
                format!("`{name}{setting}` (from {})", text::list(headers.iter().map(|name| format!("`{name}`")), 8))
            }
        }
    }
}
