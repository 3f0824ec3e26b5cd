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
    /// A kernel was launched. Only a process's first launch is told, and its first with local
    /// memory.
    Launched { has_local_memory: bool },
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
