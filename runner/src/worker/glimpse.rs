//! A few spots of each output, read the moment the clock stops. Stopping a process does not stop its
//! kernels and copies, and reading a whole output takes long enough for them to finish.

use std::ops::Range;

use super::WorkerMemory;

const SPOTS: u64 = 12;
const SPOT_BYTES: usize = 64;

/// Both ends of `array`, and places between that follow from `random`.
pub fn spots(array: Range<usize>, random: u64) -> impl Iterator<Item = Range<usize>> {
    let room = array.len().saturating_sub(SPOT_BYTES) as u64;
    let between = (0..SPOTS).map(move |spot| room / SPOTS * spot + random % (room / SPOTS).max(1));
    let starts = [room, 0].into_iter().chain(between).take(if room == 0 {
        array.len().min(1)
    } else {
        usize::MAX
    });
    starts.map(move |start| {
        array.start + start as usize..array.end.min(array.start + start as usize + SPOT_BYTES)
    })
}

/// What cannot be read counts as zeros.
pub fn take(memory: WorkerMemory, spots: &[Range<usize>]) -> Vec<[u8; SPOT_BYTES]> {
    let read = |spot: &Range<usize>| {
        let mut bytes = [0; SPOT_BYTES];
        let _ = memory.read(spot.start, &mut bytes[..spot.len()]);
        bytes
    };
    spots.iter().map(read).collect()
}
