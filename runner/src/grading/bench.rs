//! Checks a task's implementations, and then samples each of them in each case.

use std::path::PathBuf;

use super::examination::{Examination, name_as_on_disk};
use super::{Grader, Scope, Target};
use crate::build::{Origin, Sources, Toolkit, Watching};
use crate::comparison::{Checked, Compared, Comparison, Measurement, Row};
use crate::error::Result;
use crate::events::{Event, Phase};
use crate::gpu;
use crate::judge::{self, Judge, Program, Shelves, Values, reference_time};
use crate::machine::bandwidth;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Halt, Kind, Outcome, Verdict};
use crate::spec::{Case, Task};
use crate::timing::{Ceilings, Patience, Summary};

pub struct Contender {
    pub name: String,
    pub origin: Origin,
    /// In place of the one that the signature names.
    pub function: Option<String>,
    /// The command that checks and times it alone.
    pub repeat: String,
}

pub struct BenchOptions<'a> {
    pub patience: Patience,
    pub baseline: Option<&'a str>,
    pub profiles: bool,
}

/// What all the measurements of one run share.
struct Bench<'a> {
    grader: &'a Grader<'a>,
    task: &'a Task,
    patience: Patience,
    ceilings: Ceilings,
    profiler: Option<PathBuf>,
    has_several_cases: bool,
}

impl Grader<'_> {
    pub fn bench<'a>(
        &self,
        task: &'a Task,
        contenders: &'a [Contender],
        cases: &'a [Case],
        options: &BenchOptions,
    ) -> Result<Comparison<'a>> {
        reference_time::require_feasible(task, cases)?;
        cases
            .iter()
            .try_for_each(|case| judge::require_memory(case, judge::CALLS_IN_A_CASE))?;
        let (ceilings, profiler) = (
            self.ceilings(task)?,
            options.profiles.then(Toolkit::profiler).transpose()?,
        );
        if options.profiles && self.support()?.is_whole() {
            (self.observer)(Event::Unconfined(
                "under Nsight Compute the code can reach this machine's local sockets",
            ));
        }
        let bench = Bench {
            grader: self,
            task,
            patience: options.patience,
            ceilings,
            profiler,
            has_several_cases: cases.len() > 1,
        };

        let collected = Vec::from_iter(
            contenders
                .iter()
                .map(|it| self.course.sources(task, &it.origin)),
        );
        let renamed = contenders
            .iter()
            .zip(&collected)
            .map(|(it, sources)| Some(sources.as_ref().ok()?.entry.calling(it.function.as_ref()?)));
        let (renamed, mut sources) = (Vec::from_iter(renamed), collected);
        for (sources, entry) in sources.iter_mut().zip(&renamed) {
            if let (Ok(sources), Some(entry)) = (sources, entry) {
                sources.entry = entry;
            }
        }
        let named = Vec::from_iter(contenders.iter().map(|it| it.name.as_str()).zip(&sources));
        let scope = Scope {
            keeps_lines: options.profiles,
            ..Scope::quick(task)
        };
        let values = self.values(task);
        let mut screened = self.screen(&values, &named, &scope)?;
        let mut implementations = self.check_contenders(task, contenders, &mut screened, &scope)?;

        let verdicts = Vec::from_iter(implementations.iter().map(|it| it.outcome.verdict));
        let steps = cases.len()
            * verdicts
                .iter()
                .filter(|verdict| **verdict == Verdict::Passed)
                .count();
        (self.observer)(Event::Phase {
            task: &task.name,
            phase: Phase::Sampling,
            steps,
        });
        let mut compared = Vec::new();
        for case in cases {
            // These are large, so only one case's are kept at a time.
            let shelves = Shelves::default();
            let values = Values::new(task, self.seed, &shelves, self.observer);
            let mut rows = Vec::new();
            let prepared = screened.iter().map(|each| &each.prepared);
            for ((checked, prepared), &verdict) in
                implementations.iter_mut().zip(prepared).zip(&verdicts)
            {
                let measured = match (prepared.sources, &prepared.program) {
                    (Some(sources), Ok(program)) if verdict == Verdict::Passed => bench.measure(
                        &mut Judge::new(&values, self.observer),
                        (sources, program),
                        case,
                        &mut checked.outcome,
                    )?,
                    _ => Err(verdict),
                };
                rows.push(Row {
                    name: checked.name,
                    measured,
                });
            }
            compared.push(Compared::new(case, rows, options.baseline));
        }
        Ok(Comparison {
            task,
            hardware: self.hardware(task),
            seed: self.seed,
            ceilings,
            implementations,
            cases: compared,
        })
    }

    fn check_contenders<'a>(
        &self,
        task: &'a Task,
        contenders: &'a [Contender],
        screened: &mut [Examination],
        scope: &Scope,
    ) -> Result<Vec<Checked<'a>>> {
        let check = |(
            Contender {
                name,
                origin,
                repeat,
                ..
            },
            examination,
        ): (&'a Contender, &mut Examination)| {
            let mut outcome = self.conclude(task, examination, scope)?;
            // Nobody hands this file in, so its name is of no concern.
            let is_about_name = |it: &Finding| {
                it.kind == Kind::MissingSource
                    && !it.is_error()
                    && matches!(origin, Origin::File(_))
            };
            outcome.findings.retain(|finding| !is_about_name(finding));
            Ok(Checked {
                name,
                repeat,
                outcome,
            })
        };
        contenders.iter().zip(screened).map(check).collect()
    }

    fn ceilings(&self, task: &Task) -> Result<Ceilings> {
        let is_on_gpu = task.needs_gpu() && matches!(self.target()?, Target::Gpu(_));
        let _alone = Lock::own_machine(self.observer)?;
        if is_on_gpu {
            return gpu::ceilings();
        }
        Ok(Ceilings {
            memory: bandwidth::of_copy(self.course.threads())?,
            ..Ceilings::default()
        })
    }
}

