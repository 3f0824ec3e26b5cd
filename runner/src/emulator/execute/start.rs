//! Starts a launch, as a whole or as a sample.

use super::grid::GridRun;
use super::launch::AcceptedLaunch;
use super::sample::run_sample;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::notice::LaunchProgress;

/// Runs a launch to its end. A fault, or the end of the budget, ends the process instead.
pub fn run_grid(device: &mut EmulatedDevice, launch: &AcceptedLaunch) {
    let blocks = launch.constants.shape.blocks();
    device.coverage.launched = device.coverage.launched.saturating_add(blocks);
    for region in device.memory.regions_mut() {
        region.consolidate_states();
    }

    device.launch_count += 1;
    device.progress = Some(LaunchProgress {
        number: device.launch_count,
        kernel: launch.name.to_owned(),
        blocks,
        ended_blocks: 0,
    });

    let samples = device.settings.samples;
    let mut run = GridRun::new(device, launch);
    if samples {
        run_sample(run);
    } else {
        run.run_all();
    }
    device.progress = None;

    for region in device.memory.regions_mut() {
        if let Some(shadow) = &mut region.shadow {
            shadow.empty_list(launch.frontier);
        }
    }
}
