//! Sends notices to the runner, each topic once, and ends the process at a fatal one.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use super::kernel_output::KernelOutput;
use super::memory::OriginId;
use super::notice::{LocatedFault, Notice};
use super::sites::SiteId;
use super::trace::HostTrace;
use crate::lines::Place;
use crate::outcome::faults::emulator::EmulatorFault;

/// One call sends at most this many notices of the kinds that let it go on.
const MAX_TOPICS: usize = 64;

/// Takes each notice to the runner.
pub type NoticeListener = &'static (dyn Fn(Notice) + Sync);

/// What a notice is about. A mistake in a loop would repeat its notice, so each topic is told once
/// in a call.
#[derive(Hash)]
pub enum Topic<'a> {
    HarmlessRace {
        kernel: &'a str,
        is_in_warp: bool,
    },
    ExitBeforeBarrier {
        kernel: &'a str,
    },
    ShuffleTooFar(SiteId),
    AliasedSharedArrays {
        kernel_handle: u64,
    },
    UninitialisedResult(OriginId),
    ShownValue(OriginId),
    UnwrittenResult(&'a HostTrace),
    Race([SiteId; 2]),
    Doubt(SiteId),
    ManagedMemory,
    AbsentLane(SiteId),
    BarriersInBranches {
        kernel: &'a str,
    },
    ShortArguments(&'a HostTrace),
    BadFree(&'a HostTrace),
    FailedCall(&'a HostTrace),
    Refusal {
        trace: &'a HostTrace,
        is_empty: bool,
    },
}

/// The emulator's end of the conversation with the runner.
pub struct Reporter {
    listener: NoticeListener,
    hasher: RandomState,
    /// The hashes of the topics of this call.
    topics: HashSet<u64>,
    is_misled: bool,
    is_strict: bool,
    /// What a whole program's kernels have printed. It comes out before a fatal notice too.
    pub kernel_output: KernelOutput,
}

impl Reporter {
    /// A reporter that has told nothing yet. Unless it `is_strict`, it passes over hazards.
    pub fn new(listener: NoticeListener, is_strict: bool) -> Self {
        Self {
            listener,
            is_strict,
            hasher: RandomState::new(),
            topics: HashSet::new(),
            is_misled: false,
            kernel_output: KernelOutput::default(),
        }
    }

    /// Lets each topic be told again.
    pub fn begin_call(&mut self) {
        self.topics.clear();
    }

    /// Sends a notice after which the program goes on.
    pub fn send(&self, notice: Notice) {
        (self.listener)(notice);
    }

    /// Notes a topic. Returns whether it is new in this call, and there is room to tell it.
    pub fn is_new(&mut self, topic: Topic) -> bool {
        self.topics.len() < MAX_TOPICS && self.topics.insert(self.hasher.hash_one(topic))
    }

    /// Notes that the host has been handed a result that a sample did not compute.
    pub fn mark_misled(&mut self) {
        if !self.is_misled {
            self.is_misled = true;
            self.send(Notice::Misled);
        }
    }

    /// Whether the host has had such a result, so that what it does now proves little.
    pub fn is_misled(&self) -> bool {
        self.is_misled
    }

    /// Ends the process for a fault.
    pub fn fail(&self, fault: EmulatorFault, place: Option<Place>) -> ! {
        self.exit_with(Notice::Fault(LocatedFault { fault, place }))
    }

    /// Ends the process for a fault that a GPU may forgive. In a lenient run it returns, and the
    /// caller must go on as a GPU would.
    pub fn hazard(&self, fault: EmulatorFault, place: Option<Place>) {
        if self.is_strict {
            self.fail(fault, place);
        }
    }

    /// Sends a last notice, and ends the process.
    pub fn exit_with(&self, notice: Notice) -> ! {
        self.kernel_output.print_before_exit();
        self.send(notice);
        // SAFETY: a null stream stands for all of them. `_exit` runs none of the submission's
        // destructors, which could call the emulator again.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(1)
        }
    }
}
