//! What this layer asks of the one that runs the staff's programs.

use std::sync::Arc;
use std::time::Duration;

use crate::array::{Array, ElementType};
use crate::document::{Document, SpannedError};
use crate::error::Error;
use crate::spec::{Case, ProgramParameter, StaffProgram};

/// Builds and runs a task's generator, reference and checker.
pub trait ProgramRunner: Sync {
    /// Builds and loads `program` as `case` needs it, and does not call it.
    fn prepare(&self, program: &StaffProgram, case: &Case) -> Result<(), StaffError>;

    /// Makes one call of a program, in a process that has made no other.
    fn run(&self, request: &ProgramRequest) -> Result<ProgramReply, StaffError>;
}

/// One call of a program.
pub struct ProgramRequest<'a> {
    pub program: &'a StaffProgram,
    pub case: &'a Case,
    /// A slot for each parameter, and then one for each returned value.
    pub slots: Vec<ProgramSlot<'a>>,
    pub purpose: Purpose,
}

/// Why a program is called, which decides what its failure means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A verdict depends on the call, and its failure is the spec's.
    Verdict,
    /// A checker gets an answer that seems not to have been written, which would explain a failure.
    UnwrittenAnswer,
    /// A reference gets inputs that were altered to try a guess at a mistake. It may not be made
    /// for such inputs, so it gets little time, and its failure is nobody's fault.
    Guess,
}

/// The memory of one value that a program takes or returns.
pub struct ProgramSlot<'a> {
    pub parameter: &'a ProgramParameter,
    pub element: ElementType,
    pub shape: Vec<usize>,
    pub content: SlotContent,
}

/// What a slot holds before the call.
pub enum SlotContent {
    Given(Arc<Array>),
    /// Every element has these bytes.
    Filled(Vec<u8>),
}

/// What one call of a program gave.
pub struct ProgramReply {
    /// What each slot that is a result holds after the call, in order.
    pub results: Vec<Array>,
    /// The time of the function alone, which a busy machine hardly adds to if it is short.
    pub elapsed: Duration,
}

/// Why test data could not be made, or an answer could not be judged. It is never the fault of a
/// submission.
#[derive(Clone, Debug)]
pub enum StaffError {
    /// The spec is at fault, or a file that it names.
    Spec(SpannedError),
    /// This machine lacks something.
    Machine(Error),
}

/// The runner for a task that has no programs.
pub struct NoPrograms;

impl ProgramRunner for NoPrograms {
    fn prepare(&self, _program: &StaffProgram, _case: &Case) -> Result<(), StaffError> {
        Ok(())
    }

    fn run(&self, request: &ProgramRequest) -> Result<ProgramReply, StaffError> {
        Err(request.program.error("cannot be run here").into())
    }
}

impl ProgramRequest<'_> {
    /// The memory that its slots take.
    pub fn bytes(&self) -> u64 {
        let bytes = |slot: &ProgramSlot| (slot.count() * slot.element.size()) as u64;
        self.slots.iter().map(bytes).sum()
    }
}

impl ProgramSlot<'_> {
    /// The number of its elements.
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }
}

impl StaffError {
    /// The error as a command reports it. `spec` is the task's.
    pub fn into_error(self, spec: &Document) -> Error {
        match self {
            Self::Spec(error) => spec.error(error),
            Self::Machine(error) => error,
        }
    }
}

impl From<SpannedError> for StaffError {
    fn from(error: SpannedError) -> Self {
        Self::Spec(error)
    }
}

impl From<Error> for StaffError {
    fn from(error: Error) -> Self {
        Self::Machine(error)
    }
}
