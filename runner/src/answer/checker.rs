//! Has the task's checker judge an answer.
//!
//! What no answer may hold is found first, so that no checker needs to look for it: NaN, which
//! slips through `error > limit`, and a length that its array has no room for.

use std::sync::Arc;

use super::call_data::Problem;
use super::diagnosis::{ElementName, Unwritten};
use super::fault::{AnswerFault, ImpossibleLength};
use super::program_call::{Assurance, Attempt, ProgramCall, ProgramResults, TELLING_POISON_BYTES};
use super::program_faults::unrepeatable;
use super::programs::{Purpose, StaffError};
use crate::array::Array;
use crate::spec::{Meaning, StaffProgram};

/// A copy of one output of a call.
pub(super) struct CopiedOutput<'a> {
    pub values: Arc<Array>,
    /// The element that it held throughout before the call, if it was poisoned.
    pub poison: Option<&'a [u8]>,
}

/// A checker, and the answer that it is to judge.
pub(super) struct Checking<'a> {
    pub checker: &'a StaffProgram,
    pub problem: Problem<'a>,
    /// Each output that the checker takes, and each that is a length.
    pub outputs: &'a [Option<CopiedOutput<'a>>],
}

impl Checking<'_> {
    /// What is wrong with the answer, if anything.
    pub fn find_fault(&self) -> Result<Option<AnswerFault>, StaffError> {
        let mut unwritten = None;
        for (number, output) in self.problem.case.outputs.iter().enumerate() {
            let (Some(copy), true) = (&self.outputs[number], output.is_checked) else {
                continue;
            };
            let count = match self.counted_elements(number, copy) {
                Ok(count) => count,
                Err(fault) => return Ok(Some(fault)),
            };
            let counted = copy.values.prefix(count);
            let own_unwritten = self.unwritten(number, &counted, copy.poison);
            if let Some(at) = counted.first_nan() {
                let first = ElementName::of(&output.array, at);
                return Ok(own_unwritten.or(Some(AnswerFault::NotANumber { first })));
            }
            unwritten = unwritten.or(own_unwritten);
        }

        // An integer may equal its poison and be right. If it is not, poison is why the checker
        // complained or failed.
        let purpose = match unwritten {
            Some(_) => Purpose::UnwrittenAnswer,
            None => Purpose::Verdict,
        };
        match (self.complaint(purpose), unwritten) {
            (Ok(None), _) => Ok(None),
            (Ok(Some(_)) | Err(StaffError::Spec(_)), Some(unwritten)) => Ok(Some(unwritten)),
            (Ok(Some(complaint)), None) => Ok(Some(AnswerFault::Rejected { complaint })),
            (Err(error), _) => Err(error),
        }
    }

    /// How many elements of the output with this number count, by the answer's own length.
    fn counted_elements(&self, number: usize, copy: &CopiedOutput) -> Result<usize, AnswerFault> {
        let case = self.problem.case;
        let output = &case.outputs[number];
        let Some((length_number, Some(length))) =
            output.length_output.map(|it| (it, &self.outputs[it]))
        else {
            return Ok(self.problem.counted_elements(number).min(copy.values.len()));
        };

        let row_length: usize = output.array.shape.iter().skip(1).product();
        let room = copy.values.len().checked_div(row_length).unwrap_or(0);
        let rows = length.values.number(0).to_integer().unwrap_or_default();
        if (0..=room as i128).contains(&rows) {
            return Ok(rows as usize * row_length);
        }
        let impossible = AnswerFault::ImpossibleLength(ImpossibleLength {
            name: case.outputs[length_number].array.name.clone(),
            array: output.array.name.clone(),
            got: rows,
            room,
        });
        let unwritten = self.unwritten(length_number, &length.values, length.poison);
        Err(unwritten.unwrap_or(impossible))
    }

    /// The fault of an output that holds more poison than chance would leave in it.
    fn unwritten(
        &self,
        number: usize,
        values: &Array,
        poison: Option<&[u8]>,
    ) -> Option<AnswerFault> {
        let array = &self.problem.case.outputs[number].array;
        let unwritten = Unwritten::find(array, values, poison?)?;
        let element = array.element;
        let is_telling = element.size() >= TELLING_POISON_BYTES || !element.is_integer();
        if !is_telling && unwritten.count < unwritten.total {
            return None;
        }
        Some(AnswerFault::unwritten(&array.name, unwritten))
    }

    /// What the checker says is wrong. It must say so twice before a submission fails for it.
    fn complaint(&self, purpose: Purpose) -> Result<Option<String>, StaffError> {
        let data = self.problem.data;
        let values = |meaning| match meaning {
            Meaning::Input(input) => Some(data.inputs()[input].clone()),
            Meaning::Answer(output) => Some(self.outputs[output].as_ref()?.values.clone()),
            Meaning::Expected(output) => Some(data.expected(output)?.values.clone()),
            _ => None,
        };
        let call = ProgramCall {
            program: self.checker,
            case: self.problem.case,
            runner: self.problem.programs,
            values: &values,
            seed: 0,
            purpose,
        };

        let results = call.run(Attempt::First)?;
        let complaint = text_in(&results);
        let assurance = match (&complaint, self.problem.earlier) {
            (Some(_), _) => Assurance::Full,
            (None, []) => Assurance::IfQuick,
            (None, _) => Assurance::Basic,
        };
        if assurance.repeats(&results, false)
            && text_in(&call.run(Attempt::Second)?).is_some() != complaint.is_some()
        {
            return Err(unrepeatable(call.program, call.case, "its verdict").into());
        }
        Ok(complaint)
    }
}

/// A checker's only result is its complaint, which ends at a zero byte.
fn text_in(results: &ProgramResults) -> Option<String> {
    let bytes = results.arrays.first()?.values.bytes();
    let text = bytes.split(|&byte| byte == 0).next()?;
    if text.is_empty() {
        return None;
    }
    Some(String::from_utf8_lossy(text).into_owned())
}
