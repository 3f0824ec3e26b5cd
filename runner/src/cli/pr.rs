//! `runner pr`: checks what a pull request changed, and that it stays in its author's folders.

use std::borrow::Cow;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use quick_junit::SerializeError;
use serde::Serialize;
use serde_json::Value;

use super::format::Format;
use super::global::GlobalOptions;
use super::output::{CommandOutput, Status, print_to_stderr, warn};
use super::progress::Progress;
use crate::build::Origin;
use crate::course::pull_request::{ChangedSubmission, PullRequest};
use crate::error::{IoContext, Result};
use crate::events::Event;
use crate::grading::{self, Checked, NamedOrigin, Scope};
use crate::ledger::StoredFinding;
use crate::report::findings::SubmissionResult;
use crate::report::json::{FindingJson, ResultJson};
use crate::report::review::{Conclusion, Review, ReviewedSubmission};
use crate::report::stored::store_finding;
use crate::report::{github, junit};
use crate::spec::conceal_error_in_spec;

#[derive(clap::Args)]
pub struct Arguments {
    /// The branch or commit that HEAD would be merged into; its specs and settings are used
    #[arg(long, value_name = "REF")]
    base: String,
    /// The login that opened the pull request [default: the one in GitHub's event]
    #[arg(long, value_name = "LOGIN")]
    author: Option<String>,
    /// Leave out the benchmark size
    #[arg(long)]
    quick: bool,
    /// Write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Add a summary in Markdown to this file [default: $GITHUB_STEP_SUMMARY]
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Print GitHub's annotations [default: in GitHub Actions]
    #[arg(long)]
    annotations: bool,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(Serialize)]
struct PullRequestDocument<'a> {
    conclusion: &'static str,
    results: Vec<ReviewedJson<'a>>,
    problems: Vec<FindingJson<'a>>,
}

#[derive(Serialize)]
struct ReviewedJson<'a> {
    #[serde(flatten)]
    result: ResultJson<'a>,
    folder: Cow<'a, str>,
}

impl<'a> From<&'a Review<'a>> for PullRequestDocument<'a> {
    fn from(review: &'a Review) -> Self {
        let conclusion = match review.conclusion() {
            Conclusion::Passes => "passed",
            Conclusion::Unsupported | Conclusion::MachineFailed => "not-checked",
            Conclusion::Fails => "failed",
        };
        let results = review.submissions.iter().map(|submission| ReviewedJson {
            result: ResultJson::from(&submission.result),
            folder: submission.folder.to_string_lossy(),
        });
        Self {
            conclusion,
            results: results.collect(),
            problems: review.problems.iter().map(FindingJson::from).collect(),
        }
    }
}

/// Reviews the pull request that is checked out, and writes the reports that are asked for.
pub fn run(arguments: &Arguments, global: &GlobalOptions) -> Result<CommandOutput> {
    let reviewed = review(arguments, global).map_err(conceal_error_in_spec);
    // An earlier run's report must not stand for this one.
    if let Err(error) = &reviewed
        && let Some(path) = &arguments.junit
        && let Err(failure) = write_junit(path, junit::render_stopped(error))
    {
        warn(&failure.message);
    }
    reviewed
}

fn review(arguments: &Arguments, global: &GlobalOptions) -> Result<CommandOutput> {
    let pull_request = PullRequest::open(global.course.as_deref(), &arguments.base)?;
    let tasks = pull_request.base.task_list();
    let author = match &arguments.author {
        Some(login) => Some(login.clone()),
        None => author_in_event()?,
    };
    let inspection = pull_request.inspect(&tasks, author.as_deref())?;
    let problems: Vec<StoredFinding> = inspection.problems.iter().map(store_finding).collect();
    let mut changed = inspection.submissions;
    changed.sort_by_key(|submission| &submission.task.folder);
    let outcomes = check_changed(&pull_request, &changed, arguments, global)?;

    let mut submissions = Vec::new();
    for (submission, checked) in changed.iter().zip(&outcomes) {
        let student = submission.entrant.name();
        let origin = Origin::Folder(pull_request.top.join(&submission.folder));
        let result = SubmissionResult {
            task: &submission.task.name,
            check_command: global.check_command_for(submission.task, &student, &origin),
            student,
            group: submission.entrant.group(),
            outcome: &checked.outcome,
            scorecard: checked.scorecard.clone(),
        };
        submissions.push(ReviewedSubmission {
            result,
            folder: &submission.folder,
        });
    }
    publish(
        &Review {
            submissions,
            problems: &problems,
        },
        arguments,
        global.format,
    )
}

