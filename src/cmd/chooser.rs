use std::path::PathBuf;

use calibrate::Result;
use calibrate::chooser::{Options, chooser};
use calibrate::internal::FitOptions;

use super::input::Reading;
use super::outcome::Outcome;
use super::output;
use super::progress::Bar;
use super::propose::{one_data_set, one_kind};

/// Print a small decision tree that picks an alternative, as source code
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  calibrate chooser sweep.csv --measured ms --group m,n,k --choice kernel --to rust > choose.rs\n  \
                        calibrate chooser sweep.csv --measured ms --group m,n,k --choice kernel --keep 4"
)]
pub struct Chooser {
    /// A table, or a directory that holds one data set; `-` is standard input
    #[arg(value_name = "PATH")]
    path: PathBuf,
    #[command(flatten)]
    wanted: Options,
    /// Which kind of runs of a joint data set to use (default: the first)
    #[arg(long, value_name = "NAME")]
    kind: Option<String>,
    /// Print the source and the scores as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    options: FitOptions,
}

impl Chooser {
    pub fn run(self) -> Result<Outcome> {
        self.options.settings().check().and(self.wanted.check())?;
        let all = one_data_set("chooser", &self.path, &self.reading, &self.options)?;
        let data = one_kind(&all, self.kind.as_deref())?;
        let chooser = chooser(data, &data.manifest().fit.settings(), &self.wanted, &Bar::new(data.name()))?;
        if self.json { output::json(&chooser) } else { output::print(&chooser.source) }?;
        output::note(chooser.to_string().trim_end());
        chooser.notes.iter().for_each(|note| output::labelled("note", note));
        Ok(Outcome::Success)
    }
}
