//! Deserializes a special function, whose parameters are passed over.

use serde::de::{DeserializeSeed, EnumAccess, IgnoredAny, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::rowwise::SfpuKind;

const NAMES: [&str; 7] = ["Exp", "Recip", "Rsqrt", "Silu", "Relu", "Gelu", "Ln"];

/// A kind's name or index, in the order of [`SfpuKind::ALL`].
#[derive(Deserialize)]
#[serde(variant_identifier)]
enum Name {
    Exp,
    Recip,
    Rsqrt,
    Silu,
    Relu,
    Gelu,
    Ln,
}

impl<'de> Deserialize<'de> for SfpuKind {
    /// Asks for an enum, as a derived reader does: bincode and RON could not answer `deserialize_any`.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let may_have_parameters = deserializer.is_human_readable();
        deserializer.deserialize_enum("SfpuKind", &NAMES, KindVisitor { may_have_parameters })
    }
}

struct KindVisitor {
    /// False for a compact format, which does not say whether anything follows the kind.
    may_have_parameters: bool,
}

impl<'de> Visitor<'de> for KindVisitor {
    type Value = SfpuKind;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a special function")
    }

    fn visit_enum<A: EnumAccess<'de>>(self, variant: A) -> Result<SfpuKind, A::Error> {
        let (name, contents) = variant.variant::<Name>()?;
        if self.may_have_parameters {
            let mut are_present = false;
            let skipped = contents.newtype_variant_seed(Parameters { are_present: &mut are_present });
            // Serde cannot be asked whether a variant has contents. For a bare name, this fails before it reads any.
            if are_present {
                skipped?;
            }
        } else {
            contents.unit_variant()?;
        }
        Ok(SfpuKind::ALL[name as usize])
    }
}

/// Passes over a kind's parameters, and notes that it had some.
struct Parameters<'p> {
    are_present: &'p mut bool,
}

impl<'de> DeserializeSeed<'de> for Parameters<'_> {
    type Value = IgnoredAny;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<IgnoredAny, D::Error> {
        *self.are_present = true;
        IgnoredAny::deserialize(deserializer)
    }
}

#[cfg(test)]
mod tests {
    use serde::de::{Error, IntoDeserializer, value};

    use super::*;

    /// A variant's index, in a format that does not describe itself, as bincode and postcard do not.
    struct Compact(u32);

    impl<'de> Deserializer<'de> for Compact {
        type Error = value::Error;

        fn is_human_readable(&self) -> bool {
            false
        }

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(Error::custom("this format does not describe itself"))
        }

        fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Self::Error> {
            visitor.visit_enum(self.0.into_deserializer())
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map struct identifier ignored_any
        }
    }

    #[test]
    fn every_kind_is_read_back_by_its_name_and_by_its_index() {
        let names = r#"["Exp","Recip","Rsqrt","Silu","Relu","Gelu","Ln"]"#;
        assert_eq!(serde_json::to_string(&SfpuKind::ALL).unwrap(), names);
        assert_eq!(serde_json::to_string(&NAMES).unwrap(), names);
        assert_eq!(serde_json::from_str::<Vec<SfpuKind>>(names).unwrap(), SfpuKind::ALL);
        for (index, kind) in (0..).zip(SfpuKind::ALL) {
            assert_eq!(SfpuKind::deserialize(Compact(index)), Ok(kind));
        }
    }

    #[test]
    fn what_is_not_one_known_kind_is_refused() {
        let read = serde_json::from_str::<Vec<SfpuKind>>;
        assert!(read(r#"[{"Tanh": {"Exp": 1}}]"#).unwrap_err().to_string().contains("unknown variant `Tanh`"));
        for json in [r#"[{"Exp": true, "Ln": false}]"#, r#"[{"Exp": }]"#, r#"[{"Exp"}]"#, "[{}]", "[2]"] {
            assert!(read(json).is_err(), "{json}");
        }
    }
}
