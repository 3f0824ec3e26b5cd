//! The device's allocations.
//!
//! No address is used twice, and wide gaps lie between allocations. So a stray access lands in no
//! other allocation, and it has a nearest one to be named after.

use std::collections::BTreeMap;

use super::byte_state::{INITIALISED, NEVER_WRITTEN};
use super::markers::UnknownMarker;
use super::region::{Region, RegionName};
use super::stray::StrayAddress;
use super::windows::ALLOCATIONS;
use crate::emulator::pages::{self, MappedBytes};
use crate::emulator::trace::HostTrace;

/// Each allocation starts at a multiple of this, which is the size of a huge page.
const ALIGNMENT: u64 = 2 << 20;
/// The gap before an allocation is one part in this many of the addresses that are left.
const GAP_DIVISOR: u64 = 1024;
/// A stray address within this many bytes of an allocation is named after it.
const NEAR: u64 = 1 << 36;
/// Registered memory lies among the host's own, so only a near miss is likely to be about it.
const NEAR_REGISTERED: u64 = 16;
/// A stray address below this is taken for an offset from a null pointer.
const NEAR_NULL: u64 = 1 << 32;

/// How memory was allocated. The C++ shim knows it as `RunnerAllocationKind`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AllocationKind {
    /// From `cudaMalloc`, or from `malloc` in a kernel.
    Device,
    /// From `cudaMallocHost`.
    #[allow(dead_code, reason = "the shim makes it")]
    Pinned,
    /// From `cudaMallocManaged`, or a `__managed__` variable.
    Managed,
    /// The host's own memory, after `cudaHostRegister`.
    Registered,
    /// A `__device__` variable, or an array of the task's. It cannot be freed.
    Static,
}

impl AllocationKind {
    /// Whether the emulator maps real pages at its address, for host code to use.
    pub fn is_mapped(self) -> bool {
        matches!(self, Self::Pinned | Self::Managed)
    }

    /// Whether host code may access it.
    pub fn is_visible_to_host(self) -> bool {
        self.is_mapped() || self.is_on_host()
    }

    /// Whether a GPU would keep it in the host's memory.
    pub fn is_on_host(self) -> bool {
        matches!(self, Self::Pinned | Self::Registered)
    }
}

/// A region of global memory.
pub struct Allocation {
    pub region: Region,
    pub kind: AllocationKind,
}

struct FreedAllocation {
    name: RegionName,
    size: u64,
    freed_by: HostTrace,
}

/// All of global memory. The maps are by each allocation's address.
pub struct Allocations {
    live: BTreeMap<u64, Allocation>,
    freed: BTreeMap<u64, FreedAllocation>,
    /// No address from this one on has been used.
    unused_from: u64,
    free_bytes: u64,
    unknown_marker: UnknownMarker,
    /// New memory counts as holding zeros, as a GPU's mostly does.
    is_cleared: bool,
}

impl Allocations {
    /// The memory of a card with `capacity` bytes, all free. With `is_cleared`, reading new memory
    /// is no fault.
    pub fn new(capacity: u64, unknown_marker: UnknownMarker, is_cleared: bool) -> Self {
        Self {
            live: BTreeMap::new(),
            freed: BTreeMap::new(),
            unused_from: ALLOCATIONS.start,
            free_bytes: capacity,
            unknown_marker,
            is_cleared,
        }
    }

    /// How many of the card's bytes are not allocated.
    pub fn free_bytes(&self) -> u64 {
        self.free_bytes
    }

    /// Sets aside addresses for `size` bytes, and returns the first.
    ///
    /// Gaps start at gigabytes, which catches an `int` that overflowed. They narrow as the
    /// addresses run out.
    pub fn reserve(&mut self, size: u64) -> u64 {
        let gap = ALLOCATIONS.end.saturating_sub(self.unused_from) / GAP_DIVISOR;
        let start = (self.unused_from + gap + 1).next_multiple_of(ALIGNMENT);
        self.unused_from = start + size;
        start
    }

    /// Allocates `size` bytes, if there is room.
    pub fn allocate(
        &mut self,
        kind: AllocationKind,
        size: u64,
        name: RegionName,
    ) -> Option<&mut Region> {
        if size > self.free_bytes {
            return None;
        }
        let start = self.reserve(size);
        let mut region = if kind.is_mapped() {
            Region::initialised(start, MappedBytes::zeroed_at(start, size as usize)?, name)
        } else {
            Region::uninitialised(start, size as usize, name)
        };
        region.unknown_marker = self.unknown_marker;
        if self.is_cleared {
            region.mark(0, region.size(), INITIALISED);
        } else if kind == AllocationKind::Managed {
            region.mark(0, region.size(), NEVER_WRITTEN);
        }
        if kind == AllocationKind::Device {
            self.free_bytes -= size;
        }
        Some(self.insert(kind, region))
    }

    /// Adds a region that already has its address, in place of any other that starts there.
    pub fn insert(&mut self, kind: AllocationKind, mut region: Region) -> &mut Region {
        region.unknown_marker = self.unknown_marker;
        self.remove(region.start);
        let entry = self.live.entry(region.start);
        &mut entry.or_insert(Allocation { region, kind }).region
    }

    /// Takes away the allocation that starts at `start`, and keeps no record of it.
    pub fn remove(&mut self, start: u64) {
        self.live.remove(&start);
    }

