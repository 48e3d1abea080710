//! Lays a formula's parts out in time, from its shape alone. The parts of a sum follow one another, those of a `max` start
//! together, and those of an `overlap` share the time that it hides.

use indexmap::IndexSet;

use crate::engine::operation::Binary;
use crate::model::definition::{Model, Name};
use crate::model::expr::{Expr, Kind};
use crate::model::frame::Frame;
use crate::model::lower::Lowered;

/// Terms are opened to this depth, below those that `predict` names.
const MOST_DEPTH: usize = 2;
/// A formula with more parts to visit, or more bars to draw, has no timeline that could be read.
const MOST_VISITS: usize = 2000;
const MOST_BARS: usize = 48;

/// How a part's own parts fill its time.
#[derive(Clone, Copy)]
enum Arrangement {
    InTurn,
    Together,
    Overlapped,
    /// One part, which a factor stretches to the whole.
    Stretched,
}

struct Part<'m> {
    expr: &'m Expr,
    /// One with no name only takes up time.
    name: Option<String>,
    arrangement: Arrangement,
    parts: Vec<Self>,
}

/// A line of the timeline. A term that the formula reads twice in one place has two bars on it.
pub(super) struct Row {
    /// The names of the terms around it, and then its own.
    pub path: Vec<String>,
    /// The declared coefficients that it reads, and no row within it does.
    pub coefficients: IndexSet<usize>,
}

/// When one part runs, in each row of a frame.
pub(super) struct Bar {
    pub row: usize,
    pub starts: Vec<f64>,
    pub lengths: Vec<f64>,
}

pub(super) struct Schedule<'m> {
    model: &'m Model,
    whole: Part<'m>,
    pub rows: Vec<Row>,
}

impl<'m> Schedule<'m> {
    /// `None` for a formula with under two parts, or too many.
    pub fn new(model: &'m Model) -> Option<Self> {
        let mut reader = Reader { model, visits: 0 };
        let whole = reader.read(&model.predict.expr, 0).filter(|_| reader.visits <= MOST_VISITS)?;
        let (mut rows, mut bars) = (Vec::<Row>::new(), 0);
        whole.visit(&[], &mut |part, path| {
            let coefficient = |name| if let Name::Coefficient(index) = name { Some(index) } else { None };
            let read: IndexSet<_> = model.reached_by(part.expr).into_iter().filter_map(coefficient).collect();
            let around = rows.iter_mut().filter(|row| row.path.len() < path.len() && path.starts_with(&row.path));
            around.for_each(|row| row.coefficients.retain(|index| !read.contains(index)));
            if rows.iter().all(|row| row.path != path) {
                rows.push(Row { path: path.to_vec(), coefficients: read });
            }
            bars += 1;
        });
        (2..=MOST_BARS).contains(&bars).then_some(Self { model, whole, rows })
    }

    pub fn bars(&self, coefficients: &[f64], frame: &Frame) -> Vec<Bar> {
        let (mut lowered, mut nodes, mut pending) =
            (Lowered::new(self.model, &frame.levels), Vec::new(), vec![&self.whole]);
        while let Some(part) = pending.pop() {
            nodes.push(lowered.expr(part.expr));
            pending.extend(part.parts.iter().rev());
        }
        let values = lowered.evaluate(&nodes, coefficients, frame);
        let mut bars = Vec::new();
        self.whole.visit(&[], &mut |_, path| {
            let row = self.rows.iter().position(|row| row.path == path).expect("every bar has a row");
            bars.push(Bar { row, starts: Vec::new(), lengths: Vec::new() });
        });
        for run in 0..frame.rows {
            // Time does not run backwards, so a negative part takes none.
            let values: Vec<_> = values.iter().map(|values| values[run].max(0.0)).collect();
            let mut spans = Vec::new();
            self.whole.place(&values, 0.0, values[0], &mut spans);
            for (bar, (start, length)) in bars.iter_mut().zip(spans) {
                bar.starts.push(start);
                bar.lengths.push(length);
            }
        }
        bars
    }
}

impl<'m> Part<'m> {
    fn plain(expr: &'m Expr) -> Self {
        Self { expr, name: None, arrangement: Arrangement::InTurn, parts: Vec::new() }
    }

    fn named(self) -> Self {
        Self { name: Some(describe(self.expr)), ..self }
    }

    fn size(&self) -> usize {
        1 + self.parts.iter().map(Self::size).sum::<usize>()
    }

    /// Every named part with its path, parents first.
    fn visit(&self, around: &[String], visitor: &mut impl FnMut(&Self, &[String])) {
        let path: Vec<_> = around.iter().chain(&self.name).cloned().collect();
        if self.name.is_some() {
            visitor(self, &path);
        }
        self.parts.iter().for_each(|part| part.visit(&path, visitor));
    }

    /// Adds the start and length of every named part to `spans`. `values` are those of the parts from this one on, parents first.
    fn place(&self, values: &[f64], start: f64, length: f64, spans: &mut Vec<(f64, f64)>) {
        spans.extend(self.name.as_ref().map(|_| (start, length)));
        let (scale, mut rest, mut next) = (if values[0] > 0.0 { length / values[0] } else { 0.0 }, &values[1..], start);
        for (index, part) in self.parts.iter().enumerate() {
            let own = scale * rest[0];
            let (from, own) = match self.arrangement {
                Arrangement::InTurn => (next, own),
                Arrangement::Overlapped if index > 0 => (start + length - own, own),
                Arrangement::Together | Arrangement::Overlapped => (start, own),
                Arrangement::Stretched => (start, length),
            };
            part.place(rest, from, own, spans);
            (rest, next) = (&rest[part.size()..], from + own);
        }
    }
}

