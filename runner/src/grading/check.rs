//! `runner check` and `runner pr`: judges submissions, and records nothing.

use super::context::Context;
use super::pipeline::{Candidate, Scope};
use crate::build::Origin;
use crate::error::Result;
use crate::outcome::Outcome;
use crate::spec::Task;

/// A submission's files, and whose they are.
pub struct NamedOrigin {
    /// The name under which progress is reported.
    pub name: String,
    /// Where the files are.
    pub origin: Origin,
}

/// Judges the submission at `origin`, whose progress is reported under `name`.
pub fn check(
    context: &Context,
    task: &Task,
    name: &str,
    origin: &Origin,
    scope: &Scope,
) -> Result<Outcome> {
    let candidate = Candidate::read(context.course, task, name, origin);
    context.pipeline(task, scope).run_one(candidate)
}

/// Judges `submissions` side by side, and returns their outcomes in the same order.
pub fn check_all(
    context: &Context,
    task: &Task,
    submissions: &[NamedOrigin],
    scope: &Scope,
) -> Result<Vec<Outcome>> {
    let candidates: Vec<_> = submissions
        .iter()
        .map(|named| Candidate::read(context.course, task, &named.name, &named.origin))
        .collect();
    context.pipeline(task, scope).run(&candidates)
}
