//! Reads the reports of compute-sanitizer's tools.
//!
//! A report has an entry for each thread that went wrong: a headline, and indented details that
//! end with a stack trace.

use std::path::Path;

use crate::judge::duplicates::merge_finding;
use crate::lines::Place;
use crate::outcome::Finding;
use crate::outcome::faults::judge::{
    JudgeFault, SanitizerEntry, SanitizerFailure, SanitizerProblem, SanitizerTool,
};

/// How each line of a report starts.
const LINE_PREFIX: &str = "========= ";
/// What a headline may start with, in one release or another.
const SEVERITY_PREFIXES: [&str; 4] = ["Error: ", "ERROR: ", "Warning: ", "WARNING: "];
/// The most findings that are taken from one report.
const MOST_FINDINGS: usize = 4;
/// The most lines of an entry's details that its finding quotes.
const MOST_DETAILS: usize = 4;

/// The findings in a report of `tool`, one for each line of source. `own_files` are the
/// submission's sources.
pub fn parse_report(tool: SanitizerTool, report: &str, own_files: &[&Path]) -> Vec<Finding> {
    let lines: Vec<&str> = report
        .lines()
        .filter_map(|line| line.strip_prefix(LINE_PREFIX))
        .collect();
    let mut findings = Vec::new();
    for lines in lines.chunk_by(|_, next| next.starts_with(' ')) {
        let entry = ReportEntry {
            headline: lines[0],
            details: lines[1..].iter().map(|line| line.trim()).collect(),
        };
        if let Some(finding) = entry.to_finding(tool, own_files) {
            merge_finding(&mut findings, finding);
        }
    }
    findings.truncate(MOST_FINDINGS);
    findings
}

/// Why a report with no findings does not show that the code is sound, if it does not.
pub fn why_incomplete(report: &str) -> Option<SanitizerFailure> {
    if let Some(line) = report.lines().find(|line| is_error_of_tool(line)) {
        return Some(SanitizerFailure::Complained(line.replace(LINE_PREFIX, "")));
    }
    if report.contains("SUMMARY") {
        None
    } else {
        Some(SanitizerFailure::NoReport)
    }
}

/// Whether the line says that the tool itself failed, and not the program under it.
fn is_error_of_tool(line: &str) -> bool {
    let text = line.strip_prefix(LINE_PREFIX);
    text.is_some_and(|text| text.starts_with("Error: "))
        && !line.contains("hazard")
        && !line.contains("process didn't")
}

/// One entry of a report.
struct ReportEntry<'a> {
    headline: &'a str,
    details: Vec<&'a str>,
}

