//! Decides what counts of the emulator's findings in a submission that a GPU judges. This is pure.
//!
//! | The emulator found | Under `"fail"` | Under `"warn"` |
//! |---|---|---|
//! | A hazard | It fails its cases | It is a warning |
//! | The cause of a failure on the GPU | It replaces that | The same, if the verdict stays |
//! | A warning | It is shown | It is shown |
//! | Anything after a refusal that a larger card would not make | Nothing | Nothing |
//! | Any other fault, or something that it lacks | Nothing | Nothing |
//! | Nothing, since the machine stopped it | The submission is not checked | Nothing |

use crate::build;
use crate::judge::{Contribution, Contributions};
use crate::outcome::faults::emulator::EmulatorFault;
use crate::outcome::faults::grading::{GradingFault, GradingRemark};
use crate::outcome::faults::judge::JudgeRemark;
use crate::outcome::faults::process::ProcessFault;
use crate::outcome::faults::{Fault, Remark};
use crate::outcome::{CaseResult, Finding, Halt, HazardCheck, HazardPolicy};
use crate::spec::{Rule, is_hidden_label};
use crate::verdict::Kind;

/// All that the emulator found in a submission.
#[derive(Default)]
pub(super) struct EmulatedRun {
    /// Why cases failed. The failure of an advisory case is a warning.
    pub failures: Vec<Finding>,
    /// The mistakes that failed no case.
    pub warnings: Vec<Finding>,
    /// The result of each case, in the order in which they ran.
    pub results: Vec<CaseResult>,
    /// Whether a hidden case drew a warning of a hazard.
    pub has_hidden_hazard: bool,
    /// Whether the emulator left a case out, or ran no kernel of a benchmark.
    pub has_gaps: bool,
    /// What the things that the task requires add to the emulated answer.
    pub contributions: Contributions,
}

/// What can be believed of the emulator's run of a submission that a GPU judges.
pub(super) struct HazardPass {
    policy: HazardPolicy,
    run: EmulatedRun,
    /// How the machine cut the run short, if it did.
    interruption: Option<Finding>,
    /// Whether the emulator could not follow all that the GPU ran.
    is_partial: bool,
}

impl HazardPass {
    /// Weighs `run` under the course's `policy`.
    pub fn new(policy: HazardPolicy, mut run: EmulatedRun) -> Self {
        let interruption = run.findings().find(|it| is_interruption(it)).cloned();
        let is_partial = run.has_gaps
            || run.findings().any(meets_limit_of_card)
            || run
                .failures
                .iter()
                .any(|it| it.is_error() && !is_hazard(it));
        if run.findings().any(meets_limit_of_card) {
            run.contributions.clear();
        }
        run.forget_what_follows_limit_of_card();
        Self {
            policy,
            run,
            interruption,
            is_partial,
        }
    }

    /// The pass of a submission whose build for the emulator ended in `halt`.
    pub fn of_failed_build(policy: HazardPolicy, halt: Halt) -> Self {
        let interruption = match halt {
            Halt::Found(finding) if build::is_interruption(&finding) => Some(*finding),
            Halt::Found(_) | Halt::Abort(_) => None,
        };
        Self {
            policy,
            run: EmulatedRun::default(),
            interruption,
            is_partial: true,
        }
    }

    /// What the GPU need not find out again of the things that the task requires. It confirms that
    /// a kernel or a library is idle, but only the emulator can withhold shared memory.
    pub fn settled_contributions(&self) -> Contributions {
        let mut settled = self.run.contributions.clone();
        settled.retain(|&rule, contribution| match contribution {
            Contribution::Needed => true,
            Contribution::Idle => rule == Rule::SharedMemory,
            Contribution::Unknown => false,
        });
        settled
    }

    /// Whether the machine cut the run short.
    pub fn was_interrupted(&self) -> bool {
        self.interruption.is_some()
    }

