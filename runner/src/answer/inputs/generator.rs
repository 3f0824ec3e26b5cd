//! Inputs that the task's generator makes.

use std::sync::Arc;

use crate::answer::program_call::{Assurance, Attempt, ProgramCall, ProgramResults};
use crate::answer::program_faults::{unrepeatable, unwritten};
use crate::answer::programs::{ProgramRunner, Purpose, StaffError};
use crate::array::Array;
use crate::document::SpannedError;
use crate::spec::{Case, InputValues, Meaning};

/// Adds each generated input of `case` to those `made`, which include all that the generator reads.
pub(super) fn generate(
    case: &Case,
    seed: u64,
    runner: &dyn ProgramRunner,
    assurance: Assurance,
    made: &mut [Option<Arc<Array>>],
) -> Result<(), StaffError> {
    let Some(program) = &case.programs.generator else {
        return Ok(());
    };
    let values = |meaning| match meaning {
        Meaning::Input(input) => made[input].clone(),
        _ => None,
    };
    let call = ProgramCall {
        program,
        case,
        runner,
        values: &values,
        seed,
        purpose: Purpose::Verdict,
    };

    let results = call.run(Attempt::First)?;
    let mut arrays = results.arrays.iter();
    let seems_unwritten = arrays.any(|array| array.seems_unwritten(array.values.len()));
    if assurance.repeats(&results, seems_unwritten) {
        require_same(&call, &results, &call.run(Attempt::Second)?)?;
    }

    for result in results.arrays {
        // A case may give an input other values than the generator's.
        if let Meaning::GeneratedInput(input) = result.meaning
            && matches!(case.inputs[input].values, InputValues::Generated)
        {
            made[input] = Some(result.in_type(case.inputs[input].array.element));
        }
    }
    Ok(())
}

fn require_same(
    call: &ProgramCall,
    first: &ProgramResults,
    second: &ProgramResults,
) -> Result<(), SpannedError> {
    for (one, other) in first.arrays.iter().zip(&second.arrays) {
        let Meaning::GeneratedInput(input) = one.meaning else {
            continue;
        };
        if one.values.bytes() == other.values.bytes() {
            continue;
        }
        let array = &call.case.inputs[input].array;
        let is_unwritten = |&at: &usize| one.holds_poison_at(at) && other.holds_poison_at(at);
        return Err(match (0..array.count()).find(is_unwritten) {
            Some(at) => unwritten(call.program, call.case, array, at),
            None => unrepeatable(call.program, call.case, &format!("`{}`", array.name)),
        });
    }
    Ok(())
}
