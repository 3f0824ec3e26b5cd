//! Reads and writes a stopped worker's memory from outside, on all cores.

use std::io;
use std::ops::Range;

use rayon::prelude::*;
use rustix::process::Pid;

use crate::machine::users;

/// The size of the pieces in which arrays are moved. A chunk is small enough to be compared while
/// it is still in a core's cache.
pub const CHUNK_BYTES: usize = 256 << 10;

/// A function that fills the chunk that starts at the given offset of an input.
type ChunkGenerator<'a> = Box<dyn Fn(usize, &mut [u8]) + Sync + 'a>;

/// The bytes of an input.
pub enum InputBytes<'a> {
    /// The whole input is in memory.
    Stored(&'a [u8]),
    /// The input is too large to keep, so each chunk is generated when it is needed.
    Generated(ChunkGenerator<'a>),
}

impl InputBytes<'_> {
    /// Calls `work` with the offset and the bytes of each chunk of the first `len` bytes, in
    /// parallel, and returns the results in order.
    pub(super) fn map_chunks<T: Send>(
        &self,
        len: usize,
        work: impl Fn(usize, &[u8]) -> io::Result<T> + Sync,
    ) -> io::Result<Vec<T>> {
        map_chunks(len, |span, buffers| {
            work(span.start, self.chunk(span, &mut buffers.generated))
        })
    }

    /// The bytes of `span`, which are put into `buffer` if they have to be generated.
    fn chunk<'a>(&'a self, span: Range<usize>, buffer: &'a mut ChunkBuffer) -> &'a [u8] {
        match self {
            Self::Stored(bytes) => &bytes[span],
            Self::Generated(generate) => {
                let chunk = buffer.bytes(span.len());
                generate(span.start, chunk);
                chunk
            }
        }
    }
}

/// Room for a chunk, aligned for any element type.
#[derive(Default)]
struct ChunkBuffer(Vec<u64>);

impl ChunkBuffer {
    fn bytes(&mut self, len: usize) -> &mut [u8] {
        self.0.resize(len.div_ceil(size_of::<u64>()), 0);
        &mut bytemuck::cast_slice_mut(&mut self.0)[..len]
    }
}

/// The buffers that a thread uses again from chunk to chunk.
#[derive(Default)]
struct ThreadBuffers {
    /// For a chunk that is read from the worker.
    read: ChunkBuffer,
    /// For a chunk of a generated input.
    generated: ChunkBuffer,
}

/// Runs `work` on each chunk of `len` bytes, in parallel, and returns the results in order.
fn map_chunks<T: Send>(
    len: usize,
    work: impl Fn(Range<usize>, &mut ThreadBuffers) -> io::Result<T> + Sync,
) -> io::Result<Vec<T>> {
    let offsets = (0..len).into_par_iter().step_by(CHUNK_BYTES);
    offsets
        .map_init(ThreadBuffers::default, |buffers, offset| {
            work(offset..len.min(offset + CHUNK_BYTES), buffers)
        })
        .collect()
}

/// The address space of a worker or a keeper. Addresses may come from the submission, so any of
/// them may be invalid, which gives an error.
#[derive(Clone, Copy)]
pub struct WorkerMemory {
    pub(super) pid: Pid,
}

impl WorkerMemory {
    /// Fills `bytes` from `address`.
    pub fn read(self, address: usize, bytes: &mut [u8]) -> io::Result<()> {
        let local = io_vector(bytes.as_mut_ptr() as usize, bytes.len());
        let remote = io_vector(address, bytes.len());
        let pid = self.pid.as_raw_pid();
        users::with_access_to(self.pid, || {
            // SAFETY: the kernel writes only `bytes`, and checks the other process's addresses.
            let moved = unsafe { libc::process_vm_readv(pid, &local, 1, &remote, 1, 0) };
            require_all_moved(moved, bytes.len())
        })
    }

    /// Calls `inspect` with the offset and the bytes of each chunk of `len` bytes at `address`, and
    /// returns the results in order. Chunks are aligned for any element type.
    pub fn scan<T: Send>(
        self,
        address: usize,
        len: usize,
        inspect: impl Fn(usize, &[u8]) -> T + Sync,
    ) -> io::Result<Vec<T>> {
        map_chunks(len, |span, buffers| {
            let chunk = self.read_chunk(address, &span, &mut buffers.read)?;
            Ok(inspect(span.start, chunk))
        })
    }

    /// The offset of the first of `len` bytes at `address` that differs from `input`.
    pub fn first_change(
        self,
        address: usize,
        len: usize,
        input: &InputBytes,
    ) -> io::Result<Option<usize>> {
        let changes = map_chunks(len, |span, buffers| {
            let start = span.start;
            let now = self.read_chunk(address, &span, &mut buffers.read)?;
            let before = input.chunk(span, &mut buffers.generated);
            Ok(first_difference(now, before).map(|offset| start + offset))
        })?;
        Ok(changes.into_iter().flatten().next())
    }

    /// Writes `bytes` at `address`.
    pub(super) fn write(self, address: usize, bytes: &[u8]) -> io::Result<()> {
        let local = io_vector(bytes.as_ptr() as usize, bytes.len());
        let remote = io_vector(address, bytes.len());
        let pid = self.pid.as_raw_pid();
        users::with_access_to(self.pid, || {
            // SAFETY: the kernel only reads `bytes`, and checks the other process's addresses.
            let moved = unsafe { libc::process_vm_writev(pid, &local, 1, &remote, 1, 0) };
            require_all_moved(moved, bytes.len())
        })
    }

    /// Writes the `len` bytes of `input` at `address`.
    pub(super) fn write_input(
        self,
        address: usize,
        len: usize,
        input: &InputBytes,
    ) -> io::Result<()> {
        input.map_chunks(len, |offset, chunk| {
            self.write(address.wrapping_add(offset), chunk)
        })?;
        Ok(())
    }

    /// Repeats `pattern`, whose length is a power of two, over `len` bytes at `address`.
    pub(super) fn fill(self, address: usize, len: usize, pattern: &[u8]) -> io::Result<()> {
        let repetitions = CHUNK_BYTES.min(len).div_ceil(pattern.len());
        let chunk = pattern.repeat(repetitions);
        map_chunks(len, |span, _| {
            self.write(address.wrapping_add(span.start), &chunk[..span.len()])
        })?;
        Ok(())
    }

    fn read_chunk<'a>(
        self,
        address: usize,
        span: &Range<usize>,
        buffer: &'a mut ChunkBuffer,
    ) -> io::Result<&'a [u8]> {
        let chunk = buffer.bytes(span.len());
        self.read(address.wrapping_add(span.start), chunk)?;
        Ok(chunk)
    }
}

fn first_difference(one: &[u8], other: &[u8]) -> Option<usize> {
    // Comparing whole slices is far faster than searching, and they are nearly always equal.
    if one == other {
        return None;
    }
    one.iter().zip(other).position(|(one, other)| one != other)
}

fn io_vector(address: usize, len: usize) -> libc::iovec {
    libc::iovec {
        iov_base: address as *mut _,
        iov_len: len,
    }
}

/// Turns the result of a system call that should have moved `len` bytes into an error if it did
/// not. The kernel stops early at the first page that is not mapped.
fn require_all_moved(moved: isize, len: usize) -> io::Result<()> {
    match usize::try_from(moved) {
        Ok(moved) if moved == len => Ok(()),
        Ok(_) => Err(io::Error::from_raw_os_error(libc::EFAULT)),
        Err(_) => Err(io::Error::last_os_error()),
    }
}
