//! Compiles a program of the staff's with g++.

use std::path::PathBuf;

use super::glue;
use super::layout::ProgramLayout;
use crate::array::ElementType;
use crate::build::cache::BuildCache;
use crate::build::compile::{BuildDirectory, Compiler, build_own_library};
use crate::build::confinement::Confinement;
use crate::build::glue::TranslationUnit;
use crate::error::Result;
use crate::machine::process::FinishedProcess;
use crate::spec::StaffProgram;

/// Whether a multiplication and an addition are fused must not depend on the processor, or machines
/// would expect different values.
const FLAGS: [&str; 1] = ["-ffp-contract=off"];

/// The path of the program's library, or else the compiler's run that refused it.
pub fn build(
    program: &StaffProgram,
    generic: ElementType,
    host_version: &str,
    confinement: Confinement,
) -> Result<Result<PathBuf, FinishedProcess>> {
    let mut flags = Vec::from(FLAGS.map(String::from));
    flags.extend_from_slice(&program.flags);
    let compiler = Compiler::gxx(host_version, &flags, confinement.clone());
    let layout = ProgramLayout::of(program);
    let [caller, header] = glue::cpp(program, &layout.source(), generic);

    let cache = BuildCache::open()?;
    let key = layout.key(&[&compiler.key(), &caller.text, &header.text]);
    if let Some(library) = cache.get(&key, &program.source.path) {
        return Ok(Ok(library.path));
    }

    let directory = BuildDirectory::new(&cache, &compiler)?;
    layout.write_into(directory.source_folder())?;
    caller.write_into(directory.source_folder())?;
    header.write_into(directory.source_folder())?;
    let mut finished = directory.compile(&caller.name)?;
    if finished.succeeded() {
        finished = directory.link(&[], &[])?;
    }
    if finished.succeeded() {
        let library = directory.cache_library(&key, Vec::new(), String::new())?;
        return Ok(Ok(library.path));
    }

    // A compiler that cannot build the glue's header alone says nothing of the program.
    let trial = TranslationUnit::alone("runner_trial.cpp", header.text);
    build_own_library(&trial, &Compiler::gxx(host_version, &[], confinement))?;
    Ok(Err(finished))
}
