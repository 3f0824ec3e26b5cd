//! Shows the compiler's warnings beside a failure that they could explain. This is pure.
//!
//! A warning is often wrong, so none is shown for a submission that works.

use crate::build::{CompilerWarning, WarningKind};
use crate::lines::Place;
use crate::outcome::Finding;
use crate::outcome::faults::grading::{GradingRemark, QuotedWarning, WarningAdvice};
use crate::verdict::Kind;

/// Adds to the first of `findings` that a warning could explain all the `warnings` that could.
pub(super) fn attach(findings: &mut [Finding], warnings: &[CompilerWarning]) {
    let has_possible_cause =
        |it: &&mut Finding| could_explain(WarningKind::Uninitialised, it.kind());
    let Some(failure) = findings.iter_mut().find(has_possible_cause) else {
        return;
    };
    let relevant: Vec<_> = warnings
        .iter()
        .filter(|warning| could_explain(warning.kind, failure.kind()))
        .collect();
    let Some(likeliest) = relevant.first() else {
        return;
    };

    let advice = match likeliest.kind {
        // A failure that knows its own line has the better lead.
        _ if failure.file.is_some() => None,
        WarningKind::Uninitialised => {
            failure.file = Some(likeliest.file.clone());
            failure.line = Some(likeliest.line);
            Some(WarningAdvice::SetBeforeReading)
        }
        WarningKind::Unused => Some(WarningAdvice::LookForMissingStep),
    };
    let warnings = relevant.into_iter().map(quote).collect();
    let remark = GradingRemark::CompilerWarned { warnings, advice };
    *failure = failure.clone().with_remark(remark);
}

fn could_explain(warning: WarningKind, failure: Kind) -> bool {
    match warning {
        WarningKind::Uninitialised => {
            matches!(failure, Kind::WrongValues | Kind::NotFinite | Kind::Crash)
        }
        WarningKind::Unused => failure == Kind::WrongValues,
    }
}

fn quote(warning: &CompilerWarning) -> QuotedWarning {
    QuotedWarning {
        place: Place {
            file: warning.file.clone(),
            line: warning.line,
        },
        message: warning.message.clone(),
    }
}
