//! Bytes that cost nothing until they are touched.

use std::ops::{Deref, DerefMut};

use memmap2::{Advice, MmapMut, MmapOptions};

pub struct Bytes {
    start: *mut u8,
    length: usize,
    _mapping: Option<MmapMut>,
}

// SAFETY: the bytes are tied to no thread.
unsafe impl Send for Bytes {}

impl Bytes {
    /// Panics if the system refuses even to promise them, which leaves the submission not checked.
    pub fn zeroed(length: usize) -> Self {
        let mapping = MmapOptions::new().len(length).no_reserve_swap().map_anon();
        let mut mapping =
            mapping.unwrap_or_else(|_| panic!("the system refused it {length} bytes"));
        let _ = mapping.advise(Advice::HugePage);
        Self {
            start: mapping.as_mut_ptr(),
            length,
            _mapping: Some(mapping),
        }
    }

    /// # Safety
    /// The host's program must keep these bytes for as long as the device uses them.
    pub unsafe fn of_host(address: u64, length: usize) -> Self {
        Self {
            start: address.max(1) as *mut u8,
            length,
            _mapping: None,
        }
    }

    /// Pages at `address` itself, which stay reserved for ever.
    pub fn at(address: u64, length: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE
            | libc::MAP_ANONYMOUS
            | libc::MAP_NORESERVE
            | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: this replaces no mapping, and nothing unmaps it.
        unsafe {
            let start = libc::mmap(
                address as *mut _,
                length,
                libc::PROT_READ | libc::PROT_WRITE,
                flags,
                -1,
                0,
            );
            libc::madvise(start, length, libc::MADV_HUGEPAGE);
            (start as u64 == address).then(|| Self::of_host(address, length))
        }
    }
}

pub fn is_mapped_by_host(address: u64) -> bool {
    let page = address as usize & !(rustix::param::page_size() - 1);
    // SAFETY: with this flag it changes nothing, and only fails where there is no mapping.
    unsafe { libc::msync(page as *mut _, 1, libc::MS_ASYNC) == 0 }
}

/// What the host may do with pages from `Bytes::at`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    Open,
    Closed,
    /// Closed, and given back to the system.
    Gone,
}

pub fn permit(address: u64, length: usize, permission: Permission) {
    let before = address as usize % rustix::param::page_size();
    let (start, length) = ((address as usize - before) as *mut _, length + before);
    // SAFETY: the pages are the emulator's own, and it opens them before it reads them.
    unsafe {
        if permission == Permission::Gone {
            libc::madvise(start, length, libc::MADV_DONTNEED);
        }
        libc::mprotect(
            start,
            length,
            if permission == Permission::Open {
                libc::PROT_READ | libc::PROT_WRITE
            } else {
                0
            },
        );
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: each constructor sees to it that the bytes are there.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

impl DerefMut for Bytes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.length) }
    }
}
