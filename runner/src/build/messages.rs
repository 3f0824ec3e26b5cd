//! Turns a failed compiler's log into a finding.

use std::path::Path;
use std::time::Duration;

use super::glue::INSTANCES_NAME;
use super::sources::Sources;
use super::warnings::{CompilerWarning, WarningKind};
use super::{headers, text};
use crate::lines::Place;
use crate::machine::process::FinishedProcess;
use crate::outcome::{Finding, Kind};
use crate::spec::Language;

/// The file and line in g++'s `file:3:7: ...` or nvcc's `file(3): ...`.
pub fn location(line: &str) -> Option<(&str, u32)> {
    let line = line
        .trim_start()
        .trim_start_matches("In file included ")
        .trim_start_matches("from ");
    let (file, rest) = line.split_once([':', '('])?;
    let digits = rest.split([':', ')', ',']).next()?;
    Some((file.trim_start_matches("./"), digits.parse().ok()?))
}

/// What follows `error:`, `error #20-D:` or the linker's like.
fn complaint(line: &str) -> Option<&str> {
    // Indented lines quote the source.
    let line = Some(line).filter(|line| !line.starts_with(' '))?;
    if let Some(at) = [
        "undefined reference to",
        "multiple definition of",
        "cannot find -l",
    ]
    .iter()
    .find_map(|phrase| line.find(phrase))
    {
        return Some(&line[at..]);
    }
    let (_, rest) = [
        ": error",
        ": fatal error",
        ": catastrophic error",
        "ptxas error",
        " fatal ",
    ]
    .iter()
    .find_map(|mark| line.split_once(mark))?;
    Some(rest.split_once(':')?.1.trim())
}

fn first_complaint(failed: &FinishedProcess) -> Option<&str> {
    if failed.succeeded() {
        return None;
    }
    failed.log.lines().find_map(complaint)
}

/// As the `#include` spells it.
pub fn missing_header(failed: &FinishedProcess) -> Option<&str> {
    first_complaint(failed)?.strip_suffix(": No such file or directory")
}

/// By its whole path.
pub fn denied_header(failed: &FinishedProcess) -> Option<&str> {
    first_complaint(failed)?.strip_suffix(": Permission denied")
}

/// The file that holds the first error, if it is the machine's or the course's. The submission's have relative names.
pub fn outside_header_at_fault(failed: &FinishedProcess) -> Option<&Path> {
    let (file, _) = location(failed.log.lines().find(|line| complaint(line).is_some())?)?;
    Some(Path::new(file)).filter(|file| file.is_absolute())
}

/// The limit that a compiler was ended for, in words that follow "the compiler".
pub fn excess(finished: &FinishedProcess, time_limit: Duration) -> Option<String> {
    match (finished.excess, finished.status) {
        (Some(excess), _) => Some(excess.to_string()),
        (None, None) => Some(format!(
            "was still running after {} s of processor time",
            time_limit.as_secs_f64()
        )),
        (None, Some(_)) => None,
    }
}

pub fn compile_error(
    finished: &FinishedProcess,
    sources: &Sources,
    time_limit: Duration,
) -> Finding {
    if let Some(excess) = excess(finished, time_limit) {
        return Finding::new(Kind::CompileError, format!("the compiler {excess}"))
            .help("look for a huge array with initial values, a huge unrolled loop or an endless template");
    }
    let lines: Vec<_> = finished.log.lines().collect();
    let (at, message) = lines
        .iter()
        .enumerate()
        .find_map(|(at, line)| Some((at, complaint(line)?)))
        .unwrap_or((0, "the compiler failed"));
    if lines
        .get(at)
        .and_then(|line| location(line))
        .is_some_and(|(file, _)| file == INSTANCES_NAME)
    {
        let signature = &sources.entry.signature;
        return Finding::new(
            Kind::MissingEntry,
            format!(
                "the source does not define the template `{}`",
                signature.function
            ),
        )
        .note(format!("wanted: {}", signature.declaration))
        .help("define it with exactly these parameter types, outside any namespace");
    }
    if let Some(header) = sources
        .needs
        .headers
        .iter()
        .find(|header| message.starts_with(&format!("{header}: No such file")))
    {
        return Finding::new(
            Kind::Unsupported,
            format!("it needs <{header}>, which is not installed"),
        )
        .help("install it, and add its folder to CPATH or to the course's flags");
    }
    let place = own_place(&lines[..lines.len().min(at + 1)], sources);
    let (message, help) = match explained(message, place.as_ref(), sources) {
        Some((message, help)) => (message, help),
        None => (
            message.into(),
            "mend the first error; the others often follow from it".into(),
        ),
    };
    let on_disk = |text: &str| text.replace(&sources.entry.file, &sources.name_on_disk);
    let place = place.map(|place| Place {
        file: on_disk(&place.file),
        ..place
    });
    Finding::new(Kind::CompileError, message)
        .help(help)
        .log(&on_disk(&finished.log))
        .at(place)
}

