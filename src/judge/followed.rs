//! Searches the model's columns and terms, and simple products of them, for those that the errors follow. The
//! verdict, the findings and the report all name what it finds.

use super::detail::ErrorTrend;
use super::trend::{Band, Errors, LEAST_IN_BAND, MOST_BANDS, Trend};
use crate::learn::products::{Powers, ProductSearch, is_upright, raised};
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::model::parse::{can_spell, parse_expression, quote_name};
use crate::runs::distinguishing::shared_columns;
use crate::runs::run_set::RunSet;
use crate::stats;
use crate::text;

/// The search works on about this many runs, and its results are judged on this many.
const SEARCHED_RUNS: usize = 1000;
pub(crate) const JUDGED_RUNS: usize = 20_000;
/// Products are made of this many columns and terms, the strongest first, and this many pairs get a third factor.
const MOST_FACTORS: usize = 32;
const EXTENDED_PAIRS: usize = 12;
/// `max` and `min` are tried on this many of a problem's sizes.
const MOST_SIZES: usize = 6;
/// Each further factor must explain this much more of the variance.
const COST_OF_FACTOR: f64 = 0.05;
/// A trend is real if the chance that any of the quantities tried would show one as strong is below this.
const SIGNIFICANCE: f64 = 0.05;
/// A trend whose bands' errors differ by less than a point is not worth a term.
const NOTICEABLE: f64 = 0.01;
/// The quantities that are found, which are those that a report has room to plot.
const MOST_FOUND: usize = 3;

/// A quantity, with the trend of the errors along it.
pub(crate) struct Followed {
    /// A name, or an expression as a model file would have it.
    pub name: String,
    /// The column that it is, if it is one.
    #[cfg_attr(not(feature = "report"), expect(dead_code))]
    pub column: Option<Column>,
    /// For text or a flag, the words that the values index.
    pub words: Vec<String>,
    /// For every run.
    #[cfg_attr(not(feature = "report"), expect(dead_code))]
    pub values: Vec<f64>,
    pub trend: Trend,
    pub bands: Vec<Band>,
    /// Whether chance does not explain the trend, given how many quantities were tried.
    is_real: bool,
}

impl Followed {
    /// The trend, if it is real and large enough to matter.
    pub fn noticeable(&self) -> Option<ErrorTrend> {
        let bands = stats::sorted_by(self.bands.clone(), |band| band.ratio);
        let ends = [*bands.first()?, *bands.last()?];
        let in_words = |value: f64| self.words.get(value as usize).cloned().unwrap_or_else(|| text::figure(value));
        let range = |band: Band| match band.range.map(in_words) {
            [least, most] if least == most => least,
            [least, most] => format!("{least} to {most}"),
        };
        (self.is_real && ends[1].ratio - ends[0].ratio > NOTICEABLE).then(|| ErrorTrend {
            quantity: self.name.clone(),
            explained: self.trend.explained,
            ends: ends.map(|band| (range(band), band.ratio - 1.0)),
        })
    }
}

/// A value of a text or flag column, as people read it; `None` for a quantity.
pub(crate) fn word_for(model: &Model, frame: &Frame, column: usize, value: f64) -> Option<String> {
    match frame.levels[column].get(value as usize) {
        Some(level) => Some(text::excerpt(level)),
        None => (model.columns[column].kind == ColumnKind::Flag && value <= 1.0).then(|| (value != 0.0).to_string()),
    }
}

/// A quantity on the runs that are searched.
#[derive(Clone)]
struct Candidate {
    source: String,
    column: Option<usize>,
    factors: usize,
    values: Vec<f64>,
}

