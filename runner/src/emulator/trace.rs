//! Which line of host code made a CUDA call.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian};
use object::{Object, ObjectSection};

use super::sites::Place;

/// Thrust's calls are deep.
const DEPTH: usize = 24;

/// The submission's library: its address, and its file's bytes.
static LIBRARY: OnceLock<(usize, Vec<u8>)> = OnceLock::new();

/// Return addresses, innermost first.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Trace(pub [usize; DEPTH]);

/// `inside` is any address in the submission's library.
pub fn find_library(inside: *const c_void) {
    // SAFETY: `dladdr` fills `found`, with a C string that lives as long as the library.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        if LIBRARY.get().is_none() && libc::dladdr(inside, &raw mut found) != 0 {
            let path = OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes());
            LIBRARY.get_or_init(|| (found.dli_fbase as usize, std::fs::read(path).unwrap_or_default()));
        }
    }
}

impl Trace {
    #[inline(always)]
    pub fn here() -> Self {
        let mut trace = Self::default();
        // SAFETY: it writes at most `DEPTH` addresses.
        unsafe { libc::backtrace(trace.0.as_mut_ptr().cast(), DEPTH as i32) };
        trace
    }

    /// The innermost line in the submission's own files.
    pub fn place(&self) -> Option<Place> {
        let (base, bytes) = LIBRARY.get()?;
        let file = object::File::parse(&bytes[..]).ok()?;
        let section = |name| file.section_by_name(name).and_then(|section| section.data().ok()).unwrap_or_default();
        let dwarf = Dwarf::load(|id| Ok::<_, ()>(EndianSlice::new(section(id.name()), NativeEndian))).ok()?;
        let lines = addr2line::Context::from_dwarf(dwarf).ok()?;
        let frames = self.0.iter().filter_map(|address| {
            let mut frames = lines.find_frames(address.checked_sub(base + 1)? as u64).skip_all_loads().ok()?;
            Some(std::iter::from_fn(move || frames.next().ok()?))
        });
        let places: Vec<_> =
            frames.flatten().filter_map(|frame| frame.location.and_then(|at| at.file.zip(at.line))).collect();
        // nvcc's stub for a launch is called by a function that stands at the kernel's own line.
        let launcher = places.iter().rposition(|(file, _)| file.ends_with(".stub.c")).map_or(0, |stub| stub + 2);
        places.into_iter().skip(launcher).find_map(|(file, line)| Place::own(file, line))
    }

    /// Such as " at solution.cu:12", or nothing.
    pub fn at(&self) -> String {
        self.place().map(|place| format!(" at {place}")).unwrap_or_default()
    }
}
