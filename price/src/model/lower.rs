//! Lowers a model's expressions onto the engine's graph, for one set of levels.

use super::column::level_value;
use super::combination::{number_of, values_of};
use super::definition::{Model, Name};
use super::expr::{Expr, Kind};
use super::frame::{Frame, Level, UNSEEN};
use crate::engine::graph::{Graph, Id, Node};
use crate::engine::operation::{Binary, position};
use crate::engine::tape::Tape;
use crate::text;

/// A model as a graph whose inputs are its columns and whose parameters are its coefficients,
/// in the order of [`Model::coefficients`].
pub struct Lowered<'m> {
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
            terms: vec![0; model.terms.len()],
            prediction: 0,
        };
        let (early, late) = model.terms_around_coefficients();
        for index in early {
            this.terms[index] = this.expr(&model.terms[index].formula.expr);
        }
        for index in 0..model.file.coefficients.len() {
            let first = this.params;
            let (node, count) = match model.split_index(index) {
                Some(split) => {
                    let (code, count) = (this.level_code(split), levels[split].len());
                    (Node::Gather { first, count, code }, count)
                }
                None => (Node::Param(first), 1),
            };
            this.coefficients.push(this.graph.push(node));
            this.params += count;
        }
        for index in late {
            let term = &model.terms[index];
            let mut node = this.expr(&term.formula.expr);
            if probed && term.fitted {
                let probe = this.graph.push(Node::Param(this.params + index));
                node = this.graph.binary(Binary::Add, node, probe);
            }
            this.terms[index] = node;
        }
        this.prediction = this.expr(&model.predict.expr);
        this
    }

    /// The node of one of the model's own expressions.
    pub fn expr(&mut self, expr: &Expr) -> Id {
        if let Some(stand_in) = self.model.stand_in.as_ref().filter(|_| std::ptr::eq(expr, &self.model.predict.expr)) {
            return stand_in.lower(&mut self.graph, &self.coefficients);
        }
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

    /// A row's code among the levels at `index`, which are a column's or a combination's.
    pub(super) fn level_code(&mut self, index: usize) -> Id {
        let Some(parts) = index.checked_sub(self.model.columns.len()).map(|at| &self.model.combinations[at]) else {
            return self.graph.push(Node::Input(index));
        };
        let levels = &self.levels[index];
        let listed = levels.len() - usize::from(levels.last().is_some_and(|last| last == UNSEEN.as_bytes()));
        let values: Vec<_> = levels[..listed].iter().map(|level| values_of(level)).collect();
        // The parts are taken in turn. The row and each level have a code for their values so far.
        let (mut code, mut codes) = (self.graph.constant(0.0), vec![0.0; listed]);
        for (at, &part) in parts.iter().enumerate() {
            let of_part = values.iter().map(|values| values.get(at).map_or(&[][..], Vec::as_slice));
            let (digit, digits) = self.digits(part, &of_part.collect::<Vec<_>>());
            let radix = (listed + 1) as f64;
            let keys: Vec<_> = codes.iter().zip(digits).map(|(code, digit)| code * radix + digit).collect();
            let radix = self.graph.constant(radix);
            let shifted = self.graph.binary(Binary::Mul, code, radix);
            let key = self.graph.binary(Binary::Add, shifted, digit);
            (code, codes) = self.numbered(key, &keys);
        }
        let mut level_by_code = vec![listed as f64; listed + 1];
        codes.iter().enumerate().for_each(|(level, &code)| level_by_code[code as usize] = level as f64);
        self.graph.lookup(code, level_by_code)
    }

    /// Numbers the distinct `values` of a column or term: the row's number, and that of each of them.
    fn digits(&mut self, part: Name, values: &[&[u8]]) -> (Id, Vec<f64>) {
        let Some(column) = self.model.text_column(part) else {
            let number = self.named(part);
            return self.numbered(number, &values.iter().map(|value| number_of(value)).collect::<Vec<_>>());
        };
        let mut firsts = foldhash::HashMap::default();
        let first = |(at, value): (usize, &&[u8])| *firsts.entry(value.to_ascii_lowercase()).or_insert(at as f64);
        let digits = values.iter().enumerate().map(first).collect();
        let digit = |level: &[u8]| firsts.get(&level.to_ascii_lowercase()).copied().unwrap_or(values.len() as f64);
        (self.by_level(column, digit), digits)
    }

    /// The rank of the row's `key` among the distinct `keys`, which is past the last for any other, and the
    /// rank of each of them.
    fn numbered(&mut self, key: Id, keys: &[f64]) -> (Id, Vec<f64>) {
        let mut table = keys.to_vec();
        table.sort_by(f64::total_cmp);
        table.dedup_by_key(|key| key.to_bits());
        (self.graph.position(key, &table), keys.iter().map(|&key| position(&table, key)).collect())
    }

    /// The prediction, or NaN for a row that does not meet the model's `valid`.
    pub fn valid_prediction(&mut self) -> Id {
        let Some(valid) = &self.model.valid else { return self.prediction };
        let (is_valid, none) = (self.expr(&valid.expr), self.graph.constant(f64::NAN));
        self.graph.select(is_valid, self.prediction, none)
    }

    /// For each split coefficient of which some levels are `marked`, among all the parameters, whether the row's is.
    pub fn reads_any(&mut self, mut marked: &[bool]) -> Vec<Id> {
        let (model, mut nodes) = (self.model, Vec::new());
        let priced = model.reached_by(&model.predict.expr);
        for index in 0..model.file.coefficients.len() {
            let split = model.split_index(index);
            let own = marked.split_off(..split.map_or(1, |split| self.levels[split].len())).unwrap_or_default();
            if let Some(split) = split.filter(|_| own.contains(&true) && priced.contains(&Name::Coefficient(index))) {
                let code = self.level_code(split);
                nodes.push(self.graph.lookup(code, own.iter().map(|&is_marked| f64::from(is_marked))));
            }
        }
        nodes
    }

    /// A tape whose outputs are `node`, and then its slope in each of the given coefficients.
    pub fn with_slopes(&mut self, node: Id, coefficients: &[usize]) -> Tape {
        let slopes = self.graph.gradient(node, self.params);
        let outputs: Vec<_> = std::iter::once(node).chain(coefficients.iter().map(|&index| slopes[index])).collect();
        Tape::compile(&self.graph, &outputs)
    }

    /// The values of `nodes` for every row of a frame.
    pub fn evaluate(&self, nodes: &[Id], params: &[f64], frame: &Frame) -> Vec<Vec<f64>> {
        Tape::compile(&self.graph, nodes).evaluate(params, &frame.values, frame.rows, |row| row)
    }
}

