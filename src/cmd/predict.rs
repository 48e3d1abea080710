use std::num::NonZeroUsize;
use std::path::PathBuf;

use calibrate::{Grid, Listing, Question, Result, Subject, Sweep};

use super::asking::{self, Asking};
use super::input::{Mapping, assignment};
use super::outcome::Outcome;
use super::output;
use super::progress::Bar;

/// The problems whose gains are listed without `--verbose`.
const LISTED_GAINS: usize = 40;

/// Print each row of a table with its predicted time, rank and bottleneck
///
/// The added columns are `predicted`, its 95% interval `low` and `high`, `rank` in the group, `bottleneck`, and
/// `p_best`, the chance of being the group's fastest. Where they apply, there are also `formula` and `correction` (the
/// two factors of `predicted`), `p_fail` (the chance of failing to run), `run` (the `[[runs]]` block), `was` and
/// `speedup` (with `--set`), and `decision` (`kept_default`, `replaced_default` or `no_default`). An input column with
/// such a name becomes `NAME_input`.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  calibrate predict fits/chip.json candidates.csv --best\n  calibrate predict fits/chip.json candidates.csv --best --set 'c_dram_tile=c_dram_tile/2'\n  calibrate predict fits/chip.json layers.csv --total --weight count\n  calibrate predict fits/chip.json layers.csv --total --sweep c_dram_tile=30,60,120 --plot dram.svg"
)]
pub struct Predict {
    #[command(flatten)]
    asking: Asking,
    /// Keep only each group's winner. A card fitted with `--default` keeps the default unless a gain is likely
    #[arg(long)]
    best: bool,
    /// Keep only each group's K fastest rows
    #[arg(long, value_name = "K", conflicts_with = "best")]
    top: Option<NonZeroUsize>,
    /// Add a column for every term
    #[arg(long)]
    terms: bool,
    /// Print the sum of the groups' winners, with its interval
    #[arg(long, conflicts_with_all = ["top", "terms", "typed"])]
    total: bool,
    /// The column that says how many times each group counts in the total
    #[arg(long, value_name = "COLUMN", requires = "total")]
    weight: Option<String>,
    /// Print one total for each value of this column
    #[arg(long, value_name = "COLUMN", requires = "total")]
    by: Option<String>,
    /// Give the winners, or the total, at each value of a name that `--set` takes (repeatable, for a grid)
    #[arg(long, value_name = "NAME=A,B,C", value_parser = assignment, conflicts_with_all = ["top", "terms", "typed"])]
    sweep: Vec<(String, String)>,
    /// Draw the sweep into this SVG file
    #[arg(long, value_name = "FILE", requires = "sweep")]
    plot: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// In JSON, give the table's cells their types instead of printing them as text
    ///
    /// Values from a JSON table come back as they were written. Otherwise the model says which columns are tuples,
    /// flags, numbers or words, and an empty cell is its default or null. Any other cell is a number, a boolean or a
    /// list only if JSON would spell it so: `007` stays text.
    #[arg(long, requires = "json")]
    typed: bool,
    /// With `--set`, list the gain of every problem
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    mapping: Mapping,
}

impl Predict {
    pub fn run(self) -> Result<Outcome> {
        let question = if self.total { Question::for_totals(self.weight.clone()) } else { Question::default() };
        if !self.sweep.is_empty() {
            return self.run_sweep(question);
        }
        let (card, mut predictions) = self.asking.ask(self.mapping, question)?;
        self.top
            .or((self.best && !self.total).then_some(NonZeroUsize::MIN))
            .inspect(|&count| predictions.keep_top(count));
        let mut doubts = Vec::new();
        if let Some(column) = &self.by {
            let totals = predictions.totals_by(column)?;
            write_listing(&totals.table(), self.json)?;
            doubts = totals.warnings;
        } else if self.total {
            let total = predictions.total()?;
            if self.json { output::json(&total) } else { output::write(|output| total.write_csv(output)) }?;
            doubts = total.warnings;
        } else {
            output::write(|output| match self.json {
                true if self.typed => predictions.write_typed_json(output, self.best, self.terms),
                true => predictions.write_json(output, self.best, self.terms),
                false => predictions.write_csv(output, self.best, self.terms),
            })?;
        }
        // With `--by`, a problem has a winner in each program, and the table has the gains.
        if let Some(what_if) = self.by.is_none().then(|| predictions.what_if()).flatten() {
            output::note(&what_if.summary(if self.verbose { usize::MAX } else { LISTED_GAINS }));
        }
        asking::warn(&card, &[&predictions.warnings[..], &doubts].concat(), predictions.filtered());
        Ok(Outcome::Success)
    }

    fn run_sweep(self, question: Question) -> Result<Outcome> {
        let grid = Grid::new(&self.sweep)?;
        self.plot.as_deref().map_or(Ok(()), Sweep::check_plot_path)?;
        let (card, table, question) = self.asking.open(question)?;
        let subject = Subject::of(self.total, self.by);
        let sweep = card.sweep(&table, &self.mapping.flags(), &question, &grid, &subject, &Bar::new(&card.name))?;
        self.plot.map_or(Ok(()), |path| sweep.save_plot(&path))?;
        write_listing(&sweep.table(), self.json)?;
        asking::warn(&card, &sweep.warnings, sweep.filtered);
        Ok(Outcome::Success)
    }
}

fn write_listing(table: &Listing, as_json: bool) -> Result<()> {
    output::write(|output| if as_json { table.write_json(output) } else { table.write_csv(output) })
}
