//! Chooses the cases that a sanitizer runs.

use crate::judge::arguments::call_bytes;
use crate::outcome::{Finding, Kind};
use crate::spec::{Case, CaseRole, EntryPoint};

/// A sanitizer makes code up to a hundred times slower, so cases with more bytes are left out.
const LARGEST_CALL_BYTES: usize = 8 << 20;

/// The required ones of `cases` that are small enough for a sanitizer, or else the smallest. A
/// case that was asked for alone counts as required.
pub fn sanitized_cases<'a>(cases: &[&'a Case], entry: &EntryPoint) -> Vec<&'a Case> {
    let mut chosen = cases.to_vec();
    if chosen.len() > 1 {
        chosen.retain(|case| case.role == CaseRole::Required);
    }
    let smallest = chosen.iter().map(|case| call_bytes(entry, case)).min();
    let limit = smallest.unwrap_or(0).max(LARGEST_CALL_BYTES);
    chosen.retain(|case| call_bytes(entry, case) <= limit);
    chosen
}

/// Whether `finding` is a failure that a stray access in host code could explain.
pub fn may_follow_stray_access(finding: &Finding) -> bool {
    let kind = finding.kind();
    finding.is_error() && matches!(kind, Kind::Crash | Kind::Timeout | Kind::OutOfBounds)
}

/// The case of a failure that a stray access could explain, if it is small enough to run again.
pub fn suspect_case<'a>(
    finding: &Finding,
    cases: &[&'a Case],
    entry: &EntryPoint,
) -> Option<&'a Case> {
    if !may_follow_stray_access(finding) {
        return None;
    }
    let label = finding.case.as_ref()?;
    let mut cases = cases.iter().copied();
    cases.find(|case| case.label == *label && call_bytes(entry, case) <= LARGEST_CALL_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::{SCALE, task};

    #[test]
    fn large_and_advisory_cases_are_left_out_unless_there_is_nothing_else() {
        let task = task(&SCALE.replace("[10, 1000]", "[10, 3000000, 4000000]"));
        for (asked, chosen) in [
            (vec![0, 1, 2, 3], vec!["n=10"]),
            (vec![1, 2, 3], vec!["n=3000000"]),
            (vec![3], vec!["n=0"]),
        ] {
            let cases: Vec<&Case> = asked.iter().map(|&index| &task.cases[index]).collect();
            let found = sanitized_cases(&cases, &task.entries[0]);
            let labels: Vec<&str> = found.iter().map(|case| case.label.as_str()).collect();
            assert_eq!(labels, chosen);
        }
    }
}
