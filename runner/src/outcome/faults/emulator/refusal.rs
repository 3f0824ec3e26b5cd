//! Why CUDA refuses a launch or a call.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use crate::card::MAX_BLOCK;

/// Why CUDA refuses a launch or a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum RefusalReason {
    /// The launch has no blocks, or no threads in a block.
    EmptyLaunch(LaunchUnit),
    /// A block has more threads than the card or the kernel's `__launch_bounds__` allows.
    TooManyThreads {
        asked: u64,
        limit: u64,
        is_launch_bound: bool,
    },
    /// The block or the grid is too long along one axis.
    AxisTooLong {
        unit: LaunchUnit,
        axis: Axis,
        asked: u64,
        limit: u64,
        /// The whole grid has far more threads than any array has elements.
        exceeds_any_array: bool,
    },
    /// A block's `threads`, with `registers` each, need more registers than a block has.
    TooManyRegisters { threads: u64, registers: u64 },
    /// A block needs more bytes of shared memory than it may have.
    TooMuchSharedMemory { asked: u64, limit: u64 },
    /// A thread needs more bytes of local variables than it may have.
    TooMuchLocalMemory { asked: u64, limit: u64 },
    /// A cooperative launch has more blocks than the card holds at once.
    CooperativeGridTooLarge { blocks: u64, resident: u64 },
    /// The stream was never created, or was destroyed.
    NoSuchStream,
    /// The launch passes its arguments in one buffer, which is longer than the parameters.
    ArgumentBytes { given: u64, wanted: u64 },
    /// The module was compiled for an architecture that the card cannot run.
    OtherArchitecture { built_for: u64, card: u64 },
    /// An allocation asks for more bytes than are free.
    OutOfMemory { asked: u64, free: u64 },
    /// One side of a copy is a null pointer.
    NullPointer(CopySide),
    /// A copy's direction says that one side is on the device, and it is on the host.
    WrongDirection(CopySide),
    /// A fill was given the host's ordinary memory.
    FillOnHost,
    /// A two-dimensional copy has a pitch that is less than its width.
    PitchBelowWidth,
    /// A copy to or from a symbol names no variable on the device.
    NoSuchSymbol,
    /// A copy to or from a symbol goes past the end of the variable.
    PastEndOfSymbol,
    /// A texel has channels that CUDA does not have.
    TexelFormat,
    /// A CUDA array or a texture is empty, or too long along one axis.
    ArrayExtent,
    /// A copy goes past an edge of a CUDA array, or of a slice.
    PastEndOfArray,
    /// A texture's memory is null, or it or its pitch is not aligned.
    TextureMemory,
    /// A texture's filter or its way of reading does not suit its format.
    TextureSampling,
    /// A surface is asked for over something that is no CUDA array.
    SurfaceWithoutArray,
    /// The call is not allowed because of a stream capture.
    Capture(CaptureMistake),
    /// cuBLAS, cuFFT or cuRAND refuses a call's arguments.
    Library(LibraryRefusal),
}

impl RefusalReason {
    /// Whether another card could accept the call, since it is larger or its code is other.
    pub fn depends_on_card(&self) -> bool {
        if let Self::TooManyThreads {
            asked,
            is_launch_bound,
            ..
        } = self
        {
            return !is_launch_bound && *asked <= MAX_BLOCK[0];
        }
        matches!(
            self,
            Self::TooManyRegisters { .. }
                | Self::TooMuchSharedMemory { .. }
                | Self::CooperativeGridTooLarge { .. }
                | Self::OutOfMemory { .. }
                | Self::OtherArchitecture { .. }
        )
    }

    pub(super) fn is_alike(&self, other: &Self) -> bool {
        if let (Self::Library(one), Self::Library(another)) = (self, other) {
            return one == another || (one.is_of_layout() && another.is_of_layout());
        }
        discriminant(self) == discriminant(other)
            && self.exceeds_any_array() == other.exceeds_any_array()
    }

    fn exceeds_any_array(&self) -> bool {
        match self {
            Self::AxisTooLong {
                exceeds_any_array, ..
            } => *exceeds_any_array,
            _ => false,
        }
    }
}

/// What an extent of a launch counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum LaunchUnit {
    /// The threads of a block.
    Threads,
    /// The blocks of the grid.
    Blocks,
}

/// A dimension of a block or a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Axis {
    X,
    Y,
    Z,
}

/// What a call does that stream capture does not allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum CaptureMistake {
    /// It begins a capture of the default stream.
    OfDefaultStream,
    /// It begins a capture of a stream that is captured.
    BegunTwice,
    /// It waits for a captured stream, or for the whole device.
    Waits,
    /// It cannot be captured and may wait for the device, as `cudaMalloc` may.
    BlockingCall,
    /// It uses the default stream, which would wait for a captured one.
    UsesDefaultStream,
    /// It has the host wait for an event that was recorded in a capture.
    WaitsForCapturedEvent,
    /// It has a captured stream wait for work outside the capture.
    WaitsOutside,
    /// It has one capture wait for another.
    Merges,
    /// It goes on with a capture that an earlier mistake has spoilt.
    Invalidated,
    /// It ends a capture of a stream that is not captured.
    NotBegun,
    /// It ends a capture in another stream than that in which it began.
    EndedInOtherStream,
    /// It ends a capture on another thread than that on which it began.
    EndedOnOtherThread,
    /// It ends a capture that has work which its first stream has not waited for.
    Unjoined,
}

/// One of the two pointers of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum CopySide {
    Destination,
    Source,
}

/// What is wrong with the arguments of a call of cuBLAS, cuFFT or cuRAND. Their shims find it.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum LibraryRefusal {
    NullHandle,
    /// `alpha` or `beta` is a null pointer.
    NullScalar,
    NullPointer,
    /// A value is none of those of its enumeration.
    UnknownConstant,
    NegativeSize,
    /// A size or a batch is less than 1, in a call that needs something to do.
    EmptyWork,
    Misaligned,
    ZeroIncrement,
    LdaTooSmall,
    LdbTooSmall,
    LdcTooSmall,
    /// `cublasSetMatrix` or one of its relatives has a size or a step that is too small.
    BadCopy,
    /// The call is asked to move the elements of a matrix within it.
    RearrangesInPlace,
    UnsupportedTypes,
    /// cuBLASLt has no product with these orders of rows and columns.
    UnsupportedOrder,
    /// cuBLASLt's layouts do not make a product.
    ShapesDiffer,
    /// A leading dimension of cuBLASLt's is too small.
    LayoutTooTight,
    AttributeSize,
    NoSuchAlgorithm,
    /// The arrays that are set for an epilogue are not those that it uses.
    EpilogueArrays,
    NoSuchPlan,
    PlanMadeTwice,
    BadRank,
    BadEmbedding,
    NoWorkArea,
    /// cuRAND is asked for an odd number of normal values.
    OddCount,
    NeedsQuasirandom,
}

impl LibraryRefusal {
    /// Whether a leading dimension may be to blame, which has one fix whichever it is.
    fn is_of_layout(self) -> bool {
        matches!(
            self,
            Self::LdaTooSmall
                | Self::LdbTooSmall
                | Self::LdcTooSmall
                | Self::BadCopy
                | Self::LayoutTooTight
        )
    }
}
