//! Runs a reference that is a program, and makes sure that what it gives can be relied on.

use std::sync::Arc;

use super::compare::accepts;
use super::difference::is_right;
use super::element::ElementName;
use super::expected::Expected;
use super::program_call::{
    Assurance, Attempt, ProgramCall, ProgramResult, ProgramResults, TELLING_POISON_BYTES,
};
use super::program_faults::{error_in, unrepeatable, unwritten};
use super::programs::{ProgramRunner, Purpose, StaffError};
use crate::array::Array;
use crate::document::SpannedError;
use crate::spec::{Case, Meaning, StaffProgram};

/// A case's reference program, with the inputs of one call.
pub(super) struct ReferenceProgram<'a> {
    program: &'a StaffProgram,
    case: &'a Case,
    inputs: &'a [Arc<Array>],
    runner: &'a dyn ProgramRunner,
}

impl<'a> ReferenceProgram<'a> {
    /// The reference of `case`, if that is a program.
    pub fn of(
        case: &'a Case,
        inputs: &'a [Arc<Array>],
        runner: &'a dyn ProgramRunner,
    ) -> Option<Self> {
        Some(Self {
            program: case.programs.reference.as_deref()?,
            case,
            inputs,
            runner,
        })
    }

    /// Runs the program. A length that it never wrote is refused here, before anything uses it.
    pub fn first_run(&self, assurance: Assurance) -> Result<ProgramResults, StaffError> {
        let purpose = match assurance {
            Assurance::Guess => Purpose::Guess,
            _ => Purpose::Verdict,
        };
        let results = self.run(Attempt::First, purpose)?;
        for (output, result) in outputs_in(&results) {
            let mut outputs = self.case.outputs.iter();
            if outputs.any(|other| other.length_output == Some(output))
                && result.values.element().size() >= TELLING_POISON_BYTES
                && result.holds_poison_at(0)
            {
                return Err(self.unwritten(output, 0).into());
            }
        }
        Ok(results)
    }

    /// The inputs, and then the program's outputs in the spec's order and types.
    pub fn inputs_of_plan(&self, results: &ProgramResults) -> Vec<Arc<Array>> {
        let mut outputs: Vec<_> = outputs_in(results).collect();
        outputs.sort_by_key(|&(output, _)| output);

        let mut arrays = self.inputs.to_vec();
        for (output, result) in outputs {
            arrays.push(result.in_type(self.case.outputs[output].array.element));
        }
        arrays
    }

    /// Refuses NaN among the values that count, which are those of `expected`. It returns whether
    /// any integer among them seems never to have been written.
    pub fn inspect(
        &self,
        results: &ProgramResults,
        expected: &[Option<Expected>],
    ) -> Result<bool, SpannedError> {
        let mut seems_unwritten = false;
        for (output, result) in outputs_in(results) {
            let Some(expected) = &expected[output] else {
                continue;
            };
            if expected.array.element.is_integer() {
                seems_unwritten |= result.seems_unwritten(expected.values.len());
            } else if let Some(at) = expected.values.first_nan() {
                return Err(self.not_a_number(output, result, at));
            }
        }
        Ok(seems_unwritten)
    }

    /// Runs the program again. It must give an answer that passes for what it gave at first.
    pub fn confirm(&self, expected: &[Option<Expected>]) -> Result<(), StaffError> {
        let results = self.run(Attempt::Second, Purpose::Verdict)?;
        for (output, result) in outputs_in(&results) {
            let Some(expected) = &expected[output] else {
                continue;
            };
            let count = expected.values.len();
            let again = result.in_type(expected.array.element).prefix(count);
            let is_same = is_right(expected, &again);

            // In any order, a value's place says nothing of what it should be.
            let may_hide_poison = expected.comparison.mismatches > 0;
            if is_same && (expected.comparison.has_any_order || !may_hide_poison) {
                continue;
            }
            let is_unwritten =
                |&at: &usize| result.holds_poison_at(at) && !accepts(expected, at, again.get(at));
            if let Some(at) = (0..count).find(is_unwritten) {
                return Err(self.unwritten(output, at).into());
            }
            if !is_same {
                let name = format!("`{}`", expected.array.name);
                return Err(unrepeatable(self.program, self.case, &name).into());
            }
        }
        Ok(())
    }

    fn unwritten(&self, output: usize, at: usize) -> SpannedError {
        let array = &self.case.outputs[output].array;
        unwritten(self.program, self.case, array, at)
    }

    fn not_a_number(&self, output: usize, result: &ProgramResult, at: usize) -> SpannedError {
        if result.holds_poison_at(at) {
            return self.unwritten(output, at);
        }
        let element = ElementName::of(&self.case.outputs[output].array, at);
        let error = error_in(
            self.program,
            self.case,
            &format!("gives NaN for `{element}`"),
        );
        error.help("no answer could pass: narrow the inputs, or fix the reference")
    }

    fn run(&self, attempt: Attempt, purpose: Purpose) -> Result<ProgramResults, StaffError> {
        let values = |meaning| {
            let input = match meaning {
                Meaning::Input(input) => input,
                Meaning::Output(output) => self.case.input_changed_into(output)?,
                _ => return None,
            };
            Some(self.inputs[input].clone())
        };
        let call = ProgramCall {
            program: self.program,
            case: self.case,
            runner: self.runner,
            values: &values,
            seed: 0,
            purpose,
        };
        call.run(attempt)
    }
}

/// Each of a reference's results, with the number of its output.
fn outputs_in(results: &ProgramResults) -> impl Iterator<Item = (usize, &ProgramResult)> {
    results
        .arrays
        .iter()
        .filter_map(|result| match result.meaning {
            Meaning::Output(output) => Some((output, result)),
            _ => None,
        })
}
