//! `runner bench`: checks a task's implementations, and then samples each of them in each case.

use std::path::PathBuf;

use super::context::Context;
use super::pipeline::{Candidate, Examination, Runnable, Scope, use_name_on_disk};
use crate::build::{Origin, Toolkit, WatcherKind};
use crate::comparison::{
    CaseComparison, CheckedImplementation, Comparison, ComparisonRow, Measurement,
};
use crate::error::Result;
use crate::events::{Event, Phase};
use crate::judge::{
    self, CALLS_IN_A_CASE, Profiler, Program, Sampler, TestData, TestDataCache, reference_time,
};
use crate::machine::lock::Lock;
use crate::outcome::faults::grading::GradingRemark;
use crate::outcome::{Finding, Halt, Outcome};
use crate::spec::{Case, EntryPoint, Task};
use crate::timing::{Ceilings, SampleSummary, Split, StoppingCriterion};
use crate::verdict::{Kind, Verdict};

/// An implementation that `bench` is asked to compare.
pub struct Contender {
    /// The name that the comparison gives it.
    pub name: String,
    /// Where its files are.
    pub origin: Origin,
    /// The function to call in place of the one that the signature names.
    pub function: Option<String>,
    /// The command that checks and times it alone.
    pub repeat: String,
    /// Whether the user has brought it, as opposed to one in `kernels/`.
    pub is_brought: bool,
    /// Whether the user has named it. Another is not worth a download of Python's packages.
    pub is_asked_for: bool,
    /// Whether the user may not read its code, which its findings must then not quote.
    pub is_private: bool,
}

impl Contender {
    /// This implementation with its `outcome`.
    pub(super) fn checked(&self, mut outcome: Outcome) -> CheckedImplementation<'_> {
        // Nobody hands this file in, so its name is of no concern.
        if matches!(self.origin, Origin::File(_)) {
            let is_about_name = |it: &Finding| it.kind() == Kind::MissingSource && !it.is_error();
            outcome.findings.retain(|finding| !is_about_name(finding));
        }
        CheckedImplementation {
            name: &self.name,
            repeat: &self.repeat,
            is_private: self.is_private,
            outcome,
        }
    }
}

/// What the user asks of one run of `bench`.
pub struct BenchOptions<'a> {
    /// When to stop sampling one implementation in one case.
    pub stopping_criterion: StoppingCriterion,
    /// The name of the implementation that the others' times are divided by, if not the fastest.
    pub baseline: Option<&'a str>,
    /// Whether one call of each runs under Nsight Compute too.
    pub profiles: bool,
}

/// Checks `contenders`, and times those that pass in each of `cases`.
pub fn bench<'a>(
    context: &Context,
    task: &'a Task,
    contenders: &'a [Contender],
    cases: &'a [Case],
    options: &BenchOptions,
) -> Result<Comparison<'a>> {
    reference_time::require_feasible(task, cases)?;
    for case in cases {
        judge::require_memory(task, case, CALLS_IN_A_CASE)?;
    }
    let measurer = Measurer {
        context,
        task,
        options,
        ceilings: measure_ceilings(context, task)?,
        profiler: find_profiler(context, options)?,
        has_several_cases: cases.len() > 1,
    };

    let candidates = read_candidates(context, task, contenders);
    let entries = renamed_entries(contenders, &candidates);
    let candidates = with_entries(candidates, &entries);

    let mut scope = Scope::public(task);
    scope.profiles = options.profiles;
    let pipeline = context.pipeline(task, &scope);
    let mut screened = Vec::new();
    for (contender, mut examination) in contenders.iter().zip(pipeline.screen(&candidates)?) {
        let outcome = pipeline.conclude(&mut examination)?;
        screened.push(ScreenedContender::new(contender, examination, outcome));
    }

    let passed = screened
        .iter()
        .filter(|screened| screened.verdict == Verdict::Passed);
    (context.observer)(Event::Phase {
        task: &task.name,
        phase: Phase::Sampling,
        steps: cases.len() * passed.count(),
    });
    let mut compared = Vec::new();
    for case in cases {
        compared.push(measurer.compare(case, &mut screened)?);
    }

    Ok(Comparison {
        task,
        hardware: context.hardware(task),
        seed: context.seed(),
        ceilings: measurer.ceilings,
        implementations: screened
            .into_iter()
            .map(|screened| screened.checked)
            .collect(),
        cases: compared,
    })
}

fn measure_ceilings(context: &Context, task: &Task) -> Result<Ceilings> {
    let backend = context.preparer.backends().for_task(task)?;
    let _alone = Lock::own_machine(context.observer)?;
    backend.measure_ceilings(context.course.threads())
}

/// The path of Nsight Compute, if profiles are asked for.
fn find_profiler(context: &Context, options: &BenchOptions) -> Result<Option<PathBuf>> {
    if !options.profiles {
        return Ok(None);
    }
    let profiler = Toolkit::profiler()?;
    if context.preparer.sandbox_support()?.is_complete() {
        let reason = "under Nsight Compute the code can reach this machine's local sockets";
        (context.observer)(Event::Unconfined(reason));
    }
    Ok(Some(profiler))
}

/// Reads the sources of each contender.
pub(super) fn read_candidates<'t>(
    context: &Context,
    task: &'t Task,
    contenders: &[Contender],
) -> Vec<Candidate<'t>> {
    let read = |it: &Contender| {
        let mut candidate = Candidate::read(context.course, task, &it.name, &it.origin);
        if let Ok(sources) = &mut candidate.sources {
            sources.is_worth_installing_for = it.is_asked_for;
        }
        candidate
    };
    contenders.iter().map(read).collect()
}