#[doc(hidden)]
impl Model {
    /// The value, for one level, of a node that reads its column as text.
    pub fn read_level(&self, expr: &Expr, level: &[u8]) -> f64 {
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
    pub fn evaluate(&self, expr: &Expr, coefficients: &[f64], frame: &Frame) -> Vec<f64> {
        let mut lowered = Lowered::new(self, &frame.levels);
        let node = lowered.expr(expr);
        lowered.evaluate(&[node], coefficients, frame).swap_remove(0)
    }

    /// Every term's value in every row, in the order of the model's file.
    pub fn term_values(&self, coefficients: &[f64], frame: &Frame) -> Vec<(&str, Vec<f64>)> {
        let (lowered, names) = (Lowered::new(self, &frame.levels), || self.file.terms.keys().map(String::as_str));
        let nodes: Vec<_> = names().filter_map(|name| self.term(name)).map(|term| lowered.terms[term]).collect();
        names().zip(lowered.evaluate(&nodes, coefficients, frame)).collect()
    }

    /// Whether each row meets `valid`.
    pub fn valid_rows(&self, frame: &Frame) -> Vec<bool> {
        let Some(valid) = &self.valid else { return vec![true; frame.rows] };
        self.evaluate(&valid.expr, &[], frame).into_iter().map(|truth| truth != 0.0).collect()
    }

    /// The predicted time of every row.
    pub fn predict(&self, coefficients: &[f64], frame: &Frame) -> Vec<f64> {
        self.evaluate(&self.predict.expr, coefficients, frame)
    }
}
