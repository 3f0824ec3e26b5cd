//! Runs a compiler, and holds it to its limit by the processor time that it gets. So a busy machine
//! makes a build slower, and never makes it the student's failure.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::{Duration, Instant};

use procfs::process::Process;
use rustix::fs::Mode;

use super::error::BuildError;
use crate::build::diagnosis::interruption::{self, Interruption};
use crate::error::{Error, IoContext};
use crate::machine::capacity;
use crate::machine::process::{FinishedProcess, Job, ProcessGroup};
use crate::sandbox::confine;

/// By the wall clock, a compiler may take this many times its limit of processor time.
const WALL_CLOCK_FACTOR: u32 = 4;

/// The shortest time between two readings of a compiler's processor time.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

/// So much of a log is kept until it has been diagnosed, so that no error is lost among warnings.
const DIAGNOSED_LOG_BYTES: usize = 4 << 20;

/// Runs the compiler of `job`, which writes in `folder`, for at most `limit` of processor time. One
/// that refuses its source or goes over a limit has finished; one that the machine stopped has not.
pub fn run(mut job: Job, limit: Duration, folder: &Path) -> Result<FinishedProcess, BuildError> {
    let shown_log_bytes = job.log_bytes();
    let kept_log_bytes = shown_log_bytes.max(DIAGNOSED_LOG_BYTES);
    if let Some(limits) = &mut job.limits {
        limits.quota.log_bytes = kept_log_bytes;
    }
    job.make_unattended();
    // SAFETY: between fork and exec this makes one system call and allocates nothing.
    unsafe { job.command.pre_exec(make_output_unreadable) };

    let mut group = ProcessGroup::spawn(job).or_cannot("run the compiler")?;
    let ended_in_time = ends_within_processor_time(&group, limit)?;
    let status = group.finish().or_cannot("wait for the compiler")?;
    let exceeded_limit = group.exceeded_limit();
    let log = group.log();

    if status.code() == Some(confine::NOT_STARTED_STATUS) {
        return Err(BuildError::Other(Error::machine(
            log.trim(),
            "root has no special rights in the sandbox, so the cache and the compiler must not lie \
             in another user's closed folder",
        )));
    }

    let failed_within_limits = !status.success() && ended_in_time && exceeded_limit.is_none();
    if failed_within_limits {
        capacity::require_disk_space(folder)?;
        // A log that overflowed has lost its middle, and with it perhaps the source's error.
        let has_whole_log = log.len() <= kept_log_bytes;
        if has_whole_log && let Some(interruption) = interruption::find(status, &log) {
            return Err(BuildError::Interrupted(interruption));
        }
    }

    Ok(FinishedProcess {
        status: if ended_in_time { Some(status) } else { None },
        exceeded_limit,
        log: without_middle(log, shown_log_bytes),
    })
}

/// `#include "/dev/stdout"` would wait for the compiler's own output for ever, and so look like a
/// stalled machine. This runs in the child between fork and exec, so it must not allocate or log.
fn make_output_unreadable() -> io::Result<()> {
    // Some kernels keep no mode for a pipe. A build must still run there.
    let _ = rustix::fs::fchmod(rustix::stdio::stdout(), Mode::WUSR);
    Ok(())
}

/// Waits for the compiler to end, and returns whether it did so before it had used up `limit`.
fn ends_within_processor_time(group: &ProcessGroup, limit: Duration) -> Result<bool, BuildError> {
    let start = Instant::now();
    let mut used = Duration::ZERO;
    while start.elapsed() < limit.saturating_mul(WALL_CLOCK_FACTOR) {
        let left = limit - used;
        if group.ends_within(left.max(SHORTEST_WAIT)) {
            return Ok(true);
        }
        used = processor_time(group);
        if used >= limit {
            return Ok(false);
        }
    }
    let waited = start.elapsed();
    Err(BuildError::Interrupted(Interruption::Starved {
        used,
        waited,
    }))
}

/// The processor time of the compiler and its tools, with those that have ended.
fn processor_time(group: &ProcessGroup) -> Duration {
    // Parents are read first, so a tool that ends meanwhile is missed once and never counted twice.
    let mut pids = vec![group.pid()];
    pids.extend(group.other_processes().iter().map(|process| process.pid));

    let mut ticks = 0;
    for pid in pids {
        match Process::new(pid.as_raw_pid()).and_then(|process| process.stat()) {
            Ok(stat) => {
                let of_ended_children = (stat.cutime + stat.cstime) as u64;
                ticks += stat.utime + stat.stime + of_ended_children;
            }
            Err(error) => tracing::debug!("a compiler's tool ended while it was timed: {error}"),
        }
    }
    Duration::from_secs_f64(ticks as f64 / procfs::ticks_per_second() as f64)
}

/// Keeps the start and the end of `log`, `most_bytes` in all.
fn without_middle(log: String, most_bytes: usize) -> String {
    if log.len() <= most_bytes {
        return log;
    }
    let bytes_at_each_end = most_bytes / 2;
    let cut_bytes = log.len() - 2 * bytes_at_each_end;
    let head = String::from_utf8_lossy(&log.as_bytes()[..bytes_at_each_end]);
    let tail = String::from_utf8_lossy(&log.as_bytes()[bytes_at_each_end + cut_bytes..]);
    format!("{head}\n[{cut_bytes} bytes cut]\n{tail}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_loses_its_middle() {
        assert_eq!(without_middle("abcdefg".into(), 7), "abcdefg");
        assert_eq!(
            without_middle("abcdefgh".into(), 7),
            "abc\n[2 bytes cut]\nfgh"
        );
    }
}
