//! `runner serve`: what `sshd` starts for a student's key. It admits one job, and prints its result.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use super::job::{self, Job};
use super::request::{Refusal, Request};
use crate::cli::format::Format;
use crate::cli::global::GlobalOptions;
use crate::cli::output::CommandOutput;
use crate::cli::progress::Progress;
use crate::cli::remote::reply::{as_reply, read_reply};
use crate::course::{Course, KeyHolder, ServerSettings};
use crate::error::{Error, IoContext, Result};
use crate::events::Event;
use crate::machine::slurm;
use crate::remote::admission::{self, Turn};
use crate::remote::{self, Upload, connection};
use crate::report::json;

/// How long a student may take to send their files.
const UPLOAD_TIME: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Arguments {
    /// The id of the key with which the student has logged in
    key: String,
}

/// Serves the command that the client gave to `ssh`.
pub fn run(arguments: &Arguments, global: &GlobalOptions) -> Result<CommandOutput> {
    let command = env::var_os("SSH_ORIGINAL_COMMAND").unwrap_or_default();
    let command = command.to_string_lossy();
    let request = match Request::parse(&command) {
        Ok(request) => request,
        Err(Refusal::Help(help)) => return Ok(CommandOutput::text_only(help)),
        Err(Refusal::Error(error)) => return Err(error),
    };
    let served = serve(&request, &command, &arguments.key, global);
    let mut output = served.or_else(|error| CommandOutput::of_error(&error))?;

    if request.client.is_some() {
        return as_reply(&output);
    }
    if request.format == Format::Json {
        output.text = json::versioned(output.json.take());
    }
    Ok(output)
}

fn serve(
    request: &Request,
    command: &str,
    key: &str,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let course = job::open_course(global)?;
    let Some(holder) = course.roster.key_holders().find(|it| it.key.id() == key) else {
        let message = "your key is no longer in the course's roster";
        return Err(Error::caller(message, "ask the staff to add it"));
    };
    let task = job::public_task(&course, request.task())?;
    let settings = course.server();

    let mut turn = take_turn(&course, holder, settings.jobs_a_day)?;
    let first_path = request.paths().first().map(PathBuf::from);
    let name = first_path.unwrap_or(task.entries[0].file.clone().into());
    let mut upload = receive(settings.upload_bytes, name)?;
    if request.paths().is_empty() {
        upload.strip_outer_folders();
    }

    let mut _place = None;
    if settings.slurm_options.is_none() {
        let state = course.server_state()?;
        let places = settings.jobs_at_once;
        _place = Some(wait(move |observer| {
            admission::take_place(&state, places, observer)
        })?);
    }
    turn.count_job()?;

    let job = Job {
        student: holder.student.clone(),
        group: holder.group.clone(),
        command: command.into(),
    };
    let reply = remote::job::run(supervisor(&job, &course, &settings, global)?, &upload)?;
    read_reply(&reply)
}

fn take_turn(course: &Course, holder: &KeyHolder, jobs_a_day: usize) -> Result<Turn> {
    let state = course.server_state()?;
    let holder = holder.clone();
    wait(move |observer| Turn::take(&state, &holder, jobs_a_day, observer))
}

/// Waits for `take` as long as the client does, and tells them why.
fn wait<T: Send + 'static>(
    take: impl FnOnce(&(dyn Fn(Event) + Sync)) -> Result<T> + Send + 'static,
) -> Result<T> {
    let taken = connection::while_open(Duration::MAX, || {
        let progress = Progress::new();
        take(&|event: Event| progress.observe(event))
    })?;
    Ok(taken.expect("there is no limit"))
}

fn receive(most_bytes: u64, name: PathBuf) -> Result<Upload> {
    let read = move || Upload::read(io::stdin(), most_bytes, &name);
    connection::while_open(UPLOAD_TIME, read)?.ok_or_else(|| {
        Error::caller(
            format!("no whole file came within {} s", UPLOAD_TIME.as_secs()),
            "end the command with `< FILE`, or start it with `tar -cf - . |`",
        )
    })
}

/// The command that supervises `job`, on this machine or on one that Slurm chooses.
fn supervisor(
    job: &Job,
    course: &Course,
    settings: &ServerSettings,
    global: &GlobalOptions,
) -> Result<Command> {
    let runner = env::current_exe().or_cannot("find the runner's own file")?;
    let mut command = match &settings.slurm_options {
        Some(options) => slurm::srun(options, settings.job_time, &runner),
        None => Command::new(runner),
    };
    command.arg(job::SUPERVISE_COMMAND);
    command.args(job.to_arguments(course, global));
    command.current_dir(&course.root);
    Ok(command)
}
