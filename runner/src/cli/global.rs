//! The options that every command takes, and the commands that repeat a run with them.

use std::path::PathBuf;

use clap::ValueEnum;

use super::format::{self, Format};
use crate::backend::DeviceChoice;
use crate::build::Origin;
use crate::course::Course;
use crate::error::Result;
use crate::events::Observer;
use crate::grading::{self, Context, ContextOptions, SandboxChoice};
use crate::machine::folders;
use crate::report::escape::command_line;
use crate::spec::Task;

// A doc comment here would replace the program's description in `--help`.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Options for every command")]
pub struct GlobalOptions {
    /// The course [default: the nearest folder upwards with a course.toml]
    #[arg(long, global = true, value_name = "DIR")]
    pub course: Option<PathBuf>,
    /// Where kernels run; `auto` takes a GPU where there is one, and else the emulator (for
    /// OpenCL, Oclgrind)
    #[arg(long, global = true, value_enum, default_value_t)]
    pub device: DeviceChoice,
    #[arg(long, global = true, value_enum, default_value_t, help = format::help())]
    pub format: Format,
    /// Never install the CUDA toolkit or a Python package
    #[arg(long, global = true)]
    pub offline: bool,
    /// Let compilers and submissions read, write and connect as you can
    #[arg(long, global = true)]
    pub no_sandbox: bool,
    /// Log each program started, each cache decision and each fallback to standard error
    #[arg(long, global = true)]
    pub verbose: bool,
}

impl GlobalOptions {
    /// The same options with another `--device`.
    pub fn on_device(&self, device: DeviceChoice) -> Self {
        Self {
            device,
            ..self.clone()
        }
    }

    /// The context for building and judging in `course`. With no `seed`, the inputs are new ones.
    pub fn context<'a>(
        &self,
        course: &'a Course,
        seed: Option<u64>,
        observer: Observer<'a>,
    ) -> Result<Context<'a>> {
        let seed = match seed {
            Some(seed) => seed,
            None => grading::fresh_seed()?,
        };
        let sandbox = if self.no_sandbox {
            SandboxChoice::Waive
        } else {
            SandboxChoice::Use
        };
        let options = ContextOptions {
            device: self.device,
            offline: self.offline,
            seed,
            sandbox,
        };
        Ok(Context::new(course, options, observer))
    }

    /// The command that checks one submission, in the same course and on the same device.
    pub fn check_command_for(&self, task: &Task, student: &str, origin: &Origin) -> String {
        match origin {
            Origin::Folder(path) | Origin::File(path) => {
                let mut path = folders::shown(path);
                // It would otherwise be read as an option.
                if path.starts_with('-') {
                    path.insert_str(0, "./");
                }
                self.check_command(&[&task.name, &path])
            }
            Origin::BuiltIn(_) => self.check_command(&[&task.name, "--student", student]),
        }
    }

    /// `runner check` with `arguments`, in the same course and on the same device as this run.
    pub fn check_command(&self, arguments: &[&str]) -> String {
        let command = command_line("runner check", arguments);
        command_line(&command, self.course_and_device())
    }

    /// The arguments `--course` and `--device`, where this run was given them.
    pub fn course_and_device(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        if let Some(course) = &self.course {
            arguments.push("--course".into());
            arguments.push(course.display().to_string());
        }
        if self.device != DeviceChoice::Auto
            && let Some(device) = self.device.to_possible_value()
        {
            arguments.push("--device".into());
            arguments.push(device.get_name().into());
        }
        arguments
    }

    /// The arguments that give another runner all of these options but the format.
    pub fn to_arguments(&self) -> Vec<String> {
        let mut arguments = self.course_and_device();
        if self.offline {
            arguments.push("--offline".into());
        }
        if self.no_sandbox {
            arguments.push("--no-sandbox".into());
        }
        if self.verbose {
            arguments.push("--verbose".into());
        }
        arguments
    }
}
