//! Which libraries a worker has loaded, and which of their functions the submission has called.
//! Both are read from outside, at no cost to a call.

use std::error::Error;
use std::fs;
use std::ops::Range;
use std::path::Path;

use object::{Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

use super::memory::WorkerMemory;
use crate::machine::folders::name_of;
use crate::machine::users;

/// The shared libraries that a submission has used so far.
#[derive(Default)]
pub struct LibraryUse {
    /// The names of the files that the worker has mapped.
    pub loaded: Vec<String>,
    /// The functions of other libraries that the submission has called.
    pub called: Vec<String>,
}

/// A part of a file that a process has mapped.
#[derive(Debug, PartialEq)]
struct FileMapping {
    addresses: Range<usize>,
    file_name: String,
}

impl LibraryUse {
    /// What the worker with this `memory` has used, whose submission was built into `library`.
    pub(super) fn read(memory: WorkerMemory, library: &Path) -> Self {
        let mappings = file_mappings(memory);
        let called = called_functions(memory, library, &mappings).unwrap_or_else(|error| {
            tracing::debug!("cannot tell which functions a submission called: {error}");
            Vec::new()
        });
        let loaded = mappings.into_iter().map(|mapping| mapping.file_name);
        Self {
            loaded: loaded.collect(),
            called,
        }
    }
}

impl FileMapping {
    /// Parses a line of `/proc/PID/maps`. A mapping of no file gives `None`.
    fn parse(line: &str) -> Option<Self> {
        let (addresses, _) = line.split_once(' ')?;
        let (start, end) = addresses.split_once('-')?;
        let start = usize::from_str_radix(start, 16).ok()?;
        let end = usize::from_str_radix(end, 16).ok()?;
        let (_, file_name) = line.rsplit_once('/')?;
        Some(Self {
            addresses: start..end,
            file_name: file_name.trim_end_matches(" (deleted)").into(),
        })
    }
}

fn file_mappings(memory: WorkerMemory) -> Vec<FileMapping> {
    let path = format!("/proc/{}/maps", memory.pid.as_raw_pid());
    match users::with_access_to(memory.pid, || fs::read(&path)) {
        Ok(maps) => String::from_utf8_lossy(&maps)
            .lines()
            .filter_map(FileMapping::parse)
            .collect(),
        Err(error) => {
            tracing::debug!("cannot read {path}, so no library counts as loaded: {error}");
            Vec::new()
        }
    }
}

/// The addresses from the first mapping of `library` to its last.
fn addresses_of(library: &Path, mappings: &[FileMapping]) -> Option<Range<usize>> {
    let name = name_of(library);
    let is_of_library = |mapping: &&FileMapping| mapping.file_name == name;
    let first = mappings.iter().find(is_of_library)?;
    let last = mappings.iter().rfind(is_of_library)?;
    Some(first.addresses.start..last.addresses.end)
}

/// The dynamic loader binds an imported function at its first call. Until then the function's slot
/// in the global offset table points back into the library, so a slot that points elsewhere shows
/// a call.
fn called_functions(
    memory: WorkerMemory,
    library: &Path,
    mappings: &[FileMapping],
) -> Result<Vec<String>, Box<dyn Error>> {
    let own_addresses = addresses_of(library, mappings).ok_or("its library is not mapped")?;
    let bytes = fs::read(library)?;
    let file = object::File::parse(&bytes[..])?;
    let symbols = file.dynamic_symbol_table().ok_or("it has no symbols")?;
    let relocations = file.dynamic_relocations().ok_or("it has no relocations")?;

    let mut called = Vec::new();
    for (slot_offset, relocation) in relocations {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            continue;
        };
        let slot = own_addresses.start.wrapping_add(slot_offset as usize);
        let mut target = [0; size_of::<usize>()];
        if let Err(error) = memory.read(slot, &mut target) {
            tracing::debug!("skipping an import whose slot cannot be read: {error}");
            continue;
        }
        if own_addresses.contains(&usize::from_ne_bytes(target)) {
            continue;
        }
        let symbol = symbols.symbol_by_index(index);
        match symbol.and_then(|symbol| symbol.name()) {
            Ok(name) => called.push(name.to_owned()),
            Err(error) => tracing::debug!("skipping an import with no readable name: {error}"),
        }
    }
    Ok(called)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mappings_of_files_are_kept() {
        let mapping = |file_name: &str| FileMapping {
            addresses: 0x7f00..0x7f80,
            file_name: file_name.into(),
        };
        let table = [
            ("/usr/lib/libm.so.6", Some(mapping("libm.so.6"))),
            ("/tmp/a b/own.so (deleted)", Some(mapping("own.so"))),
            ("[heap]", None),
            ("", None),
        ];
        for (path, expected) in table {
            let line = format!("7f00-7f80 r-xp 00000000 08:01 42    {path}");
            assert_eq!(FileMapping::parse(&line), expected);
        }
    }
}
