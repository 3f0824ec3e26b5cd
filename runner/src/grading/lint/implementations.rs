//! Tests that the instructor's implementations pass, and take long enough to be ranked.

use super::result::{LintResult, LintStatus};
use crate::course::Submission;
use crate::error::Result;
use crate::grading::context::Context;
use crate::grading::pipeline::{Candidate, Scope};
use crate::outcome::Outcome;
use crate::spec::Task;
use crate::verdict::Verdict;

const REFERENCE_SUBJECT: &str = "kernel ref";

/// Below this time on the device's clock, the noise of a call is a tenth of its time or more.
const SHORTEST_SECONDS_ON_DEVICE: f64 = 50e-6;
/// Below this time on the host's clock, the noise of a call is a tenth of its time or more.
const SHORTEST_SECONDS_ON_HOST: f64 = 1e-3;

/// Checks each implementation of `task` in `kernels/`.
pub(super) fn lint(context: &Context, task: &Task) -> Result<Vec<LintResult>> {
    let implementations = context.course.implementations(task)?;
    let mut results = Vec::new();
    if !implementations.iter().any(|it| it.entrant.is_reference()) {
        results.push(missing_reference(task));
    }

    let read = |implementation: &Submission| {
        let subject = format!("kernel {}", implementation.entrant.name().to_lowercase());
        Candidate::read(context.course, task, &subject, &implementation.origin)
    };
    let candidates: Vec<_> = implementations.iter().map(read).collect();
    let scope = Scope::check(task);
    let outcomes = context.pipeline(task, &scope).run(&candidates)?;

    let too_short = candidates
        .iter()
        .zip(&outcomes)
        .find_map(|(candidate, outcome)| too_short(candidate, outcome));
    for (index, outcome) in outcomes.into_iter().enumerate() {
        let implementation = &implementations[index];
        let result = assess(&candidates[index].name, implementation, &outcome);
        results.push(result.with_run(outcome, Some(implementation.origin.clone())));
    }
    results.extend(too_short);
    Ok(results)
}

/// How `ref` fared, by the `results` of [`lint`].
pub(super) fn outcome_of_reference(results: &[LintResult]) -> Option<&Outcome> {
    let of_reference = results.iter().find(|it| it.subject == REFERENCE_SUBJECT)?;
    Some(&of_reference.run.as_ref()?.outcome)
}

fn missing_reference(task: &Task) -> LintResult {
    let message = "there is none, so nothing shows that the task can be solved";
    let help = format!("write kernels/{}/ref/{}", task.name, task.entries[0].file);
    LintResult::new(REFERENCE_SUBJECT, LintStatus::Error, message).with_help(help)
}

fn assess(subject: &str, implementation: &Submission, outcome: &Outcome) -> LintResult {
    match outcome.verdict {
        Verdict::Passed if outcome.findings.is_empty() => {
            LintResult::new(subject, LintStatus::Ok, describe_pass(outcome))
        }
        Verdict::Passed => {
            let message = describe_pass(outcome) + ", with warnings";
            LintResult::new(subject, LintStatus::Warning, message)
        }
        Verdict::NotChecked if implementation.entrant.is_reference() => {
            LintResult::not_checked(subject, LintStatus::NotChecked, outcome)
        }
        Verdict::NotChecked => LintResult::not_checked(subject, LintStatus::Skipped, outcome),
        _ => LintResult::new(subject, LintStatus::Error, "fails")
            .with_help("fix it, or the reference, or widen the tolerance"),
    }
}

fn describe_pass(outcome: &Outcome) -> String {
    let Some(emulation) = &outcome.emulation else {
        return "passes".into();
    };
    let mut details = String::from("emulated");
    for skipped in &emulation.skipped {
        details += &format!("; skipped {}", skipped.case);
    }
    format!("passes ({details})")
}

/// A warning, if `candidate` ran the benchmark so quickly that noise would decide the order.
fn too_short(candidate: &Candidate, outcome: &Outcome) -> Option<LintResult> {
    let seconds = outcome.seconds?;
    let shortest = if candidate.sources()?.entry.form.on_device() {
        SHORTEST_SECONDS_ON_DEVICE
    } else {
        SHORTEST_SECONDS_ON_HOST
    };
    if seconds >= shortest {
        return None;
    }
    let message = format!(
        "{} takes {:.0} µs, and below {:.0} µs noise decides the order",
        candidate.name,
        seconds * 1e6,
        shortest * 1e6
    );
    let warning = LintResult::new("benchmark", LintStatus::Warning, message);
    Some(warning.with_help("enlarge [bench], or set `ranked = false`"))
}
