//! Inputs that are drawn at random.

use std::f64::consts::TAU;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::array::{ElementType, Number, vectorised};
use crate::formula::DeclaredArray;
use crate::spec::Distribution;

/// The number of elements that are drawn from one random stream.
const BLOCK: usize = 4096;

/// Drawing can start at any multiple of this many bytes, whatever the element type.
pub const DRAW_ALIGNMENT: usize = BLOCK * size_of::<u64>();

/// One input of one call, whose values are drawn from the distribution that the spec gives it.
pub struct RandomInput {
    array: DeclaredArray,
    distribution: Distribution,
    /// The key of the random number generator.
    key: [u8; 32],
}

impl RandomInput {
    /// The values that `key` gives `array`.
    pub fn new(array: DeclaredArray, distribution: Distribution, key: [u8; 32]) -> Self {
        Self {
            array,
            distribution,
            key,
        }
    }

    /// The input's name, type and shape.
    pub fn declared(&self) -> &DeclaredArray {
        &self.array
    }

    /// Fills `chunk` with the array's bytes from `offset`, a multiple of [`DRAW_ALIGNMENT`].
    pub fn fill(&self, offset: usize, chunk: &mut [u8]) {
        let element = self.array.element;
        let block_bytes = BLOCK * element.size();
        let first_block = offset / block_bytes;
        let mut words = [0; BLOCK];
        let mut lanes = [0.0; BLOCK];
        for (block, bytes) in (first_block..).zip(chunk.chunks_mut(block_bytes)) {
            self.draw_block(block, &mut words, &mut lanes);
            element.encode(&lanes[..bytes.len() / element.size()], bytes);
        }
    }

    /// Fills `lanes` with the block's values. `words` is room for the random bits.
    fn draw_block(&self, block: usize, words: &mut [u64; BLOCK], lanes: &mut [f64; BLOCK]) {
        let element = self.array.element;
        match self.distribution {
            Distribution::Value(value) => lanes.fill(element.lane(value)),
            Distribution::Literal(ref values) => {
                for (lane, &value) in lanes.iter_mut().zip(&values[block * BLOCK..]) {
                    *lane = element.lane(value);
                }
            }
            Distribution::Uniform(low, high) if element == ElementType::F64 => {
                self.draw_bits(block, words);
                *lanes = words.map(|bits| low + (high - low) * fraction(bits));
            }
            Distribution::Uniform(low, high) => {
                // A narrower type needs only half a word for each value.
                self.draw_bits(block, &mut words[..BLOCK / 2]);
                uniform_from_half_words(low, high, bytemuck::cast_slice(words), lanes);
            }
            Distribution::Normal(mean, deviation) => {
                self.draw_bits(block, words);
                normal(mean, deviation, words, lanes);
            }
            Distribution::Integers(low, high) => {
                self.draw_bits(block, words);
                *lanes = words.map(|bits| element.lane(integer_between(low, high, bits)));
            }
        }
    }

    /// Each block has a stream of its own, so the values do not depend on the number of threads.
    fn draw_bits(&self, block: usize, words: &mut [u64]) {
        let mut random = ChaCha8Rng::from_seed(self.key);
        random.set_stream(block as u64);
        random.fill_bytes(bytemuck::cast_slice_mut(words));
    }
}

/// A number from 0 up to 1, made from the leading bits.
#[inline(always)]
fn fraction(bits: u64) -> f64 {
    const SIGN_AND_EXPONENT_BITS: u32 = 12;
    f64::from_bits(1f64.to_bits() | bits >> SIGN_AND_EXPONENT_BITS) - 1.0
}

#[inline(always)]
fn uniform_from_half_words(low: f64, high: f64, half_words: &[u32], lanes: &mut [f64; BLOCK]) {
    vectorised(
        #[inline(always)]
        || {
            for (lane, &bits) in lanes.iter_mut().zip(half_words) {
                *lane = low + (high - low) * fraction(u64::from(bits) << 32);
            }
        },
    );
}

/// The Box-Muller transform. It uses libm, whose results are the same on every machine.
fn normal(mean: f64, deviation: f64, words: &[u64; BLOCK], lanes: &mut [f64; BLOCK]) {
    for (pair, bits) in lanes.chunks_mut(2).zip(words.chunks(2)) {
        let radius = deviation * (-2.0 * libm::log(1.0 - fraction(bits[0]))).sqrt();
        let (sine, cosine) = libm::sincos(TAU * fraction(bits[1]));
        pair.copy_from_slice(&[mean + radius * cosine, mean + radius * sine]);
    }
}

/// An integer from `low` to `high`, both included.
#[inline(always)]
fn integer_between(low: i128, high: i128, bits: u64) -> Number {
    let choices = (high - low + 1) as u128;
    Number::Integer(low + ((u128::from(bits) * choices) >> 64) as i128)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::InputSource;

    fn drawn(element: ElementType, values: Distribution) -> Vec<Number> {
        let array = DeclaredArray {
            name: "x".into(),
            element,
            shape: vec![100_001],
        };
        let source = InputSource::Random(RandomInput {
            array,
            distribution: values,
            key: [1; 32],
        });
        let array = source.array();
        (0..array.len()).map(|at| array.number(at)).collect()
    }

    fn drawn_integers(element: ElementType, low: i128, high: i128) -> Vec<i128> {
        drawn(element, Distribution::Integers(low, high))
            .iter()
            .map(|value| value.to_integer().unwrap())
            .collect()
    }

    #[test]
    fn normal_values_have_their_mean_deviation_and_tails() {
        let standardised: Vec<f64> = drawn(ElementType::F32, Distribution::Normal(3.0, 2.0))
            .iter()
            .map(|x| (x.to_f64() - 3.0) / 2.0)
            .collect();
        let mean_of = |function: fn(f64) -> f64| {
            standardised.iter().copied().map(function).sum::<f64>() / standardised.len() as f64
        };
        assert!(mean_of(|z| z).abs() < 0.02);
        assert!((mean_of(|z| z * z) - 1.0).abs() < 0.02);
        assert!((mean_of(|z| (z.abs() > 2.0).into()) - 0.0455).abs() < 0.003);
    }

    #[test]
    fn integers_reach_both_ends_and_use_every_bit() {
        let used_bits = |values: &[i128]| values.iter().fold(0, |all, each| all | each);
        for (element, low, high, bits) in [
            (ElementType::I8, -128, 127, -1),
            (ElementType::F16, 1, 6, 7),
        ] {
            let values = drawn_integers(element, low, high);
            assert_eq!(values.iter().min(), Some(&low));
            assert_eq!(values.iter().max(), Some(&high));
            assert_eq!(used_bits(&values), bits);
        }
        let widest = drawn_integers(ElementType::U64, 0, u64::MAX.into());
        assert_eq!(used_bits(&widest), u64::MAX.into());
    }
}
