//! An element type as a spec or a signature states it, which may be the generic `T`.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{Deserializer, IntoDeserializer};

use crate::array::ElementType;

/// The name of the generic type, in a spec and in C++.
pub const GENERIC_TYPE: &str = "T";

/// The type that an array or a parameter is said to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatedType {
    Fixed(ElementType),
    /// `T`, which stands for each of the spec's `types` in turn.
    Generic,
}

impl StatedType {
    /// The type's name in a spec.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fixed(element) => element.name(),
            Self::Generic => GENERIC_TYPE,
        }
    }

    /// The type's usual spelling in C++.
    pub fn c_name(self) -> &'static str {
        match self {
            Self::Fixed(element) => element.c_name(),
            Self::Generic => GENERIC_TYPE,
        }
    }

    /// The type that C++ spells so, with single spaces between words, if the runner has it.
    pub fn from_c_name(spelling: &str) -> Option<Self> {
        if spelling == GENERIC_TYPE {
            return Some(Self::Generic);
        }
        ElementType::ALL
            .into_iter()
            .find(|element| element.c_names().contains(&spelling))
            .map(Self::Fixed)
    }
}

impl Default for StatedType {
    fn default() -> Self {
        Self::Fixed(ElementType::default())
    }
}

impl<'de> Deserialize<'de> for StatedType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            GENERIC_TYPE => Ok(Self::Generic),
            name => ElementType::deserialize(name.into_deserializer()).map(Self::Fixed),
        }
    }
}

impl JsonSchema for StatedType {
    fn schema_name() -> Cow<'static, str> {
        "type".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Default: f32. `T` stands for each of the spec's `types`.",
            "anyOf": [generator.subschema_for::<ElementType>(), { "const": GENERIC_TYPE }],
        })
    }
}
