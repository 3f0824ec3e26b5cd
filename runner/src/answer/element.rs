//! Single elements of named arrays, as a fault quotes them.

use std::fmt;

use crate::array::{Array, ElementType, coordinates};
use crate::formula::DeclaredArray;

/// Which element of which array, such as `c[3, 4]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElementName {
    /// The array's name in the spec.
    pub array: String,
    /// The element's index in each dimension. A scalar has none.
    pub coordinates: Vec<usize>,
}

/// An element of an array, and the value that it holds.
#[derive(Clone, Debug, PartialEq)]
pub struct ElementValue {
    /// Which element it is.
    pub name: ElementName,
    /// The element's type.
    pub element: ElementType,
    /// The element's value, as a lane.
    pub lane: f64,
}

impl ElementName {
    /// The name of the element of `array` that has this flat index.
    pub fn of(array: &DeclaredArray, index: usize) -> Self {
        Self {
            array: array.name.clone(),
            coordinates: coordinates(index, &array.shape),
        }
    }
}

/// Shows the element as a formula names it: `c[3, 4]`, or `total` for a scalar.
impl fmt::Display for ElementName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.array)?;
        if self.coordinates.is_empty() {
            return Ok(());
        }
        write!(f, "{:?}", self.coordinates)
    }
}

impl ElementValue {
    pub(super) fn of(array: &DeclaredArray, values: &Array, index: usize) -> Self {
        Self {
            name: ElementName::of(array, index),
            element: values.element(),
            lane: values.get(index),
        }
    }
}
