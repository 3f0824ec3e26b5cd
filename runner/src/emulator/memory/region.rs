//! One stretch of memory that a kernel may use, with what is known about each of its bytes.

use std::ops::Range;

use super::byte_state::{ByteState, INITIALISED, NEVER_WRITTEN, TaintedRun, UNKNOWN};
use super::markers::UnknownMarker;
use super::states::ByteStates;
use crate::emulator::pages::MappedBytes;
use crate::emulator::races::{ShadowMemory, Timestamp};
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
    /// The tensor that an operation of PyTorch's made.
    Tensor { trace: Box<HostTrace> },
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
            Self::Tensor { trace } => MemoryName::Tensor {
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
    /// The state of each byte. It is `None` where the host can write bytes unseen, and there a
    /// tainted byte holds a marker instead.
    pub states: Option<ByteStates>,
    /// The accesses that each word remembers. It is `None` where no two threads can race.
    pub shadow: Option<ShadowMemory>,
    /// What stands for unknown bytes where there are no states.
    pub unknown_marker: UnknownMarker,
    /// There are no states, and some bytes may hold a marker.
    pub may_hold_markers: bool,
    /// Some of those markers stand for unknown bytes.
    pub has_shown_unknown: bool,
}

impl Region {
    /// A new region that nothing has written.
    pub fn uninitialised(start: u64, size: usize, name: RegionName) -> Self {
        Self::initialised(start, MappedBytes::zeroed(size), name).with_states(NEVER_WRITTEN)
    }

    /// A region that keeps no states, so that a byte counts as initialised until it gets a marker.
    pub fn initialised(start: u64, data: MappedBytes, name: RegionName) -> Self {
        Self {
            start,
            name,
            states: None,
            shadow: Some(ShadowMemory::new(data.size())),
            data,
            unknown_marker: UnknownMarker::default(),
            may_hold_markers: false,
            has_shown_unknown: false,
        }
    }

    /// The same region, which keeps a state for each byte. All start with this one.
    pub fn with_states(self, state: ByteState) -> Self {
        Self {
            states: Some(ByteStates::new(self.size(), state)),
            ..self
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

    /// When any part of it was last accessed. A 0 stands for never.
    pub fn latest_access(&self) -> Timestamp {
        self.shadow.as_ref().map_or(0, ShadowMemory::latest_access)
    }

    /// Whether the host reads its bytes where they are, so that a tainted one has reached the host.
    #[inline(always)]
    pub fn is_on_host(&self) -> bool {
        self.states.is_none()
    }

    /// Sets the state of `length` bytes.
    #[inline(always)]
    pub fn mark(&mut self, offset: usize, length: usize, state: ByteState) {
        match &mut self.states {
            Some(states) => states.mark(offset, length, state),
            None if state == INITIALISED => {}
            None => self.write_marker(&TaintedRun::whole(offset..offset + length, state)),
        }
    }

    /// Gives the bytes of `run` its state and its tainted bits.
    pub fn taint(&mut self, run: &TaintedRun) {
        match &mut self.states {
            Some(states) => states.taint(run),
            None => self.write_marker(run),
        }
    }

    /// Puts the marker for its state in place of the bytes of `run`.
    pub fn write_marker(&mut self, run: &TaintedRun) {
        if self.unknown_marker == UnknownMarker::Absent {
            return;
        }
        self.unknown_marker.write(&mut self.data, run);
        if self.is_on_host() {
            self.may_hold_markers = true;
            self.has_shown_unknown |= run.state == UNKNOWN;
        }
    }

    /// The tainted parts of `bytes`, in order.
    pub fn tainted_runs(&self, bytes: Range<usize>) -> Vec<TaintedRun> {
        match &self.states {
            Some(states) => states.runs(bytes),
            None if self.may_hold_markers => self.unknown_marker.runs(&self.data, bytes),
            None => Vec::new(),
        }
    }

    /// Whether a quick look shows that all of `bytes`, which must not be empty, are initialised.
    #[inline(always)]
    pub fn is_plainly_initialised(&self, bytes: Range<usize>) -> bool {
        match &self.states {
            Some(states) => states.are_plainly_initialised(bytes),
            None => !self.may_hold_markers,
        }
    }

    /// Notes which pages have become initialised throughout, so that they are quick to ask about.
    #[inline]
    pub fn consolidate_states(&mut self) {
        if let Some(states) = &mut self.states {
            states.consolidate();
        }
    }

    /// The least state among the `length` bytes of one value.
    #[inline(always)]
    pub fn state(&self, offset: usize, length: usize) -> ByteState {
        match &self.states {
            Some(states) => states.least(offset, length),
            None if self.may_hold_markers => self.unknown_marker.state_at(&self.data, offset),
            None => INITIALISED,
        }
    }

    /// Which bits are tainted in a value of `length` bytes, whose state is not [`INITIALISED`].
    pub fn tainted_bits(&self, offset: usize, length: usize) -> u64 {
        let of_byte = |byte| match &self.states {
            Some(states) => states.tainted_bits(byte),
            None => u8::MAX,
        };
        let from_the_top = (offset..offset + length).rev();
        from_the_top.fold(0, |bits, byte| (bits << 8) | u64::from(of_byte(byte)))
    }

    /// Reads a value of up to 8 bytes, with the least of their states.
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
        let state = self.state(offset, length);
        StoredValue { bits, state }
    }

    /// Writes the lowest `length` bytes of a value.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, length: usize, value: StoredValue) {
        self.data[offset..offset + length].copy_from_slice(&value.bits.to_le_bytes()[..length]);
        self.mark(offset, length, value.state);
    }

    /// Writes the lowest `length` bytes of a value, whose state holds only for `tainted_bits`.
    pub fn write_partly_tainted(
        &mut self,
        offset: usize,
        length: usize,
        value: StoredValue,
        tainted_bits: u64,
    ) {
        self.write(offset, length, StoredValue::initialised(value.bits));
        for (byte, bits) in (offset..offset + length).zip(tainted_bits.to_le_bytes()) {
            if bits != 0 {
                let bytes = byte..byte + 1;
                let state = value.state;
                self.taint(&TaintedRun { bytes, state, bits });
            }
        }
    }

    /// Copies `bytes` with their states to the offset `to`.
    pub fn copy_within(&mut self, bytes: Range<usize>, to: usize) {
        let runs = self.tainted_runs(bytes.clone());
        self.data.copy_within(bytes.clone(), to);
        self.take_states(runs, bytes, to);
    }

    /// Gives the bytes from `to` on the states of `copied`, whose tainted parts are `runs`.
    pub fn take_states(&mut self, runs: Vec<TaintedRun>, copied: Range<usize>, to: usize) {
        self.mark(to, copied.len(), INITIALISED);
        for run in runs {
            let start = to + (run.bytes.start - copied.start);
            let bytes = start..start + run.bytes.len();
            self.taint(&TaintedRun { bytes, ..run });
        }
    }
}
