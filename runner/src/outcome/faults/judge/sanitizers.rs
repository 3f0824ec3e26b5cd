//! What AddressSanitizer and compute-sanitizer report.

use crate::verdict::Kind;

/// An access of host code that AddressSanitizer stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostAccess {
    /// Whether the access is a write, and not a read.
    pub is_write: bool,
    /// The number of bytes, as the report spells it.
    pub size: String,
    /// Where the access went.
    pub region: HostRegion,
    /// Where it lies beside an allocation, in the report's words, such as "0 bytes after 40-byte".
    pub position: Option<String>,
}

/// Where a stray access of host code went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostRegion {
    /// Outside a vector, or another allocation on the heap.
    OutsideAllocation,
    /// Outside an array on the stack.
    OutsideLocalArray,
    /// Outside a global array.
    OutsideGlobalArray,
    /// Partly inside an array, and partly past its end.
    AcrossEndOfArray,
    /// To memory that was freed, or that has gone out of scope.
    Freed,
}

impl HostAccess {
    /// An index that is out of range has one fix, and a dangling pointer another.
    pub(super) fn is_alike(&self, other: &Self) -> bool {
        (self.region == HostRegion::Freed) == (other.region == HostRegion::Freed)
    }
}

/// One of compute-sanitizer's tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SanitizerTool {
    /// It finds accesses that are out of bounds or misaligned.
    Memcheck,
    /// It finds races in shared memory.
    Racecheck,
    /// It finds reads of global memory that nothing has written.
    Initcheck,
    /// It finds barriers that are misused.
    Synccheck,
}

impl SanitizerTool {
    /// The name that compute-sanitizer's `--tool` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Memcheck => "memcheck",
            Self::Racecheck => "racecheck",
            Self::Initcheck => "initcheck",
            Self::Synccheck => "synccheck",
        }
    }
}

/// One entry in a report of compute-sanitizer's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SanitizerEntry {
    /// The tool that wrote the report.
    pub tool: SanitizerTool,
    /// What the entry is about.
    pub problem: SanitizerProblem,
    /// The entry's first line, in the tool's words.
    pub headline: String,
    /// The next few lines.
    pub details: Vec<String>,
}

/// What an entry in a report of compute-sanitizer's is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SanitizerProblem {
    /// An access is out of bounds or misaligned.
    InvalidAccess,
    /// A kernel failed in some other way.
    KernelError,
    /// Two accesses to shared memory race.
    Hazard,
    /// Memory is read before anything has written it.
    UninitialisedRead,
    /// Not every thread that a barrier or a mask names reaches it.
    MisusedBarrier,
}

impl SanitizerProblem {
    pub(super) fn kind(self) -> Kind {
        match self {
            Self::InvalidAccess => Kind::OutOfBounds,
            Self::KernelError => Kind::Crash,
            Self::Hazard | Self::MisusedBarrier => Kind::Race,
            Self::UninitialisedRead => Kind::Uninitialised,
        }
    }
}
