//! Makes all of lint's tests of one task.

use super::result::{LintResult, LintStatus};
use super::{answers, implementations, remainders, rubric, starters};
use crate::error::{Blame, Result};
use crate::grading::context::Context;
use crate::grading::example::example;
use crate::judge::reference_time;
use crate::spec::Task;

/// Tests the implementations, starters, sizes and points of `task`, and the answers that take no
/// work.
pub fn lint(context: &Context, task: &Task) -> Result<Vec<LintResult>> {
    for case in &task.named_benchmarks {
        reference_time::require_feasible(task, [case])?;
    }
    let mut results = implementations::lint(context, task)?;
    let reference = implementations::outcome_of_reference(&results);
    let of_rubric = rubric::lint(context.course, task, reference);
    results.extend(starters::lint(context, task)?);
    results.extend(remainders::lint(task));
    results.extend(answers::lint(context, task)?);
    results.extend(of_rubric);
    results.extend(lint_example(context, task));
    Ok(results)
}

/// There is a result only if the spec states an example that cannot be made.
fn lint_example(context: &Context, task: &Task) -> Option<LintResult> {
    task.example.as_ref()?;
    let error = example(context, task).err()?;
    let status = match error.blame {
        Blame::Caller => LintStatus::Error,
        Blame::Machine => LintStatus::NotChecked,
    };
    Some(LintResult {
        help: error.help,
        ..LintResult::new("example", status, error.message)
    })
}
