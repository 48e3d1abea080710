//! What may be added to a model.

/// One of the pool's quantities, as a factor or a divisor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Power {
    pub quantity: usize,
    pub inverse: bool,
}

impl Power {
    /// A product's factors, with a square listed twice.
    pub fn all_of(powers: &[i32]) -> Vec<Self> {
        let repeated = |(quantity, &power): (usize, &i32)| {
            std::iter::repeat_n(Self { quantity, inverse: power < 0 }, power.unsigned_abs() as usize)
        };
        powers.iter().enumerate().flat_map(repeated).collect()
    }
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

/// How a new term joins an old one, which becomes `(old + costs) * slowdowns / speedups` however many it has.
/// Each keeps a positive time positive.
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
    /// The coefficient `name`, by which the total is multiplied, with a level for each value of a label.
    Factor {
        name: String,
        label: usize,
        /// The level that stays at 1. Without one, the factors would be confounded with every cost.
        reference: usize,
    },
}

impl Addition {
    /// The term that it joins, or `None` for the total, with how it does and its own name.
    pub fn joining(&self) -> Option<(Option<&str>, Join, &str)> {
        match self {
            Self::Term { name, inside, join, .. } => Some((inside.as_deref(), *join, name)),
            Self::Factor { name, .. } => Some((None, Join::Times, name)),
            Self::Split { .. } => None,
        }
    }
}

/// What the additions write after the term `site`, or after the total, for joins of one kind.
pub(super) fn joined(additions: &[Addition], site: Option<&str>, join: Join) -> String {
    let operator = match join {
        Join::Plus => '+',
        Join::Times => '*',
        Join::Over => '/',
    };
    let here = additions.iter().filter_map(Addition::joining).filter(|&(at, how, _)| at == site && how == join);
    here.map(|(.., name)| format!(" {operator} {name}")).collect()
}

/// The same for both kinds of factor.
pub(super) fn factors(additions: &[Addition], site: Option<&str>) -> String {
    joined(additions, site, Join::Times) + &joined(additions, site, Join::Over)
}

/// The coefficient of a new term.
pub(super) fn coefficient_of(term: &str) -> String {
    format!("c_{term}")
}

/// The fitted threshold of a new term.
pub(super) fn threshold_of(term: &str) -> String {
    format!("t_{term}")
}
