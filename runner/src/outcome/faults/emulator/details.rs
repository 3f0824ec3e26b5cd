//! The evidence that the emulator's faults carry.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use super::names::{Accessor, KernelThread, MemoryName, MemoryOperation, ThreadId};
use crate::lines::Place;

/// Why an address may not be used.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum BadAddress {
    /// The access begins before an allocation's start, or ends past its end.
    Outside {
        memory: MemoryName,
        is_before_start: bool,
        overrun: Overrun,
    },
    /// The address is in or near an allocation that was freed.
    Freed {
        memory: MemoryName,
        freed_at: Option<Place>,
    },
    /// The address is a small offset from a null pointer.
    Null,
    /// The address is in the host's ordinary memory.
    OnHost,
    /// The address is near no allocation.
    Nowhere,
}

impl BadAddress {
    pub(super) fn is_alike(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Outside { overrun: one, .. }, Self::Outside { overrun: other, .. }) => {
                discriminant(one) == discriminant(other)
            }
            _ => discriminant(self) == discriminant(other),
        }
    }
}

/// Where an access lies beside the allocation that it missed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Overrun {
    /// A thread used element `index` of `count`, each of `size` bytes.
    Element { size: u64, count: u64, index: i64 },
    /// A thread used element `index` of `count`, in shared memory whose size the launch gave.
    DynamicSharedElement { size: u64, count: u64, index: i64 },
    /// A call or the host used `length` bytes from `offset` on, and there are `allocated`.
    Bytes {
        allocated: u64,
        length: u64,
        offset: i64,
    },
}

/// Two accesses by threads of one launch to one place, which nothing puts in order.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct DataRace {
    /// The thread that the emulator ran second. The finding stands at its line.
    pub thread: KernelThread,
    pub operation: MemoryOperation,
    /// The thread that the emulator ran first.
    pub earlier_thread: ThreadId,
    pub earlier_operation: MemoryOperation,
    pub earlier_place: Option<Place>,
    pub memory: MemoryName,
    /// The index in `memory`, counted in elements of the second access's size.
    pub element: u64,
    pub scope: RaceScope,
    /// Both accesses are stores that are neither volatile nor atomic.
    pub are_plain_stores: bool,
    /// Both accesses are atomic, but one only among the threads of its block.
    pub are_atomics: bool,
    /// Both accesses were written on the same line.
    pub is_on_one_line: bool,
    /// The second access stored the value that was already there.
    pub changes_nothing: bool,
}

/// How far apart the two threads of a data race are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum RaceScope {
    /// The threads are in one warp.
    Lanes,
    /// The threads are in different warps of one block.
    Warps,
    /// The threads are in different blocks.
    Blocks,
}

/// The mistake that a data race most likely comes from. Each has a fix of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RacePattern {
    /// Several threads store the same value.
    RedundantStore,
    /// Two blocks store to one element.
    OverlappingBlocks,
    /// Two blocks use atomics that hold only within a block.
    BlockScopedAtomics,
    /// One block relies on what another does.
    UnorderedBlocks,
    /// Two warps lack a `__syncthreads()`, or an atomic if both are on one line.
    MissingBarrier { is_on_one_line: bool },
    /// Two lanes lack a `__syncwarp()`, or an atomic if both are on one line.
    MissingWarpSync { is_on_one_line: bool },
}

impl DataRace {
    /// The mistake that this race most likely comes from.
    pub fn pattern(&self) -> RacePattern {
        if self.changes_nothing {
            return RacePattern::RedundantStore;
        }
        let is_on_one_line = self.is_on_one_line;
        match self.scope {
            RaceScope::Blocks if self.are_plain_stores => RacePattern::OverlappingBlocks,
            RaceScope::Blocks if self.are_atomics => RacePattern::BlockScopedAtomics,
            RaceScope::Blocks => RacePattern::UnorderedBlocks,
            RaceScope::Warps => RacePattern::MissingBarrier { is_on_one_line },
            RaceScope::Lanes => RacePattern::MissingWarpSync { is_on_one_line },
        }
    }
}