impl Bench<'_> {
    /// Adds what goes wrong to `outcome`.
    fn measure(
        &self,
        judge: &mut Judge,
        (sources, program): (&Sources, &Program),
        case: &Case,
        outcome: &mut Outcome,
    ) -> Result<Result<Measurement, Verdict>> {
        let (entry, mut findings) = (program.entry, Vec::new());
        let mut measured = None;
        match judge.sample(program, case, self.patience) {
            Ok(samples) => {
                let floor = self.ceilings.floor(case, entry.form.on_device());
                measured = Summary::of(&samples).map(|summary| Measurement {
                    summary,
                    floor,
                    split: None,
                    profile: None,
                });
            }
            Err(halt) => findings.push(halt.into_finding()?),
        }
        if let Some(measured) = measured.as_mut().filter(|_| entry.language.needs_gpu()) {
            if !entry.form.on_device() {
                let tracer = self
                    .grader
                    .watcher(Watching::Time, self.task, entry.language)
                    .map_err(Halt::from);
                match tracer.and_then(|tracer| judge.split(program, case, tracer, self.patience)) {
                    Ok(split) => measured.split = Some(split),
                    Err(halt) => findings.push(
                        halt.into_finding()?
                            .note("so its time is not split")
                            .warning(),
                    ),
                }
            }
            if let Some(ncu) = &self.profiler {
                let report = self.report_name(program.who, case);
                match judge.profile((sources, program), case, ncu, &report) {
                    Ok(()) => measured.profile = Some(report),
                    Err(halt) => findings.push(halt.into_finding()?),
                }
            }
        }
        (self.grader.observer)(Event::StepDone);
        name_as_on_disk(sources, &mut findings, std::iter::empty());
        let verdict = Verdict::of(&findings);
        findings
            .into_iter()
            .for_each(|finding| judge::merge(&mut outcome.findings, finding));
        outcome.verdict = Verdict::of(&outcome.findings);
        Ok(measured.ok_or(verdict))
    }

    fn report_name(&self, who: &str, case: &Case) -> PathBuf {
        let parts = [
            self.task.name.as_str(),
            who,
            if self.has_several_cases {
                &case.label
            } else {
                ""
            },
        ];
        let words = parts
            .iter()
            .flat_map(|part| part.split(|it: char| !it.is_alphanumeric() && it != '_'));
        (Vec::from_iter(words.filter(|word| !word.is_empty())).join("-") + ".ncu-rep").into()
    }
}
