//! The right values of one output.

use std::sync::Arc;

use crate::array::{Array, ElementType};
use crate::formula::DeclaredArray;
use crate::spec::Comparison;

/// The right values of one output, and how far an answer may be from them.
pub struct Expected {
    /// The output, with only the rows that count.
    pub array: DeclaredArray,
    /// What the reference computed. Rows that may come in any order are sorted.
    pub values: Arc<Array>,
    /// The absolute tolerance: one element for all values, or one for each.
    pub absolute: Array,
    /// The relative tolerance: one element for all values, or one for each.
    pub relative: Array,
    pub comparison: Comparison,
}

impl Expected {
    /// How far off the element at this index may be.
    pub fn limit(&self, at: usize) -> f64 {
        let of_element = |tolerance: &Array| {
            let is_shared = tolerance.len() == 1;
            tolerance.get(if is_shared { 0 } else { at })
        };
        let magnitude = self.values.number(at).to_f64().abs();
        of_element(&self.absolute) + of_element(&self.relative) * magnitude
    }

    /// The same values, each of which may be off by `limit`.
    pub(super) fn with_limit(&self, limit: f64) -> Self {
        Self {
            array: self.array.clone(),
            values: self.values.clone(),
            absolute: Array::from_values(ElementType::F64, &[limit]),
            relative: Array::from_values(ElementType::F64, &[0.0]),
            comparison: self.comparison,
        }
    }

    /// The number of elements in one row, which is what one index of the first axis selects.
    pub(super) fn row_length(&self) -> usize {
        self.array.shape.iter().skip(1).product()
    }
}