    /// Whether the emulator ran out of the host's time or memory.
    pub fn was_short_of_resources(&self) -> bool {
        self.run.failures.iter().any(|failure| {
            matches!(
                failure.fault,
                Fault::Process(ProcessFault::TimedOut { .. } | ProcessFault::MachineOutOfMemory)
            )
        })
    }

    /// Whether the submission cannot pass, whatever the GPU says.
    pub fn prevents_pass(&self) -> bool {
        let mut failures = self.run.failures.iter();
        let has_hazard = failures.any(|it| it.is_error() && is_hazard(it));
        self.policy == HazardPolicy::Fail && (has_hazard || self.was_interrupted())
    }

    /// What the search came to. One that was interrupted counts as none.
    pub fn summary(&self) -> Option<HazardCheck> {
        if self.was_interrupted() {
            return None;
        }
        Some(HazardCheck {
            policy: self.policy,
            found: self.run.has_hidden_hazard || self.run.findings().any(is_hazard),
            is_partial: self.is_partial,
        })
    }

    /// Adds what counts to the `findings` and the `results` of the GPU.
    pub fn merge_into(self, findings: &mut Vec<Finding>, results: &mut Vec<CaseResult>) {
        let is_failure = |finding: &mut Finding| is_failure_of_case(finding, results);
        let mut on_gpu: Vec<Finding> = findings.extract_if(.., is_failure).collect();

        let mut causes = Vec::new();
        let mut warnings = Vec::new();
        for failure in &self.run.failures {
            if let Some(cause) = self.as_cause(failure, &on_gpu) {
                causes.push(cause);
            } else if is_hazard(failure) {
                warnings.push(failure);
            }
        }
        warnings.extend(self.run.warnings.iter().filter(|it| is_worth_showing(it)));

        for result in &self.run.results {
            if result.verdict.is_failure() && is_failed_by_any(&causes, &result.case) {
                set_result(results, result);
            }
        }
        on_gpu.retain(|failure| !cases_of(failure).all(|case| is_failed_by_any(&causes, case)));
        findings.splice(..0, causes.into_iter().chain(on_gpu));
        for warning in warnings {
            add_warning(findings, warning);
        }

        if self.policy == HazardPolicy::Fail
            && let Some(end) = self.interruption
        {
            // A case that the GPU passed may yet have a hazard.
            results.retain(|result| result.verdict.is_failure());
            findings.push(Finding {
                case: end.case.clone(),
                ..Finding::of(GradingFault::HazardSearchInterrupted(Box::new(end)))
            });
        }
    }

    /// The emulator's `failure` as it is reported, if it decides the verdict of its cases.
    fn as_cause(&self, failure: &Finding, on_gpu: &[Finding]) -> Option<Finding> {
        if failure.after_other_cases {
            return None;
        }
        let symptom_in = |case: &String| on_gpu.iter().find(|it| it.is_in_case(case));
        let is_explained_in =
            |case: &String| symptom_in(case).is_some_and(|it| self.explains(failure, it));

        let mut cause = failure.clone();
        if self.policy == HazardPolicy::Warn || !is_hazard(failure) {
            if !failure.case.as_ref().is_some_and(is_explained_in) {
                return None;
            }
            cause.also.retain(is_explained_in);
        }
        let symptom = failure.case.as_ref().and_then(symptom_in);
        let on_gpu = symptom.cloned().map(Box::new);
        Some(cause.with_remark(GradingRemark::FoundOnEmulator { on_gpu }))
    }

    /// Whether the emulator's `cause` tells better than the GPU's `symptom` why a case failed.
    fn explains(&self, cause: &Finding, symptom: &Finding) -> bool {
        let verdict = cause.kind().verdict();
        let is_located = matches!(cause.fault, Fault::Emulator(_)) && cause.line.is_some();
        let is_known_already = symptom.line.is_some() && symptom.kind() == cause.kind();
        // Whether a grid waits for ever depends on the card, so only the GPU can time out.
        let has_timeout = cause.kind() == Kind::Timeout || symptom.kind() == Kind::Timeout;
        let may_change_verdict = self.policy == HazardPolicy::Fail && !has_timeout;
        is_located
            && !is_known_already
            && verdict.is_failure()
            && (may_change_verdict || verdict == symptom.kind().verdict())
    }
}

