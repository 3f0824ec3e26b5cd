//! The values of a spec that may be a number or a formula in quotes, and lists of them.
//!
//! Spans do not survive serde's `untagged`, so these types have a visitor of their own.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};

use super::located::Located;
use crate::array::Number;
use crate::document::{Document, SpannedError};
use crate::formula::{Expr, parse_expression};

/// A number, or the text of an expression that gives one.
#[derive(Clone)]
pub enum Quantity {
    Number(Number),
    Formula(String),
}

/// One quantity, or a list of them.
pub enum Quantities {
    One(Quantity),
    List(Vec<Located<Quantity>>),
}

/// A quantity as an expression.
#[derive(Clone)]
pub struct ParsedQuantity {
    pub expr: Expr,
    /// The quantity as the spec wrote it.
    pub text: String,
}

impl ParsedQuantity {
    /// An integer that is written nowhere in the spec.
    pub fn integer(value: u64) -> Self {
        Self {
            expr: Expr::number(Number::Integer(value.into()), 0..0),
            text: value.to_string(),
        }
    }

    /// An error that points at this quantity.
    pub fn error(&self, message: impl Into<String>) -> SpannedError {
        SpannedError::new(self.expr.span.clone(), message)
    }
}

impl Located<Quantity> {
    /// Parses the quantity, which is written in `document`.
    pub fn parse(&self, document: &Document) -> Result<ParsedQuantity, SpannedError> {
        let span = self.span.clone();
        let expr = match &self.value {
            Quantity::Number(number) => Expr::number(*number, span),
            Quantity::Formula(text) => parse_expression(text, &document.locator(text, span))?,
        };
        let text = self.to_string();
        Ok(ParsedQuantity { expr, text })
    }
}

impl Located<Quantities> {
    /// The quantities as a list, however they were written.
    pub fn to_list(&self) -> Vec<Located<Quantity>> {
        match &self.value {
            Quantities::One(quantity) => vec![Located {
                value: quantity.clone(),
                span: self.span.clone(),
            }],
            Quantities::List(list) => list.clone(),
        }
    }

    /// Parses the quantities, which are written in `document`. There must be at least one.
    pub fn parse(&self, document: &Document) -> Result<Vec<ParsedQuantity>, SpannedError> {
        let list = self.to_list();
        if list.is_empty() {
            return Err(self.error("this list is empty"));
        }
        list.iter().map(|item| item.parse(document)).collect()
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            // The debug form keeps the `.0` that marks a floating-point number.
            Self::Number(Number::Float(value)) => write!(f, "{value:?}"),
            Self::Number(integer) => integer.fmt(f),
            Self::Formula(text) => f.write_str(text.trim()),
        }
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Quantities::deserialize(deserializer)? {
            Quantities::One(quantity) => Ok(quantity),
            Quantities::List(_) => Err(Error::custom(
                "expected a number or a formula in quotes, not a list",
            )),
        }
    }
}

impl<'de> Deserialize<'de> for Quantities {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(QuantitiesVisitor)
    }
}

struct QuantitiesVisitor;

impl<'de> Visitor<'de> for QuantitiesVisitor {
    type Value = Quantities;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, or a formula in quotes")
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Quantities, E> {
        let number = Number::Integer(value.into());
        Ok(Quantities::One(Quantity::Number(number)))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Quantities, E> {
        Ok(Quantities::One(Quantity::Number(Number::Float(value))))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Quantities, E> {
        Ok(Quantities::One(Quantity::Formula(text.into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Quantities, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            list.push(item);
        }
        Ok(Quantities::List(list))
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A number, or a formula in quotes.",
            "type": ["number", "string"],
        })
    }
}

impl JsonSchema for Quantities {
    /// A key can then limit the length of the list.
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "quantities".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["number", "string", "array"],
            "minItems": 1,
            "items": generator.subschema_for::<Quantity>(),
        })
    }
}
