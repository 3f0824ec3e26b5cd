//! Draws a call's inputs. They depend on nothing but the seed, the case's label and the call's number.

use std::f64::consts::TAU;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rayon::prelude::*;

use crate::array::{Array, Element, Number, vectorised};
use crate::spec::{Case, CaseInput, Values};
use crate::worker::CHUNK_BYTES;

const BLOCK: usize = 4096;

/// All that is needed to draw one array, or any part of it, as often as it is wanted.
pub struct Recipe {
    input: CaseInput,
    key: [u8; 32],
}

pub fn recipes(case: &Case, seed: u64, call: usize) -> Vec<Recipe> {
    let key =
        |name| blake3::hash(format!("{seed}\n{call}\n{name}\n{}", case.label).as_bytes()).into();
    case.inputs
        .iter()
        .map(|input| Recipe {
            input: input.clone(),
            key: key(&input.array.name),
        })
        .collect()
}

pub fn generate_inputs(case: &Case, seed: u64, call: usize) -> Vec<Array> {
    recipes(case, seed, call)
        .iter()
        .map(Recipe::array)
        .collect()
}

/// From 0 up to 1, by the leading bits.
#[inline(always)]
fn fraction(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | bits >> 12) - 1.0
}

impl Recipe {
    pub fn array(&self) -> Array {
        let mut array = Array::zeroed(self.input.array.element, self.input.array.count());
        let chunks = array.bytes_mut().par_chunks_mut(CHUNK_BYTES).enumerate();
        chunks.for_each(|(number, chunk)| self.fill(number * CHUNK_BYTES, chunk));
        array
    }

    /// The array's bytes from `offset`, which is a multiple of `CHUNK_BYTES`.
    pub fn fill(&self, offset: usize, chunk: &mut [u8]) {
        let (element, mut lanes, mut bits) = (self.input.array.element, [0.0; BLOCK], [0; BLOCK]);
        let block_bytes = BLOCK * element.size();
        for (block, bytes) in (offset / block_bytes..).zip(chunk.chunks_mut(block_bytes)) {
            self.draw_block(block, &mut bits, &mut lanes);
            element.encode(&lanes[..bytes.len() / element.size()], bytes);
        }
    }

    fn draw_block(&self, block: usize, bits: &mut [u64; BLOCK], lanes: &mut [f64; BLOCK]) {
        let element = self.input.array.element;
        // A stream for each block, so that the values do not depend on the number of threads.
        let mut draw = |words: usize| {
            let mut random = ChaCha8Rng::from_seed(self.key);
            random.set_stream(block as u64);
            random.fill_bytes(bytemuck::cast_slice_mut(&mut bits[..words]));
        };
        match self.input.values {
            Values::Value(value) => lanes.fill(element.lane(value)),
            Values::Literal(ref values) => {
                lanes
                    .iter_mut()
                    .zip(&values[block * BLOCK..])
                    .for_each(|(lane, &value)| *lane = element.lane(value));
            }
            Values::Uniform(low, high) if element == Element::F64 => {
                draw(BLOCK);
                *lanes = bits.map(|bits| low + (high - low) * fraction(bits));
            }
            Values::Uniform(low, high) => {
                draw(BLOCK / 2);
                vectorised(
                    #[inline(always)]
                    || {
                        for (lane, &bits) in
                            lanes.iter_mut().zip(bytemuck::cast_slice::<_, u32>(bits))
                        {
                            *lane = low + (high - low) * fraction(u64::from(bits) << 32);
                        }
                    },
                );
            }
            Values::Normal(mean, deviation) => {
                draw(BLOCK);
                // Box and Muller's method, in libm, whose results are the same on every machine.
                for (pair, bits) in lanes.chunks_mut(2).zip(bits.chunks(2)) {
                    let radius = deviation * (-2.0 * libm::log(1.0 - fraction(bits[0]))).sqrt();
                    let (sine, cosine) = libm::sincos(TAU * fraction(bits[1]));
                    pair.copy_from_slice(&[mean + radius * cosine, mean + radius * sine]);
                }
            }
            Values::Integers(low, high) => {
                draw(BLOCK);
                let pick =
                    |bits: u64| low + ((u128::from(bits) * (high - low + 1) as u128) >> 64) as i128;
                *lanes = bits.map(|bits| element.lane(Number::Integer(pick(bits))));
            }
        }
    }
}

