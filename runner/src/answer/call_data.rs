//! The test data of one call: its inputs, and what it should return.

use std::sync::OnceLock;

use super::inputs::InputSource;
use super::reference::{Expected, expected_bytes, expected_outputs};
use crate::array::Array;
use crate::document::SpannedError;
use crate::spec::{Case, Task};

/// The inputs of one call, and the outputs that are expected of it.
pub struct CallData {
    sources: Vec<InputSource>,
    /// Empty while the inputs are not held in memory.
    inputs: OnceLock<Vec<Array>>,
    /// What each output should hold, in the case's order. A dry run expects nothing.
    pub expected: Vec<Expected>,
}

/// The problem that one call was posed, with all that a diagnosis of its answer may draw on.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    /// The task that the case belongs to.
    pub task: &'a Task,
    /// The case that gives the call its sizes.
    pub case: &'a Case,
    /// The call's own inputs and expected outputs.
    pub data: &'a CallData,
    /// The calls before it at these sizes, in the same process.
    pub earlier: &'a [CallData],
}

impl CallData {
    /// Draws the inputs of the call with the number `call`, and evaluates the reference on them.
    pub fn new(case: &Case, seed: u64, call: usize) -> Result<Self, SpannedError> {
        let mut data = Self::undrawn(case, seed, call);
        data.expected = expected_outputs(case, data.inputs())?;
        Ok(data)
    }

    /// The data of a dry run, for which no array is drawn and nothing is expected.
    pub fn dry(case: &Case, seed: u64) -> Self {
        Self::undrawn(case, seed, 0)
    }

    fn undrawn(case: &Case, seed: u64, call: usize) -> Self {
        Self {
            sources: InputSource::all_of(case, seed, call),
            inputs: OnceLock::new(),
            expected: Vec::new(),
        }
    }

    /// The number of bytes that the data of one call of `case` hold once they are made.
    pub fn bytes(case: &Case) -> u64 {
        Self::input_bytes(case) + expected_bytes(case)
    }

    /// The number of bytes that [`CallData::forget_inputs`] frees in a call of `case`.
    pub fn input_bytes(case: &Case) -> u64 {
        case.inputs.iter().map(|input| input.array.bytes()).sum()
    }

    /// Whether this is the data of a dry run, whose outputs are not checked.
    pub fn is_dry(&self) -> bool {
        self.expected.is_empty()
    }

    /// Frees the inputs. They can still be drawn again from their sources.
    pub fn forget_inputs(&mut self) {
        self.inputs.take();
    }

    /// Every input, in the case's order. Forgotten ones are drawn again, and then kept.
    pub fn inputs(&self) -> &[Array] {
        if let Some(held) = self.inputs.get() {
            return held;
        }
        // They are drawn outside the lock, which the threads that draw may be waiting for.
        let drawn = self.sources.iter().map(InputSource::array).collect();
        self.inputs.get_or_init(|| drawn)
    }

    /// The input with this index, unless it has been forgotten or was never drawn.
    pub fn held_input(&self, input: usize) -> Option<&Array> {
        Some(&self.inputs.get()?[input])
    }

    /// The source of the input with this index, which makes any part of it on demand.
    pub fn source(&self, input: usize) -> &InputSource {
        &self.sources[input]
    }
}
