//! The files that confined code may read.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::environment::listed_in;
use crate::machine::folders;

/// Glob patterns for the parts of the system that compilers, CUDA and Python read.
const SYSTEM_FILES: [&str; 34] = [
    "/usr",
    "/bin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/run/opengl-driver",
    "/etc/ld.so.*",
    "/etc/localtime",
    "/etc/nvcc.profile",
    "/etc/nvidia",
    "/etc/python3*",
    "/etc/ssl/openssl.cnf",
    "/dev/random",
    "/dev/urandom",
    "/proc/cpuinfo",
    "/proc/devices",
    "/proc/driver/nvidia",
    "/proc/filesystems",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/modules",
    "/proc/stat",
    "/proc/sys/kernel/osrelease",
    "/proc/sys/vm",
    "/proc/version",
    "/sys/bus",
    "/sys/class",
    "/sys/devices",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/sys/module",
    "/sys/firmware/devicetree",
];

/// The folders in which people keep their own things among the system's.
const PRIVATE_FOLDERS: [&str; 6] = [
    "/usr/src",
    "/usr/home",
    "/usr/local/src",
    "/usr/local/etc",
    "/usr/local/home",
    "/usr/local/var",
];

/// The parts of an installation prefix that hold a tool. The prefix may be a home folder, so the
/// rest of it stays out of reach.
const INSTALLATION_PARTS: [&str; 11] = [
    "bin",
    "lib",
    "lib32",
    "lib64",
    "libexec",
    "include",
    "targets",
    "nvvm",
    "extras",
    "compute-sanitizer",
    "pyvenv.cfg",
];

/// The parts of the system that all confined code may read.
pub(super) fn system_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    for pattern in SYSTEM_FILES {
        // `matching` puts a slash between the folder and the pattern.
        files.extend(folders::matching(
            Path::new(""),
            pattern.trim_start_matches('/'),
        ));
    }
    files.extend(loader_folders());
    files
}

/// The folders in which the dynamic loader is set up to look for libraries.
fn loader_folders() -> Vec<PathBuf> {
    let mut listed = Vec::new();
    for file in folders::matching(Path::new("/etc"), "ld.so.conf.d/*.conf") {
        match fs::read_to_string(&file) {
            Ok(text) => listed.extend(text.lines().map(|line| PathBuf::from(line.trim()))),
            Err(error) => tracing::debug!("the sandbox ignores {}: {error}", file.display()),
        }
    }
    listed.retain(|folder| folder.is_absolute());
    listed
}

/// The files and folders that a tool needs, if it is installed under `prefix`.
pub fn installation(prefix: &Path) -> Vec<PathBuf> {
    // A compiler may have a system root of its own, such as conda's `x86_64-conda-linux-gnu`.
    let system_root = format!("{}*-linux-*", env::consts::ARCH);
    let patterns = INSTALLATION_PARTS.into_iter().chain([system_root.as_str()]);
    patterns
        .flat_map(|pattern| folders::matching(prefix, pattern))
        .collect()
}

/// Every program on PATH with this name, and the [`installation`] of each. The first is not enough,
/// since it may be a wrapper that calls the next.
pub fn installations_of(program: impl AsRef<OsStr>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in listed_in("PATH") {
        let on_path = folder.join(program.as_ref());
        if !on_path.is_file() {
            continue;
        }
        for executable in real_path(&on_path).into_iter().chain([on_path]) {
            // The executable is PREFIX/bin/NAME.
            if let Some(prefix) = executable.ancestors().nth(2) {
                files.extend(installation(prefix));
            }
            files.push(executable);
        }
    }
    files
}

