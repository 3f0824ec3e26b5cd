//! Runs a tool to its end, under a time limit.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use super::group::ProcessGroup;
use super::job::Job;
use crate::machine::usage::ExceededLimit;

/// How a tool ended, and what it printed.
pub struct FinishedProcess {
    /// The tool's exit status, or `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    /// The limit of its quota for which the tool was killed, if it was.
    pub exceeded_limit: Option<ExceededLimit>,
    /// The tool's standard output and standard error, together.
    pub log: String,
}

impl FinishedProcess {
    /// Whether the tool ended in time, with exit status 0.
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Runs a tool with its messages in English, and kills it if it takes longer than `limit`.
pub fn run(job: impl Into<Job>, limit: Duration) -> io::Result<FinishedProcess> {
    let mut job = job.into();
    job.make_unattended();

    let mut group = ProcessGroup::spawn(job)?;
    let ended_in_time = group.ends_within(limit);
    let status = group.finish()?;
    Ok(FinishedProcess {
        status: if ended_in_time { Some(status) } else { None },
        exceeded_limit: group.exceeded_limit(),
        log: group.log(),
    })
}
