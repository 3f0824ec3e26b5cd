//! The loops that apply an operation to every lane of a slice.

use crate::array::vectorised;

/// Replaces each lane `$x` of the slice `$lanes` by `$result`, with vector instructions.
///
/// This is a macro with a plain loop, since closures that are handed to iterator adaptors are not
/// always inlined, and then lose the vector instructions.
macro_rules! map_in_place {
    ($lanes:ident, |$x:ident| $result:expr) => {
        $crate::array::vectorised(
            #[inline(always)]
            || {
                for lane in $lanes {
                    let $x = *lane;
                    *lane = $result;
                }
            },
        )
    };
}
pub(super) use map_in_place;

/// The left and right operands of a binary operation. The results overwrite the mutable one.
pub enum BinaryOperands<'a> {
    /// Lanes pair up by position. Those of a longer left slice stay as they are.
    Slices(&'a mut [f64], &'a [f64]),
    SliceAndScalar(&'a mut [f64], f64),
    ScalarAndSlice(f64, &'a mut [f64]),
    /// An inclusive scan: each lane is a right operand, and the result before it is the left one.
    Scan(&'a mut [f64]),
}

impl BinaryOperands<'_> {
    /// Applies `op` to every pair of operands.
    #[inline(always)]
    pub fn combine(self, op: impl Fn(f64, f64) -> f64) {
        match self {
            Self::Slices(left, right) => vectorised(
                #[inline(always)]
                || {
                    for (left, &right) in left.iter_mut().zip(right) {
                        *left = op(*left, right);
                    }
                },
            ),
            Self::SliceAndScalar(left, right) => map_in_place!(left, |left| op(left, right)),
            Self::ScalarAndSlice(left, right) => map_in_place!(right, |right| op(left, right)),
            Self::Scan(lanes) => {
                for position in 1..lanes.len() {
                    lanes[position] = op(lanes[position - 1], lanes[position]);
                }
            }
        }
    }
}
