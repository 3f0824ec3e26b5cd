//! `runner collect`: takes in work from a learning platform, or from students' own repositories.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::output::{CommandOutput, Status, warn};
use super::progress::Progress;
use crate::course::Course;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::ledger::Platform;
use crate::platform::{self, Change, CollectedStudent, Collection, DownloadRequest, Remark};
use crate::report::escape::terminal_line;
use crate::report::numbers::counted;

/// How many remarks on one student's files the text shows.
const SHOWN_REMARKS: usize = 10;

#[derive(clap::Args)]
#[command(override_usage = "runner collect [OPTIONS] TASK FILE.zip\n       \
                            runner collect [OPTIONS] --repositories [TASK]...")]
pub struct Arguments {
    /// A task, and its download from Canvas, Moodle or Gradescope; with --repositories, only tasks
    /// [default there: every task]
    #[arg(value_name = "TASK FILE.zip", required_unless_present = "repositories")]
    words: Vec<String>,
    /// Fetch the repository that the roster lists for each student
    #[arg(long)]
    repositories: bool,
    /// When each student handed in: Moodle's grading worksheet, or a CSV of `id` and `time`
    #[arg(long, value_name = "FILE.csv", conflicts_with = "repositories")]
    times: Option<PathBuf>,
    /// The group of the students whom the course has not met [default: the only group]
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
}

#[derive(Serialize)]
struct CollectDocument<'a> {
    tasks: Vec<CollectionJson<'a>>,
}

#[derive(Serialize)]
struct CollectionJson<'a> {
    task: &'a str,
    platform: Platform,
    students: Vec<StudentJson<'a>>,
    unplaced: Vec<RemarkJson<'a>>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct StudentJson<'a> {
    group: Option<&'a str>,
    student: String,
    id: &'a str,
    name: &'a str,
    change: &'static str,
    refusal: Option<String>,
    /// When their latest version was handed in, if the platform gave the time.
    time: Option<Timestamp>,
    /// Whether their latest version is late, unless that cannot be told.
    late: Option<bool>,
    remarks: Vec<RemarkJson<'a>>,
}

#[derive(Serialize)]
struct RemarkJson<'a> {
    path: &'a str,
    message: String,
}

/// Takes in the work. It fails if some student's could not be taken, though the others' is stored.
pub fn run(course: &Course, arguments: &Arguments) -> Result<CommandOutput> {
    course.require_existing()?;
    let collections = collect(course, arguments)?;

    let mut text = String::new();
    let mut tasks = Vec::new();
    for collection in &collections {
        collection.warnings.iter().for_each(|warning| warn(warning));
        let json = CollectionJson::new(course, collection);
        text += &describe(collection, &json);
        tasks.push(json);
    }

    let students = collections.iter().flat_map(|it| &it.students);
    let changes: Vec<&Change> = students.map(|student| &student.change).collect();
    if changes.iter().any(|change| change.is_gain()) {
        text += "Next, run `runner grade`, and commit the submissions with the results.\n";
    }
    let status = match changes.iter().filter(|it| it.refusal().is_some()).count() {
        refused if refused == changes.len() => Status::WrongCall,
        0 => Status::Passed,
        _ => Status::Failed,
    };
    Ok(CommandOutput::new(text, &CollectDocument { tasks })?.with_status(status))
}

fn collect(course: &Course, arguments: &Arguments) -> Result<Vec<Collection>> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let group = arguments.group.as_deref();

    if arguments.repositories {
        // A task has not started, and so may not be scored, until something is collected for it.
        let tasks = if arguments.words.is_empty() {
            course.tasks()?
        } else {
            super::tasks::chosen(course, &arguments.words)?
        };
        return platform::collect_repositories(course, &tasks, group, &observer);
    }
    let [task, zip] = &arguments.words[..] else {
        return Err(Error::caller(
            "`collect` takes one task and one zip",
            "run `runner collect TASK FILE.zip`, or `runner collect --repositories`",
        ));
    };
    let request = DownloadRequest {
        zip: Path::new(zip),
        times: arguments.times.as_deref(),
        group,
    };
    let collection = platform::collect_download(course, &course.task(task)?, &request, &observer)?;
    Ok(vec![collection])
}

