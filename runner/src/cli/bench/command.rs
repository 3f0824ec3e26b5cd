//! Finds the submissions that `runner bench` is asked about, has them compared here or on the
//! course's server, and writes the comparison wherever it is asked for.

use std::path::PathBuf;

use super::local::{self, Bench, Options};
use super::output_file::OutputFile;
use crate::backend::DeviceChoice;
use crate::cli::caller::Caller;
use crate::cli::format::Format;
use crate::cli::global::GlobalOptions;
use crate::cli::output::{self, CommandOutput, Status};
use crate::cli::remote::client::{self, RemoteOption, Server};
use crate::cli::remote::view::{ClientView, RepeatCommand};
use crate::cli::{contenders, locate};
use crate::course::Course;
use crate::error::{Error, Result};
use crate::outcome::Halt;
use crate::remote::Upload;
use crate::report::escape::command_line;
use crate::report::faults::describe;
use crate::spec::Task;

#[derive(clap::Args, Clone)]
pub struct Arguments {
    /// A name from `runner list` [default: this folder's task, or the one that you were last at]
    task: Option<String>,
    /// Folders or source files to compare with those in kernels/; `FILE:naive,tiled` names
    /// functions in one file [default: here, or your folder in the course]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    #[command(flatten)]
    options: Options,
    /// Write the result to a .json, .csv or .svg file as well
    #[arg(long = "output", value_name = "FILE")]
    outputs: Vec<PathBuf>,
    /// Run one call of each under Nsight Compute too, and leave its report here; only for code
    /// that you trust
    #[arg(long, conflicts_with = "remote")]
    profile: bool,
    #[command(flatten)]
    remote: RemoteOption,
}

/// Compares the implementations, and writes the comparison wherever it is asked for.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let arguments = arguments.clone().in_their_places(course);
    let first_path = arguments.paths.first().map(|it| contenders::path_in(it));
    let task = locate::task(course, arguments.task.as_deref(), first_path)?;
    let files = arguments.outputs.iter().map(|path| OutputFile::new(path));
    let files = files.collect::<Result<Vec<_>>>()?;
    arguments.require_possible(&task, global.device)?;

    let mut view = ClientView {
        submissions: contenders::brought(course, &task, &arguments.paths)?,
        group: None,
        has_paths: !arguments.paths.is_empty(),
        repeat: RepeatCommand {
            start: command_line(
                "runner bench",
                [&task.name].into_iter().chain(&arguments.paths),
            ),
            end: command_line("", global.course_and_device()),
        },
    };
    // A file holds times, which only a GPU has.
    let global = match files[..] {
        [] => global.clone(),
        _ => global.on_device(DeviceChoice::Gpu),
    };
    let mut output = match arguments.remote.server(course)? {
        Some(server) => {
            view.repeat.end += &format!(" {}", server.option());
            ask(&server, course, &task, view, &arguments.options, &global)?
        }
        None => {
            let bench = Bench {
                options: &arguments.options,
                caller: Caller::Local,
                view,
                profiles: arguments.profile,
            };
            bench.run(course, task, &global)?
        }
    };

    // The server's error comes as an output with no comparison.
    if output.exports.is_empty() {
        return Ok(output);
    }
    for file in &files {
        // The measurements are still worth printing.
        if let Err(error) = file.write(&output) {
            output::print_error(&error, Format::Text);
            output.status = Status::NotChecked;
        }
    }
    Ok(output)
}

fn ask(
    server: &Server,
    course: &Course,
    task: &Task,
    mut view: ClientView,
    options: &Options,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let mut upload = Upload::default();
    for (number, brought) in view.submissions.iter_mut().enumerate() {
        let origin = locate::at_path(&brought.path)?.origin;
        brought.path = match client::pack(course, task, &origin, number, &mut upload) {
            Ok(path) => path,
            Err(Halt::Abort(error)) => return Err(error),
            Err(Halt::Found(finding)) => {
                let message = format!(
                    "cannot send `{}`: {}",
                    brought.name,
                    describe(&finding).message
                );
                return Err(Error::caller(message, "`runner check` tells more"));
            }
        };
    }
    let mut words = vec!["bench".into(), task.name.clone()];
    words.extend(options.to_arguments());
    server.ask(words, &view, &upload, global)
}

impl Arguments {
    /// The task may be left out before a path, and the host before a task.
    fn in_their_places(mut self, course: &Course) -> Self {
        let is_path = |first: &mut String| {
            locate::is_path(course, &contenders::path_in(first).to_string_lossy())
        };
        if let Some(path) = self.task.take_if(is_path) {
            self.paths.insert(0, path);
        }
        if self.task.is_none() {
            self.task = self.remote.take_task(course);
        }
        self
    }

    fn require_possible(&self, task: &Task, device: DeviceChoice) -> Result<()> {
        if task.needs_gpu() && device == DeviceChoice::Emulator && !self.outputs.is_empty() {
            return Err(local::emulator_cannot_time());
        }
        if self.profile && task.uses_opencl() {
            return Err(Error::caller(
                "Nsight Compute does not profile OpenCL",
                "leave out `--profile`",
            ));
        }
        if self.profile && !task.needs_gpu() {
            return Err(Error::caller(
                "Nsight Compute profiles kernels, and this task has none",
                "leave out `--profile`",
            ));
        }
        Ok(())
    }
}
