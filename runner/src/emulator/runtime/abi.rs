//! The types that cross between the C++ shim and Rust.
//!
//! `glue/emulator/interface.h` declares each again, with `Runner` before its name. The test in
//! `conformance` fails if the two differ. An address or a handle is a `u64` here, and a pointer to
//! `void` there.

use std::ffi::{CStr, c_char};

use crate::emulator::geometry::LaunchShape;
use crate::outcome::faults::emulator::{Feature, RefusalReason};

/// The values of `cudaError_t` that arise on this side.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CudaError {
    InvalidValue = 1,
    MemoryAllocation = 2,
    InvalidConfiguration = 9,
    InvalidSymbol = 13,
    InvalidKernelImage = 200,
    NoKernelImageForDevice = 209,
    InvalidResourceHandle = 400,
    SymbolNotFound = 500,
    LaunchOutOfResources = 701,
    HostMemoryAlreadyRegistered = 712,
    HostMemoryNotRegistered = 713,
    CooperativeLaunchTooLarge = 720,
    IllegalState = 401,
    StreamCaptureUnsupported = 900,
    StreamCaptureInvalidated = 901,
    StreamCaptureMerge = 902,
    StreamCaptureUnmatched = 903,
    StreamCaptureUnjoined = 904,
    StreamCaptureIsolation = 905,
    StreamCaptureImplicit = 906,
    CapturedEvent = 907,
    StreamCaptureWrongThread = 908,
}

/// What a function of the runtime gives.
pub type CudaResult<T = ()> = Result<T, CudaError>;

/// A string literal of the shim's or of nvcc's. Only they can make one.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct StaticText(*const c_char);

impl StaticText {
    /// The text, which is a name in C++. It is empty if it is not UTF-8.
    pub fn get(self) -> &'static str {
        // SAFETY: it is a C string in the submission's library, which is never unloaded.
        let text = unsafe { CStr::from_ptr(self.0) };
        text.to_str().unwrap_or("")
    }

    /// A function's name as the program has it, without the suffix that the toolkit's headers add.
    pub fn function_name(self) -> &'static str {
        let name = self.get().trim_end_matches("_ptds");
        name.trim_end_matches("_ptsz").trim_end_matches("_v2")
    }
}

/// A reason for a refusal that the shim finds by itself.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "the shim makes these")]
pub enum ShimRefusal {
    PitchBelowWidth,
    NoSuchSymbol,
    PastEndOfSymbol,
    TexelFormat,
    ArrayExtent,
    PastEndOfArray,
    TextureMemory,
    TextureSampling,
    SurfaceWithoutArray,
}

impl From<ShimRefusal> for RefusalReason {
    fn from(refusal: ShimRefusal) -> Self {
        match refusal {
            ShimRefusal::PitchBelowWidth => Self::PitchBelowWidth,
            ShimRefusal::NoSuchSymbol => Self::NoSuchSymbol,
            ShimRefusal::PastEndOfSymbol => Self::PastEndOfSymbol,
            ShimRefusal::TexelFormat => Self::TexelFormat,
            ShimRefusal::ArrayExtent => Self::ArrayExtent,
            ShimRefusal::PastEndOfArray => Self::PastEndOfArray,
            ShimRefusal::TextureMemory => Self::TextureMemory,
            ShimRefusal::TextureSampling => Self::TextureSampling,
            ShimRefusal::SurfaceWithoutArray => Self::SurfaceWithoutArray,
        }
    }
}

/// A feature that the shim finds to be asked for, and that the emulator lacks.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "the shim makes these")]
pub enum ShimFeature {
    TexelFormat,
    ArrayKind,
    PartOfVolume,
    PackedArguments,
    PoolOutsideDevice,
    Clusters,
    BlasElementType,
    EmptyFft,
}

impl From<ShimFeature> for Feature {
    fn from(feature: ShimFeature) -> Self {
        match feature {
            ShimFeature::TexelFormat => Self::TexelFormat,
            ShimFeature::ArrayKind => Self::ArrayKind,
            ShimFeature::PartOfVolume => Self::PartOfVolume,
            ShimFeature::PackedArguments => Self::PackedArguments,
            ShimFeature::PoolOutsideDevice => Self::PoolOutsideDevice,
            ShimFeature::Clusters => Self::Clusters,
            ShimFeature::BlasElementType => Self::BlasElementType,
            ShimFeature::EmptyFft => Self::EmptyFft,
        }
    }
}

/// Where a `__device__` or `__constant__` variable is.
#[repr(C)]
pub struct DeviceVariable {
    pub address: u64,
    pub bytes: u64,
}

/// A launch, as the program asks for it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct LaunchRequest {
    /// The address that stands for the kernel on the host.
    pub kernel: u64,
    pub shape: LaunchShape,
    pub stream: u64,
    /// The address of an array that has the address of each argument.
    pub arguments: u64,
    /// The value of `cudaLimitDevRuntimePendingLaunchCount`.
    pub pending_launch_limit: u64,
    pub is_cooperative: bool,
    /// The program has not read the last error with `cudaGetLastError`.
    pub has_unread_error: bool,
}

/// Rows of bytes, a fixed distance apart. A plain copy has one row.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PitchedSpan {
    pub address: u64,
    /// The bytes of each row.
    pub width: u64,
    pub rows: u64,
    /// The bytes from the start of one row to the start of the next.
    pub pitch: u64,
}

impl PitchedSpan {
    /// Whether it has no byte.
    pub fn is_empty(self) -> bool {
        self.width == 0 || self.rows == 0
    }

    /// The bytes from its first to its last, gaps included. It must not be empty.
    pub fn extent(self) -> u64 {
        let last_row = (self.rows - 1).saturating_mul(self.pitch);
        last_row.saturating_add(self.width)
    }

    /// The address of each row.
    pub fn row_addresses(self) -> impl Iterator<Item = u64> {
        (0..self.rows).map(move |row| self.address + row * self.pitch)
    }
}

/// A copy between two spans with the same width and the same number of rows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CopyRequest {
    pub destination: PitchedSpan,
    pub source: PitchedSpan,
    /// Its `cudaMemcpyKind` says that the destination is on the device.
    pub claims_to_device: bool,
    /// Its `cudaMemcpyKind` says that the source is on the device.
    pub claims_from_device: bool,
    pub is_async: bool,
}

/// How a copy repeats along a third dimension.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Slices {
    pub count: u64,
    /// The bytes from the start of one slice to the start of the next.
    pub destination_pitch: u64,
    pub source_pitch: u64,
}