/// A kind of instruction at which threads wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum SyncPoint {
    /// A block's barrier, such as `__syncthreads()`.
    Barrier,
    /// A warp's `_sync` call, such as a shuffle or a vote.
    WarpSync,
    /// A `wmma` call, which takes a whole warp.
    Wmma,
}

/// A thread that waits somewhere else than where others wait for it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct WaitingThread {
    pub id: ThreadId,
    pub place: Option<Place>,
}

/// How an uninitialised value came to matter in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum UninitialisedUse {
    Branch,
    Address,
}

/// Where an uninitialised value came from.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum ValueOrigin {
    /// The value is that of a variable which was never set.
    UnsetVariable,
    /// The value was read from a byte that nothing had written.
    UnwrittenMemory {
        reader: Accessor,
        place: Option<Place>,
        memory: MemoryName,
        offset: u64,
    },
}

impl ValueOrigin {
    /// The line that read the value, if it is known.
    pub fn place(&self) -> Option<Place> {
        match self {
            Self::UnsetVariable => None,
            Self::UnwrittenMemory { place, .. } => place.clone(),
        }
    }
}

/// Something that CUDA has and the emulator lacks.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Feature {
    /// Running a build whose PTX is missing or compressed.
    BuildWithoutPtx,
    /// A form of a PTX directive outside any function.
    Directive { name: String },
    /// A form of a PTX statement in a function.
    Statement { first_word: String },
    /// A PTX instruction, perhaps only because of a name among its operands.
    Instruction {
        opcode: String,
        unknown_operand: Option<String>,
    },
    /// A function that a kernel calls and the PTX does not define.
    DeviceFunction { name: String },
    /// A kernel that is launched and that the PTX does not define.
    KernelCode { kernel: String },
    /// A function of CUDA's libraries on the host.
    HostFunction { name: String },
    /// An attribute of `cudaDeviceGetAttribute`.
    DeviceAttribute { number: i32 },
    /// Texels that are compressed, in sRGB or in planes, and views of textures.
    TexelFormat,
    /// Cubemaps, mipmaps and sparse CUDA arrays.
    ArrayKind,
    /// `cudaMemset3D` of parts of slices, and `cudaMemcpy3D` between an array and a pointer that
    /// has an offset along x.
    PartOfVolume,
    /// A kernel node whose arguments are packed in one buffer.
    PackedArguments,
    /// A memory pool on the host.
    PoolOutsideDevice,
    /// `cudaDeviceReset` while the task's own arrays are on the device.
    ResetWithArrays,
    /// A kernel that spins on a flag which host code is to set after the launch.
    WaitingForHost,
    /// A kernel that spins on a flag which later work on another stream may set.
    WaitingForOtherStream,
    /// More launches from one grid than may be pending, of which a GPU refuses some or none.
    PendingLaunches { limit: u64 },
    /// `cudaMemsetAsync` in a kernel, with a value other than 0.
    FillInKernel,
    /// Thread block clusters.
    Clusters,
    /// Hopper's bulk copies, and the tensor maps that describe them.
    TensorMemoryAccelerator,
    /// Hopper's `wgmma`.
    WarpgroupMultiplication,
    /// cuBLAS on integer, complex and 8-bit types.
    BlasElementType,
    /// A transform with a size of 0, which cuFFT plans without saying what it does.
    EmptyFft,
    /// A part of a Python package, such as `torch.cuda.graph`, in the words of the package's hook.
    PackagePart { description: String },
    /// A constant of one of a library's enumerations, such as a generator of cuRAND's.
    LibraryOption { name: String },
    /// The same, for a constant of which only the enumeration and the value are known.
    LibraryValue { enumeration: String, value: i32 },
}
