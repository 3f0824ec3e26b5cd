//! How an input's values are drawn.

use serde::Serialize;

use crate::array::Number;
use crate::document::{Document, SpannedError};
use crate::formula::{DeclaredArray, Sizes, evaluate_constant};
use crate::spec::keys::{self, ALL_INTEGERS};
use crate::spec::located::Located;
use crate::spec::quantity::{Quantities, Quantity};

/// How the values of an input are drawn. In JSON it has the spec's own keys.
#[derive(Clone, Debug, Serialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    /// Floating-point values, uniform between a low end and a high end.
    Uniform(f64, f64),
    /// Floating-point values, normal with a mean and a standard deviation.
    Normal(f64, f64),
    /// Integers, uniform from a low end to a high end, both included.
    Integers(i128, i128),
    /// Every element has this value.
    Value(Number),
    /// The elements have these values, row by row.
    #[serde(rename = "values")]
    Literal(Vec<Number>),
}

type QuantityList = Located<Vec<Located<Quantity>>>;

/// Works out the numbers that a spec states for the elements of one array, in one case.
pub struct ValueReader<'a> {
    pub array: &'a DeclaredArray,
    pub sizes: &'a Sizes,
    pub document: &'a Document,
}

impl ValueReader<'_> {
    /// The distribution that `input` states, if it states one.
    pub fn distribution(&self, input: &keys::Input) -> Option<Result<Distribution, SpannedError>> {
        let mut stated = Vec::new();
        stated.extend(input.uniform.as_ref().map(|range| self.uniform(range)));
        stated.extend(input.normal.as_ref().map(|moments| self.normal(moments)));
        stated.extend(input.integers.as_ref().map(|range| self.integers(range)));
        stated.extend(input.value.as_ref().map(|value| self.repeated(value)));
        stated.extend(input.values.as_ref().map(|list| self.literal(list)));
        stated.pop()
    }

    /// The value of `quantity`, which an element of the array must be able to hold.
    pub fn element_value(&self, quantity: &Located<Quantity>) -> Result<Number, SpannedError> {
        let number = evaluate_constant(&quantity.parse(self.document)?.expr, self.sizes)?;

        let element = self.array.element;
        if element.is_integer() {
            if element.holds(number) {
                return Ok(number);
            }
        } else if element.holds(number) || number.to_f64().is_infinite() {
            return Ok(Number::Float(number.to_f64()));
        }
        Err(quantity.error(format!(
            "`{}` holds {}, which has no value {number}",
            self.array.name,
            element.name()
        )))
    }

    fn uniform(&self, range: &QuantityList) -> Result<Distribution, SpannedError> {
        match self.float_pair(range)? {
            Some([low, high]) if low < high && (high - low).is_finite() => {
                Ok(Distribution::Uniform(low, high))
            }
            _ => Err(range.error("expected `[low, high]`, in that order")),
        }
    }

    fn normal(&self, moments: &QuantityList) -> Result<Distribution, SpannedError> {
        match self.float_pair(moments)? {
            Some([mean, deviation]) if deviation > 0.0 && (mean + deviation).is_finite() => {
                Ok(Distribution::Normal(mean, deviation))
            }
            _ => Err(moments.error("expected `[mean, standard deviation]`, the second above 0")),
        }
    }

    fn integers(&self, range: &Located<Quantities>) -> Result<Distribution, SpannedError> {
        let element = self.array.element;
        let (least, greatest) = element.integer_range().into_inner();

        if let Quantities::One(Quantity::Formula(word)) = &range.value
            && word == ALL_INTEGERS
        {
            return Ok(Distribution::Integers(least, greatest));
        }
        if let Quantities::List(list) = &range.value
            && let Some(pair) = self.pair(list)?
            && let [Some(low), Some(high)] = pair.map(Number::to_integer)
            && [least, low, high, greatest].is_sorted()
        {
            return Ok(Distribution::Integers(low, high));
        }

        let message = "expected `[low, high]`, in that order, or \"all\"";
        let element = element.name();
        let help = format!("{element} holds the whole numbers from {least} to {greatest}");
        Err(range.error(message).help(help))
    }

    fn repeated(&self, value: &Located<Quantity>) -> Result<Distribution, SpannedError> {
        self.element_value(value).map(Distribution::Value)
    }

    fn literal(&self, list: &QuantityList) -> Result<Distribution, SpannedError> {
        if list.len() != self.array.count() {
            let message = format!(
                "this lists {} values, and `{}` has {} here",
                list.len(),
                self.array.name,
                self.array.count()
            );
            return Err(list.error(message).help("list every element, row by row"));
        }
        let values = list.iter().map(|value| self.element_value(value));
        Ok(Distribution::Literal(values.collect::<Result<_, _>>()?))
    }

    /// The parameters of a floating-point distribution, if `list` has two.
    fn float_pair(&self, list: &QuantityList) -> Result<Option<[f64; 2]>, SpannedError> {
        let DeclaredArray { name, element, .. } = self.array;
        if element.is_integer() {
            let message = format!(
                "this draws floating-point numbers, and `{name}` holds {}",
                element.name()
            );
            return Err(list.error(message).help("write `integers = [low, high]`"));
        }
        Ok(self.pair(list)?.map(|pair| pair.map(Number::to_f64)))
    }

    /// The values of `list`, if it has two.
    fn pair(&self, list: &[Located<Quantity>]) -> Result<Option<[Number; 2]>, SpannedError> {
        let [first, second] = list else {
            return Ok(None);
        };
        let first = self.element_value(first)?;
        let second = self.element_value(second)?;
        Ok(Some([first, second]))
    }
}