struct Reader<'m> {
    model: &'m Model,
    visits: usize,
}

impl<'m> Reader<'m> {
    /// `None` where the expression has nothing to show. `depth` counts the terms around it. Every part of `predict` itself is
    /// shown; within its terms, what competes or overlaps; and deeper, only what overlaps.
    fn read(&mut self, expr: &'m Expr, depth: usize) -> Option<Part<'m>> {
        self.visits += 1;
        if self.visits > MOST_VISITS || !self.model.is_fitted(expr) {
            return None;
        }
        let of = |arrangement, parts| Part { expr, name: None, arrangement, parts };
        match &expr.kind {
            Kind::Name(name) => {
                let formula = &self.model.terms[self.model.term(name)?].formula;
                let inner = (depth < MOST_DEPTH).then(|| self.read(&formula.expr, depth + 1)).flatten();
                (depth == 0 || inner.is_some()).then(|| of(Arrangement::Stretched, Vec::from_iter(inner)).named())
            }
            Kind::Binary(Binary::Add, ..) => {
                let mut read = |own| {
                    if depth == 0 { self.shown(own, depth) } else { self.read(own, depth).unwrap_or(Part::plain(own)) }
                };
                let parts: Vec<_> = operands(expr, Binary::Add).into_iter().map(&mut read).collect();
                parts.iter().any(|part| part.name.is_some() || part.size() > 1).then(|| of(Arrangement::InTurn, parts))
            }
            Kind::Binary(Binary::Max, ..) if depth < MOST_DEPTH => {
                let rivals = operands(expr, Binary::Max);
                let competes = rivals.iter().filter(|own| self.model.is_fitted(own)).count() > 1;
                competes
                    .then(|| of(Arrangement::Together, rivals.into_iter().map(|own| self.shown(own, depth)).collect()))
            }
            Kind::Overlap(three) => {
                Some(of(Arrangement::Overlapped, three[..2].iter().map(|own| self.shown(own, depth)).collect()))
            }
            Kind::Binary(operation @ (Binary::Mul | Binary::Div), a, b) => {
                let right = (*operation == Binary::Mul).then(|| self.read(b, depth)).flatten();
                self.read(a, depth).xor(right).map(|part| of(Arrangement::Stretched, vec![part]))
            }
            _ => None,
        }
    }

    fn shown(&mut self, expr: &'m Expr, depth: usize) -> Part<'m> {
        self.read(expr, depth).unwrap_or_else(|| Part::plain(expr).named())
    }
}

/// The operands of a chain of one operation, from left to right.
fn operands(expr: &Expr, operation: Binary) -> Vec<&Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            Kind::Binary(own, a, b) if *own == operation => pending.extend([&**b, &**a]),
            _ => found.push(expr),
        }
    }
    found
}

/// A sum of products as the model has it, and anything else by the names that it reads.
fn describe(expr: &Expr) -> String {
    let factor = |expr: &Expr| match &expr.kind {
        Kind::Name(name) => name.clone(),
        Kind::Number(number) => number.to_string(),
        _ => format!("f({})", Vec::from_iter(expr.names().collect::<IndexSet<_>>()).join(", ")),
    };
    let product = |expr| operands(expr, Binary::Mul).into_iter().map(factor).collect::<Vec<_>>().join(" * ");
    operands(expr, Binary::Add).into_iter().map(product).collect::<Vec<_>>().join(" + ")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each bar's path, start and length where the column `x` is 2, and the coefficients are 1 and 0.25.
    fn bars(predict: &str, terms: &str) -> Vec<(String, f64, f64)> {
        let text = format!(
            "name = ''\nmeasured = 't'\npredict = '{predict}'\n[coefficients]\nc = {{ prior = 1 }}\nhidden = {{ prior = 1 }}\n[terms]\n{terms}"
        );
        let model = Model::parse(&text, "").unwrap();
        let columns = model.columns.len();
        let frame = Frame { values: vec![vec![2.0]; columns], levels: vec![Vec::new(); columns], rows: 1 };
        let schedule = Schedule::new(&model).unwrap();
        let bar = |bar: Bar| (schedule.rows[bar.row].path.join("/"), bar.starts[0], bar.lengths[0]);
        schedule.bars(&[1.0, 0.25], &frame).into_iter().map(bar).collect()
    }

    #[test]
    fn a_sum_is_in_turn_a_max_starts_together_and_an_overlap_hides_its_share_of_the_shorter() {
        let terms = "fill = '5 * c'\nsteady = 'x * max(compute, load)'\ncompute = 'overlap(math, pack, hidden)'\n\
                     math = '10 * c'\npack = '4 * c'\nload = '6 * c'";
        // A step computes for 10 + 0.75 * 4 = 13, and there are two of them.
        let expected = [
            ("fill", 0.0, 5.0),
            ("steady", 5.0, 26.0),
            ("steady/compute", 5.0, 26.0),
            ("steady/compute/math", 5.0, 20.0),
            ("steady/compute/pack", 23.0, 8.0),
            ("steady/load", 5.0, 12.0),
            ("3 * c", 31.0, 3.0),
        ];
        assert_eq!(
            bars("fill + steady + 3 * c", terms),
            expected.map(|(path, start, length)| (path.to_owned(), start, length))
        );
    }

    #[test]
    fn a_divisor_of_the_whole_scales_every_part() {
        let expected = [("a".to_owned(), 0.0, 2.0), ("b".to_owned(), 2.0, 0.125)];
        assert_eq!(bars("(a + b) / x", "a = '4 * c'\nb = 'hidden'"), expected);
    }
}
