//! Weighs what the watcher saw on a real GPU: a refusal that nobody read is the cause of what follows it.

use super::Ending;
use crate::emulator;
use crate::outcome::{Finding, Kind, Verdict};
use crate::worker::{self, Seen, Worker};

/// Calls whose failure leaves work undone. Libraries try others on purpose, and get by when they fail.
const WORK: [&str; 4] = ["cudaMemcpy", "cudaMemset", "cudaMalloc", "cudaHostAlloc"];

/// After one of these, every call fails: a kernel has gone wrong.
fn is_fault(seen: &Seen) -> bool {
    matches!(seen.status, 700 | 702 | 710 | 714..=719)
}

fn is_empty(seen: &Seen) -> bool {
    seen.launch.as_ref().is_some_and(|launch| launch.grid.contains(&0) || launch.block.contains(&0))
}

fn refusal(seen: &Seen, worker: &Worker) -> Finding {
    let (message, why) = match &seen.launch {
        Some(launch) => (
            format!("the launch of `{}` was refused, so it never ran", emulator::readable(&launch.kernel)),
            launch
                .attributes
                .and_then(|kernel| emulator::why_refused(launch.grid, launch.block, launch.shared_bytes, kernel)),
        ),
        None => (format!("{} was refused, so it did nothing", seen.function), None),
    };
    let (reason, help) = why.unwrap_or_else(|| {
        let help = "check its pointers and its sizes, which count bytes; `--device emulator` says which is wrong";
        (format!("CUDA reported: {} (error {})", seen.text, seen.status), help)
    });
    Finding::new(Kind::LaunchRefused, message).note(reason).help(help).at(worker.place_of(seen.trace.iter().copied()))
}

/// Also returns a warning, if the call was right despite a refusal.
pub fn weigh(ending: Ending, seen: &[Seen], worker: &Worker) -> (Ending, Option<Finding>) {
    let failures = || seen.iter().filter(|seen| seen.status != 0).take_while(|seen| !is_fault(seen));
    let is_work = |seen: &&Seen| seen.launch.is_some() || WORK.iter().any(|name| seen.function.starts_with(name));
    let refused = failures().filter(is_work).min_by_key(|seen| is_empty(seen));
    let Ending::Failed(end) = ending else {
        return (ending, refused.filter(|seen| !is_empty(seen)).map(|seen| refusal(seen, worker).warning()));
    };
    let may_follow = matches!(end.kind, Kind::Crash | Kind::Exit) || end.kind.verdict() == Verdict::TestFailed;
    let (fault, refused) = (seen.iter().find(|seen| is_fault(seen)), refused.map(|seen| refusal(seen, worker)));
    let cause = match (fault, refused) {
        (None, Some(refused)) if may_follow => {
            let (file, line) =
                if refused.file.is_some() { (refused.file.clone(), refused.line) } else { (end.file, end.line) };
            Finding { file, line, ..refused }.note(format!("afterwards {}", end.message))
        }
        (fault, refused) => {
            let end =
                fault.filter(|_| may_follow).map_or(end, |fault| worker::device_failed(fault.status, &fault.text));
            refused
                .into_iter()
                .fold(end, |end, it| end.note(format!("before that, {}: {}", it.message, it.notes.join("; "))))
        }
    };
    let others = failures().filter(|seen| !is_work(seen) && !seen.trace.is_empty()).take(3);
    (
        Ending::Failed(
            others.fold(cause, |cause, seen| cause.note(format!("{} failed: {}", seen.function, seen.text))),
        ),
        None,
    )
}
