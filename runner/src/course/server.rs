//! The course's GPU server: where students find it, and what it allows them.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use super::definition::Course;
use crate::error::Result;
use crate::machine::capacity;

const DEFAULT_UPLOAD_KIB: u32 = 8192;
const DEFAULT_CASE_MIB: u32 = 2048;
const DEFAULT_SECONDS: u32 = 300;
const DEFAULT_JOBS_A_DAY: u32 = 200;
/// A job compiles and emulates on several cores.
const CORES_FOR_A_JOB: usize = 4;

/// What the server allows.
#[derive(Clone, Debug)]
pub struct ServerSettings {
    /// The most bytes of one upload, packed or not.
    pub upload_bytes: u64,
    /// The most bytes of the arrays of one call, at sizes that a student chooses.
    pub case_bytes: u64,
    /// How long a job may run.
    pub job_time: Duration,
    /// How many jobs a student may have in any 24 hours.
    pub jobs_a_day: usize,
    /// How many students' jobs run at once, unless Slurm decides that.
    pub jobs_at_once: usize,
    /// The options for `srun`, if each job is handed to Slurm.
    pub slurm_options: Option<Vec<String>>,
}

impl Course {
    /// The server that `--remote` uses, as `ssh` names it.
    pub fn remote(&self) -> Option<&str> {
        self.settings.remote.as_deref()
    }

    /// What this course's server allows.
    pub fn server(&self) -> ServerSettings {
        let written = &self.settings.server;
        let or = |stated: Option<NonZeroU32>, default| u64::from(stated.map_or(default, u32::from));
        let fitting_jobs = (capacity::cores() / CORES_FOR_A_JOB).max(1);
        ServerSettings {
            upload_bytes: or(written.upload_kib, DEFAULT_UPLOAD_KIB) << 10,
            case_bytes: or(written.case_mib, DEFAULT_CASE_MIB) << 20,
            job_time: Duration::from_secs(or(written.seconds, DEFAULT_SECONDS)),
            jobs_a_day: or(written.jobs_a_day, DEFAULT_JOBS_A_DAY) as usize,
            jobs_at_once: written.jobs_at_once.map_or(fitting_jobs, NonZeroUsize::get),
            slurm_options: written.slurm.then(|| self.slurm_options()),
        }
    }

    /// The folder of the server's locks and counts. Its name stands for this copy of the course.
    pub fn server_state(&self) -> Result<PathBuf> {
        self.state_file("servers")
    }
}
