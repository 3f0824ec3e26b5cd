//! What OpenCL code is built with: the machine's headers and loader, and the runner's shim.

use std::fs;
use std::path::{Path, PathBuf};

use super::compile::{self, Compiler, build_own_library};
use super::confinement::Confinement;
use super::glue::TranslationUnit;
use super::opencl_parts::{MAIN_HEADER, missing_header, not_installed};
use super::text_file::TextFile;
use super::toolkit::Toolkit;
use super::tools::Tools;
use crate::error::{IoContext, Result};
use crate::machine::{cache_folder, folders};
use crate::{hash, sandbox};

const SHIM_SOURCE: &str = include_str!("../../glue/opencl/shim.cpp");
const JOURNAL_HEADER: &str = include_str!("../../glue/opencl/journal.h");
const WITHHOLDING_HEADER: &str = include_str!("../../glue/withholding.h");
const OLD_BINDINGS: &str = include_str!("../../glue/opencl/cl.hpp");

const LOADER_FILE: &str = "libOpenCL.so.1";

/// The libraries that an OpenCL submission links.
pub(super) struct OpenClLibraries {
    /// The OpenCL loader, which passes each call on to a driver.
    loader: PathBuf,
    /// The runner's own library, in the cache, which reports on the calls that it passes on.
    shim: PathBuf,
}

impl OpenClLibraries {
    /// Finds the loader, and builds the shim or takes it from the cache. `course_flags` may say
    /// where the headers and the loader are.
    pub fn prepare(
        tools: &Tools,
        course_flags: &[String],
        confinement: Confinement,
    ) -> Result<Self> {
        let loader = find_loader(tools, course_flags)?;
        let mut flags = header_flags(tools)?;
        flags.extend(search_flags(course_flags));
        flags.extend(link_flags(&loader));
        let compiler = Compiler::gxx(tools.host_version()?, &flags, confinement);

        let unit = TranslationUnit {
            source: TextFile::new("runner_opencl.cpp", SHIM_SOURCE),
            headers: vec![
                TextFile::new("journal.h", JOURNAL_HEADER),
                TextFile::new("withholding.h", WITHHOLDING_HEADER),
            ],
        };
        match build_own_library(&unit, &[], &compiler) {
            Ok(shim) => Ok(Self { loader, shim }),
            Err(_) if compile::lacks_header(MAIN_HEADER, &compiler)? => {
                Err(missing_header(MAIN_HEADER))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The flags that link both libraries. The shim comes first, so that its functions are taken.
    pub fn link_flags(&self) -> Vec<String> {
        [link_flags(&self.shim), link_flags(&self.loader)].concat()
    }
}

/// The flags with which code that calls OpenCL links, though its task forbids that. It then breaks
/// the rule, which tells more than an undefined reference. Other code needs no loader.
pub fn flags_where_forbidden(tools: &Tools, course_flags: &[String]) -> Vec<String> {
    match find_loader(tools, course_flags) {
        Ok(loader) => [link_flags(Path::new("--as-needed")), link_flags(&loader)].concat(),
        Err(error) => {
            tracing::debug!("code that calls OpenCL will not link: {error}");
            Vec::new()
        }
    }
}

/// The flags by which the compiler finds OpenCL's headers, where the system's folders lack them.
pub(super) fn header_flags(tools: &Tools) -> Result<Vec<String>> {
    let mut searched = Vec::new();
    if let Some(toolkit) = tools.toolkit_if_present() {
        searched.extend(headers_in(&toolkit));
    }
    searched.push(folder_of_old_bindings()?);
    let flag = |folder: PathBuf| format!("-idirafter{}", folder.display());
    Ok(searched.into_iter().map(flag).collect())
}

/// The loader that a course's flags or the compiler find, or else the one in a CUDA toolkit.
pub fn find_loader(tools: &Tools, course_flags: &[String]) -> Result<PathBuf> {
    let named = course_flags
        .iter()
        .filter_map(|flag| flag.strip_prefix("-L"));
    let mut searched: Vec<PathBuf> = named.map(PathBuf::from).collect();
    searched.retain(|folder| folder.is_absolute());

    let mut loader = folders::first_file_named(LOADER_FILE, &searched);
    if loader.is_none() {
        loader = Compiler::host_library(LOADER_FILE);
    }
    if loader.is_none() {
        searched = sandbox::listed_in("LD_LIBRARY_PATH");
        searched.extend(tools.toolkit_if_present().map(|toolkit| toolkit.libraries));
        loader = folders::first_file_named(LOADER_FILE, &searched);
    }
    let loader = loader.ok_or_else(|| not_installed(&format!("OpenCL's loader {LOADER_FILE}")))?;
    tracing::debug!("using the OpenCL loader at {}", loader.display());
    Ok(loader)
}

/// Those of a course's `flags` that name a folder of headers. The others may not suit the shim.
fn search_flags(flags: &[String]) -> Vec<String> {
    let mut chosen = Vec::new();
    let mut is_value = false;
    for flag in flags {
        if is_value || flag.starts_with("-I") || flag.starts_with("-isystem") {
            chosen.push(flag.clone());
        }
        is_value = flag == "-I" || flag == "-isystem";
    }
    chosen
}

/// Gives `argument` to the linker. A compiler that does not link says nothing of it.
fn link_flags(argument: &Path) -> Vec<String> {
    vec!["-Xlinker".into(), argument.display().to_string()]
}

fn headers_in(toolkit: &Toolkit) -> Option<PathBuf> {
    let folder = toolkit.root.join("include");
    Some(folder).filter(|folder| folder.join(MAIN_HEADER).is_file())
}

/// A folder in the cache that holds the runner's `CL/cl.hpp`. Its name follows from that text.
fn folder_of_old_bindings() -> Result<PathBuf> {
    let name =
        cache_folder::OPENCL_HEADERS_PREFIX.to_owned() + &hash::of(&[OLD_BINDINGS.as_bytes()]);
    let folder = folders::cache()?.join(name);
    let headers = folder.join("CL");
    let header = headers.join("cl.hpp");
    if !header.is_file() {
        fs::create_dir_all(&headers).or_cannot_write(&headers)?;
        folders::write_atomically(&header, OLD_BINDINGS.as_bytes())?;
    }
    Ok(folder)
}
