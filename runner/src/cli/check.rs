use std::env;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::progress::Progress;
use super::{Global, Printed, Status};
use crate::build::Origin;
use crate::course::starter::Identity;
use crate::course::{Course, Submission};
use crate::error::{Error, IoContext, Result};
use crate::events::Event;
use crate::grading::Scope;
use crate::outcome::Verdict;
use crate::report::findings::{self, Subject};
use crate::report::{self, escape};
use crate::spec::Task;

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `runner list`
    task: String,
    /// A submission's folder or source file [default: here, or your folder in the course]
    #[arg(conflicts_with_all = ["student", "group"])]
    path: Option<PathBuf>,
    /// Check this student's folder in the course; REF, FAST and the like name the instructor's
    #[arg(long, value_name = "NAME")]
    student: Option<String>,
    /// The student's group, if the name is in several
    #[arg(long, value_name = "NAME", requires = "student")]
    group: Option<String>,
    /// Leave out the benchmark size
    #[arg(long, conflicts_with = "case")]
    quick: bool,
    /// Run only this case, named as in `runner show`
    #[arg(long, value_name = "CASE")]
    case: Option<String>,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn run(course: &Course, arguments: &Arguments, global: &Global) -> Result<Printed> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let grader = global.grader(course, arguments.seed, &observer)?;
    let task = grader.fit(course.task(&arguments.task)?)?;
    let scope = match &arguments.case {
        Some(case) => Scope::named(&task, case)?,
        None if arguments.quick => Scope::quick(&task),
        None => Scope::check(&task),
    };
    let (student, group, origin) = locate(course, &task, arguments)?;
    let outcome = grader.check(&task, &student, &origin, &scope)?;

    let subject = Subject {
        task: &task.name,
        command: global.command_for(&task, &student, &origin),
        student,
        group: group.as_deref(),
        outcome: &outcome,
    };
    let mut text = findings::outcome(&subject);
    if outcome.verdict == Verdict::Passed {
        let timed = if outcome.seconds.is_some() {
            format!("timed at {}", task.bench.label.trim_start_matches("benchmark: "))
        } else if !task.ranked {
            "not timed, since this task is not ranked".into()
        } else {
            "not timed".into()
        };
        let gap = if outcome.findings.is_empty() { "" } else { "\n" };
        let cases = scope.case_count();
        text += &format!(
            "{gap}{cases} case{}; {}; seed {}\n",
            if cases == 1 { "" } else { "s" },
            escape::terminal(&timed),
            outcome.seed
        );
    }
    let status = match outcome.verdict {
        Verdict::Passed => Status::Passed,
        Verdict::NotChecked => Status::NotChecked,
        _ => Status::Failed,
    };
    Ok(Printed { text, json: json!({ "results": [report::json::result(&subject)] }), status })
}

/// The student, their group if it is known, and their files.
type Located = (String, Option<String>, Origin);

fn locate(course: &Course, task: &Task, arguments: &Arguments) -> Result<Located> {
    let in_course = |Submission { entrant, origin }| (entrant.name(), entrant.group().map(String::from), origin);
    if let Some(path) = &arguments.path {
        return at_path(path);
    }
    if let Some(student) = &arguments.student {
        return course.submission_of(task, student, arguments.group.as_deref()).map(in_course);
    }
    let here = env::current_dir().or_cannot("find the current folder")?;
    if task.entries.iter().any(|entry| here.join(&entry.file).is_file()) {
        return at_path(&here);
    }
    match Identity::recall(course) {
        Some(known) => course.submission_of(task, &known.student, Some(&known.group)).map(in_course),
        None => Err(Error::caller(
            format!("this folder has no `{}`", task.entries[0].file),
            format!("give a PATH or --student NAME, or start with `runner new {} --student NAME`", task.name),
        )),
    }
}

fn at_path(path: &Path) -> Result<Located> {
    let real = path.canonicalize().map_err(|error| {
        Error::caller(
            format!("cannot open {}: {error}", path.display()),
            "give a submission's folder or its source file",
        )
    })?;
    let origin = if real.is_dir() { Origin::Folder(real) } else { Origin::File(real) };
    Ok((origin.name(), None, origin))
}
