//! One student's job on the server: its supervisor, and the process that does the work.
//!
//! Each ends with a reply, even for an error, so its exit status tells only whether it broke.

use std::ffi::OsString;
use std::path::Path;

use super::request::{Refusal, Request, RequestedCommand};
use crate::cli::bench::local::Bench;
use crate::cli::caller::Caller;
use crate::cli::check::local::Check;
use crate::cli::contenders;
use crate::cli::global::GlobalOptions;
use crate::cli::locate;
use crate::cli::output::CommandOutput;
use crate::cli::progress::Progress;
use crate::cli::remote::reply::{as_reply, read_reply};
use crate::cli::remote::view::{Brought, ClientView, RepeatCommand};
use crate::course::Course;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::machine::lock::Lock;
use crate::machine::process::own_command;
use crate::remote;
use crate::report::escape::command_line;
use crate::spec::Task;

/// The hidden command that ends a job at its limit, and removes its files.
pub const SUPERVISE_COMMAND: &str = "__supervise";
/// The hidden command that does a job's work, in the folder of its upload.
pub const JOB_COMMAND: &str = "__job";

/// A request that the server has admitted.
#[derive(clap::Args)]
pub struct Job {
    #[arg(long)]
    pub student: String,
    #[arg(long)]
    pub group: Option<String>,
    /// What the student gave to `ssh`.
    #[arg(long)]
    pub command: String,
}

impl Job {
    /// The arguments that give this job to another runner.
    pub fn to_arguments(&self, course: &Course, global: &GlobalOptions) -> Vec<OsString> {
        let mut arguments = vec!["--course".into(), course.root.clone().into()];
        arguments.push(format!("--student={}", self.student).into());
        arguments.extend(self.group.iter().map(|it| format!("--group={it}").into()));
        arguments.push(format!("--command={}", self.command).into());
        if global.offline {
            arguments.push("--offline".into());
        }
        arguments
    }

    /// Has another process do the work, and passes its reply on.
    pub fn supervise(&self, global: &GlobalOptions) -> Result<CommandOutput> {
        let supervised = open_course(global).and_then(|course| {
            let mut job = own_command(JOB_COMMAND, None);
            job.args(self.to_arguments(&course, global));
            read_reply(&remote::job::supervise(job, course.server().job_time)?)
        });
        as_reply(&supervised.or_else(|error| CommandOutput::of_error(&error))?)
    }

    /// Does the work.
    pub fn run(&self, global: &GlobalOptions) -> Result<CommandOutput> {
        as_reply(
            &self
                .work(global)
                .or_else(|error| CommandOutput::of_error(&error))?,
        )
    }

    fn work(&self, global: &GlobalOptions) -> Result<CommandOutput> {
        let request = Request::parse(&self.command).map_err(|refusal| match refusal {
            Refusal::Error(error) => error,
            Refusal::Help(help) => Error::caller("a job was asked for help", help),
        })?;
        let course = open_course(global)?;
        let task = public_task(&course, request.task())?;
        let progress = Progress::new();
        Lock::let_timing_go_first(&|event: Event| progress.observe(event))?;
        let public_spec = task.document.path.clone();
        self.answer(&request, &course, task, global)
            .map_err(|error| match &error.place {
                Some(place) if place.path != public_spec => concealed(error),
                _ => error,
            })
    }

    fn answer(
        &self,
        request: &Request,
        course: &Course,
        task: Task,
        global: &GlobalOptions,
    ) -> Result<CommandOutput> {
        let global = GlobalOptions {
            device: request.device,
            format: request.format,
            ..global.clone()
        };
        let caller = Caller::Remote {
            case_bytes: course.server().case_bytes,
        };
        let view = match &request.client {
            Some(view) => view.clone(),
            None => self.view_of_plain_ssh(request, course, &task)?,
        };
        match &request.command {
            RequestedCommand::Check { options, .. } => {
                let [sent] = &view.submissions[..] else {
                    return Err(Error::caller("`check` takes one submission", "send one"));
                };
                let mut submission = locate::at_path(&sent.path)?;
                submission.name.clone_from(&sent.name);
                submission.group.clone_from(&view.group);
                let check = Check {
                    options,
                    caller,
                    command: view.repeat.start + &view.repeat.end,
                };
                check.run(course, task, submission, &global)
            }
            RequestedCommand::Bench { options, .. } => {
                let bench = Bench {
                    options,
                    caller,
                    view,
                    profiles: false,
                };
                bench.run(course, task, &global)
            }
        }
    }

    /// With `ssh` alone the work goes by the student's name, and is repeated with `ssh` too.
    fn view_of_plain_ssh(
        &self,
        request: &Request,
        course: &Course,
        task: &Task,
    ) -> Result<ClientView> {
        let own = |path: &Path| Brought::named(&self.student, path.into());
        let mut words = vec![course.remote().unwrap_or("HOST").to_owned()];
        let mut submissions = vec![own(Path::new("."))];
        let mut has_paths = false;
        match &request.command {
            RequestedCommand::Check { path, .. } => {
                words.extend(["check".into(), task.name.clone()]);
                if let Some(path) = path {
                    words.push(path.display().to_string());
                    submissions = vec![own(path)];
                }
            }
            RequestedCommand::Bench { paths, .. } => {
                words.extend(["bench".into(), task.name.clone()]);
                words.extend(paths.iter().cloned());
                has_paths = !paths.is_empty();
                if has_paths {
                    submissions = contenders::brought(course, task, paths)?;
                }
            }
        }
        let repeat = RepeatCommand {
            start: command_line("ssh", words),
            end: String::new(),
        };
        Ok(ClientView {
            submissions,
            group: self.group.clone(),
            has_paths,
            repeat,
        })
    }
}

/// Opens the server's course. An error in `course.toml` would quote the roster.
pub fn open_course(global: &GlobalOptions) -> Result<Course> {
    Course::open(global.course.as_deref()).map_err(concealed)
}

/// The task as the handout has it. An error in its spec would quote the hidden cases.
pub fn public_task(course: &Course, name: &str) -> Result<Task> {
    // The usual error would tell of a spec that is not among the course's tasks yet.
    let Some(name) = course.task_called(name) else {
        let message = format!("the server's course has no task `{name}`");
        return Err(Error::caller(
            message,
            "see `runner list`, or ask the staff",
        ));
    };
    course.public_task(&name).map_err(concealed)
}

fn concealed(error: Error) -> Error {
    tracing::debug!("the student is not told that {error}");
    Error::machine(
        "a file of the course has a fault on the server",
        "tell the staff, who can see it with `runner lint` there",
    )
}
