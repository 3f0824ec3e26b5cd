//! The memory limits that a container, systemd or Slurm puts on the runner and all that it starts.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use procfs::process::{MountInfo, Process};
use procfs::{ProcResult, ProcessCGroup};

/// The files that hold a limit: two of version 2, and one of version 1. `memory.high` counts
/// because a process that passes it is all but stopped.
const LIMIT_FILES: [&str; 3] = ["memory.max", "memory.high", "memory.limit_in_bytes"];

/// The files that count out-of-memory kills, in version 2 and in version 1.
const EVENT_FILES: [&str; 2] = ["memory.events", "memory.oom_control"];

/// The keys in version 2's `memory.stat` of the memory that cannot be dropped to make room, as
/// cached files can.
const VERSION_2_HELD_KEYS: [&str; 2] = ["anon", "shmem"];
/// Version 1's names for [`VERSION_2_HELD_KEYS`].
const VERSION_1_HELD_KEYS: [&str; 2] = ["total_rss", "total_shmem"];

/// The folder of the runner's memory cgroup, and then that of each one above it.
static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(find_own_folders);

/// How many more bytes of memory the tightest cgroup allows, if any sets a limit.
pub fn memory_left() -> Option<u64> {
    FOLDERS
        .iter()
        .filter_map(|folder| memory_left_in(folder))
        .min()
}

/// How many processes Linux has killed for want of memory: in the runner's cgroup if that keeps a
/// count, or else on the whole machine.
pub fn out_of_memory_kills() -> Option<u64> {
    let kills_in = |file: &Path| value_of("oom_kill", &read_or_empty(file));
    for folder in FOLDERS.iter() {
        for name in EVENT_FILES {
            if let Some(kills) = kills_in(&folder.join(name)) {
                return Some(kills);
            }
        }
    }
    kills_in(Path::new("/proc/vmstat"))
}

fn find_own_folders() -> Vec<PathBuf> {
    let folders = read_own_folders().unwrap_or_else(|error| {
        tracing::debug!("cannot read the runner's cgroups: {error}");
        Vec::new()
    });
    match folders.first() {
        Some(innermost) => tracing::debug!("the memory cgroup is {}", innermost.display()),
        None => tracing::debug!("there is no memory cgroup, so the whole machine's memory counts"),
    }
    folders
}

fn read_own_folders() -> ProcResult<Vec<PathBuf>> {
    let runner = Process::myself()?;
    Ok(folders_of(&runner.cgroups()?.0, &runner.mountinfo()?.0))
}

/// The folders of a process's memory cgroup and of those above it, the innermost first.
fn folders_of(groups: &[ProcessCGroup], mounts: &[MountInfo]) -> Vec<PathBuf> {
    // Where both versions are mounted, a controller that version 1 has is absent from version 2.
    let version_1 = groups
        .iter()
        .find(|group| group.controllers.iter().any(|name| name == "memory"));
    let version_2 = groups.iter().find(|group| group.hierarchy == 0);
    let Some(group) = version_1.or(version_2) else {
        return Vec::new();
    };

    let mut folders = Vec::new();
    for mount in mounts {
        let is_its_hierarchy = match version_1 {
            Some(_) => mount.fs_type == "cgroup" && mount.super_options.contains_key("memory"),
            None => mount.fs_type == "cgroup2",
        };
        if !is_its_hierarchy {
            continue;
        }
        // A container mounts only its own part of the hierarchy.
        if let Ok(inside) = Path::new(&group.pathname).strip_prefix(&mount.root) {
            for level in inside.ancestors() {
                folders.push(mount.mount_point.join(level));
            }
        }
    }
    folders
}

