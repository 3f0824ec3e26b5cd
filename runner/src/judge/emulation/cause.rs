//! Decides which of all that went wrong in an emulated call is the cause.
//!
//! A wrong answer or a crash often only follows from something that the emulator saw earlier. So
//! the candidates are taken in this order:
//!
//! 1. A fault that ended the process.
//! 2. A refused launch or call, unless the program did without it.
//! 3. A race or an uninitialised value, if the answer is wrong.
//! 4. What the runner found by itself, unless the emulator's own limits explain that.

use super::notices::{CallNotices, Escape, RefusedWork};
use crate::answer::AnswerFault;
use crate::emulator::LocatedFault;
use crate::outcome::faults::Fault;
use crate::outcome::faults::judge::{JudgeRemark, SkipReason};
use crate::outcome::{Finding, Kind, Verdict};

/// The most CUDA calls with an error that are listed beside a cause.
const MOST_FAILED_CALLS: usize = 3;

/// What the runner found wrong with a call by itself: a wrong answer, a crash or the like.
pub struct CallFailure {
    pub finding: Finding,
    /// Whether an array holds the marker that the emulator puts in place of uninitialised bytes.
    pub holds_marker: bool,
}

/// What is known about a call beside its notices.
pub struct CallCircumstances<'a> {
    pub is_dry_run: bool,
    /// The case is large, and only a sample of its work is done.
    pub is_sample: bool,
    /// The most steps that a call may take.
    pub budget: u64,
    /// The lines of the refusals that have left a required case right.
    pub harmless_lines: &'a [Option<u32>],
}

/// What is to be made of an emulated call.
pub enum CallConclusion {
    /// The call is right.
    Right,
    /// The call is right, although CUDA refused this work.
    RightDespite(Finding),
    /// The call failed, and this is the cause.
    Failed(Finding),
    /// The emulator cannot judge the call.
    Skipped(SkipReason),
}

/// What is to be made of a call in which the emulator told `notices` and the runner found
/// `failure`.
pub fn conclude(
    notices: &CallNotices,
    failure: Option<CallFailure>,
    circumstances: &CallCircumstances,
) -> CallConclusion {
    let mut cause = match find_cause(notices, failure, circumstances) {
        CallConclusion::Failed(cause) => cause,
        other => return other,
    };
    for call in notices.failed_calls.iter().take(MOST_FAILED_CALLS) {
        cause = cause.with_remark(JudgeRemark::EmulatedCallFailed(call.clone()));
    }
    if let Some(suspect) = &notices.suspect {
        cause = with_suspect(cause, suspect.clone());
    }
    CallConclusion::Failed(cause)
}

fn find_cause(
    notices: &CallNotices,
    failure: Option<CallFailure>,
    circumstances: &CallCircumstances,
) -> CallConclusion {
    if notices.is_misled && circumstances.is_dry_run && notices.fault.is_some() {
        return CallConclusion::Skipped(SkipReason::NeedsComputedResults);
    }
    if let Some(fault) = fatal_fault(notices) {
        return CallConclusion::Failed(race_behind(&fault, notices).unwrap_or(fault));
    }
    if let Some(refusal) = &notices.refusal
        && let Some(conclusion) = weigh_refusal(refusal, notices, failure.as_ref(), circumstances)
    {
        return conclusion;
    }

    if let Some(failure) = &failure
        && !failure.holds_marker
    {
        let finding = &failure.finding;
        if finding.kind() == Kind::Machine {
            return CallConclusion::Failed(finding.clone());
        }
        let is_wrong_answer = finding.kind().verdict() == Verdict::TestFailed;
        if notices.is_misled && !is_wrong_answer {
            return CallConclusion::Skipped(SkipReason::NeedsComputedResults);
        }
        if circumstances.is_dry_run {
            return CallConclusion::Skipped(SkipReason::FailedInDryRun(Box::new(finding.clone())));
        }
        // The emulator's copies and its own memory count against the call's limits.
        let is_over_a_limit = matches!(
            finding.kind(),
            Kind::Timeout | Kind::MemoryLimit | Kind::ResourceLimit
        );
        if circumstances.is_sample && is_over_a_limit {
            return CallConclusion::Skipped(SkipReason::FailedInSample(Box::new(finding.clone())));
        }
    }
    if notices.is_over_budget {
        if notices.is_misled {
            return CallConclusion::Skipped(SkipReason::NeedsComputedResults);
        }
        let budget = circumstances.budget;
        return CallConclusion::Skipped(SkipReason::OverBudget { budget });
    }
    match failure {
        Some(failure) => CallConclusion::Failed(cause_of(failure, notices)),
        None => CallConclusion::Right,
    }
}

