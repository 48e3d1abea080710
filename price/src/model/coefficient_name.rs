//! A coefficient's name: its family and, where a `per` column splits the family, its level.

use std::fmt;

/// Shown as `c_mac`, or as `flops[bf16]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CoefficientName {
    /// The name that the model file declares.
    pub family: String,
    pub level: Option<String>,
}

impl CoefficientName {
    pub fn new(family: &str, level: Option<&str>) -> Self {
        Self { family: family.to_owned(), level: level.map(str::to_owned) }
    }

    /// Reads a name that a card or a user wrote, if it is `family` or one of its levels. The family
    /// must be given, since a declared name may hold brackets of its own.
    pub fn parse_in(family: &str, written: &str) -> Option<Self> {
        let level = match written.strip_prefix(family)? {
            "" => None,
            rest => Some(rest.strip_prefix('[')?.strip_suffix(']')?),
        };
        Some(Self::new(family, level))
    }

    /// Whether both name one coefficient. Levels match as labels do.
    pub fn matches(&self, other: &Self) -> bool {
        let same_level = match (&self.level, &other.level) {
            (Some(mine), Some(theirs)) => super::label::is_same(mine.as_bytes(), theirs.as_bytes()),
            (mine, theirs) => mine == theirs,
        };
        self.family == other.family && same_level
    }

    /// Whether `written`, such as a key of a manifest's `[fix]`, names this coefficient or its whole family.
    pub fn is_selected_by(&self, written: &str) -> bool {
        Self::parse_in(&self.family, written).is_some_and(|named| named.level.is_none() || named.matches(self))
    }
}

impl fmt::Display for CoefficientName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.level {
            Some(level) => write!(f, "{}[{level}]", self.family),
            None => f.write_str(&self.family),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::CoefficientName;

    #[test]
    fn a_level_is_selected_by_its_family_or_by_itself_in_any_case() {
        let name = CoefficientName::new("flops", Some("bf16"));
        assert!(["flops", "flops[bf16]", "flops[BF16]"].iter().all(|written| name.is_selected_by(written)));
        assert!(!["flop", "flops2", "flops[fp32]", "flops[bf16"].iter().any(|written| name.is_selected_by(written)));
    }

    #[test]
    fn brackets_may_be_part_of_a_family_or_a_level() {
        for name in [CoefficientName::new("a[0]", None), CoefficientName::new("a[0]", Some("32[19]"))] {
            assert_eq!(CoefficientName::parse_in("a[0]", &name.to_string()), Some(name));
        }
    }
}
