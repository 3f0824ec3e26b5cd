//! An array that a call returned, wherever it lies.

use std::io;

use rayon::prelude::*;

use crate::array::{Array, ElementType};

/// The number of bytes that one thread copies at a time.
const COPY_CHUNK_BYTES: usize = 1 << 20;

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

    /// A copy of the whole array, whose elements have the type `element`.
    fn copy(&self, element: ElementType) -> io::Result<Array> {
        let mut copy = Array::zeroed(element, self.count());
        copy.bytes_mut()
            .par_chunks_mut(COPY_CHUNK_BYTES)
            .enumerate()
            .try_for_each(|(number, chunk)| self.read(number * COPY_CHUNK_BYTES, chunk))?;
        Ok(copy)
    }
}

/// The start of a returned array: the elements that count, in an output of varying length.
pub struct Prefix<'a, R> {
    pub whole: &'a R,
    pub element: ElementType,
    pub count: usize,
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

impl<R: ReturnedArray> ReturnedArray for Prefix<'_, R> {
    fn count(&self) -> usize {
        self.count
    }

    fn scan<T: Send>(&self, inspect: impl Fn(usize, &[u8]) -> T + Sync) -> io::Result<Vec<T>> {
        let end = self.count * self.element.size();
        let inspected = self.whole.scan(|offset, bytes| {
            let length = end.checked_sub(offset)?.min(bytes.len());
            Some(inspect(offset, &bytes[..length]))
        })?;
        Ok(inspected.into_iter().flatten().collect())
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        self.whole.read(offset, bytes)
    }
}