/// The outcome of each of `changed`, in order. Those of one task stand next to each other.
fn check_changed(
    pull_request: &PullRequest,
    changed: &[ChangedSubmission],
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<Vec<Checked>> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let context = global.context(&pull_request.base, arguments.seed, &observer)?;

    let mut outcomes = Vec::new();
    for of_one_task in changed.chunk_by(|one, other| one.task.name == other.task.name) {
        context.require_sandbox()?;
        let task = context.fit(pull_request.base.task(&of_one_task[0].task.name)?)?;
        let scope = if arguments.quick {
            Scope::quick(&task)
        } else {
            Scope::check(&task)
        };

        let mut origins = Vec::new();
        for submission in of_one_task {
            origins.push(NamedOrigin {
                name: submission.entrant.name(),
                group: submission.entrant.group().map(String::from),
                origin: Origin::Folder(pull_request.export(&submission.folder)?),
            });
        }
        outcomes.extend(grading::check_all(&context, &task, &origins, &scope)?);
    }
    Ok(outcomes)
}

/// Writes the JUnit report and the job summary, and returns what the command prints.
fn publish(review: &Review, arguments: &Arguments, format: Format) -> Result<CommandOutput> {
    if let Some(path) = &arguments.junit {
        write_junit(path, junit::render(review))?;
    }
    let step_summary = actions_variable("GITHUB_STEP_SUMMARY").map(PathBuf::from);
    if let Some(path) = arguments.summary.as_ref().or(step_summary.as_ref()) {
        append(path, &github::summary(review))?;
    }

    let mut text = review.details();
    if arguments.annotations || actions_variable("GITHUB_ACTIONS").is_some() {
        let annotations = github::annotations(review);
        // GitHub reads both streams, and the JSON must stay whole.
        if format == Format::Json {
            print_to_stderr(&annotations);
        } else {
            text += &annotations;
        }
    }
    text += &review.headline();
    text.push('\n');

    let status = match review.conclusion() {
        // Only a GPU can judge what the emulator lacks, and it does so once the work is merged.
        Conclusion::Passes | Conclusion::Unsupported => Status::Passed,
        Conclusion::MachineFailed => Status::NotChecked,
        Conclusion::Fails => Status::Failed,
    };
    Ok(CommandOutput::new(text, &PullRequestDocument::from(review))?.with_status(status))
}

/// The login that opened the pull request. The event's actor may be a maintainer who reopened it.
fn author_in_event() -> Result<Option<String>> {
    let Some(path) = actions_variable("GITHUB_EVENT_PATH").map(PathBuf::from) else {
        return Ok(None);
    };
    let bytes = fs::read(&path).or_cannot_read(&path)?;
    let event: Value = serde_json::from_slice(&bytes).or_cannot_read(&path)?;
    let login = event["pull_request"]["user"]["login"].as_str();
    Ok(login.map(String::from))
}

/// The value of a variable that GitHub Actions sets, unless it is unset or empty.
fn actions_variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn write_junit(path: &Path, report: Result<String, SerializeError>) -> Result<()> {
    let report = report.map_err(io::Error::other).or_cannot_write(path)?;
    fs::write(path, report).or_cannot_write(path)
}

fn append(path: &Path, text: &str) -> Result<()> {
    let opened = File::options().append(true).create(true).open(path);
    let mut file = opened.or_cannot_write(path)?;
    file.write_all(text.as_bytes()).or_cannot_write(path)
}
