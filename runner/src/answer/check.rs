//! Checks one returned array: its length, then its values.

use std::io;

use rayon::prelude::*;

use super::call_data::Problem;
use super::compare::{Mismatches, compare};
use super::diagnosis::{Diagnosis, Symptom};
use super::fault::{AnswerFault, LaunchSize, WrongLength, WrongOutput};
use super::returned::{Fillers, ReturnedArray};
use crate::array::Array;
use crate::formula::DeclaredArray;
use crate::machine::capacity;
use crate::spec::Case;

/// The number of bytes that one thread copies at a time.
const COPY_CHUNK_BYTES: usize = 1 << 20;

/// What is wrong with the array that was returned as the output with the index `output`, if
/// anything. An error says that the array cannot be read.
///
/// Every answer is checked here, so this is where another kind of comparison is chosen.
pub fn check_output(
    problem: Problem,
    output: usize,
    returned: &impl ReturnedArray,
    fillers: Fillers,
) -> io::Result<Option<AnswerFault>> {
    if let Some(length) = check_length(problem.case, output, returned.count()) {
        return Ok(Some(AnswerFault::WrongLength(length)));
    }
    let wrong = check_each_element(problem, output, returned, fillers)?;
    Ok(wrong.map(|wrong| AnswerFault::WrongOutput(Box::new(wrong))))
}

fn check_length(case: &Case, output: usize, count: usize) -> Option<WrongLength> {
    let array = &case.outputs[output].array;
    if count == array.count() {
        return None;
    }
    Some(WrongLength {
        name: array.name.clone(),
        is_only_output: case.outputs.len() == 1,
        element: array.element,
        got: count,
        want: array.count(),
    })
}

/// A right answer is compared chunk by chunk, and never copied whole.
fn check_each_element(
    problem: Problem,
    output: usize,
    returned: &impl ReturnedArray,
    fillers: Fillers,
) -> io::Result<Option<WrongOutput>> {
    let case = problem.case;
    let array = &case.outputs[output].array;
    let expected = &problem.data.expected[output];
    let size = array.element.size();
    let in_each_chunk =
        returned.scan(|offset, bytes| compare(expected, offset / size, bytes, fillers.poison))?;
    let in_wrong_chunks = in_each_chunk.into_iter().flatten();
    let Some(mismatches) = in_wrong_chunks.reduce(Mismatches::followed_by) else {
        return Ok(None);
    };

    let symptom = Symptom::of(problem, output, &mismatches, fillers);
    let diagnosis = copy_for_diagnosis(array, returned)
        .map(|answer| Diagnosis::of(problem, output, answer, &symptom, fillers));
    let launch = case.launch.as_ref();
    Ok(Some(WrongOutput {
        name: array.name.clone(),
        symptom,
        launch: launch.map(|launch| LaunchSize::of(launch.geometry)),
        diagnosis,
    }))
}

/// The answer is known to be wrong by now, so a failure here costs only the diagnosis.
fn copy_for_diagnosis(array: &DeclaredArray, returned: &impl ReturnedArray) -> Option<Array> {
    let name = &array.name;
    if let Err(error) = capacity::require_memory(2 * array.bytes(), "a diagnosis") {
        tracing::debug!("cannot hold a copy of `{name}`, so it is not diagnosed: {error}");
        return None;
    }
    let mut copy = Array::zeroed(array.element, array.count());
    let copied = copy
        .bytes_mut()
        .par_chunks_mut(COPY_CHUNK_BYTES)
        .enumerate()
        .try_for_each(|(number, chunk)| returned.read(number * COPY_CHUNK_BYTES, chunk));
    if let Err(error) = copied {
        tracing::debug!("cannot read `{name}` again, so it is not diagnosed: {error}");
        return None;
    }
    Some(copy)
}

#[cfg(test)]
mod tests {
    use crate::answer::testing::{Exercise, SCALE};

    const SUM: &str = r#"
        title = "Sum"
        entry = [{ file = "sum.cpp", signature = "float Sum(const std::vector<float>& x)" }]
        inputs.x = { shape = ["n"], uniform = [0, 1] }
        outputs.total = { shape = [] }
        reference.formula = "total = sum[i](x[i])"
        tolerance = { TOLERANCE }
        cases = [{ sizes.n = 1000000 }]
        bench.sizes.n = 10
    "#;

    #[test]
    fn a_sum_is_held_to_a_reference_that_is_more_exact_than_float32() {
        for (tolerance, passes_in_float32) in [
            ("relative = 2e-7", false),
            ("absolute = 1e-3", false),
            ("absolute = '1e-3 * sum[i](abs(x[i]))'", true),
        ] {
            let exercise = Exercise::first_call(&SUM.replace("TOLERANCE", tolerance), "n=1000000");
            let x = exercise.input("x");
            let in_float64: f64 = x.iter().sum();
            let in_float32: f32 = x.iter().map(|&each| each as f32).sum();
            assert_eq!(exercise.check(&[in_float64]), None, "{tolerance}");
            let fault = exercise.check(&[in_float32.into()]);
            assert_eq!(fault.is_none(), passes_in_float32, "{tolerance}");
        }
    }

    #[test]
    fn zeros_pass_for_tiny_values_only_by_an_absolute_tolerance() {
        let tiny = SCALE.replace("2 * x[i]", "1e-6 * x[i]");
        let passes = |spec: &str| {
            Exercise::first_call(spec, "n=10")
                .check(&[0.0; 10])
                .is_none()
        };
        assert!(passes(&tiny));
        assert!(!passes(&tiny.replace("absolute", "relative")));
    }
}
