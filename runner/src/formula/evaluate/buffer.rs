//! Memory for the values of one run.

use std::ops::{Deref, DerefMut};

/// The most values in one run. A few buffers of this length fit in the nearest cache.
pub const MAX_RUN_LEN: usize = 1024;

/// This is aligned, since a vector that straddles two cache lines takes twice as long to move.
#[repr(align(64))]
struct AlignedLanes([f64; MAX_RUN_LEN]);

/// A slice of at most [`MAX_RUN_LEN`] lanes.
pub struct RunBuffer {
    lanes: Box<AlignedLanes>,
    len: usize,
}

impl Deref for RunBuffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.lanes.0[..self.len]
    }
}

impl DerefMut for RunBuffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.lanes.0[..self.len]
    }
}

/// Buffers that are free to be used again, which saves allocating one for each node of each run.
#[derive(Default)]
pub struct BufferPool {
    free: Vec<Box<AlignedLanes>>,
}

impl BufferPool {
    /// A buffer of `len` lanes, whose contents are left over from earlier use.
    pub fn take(&mut self, len: usize) -> RunBuffer {
        let lanes = match self.free.pop() {
            Some(lanes) => lanes,
            None => Box::new(AlignedLanes([0.0; MAX_RUN_LEN])),
        };
        RunBuffer { lanes, len }
    }

    pub fn give_back(&mut self, buffer: RunBuffer) {
        self.free.push(buffer.lanes);
    }
}
