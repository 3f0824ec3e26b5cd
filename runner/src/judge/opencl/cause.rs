//! Decides which of all that went wrong in an OpenCL call is the cause.
//!
//! A wrong answer or a crash often only follows from something earlier. So the candidates are taken
//! in this order:
//!
//! 1. What Oclgrind lacks, which is no fault of the submission's.
//! 2. A program that did not build or a call that was refused, unless the program did without it.
//! 3. A hazard that fails a call by itself.
//! 4. What the runner found by itself, or the hazard that explains it.

use super::evidence::OpenClEvidence;
use crate::judge::emulation::CallConclusion;
use crate::outcome::faults::Fault;
use crate::outcome::faults::judge::{JudgeRemark, SkipReason};
use crate::outcome::faults::opencl::{OclgrindLimit, OpenClFault};
use crate::outcome::faults::process::ProcessFault;
use crate::outcome::{Finding, Kind, Verdict};

/// What is known about a call beside its reports.
#[derive(Clone, Copy, Default)]
pub struct OpenClCircumstances<'a> {
    pub is_on_oclgrind: bool,
    pub is_dry_run: bool,
    /// Whether one of the case's arrays is empty. OpenCL refuses a buffer of no bytes.
    pub has_empty_array: bool,
    /// Whether the process crashed in a thread that ran none of the submission's code.
    pub has_crashed_elsewhere: bool,
    /// The lines of the refusals that have left a required case right.
    pub harmless_lines: &'a [Option<u32>],
}

/// What is to be made of a call with this `evidence` in which the runner found `failure`, and the
/// warnings beside that.
pub fn conclude(
    mut evidence: OpenClEvidence,
    failure: Option<Finding>,
    circumstances: OpenClCircumstances,
) -> (CallConclusion, Vec<Finding>) {
    let mut warnings = Vec::from_iter(evidence.harmless.take());
    let conclusion = match failure {
        Some(failure) => explain(evidence, failure, circumstances, &mut warnings),
        None => confirm(evidence, circumstances, &mut warnings),
    };
    (conclusion, warnings)
}

/// Concludes a call in which the runner itself found nothing wrong.
fn confirm(
    evidence: OpenClEvidence,
    circumstances: OpenClCircumstances,
    warnings: &mut Vec<Finding>,
) -> CallConclusion {
    if let Some(fault) = evidence.fault {
        return CallConclusion::Failed(fault);
    }
    // Code that falls back on the CPU gets the right answer, and must not be said to break a rule.
    if !evidence.has_launched
        && let Some(limit) = evidence.beyond_oclgrind
    {
        return CallConclusion::Failed(limit);
    }
    warnings.extend(evidence.suspect);

    let Some(refusal) = evidence.refusal else {
        return CallConclusion::Right;
    };
    if circumstances.has_empty_array {
        return CallConclusion::Right;
    }
    // A dry run has no answer that could show that the program did without the refused work.
    let did_without = evidence.has_launched || circumstances.harmless_lines.contains(&refusal.line);
    if circumstances.is_dry_run && !did_without {
        return CallConclusion::Failed(refusal);
    }
    CallConclusion::RightDespite(refusal)
}