impl EmulatedRun {
    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.failures.iter().chain(&self.warnings)
    }

    /// Once the emulated card has refused what the GPU may accept, the two run different work.
    fn forget_what_follows_limit_of_card(&mut self) {
        let results = &self.results;
        // A benchmark that has not failed has no result, and comes last.
        let turn_of = |case: &String| {
            let position = results.iter().position(|result| result.case == *case);
            position.unwrap_or(results.len())
        };
        let first_turn_of = |finding: &Finding| finding.case.as_ref().map_or(0, turn_of);

        let refusals = self.findings().filter(|it| meets_limit_of_card(it));
        let Some(end) = refusals.map(first_turn_of).min() else {
            return;
        };
        for findings in [&mut self.failures, &mut self.warnings] {
            findings.retain(|finding| first_turn_of(finding) < end);
            for finding in findings {
                finding.also.retain(|case| turn_of(case) < end);
            }
        }
    }
}

/// Whether `finding` is a hazard on any card. A grid that waits for ever may fit on a larger one.
fn is_hazard(finding: &Finding) -> bool {
    finding.is_hazard() && finding.kind() != Kind::Timeout
}

/// Whether `finding` shows a fault of the machine's, other than too little memory.
fn is_interruption(finding: &Finding) -> bool {
    let lacks_memory = finding.fault == Fault::Process(ProcessFault::MachineOutOfMemory);
    finding.blames_machine() || (finding.kind() == Kind::Machine && !lacks_memory)
}

/// Whether `finding` is a refusal that another card may not make, or came after one in its call.
fn meets_limit_of_card(finding: &Finding) -> bool {
    if let Fault::Emulator(
        EmulatorFault::LaunchRefused { reason, .. } | EmulatorFault::CallRefused { reason, .. },
    ) = &finding.fault
    {
        return reason.depends_on_card();
    }
    finding.remarks.iter().any(|remark| match remark {
        Remark::Judge(JudgeRemark::PrecededByRefusal(refusal)) => meets_limit_of_card(refusal),
        _ => false,
    })
}

/// Whether a warning of the emulator's holds on a GPU, which has its own refusals and speed.
fn is_worth_showing(warning: &Finding) -> bool {
    let is_gpus_to_tell = matches!(
        warning.kind(),
        Kind::LaunchRefused | Kind::Timeout | Kind::Unsupported
    );
    is_hazard(warning) || (matches!(warning.fault, Fault::Emulator(_)) && !is_gpus_to_tell)
}

/// Whether the GPU's `finding` says how the submission's code failed a case.
fn is_failure_of_case(finding: &Finding, results: &[CaseResult]) -> bool {
    let Some(case) = &finding.case else {
        return false;
    };
    let has_failed = |result: &CaseResult| result.case == *case && result.verdict.is_failure();
    !matches!(finding.kind(), Kind::Machine | Kind::Rule)
        && (finding.is_error() || results.iter().any(has_failed))
}

fn cases_of(finding: &Finding) -> impl Iterator<Item = &String> {
    finding.case.iter().chain(&finding.also)
}

/// A fault that has no case showed in loading, and fails them all.
fn is_failed_by_any(causes: &[Finding], case: &str) -> bool {
    let mut causes = causes.iter();
    causes.any(|cause| cause.case.is_none() || cause.is_in_case(case))
}

fn set_result(results: &mut Vec<CaseResult>, new: &CaseResult) {
    match results.iter_mut().find(|result| result.case == new.case) {
        Some(result) => result.verdict = new.verdict,
        None => results.push(new.clone()),
    }
}

