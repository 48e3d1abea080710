//! The page's account of what to measure next. It names only plans that were measured, and settings that the model declares.

use maud::{Markup, html};

use super::address;
use super::hover::Hovers;
use super::html::{badge, prose, table};
use super::leverage::{LEAST_LEVERAGE, Leverage, Prober, Setting};
use super::project::Project;
use super::study::Study;
use crate::card::remark::Weight;
use crate::judge::estimate::{Estimate, Status};
use crate::judge::followed::word_for;
use crate::judge::hardware::LEAST_RUNS;
use crate::parallel;
use crate::text::{self, counted, figure, percent};

/// The coefficients that get a line.
const MOST_LINES: usize = 100;

/// Also gives the runs that it links to. `kind` is that of the runs, in a joint card.
pub(super) fn section(study: &Study, kind: Option<&str>, project: Option<&Project>) -> Option<(Markup, Vec<usize>)> {
    let (card, model) = (study.card, study.data.model());
    let open: Vec<_> =
        card.coefficients.iter().enumerate().filter(|(_, (_, own))| !own.status.is_determined()).collect();
    // The advice is on single runs, and a total is none.
    if open.is_empty() || !model.has_formula() || card.runs.totals.is_some() {
        return None;
    }
    let prober = Prober::new(card, study.predictor, &study.data.runs().frame);
    let shown = &open[..open.len().min(MOST_LINES)];
    let found = parallel::map(shown.iter(), |&(index, (_, estimate))| prober.leverage(index, estimate));
    let mut adviser = Adviser { study, hovers: Hovers::new(study), linked: Vec::new() };
    let rows = html! { @for (&(index, (name, estimate)), leverage) in shown.iter().zip(&found) {
        @let (advice, reason) = adviser.advice(index, estimate, leverage);
        tr {
            td.key { code { (name) } }
            td { (badge(if estimate.status == Status::Unexercised { Weight::Note } else { Weight::Check }, estimate.status.to_string())) }
            td.wide { (advice) small { (prose(&reason)) } }
        }
    } };
    let body = html! {
        @if card.model_misses() {
            p { b { "Mend the formula first." } " It misses the runs, so more runs would only settle its compromise." }
        }
        (table(&["Coefficient", "Status", "What would settle it"], &rows))
        p.aside {
            @if open.len() > shown.len() { "Only the first " (shown.len()) " of " (open.len()) " are shown. " }
            "If no such plan can be run, hold the coefficient with " code { "--fix" } "."
        }
        (command(kind, project))
    };
    Some((body, adviser.linked))
}

fn command(kind: Option<&str>, project: Option<&Project>) -> Markup {
    let Some(Project { card, runs }) = project else {
        return html! { p { "To choose among the plans that you can run, give them to " code { "suggest" } " with this card and its runs." } };
    };
    html! {
        p {
            "List the plans that you can run in " code { "candidates.csv" } ", with the columns of the runs but no times. "
            "From the project's root, this prints the ten that are most worth measuring. Add " code { "--for" }
            " and coefficients' names for those that settle them."
            @if runs.is_none() { " The runs are not in the project, so give their path in place of " code { "RUNS" } "." }
        }
        pre { code {
            "calibrate suggest " (shell_word(card)) " candidates.csv --runs " (shell_word(runs.as_deref().unwrap_or("RUNS")))
            @if let Some(kind) = kind { " --kind=" (quoted(kind)) } " -n 10"
        } }
    }
}

/// Text as one argument of a POSIX shell.
fn quoted(text: &str) -> String {
    match text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// A path as an argument that is no flag.
fn shell_word(path: &str) -> String {
    quoted(&if path.starts_with('-') { format!("./{path}") } else { path.to_owned() })
}

struct Adviser<'s> {
    study: &'s Study<'s>,
    hovers: Hovers<'s>,
    linked: Vec<usize>,
}

impl Adviser<'_> {
    /// What to do, and why.
    fn advice(&mut self, index: usize, estimate: &Estimate, leverage: &Leverage) -> (Markup, String) {
        let bounds = &self.study.data.input.coefficients[index];
        let (has_runs, (best, share)) = (leverage.telling_runs >= LEAST_RUNS, leverage.best);
        let exercised = format!("It is already exercised by {}", counted(leverage.telling_runs, "run"));
        let partners = text::list(estimate.partners.iter().map(|name| format!("`{name}`")), 4);
        let is_confounded = estimate.status == Status::Confounded;
        if let Some(setting) = leverage.setting {
            let apart = if is_confounded { format!(", and it would tell this from {partners}") } else { String::new() };
            return (
                prose(&format!("Measure plans with {}.", self.setting(setting))),
                format!("No run has that{apart}."),
            );
        }
        let is_on_bound = estimate.value != 0.0 && [bounds.min, bounds.max].contains(&estimate.value);
        match share >= LEAST_LEVERAGE {
            true if is_confounded => {
                (self.more_like(best), format!("Of the measured plans, that one best tells it from {partners}."))
            }
            false if is_confounded => (
                self.by_columns(&bounds.name.family),
                format!("No measured plan tells it from {partners}. If no plan can, hold all but one with `--fix`."),
            ),
            true if has_runs && is_on_bound => (
                prose(&format!("Check its bound of {}, or hold it there with `--fix`.", figure(estimate.value))),
                format!("{exercised}, which put it on that bound."),
            ),
            true if has_runs => (
                html! { "Bring the formula closer to the runs; see the " a href="#residuals" { "residuals" } "." },
                format!("{exercised}, but their errors hide it, so more of their kind would do little."),
            ),
            true => (
                self.more_like(best),
                format!(
                    "Of the measured plans, that one depends on it most. It sets up to {} of the time.",
                    percent(share.min(1.0))
                ),
            ),
            false if share == 0.0 => {
                (self.by_columns(&bounds.name.family), "No measured plan's time depends on it.".to_owned())
            }
            false => (
                self.by_columns(&bounds.name.family),
                format!("It sets under {} of any measured plan's time.", percent(LEAST_LEVERAGE)),
            ),
        }
    }

    fn more_like(&mut self, run: usize) -> Markup {
        self.linked.push(run);
        let (name, place) = (self.hovers.title(run), self.study.data.runs().place(run));
        html! { "Measure more plans like " a href=(address::of_row(run)) { @if !name.is_empty() { (name) " at " } (place) } "." }
    }

    /// For a coefficient that no measured plan shows: the columns that it is multiplied by, or else those of its first term.
    fn by_columns(&self, family: &str) -> Markup {
        let model = self.study.data.model();
        let formulas = model.terms.iter().map(|term| &term.formula).chain([&model.predict]);
        let readers =
            formulas.flat_map(|formula| formula.expr.nodes()).filter(|node| node.names().any(|name| name == family));
        let columns =
            readers.map(|node| model.columns_read_by(node)).filter(|columns| !columns.is_empty()).min_by_key(Vec::len);
        prose(&match columns {
            None => "Hold it with `--fix`.".to_owned(),
            Some(columns) => {
                let columns = text::list(columns.into_iter().map(|column| self.column(column, "")), 4);
                format!("Measure plans with other values of {columns}.")
            }
        })
    }

    fn setting(&self, Setting { column, value }: Setting) -> String {
        match word_for(self.study.data.model(), &self.study.data.runs().frame, column, value) {
            Some(word) if word.is_empty() => format!("nothing in {}", self.column(column, "")),
            Some(word) => self.column(column, &format!("={word}")),
            None => format!("{} above 0", self.column(column, "")),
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
