//! Prices a simulator's own values, with no table in between.

mod columns;
mod failed;

use std::marker::PhantomData;

use self::columns::{Computed, Feed, RowHeader};
use self::failed::KnownFailures;
use crate::card::Card;
use crate::correction::factor::Factor;
use crate::engine::graph::Id;
use crate::engine::operation::Binary;
use crate::engine::scalar::ScalarMachine;
use crate::engine::tape::Tape;
use crate::engine::vector::{Block, LANES, Machine};
use crate::error::{Error, Result};
use crate::mappings::of_card::Unmappable;
use crate::model::definition::{Model, Name};
use crate::model::expr::Expr;
use crate::model::lower::Lowered;
use crate::model::parse::parse_expression;
use crate::model::stored::Assignment;
use crate::quantities::row::Row;
use crate::{limits, text};

/// The inputs of a row with mapped columns that fit on the stack. More are allocated.
const STACK_INPUTS: usize = 128;

/// A card's cost function, compiled for one type of row. It reads a row as `calibrate predict` reads a table that has
/// the same columns, with the card's mappings, `valid` and `where`.
///
/// ```
/// use calibrate_price::{Card, PlanQuantities};
///
/// let pricer = Card::load("../fits/wormhole-plans.json")?.pricer::<PlanQuantities>()?;
/// let plan = PlanQuantities { problem: (8, 8, 8), sites_used: 16, kernel_classes: 3, tile_macs: 32, ..Default::default() };
/// let busier = PlanQuantities { dram_tiles_engine: (400, 400), ..plan };
/// assert!(pricer.price(&plan) < pricer.price(&busier));
/// assert_eq!(pricer.rank(&[busier, plan]), [1, 0]);
/// # Ok::<(), calibrate_price::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pricer<R> {
    tape: Tape,
    scalar: ScalarMachine,
    coefficients: Vec<f64>,
    /// The values of the columns that are the same in every row, which follow the others.
    constants: Vec<f64>,
    factor: Option<Factor>,
    /// A time is above this.
    floor: f64,
    header: RowHeader,
    /// The columns that follow the row's own.
    computed: Vec<Computed>,
    /// The manifest's `where` and `valid`.
    conditions: Vec<Expr>,
    /// The conditions of its `where` that read labels, with the header that has those.
    label_conditions: (RowHeader, Vec<Expr>),
    /// Counts a row's levels that no run had, if it can have any.
    unseen_levels: Option<ScalarMachine>,
    /// By each of the card's rules, of which the first that a row has the columns of decides.
    known_failures: Vec<KnownFailures>,
    row: PhantomData<fn(&R)>,
}

