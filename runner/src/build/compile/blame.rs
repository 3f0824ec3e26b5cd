//! Decides whose fault a failed build is.
//!
//! A source can write anything into the compiler's log. So the log only raises a suspicion of the
//! machine, and a trial build with code of the runner's own settles it.

use std::path::Path;

use super::compiler::Compiler;
use super::directory::BuildDirectory;
use super::error::BuildError;
use super::setup_errors::require_success;
use crate::build::cache::BuildCache;
use crate::build::diagnosis::compile_error::{self, LogDiagnosis};
use crate::build::diagnosis::log;
use crate::build::diagnosis::standard_headers::HeaderSet;
use crate::build::glue::TranslationUnit;
use crate::build::opencl_parts;
use crate::build::sources::{Sources, included_files, windows_names};
use crate::build::toolkit::libraries;
use crate::error::Error;
use crate::machine::process::FinishedProcess;
use crate::outcome::Finding;
use crate::outcome::faults::build::{BuildFault, WindowsSpelling};
use crate::sandbox::DENIED_FILE_HELP;
use crate::spec::Language;

const HOST_TRIAL: &str = "runner_trial.cpp";
const CUDA_TRIAL: &str = "runner_trial.cu";

/// The student's fault as a finding, or the machine's as an error, for a compiler or a linker that
/// `failed` on `sources`. A linker was given `link_arguments`.
pub fn blame(
    failed: &FinishedProcess,
    sources: &Sources,
    directory: &BuildDirectory,
    link_arguments: &[String],
) -> Result<Finding, BuildError> {
    let compiler = directory.compiler;
    if let Some(limit) = log::exceeded_limit(failed, compiler.confinement.time_limit) {
        return Ok(Finding::of(BuildFault::CompilerOverLimit(limit)));
    }
    let diagnosis = compile_error::diagnose(&failed.log, sources, compiler.standard_headers());
    let (mut error, place) = match diagnosis {
        LogDiagnosis::Certain(fault) => return Ok(Finding::of(fault)),
        LogDiagnosis::Refused { error, place } => (error, place),
    };

    // An error at no line of the submission may come from a flag, or from a missing library.
    if place.is_none() {
        require_empty_source_builds(directory, link_arguments)?;
    }
    if let Some(header) = log::missing_header(failed) {
        require_toolkit_header(header, directory)?;
        require_opencl_header(header, sources, directory)?;
        error.windows_spelling = windows_spelling(header, sources, directory)?;
    } else {
        if let Some(header) = log::denied_header(failed) {
            require_readable(header, directory)?;
        }
        if log::outside_header_at_fault(&failed.log).is_some() {
            require_standard_headers_compile(sources, directory)?;
        }
    }
    Ok(compile_error::finding(error, place, &failed.log, sources))
}

fn require_empty_source_builds(
    directory: &BuildDirectory,
    link_arguments: &[String],
) -> Result<(), BuildError> {
    let trial = directory.sibling_with(&TranslationUnit::alone(HOST_TRIAL, ""))?;
    require_success(&trial.compile(HOST_TRIAL)?, directory.compiler)?;
    require_success(&trial.link(&[], link_arguments)?, directory.compiler)?;
    Ok(())
}

/// Fails if `header` is one that a whole toolkit has, and this toolkit lacks it.
fn require_toolkit_header(header: &str, directory: &BuildDirectory) -> Result<(), BuildError> {
    if let Some(toolkit) = directory.compiler.toolkit()
        && libraries::is_toolkit_header(header)
        && log::missing_header(&include_alone(header, directory)?).is_some()
    {
        return Err(toolkit.missing_part(&format!("<{header}>")).into());
    }
    Ok(())
}

/// Fails if `header` is one that an OpenCL task promises, and this machine lacks it.
fn require_opencl_header(
    header: &str,
    sources: &Sources,
    directory: &BuildDirectory,
) -> Result<(), BuildError> {
    if sources.entry.language == Language::OpenCl
        && opencl_parts::is_header(header)
        && lacks_header(header, directory.compiler)?
    {
        return Err(opencl_parts::missing_header(header).into());
    }
    Ok(())
}

/// Whether `compiler` does not find `header`, or one that it includes.
pub fn lacks_header(header: &str, compiler: &Compiler) -> Result<bool, BuildError> {
    let cache = BuildCache::open()?;
    let directory = BuildDirectory::new(&cache, compiler)?;
    Ok(log::missing_header(&include_alone(header, &directory)?).is_some())
}

/// Fails if the compiler is denied a header that it found by searching, since that lies in a folder
/// of the course's or the machine's.
fn require_readable(header: &str, directory: &BuildDirectory) -> Result<(), BuildError> {
    if directory.search_path()?.holds_header(Path::new(header))
        && log::denied_header(&include_alone(header, directory)?) == Some(header)
    {
        let message = format!("the compiler cannot read {header}: Permission denied");
        return Err(Error::machine(message, DENIED_FILE_HELP).into());
    }
    Ok(())
}

/// A toolkit may compile the glue, and still fail on the system's `<random>` or `<immintrin.h>`.
fn require_standard_headers_compile(
    sources: &Sources,
    directory: &BuildDirectory,
) -> Result<(), BuildError> {
    let standard_headers = directory.compiler.standard_headers();
    let mut text = String::new();
    for name in sources.files.values().flat_map(|file| included_files(file)) {
        if standard_headers.contains(&name) {
            // A source may name a header in a comment, or for another processor.
            text += &format!("#if __has_include(<{name}>)\n#include <{name}>\n#endif\n");
        }
    }
    if text.is_empty() {
        return Ok(());
    }

    let name = match standard_headers {
        HeaderSet::Host => HOST_TRIAL,
        HeaderSet::HostAndCuda => CUDA_TRIAL,
    };
    let compiled = compile_trial(name, text, directory)?;
    Ok(require_success(&compiled, directory.compiler)?)
}

/// Why the missing `header` would have been found on Windows, if it would.
fn windows_spelling(
    header: &str,
    sources: &Sources,
    directory: &BuildDirectory,
) -> Result<Option<WindowsSpelling>, BuildError> {
    let mut searched = vec![directory.source_folder().to_owned()];
    searched.extend(directory.search_path()?.headers);

    let on_disk = sources.file_on_windows(header).or_else(|| {
        searched
            .iter()
            .find_map(|folder| windows_names::find(folder, Path::new(header)))
    });
    Ok(windows_names::mistake(header, on_disk))
}

fn include_alone(header: &str, directory: &BuildDirectory) -> Result<FinishedProcess, BuildError> {
    compile_trial(HOST_TRIAL, format!("#include <{header}>\n"), directory)
}

fn compile_trial(
    name: &str,
    text: String,
    directory: &BuildDirectory,
) -> Result<FinishedProcess, BuildError> {
    let trial = directory.sibling_with(&TranslationUnit::alone(name, text))?;
    trial.compile(name)
}
