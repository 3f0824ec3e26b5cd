//! Builds the `libcuda.so.1` behind which the emulator serves Python's packages.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use crate::build::compile::{Compiler, build_own_library, shim};
use crate::build::confinement::Confinement;
use crate::build::sources::text;
use crate::build::toolkit::Toolkit;
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;

/// The name under which every package looks for the driver.
pub const DRIVER_NAME: &str = "libcuda.so.1";

/// The headers that declare the driver's and the runtime's functions.
const HEADERS: [&str; 2] = ["cuda.h", "cuda_runtime_api.h"];

/// Builds the library against the headers of `toolkit`, or takes it from the cache.
pub fn build(toolkit: &Toolkit, host_version: &str, confinement: Confinement) -> Result<PathBuf> {
    let header_folders = toolkit.header_folders();
    let mut flags = vec![
        // The first submission waits for this build, and all of the work is in the emulator.
        "-O0".to_owned(),
        format!("-Wl,-soname,{DRIVER_NAME}"),
        // So an extension that links it is not bound to a real runtime that PyTorch has loaded.
        "-Wl,--default-symver".to_owned(),
    ];
    flags.extend(
        header_folders
            .iter()
            .map(|it| format!("-I{}", it.display())),
    );

    let mut declarations = String::new();
    for name in HEADERS {
        let path = folders::first_file_named(name, &header_folders).ok_or_else(|| {
            Error::machine(
                format!(
                    "the CUDA toolkit in {} has no {name}",
                    toolkit.root.display()
                ),
                "set CUDA_HOME to a whole toolkit; or RUNNER_TOOLKIT=pinned installs one",
            )
        })?;
        declarations += &text::decode_lossy(&fs::read(&path).or_cannot_read(&path)?);
    }
    // A package may bind every function as it is imported, so each must exist.
    let stubs = shim::stubs_unit(&Vec::from_iter(declared_functions(&declarations)));

    let compiler = Compiler::gxx(host_version, &flags, confinement);
    Ok(build_own_library(
        &shim::driver_unit(),
        &[stubs],
        &compiler,
    )?)
}

/// The functions that a header of the toolkit declares, with the versions that its macros name.
fn declared_functions(header: &str) -> BTreeSet<&str> {
    let words = text::identifiers(header);
    let mut names = BTreeSet::new();
    for (word, next) in words.zip(text::identifiers(header).skip(1)) {
        if matches!(word, "CUDAAPI" | "CUDARTAPI") {
            names.insert(next);
        }
    }
    let macros = header.lines().filter(|line| line.contains("#define cu"));
    names.extend(macros.flat_map(text::identifiers));
    names.retain(|name| is_function_name(name));
    names
}

/// The runtime's constants have such names too, and their stubs do no harm.
fn is_function_name(word: &str) -> bool {
    let rest = word.strip_prefix("cuda").or(word.strip_prefix("cu"));
    rest.is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_found_under_each_of_its_names() {
        let header = "#define cuMemAlloc cuMemAlloc_v2\n \
                      * See ::cuMemFree\n\
                      CUresult CUDAAPI\ncuMemAlloc(CUdeviceptr *dptr, cuuint64_t bytes);\n\
                      extern __host__ int CUDARTAPI cudaFree(void *devPtr);";
        let expected = ["cuMemAlloc", "cuMemAlloc_v2", "cudaFree"];
        assert_eq!(Vec::from_iter(declared_functions(header)), expected);
    }
}
