//! Runs a task's cases.
//!
//! Cases share a process, since opening a GPU costs more than they do. One that fails there is
//! tried again in a process of its own.

use super::calls::{CallRunner, may_be_transient};
use super::duplicates::{is_same_fault, merge_finding};
use super::observations::Observations;
use super::program::Program;
use super::test_data::{CALLS_IN_A_CASE, TestData};
use crate::error::Result;
use crate::machine::lock::Lock;
use crate::outcome::faults::judge::{JudgeFault, JudgeRemark};
use crate::outcome::{CaseResult, Finding, Halt, Kind, Verdict};
use crate::spec::{Case, CaseRole, Rubric};
use crate::timing::CallTime;
use crate::worker::PrespawnedWorker;

/// Runs the cases of one program.
pub struct CaseRunner<'a> {
    program: &'a Program<'a>,
    test_data: &'a TestData<'a>,
}

/// What to do with the remaining cases once one has a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterFailure {
    /// Leave them out.
    Stop,
    /// Run them, unless they earn no points and would surely end in the same way.
    Continue,
}

/// What came of running the cases.
pub struct CaseReport {
    /// Each fault once, however many cases it failed.
    pub findings: Vec<Finding>,
    /// A result for each case that was reached, in the order in which they ran.
    pub results: Vec<CaseResult>,
    /// What the calls showed beside their answers.
    pub observations: Observations,
}

impl<'a> CaseRunner<'a> {
    /// A runner for the cases of the task that `test_data` is for.
    pub fn new(program: &'a Program<'a>, test_data: &'a TestData<'a>) -> Self {
        Self { program, test_data }
    }

    /// Runs the required ones of `cases`, and then the advisory ones if those passed. Under
    /// [`AfterFailure::Continue`], every case runs that can still earn points.
    ///
    /// `prespawned` must have been started with [`Program::config_for_cases`]. An error is the
    /// spec's or the caller's, and stops the whole command.
    pub fn run(
        &self,
        cases: &[&Case],
        after_failure: AfterFailure,
        prespawned: Option<PrespawnedWorker>,
    ) -> Result<CaseReport> {
        let mut report = CaseReport {
            findings: Vec::new(),
            results: Vec::new(),
            observations: Observations::start(self.program),
        };
        let _share = match Lock::share_machine(self.test_data.observer()) {
            Ok(lock) => lock,
            Err(error) => {
                report.findings.push(Halt::from(error).into_finding()?);
                return Ok(report);
            }
        };

        self.run_in_order(cases, after_failure, prespawned, &mut report)?;
        if !has_error(&report.findings)
            && let Some(log) = report.observations.emulation_log()
        {
            report.findings.extend(log.nothing_proven(cases));
        }
        Ok(report)
    }

    fn run_in_order(
        &self,
        cases: &[&Case],
        after_failure: AfterFailure,
        prespawned: Option<PrespawnedWorker>,
        report: &mut CaseReport,
    ) -> Result<()> {
        let program = self.program.with_config(self.program.config_for_cases());
        let mut calls = CallRunner::new(&program, self.test_data, &mut report.observations)
            .with_prespawned(prespawned);
        let rubric = &self.test_data.task().rubric;
        let mut has_final_fault = false;
        for index in required_first(cases) {
            let case = cases[index];
            let is_advisory = case.role == CaseRole::Advisory;
            let is_of_no_use = has_final_fault || (is_advisory && has_error(&report.findings));
            if is_of_no_use && !can_earn_points(rubric, case, &report.results) {
                continue;
            }
            if let Some(log) = calls.observations().emulation_log()
                && !log.admit(case)
            {
                let skipped = CaseResult::new(case, Verdict::NotChecked);
                report.results.push(skipped);
                continue;
            }

            self.test_data.announce(self.program.name(), &case.label);
            let Some(mut finding) = self.check(&mut calls, case)? else {
                let verdict = if was_skipped(calls.observations(), case) {
                    Verdict::NotChecked
                } else {
                    Verdict::Passed
                };
                report.results.push(CaseResult::new(case, verdict));
                continue;
            };
            let verdict = Verdict::of(std::slice::from_ref(&finding));

            // What went wrong in loading would come again for every case.
            if is_from_loading(&finding) {
                if verdict.is_failure() {
                    fail_the_rest(cases, verdict, &mut report.results);
                }
                merge_finding(&mut report.findings, finding);
                break;
            }
            // A case that could not be checked has no result, so that it is run again.
            let is_machines = finding.kind() == Kind::Machine;
            if verdict != Verdict::NotChecked {
                report.results.push(CaseResult::new(case, verdict));
            }
            if is_advisory && finding.is_error() {
                finding = finding.with_remark(JudgeRemark::AdvisoryCase).warning();
            }
            has_final_fault |= is_final(&finding)
                || (self.program.is_slow_to_start()
                    && !calls.has_worker()
                    && has_come_twice(&report.findings, &finding));
            merge_finding(&mut report.findings, finding);
            if is_machines || after_failure == AfterFailure::Stop {
                break;
            }
        }
        Ok(())
    }

