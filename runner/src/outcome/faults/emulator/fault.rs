//! The emulator's faults, the kind of finding that each makes, and which of them are alike.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use super::details::{
    BadAddress, DataRace, Feature, SyncPoint, UninitialisedUse, ValueOrigin, WaitingThread,
};
use super::names::{Accessor, KernelThread, MemoryName, MemoryOperation, ThreadId, WorkName};
use super::refusal::RefusalReason;
use crate::lines::Place;
use crate::verdict::Kind;

/// What the emulator finds in a running program.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum EmulatorFault {
    /// An access is to an address that it may not use.
    BadAccess {
        accessor: Accessor,
        operation: MemoryOperation,
        address: BadAddress,
    },
    /// An access starts at an `offset` that is no multiple of its `alignment`.
    Misaligned {
        accessor: Accessor,
        operation: MemoryOperation,
        memory: MemoryName,
        offset: i64,
        alignment: u64,
    },
    /// A call frees memory that was already freed.
    DoubleFree {
        function: String,
        memory: MemoryName,
        freed_at: Option<Place>,
    },
    /// A call uses a handle that was destroyed, or never created.
    DeadHandle { function: String },
    /// Host code follows a pointer to the device's memory.
    HostDereference {
        operation: MemoryOperation,
        memory: MemoryName,
        offset: u64,
    },
    /// Host code passes CUDA's memory to `free` or `delete`.
    HostFree { memory: MemoryName },

    /// Two threads of one launch race.
    DataRace(Box<DataRace>),
    /// An access races with a launch or a copy that nothing has waited for.
    UnfinishedWork {
        accessor: Accessor,
        operation: MemoryOperation,
        memory: MemoryName,
        work: WorkName,
        work_place: Option<Place>,
    },
    /// A thread reads what an asynchronous copy has not been waited for to write.
    CopyNotAwaited {
        thread: KernelThread,
        memory: MemoryName,
    },
    /// Work uses memory from `cudaMallocAsync`, and has not waited for that call's stream.
    UsedBeforeAllocation { work: WorkName, memory: MemoryName },
    /// A thread waits for others that will never come.
    DivergentSync {
        thread: KernelThread,
        point: SyncPoint,
        elsewhere: Option<WaitingThread>,
    },
    /// A thread passes a barrier that another thread of its block exited before.
    ExitBeforeBarrier {
        thread: KernelThread,
        exited: ThreadId,
    },

    /// A thread's branch or address depends on an uninitialised value.
    UsesUninitialised {
        thread: KernelThread,
        usage: UninitialisedUse,
        origin: Box<ValueOrigin>,
    },
    /// Something computed from an uninitialised value reaches the host.
    UninitialisedResult { origin: Box<ValueOrigin> },
    /// Bytes that nothing wrote reach the host.
    UnwrittenResult {
        memory: MemoryName,
        unwritten_bytes: u64,
        copied_bytes: u64,
        first_offset: u64,
        /// The addresses of blocks that did not run show this.
        is_by_addresses: bool,
    },
    /// The answer is right only if this managed memory starts as zeros.
    UnclearedManagedMemory { memory: MemoryName },

    /// A thread jumps or calls through an address that is no code.
    BadJump { thread: KernelThread },
    /// A thread's calls overflow its stack.
    StackOverflow { thread: KernelThread, depth: usize },
    /// An `assert` in a kernel fails.
    FailedAssertion {
        thread: KernelThread,
        condition: String,
    },
    /// A thread uses a texture or a surface object that was destroyed, or never created.
    DeadTexture { thread: KernelThread },
    /// A thread accesses a surface of `size` at `position`, which is outside it or misaligned.
    /// Both have their x in bytes.
    OutsideSurface {
        thread: KernelThread,
        operation: MemoryOperation,
        position: [i64; 3],
        size: [u64; 3],
    },
    /// A thread runs into a `trap` instruction.
    Trap { thread: KernelThread },

    /// A kernel shuffles by a whole warp or more.
    ShuffleTooFar { kernel: String, distance: u32 },
    /// A thread shuffles from the lane `absent`, which takes no part.
    ShuffleFromAbsentLane { thread: KernelThread, absent: usize },
    /// A kernel has two `extern __shared__` arrays, which are the same memory.
    AliasedSharedArrays {
        kernel: String,
        first: String,
        second: String,
    },
    /// A launch passes fewer bytes of arguments than the kernel's parameters take.
    ShortArguments {
        kernel: String,
        given: u64,
        wanted: u64,
    },

    /// One block used up most of the call's steps by itself.
    EndlessBlock { thread: KernelThread, steps: u64 },
    /// A thread has come back to a state that it had before, and no memory has changed since.
    EndlessLoop { thread: KernelThread },
    /// The `resident` blocks that the card holds all wait for others of the `blocks`.
    Deadlock {
        thread: KernelThread,
        blocks: u64,
        resident: u64,
    },
    /// Host code used up the call's steps on this many launches and copies.
    EndlessHostLoop { launches_and_copies: u64 },

    /// CUDA refuses a launch, which therefore never runs.
    LaunchRefused {
        kernel: String,
        reason: RefusalReason,
    },
    /// CUDA or cuBLAS refuses a call, which therefore does nothing.
    CallRefused {
        function: String,
        reason: RefusalReason,
    },

    /// A whole program's call returns this error, for no reason that the emulator has told.
    CallFailed { function: String, error: String },
    /// A whole program exits before it has waited for a kernel that printed.
    OutputLost { kernel: String },
    /// The program uses something that the emulator lacks.
    Unsupported(Feature),
    /// The emulator itself panicked, with this message.
    Panicked { message: String },
}

