//! Chooses where a task's outcomes go: into the course's ledger, or into one in the cache.
//!
//! Only times from the same hardware are compared. So results from other hardware, and the
//! emulator's verdicts, are provisional. They have a ledger of their own in the cache, so that a
//! second `grade` on the same machine need not repeat them. But a course that has no GPU records
//! the emulator's verdicts, on any machine.

use super::locked_ledger::LockedLedger;
use crate::backend::{Backend, DeviceChoice};
use crate::course::Course;
use crate::error::{Error, Result};
use crate::grading::context::Context;
use crate::grading::inventory::TimelineUpdate;
use crate::hash;
use crate::ledger::{self, Hardware, Ledger};
use crate::machine::{cache_folder, folders};
use crate::spec::Task;

/// Why a task's results are not recorded in the course's ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provisional {
    /// The emulator gave them.
    Emulated,
    /// The recorded times are from this other hardware.
    OtherHardware(Hardware),
}

/// The ledger that takes one task's outcomes.
pub(super) struct Destination {
    /// The course's ledger, or the one in the cache if the results are provisional.
    pub ledger: LockedLedger,
    /// The hardware that the new records name.
    pub hardware: Hardware,
    /// Why the results are provisional, if they are.
    pub provisional: Option<Provisional>,
    /// The course's ledger, if it takes the order of arrival though it takes no results.
    arrivals_only: Option<LockedLedger>,
}

impl Destination {
    /// Chooses the ledger for `task`, and waits for its lock.
    pub fn open(context: &Context, task: &Task, retimes: bool) -> Result<Self> {
        let course = context.course;
        let backend = context.preparer.usable_backend(task);
        let device = match context.preparer.backends().choice() {
            _ if !backend.is_some_and(Backend::is_provisional) => DeviceUse::Real,
            DeviceChoice::Auto => DeviceUse::EmulatorAsFallback,
            DeviceChoice::Gpu | DeviceChoice::Emulator => DeviceUse::EmulatorAsAsked,
        };
        let here = context.hardware(task);
        let open = |ledger| LockedLedger::open(ledger, course, task, context.observer);

        let course_ledger = Ledger::in_results(&course.results());
        if course.emulates(task) {
            if context.preparer.backends().choice() == DeviceChoice::Gpu {
                return Err(Error::caller(
                    "course.toml has `device = \"emulator\"`, so no GPU's verdicts are recorded",
                    "leave out `--device gpu`, or take `device` out of course.toml",
                ));
            }
            return Ok(Self {
                ledger: open(course_ledger)?,
                hardware: here,
                provisional: None,
                arrivals_only: None,
            });
        }

        // An emulated run leaves no trace among the results of a task that has none.
        if device != DeviceUse::Real && !course_ledger.has(&task.name) {
            tracing::debug!("the results of `{}` are emulated", task.name);
            return Ok(Self {
                ledger: open(provisional_ledger(course, &here, backend)?)?,
                hardware: here,
                provisional: Some(Provisional::Emulated),
                arrivals_only: None,
            });
        }

        let course_ledger = open(course_ledger)?;
        let histories = &course_ledger.contents.histories;
        // What was recorded while the course had no GPU has no times, and binds no hardware.
        let latest_pass = ledger::latest_passed(histories, &course.spec_hash(task))
            .filter(|record| record.outcome.emulation.is_none());
        let decision = decide(Circumstances {
            here,
            recorded: latest_pass.map(|record| record.hardware.clone()),
            device,
            retimes,
        });

        let Some(reason) = &decision.provisional else {
            return Ok(Self {
                ledger: course_ledger,
                hardware: decision.hardware,
                provisional: None,
                arrivals_only: None,
            });
        };
        tracing::debug!("the results of `{}` are provisional: {reason:?}", task.name);
        Ok(Self {
            ledger: open(provisional_ledger(course, &decision.hardware, backend)?)?,
            hardware: decision.hardware,
            provisional: decision.provisional,
            arrivals_only: if decision.records_arrivals {
                Some(course_ledger)
            } else {
                None
            },
        })
    }

    /// The course's own ledger, if this grading records the order of arrival there.
    pub fn ledger_of_arrivals(&self) -> Option<&LockedLedger> {
        match self.provisional {
            None => Some(&self.ledger),
            Some(_) => self.arrivals_only.as_ref(),
        }
    }

    /// Applies `update` to each ledger that this grading writes.
    pub fn update_timelines(&mut self, update: &TimelineUpdate) -> Result<()> {
        if let Some(locked) = &mut self.arrivals_only {
            update.apply(&locked.ledger, &mut locked.contents)?;
        }
        update.apply(&self.ledger.ledger, &mut self.ledger.contents)
    }
}

/// The ledger in the cache for this course on this hardware, with this release of the runner.
fn provisional_ledger(
    course: &Course,
    hardware: &Hardware,
    backend: Option<&Backend>,
) -> Result<Ledger> {
    let card = backend.and_then(Backend::card);
    let machine = format!("{hardware} {card:?} {}", env!("CARGO_PKG_VERSION"));
    let root = course.root.as_os_str().as_encoded_bytes();
    let key = hash::of(&[root, machine.as_bytes()]);

    let name = format!("{}{}", cache_folder::PROVISIONAL_PREFIX, ledger::FORMAT);
    let all_courses = folders::cache()?.join(name);
    let results = all_courses.join(key);
    tracing::debug!("provisional results are kept in {}", results.display());
    Ok(Ledger::in_results(&results))
}

