//! `[limits]`, in a spec or in course.toml.

use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use crate::document::SpannedError;
use crate::machine::usage::Quota;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenLimits {
    seconds: Option<Spanned<f64>>,
    compile_seconds: Option<Spanned<f64>>,
    memory_mib: Option<Spanned<u64>>,
    processes: Option<Spanned<u64>>,
    files_mib: Option<Spanned<u64>>,
    log_kib: Option<Spanned<u64>>,
}

/// Those that are stated.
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
    pub fn validate(&self) -> Result<Limits, SpannedError> {
        let time = |stated: &Option<Spanned<f64>>| match stated {
            Some(seconds) if !(0.001..=86_400.0).contains(seconds.get_ref()) => {
                Err(SpannedError::new(
                    seconds.span(),
                    "a time limit is from 0.001 to 86400 seconds",
                ))
            }
            _ => Ok(stated
                .as_ref()
                .map(|seconds| Duration::from_secs_f64(*seconds.get_ref()))),
        };
        let count = |stated: &Option<Spanned<u64>>, least: u64, most: u64| match stated {
            Some(count) if !(least..=most).contains(count.get_ref()) => Err(SpannedError::new(
                count.span(),
                format!("this limit is from {least} to {most}"),
            )),
            _ => Ok(stated.as_ref().map(|count| *count.get_ref())),
        };
        Ok(Limits {
            call: time(&self.seconds)?,
            compile: time(&self.compile_seconds)?,
            memory_mib: count(&self.memory_mib, 256, 1 << 22)?,
            processes: count(&self.processes, 16, 1 << 16)?,
            files_mib: count(&self.files_mib, 16, 1 << 20)?,
            log_kib: count(&self.log_kib, 8, 1 << 14)?,
        })
    }
}

impl Limits {
    pub fn or(self, other: Self) -> Self {
        Self {
            call: self.call.or(other.call),
            compile: self.compile.or(other.compile),
            memory_mib: self.memory_mib.or(other.memory_mib),
            processes: self.processes.or(other.processes),
            files_mib: self.files_mib.or(other.files_mib),
            log_kib: self.log_kib.or(other.log_kib),
        }
    }

    pub fn call(&self) -> Duration {
        self.call.unwrap_or(Duration::from_secs(10))
    }

    /// For a compiler, and for Python, which compiles while it runs.
    pub fn compile(&self) -> Duration {
        self.compile.unwrap_or(Duration::from_secs(300))
    }

    pub fn quota(&self) -> Quota {
        let usual = Quota::default();
        Quota {
            memory_bytes: self
                .memory_mib
                .map_or(usual.memory_bytes, |mebibytes| mebibytes << 20),
            processes: self.processes.unwrap_or(usual.processes),
            file_bytes: self
                .files_mib
                .map_or(usual.file_bytes, |mebibytes| mebibytes << 20),
            log_bytes: self
                .log_kib
                .map_or(usual.log_bytes, |kibibytes| (kibibytes as usize) << 10),
        }
    }
}
