//! Decides what is wrong with a whole program, which has no answer that could be checked.
//!
//! Right code must never fail. So a finding is an error only if no use of the program could excuse
//! it, and a warning if that depends on what the host code does with a value or a status.

use super::emulation::Escape;
use super::watcher::WatchedCall;
use crate::emulator::{LocatedFault, Notice};
use crate::lines::Place;
use crate::outcome::faults::emulator::{EmulatorFault, FailedCall, Feature};
use crate::outcome::faults::judge::JudgeRemark;
use crate::outcome::{Finding, Kind};
use crate::worker::{Ending, ProgramRecord};

/// A shell gives a process that a signal ended this status, plus the signal's number.
const STATUS_OF_SIGNALS: i32 = 128;

/// What is to be said of a program's run.
pub struct ProgramJudgement {
    /// The program's exit status as a shell gives it, unless the emulator ended the program.
    pub status: Option<i32>,
    /// The warnings, and then the errors, each in the order in which they came.
    pub findings: Vec<Finding>,
}

/// Judges the run in `record`, of a program that calls the C functions in `imports`. `place_of`
/// finds the line of a stack trace.
pub fn judge_program(
    record: &ProgramRecord,
    imports: &[String],
    place_of: &dyn Fn(&[usize]) -> Option<Place>,
) -> ProgramJudgement {
    // Peeking reads an error, and leaves it unread.
    let may_peek = imports.iter().any(|name| name == "cudaPeekAtLastError");
    let mut found = Findings {
        list: Vec::new(),
        is_error_unread: record.has_unread_error && !may_peek,
    };

    found.add_notices(&record.notices);
    let watched = WatchedCall {
        api_calls: &record.api_calls,
        follows_right_call: false,
        place_of: &|call| place_of(&call.trace),
    };
    for (refusal, is_lost_launch) in watched.refusals() {
        found.add_refusal(refusal, is_lost_launch);
    }
    if let Some(error) = watched.device_error() {
        found.add(error.with_remark(JudgeRemark::EmulatorFindsLine));
    }

    let is_stopped = record
        .notices
        .iter()
        .any(|it| matches!(it, Notice::Fault(_)));
    let status = match &record.ending {
        Ending::Exited(_) if is_stopped => None,
        Ending::Exited(status) => Some(*status),
        Ending::Signalled {
            signal,
            crash,
            trace,
        } => {
            if let Some(crash) = crash {
                found.add(Finding::of(crash.clone()).at(place_of(trace)));
            }
            Some(STATUS_OF_SIGNALS + signal)
        }
    };

    let mut findings = found.list;
    findings.sort_by_key(Finding::is_error);
    ProgramJudgement { status, findings }
}

/// The findings so far, with one for each mistake.
struct Findings {
    list: Vec<Finding>,
    /// Whether the program surely exited with a CUDA error that it had not read.
    is_error_unread: bool,
}

impl Findings {
    fn add_notices(&mut self, notices: &[Notice]) {
        let mut first_race = None;
        for notice in notices {
            match notice {
                Notice::Fault(fault) if is_unanswered_wait(&fault.fault) => {
                    self.add(finding_of(fault).with_remark(JudgeRemark::MayBeDeadlock));
                }
                Notice::Fault(fault) | Notice::Shown(fault) => {
                    self.add(race_behind(finding_of(fault), first_race));
                }
                Notice::Escaped(fault) => self.add_escape(finding_of(fault), first_race),
                Notice::Suffered(fault) | Notice::Doubt(fault) | Notice::Suspect(fault) => {
                    if fault.fault.kind() == Kind::Race {
                        first_race.get_or_insert(fault);
                    }
                    let doubt = finding_of(fault).with_remark(JudgeRemark::EffectUnknown);
                    self.add(doubt.warning());
                }
                Notice::Warning(fault) => self.add(finding_of(fault).warning()),
                Notice::Refused { fault, is_empty } => {
                    let is_launch = matches!(fault.fault, EmulatorFault::LaunchRefused { .. });
                    self.add_refusal(finding_of(fault), is_launch && !is_empty);
                }
                Notice::Failed(call) => self.add_refusal(finding_of_failed(call), false),
                // A whole program has no budget, no samples and no call that returns.
                Notice::OverBudget(_)
                | Notice::Busy
                | Notice::Progress(_)
                | Notice::Misled
                | Notice::Finished(_) => {}
            }
        }
    }

    /// Right programs copy padding back, and buffers that they have filled only in part.
    fn add_escape(&mut self, escape: Finding, first_race: Option<&LocatedFault>) {
        let escape = match Escape::of(&escape) {
            Escape::Uninitialised => race_behind(escape, first_race),
            _ => escape,
        };
        if Escape::of(&escape) >= Escape::Hazard {
            self.add(escape);
        } else {
            self.add(escape.with_remark(JudgeRemark::MayGoUnused).warning());
        }
    }

    /// Any other call returns its status, and nothing shows whether the program looked at that.
    fn add_refusal(&mut self, refusal: Finding, is_lost_launch: bool) {
        // A call's reason and its error are told apart, and a GPU's driver and runtime both tell.
        let tells_of_same_call = |known: &Finding| {
            known.kind() == Kind::LaunchRefused
                && known.file == refusal.file
                && known.line == refusal.line
        };
        if is_lost_launch && self.is_error_unread {
            self.list
                .retain(|it| it.is_error() || !tells_of_same_call(it));
        }
        if self.list.iter().any(tells_of_same_call) {
            return;
        }

        if is_lost_launch && self.is_error_unread {
            self.add(refusal.with_remark(JudgeRemark::ErrorNeverRead));
        } else {
            self.add(refusal.warning());
        }
    }