impl Card {
    /// Compiles the card for a type that has its model's columns, or those that its mappings read. Of a joint card it
    /// takes the kind whose model is [`Row::MODEL`], or else the only one whose columns the type has.
    pub fn pricer<R: Row>(&self) -> Result<Pricer<R>> {
        if !self.kinds.is_empty() {
            return self.pricer_of_kind();
        }
        self.model.check_prices()?;
        let (keyed, header, mappings) = (&self.keyed_model()?, RowHeader::of::<R>(), &self.manifest.mappings);
        let mut resolver = mappings.resolver(&header.names, keyed, &self.shadowed);
        let sources = columns::sources(&mut resolver, keyed);
        let model = &columns::taking_numbers(self, keyed, &header, &sources);
        let valid = mappings.valid.as_ref().map(|valid| resolver.condition(valid, "`valid`")).transpose()?;
        let mut conditions = resolver.scope(mappings.scope().as_deref(), mappings.measured(model));
        conditions.extend(valid);
        mappings.check(&resolver, &header.names, &self.shadowed).map_err(columns::refusal)?;
        if let Some(unmappable) = conditions.iter().find_map(|part| Unmappable::in_expr("`valid` or `where`", part)) {
            return Err(columns::refusal(unmappable));
        }

        let mut inputs = vec![usize::MAX; R::COLUMNS.len()];
        let mut levels = vec![Vec::new(); model.columns.len()];
        let (mut computed, mut constants, mut lacking) = (Vec::new(), Vec::new(), resolver.missing);
        let for_validity = model.validity_columns();
        for index in (0..levels.len()).filter(|index| model.columns[*index].priced || for_validity.contains(index)) {
            let feed = |source: &Expr| {
                // Two columns may be mapped to one of the row's, which is then the input of the first.
                let may_be_given = source.name().is_some() && inputs[source.at] == usize::MAX;
                columns::feed(self, model, index, &header, source, may_be_given)
            };
            let Some((feed, own)) = sources[index].as_ref().and_then(feed) else {
                lacking.insert(model.columns[index].name.clone());
                continue;
            };
            levels[index] = own;
            match feed {
                Feed::Given(at) => inputs[at] = index,
                Feed::Computed(column) => computed.push((index, column)),
                Feed::Constant(value) => constants.push((index, value)),
            }
        }
        if !lacking.is_empty() {
            return Err(self.lack_of::<R>(model, lacking));
        }
        inputs.extend(computed.iter().map(|(index, _)| index).chain(constants.iter().map(|(index, _)| index)));
        let constants: Vec<_> = constants.into_iter().map(|(_, value)| value).collect();

        let assigned =
            Assignment::new(model, &levels, self.coefficients.keys(), &self.manifest.coefficients, &self.manifest.fix)?;
        let coefficients = assigned.values(|index| self.coefficients[index].value);
        let mut lowered = Lowered::new(model, &assigned.levels);
        let factor = self.correction.as_ref().map(|correction| correction.factor.clone());
        let mut outputs = factor.as_ref().map_or(vec![lowered.prediction], |own| own.outputs(model, &mut lowered));
        let prediction = lowered.valid_prediction();
        outputs[0] = within_bounds(prediction, model, &mut lowered);
        let outputs: Vec<_> = outputs.into_iter().map(|node| lowered.graph.at_params(node, &coefficients)).collect();
        let unseen = self.unseen_levels(model, &assigned.coefficients, &mut lowered, |_| false);
        let unseen = unseen.map(|count| Tape::with_inputs(&lowered.graph, &[count], inputs.clone()));
        let tape = Tape::with_inputs(&lowered.graph, &outputs, inputs);
        let rules = self.failures.iter().flat_map(|failures| &failures.rules);
        Ok(Pricer {
            scalar: ScalarMachine::new(&tape, &coefficients, &constants),
            unseen_levels: unseen.map(|tape| ScalarMachine::new(&tape, &coefficients, &constants)),
            known_failures: rules.filter_map(|rule| KnownFailures::new(self, rule, keyed, &header)).collect(),
            label_conditions: self.label_conditions::<R>(keyed, &header),
            computed: computed.into_iter().map(|(_, column)| column).collect(),
            floor: self.time_floor(),
            header: header.clone(),
            row: PhantomData,
            tape,
            coefficients,
            constants,
            factor,
            conditions,
        })
    }

    fn pricer_of_kind<R: Row>(&self) -> Result<Pricer<R>> {
        if let [kind] = Vec::from_iter(self.kinds.values().filter(|kind| kind.model.name() == R::MODEL))[..] {
            return kind.pricer();
        }
        let fitting = self.kinds.values().filter_map(|kind| kind.pricer().ok());
        <[_; 1]>::try_from(fitting.collect::<Vec<_>>()).map(|[pricer]| pricer).map_err(|fitting| {
            let (row, kinds) = (std::any::type_name::<R>(), text::names(self.kinds.keys()));
            let many = if fitting.is_empty() { "none" } else { "several" };
            Error::card(format!("`{row}` gives the columns of {many} of the card's kinds of runs, {kinds}"))
                .with_remedy("Choose one with `Card::of_kind`.")
        })
    }

