//! Turns a failed compiler's log into a finding.

use super::compiler::TIME_LIMIT;
use super::glue::INSTANCES_NAME;
use super::sources::Sources;
use crate::machine::process::Finished;
use crate::outcome::{Finding, Kind};

/// The file and line in g++'s `file:3:7: ...` or nvcc's `file(3): ...`.
pub fn location(line: &str) -> Option<(&str, u32)> {
    let line = line.trim_start().trim_start_matches("In file included ").trim_start_matches("from ");
    let (file, rest) = line.split_once([':', '('])?;
    let digits = rest.split([':', ')', ',']).next()?;
    Some((file.trim_start_matches("./"), digits.parse().ok()?))
}

/// What follows `error:`, `error #20-D:` or the linker's like.
fn complaint(line: &str) -> Option<&str> {
    // Indented lines quote the source.
    let line = Some(line).filter(|line| !line.starts_with(' '))?;
    if let Some(at) = ["undefined reference to", "multiple definition of", "cannot find -l"]
        .iter()
        .find_map(|phrase| line.find(phrase))
    {
        return Some(&line[at..]);
    }
    let (_, rest) = [": error", ": fatal error", ": catastrophic error", "ptxas error", " fatal "]
        .iter()
        .find_map(|mark| line.split_once(mark))?;
    Some(rest.split_once(':')?.1.trim())
}

pub fn compile_error(finished: &Finished, sources: &Sources) -> Finding {
    if finished.status.is_none() {
        let message = format!("the compiler was still running after {} s", TIME_LIMIT.as_secs());
        return Finding::new(Kind::CompileError, message).help("look for a huge unrolled loop or an endless template");
    }
    let lines: Vec<_> = finished.log.lines().collect();
    let (at, message) = lines
        .iter()
        .enumerate()
        .find_map(|(at, line)| Some((at, complaint(line)?)))
        .unwrap_or((0, "the compiler failed"));
    if lines.get(at).and_then(|line| location(line)).is_some_and(|(file, _)| file == INSTANCES_NAME) {
        let signature = &sources.entry.signature;
        return Finding::new(
            Kind::MissingEntry,
            format!("the source does not define the template `{}`", signature.function),
        )
        .note(format!("wanted: {}", signature.declaration))
        .help("define it with exactly these parameter types, outside any namespace");
    }
    if let Some(header) =
        sources.needs.headers.iter().find(|header| message.starts_with(&format!("{header}: No such file")))
    {
        return Finding::new(Kind::Unsupported, format!("it needs <{header}>, which is not installed"))
            .help("install it, and add its folder to CPATH or to the course's flags");
    }
    // An error inside a library's header is put at the submission's line that led there.
    let own = |line: &&str| {
        location(line)
            .filter(|(file, _)| sources.files.contains_key(std::path::Path::new(file)))
            .map(|(file, line)| (file.to_owned(), line))
    };
    let place = lines.iter().take(at + 1).rev().find_map(own);
    let help = if message.contains("No such file") {
        "only the standard library, the CUDA toolkit and files in the submission's own folder can be included"
    } else if message.starts_with("undefined reference") {
        "only the task's source file is compiled: define it there, or in a header that it includes"
    } else {
        "mend the first error; the others often follow from it"
    };
    let on_disk = |text: &str| text.replace(&sources.entry.file, &sources.name_on_disk);
    Finding {
        file: place.as_ref().map(|(file, _)| on_disk(file)),
        line: place.map(|(_, line)| line),
        ..Finding::new(Kind::CompileError, message).help(help).log(&on_disk(&finished.log))
    }
}
