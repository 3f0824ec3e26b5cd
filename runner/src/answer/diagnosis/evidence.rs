//! A wrong output, with all that a diagnosis may ask about it.

use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

use super::compared::ComparedOutput;
use super::location::{FaultyState, Location};
use super::symptom::{Symptom, SymptomHint};
use crate::answer::call_data::Problem;
use crate::answer::compare::accepts;
use crate::answer::expected::Expected;
use crate::answer::program_call::Assurance;
use crate::answer::reference::expected_outputs;
use crate::array::Array;
use crate::formula::DeclaredArray;
use crate::spec::Case;
use crate::verdict::Kind;

/// With fewer wrong values than this, a guess that has a free number in it would fit by chance.
pub(super) const ENOUGH_TO_FIT: usize = 8;

/// A guess that needs the reference again is made only for a case that takes at most this memory.
const CHEAP_REFERENCE_BYTES: u64 = 128 << 20;

/// The same holds for a reference program that takes at most this time.
const CHEAP_REFERENCE_TIME: Duration = Duration::from_millis(100);

/// An error of more than this many times its limit is no matter of rounding.
const FAR_OVER_LIMIT: f64 = 8.0;

/// Whether the reference of `case` may be evaluated again, only to try a guess.
pub(super) fn has_cheap_reference(case: &Case) -> bool {
    case.plan.bytes() <= CHEAP_REFERENCE_BYTES
}

/// One wrong output, and the problem that it should have answered.
pub(super) struct Evidence<'a> {
    pub problem: Problem<'a>,
    /// The index of the output in its case.
    pub output: usize,
    /// The output's name, type and shape.
    pub array: &'a DeclaredArray,
    pub expected: &'a Expected,
    /// A copy of what the call returned.
    pub answer: Array,
    /// For each element, whether it is wrong.
    pub is_wrong: Vec<bool>,
    pub wrong_count: usize,
    /// What the faulty elements have in common.
    pub state: FaultyState,
    /// Where the faulty elements lie, if they make a pattern.
    pub location: Option<Location>,
    /// For each element, whether it holds the emulator's marker. It is `None` if none does.
    is_marked: Option<Vec<bool>>,
}

/// An input of the call: its declaration and its values.
#[derive(Clone, Copy)]
pub(super) struct NamedInput<'a> {
    pub array: &'a DeclaredArray,
    pub values: &'a Array,
}

impl<'a> Evidence<'a> {
    pub fn gather(compared: ComparedOutput<'a>, answer: Array, symptom: &Symptom) -> Self {
        let ComparedOutput {
            problem,
            expected,
            fillers,
            ..
        } = compared;
        let is_wrong: Vec<bool> = (0..answer.len())
            .into_par_iter()
            .map(|at| !accepts(expected, at, answer.get(at)))
            .collect();
        // The marker is a NaN in every floating-point type.
        let is_marked = match symptom.kind() {
            Kind::NotFinite => marked_elements(&answer, fillers.marker),
            _ => None,
        };
        let state = if is_marked.is_some() {
            FaultyState::Unwritten
        } else if symptom.hint() == SymptomHint::LeftAtZero {
            FaultyState::StillZero
        } else {
            FaultyState::Wrong
        };
        let array = &expected.array;
        let location = Location::find(is_marked.as_ref().unwrap_or(&is_wrong), array);
        Self {
            problem,
            output: compared.number,
            array,
            expected,
            answer,
            wrong_count: is_wrong.par_iter().filter(|&&is_wrong| is_wrong).count(),
            is_wrong,
            state,
            location,
            is_marked,
        }
    }

    /// The number of elements in the output.
    pub fn count(&self) -> usize {
        self.answer.len()
    }

    /// The index of every element.
    pub fn indices(&self) -> rayon::range::Iter<usize> {
        (0..self.count()).into_par_iter()
    }

    /// The index of every wrong element.
    pub fn wrong_indices(&self) -> impl ParallelIterator<Item = usize> {
        self.indices().filter(|&at| self.is_wrong[at])
    }

