//! Weighs what the watcher saw on a real GPU: a refusal that nobody read is the cause of what follows it.

use super::Ending;
use crate::emulator;
use crate::outcome::{Finding, Kind, Verdict};
use crate::spec::Case;
use crate::worker::{self, Seen, Worker};

/// Calls whose failure leaves work undone. Libraries try others on purpose, and get by when they fail.
const WORK: [&str; 4] = ["cudaMemcpy", "cudaMemset", "cudaMalloc", "cudaHostAlloc"];

/// The watcher has only the driver to ask for an error's words, and these values of `cudaError_t` are no `CUresult`.
fn error_text(seen: &Seen) -> &str {
    match seen.status {
        9 => "invalid configuration argument",
        12 => "invalid pitch argument",
        13 => "invalid device symbol",
        16 => "invalid host pointer",
        17 => "invalid device pointer",
        18 => "invalid texture reference",
        20 => "invalid channel descriptor",
        21 => "invalid copy direction for memcpy",
        26 => "linear filtering not supported for non-float type",
        27 => "read as normalized float not supported for data type",
        35 => "CUDA driver version is insufficient for CUDA runtime version",
        37 => "invalid surface reference",
        49 => "incompatible driver context",
        52 => "__global__ function call is not configured",
        98 => "invalid device function",
        _ if seen.text.is_empty() => "an error of the CUDA runtime",
        _ => &seen.text,
    }
}

/// After one of these, every call fails: a kernel has gone wrong, or the GPU has.
fn is_fault(seen: &Seen) -> bool {
    let of_a_kernel = matches!(seen.status, 700 | 702 | 710 | 714..=719);
    let of_the_gpu = matches!(seen.status, 34..=36 | 46 | 100 | 214 | 220 | 802..=804 | 999);
    of_a_kernel || of_the_gpu
}

fn is_empty(seen: &Seen) -> bool {
    seen.launch
        .as_ref()
        .is_some_and(|launch| launch.grid.contains(&0) || launch.block.contains(&0))
}

fn refusal(seen: &Seen, worker: &Worker) -> Finding {
    let (message, why) = match &seen.launch {
        Some(launch) => (
            format!(
                "the launch of `{}` was refused, so it never ran",
                emulator::readable(&launch.kernel)
            ),
            emulator::why_refused(
                launch.grid,
                launch.block,
                launch.shared_bytes,
                launch.attributes,
            ),
        ),
        None => (
            format!("{} was refused, so it did nothing", seen.function),
            None,
        ),
    };
    let (reason, help) = why.unwrap_or_else(|| {
        let help = "check its pointers and its sizes, which count bytes; `--device emulator` says which is wrong";
        (format!("CUDA reported: {} (error {})", error_text(seen), seen.status), help)
    });
    Finding::new(Kind::LaunchRefused, message)
        .note(reason)
        .help(help)
        .at(worker.place_of(seen.trace.iter().copied()))
}

/// Pinning outlasts `free`, so a new vector at an old address is copied to and from the old pages.
fn pinned_twice(seen: &[Seen], worker: &Worker) -> Option<Finding> {
    const ALREADY_REGISTERED: i32 = 712;
    let seen = seen
        .iter()
        .rfind(|seen| seen.status == ALREADY_REGISTERED)?;
    let finding = Finding::new(
        Kind::StaleOutput,
        "this memory is still pinned from an earlier call, so a copy can reach its old pages",
    );
    Some(
        finding
            .help("call cudaHostUnregister before the memory is freed or returned")
            .at(worker.place_of(seen.trace.iter().copied())),
    )
}

/// A launch with far more threads than the case has values, which is a likely reason for a time-out.
pub fn oversized_launch(case: &Case, seen: &[Seen]) -> Option<String> {
    const THREADS_FOR_A_VALUE: u64 = 32;
    const ALWAYS_FINE: u64 = 1 << 22;
    let arrays = case
        .inputs
        .iter()
        .map(|input| &input.array)
        .chain(case.outputs.iter().map(|output| &output.array));
    let values = arrays.map(|array| array.count() as u64).max()?.max(1);
    seen.iter().filter(|seen| seen.status == 0).filter_map(|seen| seen.launch.as_ref()).find_map(|launch| {
        let threads = launch.grid.into_iter().chain(launch.block).fold(1, u64::saturating_mul);
        (threads > ALWAYS_FINE && threads / values >= THREADS_FOR_A_VALUE).then(|| {
            let (name, each) = (emulator::readable(&launch.kernel), threads / values);
            format!(
                "the grid looks too large: at {}, `{name}` gets {:?} blocks, which is {each} threads for each value",
                case.label, launch.grid
            )
        })
    })
}

/// Also returns a warning, if the call was right despite a refusal. `is_repeat` says that a call of this size was right before.
pub fn weigh(
    ending: Ending,
    seen: &[Seen],
    is_repeat: bool,
    worker: &Worker,
) -> (Ending, Option<Finding>) {
    let failures = || {
        seen.iter()
            .filter(|seen| seen.status != 0)
            .take_while(|seen| !is_fault(seen))
    };
    let is_work = |seen: &&Seen| {
        seen.launch.is_some() || WORK.iter().any(|name| seen.function.starts_with(name))
    };
    let refused = failures().filter(is_work).min_by_key(|seen| is_empty(seen));
    let Ending::Failed(end) = ending else {
        return (
            ending,
            refused
                .filter(|seen| !is_empty(seen))
                .map(|seen| refusal(seen, worker).warning()),
        );
    };
    let may_follow =
        matches!(end.kind, Kind::Crash | Kind::Exit) || end.kind.verdict() == Verdict::TestFailed;
    let (fault, refused) = (
        seen.iter().find(|seen| is_fault(seen)),
        refused.map(|seen| refusal(seen, worker)),
    );
    let is_newly_wrong = is_repeat && end.kind == Kind::WrongValues;
    let cause = match (
        fault,
        refused.or_else(|| is_newly_wrong.then(|| pinned_twice(seen, worker))?),
    ) {
        (None, Some(refused)) if may_follow => {
            let (file, line) = if refused.file.is_some() {
                (refused.file.clone(), refused.line)
            } else {
                (end.file, end.line)
            };
            Finding {
                file,
                line,
                ..refused
            }
            .note(format!("afterwards {}", end.message))
        }
        (fault, refused) => {
            let end = fault.filter(|_| may_follow).map_or(end, |fault| {
                worker::device_failed(fault.status, error_text(fault))
            });
            refused.into_iter().fold(end, |end, it| {
                end.note(format!(
                    "before that, {}: {}",
                    it.message,
                    it.notes.join("; ")
                ))
            })
        }
    };
    let others = failures()
        .filter(|seen| !is_work(seen) && !seen.trace.is_empty())
        .take(3);
    (
        Ending::Failed(others.fold(cause, |cause, seen| {
            cause.note(format!("{} failed: {}", seen.function, error_text(seen)))
        })),
        None,
    )
}
