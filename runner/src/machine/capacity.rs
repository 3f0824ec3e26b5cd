//! The processor, memory and disk that this process may use.

use std::path::Path;
use std::{env, fs, thread};

use super::cgroup;
use crate::error::{Error, Result};

const CPU_INFO: &str = "/proc/cpuinfo";
const MEMORY_INFO: &str = "/proc/meminfo";

/// A disk with less room than this counts as full.
const ENOUGH_BYTES_TO_COMPILE: u64 = 128 << 20;

/// Any machine can spare this much memory to save time.
const ALWAYS_SPARED_BYTES: u64 = 1536 << 20;
/// It can spare more if its free memory is this many times as much.
const AMPLE_MEMORY_FACTOR: u64 = 8;

/// The processor's model name, or its architecture where Linux gives no name.
pub fn processor() -> String {
    read_field(CPU_INFO, "model name")
        .or_else(arm_processor)
        .unwrap_or_else(|| env::consts::ARCH.into())
}

/// Linux knows an Arm processor only by the numbers of its maker and its design. Without them, the
/// times of all Arm machines would count as those of one.
fn arm_processor() -> Option<String> {
    let implementer = read_field(CPU_INFO, "CPU implementer")?;
    let part = read_field(CPU_INFO, "CPU part")?;
    Some(format!("Arm (implementer {implementer}, part {part})"))
}

/// The processor's extensions, which are what `-march=native` builds for. Its name is not enough,
/// since virtual machines give one name to different processors.
pub fn instruction_sets() -> String {
    // The first name is that of x86, and the second that of Arm.
    read_field(CPU_INFO, "flags")
        .or_else(|| read_field(CPU_INFO, "Features"))
        .unwrap_or_default()
}

/// How many cores this process may use.
pub fn cores() -> usize {
    match thread::available_parallelism() {
        Ok(cores) => cores.get(),
        Err(error) => {
            tracing::debug!("cannot count the cores, so one is assumed: {error}");
            1
        }
    }
}

/// The bytes that the machine has free, or that its cgroups still allow if those are fewer.
pub fn available_memory() -> Option<u64> {
    let on_machine = memory_bytes("MemAvailable")?;
    match cgroup::memory_left() {
        Some(in_cgroup) => Some(on_machine.min(in_cgroup)),
        None => Some(on_machine),
    }
}

/// Whether `bytes` of memory may be held only to save time.
pub fn is_easily_spared(bytes: u64) -> bool {
    bytes <= spare_bytes(available_memory())
}

fn spare_bytes(available: Option<u64>) -> u64 {
    ALWAYS_SPARED_BYTES.max(available.unwrap_or(0) / AMPLE_MEMORY_FACTOR)
}

/// Whether taking `bytes` more would leave so little memory that a daemon starts to kill.
pub fn is_memory_low_with(bytes: u64) -> bool {
    let Some(available) = memory_bytes("MemAvailable") else {
        return false;
    };
    let Some(total) = memory_bytes("MemTotal") else {
        return false;
    };
    // earlyoom kills at a tenth. An eighth allows for what a program takes between measurements.
    available.saturating_sub(bytes) < total / 8
}

/// An amount of memory for people, such as "1.5 GiB".
pub fn gibibytes(bytes: u64) -> String {
    format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))
}

/// Fails if fewer than `bytes` of memory are free. The message starts with `purpose`.
pub fn require_memory(bytes: u64, purpose: &str) -> Result<()> {
    match available_memory() {
        Some(available) if available < bytes => Err(Error::machine(
            format!(
                "{purpose} needs {} of memory, and {} is free",
                gibibytes(bytes),
                gibibytes(available)
            ),
            "close other programs, or give the container or the Slurm job more; `check --quick` \
             leaves the benchmark size out",
        )),
        _ => Ok(()),
    }
}

/// Fails if the disk that holds `folder` is full or nearly so. Compilers delete their files when
/// they fail, so a disk that they filled shows only as a nearly full one.
pub fn require_disk_space(folder: &Path) -> Result<()> {
    let disk = match rustix::fs::statvfs(folder) {
        Ok(disk) => disk,
        Err(error) => {
            tracing::debug!("cannot tell how full {} is: {error}", folder.display());
            return Ok(());
        }
    };
    if disk.f_bavail.saturating_mul(disk.f_frsize) < ENOUGH_BYTES_TO_COMPILE {
        return Err(Error::machine(
            format!("the disk that holds {} is full", folder.display()),
            "free some disk space, then try again",
        ));
    }
    Ok(())
}

fn memory_bytes(name: &str) -> Option<u64> {
    let value = read_field(MEMORY_INFO, name)?;
    let kibibytes: u64 = value.trim_end_matches(" kB").parse().ok()?;
    Some(kibibytes << 10)
}

/// The value in the first line of `file` that has the form `name: value`.
fn read_field(file: &str, name: &str) -> Option<String> {
    let text = match fs::read_to_string(file) {
        Ok(text) => text,
        Err(error) => {
            tracing::debug!("going on without `{name}`, since {file} is unreadable: {error}");
            return None;
        }
    };
    for line in text.lines() {
        if let Some((key, value)) = line.split_once(':')
            && key.trim() == name
        {
            return Some(value.trim().to_owned());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_machine_spares_much_memory() {
        // The gibibytes that are free, and the mebibytes that are spared.
        for (available, expected) in [(None, 1536), (Some(8), 1536), (Some(128), 16384)] {
            let bytes = available.map(|gibibytes: u64| gibibytes << 30);
            assert_eq!(spare_bytes(bytes), expected << 20);
        }
    }
}
