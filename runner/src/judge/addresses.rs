//! Runs host code under AddressSanitizer. A stray write ends in a crash or a hang far from its own line, or in neither.

use super::sanitizer::LARGEST_CALL_BYTES;
use super::{CALLS_IN_A_CASE, Judge, Program, call, call_bytes};
use crate::events::Event;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Halt, Kind};
use crate::spec::{Case, Entry};
use crate::worker::{Launch, Worker};

const COMPARE: &str = "compare each index with the size before using it; a loop that takes several elements at once must stop short of the end";

/// The case of a failure that a stray access could explain, if it is small enough to run again.
pub fn suspect_case<'a>(finding: &Finding, cases: &[&'a Case], entry: &Entry) -> Option<&'a Case> {
    let label = finding
        .case
        .as_ref()
        .filter(|_| finding.is_error() && matches!(finding.kind, Kind::Crash | Kind::Timeout))?;
    cases
        .iter()
        .copied()
        .find(|case| case.label == *label && call_bytes(entry, case) <= LARGEST_CALL_BYTES)
}

impl Judge<'_> {
    /// `launch` is of the instrumented build. An error says how it ended, if not with a report or a return.
    pub fn stray_access(
        &mut self,
        program: &Program,
        launch: &Launch,
        case: &Case,
    ) -> Result<Option<Finding>, Halt> {
        let _share = Lock::share_machine(self.observer)?;
        (self.observer)(Event::Working(
            program.who,
            &format!("AddressSanitizer, {}", case.label),
        ));
        let (data, mut worker) = (
            self.values.of(case, CALLS_IN_A_CASE)?,
            Worker::start(launch, program.entry)?,
        );
        let mut calls = data
            .iter()
            .enumerate()
            .map(|(number, data)| call::call(program.entry, case, data, self.values.seed, number));
        let Err(end) = calls.try_for_each(|call| worker.call(&call, drop).map(drop)) else {
            return Ok(None);
        };
        let end = Finding {
            case: Some(case.label.clone()),
            ..worker.end_with(*end)
        };
        match end.log.as_deref().and_then(read) {
            Some(found) => Ok(Some(Finding {
                case: end.case,
                file: end.file,
                line: end.line,
                ..found
            })),
            None => Err(end.into()),
        }
    }
}

fn read(report: &str) -> Option<Finding> {
    let (_, report) = report.split_once("ERROR: AddressSanitizer: ")?;
    let (fault, lines) = (report.split([' ', ':']).next()?, || {
        report
            .lines()
            .take_while(|line| !line.starts_with("SUMMARY"))
    });
    let access = lines().find_map(|line| {
        let (verb, rest) = line.split_once(" of size ")?;
        Some(format!(
            "{} {} bytes",
            if verb == "WRITE" { "writes" } else { "reads" },
            rest.split(' ').next()?
        ))
    });
    let (place, help) = match fault {
        "heap-buffer-overflow" => ("outside a vector or another allocation", COMPARE),
        "stack-buffer-overflow" | "stack-buffer-underflow" | "dynamic-stack-buffer-overflow" => {
            ("outside a local array", COMPARE)
        }
        "global-buffer-overflow" => ("outside a global array", COMPARE),
        "heap-use-after-free" | "stack-use-after-scope" => (
            "of memory that was already freed",
            "a pointer ends with its owner, and when a vector grows",
        ),
        // What it calls a wide access that starts inside an array.
        "unknown-crash" => ("across the end of an array", COMPARE),
        _ => return None,
    };
    let distance =
        lines().find_map(|line| Some(line.split_once(" is located ")?.1.split_once(" region")?.0));
    let finding =
        Finding::new(Kind::OutOfBounds, format!("the code {} {place}", access?)).help(help);
    Some(distance.into_iter().fold(finding, |finding, distance| {
        finding.note(format!("the address is {distance} region"))
    }))
}
