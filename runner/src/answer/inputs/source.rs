//! The kinds of source that an input can come from.

use rayon::prelude::*;

use super::random::{DRAW_ALIGNMENT, RandomInput};
use crate::array::Array;
use crate::formula::DeclaredArray;
use crate::spec::Case;

/// The number of bytes that one thread makes at a time.
const BYTES_FOR_A_THREAD: usize = 8 * DRAW_ALIGNMENT;

/// All that is needed to make one input array, or any part of it, as often as it is wanted.
///
/// Another kind of input is another variant here, which [`InputSource::all_of`] chooses.
pub enum InputSource {
    /// The values are drawn from a distribution.
    Random(RandomInput),
}

/// Makes every input of the call with the number `call`, in the case's order.
pub fn generate_inputs(case: &Case, seed: u64, call: usize) -> Vec<Array> {
    InputSource::all_of(case, seed, call)
        .iter()
        .map(InputSource::array)
        .collect()
}

impl InputSource {
    /// The source of each input of the call with the number `call`, in the case's order.
    pub fn all_of(case: &Case, seed: u64, call: usize) -> Vec<Self> {
        case.inputs
            .iter()
            .map(|input| Self::Random(RandomInput::new(case, input, seed, call)))
            .collect()
    }

    /// Makes the whole array, on all cores.
    pub fn array(&self) -> Array {
        let declared = self.declared();
        let mut array = Array::zeroed(declared.element, declared.count());
        array
            .bytes_mut()
            .par_chunks_mut(BYTES_FOR_A_THREAD)
            .enumerate()
            .for_each(|(number, chunk)| self.fill(number * BYTES_FOR_A_THREAD, chunk));
        array
    }

    /// Fills `chunk` with the array's bytes from `offset`, a multiple of [`DRAW_ALIGNMENT`].
    pub fn fill(&self, offset: usize, chunk: &mut [u8]) {
        match self {
            Self::Random(input) => input.fill(offset, chunk),
        }
    }

    fn declared(&self) -> &DeclaredArray {
        match self {
            Self::Random(input) => input.declared(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Document;
    use crate::spec::Task;

    #[test]
    fn inputs_fill_their_range_and_follow_only_the_seed_and_the_call() {
        let spec = include_str!("../../../tests/fixtures/softmax.toml");
        let task = Task::load("softmax", Document::new("", spec)).unwrap();
        let input = |seed, call, threads| -> Vec<f64> {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            let inputs = pool.install(|| generate_inputs(&task.cases[3], seed, call));
            (0..inputs[0].len()).map(|at| inputs[0].get(at)).collect()
        };
        let values = input(7, 0, 1);
        assert_eq!(values, input(7, 0, 5));
        assert_ne!(values, input(8, 0, 1));
        assert_ne!(values, input(7, 1, 1));
        assert_ne!(values[..4096], values[4096..8192]);
        assert!(values.iter().all(|value| (-5.0..=5.0).contains(value)));
        for unit in -5..5 {
            let in_unit = values
                .iter()
                .filter(|value| value.floor() == f64::from(unit));
            let share = in_unit.count() as f64 / values.len() as f64;
            assert!((share - 0.1).abs() < 0.003, "{unit}: {share}");
        }
    }
}
