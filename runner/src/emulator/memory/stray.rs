//! Describes an address that may not be accessed.

use super::region::RegionName;
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{BadAddress, Overrun};

/// Why an address may not be accessed. Unlike a [`BadAddress`] it has looked up no line yet.
pub enum StrayAddress {
    /// The access starts at `offset` from a region of `size` bytes, and does not fit in it.
    Outside {
        name: RegionName,
        offset: i64,
        size: u64,
    },
    /// The address is in or near an allocation that was freed.
    Freed {
        name: RegionName,
        freed_by: Box<HostTrace>,
    },
    /// The address is a small offset from a null pointer.
    Null,
    /// The address is in the host's ordinary memory.
    OnHost,
    /// The address is near no allocation.
    Nowhere,
}

/// How much an access touches, which decides the units that its fault counts in.
#[derive(Clone, Copy)]
pub enum AccessExtent {
    /// A thread accesses an element of this many bytes.
    Element(u64),
    /// A thread accesses an element of this many bytes in dynamic shared memory.
    DynamicSharedElement(u64),
    /// A call or the host accesses this many bytes.
    Bytes(u64),
}

impl StrayAddress {
    /// The address as a fault gives it.
    pub fn resolve(self, extent: AccessExtent) -> BadAddress {
        match self {
            Self::Outside { name, offset, size } => BadAddress::Outside {
                memory: name.resolve(),
                is_before_start: offset < 0,
                overrun: extent.overrun(offset, size),
            },
            Self::Freed { name, freed_by } => BadAddress::Freed {
                memory: name.resolve(),
                freed_at: freed_by.place(),
            },
            Self::Null => BadAddress::Null,
            Self::OnHost => BadAddress::OnHost,
            Self::Nowhere => BadAddress::Nowhere,
        }
    }
}

impl AccessExtent {
    fn overrun(self, offset: i64, allocated: u64) -> Overrun {
        match self {
            Self::Element(size) => Overrun::Element {
                size,
                count: allocated / size,
                index: offset / size as i64,
            },
            Self::DynamicSharedElement(size) => Overrun::DynamicSharedElement {
                size,
                count: allocated / size,
                index: offset / size as i64,
            },
            Self::Bytes(length) => Overrun::Bytes {
                allocated,
                length,
                offset,
            },
        }
    }
}
