//! Runs cases under each of compute-sanitizer's tools.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use super::compute_report::{parse_report, why_incomplete};
use super::selection::sanitized_cases;
use crate::judge::arguments::CallArguments;
use crate::judge::duplicates::merge_finding;
use crate::judge::program::Program;
use crate::judge::test_data::{CALLS_IN_A_CASE, TestData};
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::outcome::faults::judge::{JudgeFault, SanitizerFailure, SanitizerTool};
use crate::outcome::{Finding, Halt, Kind};
use crate::spec::Case;
use crate::worker::{Instrumentation, Worker, WorkerConfig};

/// The tools in the order in which they run. The others are of use only on code that memcheck
/// passes.
const TOOLS: [SanitizerTool; 4] = [
    SanitizerTool::Memcheck,
    SanitizerTool::Racecheck,
    SanitizerTool::Initcheck,
    SanitizerTool::Synccheck,
];
/// A call's time limit is multiplied by this.
const SLOWDOWN: u32 = 10;
/// Only so much of a report is read.
const MAX_REPORT_BYTES: u64 = 1 << 20;

/// Looks for faults in the kernels of one program, on a real GPU.
pub struct ComputeSanitizer<'a> {
    program: &'a Program<'a>,
    test_data: &'a TestData<'a>,
    executable: &'a Path,
    own_files: &'a [&'a Path],
}

impl<'a> ComputeSanitizer<'a> {
    /// `executable` is compute-sanitizer itself, and `own_files` are the submission's sources.
    pub fn new(
        program: &'a Program<'a>,
        test_data: &'a TestData<'a>,
        executable: &'a Path,
        own_files: &'a [&'a Path],
    ) -> Self {
        Self {
            program,
            test_data,
            executable,
            own_files,
        }
    }

    /// What the tools find in those of `cases` that are small enough.
    pub fn run(&self, cases: &[&Case]) -> Result<Vec<Finding>, Halt> {
        let _share = Lock::share_machine(self.test_data.observer())?;
        let cases = sanitized_cases(cases, self.program.entry());
        let mut findings = Vec::new();
        for tool in TOOLS {
            let found = self.run_until_error(tool, &cases)?;
            let has_error = found.iter().any(Finding::is_error);
            for finding in found {
                merge_finding(&mut findings, finding);
            }
            if has_error && tool == SanitizerTool::Memcheck {
                break;
            }
        }
        Ok(findings)
    }

    /// What one tool finds, up to and including the first case in which it finds an error.
    fn run_until_error(&self, tool: SanitizerTool, cases: &[&Case]) -> Result<Vec<Finding>, Halt> {
        let mut findings = Vec::new();
        for case in cases {
            let step = format!("{}, {}", tool.name(), case.label);
            self.test_data.announce(self.program.name(), &step);
            for mut finding in self.run_one_call(tool, case)? {
                finding.case = Some(case.label.clone());
                findings.push(finding);
            }
            if findings.iter().any(Finding::is_error) {
                break;
            }
        }
        Ok(findings)
    }

    /// What one tool finds in one call, in a process of its own.
    fn run_one_call(&self, tool: SanitizerTool, case: &Case) -> Result<Vec<Finding>, Halt> {
        let calls = self.test_data.get(case, CALLS_IN_A_CASE)?;
        let arguments = CallArguments {
            entry: self.program.entry(),
            case,
            data: &calls[0],
            seed: self.test_data.seed(),
            number: 0,
        };
        let folder = folders::scratch_in(&std::env::temp_dir())?;
        let report_path = folder.path().join("report");
        let mut worker = Worker::start(&self.config(tool, &report_path), self.program.entry())?;
        let called = worker.call_and_inspect(&arguments.to_call(), drop);
        worker.dismiss();

        let report = read_report(&report_path);
        let findings = parse_report(tool, &report, self.own_files);
        if !findings.is_empty() {
            return Ok(findings);
        }
        let failure = match called {
            Ok(_) => why_incomplete(&report),
            Err(finding) => match finding.kind() {
                Kind::Machine => return Err(Halt::Found(finding)),
                Kind::Timeout => Some(SanitizerFailure::TimedOut(finding)),
                // Any other failure has shown without the sanitizer too.
                _ => None,
            },
        };
        let Some(failure) = failure else {
            return Ok(Vec::new());
        };
        let fault = JudgeFault::SanitizerUnfinished {
            tool,
            case: case.label.clone(),
            failure,
        };
        Err(Finding::of(fault).into())
    }

    fn config(&self, tool: SanitizerTool, report: &Path) -> WorkerConfig {
        let executable = self.executable.to_owned();
        let report = report.to_owned();
        let start_tool = Arc::new(move || command(&executable, tool, &report));

        let config = self.program.config().clone();
        let call_limit = config.call_limit * SLOWDOWN;
        config
            .with_instrumentation(Instrumentation::ComputeSanitizer(start_tool))
            .with_call_limit(call_limit)
    }
}

fn command(executable: &Path, tool: SanitizerTool, report: &Path) -> Command {
    let mut command = Command::new(executable);
    command.args(["--tool", tool.name()]);
    // The watcher has told of failed calls already.
    command.args(["--report-api-errors=no", "--print-limit=200"]);
    command.args(match tool {
        SanitizerTool::Memcheck => Some("--padding=256"),
        SanitizerTool::Racecheck => Some("--racecheck-report=hazard"),
        SanitizerTool::Initcheck | SanitizerTool::Synccheck => None,
    });
    command.arg("--log-file").arg(report);
    // The sandbox lets nothing connect to a socket.
    command.env(
        "NV_COMPUTE_SANITIZER_LOCAL_CONNECTION_OVERRIDE",
        "named-pipes",
    );
    command
}

/// As much of the report as can be read. A tool that wrote none is found out by its lack of a
/// summary.
fn read_report(path: &Path) -> String {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_REPORT_BYTES).read_to_end(&mut bytes));
    if let Err(error) = read {
        tracing::debug!("cannot read compute-sanitizer's report: {error}");
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::wrapped;

    #[test]
    fn each_tool_gets_its_own_options() {
        let mut text = String::new();
        for tool in TOOLS {
            let command = command(Path::new("compute-sanitizer"), tool, Path::new("report"));
            let arguments: Vec<_> = command
                .get_args()
                .map(|argument| argument.to_str().unwrap())
                .collect();
            text += &(arguments.join(" ") + "\n");
        }
        insta::assert_snapshot!(wrapped(&text), @r"
        --tool memcheck --report-api-errors=no --print-limit=200 --padding=256 --log-file report
        --tool racecheck --report-api-errors=no --print-limit=200 --racecheck-report=hazard
              --log-file report
        --tool initcheck --report-api-errors=no --print-limit=200 --log-file report
        --tool synccheck --report-api-errors=no --print-limit=200 --log-file report
        ");
    }
}
