use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use calibrate::{Card, DataSet, FitOptions, Manifest, Result, Source, Table};

use super::input::Reading;
use super::outcome::Outcome;
use super::output;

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
        let manifest = self.reading.manifest.as_ref().map(Manifest::load).transpose()?;
        let sources = Source::discover(&self.runs, &["reports".as_ref()])?;
        card.runs_in(&sources, manifest, &self.reading.flags(&FitOptions::default()))
    }
}