    /// Frees the allocation that starts at `start`, if there is one, and remembers who did.
    pub fn free(&mut self, start: u64, freed_by: HostTrace) {
        let Some(Allocation { region, kind }) = self.live.remove(&start) else {
            return;
        };
        let size = region.size() as u64;
        if kind == AllocationKind::Device {
            self.free_bytes += size;
        }
        // Memory that was only registered is still the host's to use.
        if kind != AllocationKind::Registered {
            let freed = FreedAllocation {
                name: region.name,
                size,
                freed_by,
            };
            self.freed.insert(start, freed);
        }
    }

    /// The allocation that `address` is in.
    pub fn find(&self, address: u64) -> Option<&Allocation> {
        self.overlapping(address, address.checked_add(1)?)
    }

    /// The region that `address` is in.
    #[inline(always)]
    pub fn region_mut(&mut self, address: u64) -> Option<&mut Region> {
        let (_, allocation) = self.live.range_mut(..=address).next_back()?;
        if address >= allocation.region.end() {
            return None;
        }
        Some(&mut allocation.region)
    }

    /// The kind of the allocation that starts exactly at `start`.
    pub fn kind_starting_at(&self, start: u64) -> Option<AllocationKind> {
        Some(self.live.get(&start)?.kind)
    }

    /// The last allocation that has any of the addresses from `start` up to `end`.
    pub fn overlapping(&self, start: u64, end: u64) -> Option<&Allocation> {
        let (_, allocation) = self.live.range(..end).next_back()?;
        if start >= allocation.region.end() {
            return None;
        }
        Some(allocation)
    }

    /// The kind of the allocation that `address` misses by so little that a GPU has pages there.
    pub fn kind_just_beside(&self, address: u64) -> Option<AllocationKind> {
        const MARGIN: u64 = 64 << 10;
        let around = address.saturating_sub(MARGIN)..address.saturating_add(MARGIN);
        Some(self.overlapping(around.start, around.end)?.kind)
    }

    /// Every region, in the order of their addresses.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.live.values().map(|allocation| &allocation.region)
    }

    /// Every region, in the order of their addresses.
    pub fn regions_mut(&mut self) -> impl Iterator<Item = &mut Region> {
        self.live.values_mut().map(|it| &mut it.region)
    }

    /// Clears the shadow memory of every allocation.
    pub fn forget_accesses(&mut self) {
        for allocation in self.live.values_mut() {
            if let Some(shadow) = &mut allocation.region.shadow {
                shadow.clear();
            }
        }
    }

    /// The allocations, in the order of their addresses.
    pub fn iter(&self) -> impl Iterator<Item = &Allocation> {
        self.live.values()
    }

    /// Allocates the device memory at `start` anew if it has been freed, as a graph does each time
    /// that it runs.
    pub fn allocate_again(&mut self, start: u64) {
        if let Some(FreedAllocation { name, size, .. }) = self.freed.remove(&start) {
            self.free_bytes = self.free_bytes.saturating_sub(size);
            let mut region = Region::uninitialised(start, size as usize, name);
            if self.is_cleared {
                region.mark(0, region.size(), INITIALISED);
            }
            self.insert(AllocationKind::Device, region);
        }
    }

    /// Says why an access at `address` fits no allocation.
    pub fn explain_stray(&self, address: u64) -> StrayAddress {
        let Some(nearest) = self.nearest(address) else {
            return if address < NEAR_NULL {
                StrayAddress::Null
            } else if pages::is_mapped(address) {
                StrayAddress::OnHost
            } else {
                StrayAddress::Nowhere
            };
        };
        let name = nearest.name.clone();
        match nearest.freed_by {
            Some(&trace) => StrayAddress::Freed {
                name,
                freed_by: Box::new(trace),
            },
            None => StrayAddress::Outside {
                name,
                offset: address.wrapping_sub(nearest.start) as i64,
                size: nearest.size,
            },
        }
    }

    /// The live or freed allocation that an access at `address` was most likely meant for.
    fn nearest(&self, address: u64) -> Option<Neighbour<'_>> {
        let live = self.live.values().map(|allocation| Neighbour {
            start: allocation.region.start,
            size: allocation.region.size() as u64,
            name: &allocation.region.name,
            freed_by: None,
        });
        let freed = self.freed.iter().map(|(&start, allocation)| Neighbour {
            start,
            size: allocation.size,
            name: &allocation.name,
            freed_by: Some(&allocation.freed_by),
        });
        live.chain(freed)
            .filter(|neighbour| neighbour.is_near(address))
            .min_by_key(|neighbour| neighbour.distance(address))
    }
}

/// A live or freed allocation, as a candidate for what a stray access was meant for.
struct Neighbour<'a> {
    start: u64,
    size: u64,
    name: &'a RegionName,
    freed_by: Option<&'a HostTrace>,
}

impl Neighbour<'_> {
    fn distance(&self, address: u64) -> u64 {
        let before = self.start.saturating_sub(address);
        let after = address.saturating_sub(self.start + self.size);
        before.max(after)
    }

    fn is_near(&self, address: u64) -> bool {
        let limit = if ALLOCATIONS.contains(&self.start) {
            NEAR
        } else {
            NEAR_REGISTERED
        };
        self.distance(address) < limit
    }
}
