//! `runner bench` with no GPU: checks each implementation on the emulator, which counts what it
//! cannot time.

use super::bench::{Contender, renamed_entries, with_entries};
use super::context::Context;
use super::pipeline::{Candidate, Scope};
use crate::comparison::CheckedImplementation;
use crate::error::Result;
use crate::judge::reference_time;
use crate::spec::{Case, Task};

/// Checks `contenders` in `cases`, or else in the public ones. Each outcome explains its longest
/// call.
pub fn count<'a>(
    context: &Context,
    task: &Task,
    contenders: &'a [Contender],
    cases: &[Case],
) -> Result<Vec<CheckedImplementation<'a>>> {
    reference_time::require_feasible(task, cases)?;
    let candidates: Vec<_> = contenders
        .iter()
        .map(|contender| Candidate::read(context.course, task, &contender.name, &contender.origin))
        .collect();
    let entries = renamed_entries(contenders, &candidates);
    let candidates = with_entries(candidates, &entries);

    let mut scope = match cases {
        [] => Scope::public(task),
        chosen => Scope::only(task, chosen),
    };
    scope.explains = true;
    let outcomes = context.pipeline(task, &scope).run(&candidates)?;
    let checked = contenders.iter().zip(outcomes);
    Ok(checked.map(|(it, outcome)| it.checked(outcome)).collect())
}
