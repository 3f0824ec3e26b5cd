//! Renames a file in all the places that an emulator's fault mentions.

use super::details::{BadAddress, ValueOrigin};
use super::fault::{EmulatorFault, FailedCall};
use super::names::MemoryName;
use crate::lines::Place;

/// A file that was built under one name, and that its author knows by another.
struct FileRenaming<'a> {
    from: &'a str,
    to: &'a str,
}

impl FileRenaming<'_> {
    fn place(&self, place: &mut Option<Place>) {
        if let Some(place) = place
            && place.file == self.from
        {
            place.file = self.to.to_owned();
        }
    }

    fn memory(&self, memory: &mut MemoryName) {
        if let MemoryName::Allocated { place, .. }
        | MemoryName::Pinned { place }
        | MemoryName::Tensor { place } = memory
        {
            self.place(place);
        }
    }

    fn address(&self, address: &mut BadAddress) {
        match address {
            BadAddress::Outside { memory, .. } => self.memory(memory),
            BadAddress::Freed { memory, freed_at } => {
                self.memory(memory);
                self.place(freed_at);
            }
            BadAddress::Null | BadAddress::OnHost | BadAddress::Nowhere => {}
        }
    }

    fn origin(&self, origin: &mut ValueOrigin) {
        match origin {
            ValueOrigin::UnwrittenMemory { place, memory, .. } => {
                self.place(place);
                self.memory(memory);
            }
            ValueOrigin::UnsetVariable => {}
        }
    }
}

impl EmulatorFault {
    /// Has every line that the fault mentions in the file `from` be in the file `to`.
    pub fn rename_file(&mut self, from: &str, to: &str) {
        let rename = FileRenaming { from, to };
        match self {
            Self::BadAccess { address, .. } => rename.address(address),
            Self::Misaligned { memory, .. }
            | Self::HostDereference { memory, .. }
            | Self::HostFree { memory }
            | Self::CopyNotAwaited { memory, .. }
            | Self::UnclearedManagedMemory { memory }
            | Self::UsedBeforeAllocation { memory, .. }
            | Self::UnwrittenResult { memory, .. } => rename.memory(memory),
            Self::DoubleFree {
                memory,
                freed_at: place,
                ..
            }
            | Self::UnfinishedWork {
                memory,
                work_place: place,
                ..
            } => {
                rename.memory(memory);
                rename.place(place);
            }
            Self::DataRace(race) => {
                rename.memory(&mut race.memory);
                rename.place(&mut race.earlier_place);
            }
            Self::DivergentSync {
                elsewhere: Some(waiting),
                ..
            } => rename.place(&mut waiting.place),
            Self::UsesUninitialised { origin, .. } | Self::UninitialisedResult { origin } => {
                rename.origin(origin);
            }
            _ => {}
        }
    }
}

impl FailedCall {
    /// Has the call's line be in the file `to`, if it is in the file `from`.
    pub fn rename_file(&mut self, from: &str, to: &str) {
        FileRenaming { from, to }.place(&mut self.place);
    }
}
