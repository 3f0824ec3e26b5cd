//! One submission on its way from its build to its outcome.

use super::prepare::Prepared;
use super::{Grader, Scope};
use crate::build::Sources;
use crate::error::Result;
use crate::judge::{Judge, Program, Shown};
use crate::outcome::{Finding, Halt, Kind, Outcome, Verdict};
use crate::spec::Task;
use crate::timing;
use crate::worker::Standby;

pub struct Examination<'a> {
    pub prepared: Prepared<'a>,
    pub judge: Judge<'a>,
    pub findings: Vec<Finding>,
    /// The seconds of each round's calls, the warm-up first.
    pub rounds: Vec<Vec<f64>>,
    pub has_had_turn: bool,
    /// The group in which it takes a position.
    pub group: Option<&'a str>,
}

impl<'a> Examination<'a> {
    pub fn new(prepared: Prepared<'a>, judge: Judge<'a>) -> Self {
        Self {
            prepared,
            judge,
            findings: Vec::new(),
            rounds: Vec::new(),
            has_had_turn: false,
            group: None,
        }
    }

    /// Any findings from before are dropped.
    pub fn check_cases(&mut self, scope: &Scope, standby: Option<Standby>) -> Result<()> {
        self.findings = Vec::from_iter(self.prepared.sources.and_then(Sources::warning));
        match &self.prepared.program {
            Ok(program) => self.findings.extend(self.judge.check(
                program,
                &scope.cases,
                scope.stop_at_first,
                standby,
            )?),
            Err(halt) => self.fail(halt.clone())?,
        }
        Ok(())
    }

    /// Takes over the rounds of an interrupted run, but leaves room for one more.
    pub fn resume(&mut self, rounds: &[Vec<f64>], scope: &Scope) {
        self.rounds = rounds
            .iter()
            .take(self.most_rounds(scope).saturating_sub(1))
            .cloned()
            .collect();
    }

    pub fn most_rounds(&self, scope: &Scope) -> usize {
        if self.group.is_some() {
            scope.rounds.most
        } else {
            scope.rounds.least
        }
    }

    pub fn fail(&mut self, halt: Halt) -> Result<()> {
        halt.into_finding()
            .map(|finding| self.findings.push(finding))
    }

    /// Its program, while it has failed nothing.
    pub fn passing(&self) -> Option<&Program<'a>> {
        self.prepared
            .program
            .as_ref()
            .ok()
            .filter(|_| Verdict::of(&self.findings) == Verdict::Passed)
    }

    /// The timed calls, round by round.
    pub fn samples(&self) -> Vec<Vec<f64>> {
        self.rounds
            .iter()
            .map(|calls| calls.iter().skip(1).copied().collect())
            .collect()
    }
}

