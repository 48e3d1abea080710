//! The columns of a table of candidates that hold results of runs, which a row that is still to run lacks.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::read::binding::{Binding, Block};
use crate::read::cells::Line;
use crate::read::mapping::{Fault, FaultKind, Mapping, Scope};
use crate::read::number::{NumberFault, is_failure_word, is_no_value};
use crate::read::status;
use crate::read::time::Attempt;
use crate::runs::array::Cell;

pub(super) struct Results<'b> {
    binding: &'b Binding,
    /// The columns that may say that a run went wrong.
    statuses: Vec<usize>,
    /// Those that the manifest's `where` reads, and that every row without a time leaves blank.
    awaited: BTreeSet<usize>,
}

/// `none` is a common setting, and `failed` is a result that has come.
fn is_blank(cell: Cell) -> bool {
    let Cell::Text(text) = cell else { return false };
    text.eq_ignore_ascii_case(b"nan")
        || is_no_value(text) && !is_failure_word(text) && !text.eq_ignore_ascii_case(b"none")
}

impl<'b> Results<'b> {
    pub fn of(binding: &'b Binding) -> Result<Self> {
        let results =
            Self { binding, statuses: status::columns_among(&binding.header.names), awaited: BTreeSet::new() };
        let read: BTreeSet<_> = binding.blocks.iter().flat_map(|block| &block.scope).flat_map(Mapping::cells).collect();
        if read.is_empty() {
            return Ok(results);
        }
        let note_blanks = |blank: &mut Option<BTreeSet<usize>>, _, line: Line| {
            let Line::Cells(cells) = line else { return Ok(()) };
            let attempt = |block| results.attempt_in(block, Scope { cells, numbers: binding.numbers });
            if !binding.blocks.iter().map(attempt).any(|own| matches!(own, Attempt::Timed(_) | Attempt::Failed)) {
                blank.get_or_insert_with(|| read.clone()).retain(|&column| is_blank(cells.get(column)));
            }
            Ok(())
        };
        let parts = binding.table.scan(&binding.header, || None, note_blanks)?.into_iter().flatten();
        Ok(Self { awaited: parts.reduce(|all, part| &all & &part).unwrap_or_default(), ..results })
    }

    pub fn attempt_in<'r>(&self, block: &'r Block, scope: Scope<'r>) -> Attempt {
        self.binding.attempt_in(block, scope, &self.statuses)
    }

    /// Whether a row meets the manifest's `where`. A condition cannot judge one that lacks the result or the number
    /// that it reads.
    pub fn is_in_scope(&self, block: &Block, scope: Scope) -> Result<bool> {
        let is_awaited = |column: &usize| self.awaited.contains(column) && is_blank(scope.cells.get(*column));
        for condition in &block.scope {
            match scope.holds(condition) {
                Ok(true)
                | Err(Fault { kind: FaultKind::Number(NumberFault::Empty | NumberFault::NotAvailable), .. }) => {}
                _ if condition.cells().iter().any(is_awaited) => {}
                Ok(false) => return Ok(false),
                Err(fault) => return Err(self.binding.explain(fault, "where")),
            }
        }
        Ok(true)
    }
}
