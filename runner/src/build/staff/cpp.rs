//! Compiles a program of the staff's with g++.

use std::path::PathBuf;

use super::glue;
use super::layout::ProgramLayout;
use crate::array::ElementType;
use crate::build::cache::BuildCache;
use crate::build::compile::{BuildDirectory, Compiler, build_own_library};
use crate::build::confinement::Confinement;
use crate::build::glue::TranslationUnit;
use crate::build::sources::included_files;
use crate::build::tools::Tools;
use crate::error::Result;
use crate::machine::process::FinishedProcess;
use crate::spec::StaffProgram;

const FLAGS: [&str; 5] = [
    // Whether a multiplication and an addition are fused must not depend on the processor, or
    // machines would expect different values.
    "-ffp-contract=off",
    // These drop what the function does not use, such as a `main` that calls the student's code.
    "-fvisibility=hidden",
    "-ffunction-sections",
    "-fdata-sections",
    "-Wl,--gc-sections",
];

/// How the names start of the CUDA headers that host code includes for types such as `uchar4`.
const CUDA_HEADER_PREFIXES: [&str; 3] = ["cuda", "vector_", "device_launch_parameters"];

/// The path of the program's library, or else the compiler's run that refused it.
pub fn build(
    program: &StaffProgram,
    generic: ElementType,
    tools: &Tools,
    confinement: Confinement,
) -> Result<Result<PathBuf, FinishedProcess>> {
    let host_version = tools.host_version()?;
    let mut flags = Vec::from(FLAGS.map(String::from));
    if includes_cuda_header(program) {
        let toolkit = tools.toolkit()?;
        if toolkit.is_pinned {
            let headers = program.files().flat_map(|file| included_files(&file.bytes));
            tools.installer().ensure_headers(headers)?;
        }
        for folder in toolkit.header_folders() {
            flags.push(format!("-idirafter{}", folder.display()));
        }
    }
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
    build_own_library(&trial, &[], &Compiler::gxx(host_version, &[], confinement))?;
    let folder = format!("{}/", directory.source_folder().display());
    finished.log = finished.log.replace(&folder, "");
    Ok(Err(finished))
}

fn includes_cuda_header(program: &StaffProgram) -> bool {
    let is_own = |name: &str| program.files().any(|file| file.path.ends_with(name));
    let is_of_cuda = |name: &str| CUDA_HEADER_PREFIXES.iter().any(|it| name.starts_with(it));
    let mut names = program.files().flat_map(|file| included_files(&file.bytes));
    names.any(|name| is_of_cuda(&name) && !is_own(&name))
}
