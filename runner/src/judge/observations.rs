//! What a submission's calls have shown so far, beside their answers.

use super::arguments::array_lengths;
use super::duplicates::add_warning;
use super::emulation::{
    CallConclusion, CallFailure, CallVerdict, EmulationLog, EmulationReport, obstacle_to_sample,
};
use super::opencl::{self, OpenClCircumstances, OpenClEvidence};
use super::program::Program;
use super::rules::{ApiUse, Compliance, Contribution, Contributions, Coverage};
use super::watcher::{WatchedCall, oversized_launch};
use crate::answer::Problem;
use crate::emulator::Notice;
use crate::error::Error;
use crate::outcome::faults::judge::OversizedLaunch;
use crate::outcome::{Finding, Transcript};
use crate::spec::{Case, CaseRole, Rule, Task};
use crate::worker::{OpenClReports, Worker};

/// What the emulator, the watcher and the loader have shown of one submission's calls.
///
/// A check of the cases starts these, and each round at the benchmark size adds to them.
#[derive(Default)]
pub struct Observations {
    /// There is a log only if the submission is emulated.
    emulation: Option<EmulationLog>,
    api_use: ApiUse,
    /// What the things that the task requires add to the answer.
    contributions: Contributions,
    /// Why the watcher could not be built or started.
    watcher_error: Option<Error>,
    /// What the watcher, or OpenCL's shim and Oclgrind, saw in calls that were right.
    watcher_warnings: Vec<Finding>,
    /// The lines of the OpenCL calls that failed, and left a required case right.
    harmless_opencl_lines: Vec<Option<u32>>,
    /// The latest launch that the watcher saw with far too many threads.
    oversized_launch: Option<OversizedLaunch>,
    /// Whether an overrun or a race on Oclgrind is only a warning.
    forgives_opencl_hazards: bool,
    /// Whether a hidden case drew a warning of a hazard, which no outcome may show.
    has_hidden_hazard: bool,
    /// It stays empty unless the program is transcribed.
    pub transcript: Transcript,
}

impl Observations {
    /// The findings for the rules of `task` that the program broke, by what it has shown so far.
    pub fn rule_findings(
        &self,
        task: &Task,
        program: &Program,
        coverage: Coverage,
    ) -> Vec<Finding> {
        let library = program.config().code.built();
        let compliance = Compliance {
            api_use: &self.api_use,
            contributions: &self.contributions,
            imports: library.map_or(&[], |library| &library.imports),
            toolchain: program.toolchain(),
            watcher_error: self.watcher_error.as_ref(),
            coverage,
            has_dry_run: self
                .emulation
                .as_ref()
                .is_some_and(|log| !log.has_sampled(&task.bench)),
            benchmark: &task.bench.label,
        };
        compliance.findings(&task.rules)
    }

    /// Whether what the program has shown so far is enough to fail it on a rule of `task`.
    pub fn has_broken_rule(&self, task: &Task, program: &Program, coverage: Coverage) -> bool {
        let findings = self.rule_findings(task, program, coverage);
        findings.iter().any(Finding::is_error)
    }

    /// Takes from the observations of `hidden` cases what the rules and the ledger need, and
    /// nothing else.
    pub fn add_hidden(&mut self, mut hidden: Self) {
        if let Some(report) = hidden.take_emulation() {
            let mut warnings = report.warnings.iter().chain(&hidden.watcher_warnings);
            self.has_hidden_hazard |= warnings.any(Finding::is_hazard);
        }
        self.api_use.add_other_cases(hidden.api_use);
    }

    /// What the required things add to the answer, as far as that has been looked into.
    pub fn contributions(&self) -> &Contributions {
        &self.contributions
    }

    /// Notes what the thing that `rule` is about adds to the answer.
    pub fn add_contribution(&mut self, rule: Rule, contribution: Contribution) {
        tracing::debug!("{} is judged to be {contribution:?}", rule.subject());
        self.contributions.insert(rule, contribution);
    }

    /// Whether an emulated hidden case drew a warning of a hazard.
    pub fn has_hidden_hazard(&self) -> bool {
        self.has_hidden_hazard
    }

