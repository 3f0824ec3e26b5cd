//! Tests that each of a task's starters builds, and does not pass.

use super::result::{LintResult, LintStatus};
use crate::build::{Sources, toolchain};
use crate::error::Result;
use crate::grading::context::Context;
use crate::grading::pipeline::{Candidate, Scope};
use crate::outcome::Outcome;
use crate::spec::{EntryPoint, Task};
use crate::verdict::Verdict;

/// Checks the starter of each entry point of `task`.
pub(super) fn lint(context: &Context, task: &Task) -> Result<Vec<LintResult>> {
    let entries = task.entries.iter();
    let starters: Vec<_> = entries.map(|entry| starter(task, entry)).collect();
    let scope = Scope::until_failure(task);
    let outcomes = context.pipeline(task, &scope).run(&starters)?;

    let mut results = Vec::new();
    for (starter, outcome) in starters.iter().zip(outcomes) {
        results.push(assess(&starter.name, &outcome).with_run(outcome, None));
    }
    Ok(results)
}

fn starter<'t>(task: &Task, entry: &'t EntryPoint) -> Candidate<'t> {
    let text = toolchain::of(entry.language).starter_source(task, entry);
    let subject = format!("starter {}", entry.file);
    Candidate::of_sources(&subject, Sources::of_text(entry, text))
}

fn assess(subject: &str, outcome: &Outcome) -> LintResult {
    let error = |message| LintResult::new(subject, LintStatus::Error, message);
    match outcome.verdict {
        Verdict::NotChecked => LintResult::not_checked(subject, LintStatus::NotChecked, outcome),
        Verdict::Passed => error("passes every required case, though it does nothing")
            .with_help("add a case whose answer differs from what the outputs start with"),
        Verdict::BuildFailed => error("does not build").with_help("fix the signature"),
        _ => LintResult::new(subject, LintStatus::Ok, "fails"),
    }
}
