//! What the shim in `glue/opencl/` writes about a submission's OpenCL calls.

use serde::Deserialize;

use crate::outcome::faults::opencl::RefusedCall;

/// One line of the journal. A `trace` holds return addresses as offsets into the submission's
/// library, innermost first.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub enum JournalEntry {
    /// A call returned an error.
    Refused {
        call: RefusedCall,
        trace: Vec<usize>,
    },
    /// The compiler refused a program's `source`, and wrote this `log`.
    BuildFailed {
        source: String,
        log: String,
        trace: Vec<usize>,
    },
    /// Oclgrind built a program from this source.
    Built { source: String },
    /// Oclgrind is about to make a kernel that the program defines ready to run.
    LoadingKernel { kernel: String },
    /// Oclgrind has made that kernel ready.
    KernelLoaded {},
    /// Oclgrind refused to allocate shared virtual memory.
    NoSharedVirtualMemory {},
    /// The host wrote a buffer in a way after which Oclgrind reports initialised bytes as well.
    UntrackedWrite {},
}

/// How many launches have succeeded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchCounts {
    pub all: u64,
    /// Those whose kernel has `__local` memory.
    pub with_local_memory: u64,
}

impl LaunchCounts {
    /// The size of the shim's file of counts.
    pub(super) const BYTES: u64 = 16;

    /// Reads the shim's file. One of another size counts nothing.
    pub(super) fn parse(bytes: &[u8]) -> Self {
        match bytes.as_chunks() {
            ([all, with_local_memory], []) => Self {
                all: u64::from_ne_bytes(*all),
                with_local_memory: u64::from_ne_bytes(*with_local_memory),
            },
            _ => Self::default(),
        }
    }

    /// The launches that have been added since the counts were `earlier`.
    pub(super) fn since(self, earlier: Self) -> Self {
        Self {
            all: self.all.saturating_sub(earlier.all),
            with_local_memory: self
                .with_local_memory
                .saturating_sub(earlier.with_local_memory),
        }
    }
}

/// The entries in `text`. A line that is none is passed over.
pub(super) fn parse(text: &str) -> Vec<JournalEntry> {
    let mut entries = Vec::new();
    for line in text.lines() {
        match serde_json::from_str(line) {
            Ok(entry) => entries.push(entry),
            Err(error) => {
                // The error's own text could quote what the submission wrote.
                let category = error.classify();
                tracing::debug!("a line of OpenCL's journal is no entry ({category:?} error)");
            }
        }
    }
    entries
}
