//! Where expected values come from: the case's formula or its reference program, on a call's
//! inputs.

use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

use super::any_order;
use super::expected::Expected;
use super::program_call::Assurance;
use super::programs::{ProgramRunner, StaffError};
use super::reference_program::ReferenceProgram;
use crate::array::{Array, vectorised};
use crate::document::SpannedError;
use crate::formula::{ComputedArrays, DeclaredArray};
use crate::spec::{Case, Expectation};

/// The number of tolerances that are decoded at a time.
const BLOCK: usize = 4096;

/// What a reference expects of one call.
#[derive(Default)]
pub struct ReferenceAnswer {
    /// What each output should hold. One that only the checker judges may have nothing.
    pub outputs: Vec<Option<Expected>>,
    /// How long the reference program took. It is zero for a formula.
    pub program_time: Duration,
    /// Whether these values came from a program that has given them only once.
    pub is_unconfirmed: bool,
}

/// What the reference of `case` expects of each output, given these inputs.
pub fn expected_outputs(
    case: &Case,
    inputs: &[Arc<Array>],
    programs: &dyn ProgramRunner,
    assurance: Assurance,
) -> Result<ReferenceAnswer, StaffError> {
    let Some(program) = ReferenceProgram::of(case, inputs, programs) else {
        return Ok(ReferenceAnswer {
            outputs: finished(evaluate(case, inputs)?, case)?,
            ..ReferenceAnswer::default()
        });
    };

    let results = program.first_run(assurance)?;
    let evaluated = evaluate(case, &program.inputs_of_plan(&results))?;
    let seems_unwritten = program.inspect(&results, &evaluated)?;
    let outputs = finished(evaluated, case)?;
    let is_repeated = assurance.repeats(&results, seems_unwritten);
    if is_repeated {
        program.confirm(&outputs)?;
    }
    Ok(ReferenceAnswer {
        outputs,
        program_time: results.elapsed,
        is_unconfirmed: !is_repeated,
    })
}

/// The number of bytes that the [`Expected`] of every output of `case` take together.
pub(super) fn expected_bytes(case: &Case) -> u64 {
    case.outputs
        .iter()
        .flat_map(|output| &output.expectation)
        .flat_map(|it| [it.values, it.absolute, it.relative])
        .map(|id| case.plan.array(id).bytes())
        .sum()
}

/// Evaluates the plan of `case`, and cuts each output to the rows that count.
fn evaluate(case: &Case, inputs: &[Arc<Array>]) -> Result<Vec<Option<Expected>>, SpannedError> {
    let mut computed = case.plan.evaluate(inputs).map_err(|mut error| {
        if error.span.is_empty() {
            error.span = case.span.clone();
        }
        error
    })?;

    let mut outputs = Vec::new();
    for output in &case.outputs {
        let Some(expectation) = &output.expectation else {
            outputs.push(None);
            continue;
        };
        let array = counted_rows(case, &output.array, expectation, &mut computed)?;
        let values = match inputs.get(expectation.values) {
            Some(given) => given.clone(),
            None => Arc::new(computed.take(expectation.values)),
        };
        let mut expected = Expected {
            array,
            values,
            absolute: computed.take(expectation.absolute),
            relative: computed.take(expectation.relative),
            comparison: expectation.comparison,
        };
        cut_to_shape(&mut expected);

        if computed.has_nan(expectation.values) && expected.values.first_nan().is_some() {
            let name = &output.array.name;
            let error = error_in(case, &format!("the formula gives NaN in `{name}`"));
            return Err(error.help("no answer could pass: narrow the inputs, or fix the formula"));
        }
        outputs.push(Some(expected));
    }
    Ok(outputs)
}

/// `array` with only as many rows as its length says.
fn counted_rows(
    case: &Case,
    array: &DeclaredArray,
    expectation: &Expectation,
    computed: &mut ComputedArrays,
) -> Result<DeclaredArray, SpannedError> {
    let mut counted = array.clone();
    let Some(length) = expectation.length else {
        return Ok(counted);
    };
    let length = computed.take(length).get(0);
    let rows = array.shape[0];
    if !(0.0..=rows as f64).contains(&length) || length.fract() != 0.0 {
        let what = format!("the length of `{}` is {length}", array.name);
        let help = format!("it must be a whole number from 0 to {rows}, which the shape allows");
        return Err(error_in(case, &what).help(help));
    }
    counted.shape[0] = length as usize;
    Ok(counted)
}

fn cut_to_shape(expected: &mut Expected) {
    let count = expected.array.count();
    if expected.values.len() == count {
        return;
    }
    expected.values = Arc::new(expected.values.prefix(count));
    for tolerance in [&mut expected.absolute, &mut expected.relative] {
        if tolerance.len() > 1 {
            *tolerance = tolerance.prefix(count);
        }
    }
}

/// Refuses tolerances with which no answer could pass, and sorts what may come in any order.
fn finished(
    mut outputs: Vec<Option<Expected>>,
    case: &Case,
) -> Result<Vec<Option<Expected>>, SpannedError> {
    for expected in outputs.iter_mut().flatten() {
        if is_unusable(&expected.absolute) || is_unusable(&expected.relative) {
            let error = error_in(case, "the tolerance is negative or not finite");
            return Err(error.help("fix its formula"));
        }
        if expected.comparison.has_any_order {
            any_order::sort_expected(expected);
        }
    }
    Ok(outputs)
}

fn error_in(case: &Case, what: &str) -> SpannedError {
    let message = format!("in the case `{}`, {what}", case.label);
    SpannedError::new(case.span.clone(), message)
}

/// Whether any element of a tolerance is negative or not finite.
fn is_unusable(tolerance: &Array) -> bool {
    let element = tolerance.element();
    let blocks = tolerance.bytes().par_chunks(BLOCK * element.size());
    blocks.any(|bytes| {
        vectorised(
            #[inline(always)]
            || {
                let mut values = [0.0; BLOCK];
                let values = &mut values[..bytes.len() / element.size()];
                element.decode(bytes, values);
                // With no early exit, the loop is vectorised.
                let mut is_found = false;
                for value in &*values {
                    is_found |= !(0.0..f64::INFINITY).contains(value);
                }
                is_found
            },
        )
    })
}