    fn label_conditions<R: Row>(&self, model: &Model, header: &RowHeader) -> (RowHeader, Vec<Expr>) {
        let (mappings, scope) = (&self.manifest.mappings, self.manifest.mappings.scope());
        let parsed = scope.as_ref().and_then(|scope| parse_expression(scope).ok());
        let header = header.with_labels(self, parsed.iter().flat_map(Expr::names));
        let mut resolver = mappings.resolver(&header.names, model, &self.shadowed);
        let mut conditions = resolver.scope(scope.as_deref(), mappings.measured(model));
        conditions.retain(|part| part.nodes().any(|node| node.name().is_some() && node.at >= R::COLUMNS.len()));
        (header, conditions)
    }

    fn lack_of<R: Row>(&self, model: &Model, lacking: impl IntoIterator<Item = String>) -> Error {
        let (row, lacking) = (std::any::type_name::<R>(), text::names(lacking));
        let error =
            Error::card(format!("the card's model `{}` needs {lacking}, which `{row}` does not give", model.name()));
        let uncorrected = || Self { correction: None, ..self.clone() };
        error.with_remedy(if self.correction.is_some() && uncorrected().pricer::<R>().is_ok() {
            "Only its correction needs that. Fit again with `--ignore`, or use `Card::without_correction`.".to_owned()
        } else if self.manifest.mappings.valid.is_some() && self.for_model_columns().pricer::<R>().is_ok() {
            "Its manifest's `valid` reads that. Give the row that column, or use `Card::for_model_columns`.".to_owned()
        } else {
            format!("Load a card of the model `{}`.", R::MODEL)
        })
    }
}

/// `time`, or NaN for a row outside a column's bounds. A minimum of 0 is not tested: nearly every column is a count
/// that has one, and the tests would cost as much as the formula.
fn within_bounds(mut time: Id, model: &Model, lowered: &mut Lowered) -> Id {
    for (index, column) in model.columns.iter().enumerate().filter(|(_, column)| column.priced) {
        let least = (column.min != 0.0).then_some((Binary::GreaterOrEqual, column.min));
        for (op, end) in least.into_iter().chain([(Binary::LessOrEqual, column.max)]).filter(|(_, end)| end.is_finite())
        {
            let (value, graph) = (lowered.named(Name::Column(index)), &mut lowered.graph);
            let [end, none] = [end, f64::NAN].map(|number| graph.constant(number));
            let holds = graph.binary(op, value, end);
            time = graph.select(holds, time, none);
        }
    }
    time
}

impl<R: Row> Pricer<R> {
    /// The predicted time of one row. It is NaN if the row breaks `valid`, `where` or a column's bounds, or the model
    /// gives it no time. Allocates nothing.
    #[inline]
    pub fn price(&self, row: &R) -> f64 {
        match self.is_mapped() {
            true => self.with_inputs(row, |inputs| self.time(|| inputs)).unwrap_or(f64::NAN),
            false => self.time(|| values_of(row)),
        }
    }

    #[inline]
    fn is_mapped(&self) -> bool {
        !self.computed.is_empty() || !self.conditions.is_empty()
    }

    #[inline]
    fn time<I: AsRef<[f64]>>(&self, inputs: impl FnOnce() -> I) -> f64 {
        let Some(factor) = &self.factor else { return self.checked(self.scalar.run(inputs, &mut [])) };
        let mut features = [0.0; limits::FEATURES];
        self.checked(self.scalar.run(inputs, &mut features) * factor.of_row(&features).factor)
    }

    #[inline]
    fn checked(&self, time: f64) -> f64 {
        if (time > self.floor) & (time < f64::INFINITY) { time } else { f64::NAN }
    }

    /// Calls `read` with the row's values and then its computed columns, unless the row is ruled out.
    #[inline(never)]
    fn with_inputs<T>(&self, row: &R, read: impl FnOnce(&[f64]) -> T) -> Option<T> {
        let values = values_of(row);
        let (values, count) = (values.as_ref(), R::COLUMNS.len() + self.computed.len());
        if !self.conditions.iter().all(|condition| self.header.meets(condition, values)) {
            return None;
        }
        let (mut few, mut many) = ([0.0; STACK_INPUTS], vec![0.0; if count > STACK_INPUTS { count } else { 0 }]);
        let inputs = few.get_mut(..count).unwrap_or(&mut many);
        inputs[..values.len()].copy_from_slice(values);
        for (input, column) in inputs[values.len()..].iter_mut().zip(&self.computed) {
            *input = column.input(&self.header, values)?;
        }
        Some(read(inputs))
    }

