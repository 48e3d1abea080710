use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use calibrate::propose::{Change, Method, Options, Proposal, propose};
use calibrate::text::{counted, figure, list, percent};
use calibrate::{DataSet, Error, ErrorKind, FitOptions, Result, Scores, Unit, files};

use super::input::Reading;
use super::outcome::Outcome;
use super::output;
use super::progress::Bar;

/// Search for the terms that a model lacks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate propose measurements/scalesim-systolic --write better.toml\n  \
                        calibrate fit measurements/scalesim-systolic --model better.toml")]
pub struct Propose {
    /// A table, or a directory that holds one data set; - is standard input
    #[arg(value_name = "PATH")]
    path: PathBuf,
    /// Save the model file with the additions made
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// The most additions to make
    #[arg(long, value_name = "N", default_value_t = Options::default().max_terms)]
    max_terms: usize,
    /// Stop searching after this long, and score what has been found
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    budget: Option<Duration>,
    /// Print the proposal as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    options: FitOptions,
}

fn seconds(flag: &str) -> Result<Duration, String> {
    let seconds = flag.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "write a number of seconds, 0 or more".to_owned())
}

impl Propose {
    pub fn run(self) -> Result<Outcome> {
        self.options.settings().check()?;
        let data = self.data_set()?;
        self.check_target(&data)?;
        let mut options = Options::default();
        (options.max_terms, options.budget) = (self.max_terms, self.budget);
        (options.ignore, options.allow) = (data.manifest().ignore.clone(), data.manifest().allow.clone());
        let proposal = propose(&data, &data.manifest().fit.settings(), &options, &Bar::new(data.name()))?;
        if proposal.out_of_time {
            output::note("warning: the budget cut the search, so another run may find more. Raise `--budget`.");
        }
        let (before, after) = (proposal.unseen.before.regret, proposal.unseen.after.regret);
        if !proposal.changes.is_empty() && after > before && percent(after) != percent(before) {
            output::note("warning: on unseen runs the regret rose. If the model only chooses, keep it as it is.");
        }
        if self.json { output::json(&proposal) } else { output::print(&described(&proposal, &data, self.max_terms)) }?;
        if let Some(path) = self.write {
            files::replace_all(&[(path.clone(), proposal.model.into_bytes())])?;
            let state = if proposal.changes.is_empty() { "the model unchanged" } else { "the improved model" };
            output::note(&format!("wrote {state} to {}; give it to `fit` with --model", path.display()));
        }
        Ok(Outcome::Success)
    }

    fn data_set(&self) -> Result<DataSet> {
        let paths = std::slice::from_ref(&self.path);
        let found = self
            .reading
            .data_sets(paths, &["reports".as_ref()], &self.reading.flags(&self.options))
            .collect::<Result<Vec<_>>>()?;
        <[_; 1]>::try_from(found).map(|[data]| data).map_err(|found| {
            let names = list(found.iter().map(DataSet::name), 8);
            let message = format!("`propose` takes one data set, and there are {}: {names}", found.len());
            Error::new(ErrorKind::Usage, message)
                .in_file(self.path.display())
                .with_remedy("Name one's table or directory.")
        })
    }

    /// Only a model file may be replaced, so that a slip cannot cost measurements or a manifest.
    fn check_target(&self, data: &DataSet) -> Result<()> {
        let holds_something = |path: &&PathBuf| path.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0);
        match self.write.as_ref().filter(holds_something) {
            Some(path) if !path.is_file() || calibrate::Model::load(path).is_err() => {
                Err(Error::new(ErrorKind::Usage, "`--write` would replace something that is not a model file")
                    .in_file(path.display())
                    .with_remedy(format!("Name a new file, such as {}-better.toml.", data.name())))
            }
            _ => Ok(()),
        }
    }
}

fn moved(before: &Scores, after: &Scores) -> String {
    let figures = [
        ("mean error", before.mape, after.mape),
        ("regret", before.regret, after.regret),
        ("pair accuracy", before.pair_accuracy, after.pair_accuracy),
    ];
    let worded = |(name, old, new): (&str, Option<f64>, Option<f64>)| {
        let change = if before == after { String::new() } else { format!(" -> {}", percent(new)) };
        old.map(|old| format!("{name} {}{change}", percent(old)))
    };
    list(figures.into_iter().filter_map(worded), figures.len())
}

/// A change's coefficients; of many levels, only the extremes.
fn fitted_values(change: &Change) -> String {
    const MOST_LISTED: usize = 16;
    let worded = |(name, &value): (&String, &f64)| format!("{name} = {}", figure(value));
    let mut values: Vec<_> = change.coefficients.iter().collect();
    if values.len() <= MOST_LISTED {
        return list(values.into_iter().map(worded), MOST_LISTED);
    }
    values.sort_by(|a, b| a.1.total_cmp(b.1));
    format!("{} levels, from {} to {}", values.len(), worded(values[0]), worded(values[values.len() - 1]))
}

fn described(proposal: &Proposal, data: &DataSet, max_terms: usize) -> String {
    let Proposal { name, changes, unseen, .. } = proposal;
    let verdict = match (changes.len(), proposal.withheld) {
        (0, 0) if proposal.out_of_time => "nothing found in the time".to_owned(),
        (0, 0) => "nothing to propose; no addition clearly helps on held-out runs".to_owned(),
        (0, found) => format!("nothing to propose; found {}, with no gain on unseen runs", counted(found, "addition")),
        (count, _) => counted(count, "addition"),
    };
    let mut lines = vec![format!("{name} (model `{}`): {verdict}", data.model().name())];
    for (index, change) in changes.iter().enumerate() {
        lines.extend([String::new(), format!("  # {}. Fitted: {}", index + 1, fitted_values(change))]);
        lines.push(format!("  # In the search: {}", moved(&change.before, &change.after)));
        lines.extend(change.lines.iter().map(|line| format!("  {line}")));
    }
    if proposal.stopped_at_max_terms {
        let cap = counted(max_terms, "addition");
        lines.extend([
            String::new(),
            format!("The search stopped at its cap of {cap}. Raise `--max-terms` to look for more."),
        ]);
    }
    let unit = if unseen.unit == Unit::Runs { "single runs" } else { "whole problems" };
    let method = match unseen.method {
        _ if changes.is_empty() && proposal.withheld == 0 => format!("held out as {unit}"),
        Method::HeldBack => format!("held back as {unit}"),
        _ => format!("by repeating the search without each of {} folds of {unit}", unseen.folds),
    };
    lines.extend([
        String::new(),
        format!("On runs that the search never saw: {}", moved(&unseen.before, &unseen.after)),
    ]);
    lines.push(format!("  {}, {method}", counted(unseen.runs, "run")));
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for left in &proposal.left_out {
        by_reason.entry(left.reason).or_default().push(format!("`{}`", left.column));
    }
    lines.extend(by_reason.into_iter().map(|(reason, columns)| format!("Left out: {} ({reason})", list(columns, 24))));
    lines.iter().map(|line| line.replace(char::is_control, " ") + "\n").collect()
}
