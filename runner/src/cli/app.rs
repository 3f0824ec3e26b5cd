//! Parses the command line, runs the command, and prints its output or its error.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use serde::Serialize;

use super::format::ExportingCommand;
use super::global::GlobalOptions;
use super::output::{self, CommandOutput, Status};
use super::server::{authorize, job, serve};
use super::{
    bench, cache, check, collect, completions, doctor, grade, handout, history, import, init, lint,
    list, log, new, pr, report, roster, run, schema, show, similar,
};
use crate::course::Course;
use crate::error::{Error, IoContext, Result};
use crate::report::json;
use crate::sandbox::confine;
use crate::{build, gpu, worker};

/// Checks, times and ranks GPU programming exercises.
#[derive(Parser)]
#[command(
    name = "runner",
    version,
    after_help = "Exit status: 0 passed; 1 the submission failed; \
                  2 a wrong call, spec or course file; 3 not checked."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalOptions,
}

#[derive(Subcommand)]
enum Command {
    /// List the tasks in an order to learn by, and those that you have passed
    List,
    /// Show a task's statement, signature, example, sizes, tolerance and rules, or a hint
    Show(show::Arguments),
    /// Make starter files in the right folder, or start a task of your own
    New(new::Arguments),
    /// Build and check one submission; writes nothing into the course
    Check(check::command::Arguments),
    /// Compare a task's implementations with each other and with the hardware's ceiling; ranks
    /// nothing
    Bench(bench::command::Arguments),
    /// Run any CUDA program with a `main`, or a Python file, on the GPU or the emulator
    Run(run::Arguments),
    /// Take in a download from Canvas, Moodle or Gradescope, or each student's own repository
    Collect(collect::Arguments),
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
    /// Let the roster's students run `check` and `bench` on this machine, over SSH
    Authorize(authorize::Arguments),
    /// Find near-identical submissions; private, and changes no score
    Similar(similar::Arguments),
    /// Make a course, or adopt an existing repository; never overwrites
    Init(init::Arguments),
    /// Write the course as students may have it, or an autograder for Gradescope
    Handout(handout::Arguments),
    /// Put published results tables into the ledger, Ranks included
    Import(import::Arguments),
    /// Find faults in specs before students do
    Lint(lint::Arguments),
    /// Print the JSON Schema of a spec, for editors
    Schema,
    /// Say what this machine can build and run, and how to fix the rest
    Doctor(doctor::Arguments),
    /// List what the runner has downloaded and built, or free the space
    Cache(cache::Arguments),
    /// Print a script that completes the runner's commands in a shell
    Completions(completions::Arguments),

    // `sshd` starts this one, as `authorize` has told it to.
    #[command(hide = true)]
    Serve(serve::Arguments),
    // The runner starts itself with the hidden commands, to do work in a child process.
    #[command(name = job::SUPERVISE_COMMAND, hide = true)]
    Supervise(job::Job),
    #[command(name = job::JOB_COMMAND, hide = true)]
    Job(job::Job),
    #[command(name = worker::WORKER_COMMAND, hide = true)]
    Worker,
    #[command(name = worker::PROGRAM_HOST_COMMAND, hide = true)]
    HostProgram { library: std::path::PathBuf },
    #[command(name = build::PYTHON_HOST_COMMAND, hide = true)]
    HostPython {
        library: std::path::PathBuf,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    #[command(name = gpu::PROBE_COMMAND, hide = true)]
    Probe,
    #[command(name = gpu::CEILINGS_COMMAND, hide = true)]
    Ceilings,
    #[command(name = gpu::HOLD_COMMAND, hide = true)]
    Hold,
    #[command(name = confine::COMMAND, hide = true)]
    Confine(confine::Policy),
}

/// Runs the command that the process's arguments name, and returns its exit status.
pub fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| exit_with_usage(&error));
    if cli.global.verbose {
        log::start();
    }
    let format = cli.global.format;
    execute(&cli).unwrap_or_else(|error| {
        output::print_error(&error, format);
        Status::from(error.blame).into()
    })
}

