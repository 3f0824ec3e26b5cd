//! Reads and writes a stopped worker's memory from outside, on all cores.

use std::io;
use std::ops::Range;

use rayon::prelude::*;
use rustix::process::Pid;

/// Small enough to be compared while it is still in a core's cache.
pub const CHUNK_BYTES: usize = 256 << 10;

/// Fills the chunk that starts at this offset.
type Draw<'a> = Box<dyn Fn(usize, &mut [u8]) + Sync + 'a>;

/// An input's bytes.
pub enum InputBytes<'a> {
    Stored(&'a [u8]),
    Generated(Draw<'a>),
}

impl InputBytes<'_> {
    fn chunk<'a>(&'a self, span: Range<usize>, buffer: &'a mut Buffer) -> &'a [u8] {
        match self {
            Self::Stored(bytes) => &bytes[span],
            Self::Generated(draw) => {
                let chunk = buffer.bytes(span.len());
                draw(span.start, chunk);
                chunk
            }
        }
    }
}

/// Aligned for any number.
#[derive(Default)]
struct Buffer(Vec<u64>);

impl Buffer {
    fn bytes(&mut self, len: usize) -> &mut [u8] {
        self.0.resize(len.div_ceil(8), 0);
        &mut bytemuck::cast_slice_mut(&mut self.0)[..len]
    }
}

/// What `work` makes of each chunk of `len` bytes, in order. It is lent two buffers.
fn in_chunks<T: Send>(
    len: usize,
    work: impl Fn(Range<usize>, &mut [Buffer; 2]) -> io::Result<T> + Sync,
) -> io::Result<Vec<T>> {
    let offsets = (0..len).into_par_iter().step_by(CHUNK_BYTES);
    offsets
        .map_init(Default::default, |buffers, offset| {
            work(offset..len.min(offset + CHUNK_BYTES), buffers)
        })
        .collect()
}

#[derive(Clone, Copy)]
pub struct WorkerMemory(pub(super) Pid);

fn span(address: usize, len: usize) -> libc::iovec {
    libc::iovec {
        iov_base: address as *mut _,
        iov_len: len,
    }
}

fn whole(moved: isize, len: usize) -> io::Result<()> {
    match usize::try_from(moved) {
        Ok(moved) if moved == len => Ok(()),
        Ok(_) => Err(io::Error::from_raw_os_error(libc::EFAULT)),
        Err(_) => Err(io::Error::last_os_error()),
    }
}

impl WorkerMemory {
    pub(super) fn write(self, address: usize, bytes: &[u8]) -> io::Result<()> {
        let (local, remote) = (
            span(bytes.as_ptr() as usize, bytes.len()),
            span(address, bytes.len()),
        );
        // SAFETY: the kernel reads `bytes`, and checks the other process's addresses itself.
        whole(
            unsafe { libc::process_vm_writev(self.0.as_raw_pid(), &local, 1, &remote, 1, 0) },
            bytes.len(),
        )
    }

    pub(super) fn give(self, address: usize, len: usize, given: &InputBytes) -> io::Result<()> {
        in_chunks(len, |span, [buffer, _]| {
            self.write(address.wrapping_add(span.start), given.chunk(span, buffer))
        })
        .map(drop)
    }

    /// Repeats `pattern`, whose length is a power of two, over `len` bytes.
    pub(super) fn fill(self, address: usize, len: usize, pattern: &[u8]) -> io::Result<()> {
        let chunk = pattern.repeat(CHUNK_BYTES.min(len).div_ceil(pattern.len()));
        in_chunks(len, |span, _| {
            self.write(address.wrapping_add(span.start), &chunk[..span.len()])
        })
        .map(drop)
    }

    pub fn read(self, address: usize, bytes: &mut [u8]) -> io::Result<()> {
        let (local, remote) = (
            span(bytes.as_mut_ptr() as usize, bytes.len()),
            span(address, bytes.len()),
        );
        // SAFETY: the kernel writes only `bytes`, and checks the other process's addresses itself.
        whole(
            unsafe { libc::process_vm_readv(self.0.as_raw_pid(), &local, 1, &remote, 1, 0) },
            bytes.len(),
        )
    }

    /// What `inspect` makes of each chunk and its offset, in order. Chunks are aligned for any number.
    pub fn scan<T: Send>(
        self,
        address: usize,
        len: usize,
        inspect: impl Fn(usize, &[u8]) -> T + Sync,
    ) -> io::Result<Vec<T>> {
        in_chunks(len, |span, [buffer, _]| {
            Ok(inspect(span.start, self.chunk(address, &span, buffer)?))
        })
    }

    /// The first byte that is no longer as it was given.
    pub fn first_change(
        self,
        address: usize,
        len: usize,
        given: &InputBytes,
    ) -> io::Result<Option<usize>> {
        let changes = in_chunks(len, |span, [now, before]| {
            let (start, now, before) = (
                span.start,
                self.chunk(address, &span, now)?,
                given.chunk(span, before),
            );
            Ok((now != before).then(|| {
                start
                    + now
                        .iter()
                        .zip(before)
                        .take_while(|(now, before)| now == before)
                        .count()
            }))
        })?;
        Ok(changes.into_iter().flatten().next())
    }

    fn chunk<'a>(
        self,
        address: usize,
        span: &Range<usize>,
        buffer: &'a mut Buffer,
    ) -> io::Result<&'a [u8]> {
        let chunk = buffer.bytes(span.len());
        self.read(address.wrapping_add(span.start), chunk)?;
        Ok(chunk)
    }
}