/// What lies behind a failure that the runner found by itself.
fn cause_of(failure: CallFailure, notices: &CallNotices) -> Finding {
    let escaped = notices.escaped.clone();
    // Host code may make anything of a raced value, even a crash.
    if let Some(hazard) = &escaped
        && Escape::of(hazard) >= Escape::Hazard
    {
        return hazard.clone();
    }
    let finding = with_escape(failure, escaped);
    race_behind(&finding, notices).unwrap_or(finding)
}

/// The race that explains `failure`, if one can. A thread that reads before the racing write gets
/// an old value or none at all, and nothing marks that.
fn race_behind(failure: &Finding, notices: &CallNotices) -> Option<Finding> {
    let is_about_values = matches!(
        failure.kind(),
        Kind::Uninitialised | Kind::WrongValues | Kind::NotFinite | Kind::LowPrecision
    );
    if !is_about_values {
        return None;
    }
    let mut suffered = notices.suffered.iter();
    suffered.find(|it| it.kind() == Kind::Race).cloned()
}

/// A fault stands by itself, unless it is about values that refused work would have written.
fn fatal_fault(notices: &CallNotices) -> Option<Finding> {
    let fault = notices.fault.clone()?;
    let Some(refusal) = &notices.refusal else {
        return Some(fault);
    };
    if fault.kind() == Kind::Uninitialised {
        return None;
    }
    let refusal = Box::new(refusal.finding.clone());
    Some(fault.with_remark(JudgeRemark::PrecededByRefusal(refusal)))
}

/// It returns `None` if the refusal decides nothing.
fn weigh_refusal(
    refusal: &RefusedWork,
    notices: &CallNotices,
    failure: Option<&CallFailure>,
    circumstances: &CallCircumstances,
) -> Option<CallConclusion> {
    let finding = refusal.finding.clone();
    let was_harmless = circumstances.harmless_lines.contains(&finding.line);

    // Only a whole answer can show that the program did without the refused work.
    let has_answer = !circumstances.is_dry_run && !circumstances.is_sample;
    let did_without = has_answer || notices.has_recovered || was_harmless;
    if failure.is_none() && did_without {
        if refusal.is_empty {
            return Some(CallConclusion::Right);
        }
        return Some(CallConclusion::RightDespite(finding));
    }

    if notices.is_over_budget && (refusal.is_empty || was_harmless) {
        return None;
    }
    if let Some(failure) = failure
        && !failure.holds_marker
        && !notices.is_over_budget
        && matches!(failure.finding.kind(), Kind::Crash | Kind::Exit)
    {
        let ending = Box::new(failure.finding.clone());
        let cause = finding.with_remark(JudgeRemark::FollowedBy(ending));
        return Some(CallConclusion::Failed(cause));
    }
    Some(CallConclusion::Failed(finding))
}

/// Uninitialised bytes that reached the host are the cause only if they show in an array, since
/// libraries move such bytes harmlessly.
fn with_escape(failure: CallFailure, escaped: Option<Finding>) -> Finding {
    let finding = failure.finding;
    let Some(escaped) = escaped else {
        return finding;
    };
    if failure.holds_marker {
        return with_diagnosis(escaped, finding);
    }
    if finding.kind().verdict() == Verdict::TestFailed {
        return finding.with_remark(JudgeRemark::UninitialisedBytesEscaped(Box::new(escaped)));
    }
    finding
}

