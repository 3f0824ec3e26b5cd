//! An array that a call returned, wherever it lies.

use std::io;

use crate::array::Array;

/// An array that a call returned. It may be large and lie in another process, so it is read in
/// chunks.
pub trait ReturnedArray: Sync {
    /// The number of elements that the call says it has.
    fn count(&self) -> usize;

    /// What `inspect` makes of each chunk of the array, in order.
    ///
    /// `inspect` gets the chunk's offset in bytes, and whole elements that are aligned for their
    /// type.
    fn scan<T: Send>(&self, inspect: impl Fn(usize, &[u8]) -> T + Sync) -> io::Result<Vec<T>>;

    /// Fills `bytes` with the array's bytes from `offset` on.
    fn read(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()>;
}

/// The values that stand in an output where the call wrote nothing.
#[derive(Clone, Copy)]
pub struct Fillers<'a> {
    /// The element that the output held throughout before the call, if it was poisoned.
    pub poison: Option<&'a [u8]>,
    /// The bytes that the emulator repeats in place of uninitialised ones.
    pub marker: &'a [u8],
}

impl ReturnedArray for Array {
    fn count(&self) -> usize {
        self.len()
    }

    fn scan<T: Send>(&self, inspect: impl Fn(usize, &[u8]) -> T + Sync) -> io::Result<Vec<T>> {
        Ok(vec![inspect(0, self.bytes())])
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        bytes.copy_from_slice(&self.bytes()[offset..][..bytes.len()]);
        Ok(())
    }
}
