//! Runs hidden cases, and keeps all that they show out of a submission's outcome.
//!
//! A submission sees the sizes and the values of a hidden case, and could print them there or in a
//! later call. So each hidden table has processes of its own, from which nothing lasts but its
//! verdict and the kind of its fault.

use crate::error::{Error, Result};
use crate::judge::{AfterFailure, CaseReport, CaseRunner, Program, TestData};
use crate::outcome::faults::grading::{GradingFault, GradingRemark};
use crate::outcome::{CaseResult, Finding, verdict_of_table};
use crate::spec::{Case, CaseRole, Rubric, Task};
use crate::verdict::Kind;

/// Who may see what happened in hidden cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// A student may read the outcome, so it is concealed.
    Anyone,
    /// The staff have asked to see it.
    Staff,
}

/// Runs the `cases` of one hidden table. Each finding of the report bears the label of one of them,
/// by which [`conceal`] knows it.
pub(super) fn run_table(
    program: &Program,
    test_data: &TestData,
    cases: &[&Case],
    audience: Audience,
) -> Result<CaseReport> {
    let run = || CaseRunner::new(program, test_data).run(cases, AfterFailure::Continue, None);
    let ran = match program.config().code.script() {
        // The folder of a script outlasts its processes.
        Some(script) => script.with_folder_restored(run)?,
        None => run(),
    };
    let mut report = match (ran, audience) {
        (Ok(report), _) => report,
        (Err(error), Audience::Staff) => return Err(error),
        (Err(error), Audience::Anyone) => return Err(concealed_error(error, cases[0])),
    };

    // That the emulator skipped the whole table is no fault, since other cases have run.
    let is_about_skipping = |it: &Finding| it.case.is_none() && it.kind() == Kind::Unsupported;
    report.findings.retain(|it| !is_about_skipping(it));
    for finding in &mut report.findings {
        finding.case.get_or_insert_with(|| cases[0].label.clone());
    }
    Ok(report)
}

/// A checker can fail on a student's answer, and its error quotes the case and what it printed.
fn concealed_error(error: Error, case: &Case) -> Error {
    error.concealed(
        format!("the task's own code or formula fails in {}", case.label),
        "the staff can see why with `runner check --hidden`",
    )
}

/// Leaves one finding for each hidden table that has any. For anyone but the staff it holds only
/// its kind.
pub(super) fn conceal(findings: Vec<Finding>, task: &Task, audience: Audience) -> Vec<Finding> {
    let mut shown: Vec<Finding> = Vec::new();
    for finding in findings {
        let mut hidden = task.hidden_cases.iter();
        let Some(case) = hidden.find(|case| finding.case.as_ref() == Some(&case.label)) else {
            shown.push(finding);
            continue;
        };
        let table = task.rubric.table_of(case).map(|table| table.label.clone());

        if audience == Audience::Staff {
            let secret_label = case.secret_label.clone().unwrap_or_default();
            let revealed = finding.with_remark(GradingRemark::Revealed { secret_label });
            shown.push(Finding {
                case: table,
                ..revealed
            });
        } else if decides_verdict(&finding, case) && shown.iter().all(|it| it.case != table) {
            shown.push(Finding {
                case: table,
                severity: finding.severity,
                ..Finding::of(GradingFault::InHiddenCase(finding.kind()))
            });
        }
    }
    shown
}

/// Any other finding is a warning about a case that passed, and would only tell of that case.
fn decides_verdict(finding: &Finding, case: &Case) -> bool {
    finding.is_error() || (case.role == CaseRole::Advisory && !finding.after_other_cases)
}

/// Puts one result for each hidden table in place of those of its cases.
pub(super) fn merge_results(results: &mut Vec<CaseResult>, rubric: &Rubric) {
    for table in rubric.tables.iter().filter(|table| table.is_hidden) {
        let is_own = |result: &mut CaseResult| table.cases.contains(&result.case);
        let own: Vec<CaseResult> = results.extract_if(.., is_own).collect();
        let verdicts = own.iter().map(|result| result.verdict);
        if let Some(verdict) = verdict_of_table(verdicts, table.cases.len()) {
            let case = table.label.clone();
            results.push(CaseResult { case, verdict });
        }
    }
}
