//! A pull request's verdicts as JUnit XML, which any CI service can show.

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::review::{Review, is_machine_fault};
use super::stored::store_finding;
use super::{escape, findings};
use crate::error::Error;
use crate::ledger::StoredFinding;
use crate::outcome::Finding;
use crate::verdict::Verdict;

const SUITE: &str = "pull request";

/// A report with a test case for the change itself, and one for each submission.
pub fn render(review: &Review) -> Result<String, SerializeError> {
    let description = review
        .problems
        .iter()
        .map(|problem| findings::finding(problem, None))
        .collect();
    let mut cases = vec![test_case(
        SUITE,
        "changes only what it may",
        review.problems,
        description,
    )];

    for submission in &review.submissions {
        let result = &submission.result;
        let name = format!("{}/{}", result.group.unwrap_or(""), result.student);
        let description = findings::result(result);
        cases.push(test_case(
            result.task,
            &name,
            &result.outcome.findings,
            description,
        ));
    }
    report(cases)
}

/// The report for a run that `error` stopped before it had any verdict.
pub fn render_stopped(error: &Error) -> Result<String, SerializeError> {
    let finding = store_finding(&Finding::of_machine(error.clone()));
    let description = findings::finding(&finding, None);
    report(vec![test_case(
        SUITE,
        "can be checked",
        &[finding],
        description,
    )])
}

fn report(cases: Vec<TestCase>) -> Result<String, SerializeError> {
    let mut suite = TestSuite::new(SUITE);
    suite.add_test_cases(cases);
    Report::new("runner").add_test_suite(suite).to_string()
}

fn test_case(class: &str, name: &str, findings: &[StoredFinding], description: String) -> TestCase {
    let errors: Vec<&StoredFinding> = findings
        .iter()
        .filter(|finding| finding.is_error())
        .collect();
    let verdict = Verdict::of_errors(errors.iter().filter_map(|error| error.kind.known()));

    let mut status = match verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::NotChecked if findings.iter().any(is_machine_fault) => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
        Verdict::NotChecked => TestCaseStatus::skipped(),
        _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let message = errors.first().map_or("", |error| &error.message);
    status.set_type(verdict.label());
    status.set_message(escape::terminal(message));
    status.set_description(description);

    let mut case = TestCase::new(escape::terminal(name), status);
    case.set_classname(escape::terminal(class));
    case
}
