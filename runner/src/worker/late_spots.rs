//! Late spots: a few bytes of each input on the host, which arrive just before the clock starts.
//!
//! Writing an input takes milliseconds, and a kernel or a copy that lies in wait could read pinned
//! memory meanwhile, though its process is stopped. So random spots first get other values of the
//! same input. Work that starts early then has wrong inputs, and cannot tell which.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::Range;

use super::memory::{CHUNK_BYTES, InputBytes, WorkerMemory};

/// A whole number of elements of any type.
const SPOT_BYTES: usize = 64;
/// Writing so many takes a small part of the time that any call needs to read the input.
const MOST_SPOTS: usize = 64;

/// Bytes of an input that have yet to be written.
pub(super) struct LateSpot {
    address: usize,
    bytes: Vec<u8>,
}

impl LateSpot {
    pub fn write(&self, memory: WorkerMemory) -> io::Result<()> {
        memory.write(self.address, &self.bytes)
    }
}

/// Writes the `len` bytes of `input` at `address`, but for the spots that it returns.
pub(super) fn write_all_but_spots(
    memory: WorkerMemory,
    address: usize,
    len: usize,
    input: &InputBytes,
) -> io::Result<Vec<LateSpot>> {
    let random = RandomState::new();
    let chunks_per_spot = len.div_ceil(CHUNK_BYTES * MOST_SPOTS).max(1);
    let chosen_chunk = random.hash_one(()) as usize % chunks_per_spot;

    let spots = input.map_chunks(len, |offset, chunk| {
        let address = address.wrapping_add(offset);
        let has_spot = offset / CHUNK_BYTES % chunks_per_spot == chosen_chunk;
        match spot_and_decoy(chunk.len(), random.hash_one(offset)) {
            Some((spot, decoy)) if has_spot => {
                let spot_address = address.wrapping_add(spot.start);
                memory.write(address, &chunk[..spot.start])?;
                memory.write(spot_address, &chunk[decoy])?;
                memory.write(address.wrapping_add(spot.end), &chunk[spot.end..])?;
                Ok(Some(LateSpot {
                    address: spot_address,
                    bytes: chunk[spot].to_vec(),
                }))
            }
            _ => memory.write(address, chunk).map(|()| None),
        }
    })?;
    Ok(spots.into_iter().flatten().collect())
}

/// Two different spots in a chunk of `len` bytes, if it has room for them.
fn spot_and_decoy(len: usize, random: u64) -> Option<(Range<usize>, Range<usize>)> {
    let places = len / SPOT_BYTES;
    if places < 2 {
        return None;
    }
    let spot = random as u32 as usize % places;
    let distance = 1 + (random >> 32) as usize % (places - 1);
    let bytes_at = |place: usize| place * SPOT_BYTES..(place + 1) * SPOT_BYTES;
    Some((bytes_at(spot), bytes_at((spot + distance) % places)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_whole_only_once_its_late_spots_are_written() {
        let memory = WorkerMemory {
            pid: rustix::process::getpid(),
        };
        for (count, spot_count) in [(0, 0), (31, 0), (33, 1), (1 << 18, 4), (1 << 23, 64)] {
            let input: Vec<u32> = (0..count).collect();
            let mut written = vec![u32::MAX; input.len()];
            let address = written.as_mut_ptr() as usize;
            let bytes = bytemuck::cast_slice(&input);

            let stored = InputBytes::Stored(bytes);
            let spots = write_all_but_spots(memory, address, bytes.len(), &stored).unwrap();
            assert_eq!(spots.len(), spot_count);
            let wrong = written.iter().zip(&input).filter(|(got, want)| got != want);
            assert_eq!(wrong.count(), spot_count * SPOT_BYTES / 4);
            assert!(written.iter().all(|&value| value < count));

            for spot in spots {
                spot.write(memory).unwrap();
            }
            assert!(written == input);
        }
    }
}
