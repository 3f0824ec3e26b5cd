use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use quick_junit::SerializeError;
use serde_json::{Value, json};

use super::output::{tell, warn};
use super::progress::Progress;
use super::{Format, Global, Printed, Status};
use crate::build::Origin;
use crate::course::change::Change;
use crate::course::gate::{Ruling, Touched};
use crate::error::{IoContext, Result};
use crate::events::Event;
use crate::grading::{self, NamedOrigin, Scope};
use crate::outcome::Outcome;
use crate::report::findings::{self, Subject};
use crate::report::github::{Checked, Conclusion, Review};
use crate::report::{json, junit};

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

pub fn run(arguments: &Arguments, global: &Global) -> Result<Printed> {
    let reviewed = review(arguments, global);
    // An earlier run's report must not stand for this one.
    if let (Err(error), Some(file)) = (&reviewed, &arguments.junit)
        && let Err(unwritten) = write_junit(file, junit::render_stopped(error))
    {
        warn(&unwritten.message);
    }
    reviewed
}

fn review(arguments: &Arguments, global: &Global) -> Result<Printed> {
    let change = Change::open(global.course.as_deref(), &arguments.base)?;
    let tasks = change.base.tasks()?;
    let author = match &arguments.author {
        Some(login) => Some(login.clone()),
        None => author_in_event()?,
    };
    let Ruling {
        mut submissions,
        problems,
    } = change.rule(&tasks, author.as_deref())?;
    submissions.sort_by_key(|it| &it.task.folder);
    let outcomes = check(&change, &submissions, arguments, global)?;

    let checked = submissions.iter().zip(&outcomes).map(
        |(
            Touched {
                task,
                entrant,
                folder,
                ..
            },
            outcome,
        )| {
            let command = global.command_for(
                task,
                &entrant.name(),
                &Origin::Folder(change.top.join(folder)),
            );
            let subject = Subject {
                task: &task.name,
                student: entrant.name(),
                group: entrant.group(),
                command,
                outcome,
            };
            Checked { subject, folder }
        },
    );
    let review = Review {
        checked: checked.collect(),
        problems: &problems,
    };
    if let Some(file) = &arguments.junit {
        write_junit(file, junit::render(&review))?;
    }
    if let Some(file) = arguments
        .summary
        .clone()
        .or_else(|| in_actions("GITHUB_STEP_SUMMARY").map(PathBuf::from))
    {
        append(&file, &review.summary())?;
    }

    let blocks = review
        .checked
        .iter()
        .map(|it| findings::outcome(&it.subject));
    let mut text: String = blocks
        .chain(problems.iter().map(|it| findings::finding(it, None)))
        .map(|it| it + "\n")
        .collect();
    if arguments.annotations || in_actions("GITHUB_ACTIONS").is_some() {
        if global.format == Format::Json {
            tell(&review.annotations())
        } else {
            text += &review.annotations()
        }
    }
    let result = |it: &Checked| {
        json::merged(
            json::result(&it.subject),
            json!({ "folder": it.folder.to_string_lossy() }),
        )
    };
    let results: Value = review.checked.iter().map(result).collect();
    let conclusion = review.conclusion();
    Ok(Printed {
        text: text + &review.headline() + "\n",
        json: json!({ "conclusion": conclusion.name(), "results": results, "problems": problems }),
        status: match conclusion {
            // A course with Python tasks could merge nothing if the lack of a GPU stopped a pull request.
            Conclusion::Passes | Conclusion::Unsupported => Status::Passed,
            Conclusion::MachineFailed => Status::NotChecked,
            Conclusion::Fails => Status::Failed,
        },
    })
}

fn check(
    change: &Change,
    submissions: &[Touched],
    arguments: &Arguments,
    global: &Global,
) -> Result<Vec<Outcome>> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let (grader, mut outcomes) = (
        global.grader(&change.base, arguments.seed, &observer)?,
        Vec::new(),
    );
    for of_task in submissions.chunk_by(|a, b| a.task.name == b.task.name) {
        grader.require_sandbox()?;
        let task = grader.fit(change.base.task(&of_task[0].task.name)?)?;
        let exported = of_task.iter().map(|it| {
            Ok(NamedOrigin {
                name: it.entrant.name(),
                origin: Origin::Folder(change.export(&it.folder)?),
            })
        });
        let scope = if arguments.quick {
            Scope::quick(&task)
        } else {
            Scope::check(&task)
        };
        outcomes.extend(grading::check_all(
            &grader,
            &task,
            &exported.collect::<Result<Vec<_>>>()?,
            &scope,
        )?);
    }
    Ok(outcomes)
}

/// Not the actor, who may be a maintainer that only reopened it.
fn author_in_event() -> Result<Option<String>> {
    let Some(path) = in_actions("GITHUB_EVENT_PATH").map(PathBuf::from) else {
        return Ok(None);
    };
    let event: Value =
        serde_json::from_slice(&fs::read(&path).or_cannot_read(&path)?).or_cannot_read(&path)?;
    Ok(event["pull_request"]["user"]["login"]
        .as_str()
        .map(String::from))
}

/// A variable that GitHub Actions sets.
fn in_actions(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn write_junit(file: &Path, report: Result<String, SerializeError>) -> Result<()> {
    report
        .map_err(io::Error::other)
        .and_then(|report| fs::write(file, report))
        .or_cannot_write(file)
}

fn append(path: &Path, text: &str) -> Result<()> {
    let file = fs::File::options().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .or_cannot_write(path)
}
