//! Runs all blocks of a launch.

use super::launch::AcceptedLaunch;
use super::scheduler::{BlockProgress, ResidentBlock};
use crate::emulator::device::{BYTES_PER_STEP, EmulatedDevice};

/// A launch's cost is foreseen once it has taken one part in this many of the call's budget.
const SAMPLE_DIVISOR: u64 = 32;

/// Runs a launch to its end. A fault, or the end of the budget, ends the process instead.
///
/// Blocks run one after another, each to its end. If one spins, it may be waiting for another. So
/// the number of running blocks then doubles, up to what the card holds.
pub fn run_grid(device: &mut EmulatedDevice, launch: &AcceptedLaunch) {
    let blocks = launch.constants.shape.blocks();
    let first_step = device.steps;
    device.last_progress = first_step;

    let mut running = Vec::new();
    // A block that has ended leaves its memory for the next.
    let mut spare = Vec::new();
    let mut started = 0;
    while started < blocks || !running.is_empty() {
        let spinning = running.len() as u64;
        let room = launch.resident_blocks.max(1) - spinning;
        for _ in 0..spinning.max(1).min(room).min(blocks - started) {
            let mut block = spare.pop().unwrap_or_else(|| ResidentBlock::new(launch));
            block.start(started, launch, device.history.now());
            device.charge(block.bytes_to_reset(launch) / BYTES_PER_STEP);
            running.push(block);
            started += 1;
        }

        let running_before = running.len();
        let ended = running.extract_if(.., |block| {
            block.run(device, launch) == BlockProgress::Ended
        });
        spare.extend(ended);
        if running.len() < running_before {
            device.last_progress = device.steps;
        }

        let spent = device.steps - first_step;
        if running.is_empty() && will_not_fit(device, spent, started, blocks) {
            device.give_up(None);
        }
    }
}

/// Whether a launch will plainly exceed the budget, if `done` of its blocks took `spent` steps.
fn will_not_fit(device: &EmulatedDevice, spent: u64, done: u64, blocks: u64) -> bool {
    let is_fair_sample = spent > device.settings.card.steps / SAMPLE_DIVISOR;
    let foreseen = (spent / done).saturating_mul(blocks - done);
    let left = device.last_step.saturating_sub(device.steps);
    is_fair_sample && foreseen > 2 * left
}