impl ReportEntry<'_> {
    /// It returns `None` for an entry that tells of no fault, such as the summary.
    fn to_finding(&self, tool: SanitizerTool, own_files: &[&Path]) -> Option<Finding> {
        let problem = self.problem(tool)?;
        let on_device = self.details_on_device();
        let own_line_on_device = first_place(on_device, own_files);
        let is_error = match problem {
            SanitizerProblem::Hazard => self.headline.to_lowercase().starts_with("error"),
            // Libraries read and copy such values without using them.
            SanitizerProblem::UninitialisedRead => own_line_on_device.is_some(),
            _ => true,
        };

        let quoted = on_device.iter().take(MOST_DETAILS);
        let fault = JudgeFault::Sanitizer(SanitizerEntry {
            tool,
            problem,
            headline: self.bare_headline().to_owned(),
            details: quoted.map(|line| (*line).to_owned()).collect(),
        });
        let place = own_line_on_device.or_else(|| first_place(&self.details, own_files));
        let finding = Finding::of(fault).at(place);
        Some(if is_error { finding } else { finding.warning() })
    }

    fn problem(&self, tool: SanitizerTool) -> Option<SanitizerProblem> {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| self.headline.contains(phrase));
        let names_instruction = self
            .details_on_device()
            .iter()
            .any(|line| line.starts_with("at "));
        match tool {
            SanitizerTool::Racecheck if says(&["hazard detected"]) => {
                Some(SanitizerProblem::Hazard)
            }
            SanitizerTool::Initcheck if says(&["Uninitialized", "Host API memory access"]) => {
                Some(SanitizerProblem::UninitialisedRead)
            }
            SanitizerTool::Synccheck if says(&["error detected"]) => {
                Some(SanitizerProblem::MisusedBarrier)
            }
            SanitizerTool::Memcheck if says(&["Invalid", "Out-of-range", "Misaligned"]) => {
                Some(SanitizerProblem::InvalidAccess)
            }
            SanitizerTool::Memcheck if names_instruction => Some(SanitizerProblem::KernelError),
            _ => None,
        }
    }

    /// The details that come before the host's stack trace.
    fn details_on_device(&self) -> &[&str] {
        let mut lines = self.details.iter();
        let host_trace = lines.position(|line| line.starts_with("Saved host"));
        &self.details[..host_trace.unwrap_or(self.details.len())]
    }

    /// The headline without its severity, and without the colon that leads to the details.
    fn bare_headline(&self) -> &str {
        let mut prefixes = SEVERITY_PREFIXES.iter();
        let stripped = prefixes.find_map(|prefix| self.headline.strip_prefix(prefix));
        let headline = stripped.unwrap_or(self.headline);
        headline.trim_end_matches([' ', ':'])
    }
}

fn first_place(lines: &[&str], own_files: &[&Path]) -> Option<Place> {
    lines.iter().find_map(|line| place_in(line, own_files))
}

/// The line of one of `own_files` that a frame of a stack trace names.
///
/// A frame may leave out the file's folder, and has one of two forms:
///
/// - `at add(float *)+0x80 in solution.cu:2`
/// - `at 0x80 in /scratch/solution.cu:2:add(float *)`, up to CUDA 12.2
fn place_in(frame: &str, own_files: &[&Path]) -> Option<Place> {
    let parts: Vec<&str> = frame.split(':').collect();
    let mut around_colons = parts.windows(2);
    around_colons.find_map(|pair| place_around_colon(pair[0], pair[1], own_files))
}

/// The place, if `before` ends with one of `own_files` and `after` starts with a number.
fn place_around_colon(before: &str, after: &str, own_files: &[&Path]) -> Option<Place> {
    let path = Path::new(before.rsplit(" in ").next()?.trim());
    let mut own_files = own_files.iter();
    let file = own_files.find(|file| file.file_name() == path.file_name())?;
    let line = after.split(' ').next()?.parse().ok()?;
    Some(Place {
        file: file.display().to_string(),
        line,
    })
}

#[cfg(test)]
mod tests {
    use super::SanitizerTool::{Initcheck, Memcheck, Racecheck, Synccheck};
    use super::*;
    use crate::judge::testing::told;
    use crate::outcome::Kind;

    const UNSET: &str = "Uninitialized __global__ memory read of size 4 bytes";
    const FRAME: &str = "    at add(float *)+0x80 in solution.cu:3";

    fn report(lines: &[&str]) -> String {
        let marked = lines.iter().map(|line| format!("{LINE_PREFIX}{line}\n"));
        marked.collect()
    }

    fn findings(tool: SanitizerTool, lines: &[&str]) -> Vec<Finding> {
        parse_report(tool, &report(lines), &[Path::new("my kernels/solution.cu")])
    }

    #[track_caller]
    fn only_finding(tool: SanitizerTool, lines: &[&str]) -> Finding {
        let mut findings = findings(tool, lines);
        assert_eq!(findings.len(), 1, "{lines:?}");
        findings.remove(0)
    }

