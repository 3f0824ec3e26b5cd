//! What `runner bench` tells with no GPU, for a terminal.

use super::implementation::ImplementationResult;
use super::text::findings_of;
use crate::ledger::StoredExplanation;
use crate::outcome::MemorySpace;
use crate::report::{emulation, escape, kernels, terminal};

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
    let mut card = None;
    for result in results {
        if let Some(emulation) = &result.outcome.emulation
            && let Some(explanation) = &emulation.explanation
        {
            explained.push((result.name, explanation));
            card = Some(&emulation.card);
        }
    }
    let Some(card) = card else {
        return text + "nothing was counted: that takes a `.cu` file, and a call that returns\n";
    };

    text += &escape::terminal_line(&format!("{task} on {card}, which counts and cannot time"));
    text += "\nOne call: its instructions, each of one warp, and its memory transactions\n";
    let totals = explained.iter().map(|&(name, it)| totals(name, it));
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

fn totals(name: &str, explanation: &StoredExplanation) -> [String; 5] {
    let transactions = |space: MemorySpace| {
        let accesses = explanation.accesses.iter().filter(|it| it.space == space);
        let total = accesses.fold(0, |sum: u64, it| sum.saturating_add(it.transactions));
        total.to_string()
    };
    [
        name.into(),
        explanation.case.clone(),
        explanation.steps.to_string(),
        transactions(MemorySpace::Global),
        transactions(MemorySpace::Shared),
    ]
}
