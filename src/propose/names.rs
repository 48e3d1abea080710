//! Names an addition after what it reads and does, as `hops_cost` or `large_k_slowdown`.

use super::addition::{Addition, Gate, Join, Power, Shape, Side, coefficient_of, threshold_of};
use super::columns::Pool;
use crate::text::squash;

/// A column's part of a name is cut to this many letters.
const LONGEST_PART: usize = 24;
/// The further columns of a product are named only while its words fit in this many letters.
const LONGEST_PRODUCT: usize = 16;

impl Pool {
    /// Gives an addition a name that neither the data set nor any of the `others` uses.
    pub fn named(&self, mut addition: Addition, others: &[Addition]) -> Addition {
        let (wanted, name) = match &mut addition {
            Addition::Term { name, inside, join, shape, .. } => {
                let effect = match join {
                    Join::Plus => "cost",
                    Join::Times => "slowdown",
                    Join::Over => "speedup",
                };
                (format!("{}_{effect}", self.subject(shape, inside.as_deref())), name)
            }
            Addition::Factor { name, label, .. } => (format!("{}_factor", word(&self.labels[*label].column)), name),
            Addition::Split { .. } => return addition,
        };
        let wanted = if wanted.starts_with(char::is_alphabetic) { wanted } else { format!("by_{wanted}") };
        let declared = |name: &str| [name.to_owned(), coefficient_of(name), threshold_of(name)];
        let used: Vec<_> = others.iter().filter_map(Addition::joining).flat_map(|(.., name)| declared(name)).collect();
        let is_free = |name: &String| {
            declared(name).iter().all(|name| !self.taken.contains(&squash(name)) && !used.contains(name))
        };
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        *name = std::iter::once(wanted.clone()).chain(numbered).find(is_free).unwrap_or_default();
        addition
    }

    /// The runs that a term applies to; or else what it grows with; or else where it is.
    fn subject(&self, shape: &Shape, inside: Option<&str>) -> String {
        match &shape.gate {
            Some(Gate::Level { category, level }) => {
                let category = &self.categories[*category];
                word(&category.column) + "_" + &word(&category.levels[*level].1)
            }
            Some(Gate::Threshold { of, side, .. }) => {
                let side = match side {
                    Side::Excess => "excess",
                    Side::Above => "large",
                    Side::UpTo => "small",
                };
                format!("{side}_{}", self.product_in_words(of))
            }
            None if shape.powers.is_empty() => inside.map_or("fixed".to_owned(), |term| word(term) + "_fixed"),
            None => self.product_in_words(&shape.powers),
        }
    }

    fn product_in_words(&self, powers: &[Power]) -> String {
        let words = |inverse: bool| {
            let of_kind = powers.iter().filter(move |power| power.inverse == inverse);
            of_kind.map(|power| word(&self.quantities[power.quantity].spelled))
        };
        let mut words: Vec<_> = words(false).chain(words(true).map(|divisor| format!("per_{divisor}"))).collect();
        words.dedup();
        abridged(&words)
    }
}

/// The first of the words, and as many more as keep it short.
fn abridged(words: &[String]) -> String {
    let mut longest_first = (1..=words.len()).rev().map(|count| words[..count].join("_"));
    longest_first.find(|joined| joined.len() <= LONGEST_PRODUCT).or(words.first().cloned()).unwrap_or_default()
}

/// Any text as part of a name that needs no backticks.
fn word(text: &str) -> String {
    let parts = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
    let mut word = parts.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    word.truncate(LONGEST_PART);
    if word.is_empty() { "other".to_owned() } else { word.trim_end_matches('_').to_owned() }
}

#[cfg(test)]
mod tests {
    use super::{abridged, word};

    #[test]
    fn a_long_product_is_named_after_its_first_columns() {
        let named = |words: &[&str]| abridged(&words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>());
        assert_eq!(named(&["m", "n", "per_k"]), "m_n_per_k");
        assert_eq!(named(&["waves", "per_warps_m", "per_blocks"]), "waves");
        assert_eq!(named(&["chunks_in_sequence", "k"]), "chunks_in_sequence");
    }

    #[test]
    fn any_header_gives_a_plain_word() {
        let headers = ["`OP CODE`", "'it''s far'", "行列", "DEVICE KERNEL DURATIONS [ns]"];
        assert_eq!(headers.map(word), ["op_code", "it_s_far", "other", "device_kernel_durations"]);
    }
}
