//! The part of an output that a sample of blocks has computed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::ops::Range;

use crate::answer::ReturnedArray;
use crate::array::{Array, ElementType};
use crate::emulator::UnknownMarker;

/// Most stretches of this many bytes are unknown throughout, which one comparison shows.
const STRETCH_BYTES: usize = 1024;

/// An output in which some elements hold the marker for unknown bytes. Nothing is wrong with those.
pub(super) struct KnownPart<'a, R> {
    pub whole: R,
    pub element: ElementType,
    pub marker: UnknownMarker,
    /// The right values, which a copy has in place of the unknown ones.
    pub right: Option<&'a Array>,
}

/// How much of a call's outputs is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownValues {
    /// The elements that were compared with the reference.
    pub compared: u64,
    /// The elements that hold the marker.
    pub unknown: u64,
    /// All elements.
    pub total: u64,
    /// A hash of the known elements and of their places.
    pub digest: u64,
    /// The outputs of which too little is known to say that they were computed rightly.
    pub unproven_outputs: u64,
}

impl KnownValues {
    /// The figures for both together.
    pub fn and(self, other: Self) -> Self {
        Self {
            compared: self.compared + other.compared,
            unknown: self.unknown + other.unknown,
            total: self.total + other.total,
            digest: self.digest.wrapping_add(other.digest),
            unproven_outputs: self.unproven_outputs + other.unproven_outputs,
        }
    }
}

impl<R: ReturnedArray> KnownPart<'_, R> {
    /// How much is known, if all of that is compared.
    pub fn census(&self) -> io::Result<KnownValues> {
        let of_runs = self.scan(|offset, bytes| {
            let mut hasher = DefaultHasher::new();
            (offset, bytes).hash(&mut hasher);
            (bytes.len() / self.element.size(), hasher.finish())
        })?;
        let total = self.count() as u64;
        let compared = of_runs.iter().map(|&(count, _)| count as u64).sum();
        let digests = of_runs.iter().map(|&(_, digest)| digest);
        Ok(KnownValues {
            compared,
            unknown: total - compared,
            total,
            digest: digests.fold(0, u64::wrapping_add),
            unproven_outputs: 0,
        })
    }

    /// The runs of `bytes`, which are whole elements, that do not hold the marker.
    fn known_runs(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let size = self.element.size();
        let mut runs: Vec<Range<usize>> = Vec::new();
        for (number, stretch) in bytes.chunks(STRETCH_BYTES).enumerate() {
            if self.marker.fills(stretch) {
                continue;
            }
            let starts = (number * STRETCH_BYTES..).step_by(size);
            for (start, element) in starts.zip(stretch.chunks(size)) {
                match runs.last_mut() {
                    _ if self.marker.fills(element) => {}
                    Some(last) if last.end == start => last.end += size,
                    _ => runs.push(start..start + size),
                }
            }
        }
        runs
    }
}

impl<R: ReturnedArray> ReturnedArray for KnownPart<'_, R> {
    fn count(&self) -> usize {
        self.whole.count()
    }

    fn scan<T: Send>(&self, inspect: impl Fn(usize, &[u8]) -> T + Sync) -> io::Result<Vec<T>> {
        let of_chunks = self.whole.scan(|offset, bytes| {
            let runs = self.known_runs(bytes).into_iter();
            Vec::from_iter(runs.map(|run| inspect(offset + run.start, &bytes[run])))
        })?;
        Ok(of_chunks.into_iter().flatten().collect())
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        self.whole.read(offset, bytes)?;
        let Some(right) = self.right else {
            return Ok(());
        };
        let size = self.element.size();
        let first = offset / size;
        let count = (bytes.len() / size).min(right.len().saturating_sub(first));
        let mut lanes = vec![0.0; count];
        right.read(first, &mut lanes);
        let right = Array::from_values(right.element(), &lanes).converted(self.element);
        for (element, right) in bytes.chunks_mut(size).zip(right.bytes().chunks(size)) {
            if self.marker.fills(element) {
                element.copy_from_slice(right);
            }
        }
        Ok(())
    }
}
