//! The memory limits that a container, systemd or Slurm puts on the runner and all that it starts.
//!
//! A file that cannot be read sets no limit: each version of cgroups has only its own files, and a root has few.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use procfs::process::{MountInfo, Process};
use procfs::{ProcResult, ProcessCGroup};

/// Version 2's, then version 1's. Past `memory.high` a process is all but stopped.
const LIMIT_FILES: [&str; 3] = ["memory.max", "memory.high", "memory.limit_in_bytes"];
/// The keys in `memory.stat` of what cannot be dropped to make room, as cached files can. Version 2's come first.
const HELD_KEYS: [[&str; 2]; 2] = [["anon", "shmem"], ["total_rss", "total_shmem"]];

/// The runner's memory cgroup, and each one above it. Without `/proc` or cgroups there are none.
static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| own_folders().unwrap_or_default());

/// How much more memory the tightest cgroup allows.
pub fn memory_left() -> Option<u64> {
    FOLDERS
        .iter()
        .filter_map(|folder| memory_left_in(folder))
        .min()
}

/// How many processes Linux has killed for want of memory: in the runner's cgroup, or else on the whole machine.
pub fn out_of_memory_kills() -> Option<u64> {
    let counters = FOLDERS.iter().flat_map(|folder| {
        [
            folder.join("memory.events"),
            folder.join("memory.oom_control"),
        ]
    });
    counters
        .chain(["/proc/vmstat".into()])
        .find_map(|file| value_of("oom_kill", &fs::read_to_string(file).ok()?))
}

fn own_folders() -> ProcResult<Vec<PathBuf>> {
    let runner = Process::myself()?;
    Ok(folders_of(&runner.cgroups()?.0, &runner.mountinfo()?.0))
}

/// The innermost comes first.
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
        // A container mounts only its own part of the hierarchy.
        if is_its_hierarchy && let Ok(inside) = Path::new(&group.pathname).strip_prefix(&mount.root)
        {
            folders.extend(
                inside
                    .ancestors()
                    .map(|level| mount.mount_point.join(level)),
            );
        }
    }
    folders
}

fn memory_left_in(folder: &Path) -> Option<u64> {
    let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap_or_default();
    let statistics = read("memory.stat");
    // "max" is no number, and no limit.
    let own_limits = LIMIT_FILES
        .into_iter()
        .filter_map(|name| read(name).trim().parse().ok());
    // Version 1 also tells of limits above a container's mount.
    let limit = own_limits
        .chain(value_of("hierarchical_memory_limit", &statistics))
        .min()?;
    let sum_of = |keys: [&str; 2]| {
        keys.into_iter()
            .filter_map(|key| value_of(key, &statistics))
            .sum::<u64>()
    };
    let held = HELD_KEYS.into_iter().map(sum_of).max()?;
    Some(limit.saturating_sub(held))
}

/// Reads a line such as `oom_kill 3`.
fn value_of(key: &str, lines: &str) -> Option<u64> {
    lines
        .lines()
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
    fn what_is_left_is_the_limit_less_all_but_cached_files() {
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
