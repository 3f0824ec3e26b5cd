//! `runner bench` with no GPU: checks each implementation on the emulator, which counts what it
//! cannot time.

use super::bench::{Contender, read_candidates, renamed_entries, with_entries};
use super::context::Context;
use super::pipeline::Scope;
use crate::comparison::CheckedImplementation;
use crate::error::Result;
use crate::judge::reference_time;
use crate::outcome::{Outcome, Verdict};
use crate::spec::{Case, Task};

/// Checks `contenders` in `cases`, or else in the public ones. As far as they can, all outcomes
/// explain the same case.
pub fn count<'a>(
    context: &Context,
    task: &Task,
    contenders: &'a [Contender],
    cases: &[Case],
) -> Result<Vec<CheckedImplementation<'a>>> {
    reference_time::require_feasible(task, cases)?;
    let candidates = read_candidates(context, task, contenders);
    let entries = renamed_entries(contenders, &candidates);
    let candidates = with_entries(candidates, &entries);

    let mut scope = match cases {
        [] => Scope::public(task),
        chosen => Scope::only(task, chosen),
    };
    scope.explains = true;
    let mut outcomes = context.pipeline(task, &scope).run(&candidates)?;
    if let Some(common) = common_case(&outcomes) {
        for emulation in outcomes.iter_mut().flat_map(|it| &mut it.emulation) {
            if emulation.explains_whole(&common) {
                emulation.explanations.retain(|it| it.case == common);
            }
        }
    }
    let checked = contenders.iter().zip(outcomes);
    Ok(checked.map(|(it, outcome)| it.checked(outcome)).collect())
}

/// The longest case that every implementation which has passed has run whole.
fn common_case(outcomes: &[Outcome]) -> Option<String> {
    let passed = outcomes.iter().filter(|it| it.verdict == Verdict::Passed);
    let emulations = Vec::from_iter(passed.flat_map(|it| &it.emulation));
    let explained = emulations.first()?.explanations.iter();
    let common = explained.filter(|it| emulations.iter().all(|each| each.explains_whole(&it.case)));
    Some(common.max_by_key(|it| it.steps)?.case.clone())
}
