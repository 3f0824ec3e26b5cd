//! What a worker keeps from its submission, so that the runner can see whether it does the work.

use std::process::Command;

use crate::emulator::Withheld;

/// A thing that seems to work and does nothing.
#[derive(Clone, Debug)]
pub struct Withholding {
    /// The launches that the watcher, or OpenCL's shim, leaves out.
    pub launches: WithheldLaunches,
    /// How the names of the libraries' files start, whose launches are not the submission's own.
    pub libraries: Vec<&'static str>,
    /// What the emulator leaves out, if it has the thing at all.
    pub on_emulator: Option<Withheld>,
}

/// Which launches are left out. A graph is left out with any of them, since its kernels are unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WithheldLaunches {
    /// Those that none of the libraries makes.
    Own,
    /// Those of them that have shared memory, which a GPU cannot withhold by itself.
    OwnWithShared,
    /// Those that one of the libraries makes.
    OfLibraries,
}

impl Withholding {
    /// Sets the variables that `glue/withholding.h` reads.
    pub(super) fn set_up(&self, command: &mut Command) {
        let launches = match self.launches {
            WithheldLaunches::Own => "own",
            WithheldLaunches::OwnWithShared => "shared",
            WithheldLaunches::OfLibraries => "libraries",
        };
        command.env("RUNNER_WITHHELD_LAUNCHES", launches);
        command.env("RUNNER_WITHHELD_LIBRARIES", self.libraries.join(" "));
    }
}
