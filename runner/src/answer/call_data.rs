//! The test data of one call: its inputs, and what it should return.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::expected::Expected;
use super::inputs::{InputMaker, InputSource};
use super::program_call::Assurance;
use super::programs::{ProgramRunner, StaffError};
use super::reference::{ReferenceAnswer, expected_bytes, expected_outputs};
use super::reference_program::ReferenceProgram;
use crate::array::Array;
use crate::spec::{Case, CaseInput, Task};

/// The inputs of one call, and the outputs that are expected of it.
pub struct CallData {
    sources: Vec<InputSource>,
    /// Empty while the inputs are not held in memory.
    inputs: OnceLock<Vec<Arc<Array>>>,
    /// A dry run expects nothing.
    reference: Option<ReferenceAnswer>,
    /// What came of running the reference program again, once an answer had failed.
    confirmation: OnceLock<Result<(), StaffError>>,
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
    /// What runs the task's reference and checker, where those are programs.
    pub programs: &'a dyn ProgramRunner,
}

impl Problem<'_> {
    /// How many elements at the start of the output with this number count, as far as the reference
    /// can tell.
    pub fn counted_elements(&self, output: usize) -> usize {
        match self.data.expected(output) {
            Some(expected) => expected.values.len(),
            None => self.case.outputs[output].array.count(),
        }
    }

    /// The inputs that the submission is given, each with its values.
    pub(super) fn passed_inputs(&self) -> impl Iterator<Item = (&CaseInput, &Array)> {
        let values = self.data.inputs().iter().map(Arc::as_ref);
        let inputs = self.case.inputs.iter().zip(values);
        inputs.filter(|(input, _)| !input.is_hidden)
    }

    /// Makes sure that a reference program gives the same values again, before a submission fails
    /// for not giving them.
    pub(super) fn confirm_reference(&self) -> Result<(), StaffError> {
        let data = self.data;
        let Some(answer) = data.reference.as_ref().filter(|it| it.is_unconfirmed) else {
            return Ok(());
        };
        if let Some(known) = data.confirmation.get() {
            return known.clone();
        }
        let confirmed = match ReferenceProgram::of(self.case, data.inputs(), self.programs) {
            Some(program) => program.confirm(&answer.outputs),
            None => Ok(()),
        };
        data.confirmation.get_or_init(|| confirmed).clone()
    }
}

impl CallData {
    /// Makes the inputs of one call, and evaluates the reference on them.
    pub fn new(maker: InputMaker, assurance: Assurance) -> Result<Self, StaffError> {
        let inputs = maker.arrays(assurance)?;
        let reference = expected_outputs(maker.case, &inputs, maker.programs, assurance)?;
        Ok(Self {
            sources: sources(maker, |number| inputs[number].clone()),
            inputs: inputs.into(),
            reference: Some(reference),
            confirmation: OnceLock::new(),
        })
    }

    /// The data of a dry run, which is given only the inputs that are single numbers, and of which
    /// nothing is expected.
    pub fn dry(maker: InputMaker) -> Result<Self, StaffError> {
        let case = maker.case;
        let made = if Self::dry_run_needs_inputs(case) {
            maker.arrays(Assurance::Basic)?
        } else {
            Vec::new()
        };
        let made_or_empty = |number: usize| match made.get(number) {
            Some(array) => array.clone(),
            None => Arc::new(Array::zeroed(case.inputs[number].array.element, 0)),
        };
        Ok(Self {
            sources: sources(maker, made_or_empty),
            inputs: OnceLock::new(),
            reference: None,
            confirmation: OnceLock::new(),
        })
    }

    /// Whether a dry run of `case` is given a number that can be had only by making all inputs.
    pub fn dry_run_needs_inputs(case: &Case) -> bool {
        case.inputs.iter().any(|input| {
            let is_drawn = input.values.distribution().is_some();
            input.array.shape.is_empty() && !input.is_hidden && !is_drawn
        })
    }

    /// The number of bytes that the data of one call of `case` hold once they are made.
    pub fn bytes(case: &Case) -> u64 {
        let inputs = case.inputs.iter().map(|input| input.array.bytes());
        inputs.sum::<u64>() + expected_bytes(case)
    }

    /// The number of bytes that [`CallData::forget_inputs`] frees in a call of `case`.
    pub fn drawn_bytes(case: &Case) -> u64 {
        let inputs = case.inputs.iter();
        let drawn = inputs.filter(|input| input.values.distribution().is_some());
        drawn.map(|input| input.array.bytes()).sum()
    }

    /// Whether this is the data of a dry run, whose outputs are not checked.
    pub fn is_dry(&self) -> bool {
        self.reference.is_none()
    }

    /// What the output with this number should hold, if the reference gives it.
    pub fn expected(&self, output: usize) -> Option<&Expected> {
        self.reference.as_ref()?.outputs[output].as_ref()
    }

    /// How long a reference program took for this call.
    pub(super) fn reference_time(&self) -> Duration {
        let reference = self.reference.as_ref();
        reference.map_or(Duration::ZERO, |answer| answer.program_time)
    }

    /// Frees the inputs that were drawn. They can still be drawn again from their sources.
    pub fn forget_inputs(&mut self) {
        self.inputs.take();
    }

    /// Every input, in the case's order. Forgotten ones are drawn again, and then kept.
    pub fn inputs(&self) -> &[Arc<Array>] {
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

/// The source of each input. `made` gives those that are not drawn.
fn sources(maker: InputMaker, made: impl Fn(usize) -> Arc<Array>) -> Vec<InputSource> {
    let source = |number| {
        let drawn = maker.drawn(number);
        drawn.unwrap_or_else(|| InputSource::Kept(made(number)))
    };
    (0..maker.case.inputs.len()).map(source).collect()
}