    /// What is wrong in `case`, if anything.
    fn check(&self, calls: &mut CallRunner, case: &Case) -> Result<Option<Finding>> {
        let shares_process = calls.has_worker();
        let Some(first) = self.attempt(calls, case)? else {
            return Ok(None);
        };
        // A worker that lives on has given a wrong answer that a new process once gave too.
        if calls.has_worker() || is_final(&first) {
            return Ok(Some(first));
        }
        if first.kind().verdict() == Verdict::TestFailed && calls.may_go_on_after_failing(case) {
            calls.tolerate(first.clone());
        }
        if !shares_process {
            return Ok(Some(first));
        }
        self.check_alone(calls, case, first).map(Some)
    }

    /// Gives a case that failed after others a process of its own, since buffers that are sized by
    /// the first call are within the rules.
    fn check_alone(&self, calls: &mut CallRunner, case: &Case, first: Finding) -> Result<Finding> {
        tracing::debug!(
            "{} failed `{}` after other cases, so it is tried in a new process",
            self.program.name(),
            case.label
        );
        let Some(mut again) = self.attempt(calls, case)? else {
            calls.tolerate_nothing();
            return Ok(fails_only_after_other_cases(first));
        };
        // What a worker printed is known only once it has ended.
        if calls.has_worker() {
            again.log = first.log;
        }
        Ok(again)
    }

    fn attempt(&self, calls: &mut CallRunner, case: &Case) -> Result<Option<Finding>> {
        match self.make_calls(calls, case) {
            Ok(_times) => Ok(None),
            Err(halt) => halt.into_finding().map(Some),
        }
    }

    fn make_calls(&self, calls: &mut CallRunner, case: &Case) -> Result<Vec<CallTime>, Halt> {
        let data = self.test_data.get(case, CALLS_IN_A_CASE)?;
        match calls.run(case, &data) {
            Err(halt) if may_be_transient(&halt) => {
                tracing::debug!(
                    "the machine may have made {} fail `{}`, so it is tried again",
                    self.program.name(),
                    case.label
                );
                calls.run(case, &data)
            }
            ran => ran,
        }
    }
}

/// The indices of `cases` in the order in which they run.
fn required_first(cases: &[&Case]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..cases.len()).collect();
    order.sort_by_key(|&index| cases[index].role != CaseRole::Required);
    order
}

fn was_skipped(observations: &mut Observations, case: &Case) -> bool {
    let log = observations.emulation_log();
    log.is_some_and(|log| log.has_proven_nothing_of(case))
}

/// Whether `case` is in a table that has points, and in which none of `results` has failed.
fn can_earn_points(rubric: &Rubric, case: &Case, results: &[CaseResult]) -> bool {
    let Some(table) = rubric.table_of(case) else {
        return false;
    };
    let mut failed = results.iter().filter(|result| result.verdict.is_failure());
    table.points > 0.0 && !failed.any(|result| table.cases.contains(&result.case))
}

/// Gives `verdict` to each of `cases` that has none among the `results`.
fn fail_the_rest(cases: &[&Case], verdict: Verdict, results: &mut Vec<CaseResult>) {
    for case in cases {
        if !results.iter().any(|result| result.case == case.label) {
            results.push(CaseResult::new(case, verdict));
        }
    }
}

fn has_error(findings: &[Finding]) -> bool {
    findings.iter().any(Finding::is_error)
}

/// Whether the submission failed before its first call, and not through the machine's fault.
fn is_from_loading(finding: &Finding) -> bool {
    finding.case.is_none() && finding.kind() != Kind::Machine
}

/// Whether another case, or another process, would end in the same way.
fn is_final(finding: &Finding) -> bool {
    matches!(
        finding.kind(),
        Kind::Timeout | Kind::Machine | Kind::Unsupported
    )
}

/// Whether the fault of `finding` has failed two cases already.
fn has_come_twice(findings: &[Finding], finding: &Finding) -> bool {
    let mut earlier = findings.iter();
    earlier.any(|it| is_same_fault(it, finding) && !it.also.is_empty())
}

fn fails_only_after_other_cases(failure: Finding) -> Finding {
    let case = failure.case.clone();
    let log = failure.log.clone();
    let mut warning = Finding::of(JudgeFault::FailsAfterOtherCases(Box::new(failure))).warning();
    warning.case = case;
    warning.log = log;
    warning.after_other_cases = true;
    warning
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::{SCALE, task};

    #[test]
    fn required_cases_run_first_and_otherwise_keep_their_order() {
        let task = task(SCALE);
        let cases = [&task.cases[2], &task.cases[1], &task.cases[0]];
        assert_eq!(cases[0].role, CaseRole::Advisory);
        assert_eq!(required_first(&cases), [1, 2, 0]);
    }

    #[test]
    fn a_case_can_earn_points_until_another_of_its_table_has_failed() {
        let scored = "[[cases]]\npoints = 1\nsizes = { n = [5, 6] }\n[bench]";
        let task = task(&SCALE.replace("[bench]", scored));
        let [plain, .., five, six] = task.cases.as_slice() else {
            panic!("too few cases");
        };
        for (case, earlier, verdict, expected) in [
            (plain, five, Verdict::Passed, false),
            (six, plain, Verdict::TooSlow, true),
            (six, five, Verdict::NotChecked, true),
            (six, five, Verdict::TooSlow, false),
        ] {
            let results = [CaseResult::new(earlier, verdict)];
            assert_eq!(can_earn_points(&task.rubric, case, &results), expected);
        }
    }
}
