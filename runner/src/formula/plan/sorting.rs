//! Adds the steps of a sort, which puts in order only the ranks that the formula can ask for.

use std::ops::Range;

use super::interval::Interval;
use super::linear::IndexId;
use super::node::{ArrayAccess, Node};
use super::steps::{Plan, PlanStep, SortStep, Temporary};
use crate::array::ElementType;
use crate::document::Span;
use crate::formula::ops::{BinaryOp, SortMethod, SortOp, SortOutput};

/// One element of a sorted row: `sort[along](value)[rank]`.
pub struct SortedElement {
    pub op: SortOp,
    /// The 64-bit type of `value`.
    pub element: ElementType,
    /// The other indices of `value`. There is a row for each combination of their values.
    pub rows: Vec<IndexId>,
    pub along: IndexId,
    pub value: Node,
    pub rank: Node,
    pub span: Span,
}

impl Plan {
    /// Adds the steps for `sorted`, whose indices all have fixed ranges, and returns the node that
    /// reads it. A position is counted from the start of its row.
    pub(in crate::formula) fn add_sort(&mut self, sorted: SortedElement) -> Node {
        let SortedElement { op, rows, span, .. } = sorted;
        let axes = [&rows[..], &[sorted.along]].concat();
        let unsorted = Temporary::new("the values to sort", &span);
        let source = self.define_temporary(unsorted, sorted.element, &axes, sorted.value);

        let row_len = self.extent(sorted.along).unwrap_or(0);
        let ranks = self.ranks_within(&sorted.rank, row_len);
        let method = SortMethod::choose(ranks.unwrap_or(0..row_len), row_len);
        let stored = method.stored_ranks(row_len);

        let mut shape = self.shape(&rows).unwrap_or_default();
        shape.push(stored.len());
        let element = match op.output {
            SortOutput::Values => sorted.element,
            SortOutput::Positions => ElementType::F64,
        };
        let step = PlanStep::Sort(SortStep {
            source,
            op,
            row_len,
            method,
        });
        let result = Temporary::new("the sorted values", &span);
        let array = self.add_temporary(result, element, shape, step);

        let counted_from =
            |node, first: i64| Node::binary(BinaryOp::Subtract, node, Node::Float(first as f64));
        let mut subscripts = Vec::new();
        for row in rows {
            subscripts.push(counted_from(Node::Index(row), self.first_value(row)));
        }
        subscripts.push(counted_from(sorted.rank, stored.start as i64));
        Node::element(ArrayAccess { array, span }, subscripts)
    }

    /// The values that `rank` can have, if they are known and all lie in a row of this length.
    fn ranks_within(&self, rank: &Node, row_len: usize) -> Option<Range<usize>> {
        let Interval { least, greatest } = Interval::of(self, rank)?;
        if least < 0 || greatest >= row_len as i64 {
            return None;
        }
        Some(least as usize..greatest as usize + 1)
    }
}