/// The last in `lines`. So a message about a library's header is put at the submission's line that led there.
fn own_place(lines: &[&str], sources: &Sources) -> Option<Place> {
    let own = |line: &&str| {
        let line = line
            .rsplit_once("' at ")
            .filter(|_| line.contains("inlined from"))
            .map_or(*line, |(_, place)| place);
        let (file, line) =
            location(line).filter(|(file, _)| sources.files.contains_key(Path::new(file)))?;
        Some(Place {
            file: file.into(),
            line,
        })
    };
    lines.iter().rev().find_map(own)
}

/// A message and a next step, for the errors that have a usual cause.
fn explained(message: &str, place: Option<&Place>, sources: &Sources) -> Option<(String, String)> {
    if let Some(line) = place.and_then(|place| sources.line(place))
        && let Some((cause, help)) = text::flaw_in(&line)
    {
        return Some((format!("{message}: {cause}"), help));
    }
    if let Some((name, _)) = message
        .split_once(": No such file")
        .or_else(|| message.split_once(": Permission denied"))
    {
        if sources.stray_links.iter().any(|link| link.ends_with(name)) {
            let help = format!(
                "`{name}` is a link that leads out of the folder: put the file itself there, as `cp -L` does"
            );
            return Some((message.into(), help));
        }
        let reach = "only the standard library, the CUDA toolkit and files in the submission's own folder can be included";
        let is_like_own = name.ends_with(".h") && !name.contains('/');
        let own = if is_like_own {
            format!("the task's header is `{}`; ", sources.entry.header())
        } else {
            String::new()
        };
        return Some((message.into(), own + reach));
    }
    if message.starts_with("undefined reference") {
        let help = "only the task's source file is compiled: define it there, or in a header that it includes";
        return Some((message.into(), help.into()));
    }
    let source = text::to_string(&sources.files[Path::new(&place?.file)]);
    let line = sources.line(place?)?;
    let (name, header) = headers::missing(
        message,
        &line,
        &source,
        sources.entry.language == Language::Cuda,
    )?;
    Some((
        format!("{message}: `{name}` needs <{header}>"),
        format!("add `#include <{header}>` at the top of the file"),
    ))
}

/// Warnings of a value that was never set or never returned, and then of one that was never used.
pub fn warnings(compiled: &FinishedProcess, sources: &Sources) -> Vec<CompilerWarning> {
    const UNSET: [&str; 5] = [
        "used uninitialized",
        "before its value is set",
        "no return statement",
        "reaches end of non-void",
        "missing return",
    ];
    const UNUSED: [&str; 4] = [
        "unused variable",
        "set but not used",
        "set but never used",
        "declared but never referenced",
    ];
    let lines: Vec<_> = compiled.log.lines().collect();
    let doubt = |(at, line): (usize, &&str)| {
        let (_, message) = line.split_once(": warning")?.1.split_once(": ")?;
        let has = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
        let (kind, lines) = match () {
            // Names that start so are a library's own.
            () if has(&UNSET) && !message.starts_with("'__") => {
                (WarningKind::Uninitialised, &lines[..=at])
            }
            () if has(&UNUSED) && message.contains("variable") => {
                (WarningKind::Unused, &lines[at..=at])
            }
            () => return None,
        };
        let Place { file, line } = own_place(lines, sources)?;
        Some(CompilerWarning {
            kind,
            message: message.split(" [-W").next()?.into(),
            file,
            line,
        })
    };
    let mut doubts: Vec<_> = lines.iter().enumerate().filter_map(doubt).collect();
    doubts.sort_by_key(|doubt| doubt.kind != WarningKind::Uninitialised);
    doubts.dedup_by(|one, other| (&one.message, one.line) == (&other.message, other.line));
    doubts.truncate(3);
    doubts
}
