//! Reads and writes a stopped worker's memory from outside, on all cores.

use std::io;

use rayon::prelude::*;
use rustix::process::Pid;

/// Small enough to be compared while it is still in a core's cache.
const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub struct Memory(pub(super) Pid);

fn span(address: usize, len: usize) -> libc::iovec {
    libc::iovec { iov_base: address as *mut _, iov_len: len }
}

fn whole(moved: isize, len: usize) -> io::Result<()> {
    match usize::try_from(moved) {
        Ok(moved) if moved == len => Ok(()),
        Ok(_) => Err(io::Error::from_raw_os_error(libc::EFAULT)),
        Err(_) => Err(io::Error::last_os_error()),
    }
}

impl Memory {
    pub(super) fn write(self, address: usize, bytes: &[u8]) -> io::Result<()> {
        bytes.par_chunks(CHUNK_BYTES).enumerate().try_for_each(|(number, chunk)| {
            let (local, remote) = (
                span(chunk.as_ptr() as usize, chunk.len()),
                span(address.wrapping_add(number * CHUNK_BYTES), chunk.len()),
            );
            // SAFETY: the kernel reads `chunk`, and checks the other process's addresses itself.
            whole(unsafe { libc::process_vm_writev(self.0.as_raw_pid(), &local, 1, &remote, 1, 0) }, chunk.len())
        })
    }

    /// Repeats `pattern`, whose length is a power of two, over `len` bytes.
    pub(super) fn fill(self, address: usize, len: usize, pattern: &[u8]) -> io::Result<()> {
        let chunk = pattern.repeat(CHUNK_BYTES.min(len).div_ceil(pattern.len()));
        let offsets = (0..len).into_par_iter().step_by(CHUNK_BYTES);
        offsets.try_for_each(|offset| self.write(address.wrapping_add(offset), &chunk[..CHUNK_BYTES.min(len - offset)]))
    }

    pub fn read(self, address: usize, bytes: &mut [u8]) -> io::Result<()> {
        let (local, remote) = (span(bytes.as_mut_ptr() as usize, bytes.len()), span(address, bytes.len()));
        // SAFETY: the kernel writes only `bytes`, and checks the other process's addresses itself.
        whole(unsafe { libc::process_vm_readv(self.0.as_raw_pid(), &local, 1, &remote, 1, 0) }, bytes.len())
    }

    /// What `inspect` makes of each chunk and its offset, in order. Chunks are aligned for any number.
    pub fn scan<T: Send>(
        self,
        address: usize,
        len: usize,
        inspect: impl Fn(usize, &[u8]) -> T + Sync,
    ) -> io::Result<Vec<T>> {
        let new_buffer = || vec![0u64; CHUNK_BYTES.min(len).div_ceil(8)];
        let chunks = (0..len.div_ceil(CHUNK_BYTES)).into_par_iter().map_init(new_buffer, |buffer, number| {
            let offset = number * CHUNK_BYTES;
            let chunk = &mut bytemuck::cast_slice_mut::<_, u8>(buffer)[..CHUNK_BYTES.min(len - offset)];
            self.read(address.wrapping_add(offset), chunk)?;
            Ok(inspect(offset, chunk))
        });
        chunks.collect()
    }
}
