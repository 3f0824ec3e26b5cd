//! What the emulator ran and skipped, and its counts of memory transactions.

use super::{escape, kernels, numbers, terminal};
use crate::ledger::{StoredAccesses, StoredEmulation, StoredExplanation, StoredSample};
use crate::outcome::MemorySpace;

/// Below this many times the fewest transactions, the excess is mostly the ragged ends of rows.
const WASTEFUL_RATIO: f64 = 1.25;

/// The words for the table of one memory space.
struct Section {
    space: MemorySpace,
    heading: &'static str,
    /// The title of the column that counts transactions.
    unit: &'static str,
    /// What a wasteful access is called.
    fault: &'static str,
    help: &'static str,
}

const SECTIONS: [Section; 2] = [
    Section {
        space: MemorySpace::Global,
        heading: "Global memory: 32-byte sectors for each warp's request",
        unit: "Sectors",
        fault: "uncoalesced",
        help: "have neighbouring values of threadIdx.x touch neighbouring elements",
    },
    Section {
        space: MemorySpace::Shared,
        heading: "Shared memory: passes over the 32 banks for each warp's request",
        unit: "Passes",
        fault: "bank conflict",
        help: "words 32 apart share a bank: pad each row by one element, \
               or have threadIdx.x run along the row",
    },
];

/// Says how many cases the emulator ran, how much of the large ones, and which it skipped.
pub fn coverage(emulation: &StoredEmulation, seed: u64) -> String {
    let cases = numbers::counted(emulation.ran.len(), "case");
    let mut lines = vec![format!(
        "{cases} on {}; not timed; seed {seed}",
        emulation.card
    )];
    lines.extend(emulation.sampled.iter().map(sample_line));
    for skipped in &emulation.skipped {
        lines.push(format!("skipped {}: {}", skipped.case, skipped.reason));
    }
    if let Some(case) = &emulation.dry_run {
        lines.push(format!(
            "launches checked, but no kernel run, at the {case}"
        ));
    }
    lines
        .iter()
        .map(|line| escape::terminal_line(line))
        .collect()
}

fn sample_line(sample: &StoredSample) -> String {
    let is_whole = sample.blocks_run == sample.blocks && sample.values_compared == sample.values;
    if is_whole {
        return format!("ran in full: {}", sample.case);
    }
    let mut parts = Vec::new();
    if sample.blocks > 0 {
        parts.push(format!(
            "{} of {} blocks run",
            sample.blocks_run, sample.blocks
        ));
    }
    if sample.blocks_addressed > 0 {
        parts.push(format!(
            "the stores of {} more located",
            sample.blocks_addressed
        ));
    }
    let compared = sample.values_compared;
    parts.push(format!("{compared} of {} values compared", sample.values));
    format!("sampled {}: {}", sample.case, parts.join(", "))
}

/// The tables of `check --explain`: each line's traffic, and what each kernel takes.
pub fn explanation(explanation: &StoredExplanation) -> String {
    let mut text = accesses(explanation);
    if !explanation.kernels.is_empty() {
        let named = explanation.kernels.iter().map(|it| (it.kernel.clone(), it));
        text += &format!("\n{}", kernels::table(named));
    }
    text
}

/// Each line's traffic to global and to shared memory.
pub(super) fn accesses(explanation: &StoredExplanation) -> String {
    let case = &explanation.case;
    if explanation.accesses.is_empty() {
        return escape::terminal_line(&format!(
            "No kernel of the submission's own touched global or shared memory in the case {case}."
        ));
    }
    let mut tables = Vec::new();
    for section in &SECTIONS {
        let accesses: Vec<&StoredAccesses> = explanation
            .accesses
            .iter()
            .filter(|accesses| accesses.space == section.space)
            .collect();
        if !accesses.is_empty() {
            tables.push(section.render(case, &accesses));
        }
    }
    tables.join("\n")
}

impl Section {
    fn render(&self, case: &str, accesses: &[&StoredAccesses]) -> String {
        let heading = format!("{}, in one call of the case {case}", self.heading);
        let header = ["Line", "Access", "Fault", "Requests", self.unit, "Fewest"];
        let rows = accesses.iter().map(|accesses| self.row(accesses));

        let mut text = escape::terminal_line(&heading) + &terminal::table(header, 3, rows);
        if accesses.iter().any(|accesses| is_wasteful(accesses)) {
            text += &format!("help: {}\n", self.help);
        }
        text
    }

    fn row(&self, accesses: &StoredAccesses) -> [String; 6] {
        let per_request = |total: u64| format!("{:.1}", total as f64 / accesses.requests as f64);
        let direction = if accesses.stores { "store" } else { "load" };
        let fault = if is_wasteful(accesses) {
            self.fault
        } else {
            ""
        };
        [
            format!("{}:{}", accesses.file, accesses.line),
            direction.into(),
            fault.into(),
            accesses.requests.to_string(),
            per_request(accesses.transactions),
            per_request(accesses.fewest),
        ]
    }
}

fn is_wasteful(accesses: &StoredAccesses) -> bool {
    // A warp that spans two rows of a block takes a sector for each, however well it is written.
    let excused = match accesses.space {
        MemorySpace::Global => accesses.requests,
        MemorySpace::Shared => 0,
    };
    accesses.transactions as f64 > WASTEFUL_RATIO * accesses.fewest as f64
        && accesses.transactions > accesses.fewest + excused
}