    /// For each element, whether it counts towards a pattern. Where some values are missing, those
    /// that were written are often wrong as well, and would hide the pattern.
    pub fn is_faulty(&self) -> &[bool] {
        self.is_marked.as_ref().unwrap_or(&self.is_wrong)
    }

    /// The returned value of an element.
    pub fn got(&self, at: usize) -> f64 {
        self.answer.number(at).to_f64()
    }

    /// The expected value of an element.
    pub fn want(&self, at: usize) -> f64 {
        self.expected.values.number(at).to_f64()
    }

    /// The returned value of an element, less the expected one.
    pub fn error(&self, at: usize) -> f64 {
        self.got(at) - self.want(at)
    }

    /// The inputs that have the output's shape.
    pub fn inputs_of_same_shape(&self) -> impl Iterator<Item = NamedInput<'_>> {
        self.problem
            .passed_inputs()
            .map(|(input, values)| NamedInput {
                array: &input.array,
                values,
            })
            .filter(|input| input.array.shape == self.array.shape)
    }

    /// Whether the reference may be evaluated again, only to try a guess.
    pub fn can_repeat_reference(&self) -> bool {
        has_cheap_reference(self.problem.case)
            && self.problem.data.reference_time() <= CHEAP_REFERENCE_TIME
    }

    /// What the reference of `case` expects of this output, given other inputs. There is nothing if
    /// that does not line up with the start of the answer.
    pub fn expected_for(&self, case: &Case, inputs: &[Arc<Array>]) -> Option<Expected> {
        match expected_outputs(case, inputs, self.problem.programs, Assurance::Guess) {
            Ok(mut answer) => {
                let other = answer.outputs.swap_remove(self.output)?;
                let has_fixed_length = other.array.count()
                    == case.outputs[self.output].array.count()
                    && self.count() == self.problem.case.outputs[self.output].array.count();
                (has_fixed_length || other.values.len() == self.count()).then_some(other)
            }
            Err(error) => {
                let error = error.into_error(&self.problem.task.document);
                tracing::debug!(
                    "cannot evaluate the reference on altered inputs, so that guess is dropped: \
                     {error}"
                );
                None
            }
        }
    }

    /// Whether some wrong value is far off and not zero. Zeros are what nobody wrote, whatever
    /// else they may equal.
    pub fn has_substance(&self) -> bool {
        self.wrong_indices().any(|at| {
            self.got(at) != 0.0 && self.error(at).abs() > FAR_OVER_LIMIT * self.expected.limit(at)
        })
    }

    /// Whether `guess` gives each wrong value, to within a few limits and a thousandth.
    pub fn wrong_values_are(&self, guess: impl Fn(usize) -> f64 + Sync) -> bool {
        const LIMITS_ALLOWED: f64 = 4.0;
        const SHARE_ALLOWED: f64 = 1e-3;
        let is_exact = self.array.element.is_integer();
        self.wrong_indices().all(|at| {
            let guessed = guess(at);
            let limit = self.expected.limit(at);
            let allowed = if is_exact {
                0.0
            } else {
                LIMITS_ALLOWED * limit + SHARE_ALLOWED * guessed.abs()
            };
            let off_guess = (self.got(at) - guessed).abs();
            let off_right = self.error(at).abs();
            let explains_error =
                off_guess <= off_right / 2.0 || off_right <= FAR_OVER_LIMIT * limit;
            off_guess <= allowed && explains_error
        })
    }
}

/// For each element, whether it holds the marker. It returns `None` if none does.
fn marked_elements(answer: &Array, marker: &[u8]) -> Option<Vec<bool>> {
    let is_marked: Vec<bool> = answer
        .bytes()
        .par_chunks(answer.element().size())
        .map(|element| element.chunks(marker.len()).all(|part| part == marker))
        .collect();
    if is_marked.contains(&true) {
        Some(is_marked)
    } else {
        None
    }
}
