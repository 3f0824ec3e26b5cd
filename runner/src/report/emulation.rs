//! What the emulator ran and skipped, and its counts of memory transactions.

use super::escape::terminal as text;
use super::faults::skip_reason;
use super::tables::table;
use crate::outcome::{Accesses, Emulation, Explanation, MemorySpace};

/// Below this many times the fewest, the excess is mostly the ragged ends of rows.
const WASTEFUL: f64 = 1.25;

pub fn coverage(emulation: &Emulation, seed: u64) -> String {
    let count = emulation.ran.len();
    let ran = format!(
        "{count} case{} on {}; not timed; seed {seed}",
        if count == 1 { "" } else { "s" },
        emulation.card
    );
    let skipped = emulation
        .skipped
        .iter()
        .map(|skipped| format!("skipped {}: {}", skipped.case, skip_reason(&skipped.reason)));
    let dry = emulation
        .dry_run
        .iter()
        .map(|case| format!("launches checked, but no kernel run, at the {case}"));
    [ran]
        .into_iter()
        .chain(skipped)
        .chain(dry)
        .map(|line| text(&line) + "\n")
        .collect()
}

fn is_wasteful(line: &Accesses) -> bool {
    // A warp that spans two rows of a block takes a sector for each, however well it is written.
    let excused = if line.space == MemorySpace::Global {
        line.requests
    } else {
        0
    };
    line.transactions as f64 > WASTEFUL * line.fewest as f64
        && line.transactions > line.fewest + excused
}

pub fn explanation(Explanation { case, accesses, .. }: &Explanation) -> String {
    if accesses.is_empty() {
        return text(&format!(
            "No kernel of the submission's own touched global or shared memory in the case {case}."
        )) + "\n";
    }
    let section = |space, heading: &str, unit, fault: &str, help: &str| {
        let lines: Vec<_> = accesses.iter().filter(|line| line.space == space).collect();
        let rows = lines.iter().map(|line| {
            let each = |total: u64| format!("{:.1}", total as f64 / line.requests as f64);
            [
                format!("{}:{}", line.file, line.line),
                if line.stores { "store" } else { "load" }.into(),
                if is_wasteful(line) { fault } else { "" }.into(),
                line.requests.to_string(),
                each(line.transactions),
                each(line.fewest),
            ]
        });
        let table = table(
            ["Line", "Access", "Fault", "Requests", unit, "Fewest"],
            3,
            rows,
        );
        let help = if lines.iter().copied().any(is_wasteful) {
            format!("help: {help}\n")
        } else {
            String::new()
        };
        (!lines.is_empty()).then(|| {
            format!(
                "{}\n{table}{help}",
                text(&format!("{heading}, in one call of the case {case}"))
            )
        })
    };
    let global = section(
        MemorySpace::Global,
        "Global memory: 32-byte sectors for each warp's request",
        "Sectors",
        "uncoalesced",
        "have neighbouring values of threadIdx.x touch neighbouring elements",
    );
    let shared = section(
        MemorySpace::Shared,
        "Shared memory: passes over the 32 banks for each warp's request",
        "Passes",
        "bank conflict",
        "words 32 apart share a bank: pad each row by one element, or have threadIdx.x run along the row",
    );
    Vec::from_iter(global.into_iter().chain(shared)).join("\n")
}
