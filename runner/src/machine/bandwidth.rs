//! How fast the processor copies memory.

use std::hint::black_box;
use std::thread;
use std::time::Instant;

use super::capacity;
use crate::error::Result;

/// More than a processor's caches hold.
const BYTES: usize = 256 << 20;
const PASSES: usize = 5;

/// The bytes read and written in a second, at best, by this many threads.
pub fn measure_copy(threads: usize) -> Result<f64> {
    capacity::require_memory(2 * BYTES as u64, "measuring the memory's speed")?;
    let (from, mut to, share) = (
        vec![1_u8; BYTES],
        vec![0_u8; BYTES],
        BYTES.div_ceil(threads.min(capacity::cores())),
    );
    let pass = |_| {
        let start = Instant::now();
        thread::scope(|threads| {
            for (to, from) in to.chunks_mut(share).zip(from.chunks(share)) {
                threads.spawn(|| black_box(to).copy_from_slice(from));
            }
        });
        2.0 * BYTES as f64 / start.elapsed().as_secs_f64()
    };
    Ok((0..PASSES).map(pass).fold(0.0, f64::max))
}

// TRANSITIONAL: use the name on the left.
pub use measure_copy as of_copy;
