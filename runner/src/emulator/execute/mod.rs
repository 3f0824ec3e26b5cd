//! Runs a kernel: block after block, warp after warp, 32 lanes at a time.

mod access;
mod block;
mod calls;
mod exchange;
mod faults;
mod matrix;
mod printf;
mod registers;
mod turn;

use block::Resident;

use super::device::{BYTES_IN_A_STEP, Device};
use super::memory::races::Stamp;
use super::program::Program;
use super::trace::Trace;

pub struct Launch<'a> {
    pub program: &'a Program,
    pub name: &'a str,
    pub trace: Trace,
    pub grid: [u64; 3],
    pub block: [u64; 3],
    /// The dynamic ones.
    pub shared_bytes: u64,
    pub parameters: Vec<u8>,
    pub sm_count: u64,
    /// How many blocks the card holds at once.
    pub resident_blocks: u64,
    /// What `grid.sync()` counts in, in a cooperative launch.
    pub grid_barrier: u64,
    /// Accesses below it come before the launch.
    pub horizon: Stamp,
}

/// A block runs to its end unless it spins. Then others start beside it, as many as the card holds.
pub fn run(device: &mut Device, launch: &Launch) {
    let (blocks, first_step) = (launch.grid.iter().product::<u64>(), device.steps);
    let (mut running, mut spare, mut started) = (Vec::new(), Vec::new(), 0);
    device.progressed = first_step;
    while started < blocks || !running.is_empty() {
        let room = launch.resident_blocks.max(1) - running.len() as u64;
        for _ in 0..(running.len() as u64)
            .max(1)
            .min(room)
            .min(blocks - started)
        {
            let mut resident = spare.pop().unwrap_or_else(|| Resident::new(launch));
            resident.start(started, launch, device.history.now());
            device.charge(resident.bytes(launch) / BYTES_IN_A_STEP);
            running.push(resident);
            started += 1;
        }
        let unfinished = running.len();
        spare.extend(running.extract_if(.., |resident| resident.run(device, launch)));
        if running.len() < unfinished {
            device.progressed = device.steps;
        }
        // A launch that plainly will not fit is given up early.
        let (spent, left) = (
            device.steps - first_step,
            device.last_step.saturating_sub(device.steps),
        );
        let foreseen = (spent / started).saturating_mul(blocks - started);
        if running.is_empty() && spent > device.settings.card.steps / 32 && foreseen > 2 * left {
            device.give_up(None);
        }
    }
}
