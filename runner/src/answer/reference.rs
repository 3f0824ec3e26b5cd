//! Where expected values come from: the case's formula, evaluated on a call's inputs.

use rayon::prelude::*;

use crate::array::{Array, vectorised};
use crate::document::SpannedError;
use crate::spec::Case;

/// The number of tolerances that are decoded at a time.
const BLOCK: usize = 4096;

/// The right values of one output, and how far an answer may be from them.
pub struct Expected {
    /// What the reference computed.
    pub values: Array,
    /// The absolute tolerance: one element for all values, or one for each.
    pub absolute: Array,
    /// The relative tolerance: one element for all values, or one for each.
    pub relative: Array,
}

impl Expected {
    /// How far off the element at this index may be.
    pub fn limit(&self, at: usize) -> f64 {
        let of_element = |tolerance: &Array| {
            let is_shared = tolerance.len() == 1;
            tolerance.get(if is_shared { 0 } else { at })
        };
        let magnitude = self.values.number(at).to_f64().abs();
        of_element(&self.absolute) + of_element(&self.relative) * magnitude
    }
}

/// What the reference of `case` expects of each output, given these inputs. All expected values
/// come through here, so this is where another kind of reference is chosen.
///
/// An error is the spec's: its reference cannot be evaluated, or no answer could pass.
pub fn expected_outputs(case: &Case, inputs: &[Array]) -> Result<Vec<Expected>, SpannedError> {
    let mut outputs = Vec::new();
    for (output, computed) in case.outputs.iter().zip(evaluate_formula(case, inputs)?) {
        require_passable(case, &output.array.name, &computed)?;
        outputs.push(computed.expected);
    }
    Ok(outputs)
}

/// What a reference gave for one output, before it is known to be usable.
struct ReferenceOutput {
    expected: Expected,
    /// Whether any expected value is NaN.
    has_nan: bool,
}

fn evaluate_formula(case: &Case, inputs: &[Array]) -> Result<Vec<ReferenceOutput>, SpannedError> {
    let mut computed = case.plan.evaluate(inputs).map_err(|mut error| {
        if error.span.is_empty() {
            error.span = case.span.clone();
        }
        error
    })?;
    let mut outputs = Vec::new();
    for output in &case.outputs {
        outputs.push(ReferenceOutput {
            expected: Expected {
                values: computed.take(output.expected),
                absolute: computed.take(output.absolute),
                relative: computed.take(output.relative),
            },
            has_nan: computed.has_nan(output.expected),
        });
    }
    Ok(outputs)
}

/// Refuses expected values or tolerances with which no answer could pass as the output `name`.
fn require_passable(case: &Case, name: &str, output: &ReferenceOutput) -> Result<(), SpannedError> {
    if output.has_nan {
        let error = error_in(case, &format!("the formula gives NaN in `{name}`"));
        return Err(error.help("no answer could pass: narrow the inputs, or fix the formula"));
    }
    if is_unusable(&output.expected.absolute) || is_unusable(&output.expected.relative) {
        let error = error_in(case, "the tolerance is negative or not finite");
        return Err(error.help("fix its formula"));
    }
    Ok(())
}

/// The number of bytes that the [`Expected`] of every output of `case` take together.
pub(super) fn expected_bytes(case: &Case) -> u64 {
    case.outputs
        .iter()
        .flat_map(|output| [output.expected, output.absolute, output.relative])
        .map(|id| case.plan.array(id).bytes())
        .sum()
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
