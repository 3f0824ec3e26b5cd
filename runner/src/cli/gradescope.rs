//! `runner check --format gradescope`: grades one upload for an autograder.

use std::env;
use std::path::Path;

use super::output::{CommandOutput, Status};
use crate::build::Origin;
use crate::error::{Error, Result};
use crate::grading::{self, Audience, Checked, Context, NamedOrigin, Scope};
use crate::ledger::CaseKind;
use crate::machine::folders;
use crate::platform;
use crate::report::escape;
use crate::report::findings::{self, SubmissionResult};
use crate::report::gradescope::Results;
use crate::spec::Task;
use crate::verdict::Verdict;

/// Checks `submission`, and gives the contents of `results.json`. Where that has no score, the
/// exit status is 3, and standard error says why. A check that `is_quick` has no test of speed.
pub fn check(
    context: &Context,
    task: &Task,
    mut submission: NamedOrigin,
    scope: &Scope,
    is_quick: bool,
) -> Result<CommandOutput> {
    if scope.audience == Audience::Staff {
        return Err(Error::caller(
            "students read what Gradescope is given, and `--hidden` shows the hidden cases",
            "leave out one of `--hidden` and `--format gradescope`",
        ));
    }
    context.require_sandbox()?;

    let scratch = folders::scratch_in(&env::temp_dir())?;
    let mut remarks = Vec::new();
    if let Origin::Folder(upload) = &submission.origin {
        remarks = unpack(upload, task, scratch.path())?;
        submission.origin = Origin::Folder(scratch.path().to_owned());
    }

    let Checked {
        outcome,
        mut scorecard,
        ..
    } = grading::check(context, task, &submission, scope)?;
    if is_quick {
        scorecard.cases.retain(|case| case.kind != CaseKind::Speed);
    }
    let result = SubmissionResult {
        task: &task.name,
        student: submission.name,
        group: None,
        // The student repeats a case at home, where this machine's paths mean nothing.
        check_command: escape::command_line("runner check", [&task.name]),
        outcome: &outcome,
        scorecard,
    };

    let results = Results::of(&result, task, &remarks);
    let mut output = CommandOutput::text_only(results.to_text());
    if !results.has_score() {
        output.errors = findings::result(&result);
        output.status = Status::NotChecked;
    } else if outcome.verdict != Verdict::Passed {
        output.status = Status::Failed;
    }
    Ok(output)
}

/// Puts the files of `upload` into the empty `folder` as `collect` would, and says what it changed.
fn unpack(upload: &Path, task: &Task, folder: &Path) -> Result<Vec<String>> {
    match platform::unpack_folder(upload, task)? {
        Ok(unpacked) => {
            unpacked.upload.write_into(folder)?;
            Ok(unpacked.remarks.iter().map(ToString::to_string).collect())
        }
        Err(refusal) => Ok(vec![format!("the upload is not taken, since {refusal}")]),
    }
}
