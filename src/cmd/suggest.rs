use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use calibrate::{Card, DataSet, Error, ErrorKind, FitOptions, Manifest, Result, Source, Table, text};

use super::input::Reading;
use super::{Outcome, output};

/// Print the unmeasured candidates that are most worth measuring next, each with its reason
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  calibrate suggest fits/ttsim-wormhole.json candidates.csv --runs measurements/ttsim-wormhole -n 8",
    mut_arg("model", |flag| flag.help("A built-in model or a model file to read the runs with (default: the card's)")),
    mut_arg("manifest", |flag| flag.help("A manifest to read the runs with (default: the card's)"))
)]
pub struct Suggest {
    /// A card that `fit` wrote; a quick one will do
    card: PathBuf,
    /// The rows that could be measured; - is standard input
    candidates: PathBuf,
    /// The runs measured so far: a table, or a directory of them
    #[arg(long, value_name = "PATH")]
    runs: PathBuf,
    /// How many rows to choose
    #[arg(short = 'n', long, value_name = "N", default_value = "10")]
    count: NonZeroUsize,
    /// Print JSON instead of CSV
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Suggest {
    pub fn run(self) -> Result<Outcome> {
        let card = Card::load(&self.card)?;
        let (candidates, runs) = (Arc::new(Table::read(&self.candidates)?), self.read_runs(&card)?);
        let suggestions = calibrate::suggest::suggest(&card, &candidates, &runs, self.count.get())?;
        output::write(|output| if self.json { suggestions.write_json(output) } else { suggestions.write_csv(output) })?;
        suggestions.notes.iter().for_each(|note| output::note(&format!("note: {note}")));
        Ok(Outcome::Success)
    }

    fn read_runs(&self, card: &Card) -> Result<DataSet> {
        let manifest = self.reading.manifest.as_ref().map_or_else(|| Ok(card.manifest.clone()), Manifest::load)?;
        let manifest = manifest.overridden_by(&self.reading.flags(&FitOptions::default()));
        let model = manifest.named_model()?.unwrap_or_else(|| card.model.clone());

        let sources = Source::discover(&self.runs, &["reports".as_ref()])?;
        // A directory that holds several models' tables gives each a card of this name.
        let is_mixed = |source: &Source| card.name == format!("{}-{}", source.name, card.model.name());
        let is_meant = |source: &&Source| sources.len() == 1 || source.name == card.name || is_mixed(source);
        let source = sources.iter().find(is_meant).ok_or_else(|| {
            let names = text::list(sources.iter().map(|source| &source.name), 8);
            Error::new(ErrorKind::Usage, format!("none of its data sets is the card's, `{}`", card.name))
                .in_file(self.runs.display())
                .with_remedy(format!("Give `--runs` the directory of one of them: {names}."))
        })?;
        let mut tables =
            source.tables.iter().map(|path| Table::read(path).map(Arc::new)).collect::<Result<Vec<_>>>()?;
        if is_mixed(source) {
            let is_own = |data: &DataSet| data.name() == card.name;
            let own = source.load(&self.reading.flags(&FitOptions::default()))?.into_iter().flatten().find(is_own);
            tables = own.map_or(tables, |data| data.tables());
        }
        DataSet::from_tables(&source.name, &tables, &model, &manifest)
    }
}
