//! Raw memory from the operating system, behind a safe interface.

use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use memmap2::{MmapMut, MmapOptions};

/// A smaller mapping is often barely touched, and clearing a huge page for it would cost more.
const LEAST_FOR_HUGE_PAGES: usize = 8 << 20;
/// A launch that uses so much memory is sampled, and its blocks touch only a few scattered pages.
const LEAST_FOR_SCATTERED_USE: usize = 64 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;
const POPULATED_AT_ONCE: usize = 16 << 20;
const LEAST_FOR_POPULATING: usize = 4 * POPULATED_AT_ONCE;

/// Who gives the bytes back.
enum Backing {
    /// A mapping anywhere, which is unmapped when it is dropped.
    Anonymous { _mapping: MmapMut },
    /// Pages at a chosen address, which host code uses too.
    Fixed,
    /// Memory that belongs to someone else.
    Borrowed,
}

/// Bytes that cost nothing until they are touched. They dereference to a slice.
pub struct MappedBytes {
    start: *mut u8,
    size: usize,
    backing: Backing,
}

// SAFETY: the bytes are tied to no thread.
unsafe impl Send for MappedBytes {}
// SAFETY: a shared reference only reads them.
unsafe impl Sync for MappedBytes {}

impl MappedBytes {
    /// Maps `size` zeros.
    ///
    /// # Panics
    /// If the system refuses even to promise them, which leaves the submission not checked.
    pub fn zeroed(size: usize) -> Self {
        let Ok(mut mapping) = MmapOptions::new().len(size).no_reserve_swap().map_anon() else {
            panic!("the system refused it {size} bytes");
        };
        let bytes = Self {
            start: mapping.as_mut_ptr(),
            size,
            backing: Backing::Anonymous { _mapping: mapping },
        };
        if (LEAST_FOR_HUGE_PAGES..LEAST_FOR_SCATTERED_USE).contains(&size) {
            bytes.expect_filling(0..size);
        }
        bytes
    }

    /// Maps `size` zeros at `address` itself, if those pages are free.
    ///
    /// The addresses stay reserved for ever, so that any use after they are dropped faults.
    pub fn zeroed_at(address: u64, size: usize) -> Option<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE
            | libc::MAP_ANONYMOUS
            | libc::MAP_NORESERVE
            | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: with these flags it replaces no mapping.
        let start = unsafe { libc::mmap(address as *mut _, size, protection, flags, -1, 0) };
        if start.is_null() || start == libc::MAP_FAILED || start as u64 != address {
            return None;
        }
        let bytes = Self {
            start: start.cast(),
            size,
            backing: Backing::Fixed,
        };
        if size >= LEAST_FOR_HUGE_PAGES {
            bytes.expect_filling(0..size);
        }
        Some(bytes)
    }

    /// Stands for `size` bytes of the host's at `address`.
    ///
    /// # Safety
    /// Those bytes must stay readable and writable for as long as the result is used.
    pub unsafe fn borrowed(address: u64, size: usize) -> Self {
        Self {
            // Not even an empty slice may start at null.
            start: address.max(1) as *mut u8,
            size,
            backing: Backing::Borrowed,
        }
    }

    /// Asks for huge pages for `bytes`, all of which are likely to be written.
    pub fn expect_filling(&self, bytes: Range<usize>) {
        if bytes.len() < HUGE_PAGE_BYTES || matches!(self.backing, Backing::Borrowed) {
            return;
        }
        let first = bytes.start - bytes.start % page_bytes() as usize;
        let start = self.start.wrapping_add(first).cast();
        // Huge pages are only faster, and not every system has them. A worker has no log to say so.
        // SAFETY: this advice changes no contents.
        unsafe { libc::madvise(start, bytes.end - first, libc::MADV_HUGEPAGE) };
    }

    /// The number of bytes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for MappedBytes {
    fn drop(&mut self) {
        if matches!(self.backing, Backing::Fixed) {
            // SAFETY: the pages are this value's own, and no slice of them outlives it.
            unsafe { libc::madvise(self.start.cast(), self.size, libc::MADV_DONTNEED) };
            let start = self.start as u64;
            // If this fails, a use after free by host code can be missed, and nothing worse.
            // SAFETY: as above.
            unsafe { protect(start..start + self.size as u64, PageAccess::None) };
        }
    }
}

