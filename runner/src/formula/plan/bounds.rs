//! Proves that an expression can be computed at every value of its indices.

use super::linear::LinearForm;
use super::node::Node;
use super::steps::Plan;
use crate::formula::ops::UnaryOp;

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
            axes.all(|(subscript, &extent)| stays_within(plan, subscript, extent))
        }
        _ => node.children().iter().all(|child| never_fails(plan, child)),
    }
}

/// Whether `subscript` lies in `0..extent` at every value of its indices.
fn stays_within(plan: &Plan, subscript: &LinearForm, extent: usize) -> bool {
    let mut least = subscript.offset;
    let mut greatest = subscript.offset;
    for (&index, &factor) in &subscript.factors {
        let Some(range) = plan.range(index) else {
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
