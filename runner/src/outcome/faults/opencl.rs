//! What the OpenCL shim and Oclgrind find in a running program.
//!
//! These values come from files that the submission can write too. So their names and numbers are
//! untrusted, and none of them blames the machine.

use std::mem::discriminant;
use std::time::Duration;

use serde::Deserialize;

use crate::lines::Place;
use crate::verdict::Kind;

/// What the OpenCL shim and Oclgrind find in a running program.
#[derive(Clone, Debug, PartialEq)]
pub enum OpenClFault {
    /// The OpenCL compiler refused a program, with these first errors.
    KernelDoesNotBuild { errors: Vec<String> },
    /// A call returned an error, and so did nothing.
    Refused(RefusedCall),
    /// A call that waited for the GPU returned the error of a kernel that the GPU had stopped.
    KernelStopped(RefusedCall),
    /// Oclgrind saw a kernel do something that is undefined.
    Hazard(Box<Hazard>),
    /// Oclgrind had not finished a call after this time.
    Unfinished { limit: Duration },
    /// Oclgrind cannot judge the program.
    BeyondOclgrind(OclgrindLimit),
}

/// A call of OpenCL's that returned an error.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct RefusedCall {
    pub function: String,
    /// The error, as a `cl_int`.
    pub code: i32,
    /// What the call should have launched, if it is a launch.
    pub launch: Option<NdRange>,
}

/// A launch's kernel and its sizes along each dimension.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct NdRange {
    pub kernel: String,
    pub global: Vec<u64>,
    /// This is empty if the launch leaves the size of a work-group to the driver.
    pub local: Vec<u64>,
}

/// Something undefined that a kernel did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub kind: HazardKind,
    pub kernel: String,
    /// The access at whose line the finding stands, and then the other one of a race.
    pub accesses: Vec<KernelAccess>,
}

/// One work-item's part in a hazard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelAccess {
    /// The work-item's global id, as in `(127,0,0)`.
    pub work_item: Option<String>,
    /// The line of the submission's files that holds the kernel's text, if one was found.
    pub place: Option<Place>,
    /// The line of the kernel, as Oclgrind quotes it.
    pub text: Option<String>,
}

/// The things that Oclgrind reports of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HazardKind {
    /// An access lies outside its buffer or array, `offset` bytes from the start.
    Overrun {
        is_write: bool,
        space: AddressSpace,
        offset: i64,
    },
    /// An access is at an address that is no multiple of its size.
    Misaligned,
    /// A kernel writes a buffer that is `CL_MEM_READ_ONLY`, or reads one that is write-only.
    AgainstBufferFlags { is_write: bool },
    /// Nothing orders the accesses of two work-items to one place. Two writes of the same value
    /// are not reported.
    Race {
        are_both_writes: bool,
        space: AddressSpace,
    },
    /// Only part of a work-group comes to a barrier.
    DivergentBarrier,
    /// A kernel stores something that it computed from an uninitialised value.
    StoresUninitialised(AddressSpace),
    /// An address or an index depends on an uninitialised value.
    UninitialisedAddress,
    /// A branch depends on an uninitialised value.
    UninitialisedBranch,
}

/// One of OpenCL's kinds of memory. Constant memory counts as global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    Global,
    Local,
    Private,
}

/// Why Oclgrind cannot judge a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OclgrindLimit {
    /// Every case that counts is too large, or took too long.
    TooMuchWork,
    /// Its compiler gave this error for code or options that NVIDIA's may take.
    Compiler { error: String },
    /// It could not make this kernel ready to run.
    Kernel { name: String },
    /// It has no shared virtual memory.
    SharedVirtualMemory,
    /// Its record of each byte's accesses took the process past its limit of memory.
    Memory,
    /// It gave up on a kernel, for this reason.
    Fatal { reason: String },
    /// It crashed in a thread of its own.
    Crashed,
}

impl OpenClFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match self {
            Self::KernelDoesNotBuild { .. } => Kind::CompileError,
            Self::Refused(_) => Kind::LaunchRefused,
            Self::KernelStopped(_) => Kind::OutOfBounds,
            Self::Hazard(hazard) => hazard.kind.finding_kind(),
            Self::Unfinished { .. } => Kind::Timeout,
            Self::BeyondOclgrind(_) => Kind::Unsupported,
        }
    }

    /// Whether both faults have the same fix, though their names and numbers may differ.
    pub fn is_alike(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Refused(one), Self::Refused(other)) => one.function == other.function,
            (Self::Hazard(one), Self::Hazard(other)) => {
                discriminant(&one.kind) == discriminant(&other.kind)
            }
            _ => discriminant(self) == discriminant(other),
        }
    }

    /// Whether a broken driver could make right code fail in this way.
    pub fn may_be_drivers_doing(&self) -> bool {
        matches!(
            self,
            Self::KernelDoesNotBuild { .. } | Self::Refused(_) | Self::KernelStopped(_)
        )
    }

    /// Gives the source file `from` the name `to`, wherever this fault names it.
    pub fn rename_file(&mut self, from: &str, to: &str) {
        let Self::Hazard(hazard) = self else {
            return;
        };
        for access in &mut hazard.accesses {
            if let Some(place) = &mut access.place
                && place.file == from
            {
                to.clone_into(&mut place.file);
            }
        }
    }
}

impl HazardKind {
    fn finding_kind(self) -> Kind {
        match self {
            Self::Overrun { .. } | Self::Misaligned | Self::AgainstBufferFlags { .. } => {
                Kind::OutOfBounds
            }
            Self::Race { .. } | Self::DivergentBarrier => Kind::Race,
            Self::StoresUninitialised(_)
            | Self::UninitialisedAddress
            | Self::UninitialisedBranch => Kind::Uninitialised,
        }
    }
}