fn execute(cli: &Cli) -> Result<ExitCode> {
    let global = &cli.global;
    let exporting_command = match cli.command {
        Command::Report(_) => Some(ExportingCommand::Report),
        Command::Bench(_) => Some(ExportingCommand::Bench),
        Command::Check(_) => Some(ExportingCommand::Check),
        _ => None,
    };
    global.format.require_made_by(exporting_command)?;

    let course = || Course::open(global.course.as_deref());
    let output = match &cli.command {
        Command::Run(arguments) => return run::run(arguments, global),
        Command::Cache(arguments) => cache::run(arguments),
        Command::List => list::run(&course()?),
        Command::Show(arguments) => show::run(&course()?, arguments, global),
        Command::New(arguments) => new::run(&course()?, arguments, global),
        Command::Check(arguments) => check::command::run(&course()?, arguments, global),
        Command::Bench(arguments) => bench::command::run(&course()?, arguments, global),
        Command::Collect(arguments) => collect::run(&course()?, arguments),
        Command::Grade(arguments) => grade::run(&course()?, arguments, global),
        Command::Pr(arguments) => pr::run(arguments, global),
        Command::Report(arguments) => report::run(&course()?, arguments, global.format),
        Command::History(arguments) => history::run(&course()?, arguments, global),
        Command::Roster(arguments) => roster::run(&course()?, arguments),
        Command::Authorize(arguments) => authorize::run(&course()?, arguments, global),
        Command::Similar(arguments) => similar::run(&course()?, arguments),
        Command::Init(arguments) => init::run(arguments, global),
        Command::Handout(arguments) => handout::run(&course()?, arguments),
        Command::Import(arguments) => import::run(&course()?, arguments),
        Command::Lint(arguments) => lint::run(&course()?, arguments, global),
        Command::Schema => schema::run(),
        Command::Doctor(arguments) => doctor::run(&course()?, arguments, global),
        Command::Completions(arguments) => completions::run(&Cli::command(), arguments),
        Command::Serve(arguments) => serve::run(arguments, global),
        Command::Supervise(job) => job.supervise(global),
        Command::Job(job) => job.run(global),
        Command::Worker => {
            worker::child::serve().or_cannot("serve the runner")?;
            Ok(CommandOutput::text_only(String::new()))
        }
        Command::HostProgram { library } => {
            worker::child::host_program(library).or_cannot("run a program of the staff's")?;
            Ok(CommandOutput::text_only(String::new()))
        }
        Command::HostPython { library, command } => {
            match worker::child::run_python(library, command).or_cannot("start Python")? {}
        }
        Command::Probe => reply_to_parent(&gpu::driver::describe()),
        Command::Ceilings => reply_to_parent(&gpu::ceilings::measure()),
        Command::Hold => gpu::driver::stay_open(),
        Command::Confine(policy) => policy.enter(),
    }?;
    Ok(output.print(global.format)?.into())
}

/// The reply stands on a line of its own, after whatever the driver may have printed.
fn reply_to_parent(reply: &impl Serialize) -> Result<CommandOutput> {
    let reply = json::to_value(reply)?;
    Ok(CommandOutput::text_only(format!("\n{reply}\n")))
}

/// Prints the help, the version or what is wrong with the arguments, and exits. A script that asked
/// for JSON gets the error in JSON too.
fn exit_with_usage(error: &clap::Error) -> ! {
    if error.use_stderr() && asks_for_json() {
        let text = error.to_string();
        let first_paragraph = text
            .split_once("\n\n")
            .map_or(text.as_str(), |(first, _)| first);
        let message = first_paragraph.trim_start_matches("error: ");
        output::print_json_error(&Error::caller(message, "see `runner --help`"));
    }
    error.exit()
}

/// Looks at the raw arguments, since they could not be parsed.
fn asks_for_json() -> bool {
    let arguments: Vec<OsString> = env::args_os().collect();
    arguments
        .windows(2)
        .any(|pair| pair == ["--format", "json"] || pair[1] == "--format=json")
}