/// Whether a task runs on real hardware, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum DeviceUse {
    Real,
    /// The user chose the emulator.
    EmulatorAsAsked,
    /// No GPU was found.
    EmulatorAsFallback,
}

/// All that decides whether a task's results are recorded.
struct Circumstances {
    /// This machine. Its GPU is the emulated card, if the task is emulated.
    here: Hardware,
    /// The machine that measured the task's recorded times, if anybody has passed.
    recorded: Option<Hardware>,
    device: DeviceUse,
    /// Whether the user asked to replace the recorded times.
    retimes: bool,
}

/// What a grading records in the course's ledger.
#[derive(Debug, PartialEq, Eq)]
struct RecordingDecision {
    /// The hardware that the new records name.
    hardware: Hardware,
    /// Why the results stay out of the course's ledger, if they do.
    provisional: Option<Provisional>,
    /// Whether the course's ledger takes the order of arrival.
    records_arrivals: bool,
}

fn decide(circumstances: Circumstances) -> RecordingDecision {
    let Circumstances {
        here,
        recorded,
        device,
        retimes,
    } = circumstances;

    // The grading machine is still that when its GPU fails or is gone, and work that arrives
    // meanwhile must keep its place in the order.
    let has_no_gpu = here.gpu.is_none() || device == DeviceUse::EmulatorAsFallback;
    let is_grading_machine = recorded.as_ref().is_some_and(|recorded| {
        let has_same_host =
            recorded.processor == here.processor && recorded.threads == here.threads;
        has_same_host && (has_no_gpu || recorded.gpu == here.gpu)
    });

    if device != DeviceUse::Real {
        return RecordingDecision {
            hardware: here,
            provisional: Some(Provisional::Emulated),
            records_arrivals: is_grading_machine && has_no_gpu,
        };
    }
    let recording_as = |hardware| RecordingDecision {
        hardware,
        provisional: None,
        records_arrivals: true,
    };
    match recorded {
        Some(recorded) if is_grading_machine => recording_as(recorded),
        Some(recorded) if !retimes => RecordingDecision {
            hardware: here,
            provisional: Some(Provisional::OtherHardware(recorded)),
            records_arrivals: false,
        },
        _ => recording_as(here),
    }
}

#[cfg(test)]
mod tests {
    use super::DeviceUse::{EmulatorAsAsked, EmulatorAsFallback, Real};
    use super::*;

    /// The hardware that `PROCESSOR` or `PROCESSOR+GPU` stands for.
    fn hardware(name: &str) -> Hardware {
        let mut parts = name.split('+').map(String::from);
        Hardware {
            processor: parts.next().unwrap(),
            threads: Some(2),
            gpu: parts.next(),
        }
    }

    #[test]
    fn results_are_recorded_on_the_grading_machine_or_when_retiming() {
        // This machine, the recorded one, whether it retimes, and the hardware that is recorded.
        for (here, recorded, retimes, expected) in [
            ("Xeon+H100", None, false, Some("Xeon+H100")),
            ("Xeon", Some("Xeon"), false, Some("Xeon")),
            ("Xeon+H100", Some("Xeon+H100"), false, Some("Xeon+H100")),
            ("Xeon+T4", Some("Xeon+H100"), false, None),
            ("Xeon+T4", Some("Xeon+H100"), true, Some("Xeon+T4")),
            ("Epyc+H100", Some("Xeon+H100"), false, None),
            ("Epyc", Some("Xeon"), true, Some("Epyc")),
            // The grading machine's GPU has failed.
            ("Xeon", Some("Xeon+H100"), false, Some("Xeon+H100")),
            ("Xeon", Some("Xeon+H100"), true, Some("Xeon+H100")),
            ("Epyc", Some("Xeon+H100"), false, None),
        ] {
            let decision = decide(Circumstances {
                here: hardware(here),
                recorded: recorded.map(hardware),
                device: Real,
                retimes,
            });
            let expected = match expected {
                Some(name) => RecordingDecision {
                    hardware: hardware(name),
                    provisional: None,
                    records_arrivals: true,
                },
                None => RecordingDecision {
                    hardware: hardware(here),
                    provisional: recorded.map(hardware).map(Provisional::OtherHardware),
                    records_arrivals: false,
                },
            };
            assert_eq!(decision, expected, "{here} {recorded:?} {retimes}");
        }
    }

    #[test]
    fn the_emulator_records_only_arrivals_and_only_on_a_grading_machine_that_lost_its_gpu() {
        for (device, recorded, records_arrivals) in [
            (EmulatorAsFallback, Some("Xeon+H100"), true),
            (EmulatorAsFallback, Some("Epyc+H100"), false),
            (EmulatorAsFallback, None, false),
            (EmulatorAsAsked, Some("Xeon+H100"), false),
            (EmulatorAsAsked, Some("Xeon+emulated"), false),
        ] {
            let decision = decide(Circumstances {
                here: hardware("Xeon+emulated"),
                recorded: recorded.map(hardware),
                device,
                retimes: true,
            });
            let expected = RecordingDecision {
                hardware: hardware("Xeon+emulated"),
                provisional: Some(Provisional::Emulated),
                records_arrivals,
            };
            assert_eq!(decision, expected, "{device:?} {recorded:?}");
        }
    }
}
