//! Keeps the text of the course's own sources out of the ledger, which is public.

use crate::ledger::{StoredFinding, StoredOutcome};
use crate::verdict::Kind;

/// Takes all that could quote a source out of the findings of `outcome`.
pub fn redact_source_text(outcome: &mut StoredOutcome) {
    for finding in &mut outcome.findings {
        *finding = redacted(finding);
    }
}

fn redacted(finding: &StoredFinding) -> StoredFinding {
    let message = "this is the course's own source, so the details are left out";
    let mut redacted = StoredFinding {
        case: finding.case.clone(),
        help: Some("run `runner check` on it to see them".into()),
        ..StoredFinding::new(finding.kind.clone(), finding.severity, message.into())
    };
    // These are about the machine, and the instructor needs them to put it right.
    if let Some(Kind::Machine | Kind::Unsupported) = finding.kind.known() {
        redacted.message.clone_from(&finding.message);
        redacted.help.clone_from(&finding.help);
    }
    redacted
}
