//! Builds and checks one submission on this machine.

use serde::Serialize;

use crate::backend::DeviceChoice;
use crate::cli::caller::Caller;
use crate::cli::global::GlobalOptions;
use crate::cli::gradescope;
use crate::cli::locate::LocatedSubmission;
use crate::cli::output::{CommandOutput, Status, warn};
use crate::cli::progress::Progress;
use crate::course::Course;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::grading::{self, Audience, NamedOrigin, Scope};
use crate::ledger::StoredOutcome;
use crate::outcome::Transcript;
use crate::report::findings::{self, SubmissionResult};
use crate::report::json::{PrintedJson, ResultJson, SmallCaseJson};
use crate::report::{emulation, escape, numbers, printed, scorecard, small_case};
use crate::spec::Task;
use crate::verdict::Verdict;

// These are the options that the course's server takes too.
#[derive(clap::Args, Clone)]
pub struct Options {
    /// Leave out the benchmark size
    #[arg(long, conflicts_with = "case")]
    quick: bool,
    /// Run only this case: one from `runner show`, or any sizes, as in `N=5` or `rows=2,cols=3`;
    /// a small one shows its arrays
    #[arg(long, value_name = "CASE")]
    case: Option<String>,
    /// List uncoalesced accesses and bank conflicts by line, and each kernel's registers and
    /// occupancy; this uses the emulator
    #[arg(long)]
    explain: bool,
    /// Run the smaller cases under a sanitizer too: compute-sanitizer on a GPU, or
    /// AddressSanitizer for a `.cpp`
    #[arg(long, conflicts_with = "explain")]
    sanitize: bool,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

/// One check that has been asked for.
pub struct Check<'a> {
    pub options: &'a Options,
    pub caller: Caller,
    /// The command with which the caller checks the same submission again.
    pub command: String,
}

#[derive(Serialize)]
struct CheckDocument<'a> {
    results: [CheckedJson<'a>; 1],
}

#[derive(Serialize)]
struct CheckedJson<'a> {
    #[serde(flatten)]
    result: ResultJson<'a>,
    printed: Vec<PrintedJson<'a>>,
    arrays: Vec<SmallCaseJson<'a>>,
}

impl Check<'_> {
    /// Checks `submission`. The exit status follows from its verdict.
    pub fn run(
        self,
        course: &Course,
        task: Task,
        submission: LocatedSubmission,
        global: &GlobalOptions,
    ) -> Result<CommandOutput> {
        let options = self.options;
        let global = global.on_device(options.device(&task, global.device)?);
        let progress = Progress::new();
        let observer = |event: Event| progress.observe(event);
        let context = global.context(course, options.seed, &observer)?;

        let mut task = context.fit(task)?;
        let stated_cases = task.cases.len();
        let case = options.case.as_ref();
        let case = case.map(|it| context.add_case(&mut task, it)).transpose()?;
        self.caller
            .admit(&context, &task, &task.cases[stated_cases..])?;
        let scope = self.scope(&task, case.as_deref())?;
        let submission = NamedOrigin {
            name: submission.name,
            group: submission.group,
            origin: submission.origin,
        };
        if global.format.is_gradescope() {
            return gradescope::check(&context, &task, submission, &scope, options.quick);
        }

        let mut checked = grading::check(&context, &task, &submission, &scope)?;
        if case.is_none() {
            checked.transcript.small_cases.clear();
        }
        let result = SubmissionResult {
            task: &task.name,
            student: submission.name,
            group: submission.group.as_deref(),
            check_command: self.command + if options.sanitize { " --sanitize" } else { "" },
            outcome: &checked.outcome,
            scorecard: checked.scorecard,
        };
        let text = to_text(&result, &checked.transcript, &task, &scope);
        let output = CommandOutput::new(text, &to_json(&result, &checked.transcript))?;
        Ok(output.with_status(match checked.outcome.verdict {
            Verdict::Passed => Status::Passed,
            Verdict::NotChecked => Status::NotChecked,
            _ => Status::Failed,
        }))
    }

    fn scope<'t>(&self, task: &'t Task, case: Option<&str>) -> Result<Scope<'t>> {
        let mut scope = match case {
            Some(case) => Scope::named(task, case)?,
            None if self.options.quick => Scope::quick(task),
            None => Scope::check(task),
        };
        scope.explains = self.options.explain;
        scope.sanitizes = self.options.sanitize;
        scope.transcribes = true;
        if self.caller == Caller::Staff {
            scope.audience = Audience::Staff;
        }
        Ok(scope)
    }
}

