//! Adds terms to the elements that their subscripts name.

use super::errors::bad_subscript;
use crate::array::{Array, integer_lane, lane_integer};
use crate::document::SpannedError;
use crate::formula::ops::is_valid_subscript;
use crate::formula::plan::ScatterStep;
use crate::formula::shape::DeclaredArray;

/// Carries out `step` into `result`, the 64-bit array that `declared` describes. One thread adds
/// the terms in order, which fixes the rounding.
pub fn scatter(
    step: &ScatterStep,
    arrays: &[&Array],
    declared: &DeclaredArray,
    result: &mut Array,
) -> Result<(), SpannedError> {
    let holds_integers = declared.element.is_integer();
    let subscripts: Vec<&[f64]> = step
        .subscripts
        .iter()
        .map(|&id| arrays[id].lanes())
        .collect();
    let totals = result.lanes_mut();
    totals.copy_from_slice(arrays[step.base].lanes());

    for (number, &term) in arrays[step.terms].lanes().iter().enumerate() {
        // A term of 0 is not added, so that a condition can guard the subscripts.
        let is_zero = if holds_integers {
            lane_integer(term) == 0
        } else {
            term == 0.0
        };
        if is_zero {
            continue;
        }

        let mut position = 0;
        for (coordinates, &extent) in subscripts.iter().zip(&declared.shape) {
            let coordinate = coordinates[number];
            if !is_valid_subscript(coordinate, extent) {
                return Err(bad_subscript(
                    &declared.name,
                    &step.span,
                    coordinate,
                    extent,
                ));
            }
            position = position * extent + coordinate as i64 as usize;
        }

        let total = &mut totals[position];
        if holds_integers {
            *total = integer_lane(lane_integer(*total).wrapping_add(lane_integer(term)));
        } else {
            *total += term;
        }
    }
    Ok(())
}
