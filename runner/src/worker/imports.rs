//! Which libraries a worker has loaded, and which of their functions the submission has called.
//! Both are read from outside, at no cost to a call.

use std::fs;
use std::ops::Range;
use std::path::Path;

use object::{Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

use super::WorkerMemory;
use crate::machine::folders::name_of;

#[derive(Default)]
pub struct LibraryUse {
    /// File names.
    pub loaded: Vec<String>,
    pub called: Vec<String>,
}

fn mapping(line: &str) -> Option<(Range<usize>, String)> {
    let (start, end) = line.split_once(' ')?.0.split_once('-')?;
    let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).ok());
    Some((
        start?..end?,
        line.rsplit_once('/')?
            .1
            .trim_end_matches(" (deleted)")
            .into(),
    ))
}

pub fn of(memory: WorkerMemory, library: &Path) -> LibraryUse {
    let maps = fs::read(format!("/proc/{}/maps", memory.0.as_raw_pid())).unwrap_or_default();
    let mappings: Vec<_> = String::from_utf8_lossy(&maps)
        .lines()
        .filter_map(mapping)
        .collect();
    let own = mappings
        .iter()
        .filter(|(_, name)| *name == name_of(library))
        .map(|(range, _)| range.clone());
    let called = own
        .reduce(|first, last| first.start..last.end)
        .and_then(|own| called(memory, library, own));
    LibraryUse {
        called: called.unwrap_or_default(),
        loaded: mappings.into_iter().map(|(_, name)| name).collect(),
    }
}

/// The loader binds a function at its first call. Until then its slot points back into the library.
fn called(memory: WorkerMemory, library: &Path, own: Range<usize>) -> Option<Vec<String>> {
    let bytes = fs::read(library).ok()?;
    let file = object::File::parse(&bytes[..]).ok()?;
    let symbols = file.dynamic_symbol_table()?;
    let bound = file
        .dynamic_relocations()?
        .filter_map(|(slot, relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else {
                return None;
            };
            let mut target = [0; size_of::<usize>()];
            memory
                .read(own.start.wrapping_add(slot as usize), &mut target)
                .ok()?;
            let name = symbols.symbol_by_index(index).ok()?.name().ok()?;
            (!own.contains(&usize::from_ne_bytes(target))).then(|| name.to_owned())
        });
    Some(bound.collect())
}
