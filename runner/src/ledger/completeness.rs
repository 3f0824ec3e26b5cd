//! Says whether an outcome has all that the marks need, or is to be made again. This is pure.

use super::outcome::{StoredFinding, StoredOutcome};
use super::scorecard::{has_broken_rule, table_verdict};
use crate::course::Scoring;
use crate::spec::ScoredTable;
use crate::verdict::{Kind, Verdict};

/// Whether grading the sources of `outcome` again could add nothing that `scoring` needs.
///
/// An outcome lacks something if the machine failed, or if the points are newer than it is. What
/// the emulator cannot run is not lacking, since it would end in the same way again.
pub fn is_complete(outcome: &StoredOutcome, scoring: &Scoring) -> bool {
    if outcome.verdict == Verdict::NotChecked {
        let has_machine_failed = findings_of(outcome, Kind::Machine).next().is_some();
        let is_beyond_emulator =
            outcome.emulation.is_some() && findings_of(outcome, Kind::Unsupported).next().is_some();
        return scoring.is_emulated && is_beyond_emulator && !has_machine_failed;
    }
    if has_broken_rule(outcome) {
        return true;
    }
    let mut scored = scoring.rubric.tables.iter().filter(|it| it.points > 0.0);
    scored.all(|table| is_decided(table, outcome))
}

fn is_decided(table: &ScoredTable, outcome: &StoredOutcome) -> bool {
    match table_verdict(table, outcome) {
        Some(Verdict::Passed) => !outcome.has_unjudged_rules,
        Some(_) => true,
        None => findings_of(outcome, Kind::Unsupported).any(|finding| {
            let mut cases = finding.case.iter().chain(&finding.also);
            cases.any(|case| table.shown_labels().contains(case))
        }),
    }
}

fn findings_of(outcome: &StoredOutcome, kind: Kind) -> impl Iterator<Item = &StoredFinding> {
    let findings = outcome.findings.iter();
    findings.filter(move |finding| finding.kind.known() == Some(kind))
}
