//! Tells, where the sizes alone show it, whether an expression can be computed at every value of
//! its indices.

use std::ops::Range;

use super::linear::{IndexId, LinearForm};
use super::node::Node;
use super::steps::Plan;
use crate::formula::ops::{UnaryOp, is_valid_subscript};

/// Whether `node`, which is no recurrence, surely has no subscript out of bounds and converts no
/// NaN or infinity to an integer.
pub fn never_fails(plan: &Plan, node: &Node) -> bool {
    match node {
        Node::Gather { .. } => false,
        Node::Unary {
            op: UnaryOp::ToInteger,
            operand,
        } => matches!(**operand, Node::Index(_)),
        Node::Load { access, subscripts } => {
            let mut axes = subscripts.iter().zip(&plan.array(access.array).shape);
            axes.all(|(subscript, &extent)| stays_within(subscript, extent, |i| plan.range(i)))
        }
        _ => node.children().iter().all(|child| never_fails(plan, child)),
    }
}

/// Whether an array of `node`, which is no recurrence, would plainly read out of bounds.
pub fn surely_fails(plan: &Plan, node: &Node) -> bool {
    match node {
        Node::Load { access, subscripts } => {
            let mut axes = subscripts.iter().zip(&plan.array(access.array).shape);
            axes.any(|(subscript, &extent)| !stays_within(subscript, extent, |i| plan.hull(i)))
        }
        Node::Gather { access, subscripts } => {
            let mut axes = subscripts.iter().zip(&plan.array(access.array).shape);
            axes.any(|(subscript, &extent)| {
                surely_fails(plan, subscript) || is_invalid_at_an_end(plan, subscript, extent)
            })
        }
        // A condition, or a range that moves, may keep clear of the values at fault.
        Node::Conditional { condition, .. } => surely_fails(plan, condition),
        Node::Reduce(reduce) if plan.range(reduce.index).is_none() => false,
        _ => node
            .children()
            .iter()
            .any(|child| surely_fails(plan, child)),
    }
}

/// Whether `subscript` lies in `0..extent` wherever each index lies in its `range_of`.
fn stays_within(
    subscript: &LinearForm,
    extent: usize,
    range_of: impl Fn(IndexId) -> Option<Range<i64>>,
) -> bool {
    let mut least = subscript.offset;
    let mut greatest = subscript.offset;
    for (&index, &factor) in &subscript.factors {
        let Some(range) = range_of(index) else {
            return false;
        };
        let at_first = factor.saturating_mul(range.start);
        let at_last = factor.saturating_mul(range.end - 1);
        if factor > 0 {
            least = least.saturating_add(at_first);
            greatest = greatest.saturating_add(at_last);
        } else {
            least = least.saturating_add(at_last);
            greatest = greatest.saturating_add(at_first);
        }
    }
    least >= 0 && greatest < extent as i64
}

/// Whether `subscript` is outside `0..extent` when all indices have their first values, or all
/// their last.
fn is_invalid_at_an_end(plan: &Plan, subscript: &Node, extent: usize) -> bool {
    let first = |index| plan.first_value(index) as f64;
    let last = |index| plan.hull(index).map_or(0, |hull| hull.end - 1) as f64;
    let at_ends = [subscript.value_at(&first), subscript.value_at(&last)];
    let mut known = at_ends.into_iter().flatten();
    known.any(|value| !is_valid_subscript(value, extent))
}