    #[test]
    fn an_unset_value_in_the_students_own_line_is_an_error_in_either_form_of_frame() {
        for frame in [
            FRAME,
            "    at 0x80 in solution.cu:3:kernel()",
            "    at 0x80 in /work in progress/solution.cu:3:void ns::add<std::byte>(float *, int)",
            "    Device Frame:/scratch/solution.cu:3:ns::add(float *) [0x80]",
            "    Device Frame: ns::add(float *)+0x80 in solution.cu:3",
        ] {
            let finding = only_finding(Initcheck, &[UNSET, frame]);
            assert!(finding.is_error(), "{frame}");
            assert_eq!(finding.line, Some(3), "{frame}");
        }
    }

    #[test]
    fn an_unset_value_in_a_library_is_a_warning_at_the_line_that_called_it() {
        let in_library = "    at 0x80 in /cuda/include/cub/not_solution.cu:3:cub::load()";
        let finding = only_finding(Initcheck, &[UNSET, in_library]);
        assert!(!finding.is_error());
        assert_eq!(finding.line, None);

        let host_trace = "    Saved host backtrace up to driver entry point";
        let caller = "    Host Frame: solve in solution.cu:9";
        let finding = only_finding(Initcheck, &[UNSET, in_library, host_trace, caller]);
        assert!(!finding.is_error());
        assert_eq!(finding.line, Some(9));
    }

    #[test]
    fn a_race_keeps_its_severity_and_its_line_in_older_reports() {
        let access = "    Write Thread (0,0,0) at 0x70 in /scratch/solution.cu:5:sum(float *)";
        for (severity, is_error) in [
            ("Error:", true),
            ("ERROR:", true),
            ("Warning: (Warp Level Programming)", false),
        ] {
            let headline = format!(
                "{severity} Potential RAW hazard detected at __shared__ 0x0 in block (0,0,0) :"
            );
            let finding = only_finding(Racecheck, &[&headline, access]);
            assert_eq!(finding.is_error(), is_error, "{severity}");
            assert_eq!(finding.line, Some(5), "{severity}");
        }
    }

    #[test]
    fn each_tool_has_its_kinds() {
        for (tool, headline, kind) in [
            (
                Memcheck,
                "Invalid __global__ write of size 4 bytes",
                Some(Kind::OutOfBounds),
            ),
            (Memcheck, "Illegal instruction", Some(Kind::Crash)),
            (
                Synccheck,
                "Barrier error detected. Divergent thread(s)",
                Some(Kind::Race),
            ),
            (Initcheck, UNSET, Some(Kind::Uninitialised)),
            (Racecheck, UNSET, None),
        ] {
            let found = findings(tool, &[headline, FRAME]);
            assert_eq!(found.first().map(Finding::kind), kind, "{headline}");
        }
    }

    #[test]
    fn many_threads_at_one_line_make_one_finding() {
        let headline = "Invalid __global__ write of size 4 bytes:";
        let lines = [
            "COMPUTE-SANITIZER",
            headline,
            FRAME,
            "    by thread (1,0,0)",
            "    Saved host backtrace",
            headline,
            FRAME,
            "    by thread (2,0,0)",
            "ERROR SUMMARY: 2 errors",
        ];
        assert_eq!(
            told(&only_finding(Memcheck, &lines)),
            "line 3: memcheck: Invalid __global__ write of size 4 bytes \
             | at add(float *)+0x80 in solution.cu:3 | by thread (1,0,0)"
        );
    }

    #[test]
    fn a_report_is_complete_if_it_has_a_summary_and_the_tool_did_not_complain() {
        let summary = "ERROR SUMMARY: 0 errors";
        let complaint = "Error: Device not supported";
        let complained = SanitizerFailure::Complained(complaint.to_owned());
        for (lines, failure) in [
            (vec![summary], None),
            (
                vec!["Error: process didn't terminate successfully", summary],
                None,
            ),
            (vec![complaint, summary], Some(complained)),
            (vec![], Some(SanitizerFailure::NoReport)),
        ] {
            assert_eq!(why_incomplete(&report(&lines)), failure, "{lines:?}");
        }
    }
}