impl EmulatorFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    ///
    /// It is never [`Kind::Machine`], since a submission can forge any of these faults.
    pub fn kind(&self) -> Kind {
        match self {
            Self::BadAccess { .. }
            | Self::Misaligned { .. }
            | Self::DoubleFree { .. }
            | Self::DeadTexture { .. }
            | Self::OutsideSurface { .. }
            | Self::DeadHandle { .. } => Kind::OutOfBounds,
            Self::HostDereference { .. } | Self::HostFree { .. } => Kind::HostDereference,
            Self::DataRace(_)
            | Self::UnfinishedWork { .. }
            | Self::CopyNotAwaited { .. }
            | Self::UsedBeforeAllocation { .. }
            | Self::DivergentSync { .. }
            | Self::OutputLost { .. }
            | Self::ExitBeforeBarrier { .. } => Kind::Race,
            // That is what a GPU says of a grid that is too small.
            Self::UnwrittenResult {
                is_by_addresses: true,
                ..
            } => Kind::Unwritten,
            Self::UsesUninitialised { .. }
            | Self::UninitialisedResult { .. }
            | Self::UnclearedManagedMemory { .. }
            | Self::UnwrittenResult { .. } => Kind::Uninitialised,
            Self::BadJump { .. }
            | Self::StackOverflow { .. }
            | Self::FailedAssertion { .. }
            | Self::Trap { .. } => Kind::Crash,
            Self::ShuffleTooFar { .. }
            | Self::ShuffleFromAbsentLane { .. }
            | Self::ShortArguments { .. }
            | Self::AliasedSharedArrays { .. } => Kind::WrongValues,
            Self::EndlessBlock { .. }
            | Self::EndlessLoop { .. }
            | Self::Deadlock { .. }
            | Self::EndlessHostLoop { .. } => Kind::Timeout,
            // On a GPU that is only seen as the exception which it raises.
            Self::CallRefused {
                reason: RefusalReason::OtherArchitecture { .. },
                ..
            } => Kind::Crash,
            Self::LaunchRefused { .. } | Self::CallRefused { .. } | Self::CallFailed { .. } => {
                Kind::LaunchRefused
            }
            Self::Unsupported(_) | Self::Panicked { .. } => Kind::Unsupported,
        }
    }

    /// Whether both faults have the same fix, though their names and numbers may differ.
    pub fn is_alike(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::BadAccess { address: one, .. }, Self::BadAccess { address: other, .. }) => {
                one.is_alike(other)
            }
            (Self::DataRace(one), Self::DataRace(other)) => one.pattern() == other.pattern(),
            (Self::DivergentSync { point: one, .. }, Self::DivergentSync { point: other, .. }) => {
                one == other
            }
            (
                Self::UsesUninitialised { origin: one, .. }
                | Self::UninitialisedResult { origin: one },
                Self::UsesUninitialised { origin: other, .. }
                | Self::UninitialisedResult { origin: other },
            ) => discriminant(&**one) == discriminant(&**other),
            (
                Self::LaunchRefused { reason: one, .. } | Self::CallRefused { reason: one, .. },
                Self::LaunchRefused { reason: other, .. } | Self::CallRefused { reason: other, .. },
            ) => one.is_alike(other),
            _ => discriminant(self) == discriminant(other),
        }
    }
}

/// A call of CUDA or cuBLAS that returned an error. It is no fault by itself, but may explain one.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct FailedCall {
    pub function: String,
    pub place: Option<Place>,
    /// The error's name, such as `cudaErrorInvalidValue`.
    pub error: String,
}
