//! Prices a simulator's own values, with no table in between.

use std::marker::PhantomData;

use crate::card::Card;
use crate::correction::factor::Factor;
use crate::engine::scalar::ScalarMachine;
use crate::engine::tape::Tape;
use crate::engine::vector::{Block, LANES, Machine};
use crate::error::{Error, Result};
use crate::failures::known::KnownFailures;
use crate::model::column::{ColumnKind, level_value};
use crate::model::frame::Level;
use crate::model::lower::Lowered;
use crate::model::stored::Assignment;
use crate::quantities::row::Row;
use crate::{limits, text};

/// A card's cost function, compiled for one type of row.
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
    /// The values of the priced columns that the row lacks, which follow its own.
    defaults: Vec<f64>,
    factor: Option<Factor>,
    /// The model's `valid`, where the row has its columns.
    valid: Option<ScalarMachine>,
    /// By each of the card's rules, of which the first that a row has the columns of decides.
    known_failures: Vec<KnownFailures>,
    row: PhantomData<fn(&R)>,
}

impl Card {
    /// Compiles the card for a type that has its model's columns.
    pub fn pricer<R: Row>(&self) -> Result<Pricer<R>> {
        let model =
            &self.keyed_model()?.taking_numbers(|name| R::COLUMNS.contains(&name) && R::levels(name).is_empty());
        let mut inputs: Vec<_> = R::COLUMNS.iter().map(|name| model.column(name).unwrap_or(usize::MAX)).collect();
        let (mut levels, mut defaults, mut lacking) = (Vec::<Vec<Level>>::new(), Vec::new(), Vec::new());
        for (index, column) in model.columns.iter().enumerate() {
            let is_given = inputs.contains(&index);
            let mut given = if is_given { R::levels(&column.name) } else { column.default.iter().cloned().collect() };
            if is_given
                && given.is_empty()
                && matches!(&column.kind, ColumnKind::OneOf(words) if words[..] == ["false", "true"])
            {
                given = column.words().to_vec();
            }
            // The row's own codes are kept, and its words are respelled as the model has them.
            let declared = column.declared_levels();
            let respelled = |level: &String| match column.words() {
                [] => Some(level.clone().into_bytes()),
                _ => column.code_of(level.as_bytes()).ok().map(|code| declared[code].clone()),
            };
            let known: Option<Vec<_>> = given.iter().map(respelled).collect();
            let is_usable =
                known.is_some() && if is_given { column.has_levels() != given.is_empty() } else { !given.is_empty() };
            if column.priced && !is_usable {
                lacking.push(&column.name);
            } else if column.priced && !is_given {
                inputs.push(index);
                defaults.push(if column.has_levels() { 0.0 } else { level_value(given[0].as_bytes()) });
            }
            levels.push(known.filter(|_| column.has_levels()).unwrap_or_default());
        }
        if !lacking.is_empty() {
            let row = std::any::type_name::<R>();
            return Err(Error::card(format!(
                "the card's model `{}` needs {}, which `{row}` does not give",
                model.name(),
                text::names(lacking)
            ))
            .with_remedy(
                match self.correction.is_some() && (Self { correction: None, ..self.clone() }).pricer::<R>().is_ok() {
                    true => {
                        "Only its correction needs that. Fit again with `--ignore`, or use `Card::without_correction`."
                            .to_owned()
                    }
                    false => format!("Load a card of the model `{}`.", R::MODEL),
                },
            ));
        }
        let assigned =
            Assignment::new(model, &levels, self.coefficients.keys(), &self.manifest.coefficients, &self.manifest.fix)?;
        let coefficients = assigned.values(|index| self.coefficients[index].value);
        let mut lowered = Lowered::new(model, &assigned.levels);
        let factor = self.correction.as_ref().map(|correction| correction.factor.clone());
        let outputs = factor.as_ref().map_or(vec![lowered.prediction], |factor| factor.outputs(model, &mut lowered));
        let outputs: Vec<_> = outputs.into_iter().map(|node| lowered.graph.at_params(node, &coefficients)).collect();
        let is_read = |column: &usize| {
            inputs.contains(column) && model.columns[*column].has_levels() != levels[*column].is_empty()
        };
        let valid = model.valid.as_ref().filter(|_| model.validity_columns().iter().all(is_read)).map(|valid| {
            let truth = lowered.expr(&valid.expr);
            ScalarMachine::new(&Tape::with_inputs(&lowered.graph, &[truth], inputs.clone()), &coefficients, &defaults)
        });
        let tape = Tape::with_inputs(&lowered.graph, &outputs, inputs);
        Ok(Pricer {
            scalar: ScalarMachine::new(&tape, &coefficients, &defaults),
            tape,
            coefficients,
            defaults,
            factor,
            valid,
            known_failures: self
                .failures
                .iter()
                .flat_map(|failures| KnownFailures::by_each_rule::<R>(failures, model))
                .collect(),
            row: PhantomData,
        })
    }
}

impl<R: Row> Pricer<R> {
    /// The predicted time of one row. Allocates nothing.
    #[inline]
    pub fn price(&self, row: &R) -> f64 {
        let values = || {
            let values = row.values();
            assert_eq!(values.as_ref().len(), R::COLUMNS.len(), "one value for each column");
            values
        };
        let Some(factor) = &self.factor else { return self.scalar.run(values, &mut []) };
        let mut features = [0.0; limits::FEATURES];
        self.scalar.run(values, &mut features) * factor.of_row(&features).factor
    }

    /// The predicted time of each row: the same numbers as [`Pricer::price`], several times faster.
    pub fn price_all(&self, rows: &[R]) -> Vec<f64> {
        let mut machine = Machine::new(&self.tape, &self.coefficients);
        let mut inputs = vec![Block::ZERO; R::COLUMNS.len()];
        inputs.extend(self.defaults.iter().map(|&default| Block([default; LANES])));
        let mut times = Vec::with_capacity(rows.len());
        for rows in rows.chunks(LANES) {
            let own = &mut inputs[..R::COLUMNS.len()];
            for (row, lane) in rows.iter().zip(0..LANES) {
                own.iter_mut().zip(row.values().as_ref()).for_each(|(block, &value)| block[lane] = value);
            }
            let outputs = machine.run(&inputs);
            let formula = &outputs.get(0)[..rows.len()];
            match &self.factor {
                Some(factor) => {
                    times.extend(factor.of_block(outputs, rows.len()).zip(formula).map(|(row, time)| time * row.factor))
                }
                None => times.extend_from_slice(formula),
            }
        }
        times
    }

    /// The rows' positions, from the fastest to the slowest. Rows with no positive, finite time come last, as do
    /// those that do not meet the model's `valid` and those that the card knows to have failed.
    pub fn rank(&self, rows: &[R]) -> Vec<usize> {
        let mut times = self.price_all(rows);
        let is_invalid = |row: &R| self.valid.as_ref().is_some_and(|valid| valid.run(|| row.values(), &mut []) == 0.0);
        let has_failed = |row: &R| self.known_failures.iter().find_map(|known| known.contain(row)) == Some(true);
        times
            .iter_mut()
            .zip(rows)
            .filter(|(_, row)| is_invalid(row) || has_failed(row))
            .for_each(|(time, _)| *time = f64::NAN);
        let mut order: Vec<_> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| ranking_key(times[a]).total_cmp(&ranking_key(times[b])));
        order
    }
}

/// What a prediction is ranked by. One that is zero, negative or not finite is no time, and loses to
/// any that is.
#[inline]
pub fn ranking_key(predicted: f64) -> f64 {
    if predicted > 0.0 { predicted } else { f64::INFINITY }
}
