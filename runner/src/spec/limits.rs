//! `[limits]`, in a spec or in course.toml: the time and the resources that a submission may take.

use std::ops::RangeInclusive;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use crate::document::SpannedError;
use crate::machine::usage::Quota;

const DEFAULT_CALL_LIMIT: Duration = Duration::from_secs(10);
const DEFAULT_COMPILE_LIMIT: Duration = Duration::from_secs(300);

// These are the values that each key may have.
const SECONDS: RangeInclusive<f64> = 0.001..=86_400.0;
const MEMORY_MIB: RangeInclusive<u64> = 256..=1 << 22;
const PROCESSES: RangeInclusive<u64> = 16..=1 << 16;
const FILES_MIB: RangeInclusive<u64> = 16..=1 << 20;
const LOG_KIB: RangeInclusive<u64> = 8..=1 << 14;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// The time and the resources that a submission may take.
// This is the table as it was written. Its doc comments are descriptions in the JSON Schema.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "limits")]
pub struct WrittenLimits {
    /// For one call.
    #[schemars(range(min = *SECONDS.start(), max = *SECONDS.end()))]
    seconds: Option<Located<f64>>,

    /// For a compiler; and more for Python's import, and for its first call in each case.
    #[schemars(range(min = *SECONDS.start(), max = *SECONDS.end()))]
    compile_seconds: Option<Located<f64>>,

    /// Beside four copies of a call's arrays.
    #[schemars(range(min = *MEMORY_MIB.start(), max = *MEMORY_MIB.end()))]
    memory_mib: Option<Located<u64>>,

    /// Threads count too.
    #[schemars(range(min = *PROCESSES.start(), max = *PROCESSES.end()))]
    processes: Option<Located<u64>>,

    /// Of all files together.
    #[schemars(range(min = *FILES_MIB.start(), max = *FILES_MIB.end()))]
    files_mib: Option<Located<u64>>,

    /// What is kept of its output.
    #[schemars(range(min = *LOG_KIB.start(), max = *LOG_KIB.end()))]
    log_kib: Option<Located<u64>>,
}

/// The limits that a spec or a course states. Its methods give the default for any other.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    call: Option<Duration>,
    compile: Option<Duration>,
    memory_mib: Option<u64>,
    processes: Option<u64>,
    files_mib: Option<u64>,
    log_kib: Option<u64>,
}

impl WrittenLimits {
    /// The same limits, if each lies in the range that its key allows.
    pub fn validate(&self) -> Result<Limits, SpannedError> {
        Ok(Limits {
            call: time_limit(&self.seconds)?,
            compile: time_limit(&self.compile_seconds)?,
            memory_mib: count_limit(&self.memory_mib, MEMORY_MIB)?,
            processes: count_limit(&self.processes, PROCESSES)?,
            files_mib: count_limit(&self.files_mib, FILES_MIB)?,
            log_kib: count_limit(&self.log_kib, LOG_KIB)?,
        })
    }
}

/// The time that `stated` gives in seconds, if it lies in the range of a time limit.
pub(super) fn time_limit(stated: &Option<Located<f64>>) -> Result<Option<Duration>, SpannedError> {
    let Some(seconds) = stated else {
        return Ok(None);
    };
    if !SECONDS.contains(&seconds.value) {
        let (least, most) = SECONDS.into_inner();
        return Err(seconds.error(format!("a time limit is from {least} to {most} seconds")));
    }
    Ok(Some(Duration::from_secs_f64(seconds.value)))
}

fn count_limit(
    stated: &Option<Located<u64>>,
    allowed: RangeInclusive<u64>,
) -> Result<Option<u64>, SpannedError> {
    let Some(count) = stated else {
        return Ok(None);
    };
    if !allowed.contains(&count.value) {
        let (least, most) = allowed.into_inner();
        return Err(count.error(format!("this limit is from {least} to {most}")));
    }
    Ok(Some(count.value))
}

impl Limits {
    /// These limits, and those of `fallback` where these state none.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            call: self.call.or(fallback.call),
            compile: self.compile.or(fallback.compile),
            memory_mib: self.memory_mib.or(fallback.memory_mib),
            processes: self.processes.or(fallback.processes),
            files_mib: self.files_mib.or(fallback.files_mib),
            log_kib: self.log_kib.or(fallback.log_kib),
        }
    }

    /// The time that one call of a submission may take.
    pub fn call(&self) -> Duration {
        self.call.unwrap_or(DEFAULT_CALL_LIMIT)
    }

    /// The time that a compiler may take. Python gets it too, since it compiles while it runs.
    pub fn compile(&self) -> Duration {
        self.compile.unwrap_or(DEFAULT_COMPILE_LIMIT)
    }

    /// The memory, processes, files and output that a submission may have.
    pub fn quota(&self) -> Quota {
        let mut quota = Quota::default();
        if let Some(mebibytes) = self.memory_mib {
            quota.memory_bytes = mebibytes * MIB;
        }
        if let Some(processes) = self.processes {
            quota.processes = processes;
        }
        if let Some(mebibytes) = self.files_mib {
            quota.file_bytes = mebibytes * MIB;
        }
        if let Some(kibibytes) = self.log_kib {
            quota.log_bytes = (kibibytes * KIB) as usize;
        }
        quota
    }
}
