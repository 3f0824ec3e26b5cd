//! How each of the judge's remarks changes the words for a fault.

use crate::outcome::faults::judge::{JudgeRemark, OversizedLaunch};
use crate::report::faults::words::{Describe, Words};
use crate::report::faults::{answer, emulator};

/// The words for a fault, once the judge has made this remark about it.
pub fn amend(mut words: Words, remark: &JudgeRemark, describe: Describe) -> Words {
    match remark {
        JudgeRemark::AdvisoryCase => {
            words.note("this case is advisory: it does not affect the verdict")
        }
        JudgeRemark::AfterRightCalls { earlier_calls } => words.note(format!(
            "this was call {} at these sizes, each on new values; the earlier ones were right",
            earlier_calls + 1
        )),
        JudgeRemark::AfterManyCalls => words.note(
            "the first call was right, and this came after many more: look for memory that is \
             never freed, or state that is kept",
        ),
        JudgeRemark::InDryRun => words.note(
            "this was a dry run, with zeros for inputs and no kernel run, so a GPU may differ",
        ),
        JudgeRemark::OnlyInAnotherOrder => words
            .note("the answer is right when blocks and warps run in order, and wrong in reverse")
            .help(
                "blocks run in any order, so the one with the last index need not end last: \
                 count those that have ended with an atomic, or use a second kernel",
            ),
        JudgeRemark::NotSeenInAnswer => {
            words.note("what it left to chance did not reach the answer, so it did no harm")
        }
        JudgeRemark::InSample => {
            words.note("only some blocks ran at this size, and more values may be wrong")
        }
        JudgeRemark::MayOnlyBeSlow => {
            words.note("at this size it may only be slow, so the case is skipped")
        }
        JudgeRemark::SanitizerMayHelp => {
            if let Some(help) = &mut words.help {
                *help += "; `--sanitize` looks for races and unset values";
            }
            words
        }

        JudgeRemark::MayGoUnused => words.note(
            "this does no harm if the host code never uses those values, which the emulator \
             cannot see",
        ),
        JudgeRemark::EffectUnknown => {
            words.note("the emulator cannot tell whether this changed the output")
        }
        JudgeRemark::MayBeDeadlock => words.note(
            "no thread of the launch can end this wait: if nothing else does, it is a deadlock",
        ),
        JudgeRemark::ErrorNeverRead => words
            .note("the program never asked for the error: call cudaGetLastError after a launch"),
        JudgeRemark::EmulatorFindsLine => words
            .note("this line only received the error, which an earlier kernel may have caused")
            .help("run it with `--device emulator`, which names the kernel's own line"),

        JudgeRemark::FollowedBy(failure) => {
            words.note(format!("afterwards {}", describe(failure).message))
        }
        JudgeRemark::LedToWrongValues(failure) => with_evidence_of(words, describe(failure)),
        JudgeRemark::PrecededByRefusal(refusal) => {
            let refusal = describe(refusal);
            let reason = refusal.notes.join("; ");
            words.note(format!("before that, {}: {reason}", refusal.message))
        }
        JudgeRemark::PrecededBySuspect { fault, place } => {
            let suspect = emulator::words(fault).message;
            words.note(format!("before that, at {place}, {suspect}"))
        }
        JudgeRemark::UninitialisedBytesEscaped(escape) => {
            let origin = describe(escape).notes.join("; ");
            words.note(format!("uninitialised bytes reached the host: {origin}"))
        }
        JudgeRemark::ExplainedBy(output) => {
            let diagnosis = answer::wrong_output(output);
            words.help = diagnosis.help;
            words.note(diagnosis.message)
        }
        JudgeRemark::MappedBy(output) => answer::with_map(words, output),

        JudgeRemark::UncheckedError { error } => with_unchecked_error(words, error),
        JudgeRemark::EmulatedCallFailed(call) => words.note(emulator::failed_call(call)),
        JudgeRemark::WatchedCallFailed { function, error } => {
            words.note(format!("{function} failed: {error}"))
        }
        JudgeRemark::OversizedLaunch(launch) => with_oversized_launch(words, launch),
    }
}

/// The evidence of a consequence takes the place of the cause's own.
fn with_evidence_of(mut cause: Words, consequence: Words) -> Words {
    cause.notes = vec![format!("afterwards {}", consequence.message)];
    cause.notes.extend(consequence.notes);
    cause.map = consequence.map;
    cause
}

fn with_unchecked_error(words: Words, error: &str) -> Words {
    let note = format!("CUDA reported an error that the code never read: {error}");
    words.note(note).help(
        "check what each CUDA call returns, and call cudaGetLastError after each launch: a \
         refused launch is silent",
    )
}

fn with_oversized_launch(words: Words, launch: &OversizedLaunch) -> Words {
    let note = format!(
        "the grid looks too large: at {}, `{}` gets {:?} blocks, which is {} threads for each \
         value",
        launch.case, launch.kernel, launch.grid, launch.threads_per_value
    );
    words
        .note(note)
        .help("size the grid so that each value is computed once")
}