/// For each contender that names a function of its own, an entry point that calls that function.
pub(super) fn renamed_entries(
    contenders: &[Contender],
    candidates: &[Candidate],
) -> Vec<Option<EntryPoint>> {
    let rename = |(contender, candidate): (&Contender, &Candidate)| {
        let function = contender.function.as_ref()?;
        Some(candidate.sources()?.entry.calling(function))
    };
    contenders.iter().zip(candidates).map(rename).collect()
}

pub(super) fn with_entries<'e>(
    mut candidates: Vec<Candidate<'e>>,
    entries: &'e [Option<EntryPoint>],
) -> Vec<Candidate<'e>> {
    for (candidate, entry) in candidates.iter_mut().zip(entries) {
        if let Some(entry) = entry
            && let Ok(sources) = &mut candidate.sources
        {
            sources.entry = entry;
        }
    }
    candidates
}

/// A contender whose cases have run.
struct ScreenedContender<'a, 'e> {
    examination: Examination<'e>,
    /// The verdict on its cases. One that fails later is still sampled at the other sizes.
    verdict: Verdict,
    /// Its outcome takes what goes wrong in sampling too.
    checked: CheckedImplementation<'a>,
}

impl<'a, 'e> ScreenedContender<'a, 'e> {
    fn new(contender: &'a Contender, examination: Examination<'e>, outcome: Outcome) -> Self {
        Self {
            examination,
            verdict: outcome.verdict,
            checked: contender.checked(outcome),
        }
    }
}

/// Makes the measurements of one run of `bench`.
struct Measurer<'m> {
    context: &'m Context<'m>,
    task: &'m Task,
    options: &'m BenchOptions<'m>,
    ceilings: Ceilings,
    /// The path of Nsight Compute, if profiles are asked for.
    profiler: Option<PathBuf>,
    has_several_cases: bool,
}

impl Measurer<'_> {
    /// Measures in `case` each of the `contenders` that passed.
    fn compare<'a>(
        &self,
        case: &'a Case,
        contenders: &mut [ScreenedContender<'a, '_>],
    ) -> Result<CaseComparison<'a>> {
        // The test data is large, so only one case's is kept at a time.
        let cache = TestDataCache::default();
        let test_data = self.context.test_data(self.task, &cache);

        let mut rows = Vec::new();
        for contender in contenders {
            let mut measured = Err(contender.verdict);
            if contender.verdict == Verdict::Passed
                && let Some(runnable) = contender.examination.prepared.runnable()
            {
                let mut findings = Vec::new();
                let measurement = self.measure(runnable, case, &test_data, &mut findings)?;
                (self.context.observer)(Event::StepDone);

                measured = measurement.ok_or(Verdict::of(&findings));
                use_name_on_disk(runnable.sources, &mut findings);
                add_findings(&mut contender.checked.outcome, findings);
            }
            let name = contender.checked.name;
            rows.push(ComparisonRow { name, measured });
        }
        Ok(CaseComparison::new(case, rows, self.options.baseline))
    }

    /// Samples one implementation in one case, and adds what goes wrong to `findings`.
    fn measure(
        &self,
        runnable: Runnable,
        case: &Case,
        test_data: &TestData,
        findings: &mut Vec<Finding>,
    ) -> Result<Option<Measurement>> {
        let Runnable { sources, program } = runnable;
        let entry = program.entry();

        let mut sampler = Sampler::new(program, test_data, case);
        let samples = match sampler.sample(self.options.stopping_criterion) {
            Ok(samples) => samples,
            Err(halt) => {
                findings.push(halt.into_finding()?);
                return Ok(None);
            }
        };
        let Some(summary) = SampleSummary::of(&samples) else {
            return Ok(None);
        };
        let mut measurement = Measurement {
            summary,
            floor: self.ceilings.floor(case, entry.form.on_device()),
            split: None,
            profile: None,
        };
        if !entry.language.uses_cuda() {
            return Ok(Some(measurement));
        }

        if !entry.form.on_device() {
            match self.split(program, &mut sampler) {
                Ok(split) => measurement.split = Some(split),
                Err(halt) => {
                    let reason = halt.into_finding()?;
                    findings.push(reason.with_remark(GradingRemark::TimeNotSplit).warning());
                }
            }
        }
        if let Some(profiler) = &self.profiler {
            let report = self.report_name(program.name(), case);
            match Profiler::new(program, test_data, profiler).profile(sources, case, &report) {
                Ok(()) => measurement.profile = Some(report),
                Err(halt) => findings.push(halt.into_finding()?),
            }
        }
        Ok(Some(measurement))
    }

    /// Splits the time of a call from host to host into host work, copies and kernels.
    fn split(&self, program: &Program, sampler: &mut Sampler) -> Result<Split, Halt> {
        let preparer = &self.context.preparer;
        let tracer = preparer.watcher(WatcherKind::Time, self.task, program.entry())?;
        sampler.split(tracer, self.options.stopping_criterion)
    }

    /// The file name of a profile, made of the words in its task, implementation and case.
    fn report_name(&self, implementation: &str, case: &Case) -> PathBuf {
        let mut parts = vec![self.task.name.as_str(), implementation];
        if self.has_several_cases {
            parts.push(&case.label);
        }
        let words: Vec<&str> = parts
            .iter()
            .flat_map(|part| part.split(|it: char| !it.is_alphanumeric() && it != '_'))
            .filter(|word| !word.is_empty())
            .collect();
        format!("{}.ncu-rep", words.join("-")).into()
    }
}

fn add_findings(outcome: &mut Outcome, findings: Vec<Finding>) {
    for finding in findings {
        judge::merge_finding(&mut outcome.findings, finding);
    }
    outcome.verdict = Verdict::of(&outcome.findings);
}
