//! One input of one call, from which its values can be had as often as they are wanted.

use std::sync::Arc;

use rayon::prelude::*;

use super::random::{DRAW_ALIGNMENT, RandomInput};
use crate::array::Array;

/// The number of bytes that one thread makes at a time.
const BYTES_FOR_A_THREAD: usize = 8 * DRAW_ALIGNMENT;

/// All that is needed to give one input array, or any part of it.
pub enum InputSource {
    /// The values are drawn from a distribution, again each time.
    Random(RandomInput),
    /// The values were read or computed, and are kept.
    Kept(Arc<Array>),
}

impl InputSource {
    /// The whole array. One that is drawn is made on all cores.
    pub fn array(&self) -> Arc<Array> {
        let input = match self {
            Self::Random(input) => input,
            Self::Kept(array) => return array.clone(),
        };
        let declared = input.declared();
        let mut array = Array::zeroed(declared.element, declared.count());
        array
            .bytes_mut()
            .par_chunks_mut(BYTES_FOR_A_THREAD)
            .enumerate()
            .for_each(|(number, chunk)| input.fill(number * BYTES_FOR_A_THREAD, chunk));
        Arc::new(array)
    }

    /// Fills `chunk` with the array's bytes from `offset`, a multiple of [`DRAW_ALIGNMENT`].
    pub fn fill(&self, offset: usize, chunk: &mut [u8]) {
        match self {
            Self::Random(input) => input.fill(offset, chunk),
            Self::Kept(array) => chunk.copy_from_slice(&array.bytes()[offset..][..chunk.len()]),
        }
    }
}
