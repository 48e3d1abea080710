//! What a caller asks of a card, beyond the time of each row.

/// What [`Card::ask`](crate::Card::ask) is to do with a table. The default prices every row as the card stands.
///
/// ```
/// use calibrate::{Card, Grid, Manifest, Question, Subject, Table};
///
/// fn main() -> calibrate::Result<()> {
///     let card = Card::load("fits/tilesim.json")?;
///     let plans = Table::read("measurements/tilesim/plans.csv")?.into();
///     let mut question = Question::default();
///     question.set.push(("c_dram_tile".into(), "c_dram_tile / 2".into()));
///     let predictions = card.ask(&plans, &Manifest::default(), &question, &())?;
///
///     assert!(predictions.what_if().unwrap().groups.iter().all(|gain| gain.speedup > 1.0));
///     let total = predictions.total()?;
///     assert!(total.low < Some(total.total) && total.total < total.change.unwrap().was);
///     println!("{}", predictions.explain(&())?);
///
///     let grid = Grid::new(&[("c_dram_shared", "2, 4, 8, 16")])?;
///     let sweep = card.sweep(&plans, &Manifest::default(), &Question::for_totals(None), &grid, &Subject::Total, &())?;
///     assert!(sweep.series[0].points.iter().flatten().is_sorted_by_key(|time| time.predicted));
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Question {
    /// The kind of runs that the rows are, where the table fits several of a joint card's.
    pub kind: Option<String>,
    /// Prices and ranks only the rows for which this holds, among those that meet the card's own `where`. `true` lifts that.
    pub filter: Option<String>,
    /// Coefficients to change, each with an expression over the card's own: `("bandwidth", "2 * bandwidth")`. A column
    /// that had one value in every run, such as a peak, may be set too.
    pub set: Vec<(String, String)>,
    /// The column that says how many times each group counts in [`Predictions::total`](crate::Predictions::total).
    pub weight: Option<String>,
    /// Leaves out each row's `p_best`, which is slow to work out and which no total reads.
    pub skip_p_best: bool,
}

impl Question {
    /// A question of which only totals are wanted.
    pub fn for_totals(weight: Option<String>) -> Self {
        Self { weight, skip_p_best: true, ..Self::default() }
    }
}
