//! A pull request's verdicts, for any CI service.

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::escape::terminal;
use super::findings;
use super::github::{Review, is_machine_fault};
use crate::error::Error;
use crate::outcome::{Finding, Verdict};

pub fn render(review: &Review) -> Result<String, SerializeError> {
    let told = review
        .problems
        .iter()
        .map(|it| findings::finding(it, None))
        .collect();
    let gate = case(
        "pull request",
        "changes only what it may",
        review.problems,
        told,
    );
    let checks = review.checked.iter().map(|it| &it.subject).map(|subject| {
        let name = format!("{}/{}", subject.group.unwrap_or_default(), subject.student);
        case(
            subject.task,
            &name,
            &subject.outcome.findings,
            findings::outcome(subject),
        )
    });
    report([gate].into_iter().chain(checks))
}

/// For a run that `error` stopped before it had any verdict.
pub fn render_stopped(error: &Error) -> Result<String, SerializeError> {
    let finding = Finding::of_machine(error.clone());
    let told = findings::finding(&finding, None);
    report([case("pull request", "can be checked", &[finding], told)])
}

fn report(cases: impl IntoIterator<Item = TestCase>) -> Result<String, SerializeError> {
    let mut suite = TestSuite::new("pull request");
    suite.add_test_cases(cases);
    Report::new("runner").add_test_suite(suite).to_string()
}

fn case(class: &str, name: &str, findings: &[Finding], told: String) -> TestCase {
    let verdict = Verdict::of(findings);
    let mut status = match verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::NotChecked if findings.iter().any(is_machine_fault) => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
        Verdict::NotChecked => TestCaseStatus::skipped(),
        _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let first = findings
        .iter()
        .find(|finding| finding.is_error())
        .map(|finding| terminal(&finding.message));
    status
        .set_type(verdict.label())
        .set_message(first.unwrap_or_default())
        .set_description(told);
    let mut case = TestCase::new(terminal(name), status);
    case.set_classname(terminal(class));
    case
}
