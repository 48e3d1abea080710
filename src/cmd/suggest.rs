use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use calibrate::internal::{FitOptions, Inquiry, RunsSoFar};
use calibrate::suggest::{Aim, Goal};
use calibrate::{Card, Result, Table};

use super::input::{Reading, Start};
use super::outcome::Outcome;
use super::output;

/// Print the candidates that are most worth measuring next, each with its reason
#[derive(clap::Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Examples:\n  calibrate suggest fits/chip.json candidates.csv --runs measurements/chip -n 8\n  calibrate suggest plan candidates.csv --for f_fill,f_drain\n  calibrate suggest candidates.csv --goal best --runs runs.csv --measured us",
    mut_arg("model", |flag| flag.help("A built-in model or a model file to read the runs with (default: the card's)")),
    mut_arg("manifest", |flag| flag.help("A manifest to read the runs with (default: the card's)"))
)]
pub struct Suggest {
    /// A card, or a model's name or file. With neither, the choice goes by the candidates' columns
    card: Option<PathBuf>,
    /// The rows that could be measured; `-` is standard input
    candidates: PathBuf,
    /// The runs measured so far: a table, or a directory of them
    #[arg(long, value_name = "PATH")]
    runs: Option<PathBuf>,
    /// How many rows to choose
    #[arg(short = 'n', long, value_name = "N", default_value = "10")]
    count: NonZeroUsize,
    /// Choose runs for a card that predicts all the candidates well, or to find each group's fastest
    #[arg(long, default_value = "card", ignore_case = true)]
    goal: Goal,
    /// Choose the runs that determine these coefficients or hardware figures, such as `matrix_rates.HiFi4`
    #[arg(long = "for", value_name = "A,B")]
    constants: Vec<String>,
    /// Which of a joint card's kinds of runs the rows are, if several fit
    #[arg(long, value_name = "NAME", requires = "card")]
    kind: Option<String>,
    /// The random seed (default: the card's, or 0)
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    start: Start,
    #[command(flatten)]
    reading: Reading,
}

fn names_model(path: &Path) -> bool {
    let is_built_in = !path.is_file() && calibrate::internal::models::built_in(&path.to_string_lossy()).is_ok();
    is_built_in || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
}

impl Suggest {
    pub fn run(mut self) -> Result<Outcome> {
        if let Some(model) = self.card.take_if(|path| names_model(path)) {
            self.reading.model = vec![model.display().to_string()];
        }
        let (card, start) = (self.card.as_ref().map(Card::load).transpose()?, self.start.card()?);
        let (candidates, mut options) = (Arc::new(Table::read(&self.candidates)?), FitOptions::default());
        options.seed = self.seed;
        let flags = &self.reading.flags(&options);
        let found = |path| Ok(RunsSoFar::Files(path, self.reading.sources(path, &["reports".as_ref()], flags)?));
        let inquiry = Inquiry {
            card: card.as_ref(),
            kind: self.kind.as_deref(),
            start: start.as_ref(),
            candidates,
            candidates_path: Some(&self.candidates),
            runs: self.runs.as_deref().map(found).transpose()?,
            aim: Aim::new(self.goal, &self.constants, None)?,
            count: self.count.get(),
            flags,
            manifest: self.reading.manifest.as_deref(),
        };
        let suggestions = inquiry.answer(&())?;
        output::write(|output| if self.json { suggestions.write_json(output) } else { suggestions.write_csv(output) })?;
        suggestions.notes.iter().for_each(|note| output::labelled("note", note));
        Ok(Outcome::Success)
    }
}
