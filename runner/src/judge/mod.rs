//! Runs a built submission through a task's cases and rounds. Expected values stay in this process.

mod call;
mod compare;
pub mod data;
mod describe;
pub mod inputs;
mod inspect;
pub mod shortcuts;

use std::collections::HashMap;
use std::rc::Rc;

pub use call::bytes as call_bytes;
use data::CallData;

use crate::error::Result;
use crate::events::{Event, Observer};
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Halt, Kind, Severity};
use crate::spec::{Case, Entry, Role, Task};
use crate::worker::{Launch, Worker};

pub const CALLS_IN_A_CASE: usize = 2;

/// A submission that is ready to run.
pub struct Program<'a> {
    pub who: &'a str,
    pub entry: &'a Entry,
    pub launch: Launch,
}

/// Makes each case's values once, for all the submissions to one task.
pub struct Judge<'a> {
    task: &'a Task,
    seed: u64,
    observer: Observer<'a>,
    data: HashMap<(&'a str, usize), Rc<[CallData]>>,
}

/// Refuses a case whose values for `calls` calls this machine cannot hold.
pub fn require_memory(case: &Case, calls: usize) -> Result<()> {
    capacity::require_memory(memory_for(case, calls), &format!("the case `{}`", case.label))
}

pub fn memory_for(case: &Case, calls: usize) -> u64 {
    let kept = CallData::bytes(case);
    // The reference's scratch arrays are gone before a worker holds one call's arrays.
    kept * calls as u64 + (case.plan.bytes() - kept).max(kept)
}

impl<'a> Judge<'a> {
    pub fn new(task: &'a Task, seed: u64, observer: Observer<'a>) -> Self {
        Self { task, seed, observer, data: HashMap::new() }
    }

    /// Cases share a process until one fails. Advisory ones run only if the required ones pass.
    pub fn check(&mut self, program: &Program, cases: &[&'a Case], stop_at_first: bool) -> Result<Vec<Finding>> {
        let mut findings: Vec<Finding> = Vec::new();
        let _share = match Lock::share_machine(self.observer) {
            Ok(lock) => lock,
            Err(error) => return Ok(vec![Halt::from(error).into_finding()?]),
        };
        let mut worker = None;
        let (required, advisory): (Vec<&Case>, Vec<_>) = cases.iter().partition(|case| case.role == Role::Required);
        for case in required.into_iter().chain(advisory) {
            if case.role == Role::Advisory && findings.iter().any(Finding::is_error) {
                break;
            }
            (self.observer)(Event::Working(program.who, &case.label));
            let Some(mut finding) = self.check_case(program, case, &mut worker)? else { continue };
            let from_loading = finding.case.is_none() && finding.kind != Kind::Machine;
            if case.role == Role::Advisory && finding.is_error() && !from_loading {
                finding.severity = Severity::Warning;
                finding.notes.push("this case is advisory: it does not affect the verdict".into());
            }
            // What went wrong in loading would come again for every case.
            let ends_the_check = stop_at_first || from_loading || matches!(finding.kind, Kind::Timeout | Kind::Machine);
            merge(&mut findings, finding);
            if ends_the_check {
                break;
            }
        }
        Ok(findings)
    }

    fn check_case(
        &mut self,
        program: &Program,
        case: &'a Case,
        worker: &mut Option<Worker>,
    ) -> Result<Option<Finding>> {
        let shared = worker.is_some();
        let mut attempt = || -> Result<_> {
            let ran = self
                .data(case, CALLS_IN_A_CASE)
                .map_err(Halt::from)
                .and_then(|data| self.run(program, case, &data, worker));
            ran.err().map(Halt::into_finding).transpose()
        };
        match attempt()? {
            // Buffers sized by the first call are within the rules, so the case gets a process of its own.
            Some(first) if shared && !matches!(first.kind, Kind::Timeout | Kind::Machine) => {
                Ok(attempt()?.or_else(|| {
                    let warning = Finding::new(
                        first.kind,
                        "this case fails after other sizes in the same process, and passes in a fresh one",
                    );
                    let warning = warning
                        .note(format!("after the others: {}", first.message))
                        .help("if a buffer is kept between calls, resize it when the size changes");
                    let (severity, Finding { case, log, .. }) = (Severity::Warning, first);
                    Some(Finding { severity, case, log, after_other_cases: true, ..warning })
                }))
            }
            first => Ok(first),
        }
    }

    /// Each round is a fresh process that makes `calls` calls at the benchmark size. Returns the
    /// seconds of all but each round's first.
    pub fn time(&mut self, program: &Program, rounds: usize, calls: usize) -> Result<Vec<Vec<f64>>, Halt> {
        let case = &self.task.bench;
        (self.observer)(Event::Working(program.who, "making the benchmark's values"));
        let data = {
            let _share = Lock::share_machine(self.observer)?;
            self.data(case, calls)?
        };
        let _alone = Lock::own_machine(self.observer)?;
        let round = |round| {
            (self.observer)(Event::Working(program.who, &format!("timing, round {round} of {rounds}")));
            Ok(self.run(program, case, &data, &mut None)?.split_off(1))
        };
        (1..=rounds).map(round).collect()
    }

    fn data(&mut self, case: &'a Case, calls: usize) -> Result<Rc<[CallData]>> {
        let key = (case.label.as_str(), calls);
        if let Some(data) = self.data.get(&key) {
            return Ok(data.clone());
        }
        require_memory(case, calls)?;
        let made: Result<Rc<[_]>, _> = (0..calls).map(|call| CallData::new(case, self.seed, call)).collect();
        Ok(self.data.entry(key).or_insert(made.map_err(|mistake| self.task.document.error(mistake))?).clone())
    }

    /// Makes and checks each call. `kept` holds a worker afterwards only if all were right.
    fn run(
        &self,
        program: &Program,
        case: &Case,
        data: &[CallData],
        kept: &mut Option<Worker>,
    ) -> Result<Vec<f64>, Halt> {
        let mut worker = kept.take().map_or_else(|| Worker::start(&program.launch, program.entry), Ok)?;
        let mut seconds = Vec::new();
        for (number, data) in data.iter().enumerate() {
            let call = call::call(program.entry, case, data, self.seed, number);
            let mut finding =
                match worker.call(&call, |called| inspect::inspect(&call, &called, program.entry, case, data)) {
                    Ok((elapsed, None)) => {
                        seconds.push(elapsed);
                        continue;
                    }
                    Ok((_, Some(finding))) => finding,
                    Err(finding) => *finding,
                };
            if number > 0 {
                let call = number + 1;
                finding = finding.note(format!(
                    "this was call {call} at these sizes, each on new values; the earlier ones were right"
                ));
            }
            return Err(worker.end_with(Finding { case: Some(case.label.clone()), ..finding }).into());
        }
        *kept = Some(worker);
        Ok(seconds)
    }
}

/// One fault usually fails many cases. It is told once.
fn merge(findings: &mut Vec<Finding>, new: Finding) {
    match findings.iter_mut().find(|old| (old.kind, old.severity, &old.help) == (new.kind, new.severity, &new.help)) {
        Some(old) => old.also.extend(new.case),
        None => findings.push(new),
    }
}
