//! Runs a built submission through a task's cases and rounds. Expected values stay in this process.

mod addresses;
mod benchmark;
mod call;
mod compare;
pub mod data;
mod diagnosis;
mod emulated;
pub mod inputs;
mod inspect;
mod profiler;
pub mod reference_time;
mod rules;
mod run;
mod sampling;
mod sanitizer;
pub mod shortcuts;
mod values;
mod watched;

pub use addresses::suspect_case;
pub use call::bytes as call_bytes;
use emulated::Tally;
use rules::Conduct;
pub use rules::Shown;
pub use sanitizer::sanitized_cases;
pub use values::{Shelves, Values, are_small, memory_for, require_memory};

use crate::build::Watcher;
use crate::emulator::Settings;
use crate::error::Result;
use crate::events::{Event, Observer};
use crate::machine::lock::Lock;
use crate::outcome::{Emulation, Finding, Halt, Kind, Severity, Verdict};
use crate::spec::{Case, Entry, Role, Task};
use crate::worker::{Launch, Scrutiny, Standby, Worker};

pub const CALLS_IN_A_CASE: usize = 2;

/// A submission that is ready to run.
pub struct Program<'a> {
    pub who: &'a str,
    pub entry: &'a Entry,
    pub launch: Launch,
    /// Only on a real GPU.
    pub watcher: Option<Result<Watcher>>,
    pub may_use_streams: bool,
}

impl Program<'_> {
    fn with(&self, launch: Launch) -> Self {
        Self {
            launch,
            watcher: self.watcher.clone(),
            ..*self
        }
    }

    /// Whether other submissions, running beside this one, could have brought `finding` about.
    pub fn could_be_crowded(&self, finding: &Finding) -> bool {
        match finding.kind {
            Kind::Timeout | Kind::Machine => true,
            Kind::Crash | Kind::Exit => finding.is_error(),
            // Most code never asks whether it got its device memory.
            _ => finding.is_error() && self.launch.is_on_gpu(),
        }
    }

    /// The same, for calls that are not timed.
    fn watched(&self) -> Self {
        let scrutiny = self
            .watcher
            .clone()
            .and_then(Result::ok)
            .map_or(Scrutiny::None, Scrutiny::Watcher);
        self.with(Launch {
            scrutiny,
            ..self.launch.clone()
        })
    }

    /// The same, made cheap to run beside others.
    pub fn for_cases(&self) -> Self {
        // The GPU then opens and closes in a third of the time. Several streams could wait for each other for ever.
        let one_queue = (!self.may_use_streams).then_some(("CUDA_DEVICE_MAX_CONNECTIONS", "1"));
        let variables = [("OMP_WAIT_POLICY", "passive")]
            .into_iter()
            .chain(one_queue)
            .collect();
        self.with(Launch {
            variables,
            ..self.watched().launch
        })
    }
}

/// How a call ended.
enum Ending {
    Right,
    /// The output is wrong, and holds the emulator's marker of uninitialised bytes.
    Marked(Finding),
    Failed(Finding),
    Skipped,
}

/// Judges one submission.
pub struct Judge<'a> {
    task: &'a Task,
    values: &'a Values<'a>,
    observer: Observer<'a>,
    /// If it is emulated.
    tally: Option<Tally>,
    conduct: Conduct,
    warnings: Vec<Finding>,
    oversized_launch: Option<String>,
    /// Wrong answers to advisory cases. Another like them needs no process of its own.
    tolerated: Vec<Finding>,
    /// The next worker, if it has been started.
    standby: Option<Standby>,
}

impl<'a> Judge<'a> {
    pub fn new(values: &'a Values<'a>, observer: Observer<'a>) -> Self {
        let (conduct, warnings, tolerated, standby) = Default::default();
        Self {
            task: values.task,
            values,
            observer,
            tally: None,
            conduct,
            warnings,
            oversized_launch: None,
            tolerated,
            standby,
        }
    }

    /// Cases share a process until one fails in a new way. Advisory ones run only if the required ones pass.
    pub fn check(
        &mut self,
        program: &Program,
        cases: &[&Case],
        stop_at_first: bool,
        standby: Option<Standby>,
    ) -> Result<Vec<Finding>> {
        let mut findings: Vec<Finding> = Vec::new();
        let program = &program.for_cases();
        *self = Self {
            standby,
            ..Self::new(self.values, self.observer)
        };
        self.conduct.unwatched = program.watcher.clone().and_then(Result::err);
        self.tally = program
            .launch
            .emulator
            .map(|Settings { card, explains, .. }| {
                let emulation = Emulation {
                    card: card.name(),
                    ..Emulation::default()
                };
                Tally {
                    emulation,
                    budget: card.steps,
                    explains,
                    ..Tally::default()
                }
            });
        let _share = match Lock::share_machine(self.observer) {
            Ok(lock) => lock,
            Err(error) => return Ok(vec![Halt::from(error).into_finding()?]),
        };
        let mut worker = None;
        let (required, advisory): (Vec<&Case>, Vec<_>) =
            cases.iter().partition(|case| case.role == Role::Required);
        for case in required.into_iter().chain(advisory) {
            if case.role == Role::Advisory && findings.iter().any(Finding::is_error) {
                break;
            }
            if self.tally.as_mut().is_some_and(|tally| !tally.admits(case)) {
                continue;
            }
            (self.observer)(Event::Working(program.who, &case.label));
            let Some(mut finding) = self.check_case(program, case, &mut worker)? else {
                continue;
            };
            let from_loading = finding.case.is_none() && finding.kind != Kind::Machine;
            if case.role == Role::Advisory && finding.is_error() && !from_loading {
                finding.severity = Severity::Warning;
                finding
                    .notes
                    .push("this case is advisory: it does not affect the verdict".into());
            }
            // What went wrong in loading would come again for every case.
            let ends_the_check = stop_at_first || from_loading || is_final(&finding);
            merge(&mut findings, finding);
            if ends_the_check {
                break;
            }
        }
        self.standby = None;
        if !findings.iter().any(Finding::is_error) {
            findings.extend(
                self.tally
                    .as_ref()
                    .and_then(|tally| tally.nothing_proven(cases)),
            );
        }
        Ok(findings)
    }

