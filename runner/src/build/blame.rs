//! Whose fault a failed build is. A source can write anything into the log, so the log only raises a suspicion of the
//! machine, and a trial with code of the runner's own settles it.

use std::path::Path;

use super::site::Site;
use super::{
    Compiler, Sources, Toolkit, headers, included_files, install, libraries, messages, spelling,
};
use crate::error::{Error, Result};
use crate::machine::process::FinishedProcess;
use crate::outcome::{Finding, Kind};
use crate::sandbox;

const TRIAL: &str = "runner_trial.cpp";
const CUDA_TRIAL: &str = "runner_trial.cu";

/// The student's fault as a finding, or the machine's as an error. A link had `link_arguments`.
pub fn blame(
    failed: &FinishedProcess,
    sources: &Sources,
    site: &Site,
    link_arguments: &[String],
) -> Result<Finding> {
    let finding = messages::compile_error(failed, sources, site.compiler.bounds.time_limit);
    if finding.kind != Kind::CompileError || failed.excess.is_some() || failed.status.is_none() {
        return Ok(finding);
    }
    if finding.line.is_none() {
        let trial = site.trial(TRIAL, "")?;
        require_success(&trial.compile(TRIAL)?, site.compiler)?;
        require_success(&trial.link(&[], link_arguments)?, site.compiler)?;
    }
    if let Some(header) = messages::missing_header(failed) {
        require_toolkit_header(header, site)?;
        return name_misspelling(finding, header, sources, site);
    }
    if let Some(header) = messages::denied_header(failed) {
        require_readable(header, site)?;
    }
    if messages::outside_header_at_fault(failed).is_some() {
        require_working_headers(sources, site)?;
    }
    Ok(finding)
}

fn include_alone(header: &str, site: &Site) -> Result<FinishedProcess> {
    site.trial(TRIAL, &format!("#include <{header}>\n"))?
        .compile(TRIAL)
}

fn require_toolkit_header(header: &str, site: &Site) -> Result<()> {
    let Some(toolkit) = site.compiler.toolkit else {
        return Ok(());
    };
    if !libraries::is_toolkit_header(header)
        || messages::missing_header(&include_alone(header, site)?).is_none()
    {
        return Ok(());
    }
    Err(toolkit.lacks(&format!("<{header}>")))
}

/// A header that was found by searching lies in a folder of the course's or the machine's.
fn require_readable(header: &str, site: &Site) -> Result<()> {
    if !site.search_path()?.holds_header(Path::new(header)) {
        return Ok(());
    }
    if messages::denied_header(&include_alone(header, site)?) != Some(header) {
        return Ok(());
    }
    Err(Error::machine(
        format!("the compiler cannot read {header}: Permission denied"),
        sandbox::DENIED_FILE_HELP,
    ))
}

/// A toolkit may compile the glue, and still fail on the system's `<random>` or `<immintrin.h>`.
fn require_working_headers(sources: &Sources, site: &Site) -> Result<()> {
    let is_cuda = site.compiler.toolkit.is_some();
    let included = sources.files.values().flat_map(|text| included_files(text));
    let standard = included.filter(|name| headers::is_standard(name, is_cuda));
    // A source may name a header in a comment, or for another processor.
    let text: String = standard
        .map(|name| format!("#if __has_include(<{name}>)\n#include <{name}>\n#endif\n"))
        .collect();
    if text.is_empty() {
        return Ok(());
    }
    let name = if is_cuda { CUDA_TRIAL } else { TRIAL };
    require_success(&site.trial(name, &text)?.compile(name)?, site.compiler)
}

/// Says so if `header` would have been found on Windows.
fn name_misspelling(
    finding: Finding,
    header: &str,
    sources: &Sources,
    site: &Site,
) -> Result<Finding> {
    let search = site.search_path()?;
    let mut folders = [&site.sources].into_iter().chain(&search.headers);
    let elsewhere = || folders.find_map(|folder| spelling::on_disk(folder, Path::new(header)));
    let on_disk = sources.namesake_of(header).or_else(elsewhere);
    let Some((cause, help)) = spelling::mistake(header, on_disk.as_deref()) else {
        return Ok(finding);
    };
    Ok(Finding {
        message: format!("{}: {cause}", finding.message),
        ..finding
    }
    .help(help))
}

/// For code of the runner's own.
pub fn require_success(finished: &FinishedProcess, compiler: &Compiler) -> Result<()> {
    if finished.succeeded() {
        return Ok(());
    }
    if let Some(excess) = messages::excess(finished, compiler.bounds.time_limit) {
        return Err(Error::machine(
            format!("the compiler {excess}, on the runner's own code"),
            "raise `compile_seconds`, or the other limit that it names, under `[limits]` in course.toml and the spec",
        ));
    }
    let is_complaint = |line: &&str| {
        ["error", "fatal", "cannot"]
            .iter()
            .any(|word| line.contains(word))
    };
    let reason = finished
        .log
        .lines()
        .find(is_complaint)
        .or(finished.log.lines().next())
        .unwrap_or_default();
    let is_of_flags = |header: &Path| {
        compiler
            .paths_in_flags
            .iter()
            .any(|named| header.starts_with(named))
    };
    let is_in_system_header =
        messages::outside_header_at_fault(finished).is_some_and(|header| !is_of_flags(header));
    match compiler.toolkit {
        Some(toolkit) if is_in_system_header && messages::denied_header(finished).is_none() => {
            Err(disagreement(toolkit, reason))
        }
        _ => Err(Error::machine(
            format!("the compiler fails on the runner's own code: {reason}"),
            format!(
                "check the flags in course.toml and the spec. If a file is denied, {}",
                sandbox::DENIED_FILE_HELP
            ),
        )),
    }
}

/// nvcc reads the headers of GCC and glibc with a front end of its own, which knows only those of its time.
fn disagreement(toolkit: &Toolkit, reason: &str) -> Error {
    let other_toolkit = if toolkit.is_pinned {
        "set CUDA_HOME to a newer toolkit".into()
    } else {
        format!(
            "set RUNNER_TOOLKIT=pinned, which installs CUDA {}",
            install::VERSION
        )
    };
    Error::machine(
        format!(
            "CUDA {} does not work with this machine's g++ or C library: {reason}",
            toolkit.version
        ),
        format!(
            "{other_toolkit}. If g++ is too new, you can also install an older one and name it in NVCC_CCBIN"
        ),
    )
}