impl Deref for MappedBytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: each constructor sees to it that the bytes are there, and whoever protects them
        // promises that no slice is taken meanwhile.
        unsafe { std::slice::from_raw_parts(self.start, self.size) }
    }
}

impl DerefMut for MappedBytes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and `&mut self` makes this the only slice.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.size) }
    }
}

/// What may be done with a page.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageAccess {
    None,
    Read,
    ReadAndWrite,
}

/// The size of a page.
pub fn page_bytes() -> u64 {
    rustix::param::page_size() as u64
}

/// Makes each access to the pages of `addresses` fault that is not `allowed`. The range starts at a
/// page's start. Returns whether the system agreed.
///
/// # Safety
/// No Rust code may use those pages in another way until they are opened again.
pub unsafe fn protect(addresses: Range<u64>, allowed: PageAccess) -> bool {
    let protection = match allowed {
        PageAccess::None => libc::PROT_NONE,
        PageAccess::Read => libc::PROT_READ,
        PageAccess::ReadAndWrite => libc::PROT_READ | libc::PROT_WRITE,
    };
    let length = (addresses.end - addresses.start) as usize;
    // SAFETY: the caller's promise.
    unsafe { libc::mprotect(addresses.start as *mut _, length, protection) == 0 }
}

/// Has `cores` threads get the pages of the `bytes` at `address`, all of which are about to be
/// written. Getting fresh pages takes most of a large copy's time.
pub fn populate(address: u64, bytes: usize, cores: usize) {
    if cores < 2 || bytes < LEAST_FOR_POPULATING {
        return;
    }
    let start = address.next_multiple_of(page_bytes()) as usize;
    let end = (address as usize).saturating_add(bytes);
    let next = AtomicUsize::new(start);
    let work_through = || {
        loop {
            let piece = next.fetch_add(POPULATED_AT_ONCE, Ordering::Relaxed);
            if piece >= end {
                return;
            }
            let length = POPULATED_AT_ONCE.min(end - piece);
            // Where this fails, as at a bad address, the write itself gets the page or the fault.
            // SAFETY: this advice changes no contents.
            unsafe { libc::madvise(piece as *mut _, length, libc::MADV_POPULATE_WRITE) };
        }
    };
    thread::scope(|threads| {
        for _ in 1..cores.min(bytes / POPULATED_AT_ONCE) {
            // A thread that is refused leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(threads, work_through);
        }
        work_through();
    });
}

/// Whether this process has anything mapped at `address`.
pub fn is_mapped(address: u64) -> bool {
    let page = address - address % page_bytes();
    // SAFETY: with this flag it changes nothing, and it fails only where there is no mapping.
    unsafe { libc::msync(page as *mut _, 1, libc::MS_ASYNC) == 0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emulator::memory::windows::ALLOCATIONS;

    #[test]
    fn populating_changes_no_byte_and_survives_a_bad_address() {
        let mut bytes = MappedBytes::zeroed(LEAST_FOR_POPULATING + 5);
        bytes[POPULATED_AT_ONCE] = 7;
        populate(bytes.as_ptr() as u64 + 1, bytes.size() - 1, 2);
        assert_eq!(bytes[POPULATED_AT_ONCE - 1..][..3], [0, 7, 0]);
        populate(0, LEAST_FOR_POPULATING, 2);
    }

    #[test]
    fn fixed_pages_keep_their_addresses_even_once_they_are_dropped() {
        let mut bytes = MappedBytes::zeroed_at(ALLOCATIONS.start, 100).unwrap();
        bytes[99] = 7;
        assert_eq!(bytes.as_ptr() as u64, ALLOCATIONS.start);
        drop(bytes);
        assert!(MappedBytes::zeroed_at(ALLOCATIONS.start, 100).is_none());
    }
}