    /// The watcher's warnings, and the rules that the submission broke.
    pub fn conclude(&mut self, program: &Program, shown: Shown) -> Vec<Finding> {
        [
            std::mem::take(&mut self.warnings),
            self.conduct.findings(self.task, program, shown),
        ]
        .concat()
    }

    /// By what it has shown so far.
    pub fn has_broken_rule(&self, program: &Program, shown: Shown) -> bool {
        self.conduct
            .findings(self.task, program, shown)
            .iter()
            .any(Finding::is_error)
    }

    /// What the emulator did with the submission, and its warnings.
    pub fn take_emulation(&mut self) -> Option<(Emulation, Vec<Finding>)> {
        self.tally
            .take()
            .map(|tally| (tally.emulation, tally.warnings))
    }

    fn check_case(
        &mut self,
        program: &Program,
        case: &Case,
        worker: &mut Option<Worker>,
    ) -> Result<Option<Finding>> {
        let shared = worker.is_some();
        let Some(first) = self.attempt(program, case, worker)? else {
            return Ok(None);
        };
        if worker.is_some() || is_final(&first) {
            return Ok(Some(first));
        }
        if case.role == Role::Advisory
            && first.kind.verdict() == Verdict::TestFailed
            && self.tally.is_none()
        {
            self.tolerated.push(first.clone());
        }
        if !shared {
            return Ok(Some(first));
        }
        // Buffers sized by the first call are within the rules, so the case gets a process of its own.
        match self.attempt(program, case, worker)? {
            Some(again) if worker.is_some() => Ok(Some(Finding {
                log: first.log,
                ..again
            })),
            Some(again) => Ok(Some(again)),
            None => {
                self.tolerated.clear();
                Ok(Some(after_other_cases(first)))
            }
        }
    }

    fn attempt(
        &mut self,
        program: &Program,
        case: &Case,
        worker: &mut Option<Worker>,
    ) -> Result<Option<Finding>> {
        let data = self.values.of(case, CALLS_IN_A_CASE).map_err(Halt::from);
        let ran = data.and_then(|data| match self.run(program, case, &data, worker) {
            Err(halt) if may_be_a_glitch(&halt) => self.run(program, case, &data, worker),
            ran => ran,
        });
        ran.err().map(Halt::into_finding).transpose()
    }
}

/// A GPU can fail once, as with an ECC error, and somebody can kill a process. That gets a second try in a new one.
fn may_be_a_glitch(halt: &Halt) -> bool {
    matches!(halt, Halt::Found(finding) if finding.blames_machine)
}

fn after_other_cases(first: Finding) -> Finding {
    let warning = Finding::new(first.kind, "this case fails after other sizes in the same process, and passes in a fresh one")
        .note(format!("after the others: {}", first.message))
        .help("if a buffer is kept between calls, resize it when the size changes; if none is, look for code that depends on an array's alignment, on memory that was never set, or on a race");
    Finding {
        case: first.case,
        log: first.log,
        after_other_cases: true,
        ..warning.warning()
    }
}

/// Another case, or another process, would end in the same way.
fn is_final(finding: &Finding) -> bool {
    matches!(
        finding.kind,
        Kind::Timeout | Kind::Machine | Kind::Unsupported
    )
}

fn is_alike(one: &Finding, other: &Finding) -> bool {
    (one.kind, one.severity, &one.help, one.line)
        == (other.kind, other.severity, &other.help, other.line)
}

/// One fault usually fails many cases, and looks a little different in each.
fn is_same_fault(old: &Finding, new: &Finding) -> bool {
    let is_about_values = |finding: &Finding| {
        use Kind::*;
        matches!(
            finding.kind,
            WrongValues | Transposed | OperandsSwapped | LowPrecision | StaleOutput
        ) && !finding.after_other_cases
    };
    let both = old.severity == new.severity && is_about_values(old) && is_about_values(new);
    is_alike(old, new) || (both && (old.kind == new.kind || old.is_vague || new.is_vague))
}

/// Each fault is told once, from a case that shows why.
pub fn merge(findings: &mut Vec<Finding>, mut new: Finding) {
    let Some(old) = findings.iter_mut().find(|old| is_same_fault(old, &new)) else {
        return findings.push(new);
    };
    if old.is_vague && !new.is_vague {
        std::mem::swap(old, &mut new);
    }
    old.also.extend(new.case.into_iter().chain(new.also));
}

fn warn_once(warnings: &mut Vec<Finding>, case: &Case, finding: Finding) {
    let new = Finding {
        case: Some(case.label.clone()),
        ..finding.warning()
    };
    if !warnings.iter().any(|old| is_alike(old, &new)) {
        warnings.push(new);
    }
}
