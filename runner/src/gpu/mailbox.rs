//! The mailbox: one page of host memory that a worker shares with its keeper's stream on the GPU.
//!
//! `glue/python/runner_mailbox.py` is the same for a Python worker.

use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{hint, io, ptr};

use memmap2::MmapRaw;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

/// The size of a mailbox.
pub const MAILBOX_BYTES: usize = 4096;
/// Where a worker leaves the number that its function has returned.
pub(super) const NUMBER_OFFSET: usize = 256;
/// The size of the widest number.
pub const NUMBER_BYTES: usize = 8;

/// A 32-bit word that is 0 or 1. Its value here is its offset, and each has a cache line.
#[derive(Clone, Copy, Debug)]
pub enum Flag {
    /// The worker is awake, and leaves the GPU to the keeper.
    Ready = 0,
    /// The keeper is about to leave the GPU, so the worker can queue for it.
    Flushing = 64,
    /// The inputs are in the arena, and out of the L2 cache.
    Delivered = 128,
    /// The outputs are in the arena.
    Done = 192,
}

impl Flag {
    /// Every flag, in the order in which a call raises them.
    pub const ALL: [Self; 4] = [Self::Ready, Self::Flushing, Self::Delivered, Self::Done];
}

/// One process's view of a mailbox.
pub struct Mailbox {
    file: File,
    page: MmapRaw,
}

impl Mailbox {
    /// Makes a mailbox, which another process can open through `/proc`.
    pub fn create() -> io::Result<Self> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let file = File::from(memfd_create("mailbox", flags)?);
        file.set_len(MAILBOX_BYTES as u64)?;
        Self::map(file)
    }

    /// Opens the mailbox of a worker that has loaded nothing yet.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mailbox = Self::map(File::options().read(true).write(true).open(path)?)?;
        // A submission must not be able to take the page from under the keeper.
        let seals = SealFlags::SHRINK | SealFlags::GROW | SealFlags::FUTURE_WRITE;
        fcntl_add_seals(&mailbox.file, seals)?;
        Ok(mailbox)
    }

    fn map(file: File) -> io::Result<Self> {
        let page = MmapRaw::map_raw(&file)?;
        Ok(Self { file, page })
    }

    /// The file descriptor that holds the mailbox in this process.
    pub fn descriptor(&self) -> RawFd {
        self.file.as_raw_fd()
    }

    /// The address of the page in this process.
    pub(super) fn address(&self) -> *mut u8 {
        self.page.as_mut_ptr()
    }

    /// Sets `flag` to 1.
    pub fn raise(&self, flag: Flag) {
        self.word(flag).store(1, Ordering::SeqCst);
    }

    /// Sets every flag to 0.
    pub(super) fn lower_all(&self) {
        for flag in Flag::ALL {
            self.word(flag).store(0, Ordering::SeqCst);
        }
    }

    /// Whether `flag` is set.
    pub fn is_raised(&self, flag: Flag) -> bool {
        self.word(flag).load(Ordering::SeqCst) != 0
    }

    /// Spins until `flag` is set, since waking a thread takes longer than many calls.
    pub fn wait_for(&self, flag: Flag) {
        while !self.is_raised(flag) {
            hint::spin_loop();
        }
    }

    /// Leaves the bytes of a returned number for the keeper.
    pub fn leave_number(&self, number: [u8; NUMBER_BYTES]) {
        // SAFETY: the number lies within the page, which no reference covers.
        unsafe { ptr::write_volatile(self.address().add(NUMBER_OFFSET).cast(), number) }
    }

    fn word(&self, flag: Flag) -> &AtomicU32 {
        // SAFETY: the word is aligned and lies within the page, which lives as long as `self`.
        unsafe { AtomicU32::from_ptr(self.address().add(flag as usize).cast()) }
    }
}
