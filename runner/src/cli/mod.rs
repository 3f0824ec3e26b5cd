//! The command line: a file for each command, and the only code that prints.

mod bench;
mod check;
mod completions;
mod contenders;
mod doctor;
mod grade;
mod history;
mod import;
mod init;
mod lint;
mod list;
mod log;
mod new;
mod output;
mod pr;
mod progress;
mod report;
mod roster;
mod schema;
mod show;
mod similar;
mod site_folder;
mod slurm;
mod tables;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::backend::DeviceChoice;
use crate::build::Origin;
use crate::course::Course;
use crate::error::{Blame, Error, IoContext, Result};
use crate::events::Observer;
use crate::grading::{self, Context, ContextOptions, SandboxChoice};
use crate::machine::folders;
use crate::report::escape::shell;
use crate::sandbox::confine;
use crate::spec::Task;
use crate::{gpu, worker};
use output::{Format, Printed};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, serde::Serialize)]
enum Status {
    Passed = 0,
    Failed = 1,
    WrongCall = 2,
    NotChecked = 3,
}

/// Checks, times and ranks GPU programming exercises.
#[derive(Parser)]
#[command(
    name = "runner",
    version,
    after_help = "Exit status: 0 passed; 1 the submission failed; 2 a wrong call, spec or course file; 3 not checked."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Options for every command")]
struct Global {
    /// The course [default: the nearest folder upwards with a course.toml]
    #[arg(long, global = true, value_name = "DIR")]
    course: Option<PathBuf>,
    /// Where CUDA runs; `auto` takes a GPU where there is one, and else the emulator
    #[arg(long, global = true, value_enum, default_value_t)]
    device: DeviceChoice,
    /// `markdown` and `site` are for `report`, `svg` is for `bench`, and `csv` for both
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    /// Never install the CUDA toolkit
    #[arg(long, global = true)]
    offline: bool,
    /// Let compilers and submissions read, write and connect as you can
    #[arg(long, global = true)]
    no_sandbox: bool,
    /// Log each program started, each cache decision and each fallback to standard error
    #[arg(long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the tasks
    List,
    /// Show a task's statement, signature, sizes, tolerance and rules
    Show(show::Arguments),
    /// Make starter files in the right folder
    New(new::Arguments),
    /// Build and check one submission; writes nothing into the course
    Check(check::Arguments),
    /// Compare a task's implementations with each other and with the hardware's ceiling; ranks nothing
    Bench(bench::Arguments),
    /// Check and time whatever changed, record it, and rewrite the tables
    Grade(grade::Arguments),
    /// Check what a pull request changed, and that it stays in its author's folders
    Pr(pr::Arguments),
    /// Print the recorded results, or make a web site of them
    Report(report::Arguments),
    /// Show one student's attempts, and their latest log
    History(history::Arguments),
    /// List the students, and what is odd about their folders
    Roster(roster::Arguments),
    /// Find near-identical submissions; private, and changes no score
    Similar(similar::Arguments),
    /// Make a course, or adopt an existing repository; never overwrites
    Init(init::Arguments),
    /// Put published results tables into the ledger, Ranks included
    Import(import::Arguments),
    /// Find faults in specs before students do
    Lint(lint::Arguments),
    /// Print the JSON Schema of a spec, for editors
    Schema,
    /// Say what this machine can build and run, and how to mend the rest
    Doctor(doctor::Arguments),
    /// Print a script that completes the runner's commands in a shell
    Completions(completions::Arguments),
    #[command(name = worker::WORKER_COMMAND, hide = true)]
    Worker,
    #[command(name = gpu::PROBE_COMMAND, hide = true)]
    Probe,
    #[command(name = gpu::CEILINGS_COMMAND, hide = true)]
    Ceilings,
    #[command(name = gpu::HOLD_COMMAND, hide = true)]
    Hold,
    #[command(name = confine::COMMAND, hide = true)]
    Confine(confine::Policy),
}

