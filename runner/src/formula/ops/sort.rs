//! The four sorts: `sort`, `topk`, `argsort` and `argtopk`.

use rayon::prelude::*;

use crate::array::{ElementType, lane_integer};

/// A sort of one row.
#[derive(Clone, Copy, Debug)]
pub struct SortOp {
    pub direction: SortDirection,
    pub output: SortOutput,
}

#[derive(Clone, Copy, Debug)]
pub enum SortDirection {
    Ascending,
    Descending,
}

/// What a sort gives for each rank.
#[derive(Clone, Copy, Debug)]
pub enum SortOutput {
    Values,
    /// The position that the value had in its row. Equal values keep their order.
    Positions,
}

impl SortOp {
    /// Sorts `row` into `result`. Its lanes are of the 64-bit type `element`, and none is NaN.
    pub fn apply(self, element: ElementType, row: &[f64], result: &mut [f64]) {
        let key = |lane| match self.direction {
            SortDirection::Ascending => ascending_key(element, lane),
            SortDirection::Descending => !ascending_key(element, lane),
        };
        match self.output {
            SortOutput::Values => {
                result.copy_from_slice(row);
                result.par_sort_unstable_by_key(|&lane| key(lane));
            }
            SortOutput::Positions => {
                for (position, lane) in result.iter_mut().enumerate() {
                    *lane = position as f64;
                }
                result.par_sort_by_key(|&position| key(row[position as usize]));
            }
        }
    }
}

/// Maps lanes of type `element` to integers in the same order.
#[inline(always)]
fn ascending_key(element: ElementType, lane: f64) -> i64 {
    match element {
        ElementType::I64 => lane_integer(lane),
        ElementType::U64 => lane_integer(lane) ^ i64::MIN,
        _ => {
            // Adding 0 turns -0 into 0, so that the two tie.
            let bits = lane_integer(lane + 0.0);
            // A negative value is less when its magnitude is greater, so those bits are flipped.
            let magnitude_if_negative = (bits >> 63) & i64::MAX;
            bits ^ magnitude_if_negative
        }
    }
}
