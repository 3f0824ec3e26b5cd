//! The runner's side of a handover, in which the keeper times a worker's call.
//!
//! `gpu/handover.rs` has the steps, and `timing/calibration.rs` the arithmetic.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use super::call::{Call, Content};
use super::connection::Connection;
use super::protocol::{ArrayLocation, Reply, Request};
use crate::gpu::handover::{HandoverReport, Readout};
use crate::gpu::spots::SpotGrid;
use crate::outcome::faults::process::ProcessFault;
use crate::spec::{Binding, EntryPoint};
use crate::timing::{Calibration, CallTime, Claim, KeeperReading, Rehearsal};

/// Each takes about a millisecond.
const REHEARSALS: usize = 24;
/// A clock may read less than the overhead, and no call takes no time.
const SHORTEST_CALL_SECONDS: f64 = 1e-6;

/// How the outputs of an entry point reach the keeper.
#[derive(Clone, Copy)]
pub(super) struct Outputs {
    /// The number of outputs that end in the arena.
    in_arena: usize,
    /// Whether compiled code returns a number, which it leaves in the mailbox.
    has_number: bool,
}

impl Outputs {
    pub const ONE_ARRAY: Self = Self {
        in_arena: 1,
        has_number: false,
    };

    pub fn of(entry: &EntryPoint, is_script: bool) -> Self {
        let is_output = |it: &&Binding| {
            matches!(
                it,
                Binding::Array {
                    output: Some(_),
                    ..
                }
            )
        };
        let mut in_arena = entry.bindings.iter().filter(is_output).count();
        if is_script {
            in_arena += entry.returned.len();
        }
        Self {
            in_arena,
            has_number: !is_script && !entry.returned.is_empty(),
        }
    }

    fn readout_count(self) -> usize {
        self.in_arena + usize::from(self.has_number)
    }

    /// What to read of these arrays, in an order that a submission cannot foresee.
    fn readouts(self, grids: &[SpotGrid]) -> Vec<Readout> {
        let mut readouts: Vec<Readout> = grids.iter().copied().map(Readout::Spots).collect();
        if self.has_number {
            readouts.push(Readout::Number);
        }
        readouts.sort_by_cached_key(|_| random());
        readouts
    }
}

/// A keeper's clock that has been calibrated with its worker.
pub(super) struct KeeperClock {
    calibration: Calibration,
    outputs: Outputs,
    arena_bytes: usize,
}

impl KeeperClock {
    /// Joins `keeper` to a `worker` that has loaded nothing, and measures what a handover costs.
    /// Returns `None` if the driver cannot make one.
    pub fn calibrate(
        worker: &mut Connection,
        keeper: &mut Connection,
        outputs: Outputs,
        arena_bytes: usize,
    ) -> Result<Option<Self>, ProcessFault> {
        if let Err(fault) = share_mailbox(worker, keeper, outputs) {
            tracing::debug!("the keeper cannot time calls, so the runner does: {fault:?}");
            return Ok(None);
        }

        let grids = vec![SpotGrid::over(0..arena_bytes, 0); outputs.in_arena];
        let mut rehearsals = Vec::new();
        for _ in 0..REHEARSALS {
            begin(keeper, outputs.readouts(&grids))?;
            let Reply::Rehearsed(claimed) = worker.ask_for_gpu_work(&Request::Rehearse {})? else {
                return Err(ProcessFault::GARBLED);
            };
            let reading = reading_of(end(keeper)?);
            rehearsals.push(Rehearsal { reading, claimed });
        }

        let calibration = Calibration::of(&rehearsals);
        tracing::debug!(
            "a handover costs {:.1} µs, after a delivery of {:.1} µs",
            calibration.overhead * 1e6,
            calibration.delivery * 1e6
        );
        Ok(Some(Self {
            calibration,
            outputs,
            arena_bytes,
        }))
    }

    /// The seconds that a handover adds to a call, by this clock.
    pub fn overhead(&self) -> f64 {
        self.calibration.overhead
    }

    /// Has `keeper` queue the handover of a call whose worker is stopped. `arrays` are in the
    /// staging copy, which starts at `staging`. Returns the spots there that the keeper will fill.
    pub fn begin(
        &self,
        keeper: &mut Connection,
        call: &Call,
        arrays: &[ArrayLocation],
        staging: usize,
    ) -> Result<Vec<Range<usize>>, ProcessFault> {
        let mut grids = Vec::new();
        for (slot, array) in call.slots.iter().zip(arrays) {
            let is_number = self.outputs.has_number && matches!(slot.content, Content::Returned);
            if slot.is_output && !is_number {
                // An empty array has a byte of its guard zone read, which takes as long.
                let start = array.address - staging;
                let end = start + slot.parameter.bytes().max(1);
                grids.push(SpotGrid::over(start..end, random()));
            }
        }
        begin(keeper, self.outputs.readouts(&grids))?;

        let spots = grids.into_iter().flat_map(SpotGrid::spots);
        Ok(spots
            .map(|spot| staging + spot.start..staging + spot.end)
            .collect())
    }

    /// The time of `call`, for which the worker has `claimed` these seconds.
    pub fn time_of(&self, call: &Call, report: HandoverReport, claimed: f64) -> CallTime {
        // A tensor that a script returns is copied to the arena after the worker's clock stops.
        let mut slack = 0.0;
        for slot in &call.slots {
            if matches!(slot.content, Content::Returned) && !self.outputs.has_number {
                let share = slot.parameter.bytes() as f64 / self.arena_bytes as f64;
                slack += self.calibration.time_to_copy(share);
            }
        }
        let outside = self.calibration.outside_seconds(reading_of(report));
        CallTime {
            outside: outside.max(SHORTEST_CALL_SECONDS),
            claim: Some(Claim {
                seconds: claimed,
                slack,
            }),
        }
    }
}

/// Has `keeper` end the handover under way, whatever has become of the worker.
pub(super) fn end(keeper: &mut Connection) -> Result<HandoverReport, ProcessFault> {
    match keeper.ask_for_gpu_work(&Request::EndHandover {})? {
        Reply::HandedOver(report) => Ok(report),
        _ => Err(ProcessFault::GARBLED),
    }
}

fn begin(keeper: &mut Connection, readouts: Vec<Readout>) -> Result<(), ProcessFault> {
    keeper.ask_for_gpu_work(&Request::BeginHandover { readouts })?;
    Ok(())
}

/// Has `worker` make a mailbox, and `keeper` open it.
fn share_mailbox(
    worker: &mut Connection,
    keeper: &mut Connection,
    outputs: Outputs,
) -> Result<(), ProcessFault> {
    let Reply::MailboxCreated { descriptor } =
        worker.ask_for_gpu_work(&Request::CreateMailbox {})?
    else {
        return Err(ProcessFault::GARBLED);
    };
    keeper.ask_for_gpu_work(&Request::PrepareHandovers {
        mailbox: worker.process.path_of_descriptor(descriptor),
        most_readouts: outputs.readout_count(),
    })?;
    Ok(())
}

fn reading_of(report: HandoverReport) -> KeeperReading {
    KeeperReading {
        delivery: report.delivery_seconds,
        seconds: report.seconds,
    }
}

fn random() -> u64 {
    RandomState::new().hash_one(())
}
