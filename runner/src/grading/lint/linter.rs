//! Makes all of lint's tests of one task.

use super::result::LintResult;
use super::{answers, implementations, starters};
use crate::error::Result;
use crate::grading::context::Context;
use crate::judge::reference_time;
use crate::spec::Task;

/// Tests the implementations of `task`, its starters, and the answers that take no work.
pub fn lint(context: &Context, task: &Task) -> Result<Vec<LintResult>> {
    for case in &task.named_benchmarks {
        reference_time::require_feasible(task, [case])?;
    }
    let mut results = implementations::lint(context, task)?;
    results.extend(starters::lint(context, task)?);
    results.extend(answers::lint(context, task)?);
    Ok(results)
}
