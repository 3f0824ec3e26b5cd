//! Raw memory from the operating system, behind a safe interface.

use std::ops::{Deref, DerefMut};

use memmap2::{Advice, MmapMut, MmapOptions};

/// Who gives the bytes back.
enum Backing {
    /// A mapping anywhere, which is unmapped when it is dropped.
    Anonymous { _mapping: MmapMut },
    /// Pages at a chosen address, which host code uses too. Only these can be closed.
    Fixed,
    /// Memory that belongs to someone else.
    Borrowed,
}

/// Bytes that cost nothing until they are touched. They dereference to a slice.
///
/// While they are [closed](Self::close) that slice is empty, so no reference ever points into pages
/// that may not be read.
pub struct MappedBytes {
    start: *mut u8,
    /// The length of the slice: `size`, or 0 while the pages are closed.
    open_length: usize,
    size: usize,
    backing: Backing,
}

// SAFETY: the bytes are tied to no thread.
unsafe impl Send for MappedBytes {}

impl MappedBytes {
    /// Maps `size` zeros.
    ///
    /// # Panics
    /// If the system refuses even to promise them, which leaves the submission not checked.
    pub fn zeroed(size: usize) -> Self {
        let Ok(mut mapping) = MmapOptions::new().len(size).no_reserve_swap().map_anon() else {
            panic!("the system refused it {size} bytes");
        };
        // Huge pages are only faster, and not every system has them. A worker has no log to say so.
        let _ = mapping.advise(Advice::HugePage);
        Self {
            start: mapping.as_mut_ptr(),
            open_length: size,
            size,
            backing: Backing::Anonymous { _mapping: mapping },
        }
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
        // SAFETY: this advice changes no contents.
        unsafe { libc::madvise(start, size, libc::MADV_HUGEPAGE) };
        Some(Self {
            start: start.cast(),
            open_length: size,
            size,
            backing: Backing::Fixed,
        })
    }

    /// Stands for `size` bytes of the host's at `address`.
    ///
    /// # Safety
    /// Those bytes must stay readable and writable for as long as the result is used.
    pub unsafe fn borrowed(address: u64, size: usize) -> Self {
        Self {
            // Not even an empty slice may start at null.
            start: address.max(1) as *mut u8,
            open_length: size,
            size,
            backing: Backing::Borrowed,
        }
    }

    /// The number of bytes, whether they are open or closed.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Makes any access by host code fault, until [`Self::open`]. It does nothing to bytes that
    /// are not from [`Self::zeroed_at`].
    pub fn close(&mut self) {
        if !matches!(self.backing, Backing::Fixed) {
            return;
        }
        self.open_length = 0;
        // If this fails, a race with host code can be missed, and nothing worse.
        // SAFETY: the pages are this value's own. `&mut self` shows that no slice of them is alive,
        // and none is handed out while `open_length` is 0.
        unsafe { libc::mprotect(self.start.cast(), self.size, libc::PROT_NONE) };
    }

    /// Undoes [`Self::close`]. If the system refuses, the slice stays empty.
    pub fn open(&mut self) {
        if self.allow_access(0, self.size) {
            self.open_length = self.size;
        }
    }

    /// Lets host code use the one page that holds the byte at `offset`. The slice stays as it is.
    pub fn open_page(&self, offset: usize) {
        let page_start = offset - offset % rustix::param::page_size();
        self.allow_access(page_start, 1);
    }

    /// Returns whether these bytes, which start at a page's start, are now open.
    fn allow_access(&self, offset: usize, length: usize) -> bool {
        if !matches!(self.backing, Backing::Fixed) {
            return true;
        }
        assert!(offset + length <= self.size);
        let start = self.start.wrapping_add(offset).cast();
        // SAFETY: the pages are this value's own, and allowing more invalidates no reference.
        unsafe { libc::mprotect(start, length, libc::PROT_READ | libc::PROT_WRITE) == 0 }
    }
}

impl Drop for MappedBytes {
    fn drop(&mut self) {
        if matches!(self.backing, Backing::Fixed) {
            // SAFETY: the pages are this value's own, and no slice of them outlives it.
            unsafe { libc::madvise(self.start.cast(), self.size, libc::MADV_DONTNEED) };
            self.close();
        }
    }
}

impl Deref for MappedBytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: each constructor sees to it that the bytes are there, and `open_length` is 0
        // whenever they may not be accessed.
        unsafe { std::slice::from_raw_parts(self.start, self.open_length) }
    }
}

impl DerefMut for MappedBytes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and `&mut self` makes this the only slice.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.open_length) }
    }
}

/// Whether this process has anything mapped at `address`.
pub fn is_mapped(address: u64) -> bool {
    let page = address as usize & !(rustix::param::page_size() - 1);
    // SAFETY: with this flag it changes nothing, and it fails only where there is no mapping.
    unsafe { libc::msync(page as *mut _, 1, libc::MS_ASYNC) == 0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emulator::memory::windows::ALLOCATIONS;

    #[test]
    fn closed_pages_cannot_be_reached_and_keep_their_contents() {
        let mut bytes = MappedBytes::zeroed_at(ALLOCATIONS.start, 100).unwrap();
        bytes[99] = 7;
        bytes.close();
        assert_eq!(bytes.first(), None);
        assert_eq!(bytes.size(), 100);
        bytes.open();
        assert_eq!(bytes[99], 7);
        assert!(MappedBytes::zeroed_at(ALLOCATIONS.start, 100).is_none());
    }

    #[test]
    fn other_memory_is_never_closed() {
        let mut bytes = MappedBytes::zeroed(100);
        bytes.close();
        assert_eq!(bytes[99], 0);
    }
}
