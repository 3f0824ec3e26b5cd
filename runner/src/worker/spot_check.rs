//! The spot check: a few bytes of each output, read the moment that the clock stops.
//!
//! Stopping a process does not stop its kernels and copies, and reading a whole output takes long
//! enough for them to finish. So a few spots are read at once, and again when the outputs have been
//! checked. If they differ, work was still running off the clock.

use std::ops::Range;

use super::memory::WorkerMemory;

/// The spots between an array's two ends.
const INNER_SPOTS: u64 = 12;
const SPOT_BYTES: usize = 64;

/// The addresses to read in `array`: its end, its start, and evenly spaced spots between them, all
/// shifted by an amount that follows from `random`.
pub fn choose_spots(array: Range<usize>, random: u64) -> Vec<Range<usize>> {
    if array.is_empty() {
        return Vec::new();
    }
    if array.len() <= SPOT_BYTES {
        return vec![array];
    }

    let spot_at = |offset: u64| {
        let start = array.start + offset as usize;
        start..start + SPOT_BYTES
    };
    let last_offset = (array.len() - SPOT_BYTES) as u64;
    let spacing = last_offset / INNER_SPOTS;
    let shift = random % spacing.max(1);

    let inner_offsets = (0..INNER_SPOTS).map(|spot| spacing * spot + shift);
    let offsets = [last_offset, 0].into_iter().chain(inner_offsets);
    offsets.map(spot_at).collect()
}

/// The bytes at each spot. What cannot be read counts as zeros: the inspection of the whole output
/// reports an address that is not valid.
pub fn read_spots(memory: WorkerMemory, spots: &[Range<usize>]) -> Vec<Vec<u8>> {
    let read = |spot: &Range<usize>| {
        let mut bytes = vec![0; spot.len()];
        if let Err(error) = memory.read(spot.start, &mut bytes) {
            tracing::debug!("a spot of an output cannot be read, and counts as zeros: {error}");
        }
        bytes
    };
    spots.iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_array_is_read_whole() {
        assert!(choose_spots(100..100, 7).is_empty());
        let array = 100..164;
        assert_eq!(choose_spots(array.clone(), 7), [array]);
    }

    #[test]
    fn a_large_array_is_read_at_both_ends_and_evenly_between() {
        let spots = choose_spots(1000..2264, 107);
        let starts: Vec<_> = spots.iter().map(|spot| spot.start).collect();
        let inner = (0..12).map(|spot| 1007 + 100 * spot);
        let expected: Vec<_> = [2200, 1000].into_iter().chain(inner).collect();
        assert_eq!(starts, expected);
        assert!(spots.iter().all(|spot| spot.len() == SPOT_BYTES));
    }
}
