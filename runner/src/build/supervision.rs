//! Runs a compiler, and holds it to its limit by the processor time that it gets. So a busy machine makes a build
//! slower, and never makes it fail.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use procfs::process::Process;
use rustix::fs::Mode;

use super::interruption;
use crate::error::{Error, IoContext, Result};
use crate::machine::capacity;
use crate::machine::process::{FinishedProcess, Job, ProcessGroup};
use crate::machine::usage::Quota;
use crate::sandbox::confine;

/// By the clock, a compiler may take this many times its limit.
const PATIENCE: u32 = 4;
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
/// An error must not be lost among warnings before the log has been judged.
const JUDGED_LOG_BYTES: usize = 4 << 20;

/// A compiler that the machine stopped gives an error. `folder` is where it writes.
pub fn run(mut job: Job, limit: Duration, folder: &Path) -> Result<FinishedProcess> {
    let mut shown_bytes = Quota::default().log_bytes;
    if let Some((quota, _)) = &mut job.limits {
        shown_bytes = quota.log_bytes;
        quota.log_bytes = shown_bytes.max(JUDGED_LOG_BYTES);
    }
    job.command.stdin(Stdio::null()).env("LC_ALL", "C");
    // SAFETY: between fork and exec this makes one system call and allocates nothing.
    unsafe { job.command.pre_exec(make_log_unreadable) };
    let mut group = ProcessGroup::spawn(job).or_cannot("run the compiler")?;
    let in_time = ends_within(&group, limit)?;
    let status = group.finish().or_cannot("wait for the compiler")?;
    let log = group.log();
    if status.code() == Some(confine::FAILED) {
        return Err(Error::machine(
            log.trim(),
            "root has no special rights in the sandbox, so the cache and the compiler must not lie in another user's closed folder",
        ));
    }
    if in_time && !status.success() && group.exceeded_limit().is_none() {
        capacity::require_disk_space(folder)?;
        // A log that is full has lost its middle, and with it perhaps the source's error.
        let is_whole = log.len() <= shown_bytes.max(JUDGED_LOG_BYTES);
        if is_whole && let Some(error) = interruption::find(status, &log) {
            return Err(error);
        }
    }
    Ok(FinishedProcess {
        status: in_time.then_some(status),
        excess: group.exceeded_limit(),
        log: shortened(log, shown_bytes),
    })
}

/// `#include "/dev/stdout"` would wait for the compiler's own output for ever, and so look like a stalled machine.
fn make_log_unreadable() -> io::Result<()> {
    // Some kernels keep no mode for a pipe. A build must still run there.
    let _ = rustix::fs::fchmod(rustix::stdio::stdout(), Mode::WUSR);
    Ok(())
}

fn ends_within(group: &ProcessGroup, limit: Duration) -> Result<bool> {
    let start = Instant::now();
    let mut used = Duration::ZERO;
    while start.elapsed() < limit.saturating_mul(PATIENCE) {
        if group.ends_within((limit - used).max(SHORTEST_WAIT)) {
            return Ok(true);
        }
        used = processor_time(group);
        if used >= limit {
            return Ok(false);
        }
    }
    let waited = start.elapsed().as_secs_f64();
    Err(interruption::error(
        &format!(
            "it got only {:.1} s of processor time in {waited:.0} s",
            used.as_secs_f64()
        ),
        "try again when the machine and its disks are less busy",
    ))
}

/// With that of the tools that have ended.
fn processor_time(group: &ProcessGroup) -> Duration {
    // Parents are read first, so a tool that ends meanwhile is missed this once and never counted twice.
    let pids = [group.pid()]
        .into_iter()
        .chain(group.other_processes().into_iter().map(|member| member.pid));
    let living = pids.flat_map(|pid| Process::new(pid.as_raw_pid())?.stat());
    let ticks: u64 = living
        .map(|stat| stat.utime + stat.stime + (stat.cutime + stat.cstime) as u64)
        .sum();
    Duration::from_secs_f64(ticks as f64 / procfs::ticks_per_second() as f64)
}

/// Keeps the start and the end.
fn shortened(log: String, most_bytes: usize) -> String {
    if log.len() <= most_bytes {
        return log;
    }
    let kept = most_bytes / 2;
    let head = String::from_utf8_lossy(&log.as_bytes()[..kept]);
    let tail = String::from_utf8_lossy(&log.as_bytes()[log.len() - kept..]);
    format!("{head}\n[{} bytes cut]\n{tail}", log.len() - 2 * kept)
}
