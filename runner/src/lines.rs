//! Finds the line of the submission's own source that an address in a built library belongs to.

use std::convert::Infallible;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use addr2line::Context;
use addr2line::gimli::{self, Dwarf, EndianSlice, NativeEndian, SectionId};
use object::{Object, ObjectSection};
use serde::{Deserialize, Serialize};

/// The name of the folder that a submission is compiled in. It tells the submission's files from
/// the toolkit's.
pub const SOURCE_FOLDER: &str = "runner-sources";

/// How many frames a stack trace keeps. Thrust's calls are deep.
pub const TRACE_DEPTH: usize = 24;

/// A line of one of the submission's files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Place {
    /// The file's path within the submission's folder.
    pub file: String,
    pub line: u32,
}

impl Place {
    /// The place that a compiler means by `path` and `line`, if it is in the submission's own
    /// files. A library's header, the runner's glue and nvcc's generated code give `None`.
    pub fn own(path: &str, line: u32) -> Option<Self> {
        let (_, in_folder) = path.rsplit_once(SOURCE_FOLDER)?;
        let file = in_folder.strip_prefix('/')?.trim_start_matches("./");
        if line == 0 || file.starts_with("runner_") || file.starts_with("../") {
            return None;
        }
        Some(Self::new(file, line))
    }

    /// A line of the file that a compiler reached by `path`, which may be such as `a/../b.h`.
    pub fn new(path: &str, line: u32) -> Self {
        let file = match normalise(Path::new(path)) {
            Some(plain) => plain.display().to_string(),
            None => path.to_owned(),
        };
        Self { file, line }
    }

    /// The innermost line of a stack trace that is in the submission's own files.
    ///
    /// `library` is the built file. `returns` are return addresses, innermost first, counted from
    /// the library's start.
    pub fn in_library(library: &[u8], returns: impl Iterator<Item = usize>) -> Option<Self> {
        let frames = match source_frames(library, returns) {
            Ok(frames) => frames,
            Err(error) => {
                tracing::debug!("cannot read a library's lines, so none is named: {error}");
                return None;
            }
        };
        // nvcc's stub for a launch is called by a function that stands at the kernel's own line.
        // The line that launched it comes after both.
        let stub = frames
            .iter()
            .rposition(|frame| frame.path.ends_with(".stub.c"));
        let skipped = stub.map_or(0, |stub| stub + 2);
        frames
            .iter()
            .skip(skipped)
            .find_map(|frame| Self::own(&frame.path, frame.line))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// `path` without `.` and `..`, unless it leaves the folder that it is relative to.
pub fn normalise(path: &Path) -> Option<PathBuf> {
    let mut normalised = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normalised.push(name),
            Component::CurDir => {}
            Component::ParentDir => {
                if !normalised.pop() {
                    return None;
                }
            }
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(normalised)
}

/// A frame of a stack trace, in any file. An inlined call has a frame of its own.
struct SourceFrame {
    path: String,
    line: u32,
}

type DebugInformation<'a> = Context<EndianSlice<'a, NativeEndian>>;

/// The frames that have a line, innermost first.
fn source_frames(
    library: &[u8],
    returns: impl Iterator<Item = usize>,
) -> Result<Vec<SourceFrame>, Box<dyn std::error::Error>> {
    let file = object::File::parse(library)?;
    let section = |id| EndianSlice::new(section_bytes(&file, id), NativeEndian);
    let Ok(dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(section(id)));
    let information = Context::from_dwarf(dwarf)?;
    let mut frames = Vec::new();
    for address in returns {
        // The call itself ends just before the address that it returns to.
        let Some(call) = address.checked_sub(1) else {
            continue;
        };
        if let Err(error) = add_frames(&information, call as u64, &mut frames) {
            tracing::debug!("cannot find the line of {call:#x}, so it is passed over: {error}");
        }
    }
    Ok(frames)
}

/// A section that the file lacks is empty, which is what DWARF's reader expects.
fn section_bytes<'a>(file: &object::File<'a>, id: SectionId) -> &'a [u8] {
    let Some(section) = file.section_by_name(id.name()) else {
        return &[];
    };
    section.data().unwrap_or_else(|error| {
        tracing::debug!("cannot read {}, so it counts as empty: {error}", id.name());
        &[]
    })
}

fn add_frames(
    information: &DebugInformation,
    address: u64,
    frames: &mut Vec<SourceFrame>,
) -> Result<(), gimli::Error> {
    let mut found = information.find_frames(address).skip_all_loads()?;
    while let Some(frame) = found.next()? {
        if let Some(location) = frame.location
            && let Some(path) = location.file
            && let Some(line) = location.line
        {
            let path = path.to_owned();
            frames.push(SourceFrame { path, line });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_submissions_own_files_are_places() {
        let table = [
            ("/tmp/runner-sources/a.cu", 3, Some("a.cu:3")),
            ("runner-sources/./lib/a.h", 3, Some("lib/a.h:3")),
            ("runner-sources/a.cu", 0, None),
            ("runner-sources/runner_glue.cpp", 3, None),
            ("runner-sources/../toolkit/cub.h", 3, None),
            ("/usr/include/vector", 3, None),
        ];
        for (path, line, expected) in table {
            let place = Place::own(path, line).map(|place| place.to_string());
            assert_eq!(place.as_deref(), expected, "{path}");
        }
    }
}