/// A line for each thing that was not taken as it was, and then the counts.
fn describe(collection: &Collection, json: &CollectionJson) -> String {
    let mut lines = Vec::new();
    for student in &json.students {
        let name = &student.student;
        if let Some(refusal) = &student.refusal {
            lines.push(format!("{name}: REFUSED, since {refusal}"));
        }
        for remark in student.remarks.iter().take(SHOWN_REMARKS) {
            lines.push(format!("{name}: {}", remark.message));
        }
        if student.remarks.len() > SHOWN_REMARKS {
            let more = student.remarks.len() - SHOWN_REMARKS;
            lines.push(format!("{name}: `--format json` lists {more} more"));
        }
    }
    lines.extend(json.unplaced.iter().map(|remark| remark.message.clone()));

    let mut changes = Vec::from_iter(collection.students.iter().map(|it| &it.change));
    changes.sort();
    let mut counts = Vec::new();
    for alike in changes.chunk_by(|one, next| words_for(one) == words_for(next)) {
        counts.push(format!(", {} {}", alike.len(), words_for(alike[0]).in_text));
    }
    let late = json.students.iter().filter(|it| it.late == Some(true));
    let lateness = match late.count() {
        0 => String::new(),
        count => format!("; {count} late"),
    };
    let summary = format!(
        "Collected `{}` from {}: {}{}{lateness}.",
        collection.task,
        collection.platform,
        counted(json.students.len(), "student"),
        counts.concat()
    );
    let details = lines.iter().map(|line| terminal_line(&format!("  {line}")));
    terminal_line(&summary) + &String::from_iter(details)
}

/// What a kind of change is called.
#[derive(PartialEq)]
struct ChangeWords {
    in_json: &'static str,
    /// It follows the number of students.
    in_text: &'static str,
}

fn words_for(change: &Change) -> ChangeWords {
    let (in_json, in_text) = match change {
        Change::New => ("new", "new"),
        Change::Resubmitted => ("resubmitted", "resubmitted"),
        Change::Earlier => ("earlier", "with an earlier version"),
        Change::Redated => ("redated", "with a new time"),
        Change::Unchanged => ("unchanged", "unchanged"),
        Change::Absent => ("absent", "with nothing handed in"),
        Change::Refused(_) => ("refused", "refused"),
    };
    ChangeWords { in_json, in_text }
}

impl<'a> CollectionJson<'a> {
    fn new(course: &Course, collection: &'a Collection) -> Self {
        let student = |collected| StudentJson::new(course, &collection.task, collected);
        Self {
            task: &collection.task,
            platform: collection.platform,
            students: collection.students.iter().map(student).collect(),
            unplaced: collection.strays.iter().map(RemarkJson::from).collect(),
            warnings: &collection.warnings,
        }
    }
}

impl<'a> StudentJson<'a> {
    fn new(course: &Course, task: &str, collected: &'a CollectedStudent) -> Self {
        let student = course.roster.known_as(collected.student.clone());
        let latest = collected.latest.as_ref();
        let late = match course.roster.deadline_for(task, &student) {
            Some(deadline) => latest.and_then(|version| version.is_late(deadline)),
            None => latest.map(|_| false),
        };
        let exact = latest.filter(|version| !version.arrival().is_bound);
        Self {
            group: collected.student.group(),
            student: student.name(),
            id: &collected.account.id,
            name: &collected.account.name,
            change: words_for(&collected.change).in_json,
            refusal: collected.change.refusal().map(ToString::to_string),
            time: exact.map(|version| version.time),
            late,
            remarks: collected.remarks.iter().map(RemarkJson::from).collect(),
        }
    }
}

impl<'a> From<&'a Remark> for RemarkJson<'a> {
    fn from(remark: &'a Remark) -> Self {
        Self {
            path: &remark.path,
            message: remark.to_string(),
        }
    }
}
