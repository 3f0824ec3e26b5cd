//! The state that the warps of one block share: its memory and its barriers.

use super::journal::Journal;
use super::launch::AcceptedLaunch;
use super::registers::Scratch;
use crate::emulator::memory::{Allocations, NEVER_WRITTEN, Region, windows};
use crate::emulator::pages::MappedBytes;
use crate::emulator::program::KernelProgram;
use crate::emulator::races::Timestamp;
use crate::outcome::faults::emulator::MemoryName;

/// The number of named barriers that a block has.
pub const BARRIER_COUNT: usize = 16;
/// Each frame on a thread's stack starts at a multiple of this.
pub const FRAME_ALIGNMENT: usize = 256;
/// The room on a stack for recursion, beyond one frame of each function. PTX's frames are larger
/// than a GPU's, which get 1 KiB.
const RECURSION_BYTES: usize = 32 << 10;

/// What the warps of one block share.
pub struct BlockState {
    /// Its number within the grid.
    pub number: u64,
    /// The dynamic shared memory, and then each shared variable.
    shared: Vec<Region>,
    /// The stack of each thread in turn.
    pub local: Region,
    /// The size of one thread's stack.
    pub stack_bytes: usize,
    parameters: Region,
    pub started: Timestamp,
    pub last_barrier: Timestamp,
    /// One of its threads has polled global memory since it last let other blocks run.
    pub may_await_other_block: bool,
    /// At each barrier, the number of threads that have arrived and gone on without waiting.
    pub arrived: [u64; BARRIER_COUNT],
    /// The room for results, which the running warp takes out.
    pub scratch: Option<Scratch>,
    /// Its accesses to global memory, if it runs ahead.
    pub journal: Journal,
}

impl BlockState {
    /// Makes room for any block of a launch.
    pub fn new(launch: &AcceptedLaunch) -> Self {
        let threads = launch.constants.shape.threads_per_block() as usize;
        let stack_bytes = stack_bytes(launch.program);
        let local_bytes = threads * stack_bytes;
        let local = Region::uninitialised(windows::LOCAL, local_bytes, MemoryName::Local.into());

        let mut arguments = MappedBytes::zeroed(launch.parameters.len());
        arguments.copy_from_slice(&launch.parameters);
        let parameters = Region::initialised(
            windows::PARAMETERS,
            arguments,
            MemoryName::Parameters.into(),
        );

        Self {
            number: 0,
            shared: shared_regions(launch),
            local: local.without_shadow(),
            stack_bytes,
            parameters: parameters.without_shadow(),
            started: 0,
            last_barrier: 0,
            may_await_other_block: false,
            arrived: [0; BARRIER_COUNT],
            scratch: None,
            journal: Journal::default(),
        }
    }

    /// Makes this block number `number`, with all its own memory unwritten.
    pub fn start(&mut self, number: u64, program: &KernelProgram, now: Timestamp) {
        self.number = number;
        self.started = now;
        self.last_barrier = now;
        self.may_await_other_block = false;
        self.arrived.fill(0);
        for region in &mut self.shared {
            region.mark(0, region.size(), NEVER_WRITTEN);
        }
        let kernel_frame_bytes = program.kernel().frame_bytes;
        for stack in (0..self.local.size()).step_by(self.stack_bytes.max(1)) {
            self.local.mark(stack, kernel_frame_bytes, NEVER_WRITTEN);
        }
    }

    /// Forgets the accesses to its shared memory, as if it had started at the time `now`.
    pub fn forget_accesses(&mut self, now: Timestamp) {
        self.started = now;
        self.last_barrier = now;
        for shadow in self.shared.iter_mut().flat_map(|it| &mut it.shadow) {
            shadow.clear();
        }
    }

    /// Notes that all its threads have met at a barrier at the time `now`.
    pub fn pass_barrier(&mut self, now: Timestamp) {
        self.last_barrier = now;
        for region in &mut self.shared {
            region.consolidate_states();
        }
    }

    /// The region that a generic address is in. For the block's own memory, that may also be the
    /// region that the address has strayed from.
    #[inline(always)]
    pub fn region_at<'r>(
        &'r mut self,
        global: &'r mut Allocations,
        address: u64,
    ) -> Option<&'r mut Region> {
        match windows::containing(address) {
            windows::SHARED => self.shared.get_mut(windows::shared_variable(address)),
            windows::LOCAL => Some(&mut self.local),
            windows::PARAMETERS => Some(&mut self.parameters),
            _ => global.region_mut(address),
        }
    }
}

/// The barrier that an instruction's operand names.
pub fn barrier_number(operand: u64) -> usize {
    operand as usize % BARRIER_COUNT
}

fn stack_bytes(program: &KernelProgram) -> usize {
    let mut bytes = 0;
    for routine in &program.routines {
        bytes += routine.frame_bytes.next_multiple_of(FRAME_ALIGNMENT);
    }
    if program.routines.len() > 1 {
        bytes += RECURSION_BYTES;
    }
    bytes
}

fn shared_regions(launch: &AcceptedLaunch) -> Vec<Region> {
    let mut regions = Vec::new();
    let mut add = |name: MemoryName, size| {
        let start = windows::SHARED + windows::shared_address(regions.len());
        regions.push(Region::uninitialised(start, size, name.into()));
    };

    let dynamic_name = launch.program.dynamic_shared_names.first();
    let name = dynamic_name.cloned().unwrap_or_default();
    let bytes = launch.constants.shape.shared_bytes;
    add(MemoryName::DynamicShared { name, bytes }, bytes as usize);
    for variable in &launch.program.shared_variables {
        add(variable.name.clone(), variable.size);
    }
    regions
}
