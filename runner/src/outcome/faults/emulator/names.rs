//! How an emulator's fault names threads, memory and work on a stream.

use serde::{Deserialize, Serialize};

use crate::lines::Place;

/// The index of a thread or a block, with as many coordinates as its launch has dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Coordinates {
    X(u64),
    Xy(u64, u64),
    Xyz(u64, u64, u64),
}

/// One thread of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct ThreadId {
    /// The thread's `threadIdx`.
    pub thread: Coordinates,
    /// The thread's `blockIdx`.
    pub block: Coordinates,
}

/// One thread of a launch, with the kernel that it runs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct KernelThread {
    /// The kernel's name, as its source has it.
    pub kernel: String,
    pub id: ThreadId,
}

/// Who made a memory access.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Accessor {
    /// A thread of a kernel.
    Thread(KernelThread),
    /// A function of CUDA or cuBLAS, such as `cudaMemcpy`.
    Call { function: String },
    /// The submission's own code on the host.
    Host,
}

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum MemoryOperation {
    Read,
    Write,
    AtomicUpdate,
    Free,
}

/// A stretch of memory, in terms that the author of the submission knows it by.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum MemoryName {
    /// An array of the task's, or a variable in global or constant memory.
    Variable { name: String },
    /// What a function such as `cudaMalloc` allocated or registered.
    Allocated {
        function: String,
        place: Option<Place>,
    },
    /// Pinned memory. It names no function, because the toolkit's header turns `cudaMallocHost`
    /// into `cudaHostAlloc`, which the student never wrote.
    Pinned { place: Option<Place> },
    /// A tensor that PyTorch allocated.
    Tensor { place: Option<Place> },
    /// What `malloc` gave a thread of this kernel.
    KernelMalloc { kernel: String },
    /// The counter behind `grid.sync()`.
    GridBarrier,
    /// A `__shared__` variable.
    Shared { name: String },
    /// An `extern __shared__` array, with the size that the launch gave it.
    DynamicShared { name: String, bytes: u64 },
    /// The shared memory that the driver keeps in each block.
    ReservedShared,
    /// A thread's stack.
    Local,
    /// A kernel's parameters.
    Parameters,
}

/// A piece of work that was queued on a stream.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum WorkName {
    /// A launch of this kernel.
    Launch { kernel: String },
    /// A copy, a fill or a call of cuBLAS.
    Call { function: String },
}
