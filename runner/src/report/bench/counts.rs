//! What `runner bench` tells with no GPU, for a terminal.

use super::implementation::ImplementationResult;
use super::text::findings_of;
use crate::ledger::{StoredEmulation, StoredExplanation};
use crate::outcome::MemorySpace;
use crate::report::{emulation, escape, kernels, numbers, terminal};

const HEADER: [&str; 5] = [
    "Implementation",
    "Case",
    "Instructions",
    "Global sectors",
    "Shared passes",
];

/// Any findings, and each implementation's totals and kernels. Those that are `detailed` have their
/// counts by line too.
pub fn render(task: &str, results: &[ImplementationResult], detailed: &[&str]) -> String {
    let mut text = findings_of(task, results);
    let mut explained = Vec::new();
    let mut totals = Vec::new();
    let mut card = None;
    for result in results {
        if let Some(emulation) = &result.outcome.emulation
            && let Some(explanation) = &emulation.explanation
        {
            explained.push((result.name, explanation));
            totals.push(totals_row(result.name, emulation, explanation));
            card = Some(&emulation.card);
        }
    }
    let Some(card) = card else {
        return text + "nothing was counted: that takes CUDA or Python, and a call that returns\n";
    };

    text += &escape::terminal_line(&format!("{task} on {card}, which counts and cannot time"));
    text += "\nOne call: its instructions, each of one warp, and the memory transactions of its own lines\n";
    text += &terminal::table(HEADER, 2, totals);

    let mut usages = Vec::new();
    for (name, explanation) in &explained {
        let launched = explanation.kernels.iter();
        usages.extend(launched.map(|usage| (format!("{name}: {}", usage.kernel), usage)));
    }
    text += &format!("\n{}", kernels::table(usages));

    for (name, explanation) in explained {
        if detailed.contains(&name) {
            text += &format!(
                "\n{}",
                escape::terminal_line(&format!("By line, in {name}"))
            );
            text += &emulation::accesses(explanation);
        }
    }
    text + "\nTimes take a GPU: `--remote` uses your course's, if it has one\n"
}

fn totals_row(
    name: &str,
    emulation: &StoredEmulation,
    explanation: &StoredExplanation,
) -> [String; 5] {
    let transactions = |space: MemorySpace| {
        // All of its work is in a library's kernels.
        if explanation.accesses.is_empty() {
            return numbers::NO_VALUE.into();
        }
        let accesses = explanation.accesses.iter().filter(|it| it.space == space);
        let total = accesses.fold(0, |sum: u64, it| sum.saturating_add(it.transactions));
        total.to_string()
    };
    let mut case = explanation.case.clone();
    if let Some(sample) = emulation.sampled.iter().find(|it| it.case == case)
        && sample.blocks_run < sample.blocks
    {
        case += &format!(", {} of {} blocks", sample.blocks_run, sample.blocks);
    }
    // The work of cuBLAS and of PyTorch's own operations is done natively.
    let instructions = if explanation.kernels.is_empty() {
        numbers::NO_VALUE.into()
    } else {
        explanation.steps.to_string()
    };
    [
        name.into(),
        case,
        instructions,
        transactions(MemorySpace::Global),
        transactions(MemorySpace::Shared),
    ]
}
