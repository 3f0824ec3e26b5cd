//! `runner lint`: finds faults in specs before students do.

use anstyle::AnsiColor;
use serde::Serialize;
use serde_json::Value;

use super::global::GlobalOptions;
use super::output::{CommandOutput, Status};
use super::progress::Progress;
use super::tasks;
use crate::course::{BrokenTask, Course};
use crate::error::Result;
use crate::events::Event;
use crate::grading::{self, LintResult, LintRun, LintStatus};
use crate::report::json::{self, OutcomeJson};
use crate::report::stored::store_outcome;
use crate::report::terminal::paint;
use crate::report::{escape, findings, numbers};
use crate::spec::Task;

/// The width of the column of statuses, with the space around it.
const DETAILS_INDENT: usize = 15;

#[derive(clap::Args)]
pub struct Arguments {
    /// Names from `runner list` [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(Serialize)]
struct LintDocument {
    seed: u64,
    tasks: Vec<LintedTaskJson>,
}

#[derive(Serialize)]
struct LintedTaskJson {
    task: String,
    #[serde(rename = "standing")]
    status: LintStatus,
    #[serde(rename = "proofs")]
    results: Vec<Value>,
}

#[derive(Serialize)]
struct LintResultJson<'a> {
    subject: &'a str,
    #[serde(rename = "standing")]
    status: LintStatus,
    message: &'a str,
    help: Option<&'a str>,
    outcome: Option<OutcomeJson<'a>>,
}

/// Lints the chosen tasks. The exit status is 1 if any spec is faulty, and 2 if any is broken.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let tasks = if arguments.tasks.is_empty() {
        course.task_list()
    } else {
        course.specs_named(&arguments.tasks)?
    };
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let context = global.context(course, arguments.seed, &observer)?;

    let mut text = String::new();
    let mut linted = Vec::new();
    let mut tasks = tasks::fit_all(&context, tasks)?;
    for task in tasks.sound {
        let lint = || grading::lint(&context, &task);
        let Some(results) = BrokenTask::catch(&task, &mut tasks.broken, lint)? else {
            continue;
        };
        text += &escape::terminal_line(&task.name);
        for result in &results {
            text += &to_text(result, &task, global);
        }
        text.push('\n');

        let gravest = results.iter().map(|result| result.status).max();
        linted.push(LintedTaskJson {
            task: task.name,
            status: gravest.unwrap_or(LintStatus::Ok),
            results: results.iter().map(to_json).collect::<Result<_>>()?,
        });
    }

    let count = |status| linted.iter().filter(|task| task.status == status).count();
    let faulty = count(LintStatus::Error);
    let unchecked = count(LintStatus::NotChecked);
    let sound = linted.len() - faulty - unchecked;
    let seed = context.seed();
    text += &format!("{sound} sound, {faulty} faulty, {unchecked} not fully checked");
    if !tasks.broken.is_empty() {
        text += &format!(", {} broken", tasks.broken.len());
    }
    text += &format!("; seed {seed}\n");

    let status = if faulty > 0 {
        Status::Failed
    } else if unchecked > 0 {
        Status::NotChecked
    } else {
        Status::Passed
    };
    let document = LintDocument {
        seed,
        tasks: linted,
    };
    let output = CommandOutput::new(text, &document)?.with_status(status);
    output.with_broken(&tasks.broken)
}

fn to_json(result: &LintResult) -> Result<Value> {
    let outcome = result.run.as_ref().map(|run| store_outcome(&run.outcome));
    json::to_value(&LintResultJson {
        subject: &result.subject,
        status: result.status,
        message: &result.message,
        help: result.help.as_deref(),
        outcome: outcome.as_ref().map(OutcomeJson::from),
    })
}

/// A line with the status and the message, and below it any help and findings.
fn to_text(result: &LintResult, task: &Task, global: &GlobalOptions) -> String {
    let mut headline = format!("{}: {}", result.subject, result.message);
    if let Some(seconds) = result.run.as_ref().and_then(|run| run.outcome.seconds) {
        headline += &format!(" ({} s)", numbers::seconds(seconds));
    }

    let mut details = String::new();
    if let Some(help) = &result.help {
        details += &format!("help: {}\n", escape::terminal(help));
    }
    if matches!(result.status, LintStatus::Warning | LintStatus::Error)
        && let Some(run) = &result.run
    {
        details += &findings_of(run, task, global);
    }

    let mut text = format!(
        "  {}  {}\n",
        label(result.status),
        escape::terminal(&headline)
    );
    for line in details.lines() {
        text += &format!("{:DETAILS_INDENT$}{line}\n", "");
    }
    text
}

fn label(status: LintStatus) -> String {
    match status {
        LintStatus::Ok => paint(AnsiColor::Green, "ok         "),
        LintStatus::Skipped => paint(AnsiColor::Yellow, "skipped    "),
        LintStatus::Warning => paint(AnsiColor::Yellow, "warning    "),
        LintStatus::NotChecked => paint(AnsiColor::Yellow, "not checked"),
        LintStatus::Error => paint(AnsiColor::Red, "error      "),
    }
}

/// Only a run of sources that the course has can be repeated with `runner check`.
fn findings_of(run: &LintRun, task: &Task, global: &GlobalOptions) -> String {
    let outcome = store_outcome(&run.outcome);
    let check_command = run
        .origin
        .as_ref()
        .map(|origin| global.check_command_for(task, &origin.name().to_uppercase(), origin));

    let mut text = String::new();
    for finding in &outcome.findings {
        let repeat_command = match &check_command {
            Some(command) => findings::staff_repeat_command(command, outcome.seed, finding),
            None => None,
        };
        text += &findings::finding(finding, repeat_command.as_deref());
    }
    text
}
