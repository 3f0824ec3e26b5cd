//! The device's allocations. No address is used twice and wide gaps lie between them, so a stray
//! access has an allocation to be named after.

pub mod bytes;
pub mod origins;
pub mod races;
pub mod region;
pub mod streams;
pub mod windows;

use std::collections::BTreeMap;

use bytes::{Bytes, Permission};
use region::{Name, Region};

use super::findings::Stray;
use super::trace::Trace;

/// glue/emulator/interface.h mirrors it.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Device,
    Pinned,
    Managed,
    Registered,
    /// A `__device__` variable, or an array of the runner's. It cannot be freed.
    Fixed,
}

pub struct Allocation {
    pub region: Region,
    pub home: Home,
}

struct Freed {
    name: Name,
    bytes: u64,
    trace: Trace,
}

pub struct Memory {
    pub allocations: BTreeMap<u64, Allocation>,
    freed: BTreeMap<u64, Freed>,
    next: u64,
    /// The device's bytes that are free.
    pub free: u64,
}

impl Home {
    /// Whether the emulator mapped pages for the host to use.
    pub fn is_mapped(self) -> bool {
        matches!(self, Self::Pinned | Self::Managed)
    }

    pub fn is_on_host(self) -> bool {
        matches!(self, Self::Pinned | Self::Registered)
    }
}

impl Memory {
    pub fn new(capacity: u64) -> Self {
        Self {
            allocations: BTreeMap::new(),
            freed: BTreeMap::new(),
            next: windows::ALLOCATIONS.start,
            free: capacity,
        }
    }

    /// Gaps start at gigabytes, which catches an `int` that overflowed, and narrow as addresses run out.
    pub fn reserve(&mut self, bytes: u64) -> u64 {
        let gap = windows::ALLOCATIONS.end.saturating_sub(self.next) >> 10;
        let start = (self.next + gap + 1).next_multiple_of(2 << 20);
        self.next = start + bytes;
        start
    }

    pub fn allocate(&mut self, home: Home, bytes: u64, name: Name) -> Option<&mut Region> {
        self.free.checked_sub(bytes)?;
        let start = self.reserve(bytes);
        let region = match home.is_mapped() {
            true => Region::initialised(start, Bytes::at(start, bytes as usize)?, name),
            false => Region::uninitialised(start, bytes as usize, name),
        };
        self.free -= if home == Home::Device { bytes } else { 0 };
        Some(self.add(home, region))
    }

    pub fn add(&mut self, home: Home, region: Region) -> &mut Region {
        self.allocations.remove(&region.start);
        &mut self
            .allocations
            .entry(region.start)
            .or_insert(Allocation { region, home })
            .region
    }

    pub fn release(&mut self, start: u64, trace: Trace) {
        let Some(Allocation { region, home }) = self.allocations.remove(&start) else {
            return;
        };
        let bytes = region.data.len() as u64;
        self.free += if home == Home::Device { bytes } else { 0 };
        if home.is_mapped() {
            bytes::permit(start, bytes as usize, Permission::Gone);
        }
        if home != Home::Registered {
            self.freed.insert(
                start,
                Freed {
                    name: region.name,
                    bytes,
                    trace,
                },
            );
        }
    }

    #[inline(always)]
    pub fn containing(&mut self, address: u64) -> Option<&mut Allocation> {
        self.allocations
            .range_mut(..=address)
            .next_back()
            .map(|(_, found)| found)
            .filter(|found| address < found.region.end())
    }

    /// Whether the host could read, with no copy, what work that is given `addresses` computes.
    pub fn shows_results(&mut self, mut addresses: impl Iterator<Item = u64>) -> bool {
        self.allocations
            .values()
            .any(|each| each.home == Home::Managed)
            || addresses.any(|address| {
                self.containing(address)
                    .is_some_and(|found| found.home.is_on_host())
            })
    }

    /// Why an access at `address` fits no allocation.
    pub fn stray(&self, address: u64) -> Stray {
        let live = self.allocations.values().map(|each| {
            (
                each.region.start,
                each.region.data.len() as u64,
                &each.region.name,
                None,
            )
        });
        let freed = self
            .freed
            .iter()
            .map(|(&start, each)| (start, each.bytes, &each.name, Some(each.trace)));
        let distance = |start: u64, bytes: u64| {
            start
                .saturating_sub(address)
                .max(address.saturating_sub(start + bytes))
        };
        // Next to the host's own memory, only a near miss is likely to be about that allocation.
        let reach = |start| {
            if windows::ALLOCATIONS.contains(&start) {
                1 << 36
            } else {
                16
            }
        };
        let near = live
            .chain(freed)
            .filter(|&(start, bytes, ..)| distance(start, bytes) < reach(start));
        match near.min_by_key(|&(start, bytes, ..)| distance(start, bytes)) {
            Some((_, _, name, Some(trace))) => Stray::Freed(name.clone(), trace.into()),
            Some((start, bytes, name, None)) => Stray::Outside {
                name: name.clone(),
                offset: address.wrapping_sub(start) as i64,
                bytes,
            },
            None if address < 1 << 32 => Stray::Null,
            None if bytes::is_mapped_by_host(address) => Stray::OnHost,
            None => Stray::Nowhere,
        }
    }
}
