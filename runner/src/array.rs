//! Flat arrays of numbers, stored in their C type and read as f64.

use std::alloc::{Layout, handle_alloc_error};

use memmap2::{Advice, MmapMut};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    #[default]
    F32,
    F64,
}

impl Element {
    pub fn size(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    pub fn c_name(self) -> &'static str {
        match self {
            Self::F32 => "float",
            Self::F64 => "double",
        }
    }

    pub fn largest(self) -> f64 {
        match self {
            Self::F32 => f32::MAX.into(),
            Self::F64 => f64::MAX,
        }
    }

    /// Fills `values` from the start of `bytes`, which must be aligned for this type.
    #[inline(always)]
    pub fn decode(self, bytes: &[u8], values: &mut [f64]) {
        let bytes = &bytes[..values.len() * self.size()];
        match self {
            Self::F32 => {
                let stored: &[f32] = bytemuck::cast_slice(bytes);
                values.iter_mut().zip(stored).for_each(|(value, &stored)| *value = stored.into());
            }
            Self::F64 => values.copy_from_slice(bytemuck::cast_slice(bytes)),
        }
    }

    #[inline(always)]
    pub fn encode(self, values: &[f64], bytes: &mut [u8]) {
        let bytes = &mut bytes[..values.len() * self.size()];
        match self {
            Self::F32 => {
                let stored: &mut [f32] = bytemuck::cast_slice_mut(bytes);
                stored.iter_mut().zip(values).for_each(|(stored, &value)| *stored = value as f32);
            }
            Self::F64 => bytes.copy_from_slice(bytemuck::cast_slice(values)),
        }
    }

    /// The shortest text that reads back as the same value of this type.
    pub fn show(self, value: f64) -> String {
        match self {
            Self::F32 => format!("{:?}", value as f32),
            Self::F64 => format!("{value:?}"),
        }
    }
}

#[derive(Debug)]
pub struct Array {
    element: Element,
    memory: MmapMut,
}

impl Array {
    /// Aborts without memory, as `Vec` does: callers check first that a case fits.
    pub fn zeroed(element: Element, len: usize) -> Self {
        let memory = MmapMut::map_anon(len * element.size())
            .unwrap_or_else(|_| handle_alloc_error(Layout::array::<f64>(len).unwrap_or(Layout::new::<f64>())));
        // With small pages, faulting a large array in costs more than computing it.
        let _ = memory.advise(Advice::HugePage);
        Self { element, memory }
    }

    #[cfg(test)]
    pub fn from_values(element: Element, values: &[f64]) -> Self {
        let mut array = Self::zeroed(element, values.len());
        element.encode(values, array.bytes_mut());
        array
    }

    pub fn element(&self) -> Element {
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

    #[inline(always)]
    pub fn get(&self, index: usize) -> f64 {
        let mut value = [0.0];
        self.read(index, &mut value);
        value[0]
    }

    #[inline(always)]
    pub fn read(&self, start: usize, values: &mut [f64]) {
        self.element.decode(&self.memory[start * self.element.size()..], values);
    }

    /// Asks memory for elements that will soon be read, so that arithmetic goes on while they come.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn prefetch(&self, start: usize, len: usize) {
        #[cfg(target_arch = "x86_64")]
        for line in self.memory[start * self.element.size()..].iter().take(len * self.element.size()).step_by(64) {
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

/// Runs `work` compiled for this CPU's vector instructions. Only what is inlined into it gains them.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Whether `vectorised` code has an instruction for `mul_add`.
pub fn has_fma() -> bool {
    !matches!(pulp::Arch::new(), pulp::Arch::Scalar)
}
