//! The inputs of one call, and what it should return.

use rayon::prelude::*;

use super::inputs::{generate_input, generate_inputs};
use crate::array::{Array, vectorised};
use crate::document::Mistake;
use crate::spec::{Case, CaseInput, CaseOutput};

const BLOCK: usize = 4096;

pub struct CallData {
    pub inputs: Vec<Array>,
    pub outputs: Vec<Expected>,
}

/// Each bound has one element, or one for each value.
pub struct Expected {
    pub values: Array,
    pub absolute: Array,
    pub relative: Array,
}

impl Expected {
    /// How far off this element may be.
    pub fn limit(&self, at: usize) -> f64 {
        let bound = |bound: &Array| bound.get(if bound.len() == 1 { 0 } else { at });
        bound(&self.absolute) + bound(&self.relative) * self.values.number(at).real().abs()
    }
}

impl CallData {
    pub fn new(case: &Case, seed: u64, call: usize) -> Result<Self, Mistake> {
        let inputs = generate_inputs(case, seed, call);
        Ok(Self { outputs: reference(case, &inputs)?, inputs })
    }

    /// For a dry run: single numbers alone, and nothing expected.
    pub fn dry(case: &Case, seed: u64) -> Self {
        let input = |input: &CaseInput| match input.array.count() {
            1 => generate_input(case, input, seed, 0),
            _ => Array::zeroed(input.array.element, 0),
        };
        Self { inputs: case.inputs.iter().map(input).collect(), outputs: Vec::new() }
    }

    /// What stays in memory after `new`.
    pub fn bytes(case: &Case) -> u64 {
        let judging = case.outputs.iter().flat_map(|output| [output.expected, output.absolute, output.relative]);
        case.inputs
            .iter()
            .map(|input| &input.array)
            .chain(judging.map(|id| case.plan.array(id)))
            .map(|array| array.bytes())
            .sum()
    }
}

pub fn reference(case: &Case, inputs: &[Array]) -> Result<Vec<Expected>, Mistake> {
    let mut computed = case.plan.evaluate(inputs).map_err(|mistake| {
        let span = if mistake.span.is_empty() { case.span.clone() } else { mistake.span };
        Mistake { span, ..mistake }
    })?;
    let expected = |output: &CaseOutput| {
        let [values, absolute, relative] =
            [output.expected, output.absolute, output.relative].map(|id| computed.take(id));
        let faulty = |what: &str| Mistake::new(case.span.clone(), format!("in the case `{}`, {what}", case.label));
        if computed.has_nan(output.expected) {
            return Err(faulty(&format!("the formula gives NaN in `{}`", output.array.name))
                .help("no answer could pass: narrow the inputs, or mend the formula"));
        }
        if [&absolute, &relative].iter().any(|bound| any(bound, |bound| !(0.0..f64::INFINITY).contains(&bound))) {
            return Err(faulty("the tolerance is negative or not finite").help("mend its formula"));
        }
        Ok(Expected { values, absolute, relative })
    };
    case.outputs.iter().map(expected).collect()
}

fn any(array: &Array, test: impl Fn(f64) -> bool + Sync) -> bool {
    let element = array.element();
    array.bytes().par_chunks(BLOCK * element.size()).any(|bytes| {
        vectorised(
            #[inline(always)]
            || {
                let mut values = [0.0; BLOCK];
                let values = &mut values[..bytes.len() / element.size()];
                element.decode(bytes, values);
                let mut found = false;
                for &value in &*values {
                    found |= test(value);
                }
                found
            },
        )
    })
}
