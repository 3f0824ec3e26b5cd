//! The processor, memory and disk that this process may use.

use std::fs;
use std::path::Path;

use super::cgroup;
use crate::error::{Error, Result};

fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields
        .find(|(key, _)| key.trim() == name)
        .map(|(_, value)| value.trim().to_owned())
}

pub fn processor() -> String {
    field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into())
}

/// What `-march=native` builds for. Virtual machines give one name to different processors.
pub fn instruction_sets() -> String {
    field("/proc/cpuinfo", "flags")
        .or_else(|| field("/proc/cpuinfo", "Features"))
        .unwrap_or_default()
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn memory_field(name: &str) -> Option<u64> {
    let kibibytes: u64 = field("/proc/meminfo", name)?
        .trim_end_matches(" kB")
        .parse()
        .ok()?;
    Some(kibibytes << 10)
}

/// The least of what the machine has free and what its cgroups still allow.
pub fn available_memory() -> Option<u64> {
    Some(memory_field("MemAvailable")?.min(cgroup::memory_left().unwrap_or(u64::MAX)))
}

/// Whether `bytes` more would leave so little memory that a daemon starts to kill. earlyoom does at a tenth;
/// an eighth allows for what a program takes between two measurements.
pub fn is_memory_low_with(bytes: u64) -> bool {
    let memory = memory_field("MemAvailable").zip(memory_field("MemTotal"));
    memory.is_some_and(|(available, total)| available.saturating_sub(bytes) < total / 8)
}

pub fn gibibytes(bytes: u64) -> String {
    format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))
}

pub fn require_memory(bytes: u64, purpose: &str) -> Result<()> {
    match available_memory() {
        Some(available) if available < bytes => Err(Error::machine(
            format!(
                "{purpose} needs {} of memory, and {} is free",
                gibibytes(bytes),
                gibibytes(available)
            ),
            "close other programs, or give the container or the Slurm job more; `check --quick` leaves the benchmark size out",
        )),
        _ => Ok(()),
    }
}

/// Compilers delete their files when they fail, so a full disk shows only as a nearly full one.
pub fn require_disk_space(folder: &Path) -> Result<()> {
    const ENOUGH_TO_COMPILE: u64 = 128 << 20;
    match rustix::fs::statvfs(folder) {
        Ok(disk) if disk.f_bavail.saturating_mul(disk.f_frsize) < ENOUGH_TO_COMPILE => {
            Err(Error::machine(
                format!("the disk that holds {} is full", folder.display()),
                "free some disk space, then try again",
            ))
        }
        _ => Ok(()),
    }
}

// TRANSITIONAL: use the name on the left.
pub use is_memory_low_with as is_low_with;
