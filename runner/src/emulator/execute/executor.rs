//! The context in which one warp runs.

use super::block::BlockState;
use super::cycles::CycleDetector;
use super::launch::AcceptedLaunch;
use super::warp::Warp;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::memory::{Region, windows};
use crate::emulator::settings::Leniency;
use crate::emulator::sites::SiteId;

/// What unwinds the stack from a warp that cannot go on, up to where its sample is run.
pub struct Abandoned;

/// One warp, with all that its instructions may use. The files beside this one give it its methods.
pub struct WarpExecutor<'r, 'a> {
    pub device: &'r mut EmulatedDevice,
    pub launch: &'r AcceptedLaunch<'a>,
    pub block: &'r mut BlockState,
    pub warp: &'r mut Warp<'a>,
    /// The program counter of the instruction that now runs.
    pub pc: usize,
    /// The site of that instruction.
    pub site: SiteId,
    /// Something must be done before each instruction, since the warp runs in lockstep or has
    /// branched on a tainted value.
    pub needs_care: bool,
    /// In lockstep, the warp has made its one access of this turn.
    pub has_accessed: bool,
    /// It lets others run first: in lockstep at its next access, or since the history is full.
    pub is_turn_over: bool,
    /// Where the frame of the running function ends on each thread's stack.
    pub stack_top: usize,
    /// The states that the warp has had in this turn, while the device was stalled.
    pub cycles: CycleDetector,
}

impl<'r, 'a> WarpExecutor<'r, 'a> {
    /// An executor that is at no instruction yet.
    pub fn new(
        device: &'r mut EmulatedDevice,
        launch: &'r AcceptedLaunch<'a>,
        block: &'r mut BlockState,
        warp: &'r mut Warp<'a>,
    ) -> Self {
        let is_lockstep = device.settings.leniency == Leniency::Lockstep;
        Self {
            needs_care: is_lockstep || !warp.control_taints.is_empty(),
            has_accessed: false,
            is_turn_over: false,
            pc: 0,
            device,
            launch,
            block,
            warp,
            site: SiteId::default(),
            stack_top: 0,
            cycles: CycleDetector::default(),
        }
    }

    /// Gives up the blocks of a sample that are running. What they would write becomes unknown.
    #[cold]
    pub fn abandon_blocks(&self) -> ! {
        std::panic::resume_unwind(Box::new(Abandoned))
    }

    /// The region that a generic address is in, as [`BlockState::region_at`] finds it.
    pub fn region_at(&mut self, address: u64) -> Option<&mut Region> {
        self.block.region_at(&mut self.device.memory, address)
    }
}

/// How many bytes of a region one thread may access. Of its stack, that is the part in use.
#[inline(always)]
pub fn accessible_bytes(region: &Region, stack_top: usize) -> usize {
    if region.start == windows::LOCAL {
        stack_top
    } else {
        region.size()
    }
}