/// Adds the emulator's `finding` as a warning, unless it would tell of a hidden case or of a fault
/// that is shown already.
fn add_warning(findings: &mut Vec<Finding>, finding: &Finding) {
    let is_same =
        |it: &Finding| it.kind() == finding.kind() && it.line.is_some() && it.line == finding.line;
    if finding.case.as_deref().is_some_and(is_hidden_label) || findings.iter().any(is_same) {
        return;
    }
    let remark = GradingRemark::FoundOnEmulator { on_gpu: None };
    findings.push(finding.clone().warning().with_remark(remark));
}

#[cfg(test)]
mod tests {
    use super::HazardPolicy::{Fail, Warn};
    use super::*;
    use crate::lines::Place;
    use crate::outcome::faults::emulator::{Feature, RefusalReason};
    use crate::outcome::faults::process::{FatalSignal, WorkerPhase};
    use crate::verdict::Verdict;

    const CASES: [&str; 3] = ["a", "b", "hidden case 1"];

    fn located(fault: EmulatorFault) -> Finding {
        let file = "solution.cu".into();
        Finding::of(fault).at(Some(Place { file, line: 7 }))
    }

    fn hazard() -> Finding {
        let function = "cublasSgemm".into();
        located(EmulatorFault::DeadHandle { function })
    }

    fn refusal(reason: RefusalReason) -> Finding {
        let kernel = "sum".into();
        located(EmulatorFault::LaunchRefused { kernel, reason })
    }

    fn card_too_small() -> Finding {
        refusal(RefusalReason::OutOfMemory { asked: 2, free: 1 })
    }

    fn endless() -> Finding {
        located(EmulatorFault::EndlessHostLoop {
            launches_and_copies: 9,
        })
    }

    fn killed(signal: FatalSignal) -> Finding {
        let phase = WorkerPhase::Calling;
        Finding::of(ProcessFault::Killed { signal, phase })
    }

    /// A fault of this kind that has no line.
    fn bare(kind: Kind) -> Finding {
        Finding::of(GradingFault::InHiddenCase(kind))
    }

    fn within(cases: &[&str], finding: Finding) -> Finding {
        Finding {
            case: Some(cases[0].into()),
            also: cases[1..].iter().map(|&case| case.into()).collect(),
            ..finding
        }
    }

    fn results_of(failures: &[Finding]) -> Vec<CaseResult> {
        let result = |case: &str| {
            let kinds = failures.iter().filter(|it| it.is_in_case(case));
            CaseResult {
                case: case.into(),
                verdict: Verdict::of_errors(kinds.map(Finding::kind)),
            }
        };
        CASES.map(result).into()
    }

    fn pass(policy: HazardPolicy, failures: &[Finding], warnings: &[Finding]) -> HazardPass {
        let run = EmulatedRun {
            failures: failures.into(),
            warnings: warnings.into(),
            results: results_of(failures),
            ..EmulatedRun::default()
        };
        HazardPass::new(policy, run)
    }

    /// The kind of each finding, with `?` for a warning, and then the cases that have passed.
    fn merged(pass: HazardPass, on_gpu: &[Finding]) -> String {
        let mut findings = on_gpu.to_vec();
        let mut results = results_of(on_gpu);
        let prevents_pass = pass.prevents_pass();
        pass.merge_into(&mut findings, &mut results);
        if on_gpu.is_empty() {
            assert_eq!(prevents_pass, Verdict::of(&findings) != Verdict::Passed);
        }

        let mut text = String::new();
        for finding in &findings {
            let mark = if finding.is_error() { "" } else { "?" };
            text += &format!("{:?}{mark} ", finding.kind());
        }
        results.retain(|result| result.verdict == Verdict::Passed);
        let passed = results.iter().map(|result| &result.case[..1]);
        text + "| " + &String::from_iter(passed)
    }

    /// Asserts what comes of these failures under "fail", and under "warn".
    #[track_caller]
    fn assert_merged(on_emulator: &[Finding], on_gpu: &[Finding], expected: [&str; 2]) {
        let found = [Fail, Warn].map(|policy| merged(pass(policy, on_emulator, &[]), on_gpu));
        assert_eq!(found, expected);
    }

