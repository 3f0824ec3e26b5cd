//! What the emulator tells the runner while a submission runs.

use serde::{Deserialize, Serialize};

use crate::lines::Place;
use crate::outcome::faults::emulator::{EmulatorFault, FailedCall};
use crate::outcome::{Accesses, Finding, KernelUsage};

/// The emulator sends [`Notice::Busy`] each time that it has done this many more steps.
pub const STEPS_BETWEEN_HEARTBEATS: u64 = 2_000_000;

/// A message from the emulator. Each is sent at once, since the program may not live to the end of
/// its call.
///
/// The submission shares the emulator's process and can forge any notice. No value of this type
/// can blame the machine, or make a fault that ended the process look harmless.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Notice {
    /// The program made an error that ends the process.
    Fault(LocatedFault),
    /// The call used up its steps, which ends the process. There is a fault if one block or a loop
    /// on the host seems endless.
    OverBudget(Option<LocatedFault>),
    /// A heartbeat: the time so far went on emulating, so it is not the submission's.
    Busy,
    /// How far a whole program has come. It takes the place of the heartbeat during a launch.
    Progress(LaunchProgress),
    /// The host has been handed a result that a sample did not compute.
    Misled,
    /// The program made a mistake that does not fail it.
    Warning(LocatedFault),
    /// The code hardly does what its author meant. This is the cause if the answer is wrong.
    Suspect(LocatedFault),
    /// A race or an overrun has left a value to chance, and it is not known that this does harm.
    Suffered(LocatedFault),
    /// The program has a hazard whose effect cannot be followed. It is the cause of a wrong answer
    /// if a lenient run is right.
    Doubt(LocatedFault),
    /// CUDA refused a launch or a call, and the program goes on.
    Refused {
        fault: LocatedFault,
        /// It was a launch of no threads, which loses no work.
        is_empty: bool,
    },
    /// Uninitialised or raced bytes reached the host, where they became the uninitialised marker.
    Escaped(LocatedFault),
    /// A whole program is about to show an uninitialised or raced value: a kernel prints it, or the
    /// host copies back nothing else.
    Shown(LocatedFault),
    /// A call of CUDA or of a library returned an error.
    Failed(FailedCall),
    /// The call returned.
    Finished(CallSummary),
}

/// A fault, and the line of the submission that made it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct LocatedFault {
    pub fault: EmulatorFault,
    /// This is `None` if no line of the submission's own is known.
    pub place: Option<Place>,
}

impl LocatedFault {
    /// The finding for this fault. It is an error, until the caller makes it a warning.
    pub fn into_finding(self) -> Finding {
        Finding::of(self.fault).at(self.place)
    }
}

/// The launch that a whole program is in.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct LaunchProgress {
    /// Which of the program's launches it is, counted from 1.
    pub number: u64,
    pub kernel: String,
    pub blocks: u64,
    pub ended_blocks: u64,
}

/// What the emulator counted in a call that returned.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct CallSummary {
    /// The steps that the call took. A step is one instruction of one warp.
    pub steps: u64,
    /// The program seems to have done without each launch and call that was refused.
    pub recovered: bool,
    pub used: FeaturesUsed,
    pub coverage: BlockCoverage,
    /// The memory traffic of each line, if the settings ask for it.
    pub accesses: Vec<Accesses>,
    /// What each kernel that was launched takes, if the settings ask for it.
    pub kernels: Vec<KernelUsage>,
}

/// How much of a call's launches ran.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct BlockCoverage {
    /// The blocks of all launches.
    pub launched: u64,
    /// Those that ran to their end.
    pub run: u64,
    /// Those of the others in which the address of each store was computed.
    pub addressed: u64,
}

/// What a call had the card do, which a task's rules may require or forbid.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct FeaturesUsed {
    /// The call launched a kernel.
    pub kernel: bool,
    /// A kernel that it launched has shared memory.
    pub shared_memory: bool,
    /// A kernel that it launched names a variable in shared memory.
    pub shared_variable: bool,
    /// The call had cuBLAS compute something.
    pub blas: bool,
    /// The call had cuFFT transform something.
    pub fft: bool,
    /// The call had cuRAND's host API make numbers.
    pub random: bool,
    /// The call had PyTorch run a kernel of its own, whose shared memory only a GPU shows.
    pub unseen_kernel: bool,
    /// The call had PyTorch do what it leaves to a library that it chooses only on a GPU.
    pub unseen_library: bool,
}
