//! The output that a diagnosis is about.

use crate::answer::call_data::Problem;
use crate::answer::expected::Expected;
use crate::answer::returned::Fillers;

/// One output of a call, and the values that it was compared with.
#[derive(Clone, Copy)]
pub(in crate::answer) struct ComparedOutput<'a> {
    pub problem: Problem<'a>,
    /// The output's number in its case.
    pub number: usize,
    pub expected: &'a Expected,
    pub fillers: Fillers<'a>,
}
