//! How an input's values are drawn.

use serde::Serialize;
use toml::Spanned;

use super::raw::{self, Choices, Quantity};
use crate::array::Number;
use crate::document::{Document, SpannedError};
use crate::formula::{self, DeclaredArray, Sizes};

#[derive(Clone, Debug, Serialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    Uniform(f64, f64),
    /// The mean and the standard deviation.
    Normal(f64, f64),
    /// Both ends are included.
    Integers(i128, i128),
    Value(Number),
    #[serde(rename = "values")]
    Literal(Vec<Number>),
}

/// What the numbers of one array may depend on.
pub struct Context<'a> {
    pub array: &'a DeclaredArray,
    pub sizes: &'a Sizes,
    pub document: &'a Document,
}

impl Context<'_> {
    pub fn number(&self, quantity: &Spanned<Quantity>) -> Result<Number, SpannedError> {
        let element = self.array.element;
        let number = formula::constant(&raw::written(quantity, self.document)?.expr, self.sizes)?;
        if element.holds(number) || (!element.is_integer() && number.real().is_infinite()) {
            return Ok(if element.is_integer() {
                number
            } else {
                Number::Float(number.real())
            });
        }
        let (name, kind) = (&self.array.name, element.name());
        Err(SpannedError::new(
            quantity.span(),
            format!("`{name}` holds {kind}, which has no value {number}"),
        ))
    }

    fn pair(&self, list: &[Spanned<Quantity>]) -> Result<Option<[Number; 2]>, SpannedError> {
        let [first, second] = list else {
            return Ok(None);
        };
        Ok(Some([self.number(first)?, self.number(second)?]))
    }

    fn reals(
        &self,
        list: &Spanned<Vec<Spanned<Quantity>>>,
    ) -> Result<Option<[f64; 2]>, SpannedError> {
        if self.array.element.is_integer() {
            let message = format!(
                "this draws reals, and `{}` holds {}",
                self.array.name,
                self.array.element.name()
            );
            return Err(
                SpannedError::new(list.span(), message).help("write `integers = [low, high]`")
            );
        }
        Ok(self
            .pair(list.get_ref())?
            .map(|pair| pair.map(Number::real)))
    }

    fn integers(&self, range: &Spanned<Choices>) -> Result<Distribution, SpannedError> {
        let (element, all) = (self.array.element, self.array.element.whole_range());
        let ends = match range.get_ref() {
            Choices::One(Quantity::Formula(word)) if word == "all" => {
                Some((*all.start(), *all.end()))
            }
            Choices::One(_) => None,
            Choices::Many(list) => self
                .pair(list)?
                .and_then(|[low, high]| low.whole().zip(high.whole())),
        };
        match ends {
            Some((low, high)) if low <= high && all.contains(&low) && all.contains(&high) => {
                Ok(Distribution::Integers(low, high))
            }
            _ => Err(SpannedError::new(
                range.span(),
                "expected `[low, high]`, in that order, or \"all\"",
            )
            .help(format!(
                "{} holds the whole numbers from {} to {}",
                element.name(),
                all.start(),
                all.end()
            ))),
        }
    }

    pub fn values(
        &self,
        name: &Spanned<String>,
        drawn: &raw::Input,
    ) -> Result<Distribution, SpannedError> {
        match (
            &drawn.uniform,
            &drawn.normal,
            &drawn.integers,
            &drawn.value,
            &drawn.values,
        ) {
            (Some(range), None, None, None, None) => match self.reals(range)? {
                Some([low, high]) if low < high && (high - low).is_finite() => {
                    Ok(Distribution::Uniform(low, high))
                }
                _ => Err(SpannedError::new(
                    range.span(),
                    "expected `[low, high]`, in that order",
                )),
            },
            (None, Some(moments), None, None, None) => match self.reals(moments)? {
                Some([mean, deviation]) if deviation > 0.0 && (mean + deviation).is_finite() => {
                    Ok(Distribution::Normal(mean, deviation))
                }
                _ => Err(SpannedError::new(
                    moments.span(),
                    "expected `[mean, standard deviation]`, the second above 0",
                )),
            },
            (None, None, Some(range), None, None) => self.integers(range),
            (None, None, None, Some(value), None) => self.number(value).map(Distribution::Value),
            (None, None, None, None, Some(list)) if list.get_ref().len() == self.array.count() => {
                list.get_ref()
                    .iter()
                    .map(|value| self.number(value))
                    .collect::<Result<_, _>>()
                    .map(Distribution::Literal)
            }
            (None, None, None, None, Some(list)) => {
                let (listed, count) = (list.get_ref().len(), self.array.count());
                Err(SpannedError::new(
                    list.span(),
                    format!("this lists {listed} values, and `{name}` has {count} here"),
                )
                .help("list every element, row by row"))
            }
            _ => {
                let message = format!(
                    "`{name}` needs one of `uniform`, `normal`, `integers`, `value` and `values`"
                );
                Err(SpannedError::new(name.span(), message)
                    .help("for example `uniform = [-1.0, 1.0]`"))
            }
        }
    }
}
