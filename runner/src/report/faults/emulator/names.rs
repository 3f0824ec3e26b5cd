//! The phrases that name threads, memory and lines within the emulator's findings.

use crate::lines::Place;
use crate::outcome::faults::emulator::{
    Accessor, Coordinates, MemoryName, MemoryOperation, ThreadId, WorkName,
};

/// How the names start that Numba makes up for its arrays in shared memory.
const NUMBA_SHARED_ARRAY: &str = "_cudapy_smem";

/// Gives " at solution.cu:12", or nothing if the line is unknown.
pub fn at(place: &Option<Place>) -> String {
    match place {
        Some(place) => format!(" at {place}"),
        None => String::new(),
    }
}

/// Names a thread, as in "thread (1, 2) of block 3".
pub fn thread_name(id: &ThreadId) -> String {
    let thread = coordinates(id.thread);
    let block = coordinates(id.block);
    format!("thread {thread} of block {block}")
}

fn coordinates(coordinates: Coordinates) -> String {
    match coordinates {
        Coordinates::X(x) => x.to_string(),
        Coordinates::Xy(x, y) => format!("({x}, {y})"),
        Coordinates::Xyz(x, y, z) => format!("({x}, {y}, {z})"),
    }
}

/// Names whoever made an access, as the subject of a sentence. A thread goes by its kernel.
pub fn accessor_name(accessor: &Accessor) -> String {
    match accessor {
        Accessor::Thread(thread) => format!("`{}`", thread.kernel),
        Accessor::Call { function } => function.clone(),
        Accessor::Host => "host code".to_owned(),
    }
}

/// The verb for what an access does.
pub fn verb(operation: MemoryOperation) -> &'static str {
    match operation {
        MemoryOperation::Read => "reads",
        MemoryOperation::Write => "writes",
        MemoryOperation::AtomicUpdate => "atomically updates",
        MemoryOperation::Free => "frees",
    }
}

/// Names a stretch of memory, as the object of a sentence.
pub fn memory_name(memory: &MemoryName) -> String {
    match memory {
        MemoryName::Variable { name } => format!("`{name}`"),
        MemoryName::Allocated { function, place } => {
            format!("the memory from {function}{}", at(place))
        }
        MemoryName::Pinned { place } => format!("the pinned memory allocated{}", at(place)),
        MemoryName::Tensor { place } => format!("the tensor made{}", at(place)),
        MemoryName::KernelMalloc { kernel } => format!("the memory from malloc in `{kernel}`"),
        MemoryName::GridBarrier => "the grid's barrier".to_owned(),
        MemoryName::Shared { name } if name.starts_with(NUMBA_SHARED_ARRAY) => {
            "a `cuda.shared.array`".to_owned()
        }
        MemoryName::Shared { name } => format!("`{name}` in shared memory"),
        MemoryName::DynamicShared { name, bytes } if name.is_empty() => {
            format!("the {bytes} bytes of shared memory that the launch asked for")
        }
        MemoryName::DynamicShared { name, bytes } => {
            format!("`{name}`, the {bytes} bytes of shared memory that the launch asked for")
        }
        MemoryName::ReservedShared => "`the driver's part` in shared memory".to_owned(),
        MemoryName::Local => "its local variables".to_owned(),
        MemoryName::Parameters => "its parameters".to_owned(),
    }
}

/// Names a launch or a call that was queued on a stream.
pub fn work_name(work: &WorkName) -> String {
    match work {
        WorkName::Launch { kernel } => format!("the launch of `{kernel}`"),
        WorkName::Call { function } => function.clone(),
    }
}
