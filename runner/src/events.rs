//! What the core reports while it works. Only the command line prints.

use std::path::Path;

/// Something that happens during a command, which its user may want to see at once.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A lock is held elsewhere, for this reason.
    Waiting(&'static str),
    /// No nvcc was found, so this version of the toolkit is being installed.
    InstallingToolkit {
        version: &'a str,
        bytes: u64,
        into: &'a Path,
    },
    /// The toolkit is installed again, since this file of it has changed.
    RepairingToolkit { damaged: &'a Path },
    /// This library of the toolkit's, or Python with these packages, is needed and being installed.
    InstallingLibrary {
        title: &'a str,
        bytes: u64,
        into: &'a Path,
    },
    /// So many bytes of a download have arrived, and this is the installer's latest line.
    Downloading {
        downloaded: u64,
        total: u64,
        status: &'a str,
    },
    /// That download has succeeded or failed.
    DownloadEnded,
    /// The toolkit, this library of it, or Python with these packages is now installed.
    Installed(&'a str),
    /// Code is about to run without the whole sandbox, for this reason.
    Unconfined(&'a str),
    /// Something that the user should know, as a sentence with no full stop.
    Note(&'a str),
    /// This student's folder changed after the deadline, and is graded as it was then.
    Late { task: &'a str, student: &'a str },
    /// A retiming that began at this time was interrupted, and goes on.
    ResumingRetime(jiff::Timestamp),
    /// A phase of `steps` steps begins.
    Phase {
        task: &'a str,
        phase: Phase,
        steps: usize,
    },
    /// The submission of this name has started on this case or step.
    Working(&'a str, &'a str),
    /// One step of the current phase has ended.
    StepDone,
}

/// A stage of the work on one task.
#[derive(Clone, Copy, Debug)]
pub enum Phase {
    /// Building, and running the cases.
    Checking,
    /// The pass with this number over those that need a round.
    Turns(usize),
    /// Timing the implementations that `bench` compares.
    Sampling,
}

/// Receives the events of a command, from any thread.
pub type Observer<'a> = &'a (dyn Fn(Event) + Sync);
