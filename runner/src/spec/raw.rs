//! A spec's keys, as written and with their places. `Spanned` does not survive serde's `untagged`,
//! so values with two spellings have visitors of their own.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, IntoDeserializer, SeqAccess, Visitor};
use toml::Spanned;

use super::{Rules, WrittenLimits};
use crate::array::{ElementType, Number};
use crate::document::{Document, SpannedError};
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
    pub ranked: Option<bool>,
    #[serde(default)]
    pub types: Vec<Spanned<ElementType>>,
    pub entry: Spanned<Vec<Entry>>,
    pub inputs: Named<Input>,
    pub outputs: Spanned<Named<Output>>,
    pub reference: Reference,
    pub tolerance: Option<Tolerance>,
    pub launch: Option<Spanned<Launch>>,
    pub cases: Spanned<Vec<Case>>,
    pub bench: Bench,
    #[serde(default)]
    pub benchmarks: Vec<Case>,
    #[serde(default)]
    pub limits: WrittenLimits,
    pub rules: Option<Spanned<Rules>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub file: Spanned<String>,
    pub signature: Spanned<String>,
    pub flags: Option<Spanned<Vec<String>>>,
    pub flat: Option<Spanned<bool>>,
}

/// A case states only the values.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub shape: Option<Vec<Spanned<Quantity>>>,
    #[serde(rename = "type")]
    pub element: Option<Stated>,
    pub uniform: Option<Spanned<Vec<Spanned<Quantity>>>>,
    pub normal: Option<Spanned<Vec<Spanned<Quantity>>>>,
    pub integers: Option<Spanned<Choices>>,
    pub value: Option<Spanned<Quantity>>,
    pub values: Option<Spanned<Vec<Spanned<Quantity>>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub shape: Option<Vec<Spanned<Quantity>>>,
    #[serde(rename = "type")]
    pub element: Option<Stated>,
    pub initial: Option<Spanned<Quantity>>,
    pub tolerance: Option<Tolerance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    pub grid: Spanned<Choices>,
    pub block: Spanned<Choices>,
    pub shared: Option<Spanned<Quantity>>,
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
    pub inputs: Named<Input>,
    #[serde(default)]
    pub types: Vec<Spanned<ElementType>>,
    pub launch: Option<Spanned<Launch>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bench {
    pub sizes: Spanned<Named<Spanned<Choices>>>,
    #[serde(default)]
    pub inputs: Named<Input>,
    #[serde(rename = "type")]
    pub element: Option<Spanned<ElementType>>,
    pub launch: Option<Spanned<Launch>>,
    pub bytes: Option<Spanned<Quantity>>,
    pub flops: Option<Spanned<Quantity>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stated {
    Fixed(ElementType),
    /// `T`: each of the spec's `types` in turn.
    Generic,
}

#[derive(Clone)]
pub enum Quantity {
    Number(Number),
    Formula(String),
}

pub enum Choices {
    One(Quantity),
    Many(Vec<Spanned<Quantity>>),
}

/// A quantity, parsed and as text.
#[derive(Clone)]
pub struct Written {
    pub expr: Expr,
    pub text: String,
}

pub fn written(quantity: &Spanned<Quantity>, document: &Document) -> Result<Written, SpannedError> {
    let expr = match quantity.get_ref() {
        Quantity::Number(value) => Expr::number(*value, quantity.span()),
        Quantity::Formula(text) => {
            parse_expression(text, &document.locator(text, quantity.span()))?
        }
    };
    Ok(Written {
        expr,
        text: quantity.to_string(),
    })
}

fn listed(choices: &Spanned<Choices>) -> Vec<Spanned<Quantity>> {
    match choices.get_ref() {
        Choices::One(quantity) => vec![Spanned::new(choices.span(), quantity.clone())],
        Choices::Many(list) => list.clone(),
    }
}

pub fn choices(
    choices: &Spanned<Choices>,
    document: &Document,
) -> Result<Vec<Written>, SpannedError> {
    match listed(choices).as_slice() {
        [] => Err(SpannedError::new(choices.span(), "this list is empty")),
        list => list
            .iter()
            .map(|quantity| written(quantity, document))
            .collect(),
    }
}

impl Input {
    pub fn quantities(&self) -> impl Iterator<Item = Spanned<Quantity>> {
        let lists = [&self.uniform, &self.normal, &self.values]
            .into_iter()
            .flatten()
            .flat_map(Spanned::get_ref);
        lists
            .chain(&self.value)
            .cloned()
            .chain(self.integers.iter().flat_map(listed))
    }
}

impl Launch {
    pub fn quantities(&self) -> impl Iterator<Item = Spanned<Quantity>> {
        [&self.grid, &self.block]
            .into_iter()
            .flat_map(listed)
            .chain(self.shared.clone())
    }
}

impl Stated {
    pub fn name(self) -> &'static str {
        if let Self::Fixed(element) = self {
            element.name()
        } else {
            "T"
        }
    }

    pub fn c_name(self) -> &'static str {
        if let Self::Fixed(element) = self {
            element.c_name()
        } else {
            "T"
        }
    }
}

impl<'de> Deserialize<'de> for Stated {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "T" => Ok(Self::Generic),
            name => ElementType::deserialize(name.into_deserializer()).map(Self::Fixed),
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(Number::Float(value)) => write!(f, "{value:?}"),
            Self::Number(whole) => whole.fmt(f),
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
        Ok(Choices::One(Quantity::Number(Number::Integer(
            value.into(),
        ))))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Choices, E> {
        Ok(Choices::One(Quantity::Number(Number::Float(value))))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Choices, E> {
        Ok(Choices::One(Quantity::Formula(text.into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Choices, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Choices::Many)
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
            Choices::Many(_) => Err(Error::custom(
                "expected a number or a formula in quotes, not a list",
            )),
        }
    }
}
