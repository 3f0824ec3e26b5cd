//! Room for the values of one run.

use std::ops::{Deref, DerefMut};

pub const RUN: usize = 1024;

/// Aligned, since a vector that straddles two cache lines takes twice as long to move.
#[repr(align(64))]
struct Storage([f64; RUN]);

pub struct Buffer {
    storage: Box<Storage>,
    len: usize,
}

impl Buffer {
    /// Its contents are left over from earlier use.
    pub fn reusing(spare: Option<Self>, len: usize) -> Self {
        Self {
            storage: spare.map_or_else(|| Box::new(Storage([0.0; RUN])), |spare| spare.storage),
            len,
        }
    }
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.storage.0[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.storage.0[..self.len]
    }
}
