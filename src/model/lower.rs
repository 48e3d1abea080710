//! Lowers a model's expressions onto the engine's graph, for one set of levels.

use super::column::level_value;
use super::definition::{Model, Name};
use super::expr::{Expr, Kind};
use super::frame::{Frame, Level};
use crate::engine::graph::{Graph, Id, Node};
use crate::engine::operation::Binary;
use crate::engine::tape::Tape;
use crate::text;

/// A model as a graph whose inputs are its columns and whose parameters are its coefficients,
/// in the order of [`Model::coefficients`].
pub(crate) struct Lowered<'m> {
    model: &'m Model,
    levels: &'m [Vec<Level>],
    pub graph: Graph,
    coefficients: Vec<Id>,
    /// The number of coefficients, with each level counted.
    pub params: usize,
    /// The node of each of the model's terms.
    pub terms: Vec<Id>,
    pub prediction: Id,
}

impl<'m> Lowered<'m> {
    pub fn new(model: &'m Model, levels: &'m [Vec<Level>]) -> Self {
        Self::lower(model, levels, false)
    }

    /// Adds to each fitted term a further parameter, numbered `params + term`. At zero it changes
    /// nothing, and the prediction's slope in it is its slope in that term.
    pub fn probed(model: &'m Model, levels: &'m [Vec<Level>]) -> Self {
        Self::lower(model, levels, true)
    }

    fn lower(model: &'m Model, levels: &'m [Vec<Level>], probed: bool) -> Self {
        let mut this = Self {
            model,
            levels,
            graph: Graph::default(),
            coefficients: Vec::new(),
            params: 0,
            terms: Vec::new(),
            prediction: 0,
        };
        for index in 0..model.file.coefficients.len() {
            let first = this.params;
            let (node, count) = match model.split_column(index) {
                Some(column) => {
                    let (code, count) = (this.graph.push(Node::Input(column)), levels[column].len());
                    (Node::Gather { first, count, code }, count)
                }
                None => (Node::Param(first), 1),
            };
            this.coefficients.push(this.graph.push(node));
            this.params += count;
        }
        for (index, term) in model.terms.iter().enumerate() {
            let mut node = this.expr(&term.formula.expr);
            if probed && term.fitted {
                let probe = this.graph.push(Node::Param(this.params + index));
                node = this.graph.binary(Binary::Add, node, probe);
            }
            this.terms.push(node);
        }
        this.prediction = this.expr(&model.predict.expr);
        this
    }

    /// The node of one of the model's own expressions.
    pub fn expr(&mut self, expr: &Expr) -> Id {
        if let Some(column) = expr.text_read().and_then(|name| self.model.column(name)) {
            let model = self.model;
            return self.by_level(column, |level| model.read_level(expr, level));
        }
        let operands: Vec<_> = expr.children().into_iter().map(|child| self.expr(child)).collect();
        let graph = &mut self.graph;
        match (&expr.kind, &operands[..]) {
            (Kind::Name(name), _) => self.named(self.model.meaning(name)),
            (Kind::Number(value), _) => graph.constant(*value),
            (Kind::Unary(op, _), &[a]) => graph.unary(*op, a),
            (Kind::Binary(op, ..), &[a, b]) => graph.binary(*op, a, b),
            (Kind::If(_), &[condition, then, otherwise]) => graph.select(condition, then, otherwise),
            (Kind::Overlap(_), &[a, b, hidden]) => {
                let [longer, shorter] = [Binary::Max, Binary::Min].map(|op| graph.binary(op, a, b));
                let one = graph.constant(1.0);
                let exposed = graph.binary(Binary::Sub, one, hidden);
                let exposed = graph.binary(Binary::Mul, exposed, shorter);
                graph.binary(Binary::Add, longer, exposed)
            }
            _ => unreachable!("text outside a text read is refused when the model is checked"),
        }
    }

    pub fn named(&mut self, name: Name) -> Id {
        match name {
            Name::Coefficient(index) => self.coefficients[index],
            Name::Term(index) => self.terms[index],
            Name::Column(index) if self.model.columns[index].has_levels() => self.by_level(index, level_value),
            Name::Column(index) => self.graph.push(Node::Input(index)),
        }
    }

    pub fn by_level(&mut self, column: usize, value: impl Fn(&[u8]) -> f64) -> Id {
        let code = self.graph.push(Node::Input(column));
        self.graph.lookup(code, self.levels[column].iter().map(|level| value(level)))
    }

    /// The values of `nodes` for every row of a frame.
    pub fn evaluate(&self, nodes: &[Id], params: &[f64], frame: &Frame) -> Vec<Vec<f64>> {
        Tape::compile(&self.graph, nodes).evaluate(params, &frame.values, frame.rows, |row| row)
    }
}

impl Model {
    /// The value, for one level, of a node that reads its column as text.
    pub(crate) fn read_level(&self, expr: &Expr, level: &[u8]) -> f64 {
        match (&expr.kind, expr.text_comparison()) {
            (Kind::Has(_, part), _) => f64::from(text::holds(level, part.as_bytes())),
            (Kind::NumberIn(_, index), _) => text::numbers_in(level).nth(*index).unwrap_or(f64::NAN),
            (Kind::Binary(op, ..), Some((name, word))) => {
                let declared =
                    self.column(name).map(|index| &self.columns[index]).filter(|column| !column.words().is_empty());
                let same = match declared {
                    Some(column) => column.code_of(level) == column.code_of(word.as_bytes()),
                    None => text::spells(level, word.as_bytes()),
                };
                f64::from(same == (*op == Binary::Equal))
            }
            _ => f64::NAN,
        }
    }

    /// The value of one of the model's expressions for every row.
    pub(crate) fn evaluate(&self, expr: &Expr, coefficients: &[f64], frame: &Frame) -> Vec<f64> {
        let mut lowered = Lowered::new(self, &frame.levels);
        let node = lowered.expr(expr);
        lowered.evaluate(&[node], coefficients, frame).swap_remove(0)
    }

    /// The predicted time of every row.
    pub(crate) fn predict(&self, coefficients: &[f64], frame: &Frame) -> Vec<f64> {
        self.evaluate(&self.predict.expr, coefficients, frame)
    }
}
