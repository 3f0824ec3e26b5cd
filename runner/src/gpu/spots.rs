//! Evenly spaced spots of an array, which one strided copy can read.

use std::ops::Range;

use serde::{Deserialize, Serialize};

const SPOT_BYTES: usize = 64;
/// With so many spots, work that has 1% of an output left is seen in nine calls of ten.
const MOST_SPOTS: usize = 256;
/// The most that the spots of one array hold together.
pub const MOST_GRID_BYTES: usize = MOST_SPOTS * SPOT_BYTES;

/// `count` spots, of which each starts `pitch` bytes after the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct SpotGrid {
    pub(super) start: usize,
    pub(super) pitch: usize,
    pub(super) count: usize,
    pub(super) spot_bytes: usize,
}

impl SpotGrid {
    /// Spots all over `array`, which must not be empty, shifted by an amount that follows from
    /// `random`. A small array is one spot.
    pub fn over(array: Range<usize>, random: u64) -> Self {
        if array.len() <= MOST_GRID_BYTES {
            return Self {
                start: array.start,
                pitch: array.len(),
                count: 1,
                spot_bytes: array.len(),
            };
        }
        // The shift also spans the rest that the division leaves, so any byte can be in a spot.
        let pitch = array.len() / MOST_SPOTS;
        let largest_shift = array.len() - (MOST_SPOTS - 1) * pitch - SPOT_BYTES;
        Self {
            start: array.start + random as usize % (largest_shift + 1),
            pitch,
            count: MOST_SPOTS,
            spot_bytes: SPOT_BYTES,
        }
    }

    /// The addresses of each spot.
    pub fn spots(self) -> impl Iterator<Item = Range<usize>> {
        let starts = (0..self.count).map(move |spot| self.start + spot * self.pitch);
        starts.map(move |start| start..start + self.spot_bytes)
    }

    /// The size of all spots together.
    pub(super) fn bytes(self) -> usize {
        self.count * self.spot_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_array_is_read_whole() {
        let array = 100..100 + MOST_GRID_BYTES;
        let spots = Vec::from_iter(SpotGrid::over(array.clone(), 7).spots());
        assert_eq!(spots, [array]);
    }

    #[test]
    fn any_byte_of_a_large_array_can_be_in_a_spot_and_none_outside_it() {
        let length = 100 * MOST_SPOTS + 255;
        let mut is_read = vec![false; length];
        for random in 0..1000 {
            let grid = SpotGrid::over(1000..1000 + length, random);
            assert_eq!(grid.bytes(), MOST_GRID_BYTES);
            for spot in grid.spots() {
                is_read[spot.start - 1000..spot.end - 1000].fill(true);
            }
        }
        assert!(is_read.iter().all(|&is_read| is_read));
    }
}
