//! Measures how fast the processor copies memory.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use super::capacity;
use crate::error::Result;

/// The size of the copy, which is more than a processor's caches hold.
const COPIED_BYTES: usize = 256 << 20;
const PASSES: usize = 5;

/// The bytes that this many threads read and write in a second, in the best of several copies.
pub fn measure_copy(threads: usize) -> Result<f64> {
    let touched_bytes = 2 * COPIED_BYTES;
    capacity::require_memory(touched_bytes as u64, "measuring the memory's speed")?;

    let source = vec![1_u8; COPIED_BYTES];
    let mut target = vec![0_u8; COPIED_BYTES];
    let threads = threads.min(capacity::cores());

    let mut fastest = Duration::MAX;
    for _ in 0..PASSES {
        fastest = fastest.min(time_copy(&source, &mut target, threads));
    }
    Ok(touched_bytes as f64 / fastest.as_secs_f64())
}

fn time_copy(source: &[u8], target: &mut [u8], threads: usize) -> Duration {
    let chunk_bytes = source.len().div_ceil(threads);
    let start = Instant::now();
    thread::scope(|scope| {
        for (target, source) in target
            .chunks_mut(chunk_bytes)
            .zip(source.chunks(chunk_bytes))
        {
            scope.spawn(|| black_box(target).copy_from_slice(source));
        }
    });
    start.elapsed()
}
