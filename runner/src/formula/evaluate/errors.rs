//! The errors in a formula that only its values reveal.

use crate::document::{Span, SpannedError};
use crate::formula::ops::exact_integer;

/// An error that no one part of the formula can be blamed for. Its span is empty, and the caller
/// puts it at the case whose values gave it.
pub fn invalid_value(message: &str) -> SpannedError {
    SpannedError::new(0..0, message)
        .help("look for a function outside its domain, or an extreme of no values")
}

/// The error for a subscript of `array` that is not one of the integers in `0..extent`.
pub fn bad_subscript(array: &str, span: &Span, subscript: f64, extent: usize) -> SpannedError {
    if exact_integer(subscript).is_none() {
        let message = format!("the subscript {subscript:?} of `{array}` is not a whole number");
        return SpannedError::new(span.clone(), message).help("`a // b` divides and rounds down");
    }
    let message = format!("the subscript {subscript} is outside 0..{extent} of `{array}`");
    let help = "narrow the index's range, or guard it: `i > 0 ? x[i - 1] : 0`";
    SpannedError::new(span.clone(), message).help(help)
}

/// The error for a recurrence that reads an element of its `array` that it has not computed yet.
pub fn read_too_early(array: &str, span: &Span) -> SpannedError {
    let message = format!("this reads an element of `{array}` before it is defined");
    let help = "a recurrence reads only elements that come earlier, row by row; \
                to go backwards, define the reversed array";
    SpannedError::new(span.clone(), message).help(help)
}

/// The error for a reduction whose range is not whole, or is too long.
pub fn bad_range(span: &Span, start: f64, end: f64) -> SpannedError {
    let message = format!("the range {start}..{end} must have whole ends, at most 2^36 apart");
    SpannedError::new(span.clone(), message)
}
