//! The context in which one warp runs.

use super::block::BlockState;
use super::launch::AcceptedLaunch;
use super::warp::Warp;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::memory::{Region, windows};
use crate::emulator::sites::SiteId;

/// One warp, with all that its instructions may use. The files beside this one give it its methods.
pub struct WarpExecutor<'r, 'a> {
    pub device: &'r mut EmulatedDevice,
    pub launch: &'r AcceptedLaunch<'a>,
    pub block: &'r mut BlockState,
    pub warp: &'r mut Warp<'a>,
    /// The site of the instruction that now runs.
    pub site: SiteId,
    /// Where the frame of the running function ends on each thread's stack.
    pub stack_top: usize,
}

impl<'r, 'a> WarpExecutor<'r, 'a> {
    /// An executor that is at no instruction yet.
    pub fn new(
        device: &'r mut EmulatedDevice,
        launch: &'r AcceptedLaunch<'a>,
        block: &'r mut BlockState,
        warp: &'r mut Warp<'a>,
    ) -> Self {
        Self {
            device,
            launch,
            block,
            warp,
            site: SiteId::default(),
            stack_top: 0,
        }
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