impl Grader<'_> {
    pub(super) fn conclude(
        &self,
        task: &Task,
        examination: &mut Examination,
        scope: &Scope,
    ) -> Result<Outcome> {
        let shown = if examination.passing().is_some() {
            scope.shown
        } else {
            Shown::Part
        };
        let Examination {
            prepared,
            judge,
            findings,
            rounds,
            ..
        } = examination;
        if let Ok(program) = &prepared.program {
            if let Some(sources) = prepared.sources {
                self.confirm_machine_failure(program, sources, findings)?;
            }
            program
                .launch
                .code
                .built()
                .inspect(|built| add_doubts(findings, &built.doubts));
            findings.extend(judge.conclude(program, shown));
            if let Some(sources) = prepared.sources {
                self.sanitize(task, judge, (sources, program), scope, findings)?;
            }
        }
        let (mut emulation, warnings) = judge.take_emulation().unzip();
        findings.extend(warnings.into_iter().flatten());
        if let Some(sources) = prepared.sources {
            let lines = emulation
                .iter_mut()
                .flat_map(|it| &mut it.explanation)
                .flat_map(|it| &mut it.accesses);
            name_as_on_disk(sources, findings, lines.map(|line| &mut line.file));
        }
        findings.sort_by_key(|finding| (!finding.is_error(), finding.kind.verdict()));
        let verdict = Verdict::of(findings);
        let is_timed = task.ranked && verdict == Verdict::Passed && emulation.is_none();
        let warm_ups = rounds
            .iter()
            .filter(|_| is_timed)
            .filter_map(|calls| calls.first().copied())
            .collect();
        let samples = if is_timed {
            examination.samples()
        } else {
            Vec::new()
        };
        Ok(Outcome {
            device: examination.prepared.device,
            verdict,
            seconds: timing::ranked_time(&samples),
            seed: self.seed,
            toolchain: examination.prepared.toolchain.clone(),
            findings: examination.findings.clone(),
            samples,
            warm_ups,
            emulation,
        })
    }

    /// A submission's process can report any error that it likes. The machine is at fault only if the trial fails too.
    fn confirm_machine_failure(
        &self,
        program: &Program,
        sources: &Sources,
        findings: &mut [Finding],
    ) -> Result<()> {
        // Every launch is refused if the course's flags make code that this GPU or its driver cannot run.
        let is_refusal =
            |finding: &Finding| finding.kind == Kind::LaunchRefused && program.launch.is_on_gpu();
        let is_claim = |finding: &Finding| {
            finding.is_error() && (finding.blames_machine || is_refusal(finding))
        };
        if !findings.iter().any(is_claim) {
            return Ok(());
        }
        let failure = self.trial_failure(sources)?;
        for claim in findings.iter_mut().filter(|finding| is_claim(finding)) {
            if let Some(failure) = &failure {
                let help = if is_refusal(claim) {
                    "see that no `-arch` or `-gencode` in the course's flags leaves this GPU out, and what `runner doctor` says"
                } else if program.launch.is_on_gpu() {
                    "see what `nvidia-smi` and `runner doctor` say"
                } else {
                    "see what on this machine kills processes, and what `runner doctor` says"
                };
                claim.kind = Kind::Machine;
                claim.notes.push(format!(
                    "code that is known to be right fails too: {}",
                    failure.message
                ));
                claim.help = Some(help.into());
            } else if claim.blames_machine {
                claim.notes.push(
                    "this happened twice, and the machine then ran other code without fault".into(),
                );
            }
        }
        Ok(())
    }
}

/// A source is built under the name that the task gives it.
pub fn name_as_on_disk<'f>(
    sources: &Sources,
    findings: &'f mut [Finding],
    other_names: impl Iterator<Item = &'f mut String>,
) {
    let (built, own) = (&sources.entry.file, &sources.name_on_disk);
    for text in findings
        .iter_mut()
        .flat_map(|finding| finding.notes.iter_mut().chain([&mut finding.message]))
    {
        *text = text.replace(&format!(" at {built}:"), &format!(" at {own}:"));
    }
    let names = findings
        .iter_mut()
        .flat_map(|finding| &mut finding.file)
        .chain(other_names);
    names
        .filter(|file| *file == built)
        .for_each(|file| file.clone_from(own));
}

/// A compiler's warning is often wrong, so it is shown only beside a failure that it could explain.
fn add_doubts(findings: &mut [Finding], doubts: &[Finding]) {
    let could_follow = |finding: &&mut Finding| {
        matches!(
            finding.kind,
            Kind::WrongValues | Kind::NotFinite | Kind::Crash
        )
    };
    let Some(failure) = findings.iter_mut().find(could_follow) else {
        return;
    };
    let kind = failure.kind;
    let doubts = Vec::from_iter(
        doubts
            .iter()
            .filter(|doubt| [Kind::Uninitialised, kind].contains(&doubt.kind)),
    );
    for (
        at,
        Finding {
            message,
            file,
            line,
            ..
        },
    ) in doubts.iter().enumerate()
    {
        let place = format!(
            "{}:{}",
            file.as_deref().unwrap_or_default(),
            line.unwrap_or_default()
        );
        failure
            .notes
            .insert(at, format!("the compiler warns at {place}: {message}"));
    }
    let Some(first) = doubts.first().filter(|_| failure.file.is_none()) else {
        return;
    };
    if first.kind == Kind::Uninitialised {
        (failure.file, failure.line) = (first.file.clone(), first.line);
        failure.help = Some(
            "start with the compiler's warning: give each variable a value before it is read"
                .into(),
        );
    } else {
        failure.help = failure
            .help
            .take()
            .map(|help| help + "; a variable that is never used may be the missing step");
    }
}