    /// An error takes the place of a warning of the same mistake.
    fn add(&mut self, new: Finding) {
        let is_same_mistake = |known: &&mut Finding| {
            known.fault.is_alike(&new.fault) && known.file == new.file && known.line == new.line
        };
        match self.list.iter_mut().find(is_same_mistake) {
            Some(known) if new.is_error() && !known.is_error() => *known = new,
            Some(_) => {}
            None => self.list.push(new),
        }
    }
}

/// A thread that reads before the racing write finds memory unwritten, so the race is the cause.
fn race_behind(finding: Finding, first_race: Option<&LocatedFault>) -> Finding {
    match first_race {
        Some(race) if finding.kind() == Kind::Uninitialised => finding_of(race),
        _ => finding,
    }
}

fn is_unanswered_wait(fault: &EmulatorFault) -> bool {
    matches!(
        fault,
        EmulatorFault::Unsupported(Feature::WaitingForHost | Feature::WaitingForOtherStream)
    )
}

fn finding_of(fault: &LocatedFault) -> Finding {
    fault.clone().into_finding()
}

fn finding_of_failed(call: &FailedCall) -> Finding {
    let fault = EmulatorFault::CallFailed {
        function: call.function.clone(),
        error: call.error.clone(),
    };
    Finding::of(fault).at(call.place.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::faults::emulator::{MemoryName, RefusalReason, ValueOrigin, WorkName};
    use crate::worker::ApiCall;

    fn at_line(fault: EmulatorFault, line: u32) -> LocatedFault {
        let place = Some(Place::new("main.cu", line));
        LocatedFault { fault, place }
    }

    fn uninitialised() -> LocatedFault {
        let origin = Box::new(ValueOrigin::UnsetVariable);
        at_line(EmulatorFault::UninitialisedResult { origin }, 1)
    }

    fn race() -> LocatedFault {
        let fault = EmulatorFault::UsedBeforeAllocation {
            work: WorkName::Launch { kernel: "k".into() },
            memory: MemoryName::Local,
        };
        at_line(fault, 2)
    }

    fn refused_launch(is_empty: bool) -> Notice {
        let fault = EmulatorFault::LaunchRefused {
            kernel: "k".into(),
            reason: RefusalReason::NoSuchStream,
        };
        let fault = at_line(fault, 3);
        Notice::Refused { fault, is_empty }
    }

    fn record_of(notices: Vec<Notice>) -> ProgramRecord {
        ProgramRecord {
            ending: Ending::Exited(0),
            notices,
            api_calls: Vec::new(),
            has_unread_error: false,
            watcher_error: None,
        }
    }

    /// Each finding's severity and kind, as in `Warning Race`.
    fn summary(record: &ProgramRecord, imports: &[String]) -> Vec<String> {
        let findings = judge_program(record, imports, &|_| None).findings;
        let describe = |it: &Finding| format!("{:?} {:?}", it.severity, it.kind());
        findings.iter().map(describe).collect()
    }

    #[test]
    fn a_tainted_value_is_an_error_only_if_it_is_shown_or_raced() {
        use Notice::{Escaped, Shown, Suffered};
        let cases = [
            (vec![Escaped(uninitialised())], "Warning Uninitialised"),
            (
                vec![Escaped(uninitialised()), Shown(uninitialised())],
                "Error Uninitialised",
            ),
            (vec![Suffered(race())], "Warning Race"),
            (vec![Suffered(race()), Escaped(race())], "Error Race"),
            (vec![Suffered(race()), Shown(uninitialised())], "Error Race"),
        ];
        for (notices, expected) in cases {
            assert_eq!(summary(&record_of(notices), &[]), [expected]);
        }
    }

    #[test]
    fn a_refused_launch_is_an_error_only_if_it_lost_work_and_nobody_can_have_read_it() {
        let unread = |is_empty| ProgramRecord {
            has_unread_error: true,
            ..record_of(vec![refused_launch(is_empty)])
        };
        assert_eq!(summary(&unread(false), &[]), ["Error LaunchRefused"]);

        let warning = ["Warning LaunchRefused"];
        let peeks = ["cudaPeekAtLastError".to_owned()];
        assert_eq!(summary(&unread(false), &peeks), warning);
        assert_eq!(summary(&unread(true), &[]), warning);
        let read = record_of(vec![refused_launch(false)]);
        assert_eq!(summary(&read, &[]), warning);
    }

    #[test]
    fn a_program_that_the_emulator_stopped_has_no_status_of_its_own() {
        let status_of = |notices| {
            let mut record = record_of(notices);
            record.ending = Ending::Exited(1);
            judge_program(&record, &[], &|_| None).status
        };
        assert_eq!(status_of(vec![Notice::Fault(race())]), None);
        assert_eq!(status_of(vec![Notice::Escaped(race())]), Some(1));
    }

    #[test]
    fn a_kernels_failure_on_a_gpu_is_told_once_however_many_calls_return_it() {
        let illegal_address = |function: &str| ApiCall {
            function: function.into(),
            status: 700,
            text: "an illegal memory access was encountered".into(),
            launch: None,
            callers: Vec::new(),
            trace: Vec::new(),
        };
        let mut record = record_of(Vec::new());
        record.api_calls = ["cudaMemcpy", "cudaFree"].map(illegal_address).into();
        assert_eq!(summary(&record, &[]), ["Error OutOfBounds"]);
    }
}
