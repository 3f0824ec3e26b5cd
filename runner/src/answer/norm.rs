//! Compares an answer with the expected values by the Euclidean norm of its error.

use std::io;

use super::returned::ReturnedArray;
use crate::array::{Array, ElementType};

/// The number of elements that are decoded at a time.
const BLOCK: usize = 512;

/// The norms of an answer's error and of the expected values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Norms {
    pub error: f64,
    pub expected: f64,
}

impl Norms {
    /// The norms for `answer`, which has as many elements as `expected`. An infinity that is right
    /// counts in neither.
    pub fn of(expected: &Array, answer: &impl ReturnedArray) -> io::Result<Self> {
        let size = expected.element().size();
        let in_chunk = |offset: usize, bytes: &[u8]| {
            let blocks = bytes
                .chunks(BLOCK * size)
                .zip((offset / size..).step_by(BLOCK));
            let of_blocks = blocks.map(|(bytes, start)| Self::of_block(expected, start, bytes));
            of_blocks.fold(Self::default(), Self::joined)
        };
        let of_chunks = answer.scan(in_chunk)?.into_iter();
        Ok(of_chunks.fold(Self::default(), Self::joined))
    }

    /// Whether the error is at most `bound` times the expected values. NaN never is.
    pub fn is_within(self, bound: f64) -> bool {
        self.error <= bound * self.expected
    }

    fn of_block(expected: &Array, start: usize, bytes: &[u8]) -> Self {
        let element = expected.element();
        let count = bytes.len() / element.size();
        let errors = &mut [0.0; BLOCK][..count];
        let wanted = &mut [0.0; BLOCK][..count];
        element.decode(bytes, errors);
        expected.read(start, wanted);

        for (error, want) in errors.iter_mut().zip(wanted.iter_mut()) {
            let got = value(element, *error);
            *want = value(element, *want);
            *error = if got == *want { 0.0 } else { got - *want };
            if want.is_infinite() {
                *want = 0.0;
            }
        }
        Self {
            error: norm(errors),
            expected: norm(wanted),
        }
    }

    fn joined(self, other: Self) -> Self {
        Self {
            error: self.error.hypot(other.error),
            expected: self.expected.hypot(other.expected),
        }
    }
}

fn value(element: ElementType, lane: f64) -> f64 {
    element.number(lane).to_f64()
}

/// The values are scaled first, so that no square overflows or vanishes.
fn norm(values: &[f64]) -> f64 {
    let largest = values.iter().map(|value| value.abs()).fold(0.0, f64::max);
    let scale = if largest > 0.0 { largest } else { 1.0 };
    let squares = values.iter().map(|value| (value / scale).powi(2));
    scale * squares.sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn norms(got: &[f64], want: &[f64]) -> Norms {
        let array = |values| Array::from_values(ElementType::F64, values);
        Norms::of(&array(want), &array(got)).unwrap()
    }

    #[test]
    fn the_bound_is_inclusive_at_any_magnitude() {
        for scale in [2f64.powi(-900), 1.0, 2f64.powi(900)] {
            let found = norms(&[3.0 * scale, 5.0 * scale], &[3.0 * scale, 4.0 * scale]);
            assert!(found.is_within(0.2), "{found:?}");
            assert!(!found.is_within(0.199), "{found:?}");
        }
    }

    #[test]
    fn nan_never_passes_and_infinity_only_as_itself() {
        const INF: f64 = f64::INFINITY;
        assert!(norms(&[INF, 1.0], &[INF, 1.0]).is_within(0.0));
        assert!(!norms(&[INF, 9.0], &[INF, 1.0]).is_within(1.0));
        assert!(!norms(&[1e300, 1.0], &[INF, 1.0]).is_within(1.0));
        assert!(!norms(&[f64::NAN, 1.0], &[1.0, 1.0]).is_within(1e9));
    }
}
