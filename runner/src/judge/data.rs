//! The inputs of one call, and what it should return.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rayon::prelude::*;

use crate::array::{Array, Element, vectorised};
use crate::document::Mistake;
use crate::spec::{Case, CaseInput, CaseOutput, Values};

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

impl CallData {
    /// The values depend on nothing but the seed, the case's label and the call's number.
    pub fn new(case: &Case, seed: u64, call: usize) -> Result<Self, Mistake> {
        let inputs = generate_inputs(case, seed, call);
        Ok(Self { outputs: reference(case, &inputs)?, inputs })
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

pub fn generate_inputs(case: &Case, seed: u64, call: usize) -> Vec<Array> {
    let key =
        |input: &CaseInput| blake3::hash(format!("{seed}\n{call}\n{}\n{}", input.array.name, case.label).as_bytes());
    case.inputs.iter().map(|input| generate(input, key(input).into())).collect()
}

fn generate(input: &CaseInput, key: [u8; 32]) -> Array {
    let element = input.array.element;
    let mut array = Array::zeroed(element, input.array.count());
    // A stream for each block, so that the values do not depend on the number of threads.
    array.bytes_mut().par_chunks_mut(BLOCK * element.size()).enumerate().for_each(|(block, bytes)| {
        let mut values = [0.0; BLOCK];
        let values = &mut values[..bytes.len() / element.size()];
        match input.values {
            Values::Value(value) => values.fill(value),
            Values::Uniform(low, high) => {
                let mut random = ChaCha8Rng::from_seed(key);
                random.set_stream(block as u64);
                random.fill_bytes(bytes);
                vectorised(
                    #[inline(always)]
                    || spread(element, bytes, values, low, high - low),
                );
            }
        }
        element.encode(values, bytes);
    });
    array
}

/// Spreads random bits, as many as the type has, over `low..low + width`.
#[inline(always)]
fn spread(element: Element, bits: &[u8], values: &mut [f64], low: f64, width: f64) {
    let place = |top_aligned: u64| low + width * (f64::from_bits(1f64.to_bits() | top_aligned >> 12) - 1.0);
    match element {
        Element::F32 => {
            for (value, &bits) in values.iter_mut().zip(bytemuck::cast_slice::<_, u32>(bits)) {
                *value = place(u64::from(bits) << 32);
            }
        }
        Element::F64 => {
            for (value, &bits) in values.iter_mut().zip(bytemuck::cast_slice::<_, u64>(bits)) {
                *value = place(bits);
            }
        }
    }
}

pub fn reference(case: &Case, inputs: &[Array]) -> Result<Vec<Expected>, Mistake> {
    let mut computed = case.plan.evaluate(inputs)?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Document;
    use crate::spec::Task;

    #[test]
    fn inputs_fill_their_range_and_follow_only_the_seed_and_the_call() {
        let task = Task::load("softmax", Document::new("", include_str!("../../tests/fixtures/softmax.toml"))).unwrap();
        let input = |seed, call, threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let array = pool.install(|| generate_inputs(&task.cases[3], seed, call)).remove(0);
            (0..array.len()).map(|at| array.get(at)).collect::<Vec<_>>()
        };
        let values = input(7, 0, 1);
        assert_eq!(values, input(7, 0, 5));
        assert_ne!(values, input(8, 0, 1));
        assert_ne!(values, input(7, 1, 1));
        assert_ne!(values[..BLOCK], values[BLOCK..2 * BLOCK]);
        assert!(values.iter().all(|value| (-5.0..=5.0).contains(value)));
        for unit in -5..5 {
            let share =
                values.iter().filter(|value| value.floor() == f64::from(unit)).count() as f64 / values.len() as f64;
            assert!((share - 0.1).abs() < 0.003, "{unit}: {share}");
        }
    }
}
