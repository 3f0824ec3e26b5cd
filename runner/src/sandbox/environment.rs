//! The environment variables that confined code gets. All others are withheld, as any of them may
//! hold a secret.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Environment variables, by name.
type Variables = BTreeMap<OsString, OsString>;

/// The variables that list folders of libraries, headers or modules.
const LIBRARY_AND_HEADER_PATHS: [&str; 5] = [
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "PYTHONPATH",
];

/// The variables that are passed on as they are.
const PASSED_NAMES: [&str; 7] = [
    "LANG",
    "TZ",
    "CC",
    "CXX",
    "PYTHONHOME",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
];

/// A variable whose name starts with one of these is a tool's setting, and is passed on.
const PASSED_PREFIXES: [&str; 13] = [
    "LC_", "CUDA_", "NVCC_", "CUBLAS_", "OMP_", "GOMP_", "CUPY_", "NUMBA_", "PYCUDA_", "TORCH_",
    "PYTORCH_", "TRITON_", "NIX_",
];

/// A variable whose name holds one of these is withheld, whatever its prefix.
const SECRET_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL"];

/// The absolute folders in a variable such as PATH. A relative one would lead into a submission,
/// whose files could then pose as tools or libraries.
pub fn listed_in(variable: &str) -> Vec<PathBuf> {
    let value = env::var_os(variable).unwrap_or_default();
    env::split_paths(&value)
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// The value of a variable such as PATH, with only the folders that [`listed_in`] gives.
pub fn without_relative_folders(variable: &str) -> OsString {
    env::join_paths(listed_in(variable)).expect("folders that were split at colons hold none")
}

/// The folders in which the runner's environment says that libraries, headers and modules are.
pub(super) fn library_and_header_folders() -> impl Iterator<Item = PathBuf> {
    LIBRARY_AND_HEADER_PATHS.into_iter().flat_map(listed_in)
}

/// The variables that every confined program gets. `also_passed` are the names that a course adds.
pub(super) fn for_confined_program(also_passed: &[String], scratch: &Path) -> Variables {
    let mut variables = Variables::new();
    for (name, value) in env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| is_passed(name, also_passed))
        {
            variables.insert(name, value);
        }
    }
    for name in ["PATH"].into_iter().chain(LIBRARY_AND_HEADER_PATHS) {
        if env::var_os(name).is_some() {
            variables.insert(name.into(), without_relative_folders(name));
        }
    }
    for name in ["HOME", "TMPDIR"] {
        variables.insert(name.into(), scratch.into());
    }
    for name in ["USER", "LOGNAME"] {
        variables.insert(name.into(), "runner".into());
    }
    variables
}

/// The variables that have been given a value on `command` itself.
pub(super) fn set_on(command: &Command) -> Variables {
    command
        .get_envs()
        .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())))
        .collect()
}

/// The names of the runner's variables, but for those that look like a secret's.
pub(super) fn names_of_no_secrets() -> impl Iterator<Item = String> {
    let names = env::vars_os().flat_map(|(name, _)| name.into_string());
    names.filter(|name| !may_be_secret(name))
}

fn may_be_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn is_passed(name: &str, also_passed: &[String]) -> bool {
    if PASSED_NAMES.contains(&name) || also_passed.iter().any(|passed| passed == name) {
        return true;
    }
    let is_setting = PASSED_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix));
    is_setting && !may_be_secret(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_passed_and_secrets_only_if_the_course_names_them() {
        let also_passed = ["LICENCE_KEY".to_owned()];
        for (name, expected) in [
            ("LANG", true),
            ("CUDA_VISIBLE_DEVICES", true),
            ("LICENCE_KEY", true),
            ("TORCH_HUB_TOKEN", false),
            ("GITHUB_TOKEN", false),
            ("LD_PRELOAD", false),
            ("LANGUAGE", false),
        ] {
            assert_eq!(is_passed(name, &also_passed), expected, "{name}");
        }
    }
}
