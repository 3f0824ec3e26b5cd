//! A spec's keys, as written and with their places. `Spanned` does not survive serde's `untagged`,
//! so values with two spellings have visitors of their own.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, SeqAccess, Visitor};
use toml::Spanned;

use super::{Limits, Rules};
use crate::array::Element;
use crate::document::{Document, Mistake};
use crate::formula::{Expr, parse_expression};

pub type Named<T> = IndexMap<Spanned<String>, T>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    /// Checked by `Document::parse`.
    #[serde(default, rename = "format")]
    _format: IgnoredAny,
    pub title: String,
    pub folder: Option<Spanned<String>>,
    #[serde(default)]
    pub statement: String,
    #[serde(default)]
    pub hints: Vec<String>,
    pub entry: Spanned<Vec<Entry>>,
    pub inputs: Named<Input>,
    pub outputs: Spanned<Named<Output>>,
    pub reference: Reference,
    pub tolerance: Tolerance,
    pub cases: Spanned<Vec<Case>>,
    pub bench: Bench,
    #[serde(default)]
    pub limits: Limits,
    pub rules: Option<Spanned<Rules>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub file: Spanned<String>,
    pub signature: Spanned<String>,
    #[serde(default)]
    pub flags: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    #[serde(default)]
    pub shape: Vec<Spanned<Quantity>>,
    #[serde(default, rename = "type")]
    pub element: Element,
    pub uniform: Option<Spanned<Vec<f64>>>,
    pub value: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub shape: Vec<Spanned<Quantity>>,
    #[serde(default, rename = "type")]
    pub element: Element,
    pub initial: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub formula: Spanned<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tolerance {
    pub absolute: Option<Spanned<Quantity>>,
    pub relative: Option<Spanned<Quantity>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: Option<Spanned<String>>,
    #[serde(default)]
    pub advisory: bool,
    pub sizes: Spanned<Named<Spanned<Choices>>>,
    #[serde(default)]
    pub inputs: Named<Override>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bench {
    pub sizes: Spanned<Named<Spanned<Choices>>>,
    #[serde(default)]
    pub inputs: Named<Override>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Override {
    pub uniform: Option<Spanned<Vec<f64>>>,
    pub value: Option<Spanned<f64>>,
}

#[derive(Clone)]
pub enum Quantity {
    Number(f64),
    Formula(String),
}

pub enum Choices {
    One(Quantity),
    Many(Vec<Spanned<Quantity>>),
}

pub fn expression(quantity: &Spanned<Quantity>, document: &Document) -> Result<Expr, Mistake> {
    match quantity.get_ref() {
        Quantity::Number(value) => Ok(Expr::number(*value, quantity.span())),
        Quantity::Formula(text) => parse_expression(text, &document.locator(text, quantity.span())),
    }
}

pub fn expressions(choices: &Spanned<Choices>, document: &Document) -> Result<Vec<Expr>, Mistake> {
    match choices.get_ref() {
        Choices::One(quantity) => Ok(vec![expression(&Spanned::new(choices.span(), quantity.clone()), document)?]),
        Choices::Many(list) if list.is_empty() => Err(Mistake::new(choices.span(), "an empty list gives no case")),
        Choices::Many(list) => list.iter().map(|quantity| expression(quantity, document)).collect(),
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(value) => write!(f, "{value:?}"),
            Self::Formula(text) => f.write_str(text.trim()),
        }
    }
}

struct ChoicesVisitor;

impl<'de> Visitor<'de> for ChoicesVisitor {
    type Value = Choices;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, or a formula in quotes")
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Choices, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Choices, E> {
        Ok(Choices::One(Quantity::Number(value)))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Choices, E> {
        Ok(Choices::One(Quantity::Formula(text.into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Choices, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Choices::Many)
    }
}

impl<'de> Deserialize<'de> for Choices {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ChoicesVisitor)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Choices::deserialize(deserializer)? {
            Choices::One(quantity) => Ok(quantity),
            Choices::Many(_) => Err(Error::custom("expected a number or a formula in quotes, not a list")),
        }
    }
}
