//! `runner run`: builds and runs a CUDA program that has a `main`, or runs a Python file.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::mem;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::format::Format;
use super::global::GlobalOptions;
use super::output::{self, CommandOutput, Status};
use super::progress::Progress;
use crate::build::ProgramRequest;
use crate::course::Course;

use crate::error::{IoContext, Result};
use crate::events::Event;
use crate::grading::{self, ProgramOutcome, RunRequest};
use crate::ledger::StoredFinding;
use crate::outcome::Device;
use crate::report::json::FindingJson;
use crate::report::{self, stored};
use crate::verdict::Verdict;

/// The first line of progress comes after this long, and each later one after twice the last wait.
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Of a silence between launches only this much counts. The rest may be a wait for input.
const LONGEST_SILENCE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: the program's own, unless that is 0 and an error was found \
    (1). 1 also if it does not build or the emulator stops it; 2 a wrong call; 3 the emulator or \
    the machine lacks something."
)]
pub struct Arguments {
    /// The program's sources: `.cu`, `.cpp` or `.c`, or else one `.py`
    #[arg(value_name = "FILE", required = true)]
    sources: Vec<PathBuf>,

    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,

    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    macros: Vec<String>,

    /// Link a library; CUDA's own need no flag
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<String>,

    /// Give nvcc another option, as in `--nvcc=--use_fast_math`
    #[arg(long = "nvcc", value_name = "OPTION", allow_hyphen_values = true)]
    nvcc_options: Vec<String>,

    /// The program's own arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

#[derive(Serialize)]
struct RunDocument<'a> {
    device: Device,
    /// The program's own exit status.
    status: Option<i32>,
    stdout: String,
    stderr: String,
    findings: Vec<FindingJson<'a>>,
}

/// Runs the program, and then prints the findings to standard error. With `--format json`, one
/// document holds both those and what the program printed.
pub fn run(arguments: &Arguments, global: &GlobalOptions) -> Result<ExitCode> {
    if global.format != Format::Json {
        let outcome = arguments.run(global, &io::stdout(), &io::stderr())?;
        output::print_to_stderr(&report::run::findings(&stored_findings(&outcome)));
        return Ok(exit_status(&outcome).into());
    }

    let action = "keep what the program prints";
    let stdout = tempfile::tempfile().or_cannot(action)?;
    let stderr = tempfile::tempfile().or_cannot(action)?;
    let outcome = arguments.run(global, &stdout, &stderr)?;
    let findings = stored_findings(&outcome);
    let document = RunDocument {
        device: outcome.device,
        status: outcome.status,
        stdout: text_of(stdout).or_cannot(action)?,
        stderr: text_of(stderr).or_cannot(action)?,
        findings: findings.iter().map(FindingJson::from).collect(),
    };
    CommandOutput::new(String::new(), &document)?.print(Format::Json)?;
    Ok(exit_status(&outcome).into())
}

impl Arguments {
    fn run(
        &self,
        global: &GlobalOptions,
        stdout: &impl AsFd,
        stderr: &impl AsFd,
    ) -> Result<ProgramOutcome> {
        // A course, if there is one, chooses the emulated card and adds its flags.
        let course = Course::open(global.course.as_deref())?;
        // A bar that redraws itself would overwrite the program's own text.
        let progress = Progress::without_bar();
        let observer = |event: Event| progress.observe(event);
        let context = global.context(&course, None, &observer)?;

        let stdin = io::stdin();
        let mut flags = self.nvcc_options.clone();
        flags.extend(self.libraries.iter().map(|name| format!("-l{name}")));
        let request = RunRequest {
            program: ProgramRequest {
                sources: &self.sources,
                include_folders: &self.include_folders,
                macros: &self.macros,
                flags: &flags,
            },
            arguments: &self.arguments,
            streams: [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()],
        };

        let mut pace = ProgressPace::new();
        let mut last_heartbeat = Instant::now();
        grading::run_program(&context, &request, &mut |launch| {
            let silence = mem::replace(&mut last_heartbeat, Instant::now()).elapsed();
            if pace.is_line_due(launch.map(|launch| launch.number), silence) {
                output::print_to_stderr(&report::run::progress(launch, pace.emulated));
            }
        })
    }
}

/// Decides when a line of progress is printed.
struct ProgressPace {
    /// How long the emulator has worked.
    emulated: Duration,
    next_line: Duration,
    wait: Duration,
    /// The number of the launch at the last heartbeat.
    last_launch: Option<u64>,
}

impl ProgressPace {
    fn new() -> Self {
        Self {
            emulated: Duration::ZERO,
            next_line: FIRST_WAIT,
            wait: FIRST_WAIT,
            last_launch: None,
        }
    }

    /// Takes a heartbeat that came in the launch with this number, after so long a `silence`.
    fn is_line_due(&mut self, launch: Option<u64>, silence: Duration) -> bool {
        if launch.is_some() && launch == self.last_launch {
            self.emulated += silence;
        } else {
            self.emulated += silence.min(LONGEST_SILENCE);
        }
        self.last_launch = launch;
        if self.emulated < self.next_line {
            return false;
        }
        self.wait = LONGEST_WAIT.min(2 * self.wait);
        self.next_line = self.emulated + self.wait;
        true
    }
}

fn stored_findings(outcome: &ProgramOutcome) -> Vec<StoredFinding> {
    outcome.findings.iter().map(stored::store_finding).collect()
}

/// A program's own failure is passed on. Otherwise the findings decide, as they do for `check`.
fn exit_status(outcome: &ProgramOutcome) -> u8 {
    if let Some(own @ 1..) = outcome.status {
        return own as u8;
    }
    let status = match Verdict::of(&outcome.findings) {
        Verdict::Passed => Status::Passed,
        Verdict::NotChecked => Status::NotChecked,
        _ => Status::Failed,
    };
    status as u8
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_progress_come_ever_more_rarely() {
        let mut pace = ProgressPace::new();
        let due = (0..=120).filter(|&second| {
            let silence = Duration::from_secs(u64::from(second > 0));
            pace.is_line_due(Some(1), silence)
        });
        assert_eq!(Vec::from_iter(due), [2, 6, 14, 30, 60, 90, 120]);
    }

    #[test]
    fn a_wait_for_input_draws_no_line_of_progress() {
        assert!(!ProgressPace::new().is_line_due(Some(1), Duration::from_secs(600)));
    }
}
