//! What may be added to a model.

/// One of the pool's quantities, as a factor or a divisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Power {
    pub quantity: usize,
    pub inverse: bool,
}

/// How a cost depends on the side of a threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    /// By how far it is passed. The threshold is then fitted too.
    Excess,
    Above,
    UpTo,
}

/// A factor that is zero for some runs.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Gate {
    Level { category: usize, level: usize },
    Threshold { of: Vec<Power>, at: f64, side: Side },
}

/// What a new coefficient multiplies. With nothing in it, a constant.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Shape {
    pub powers: Vec<Power>,
    pub gate: Option<Gate>,
}

impl Shape {
    pub fn columns(&self) -> usize {
        self.powers.len()
            + match &self.gate {
                None => 0,
                Some(Gate::Level { .. }) => 1,
                Some(Gate::Threshold { of, .. }) => of.len(),
            }
    }
}

/// How a new term joins an old one. Each keeps a positive time positive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Join {
    Plus,
    Times,
    Over,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Addition {
    /// The term `name`, joined to the term `inside`, or else to the total.
    Term {
        name: String,
        inside: Option<String>,
        join: Join,
        shape: Shape,
        prior: f64,
    },
    Split {
        coefficient: String,
        category: usize,
    },
}

/// The coefficient of a new term.
pub(super) fn coefficient_of(term: &str) -> String {
    format!("c_{term}")
}

/// The fitted threshold of a new term.
pub(super) fn threshold_of(term: &str) -> String {
    format!("t_{term}")
}
