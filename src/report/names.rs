//! The files of a report.

pub(crate) const PAGE: &str = "index.html";
pub(super) const RESIDUALS: &str = "residuals.csv";
pub(super) const PLOTS: [&str; 5] = ["predicted.svg", "residuals.svg", "order.svg", "terms.svg", "coefficients.svg"];

/// The longest name of a kind that its files take.
const LONGEST_STEM: usize = 60;

/// The files on one kind of runs. A joint card's first kind has the usual plots and table, as it has the card's usual
/// fields, and its [`PAGE`] is on the chip.
#[derive(Clone, Default)]
pub(super) struct Names {
    /// The name of its page without the ending; none for a card of one model.
    pub stem: Option<String>,
    pub is_prefixed: bool,
}

impl Names {
    /// For each of a card's kinds, in order.
    pub fn of_kinds(kinds: &[&str]) -> Vec<Self> {
        let of_kind = |(place, kind): (usize, &&str)| {
            let is_plain = (1..=LONGEST_STEM).contains(&kind.len())
                && kind.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
                && !kind.eq_ignore_ascii_case("index");
            let stem = if is_plain { kind.to_string() } else { format!("kind.{}", place + 1) };
            Self { stem: (kinds.len() > 1).then_some(stem), is_prefixed: place > 0 }
        };
        kinds.iter().enumerate().map(of_kind).collect()
    }

    pub fn page(&self) -> String {
        self.stem.as_ref().map_or(PAGE.to_owned(), |stem| format!("{stem}.html"))
    }

    /// Its own [`RESIDUALS`], or one of its [`PLOTS`].
    pub fn file(&self, name: &str) -> String {
        self.stem.as_ref().filter(|_| self.is_prefixed).map_or(name.to_owned(), |stem| format!("{stem}-{name}"))
    }
}
