use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use calibrate::internal::FitOptions;
use calibrate::suggest::{Chooser, Goal, Suggestions};
use calibrate::{Card, Error, ErrorKind, Manifest, Result, Source, Table};

use super::input::{Reading, Start};
use super::outcome::Outcome;
use super::output;

/// Print the unmeasured candidates that are most worth measuring next, each with its reason
#[derive(clap::Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Examples:\n  calibrate suggest fits/wormhole-plans.json candidates.csv --runs measurements/wormhole-plans -n 8\n  calibrate suggest plan candidates.csv\n  calibrate suggest candidates.csv --goal best --runs runs.csv --measured us",
    mut_arg("model", |flag| flag.help("A built-in model or a model file to read the runs with (default: the card's)")),
    mut_arg("manifest", |flag| flag.help("A manifest to read the runs with (default: the card's)"))
)]
pub struct Suggest {
    /// A card that `fit` wrote, or a model's name or file; with neither, it goes by the candidates' columns
    card: Option<PathBuf>,
    /// The rows that could be measured; - is standard input
    candidates: PathBuf,
    /// The runs measured so far: a table, or a directory of them
    #[arg(long, value_name = "PATH")]
    runs: Option<PathBuf>,
    /// How many rows to choose
    #[arg(short = 'n', long, value_name = "N", default_value = "10")]
    count: NonZeroUsize,
    /// What to choose them for
    #[arg(long, default_value = "card", ignore_case = true)]
    goal: Goal,
    /// The seed of the random choices (default: the card's, or 0)
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print JSON instead of CSV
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
            self.reading.model = Some(model.display().to_string());
        }
        let (card, start) = (self.card.as_ref().map(Card::load).transpose()?, self.start.card()?);
        let (candidates, mut options) = (Arc::new(Table::read(&self.candidates)?), FitOptions::default());
        options.seed = self.seed;
        let suggestions = match card {
            Some(card) => self.by_card(&card, start.as_ref(), &candidates, &options)?,
            None => self.without_card(start.as_ref(), candidates, &options)?,
        };
        output::write(|output| if self.json { suggestions.write_json(output) } else { suggestions.write_csv(output) })?;
        suggestions.notes.iter().for_each(|note| output::note(&format!("note: {note}")));
        Ok(Outcome::Success)
    }

    fn sources(&self) -> Result<Vec<Source>> {
        self.runs
            .as_ref()
            .map_or(Ok(Vec::new()), |runs| self.reading.sources(runs, &["reports".as_ref()], &Manifest::default()))
    }

    fn by_card(
        &self,
        card: &Card,
        start: Option<&Card>,
        candidates: &Arc<Table>,
        options: &FitOptions,
    ) -> Result<Suggestions> {
        if self.runs.is_none() {
            return Err(Error::new(ErrorKind::Usage, "a card needs `--runs`, so that they are not suggested again")
                .with_remedy("Name its runs. For a chip with none yet, give the card as `--from CARD`."));
        }
        let manifest = self.reading.manifest.as_ref().map(Manifest::load).transpose()?;
        let runs = card.runs_in(&self.sources()?, manifest, &self.reading.flags(options))?;
        calibrate::suggest::suggest_for(self.goal, card, start, candidates, &runs, self.count.get(), &())
    }

    fn without_card(&self, start: Option<&Card>, candidates: Arc<Table>, options: &FitOptions) -> Result<Suggestions> {
        let sources = self.sources()?;
        if sources.len() > 1 {
            let error = Error::new(ErrorKind::Usage, "`--runs` holds several data sets");
            return Err(error.with_remedy("Name the directory of one of them."));
        }
        let runs = sources.iter().flat_map(|source| &source.tables).map(|path| Table::read(path).map(Arc::new));
        let paths: Vec<_> = self.runs.iter().chain([&self.candidates]).map(PathBuf::as_path).collect();
        let chooser = Chooser::new(candidates, &self.reading.manifest_beside(&paths, options)?, self.goal, start)?;
        chooser.choose(&runs.collect::<Result<Vec<_>>>()?, &[], self.count.get(), &())
    }
}
