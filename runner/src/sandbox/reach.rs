//! Which files confined code may read.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::machine::folders;

const SYSTEM: [&str; 34] = [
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
/// Where people keep their own things among the system's.
const PRIVATE: [&str; 6] = [
    "/usr/src",
    "/usr/home",
    "/usr/local/src",
    "/usr/local/etc",
    "/usr/local/home",
    "/usr/local/var",
];
/// The parts of a prefix that hold a tool. The prefix may be a home folder, so the rest stays out of reach.
const TOOL_FOLDERS: [&str; 11] = [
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

pub(super) fn system() -> impl Iterator<Item = PathBuf> {
    let lists =
        folders::matching(Path::new("/etc"), "ld.so.conf.d/*.conf").flat_map(fs::read_to_string);
    let libraries =
        lists.flat_map(|list| Vec::from_iter(list.lines().map(|line| PathBuf::from(line.trim()))));
    let fixed = SYSTEM
        .into_iter()
        .flat_map(|pattern| folders::matching(Path::new(""), &pattern[1..]));
    fixed.chain(libraries.filter(|folder| folder.is_absolute()))
}

/// The absolute folders in a variable such as PATH.
pub fn listed_in(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// What a tool installed under `prefix` needs.
pub fn installation(prefix: &Path) -> Vec<PathBuf> {
    // A compiler's own system root, such as conda's `x86_64-conda-linux-gnu`.
    let target = format!("{}*-linux-*", env::consts::ARCH);
    let patterns = TOOL_FOLDERS.into_iter().chain([target.as_str()]);
    patterns
        .flat_map(|pattern| folders::matching(prefix, pattern))
        .collect()
}

/// Of each program with this name on PATH, since the first may be a wrapper that calls the next.
pub fn installations_of(program: impl AsRef<OsStr>) -> Vec<PathBuf> {
    let found = listed_in("PATH")
        .into_iter()
        .map(|folder| folder.join(program.as_ref()))
        .filter(|path| path.is_file());
    let files = found.flat_map(|path| path.canonicalize().into_iter().chain([path]));
    files
        .flat_map(|file| {
            file.ancestors()
                .nth(2)
                .map(installation)
                .into_iter()
                .flatten()
                .chain([file])
        })
        .collect()
}

/// Landlock can only allow, so a folder that holds something hidden is replaced by its other contents.
/// A path inside a hidden folder stays: it was asked for by name.
pub(super) fn without_hidden(readable: &[PathBuf], hidden: &[PathBuf]) -> Vec<PathBuf> {
    let real = |path: &PathBuf| path.canonicalize().ok();
    let home = env::home_dir().as_ref().and_then(real);
    // Other submissions' scratch folders are among these.
    let runners_own = [env::temp_dir()]
        .into_iter()
        .chain(folders::cache())
        .chain(folders::state());
    let usual = PRIVATE
        .map(PathBuf::from)
        .into_iter()
        .chain(runners_own)
        .chain(home.clone());
    let hidden: Vec<_> = usual
        .chain(hidden.iter().cloned())
        .filter_map(|path| real(&path))
        .collect();
    let named = readable
        .iter()
        .filter_map(real)
        .filter(|path| Some(path) != home.as_ref());
    let (mut waiting, mut allowed) = (Vec::from_iter(BTreeSet::from_iter(named)), Vec::new());
    while let Some(path) = waiting.pop() {
        if hidden
            .iter()
            .any(|hidden| hidden.starts_with(&path) && *hidden != path)
        {
            let inside = folders::entries(&path).unwrap_or_default().into_iter();
            waiting.extend(inside.filter(|inner| !inner.is_symlink() && !hidden.contains(inner)));
        } else {
            allowed.push(path);
        }
    }
    allowed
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
    fn a_library_folder_is_whole_so_that_wsl_can_mount_its_driver_there() {
        let allowed = without_hidden(&Vec::from_iter(system()), &[]);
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
}