    /// The warnings about calls that were right although the watcher saw CUDA refuse something.
    pub fn take_watcher_warnings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.watcher_warnings)
    }

    /// What the emulator did with the submission, if it was emulated.
    pub fn take_emulation(&mut self) -> Option<EmulationReport> {
        self.emulation.take().map(EmulationLog::into_report)
    }

    /// The observations of a program that has made no call yet.
    pub(super) fn start(program: &Program) -> Self {
        let backend = program.backend();
        let oclgrind = backend.oclgrind_settings();
        let emulation = match oclgrind {
            Some(_) => Some(EmulationLog::for_oclgrind()),
            None => backend.emulator_settings().map(EmulationLog::new),
        };
        Self {
            emulation,
            watcher_error: program.watcher_error().cloned(),
            forgives_opencl_hazards: oclgrind.is_some_and(|it| it.forgives_hazards),
            ..Self::default()
        }
    }

    /// Whether the thing that `rule` is about is used, and nobody has looked at what it adds.
    pub(super) fn has_open_contribution(&self, rule: Rule) -> bool {
        self.api_use.is_used_anywhere(rule) && !self.contributions.contains_key(&rule)
    }

    /// Whether `case` was right, and used the thing that `rule` is about.
    pub(super) fn has_passed_using(&self, case: &Case, rule: Rule) -> bool {
        self.api_use.has_passed_using(&case.label, rule)
    }

    /// What the calls at `benchmark` have settled by themselves of the thing that `rule` is about.
    pub(super) fn contribution_at(&self, benchmark: &Case, rule: Rule) -> Option<Contribution> {
        if !self.api_use.is_used_where_judged(rule) {
            return Some(Contribution::Unknown);
        }
        let log = self.emulation.as_ref()?;
        match log.has_unknown_values_in(benchmark) {
            Some(has_unknown) => self.api_use.contribution_in_sample(rule, has_unknown),
            None if log.is_on_oclgrind() && obstacle_to_sample(benchmark, 1).is_none() => None,
            // What kept the benchmark from running on real values would do so again.
            None => Some(Contribution::Unknown),
        }
    }

    /// Whether the calls of `case`, which were right, have shown that with what was withheld.
    pub(super) fn has_proven_answers_of(&self, case: &Case) -> bool {
        match &self.emulation {
            Some(log) => log.has_proven_each_output(case),
            // A watcher that does not work withholds nothing.
            None => self.watcher_error.is_none(),
        }
    }

    /// Whether an emulation log is kept.
    pub(super) fn is_emulated(&self) -> bool {
        self.emulation.is_some()
    }

    pub(super) fn emulation_log(&mut self) -> Option<&mut EmulationLog> {
        self.emulation.as_mut()
    }

    pub(super) fn oversized_launch(&self) -> Option<&OversizedLaunch> {
        self.oversized_launch.as_ref()
    }

    pub(super) fn take_watcher_error(&mut self) -> Option<Error> {
        self.watcher_error.take()
    }

    /// Whether the task has a rule that only the watcher can settle, and no call at the benchmark
    /// size has yet been watched for it.
    pub(super) fn needs_watched_benchmark(&self, task: &Task, program: &Program) -> bool {
        if !program.can_be_watched() || self.api_use.has_run_benchmark() {
            return false;
        }
        let toolchain = program.toolchain();
        let mut rules = task.rules.all();
        rules.any(|rule| toolchain.rule_needs_watcher(rule))
    }

    /// Whether each CUDA call that fails in `worker` is reported, by the emulator or the watcher.
    pub(super) fn sees_failed_calls_in(&self, worker: &Worker) -> bool {
        self.is_emulated() || (worker.is_watched() && self.watcher_error.is_none())
    }

    /// Takes in what the emulator or the watcher told during a call, and says how the call went.
    /// `failure` is what the runner found by itself, which may only follow from what they told.
    pub(super) fn judge(
        &mut self,
        problem: Problem,
        failure: Option<CallFailure>,
        worker: &mut Worker,
    ) -> CallVerdict {
        if problem.earlier.is_empty() {
            self.api_use.begin_case();
        }
        if let Some(reports) = worker.take_opencl_reports() {
            let finding = failure.map(|failure| failure.finding);
            return self.judge_opencl(problem, finding, &reports, worker);
        }
        let notices = worker.take_notices();
        let Some(log) = &mut self.emulation else {
            let finding = failure.map(|failure| failure.finding);
            return self.judge_watched(problem, finding, worker);
        };
        if let Some(Notice::Finished(summary)) = notices.last() {
            self.api_use.add_emulated(problem.case.role, summary.used);
        }
        log.judge(problem.task, problem.case, failure, notices)
    }

    /// Notes that every call of `case` has been made, in `worker`, and was right.
    pub(super) fn finish_case(&mut self, task: &Task, case: &Case, worker: &Worker) {
        // Reading what the loader has bound takes time, and only rules need it.
        if task.rules.all().next().is_some() {
            self.api_use.finish_case(case.role, &worker.library_use());
            self.api_use.pass_case(&case.label);
        }
    }

    /// The same reports come from a GPU and from Oclgrind, which adds what it saw in kernels.
    fn judge_opencl(
        &mut self,
        problem: Problem,
        failure: Option<Finding>,
        reports: &OpenClReports,
        worker: &Worker,
    ) -> CallVerdict {
        let case = problem.case;
        self.api_use.add_opencl(case.role, reports.launches);

        let is_on_oclgrind = self.is_emulated();
        let place_of = |trace: &[usize]| worker.place_of(trace.iter().copied());
        let mut evidence = OpenClEvidence::of(reports, is_on_oclgrind, &place_of);
        if self.forgives_opencl_hazards {
            for hazard in [evidence.fault.take(), evidence.suspect.take()]
                .into_iter()
                .flatten()
            {
                add_warning(&mut self.watcher_warnings, case, hazard);
            }
        }
        let circumstances = OpenClCircumstances {
            is_on_oclgrind,
            is_dry_run: problem.data.is_dry(),
            has_empty_array: array_lengths(case).any(|length| length == 0),
            has_crashed_elsewhere: worker.has_crashed_outside_submission(),
            harmless_lines: &self.harmless_opencl_lines,
        };
        let (mut conclusion, mut warnings) = opencl::conclude(evidence, failure, circumstances);

        if let CallConclusion::RightDespite(refusal) = conclusion {
            if case.role == CaseRole::Required {
                self.harmless_opencl_lines.push(refusal.line);
            }
            warnings.push(refusal);
            conclusion = CallConclusion::Right;
        }
        for warning in warnings {
            add_warning(&mut self.watcher_warnings, case, warning);
        }
        match (&mut self.emulation, conclusion) {
            (Some(log), conclusion) => log.record_on_oclgrind(case, conclusion),
            (None, CallConclusion::Failed(cause)) => CallVerdict::Failed(Box::new(cause)),
            // Only Oclgrind skips a case.
            (None, _) => CallVerdict::Right,
        }
    }

    /// Where nothing watches, there are no API calls, and the failure stands as it is.
    fn judge_watched(
        &mut self,
        problem: Problem,
        failure: Option<Finding>,
        worker: &mut Worker,
    ) -> CallVerdict {
        let case = problem.case;
        let api_calls = worker.take_api_calls();
        self.api_use.add_watched(case.role, &api_calls);
        if let Some(error) = worker.take_watcher_error() {
            tracing::debug!("the calls of `{}` go unwatched: {error}", case.label);
            self.watcher_error = Some(error);
        }
        if let Some(launch) = oversized_launch(case, &api_calls) {
            self.oversized_launch = Some(launch);
        }

        let watched = WatchedCall {
            api_calls: &api_calls,
            follows_right_call: !problem.earlier.is_empty(),
            place_of: &|call| worker.place_of(call.trace.iter().copied()),
        };
        if let Some(failure) = failure {
            return CallVerdict::Failed(Box::new(watched.cause_of(failure)));
        }
        if let Some(refusal) = watched.harmless_refusal() {
            add_warning(&mut self.watcher_warnings, case, refusal);
        }
        CallVerdict::Right
    }
}