/// The emulator knows which bytes nothing wrote, and the diagnosis of the output may know why.
fn with_diagnosis(mut escaped: Finding, wrong_answer: Finding) -> Finding {
    let Fault::Answer(AnswerFault::WrongOutput(output)) = wrong_answer.fault else {
        return escaped;
    };
    let is_unwritten = Escape::of(&escaped) == Escape::Unwritten;
    if is_unwritten && output.kind() == Kind::NotFinite && !output.is_vague() {
        escaped = escaped.with_remark(JudgeRemark::ExplainedBy(output.clone()));
    }
    escaped.with_remark(JudgeRemark::MappedBy(output))
}

/// Suspect code is the cause of wrong values. Beside any other failure it is only mentioned.
fn with_suspect(cause: Finding, suspect: LocatedFault) -> Finding {
    if cause.kind() == Kind::WrongValues {
        let remark = JudgeRemark::LedToWrongValues(Box::new(cause));
        return suspect.into_finding().with_remark(remark);
    }
    let Some(place) = suspect.place else {
        return cause;
    };
    let fault = Box::new(suspect.fault);
    cause.with_remark(JudgeRemark::PrecededBySuspect { fault, place })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::wrapped;
    use crate::emulator::{CallSummary, Notice};
    use crate::judge::emulation::notices::CaseSize;
    use crate::judge::testing::{all_zeros, crash, line, machine_fault, timeout, told};
    use crate::outcome::faults::emulator::{EmulatorFault, FailedCall, MemoryName, RefusalReason};

    const FAULT_LINE: u32 = 1;
    const REFUSAL_LINE: u32 = 2;
    const EMPTY_LAUNCH_LINE: u32 = 3;
    const UNINITIALISED_LINE: u32 = 4;
    const SUSPECT_LINE: u32 = 5;
    const ENDLESS_LINE: u32 = 6;

    /// Which call is judged.
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Scenario {
        SmallCase,
        LargeCase,
        DryRun,
        DryRunAfterHarmlessRefusal,
    }

    /// A conclusion, with each finding reduced to its line or its kind.
    #[derive(Debug, PartialEq)]
    enum Expect {
        Right,
        RightDespite(u32),
        FailedAt(u32),
        FailedWith(Kind),
        OverBudget,
        Misled,
        FailedInDryRun,
    }

    fn located(number: u32, fault: EmulatorFault) -> LocatedFault {
        let place = line(number);
        LocatedFault { fault, place }
    }

    fn fault() -> Notice {
        let function = "cublasSgemm".to_owned();
        Notice::Fault(located(FAULT_LINE, EmulatorFault::DeadHandle { function }))
    }

    fn refusal(number: u32, is_empty: bool) -> Notice {
        let fault = EmulatorFault::CallRefused {
            function: "cudaMemcpyAsync".to_owned(),
            reason: RefusalReason::NoSuchStream,
        };
        let fault = located(number, fault);
        Notice::Refused { fault, is_empty }
    }

    fn refused() -> Notice {
        refusal(REFUSAL_LINE, false)
    }

    fn empty_launch() -> Notice {
        refusal(EMPTY_LAUNCH_LINE, true)
    }

    fn uninitialised() -> LocatedFault {
        let fault = EmulatorFault::UnwrittenResult {
            memory: MemoryName::Variable { name: "y".into() },
            unwritten_bytes: 8,
            copied_bytes: 40,
            first_offset: 32,
            is_by_addresses: false,
        };
        located(UNINITIALISED_LINE, fault)
    }

    fn escaped() -> Notice {
        Notice::Escaped(uninitialised())
    }

    fn suspect() -> Notice {
        let fault = EmulatorFault::ShuffleTooFar {
            kernel: "sum".to_owned(),
            distance: 32,
        };
        Notice::Suspect(located(SUSPECT_LINE, fault))
    }

    fn endless() -> Notice {
        let fault = EmulatorFault::EndlessHostLoop {
            launches_and_copies: 9,
        };
        Notice::OverBudget(Some(located(ENDLESS_LINE, fault)))
    }

    fn over_budget() -> Notice {
        Notice::OverBudget(None)
    }

    fn recovered() -> Notice {
        Notice::Finished(CallSummary {
            steps: 1,
            recovered: true,
            used: Default::default(),
            coverage: Default::default(),
            accesses: Vec::new(),
            kernels: Vec::new(),
        })
    }

    fn failed(finding: Finding) -> Option<CallFailure> {
        Some(CallFailure {
            finding,
            holds_marker: false,
        })
    }

    fn marked(finding: Finding) -> Option<CallFailure> {
        Some(CallFailure {
            finding,
            holds_marker: true,
        })
    }

    fn concluded(
        scenario: Scenario,
        told: Vec<Notice>,
        failure: Option<CallFailure>,
    ) -> CallConclusion {
        let size = match scenario {
            Scenario::SmallCase => CaseSize::Small,
            _ => CaseSize::Large,
        };
        let circumstances = CallCircumstances {
            is_dry_run: !matches!(scenario, Scenario::SmallCase | Scenario::LargeCase),
            is_sample: false,
            budget: 100,
            harmless_lines: match scenario {
                Scenario::DryRunAfterHarmlessRefusal => &[Some(REFUSAL_LINE)],
                _ => &[],
            },
        };
        conclude(&CallNotices::of(told, size), failure, &circumstances)
    }

    fn reduced(conclusion: CallConclusion) -> Expect {
        match conclusion {
            CallConclusion::Right => Expect::Right,
            CallConclusion::RightDespite(finding) => Expect::RightDespite(finding.line.unwrap()),
            CallConclusion::Failed(finding) => match finding.line {
                Some(line) => Expect::FailedAt(line),
                None => Expect::FailedWith(finding.kind()),
            },
            CallConclusion::Skipped(SkipReason::OverBudget { .. }) => Expect::OverBudget,
            CallConclusion::Skipped(SkipReason::NeedsComputedResults) => Expect::Misled,
            CallConclusion::Skipped(SkipReason::FailedInDryRun(_)) => Expect::FailedInDryRun,
            CallConclusion::Skipped(other) => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn assert_table(scenario: Scenario, rows: Vec<(Vec<Notice>, Option<CallFailure>, Expect)>) {
        for (row, (notices, failure, expected)) in rows.into_iter().enumerate() {
            let conclusion = concluded(scenario, notices, failure);
            assert_eq!(reduced(conclusion), expected, "row {row} of {scenario:?}");
        }
    }

    #[test]
    fn the_cause_in_a_small_case() {
        use Expect::{FailedAt, FailedWith, OverBudget, Right, RightDespite};
        let uses_unset = || Notice::Fault(uninitialised());
        let crashed = || failed(crash());
        let wrong = || failed(all_zeros());
        let rows = vec![
            (vec![], None, Right),
            (vec![Notice::Busy, escaped(), suspect()], None, Right),
            (vec![], wrong(), FailedWith(Kind::WrongValues)),
            (vec![fault()], crashed(), FailedAt(FAULT_LINE)),
            (vec![refused(), fault()], crashed(), FailedAt(FAULT_LINE)),
            (vec![uses_unset()], crashed(), FailedAt(UNINITIALISED_LINE)),
            (
                vec![refused(), uses_unset()],
                crashed(),
                FailedAt(REFUSAL_LINE),
            ),
            (vec![refused()], None, RightDespite(REFUSAL_LINE)),
            (vec![empty_launch()], None, Right),
            (vec![empty_launch()], wrong(), FailedAt(EMPTY_LAUNCH_LINE)),
            (
                vec![empty_launch(), refused()],
                wrong(),
                FailedAt(REFUSAL_LINE),
            ),
            (vec![endless()], crashed(), FailedAt(ENDLESS_LINE)),
            (vec![over_budget()], crashed(), OverBudget),
            (vec![empty_launch(), over_budget()], crashed(), OverBudget),
            (
                vec![refused(), over_budget()],
                crashed(),
                FailedAt(REFUSAL_LINE),
            ),
            (vec![escaped()], wrong(), FailedWith(Kind::WrongValues)),
            (
                vec![escaped()],
                marked(all_zeros()),
                FailedAt(UNINITIALISED_LINE),
            ),
            (vec![], marked(all_zeros()), FailedWith(Kind::WrongValues)),
            (vec![suspect()], wrong(), FailedAt(SUSPECT_LINE)),
            (vec![suspect()], crashed(), FailedWith(Kind::Crash)),
        ];
        assert_table(Scenario::SmallCase, rows);
    }

    #[test]
    fn a_large_case_that_seems_endless_is_skipped_with_a_warning() {
        let rows = vec![(vec![endless()], failed(crash()), Expect::OverBudget)];
        assert_table(Scenario::LargeCase, rows);
        let notices = CallNotices::of(vec![endless()], CaseSize::Large);
        assert_eq!(notices.warnings.len(), 1);
    }

    #[test]
    fn the_cause_in_a_dry_run() {
        use Expect::{FailedAt, FailedInDryRun, FailedWith, Misled, Right, RightDespite};
        let rows = vec![
            (vec![], None, Right),
            (vec![refused()], None, FailedAt(REFUSAL_LINE)),
            (vec![empty_launch()], None, FailedAt(EMPTY_LAUNCH_LINE)),
            (
                vec![refused(), recovered()],
                None,
                RightDespite(REFUSAL_LINE),
            ),
            (vec![], failed(crash()), FailedInDryRun),
            (vec![], failed(timeout()), FailedInDryRun),
            (vec![Notice::Misled], failed(crash()), Misled),
            (vec![Notice::Misled], None, Right),
            (vec![], failed(machine_fault()), FailedWith(Kind::Machine)),
        ];
        assert_table(Scenario::DryRun, rows);

        let rows = vec![
            (vec![refused()], None, RightDespite(REFUSAL_LINE)),
            (
                vec![refused(), over_budget()],
                failed(crash()),
                FailedInDryRun,
            ),
        ];
        assert_table(Scenario::DryRunAfterHarmlessRefusal, rows);
    }

    #[test]
    fn what_is_not_the_cause_is_told_beside_it() {
        let failed_call = Notice::Failed(FailedCall {
            function: "cudaFree".to_owned(),
            place: line(9),
            error: "cudaErrorInvalidValue".to_owned(),
        });
        let mut text = String::new();
        for (notices, failure) in [
            (vec![refused(), fault()], failed(crash())),
            (vec![refused()], failed(crash())),
            (vec![failed_call], failed(crash())),
            (vec![suspect()], failed(crash())),
            (vec![suspect()], failed(all_zeros())),
            (vec![escaped()], failed(all_zeros())),
        ] {
            let CallConclusion::Failed(cause) = concluded(Scenario::SmallCase, notices, failure)
            else {
                panic!("the call must fail");
            };
            text += &(told(&cause) + "\n");
        }
        insta::assert_snapshot!(wrapped(&text), @r"
        line 1: cublasSgemm uses a handle that was destroyed, or never created | before that,
              cudaMemcpyAsync was refused, so it did nothing: its stream does not exist
        line 2: cudaMemcpyAsync was refused, so it did nothing | its stream does not exist |
              afterwards the memory of the result or of an input cannot be read after the call:
              Bad address
        the memory of the result or of an input cannot be read after the call: Bad address |
              cudaFree at solution.cu:9 returned cudaErrorInvalidValue
        the memory of the result or of an input cannot be read after the call: Bad address |
              before that, at solution.cu:5, `sum` shuffles by 32 lanes, and a warp has 32
        line 5: `sum` shuffles by 32 lanes, and a warp has 32 | afterwards `y` is all zeros: no
              computed value reached it | 10 of 10 values are wrong; the first, y[0], is 0.0 and
              should be 2.8483362 | it is off by 2.85, which is 2850 times the limit of 1e-3 |
              x[0] is 1.4241681 | the worst: y[3] is 0.0 and should be 3.985585, off by 3.99,
              which is 3990 times the limit of 1e-3 | the last wrong value is y[9] | every wrong
              value is 0
        `y` is all zeros: no computed value reached it | 10 of 10 values are wrong; the first,
              y[0], is 0.0 and should be 2.8483362 | it is off by 2.85, which is 2850 times the
              limit of 1e-3 | x[0] is 1.4241681 | the worst: y[3] is 0.0 and should be 3.985585,
              off by 3.99, which is 3990 times the limit of 1e-3 | the last wrong value is y[9]
              | every wrong value is 0 | uninitialised bytes reached the host: 8 of the 40 bytes
              that this line copies were never written; the first is byte 32
        ");
    }
}
