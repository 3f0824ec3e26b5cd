//! One stretch of memory that a kernel may use, with what is known about each of its bytes.

use super::byte_state::{ByteState, INITIALISED};
use crate::emulator::pages::MappedBytes;
use crate::emulator::races::ShadowMemory;
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::MemoryName;

/// What a fault would call a region. Finding a trace's line is slow, so it waits for a fault.
#[derive(Clone)]
pub enum RegionName {
    /// A name that needs no line.
    Known(MemoryName),
    /// The memory that a call such as `cudaMalloc` allocated or registered.
    Allocated {
        function: &'static str,
        trace: Box<HostTrace>,
    },
    /// The pinned memory that a call allocated.
    Pinned { trace: Box<HostTrace> },
}

impl RegionName {
    /// The name as a fault gives it.
    pub fn resolve(&self) -> MemoryName {
        match self {
            Self::Known(name) => name.clone(),
            Self::Allocated { function, trace } => MemoryName::Allocated {
                function: (*function).to_owned(),
                place: trace.place(),
            },
            Self::Pinned { trace } => MemoryName::Pinned {
                place: trace.place(),
            },
        }
    }
}

impl From<MemoryName> for RegionName {
    fn from(name: MemoryName) -> Self {
        Self::Known(name)
    }
}

/// A value of up to 8 bytes in memory, and the state of those bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StoredValue {
    pub bits: u64,
    pub state: ByteState,
}

impl StoredValue {
    /// A proper value.
    pub fn initialised(bits: u64) -> Self {
        Self {
            bits,
            state: INITIALISED,
        }
    }
}

/// An allocation, a shared variable, a block's stacks, or a kernel's parameters.
pub struct Region {
    /// The generic address of its first byte.
    pub start: u64,
    pub name: RegionName,
    pub data: MappedBytes,
    /// The [`ByteState`] of each byte. With `None` all count as initialised, as they must where the
    /// host can write them unseen.
    pub states: Option<MappedBytes>,
    /// The accesses that each word remembers. It is `None` where no two threads can race.
    pub shadow: Option<ShadowMemory>,
}

impl Region {
    /// A new region that nothing has written.
    pub fn uninitialised(start: u64, size: usize, name: RegionName) -> Self {
        Self {
            states: Some(MappedBytes::zeroed(size)),
            ..Self::initialised(start, MappedBytes::zeroed(size), name)
        }
    }

    /// A region whose bytes always count as initialised.
    pub fn initialised(start: u64, data: MappedBytes, name: RegionName) -> Self {
        Self {
            start,
            name,
            states: None,
            shadow: Some(ShadowMemory::new(data.size())),
            data,
        }
    }

    /// The same region, with no search for races in it.
    pub fn without_shadow(self) -> Self {
        Self {
            shadow: None,
            ..self
        }
    }

    /// The number of its bytes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.data.size()
    }

    /// The address after its last byte.
    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.start + self.size() as u64
    }

    /// The offset of an address that is in the region.
    pub fn offset_of(&self, address: u64) -> usize {
        (address - self.start) as usize
    }

    /// Sets the state of `length` bytes, if the region keeps states.
    pub fn mark(&mut self, offset: usize, length: usize, state: ByteState) {
        if let Some(states) = &mut self.states {
            states[offset..offset + length].fill(state);
        }
    }

    /// Reads a value of `length` bytes. It counts as initialised if any of its bytes is, since a
    /// word may hold a field and its padding.
    #[inline(always)]
    pub fn read(&self, offset: usize, length: usize) -> StoredValue {
        // Copying the bytes into a wider buffer would stall the load that follows.
        let bits = match self.data[offset..offset + length] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => {
                let from_the_top = bytes.iter().rev();
                from_the_top.fold(0, |bits, &byte| (bits << 8) | u64::from(byte))
            }
        };
        let state = match &self.states {
            Some(states) if states[offset] != INITIALISED => {
                let greatest = states[offset..offset + length].iter().copied().max();
                greatest.unwrap_or(INITIALISED)
            }
            _ => INITIALISED,
        };
        StoredValue { bits, state }
    }

    /// Writes the lowest `length` bytes of a value.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, length: usize, value: StoredValue) {
        self.data[offset..offset + length].copy_from_slice(&value.bits.to_le_bytes()[..length]);
        if let Some(states) = &mut self.states {
            states[offset..offset + length].copy_from_slice(&[value.state; 8][..length]);
        }
    }
}
