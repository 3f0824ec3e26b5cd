//! Runs cases under compute-sanitizer's tools, and turns what they report into findings.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::{CALLS_IN_A_CASE, Judge, Program, call, call_bytes};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::lines::Place;
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Halt, Kind};
use crate::spec::{Case, Entry, Role};
use crate::worker::{Launch, Scrutiny, Worker};

/// Each with its own options. The others are of use only on code that memcheck passes.
const TOOLS: [(&str, &[&str]); 4] = [
    ("memcheck", &["--padding=256"]),
    ("racecheck", &["--racecheck-report=hazard"]),
    ("initcheck", &[]),
    ("synccheck", &[]),
];
/// The tools make a kernel up to a hundred times slower, so larger cases are left out.
pub(super) const LARGEST_CALL_BYTES: usize = 8 << 20;
const SLOWDOWN: u32 = 10;
const MAX_REPORT_BYTES: u64 = 1 << 20;
const MARK: &str = "========= ";

fn command(program: &Path, (tool, options): (&str, &[&str]), report: &Path) -> Command {
    let mut command = Command::new(program);
    // The watcher has told of failed calls already.
    command
        .args([
            "--tool",
            tool,
            "--report-api-errors=no",
            "--print-limit=200",
        ])
        .args(options)
        .arg("--log-file")
        .arg(report);
    // The sandbox lets nothing connect to a socket.
    command.env(
        "NV_COMPUTE_SANITIZER_LOCAL_CONNECTION_OVERRIDE",
        "named-pipes",
    );
    command
}

pub fn sanitized_cases<'a>(cases: &[&'a Case], entry: &Entry) -> Vec<&'a Case> {
    let counted = || {
        cases
            .iter()
            .copied()
            .filter(|case| case.role == Role::Required || cases.len() == 1)
    };
    let largest = counted()
        .map(|case| call_bytes(entry, case))
        .min()
        .unwrap_or(0)
        .max(LARGEST_CALL_BYTES);
    counted()
        .filter(|case| call_bytes(entry, case) <= largest)
        .collect()
}

