//! From addresses in a built library to lines of the submission's own source.

use std::fmt;

use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian};
use object::{Object, ObjectSection};

/// What the folder that a submission is compiled in must be called. It tells its files from the toolkit's.
pub const SOURCE_FOLDER: &str = "runner-sources";

/// The frames of a trace. Thrust's calls are deep.
pub const DEPTH: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl Place {
    /// `None` in a library's header, the runner's glue or nvcc's.
    pub fn own(path: &str, line: u32) -> Option<Self> {
        let file = path
            .rsplit_once(SOURCE_FOLDER)?
            .1
            .strip_prefix('/')?
            .trim_start_matches("./");
        (line > 0 && !file.starts_with("runner_") && !file.starts_with("../")).then(|| Self {
            file: file.into(),
            line,
        })
    }

    /// The innermost line in the submission's own files. `returns` are return addresses, innermost
    /// first, counted from the library's start.
    pub fn in_library(bytes: &[u8], returns: impl Iterator<Item = usize>) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let section = |name| {
            file.section_by_name(name)
                .and_then(|section| section.data().ok())
                .unwrap_or_default()
        };
        let dwarf =
            Dwarf::load(|id| Ok::<_, ()>(EndianSlice::new(section(id.name()), NativeEndian)))
                .ok()?;
        let lines = addr2line::Context::from_dwarf(dwarf).ok()?;
        let frames = returns.filter_map(|address| {
            let mut frames = lines
                .find_frames(address.checked_sub(1)? as u64)
                .skip_all_loads()
                .ok()?;
            Some(std::iter::from_fn(move || frames.next().ok()?))
        });
        let places: Vec<_> = frames
            .flatten()
            .filter_map(|frame| frame.location.and_then(|at| at.file.zip(at.line)))
            .collect();
        // nvcc's stub for a launch is called by a function that stands at the kernel's own line.
        let launcher = places
            .iter()
            .rposition(|(file, _)| file.ends_with(".stub.c"))
            .map_or(0, |stub| stub + 2);
        places
            .into_iter()
            .skip(launcher)
            .find_map(|(file, line)| Self::own(file, line))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