fn memory_left_in(folder: &Path) -> Option<u64> {
    let statistics = read_or_empty(&folder.join("memory.stat"));

    let mut limits = Vec::new();
    for name in LIMIT_FILES {
        // "max" is no number, and no limit.
        if let Ok(limit) = read_or_empty(&folder.join(name)).trim().parse::<u64>() {
            limits.push(limit);
        }
    }
    // Version 1 also tells of limits above a container's mount.
    limits.extend(value_of("hierarchical_memory_limit", &statistics));
    let limit = limits.into_iter().min()?;

    let sum_of = |keys: [&str; 2]| -> u64 {
        keys.into_iter()
            .filter_map(|key| value_of(key, &statistics))
            .sum()
    };
    let held = sum_of(VERSION_2_HELD_KEYS).max(sum_of(VERSION_1_HELD_KEYS));
    Some(limit.saturating_sub(held))
}

/// A file that cannot be read sets no limit. Absent ones are usual, since each version of cgroups
/// has only its own files, and a root has few.
fn read_or_empty(file: &Path) -> String {
    fs::read_to_string(file).unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            tracing::debug!("ignoring {}: {error}", file.display());
        }
        String::new()
    })
}

/// The number after `key` in a line such as `oom_kill 3`.
fn value_of(key: &str, text: &str) -> Option<u64> {
    text.lines()
        .find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok())
}

#[cfg(test)]
mod tests {
    use procfs::{FromBufRead, ProcessCGroups};

    use super::*;

    const VERSION_2: &str = "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw";

    fn folders(groups: &str, mounts: &[&str]) -> Vec<PathBuf> {
        let groups = ProcessCGroups::from_buf_read(groups.as_bytes()).unwrap();
        let mounts: Vec<_> = mounts
            .iter()
            .map(|line| MountInfo::from_line(line).unwrap())
            .collect();
        folders_of(&groups.0, &mounts)
    }

    fn left(files: &[(&str, &str)]) -> Option<u64> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        memory_left_in(folder.path())
    }

    #[test]
    fn every_cgroup_above_a_slurm_step_counts() {
        let wanted = [
            "/sys/fs/cgroup/job_7/step_batch",
            "/sys/fs/cgroup/job_7",
            "/sys/fs/cgroup",
        ];
        assert_eq!(
            folders("0::/job_7/step_batch\n", &[VERSION_2]),
            wanted.map(PathBuf::from)
        );
        assert_eq!(
            folders("0::/\n", &[VERSION_2]),
            [PathBuf::from("/sys/fs/cgroup")]
        );
    }

    #[test]
    fn version_1_is_found_beside_version_2_and_in_a_container() {
        let groups = "5:cpu:/other\n4:memory:/docker/abc/inner\n0::/other\n";
        let processor = "31 24 0:27 / /cg/cpu rw - cgroup cgroup rw,cpu";
        let memory = "32 24 0:28 /docker/abc /cg/memory rw - cgroup cgroup rw,memory";
        let wanted = ["/cg/memory/inner", "/cg/memory"];
        assert_eq!(
            folders(groups, &[VERSION_2, processor, memory]),
            wanted.map(PathBuf::from)
        );
    }

    #[test]
    fn cached_files_do_not_count_against_the_limit() {
        let version_2 = ("memory.stat", "anon 100\nanon_thp 64\nfile 700\nshmem 20\n");
        assert_eq!(
            left(&[
                ("memory.max", "1000\n"),
                ("memory.high", "max\n"),
                version_2
            ]),
            Some(880)
        );
        assert_eq!(
            left(&[
                ("memory.max", "1000\n"),
                ("memory.high", "110\n"),
                version_2
            ]),
            Some(0)
        );
        assert_eq!(left(&[("memory.max", "max\n"), version_2]), None);

        let version_1 = (
            "memory.stat",
            "shmem 5\nhierarchical_memory_limit 500\ntotal_rss 100\ntotal_shmem 20\n",
        );
        assert_eq!(
            left(&[
                ("memory.limit_in_bytes", "9223372036854771712\n"),
                version_1
            ]),
            Some(380)
        );
        assert_eq!(
            left(&[("memory.limit_in_bytes", "300\n"), version_1]),
            Some(180)
        );
    }
}