impl Judge<'_> {
    /// `files` are the submission's own.
    pub fn sanitize(
        &mut self,
        program: &Program,
        cases: &[&Case],
        sanitizer: &Path,
        files: &[&Path],
    ) -> Result<Vec<Finding>, Halt> {
        let _share = Lock::share_machine(self.observer)?;
        let mut findings: Vec<Finding> = Vec::new();
        for tool in TOOLS {
            for case in sanitized_cases(cases, program.entry) {
                (self.observer)(Event::Working(
                    program.who,
                    &format!("{}, {}", tool.0, case.label),
                ));
                let found = read(
                    tool.0,
                    &self.report(program, case, sanitizer.into(), tool)?,
                    files,
                );
                let has_error = found.iter().any(Finding::is_error);
                found.into_iter().for_each(|new| {
                    super::merge(
                        &mut findings,
                        Finding {
                            case: Some(case.label.clone()),
                            ..new
                        },
                    )
                });
                match tool.0 {
                    "memcheck" if has_error => return Ok(findings),
                    _ if has_error => break,
                    _ => {}
                }
            }
        }
        Ok(findings)
    }

    /// Of one call, in a process of its own. Its output has been judged already.
    fn report(
        &mut self,
        program: &Program,
        case: &Case,
        sanitizer: PathBuf,
        tool: (&'static str, &'static [&'static str]),
    ) -> Result<String, Halt> {
        let (data, folder) = (
            self.values.of(case, CALLS_IN_A_CASE)?,
            folders::scratch_in(&std::env::temp_dir())?,
        );
        let [report, written] = [(); 2].map(|()| folder.path().join("report"));
        let launch = Launch {
            scrutiny: Scrutiny::Sanitizer(Arc::new(move || command(&sanitizer, tool, &written))),
            call_limit: program.launch.call_limit * SLOWDOWN,
            ..program.launch.clone()
        };
        let mut worker = Worker::start(&launch, program.entry)?;
        let called = worker.call(
            &call::call(program.entry, case, &data[0], self.values.seed, 0),
            drop,
        );
        worker.dismiss();
        let mut bytes = Vec::new();
        let _ =
            File::open(report).and_then(|file| file.take(MAX_REPORT_BYTES).read_to_end(&mut bytes));
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let trouble = text.lines().find(|line| {
            line.starts_with(&format!("{MARK}Error: "))
                && !line.contains("hazard")
                && !line.contains("process didn't")
        });
        let reason = match called {
            _ if !read(tool.0, &text, &[]).is_empty() => return Ok(text),
            Err(finding) if finding.kind == Kind::Machine => return Err(Halt::Found(finding)),
            Err(finding) if finding.kind == Kind::Timeout => finding.message,
            Ok(_) if trouble.is_some() || !text.contains("SUMMARY") => {
                trouble.unwrap_or("it gave no report").replace(MARK, "")
            }
            _ => return Ok(text),
        };
        let help = "`--device emulator` makes the same checks";
        Err(Error::machine(
            format!(
                "compute-sanitizer's {} did not finish `{}`: {reason}",
                tool.0, case.label
            ),
            help,
        )
        .into())
    }
}

/// The line of one of `files` that a frame names. A frame may leave out the file's folder, and has one of two forms:
/// `at add(float *)+0x80 in solution.cu:2`, or up to CUDA 12.2 `at 0x80 in /work/solution.cu:2:add(float *)`.
fn place_in(frame: &str, files: &[&Path]) -> Option<Place> {
    let parts: Vec<_> = frame.split(':').collect();
    parts.windows(2).find_map(|pair| {
        let path = pair[0].rsplit(" in ").next()?.trim();
        let file = files
            .iter()
            .find(|file| file.file_name() == Path::new(path).file_name())?;
        let line = pair[1].split(' ').next()?.parse().ok()?;
        Some(Place {
            file: file.display().to_string(),
            line,
        })
    })
}

fn finding(tool: &str, headline: &str, details: &[&str], files: &[&Path]) -> Option<Finding> {
    let on_device = || {
        details
            .iter()
            .copied()
            .take_while(|line| !line.starts_with("Saved host"))
    };
    let own_line = on_device().find_map(|line| place_in(line, files));
    let has = |word: &str| headline.contains(word);
    let (kind, is_error, help) = match tool {
        "racecheck" if has("hazard detected") => (
            Kind::Race,
            headline.to_lowercase().starts_with("error"),
            "put `__syncthreads()` between the two accesses, or `__syncwarp()` if one warp makes both",
        ),
        // Libraries read and copy such values without using them.
        "initcheck" if has("Uninitialized") || has("Host API memory access") => (
            Kind::Uninitialised,
            own_line.is_some(),
            "write it before reading it: cudaMalloc does not clear memory",
        ),
        "synccheck" if has("error detected") => (
            Kind::Race,
            true,
            "every thread that a barrier or a mask names must reach it",
        ),
        "memcheck" if has("Invalid") || has("Out-of-range") || has("Misaligned") => (
            Kind::OutOfBounds,
            true,
            "compare each index with the size before using it",
        ),
        "memcheck" if on_device().any(|line| line.starts_with("at ")) => {
            (Kind::Crash, true, "start from that line")
        }
        _ => return None,
    };
    let severities = ["Error: ", "ERROR: ", "Warning: ", "WARNING: "];
    let headline = severities
        .iter()
        .find_map(|severity| headline.strip_prefix(severity))
        .unwrap_or(headline);
    let headline = headline.trim_end_matches([' ', ':']);
    let place = own_line.or_else(|| details.iter().find_map(|line| place_in(line, files)));
    let finding = on_device()
        .take(4)
        .fold(
            Finding::new(kind, format!("{tool}: {headline}")),
            Finding::note,
        )
        .help(help)
        .at(place);
    Some(if is_error { finding } else { finding.warning() })
}

/// A report has a headline for each thread that went wrong, with indented details. One is kept for each line of source.
fn read(tool: &str, report: &str, files: &[&Path]) -> Vec<Finding> {
    let lines: Vec<_> = report
        .lines()
        .filter_map(|line| line.strip_prefix(MARK))
        .collect();
    let mut findings = Vec::new();
    for entry in lines.chunk_by(|_, next| next.starts_with(' ')) {
        let details: Vec<_> = entry[1..].iter().map(|line| line.trim()).collect();
        finding(tool, entry[0], &details, files)
            .into_iter()
            .for_each(|new| super::merge(&mut findings, new));
    }
    findings.truncate(4);
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the report's one finding is an error, and its line.
    fn read_one(tool: &str, lines: &[&str]) -> (bool, Option<u32>) {
        let report: String = lines.iter().map(|line| format!("{MARK}{line}\n")).collect();
        let findings = read(tool, &report, &[Path::new("my kernels/solution.cu")]);
        assert_eq!(findings.len(), 1, "{report}");
        (findings[0].is_error(), findings[0].line)
    }

    #[test]
    fn an_unset_value_in_the_students_own_line_is_an_error_in_either_form_of_frame() {
        let headline = "Uninitialized __global__ memory read of size 4 bytes";
        for frame in [
            "    at add(float *)+0x80 in solution.cu:3",
            "    at 0x80 in solution.cu:3:kernel()",
            "    at 0x80 in /work in progress/solution.cu:3:void ns::add<std::byte>(const float *, int)",
            "    Device Frame:/work/solution.cu:3:ns::add(float *) [0x80]",
            "    Device Frame: ns::add(float *)+0x80 in solution.cu:3",
        ] {
            assert_eq!(
                read_one("initcheck", &[headline, frame]),
                (true, Some(3)),
                "{frame}"
            );
        }
        let in_a_library = "    at 0x80 in /cuda/include/cub/not_solution.cu:3:cub::load()";
        assert_eq!(
            read_one("initcheck", &[headline, in_a_library]),
            (false, None)
        );
    }

    #[test]
    fn a_race_keeps_its_severity_and_its_line_in_older_reports() {
        let access = "    Write Thread (0,0,0) at 0x70 in /work/solution.cu:5:sum(float *)";
        for (severity, is_error) in [
            ("Error:", true),
            ("ERROR:", true),
            ("Warning: (Warp Level Programming)", false),
        ] {
            let headline = format!(
                "{severity} Potential RAW hazard detected at __shared__ 0x0 in block (0,0,0) :"
            );
            assert_eq!(
                read_one("racecheck", &[&headline, access]),
                (is_error, Some(5))
            );
        }
    }
}
