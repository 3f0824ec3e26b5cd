//! Decides whether a failed build is the fault of the staff's code.
//!
//! That stops the whole command, so no student may be able to bring it about. The evidence is
//! therefore always a compilation that read nothing of the student's: that of a shared unit, or a
//! trial in which each of the student's files is empty. All else is the student's to fix.

use super::error::BuildError;
use super::layout;
use super::staff_mistakes::has_own_mistake;
use super::unit::Unit;
use super::units::UnitCompiler;
use crate::build::diagnosis::compile_error::staff_file_at;
use crate::build::diagnosis::log;
use crate::build::glue::TranslationUnit;
use crate::build::sources::Sources;
use crate::build::symbols::Symbols;
use crate::error::{Error, Result};
use crate::machine::process::FinishedProcess;
use crate::spec::{CppCode, StaffFile, file_name};

/// Fails if the staff's code is why the compiler `failed` on `unit`.
pub fn require_sound_code(
    unit: &Unit,
    failed: &FinishedProcess,
    compiler: UnitCompiler,
) -> Result<(), BuildError> {
    let sources = compiler.sources;
    if log::missing_header(failed).is_some_and(|header| may_be_students(header, sources)) {
        return Ok(());
    }
    if let Some(file) = unit.staff_file
        && unit.is_shared
        && !is_meant_to_be_included(file, sources)
    {
        let limit = log::exceeded_limit(failed, compiler.compiler.confinement.time_limit);
        let reason = match limit {
            Some(limit) => Some(format!("the compiler {limit}")),
            None => log::first_error(&failed.log).map(|error| error.message.to_owned()),
        };
        return Err(does_not_compile(file, reason.as_deref(), &failed.log, sources).into());
    }

    let Some(error) = log::first_error(&failed.log) else {
        return Ok(());
    };
    let Some(file) = error
        .place
        .as_ref()
        .and_then(|place| staff_file_at(place, sources))
    else {
        return Ok(());
    };
    tracing::debug!("trying {} with none of the student's code", file.path);
    let mut emptied = sources.clone();
    emptied.files.values_mut().for_each(Vec::clear);
    let name = format!("runner_trial.{}", unit.extension());
    let text = Unit::at(layout::path_of(file)).inclusion();
    let trial_log = compiler.trial(TranslationUnit::alone(&name, text), &emptied)?;

    if has_own_mistake(file, &error, &trial_log, sources) {
        return Err(does_not_compile(file, Some(error.message), &failed.log, sources).into());
    }
    Ok(())
}

/// Fails if the shared units, which have these symbols, are why a link failed with `log`. `wanted`
/// is the entry point's symbol, if no unit defines it.
pub fn require_sound_link(
    shared: &[(&StaffFile, &Symbols)],
    wanted: Option<&str>,
    log: &str,
    sources: &Sources,
) -> Result<()> {
    let entry = sources.entry;
    for (index, (file, symbols)) in shared.iter().enumerate() {
        let is_adapter = entry
            .files
            .adapter
            .as_ref()
            .is_some_and(|adapter| adapter.path == file.path);
        if is_adapter && let Some(wanted) = wanted {
            let error = file.error(format!("`{}` does not define `{wanted}`", file.path));
            let help = format!("define `{}` there", entry.signature.declaration);
            return Err(entry.files.fault(error.help(help)));
        }
        for (other, others) in &shared[..index] {
            if let Some(name) = symbols.functions.iter().find(|name| others.defines(name)) {
                let message = format!("`{}` and `{}` both define `{name}`", other.path, file.path);
                let error = file.error(message).log(log);
                let help = "keep one definition, or mark one in a header as `inline`";
                return Err(entry.files.fault(error.help(help)));
            }
        }
    }
    Ok(())
}

/// Whether the starter or the staff's code includes `file`, which then need not compile by itself.
fn is_meant_to_be_included(file: &StaffFile, sources: &Sources) -> bool {
    let files = &sources.entry.files;
    files.staff().chain(&files.starters).any(|includer| {
        let code = CppCode::of(&includer.bytes);
        code.quoted_includes()
            .any(|path| file_name(path) == file.name())
    })
}

/// The staff's code includes a student's header in quotation marks, and a library's in brackets.
fn may_be_students(header: &str, sources: &Sources) -> bool {
    sources.entry.files.staff().any(|file| {
        let code = CppCode::of(&file.bytes);
        code.quoted_includes().any(|name| name == header)
    })
}

fn does_not_compile(file: &StaffFile, reason: Option<&str>, log: &str, sources: &Sources) -> Error {
    let mut message = format!("`{}` does not compile", file.path);
    if let Some(reason) = reason {
        message += &format!(": {reason}");
    }
    let help = "fix it: it fails with nothing of the student's, so no submission was judged";
    sources
        .entry
        .files
        .fault(file.error(message).help(help).log(log))
}
