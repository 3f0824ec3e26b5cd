//! The memory of one array.

use std::alloc::{Layout, handle_alloc_error};
use std::sync::Once;

use memmap2::{Advice, MmapMut};
use rayon::prelude::*;

use super::element::ElementType;
use super::number::Number;

/// The number of elements that are decoded at a time.
const BLOCK: usize = 4096;

/// Elements of one type, laid out as C would. The array does not know its shape.
#[derive(Debug)]
pub struct Array {
    element: ElementType,
    memory: MmapMut,
}

impl Array {
    /// An array of `len` zeros.
    ///
    /// Without memory this aborts, as `Vec` does. Callers check first that a case fits.
    pub fn zeroed(element: ElementType, len: usize) -> Self {
        let memory = match MmapMut::map_anon(len * element.size()) {
            Ok(memory) => memory,
            Err(error) => {
                tracing::debug!("cannot map memory for {len} elements: {error}");
                handle_alloc_error(Layout::array::<f64>(len).unwrap_or(Layout::new::<f64>()))
            }
        };
        ask_for_huge_pages(&memory);
        Self { element, memory }
    }

    /// An array whose elements lie in `bytes`.
    pub fn from_bytes(element: ElementType, bytes: &[u8]) -> Self {
        let mut array = Self::zeroed(element, bytes.len() / element.size());
        array.bytes_mut().copy_from_slice(bytes);
        array
    }

    /// A copy of the first `count` elements.
    pub fn prefix(&self, count: usize) -> Self {
        Self::from_bytes(self.element, &self.memory[..count * self.element.size()])
    }

    /// The index of the first element that is NaN.
    pub fn first_nan(&self) -> Option<usize> {
        if self.element.is_integer() {
            return None;
        }
        let blocks = self.bytes().par_chunks(BLOCK * self.element.size());
        let block = blocks.position_first(|bytes| {
            let lanes = &mut [0.0; BLOCK][..bytes.len() / self.element.size()];
            self.element.decode(bytes, lanes);
            // With no early exit, the loop is vectorised.
            lanes
                .iter()
                .fold(false, |found, lane| found | lane.is_nan())
        })?;
        (block * BLOCK..self.len()).find(|&at| self.get(at).is_nan())
    }

    /// A copy whose elements have the type `element`. Integers wrap, and floating-point values
    /// round to the nearest.
    pub fn converted(&self, element: ElementType) -> Self {
        let mut converted = Self::zeroed(element, self.len());
        let blocks = converted.memory.par_chunks_mut(BLOCK * element.size());
        blocks.enumerate().for_each(|(block, bytes)| {
            let lanes = &mut [0.0; BLOCK][..bytes.len() / element.size()];
            self.read(block * BLOCK, lanes);
            if element.is_integer() != self.element.is_integer() {
                for lane in lanes.iter_mut() {
                    *lane = element.lane(self.element.number(*lane));
                }
            }
            element.encode(lanes, bytes);
        });
        converted
    }

    /// An array that stores these lanes as elements of type `element`.
    pub fn from_values(element: ElementType, lanes: &[f64]) -> Self {
        let mut array = Self::zeroed(element, lanes.len());
        element.encode(lanes, array.bytes_mut());
        array
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.len() / self.element.size()
    }

    pub fn is_empty(&self) -> bool {
        self.memory.is_empty()
    }

    /// The elements as they lie in memory.
    pub fn bytes(&self) -> &[u8] {
        &self.memory
    }

    /// The elements as they lie in memory, for writing.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory
    }

    /// The elements as lanes, with no copy. Only 64-bit elements are stored that way.
    pub fn lanes(&self) -> &[f64] {
        bytemuck::cast_slice(&self.memory)
    }

    /// The elements as lanes, for writing. Only 64-bit elements are stored that way.
    pub fn lanes_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.memory)
    }

    /// The exact value of the element at `index`.
    pub fn number(&self, index: usize) -> Number {
        self.element.number(self.get(index))
    }

    /// The element at `index`, as a lane.
    #[inline(always)]
    pub fn get(&self, index: usize) -> f64 {
        let mut lane = [0.0];
        self.read(index, &mut lane);
        lane[0]
    }

    /// Fills `lanes` with the elements from `start` on.
    #[inline(always)]
    pub fn read(&self, start: usize, lanes: &mut [f64]) {
        let bytes = &self.memory[start * self.element.size()..];
        self.element.decode(bytes, lanes);
    }

    /// Starts to bring up to `len` elements from `start` on into the cache, so that arithmetic
    /// goes on while they come.
    #[cfg(target_arch = "x86_64")]
    pub fn prefetch(&self, start: usize, len: usize) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        const CACHE_LINE_BYTES: usize = 64;

        let size = self.element.size();
        let bytes = self.memory[start * size..].iter().take(len * size);
        for line in bytes.step_by(CACHE_LINE_BYTES) {
            // SAFETY: every x86-64 processor has this instruction, and it changes no memory.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(line).cast()) };
        }
    }

    /// Does nothing: elements are prefetched only on x86-64.
    #[cfg(not(target_arch = "x86_64"))]
    pub fn prefetch(&self, _start: usize, _len: usize) {}
}

/// With small pages, faulting a large array in costs more than computing it.
fn ask_for_huge_pages(memory: &MmapMut) {
    // A system that refuses one array refuses them all, so one line in the log is enough.
    static LOGGED: Once = Once::new();

    if let Err(error) = memory.advise(Advice::HugePage) {
        LOGGED.call_once(|| tracing::debug!("arrays use small pages, which is slower: {error}"));
    }
}

/// The coordinates of the element at the flat `index` of a row-major array of this shape.
pub fn coordinates(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, &extent) in coordinates.iter_mut().zip(shape).rev() {
        *coordinate = index % extent;
        index /= extent;
    }
    coordinates
}
