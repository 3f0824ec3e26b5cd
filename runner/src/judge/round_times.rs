//! Turns what the clocks read in a round into the seconds of its calls.

use super::program::Program;
use crate::gpu;
use crate::outcome::faults::judge::JudgeFault;
use crate::outcome::{Finding, Halt};
use crate::spec::{Binding, Case, EntryPoint};
use crate::timing::{CallTime, MOST_SHARE_OF_CEILING, MemoryFloors, RoundTimes};

/// The times of one round.
#[derive(Default)]
pub struct TimedRound {
    /// The seconds of each call, the warm-up first.
    pub calls: Vec<f64>,
    /// The most that a forged time can have gained in any of them.
    pub slack: f64,
}

/// The times of `calls`, which `program` made of `case`. No worker may hold the GPU alone.
pub(super) fn settle(
    program: &Program,
    case: &Case,
    calls: &[CallTime],
) -> Result<TimedRound, Halt> {
    for call in calls {
        if let Some(claim) = call.claim {
            tracing::debug!(
                "{} claims {:.1} µs, and the outside clock has {:.1} µs",
                program.name(),
                claim.seconds * 1e6,
                call.outside * 1e6
            );
        }
    }

    let times = RoundTimes(calls);
    let mut floors = MemoryFloors::default();
    if times.needs_floors() {
        floors = measure_floors(program, case);
    }
    match times.settle(floors) {
        Ok(calls) => Ok(TimedRound {
            calls,
            slack: times.slack(),
        }),
        Err(forgery) => {
            let mut finding = Finding::of(JudgeFault::ForgedTime(forgery));
            finding.case = Some(case.label.clone());
            Err(finding.into())
        }
    }
}

fn measure_floors(program: &Program, case: &Case) -> MemoryFloors {
    let Some(device) = program.backend().properties() else {
        return MemoryFloors::default();
    };
    match gpu::ceilings() {
        Ok(ceilings) => {
            let l2_bytes = device.l2_bytes as f64;
            let rate = MOST_SHARE_OF_CEILING * ceilings.memory;
            let seconds_for = |bytes: f64| (bytes - l2_bytes).max(0.0) / rate;
            MemoryFloors {
                by_spec: seconds_for(case.work.bytes),
                certain: seconds_for(bytes_to_write(program.entry(), case)),
            }
        }
        Err(error) => {
            tracing::debug!("times are held to the outside clock alone: {error}");
            MemoryFloors::default()
        }
    }
}

/// The size of the outputs that start as poison, and of which every element is compared.
fn bytes_to_write(entry: &EntryPoint, case: &Case) -> f64 {
    let mut bytes = 0;
    for binding in &entry.bindings {
        if let Binding::Array {
            input: None,
            output: Some(output),
        } = *binding
        {
            let output = &case.outputs[output];
            if output.initial.is_none() && output.length_output.is_none() && !output.is_checked {
                bytes += output.array.bytes();
            }
        }
    }
    bytes as f64
}
