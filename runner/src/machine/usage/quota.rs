//! The limits on what a group of processes may take.

use std::fmt;

/// The most that a group of processes may take of the machine.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    /// The memory of all its processes together, without that of their libraries.
    pub memory_bytes: u64,
    /// The number of its processes, in which threads count too.
    pub processes: u64,
    /// The size of all its files together.
    pub file_bytes: u64,
    /// How much of its output is kept. Printing more is no fault.
    pub log_bytes: usize,
}

impl Default for Quota {
    fn default() -> Self {
        Self {
            memory_bytes: 4 << 30,
            processes: 1024,
            file_bytes: 1 << 30,
            log_bytes: 32 << 10,
        }
    }
}

/// A limit of a [`Quota`] that a group went over. It is displayed as the end of a sentence about
/// that group, such as "took more than its 64 MiB of memory".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExceededLimit {
    /// The group held more than this many bytes of memory.
    Memory(u64),
    /// The group had more than this many processes and threads.
    Processes(u64),
    /// The group's files took more than this many bytes.
    Files(u64),
}

impl fmt::Display for ExceededLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Memory(bytes) => write!(f, "took more than its {} MiB of memory", bytes >> 20),
            Self::Processes(count) => write!(f, "had more than its {count} processes and threads"),
            Self::Files(bytes) => write!(f, "wrote more than its {} MiB of files", bytes >> 20),
        }
    }
}
