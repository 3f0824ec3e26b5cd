//! The inputs of one call, and what it should return.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::inputs::{Recipe, recipes};
use crate::array::{Array, vectorised};
use crate::document::Mistake;
use crate::spec::{Case, CaseOutput};
use crate::worker::Given;

const BLOCK: usize = 4096;

pub struct CallData {
    recipes: Vec<Recipe>,
    inputs: OnceLock<Vec<Array>>,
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
        let mut data = Self {
            recipes: recipes(case, seed, call),
            inputs: OnceLock::new(),
            outputs: Vec::new(),
        };
        data.outputs = reference(case, data.inputs())?;
        Ok(data)
    }

    /// For a dry run: nothing is drawn, and nothing expected.
    pub fn dry(case: &Case, seed: u64) -> Self {
        Self {
            recipes: recipes(case, seed, 0),
            inputs: OnceLock::new(),
            outputs: Vec::new(),
        }
    }

    pub fn forget_inputs(&mut self) {
        self.inputs.take();
    }

    /// Forgotten ones are drawn again, and then kept.
    pub fn inputs(&self) -> &[Array] {
        if self.inputs.get().is_none() {
            // Drawn outside the lock, which the threads that draw may be waiting for.
            let _ = self
                .inputs
                .set(self.recipes.iter().map(Recipe::array).collect());
        }
        self.inputs.wait()
    }

    /// Takes no memory for a forgotten one.
    pub fn given(&self, input: usize) -> Given<'_> {
        match self.inputs.get() {
            Some(inputs) => Given::Held(inputs[input].bytes()),
            None => Given::Drawn(Box::new(move |offset, chunk| {
                self.recipes[input].fill(offset, chunk)
            })),
        }
    }

    /// An input that is one number.
    pub fn scalar(&self, input: usize) -> Array {
        self.recipes[input].array()
    }

    /// What stays in memory after `new`.
    pub fn bytes(case: &Case) -> u64 {
        let judging = case
            .outputs
            .iter()
            .flat_map(|output| [output.expected, output.absolute, output.relative]);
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
        let span = if mistake.span.is_empty() {
            case.span.clone()
        } else {
            mistake.span
        };
        Mistake { span, ..mistake }
    })?;
    let expected = |output: &CaseOutput| {
        let [values, absolute, relative] =
            [output.expected, output.absolute, output.relative].map(|id| computed.take(id));
        let faulty = |what: &str| {
            Mistake::new(
                case.span.clone(),
                format!("in the case `{}`, {what}", case.label),
            )
        };
        if computed.has_nan(output.expected) {
            return Err(
                faulty(&format!("the formula gives NaN in `{}`", output.array.name))
                    .help("no answer could pass: narrow the inputs, or mend the formula"),
            );
        }
        if [&absolute, &relative]
            .iter()
            .any(|bound| any(bound, |bound| !(0.0..f64::INFINITY).contains(&bound)))
        {
            return Err(faulty("the tolerance is negative or not finite").help("mend its formula"));
        }
        Ok(Expected {
            values,
            absolute,
            relative,
        })
    };
    case.outputs.iter().map(expected).collect()
}

fn any(array: &Array, test: impl Fn(f64) -> bool + Sync) -> bool {
    let element = array.element();
    array
        .bytes()
        .par_chunks(BLOCK * element.size())
        .any(|bytes| {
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