/// One element, for an output or a guard zone that nothing has written. It differs from call to call
/// and from array to array. A real is a NaN that no arithmetic makes by itself.
pub fn poison(element: Element, seed: u64, call: usize, slot: usize) -> Vec<u8> {
    let start = blake3::hash(format!("poison\n{seed}").as_bytes());
    let mixed = (bytemuck::pod_read_unaligned::<u64>(&start.as_bytes()[..8]) >> 1)
        + 11 * slot as u64
        + call as u64;
    let bits = match element.fraction_bits() {
        Some(fraction) => u64::MAX << (fraction - 1) | (1 + mixed % ((1 << (fraction - 1)) - 2)),
        // Neither 0 nor -1, which code may well write by mistake.
        None => mixed & !0xff | (1 + mixed % 253),
    };
    bits.to_le_bytes()[..element.size()].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Document;
    use crate::formula::Declared;
    use crate::spec::Task;

    fn drawn(element: Element, values: Values) -> Vec<Number> {
        let array = Declared {
            name: "x".into(),
            element,
            shape: vec![100_001],
        };
        let array = Recipe {
            input: CaseInput { array, values },
            key: [1; 32],
        }
        .array();
        (0..array.len()).map(|at| array.number(at)).collect()
    }

    #[test]
    fn normal_values_have_their_mean_deviation_and_tails() {
        let values: Vec<_> = drawn(Element::F32, Values::Normal(3.0, 2.0))
            .iter()
            .map(|x| (x.real() - 3.0) / 2.0)
            .collect();
        let mean =
            |of: fn(f64) -> f64| values.iter().copied().map(of).sum::<f64>() / values.len() as f64;
        assert!(mean(|z| z).abs() < 0.02 && (mean(|z| z * z) - 1.0).abs() < 0.02);
        assert!((mean(|z| (z.abs() > 2.0).into()) - 0.0455).abs() < 0.003);
    }

    #[test]
    fn integers_reach_both_ends_and_use_every_bit() {
        let ends = |values: Vec<Number>| {
            let wholes = values.iter().map(|value| value.whole().unwrap());
            (
                wholes.clone().min().unwrap(),
                wholes.clone().max().unwrap(),
                wholes.fold(0, |all, each| all | each),
            )
        };
        assert_eq!(
            ends(drawn(Element::I8, Values::Integers(-128, 127))),
            (-128, 127, -1)
        );
        assert_eq!(ends(drawn(Element::F16, Values::Integers(1, 6))), (1, 6, 7));
        assert_eq!(
            ends(drawn(Element::U64, Values::Integers(0, u64::MAX.into()))).2,
            u64::MAX.into()
        );
    }

    #[test]
    fn poison_is_nan_and_differs_between_calls_and_neighbours() {
        for (element, seed) in Element::ALL
            .into_iter()
            .flat_map(|element| (0..300).map(move |seed| (element, seed)))
        {
            let first = poison(element, seed, 0, 0);
            assert!(first != poison(element, seed, 1, 0) && first != poison(element, seed, 0, 1));
            let mut array = Array::zeroed(element, 1);
            array.bytes_mut().copy_from_slice(&first);
            assert!(element.is_integer() || array.get(0).is_nan());
        }
    }

    #[test]
    fn inputs_fill_their_range_and_follow_only_the_seed_and_the_call() {
        let task = Task::load(
            "softmax",
            Document::new("", include_str!("../../tests/fixtures/softmax.toml")),
        )
        .unwrap();
        let input = |seed, call, threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            let array = pool
                .install(|| generate_inputs(&task.cases[3], seed, call))
                .remove(0);
            (0..array.len()).map(|at| array.get(at)).collect::<Vec<_>>()
        };
        let values = input(7, 0, 1);
        assert_eq!(values, input(7, 0, 5));
        assert_ne!(values, input(8, 0, 1));
        assert_ne!(values, input(7, 1, 1));
        assert_ne!(values[..BLOCK], values[BLOCK..2 * BLOCK]);
        assert!(values.iter().all(|value| (-5.0..=5.0).contains(value)));
        for unit in -5..5 {
            let share = values
                .iter()
                .filter(|value| value.floor() == f64::from(unit))
                .count() as f64
                / values.len() as f64;
            assert!((share - 0.1).abs() < 0.003, "{unit}: {share}");
        }
    }
}
