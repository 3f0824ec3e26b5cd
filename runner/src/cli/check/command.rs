//! Finds the submission that `runner check` is asked about, and has it checked: here or on the
//! course's server, once or at each save.

use std::path::PathBuf;

use super::local::{Check, Options};
use crate::cli::caller::Caller;
use crate::cli::global::GlobalOptions;
use crate::cli::locate::{self, LocatedSubmission};
use crate::cli::output::{CommandOutput, Status};
use crate::cli::remote::client::{self, RemoteOption, Server};
use crate::cli::remote::view::{Brought, ClientView, RepeatCommand};
use crate::cli::{learner, watch};
use crate::course::Course;
use crate::error::Result;
use crate::outcome::Halt;
use crate::remote::Upload;
use crate::report::escape;
use crate::spec::Task;

#[derive(clap::Args, Clone)]
pub struct Arguments {
    /// A name from `runner list` [default: this folder's task, or the one that you were last at]
    task: Option<String>,
    /// A submission's folder or source file [default: here, or your folder in the course]
    #[arg(conflicts_with_all = ["student", "group"])]
    path: Option<PathBuf>,
    /// Check this student's folder in the course; REF, FAST and the like name the instructor's
    #[arg(long, value_name = "NAME")]
    student: Option<String>,
    /// The student's group, if the name is in several
    #[arg(long, value_name = "NAME", requires = "student")]
    group: Option<String>,
    #[command(flatten)]
    options: Options,
    /// Check again at each save
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    remote: RemoteOption,
    /// Show all that happened in hidden cases; the output is then for the staff alone
    #[arg(long, conflicts_with = "remote")]
    hidden: bool,
}

/// Checks the submission that `arguments` name. The exit status follows from its verdict.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let arguments = arguments.clone().in_their_places(course);
    let task = locate::task(course, arguments.task.as_deref(), arguments.path.as_deref())?;
    let device = arguments.options.device(&task, global.device)?;
    let global = global.on_device(device);
    let server = arguments.remote.server(course)?;
    let submission = arguments.submission(course, &task)?;
    let is_users_own = arguments.is_users_own(course, &task, &submission);

    let check = |task: Task| {
        let name = task.name.clone();
        let mut output = arguments.check(course, task, &submission, server.as_ref(), &global)?;
        if is_users_own && !global.format.is_gradescope() {
            note_progress(course, name, &arguments.options, &mut output);
        }
        Ok(output)
    };
    if !arguments.watch {
        return check(task);
    }
    let check_anew = || check(course.task(&task.name)?);
    watch::at_each_save(course, &task, &submission.origin, global.format, check_anew)
}

impl Arguments {
    /// The task may be left out before a path, and the host before a task.
    fn in_their_places(mut self, course: &Course) -> Self {
        if self.path.is_none() && self.student.is_none() {
            let path = self.task.take_if(|first| locate::is_path(course, first));
            self.path = path.map(PathBuf::from);
        }
        if self.task.is_none() {
            self.task = self.remote.take_task(course);
        }
        self
    }

    fn submission(&self, course: &Course, task: &Task) -> Result<LocatedSubmission> {
        if let Some(path) = &self.path {
            locate::at_path(path)
        } else if let Some(student) = &self.student {
            locate::by_name(course, task, student, self.group.as_deref())
        } else {
            locate::users_own(course, task)
        }
    }

    fn is_users_own(&self, course: &Course, task: &Task, submission: &LocatedSubmission) -> bool {
        if self.path.is_none() && self.student.is_none() {
            return true;
        }
        let own = locate::users_own(course, task);
        own.is_ok_and(|own| own.origin.folder() == submission.origin.folder())
    }

    fn check(
        &self,
        course: &Course,
        task: Task,
        submission: &LocatedSubmission,
        server: Option<&Server>,
        global: &GlobalOptions,
    ) -> Result<CommandOutput> {
        let command = global.check_command_for(&task, &submission.name, &submission.origin);
        if let Some(server) = server {
            let mut upload = Upload::default();
            match client::pack(course, &task, &submission.origin, 0, &mut upload) {
                Ok(path) => {
                    let view = view_of(submission, path, command, server);
                    let mut words = vec!["check".into(), task.name];
                    words.extend(self.options.to_arguments());
                    return server.ask(words, &view, &upload, global);
                }
                Err(Halt::Abort(error)) => return Err(error),
                Err(Halt::Found(_)) => {
                    tracing::debug!("with no source, the verdict needs no server")
                }
            }
        }
        let check = Check {
            options: &self.options,
            caller: if self.hidden {
                Caller::Staff
            } else {
                Caller::Local
            },
            command,
        };
        check.run(course, task, submission.clone(), global)
    }
}

fn view_of(
    submission: &LocatedSubmission,
    path: PathBuf,
    command: String,
    server: &Server,
) -> ClientView {
    ClientView {
        submissions: vec![Brought::named(&submission.name, path)],
        group: submission.group.clone(),
        has_paths: true,
        repeat: RepeatCommand {
            start: command,
            end: format!(" {}", server.option()),
        },
    }
}

/// Remembers that the user is at `task`. Their first pass of it is followed by what comes next.
fn note_progress(course: &Course, task: String, options: &Options, output: &mut CommandOutput) {
    let mut learner = learner::recall(course);
    let has_passed = output.status == Status::Passed && options.is_whole();
    let is_first_pass = has_passed && learner.passed.insert(task.clone());
    if is_first_pass || learner.current.as_ref() != Some(&task) {
        learner.current = Some(task);
        learner::remember(course, &learner);
    }
    if is_first_pass {
        let tasks = course.lessons().sound;
        let learner = learner::with_graded_passes(course, &tasks);
        output.errors += &escape::terminal_line(&learner::next_step(&learner, &tasks));
    }
}