/// The real paths of `readable`, without what is in `hidden` or is always hidden.
///
/// Landlock can only allow, so a folder that holds something hidden is replaced by its other
/// contents. A path inside a hidden folder stays, since it was asked for by name. The home folder
/// is never allowed whole.
pub(super) fn without_hidden(readable: &[PathBuf], hidden: &[PathBuf]) -> Vec<PathBuf> {
    let home = env::home_dir().and_then(|home| real_path(&home));

    let mut all_hidden = always_hidden();
    all_hidden.extend(home.clone());
    all_hidden.extend_from_slice(hidden);
    let hidden: Vec<_> = all_hidden
        .iter()
        .filter_map(|path| real_path(path))
        .collect();

    let mut named: BTreeSet<_> = readable.iter().filter_map(|path| real_path(path)).collect();
    if let Some(home) = &home {
        named.remove(home);
    }

    let mut unvisited = Vec::from_iter(named);
    let mut allowed = Vec::new();
    while let Some(path) = unvisited.pop() {
        let holds_hidden = hidden
            .iter()
            .any(|hidden| hidden.starts_with(&path) && *hidden != path);
        if !holds_hidden {
            allowed.push(path);
            continue;
        }
        match folders::entries(&path) {
            Ok(mut contents) => {
                contents.retain(|inner| !inner.is_symlink() && !hidden.contains(inner));
                unvisited.extend(contents);
            }
            Err(error) => tracing::debug!("the sandbox leaves out a whole folder: {error}"),
        }
    }
    allowed
}

/// The real paths of the outermost `hidden` folders that hold nothing which is `needed`, and no link
/// on the way to it.
pub(super) fn to_cover(hidden: &[PathBuf], needed: &[PathBuf]) -> Vec<PathBuf> {
    let real_needed = Vec::from_iter(needed.iter().filter_map(|path| real_path(path)));
    let holds = |folder: &Path, paths: &[PathBuf]| paths.iter().any(|it| it.starts_with(folder));
    let unneeded = hidden.iter().filter(|folder| !holds(folder, needed));

    let mut covered: Vec<PathBuf> = Vec::new();
    // A folder comes before all that it holds.
    for folder in BTreeSet::from_iter(unneeded.filter_map(|path| real_path(path))) {
        let is_covered = covered.iter().any(|outer| folder.starts_with(outer));
        if folder.is_dir() && !holds(&folder, &real_needed) && !is_covered {
            covered.push(folder);
        }
    }
    covered
}

fn always_hidden() -> Vec<PathBuf> {
    let mut hidden = Vec::from(PRIVATE_FOLDERS.map(PathBuf::from));
    // Other submissions' scratch folders are in the runner's own folders.
    hidden.push(env::temp_dir());
    for folder in [folders::cache_location(), folders::state()] {
        match folder {
            Ok(folder) => hidden.push(folder),
            Err(error) => tracing::debug!("there is no folder of the runner's to hide: {error}"),
        }
    }
    hidden
}

/// `path` with its links followed. One that leads nowhere can be neither allowed nor hidden.
fn real_path(path: &Path) -> Option<PathBuf> {
    match path.canonicalize() {
        Ok(real) => Some(real),
        // The lists name many paths that only some machines have.
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => {
            tracing::debug!("the sandbox ignores {}: {error}", path.display());
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_in_a_home_folder_opens_only_its_own_parts() {
        let home = tempfile::tempdir().unwrap();
        let target = format!("{}-conda-linux-gnu", env::consts::ARCH);
        let parts = ["bin", "lib", "lib64", "libexec", &target];
        for name in parts
            .into_iter()
            .chain(["library", "libreoffice-exams", "intro-linux-course"])
        {
            fs::create_dir(home.path().join(name)).unwrap();
        }
        assert_eq!(
            installation(home.path()),
            parts.map(|name| home.path().join(name))
        );
    }

    #[test]
    fn a_library_folder_is_allowed_whole_so_that_wsl_can_mount_its_driver_there() {
        let allowed = without_hidden(&system_files(), &[]);
        for library in [
            "/usr/lib/wsl/lib/libcuda.so.1",
            "/usr/lib/wsl/drivers/nv/libcuda.so.1.1",
        ] {
            assert!(
                allowed
                    .iter()
                    .any(|folder| Path::new(library).starts_with(folder)),
                "{allowed:?}"
            );
        }
    }

    #[test]
    fn a_folder_that_holds_a_hidden_one_is_replaced_by_its_other_contents() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["headers", "results/named", "results/other"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        std::os::unix::fs::symlink(root.join("results"), root.join("link")).unwrap();

        let readable = [root.clone(), root.join("results/named")];
        let mut allowed = without_hidden(&readable, &[root.join("results")]);
        allowed.sort();
        assert_eq!(allowed, [root.join("headers"), root.join("results/named")]);
    }
}
