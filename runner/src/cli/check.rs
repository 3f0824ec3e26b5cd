use std::env;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::warn;
use super::progress::Progress;
use super::{Global, Printed, Status};
use crate::backend::DeviceChoice;
use crate::build::Origin;
use crate::course::starter::Identity;
use crate::course::{Course, Submission};
use crate::error::{Error, IoContext, Result};
use crate::events::Event;
use crate::grading::{self, Scope};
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
    /// List uncoalesced accesses and bank conflicts by line; this uses the emulator
    #[arg(long)]
    explain: bool,
    /// Run the smaller cases under a sanitizer too: compute-sanitizer on a GPU, or AddressSanitizer for a `.cpp`
    #[arg(long, conflicts_with = "explain")]
    sanitize: bool,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn run(course: &Course, arguments: &Arguments, global: &Global) -> Result<Printed> {
    if arguments.explain && global.device == DeviceChoice::Gpu {
        return Err(Error::caller(
            "only the emulator can count accesses",
            "leave out `--device gpu`",
        ));
    }
    let task = course.task(&arguments.task)?;
    if arguments.sanitize && global.device == DeviceChoice::Emulator && task.needs_gpu() {
        return Err(Error::caller(
            "compute-sanitizer needs a GPU",
            "leave out `--sanitize`: the emulator always makes such checks",
        ));
    }
    let needed = [
        (arguments.explain, DeviceChoice::Emulator),
        (arguments.sanitize, DeviceChoice::Gpu),
    ];
    let device = needed
        .into_iter()
        .find(|(is_asked, _)| *is_asked)
        .map_or(global.device, |(_, device)| device);
    let global = &Global {
        device,
        ..global.clone()
    };
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let grader = global.grader(course, arguments.seed, &observer)?;
    let task = grader.fit(task)?;
    let mut scope = match &arguments.case {
        Some(case) => Scope::named(&task, case)?,
        None if arguments.quick => Scope::quick(&task),
        None => Scope::check(&task),
    };
    (scope.explains, scope.sanitizes) = (arguments.explain, arguments.sanitize);
    let (student, group, origin) = locate(course, &task, arguments)?;
    let outcome = grading::check(&grader, &task, &student, &origin, &scope)?;

    let subject = Subject {
        task: &task.name,
        command: global.command_for(&task, &student, &origin)
            + if arguments.sanitize {
                " --sanitize"
            } else {
                ""
            },
        student,
        group: group.as_deref(),
        outcome: &outcome,
    };
    let mut text = findings::outcome(&subject);
    let gap = if outcome.findings.is_empty() {
        ""
    } else {
        "\n"
    };
    if let Some(emulation) = &outcome.emulation {
        text += &format!(
            "{gap}{}",
            report::emulation::coverage(emulation, outcome.seed)
        );
    } else if outcome.verdict == Verdict::Passed {
        let timed = if outcome.seconds.is_some() {
            format!(
                "timed at {}",
                task.bench.label.trim_start_matches("benchmark: ")
            )
        } else if !task.ranked {
            "not timed, since this task is not ranked".into()
        } else {
            "not timed".into()
        };
        let cases = scope.case_count();
        text += &format!(
            "{gap}{cases} case{}{}; {}; seed {}\n",
            if cases == 1 { "" } else { "s" },
            if arguments.sanitize {
                ", the smaller ones sanitized"
            } else {
                ""
            },
            escape::terminal(&timed),
            outcome.seed
        );
    }
    match outcome
        .emulation
        .as_ref()
        .and_then(|emulation| emulation.explanation.as_ref())
    {
        Some(explanation) => text += &format!("\n{}", report::emulation::explanation(explanation)),
        None if arguments.explain => {
            warn("there is nothing to explain: that takes a `.cu` file, and a call that returns")
        }
        None => {}
    }
    let status = match outcome.verdict {
        Verdict::Passed => Status::Passed,
        Verdict::NotChecked => Status::NotChecked,
        _ => Status::Failed,
    };
    Ok(Printed {
        text,
        json: json!({ "results": [report::json::result(&subject)] }),
        status,
    })
}

/// The student, their group if it is known, and their files.
type Located = (String, Option<String>, Origin);

fn in_course(Submission { entrant, origin }: Submission) -> Located {
    (entrant.name(), entrant.group().map(String::from), origin)
}

fn locate(course: &Course, task: &Task, arguments: &Arguments) -> Result<Located> {
    if let Some(path) = &arguments.path {
        return at_path(path);
    }
    if let Some(student) = &arguments.student {
        return course
            .submission_of(task, student, arguments.group.as_deref())
            .map(in_course);
    }
    callers_own(course, task)
}

/// The current folder, or that of the student whom `new` remembers.
pub(super) fn callers_own(course: &Course, task: &Task) -> Result<Located> {
    let here = env::current_dir().or_cannot("find the current folder")?;
    if task
        .entries
        .iter()
        .any(|entry| here.join(&entry.file).is_file())
    {
        return at_path(&here);
    }
    match Identity::recall(course) {
        Some(known) => course
            .submission_of(task, &known.student, Some(&known.group))
            .map(in_course),
        None => Err(Error::caller(
            format!("this folder has no `{}`", task.entries[0].file),
            format!(
                "give a PATH or --student NAME, or start with `runner new {} --student NAME`",
                task.name
            ),
        )),
    }
}

pub(super) fn at_path(path: &Path) -> Result<Located> {
    let real = path.canonicalize().map_err(|error| {
        Error::caller(
            format!("cannot open {}: {error}", path.display()),
            "give a submission's folder or its source file",
        )
    })?;
    let origin = if real.is_dir() {
        Origin::Folder(real)
    } else {
        Origin::File(real)
    };
    Ok((origin.name(), None, origin))
}