impl Global {
    fn grader<'a>(
        &self,
        course: &'a Course,
        seed: Option<u64>,
        observer: Observer<'a>,
    ) -> Result<Context<'a>> {
        let options = ContextOptions {
            device: self.device,
            offline: self.offline,
            seed: seed.map_or_else(grading::fresh_seed, Ok)?,
            sandbox: if self.no_sandbox {
                SandboxChoice::Waive
            } else {
                SandboxChoice::Use
            },
        };
        Ok(Context::new(course, options, observer))
    }

    /// The command that checks one submission.
    fn command_for(&self, task: &Task, student: &str, origin: &Origin) -> String {
        match origin {
            Origin::Folder(path) | Origin::File(path) => {
                let path = folders::shown(path);
                self.check_command(&[
                    &task.name,
                    &if path.starts_with('-') {
                        format!("./{path}")
                    } else {
                        path
                    },
                ])
            }
            Origin::BuiltIn(_) => self.check_command(&[&task.name, "--student", student]),
        }
    }

    /// `runner check` with `words`, in the same course and on the same device as this run.
    fn check_command(&self, words: &[&str]) -> String {
        command_line(&command_line("runner check", words), self.setting())
    }

    fn setting(&self) -> impl Iterator<Item = String> {
        let course = self
            .course
            .as_ref()
            .map(|course| ["--course".into(), course.display().to_string()]);
        let device = self
            .device
            .to_possible_value()
            .filter(|_| self.device != DeviceChoice::Auto)
            .map(|device| ["--device".into(), device.get_name().to_owned()]);
        course.into_iter().chain(device).flatten()
    }

    /// All but the format, for another runner.
    fn options(&self) -> Vec<String> {
        let flags = [
            (self.offline, "--offline"),
            (self.no_sandbox, "--no-sandbox"),
        ];
        self.setting()
            .chain(
                flags
                    .into_iter()
                    .filter(|(is_set, _)| *is_set)
                    .map(|(_, flag)| flag.into()),
            )
            .collect()
    }
}

fn command_line(start: &str, words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().fold(start.into(), |command, word| {
        command + " " + &shell(word.as_ref())
    })
}

fn run(Cli { command, global }: &Cli) -> Result<Printed> {
    let makers = match (global.format, command) {
        (Format::Text | Format::Json, _)
        | (Format::Markdown | Format::Csv | Format::Site, Command::Report(_))
        | (Format::Csv | Format::Svg, Command::Bench(_)) => None,
        (Format::Markdown | Format::Site, _) => Some("only `report` makes Markdown and a site"),
        (Format::Csv, _) => Some("only `report` and `bench` make CSV"),
        (Format::Svg, _) => Some("only `bench` makes SVG"),
    };
    if let Some(makers) = makers {
        return Err(Error::caller(
            makers,
            "use `--format text` or `--format json`",
        ));
    }
    let course = || Course::open(global.course.as_deref());
    match command {
        Command::List => list::run(&course()?),
        Command::Show(arguments) => show::run(&course()?, arguments),
        Command::New(arguments) => new::run(&course()?, arguments, global),
        Command::Check(arguments) => check::run(&course()?, arguments, global),
        Command::Bench(arguments) => bench::run(&course()?, arguments, global),
        Command::Grade(arguments) => grade::run(&course()?, arguments, global),
        Command::Report(arguments) => report::run(&course()?, arguments, global.format),
        Command::Pr(arguments) => pr::run(arguments, global),
        Command::History(arguments) => history::run(&course()?, arguments, global),
        Command::Roster(arguments) => roster::run(&course()?, arguments),
        Command::Similar(arguments) => similar::run(&course()?, arguments),
        Command::Init(arguments) => init::run(arguments, global),
        Command::Import(arguments) => import::run(&course()?, arguments),
        Command::Lint(arguments) => lint::run(&course()?, arguments, global),
        Command::Schema => schema::run(),
        Command::Doctor(arguments) => doctor::run(&course()?, arguments, global),
        Command::Completions(arguments) => Ok(completions::run(arguments)),
        Command::Worker => worker::child::serve()
            .or_cannot("serve the runner")
            .map(|()| Printed::text(String::new())),
        Command::Confine(policy) => policy.enter(),
        Command::Hold => gpu::driver::stay_open(),
        Command::Probe => Ok(Printed::text(format!(
            "\n{}\n",
            serde_json::json!(gpu::driver::describe())
        ))),
        Command::Ceilings => Ok(Printed::text(format!(
            "\n{}\n",
            serde_json::json!(gpu::ceilings::measure())
        ))),
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        let words: Vec<_> = std::env::args_os().collect();
        let wants_json = words
            .windows(2)
            .any(|pair| pair == ["--format", "json"] || pair[1] == "--format=json");
        if error.use_stderr() && wants_json {
            let text = error.to_string();
            let message = text
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            output::print_json_error(&Error::caller(message, "see `runner --help`"));
        }
        error.exit()
    });
    if cli.global.verbose {
        log::start();
    }
    let format = cli.global.format;
    let status = run(&cli)
        .and_then(|printed| printed.print(format))
        .unwrap_or_else(|error| {
            output::print_error(&error, format);
            if error.blame == Blame::Caller {
                Status::WrongCall
            } else {
                Status::NotChecked
            }
        });
    ExitCode::from(status as u8)
}
