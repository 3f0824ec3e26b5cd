//! Flat arrays of numbers, stored in their C type and read as lanes.

mod element;

use std::alloc::{Layout, handle_alloc_error};

pub use element::{ElementType, Number, integer_lane, lane_integer};
use memmap2::{Advice, MmapMut};

// TRANSITIONAL: use ElementType
pub use element::ElementType as Element;

#[derive(Debug)]
pub struct Array {
    element: ElementType,
    memory: MmapMut,
}

impl Array {
    /// Aborts without memory, as `Vec` does: callers check first that a case fits.
    pub fn zeroed(element: ElementType, len: usize) -> Self {
        let memory = MmapMut::map_anon(len * element.size()).unwrap_or_else(|_| {
            handle_alloc_error(Layout::array::<f64>(len).unwrap_or(Layout::new::<f64>()))
        });
        // With small pages, faulting a large array in costs more than computing it.
        let _ = memory.advise(Advice::HugePage);
        Self { element, memory }
    }

    #[cfg(test)]
    pub fn from_values(element: ElementType, values: &[f64]) -> Self {
        let mut array = Self::zeroed(element, values.len());
        element.encode(values, array.bytes_mut());
        array
    }

    pub fn element(&self) -> ElementType {
        self.element
    }

    pub fn len(&self) -> usize {
        self.memory.len() / self.element.size()
    }

    pub fn is_empty(&self) -> bool {
        self.memory.is_empty()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.memory
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory
    }

    /// Only for 64-bit elements, which are stored as lanes.
    pub fn lanes(&self) -> &[f64] {
        bytemuck::cast_slice(&self.memory)
    }

    pub fn lanes_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.memory)
    }

    pub fn number(&self, index: usize) -> Number {
        self.element.number(self.get(index))
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> f64 {
        let mut value = [0.0];
        self.read(index, &mut value);
        value[0]
    }

    #[inline(always)]
    pub fn read(&self, start: usize, values: &mut [f64]) {
        self.element
            .decode(&self.memory[start * self.element.size()..], values);
    }

    /// Asks memory for elements that will soon be read, so that arithmetic goes on while they come.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn prefetch(&self, start: usize, len: usize) {
        #[cfg(target_arch = "x86_64")]
        for line in self.memory[start * self.element.size()..]
            .iter()
            .take(len * self.element.size())
            .step_by(64)
        {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            // SAFETY: every x86-64 processor has this instruction, and it changes no memory.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(line).cast()) };
        }
    }
}

/// Row-major coordinates of a flat index.
pub fn coordinates(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, &extent) in coordinates.iter_mut().zip(shape).rev() {
        (*coordinate, index) = (index % extent, index / extent);
    }
    coordinates
}

// TRANSITIONAL: use multiply_matrices
pub use multiply_matrices as multiply;

/// Row-major matrices, `left` with `k` columns and the others with `n`, on one thread.
pub fn multiply_matrices(left: &[f64], right: &[f64], result: &mut [f64], n: usize, k: usize) {
    let rows = result.len() / n;
    assert_eq!((left.len(), right.len()), (rows * k, k * n));
    let (result, left, right) = (result.as_mut_ptr(), left.as_ptr(), right.as_ptr());
    let (n_stride, k_stride) = (n as isize, k as isize);
    // SAFETY: the three slices were just seen to hold matrices of these sizes.
    unsafe {
        gemm::gemm(
            rows,
            n,
            k,
            result,
            1,
            n_stride,
            false,
            left,
            1,
            k_stride,
            right,
            1,
            n_stride,
            0.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}

/// Runs `work` compiled for this CPU's vector instructions. Only what is inlined into it gains them.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Whether `vectorised` code has an instruction for `mul_add`.
pub fn has_fma() -> bool {
    !matches!(pulp::Arch::new(), pulp::Arch::Scalar)
}
