//! Finds a launch with far more threads than its case has values, which may explain a time-out.

use super::status::has_succeeded;
use crate::emulator::source_name;
use crate::judge::arguments::array_lengths;
use crate::outcome::faults::judge::OversizedLaunch;
use crate::spec::Case;
use crate::worker::ApiCall;

/// A launch is too large if it has this many threads for each value of the largest array.
const THREADS_FOR_A_VALUE: u64 = 32;
/// A launch of this many threads is quick, however few values there are.
const ALWAYS_FINE: u64 = 1 << 22;

/// The first launch that CUDA accepted and that is far too large for `case`.
pub fn oversized_launch(case: &Case, api_calls: &[ApiCall]) -> Option<OversizedLaunch> {
    let values = array_lengths(case).max()?.max(1);
    for call in api_calls.iter().filter(|call| has_succeeded(call)) {
        let Some(launch) = &call.launch else {
            continue;
        };
        let extents = launch.grid.into_iter().chain(launch.block);
        let threads = extents.fold(1, u64::saturating_mul);
        let threads_per_value = threads / values;
        if threads > ALWAYS_FINE && threads_per_value >= THREADS_FOR_A_VALUE {
            return Some(OversizedLaunch {
                case: case.label.clone(),
                kernel: source_name(&launch.kernel),
                grid: launch.grid,
                threads_per_value,
            });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::{SCALE, task};
    use crate::judge::testing::launch;

    #[test]
    fn only_a_large_launch_that_ran_is_oversized() {
        let task = task(SCALE);
        for (status, blocks, threads_per_value) in [
            (0, 1 << 12, None),
            (0, 1 << 13, Some(8388)),
            (9, 1 << 13, None),
        ] {
            let found = oversized_launch(&task.cases[1], &[launch(status, blocks, 1024)]);
            let found = found.map(|launch| launch.threads_per_value);
            assert_eq!(found, threads_per_value, "{blocks}");
        }
    }
}
