//! Turns the log of a failed compiler or linker into a fault of the submission.

use std::path::Path;

use super::standard_headers::{self, HeaderSet};
use super::{log, lookalikes, missing_entry};
use crate::build::glue::INSTANCES_HEADER;
use crate::build::sources::{Sources, text};
use crate::lines::Place;
use crate::outcome::Finding;
use crate::outcome::faults::build::{BuildFault, CompileError, CompileErrorCause, EntryMismatch};
use crate::spec::StaffFile;

/// What a failed build's log says, taken at its word.
pub enum LogDiagnosis {
    /// The compiler refused the source. The machine may yet turn out to be the cause.
    Refused {
        error: CompileError,
        /// The submission's line that led to the error.
        place: Option<Place>,
    },
    /// The log leaves no doubt about this fault, and the student need not see the log.
    Certain(BuildFault),
}

/// Diagnoses the first error in the `log` of a build of `sources`.
pub fn diagnose(log: &str, sources: &Sources, headers: HeaderSet) -> LogDiagnosis {
    let first_error = log::first_error(log);
    let message = first_error.as_ref().map(|error| error.message);

    // A log with no error that can be recognised is judged by its first line.
    let index = first_error.map_or(0, |error| error.index);
    let lines_to_error: Vec<_> = log.lines().take(index + 1).collect();

    let error_place = lines_to_error.last().and_then(|line| log::place_in(line));
    if error_place
        .as_ref()
        .is_some_and(|place| place.file == INSTANCES_HEADER)
    {
        let fault = missing_entry::fault(&sources.entry.signature, EntryMismatch::NoTemplate);
        return LogDiagnosis::Certain(fault);
    }
    if let Some(header) = message.and_then(|message| required_header(message, sources)) {
        return LogDiagnosis::Certain(BuildFault::RequiredHeaderMissing { header });
    }

    let in_staff_file = error_place.and_then(|place| cause_in_staff_file(place, sources));
    let place = log::last_own_place(&lines_to_error, sources);
    let error = CompileError {
        message: message.map(String::from),
        cause: in_staff_file.or_else(|| usual_cause(message, place.as_ref(), sources, headers)),
        windows_spelling: None,
        edited_copies: sources.edited_copies.iter().cloned().collect(),
    };
    LogDiagnosis::Refused { error, place }
}

/// The finding for a refused source, which quotes the compiler's `log`.
pub fn finding(error: CompileError, place: Option<Place>, log: &str, sources: &Sources) -> Finding {
    // The compiler knew the source by the entry's name, and the student knows it by its own.
    let log = log.replace(&sources.entry.file, &sources.name_on_disk);
    let is_in_staff_file = matches!(error.cause, Some(CompileErrorCause::InStaffFile { .. }));
    let mut finding = Finding::of(BuildFault::CompileError(error))
        .log(&log)
        .at(place);
    if is_in_staff_file && finding.file.is_none() {
        finding.file = Some(sources.entry.file.clone());
    }
    finding.rename_file(&sources.entry.file, &sources.name_on_disk);
    finding
}

/// The staff's file that a compiler's `place` lies in, if it lies in one.
pub fn staff_file_at<'s>(place: &Place, sources: &Sources<'s>) -> Option<&'s StaffFile> {
    let path = Path::new(&place.file);
    if path.is_absolute() {
        return None;
    }
    sources.entry.files.replacement_for(path)
}

/// The text of a line of one of the staff's files.
pub fn line_of(file: &StaffFile, line: u32) -> Option<String> {
    let text = String::from_utf8_lossy(&file.bytes);
    let line = text.lines().nth(line.checked_sub(1)? as usize)?;
    Some(line.trim().to_owned())
}

fn cause_in_staff_file(place: Place, sources: &Sources) -> Option<CompileErrorCause> {
    let text = line_of(staff_file_at(&place, sources)?, place.line)?;
    Some(CompileErrorCause::InStaffFile { place, text })
}

/// The header that `message` says is missing, if the implementation says that it needs it.
fn required_header(message: &str, sources: &Sources) -> Option<String> {
    let is_missing = |header: &&String| message.starts_with(&format!("{header}: No such file"));
    sources.needs.headers.iter().find(is_missing).cloned()
}

/// The cause of an error at `place`, if it is a usual one. The first that fits is taken.
fn usual_cause(
    message: Option<&str>,
    place: Option<&Place>,
    sources: &Sources,
    headers: HeaderSet,
) -> Option<CompileErrorCause> {
    let line = place.and_then(|place| sources.line(place));
    if let Some(flaw) = line.as_deref().and_then(lookalikes::flaw_in) {
        return Some(CompileErrorCause::Text(flaw));
    }

    let message = message?;
    if let Some(name) = unreadable_include(message) {
        return Some(why_unreadable(name, sources));
    }
    if message.starts_with("undefined reference") {
        if sources.entry.is_program() {
            return Some(CompileErrorCause::SourceNotNamed);
        }
        let also = sources
            .entry
            .files
            .also
            .iter()
            .map(ToString::to_string)
            .collect();
        return Some(CompileErrorCause::UndefinedReference { also });
    }
    if message.starts_with("multiple definition") {
        return Some(CompileErrorCause::DefinedTwice);
    }

    let source = text::decode_lossy(&sources.files[Path::new(&place?.file)]);
    standard_headers::missing_include(message, &line?, &source, headers)
}

/// The name in a message that an included file is absent or denied.
fn unreadable_include(message: &str) -> Option<&str> {
    let (name, _) = [": No such file", ": Permission denied"]
        .iter()
        .find_map(|reason| message.split_once(reason))?;
    Some(name)
}

fn why_unreadable(name: &str, sources: &Sources) -> CompileErrorCause {
    if sources.entry.is_program() {
        return CompileErrorCause::HeaderFolderNotNamed;
    }
    if sources.is_unusable_link(name) {
        return CompileErrorCause::LinkLeavesFolder { link: name.into() };
    }
    let may_mean_task_header =
        name.ends_with(".h") && !name.contains('/') && sources.entry.files.adapter.is_none();
    let task_header = if may_mean_task_header {
        Some(sources.entry.header())
    } else {
        None
    };
    CompileErrorCause::HeaderOutOfReach { task_header }
}
