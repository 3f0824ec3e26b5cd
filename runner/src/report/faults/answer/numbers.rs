//! Numbers and array elements, as the words for a wrong answer show them.

use crate::answer::diagnosis::{ElementName, ElementValue};

/// Magnitudes in this range are written without an exponent.
const PLAIN: std::ops::Range<f64> = 0.01..1e6;

/// An element as a formula names it: `c[3, 4]`, or `total` for a scalar.
pub fn element_name(name: &ElementName) -> String {
    name.to_string()
}

/// An element's value, in digits that read back as the same value of its type.
pub fn exactly(value: &ElementValue) -> String {
    value.element.show(value.lane)
}

/// A number to three significant digits.
pub fn roughly(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || PLAIN.contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}
