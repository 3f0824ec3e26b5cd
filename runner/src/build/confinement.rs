//! What a compiler may read, and how long it may run.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use super::toolkit::{Toolkit, pinned};
use crate::sandbox::{self, Sandbox};

/// The names by which the host compiler is run. nvcc calls it as `gcc`.
pub(super) const HOST_COMPILERS: [&str; 2] = ["g++", "gcc"];

/// The variables by which a user has nvcc or a Python package run another host compiler.
const HOST_COMPILER_VARIABLES: [&str; 3] = ["NVCC_CCBIN", "CC", "CXX"];

/// The variables from which nvcc takes further flags.
const NVCC_FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// The options that a path follows directly. The empty one is for a path that stands alone.
const PATH_OPTIONS: [&str; 11] = [
    "",
    "@",
    "-I",
    "-L",
    "-B",
    "-T",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
];

/// What a compiler may read, and how long it may run.
#[derive(Clone)]
pub struct Confinement {
    /// The course's sandbox. A toolchain adds its own tools to what this can read.
    pub sandbox: Sandbox,
    /// The processor time that one run of a compiler may take.
    pub time_limit: Duration,
}

impl Confinement {
    /// The same confinement, which can also read the compilers and the paths that `flags` name.
    pub(super) fn with_compilers(mut self, toolkit: Option<&Toolkit>, flags: &[String]) -> Self {
        let mut readable = Vec::new();
        for compiler in HOST_COMPILERS {
            readable.extend(sandbox::installations_of(compiler));
        }
        for compiler in HOST_COMPILER_VARIABLES.iter().filter_map(env::var_os) {
            readable.extend(sandbox::installations_of(compiler));
        }
        if let Some(toolkit) = toolkit {
            readable.extend(sandbox::installation(&toolkit.root));
        }
        // A library may be installed there after this sandbox has been made.
        match pinned::toolkits_folder() {
            Ok(folder) => readable.push(folder),
            Err(error) => tracing::debug!("the sandbox has no pinned toolkit: {error}"),
        }
        readable.extend(paths_in_flags(flags));

        self.sandbox = self.sandbox.reading(readable);
        self
    }
}

/// The absolute paths in `flags`, and in the flags that nvcc takes from the environment.
pub(super) fn paths_in_flags(flags: &[String]) -> Vec<PathBuf> {
    let mut all_flags = flags.to_vec();
    for variable in NVCC_FLAG_VARIABLES {
        let value = env::var_os(variable).unwrap_or_default();
        match value.to_str().and_then(shlex::split) {
            Some(added) => all_flags.extend(added),
            None => tracing::debug!("no paths are taken from {variable}, which cannot be parsed"),
        }
    }
    // One flag may pass on several, as `-Xcompiler=-I/a,-I/b` does.
    let single_flags = all_flags.iter().flat_map(|flag| flag.split(','));
    single_flags.filter_map(path_in).collect()
}

/// The absolute path in a flag such as `-I/a`, `--include-path=/a` or `/a`.
fn path_in(flag: &str) -> Option<PathBuf> {
    let (option, path) = flag.split_at(flag.find('/')?);
    let takes_path = PATH_OPTIONS.contains(&option) || option.ends_with('=');
    let defines_macro = option.starts_with("-D");
    if !takes_path || defines_macro {
        return None;
    }
    Some(path.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_absolute_path_that_a_flag_reads_opens_the_sandbox() {
        for (flag, expected) in [
            ("-I/course/include", Some("/course/include")),
            ("--include-path=/course", Some("/course")),
            ("@/course/options", Some("/course/options")),
            ("/course/staff.a", Some("/course/staff.a")),
            ("-Iheaders/more", None),
            ("-DDATA=/etc", None),
            ("-O2", None),
        ] {
            assert_eq!(path_in(flag), expected.map(PathBuf::from), "{flag}");
        }
    }
}