    /// The predicted time of each row: the same numbers as [`Pricer::price`], several times faster.
    pub fn price_all(&self, rows: &[R]) -> Vec<f64> {
        let mut machine = Machine::new(&self.tape, &self.coefficients);
        let mut inputs = vec![Block::ZERO; R::COLUMNS.len() + self.computed.len()];
        inputs.extend(self.constants.iter().map(|&constant| Block([constant; LANES])));
        let (mut times, mut ruled_out) = (Vec::with_capacity(rows.len()), Vec::new());
        for rows in rows.chunks(LANES) {
            if self.is_mapped() {
                for (lane, row) in rows.iter().enumerate() {
                    let load = |own: &[f64]| inputs.iter_mut().zip(own).for_each(|(block, &value)| block[lane] = value);
                    ruled_out.extend(self.with_inputs(row, load).is_none().then_some(times.len() + lane));
                }
            } else {
                let own = &mut inputs[..R::COLUMNS.len()];
                for (row, lane) in rows.iter().zip(0..LANES) {
                    own.iter_mut().zip(row.values().as_ref()).for_each(|(block, &value)| block[lane] = value);
                }
            }
            let outputs = machine.run(&inputs);
            let formula = &outputs.get(0)[..rows.len()];
            match &self.factor {
                Some(factor) => times.extend(
                    factor
                        .of_block(outputs, rows.len())
                        .zip(formula)
                        .map(|(row, time)| self.checked(time * row.factor)),
                ),
                None => times.extend(formula.iter().map(|&time| self.checked(time))),
            }
        }
        ruled_out.into_iter().for_each(|row| times[row] = f64::NAN);
        times
    }

    /// The rows' positions, from the fastest to the slowest, in the order of `calibrate predict`. A row with a level that
    /// no run had comes after those without. Last are the rows that have no price, that the card knows to have failed,
    /// or whose labels break its `where`.
    pub fn rank(&self, rows: &[R]) -> Vec<usize> {
        let key = |(row, time): (&R, f64)| {
            let count = |machine: &ScalarMachine| self.with_inputs(row, |inputs| machine.run(|| inputs, &mut []));
            let unseen = self.unseen_levels.as_ref().map_or(Some(0.0), count);
            let unseen = unseen.filter(|_| !time.is_nan() && !self.is_ruled_out_by_labels(row));
            unseen.map_or([f64::INFINITY; 2], |unseen| [unseen, ranking_key(time)])
        };
        let keys: Vec<_> = rows.iter().zip(self.price_all(rows)).map(key).collect();
        let mut order: Vec<_> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| keys[a][0].total_cmp(&keys[b][0]).then(keys[a][1].total_cmp(&keys[b][1])));
        order
    }

    /// Known failures and `where` may read a row's labels, which cost an allocation.
    fn is_ruled_out_by_labels(&self, row: &R) -> bool {
        let (header, conditions) = &self.label_conditions;
        if conditions.is_empty() && self.known_failures.is_empty() {
            return false;
        }
        let (values, labels) = (row.values(), row.labels());
        let is_false = |condition: &Expr| {
            header.with_value(condition, values.as_ref(), &labels, |truth| truth?.number()) == Some(0.0)
        };
        conditions.iter().any(is_false)
            || self.known_failures.iter().find_map(|known| known.contain(values.as_ref(), &labels)) == Some(true)
    }
}

#[inline]
fn values_of<R: Row>(row: &R) -> impl AsRef<[f64]> {
    let values = row.values();
    assert_eq!(values.as_ref().len(), R::COLUMNS.len(), "one value for each column");
    values
}

/// What a prediction is ranked by. One that is zero, negative or not finite is no time, and loses to
/// any that is.
#[inline]
pub fn ranking_key(predicted: f64) -> f64 {
    if predicted > 0.0 { predicted } else { f64::INFINITY }
}
