use std::path::{Path, PathBuf};

use calibrate::internal::text::{list, names};
use calibrate::internal::{FitOptions, files};
use calibrate::propose::{Options, kind_of, propose};
use calibrate::{DataSet, Error, ErrorKind, Model, Result};

use super::input::Reading;
use super::outcome::Outcome;
use super::output;
use super::progress::Bar;

/// Search for the terms that a model lacks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate propose measurements/scalesim-systolic --write better.toml\n  \
                        calibrate fit measurements/scalesim-systolic --model better.toml")]
pub struct Propose {
    /// A table, or a directory that holds one data set; `-` is standard input
    #[arg(value_name = "PATH")]
    path: PathBuf,
    /// Save the model file with the new terms
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// Which kind of runs of a joint data set to use (default: the first)
    #[arg(long, value_name = "NAME")]
    kind: Option<String>,
    #[command(flatten)]
    search: Options,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    options: FitOptions,
}

impl Propose {
    pub fn run(self) -> Result<Outcome> {
        self.options.settings().check()?;
        let all = one_data_set("propose", &self.path, &self.reading, &self.options)?;
        let data = one_kind(&all, self.kind.as_deref())?;
        self.check_target(data, None)?;

        let proposal = propose(data, &data.manifest().fit.settings(), &self.search, &Bar::new(data.name()))?;
        proposal.warnings().into_iter().for_each(|warning| output::labelled("warning", warning));
        if self.json {
            output::json(&proposal)
        } else {
            output::print(&proposal.describe(data.model(), self.search.max_terms))
        }?;
        if let Some(path) = &self.write {
            self.check_target(data, Some(&proposal.model))?;
            files::replace_all(&[(path.clone(), proposal.model.into_bytes())])?;
            let state = if proposal.changes.is_empty() { "the model unchanged" } else { "the improved model" };
            output::note(&format!("wrote {state} to {}; give it to `fit` with --model", path.display()));
        }
        Ok(Outcome::Success)
    }

    /// Only the model that was read may be replaced, or a file that holds what is `proposed` already. Until that is
    /// known, any model of the same name may be one.
    fn check_target(&self, data: &DataSet, proposed: Option<&str>) -> Result<()> {
        let holds_something = |path: &&PathBuf| path.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0);
        let Some(path) = self.write.as_ref().filter(holds_something) else { return Ok(()) };
        let is = |model: &Model, text: &str| model.text().lines().eq(text.lines());
        let what = match path.is_file().then(|| Model::load(path).ok()).flatten() {
            None => "something that is not a model file",
            Some(model) if is(&model, data.model().text()) => return Ok(()),
            Some(model) if proposed.map_or(model.name() == data.model().name(), |text| is(&model, text)) => {
                return Ok(());
            }
            Some(_) => "a model other than the one that was read",
        };
        Err(Error::new(ErrorKind::Usage, format!("`--write` would replace {what}"))
            .in_file(path.display())
            .with_remedy(format!("Name a new file, such as {}-better.toml, or remove this one first.", data.name())))
    }
}

/// The runs at `path`, for a `command` that takes one data set.
pub fn one_data_set(command: &str, path: &Path, reading: &Reading, options: &FitOptions) -> Result<DataSet> {
    let found = reading
        .data_sets(&[path.to_owned()], &["reports".as_ref()], &reading.flags(options))
        .collect::<Result<Vec<_>>>()
        .map_err(|error| for_command(error, command, path))?;
    <[_; 1]>::try_from(found).map(|[data]| data).map_err(|found| {
        let names = list(found.iter().map(DataSet::name), 8);
        let message = format!("`{command}` takes one data set, and there are {}: {names}", found.len());
        Error::new(ErrorKind::Usage, message).in_file(path.display()).with_remedy("Name one's table or directory.")
    })
}

/// An error in reading runs, with its advice for this command and not for `fit`.
fn for_command(error: Error, command: &str, path: &Path) -> Error {
    if path.is_file() && calibrate::Card::load(path).is_ok() {
        let error = Error::usage(format!("this is a card, and `{command}` reads runs")).in_file(path.display());
        return error.with_remedy("Give the table or directory that the card was fitted to.");
    }
    match error.remedy().map(|remedy| remedy.replace("calibrate fit ", &format!("calibrate {command} "))) {
        Some(remedy) => error.with_remedy(remedy),
        None => error,
    }
}

/// The `named` kind of runs, or else the first, with a note if there are others.
pub fn one_kind<'d>(all: &'d DataSet, named: Option<&str>) -> Result<&'d DataSet> {
    if all.is_joint() && named.is_none() {
        let kinds = names(all.kinds().into_iter().map(|(name, _)| name));
        output::note(&format!("note: searching the first of {kinds}; `--kind` chooses another."));
    }
    kind_of(all, named)
}
