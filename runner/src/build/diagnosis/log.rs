//! The grammar of the messages of g++, nvcc and the linker.

use std::path::Path;
use std::time::Duration;

use crate::build::sources::Sources;
use crate::lines::Place;
use crate::machine::process::FinishedProcess;
use crate::outcome::faults::build::CompilerLimit;

/// The linker's errors start with these, and have no mark before them.
const LINKER_ERRORS: [&str; 3] = [
    "undefined reference to",
    "multiple definition of",
    "cannot find -l",
];

/// What makes a line an error of a compiler's. Its message follows the next colon.
const ERROR_MARKS: [&str; 5] = [
    ": error",
    ": fatal error",
    ": catastrophic error",
    "ptxas error",
    " fatal ",
];

/// An error in a log.
pub struct LoggedError<'l> {
    /// The index of the error's line in the log.
    pub index: usize,
    /// The tool's words, without the location and the word "error".
    pub message: &'l str,
    /// The file and the line that the error starts with, if it has any.
    pub place: Option<Place>,
}

/// The first line of `log` that reports an error.
pub fn first_error(log: &str) -> Option<LoggedError<'_>> {
    errors(log).next()
}

/// Each line of `log` that reports an error.
pub fn errors(log: &str) -> impl Iterator<Item = LoggedError<'_>> {
    log.lines().enumerate().filter_map(|(index, line)| {
        Some(LoggedError {
            index,
            message: error_message(line)?,
            place: place_in(line),
        })
    })
}

/// The symbols that a linker's `log` says are undefined, as it spells them.
pub fn undefined_symbols(log: &str) -> impl Iterator<Item = &str> {
    let symbols = errors(log).filter_map(|error| error.message.strip_prefix(LINKER_ERRORS[0]));
    symbols.map(|quoted| quoted.trim().trim_matches(['`', '\'']))
}

/// The header that a failed compiler did not find, as the `#include` spells it.
pub fn missing_header(finished: &FinishedProcess) -> Option<&str> {
    reason_for_failure(finished)?.strip_suffix(": No such file or directory")
}

/// The path of the header that a failed compiler was not allowed to read.
pub fn denied_header(finished: &FinishedProcess) -> Option<&str> {
    reason_for_failure(finished)?.strip_suffix(": Permission denied")
}

/// The file that holds the first error, if it is the machine's or the course's. The submission's
/// own files have relative names.
pub fn outside_header_at_fault(log: &str) -> Option<String> {
    let file = first_error(log)?.place?.file;
    if Path::new(&file).is_relative() {
        return None;
    }
    Some(file)
}

/// The limit for which a compiler was killed, if it was.
pub fn exceeded_limit(finished: &FinishedProcess, time_limit: Duration) -> Option<CompilerLimit> {
    if let Some(limit) = finished.exceeded_limit {
        return Some(CompilerLimit::Quota(limit));
    }
    if finished.status.is_none() {
        return Some(CompilerLimit::ProcessorTime(time_limit));
    }
    None
}

/// The last place that `lines` name in the submission's own files. The lines before a message say
/// how the compiler got there, so one about a library's header is put at the line that led to it.
pub fn last_own_place(lines: &[&str], sources: &Sources) -> Option<Place> {
    lines
        .iter()
        .rev()
        .filter_map(|line| place_in(from_call_site(line)))
        .find(|place| sources.files.contains_key(Path::new(&place.file)))
}

/// The file and the line in g++'s `file:3:7: ...` or nvcc's `file(3): ...`.
pub fn place_in(line: &str) -> Option<Place> {
    let line = line
        .trim_start()
        .trim_start_matches("In file included ")
        .trim_start_matches("from ");
    let (file, rest) = line.split_once([':', '('])?;
    let digits = rest.split([':', ')', ',']).next()?;
    Some(Place::new(
        file.trim_start_matches("./"),
        digits.parse().ok()?,
    ))
}

/// Cuts g++'s `inlined from 'f()' at file:3:7` down to its place. Other lines stay as they are.
fn from_call_site(line: &str) -> &str {
    match line.rsplit_once("' at ") {
        Some((_, call_site)) if line.contains("inlined from") => call_site,
        _ => line,
    }
}

fn reason_for_failure(finished: &FinishedProcess) -> Option<&str> {
    if finished.succeeded() {
        return None;
    }
    Some(first_error(&finished.log)?.message)
}

/// What follows `error:` or `error #20-D:` in a line, or the linker's error in it.
fn error_message(line: &str) -> Option<&str> {
    // Indented lines quote the source.
    if line.starts_with(' ') {
        return None;
    }
    if let Some(start) = LINKER_ERRORS.iter().find_map(|error| line.find(error)) {
        return Some(&line[start..]);
    }
    let (_, after_mark) = ERROR_MARKS.iter().find_map(|mark| line.split_once(mark))?;
    let (_, message) = after_mark.split_once(':')?;
    Some(message.trim())
}