    #[test]
    fn a_hazard_fails_only_its_own_cases_or_is_a_warning() {
        let in_b = within(&["b"], hazard());
        let warned = "OutOfBounds? | abh";
        assert_merged(
            std::slice::from_ref(&in_b),
            &[],
            ["OutOfBounds | ah", warned],
        );
        let advisory = in_b.warning();
        assert_merged(&[advisory], &[], ["OutOfBounds? | ah", warned]);
    }

    #[test]
    fn a_forgiven_hazard_in_a_hidden_case_is_noted_and_not_shown() {
        let hidden = [within(&["hidden case 1"], hazard())];
        assert_merged(&hidden, &[], ["OutOfBounds | ab", "| abh"]);
        assert!(pass(Warn, &hidden, &[]).summary().unwrap().found);
    }

    #[test]
    fn no_other_failure_on_the_emulator_changes_a_pass() {
        for failure in [
            located(EmulatorFault::Unsupported(Feature::BuildWithoutPtx)),
            refusal(RefusalReason::NoSuchStream),
            card_too_small(),
            endless(),
            bare(Kind::WrongValues),
            killed(FatalSignal::BadAccess),
            Finding::of(ProcessFault::MachineOutOfMemory),
        ] {
            let failures = [within(&["a"], failure)];
            assert_merged(&failures, &[], ["| abh"; 2]);
            assert!(pass(Fail, &failures, &[]).summary().unwrap().is_partial);
        }
    }

    #[test]
    fn nothing_counts_once_the_card_has_been_too_small() {
        let remark = JudgeRemark::PrecededByRefusal(Box::new(card_too_small()));
        let consequence = within(&["a"], hazard().with_remark(remark));
        assert_merged(&[consequence], &[], ["| abh"; 2]);

        let survived = [within(&["b"], card_too_small().warning())];
        let everywhere = [within(&CASES, hazard())];
        let pass = pass(Fail, &everywhere, &survived);
        assert_eq!(merged(pass, &[]), "OutOfBounds | bh");
    }

    #[test]
    fn a_cause_takes_the_place_of_the_failure_on_the_gpu() {
        let in_a = |finding| [within(&["a"], finding)];
        let wrong = in_a(bare(Kind::WrongValues));
        let warned = "WrongValues OutOfBounds? | bh";
        assert_merged(&in_a(hazard()), &wrong, ["OutOfBounds | bh", warned]);
        let crashed = in_a(bare(Kind::Crash));
        assert_merged(&in_a(hazard()), &crashed, ["OutOfBounds | bh"; 2]);

        let refused = [within(&["a", "b"], refusal(RefusalReason::NoSuchStream))];
        assert_merged(&refused, &wrong, ["LaunchRefused | bh"; 2]);
        assert_merged(&refused, &crashed, ["LaunchRefused | bh", "Crash | bh"]);
        assert_merged(&in_a(endless()), &wrong, ["WrongValues | bh"; 2]);
    }

    #[test]
    fn a_failure_on_the_gpu_stays_if_the_emulator_does_not_explain_all_of_it() {
        let hazards = [within(&["a"], hazard())];
        let crashed = [within(&["a", "b"], bare(Kind::Crash))];
        assert_merged(&hazards, &crashed, ["OutOfBounds Crash | h"; 2]);
    }

    #[test]
    fn a_killed_emulator_gives_no_pass_where_a_hazard_would_fail() {
        let failures = [within(&["b"], killed(FatalSignal::Kill))];
        assert_merged(&failures, &[], ["Machine | ", "| abh"]);
        assert_eq!(pass(Warn, &failures, &[]).summary(), None);
    }

    #[test]
    fn the_emulators_warnings_are_shown_but_for_what_the_gpu_tells_itself() {
        let warnings = [hazard(), endless(), refusal(RefusalReason::NoSuchStream)];
        let warnings = warnings.map(|it| within(&["a"], it.warning()));
        let pass = pass(Fail, &[], &warnings);
        assert_eq!(merged(pass, &[]), "OutOfBounds? | abh");
    }
}