/// What the errors of `predicted` follow, with the quantity that explains most first. At most one is a product, and only a
/// real trend that explains clearly more than any column or term.
pub(crate) fn strongest(model: &Model, coefficients: &[f64], runs: &RunSet, predicted: &[f64]) -> Vec<Followed> {
    // A total has no one value in a column for its error to follow.
    if runs.totals.is_some() {
        return Vec::new();
    }
    let searched = Errors::of(runs, predicted, SEARCHED_RUNS);
    let is_discrete = |candidate: &Candidate| candidate.column.is_some_and(|at| model.columns[at].has_levels());
    let merit = |candidate: &Candidate| {
        let is_finite = candidate.values.iter().all(|value| value.is_finite());
        let trend = Trend::along(&searched, candidate.values.clone(), is_discrete(candidate));
        Some(trend.filter(|_| is_finite)?.explained - COST_OF_FACTOR * candidate.factors as f64)
    };
    let (simple, merits): (Vec<_>, Vec<_>) =
        columns_and_terms(model, coefficients, &runs.frame.of_rows(&searched.runs))
            .into_iter()
            .map(|candidate| (merit(&candidate), candidate))
            .filter_map(|(merit, candidate)| merit.is_some().then_some((candidate, merit)))
            .unzip();
    let sizes = sizes(model, &simple);
    let simple: Vec<_> = best_first(merits).map(|at| &simple[at]).collect();
    let numbers = simple.iter().filter(|factor| !is_discrete(factor)).take(MOST_FACTORS);
    let factors: Vec<_> = extremes(&sizes).into_iter().chain(numbers.map(|&factor| factor.clone())).collect();
    let made = |powers: &Powers| Candidate {
        source: text::monomial(factors.iter().map(|factor| factor.source.as_str()).zip(powers.iter().copied())),
        column: None,
        factors: factors.iter().zip(powers).map(|(factor, power)| factor.factors * power.unsigned_abs() as usize).sum(),
        values: raised(vec![1.0; searched.runs.len()], powers, |index| &factors[index].values),
    };
    // A ratio and its inverse make the same bands.
    let allows = |powers: &Powers| powers.iter().all(|power| power.abs() <= 1) && is_upright(powers);
    let search = ProductSearch { factors: factors.len(), steps: 2, width: EXTENDED_PAIRS, allows: &allows };
    let singles = search.singles(0..factors.len());
    let cost = |powers: &Powers| Some(-merit(&made(powers))?);
    let found = search.run(singles.clone(), |_| (), |(), _, powers| cost(powers));
    let products: Vec<_> = singles.iter().chain(&found).map(made).filter(|product| product.factors > 1).collect();
    let product = best_first(products.iter().map(merit).collect()).next().map(|at| &products[at]);
    let tried = factors.len() * (factors.len() + 2 * EXTENDED_PAIRS);

    let judged = Errors::of(runs, predicted, JUDGED_RUNS);
    let judge = |candidate: &Candidate| {
        let values = match candidate.column {
            Some(column) => runs.frame.values[column].clone(),
            None => model.evaluate(&parse_expression(&candidate.source).ok()?, coefficients, &runs.frame),
        };
        let trend =
            Trend::along(&judged, judged.runs.iter().map(|&run| values[run]).collect(), is_discrete(candidate))?;
        let rivals = if candidate.factors == 1 { simple.len() } else { tried };
        let name = if candidate.factors == 1 { candidate.source.replace('`', "") } else { candidate.source.clone() };
        let is_real = trend.chance(&judged) * (rivals as f64) < SIGNIFICANCE;
        let word = |code: u32| word_for(model, &runs.frame, candidate.column?, f64::from(code));
        let (column, words) = (candidate.column.map(|at| model.columns[at].clone()), (0..).map_while(word).collect());
        Some(Followed { name, column, words, values, bands: trend.bands(&judged), trend, is_real })
    };
    let mut found: Vec<Followed> = Vec::new();
    for followed in simple.iter().copied().filter_map(judge) {
        if !found.iter().any(|earlier| earlier.trend.is_like(&followed.trend)) {
            found.push(followed);
        }
        if found.len() == MOST_FOUND {
            break;
        }
    }
    let mut found = stats::sorted_by(found, |own| -own.trend.explained);
    let bar = found.first().map_or(0.0, |best| best.trend.explained) + COST_OF_FACTOR;
    found.splice(..0, product.and_then(judge).filter(|product| product.is_real && product.trend.explained > bar));
    found.truncate(MOST_FOUND);
    found
}

/// The indices of those that have a merit. The first of equals stays first.
fn best_first(merits: Vec<Option<f64>>) -> impl Iterator<Item = usize> {
    // Equal trends differ in their last bits, by the order of their sums.
    let order = stats::sorted_by((0..merits.len()).filter_map(|at| Some((merits[at]? as f32, at))), |&(merit, _)| {
        -f64::from(merit)
    });
    order.into_iter().map(|(_, at)| at)
}

fn columns_and_terms(model: &Model, coefficients: &[f64], frame: &Frame) -> Vec<Candidate> {
    let columns = model.columns.iter().enumerate();
    // Each value of a text column is a band, so it needs enough runs to fill them.
    let most_levels = (frame.rows / LEAST_IN_BAND).max(MOST_BANDS);
    let columns =
        columns.filter(|(at, column)| column.kind != ColumnKind::Key && frame.levels[*at].len() <= most_levels);
    let columns = columns.map(|(at, column)| (column.name.as_str(), Some(at), frame.values[at].clone()));
    let terms = model.term_values(coefficients, frame).into_iter().map(|(name, values)| (name, None, values));
    let named = columns.chain(terms).filter(|(name, ..)| can_spell(name));
    named.map(|(name, column, values)| Candidate { source: quote_name(name), column, factors: 1, values }).collect()
}

/// The numbers that identify a problem, or where the model names none, its first columns of numbers.
fn sizes<'c>(model: &Model, simple: &'c [Candidate]) -> Vec<&'c Candidate> {
    let keys = shared_columns(model);
    let is_size = |at: usize| model.columns[at].is_quantity() && !model.columns[at].has_levels();
    let is_wanted = |at: usize| is_size(at) && (keys.is_empty() || keys.contains(&at));
    simple.iter().filter(|candidate| candidate.column.is_some_and(is_wanted)).take(MOST_SIZES).collect()
}

/// The greater and the lesser of each pair of sizes.
fn extremes(sizes: &[&Candidate]) -> Vec<Candidate> {
    let pairs = (0..sizes.len()).flat_map(|a| (a + 1..sizes.len()).map(move |b| (sizes[a], sizes[b])));
    let both = |(a, b): (&Candidate, &Candidate)| {
        [("max", f64::max as fn(f64, f64) -> f64), ("min", f64::min)].map(|(name, apply)| Candidate {
            source: format!("{name}({}, {})", a.source, b.source),
            column: None,
            factors: 2,
            values: a.values.iter().zip(&b.values).map(|(&a, &b)| apply(a, b)).collect(),
        })
    };
    pairs.flat_map(both).collect()
}
