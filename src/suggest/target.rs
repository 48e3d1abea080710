//! The constants that `--for` names, as functions of the coefficients.

use nalgebra::DVector;

use super::goal::Aim;
use super::posterior::CoefficientPosterior;
use crate::engine::tape::Tape;
use crate::error::{Error, Result};
use crate::model::coefficient_name::CoefficientName;
use crate::model::expr::Expr;
use crate::predict::predictor::Predictor;
use crate::stats;
use crate::text::{self, excerpt};

/// An unknown name's error lists this many of the nearest.
const NEAREST: usize = 4;

/// A coefficient or a hardware figure to settle.
pub(super) struct Target {
    /// As a card spells it.
    pub name: String,
    value: Value,
}

enum Value {
    Axis(usize),
    /// A figure and its slopes, and a row of the pool at which to read them.
    Figure(Tape, usize),
}

impl Target {
    /// Its slopes in the axes, on a scale where its standard deviation is a relative error.
    pub fn slopes(&self, posterior: &CoefficientPosterior, point: &[f64]) -> DVector<f64> {
        match &self.value {
            Value::Axis(own) => DVector::from_fn(point.len(), |axis, _| f64::from(axis == *own)),
            Value::Figure(tape, row) => {
                posterior.linearise_tape(tape, &posterior.pool.frame, point, 0.0, &[*row]).slopes.column(0).into_owned()
            }
        }
    }
}

/// A constant that no candidate can settle.
#[derive(Clone, Debug)]
pub(crate) struct OutOfReach {
    pub name: String,
    /// What is missing, as a clause.
    pub why: String,
}

impl OutOfReach {
    pub fn note(&self) -> String {
        format!("No candidate can settle `{}`: {}.", excerpt(self.name.as_bytes()), self.why)
    }
}

/// A constant's name, that of its family, and until it is named, its value or why it has none.
type Known<'k> = (String, &'k str, Option<Result<Value, String>>);

/// What the names of an aim stand for, each once and in their order.
pub(super) fn resolve(
    aim: &Aim,
    predictor: &Predictor,
    posterior: &CoefficientPosterior,
) -> Result<(Vec<Target>, Vec<OutOfReach>)> {
    let (model, frame) = (posterior.pool.model, &posterior.pool.frame);
    let lacks_level = |parts: Vec<(&str, String)>| {
        let parts = parts.iter().map(|(column, value)| format!("`{column}` {}", excerpt(value.as_bytes())));
        format!("it needs plans with {}", parts.collect::<Vec<_>>().join(" and "))
    };
    let figure = |expr: &Expr, row: usize| {
        let mut lowered = predictor.lowered();
        let node = lowered.expr(expr);
        Value::Figure(lowered.with_slopes(node, &posterior.free()), row)
    };

    let mut known: Vec<Known> = Vec::new();
    for name in predictor.coefficients.iter().map(|coefficient| &coefficient.name) {
        let axis = posterior.names.iter().position(|own| *own == name.to_string()).map(Value::Axis);
        known.push((name.to_string(), &name.family, Some(axis.ok_or("it is held at a value".to_owned()))));
    }
    if let Some((rates, per_cycle)) = model.file.hardware.matrix_rates.as_ref().zip(model.hardware.matrix_rate.first())
    {
        let column = model.column(&rates.per).expect("checked with the model");
        for (code, level) in frame.levels[column].iter().map(|level| String::from_utf8_lossy(level)).enumerate() {
            if !rates.except.iter().any(|except| except.eq_ignore_ascii_case(&level)) {
                let row = frame.values[column].iter().position(|&own| own == code as f64);
                let value = row.map(|row| figure(&per_cycle.expr, row));
                let value = value.ok_or_else(|| lacks_level(vec![(&rates.per, level.to_string())]));
                known.push((format!("matrix_rates.{level}"), "matrix_rates", Some(value)));
            }
        }
    }
    let streams = model.file.hardware.streams.iter().flat_map(|streams| streams.each());
    for ((name, _), share) in streams.zip(&model.hardware.shares) {
        known.push((format!("streams.{name}"), "streams", Some(Ok(figure(&share.expr, 0)))));
    }

    let (mut targets, mut out_of_reach) = (Vec::new(), Vec::<OutOfReach>::new());
    for written in if aim.constants.is_empty() { &posterior.names } else { &aim.constants } {
        let is_coefficient =
            |index: usize| predictor.coefficients.get(index).is_some_and(|own| own.name.is_selected_by(written));
        let is_figure = |(name, family, _): &Known| name.eq_ignore_ascii_case(written) || family == written;
        let is_named =
            |&index: &usize| is_coefficient(index) || index >= predictor.coefficients.len() && is_figure(&known[index]);
        let named: Vec<_> = (0..known.len()).filter(is_named).collect();
        if named.is_empty() {
            let mut families = model.file.coefficients.keys();
            let level = families.find_map(|family| CoefficientName::parse_in(family, written));
            let parts = level.map(|level| model.values_in(&level)).filter(|parts| !parts.is_empty());
            let parts = parts.ok_or_else(|| unknown(written, model.name(), known.iter().map(|own| &own.0)))?;
            out_of_reach.push(OutOfReach { name: written.clone(), why: lacks_level(parts) });
        }
        for index in named {
            let (name, _, value) = &mut known[index];
            match value.take() {
                Some(Ok(value)) => targets.push(Target { name: name.clone(), value }),
                Some(Err(why)) => out_of_reach.push(OutOfReach { name: name.clone(), why }),
                None => {}
            }
        }
    }
    Ok((targets, out_of_reach))
}

fn unknown<'k>(written: &str, model: &str, known: impl Iterator<Item = &'k String>) -> Error {
    // `HiFi4` is near `matrix_rates.HiFi4`.
    let likeness =
        |name: &str| name.split('.').chain([name]).map(|part| text::likeness(written, part)).fold(0.0, f64::max);
    let nearest = stats::sorted_by(known, |name| -likeness(name));
    let written = excerpt(written.as_bytes());
    Error::usage(format!(
        "`--for` names `{written}`, which is no coefficient or hardware figure of the model `{model}`"
    ))
    .with_remedy(format!("The nearest are {}.", text::names(nearest.into_iter().take(NEAREST))))
}
