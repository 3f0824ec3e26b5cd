//! Tests of what a student is told of a compiler's log and of an object's symbols.

use super::compile_error::{self, LogDiagnosis};
use super::standard_headers::HeaderSet;
use super::{missing_entry, warnings};
use crate::build::sources::Sources;
use crate::build::symbols::Symbols;
use crate::build::toolchain::trial_task;
use crate::outcome::Finding;
use crate::report::faults::describe;
use crate::spec::Task;

/// Each case has a line `=== TITLE`; a line `--- FILE` and the source; and a line `--- failed` or
/// `--- succeeded` and the log, as the compiler printed it under `LC_ALL=C`.
const RECORDED: &str = include_str!("recorded.txt");

/// One run of a compiler on a source for the trial task.
struct RecordedBuild<'t> {
    title: &'static str,
    sources: Sources<'t>,
    has_failed: bool,
    log: &'static str,
}

fn recorded_builds(task: &Task) -> Vec<RecordedBuild<'_>> {
    let mut builds = Vec::new();
    for case in RECORDED.split("=== ").skip(1) {
        let sections: Vec<_> = case.split("\n--- ").collect();
        let (file, source) = sections[1].split_once('\n').unwrap();
        let (result, log) = sections[2].split_once('\n').unwrap();
        let entry = task.entries.iter().find(|entry| entry.file == file);
        builds.push(RecordedBuild {
            title: sections[0],
            sources: Sources::of_text(entry.unwrap(), source),
            has_failed: result == "failed",
            log,
        });
    }
    builds
}

fn finding_for(log: &str, sources: &Sources) -> Finding {
    let headers = if sources.entry.file.ends_with(".cu") {
        HeaderSet::HostAndCuda
    } else {
        HeaderSet::Host
    };
    match compile_error::diagnose(log, sources, headers) {
        LogDiagnosis::Certain(fault) => Finding::of(fault),
        LogDiagnosis::Refused { error, place } => {
            compile_error::finding(error, place, log, sources)
        }
    }
}

/// A finding as a paragraph of a snapshot.
pub fn show(title: &str, finding: &Finding) -> String {
    let words = describe(finding);
    let mut lines = vec![
        format!("# {title}"),
        format!(
            "{:?} {:?}: {}",
            finding.severity,
            finding.kind(),
            words.message
        ),
    ];
    if let (Some(file), Some(line)) = (&finding.file, finding.line) {
        lines.push(format!("at: {file}:{line}"));
    }
    lines.extend(words.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(words.help.map(|help| format!("help: {help}")));
    lines.join("\n") + "\n\n"
}

#[test]
fn recorded_errors_are_diagnosed() {
    let task = trial_task().unwrap();
    let mut report = String::new();
    for build in recorded_builds(&task) {
        if build.has_failed {
            report += &show(build.title, &finding_for(build.log, &build.sources));
        }
    }
    insta::assert_snapshot!("compile_errors", report);
}

#[test]
fn recorded_warnings_are_put_in_order_of_their_importance() {
    let task = trial_task().unwrap();
    let mut report = String::new();
    for build in recorded_builds(&task) {
        if build.has_failed {
            continue;
        }
        report += &format!("# {}\n", build.title);
        for warning in warnings::find(build.log, &build.sources) {
            let place = format!("{}:{}", warning.file, warning.line);
            report += &format!("{:?} at {place}: {}\n", warning.kind, warning.message);
        }
    }
    insta::assert_snapshot!("warnings", report);
}

#[test]
fn an_error_is_shown_under_the_sources_own_name() {
    let task = trial_task().unwrap();
    let mut sources = Sources::of_text(&task.entries[0], "oops");
    sources.name_on_disk = "mine.cpp".into();

    let finding = finding_for("trial.cpp:1:1: error: oops\n", &sources);
    assert_eq!(finding.file.as_deref(), Some("mine.cpp"));
    assert_eq!(finding.log.as_deref(), Some("mine.cpp:1:1: error: oops"));
}

#[test]
fn some_errors_are_no_compile_errors() {
    let task = trial_task().unwrap();
    let mut sources = Sources::of_text(&task.entries[0], "");
    sources.needs.headers.push("cblas.h".into());

    let mut report = String::new();
    for (title, log) in [
        (
            "a header that the implementation says it needs",
            "trial.cpp:1:10: fatal error: cblas.h: No such file or directory",
        ),
        (
            "a template that the glue cannot instantiate",
            "runner_instances.h:4:76: error: 'Twice' was not declared in this scope",
        ),
        ("a log with no error that can be read", "Aborted"),
    ] {
        report += &show(title, &finding_for(log, &sources));
    }
    insta::assert_snapshot!("other_errors", report);
}

#[test]
fn a_missing_entry_point_is_compared_with_what_is_there() {
    const WANTED: &str = "Twice(std::vector<float> const&)";
    const KERNEL: [&str; 2] = [
        "TwiceKernel(float*)",
        "__device_stub__Z11TwiceKernelPf(float*)",
    ];

    let task = trial_task().unwrap();
    let diagnose = |wanted: &str, defined: &[&str]| {
        let source = Symbols {
            functions: defined.iter().map(ToString::to_string).collect(),
            undefined: Vec::new(),
        };
        let glue = Symbols {
            functions: Vec::new(),
            undefined: vec!["memcpy".into(), wanted.into()],
        };
        missing_entry::diagnose(&source, &glue, &task.entries[0].signature)
    };
    assert_eq!(diagnose(WANTED, &[WANTED]), None);

    let table: [(&str, &str, &[&str]); 8] = [
        ("nothing", WANTED, &[]),
        ("other functions", WANTED, &["main", "helper(int)"]),
        ("only a kernel", WANTED, &KERNEL),
        ("a near name", WANTED, &["main", "twice(float)"]),
        ("a namespace", WANTED, &["Twine(int)", "lab::Twice(float)"]),
        ("other parameters", WANTED, &["Twice(std::vector<float>)"]),
        ("C linkage", WANTED, &["Twice"]),
        ("C++ linkage", "Twice", &[WANTED]),
    ];
    let mut report = String::new();
    for (title, wanted, defined) in table {
        report += &show(title, &Finding::of(diagnose(wanted, defined).unwrap()));
    }
    insta::assert_snapshot!("missing_entries", report);
}