/// Concludes a call that ended in `failure`.
fn explain(
    evidence: OpenClEvidence,
    failure: Finding,
    circumstances: OpenClCircumstances,
    warnings: &mut Vec<Finding>,
) -> CallConclusion {
    if matches!(failure.kind(), Kind::Machine | Kind::Rule) {
        return CallConclusion::Failed(failure);
    }
    if let Some(limit) = evidence.beyond_oclgrind {
        return CallConclusion::Failed(limit);
    }
    let followed = |cause: Finding| {
        let remark = JudgeRemark::FollowedBy(Box::new(failure.clone()));
        CallConclusion::Failed(cause.with_remark(remark))
    };
    let is_harmless = |refusal: &Finding| circumstances.harmless_lines.contains(&refusal.line);
    if let Some(refusal) = evidence.refusal
        && !is_harmless(&refusal)
    {
        return followed(refusal);
    }
    if let Some(fault) = evidence.fault {
        return CallConclusion::Failed(fault);
    }
    if circumstances.is_dry_run {
        return CallConclusion::Skipped(SkipReason::FailedInDryRun(Box::new(failure)));
    }

    if circumstances.is_on_oclgrind && failure.kind() == Kind::MemoryLimit {
        let fault = OpenClFault::BeyondOclgrind(OclgrindLimit::Memory);
        return CallConclusion::Failed(Finding::of(fault));
    }
    if circumstances.is_on_oclgrind && evidence.has_launched {
        // Oclgrind has no count of steps by which to tell an endless kernel from a long one.
        if let Fault::Process(ProcessFault::TimedOut { limit, .. }) = failure.fault {
            warnings.push(Finding::of(OpenClFault::Unfinished { limit }));
            return CallConclusion::Skipped(SkipReason::TooSlowForOclgrind { limit });
        }
        if circumstances.has_crashed_elsewhere {
            let fault = OpenClFault::BeyondOclgrind(OclgrindLimit::Crashed);
            return CallConclusion::Failed(Finding::of(fault));
        }
    }
    match evidence.suspect {
        Some(suspect) if failure.kind().verdict() == Verdict::TestFailed => followed(suspect),
        _ => CallConclusion::Failed(failure),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::outcome::faults::opencl::{Hazard, HazardKind, RefusedCall};
    use crate::outcome::faults::process::{FatalSignal, WorkerPhase};

    const ON_OCLGRIND: OpenClCircumstances = OpenClCircumstances {
        is_on_oclgrind: true,
        is_dry_run: false,
        has_empty_array: false,
        has_crashed_elsewhere: false,
        harmless_lines: &[],
    };

    fn hazard(kind: HazardKind) -> Option<Finding> {
        let hazard = Hazard {
            kind,
            kernel: "f".into(),
            accesses: Vec::new(),
        };
        Some(Finding::of(OpenClFault::Hazard(Box::new(hazard))))
    }

    fn refusal() -> Option<Finding> {
        Some(Finding::of(OpenClFault::Refused(RefusedCall {
            function: "clCreateBuffer".into(),
            code: -61,
            launch: None,
        })))
    }

    fn launched() -> OpenClEvidence {
        OpenClEvidence {
            has_launched: true,
            ..OpenClEvidence::default()
        }
    }

    fn wrong_answer() -> Option<Finding> {
        let reason = String::new();
        Some(Finding::of(ProcessFault::WrongResultType { reason }))
    }

    fn crash() -> Option<Finding> {
        Some(Finding::of(ProcessFault::Killed {
            signal: FatalSignal::BadAccess,
            phase: WorkerPhase::Calling,
        }))
    }

    fn time_out() -> Option<Finding> {
        Some(Finding::of(ProcessFault::TimedOut {
            limit: Duration::from_secs(20),
            phase: WorkerPhase::Calling,
        }))
    }

    /// The conclusion and the warnings, each by its kind.
    fn outcome(
        evidence: OpenClEvidence,
        failure: Option<Finding>,
        circumstances: OpenClCircumstances,
    ) -> String {
        let (conclusion, warnings) = conclude(evidence, failure, circumstances);
        let mut text = match conclusion {
            CallConclusion::Right => "right".to_owned(),
            CallConclusion::RightDespite(it) => format!("right despite {:?}", it.kind()),
            CallConclusion::Failed(it) => format!("{:?}", it.kind()),
            CallConclusion::Skipped(_) => "skipped".to_owned(),
        };
        for warning in warnings {
            text += &format!(", warning {:?}", warning.kind());
        }
        text
    }

    #[test]
    fn a_suspect_is_an_error_only_if_the_answer_is_wrong() {
        let evidence = || OpenClEvidence {
            suspect: hazard(HazardKind::UninitialisedBranch),
            ..launched()
        };
        let right = outcome(evidence(), None, ON_OCLGRIND);
        assert_eq!(right, "right, warning Uninitialised");
        assert_eq!(
            outcome(evidence(), wrong_answer(), ON_OCLGRIND),
            "Uninitialised"
        );
        assert_eq!(outcome(evidence(), crash(), ON_OCLGRIND), "Crash");
    }

    #[test]
    fn a_refusal_is_the_cause_unless_the_program_did_without() {
        let evidence = || OpenClEvidence {
            refusal: refusal(),
            ..OpenClEvidence::default()
        };
        let on_gpu = OpenClCircumstances::default();
        assert_eq!(outcome(evidence(), crash(), on_gpu), "LaunchRefused");
        assert_eq!(
            outcome(evidence(), None, on_gpu),
            "right despite LaunchRefused"
        );

        let empty = OpenClCircumstances {
            has_empty_array: true,
            ..on_gpu
        };
        assert_eq!(outcome(evidence(), None, empty), "right");

        let mut dry = OpenClCircumstances {
            is_dry_run: true,
            ..ON_OCLGRIND
        };
        assert_eq!(outcome(evidence(), None, dry), "LaunchRefused");
        dry.harmless_lines = &[None];
        assert_eq!(
            outcome(evidence(), None, dry),
            "right despite LaunchRefused"
        );
    }

    #[test]
    fn what_oclgrind_lacks_or_is_slow_at_fails_nobody() {
        let lacking = || OpenClEvidence {
            beyond_oclgrind: Some(Finding::of(OpenClFault::BeyondOclgrind(
                OclgrindLimit::SharedVirtualMemory,
            ))),
            refusal: refusal(),
            ..OpenClEvidence::default()
        };
        assert_eq!(outcome(lacking(), crash(), ON_OCLGRIND), "Unsupported");
        assert_eq!(outcome(lacking(), None, ON_OCLGRIND), "Unsupported");

        let in_its_thread = OpenClCircumstances {
            has_crashed_elsewhere: true,
            ..ON_OCLGRIND
        };
        assert_eq!(outcome(launched(), crash(), in_its_thread), "Unsupported");

        let slow = outcome(launched(), time_out(), ON_OCLGRIND);
        assert_eq!(slow, "skipped, warning Timeout");
        let before_any_launch = OpenClEvidence::default();
        assert_eq!(
            outcome(before_any_launch, time_out(), ON_OCLGRIND),
            "Timeout"
        );
        let on_gpu = OpenClCircumstances::default();
        assert_eq!(outcome(launched(), time_out(), on_gpu), "Timeout");
    }
}
