//! Reads one row's time, or says why it has none.

use super::binding::Block;
use super::header::Header;
use super::mapping::{Fault, FaultKind, Mapping, Scope};
use super::number::{NumberFault, is_failure_word};
use super::quantity::Quantity;
use super::table::Table;
use super::units::Unit;
use crate::engine::operation::Binary;
use crate::model::definition::Model;
use crate::model::expr::Dimension;
use crate::runs::array::Cell;
use crate::runs::dropped::DropReason;
use crate::runs::failed::{checked_time, is_type_maximum};
use crate::text::squash;

/// The words for a failure that do not say whether the plan or the machine was at fault.
const MAY_BE_ACCIDENTS: [&str; 9] =
    ["fail", "failed", "failure", "error", "crash", "crashed", "killed", "timeout", "timedout"];

/// What a row's time says became of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Attempt {
    /// The cell is empty, or there is none.
    Untried,
    Timed(f64),
    /// A word such as `OOM`.
    Failed,
    /// A number that is no time, such as 0 or -1. Beside real times, it stands for a failure.
    Sentinel,
    /// NaN, or a word such as `N/A`, which may also stand for a run that is still to make.
    NoValue,
}

impl Attempt {
    pub fn time(self) -> Option<f64> {
        if let Self::Timed(time) = self { Some(time) } else { None }
    }
}

impl Block {
    /// Has a column of times that holds [durations](Quantity::duration) read in the unit that `measured` is in, or else in
    /// seconds. A number with no unit among them is then refused.
    pub(super) fn read_durations(&mut self, table: &Table, header: &Header, model: &Model, measured: &str) {
        let Some(Mapping::Cell(column)) = self.time else { return };
        let Some(scale) = Unit::SECOND.convert(1.0, Unit::of_times(model, measured).unwrap_or(Unit::SECOND)) else {
            return;
        };
        let is_duration = |cell: &[u8]| {
            fast_float2::parse::<f64, _>(cell).is_err()
                && str::from_utf8(cell).ok().and_then(Quantity::duration).is_some()
        };
        let mut has_durations = false;
        if table.columns().is_none_or(|typed| typed.arrays()[column].has_text()) {
            table.glance(header, |row| {
                has_durations |= matches!(row.get(column), Cell::Text(cell) if is_duration(cell))
            });
        }
        if has_durations {
            let seconds =
                Mapping::Convert(Dimension::Time, Box::new([Mapping::Cell(column), Mapping::Text(Vec::new())]));
            self.time = Some(Mapping::Binary(Binary::Mul, Box::new([seconds, Mapping::Number(scale)])));
        }
    }

    pub(super) fn attempt_in<'r>(&'r self, scope: Scope<'r>) -> Attempt {
        let says_failed = |time: &'r Mapping| {
            let read = scope.value(time).and_then(|value| scope.number(value));
            read.is_err_and(|fault| is_failure_word(fault.text))
        };
        match self.time_in(scope) {
            Ok(Ok(time)) => Attempt::Timed(time),
            Ok(Err(DropReason::EmptyTime)) | Err(_) => Attempt::Untried,
            Ok(Err(DropReason::MissingTime)) if self.time.as_ref().is_some_and(says_failed) => Attempt::Failed,
            Ok(Err(DropReason::MissingTime | DropReason::NanTime)) => Attempt::NoValue,
            Ok(Err(_)) => Attempt::Sentinel,
        }
    }

    /// Of a row that failed, whether it states a reason: a word such as `OOM`, as its time or else in its columns of
    /// `statuses`, or the infinite or huge time that a tuner gives to what it has ruled out.
    pub(super) fn cannot_run<'r>(&'r self, scope: Scope<'r>, statuses: &[usize]) -> bool {
        let is_vague = |cell: &[u8]| MAY_BE_ACCIDENTS.contains(&&*squash(&String::from_utf8_lossy(cell)));
        self.time.as_ref().is_some_and(|time| match scope.value(time).and_then(|value| scope.number(value)) {
            Ok(number) if !number.is_nan() => number > 1.0,
            Err(fault) if is_failure_word(fault.text) => !is_vague(fault.text),
            _ => !statuses.iter().any(|&column| is_vague(&scope.cells.get(column).bytes())),
        })
    }

    /// The row's time, or why it has none. Other faults are the user's to correct.
    pub(super) fn time_in<'r>(&'r self, scope: Scope<'r>) -> Result<Result<f64, DropReason>, Fault<'r>> {
        let Some(mapping) = &self.time else { return Ok(Err(DropReason::EmptyTime)) };
        match scope.value(mapping).and_then(|value| scope.number(value)) {
            Ok(time) if time > 0.0 && computed_from_type_maximum(scope, mapping) => Ok(Err(DropReason::HugeTime)),
            Ok(time) => Ok(checked_time(time)),
            Err(Fault { kind: FaultKind::Number(NumberFault::Empty), .. }) => Ok(Err(DropReason::EmptyTime)),
            Err(Fault { kind: FaultKind::Number(NumberFault::NotAvailable), .. }) => Ok(Err(DropReason::MissingTime)),
            Err(fault) => Err(fault),
        }
    }
}

/// Whether a mapping scales or offsets a type's largest value, which then no longer looks like one.
fn computed_from_type_maximum<'r>(scope: Scope<'r>, mapping: &'r Mapping) -> bool {
    let is_marker = |part: &'r Mapping| {
        let value = || scope.value(part).and_then(|value| scope.number(value));
        let is_constant = matches!(part, Mapping::Number(_));
        !is_constant && (value().is_ok_and(is_type_maximum) || computed_from_type_maximum(scope, part))
    };
    match mapping {
        Mapping::Binary(Binary::Mul | Binary::Add | Binary::Max, two) => two.iter().any(is_marker),
        Mapping::Binary(Binary::Div | Binary::Sub, two) | Mapping::Convert(_, two) => is_marker(&two[0]),
        Mapping::Binary(Binary::Min, two) => two.iter().all(is_marker),
        Mapping::Unary(_, operand) => is_marker(operand),
        Mapping::If(three) => scope.holds(&three[0]).is_ok_and(|holds| is_marker(&three[if holds { 1 } else { 2 }])),
        _ => false,
    }
}
