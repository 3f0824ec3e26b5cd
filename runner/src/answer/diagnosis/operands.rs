//! Whether a wrong output is the right answer for operands that were mixed up.

use std::sync::Arc;

use super::chance::Guess;
use super::evidence::Evidence;
use super::rearrange::{self, ColumnMajor};
use crate::array::Array;
use crate::spec::CaseInput;

/// With more inputs than this, there are too many pairs to evaluate the reference for.
const MOST_INPUTS: usize = 8;

/// How the operands of a formula were mixed up.
#[derive(Clone, Debug, PartialEq)]
pub enum OperandMistake {
    /// Two inputs were used in each other's place.
    Swapped {
        /// The name of the earlier input.
        first: String,
        /// The name of the later input.
        second: String,
        /// Whether the inputs are matrices, which a column-major library wants the other way round.
        are_matrices: bool,
        /// How the answer for the swapped inputs was stored.
        answer: Orientation,
    },
    /// One input was read column by column.
    Transposed {
        /// The name of that input.
        input: String,
        /// How the answer for the transposed input was stored.
        answer: Orientation,
    },
}

/// How a matrix was stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orientation {
    /// Row by row, as the spec has it.
    Upright,
    /// Column by column.
    Transposed,
}

impl OperandMistake {
    /// Tries each pair of inputs in each other's place, and then each input transposed.
    pub(super) fn find(evidence: &Evidence) -> Option<Guess<Self>> {
        let count = evidence.problem.case.inputs.len();
        if !evidence.can_repeat_reference() || count > MOST_INPUTS {
            return None;
        }
        for first in 0..count {
            for second in first + 1..count {
                if let Some(guess) = try_swapped(evidence, first, second) {
                    return Some(guess);
                }
            }
        }
        (0..count).find_map(|input| try_transposed(evidence, input))
    }

    /// Whether anything, an operand or the answer, was transposed.
    pub fn transposes(&self) -> bool {
        match self {
            Self::Swapped { answer, .. } => *answer == Orientation::Transposed,
            Self::Transposed { .. } => true,
        }
    }

    /// Whether taking row-major matrices for column-major ones could be behind it.
    pub fn is_about_layout(&self) -> bool {
        match self {
            Self::Swapped { are_matrices, .. } => *are_matrices,
            Self::Transposed { .. } => true,
        }
    }
}

fn try_swapped(evidence: &Evidence, first: usize, second: usize) -> Option<Guess<OperandMistake>> {
    let declared = &evidence.problem.case.inputs;
    if !are_interchangeable(&declared[first], &declared[second]) {
        return None;
    }
    let mut inputs = evidence.problem.data.inputs().to_vec();
    inputs.swap(first, second);
    let guess = try_inputs(evidence, &inputs)?;
    Some(guess.map(|answer| OperandMistake::Swapped {
        first: declared[first].array.name.clone(),
        second: declared[second].array.name.clone(),
        are_matrices: declared[first].array.shape.len() > 1,
        answer,
    }))
}

fn try_transposed(evidence: &Evidence, input: usize) -> Option<Guess<OperandMistake>> {
    let CaseInput {
        array: declared,
        is_hidden: false,
        ..
    } = &evidence.problem.case.inputs[input]
    else {
        return None;
    };
    let layout = ColumnMajor::of(&declared.shape)?;
    let given = &evidence.problem.data.inputs()[input];
    let mut inputs = evidence.problem.data.inputs().to_vec();
    inputs[input] = Arc::new(rearrange::gathered(given, given.len(), |at| {
        layout.index(at)
    }));
    let guess = try_inputs(evidence, &inputs)?;
    Some(guess.map(|answer| OperandMistake::Transposed {
        input: declared.name.clone(),
        answer,
    }))
}

/// If the wrong output is the answer for these inputs, how it was stored.
fn try_inputs(evidence: &Evidence, inputs: &[Arc<Array>]) -> Option<Guess<Orientation>> {
    let other = evidence.expected_for(evidence.problem.case, inputs)?;
    if let Some(chance) = rearrange::matches(evidence, &other) {
        return Some(Guess {
            mistake: Orientation::Upright,
            chance,
        });
    }
    Some(Guess {
        mistake: Orientation::Transposed,
        chance: rearrange::matches_transposed(evidence, &other)?,
    })
}

fn are_interchangeable(one: &CaseInput, other: &CaseInput) -> bool {
    if one.is_hidden || other.is_hidden {
        return false;
    }
    if one.array.count() != other.array.count() || one.array.element != other.array.element {
        return false;
    }
    // An integer may be an index or the end of a loop, which only its own range keeps in bounds.
    let range = one.values.distribution();
    !one.array.element.is_integer() || (range.is_some() && range == other.values.distribution())
}