impl Options {
    /// Whether they leave out nothing that decides the verdict.
    pub fn is_whole(&self) -> bool {
        !self.quick && self.case.is_none()
    }

    /// The device for `task`, where the user has `asked` for one: `--explain` and `--sanitize` each
    /// need their own.
    pub fn device(&self, task: &Task, asked: DeviceChoice) -> Result<DeviceChoice> {
        let sanitizes_cuda = self.sanitize && task.uses_cuda();
        match asked {
            DeviceChoice::Gpu if self.explain => Err(Error::caller(
                "only the emulator can count accesses",
                "leave out `--device gpu`",
            )),
            DeviceChoice::Emulator if sanitizes_cuda => Err(Error::caller(
                "compute-sanitizer needs a GPU",
                "leave out `--sanitize`: the emulator always makes such checks",
            )),
            _ if self.explain => Ok(DeviceChoice::Emulator),
            _ if sanitizes_cuda => Ok(DeviceChoice::Gpu),
            _ => Ok(asked),
        }
    }

    /// The arguments that give another runner these options.
    pub fn to_arguments(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        for (flag, is_set) in [
            ("--quick", self.quick),
            ("--explain", self.explain),
            ("--sanitize", self.sanitize),
        ] {
            if is_set {
                arguments.push(flag.into());
            }
        }
        arguments.extend(self.case.iter().map(|case| format!("--case={case}")));
        arguments.extend(self.seed.map(|seed| format!("--seed={seed}")));
        arguments
    }
}

fn to_json<'a>(result: &'a SubmissionResult, transcript: &'a Transcript) -> CheckDocument<'a> {
    let checked = CheckedJson {
        result: ResultJson::from(result),
        printed: transcript.printed.iter().map(PrintedJson::from).collect(),
        arrays: transcript
            .small_cases
            .iter()
            .map(SmallCaseJson::from)
            .collect(),
    };
    CheckDocument { results: [checked] }
}

/// What was printed, and after it, where they stay on the screen: the verdict, the findings, the
/// small cases, what was run, the points, and last the tables of `--explain`.
fn to_text(
    result: &SubmissionResult,
    transcript: &Transcript,
    task: &Task,
    scope: &Scope,
) -> String {
    let outcome = result.outcome;
    let mut text = printed::render(&transcript.printed, &outcome.findings);
    text += &findings::result(result);
    for small in &transcript.small_cases {
        text += &format!(
            "\n{}",
            escape::terminal_line(&format!("case {}", small.case))
        );
        text += &small_case::render(small);
    }
    if let Some(coverage) = coverage(outcome, task, scope) {
        if !outcome.findings.is_empty() || !transcript.small_cases.is_empty() {
            text.push('\n');
        }
        text += &coverage;
    }

    let points = scorecard::text(&result.scorecard);
    if !points.is_empty() {
        text.push('\n');
        text += &points;
    }

    let explanation = outcome
        .emulation
        .as_ref()
        .and_then(|emulation| emulation.explanation.as_ref());
    if let Some(explanation) = explanation {
        text.push('\n');
        text += &emulation::explanation(explanation);
    } else if scope.explains {
        warn("there is nothing to explain: that takes a `.cu` file, and a call that returns");
    }
    text
}

/// Says what was run. On real hardware only a pass has run everything that was asked for.
fn coverage(outcome: &StoredOutcome, task: &Task, scope: &Scope) -> Option<String> {
    if let Some(emulation) = &outcome.emulation {
        return Some(emulation::coverage(emulation, outcome.seed));
    }
    if outcome.verdict != Verdict::Passed {
        return None;
    }
    let mut cases = numbers::counted(scope.case_count(), "case");
    if scope.sanitizes {
        cases += ", the smaller ones sanitized";
    }
    let timing = if outcome.seconds.is_some() {
        format!(
            "timed at {}",
            task.bench.label.trim_start_matches("benchmark: ")
        )
    } else if task.ranked {
        "not timed".into()
    } else {
        "not timed, since this task is not ranked".into()
    };
    let mut text = escape::terminal_line(&format!("{cases}; {timing}; seed {}", outcome.seed));
    if outcome.hazards.is_some_and(|check| check.partial) {
        text += "hazards may have been missed: the emulator could not run all of this, and \
                 `--device emulator` shows why\n";
    }
    Some(text)
}
