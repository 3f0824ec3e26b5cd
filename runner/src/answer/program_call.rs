//! Passes a call's values to a program of the staff's, and takes its results.

use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

use super::poison::poison;
use super::programs::{
    ProgramRequest, ProgramRunner, ProgramSlot, Purpose, SlotContent, StaffError,
};
use crate::array::{Array, ElementType, Number};
use crate::formula::DeclaredArray;
use crate::spec::{Case, Meaning, ProgramParameter, StaffProgram};

/// The most bytes of a checker's complaint.
const COMPLAINT_BYTES: usize = 2048;
/// A call that is quicker than this, on no more bytes than these, is cheap to make a second time.
const QUICK: Duration = Duration::from_millis(20);
const QUICK_BYTES: u64 = 16 << 20;
/// An element of fewer bytes than this often equals its poison by chance.
pub(super) const TELLING_POISON_BYTES: usize = 4;

/// How far to go in making sure that a program writes all its results, and the same each time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assurance {
    /// It runs once, on inputs that were altered to try a guess.
    Guess,
    /// It runs again if it seems to have left something unwritten.
    Basic,
    /// It also runs again if that takes no time.
    IfQuick,
    /// It always runs again.
    Full,
}

/// Which of two runs on the same values this is. Their results start as different poison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    First,
    Second,
}

/// One call of a program, in one case.
pub(super) struct ProgramCall<'a> {
    pub program: &'a StaffProgram,
    pub case: &'a Case,
    pub runner: &'a dyn ProgramRunner,
    /// The values of the array that has a meaning. A result has none, unless it starts as an input.
    pub values: &'a dyn Fn(Meaning) -> Option<Arc<Array>>,
    /// What a generator draws its values from.
    pub seed: u64,
    pub purpose: Purpose,
}

/// What one run of a program gave.
pub(super) struct ProgramResults {
    pub arrays: Vec<ProgramResult>,
    pub elapsed: Duration,
    is_quick: bool,
}

/// One array that a program gave, in the type in which it gave it.
pub(super) struct ProgramResult {
    pub meaning: Meaning,
    pub values: Arc<Array>,
    /// What each element held before the call, if that was poison.
    poison: Option<Vec<u8>>,
}

impl<'a> ProgramCall<'a> {
    pub fn run(&self, attempt: Attempt) -> Result<ProgramResults, StaffError> {
        let slots = self.program.slots();
        let request = ProgramRequest {
            program: self.program,
            case: self.case,
            slots: slots.map(|each| self.slot(each, attempt)).collect(),
            purpose: self.purpose,
        };
        let reply = self.runner.run(&request)?;

        let slots = request.slots.iter();
        let result_slots = slots.filter(|slot| slot.parameter.meaning.is_result());
        let mut arrays = Vec::new();
        for (slot, values) in result_slots.zip(reply.results) {
            let poison = poison_of(slot.element, attempt);
            let was_poisoned = matches!(&slot.content, SlotContent::Filled(it) if *it == poison);
            arrays.push(ProgramResult {
                meaning: slot.parameter.meaning,
                values: Arc::new(values),
                poison: was_poisoned.then_some(poison),
            });
        }
        Ok(ProgramResults {
            arrays,
            elapsed: reply.elapsed,
            is_quick: reply.elapsed < QUICK && request.bytes() <= QUICK_BYTES,
        })
    }

