//! Keeps the course's own sources out of the ledger and the log of `grade`, which are published.

use crate::build::Origin;
use crate::course::Submission;
use crate::ledger::StoredOutcome;
use crate::report::stored::redacted;

/// The `outcome` of `submission`, without anything that could quote the instructor's own source.
pub(super) fn publishable(mut outcome: StoredOutcome, submission: &Submission) -> StoredOutcome {
    let is_instructors = submission.entrant.group().is_none();
    let is_public = matches!(submission.origin, Origin::BuiltIn(_));
    if is_instructors && !is_public {
        outcome.findings = outcome.findings.iter().map(redacted).collect();
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::course::Entrant;
    use crate::ledger::testing::student;
    use crate::ledger::{StoredFinding, StoredKind};
    use crate::verdict::{Kind, Severity, Verdict};

    #[test]
    fn only_the_machines_faults_keep_their_message_in_the_instructors_own_source() {
        let instructor = Entrant::Kernel("fast".into());
        // Whose source it is, the kind of finding, and whether its message and its log are kept.
        for (entrant, kind, keeps_message, keeps_log) in [
            (student("a/ann"), Kind::CompileError, true, true),
            (instructor.clone(), Kind::CompileError, false, false),
            (instructor.clone(), Kind::Machine, true, false),
            (instructor.clone(), Kind::Unsupported, true, false),
        ] {
            let finding = StoredFinding {
                log: Some("secret".into()),
                ..StoredFinding::new(StoredKind::Known(kind), Severity::Error, "secret".into())
            };
            let outcome = StoredOutcome {
                findings: vec![finding],
                ..StoredOutcome::without_run(Verdict::BuildFailed)
            };
            let origin = Origin::Folder("folder".into());

            let published = publishable(outcome, &Submission { entrant, origin });

            let finding = &published.findings[0];
            assert_eq!(finding.message == "secret", keeps_message, "{kind:?}");
            assert_eq!(finding.log.is_some(), keeps_log, "{kind:?}");
        }
    }
}
