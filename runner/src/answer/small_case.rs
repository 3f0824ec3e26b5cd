//! The arrays of a case that is small enough to be read: its inputs, the expected values and the
//! returned ones.

use std::io;

use super::call_data::Problem;
use super::check::{ReturnedOutput, is_compared_by_element};
use super::compare::accepts;
use super::returned::ReturnedArray;
use crate::array::{Array, Number};
use crate::formula::DeclaredArray;
use crate::spec::Case;

/// The most elements that an array of a small case has.
pub const MOST_SHOWN_ELEMENTS: usize = 64;

/// The arrays of one call of a small case.
#[derive(Clone, Debug, PartialEq)]
pub struct SmallCase {
    /// The case's label.
    pub case: String,
    /// The inputs that the submission is given.
    pub inputs: Vec<ShownInput>,
    pub outputs: Vec<ShownOutput>,
}

/// One input, in full.
#[derive(Clone, Debug, PartialEq)]
pub struct ShownInput {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<Number>,
}

/// One output, as it should be and as it is.
#[derive(Clone, Debug, PartialEq)]
pub struct ShownOutput {
    pub name: String,
    pub shape: Vec<usize>,
    /// The values that count. There are none if only a checker knows what is right.
    pub expected: Option<Vec<Number>>,
    /// Whether another order of the rows is as right.
    pub has_any_order: bool,
    /// There are none if no call was made, or if it did not return.
    pub returned: Option<Vec<ReturnedElement>>,
}

/// One element of a returned array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReturnedElement {
    pub content: ElementContent,
    /// Whether it is outside its tolerance. No element is, where only the whole is judged.
    pub is_wrong: bool,
}

/// What an element of a returned array holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ElementContent {
    Value(Number),
    /// It still holds its poison.
    Unwritten,
    /// It holds the emulator's marker for a value that is left to chance.
    Undefined,
}

impl SmallCase {
    /// Whether every array that a student meets in `case` is small enough to be shown.
    pub fn fits(case: &Case) -> bool {
        let passed = case.inputs.iter().filter(|input| !input.is_hidden);
        let inputs = passed.map(|input| &input.array);
        let outputs = case.outputs.iter().map(|output| &output.array);
        let is_small = |array: &DeclaredArray| array.count() <= MOST_SHOWN_ELEMENTS;
        inputs.chain(outputs).all(is_small)
    }

    /// The inputs and the expected values of `problem`, whose case must [fit](Self::fits).
    pub fn posed(problem: Problem) -> Self {
        let mut inputs = Vec::new();
        for (input, values) in problem.passed_inputs() {
            inputs.push(ShownInput {
                name: input.array.name.clone(),
                shape: input.array.shape.clone(),
                values: numbers(values),
            });
        }
        let mut outputs = Vec::new();
        for (number, output) in problem.case.outputs.iter().enumerate() {
            let expected = problem.data.expected(number);
            outputs.push(ShownOutput {
                name: output.array.name.clone(),
                shape: output.array.shape.clone(),
                expected: expected.map(|expected| numbers(&expected.values)),
                has_any_order: output.has_any_order(),
                returned: None,
            });
        }
        Self {
            case: problem.case.label.clone(),
            inputs,
            outputs,
        }
    }

    /// Adds what the call of `problem` left in one of its outputs.
    pub fn add_returned(
        &mut self,
        problem: Problem,
        output: &ReturnedOutput<impl ReturnedArray>,
    ) -> io::Result<()> {
        let element = problem.case.outputs[output.number].array.element;
        // The function may have made an array of any length.
        let count = output.array.count().min(2 * MOST_SHOWN_ELEMENTS);
        let mut copy = Array::zeroed(element, count);
        output.array.read(0, copy.bytes_mut())?;

        let expected = problem.data.expected(output.number);
        let judged = expected.filter(|expected| {
            is_compared_by_element(problem, output.number) && !expected.comparison.is_by_norm_alone
        });
        let mut returned = Vec::new();
        for (at, bytes) in copy.bytes().chunks(element.size()).enumerate() {
            let is_accepted =
                expected.is_some_and(|it| at < it.values.len() && accepts(it, at, copy.get(at)));
            // A narrow integer can be right, and equal to a filler by chance.
            let may_be_filler = !is_accepted && (judged.is_some() || element.size() >= 4);
            let marker = output.fillers.marker.iter().cycle();
            let content = if may_be_filler && output.fillers.poison == Some(bytes) {
                ElementContent::Unwritten
            } else if may_be_filler && bytes.iter().eq(marker.take(bytes.len())) {
                ElementContent::Undefined
            } else {
                ElementContent::Value(copy.number(at))
            };
            returned.push(ReturnedElement {
                content,
                is_wrong: judged.is_some() && !is_accepted,
            });
        }
        self.outputs[output.number].returned = Some(returned);
        Ok(())
    }
}

fn numbers(array: &Array) -> Vec<Number> {
    (0..array.len()).map(|at| array.number(at)).collect()
}