    fn slot(&self, parameter: &'a ProgramParameter, attempt: Attempt) -> ProgramSlot<'a> {
        let meaning = parameter.meaning;
        let stated = parameter.stated_element(self.case.element);
        let Some(array) = self.declared(meaning) else {
            return self.slot_without_array(parameter, stated);
        };

        let given = (self.values)(meaning);
        let element = stated.unwrap_or(numpy_type(array.element, meaning, given.is_some()));
        // Only poison shows that an array was returned too short.
        let is_returned = self.program.returned.iter().any(|it| it.meaning == meaning);
        let initial = match meaning {
            Meaning::Output(output) if !is_returned => self.case.outputs[output].initial,
            _ => None,
        };
        let content = match (given, initial) {
            (Some(values), _) => SlotContent::Given(fitted(values, element, array.count())),
            (None, Some(value)) => SlotContent::Filled(element.bytes(value)),
            (None, None) => SlotContent::Filled(poison_of(element, attempt)),
        };
        ProgramSlot {
            parameter,
            element,
            shape: array.shape.clone(),
            content,
        }
    }

    fn declared(&self, meaning: Meaning) -> Option<&'a DeclaredArray> {
        match meaning {
            Meaning::Input(input) | Meaning::GeneratedInput(input) => {
                Some(&self.case.inputs[input].array)
            }
            Meaning::Output(output) | Meaning::Answer(output) | Meaning::Expected(output) => {
                Some(&self.case.outputs[output].array)
            }
            Meaning::Seed | Meaning::Size | Meaning::Complaint => None,
        }
    }

    fn slot_without_array(
        &self,
        parameter: &'a ProgramParameter,
        stated: Option<ElementType>,
    ) -> ProgramSlot<'a> {
        let mut shape = Vec::new();
        let (element, value) = match parameter.meaning {
            Meaning::Size => {
                let size = self.case.sizes[&parameter.name];
                (stated.unwrap_or(ElementType::I64), size.into())
            }
            Meaning::Seed => {
                // NumPy's older generator takes no more than 32 bits.
                let element = stated.unwrap_or(ElementType::U32);
                (
                    element,
                    i128::from(self.seed) & element.integer_range().end(),
                )
            }
            _ => {
                shape.push(COMPLAINT_BYTES);
                (ElementType::U8, 0)
            }
        };
        ProgramSlot {
            parameter,
            element,
            shape,
            content: SlotContent::Filled(element.bytes(Number::Integer(value))),
        }
    }
}

impl Assurance {
    /// Whether a program whose first run gave `results` is run again.
    pub(super) fn repeats(self, results: &ProgramResults, seems_unwritten: bool) -> bool {
        match self {
            Self::Guess => false,
            Self::Basic => seems_unwritten,
            Self::IfQuick => seems_unwritten || results.is_quick,
            Self::Full => true,
        }
    }
}

impl ProgramResult {
    /// The values in the type `element`.
    pub fn in_type(&self, element: ElementType) -> Arc<Array> {
        fitted(self.values.clone(), element, self.values.len())
    }

    /// Whether the element `at` is what it was before the call.
    pub fn holds_poison_at(&self, at: usize) -> bool {
        let size = self.values.element().size();
        self.poison.as_deref() == Some(&self.values.bytes()[at * size..][..size])
    }

    /// Whether the first `count` elements hold more poison than chance would leave there.
    pub fn seems_unwritten(&self, count: usize) -> bool {
        let indices = (0..count).into_par_iter();
        if self.values.element().size() >= TELLING_POISON_BYTES {
            indices.any(|at| self.holds_poison_at(at))
        } else {
            count > 0 && indices.all(|at| self.holds_poison_at(at))
        }
    }
}

/// The two poisons lie far apart, so that no tolerance takes one for the other.
fn poison_of(element: ElementType, attempt: Attempt) -> Vec<u8> {
    let call = match attempt {
        Attempt::First => 0,
        Attempt::Second => 126,
    };
    poison(element, 0, call, 0)
}

/// The type in which Python gets an array of the type `own`. A reference keeps all the precision
/// that it computes.
fn numpy_type(own: ElementType, meaning: Meaning, has_values: bool) -> ElementType {
    if matches!(meaning, Meaning::Output(_)) && !has_values && !own.is_integer() {
        ElementType::F64
    } else if own == ElementType::Bf16 {
        ElementType::F32
    } else {
        own
    }
}

/// `values` in the type `element`, and with zeros after them up to `count` elements.
fn fitted(mut values: Arc<Array>, element: ElementType, count: usize) -> Arc<Array> {
    if values.element() != element {
        values = Arc::new(values.converted(element));
    }
    if values.len() < count {
        let mut padded = Array::zeroed(element, count);
        padded.bytes_mut()[..values.bytes().len()].copy_from_slice(values.bytes());
        values = Arc::new(padded);
    }
    values
}
